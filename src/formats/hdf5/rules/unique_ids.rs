//! Ids that no two particles share.
//!
//! Ids that fill a range without a gap, in any order, are settled in the scan with no memory: the
//! sum of their hashes is that of the range. Any others are read again, by [`repeated_ids`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hdf5::codes;
use crate::values::{Breaches, Piece, Rules, Scalar, Stats, repeated_ids, vectorised};
use crate::{ArrayId, Findings, Layout, Value, text, with_values};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UniqueIds {
    sets: Vec<Vec<ArrayId>>,
    /// The position of each array's set.
    set_of: BTreeMap<ArrayId, usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    sets: BTreeMap<usize, SeenIds>,
    zeros: Breaches<()>,
}

#[derive(Default, Serialize, Deserialize)]
struct SeenIds {
    stats: Stats,
    hashes: u64,
}

impl UniqueIds {
    /// No id occurs twice in these columns of integers together.
    pub fn add(&mut self, mut columns: Vec<ArrayId>) {
        columns.retain(|&id| *self.set_of.entry(id).or_insert(self.sets.len()) == self.sets.len());
        columns.sort_unstable();
        columns.dedup();
        self.sets.push(columns);
    }
}

/// Mixes an id so that no pattern of repeats and gaps cancels out in a sum. Products of 32-bit
/// halves are what every processor's SIMD has.
#[inline(always)]
fn hash(id: u64) -> u64 {
    let fold = |word: u64| (word & 0xffff_ffff).wrapping_mul(word >> 32) ^ word.rotate_left(32);
    fold(fold(id ^ 0x9e37_79b9_7f4a_7c15) ^ 0xbf58_476d_1ce4_e5b9)
}

impl SeenIds {
    fn add(&mut self, stats: &Stats, hashes: u64) {
        self.stats.merge(stats);
        self.hashes = self.hashes.wrapping_add(hashes);
    }

    /// Whether each integer from the least to the greatest was seen once.
    fn fill_their_range(&self) -> bool {
        let Some((Value::Int(least), Value::Int(most))) = self.stats.extremes() else {
            return false;
        };
        let of_range = || {
            vectorised(
                #[inline(always)]
                || {
                    let ids = (0..self.stats.count as u64).map(|at| at.wrapping_add(least as u64));
                    ids.map(hash).fold(0, u64::wrapping_add)
                },
            )
        };
        most.abs_diff(least) + 1 == self.stats.count && of_range() == self.hashes
    }
}

impl Rules for UniqueIds {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        let Some(&set) = self.set_of.get(&piece.array_id) else { return };
        let hashes = with_values!(piece.values, slice => vectorised(
            #[inline(always)]
            || slice.iter().map(|id| hash(id.get().to_i128() as u64)).fold(0, u64::wrapping_add),
        ));
        seen.sets.entry(set).or_default().add(piece.stats, hashes);
        if piece.stats.zeros > 0 {
            seen.zeros.flag_where((), piece, |_, id| id == 0.0);
        }
    }

    fn merge(&self, total: &mut Self::State, next: Self::State) {
        for (set, seen) in next.sets {
            total.sets.entry(set).or_default().add(&seen.stats, seen.hashes);
        }
        total.zeros.merge(next.zeros);
    }

    fn breaches(&self, seen: &Self::State) -> Self::State {
        Seen { zeros: seen.zeros.clone(), ..Seen::default() }
    }

    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings) {
        // Many codes count from 0, but more than one such id is a loss whose place is known.
        let mut zeroed_sets = Vec::new();
        for ((), id, zeros) in total.zeros.iter().filter(|(.., zeros)| zeros.count() > 1) {
            let finding = zeros.finding(&codes::SAME_ID, layout, id, "the same id");
            let lost = format!("the ids of {}", text::counted(zeros.count(), "particle"));
            findings.extend(finding.map(|finding| finding.losing(lost)));
            zeroed_sets.push(self.set_of[&id]);
        }
        for (set, seen) in total.sets.into_iter().filter(|(set, _)| !zeroed_sets.contains(set)) {
            let columns = &self.sets[set];
            let ids = columns.iter().map(|&id| layout.arrays[id].elements());
            // Ids that are lost or unwritten have their own finding.
            if seen.stats.count != ids.fold(0, u128::saturating_add) || seen.fill_their_range() {
                continue;
            }
            let owner = match columns[..] {
                [id] => layout.arrays[id].path.as_str(),
                _ => "the file",
            };
            let lead = |count| format!("{owner} has {}", text::counted(count, "repeated id"));
            findings.extend(repeated_ids(&codes::SAME_ID, layout, columns, &seen.stats, lead));
        }
    }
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
