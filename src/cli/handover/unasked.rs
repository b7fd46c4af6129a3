//! Sending a large scan to the tasks of a Slurm job without being asked, and taking it back.

use std::path::Path;

use dumpview_engine::work::Threads;
use dumpview_formats::{Source, Stamp, recognise, text};

use super::job::Patience;
use super::{launch, slurm};
use crate::{Context, Failure, Outcome, Status};

/// From this many bytes of one file on, a scan is worth starting ranks for. The core scans one file
/// at a time, so many small ones are better off on threads.
const LARGE_SCAN: u64 = 8 << 30;

impl Context {
    /// The ranks that a scan of so many bytes of one file goes to unasked. If it is large, the user
    /// is told of them, or else of `--np`.
    pub fn unasked_ranks(&self, bytes: u64) -> Option<usize> {
        if bytes < LARGE_SCAN || self.common.ranks.np.is_some() || self.scans_on_ranks() {
            return None;
        }
        let threads = self.common.threads.map_or(Threads::DEFAULT_LIMIT, usize::from);
        let ranks =
            slurm::free_tasks(threads).filter(|_| launch::find_core(&self.common.ranks).is_some());
        let size = text::size(bytes);
        self.out.tell(&match ranks {
            Some(ranks) => format!(
                "reading {size} on the {ranks} tasks of this Slurm job; --np 0 keeps to threads"
            ),
            None => format!("reading {size} on this node; --np N spreads it over N MPI ranks"),
        });
        ranks
    }

    /// The outcome of this command line on ranks that nobody asked for. There is none if they fail
    /// before they have printed anything: then the caller is to do the work on threads.
    pub fn try_on_ranks(&self, label: &str, ranks: usize) -> Option<Outcome> {
        let mut has_printed = false;
        match self.run_on_core(Some(ranks), Patience::Limited, label, &mut has_printed) {
            outcome @ Err(Failure::Interrupted) => return Some(outcome),
            outcome if has_printed => return Some(outcome),
            Err(failure) => drop(self.complain(&failure)),
            // The core has said why. A file on one node's own disk ends so.
            Ok(Status::Failed) if self.threads.control.proceed().is_ok() => {}
            outcome => return Some(outcome),
        }
        self.threads.control.reset_progress();
        self.out.tell("the ranks gave no answer, so the scan runs on the threads of this node");
        None
    }

    /// The outcome of this command line on the core, if a scan of so many bytes of one file goes
    /// there unasked and gets an answer.
    pub fn hand_over_if_large(&self, label: &str, bytes: u64) -> Option<Outcome> {
        self.try_on_ranks(label, self.unasked_ranks(bytes)?)
    }

    /// The size of a file that the user has named, or 0 if it is large but no checkpoint.
    pub fn size_to_scan(&self, path: &Path) -> u64 {
        let size = Stamp::at(path).map_or(0, |stamp| stamp.size);
        let is_checkpoint = || Source::open(path).is_ok_and(|source| recognise(&source).is_some());
        if size < LARGE_SCAN || self.common.format.is_some() || is_checkpoint() { size } else { 0 }
    }
}
