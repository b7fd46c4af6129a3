//! Finding each row's counterpart in the other file, in as many passes as the memory demands.

use std::mem::discriminant;

use dumpview_formats::{RowKey, RowSet};
use itertools::{EitherOrBoth, Itertools};

use super::keys::{Key, Keys, mix};
use super::pool::Pool;
use crate::work::WorkError;

/// What is held for a row of both files: a key and a row number for each, then the two row numbers.
const BYTES_PER_ROW: u64 = 2 * size_of::<(Key, u64)>() as u64 + size_of::<[u64; 2]>() as u64;
/// A pass may hold this many rows however little memory it is given, as a group is not split.
const LEAST_CAPACITY: u64 = 1 << 20;

/// The key that a set of rows is matched by.
pub(super) struct Choice<'a> {
    pub name: &'a str,
    pub keys: [Keys<'a>; 2],
    /// Whether every row is at the same index in both files.
    pub is_in_order: bool,
    /// How many rows of each file have a key that can be read.
    pub known: [u64; 2],
}

/// The rows that were not matched one to one.
#[derive(Default)]
pub(super) struct Leftovers {
    pub matched: u64,
    /// For each file, how many rows have no counterpart, and the first of them.
    pub alone: [(u64, Option<u64>); 2],
    /// Rows of the first file whose key an earlier row has too.
    pub repeated: u64,
    /// Whether so many rows share a key that they could not be held.
    pub overflowed: bool,
}

impl<'a> Choice<'a> {
    /// The best key that both files have.
    pub fn of(pool: &Pool, sets: [&'a RowSet; 2]) -> Result<Option<Self>, WorkError> {
        for (name, key) in &sets[0].keys {
            let is_alike = |(other_name, other): &&(String, RowKey)| {
                other_name == name && discriminant(other) == discriminant(key)
            };
            let Some((_, other)) = sets[1].keys.iter().find(is_alike) else { continue };
            let usable =
                |side: usize, key| Keys::new(&pool.layouts[side].reader(), sets[side], key);
            let Some(keys) = usable(0, key).zip(usable(1, other)).map(<[Keys; 2]>::from) else {
                continue;
            };
            if is_same_division(key, other) {
                return Ok(Some(Choice {
                    name,
                    keys,
                    is_in_order: true,
                    known: keys.map(|keys| keys.rows),
                }));
            }
            let [a, b] =
                pool.for_both(|reader, side| keys[side].digests(reader, pool.control()))?;
            let is_same_set =
                a.of_set == b.of_set && [a.known, b.known] == keys.map(|keys| keys.rows);
            if is_same_set || !matches!(key, RowKey::Unchanged(_)) {
                let is_in_order = is_same_set && a == b;
                return Ok(Some(Choice { name, keys, is_in_order, known: [a.known, b.known] }));
            }
        }
        Ok(None)
    }

    /// Hands over the matched rows of each pass, by increasing row in the first file. Rows with
    /// the same key are matched in their stored order.
    pub fn match_rows(
        &self,
        pool: &Pool,
        mut compare: impl FnMut(&[[u64; 2]]) -> Result<(), WorkError>,
    ) -> Result<Leftovers, WorkError> {
        let per_pass = (pool.memory / 4 * 3 / BYTES_PER_ROW).max(1);
        let passes = self.known[0].max(self.known[1]).div_ceil(per_pass);
        let capacity = per_pass.saturating_mul(2).max(LEAST_CAPACITY) as usize;
        let mut leftovers = Leftovers::default();
        for pass in 0..passes {
            let sorted = pool.for_both(|reader, side| {
                let mut rows = Vec::with_capacity((self.known[side] / passes) as usize);
                let is_wanted = |group| passes == 1 || mix(group) % passes == pass;
                self.keys[side].for_each(reader, pool.control(), is_wanted, |key, row| {
                    if rows.len() < capacity {
                        rows.push((key, row));
                    }
                })?;
                rows.sort_unstable();
                Ok(rows)
            })?;
            if sorted.iter().any(|rows| rows.len() == capacity) {
                leftovers.overflowed = true;
                continue;
            }
            compare(&leftovers.join(sorted))?;
        }
        Ok(leftovers)
    }
}

fn is_same_division(a: &RowKey, b: &RowKey) -> bool {
    match (a, b) {
        (RowKey::Cell(a), RowKey::Cell(b)) => a == b,
        (RowKey::PlaceInBlock(a), RowKey::PlaceInBlock(b)) => a == b,
        _ => false,
    }
}

impl Leftovers {
    fn join(&mut self, [a, b]: [Vec<(Key, u64)>; 2]) -> Vec<[u64; 2]> {
        self.repeated += a.windows(2).filter(|rows| rows[0].0 == rows[1].0).count() as u64;
        let mut matched = Vec::with_capacity(a.len().min(b.len()));
        for rows in a.into_iter().merge_join_by(b, |a, b| a.0.cmp(&b.0)) {
            match rows {
                EitherOrBoth::Both((_, a), (_, b)) => matched.push([a, b]),
                EitherOrBoth::Left((_, row)) => self.leave_alone(0, row),
                EitherOrBoth::Right((_, row)) => self.leave_alone(1, row),
            }
        }
        self.matched += matched.len() as u64;
        matched.sort_unstable();
        matched
    }

    fn leave_alone(&mut self, side: usize, row: u64) {
        let (count, first) = self.alone[side];
        self.alone[side] = (count + 1, Some(first.map_or(row, |first| first.min(row))));
    }
}
