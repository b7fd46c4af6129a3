//! What a scan notes of ids that must be unique. The engine then searches them for repeats.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Piece, Scalar, Stats, vectorised};
use crate::{ArrayId, Code, Value, with_values};

/// Columns of integers in which no id may occur twice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdSet {
    /// The code of the finding if one does.
    pub code: &'static Code,
    /// The columns, in the order of their arrays.
    pub columns: Vec<IdColumn>,
    /// Whether the other parts of the checkpoint may not have these ids either.
    pub spans_parts: bool,
}

/// What a scan has seen of one column of ids.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct IdColumn {
    /// The column.
    pub array: ArrayId,
    /// How many ids were read.
    pub count: u64,
    /// The least of them.
    pub least: i128,
    /// The greatest of them.
    pub most: i128,
    hashes: u64,
}

impl IdColumn {
    /// Whether these columns hold each integer from their least to their greatest once, in any
    /// order. The sum of their hashes is then that of the range, so nothing is read.
    pub fn fill_their_range<'a>(columns: impl IntoIterator<Item = &'a IdColumn>) -> bool {
        let together = columns.into_iter().copied().reduce(|all, next| IdColumn {
            count: all.count.saturating_add(next.count),
            least: all.least.min(next.least),
            most: all.most.max(next.most),
            hashes: all.hashes.wrapping_add(next.hashes),
            ..all
        });
        let Some(IdColumn { count, least, most, hashes, .. }) = together else { return true };
        let of_range = || {
            vectorised(
                #[inline(always)]
                || sum_of_hashes((0..count).map(|at| at.wrapping_add(least as u64))),
            )
        };
        most.abs_diff(least) + 1 == count.into() && of_range() == hashes
    }
}

/// The part of a rule's state that becomes [`IdColumn`]s: statistics and a sum of hashes for each.
#[derive(Default, Serialize, Deserialize)]
pub struct SeenIds(BTreeMap<ArrayId, (Stats, u64)>);

impl SeenIds {
    /// Notes a piece of a column of ids.
    pub fn inspect(&mut self, piece: &Piece) {
        let hashes = with_values!(piece.values, slice => vectorised(
            #[inline(always)]
            || sum_of_hashes(slice.iter().map(|id| id.get().to_i128() as u64)),
        ));
        self.add(piece.array_id, piece.stats, hashes);
    }

    /// Adds what was seen further on in the file.
    pub fn merge(&mut self, next: SeenIds) {
        for (array, (stats, hashes)) in next.0 {
            self.add(array, &stats, hashes);
        }
    }

    fn add(&mut self, array: ArrayId, stats: &Stats, hashes: u64) {
        let seen = self.0.entry(array).or_default();
        seen.0.merge(stats);
        seen.1 = seen.1.wrapping_add(hashes);
    }

    /// What was seen of an array, if that is any integer.
    pub fn column(&self, array: ArrayId) -> Option<IdColumn> {
        let &(stats, hashes) = self.0.get(&array)?;
        let (Value::Int(least), Value::Int(most)) = stats.extremes()? else { return None };
        Some(IdColumn { array, count: stats.count.try_into().ok()?, least, most, hashes })
    }
}

/// A `fold` here would not be inlined, and so not vectorised.
#[inline(always)]
fn sum_of_hashes(ids: impl Iterator<Item = u64>) -> u64 {
    let mut sum = 0u64;
    for id in ids {
        sum = sum.wrapping_add(hash(id));
    }
    sum
}

/// Mixes an id so that no pattern of repeats and gaps cancels out in a sum. Products of 32-bit
/// halves are what every processor's SIMD has.
#[inline(always)]
fn hash(id: u64) -> u64 {
    let fold = |word: u64| (word & 0xffff_ffff).wrapping_mul(word >> 32) ^ word.rotate_left(32);
    fold(fold(id ^ 0x9e37_79b9_7f4a_7c15) ^ 0xbf58_476d_1ce4_e5b9)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::hash;

    /// Two ids that turn into two others keep the count and the extremes, and may keep the sum.
    #[test]
    fn no_two_pairs_of_ids_have_the_same_sum_of_hashes() {
        for first in [0, (1 << 32) - 200, 1 << 40, u64::MAX - 400] {
            let hashes = (first..first + 400).map(hash);
            let sums =
                hashes.combinations_with_replacement(2).map(|two| two[0].wrapping_add(two[1]));
            assert_eq!(sums.duplicates().count(), 0, "from {first}");
        }
    }
}
