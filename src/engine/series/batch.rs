//! Checking many checkpoints: small ones side by side, large ones in turn with all threads.

use std::path::Path;

use rayon::prelude::*;

use super::checker::open;
use super::{Series, SeriesChecker, SetReport, note_if_part};
use crate::open::{OpenFile, OpenOptions};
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
    /// A file by itself, with its sources.
    File {
        /// Its path.
        path: &'a Path,
        /// A file to take as its predecessor.
        previous: Option<&'a OpenFile>,
    },
    /// The checkpoint at a position in a series.
    Checkpoint(&'a Series, usize),
}

impl<'a> Task<'a> {
    fn run(
        self,
        opening: &OpenOptions,
        options: &CheckOptions,
        runner: &dyn Runner,
        checker: &mut SeriesChecker,
    ) -> Result<SetReport, WorkError> {
        let check = |request: Request| Ok(check(request, runner)?.report);
        let (path, previous) = match self {
            Task::Checkpoint(series, position) => {
                return checker.check(series, position, options, runner, check);
            }
            Task::File { path, previous } => (path, previous),
        };
        let mut outcome = match open(path, opening) {
            Ok(file) => Ok(check(Request { previous, ..Request::new(&file, options) })?),
            Err(unopened) => Err(unopened),
        };
        if let Ok(report) = &mut outcome {
            note_if_part(report, options);
        }
        Ok(SetReport { path: path.into(), parts: vec![outcome] })
    }

    /// What its checkpoint is known by.
    pub fn path(self) -> &'a Path {
        match self {
            Task::File { path, .. } => path,
            Task::Checkpoint(series, position) => &series.checkpoints[position].path,
        }
    }

    /// Its files, without their sources.
    pub fn files(self) -> impl Iterator<Item = &'a Path> {
        let (file, parts) = match self {
            Task::File { path, .. } => (Some(path), &[][..]),
            Task::Checkpoint(series, position) => (None, &series.checkpoints[position].parts[..]),
        };
        file.into_iter().chain(parts.iter().map(|part| &*part.path))
    }

    /// The size of its first file, which the others are taken to be like.
    fn file_size(self) -> u64 {
        match self {
            Task::File { path, .. } => path.metadata().map_or(0, |metadata| metadata.len()),
            Task::Checkpoint(series, position) => {
                series.checkpoints[position].first().glance().size
            }
        }
    }
}

/// Checks all, and hands over each report in the order of the tasks. Small files among others are
/// scanned on `threads` if `runner` yields them, the rest by it, on the calling thread.
pub fn check_all(
    tasks: &[Task],
    opening: &OpenOptions,
    options: &CheckOptions,
    threads: &Threads,
    runner: &dyn Runner,
    mut report: impl FnMut(SetReport),
) -> Result<(), WorkError> {
    let is_small = |task: &Task| {
        options.depth == Depth::Quick || runner.yields_small_files() && task.file_size() < LARGE
    };
    let one_thread = Threads { count: 1, ..threads.clone() };
    let mut checker = SeriesChecker::new(opening);
    for alike in tasks.chunk_by(|a, b| is_small(a) && is_small(b)) {
        for batch in alike.chunks(BATCH_PER_THREAD * threads.count) {
            threads.control.proceed()?;
            let reports: Result<Vec<_>, _> = match batch {
                [task] => {
                    task.run(opening, options, runner, &mut checker).map(|report| vec![report])
                }
                _ => threads.in_pool(|| {
                    let run = |checker: &mut _, task: &Task| {
                        task.run(opening, options, &one_thread, checker)
                    };
                    batch.par_iter().map_init(|| SeriesChecker::new(opening), run).collect()
                }),
            };
            reports?.into_iter().for_each(&mut report);
        }
    }
    Ok(())
}
