//! The key by which each row is recognised in the other file.

use std::ops::Range;

use dumpview_formats::values::Reader;
use dumpview_formats::{ArrayId, BoxedGrid, RowKey, RowSet};
use itertools::{Itertools, iproduct};

use super::stored::{elements_in_chunks, is_mostly_claimed, readable_end};
use crate::work::{Control, WorkError};

/// The most values of one row that make a key.
const WIDEST_KEY: u64 = 16;
const BATCH_ROWS: u64 = 1 << 14;
/// So many consecutive places share a group, so that they are read in one pass and one run.
const GROUP_PLACES: u64 = 1 << 10;

/// A group, which decides the pass that matches the row, and what tells the rows of a group apart.
pub(super) type Key = [u64; 2];

/// Spreads the bits of a word, one to one: the last step of SplitMix64.
#[inline]
pub(super) fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

#[inline]
fn absorb([a, b]: Key, word: u64) -> Key {
    [mix(a ^ word).wrapping_add(1), mix(b.wrapping_add(word).rotate_left(29)).wrapping_add(a)]
}

/// The keys of a set of rows in one file.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    pub key: &'a RowKey,
    pub rows: u64,
    /// The rows beyond these are merely claimed.
    pub readable_rows: u64,
}

/// Digests of all the keys that could be read.
#[derive(Default, PartialEq, Eq)]
pub(super) struct KeyDigests {
    pub known: u64,
    /// Equal for the same keys in any order.
    pub of_set: Key,
    /// Equal for the same keys in the same rows.
    pub of_order: u64,
}

impl<'a> Keys<'a> {
    /// None if the arrays that the key rests on cannot serve.
    pub fn new(reader: &Reader, set: &RowSet, key: &'a RowKey) -> Option<Self> {
        let rows = reader.arrays[*set.arrays.first()?].rows();
        let readable = |id: ArrayId| {
            let array = &reader.arrays[id];
            let is_dense = array.unwritten_elements() == 0
                && array.elements() / 16 <= elements_in_chunks(array);
            let end = readable_end(array, reader.source).map(|end| end / array.row_len().max(1));
            let is_plain =
                array.element.number().is_some() && (1..=WIDEST_KEY).contains(&array.row_len());
            end.or(is_dense.then_some(array.rows()))
                .filter(|_| is_plain && !is_mostly_claimed(array, reader.source))
        };
        let readable_rows = match *key {
            RowKey::Id(id) | RowKey::Unchanged(id) => readable(id)?,
            RowKey::Owned { owners, counts, ids } => {
                readable(owners).and(readable(counts)).and(readable(ids))?
            }
            RowKey::Cell(_) | RowKey::PlaceInBlock(_) => set
                .arrays
                .iter()
                .map(|&id| &reader.arrays[id])
                .filter(|array| !is_mostly_claimed(array, reader.source))
                .filter_map(|array| {
                    Some(readable_end(array, reader.source)?.div_ceil(array.row_len().max(1)))
                })
                .max()?,
        };
        Some(Keys { key, rows, readable_rows: readable_rows.min(rows) })
    }

    pub fn digests(&self, reader: &Reader, control: &Control) -> Result<KeyDigests, WorkError> {
        let mut digests = KeyDigests::default();
        self.for_each(
            reader,
            control,
            |_| true,
            |key, row| {
                let [a, b] = absorb(absorb([0, 0], key[0]), key[1]);
                digests.known += 1;
                digests.of_set =
                    [digests.of_set[0].wrapping_add(a), digests.of_set[1].wrapping_add(b)];
                digests.of_order = digests.of_order.wrapping_add(mix(a ^ row));
            },
        )?;
        Ok(digests)
    }

    /// Visits, in order, the rows whose key can be read and whose group is wanted.
    pub fn for_each(
        &self,
        reader: &Reader,
        control: &Control,
        is_wanted: impl Fn(u64) -> bool,
        mut visit: impl FnMut(Key, u64),
    ) -> Result<(), WorkError> {
        let end = self.readable_rows;
        let mut offer = |row: u64, key: Option<Key>| {
            if let Some(key) = key.filter(|key| is_wanted(key[0])) {
                visit(key, row);
            }
            control.proceed()
        };
        match self.key {
            &RowKey::Id(id) | &RowKey::Unchanged(id) => {
                let mut column = Column::new(reader, id);
                (0..end).try_for_each(|row| offer(row, column.get(row)))
            }
            &RowKey::Owned { owners, counts, ids } => {
                let [mut owners, mut counts, mut ids] =
                    [owners, counts, ids].map(|id| Column::new(reader, id));
                let mut next = 0u64;
                for position in 0..reader.arrays[counts.id].rows() {
                    let Some([count, _]) = counts.get(position) else { break };
                    let rows = next..next.saturating_add(count);
                    next = rows.end;
                    if let Some([owner, _]) = owners.get(position).filter(|key| is_wanted(key[0])) {
                        for row in rows.start..rows.end.min(end) {
                            offer(row, ids.get(row).map(|id| [owner, id[0]]))?;
                        }
                    }
                }
                Ok(())
            }
            RowKey::Cell(grid) => self.places(lines(grid), offer),
            RowKey::PlaceInBlock(blocks) => {
                self.places(blocks.iter().map(|&(digest, rows)| (digest, 0..rows)), offer)
            }
        }
    }

    /// Rows that follow each other, each stretch with its digest and its places.
    fn places(
        &self,
        stretches: impl Iterator<Item = (u64, Range<u64>)>,
        mut offer: impl FnMut(u64, Option<Key>) -> Result<(), WorkError>,
    ) -> Result<(), WorkError> {
        let mut first = 0u64;
        for (digest, places) in stretches {
            let rows = first..first.saturating_add(places.end - places.start);
            for (row, place) in (first..self.readable_rows).zip(places) {
                offer(row, Some([digest.wrapping_add(place / GROUP_PLACES), place]))?;
            }
            first = rows.end;
            if first >= self.readable_rows {
                break;
            }
        }
        Ok(())
    }
}

/// The lines along x, as they are stored.
fn lines(grid: &BoxedGrid) -> impl Iterator<Item = (u64, Range<u64>)> {
    grid.boxes.iter().flat_map(|(first, cells)| {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| first[axis]..first[axis] + cells[axis]);
        iproduct!(zs, ys).map(move |(z, y)| (mix(mix(z).wrapping_add(y)), xs.clone()))
    })
}

/// The rows of an array as keys, read a batch at a time. A single integer is its own key.
struct Column<'a> {
    reader: &'a Reader<'a>,
    id: ArrayId,
    first: u64,
    keys: Vec<Option<Key>>,
}

impl<'a> Column<'a> {
    fn new(reader: &'a Reader<'a>, id: ArrayId) -> Self {
        Column { reader, id, first: 0, keys: Vec::new() }
    }

    #[inline]
    fn get(&mut self, row: u64) -> Option<Key> {
        if row.wrapping_sub(self.first) >= self.keys.len() as u64 {
            self.load(row);
        }
        *self.keys.get((row - self.first) as usize)?
    }

    #[cold]
    fn load(&mut self, first: u64) {
        let slab = self.reader.rows(self.id, first..first.saturating_add(BATCH_ROWS));
        let words = match slab.element.number().is_some_and(|number| number.is_float()) {
            true => slab.floats().into_iter().map(|float| (float + 0.0).to_bits()).collect_vec(),
            false => slab.integers(),
        };
        let width = self.reader.arrays[self.id].row_len() as usize;
        let key_of = |row: &[u64]| match row {
            &[word] => [word, 0],
            _ => row.iter().copied().fold([0, 0], absorb),
        };
        (self.first, self.keys) =
            (first, words.chunks_exact(width).map(key_of).map(Some).collect());
        for run in slab.missing {
            self.keys[run.start / width..run.end.div_ceil(width)].fill(None);
        }
    }
}
