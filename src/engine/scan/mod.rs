//! The single pass over a file's data that lies behind `check --deep` and `stats`.
//!
//! The file is cut into tiles by its size alone. A [`Worker`] folds one tile into a [`Tally`], on
//! any thread or rank, and a [`Merger`] adds the tallies up in file order. So the result does
//! not depend on who scanned what.

mod encoding;
mod failures;
mod merger;
mod non_finite;
mod overlap;
mod portion;
mod required;
mod tally;
mod threads;
mod tiling;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

use dumpview_formats::values::AnyRules;
use dumpview_formats::{
    Array, ArrayId, ByteMap, Extents, Finding, Findings, Layout, Source, Storage,
};
use serde::{Deserialize, Serialize};

use crate::OpenFile;
use crate::repeats::{Found, Search};
use crate::work::{Threads, WorkError};
pub use merger::Merger;
pub use portion::{Outline, Portion};
pub use required::Tests;
pub(crate) use tally::Kept;
pub use tally::{Tally, Totals};
use tiling::Tiling;
pub use tiling::{Step, Tile};
pub use worker::Worker;
pub(crate) use worker::read_aligned;

/// How finely statistics are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// For each array.
    Arrays,
    /// For each block too.
    Blocks,
}

/// An axis for each of some arrays.
pub type Axes = BTreeMap<ArrayId, usize>;

/// What a scan is to find out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Goal {
    /// The arrays to read.
    pub arrays: Vec<ArrayId>,
    /// Whether to judge the values.
    pub check: bool,
    /// Whether to keep statistics.
    pub stats: Option<Detail>,
    /// The arrays whose statistics are kept for each index along an axis too.
    pub axes: Axes,
    /// The conditions that the values are to meet.
    pub tests: Tests,
    /// If given, every byte of the file is read and hashed in spans of this many: a power of two,
    /// at most a MiB.
    pub digest_span: Option<u64>,
}

/// Something that carries out scans: threads here, ranks in the MPI core.
pub trait Runner {
    /// Scans every tile and adds up the tallies in file order.
    fn run(&self, scan: &Scan, file: &OpenFile) -> Result<Totals, WorkError>;

    /// Carries out a search for repeated ids.
    fn find_repeats(&self, search: &Search) -> Result<Found, WorkError> {
        search.on_threads(&self.threads())
    }

    /// The threads of this process for work beside its scans, under the same control.
    fn threads(&self) -> Threads {
        Threads::new(Some(1))
    }

    /// Whether many small files are better scanned side by side, on a thread each. A rank is
    /// usually bound to one core, so there they are not.
    fn yields_small_files(&self) -> bool {
        false
    }
}

/// A scan that is ready to run.
pub struct Scan {
    arrays: Arc<[Array]>,
    goal: Goal,
    rules: Box<dyn AnyRules>,
    /// The arrays that the rules read beside the pieces that they are given, in increasing order.
    consulted: Vec<ArrayId>,
    /// Has those at their ids. It is `arrays`, unless the scan is of a [`Portion`].
    readable: Arc<[Array]>,
    tiling: Tiling,
    /// Only for a scan that can be watched, and only where its tallies are merged.
    pub(crate) watcher: Option<Watcher>,
}

/// Turns the totals of the tiles done so far into findings.
pub(crate) type Watcher = Box<dyn Fn(&Scan, Totals, &Layout) -> Vec<Finding> + Send + Sync>;

impl Scan {
    /// Plans the scan of a source that has these bytes.
    pub fn new(
        arrays: Arc<[Array]>,
        extents: &Extents,
        goal: Goal,
        rules: Box<dyn AnyRules>,
    ) -> Self {
        let tiling = Tiling::new(&arrays, &goal, extents.clone());
        let mut consulted = rules.consulted_any(&arrays);
        consulted.sort_unstable();
        consulted.dedup();
        Scan { readable: arrays.clone(), arrays, goal, rules, consulted, tiling, watcher: None }
    }

    /// What it is to find out.
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// The units of work, in file order.
    pub fn tiles(&self) -> &[Tile] {
        self.tiling.tiles()
    }

    /// The blocks of its arrays, in file order.
    pub(crate) fn blocks(&self) -> &ByteMap {
        self.tiling.blocks()
    }

    /// The reads that make up a tile, in file order.
    pub fn steps(&self, tile: &Tile) -> impl Iterator<Item = Step> {
        self.tiling.steps(&self.arrays, tile)
    }

    /// The buffers and caches of one thread or rank.
    pub fn worker<'a>(&'a self, source: &'a Source) -> Worker<'a> {
        Worker::new(self, source)
    }

    /// Reports what the totals show, and which arrays could not be looked at.
    pub(crate) fn conclude(&self, totals: Totals, layout: &Layout, findings: &mut Findings) {
        if let Some(panic) = &totals.panic {
            // The rules would take the values that they have not seen for missing.
            return findings.give_up(panic);
        }
        for &id in &self.goal.arrays {
            if let Storage::Elsewhere(reason) = &self.arrays[id].storage {
                findings.leave_unchecked(format!("{}: its values {reason}", self.arrays[id].path));
            }
        }
        totals.failures.report(layout, findings);
        non_finite::report(&totals.non_finite, layout, findings);
        required::report(&self.goal.tests, &totals.required, layout, findings);
        self.rules.conclude_any(totals.rules, layout, findings);
    }
}
