//! What a tile yields, and the running total of those.

use std::collections::HashMap;

use dumpview_formats::ArrayId;
use dumpview_formats::values::{AnyState, Breaches, Stats};
use serde::{Deserialize, Serialize};

use super::failures::Failures;
use super::non_finite::Oddity;
use super::{Detail, Scan};
use crate::seal::Digest;
use crate::zeros::{Census, Runs};

/// The engine's own observations in a tile.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seen {
    pub non_finite: Breaches<Oddity>,
    pub failures: Failures,
    pub zeros: Runs,
    pub digests: Vec<Digest>,
}

/// What was found in one tile.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    pub(super) seen: Seen,
    #[serde(skip, default = "super::encoding::no_part")]
    pub(super) rules: AnyState,
    stats: Vec<(ArrayId, usize, Stats)>,
}

impl Tally {
    /// The tally of nothing.
    pub fn new(scan: &Scan) -> Self {
        Tally { seen: Seen::default(), rules: scan.rules.new_state(), stats: Vec::new() }
    }

    pub(super) fn add_stats(&mut self, array: ArrayId, block: usize, stats: &Stats) {
        match self.stats.last_mut() {
            Some(last) if (last.0, last.1) == (array, block) => last.2.merge(stats),
            _ => self.stats.push((array, block, *stats)),
        }
    }
}

/// What was found in all tiles so far.
pub struct Totals {
    pub(super) non_finite: Breaches<Oddity>,
    pub(super) failures: Failures,
    pub(crate) zeros: Census,
    pub(crate) digests: Vec<Digest>,
    pub(super) rules: AnyState,
    stats: HashMap<ArrayId, (Stats, Vec<Stats>)>,
}

impl Totals {
    /// The totals before the first tile.
    pub fn new(scan: &Scan) -> Self {
        Totals {
            non_finite: Breaches::default(),
            failures: Failures::default(),
            zeros: Census::default(),
            digests: Vec::new(),
            rules: scan.rules.new_state(),
            stats: HashMap::new(),
        }
    }

    /// Adds the tally of the next tile in the file.
    pub(super) fn add(&mut self, scan: &Scan, tally: Tally) {
        self.non_finite.merge(tally.seen.non_finite);
        self.failures.merge(tally.seen.failures);
        self.zeros.add(tally.seen.zeros, scan.blocks());
        self.digests.extend(tally.seen.digests);
        scan.rules.merge_any(&mut self.rules, tally.rules);
        for (array, block, stats) in tally.stats {
            let (whole, blocks) = self.stats.entry(array).or_default();
            whole.merge(&stats);
            if scan.goal.stats == Some(Detail::Blocks) {
                blocks.resize(scan.arrays[array].block_count(), Stats::default());
                blocks[block].merge(&stats);
            }
        }
    }

    /// Hands over the statistics of an array's stored elements, and those of its blocks.
    pub(crate) fn take_stats(&mut self, array: ArrayId) -> (Stats, Vec<Stats>) {
        self.stats.remove(&array).unwrap_or_default()
    }
}
