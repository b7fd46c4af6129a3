//! Handing heavy work to the MPI core, `dumpview-mpi`.
//!
//! The core is started with the user's own arguments and runs the same command code on rank 0. A
//! launcher adds text of its own and rewrites exit codes, so neither is trusted: output, progress
//! and the exit status come back as [`protocol`] messages, and a job that sends no status failed.

mod flags;
mod job;
mod launch;
mod process;
pub mod protocol;
mod slurm;

use std::ffi::OsString;

pub use flags::Flags;
use job::Job;
pub use launch::{CORE, not_one_job};
use protocol::Message;
pub use slurm::launched_copies;

use crate::{Context, Failure, Outcome};

impl Context {
    /// Runs this very command line on the core: on the ranks that `--np` asks for, or else as one
    /// process without a launcher. `label` names the work beside the progress bar.
    pub fn hand_over(&self, label: &str) -> Outcome {
        self.run_on_core(self.common.ranks.np.filter(|&ranks| ranks > 0), label)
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
        let job = Job::new(&self.common.ranks, ranks, self.out.coloured(), &arguments)?;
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
