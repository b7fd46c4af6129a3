//! Checking many files: small ones side by side, large ones in turn with all threads.

use std::path::Path;

use dumpview_formats::Format;
use rayon::prelude::*;

use super::checker::open;
use super::{FileOutcome, Series, SeriesChecker};
use crate::scan::Runner;
use crate::work::{Threads, WorkError};
use crate::{CheckOptions, Depth, Request, check};

/// From this size on, one file keeps all threads busy.
const LARGE: u64 = 32 << 20;
/// Results are reported after at most this many tasks per thread.
const BATCH_PER_THREAD: usize = 8;

/// Something to check.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    /// A file by itself.
    File {
        /// Its path.
        path: &'a Path,
        /// The format to read it as, if its content is not to decide.
        format: Option<&'static dyn Format>,
        /// A checkpoint to take as its predecessor.
        previous: Option<&'a crate::OpenFile>,
    },
    /// The snapshot at a position in a series.
    Checkpoint(&'a Series, usize),
}

impl<'a> Task<'a> {
    fn run(
        self,
        options: &CheckOptions,
        runner: &dyn Runner,
        checker: &mut SeriesChecker,
    ) -> Result<Vec<FileOutcome>, WorkError> {
        let check = |request: Request| Ok(check(request, runner)?.report);
        match self {
            Task::Checkpoint(series, position) => checker.check(series, position, options, check),
            Task::File { path, format, previous } => Ok(vec![match open(path, format) {
                Ok(file) => Ok(check(Request { previous, ..Request::new(&file, options) })?),
                Err(unopened) => Err(unopened),
            }]),
        }
    }

    /// Its files.
    pub fn paths(self) -> Vec<&'a Path> {
        match self {
            Task::File { path, .. } => vec![path],
            Task::Checkpoint(series, position) => {
                series.checkpoints[position].parts.iter().map(|part| &*part.path).collect()
            }
        }
    }

    /// The bytes that a deep check has to read.
    pub fn size(self) -> u64 {
        match self {
            Task::File { path, .. } => path.metadata().map_or(0, |metadata| metadata.len()),
            Task::Checkpoint(series, position) => series.checkpoints[position].size(),
        }
    }
}

/// Checks all, and hands over each file's outcome in the order of the tasks. Small files among
/// others are scanned on `threads` if `runner` yields them, the rest by it, on the calling thread.
pub fn check_all(
    tasks: &[Task],
    options: &CheckOptions,
    threads: &Threads,
    runner: &dyn Runner,
    mut report: impl FnMut(FileOutcome),
) -> Result<(), WorkError> {
    let is_small = |task: &Task| {
        options.depth == Depth::Quick || runner.yields_small_files() && task.size() < LARGE
    };
    let one_thread = Threads { count: 1, ..threads.clone() };
    let mut checker = SeriesChecker::default();
    for alike in tasks.chunk_by(|a, b| is_small(a) && is_small(b)) {
        for batch in alike.chunks(BATCH_PER_THREAD * threads.count) {
            threads.control.proceed()?;
            let outcomes: Result<Vec<_>, _> = match batch {
                [task] => task.run(options, runner, &mut checker).map(|outcome| vec![outcome]),
                _ => threads.in_pool(|| {
                    let run =
                        |checker: &mut _, task: &Task| task.run(options, &one_thread, checker);
                    batch.par_iter().map_init(SeriesChecker::default, run).collect()
                }),
            };
            outcomes?.into_iter().flatten().for_each(&mut report);
        }
    }
    Ok(())
}
