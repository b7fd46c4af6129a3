//! What every command works with.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dumpview_engine::scan::Runner;
use dumpview_engine::series::{Listing, Search, Standing};
use dumpview_engine::work::Threads;
use dumpview_engine::{
    CheckOptions, Depth, OpenFile, OpenOptions, WholeFile, WholeFolder, WholeOutput, WriteError,
    is_plain_folder,
};
use dumpview_formats::Source;
use dumpview_formats::text;
use itertools::Itertools;

use crate::output::{Line, Output, Progress, Streams};
use crate::{Common, Failure, Outcome, Status};

/// The shared flags, the output, and the means to scan.
pub struct Context {
    /// The flags that every command takes.
    pub common: Common,
    /// Standard output and standard error.
    pub out: Output,
    /// The threads of this process, and the control that cancels all long work.
    pub threads: Threads,
    /// Is told of each output's temporary file.
    pub on_temporary: fn(&Path),
    progress: Progress,
    ranks: Option<Box<dyn Runner + Send + Sync>>,
}

impl Context {
    /// The context for these flags.
    pub fn new(common: Common) -> Self {
        let threads = Threads::new(common.threads.map(usize::from));
        Self::with(common, threads, Streams::standard(), None)
    }

    /// A context that writes to these streams, and scans on `ranks` if there are any.
    pub fn with(
        common: Common,
        threads: Threads,
        streams: Streams,
        ranks: Option<Box<dyn Runner + Send + Sync>>,
    ) -> Self {
        crate::signals::survive_file_size_limit();
        let progress = Progress::new(threads.control.clone());
        Context {
            out: Output::new(streams, progress.bar()),
            common,
            threads,
            on_temporary: |_| (),
            progress,
            ranks,
        }
    }

    /// How to open files, by `--format`, `--follow` and `--search`.
    pub fn opening(&self) -> OpenOptions {
        let search = self.common.search.unwrap_or_default();
        OpenOptions { format: self.common.format, follow: self.common.follow.clone(), search }
    }

    /// How to open the files at and below these paths: sources are followed within each folder too.
    pub fn opening_below(&self, paths: &[impl AsRef<Path>]) -> OpenOptions {
        let mut opening = self.opening();
        let folders = self.threads.map_paths(paths, |path| path.is_dir().then(|| path.to_owned()));
        opening.follow.extend(folders.into_iter().flatten());
        opening
    }

    /// These paths, with its files in the place of each folder or parameter file that stands for one
    /// checkpoint.
    pub fn files_at(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let opening = self.opening();
        let search = Search {
            opening: &opening,
            pattern: None,
            is_recursive: false,
            threads: &self.threads,
        };
        let files_in = |folder: &PathBuf| {
            let listing = match is_plain_folder(folder) {
                true => Listing::of_folder(folder, search).ok()?,
                false => Listing::of_entry(folder, search)?,
            };
            let own = listing.series.iter().filter(|series| series.standing != Standing::Sources);
            let only = own
                .flat_map(|series| &series.checkpoints)
                .filter(|checkpoint| checkpoint.is_candidate)
                .exactly_one()
                .ok()?;
            Some(only.parts.iter().map(|part| part.path.clone()).collect())
        };
        paths.iter().flat_map(|path| files_in(path).unwrap_or_else(|| vec![path.clone()])).collect()
    }

    /// Names the files that a listing has left unopened, so as not to recall them from tape.
    pub fn tell_of_files_on_tape(&self, listing: &Listing) {
        if !listing.on_tape.is_empty() {
            let names = text::some_of(listing.on_tape.iter().map(|path| path.display()), 3);
            self.out.tell(&format!("not opened, seeming to be on tape and no checkpoint: {names}"));
        }
    }

    /// Opens a checkpoint as the flags say.
    pub fn open(&self, path: &Path) -> Result<OpenFile, Failure> {
        OpenFile::open_with(path, &self.opening()).map_err(|error| Failure::at(path, error))
    }

    /// Starts an output, which replaces a file only under `--force`, and never an input.
    pub fn create(&self, target: &Path, inputs: &[impl AsRef<Path>]) -> Result<WholeFile, Failure> {
        self.create_as(target, inputs, self.common.force)
            .map_err(|error| Failure::at(target, error))
    }

    /// Starts an output for a command that decides itself whether to replace, and words its own refusals.
    pub fn create_as(
        &self,
        target: &Path,
        inputs: &[impl AsRef<Path>],
        replace: bool,
    ) -> Result<WholeFile, WriteError> {
        let output = WholeFile::create(target, inputs, replace)?;
        (self.on_temporary)(output.temporary_path());
        Ok(output)
    }

    /// Starts an output of the same kind as a checkpoint: a file, or a folder.
    pub fn create_like(
        &self,
        original: &Source,
        target: &Path,
        inputs: &[PathBuf],
    ) -> Result<WholeOutput, Failure> {
        let output = WholeOutput::like(original, target, inputs, self.common.force);
        let output = output.map_err(|error| Failure::at(target, error))?;
        (self.on_temporary)(output.temporary_path());
        Ok(output)
    }

    /// Starts a new folder.
    pub fn create_folder(&self, target: &Path) -> Result<WholeFolder, Failure> {
        let output = WholeFolder::create(target).map_err(|error| Failure::at(target, error))?;
        (self.on_temporary)(output.temporary_path());
        Ok(output)
    }

    /// How to check at a depth, with `--ignore` applied.
    pub fn checking(&self, depth: Depth) -> CheckOptions {
        CheckOptions { depth, ignore: self.common.ignore.clone(), ..CheckOptions::default() }
    }

    /// What carries out scans.
    pub fn runner(&self) -> &dyn Runner {
        match &self.ranks {
            Some(ranks) => &**ranks,
            None => &self.threads,
        }
    }

    /// Whether scans run on MPI ranks: then one at a time, and from the main thread.
    pub fn scans_on_ranks(&self) -> bool {
        self.ranks.is_some()
    }

    /// Runs long work under a progress bar. Meanwhile Ctrl-C cancels it through
    /// [`Threads::control`], instead of ending the process at once.
    pub fn with_progress<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.progress.during(label, work)
    }

    /// Flushes the output and turns the outcome into the exit code.
    pub fn finish(&self, outcome: Outcome) -> ExitCode {
        self.conclude(outcome).code().into()
    }

    /// Tells of any failure, flushes the output, and returns the final status.
    pub fn conclude(&self, outcome: Outcome) -> Status {
        let status = outcome.unwrap_or_else(|failure| self.complain(&failure));
        let status = match self.out.flush() {
            Ok(()) => status,
            Err(error) => status
                .max(self.complain(&Failure::Refused(format!("cannot write the output: {error}")))),
        };
        self.progress.die_if_signalled();
        status
    }

    /// The outcome for one of several files. Only an interruption keeps the others from their turn.
    pub fn settle(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Err(Failure::Interrupted) => outcome,
            _ => Ok(outcome.unwrap_or_else(|failure| self.complain(&failure))),
        }
    }

    /// Tells the user of a failure.
    pub fn complain(&self, failure: &Failure) -> Status {
        match failure {
            Failure::Refused(cause) => self.out.tell(cause),
            Failure::Damaged(cause) => {
                self.out.tell(cause);
                return Status::Bad;
            }
            Failure::Unsteady(cause) => {
                self.out.tell(cause);
                return Status::Inconclusive;
            }
            Failure::Quoting(cause, lines) => {
                self.out.tell(cause);
                self.out.aside(lines.iter().map(|line| Line::from("  | ").plain(line)));
            }
            Failure::Interrupted => self.out.tell("interrupted; nothing was concluded"),
        }
        Status::Failed
    }
}
