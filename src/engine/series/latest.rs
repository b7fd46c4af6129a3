//! Choosing the checkpoint to restart from.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dumpview_formats::{Finding, Role, Severity, codes};

use super::name::Name;
use super::{Checkpoint, Grounds, Moment, Series, SetReport, Standing};
use crate::shell::name_of;
use crate::{Depth, Mishap, Report, Verdict};

/// Copying a run shuffles the times of its files by as long as the copy takes. A checkpoint that
/// was written this much after one that is further on in the run is more likely of another branch.
const BRANCH_GAP: Duration = Duration::from_secs(10 * 60);

/// What is good enough. By default, only `ok`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Acceptance {
    /// Warnings are.
    pub suspect: bool,
    /// What dumpview cannot decode is.
    pub unchecked: bool,
    /// An earlier iteration of a file is, if a later one is not.
    pub iterations: bool,
}

/// What the check of a checkpoint means for a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// It is good enough.
    Passes,
    /// It was shown not to be.
    Fails,
    /// It is still being written.
    Changing,
    /// It has fewer files than others, which may be a loss or a change of the run.
    InDoubt,
    /// Nothing speaks against it, but dumpview cannot decode all of it.
    Undecodable,
    /// Nothing speaks against it, but it could not all be read.
    Unread,
}

impl Acceptance {
    /// Judges a checkpoint of a series. Output for analysis fails, unless the series is nothing else.
    pub fn judge(self, series: &Series, report: &SetReport) -> Judgement {
        let own = || report.parts.iter().flatten();
        let is_doubt = |finding: &Finding| {
            finding.severity == Severity::Warning && *finding.code == codes::MISSING_PARTS
        };
        let speaks_against = |file: &Report| {
            let is_stray =
                file.identity.role == Role::Output && series.standing != Standing::Output;
            let certain = file.findings.iter().filter(|finding| !is_doubt(finding));
            let worst = certain.map(|finding| finding.severity).max();
            let is_warned_of = worst == Some(Severity::Warning)
                && !self.suspect
                && report.reports().all(|file| file.mishap.is_none());
            worst == Some(Severity::Error) || is_warned_of || is_stray || file.is_lossy()
        };
        if report.reports().any(|file| file.mishap == Some(Mishap::Changed)) {
            Judgement::Changing
        } else if self.iterations && self.sound_iteration(report).is_some() {
            Judgement::Passes
        } else if own().any(speaks_against) {
            Judgement::Fails
        } else if report.unopened().next().is_some()
            || report.reports().any(|file| file.mishap.is_some())
        {
            Judgement::Unread
        } else if !self.suspect && own().flat_map(|file| &file.findings).any(is_doubt) {
            Judgement::InDoubt
        } else if !self.unchecked && own().any(|file| !file.unchecked.is_empty()) {
            Judgement::Undecodable
        } else {
            Judgement::Passes
        }
    }

    /// The newest iteration that is good enough, if the checkpoint is one file of several.
    pub fn sound_iteration(self, report: &SetReport) -> Option<Moment> {
        let [Ok(file)] = &report.parts[..] else { return None };
        let iteration =
            file.newest_sound_iteration(if self.suspect { Verdict::Suspect } else { Verdict::Ok })?;
        Some(Moment { time: iteration.time, step: iteration.step })
    }
}

/// A checkpoint that was not chosen, and has to be mentioned.
pub struct PassedOver {
    /// Its position in the series.
    pub position: usize,
    /// Its check.
    pub report: SetReport,
    /// What that means.
    pub judgement: Judgement,
    /// Whether it comes after the one chosen, by time or by the number that its code goes by.
    pub is_in_the_way: bool,
}

/// Why the search ended without an answer, at the last checkpoint that was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It cannot be judged, and not knowing is no reason to go back in time.
    Unjudged(Judgement),
    /// It failed, and may be a part of the same checkpoint as the others.
    MayBeAPart,
}

/// What [`choose`] found.
#[derive(Default)]
pub struct Choice {
    /// The position of the newest checkpoint that passes, and its check.
    pub chosen: Option<(usize, SetReport)>,
    /// Those before it in the search, and any others too damaged to date.
    pub passed_over: Vec<PassedOver>,
    /// Why none was chosen, if that is not because all failed.
    pub stop: Option<Stop>,
    /// Companions with a higher number than the one chosen, whose checkpoint is gone.
    pub orphans: Vec<PathBuf>,
    /// Whether the code would restart from something else, as it goes by the highest number.
    pub is_blocked: bool,
}

/// Walks from the newest checkpoint down, and stops at the first that passes at this depth or cannot
/// be judged. `check` gives the report of the checkpoint at a position, by checking it or from what
/// it knows. `notify` hears of each one passed over at once, as the next check may take long.
pub fn choose<E>(
    series: &Series,
    depth: Depth,
    acceptance: Acceptance,
    mut check: impl FnMut(usize, Depth) -> Result<SetReport, E>,
    mut notify: impl FnMut(&PassedOver),
) -> Result<Choice, E> {
    let mut judge = |position: usize, depth: Depth| {
        let mut report = check(position, Depth::Quick)?;
        let mut judgement = acceptance.judge(series, &report);
        // What fails the quick check is not worth reading.
        if depth == Depth::Deep
            && matches!(judgement, Judgement::Passes | Judgement::InDoubt | Judgement::Undecodable)
        {
            report = check(position, depth)?;
            judgement = acceptance.judge(series, &report);
        }
        Ok(PassedOver { position, report, judgement, is_in_the_way: true })
    };
    let mut choice = Choice::default();
    let mut pass_over = |choice: &mut Choice, passed: PassedOver, stop: Option<Stop>| {
        notify(&passed);
        choice.passed_over.push(passed);
        choice.stop = stop;
    };
    let unjudged = |judgement| {
        matches!(judgement, Judgement::InDoubt | Judgement::Undecodable | Judgement::Unread)
            .then_some(Stop::Unjudged(judgement))
    };
    let may_be_parts = series.grounds == Grounds::NamesAtOneTime;

    let mut chosen = None;
    for position in (0..series.checkpoints.len()).rev() {
        let is_candidate = series.checkpoints[position].is_candidate && chosen.is_none();
        if !is_candidate && !may_be_parts {
            continue;
        }
        let judged = judge(position, depth)?;
        if judged.judgement == Judgement::Passes {
            chosen = chosen.or(is_candidate.then_some((position, judged.report)));
            continue;
        }
        let stop = unjudged(judged.judgement).or(may_be_parts.then_some(Stop::MayBeAPart));
        pass_over(&mut choice, judged, stop);
        if stop.is_some() {
            return Ok(choice);
        }
    }
    let Some((position, report)) = chosen else { return Ok(choice) };

    let own = &series.checkpoints[position];
    let goes_by_number = series.format.series_rules().restarts_from_highest_number;
    let higher = if goes_by_number { series.around_by_name(position).1 } else { &[] };
    for (earlier, other) in series.checkpoints[..position].iter().enumerate().rev() {
        let is_in_the_way = higher.contains(&earlier);
        let is_undated = own.moment.is_known() && !other.moment.is_known();
        if !other.is_candidate || !is_in_the_way && !is_undated {
            continue;
        }
        let judged = PassedOver { is_in_the_way, ..judge(earlier, Depth::Quick)? };
        // Names can be slots, so what could not be dated may be the newest.
        let stop = match judged.judgement {
            Judgement::Passes if judged.report.moment().is_after(own.moment) => {
                unjudged(Judgement::Unread)
            }
            judgement if is_in_the_way || other.written() > own.written() => unjudged(judgement),
            _ => None,
        };
        if is_in_the_way || stop.is_some() || judged.report.verdict() > Verdict::Suspect {
            pass_over(&mut choice, judged, stop);
        }
        if stop.is_some() {
            return Ok(choice);
        }
    }
    if goes_by_number {
        let counter = |path: &Path| Name::of(&name_of(path)).numbers().last().copied();
        choice.orphans = series
            .orphans
            .iter()
            .filter(|path| counter(path) > own.number && own.number.is_some())
            .cloned()
            .collect();
        let is_in_the_way = |passed: &PassedOver| passed.is_in_the_way;
        choice.is_blocked =
            !choice.orphans.is_empty() || choice.passed_over.iter().any(is_in_the_way);
    }
    choice.chosen = Some((position, report));
    Ok(choice)
}

impl Checkpoint {
    /// When its first file was last written.
    fn written(&self) -> Option<SystemTime> {
        self.first().glance().modified
    }
}

impl Series {
    /// If checkpoints before the one at a position were written long after it, as they are when a run
    /// is rolled back: those, and the ones from there up to it.
    pub fn branches(&self, position: usize) -> Option<[&[Checkpoint]; 2]> {
        let since = self.checkpoints[position].written()?.checked_add(BRANCH_GAP)?;
        let is_rewritten = |checkpoint: &Checkpoint| checkpoint.written() > Some(since);
        let end = self.checkpoints[..position].iter().rposition(is_rewritten)? + 1;
        let start = self.checkpoints[..end]
            .iter()
            .rposition(|other| !is_rewritten(other))
            .map_or(0, |last| last + 1);
        Some([&self.checkpoints[start..end], &self.checkpoints[end..=position]])
    }
}
