//! Handing heavy work to the MPI core, `dumpview-mpi`.
//!
//! The core is started with the user's own arguments and runs the same command code on rank 0. A
//! launcher adds text of its own and rewrites exit codes, so neither is trusted: output, progress
//! and the exit status come back as [`protocol`] messages, and a job that sends no status failed.

mod check;
mod environment;
mod flags;
mod job;
mod launch;
mod process;
pub mod protocol;
mod rescue;
mod slurm;
mod unasked;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use check::{REPORT_COMMAND, deep_check};
pub use flags::{Flags, ReadFlags, Reads, ScanFlags};
use job::{Job, Patience};
pub use launch::{CORE, not_one_job};
use protocol::Message;
pub use rescue::rescue;
pub use slurm::{launched_copies, processors_on_node};

use crate::{Common, Context, Failure, Outcome};

impl Flags {
    /// The ranks that `--np` asks for. `None` means threads.
    pub fn asked_ranks(&self) -> Option<usize> {
        self.np.filter(|&ranks| ranks > 0)
    }
}

impl Context {
    /// Runs this very command line on the core: on the ranks that `--np` asks for, or else as one
    /// process without a launcher. `label` names the work beside the progress bar.
    pub fn hand_over(&self, label: &str) -> Outcome {
        self.run_on_core(self.common.ranks.asked_ranks(), Patience::Endless, label, &mut false)
    }

    /// The outcome of this command line on the core, if `--np` asks for that.
    pub fn hand_over_if_asked(&self, label: &str) -> Option<Outcome> {
        let is_asked = self.common.ranks.asked_ranks().is_some() && !self.scans_on_ranks();
        is_asked.then(|| self.hand_over(label))
    }

    /// Sets `has_printed` once any of the core's standard output has been passed on.
    fn run_on_core(
        &self,
        ranks: Option<usize>,
        patience: Patience,
        label: &str,
        has_printed: &mut bool,
    ) -> Outcome {
        let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
        if let Some(copies) = launched_copies() {
            return Err(Failure::Refused(format!(
                "a launcher started dumpview as {copies} separate copies, which would each do all \
                 the work; have it start the MPI core instead: {}",
                launch::shown([&CORE.into()].into_iter().chain(&arguments))
            )));
        }
        let job = Job::new(&self.common.ranks, ranks, self.out.screen(), &arguments)?;
        let deliver = |message| match message {
            Message::Stdout(bytes) => {
                *has_printed = true;
                self.out.raw(|out| out.write_all(&bytes).and_then(|()| out.flush()));
            }
            Message::Stderr(bytes) => self.out.raw_aside(&bytes),
            _ => {}
        };
        let tell = |words: &str| self.out.tell(words);
        self.with_progress(label, || job.run(&self.threads.control, patience, tell, deliver))
    }
}

/// The start of a command for the core, which is to read files as this process does.
fn command_like(common: &Common, command: &str, follow: &[PathBuf]) -> Vec<OsString> {
    let ignored = common.ignore.iter().map(|code| format!("--ignore={}", code.id));
    let format = common.format.map(|format| format!("--format={}", format.id()));
    let search = common.search.map(|effort| format!("--search={}", effort.name()));
    let words = [command.into()].into_iter().chain(ignored).chain(format).chain(search);
    words.map(Into::into).chain(follow.iter().map(|folder| flagged("--follow=", folder))).collect()
}

fn flagged(flag: &str, path: &Path) -> OsString {
    OsString::from_iter([flag.as_ref(), path.as_os_str()])
}
