//! What every command works with.

use std::path::Path;
use std::process::ExitCode;

use dumpview_engine::scan::{Runner, Threads};
use dumpview_engine::{Checkpoint, Report, quick_check};

use crate::output::{Output, Progress};
use crate::{Common, Failure, Outcome, Status};

/// The shared flags, the output, and the means to scan.
pub struct Context {
    /// The flags that every command takes.
    pub common: Common,
    /// Standard output and standard error.
    pub out: Output,
    /// The threads of this process, and the control that cancels all long work.
    pub threads: Threads,
    progress: Progress,
}

impl Context {
    /// The context for these flags.
    pub fn new(common: Common) -> Self {
        let threads = Threads::new(common.threads.map(usize::from));
        let progress = Progress::new(threads.control.clone());
        Context { out: Output::new(progress.bar()), common, threads, progress }
    }

    /// Opens a checkpoint, as the format given by `--format` if there is one.
    pub fn open(&self, path: &Path) -> Result<Checkpoint, Failure> {
        Checkpoint::open(path, self.common.format).map_err(|error| Failure::at(path, error))
    }

    /// The quick check of an open checkpoint, with `--ignore` applied.
    pub fn quick_check(&self, checkpoint: &Checkpoint) -> Report {
        quick_check(checkpoint, &self.common.ignore)
    }

    /// What carries out scans.
    pub fn runner(&self) -> &dyn Runner {
        &self.threads
    }

    /// Runs long work under a progress bar. Meanwhile Ctrl-C cancels it through
    /// [`Threads::control`], instead of ending the process at once.
    pub fn with_progress<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.progress.during(label, work)
    }

    /// Flushes the output and turns the outcome into the exit code.
    pub fn finish(&self, outcome: Outcome) -> ExitCode {
        let status = outcome.unwrap_or_else(|failure| self.complain(&failure));
        let status = match self.out.flush() {
            Ok(()) => status,
            Err(error) => status
                .max(self.complain(&Failure::Refused(format!("cannot write the output: {error}")))),
        };
        self.progress.die_if_signalled();
        status.code().into()
    }

    /// Tells the user of a failure.
    pub fn complain(&self, failure: &Failure) -> Status {
        match failure {
            Failure::Refused(cause) => self.out.tell(cause),
            Failure::Interrupted => self.out.tell("interrupted; nothing was concluded"),
        }
        Status::Failed
    }
}
