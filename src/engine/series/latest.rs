//! Choosing the checkpoint to restart from.

use std::path::PathBuf;

use dumpview_formats::{Role, text};
use itertools::Itertools;

use super::naming::Name;
use super::snapshot::{Recent, companion_of};
use super::{Checked, Series, Survey, name_of};
use crate::scan::{Runner, ScanError};
use crate::shell::folder_of;
use crate::{CheckOptions, Depth, Report, Verdict};

/// Why there is no one series to choose from.
#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    /// There are no checkpoints.
    #[error("there is no checkpoint")]
    Nothing,
    /// There is only output that no code restarts from, with these patterns.
    #[error("there is no restart file: {} is output for analysis", text::some_of(.0, 8))]
    OnlyOutput(Vec<String>),
    /// There are several series, with these patterns and numbers of snapshots.
    #[error(
        "there are {} unrelated series: {}; give a narrower path, such as one of these patterns",
        .0.len(),
        text::some_of(.0.iter().map(|(pattern, count)| format!("{pattern} ({count})")), 20)
    )]
    Several(Vec<(String, usize)>),
}

/// The one series that a restart can come from, and the lone files that were left out for it,
/// such as initial conditions.
pub fn restart_series(survey: &Survey) -> Result<(&Series, Vec<&Series>), ChoiceError> {
    let (output, candidates): (Vec<_>, Vec<_>) =
        survey.series.iter().partition(|series| series.role == Role::Output);
    let (numbered, lone): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|series| series.is_numbered);
    let several = |all: &[&Series]| {
        ChoiceError::Several(
            all.iter().map(|series| (series.pattern.clone(), series.snapshots.len())).collect(),
        )
    };
    match (&numbered[..], &lone[..]) {
        ([series], _) => Ok((series, lone)),
        ([], [series]) => Ok((series, Vec::new())),
        ([], []) if output.is_empty() => Err(ChoiceError::Nothing),
        ([], []) => Err(ChoiceError::OnlyOutput(
            output.iter().map(|series| series.pattern.clone()).collect(),
        )),
        ([], _) => Err(several(&lone)),
        _ => Err(several(&numbered)),
    }
}

/// The worst verdict that passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acceptance {
    /// Only `ok`.
    Ok,
    /// `suspect` too.
    Suspect,
}

impl Acceptance {
    /// Whether a snapshot with these outcomes, one per part, is fit for a restart.
    pub fn passes(self, parts: &[Checked]) -> bool {
        parts.iter().all(|part| part.as_ref().is_ok_and(|report| self.admits(report)))
    }

    /// Whether one file is.
    pub fn admits(self, report: &Report) -> bool {
        let worst = if self == Acceptance::Ok { Verdict::Ok } else { Verdict::Suspect };
        report.verdict() <= worst && report.identity.role != Role::Output && !report.is_lossy()
    }
}

/// A snapshot that was not chosen, and has to be mentioned.
pub struct PassedOver {
    /// Its position in the series.
    pub position: usize,
    /// The outcome for each of its parts.
    pub parts: Vec<Checked>,
    /// Whether it comes after the one chosen, by time or by the number that its code goes by.
    pub is_in_the_way: bool,
}

/// What [`choose`] found.
pub struct Choice {
    /// The position of the newest snapshot that passes, and the outcome for its parts.
    pub chosen: Option<(usize, Vec<Checked>)>,
    /// Those before it in the search, and any others too damaged to date.
    pub passed_over: Vec<PassedOver>,
    /// Companions with a higher number than the one chosen, whose checkpoint is gone.
    pub orphans: Vec<PathBuf>,
}

/// Checks from the newest snapshot down, and stops at the first that passes. `notify` hears of
/// each one passed over at once, as the next check may take long.
pub fn choose(
    series: &Series,
    options: &CheckOptions,
    acceptance: Acceptance,
    runner: &dyn Runner,
    mut notify: impl FnMut(&PassedOver),
) -> Result<Choice, ScanError> {
    let mut choice = Choice { chosen: None, passed_over: Vec::new(), orphans: Vec::new() };
    let mut pass_over = |list: &mut Vec<PassedOver>, passed: PassedOver| {
        notify(&passed);
        list.push(passed);
    };
    let quick = CheckOptions { depth: Depth::Quick, ..options.clone() };
    let mut recent = Recent::default();
    let mut check =
        |position, options| series.check_reusing(position, options, runner, &mut recent);
    for position in (0..series.snapshots.len()).rev() {
        // What fails the quick check is not worth reading.
        let mut parts = check(position, &quick)?;
        if options.depth == Depth::Deep && acceptance.passes(&parts) {
            parts = check(position, options)?;
        }
        if acceptance.passes(&parts) {
            choice.chosen = Some((position, parts));
            break;
        }
        pass_over(&mut choice.passed_over, PassedOver { position, parts, is_in_the_way: true });
    }
    let Some((chosen, _)) = choice.chosen else { return Ok(choice) };

    let goes_by_number = series.format.habits().restarts_from_highest_number;
    let higher = if goes_by_number { series.around_by_name(chosen).1 } else { &[] };
    let others_are_dated = series.snapshots[chosen].time().is_some();
    for position in (0..chosen).rev() {
        let is_in_the_way = higher.contains(&position);
        if is_in_the_way || others_are_dated && series.snapshots[position].time().is_none() {
            let parts = check(position, &quick)?;
            if is_in_the_way || !Acceptance::Suspect.passes(&parts) {
                pass_over(&mut choice.passed_over, PassedOver { position, parts, is_in_the_way });
            }
        }
    }
    if goes_by_number {
        choice.orphans = orphans_after(series, chosen);
    }
    Ok(choice)
}

fn orphans_after(series: &Series, chosen: usize) -> Vec<PathBuf> {
    let member = series.snapshots[chosen].first();
    let Some(companion) = companion_of(member).filter(|companion| companion.exists()) else {
        return Vec::new();
    };
    let own = Name::of(&name_of(&companion), &[]);
    let is_later =
        |name: &Name| name.with_last("") == own.with_last("") && name.counter() > own.counter();
    let files = folder_of(&companion)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| companion.with_file_name(entry.file_name()));
    let is_orphan =
        |path: &PathBuf| !path.with_extension(member.path.extension().unwrap_or_default()).exists();
    files
        .filter(|path| is_later(&Name::of(&name_of(path), &[])) && is_orphan(path))
        .sorted()
        .collect()
}
