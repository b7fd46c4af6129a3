//! Which values of a dataset are intact, and how the fresh one is stored.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;

use super::{Dataset, Fill, Mapping, Placing, Shape, Type, Values, types};
use crate::codec::{DEFLATE, Decoder, SCALEOFFSET};
use crate::hdf5::dataset::Dataset as Found;
use crate::hdf5::disk::message::dataspace::{Dataspace, UNLIMITED};
use crate::hdf5::disk::message::datatype::{Class, Datatype};
use crate::hdf5::sources::SourceFile;
use crate::{
    Array, ArrayId, ByteOrder, ByteRange, Chunk, Chunks, IndexBox, NumberKind, Provenance,
    RangeSet, Source, Storage, volume,
};

/// The bytes in a chunk of a dataset that had none.
const NEW_CHUNK_BYTES: u64 = 1 << 20;

/// What tells intact values from others.
pub struct Intact<'a> {
    pub source: &'a Source,
    pub holes: &'a RangeSet,
    /// The paths of the arrays of which the check could not decode some chunk.
    pub undecodable: HashSet<&'a str>,
}

/// What is left of a dataset's values.
pub struct DatasetSurvey<'a> {
    /// Under its path in the result.
    pub array: Cow<'a, Array>,
    /// Its place among the damaged file's arrays, unless only a sibling tells of it.
    pub id: Option<ArrayId>,
    pub datatype: Datatype,
    /// The numbers of the intact chunks, or of the intact elements if it has no chunks.
    pub kept: Vec<Range<u64>>,
    /// By number, the chunks among those that are intact only in part, and their lost bytes.
    pub partial: BTreeMap<u64, Vec<ByteRange>>,
    /// The bytes that a lost element of those gets; none stands for zeros.
    pub filler: Vec<u8>,
    /// The elements that are lost.
    pub lost: Vec<IndexBox>,
    /// What those read as.
    pub reads_as: &'static str,
    /// How many chunks are stored outside its shape.
    pub strays: usize,
    /// Whether it had no chunks, and gets them so that what is lost takes no room.
    pub is_rechunked: bool,
}

/// The fresh dataset and what goes into it, or why there can be none.
pub type Planned<'a> = Result<(Dataset, DatasetSurvey<'a>), &'static str>;

pub fn plan<'a>(
    owned: Cow<'a, Array>,
    id: Option<ArrayId>,
    is_compact: bool,
    found: Found,
    datatype: Type,
    intact: &Intact,
) -> Planned<'a> {
    let (array, source) = (&*owned, intact.source);
    let (space, is_plain) = (&found.dataspace, types::is_plain(&found.datatype));
    let mut shape = Shape { limits: space.max_shape.clone(), ..types::fixed_shape(space) };
    let (mut kept, mut lost, mut strays, mut is_rechunked) = (Vec::new(), Vec::new(), 0, false);
    let mut partial = BTreeMap::new();
    let everything = IndexBox::whole(&array.shape);
    let placing = match (&array.storage, array.single_extent()) {
        (Storage::Chunked(chunks), _) => {
            // Addresses can be twice as wide in the fresh file.
            let size = found.datatype.size * if is_plain { 1 } else { 2 };
            if volume(&chunks.shape).saturating_mul(size) > u32::MAX.into() {
                return Err("its chunks are too large for the format of HDF5 1.8");
            }
            let all = volume(&chunks.grid(&array.shape));
            let inside = &chunks.stored[..chunks.stored.partition_point(|it| it.number < all)];
            strays = chunks.stored.len() - inside.len();
            (kept, lost) = sort_chunks(array, chunks, inside, is_plain, intact, &mut partial);
            // Elements that point into their file pass through libhdf5, which has few filters.
            let filters = chunks.filters.iter().filter(|filter| is_plain || filter.id == DEFLATE);
            Placing::Chunked(chunks.shape.clone(), filters.cloned().collect())
        }
        _ if !found.sources.is_empty() => elsewhere(&found)?,
        _ if space.bytes(found.datatype.size) == u64::MAX => return Err("its shape is too large"),
        (storage, data) => {
            shape = types::fixed_shape(space);
            match data {
                Some(data) => (kept, lost) = sort_elements(source, array, data, intact.holes),
                None if matches!(storage, Storage::Unwritten) || array.elements() == 0 => {}
                None => lost.push(everything.clone()),
            }
            is_rechunked = !lost.is_empty() && !kept.is_empty();
            match () {
                () if is_rechunked => {
                    let chunk = everything.leading(0, NEW_CHUNK_BYTES / found.datatype.size);
                    Placing::Chunked(chunk.extent, Vec::new())
                }
                () if is_plain && !kept.is_empty() && is_compact => Placing::Compact,
                () => Placing::Contiguous,
            }
        }
    };
    let (fill, reads_as) = fill(array, &found.datatype, !lost.is_empty());
    let lost = IndexBox::merged(lost);
    let filler =
        if let Fill::Value(Values::Plain(bytes)) = &fill { bytes.clone() } else { Vec::new() };
    let survey = DatasetSurvey {
        array: owned,
        id,
        partial,
        filler,
        datatype: found.datatype,
        kept,
        lost,
        reads_as,
        strays,
        is_rechunked,
    };
    Ok((Dataset { datatype, shape, fill, placing }, survey))
}

type Sorted = (Vec<Range<u64>>, Vec<IndexBox>);

fn sort_chunks(
    array: &Array,
    chunks: &Chunks,
    stored: &[Chunk],
    is_plain: bool,
    intact: &Intact,
    partial: &mut BTreeMap<u64, Vec<ByteRange>>,
) -> Sorted {
    let source = intact.source;
    let (size, mut decoder) = (volume(&chunks.shape) * array.element.size(), Decoder::default());
    // The check has not judged a stray.
    let must_decode = !is_plain
        || array.provenance == Provenance::Stray
        || intact.undecodable.contains(&*array.path);
    let mut is_intact = |chunk: &Chunk| {
        let was_applied = |position: usize| chunk.skipped_filters >> position & 1 == 0;
        let mut applied = chunks.filters.iter().enumerate().filter(|(at, _)| was_applied(*at));
        let idle = applied.clone().next_back().map_or(0, |(_, filter)| filter.trailing_zeros());
        let content = ByteRange::new(chunk.bytes.start, chunk.bytes.end.saturating_sub(idle));
        let is_holed = intact.holes.overlaps(content);
        if !source.holds(chunk.bytes) || !(1..=u32::MAX.into()).contains(&chunk.bytes.len()) {
            return false;
        } else if applied.clone().next().is_none() {
            return !is_holed && chunk.bytes.len() == size;
        } else if is_holed && applied.all(|(_, filter)| filter.id != DEFLATE) {
            // Only deflate has a checksum that tells its own zeros from those of a hole.
            return false;
        } else if !is_holed && !must_decode {
            return true;
        }
        source.read_vec(chunk.bytes).is_ok_and(|bytes| {
            let decoded = decoder.decode(&chunks.filters, chunk.skipped_filters, &bytes, size);
            decoded.err().is_none_or(|error| is_plain && !is_holed && !error.is_damage())
        })
    };
    let numbers = |chunk: &Chunk| chunk.number..chunk.number + 1;
    let mut parts = Vec::new();
    // Without a filter, each element of a chunk is as good as one of a contiguous dataset.
    let mut has_intact_part = |chunk: &Chunk| {
        let is_raw = is_plain && chunks.filters.is_empty() && chunk.bytes.len() == size;
        let Some(lost) = is_raw.then(|| lost_elements(source, array, chunk.bytes, intact.holes))
        else {
            return false;
        };
        let region = chunks.box_of(&array.shape, chunk.number);
        let whole = IndexBox::new(&region.start, &chunks.shape);
        let boxes = lost.iter().flat_map(|run| whole.boxes_of(run.clone()));
        let boxes: Vec<_> = boxes.filter_map(|lost| lost.intersection(&region)).collect();
        if boxes.iter().map(IndexBox::volume).sum::<u64>() == region.volume() {
            return false;
        }
        let one = array.element.size();
        let bytes = lost.iter().map(|run| ByteRange::new(run.start * one, run.end * one));
        partial.insert(chunk.number, bytes.collect());
        parts.extend(boxes);
        true
    };
    let kept = stored.iter().filter(|chunk| is_intact(chunk) || has_intact_part(chunk));
    let kept: RangeSet<_> = kept.map(numbers).collect();
    let written: RangeSet<_> = stored.iter().map(numbers).chain(chunks.lost.clone()).collect();
    let lost = written.iter().flat_map(|run| kept.gaps_in(run.clone()));
    let grid = IndexBox::whole(&chunks.grid(&array.shape));
    let cells = lost.flat_map(|run| grid.boxes_of(run));
    let whole = cells.map(|cells| cells.scaled(&chunks.shape).within(&array.shape));
    (kept.to_vec(), whole.chain(parts).collect())
}

/// The numbers of the elements in these bytes that a hole or the cut has hit.
fn lost_elements(
    source: &Source,
    array: &Array,
    data: ByteRange,
    holes: &RangeSet,
) -> RangeSet<Range<u64>> {
    let (size, cut) = (array.element.size(), ByteRange::new(source.size(), u64::MAX));
    let elements =
        |hit: ByteRange| (hit.start - data.start) / size..(hit.end - data.start).div_ceil(size);
    holes.within(data).chain(data.intersection(cut)).map(elements).collect()
}

fn sort_elements(source: &Source, array: &Array, data: ByteRange, holes: &RangeSet) -> Sorted {
    let lost = lost_elements(source, array, data, holes);
    let whole = IndexBox::whole(&array.shape);
    let kept = lost.gaps_in(0..whole.volume());
    (kept, lost.iter().flat_map(|run| whole.boxes_of(run.clone())).collect())
}

/// The definition of a dataset whose values lie in other files.
fn elsewhere(found: &Found) -> Result<Placing, &'static str> {
    let sources = &found.sources;
    let mut names = sources.iter().flat_map(|it| [&it.name].into_iter().chain(&it.dataset));
    if names.any(|name| name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER)) {
        return Err("the name of one of its sources is not text");
    }
    let mapping = |source: &SourceFile| {
        let ((from, to), dataset) = (source.selections.clone()?, source.dataset.clone()?);
        Some(Mapping { file: source.name.clone(), dataset, from: from.cells, to: to.cells })
    };
    let part = |source: &SourceFile| source.span.map(|(at, len)| (source.name.clone(), at, len));
    let external = sources.iter().map(part).collect::<Option<Vec<_>>>();
    let external = external.filter(|parts| has_room(found, parts)).map(Placing::External);
    let mapped = || sources.iter().map(mapping).collect::<Option<_>>().map(Placing::Virtual);
    external.or_else(mapped).ok_or("the list of its sources is damaged")
}

/// Whether libhdf5 accepts these parts of plain files for all that a dataset may grow to.
fn has_room(found: &Found, parts: &[(String, u64, u64)]) -> bool {
    let Dataspace { shape, max_shape, .. } = &found.dataspace;
    let room = parts.iter().try_fold(0u64, |room, &(_, offset, size)| {
        let is_usable = room < UNLIMITED && size > 0 && i64::try_from(offset).is_ok();
        if size == UNLIMITED { Some(size) } else { room.checked_add(size) }.filter(|_| is_usable)
    });
    room >= Some(volume(max_shape).saturating_mul(found.datatype.size))
        && shape.get(1..) == max_shape.get(1..)
}

/// The fill value, and lost values in words. They are NaN where that changes no other value.
fn fill(array: &Array, datatype: &Datatype, has_losses: bool) -> (Fill, &'static str) {
    /// Among the parameters of scaleoffset, which stores the fill value as a code of its own.
    const HAS_FILL: usize = 7;
    let scaling = array.filters().iter().find(|filter| filter.id == SCALEOFFSET);
    if !types::is_plain(datatype) {
        return (Fill::Zeros, if is_zero(&array.fill) { "empty" } else { "its fill value" });
    } else if scaling.is_some_and(|filter| filter.parameters.get(HAS_FILL) == Some(&0)) {
        return (Fill::Undefined, "values never written");
    } else if !is_zero(&array.fill) {
        return (Fill::Value(Values::Plain(array.fill.clone())), "its fill value");
    }
    let is_free = has_losses && scaling.is_none() && array.unwritten_elements() == 0;
    match not_a_number(datatype).filter(|_| is_free) {
        Some(bytes) => (Fill::Value(Values::Plain(bytes)), "NaN"),
        None => (Fill::Zeros, "zeros"),
    }
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

pub fn not_a_number(datatype: &Datatype) -> Option<Vec<u8>> {
    let Class::Number(number) = datatype.class else { return None };
    let NumberKind::Float(bits) = number.kind else { return None };
    let ones = |at: u8, count: u8| u128::MAX >> (128 - u32::from(count)) << at;
    // The quiet bit comes after the leading one, where that is stored.
    let set = (2 - u8::from(bits.implied_one)).min(bits.mantissa_bits);
    let top = bits.mantissa_at + (bits.mantissa_bits - set);
    let nan = ones(bits.exponent_at, bits.exponent_bits) | ones(top, set);
    let bytes = nan.to_le_bytes().into_iter().take(number.size.into());
    match number.order {
        ByteOrder::Little => Some(bytes.collect()),
        ByteOrder::Big => Some(bytes.rev().collect()),
        ByteOrder::Vax => None,
    }
}
