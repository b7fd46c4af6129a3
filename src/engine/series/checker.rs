//! Checking the files of one checkpoint together, beside the checkpoints before it.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use dumpview_formats::{Finding, Severity, Total, codes, text};
use itertools::Itertools;

use super::open_files::{Claim, Held, OpenFiles};
use super::{Checkpoint, ListedFile, Moment, Series, completeness};
use crate::check::{PartOutlines, is_small, join_parts};
use crate::evidence::without_numbers;
use crate::open::{OpenFile, OpenOptions};
use crate::scan::Runner;
use crate::shell::name_of;
use crate::work::{Threads, WorkError, contain};
use crate::{CheckOptions, Depth, Misfit, Report, Request, Verdict, check};

/// How far back to look for a predecessor that is not itself damaged.
pub(super) const LOOK_BACK: usize = 3;
/// How many checkpoints on each side are asked whether the run writes companions.
const NEIGHBOURS: usize = 12;
const MANY_PARTS: usize = 8;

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

    /// The totals of the whole checkpoint: the sums over its parts, or those of its only file.
    pub fn totals(&self) -> Option<&[Total]> {
        let is_whole = |report: &&Report| report.identity.part.is_none_or(|part| part.count == 1);
        let sums = self.reports().map(|report| &report.checkpoint_totals[..]);
        let sums = sums.filter(|totals| !totals.is_empty()).dedup().exactly_one().ok();
        sums.or_else(|| {
            Some(&self.parts.iter().exactly_one().ok()?.as_ref().ok().filter(is_whole)?.totals[..])
        })
    }

    /// Why a condition could be applied to none of its files. Damage explains an absent array.
    pub fn misfit(&self) -> Option<&Misfit> {
        let own = || self.parts.iter().flatten();
        let is_everywhere = |misfit: &Misfit| {
            own().all(|file| file.misfits.iter().any(|other| other.condition == misfit.condition))
        };
        let is_explained = self.verdict() == Verdict::Damaged
            || self.unopened().next().is_some()
            || own().any(|file| file.mishap.is_some());
        let mut misfits = own().flat_map(|file| &file.misfits);
        misfits.find(|misfit| !misfit.is_absent || !is_explained && is_everywhere(misfit))
    }

    /// The bytes of all its files.
    pub fn size(&self) -> u64 {
        self.reports().map(|report| report.size).fold(0, u64::saturating_add)
    }
}

fn verdict_of(outcome: &FileOutcome) -> Verdict {
    outcome.as_ref().map_or(Verdict::Inconclusive, Report::verdict)
}

/// Checks the checkpoints of series. It keeps the files of its last check open, as the next one
/// mostly needs one of them again: the same file more deeply, or a neighbour as the predecessor.
pub struct SeriesChecker {
    files: Arc<OpenFiles>,
    recent: Vec<Claim>,
}

/// An open file of a checkpoint.
struct Part<'a> {
    file: Held,
    /// The files that may serve as its predecessor, the nearest first.
    earlier: Vec<&'a ListedFile>,
    is_like_a_sibling: bool,
    is_of_set: bool,
}

impl Part<'_> {
    /// Its report, and a claim on the predecessor that served.
    fn check(
        &self,
        files: &OpenFiles,
        options: &CheckOptions,
        check: impl FnOnce(Request) -> Result<Report, WorkError>,
    ) -> Result<(Report, Option<Claim>), WorkError> {
        let (file, earlier) = (&*self.file, &self.earlier);
        // A part that is like a sibling, and has not shrunk, has lost nothing that the sibling's
        // predecessor does not show. Its own is opened only if there is a doubt to weigh.
        let is_compared =
            !self.is_like_a_sibling || may_lack_something(file, earlier.first().copied());
        let (compared, in_reserve) = earlier.split_at(if is_compared { earlier.len() } else { 0 });
        let among = |earlier: &[&ListedFile]| {
            predecessor(file, earlier.iter().flat_map(|other| files.open(other)))
        };
        let previous = among(compared);
        let on_demand = LazyCell::new(|| among(in_reserve));
        let report = check(Request {
            previous: previous.as_deref(),
            previous_on_demand: Some(&|| on_demand.as_deref()),
            is_part: self.is_of_set,
            ..Request::new(file, options)
        })?;
        files.weigh(file);
        Ok((report, previous.map(|previous| previous.claim)))
    }
}

impl SeriesChecker {
    /// A checker that opens files in this way.
    pub fn new(opening: &OpenOptions) -> Self {
        Self::sharing(&OpenFiles::new(opening))
    }

    pub(super) fn sharing(files: &Arc<OpenFiles>) -> Self {
        SeriesChecker { files: files.clone(), recent: Vec::new() }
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
        check: impl FnMut(Request) -> Result<Report, WorkError>,
    ) -> Result<SetReport, WorkError> {
        self.check_parts(series, position, options, runner, false, check)
    }

    /// The same with all on the runner. On a network, many small parts go side by side on its threads instead.
    pub fn check_on(
        &mut self,
        series: &Series,
        position: usize,
        options: &CheckOptions,
        runner: &dyn Runner,
    ) -> Result<SetReport, WorkError> {
        let checkpoint = &series.checkpoints[position];
        let is_crowded = checkpoint.has_many_remote_parts()
            && is_small(options, runner, || checkpoint.part_size());
        self.check_parts(series, position, options, runner, is_crowded, |request| {
            Ok(check(request, runner)?.report)
        })
    }

    fn check_parts(
        &mut self,
        series: &Series,
        position: usize,
        options: &CheckOptions,
        runner: &dyn Runner,
        is_crowded: bool,
        mut check_alone: impl FnMut(Request) -> Result<Report, WorkError>,
    ) -> Result<SetReport, WorkError> {
        let checkpoint = &series.checkpoints[position];
        let options = &CheckOptions { run_folder: series.home.clone(), ..options.clone() };
        let files = &*self.files;
        let mut parts = Vec::new();
        let mut shares = Vec::new();
        let mut outlines = HashSet::new();
        let mut boxes = PartOutlines::default();
        while parts.len() < checkpoint.parts.len() {
            let crowd = is_crowded.then(|| files.load.crowd(&runner.threads())).flatten();
            let crowd = crowd.unwrap_or_else(|| Threads::new(Some(1)));
            crowd.control.proceed()?;
            let next = checkpoint.parts[parts.len()..].iter().take(crowd.count);
            self.recent =
                next.clone().flat_map(|listed| series.claims(position, listed, files)).collect();
            let opened = crowd.map(next.clone(), |listed| files.open(listed));
            let opened = opened.into_iter().zip(next).map(|(file, listed)| {
                let file = file?;
                let is_like_a_sibling = checkpoint.parts.len() > 1
                    && !outlines.insert((listed.stem.clone(), outline(&file)));
                let earlier = series.predecessors(position, listed);
                Ok(Part { file, earlier, is_like_a_sibling, is_of_set: checkpoint.is_set })
            });
            let opened: Vec<Result<Part, Unopened>> = opened.collect();
            let one_thread = Threads { count: 1, ..crowd.clone() };
            let checked = match &opened[..] {
                [Ok(part)] => vec![part.check(files, options, &mut check_alone)],
                _ => crowd.map(opened.iter().flatten(), |part| {
                    part.check(files, options, |request| Ok(check(request, &one_thread)?.report))
                }),
            };
            let mut checked = checked.into_iter();
            for part in opened {
                parts.push(match part {
                    Ok(Part { file, .. }) => {
                        if options.depth == Depth::Deep && checkpoint.parts.len() > 1 {
                            boxes.add(parts.len(), &file.layout);
                        }
                        shares.extend(file.layout.summary.shares.iter().cloned());
                        let (mut report, previous) =
                            checked.next().expect("each open part is checked")?;
                        series.seals.stand_in(&mut report, options, &runner.threads())?;
                        self.recent.extend(previous);
                        Ok(report)
                    }
                    Err(unopened) => Err(unopened),
                });
            }
        }

        self.compare_ghost_cells(checkpoint, boxes, &mut parts, options, &runner.threads())?;
        let reports = parts.iter_mut().enumerate();
        let reports = reports.filter_map(|(at, part)| Some((at, part.as_mut().ok()?))).collect();
        let reopen = |part: usize| files.open_anew(&checkpoint.parts[part]).ok();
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
        let reopen = |part: usize| self.files.open_anew(&checkpoint.parts[part]).ok();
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
fn predecessor(file: &OpenFile, earlier: impl Iterator<Item = Held>) -> Option<Held> {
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

impl Checkpoint {
    /// Whether waiting for one part after another would take long.
    pub(super) fn has_many_remote_parts(&self) -> bool {
        self.parts.len() >= MANY_PARTS && self.first().glance().is_remote
    }
}

impl Series {
    /// Claims on a file of a checkpoint, and on its likeliest predecessor.
    pub(super) fn claims(
        &self,
        position: usize,
        listed: &ListedFile,
        files: &OpenFiles,
    ) -> Vec<Claim> {
        let nearest = self.predecessors(position, listed).into_iter().take(1);
        nearest.chain([listed]).map(|file| files.claim(file)).collect()
    }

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
        self.has_companions.then_some(())?;
        let (before, after) = self.around_by_name(position);
        let path = |&other: &usize| &*self.checkpoints[other].first().path;
        let earlier = before.iter().rev().take(NEIGHBOURS).map(path).collect_vec();
        let later = after.iter().take(NEIGHBOURS).map(path).collect_vec();
        self.format.check_companion(path(&position), &earlier, &later)
    }
}
