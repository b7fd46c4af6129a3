//! What is kept of a file's zero runs: counts per array, and the runs most worth weighing.

use std::collections::BTreeMap;

use dumpview_formats::{ArrayId, ByteMap, ByteRange, PAGE, PAGE_SLACK};
use itertools::Itertools;

use super::zero_runs::ZeroRuns;

/// Bounds the memory for an array. A finding lists only its first few places anyway.
const KEPT_PER_KIND: usize = 64;

/// How far the run reaches beyond a page boundary at its start and its end, where that is near.
pub fn slacks(run: ByteRange) -> [Option<u64>; 2] {
    [run.start.next_multiple_of(PAGE) - run.start, run.end % PAGE]
        .map(|slack| (slack <= PAGE_SLACK).then_some(slack))
}

/// Some runs: how many, and the longest.
#[derive(Clone, Default)]
pub struct Longest {
    pub count: u64,
    longest: Vec<ByteRange>,
}

impl Longest {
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
pub struct ArrayRuns {
    /// Those with both ends at page boundaries.
    pub aligned: Longest,
    pub others: Longest,
}

#[derive(Clone, Default)]
pub struct ZeroRunCounts {
    open: ZeroRuns,
    pub by_array: BTreeMap<ArrayId, ArrayRuns>,
}

impl ZeroRunCounts {
    /// Adds the runs of the next tile.
    pub fn add(&mut self, tile: ZeroRuns, blocks: &ByteMap) {
        self.open.append(tile);
        self.count(blocks, false);
    }

    /// Adds the runs of a stretch further on, whose neighbours have not been read.
    pub fn add_apart(&mut self, stretch: ZeroRuns, blocks: &ByteMap) {
        self.open = stretch.without_open_start();
        self.count(blocks, false);
    }

    pub fn finish(&mut self, blocks: &ByteMap) {
        self.count(blocks, true);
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
                match slacks(run) {
                    [Some(_), Some(_)] => runs.aligned.add(run),
                    _ => runs.others.add(run),
                }
            }
        }
    }

    /// The runs kept, in file order.
    pub fn kept(&self) -> Vec<ByteRange> {
        self.longest().sorted_unstable().dedup().collect()
    }
}
