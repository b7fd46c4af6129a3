//! The steps that a BP5 `md.0` has beyond its index. Only that said where their data lie, so the
//! places are worked out as the writer chooses them, and held against the subfiles.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use crate::adios2::bp5::descriptions::{Description, Descriptions, Id};
use crate::adios2::bp5::frame::Frame;
use crate::adios2::bp5::record::Record;
use crate::adios2::cursor::Cursor;
use crate::adios2::files::{DESCRIPTIONS, FIRST_SUBFILE, METADATA, MetadataFile};
use crate::{ByteRange, Source};

/// What the writer aligns data to, unless it is told otherwise.
const STRIPE: u64 = 4096;

/// Reads the records of ranks as far as a rescue has to.
pub struct Records {
    pub descriptions: Descriptions,
    bytes: Vec<u8>,
    known: HashMap<Id, Option<Description>>,
}

/// Where a rank's record says what it wrote, within `md.0`.
pub struct Written {
    /// A bit for each variable.
    pub variables: ByteRange,
    pub size_at: ByteRange,
    /// The length of its stream.
    pub size: u64,
    /// Whether some of its arrays have no extremes to check them by.
    pub lacks_extremes: bool,
}

/// A step that the index does not list.
pub struct Unlisted {
    pub metadata: ByteRange,
    pub ranks: Vec<Written>,
}

impl Records {
    pub fn of(source: &Source) -> Self {
        let bytes = MetadataFile::open(source, DESCRIPTIONS).all().into_owned();
        Records { descriptions: Descriptions::read(&bytes), bytes, known: HashMap::default() }
    }

    pub fn written(&mut self, record: Cursor) -> Option<Written> {
        let id: Id = *record.bytes.first_chunk()?;
        let bytes = Cursor::new(&self.bytes, 0).within(self.descriptions.find(&id)?);
        let description =
            self.known.entry(id).or_insert_with(|| Description::read(bytes).ok()).as_ref()?;
        let record = Record::read(record, description).ok()?;
        let main = record.main(description).ok()?;
        let variables = main.required(main.field("BitField").ok()?).ok()?.range();
        let size = main.field("DataBlockSize").ok()?;
        let mut arrays =
            main.layout.fields.iter().filter(|field| field.base.starts_with("MetaArray"));
        let lacks_extremes =
            arrays.clone().next().is_none() || arrays.any(|field| !field.base.contains("MM"));
        Some(Written {
            variables,
            size_at: main.slot(size).range(),
            size: main.count(size),
            lacks_extremes,
        })
    }

    /// The whole steps that follow one another in `md.0` from an offset on.
    pub fn steps_from(&mut self, source: &Source, mut start: u64) -> Vec<Unlisted> {
        let file = MetadataFile::open(source, METADATA);
        let steps = std::iter::from_fn(|| {
            let len = u64::from_le_bytes(*file.bytes(ByteRange::at(start, 8)).first_chunk()?);
            let metadata = Some(ByteRange::at(start, len.checked_add(8)?))
                .filter(|it| it.end <= file.size())?;
            let bytes = file.bytes(metadata);
            let bytes = Cursor::new(&bytes, start);
            // The first record follows two lengths for each rank.
            let mut ids = (1..).map_while(|ranks| bytes.bytes.get(8 + 16 * ranks..)?.first_chunk());
            let writers = 1 + ids.position(|id| self.descriptions.find(id).is_some())?;
            let frame = Frame::read(bytes, metadata.len(), writers).ok()?;
            let ranks = frame.variables.iter().map(|&range| self.written(bytes.within(range)));
            start = metadata.end;
            Some(Unlisted { metadata, ranks: ranks.collect::<Option<_>>()? })
        });
        steps.collect()
    }
}

/// The subfile of each rank, as the writer deals them: in runs, the first ones being the longer.
pub fn dealt(writers: usize, subfiles: usize) -> Vec<u32> {
    let subfiles = subfiles.clamp(1, writers);
    let runs = (0..subfiles).flat_map(|nth| {
        let ranks = writers / subfiles + usize::from(nth < writers % subfiles);
        std::iter::repeat_n(FIRST_SUBFILE + nth as u32, ranks)
    });
    runs.collect()
}

/// Where the data of unlisted steps lie.
pub struct Places {
    /// For each step, where each rank's stream begins.
    pub positions: Vec<Vec<u64>>,
    /// Where the last stream in each subfile ends.
    pub ends: BTreeMap<u32, u64>,
}

/// Takes where the earlier data in each subfile ends. There are no places unless only zeros are
/// skipped, and the subfile of rank 0 ends with its last stream. The other ranks do not wait for
/// the index, and may have begun the next step.
pub fn places(
    source: &Source,
    steps: &[Unlisted],
    files: &[u32],
    ends: &BTreeMap<u32, u64>,
) -> Option<Places> {
    steps.iter().all(|step| step.ranks.len() == files.len()).then_some(())?;
    [false, true].into_iter().find_map(|aligns_each_rank| {
        let (mut ends, mut padding) = (ends.clone(), Vec::new());
        let mut place = |step: &Unlisted| {
            let mut next = BTreeMap::new();
            let positions = files.iter().zip(&step.ranks).map(|(&file, &Written { size, .. })| {
                let end = ends.entry(file).or_insert(0);
                let follows = next.get(&file).copied().filter(|_| !aligns_each_rank);
                let position: u64 = follows.or(end.checked_next_multiple_of(STRIPE))?;
                next.insert(file, position.checked_add(size)?);
                if size > 0 {
                    padding.push(ByteRange::new(*end, position).in_file(file));
                    *end = position + size;
                }
                Some(position)
            });
            positions.collect::<Option<Vec<_>>>()
        };
        let positions = steps.iter().map(&mut place).collect::<Option<Vec<_>>>()?;
        let is_blank = |range: ByteRange| {
            source.read_vec(range).is_ok_and(|it| it.iter().all(|&byte| byte == 0))
        };
        let fit = files.iter().unique().all(|&file| {
            let (size, end) = (source.file_size(file).unwrap_or(0), ends[&file]);
            let next = end.checked_next_multiple_of(STRIPE).filter(|&next| next < size);
            padding.extend(next.map(|next| ByteRange::new(end, next).in_file(file)));
            size == end || next.is_some() && file != files[0]
        });
        (fit && padding.into_iter().all(is_blank)).then_some(Places { positions, ends })
    })
}
