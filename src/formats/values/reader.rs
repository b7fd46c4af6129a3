//! Reading any box of any array, whatever its blocks and filters.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::gather::gather;
use super::{Scalar, Scratch, Stats, Values};
use crate::codec::Decoder;
use crate::{
    Array, ArrayId, Block, Boxes, ByteRange, Chunks, Dims, ElementType, FileId, IndexBox, Lender,
    Mapped, Source, Storage, ravel, unravel, volume, with_values,
};

const CACHE_BYTES: usize = 32 << 20;
const CACHE_BLOCKS: usize = 256;
const BATCH_BYTES: u64 = 1 << 20;
/// A call to read takes about as long as copying this many bytes more.
const BYTES_PER_CALL: u64 = 4 << 10;

/// The elements of a box in row-major order, as stored but with filters undone.
pub struct Slab {
    /// The type of the elements.
    pub element: ElementType,
    /// Their bytes. Unwritten elements hold the fill value, and missing ones zeros.
    pub bytes: Vec<u8>,
    /// The positions of the elements that could not be read, in order.
    pub missing: Vec<Range<usize>>,
}

impl Slab {
    /// The slab, unless part of it is missing.
    pub fn complete(self) -> Option<Self> {
        self.missing.is_empty().then_some(self)
    }

    /// Whether the element at a position could not be read.
    pub fn is_missing(&self, position: usize) -> bool {
        let next = self.missing.partition_point(|range| range.end <= position);
        self.missing.get(next).is_some_and(|range| range.contains(&position))
    }

    /// The runs of positions between the missing ones, some of which may be empty.
    pub fn present(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.missing.iter().map(|lost| lost.end));
        let ends = self.missing.iter().map(|lost| lost.start).chain([self.elements().len()]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// Whether it has elements, and none of them could be read.
    pub fn is_all_missing(&self) -> bool {
        self.missing.first().is_some_and(|run| run.len() == self.elements().len())
    }

    /// The bytes of each element.
    pub fn elements(&self) -> std::slice::ChunksExact<'_, u8> {
        self.bytes.chunks_exact(self.element.size() as usize)
    }

    /// The elements as numbers; none if their type is composite.
    pub fn values<'a>(&'a self, scratch: &'a mut Scratch) -> Values<'a> {
        let number = self.element.number();
        number.map_or(Values::U8(&[]), |number| Values::of(number, &self.bytes, scratch))
    }

    /// The statistics of the numbers that could be read.
    pub fn stats(&self) -> Stats {
        let Some(number) = self.element.number() else { return Stats::default() };
        let size = self.element.size() as usize;
        let (mut stats, mut scratch) = (Stats::default(), Scratch::default());
        for run in self.present() {
            let bytes = &self.bytes[run.start * size..run.end * size];
            stats.merge(&Stats::of(Values::of(number, bytes, &mut scratch)));
        }
        stats
    }

    /// The numbers as doubles.
    pub fn floats(&self) -> Vec<f64> {
        with_values!(self.values(&mut Scratch::default()), slice => {
            slice.iter().map(|value| value.get().to_f64()).collect()
        })
    }

    /// The numbers as unsigned integers; a negative one wraps around to a huge one.
    pub fn integers(&self) -> Vec<u64> {
        with_values!(self.values(&mut Scratch::default()), slice => {
            slice.iter().map(|value| value.get().to_i128() as u64).collect()
        })
    }

    pub(super) fn lose(&mut self, positions: Range<usize>) {
        let size = self.element.size() as usize;
        self.bytes[positions.start * size..positions.end * size].fill(0);
        self.missing.push(positions);
    }
}

type Decoded = Option<Arc<Vec<u8>>>;
/// Tells an array from all others that a reader meets; its own file has no number.
type ArrayKey = (Option<FileId>, ArrayId);

/// An array with the file that stores it.
#[derive(Clone, Copy)]
struct Stored<'s> {
    key: ArrayKey,
    array: &'s Array,
    source: &'s Source,
}

/// Reads arrays on one thread, keeping the chunks that it decoded last.
pub struct Reader<'a> {
    /// The file.
    pub source: &'a Source,
    /// Its arrays.
    pub arrays: &'a [Array],
    /// If given, the only arrays that it may be asked for, in increasing order.
    allowed: Option<&'a [ArrayId]>,
    /// If given, the position of the only box that it reads, of an array of boxes.
    only_box: Option<usize>,
    cache_bytes: usize,
    decoder: RefCell<Decoder>,
    decoded: RefCell<VecDeque<((ArrayKey, u64), Decoded)>>,
}

impl<'a> Reader<'a> {
    /// A reader with an empty cache.
    pub fn new(source: &'a Source, arrays: &'a [Array]) -> Self {
        let (allowed, only_box, decoder, decoded) = Default::default();
        Reader { source, arrays, allowed, only_box, cache_bytes: CACHE_BYTES, decoder, decoded }
    }

    /// Reads an array of boxes as if it had just the one at this position, which others may hide.
    pub fn of_one_box(self, position: usize) -> Self {
        Reader { only_box: Some(position), ..self }
    }

    /// Sets how many bytes of decoded chunks it keeps, beyond the last two.
    pub fn caching(self, cache_bytes: usize) -> Self {
        Reader { cache_bytes, ..self }
    }

    /// Makes it a bug to read any array but these, which are in increasing order. Otherwise a rule
    /// that forgot [`super::Rules::consulted`] would work on threads and go wrong on ranks.
    pub fn limited_to(self, allowed: &'a [ArrayId]) -> Self {
        Reader { allowed: Some(allowed), ..self }
    }

    /// Frees the chunks that it keeps, for work that will not come back to them.
    pub fn forget_chunks(&self) {
        self.decoded.borrow_mut().clear();
    }

    /// Whole rows, cut to those that the array has. The caller bounds their size.
    pub fn rows(&self, id: ArrayId, rows: Range<u64>) -> Slab {
        let array = &self.arrays[id];
        let mut wanted = IndexBox::whole(&array.shape);
        wanted.set(0, rows.start.min(array.rows())..rows.end.min(array.rows()));
        self.read_box(id, &wanted)
    }

    /// A box of the array in row-major order, as slabs of about a megabyte, each with the
    /// position of its first element in the box. The caller bounds how many it takes.
    pub fn batches<'r>(
        &'r self,
        id: ArrayId,
        wanted: IndexBox,
    ) -> impl Iterator<Item = (u64, Slab)> + use<'r, 'a> {
        let budget = (BATCH_BYTES / self.arrays[id].element.size()).max(1);
        let mut done = 0;
        std::iter::from_fn(move || {
            if done >= wanted.volume() {
                return None;
            }
            let first = done;
            let batch = wanted.leading(first, budget);
            done += batch.volume();
            Some((first, self.read_box(id, &batch)))
        })
    }

    /// The whole array, as [`Self::batches`] gives it.
    pub fn all_batches(&self, id: ArrayId) -> impl Iterator<Item = (u64, Slab)> {
        self.batches(id, IndexBox::whole(&self.arrays[id].shape))
    }

    /// A box that lies within the array. The caller bounds its size.
    pub fn read_box(&self, id: ArrayId, wanted: &IndexBox) -> Slab {
        let is_allowed = self.allowed.is_none_or(|allowed| allowed.binary_search(&id).is_ok());
        assert!(is_allowed, "a rule reads an array that it does not say it consults");
        self.read((None, id), &self.arrays[id], Some(self.source), wanted)
    }

    /// A box of one of the sources of a mapped array.
    pub(super) fn read_lent(&self, mapped: &Mapped, lender: &Lender, wanted: &IndexBox) -> Slab {
        let Lender { file, id, array } = lender;
        // A source that is mapped itself needs no file, and so keeps none open.
        let files = mapped.files.as_ref().filter(|_| array.mapped().is_none());
        let source = files.and_then(|files| files.source(*file));
        self.read((Some(*file), *id), array, source.as_deref(), wanted)
    }

    fn read(
        &self,
        key: ArrayKey,
        array: &Array,
        source: Option<&Source>,
        wanted: &IndexBox,
    ) -> Slab {
        let count = wanted.volume() as usize;
        let mut slab = Slab {
            element: array.element.clone(),
            bytes: array.filled(count),
            missing: Vec::new(),
        };
        if count == 0 {
            return slab;
        }

        match (&array.storage, source.map(|source| Stored { key, array, source })) {
            (Storage::Mapped(mapped), _) if mapped.obstacle.is_none() => {
                gather(self, (array, mapped), wanted, &mut slab);
            }
            (Storage::Lost | Storage::Mapped(_) | Storage::Elsewhere(_), _) | (_, None) => {
                slab.lose(0..count);
            }
            (Storage::Unwritten, _) => {}
            (Storage::Chunked(chunks), Some(stored)) => {
                self.copy_chunks(stored, chunks, wanted, &mut slab);
            }
            (Storage::Boxes(boxes), Some(stored)) => {
                self.copy_boxes(stored, boxes, wanted, &mut slab);
            }
            (Storage::Contiguous { .. } | Storage::Scattered { .. }, Some(stored)) => {
                let positions = match array.partition() {
                    Some(partition) => partition.blocks_holding(wanted.along(0)),
                    None => 0..array.block_count(),
                };
                for position in positions {
                    self.copy_block(stored, &array.block(position), wanted, &mut slab);
                }
            }
        }
        slab.missing.sort_by_key(|range| range.start);
        slab.missing = slab.missing.into_iter().coalesce(adjoined).collect();
        slab
    }

    fn copy_chunks(&self, stored: Stored, chunks: &Chunks, wanted: &IndexBox, slab: &mut Slab) {
        let array = stored.array;
        let grid = chunks.grid(&array.shape);
        let cells = chunks.shape.iter().enumerate().map(|(axis, &one)| {
            let indices = wanted.along(axis);
            indices.start / one..indices.end.div_ceil(one)
        });
        let cells: IndexBox = cells.collect();
        for touched in 0..cells.volume() {
            let number = ravel(&cells.index_at(touched), &grid);
            match chunks.position(number) {
                Some(position) => self.copy_block(stored, &array.block(position), wanted, slab),
                None if chunks.is_lost(number) => {
                    let lost = chunks.box_of(&array.shape, number);
                    for_each_run(wanted, &lost, &chunks.shape, |_, run| slab.lose(run));
                }
                None => {}
            }
        }
    }

    fn copy_boxes(&self, stored: Stored, boxes: &Boxes, wanted: &IndexBox, slab: &mut Slab) {
        let touching = self.only_box.map_or_else(|| boxes.touching(wanted), |only| vec![only]);
        let blocks = || touching.iter().map(|&position| stored.array.block(position));
        if stored.source.is_remote() {
            let size = slab.element.size();
            stored.source.expect_reads(blocks().filter_map(|it| joint_read(&it, wanted, size)));
        }
        // Whether an element is missing is up to the last box that has it.
        let count = wanted.volume() as usize;
        let mut is_missing = boxes.is_incomplete().then(|| vec![true; count]);
        for block in blocks() {
            if let Some(is_missing) = &mut is_missing {
                let found = |_, run: Positions| is_missing[run].fill(false);
                for_each_run(wanted, &block.region, &block.stored_shape, found);
            }
            self.copy_block(stored, &block, wanted, slab);
            for run in slab.missing.drain(..) {
                is_missing.get_or_insert_with(|| vec![false; count])[run].fill(true);
            }
        }
        let missing = is_missing.iter().flatten().positions(|&is_missing| is_missing);
        slab.missing = missing.map(|at| at..at + 1).coalesce(adjoined).collect();
    }

    fn copy_block(&self, stored: Stored, block: &Block, wanted: &IndexBox, slab: &mut Slab) {
        let Stored { array, source, .. } = stored;
        let size = slab.element.size() as usize;
        // A small chunk is fetched whole: its rows would each cost a read.
        let whole = block.filtered
            || array.chunks().is_some()
                && block.bytes.len() <= BATCH_BYTES
                && source.holds(block.bytes);
        let mut decoded = whole.then(|| self.decode(stored, block));
        let mut left_out = 0;
        if array.boxes().is_some()
            && !block.filtered
            && let Some(read) = joint_read(block, wanted, size as u64)
            && block.bytes.covers(read)
            && let Ok(bytes) = source.read_vec(read)
        {
            decoded = Some(Some(bytes.into()));
            left_out = read.start - block.bytes.start;
        }
        for_each_run(wanted, &block.region, &block.stored_shape, |from, run| {
            let target = &mut slab.bytes[run.start * size..run.end * size];
            let skipped = from.saturating_mul(size as u64);
            let copied = match &decoded {
                _ if block.lost => 0,
                Some(None) => 0,
                Some(Some(bytes)) => {
                    target.copy_from_slice(&bytes[(skipped - left_out) as usize..][..target.len()]);
                    run.len()
                }
                None => {
                    let offset = block.bytes.start.saturating_add(skipped);
                    let left = source.clip(block.bytes).end.saturating_sub(offset);
                    let present = run.len().min(left as usize / size);
                    source.read_into(offset, &mut target[..present * size]).map_or(0, |()| present)
                }
            };
            if copied < run.len() {
                slab.lose(run.start + copied..run.end);
            }
        });
    }

    fn decode(&self, Stored { key, array, source }: Stored, block: &Block) -> Decoded {
        let mut cache = self.decoded.borrow_mut();
        if let Some((_, decoded)) = cache.iter().rev().find(|(old, _)| *old == (key, block.id)) {
            return decoded.clone();
        }
        let size = volume(&block.stored_shape).saturating_mul(array.element.size());
        let decoded = source.read_vec(block.bytes).ok().and_then(|stored| {
            let mut decoder = self.decoder.borrow_mut();
            decoder
                .decode_to_keep(array.filters(), block.skipped_filters, stored, size)
                .ok()
                .map(Arc::new)
        });
        let size_of = |decoded: &Decoded| decoded.as_ref().map_or(0, |bytes| bytes.len());
        let mut held = size_of(&decoded) + cache.iter().map(|(_, old)| size_of(old)).sum::<usize>();
        // Two chunks always stay, however large, for rules that read two arrays side by side.
        while cache.len() >= CACHE_BLOCKS || (held > self.cache_bytes && cache.len() > 1) {
            held -= cache.pop_front().map_or(0, |(_, old)| size_of(&old));
        }
        cache.push_back(((key, block.id), decoded.clone()));
        decoded
    }
}

type Positions = Range<usize>;

fn adjoined(a: Positions, b: Positions) -> Result<Positions, (Positions, Positions)> {
    if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) }
}

/// The bytes around all that is wanted of a block, if one read of them beats one for each run.
fn joint_read(block: &Block, wanted: &IndexBox, element_size: u64) -> Option<ByteRange> {
    let shared = block.region.intersection(wanted).filter(|_| !block.lost)?;
    let [first, last] = [0, shared.volume() - 1].map(|element| {
        block.bytes_of(block.region.position_of(&shared.index_at(element)), element_size)
    });
    let read = first.hull(last);
    let needed = shared.volume().saturating_mul(element_size);
    let lines = shared.volume() / shared.extent.last().unwrap_or(&1);
    let surplus = lines.saturating_mul(BYTES_PER_CALL).min(4 * BATCH_BYTES);
    (read.len() <= needed.saturating_add(surplus)).then_some(read)
}

/// Visits the runs of elements that the wanted box shares with a block and that are consecutive in
/// both, giving the stored position of each run's first element and its positions in the box.
pub(super) fn for_each_run(
    wanted: &IndexBox,
    block: &IndexBox,
    stored_shape: &[u64],
    mut visit: impl FnMut(u64, Range<usize>),
) {
    let Some(IndexBox { start: corner, extent: shared }) = block.intersection(wanted) else {
        return;
    };
    let rank = corner.len();
    let spans_both =
        |axis: usize| shared[axis] == stored_shape[axis] && shared[axis] == wanted.extent[axis];
    let run_axis = (0..rank).rfind(|&axis| !spans_both(axis)).unwrap_or(0);
    let outer = &shared[..run_axis];
    let run_len = volume(&shared[run_axis..]) as usize;
    for run in 0..volume(outer) {
        let steps = unravel(run, outer);
        let index_from = |origin: &[u64]| -> Dims {
            (0..rank)
                .map(|axis| corner[axis] + steps.get(axis).unwrap_or(&0) - origin[axis])
                .collect()
        };
        let to = ravel(&index_from(&wanted.start), &wanted.extent) as usize;
        visit(ravel(&index_from(&block.start), stored_shape), to..to + run_len);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Chunk, Number};

    /// 3 x 5 bytes in 2 x 2 chunks, element (r, c) being 10 r + c; chunk 1 unwritten, chunk 5 lost.
    fn chunked() -> (Source, [Array; 1]) {
        let (mut file, mut stored) = (Vec::new(), Vec::new());
        for number in [0u8, 2, 3, 4] {
            let bytes = ByteRange::at(file.len() as u64, 4);
            stored.push(Chunk { number: number.into(), bytes, skipped_filters: 0 });
            let corner = 20 * (number / 3) + 2 * (number % 3);
            file.extend([corner, corner + 1, corner + 10, corner + 11]);
        }
        let lost = std::iter::once(5..6).collect();
        let chunks = Chunks { shape: [2, 2][..].into(), filters: Vec::new(), stored, lost };
        let storage = Storage::Chunked(chunks.into());
        let array = Array::new("/a".into(), Number::unsigned(1).into(), [3, 5][..].into(), storage);
        (Source::in_memory("a", file), [Array { fill: vec![99], ..array }])
    }

    #[test]
    fn a_box_gathers_stored_unwritten_and_lost_chunks() {
        let (source, arrays) = chunked();
        let slab = Reader::new(&source, &arrays).read_box(0, &IndexBox::new(&[1, 1], &[2, 4]));
        assert_eq!(slab.bytes, [11, 99, 99, 14, 21, 22, 23, 0]);
        assert_eq!((0..8).filter(|&position| slab.is_missing(position)).collect_vec(), [7]);
    }

    #[test]
    fn batches_cover_rows_longer_than_a_batch_and_stop_at_the_cut() {
        let columns = BATCH_BYTES + 3;
        let file: Vec<u8> = (0..2 * columns - 5).map(|i| (i % 251) as u8).collect();
        let storage = Storage::Contiguous { offset: 0, partition: None };
        let shape = [2, columns][..].into();
        let arrays = [Array::new("/a".into(), Number::unsigned(1).into(), shape, storage)];
        let source = Source::in_memory("a", file.clone());
        let reader = Reader::new(&source, &arrays);
        let (mut read, mut missing) = (Vec::new(), 0);
        for (first, slab) in reader.all_batches(0) {
            assert_eq!(first, read.len() as u64);
            missing += slab.missing.iter().map(Range::len).sum::<usize>();
            read.extend(slab.bytes);
        }
        assert_eq!((&read[..file.len()], missing), (&file[..], 5));
    }
}
