//! What is kept of a file's zero runs: counts per array, and the runs most worth weighing.

use std::collections::BTreeMap;

use dumpview_formats::{ArrayId, ByteMap, ByteRange};
use itertools::Itertools;

use super::Runs;
use super::alignment::slacks;

const KEPT_PER_KIND: usize = 64;

/// Some runs: how many, and the longest.
#[derive(Clone, Default)]
pub(super) struct Sample {
    pub count: u64,
    longest: Vec<ByteRange>,
}

impl Sample {
    fn add(&mut self, run: ByteRange) {
        self.count += 1;
        if self.longest.len() < KEPT_PER_KIND {
            self.longest.push(run);
        } else if let Some(shortest) = self.longest.iter_mut().min_by_key(|kept| kept.len())
            && shortest.len() < run.len()
        {
            *shortest = run;
        }
    }
}

/// The runs that begin or end in one array.
#[derive(Clone, Default)]
pub(super) struct ArrayRuns {
    /// Those with both ends at page boundaries.
    pub aligned: Sample,
    pub others: Sample,
}

#[derive(Clone, Default)]
pub struct Census {
    open: Runs,
    pub(super) by_array: BTreeMap<ArrayId, ArrayRuns>,
}

impl Census {
    /// Adds the runs of the next tile.
    pub fn add(&mut self, tile: Runs, blocks: &ByteMap) {
        self.open.append(tile);
        self.count(blocks, false);
    }

    /// Adds the runs of a stretch further on, whose neighbours have not been read.
    pub fn add_apart(&mut self, stretch: Runs, blocks: &ByteMap) {
        self.open = stretch.without_open_start();
        self.count(blocks, false);
    }

    pub fn finish(mut self, blocks: &ByteMap) -> Self {
        self.count(blocks, true);
        self
    }

    /// The longest runs of each array.
    pub fn longest(&self) -> impl Iterator<Item = ByteRange> {
        let samples = self.by_array.values().flat_map(|runs| [&runs.aligned, &runs.others]);
        samples.flat_map(|sample| sample.longest.iter().copied())
    }

    fn count(&mut self, blocks: &ByteMap, at_end: bool) {
        for run in self.open.drain_complete(at_end) {
            let arrays = [run.start, run.end - 1]
                .into_iter()
                .filter_map(|offset| Some(blocks.at(offset)?.block()?.0));
            for array in arrays.dedup() {
                let runs = self.by_array.entry(array).or_default();
                if slacks(run).iter().all(Option::is_some) {
                    &mut runs.aligned
                } else {
                    &mut runs.others
                }
                .add(run);
            }
        }
    }

    /// The runs kept, in file order.
    pub(super) fn kept(&self) -> Vec<ByteRange> {
        self.longest().sorted_unstable().dedup().collect()
    }
}
