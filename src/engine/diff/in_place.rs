//! Comparing arrays index by index.

use dumpview_formats::values::Reader;
use dumpview_formats::{ByteRange, Dims, IndexBox, batches};

use super::crew::{Crew, Hand};
use super::stored::plain_offset;
use super::tally::{Pair, Tally};
use super::tiles::{Tile, Walk};
use crate::boxes::{grain_of, grown};
use crate::scan::{ScanError, read_aligned};

/// Read from each file in turn: both stay in the processor's cache until they are compared.
const STEP_BYTES: u64 = 128 << 10;
/// A tile of more than this, and than a thread's window, is one chunk, which is taken in parts.
const WHOLE_TILE_BYTES: u64 = 16 << 20;

/// Compares the pairs at these positions, whose shapes are equal.
pub(super) fn compare(
    crew: &Crew,
    pairs: &[Pair],
    chosen: &[usize],
    tallies: &mut [Tally],
) -> Result<(), ScanError> {
    let walks: Vec<_> = chosen.iter().map(|&at| (at, Walk::of(&pairs[at]))).collect();
    for &(at, walk) in &walks {
        crew.control().expect(walk.elements(&pairs[at]).saturating_mul(pairs[at].element_size()));
    }
    let jobs = walks.iter().flat_map(|&(at, walk)| {
        walk.tiles(&pairs[at], crew.window_bytes()).map(move |tile| (at, walk, tile))
    });
    crew.run(jobs, tallies, |hand, (at, walk, Tile { region: tile, except_stored_in })| {
        let Hand { readers, buffers, tallies } = hand;
        let mut job =
            Job { crew, pair: &pairs[at], readers, tally: tallies.entry(at).or_default() };
        match except_stored_in {
            Some(side) => job.compare_unstored(&tile, side)?,
            None if job.compare_plain(&tile, buffers) => {}
            None => job.compare_decoded(&tile)?,
        }
        if walk != Walk::Sparse {
            readers.iter().for_each(Reader::forget_chunks);
        }
        crew.control().advance(tile.volume().saturating_mul(pairs[at].element_size()));
        Ok(())
    })?;
    for (at, _) in walks.into_iter().filter(|&(_, walk)| walk == Walk::Sparse) {
        compare_fills(&pairs[at], &mut tallies[at]);
    }
    Ok(())
}

/// What neither file has written is one comparison, however much it is.
fn compare_fills(pair: &Pair, tally: &mut Tally) {
    let arrays = pair.arrays();
    let rest = arrays[0].elements().saturating_sub(tally.visited);
    if rest == 0
        || arrays.iter().any(|array| array.chunks().is_some_and(|chunks| !chunks.lost.is_empty()))
    {
        return;
    }
    let [a, b] = arrays.map(|array| array.filled(1));
    let mut once = Tally::default();
    pair.compare([&a, &b], &|_| [super::UNWRITTEN; 2].map(Dims::from_slice), &mut once);
    let [compared, differing, unmeasured] =
        [once.compared, once.differing, once.unmeasured].map(|count| count * rest);
    tally.merge(Tally { compared, differing, unmeasured, ..once });
}

struct Job<'a> {
    crew: &'a Crew<'a>,
    pair: &'a Pair<'a>,
    readers: &'a [Reader<'a>; 2],
    tally: &'a mut Tally,
}

impl Job<'_> {
    /// Compares a tile straight from the files, unless it is not one plain run in each.
    fn compare_plain(&mut self, tile: &IndexBox, [buffer_a, buffer_b]: &mut [Vec<u8>; 2]) -> bool {
        let pair = self.pair;
        let count = tile.volume();
        let (arrays, sizes) = (pair.arrays(), pair.element_sizes());
        let plain = |side: usize| {
            let offset = plain_offset(arrays[side], tile)?;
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
                    &|position| indices_in(tile, first + position as u64),
                    self.tally,
                );
            }
        }
        self.tally.visited += u128::from(count);
        true
    }

    fn compare_decoded(&mut self, tile: &IndexBox) -> Result<(), ScanError> {
        let (arrays, size) = (self.pair.arrays(), self.pair.element_size());
        let budget = self.crew.window_bytes().max(WHOLE_TILE_BYTES) / size;
        let part = grown(&Dims::from_elem(1, tile.extent.len()), &tile.extent, budget);
        let is_one_chunk = arrays.map(|array| {
            tile.cut(&IndexBox::whole(&array.shape).start, &grain_of(array)).take(2).count() == 1
        });
        self.tally.visited += u128::from(tile.volume());
        for part in tile.cut(&tile.start, &part) {
            self.crew.control().proceed()?;
            let [a, b] = [0, 1].map(|side| self.readers[side].read_box(self.pair.ids[side], &part));
            // A chunk that does not decode can claim any size.
            if is_one_chunk[0] && a.is_all_missing() || is_one_chunk[1] && b.is_all_missing() {
                break;
            }
            self.pair.compare_slabs(
                [&a, &b],
                &|position| indices_in(&part, position as u64),
                self.tally,
            );
        }
        Ok(())
    }

    /// Compares the parts of a tile for which one file has no chunk.
    fn compare_unstored(&mut self, tile: &IndexBox, side: usize) -> Result<(), ScanError> {
        let array = self.pair.arrays()[side];
        let Some(chunks) = array.chunks() else { return self.compare_decoded(tile) };
        for part in tile.cut(&IndexBox::whole(&array.shape).start, &chunks.shape) {
            if array.block_holding(&part.start).is_none() {
                self.compare_decoded(&part)?;
            }
        }
        Ok(())
    }
}

fn indices_in(tile: &IndexBox, position: u64) -> [Dims; 2] {
    let index = tile.index_at(position);
    [index.clone(), index]
}
