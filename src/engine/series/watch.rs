//! Telling when the checkpoints of a running job are finished. It goes by looking again and again,
//! as a network file system sends no events.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dumpview_formats::{Finding, Severity, Stamp, codes};

use super::writers::open_for_writing;
use super::{SetReport, Task};
use crate::{Mishap, Verdict};

/// What is known of one checkpoint.
struct Seen {
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// The files that its last check has led to.
    sources: Vec<PathBuf>,
    /// When it last changed.
    since: Instant,
    is_reported: bool,
    /// Whether a check has found what may be unfinished writing.
    is_in_doubt: bool,
}

/// Remembers the checkpoints from one look to the next.
pub struct Watch {
    patience: Duration,
    seen: HashMap<PathBuf, Seen>,
    has_looked: bool,
}

impl Watch {
    /// A checkpoint has to stay as it is for so long, before it is believed to be cut or holed.
    pub fn new(patience: Duration) -> Self {
        Watch { patience, seen: HashMap::new(), has_looked: false }
    }

    /// Looks at all checkpoints, and gives those that are to be checked now: they have not changed
    /// since the last look, and no process of this machine is writing them.
    pub fn due<'a>(&mut self, tasks: &[Task<'a>]) -> Vec<Task<'a>> {
        let listed: HashSet<&Path> = tasks.iter().map(|task| task.path()).collect();
        self.seen
            .retain(|path, seen| listed.contains(&**path) || seen.is_reported && path.exists());
        let writers = std::cell::LazyCell::new(open_for_writing);
        let mut is_due = |task: &Task| {
            let sources =
                self.seen.get(task.path()).map(|it| it.sources.clone()).unwrap_or_default();
            let stamps = stamps_of(task.files().chain(sources.iter().map(|path| &**path)));
            let is_new = self.seen.get(task.path()).is_none_or(|seen| seen.stamps != stamps);
            if is_new {
                // Only before the first look do file times have to say how long it has been still.
                let ages = stamps
                    .iter()
                    .map(|(_, stamp)| stamp.and_then(|it| it.modified?.elapsed().ok()));
                let age = ages.min().flatten().filter(|_| !self.has_looked).unwrap_or_default();
                let since =
                    Instant::now().checked_sub(age.min(self.patience)).unwrap_or_else(Instant::now);
                let seen = Seen { stamps, sources, since, is_reported: false, is_in_doubt: false };
                self.seen.insert(task.path().into(), seen);
            }
            let seen = &self.seen[task.path()];
            let is_open = |(path, _): &(PathBuf, _)| {
                path.canonicalize().is_ok_and(|it| writers.contains(&it))
            };
            !seen.is_reported
                && (seen.since.elapsed() >= self.patience || !is_new && !seen.is_in_doubt)
                && !seen.stamps.iter().any(is_open)
        };
        let due = tasks.iter().copied().filter(|task| is_due(task)).collect();
        self.has_looked = true;
        due
    }

    /// Whether the check of a checkpoint that was due, begun at some moment, is to be reported. If
    /// not, the checkpoint will be due again.
    pub fn accepts(&mut self, report: &SetReport, begun: Instant) -> bool {
        let Some(seen) = self.seen.get_mut(&report.path) else { return true };
        let is_steady = stamps_of(seen.stamps.iter().map(|(path, _)| &**path)) == seen.stamps
            && report.reports().all(|file| file.mishap != Some(Mishap::Changed));
        let sources = report.parts.iter().flatten().flat_map(|file| &file.sources);
        let known: HashSet<_> = seen.sources.iter().collect();
        let new =
            Vec::from_iter(sources.map(|it| it.path.clone()).filter(|it| !known.contains(it)));
        if is_steady {
            seen.stamps.extend(stamps_of(new.iter().map(|path| &**path)));
            seen.sources.extend(new);
        }
        seen.is_in_doubt = may_be_unfinished(report);
        let has_waited = begun.saturating_duration_since(seen.since) >= self.patience;
        seen.is_reported = is_steady && (has_waited || !seen.is_in_doubt);
        seen.is_reported
    }
}

fn stamps_of<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<(PathBuf, Option<Stamp>)> {
    files.map(|path| (path.into(), Stamp::at(path).ok())).collect()
}

/// A NaN will not go away by more writing, but nearly any other flaw may.
fn may_be_unfinished(report: &SetReport) -> bool {
    let is_final = |finding: &Finding| {
        finding.severity == Severity::Note
            || [&codes::NAN, &codes::INFINITY].contains(&finding.code)
    };
    report.verdict() == Verdict::Inconclusive
        || !report.reports().flat_map(|file| &file.findings).all(is_final)
}
