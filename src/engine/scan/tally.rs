//! What a tile yields, and the running total of those.

use std::collections::{BTreeMap, HashMap};

use dumpview_formats::ArrayId;
use dumpview_formats::values::{AnyState, Breaches, Piece, Profile, Run, Stats};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::failures::Failures;
use super::non_finite::Oddity;
use super::{Detail, Scan};
use crate::evidence::{Evidence, Notes};
use crate::seal::SpanDigest;

/// The engine's own observations in a tile.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seen {
    pub non_finite: Breaches<Oddity>,
    pub required: Breaches<usize>,
    pub failures: Failures,
    pub notes: Notes,
    pub digests: Vec<SpanDigest>,
    /// The first panic that cut the work on the tile short.
    pub panic: Option<String>,
}

/// What was found in one tile.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    pub(super) seen: Seen,
    #[serde(skip, default = "super::encoding::no_part")]
    pub(super) rules: AnyState,
    stats: Vec<(ArrayId, usize, Profile)>,
    /// By array, and by the index along its axis.
    slices: BTreeMap<(ArrayId, u64), Profile>,
}

impl Tally {
    /// The tally of nothing.
    pub fn new(scan: &Scan) -> Self {
        let (stats, slices) = Default::default();
        Tally { seen: Seen::default(), rules: scan.rules.new_state(), stats, slices }
    }

    pub(super) fn add_stats(&mut self, piece: &Piece, axis: Option<usize>) {
        let (array, block) = (piece.array_id, piece.block_position);
        let Piece { first, values, stats, .. } = *piece;
        let run = Run { array: piece.array, region: &piece.block.region, first, values, stats };
        let slices = &mut self.slices;
        let profile =
            run.profile(axis, |at, more| slices.entry((array, at)).or_default().merge(&more));
        match self.stats.last_mut() {
            Some(last) if (last.0, last.1) == (array, block) => last.2.merge(&profile),
            _ => self.stats.push((array, block, profile)),
        }
    }
}

/// What was found in all tiles so far.
pub struct Totals {
    pub(super) non_finite: Breaches<Oddity>,
    pub(super) required: Breaches<usize>,
    pub(super) failures: Failures,
    pub(crate) notes: Notes,
    pub(crate) digests: Vec<SpanDigest>,
    pub(super) panic: Option<String>,
    pub(super) rules: AnyState,
    stats: HashMap<ArrayId, Kept>,
}

/// The statistics of an array's stored elements.
#[derive(Default)]
pub(crate) struct Kept {
    pub whole: Profile,
    pub blocks: Vec<Stats>,
    /// By the index along its axis, up to the last that was seen.
    pub slices: Vec<Profile>,
}

impl Kept {
    pub fn slice(&mut self, index: u64) -> &mut Profile {
        self.slices.resize(self.slices.len().max(index as usize + 1), Profile::default());
        &mut self.slices[index as usize]
    }
}

impl Totals {
    /// The totals before the first tile.
    pub fn new(scan: &Scan) -> Self {
        Totals {
            non_finite: Breaches::default(),
            required: Breaches::default(),
            failures: Failures::default(),
            notes: Notes::default(),
            digests: Vec::new(),
            panic: None,
            rules: scan.rules.new_state(),
            stats: HashMap::new(),
        }
    }

    /// Adds the tally of the next tile in the file.
    pub(super) fn add(&mut self, scan: &Scan, tally: Tally) {
        self.panic = self.panic.take().or(tally.seen.panic);
        self.non_finite.merge(tally.seen.non_finite);
        self.required.merge(tally.seen.required);
        self.failures.merge(tally.seen.failures);
        self.notes.append(tally.seen.notes);
        self.digests.extend(tally.seen.digests);
        scan.rules.merge_any(&mut self.rules, tally.rules);
        for (array, block, profile) in tally.stats {
            let Kept { whole, blocks, .. } = self.stats.entry(array).or_default();
            whole.merge(&profile);
            if scan.goal.stats == Some(Detail::Blocks) {
                blocks.resize(scan.arrays[array].block_count(), Stats::default());
                blocks[block].merge(&profile.stats);
            }
        }
        for ((array, index), profile) in tally.slices {
            self.stats.entry(array).or_default().slice(index).merge(&profile);
        }
    }

    /// A copy of what more data cannot take back, with that of some later tiles, by their positions.
    pub(super) fn so_far(&self, scan: &Scan, later: &BTreeMap<usize, Tally>) -> Self {
        let mut copy = Totals {
            non_finite: self.non_finite.clone(),
            required: self.required.clone(),
            failures: self.failures.clone(),
            notes: self.notes.so_far(),
            digests: self.digests.clone(),
            panic: self.panic.clone(),
            rules: scan.rules.breaches_any(&self.rules),
            stats: HashMap::new(),
        };
        for (_, neighbours) in &later.iter().enumerate().chunk_by(|(nth, (tile, _))| **tile - nth) {
            let mut notes = Notes::default();
            for (_, (_, tally)) in neighbours {
                copy.non_finite.merge(tally.seen.non_finite.clone());
                copy.failures.merge(tally.seen.failures.clone());
                copy.digests.extend(&tally.seen.digests);
                scan.rules.merge_any(&mut copy.rules, scan.rules.breaches_any(&tally.rules));
                notes.append(tally.seen.notes.clone());
            }
            copy.notes.append(notes.so_far());
        }
        copy
    }

    /// Hands over the statistics of an array.
    pub(crate) fn take_stats(&mut self, array: ArrayId) -> Kept {
        self.stats.remove(&array).unwrap_or_default()
    }
}
