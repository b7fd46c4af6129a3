//! Comparing arrays index by index.

use dumpview_formats::values::Reader;
use dumpview_formats::{ByteRange, Dims, IndexBox, batches};

use super::counts::{Counts, Pair};
use super::pool::{Pool, WorkerState};
use super::portions::{Portion, Walk};
use super::stored::plain_offset;
use crate::boxes::{MAX_ELEMENT_SIZE, grain_of, grown};
use crate::scan::read_aligned;
use crate::work::WorkError;

/// Read from each file in turn: both stay in the processor's cache until they are compared.
const STEP_BYTES: u64 = 128 << 10;
/// A portion of more than this, and than a thread's window, is one chunk, which is cut up.
const WHOLE_PORTION_BYTES: u64 = 16 << 20;

/// Compares the pairs whose shapes are equal, and gives the counts of all.
pub(super) fn compare(pool: &Pool, pairs: &[Pair]) -> Result<Vec<Counts>, WorkError> {
    let is_due = |&at: &usize| {
        let [a, b] = pairs[at].arrays();
        a.shape == b.shape && pairs[at].element_size() <= MAX_ELEMENT_SIZE
    };
    let mut totals = vec![Counts::default(); pairs.len()];
    let walks: Vec<_> =
        (0..pairs.len()).filter(is_due).map(|at| (at, Walk::of(&pairs[at]))).collect();
    for &(at, walk) in &walks {
        pool.control().expect(walk.elements(&pairs[at]).saturating_mul(pairs[at].element_size()));
    }
    let jobs = walks.iter().flat_map(|&(at, walk)| {
        walk.portions(&pairs[at], pool.window_bytes()).map(move |portion| (at, walk, portion))
    });
    pool.run(jobs, &mut totals, |worker, (at, walk, portion)| {
        let Portion { region, except_stored_in } = portion;
        let WorkerState { readers, buffers, totals } = worker;
        let mut job =
            Job { pool, pair: &pairs[at], readers, counts: totals.entry(at).or_default() };
        match except_stored_in {
            Some(side) => job.compare_unstored(&region, side)?,
            None if job.compare_plain(&region, buffers) => {}
            None => job.compare_decoded(&region)?,
        }
        if walk != Walk::Sparse {
            readers.iter().for_each(Reader::forget_chunks);
        }
        pool.control().advance(region.volume().saturating_mul(pairs[at].element_size()));
        Ok(())
    })?;
    for (at, _) in walks.into_iter().filter(|&(_, walk)| walk == Walk::Sparse) {
        compare_fills(&pairs[at], &mut totals[at]);
    }
    Ok(totals)
}

/// What neither file has written is one comparison, however much it is.
fn compare_fills(pair: &Pair, counts: &mut Counts) {
    let arrays = pair.arrays();
    let rest = arrays[0].elements().saturating_sub(counts.visited);
    if rest == 0
        || arrays.iter().any(|array| array.chunks().is_some_and(|chunks| !chunks.lost.is_empty()))
    {
        return;
    }
    let [a, b] = arrays.map(|array| array.filled(1));
    let mut once = Counts::default();
    pair.compare([&a, &b], &|_| [super::UNWRITTEN; 2].map(Dims::from_slice), &mut once);
    let [compared, differing, unmeasured] =
        [once.compared, once.differing, once.unmeasured].map(|count| count * rest);
    counts.merge(Counts { compared, differing, unmeasured, ..once });
}

struct Job<'a> {
    pool: &'a Pool<'a>,
    pair: &'a Pair<'a>,
    readers: &'a [Reader<'a>; 2],
    counts: &'a mut Counts,
}

impl Job<'_> {
    /// Compares a portion straight from the files, unless it is not one plain run in each.
    fn compare_plain(
        &mut self,
        region: &IndexBox,
        [buffer_a, buffer_b]: &mut [Vec<u8>; 2],
    ) -> bool {
        let pair = self.pair;
        let count = region.volume();
        let (arrays, sizes) = (pair.arrays(), pair.element_sizes());
        let plain = |side: usize| {
            let offset = plain_offset(arrays[side], region)?;
            let bytes = ByteRange::at(offset, count.saturating_mul(sizes[side]));
            pair.layouts[side].source.holds(bytes).then_some(offset)
        };
        let Some(offsets) = plain(0).zip(plain(1)).map(<[u64; 2]>::from) else { return false };
        for batch in batches(0..count, STEP_BYTES / pair.element_size()) {
            let (first, len) = (batch.start, batch.end - batch.start);
            let range =
                |side: usize| ByteRange::at(offsets[side] + first * sizes[side], len * sizes[side]);
            if let Some(a) = read_aligned(&pair.layouts[0].source, range(0), buffer_a)
                && let Some(b) = read_aligned(&pair.layouts[1].source, range(1), buffer_b)
            {
                pair.compare(
                    [a, b],
                    &|position| indices_in(region, first + position as u64),
                    self.counts,
                );
            }
        }
        self.counts.visited += u128::from(count);
        true
    }

    fn compare_decoded(&mut self, region: &IndexBox) -> Result<(), WorkError> {
        let (arrays, size) = (self.pair.arrays(), self.pair.element_size());
        let budget = self.pool.window_bytes().max(WHOLE_PORTION_BYTES) / size;
        let cell = grown(&Dims::from_elem(1, region.extent.len()), &region.extent, budget);
        let origin = Dims::from_elem(0, region.start.len());
        let is_one_chunk =
            arrays.map(|array| region.cut(&origin, &grain_of(array)).take(2).count() == 1);
        self.counts.visited += u128::from(region.volume());
        for cut in region.cut(&region.start, &cell) {
            self.pool.control().proceed()?;
            let [a, b] = [0, 1].map(|side| self.readers[side].read_box(self.pair.ids[side], &cut));
            // A chunk that does not decode can claim any size.
            if is_one_chunk[0] && a.is_all_missing() || is_one_chunk[1] && b.is_all_missing() {
                break;
            }
            self.pair.compare_slabs(
                [&a, &b],
                &|position| indices_in(&cut, position as u64),
                self.counts,
            );
        }
        Ok(())
    }

    /// Compares the boxes of a portion for which one file has no chunk.
    fn compare_unstored(&mut self, region: &IndexBox, side: usize) -> Result<(), WorkError> {
        let array = self.pair.arrays()[side];
        let Some(chunks) = array.chunks() else { return self.compare_decoded(region) };
        for cut in region.cut(&IndexBox::whole(&array.shape).start, &chunks.shape) {
            if array.block_holding(&cut.start).is_none() {
                self.compare_decoded(&cut)?;
            }
        }
        Ok(())
    }
}

fn indices_in(region: &IndexBox, position: u64) -> [Dims; 2] {
    let index = region.index_at(position);
    [index.clone(), index]
}
