//! Handing heavy work to the MPI core, `dumpview-mpi`.
//!
//! The core is started with the user's own arguments and runs the same command code on rank 0. A
//! launcher adds text of its own and rewrites exit codes, so neither is trusted: output, progress
//! and the exit status come back as [`protocol`] messages, and a job that sends no status failed.

mod check;
mod flags;
mod job;
mod launch;
mod process;
pub mod protocol;
mod slurm;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dumpview_formats::text;

pub use check::{REPORT_COMMAND, deep_check};
pub use flags::{Flags, ReadFlags, Reads, ScanFlags};
use job::Job;
pub use launch::{CORE, not_one_job};
use protocol::Message;
pub use slurm::launched_copies;

use crate::{Context, Failure, Outcome};

/// From this many bytes on, a scan is worth starting ranks for.
const LARGE_SCAN: u64 = 8 << 30;

impl Flags {
    /// The ranks for a scan of so many bytes: those of `--np`, or for a large one the tasks of the
    /// Slurm allocation, if the core is installed. `None` means threads.
    pub fn ranks_for(&self, bytes: u64) -> Option<usize> {
        let unasked = || {
            slurm::free_tasks().filter(|_| bytes >= LARGE_SCAN && launch::find_core(self).is_some())
        };
        self.np.or_else(unasked).filter(|&ranks| ranks > 0)
    }
}

impl Context {
    /// Runs this very command line on the core: on the ranks that `--np` asks for, or else as one
    /// process without a launcher. `label` names the work beside the progress bar.
    pub fn hand_over(&self, label: &str) -> Outcome {
        self.run_on_core(self.common.ranks.ranks_for(0), label)
    }

    /// The outcome of this command line on the core, if `--np` asks for that.
    pub fn hand_over_if_asked(&self, label: &str) -> Option<Outcome> {
        let is_asked = self.common.ranks.ranks_for(0).is_some() && !self.scans_on_ranks();
        is_asked.then(|| self.hand_over(label))
    }

    /// The outcome of this command line on the core, if a scan of so many bytes goes there unasked.
    /// Otherwise it tells of `--np` if the scan is large.
    pub fn hand_over_if_large(&self, label: &str, bytes: u64) -> Option<Outcome> {
        if bytes < LARGE_SCAN || self.common.ranks.np.is_some() || self.scans_on_ranks() {
            return None;
        }
        let (size, ranks) = (text::size(bytes), self.common.ranks.ranks_for(bytes));
        self.out.tell(&match ranks {
            Some(ranks) => format!(
                "reading {size} on the {ranks} tasks of this Slurm job; --np 0 keeps to threads"
            ),
            None => format!("reading {size} on this node; --np N spreads it over N MPI ranks"),
        });
        ranks.map(|ranks| self.run_on_core(Some(ranks), label))
    }

    /// The outcome of this command line on the core, if `--np` asks for that, or if a scan of these
    /// files, or of the files in these folders, is large enough to go there unasked.
    pub fn hand_over_scan_of(&self, label: &str, paths: &[PathBuf]) -> Option<Outcome> {
        // The core scans one file at a time, so many small ones are better off on threads.
        let largest = || paths.iter().map(|path| largest_file(path)).max().unwrap_or(0);
        self.hand_over_if_asked(label).or_else(|| self.hand_over_if_large(label, largest()))
    }

    fn run_on_core(&self, ranks: Option<usize>, label: &str) -> Outcome {
        let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
        if let Some(copies) = launched_copies() {
            return Err(Failure::Refused(format!(
                "a launcher started dumpview as {copies} separate copies, which would each do all \
                 the work; have it start the MPI core instead: {}",
                launch::shown([&CORE.into()].into_iter().chain(&arguments))
            )));
        }
        let job = Job::new(&self.common.ranks, ranks, self.out.screen(), &arguments)?;
        self.with_progress(label, || {
            job.run(&self.threads.control, |message| match message {
                Message::Stdout(bytes) => {
                    self.out.raw(|out| out.write_all(&bytes).and_then(|()| out.flush()));
                }
                Message::Stderr(bytes) => self.out.raw_aside(&bytes),
                _ => {}
            })
        })
    }
}

/// The size of a file, or of the largest one in a folder.
fn largest_file(path: &Path) -> u64 {
    let size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
    let within = path.read_dir().into_iter().flatten().flatten();
    within.map(|entry| size(&entry.path())).max().unwrap_or_else(|| size(path))
}
