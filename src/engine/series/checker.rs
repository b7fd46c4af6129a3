//! Checking the files of one checkpoint together, beside the checkpoints before it.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use dumpview_formats::{Finding, Severity, codes, text};
use itertools::Itertools;

use super::{Checkpoint, ListedFile, Moment, Series, completeness};
use crate::check::{PartOutlines, join_parts};
use crate::evidence::without_numbers;
use crate::open::{OpenFile, OpenOptions};
use crate::scan::Runner;
use crate::shell::name_of;
use crate::work::{Threads, WorkError, contain};
use crate::{CheckOptions, Depth, Report, Request, Verdict};

/// How far back to look for a predecessor that is not itself damaged.
pub(super) const LOOK_BACK: usize = 3;
/// How many checkpoints on each side are asked whether the run writes companions.
const NEIGHBOURS: usize = 12;

/// A file that could not be opened.
#[derive(Clone, Debug)]
pub struct Unopened {
    /// Its path.
    pub path: PathBuf,
    /// Why not.
    pub error: String,
}

/// The outcome for one file.
pub type FileOutcome = Result<Report, Unopened>;

/// The outcome for one checkpoint.
#[derive(Clone)]
pub struct SetReport {
    /// What the checkpoint is known by.
    pub path: PathBuf,
    /// One for each of its files. What is wrong with the set as a whole is in every report.
    pub parts: Vec<FileOutcome>,
}

impl SetReport {
    /// The worst verdict. A file that could not be opened makes it inconclusive at best.
    pub fn verdict(&self) -> Verdict {
        self.parts.iter().map(verdict_of).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The reports of its files, and then those of their sources, each once.
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        let own = self.parts.iter().flatten();
        own.clone().chain(own.flat_map(|report| &report.sources)).unique_by(|report| &report.path)
    }

    /// Its files that could not be opened.
    pub fn unopened(&self) -> impl Iterator<Item = &Unopened> {
        self.parts.iter().filter_map(|part| part.as_ref().err())
    }

    /// The time and step of its first file that has one.
    pub fn moment(&self) -> Moment {
        let mut moments = self.reports().map(|report| Moment::from(report.identity));
        moments.find(|moment| moment.is_known()).unwrap_or_default()
    }

    /// The bytes of all its files.
    pub fn size(&self) -> u64 {
        self.reports().map(|report| report.size).fold(0, u64::saturating_add)
    }
}

fn verdict_of(outcome: &FileOutcome) -> Verdict {
    outcome.as_ref().map_or(Verdict::Inconclusive, Report::verdict)
}

pub(super) fn open(path: &Path, opening: &OpenOptions) -> Result<OpenFile, Unopened> {
    OpenFile::open_with(path, opening)
        .map_err(|error| Unopened { path: path.into(), error: error.to_string() })
}

/// Checks the checkpoints of series. It keeps the files of its last check open, as the next one
/// mostly needs one of them again: the same file more deeply, or a neighbour as the predecessor.
pub struct SeriesChecker {
    opening: OpenOptions,
    recent: Vec<OpenFile>,
}

impl SeriesChecker {
    /// A checker that opens files in this way.
    pub fn new(opening: &OpenOptions) -> Self {
        SeriesChecker { opening: opening.clone(), recent: Vec::new() }
    }

    fn open(&mut self, listed: &ListedFile) -> Result<OpenFile, Unopened> {
        let kept = self.recent.extract_if(.., |kept| kept.path() == listed.path).next();
        kept.filter(|kept| kept.layout.source.disturbance().is_none())
            .map_or_else(|| open_listed(listed, &self.opening), Ok)
    }

    /// Checks each file of the checkpoint at a position, beside its predecessor and its siblings.
    /// `check` carries out the request for one file, here or on the MPI core, and `runner` what
    /// concerns them all.
    pub fn check(
        &mut self,
        series: &Series,
        position: usize,
        options: &CheckOptions,
        runner: &dyn Runner,
        mut check: impl FnMut(Request) -> Result<Report, WorkError>,
    ) -> Result<SetReport, WorkError> {
        let checkpoint = &series.checkpoints[position];
        let options = &CheckOptions { run_folder: series.home.clone(), ..options.clone() };
        let mut parts = Vec::new();
        let mut shares = Vec::new();
        let mut outlines = HashSet::new();
        let mut boxes = PartOutlines::default();
        for listed in &checkpoint.parts {
            let earlier = series.predecessors(position, listed);
            let is_needed =
                |path: &Path| earlier.iter().take(1).chain([&listed]).any(|one| one.path == path);
            self.recent.retain(|kept| is_needed(kept.path()));
            let file = match self.open(listed) {
                Ok(file) => file,
                Err(unopened) => {
                    parts.push(Err(unopened));
                    continue;
                }
            };
            // A part that is like a sibling, and has not shrunk, has lost nothing that the sibling's
            // predecessor does not show. Its own is opened only if there is a doubt to weigh.
            let is_like_a_sibling = checkpoint.parts.len() > 1
                && !outlines.insert((listed.stem.clone(), outline(&file)));
            let is_compared =
                !is_like_a_sibling || may_lack_something(&file, earlier.first().copied());
            let (compared, in_reserve) =
                earlier.split_at(if is_compared { earlier.len() } else { 0 });
            let previous = predecessor(&file, compared.iter().flat_map(|other| self.open(other)));
            let opening = &self.opening;
            let on_demand = LazyCell::new(|| {
                predecessor(&file, in_reserve.iter().flat_map(|other| open_listed(other, opening)))
            });
            if options.depth == Depth::Deep && checkpoint.parts.len() > 1 {
                boxes.add(parts.len(), &file.layout);
            }
            parts.push(Ok(check(Request {
                previous: previous.as_ref(),
                previous_on_demand: Some(&|| (*on_demand).as_ref()),
                is_part: checkpoint.is_set,
                ..Request::new(&file, options)
            })?));
            drop(on_demand);
            shares.extend(file.layout.summary.shares.iter().cloned());
            self.recent.extend(previous.into_iter().chain([file]));
        }

        self.compare_ghost_cells(checkpoint, boxes, &mut parts, options, &runner.threads())?;
        let reports = parts.iter_mut().enumerate();
        let reports = reports.filter_map(|(at, part)| Some((at, part.as_mut().ok()?))).collect();
        let reopen = |part: usize| open_listed(&checkpoint.parts[part], &self.opening).ok();
        join_parts(reports, reopen, options, runner)?;
        let mut shared = Vec::from_iter(
            [series.time_backwards(position), series.companion(position)].into_iter().flatten(),
        );
        shared.extend(completeness::findings(series, position, &parts, &shares));
        fail_together(checkpoint, &shared, &mut parts, options);
        Ok(SetReport { path: checkpoint.path.clone(), parts })
    }

    fn compare_ghost_cells(
        &self,
        checkpoint: &Checkpoint,
        boxes: PartOutlines,
        parts: &mut [FileOutcome],
        options: &CheckOptions,
        threads: &Threads,
    ) -> Result<(), WorkError> {
        let reopen = |part: usize| open_listed(&checkpoint.parts[part], &self.opening).ok();
        match contain(|| boxes.compare(reopen, threads)) {
            Ok(found) => {
                for (part, finding) in found? {
                    if let Ok(report) = &mut parts[part] {
                        report.add([finding], options);
                    }
                }
            }
            Err(panic) => {
                for report in parts.iter_mut().flatten() {
                    report.leave_unchecked(format!(
                        "the ghost cells; please report this bug: {panic}"
                    ));
                }
            }
        }
        Ok(())
    }
}

/// The nearest of the earlier files that is sound and of the same role.
fn predecessor(file: &OpenFile, earlier: impl Iterator<Item = OpenFile>) -> Option<OpenFile> {
    let mut sound = earlier.filter(|other| {
        other.layout.findings.worst() < Some(Severity::Error)
            && other.layout.summary.identity.role == file.layout.summary.identity.role
    });
    let nearest = sound.next()?;
    // One that has lost the same data would excuse the loss.
    let shares_loss = |other: &OpenFile| file.has_dead_link() && other.has_dead_link();
    match shares_loss(&nearest) {
        true => sound.find(|other| !shares_loss(other)).or(Some(nearest)),
        false => Some(nearest),
    }
}

/// Gives each part what is wrong with the whole set, and the verdict of the worst part.
fn fail_together(
    checkpoint: &Checkpoint,
    shared: &[Finding],
    parts: &mut [FileOutcome],
    options: &CheckOptions,
) {
    let verdicts = parts.iter().map(verdict_of).zip(&checkpoint.parts);
    let Some((worst, culprit)) = verdicts.rev().max_by_key(|(verdict, _)| *verdict) else { return };
    let message =
        format!("{}, another part of this checkpoint, is {}", name_of(&culprit.path), worst.name());
    for report in parts.iter_mut().flatten() {
        report.add(shared.iter().cloned(), options);
        if worst > report.verdict() {
            let finding = Finding::nowhere(&codes::PART_FAILED, message.clone());
            match worst {
                Verdict::Damaged => report.add([finding], options),
                Verdict::Inconclusive => report.leave_unchecked(finding.message),
                _ => report.add([finding.severity(Severity::Warning)], options),
            }
        }
    }
}

/// A file that does not show its format is read as that of its series, which calls it damaged.
fn open_listed(listed: &ListedFile, opening: &OpenOptions) -> Result<OpenFile, Unopened> {
    let glance = listed.glance();
    let format = opening.format.or(glance.format).or(listed.presumed.filter(|_| glance.is_plain));
    open(&listed.path, &OpenOptions { format, ..opening.clone() })
}

/// The paths of a file's arrays without their numbers, each with its type and rank.
fn outline(file: &OpenFile) -> BTreeSet<(String, u64, usize)> {
    let arrays = file.layout.arrays.iter();
    arrays
        .map(|array| (without_numbers(&array.path), array.element.size(), array.shape.len()))
        .collect()
}

fn may_lack_something(file: &OpenFile, previous: Option<&ListedFile>) -> bool {
    let size_before =
        previous.and_then(|previous| previous.path.metadata().ok()).map(|metadata| metadata.len());
    size_before > Some(file.layout.source.size())
        || file.layout.arrays.iter().any(|array| array.unwritten_elements() > 0)
        || !file.source_paths().is_empty()
}

impl Series {
    /// The files that may serve as the predecessor of one of a checkpoint, the nearest first.
    fn predecessors(&self, position: usize, listed: &ListedFile) -> Vec<&ListedFile> {
        // With another number of ranks, a part holds other things than its namesake did.
        let writers = |checkpoint: &Checkpoint| match listed.stem.is_empty() {
            true => checkpoint.parts.len(),
            false => {
                checkpoint.parts.partition_point(|part| part.stem <= listed.stem)
                    - checkpoint.parts.partition_point(|part| part.stem < listed.stem)
            }
        };
        let earlier = self.checkpoints[..position].iter().rev().take(LOOK_BACK);
        let alike = earlier.filter(|other| {
            self.is_comparable && writers(other) == writers(&self.checkpoints[position])
        });
        let namesakes = alike.filter_map(|other| {
            let found = other.parts.binary_search_by_key(&(&listed.stem, listed.number), |part| {
                (&part.stem, part.number)
            });
            Some(&other.parts[found.ok()?])
        });
        namesakes.collect()
    }

    fn time_backwards(&self, position: usize) -> Option<Finding> {
        let time = self.checkpoints[position].moment.time.filter(|_| self.is_comparable)?;
        let mut named_before =
            self.around_by_name(position).0.iter().rev().map(|&other| &self.checkpoints[other]);
        let (before, its_time) =
            named_before.find_map(|checkpoint| Some((checkpoint, checkpoint.moment.time?)))?;
        let message = format!(
            "the time goes back from {} in {} to {}",
            text::float(its_time),
            name_of(&before.path),
            text::float(time)
        );
        (time < its_time).then(|| Finding::nowhere(&codes::TIME_BACKWARDS, message))
    }

    fn companion(&self, position: usize) -> Option<Finding> {
        let (before, after) = self.around_by_name(position);
        let path = |&other: &usize| &*self.checkpoints[other].first().path;
        let earlier = before.iter().rev().take(NEIGHBOURS).map(path).collect_vec();
        let later = after.iter().take(NEIGHBOURS).map(path).collect_vec();
        self.format.check_companion(path(&position), &earlier, &later)
    }
}
