//! Checking many checkpoints: small ones side by side, large ones in turn with all threads.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use super::open_files::{Claim, OpenFiles};
use super::{Series, SeriesChecker, SetReport, note_if_part};
use crate::check::is_small;
use crate::open::{OpenFile, OpenOptions};
use crate::scan::Runner;
use crate::work::{Load, Threads, WorkError};
use crate::{CheckOptions, Depth, Request, check};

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
        files: &Arc<OpenFiles>,
        options: &CheckOptions,
        runner: &dyn Runner,
    ) -> Result<SetReport, WorkError> {
        let (path, previous) = match self {
            Task::Checkpoint(series, position) => {
                return SeriesChecker::sharing(files).check_on(series, position, options, runner);
            }
            Task::File { path, previous } => (path, previous),
        };
        let outcome = match files.open_named(path) {
            Ok(file) => {
                let request = Request { previous, ..Request::new(&file, options) };
                let mut report = check(request, runner)?.report;
                files.weigh(&file);
                note_if_part(&mut report, options);
                Ok(report)
            }
            Err(unopened) => Err(unopened),
        };
        Ok(SetReport { path: path.into(), parts: vec![outcome] })
    }

    /// Claims on the files that it shares with its neighbours. Parts are too many to keep open.
    fn claims(self, files: &OpenFiles) -> Vec<Claim> {
        let Task::Checkpoint(series, position) = self else { return Vec::new() };
        let [only] = &series.checkpoints[position].parts[..] else { return Vec::new() };
        series.claims(position, only, files)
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
            Task::File { path, .. } => {
                dumpview_formats::Stamp::at(path).map_or(0, |stamp| stamp.size)
            }
            Task::Checkpoint(series, position) => {
                series.checkpoints[position].first().glance().size
            }
        }
    }

    fn has_many_remote_parts(self) -> bool {
        matches!(self, Task::Checkpoint(series, at) if series.checkpoints[at].has_many_remote_parts())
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
    let is_remote = tasks.len() > 1 && tasks[0].files().take(1).any(dumpview_formats::is_remote);
    let sizes = match options.depth {
        _ if tasks.len() == 1 => vec![0],
        Depth::Deep if is_remote => threads.waiting().map(tasks, |task| task.file_size()),
        Depth::Deep => tasks.iter().map(|task| task.file_size()).collect(),
        Depth::Quick => vec![0; tasks.len()],
    };
    let files = OpenFiles::new(opening);
    let planned = tasks.iter().zip(sizes).map(|(&task, size)| {
        let goes_beside_others =
            is_small(options, runner, || size) && !task.has_many_remote_parts();
        (task, goes_beside_others, task.claims(&files))
    });
    let mut waiting = VecDeque::from_iter(planned);
    let one_thread = Threads { count: 1, ..threads.clone() };
    while !waiting.is_empty() {
        threads.control.proceed()?;
        let (crowd, most) = match is_remote.then(|| files.load.crowd(threads)) {
            None => (threads.clone(), Load::batch(threads)),
            Some(None) => (threads.clone(), threads.count),
            Some(Some(crowd)) => (crowd.clone(), Load::batch(&crowd)),
        };
        let small = waiting.iter().take(most).take_while(|(_, is_small, _)| *is_small).count();
        let batch = waiting.drain(..small.max(1));
        let reports: Vec<_> = match small {
            0 | 1 => batch.map(|(task, _, _claims)| task.run(&files, options, runner)).collect(),
            _ => crowd.map(batch, |(task, _, _claims)| task.run(&files, options, &one_thread)),
        };
        reports.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().for_each(&mut report);
    }
    Ok(())
}
