//! Choosing the checkpoint to restart from.

use std::path::{Path, PathBuf};

use dumpview_formats::{Role, text};
use itertools::Itertools;

use super::checker::companion_of;
use super::naming::Name;
use super::{Checkpoint, FileOutcome, Listing, Series};
use crate::shell::{folder_of, name_of};
use crate::{Depth, Verdict};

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
pub fn restart_series(listing: &Listing) -> Result<(&Series, Vec<&Series>), ChoiceError> {
    let (output, candidates): (Vec<_>, Vec<_>) =
        listing.series.iter().partition(|series| series.role == Role::Output);
    let (numbered, lone): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|series| series.is_numbered);
    let several = |all: &[&Series]| {
        ChoiceError::Several(
            all.iter().map(|series| (series.pattern.clone(), series.checkpoints.len())).collect(),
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
    /// Whether a snapshot of a series with these outcomes, one per part, is good enough. Output for
    /// analysis is not, unless the series holds nothing else.
    pub fn passes(self, series: &Series, parts: &[FileOutcome]) -> bool {
        let worst = if self == Acceptance::Ok { Verdict::Ok } else { Verdict::Suspect };
        parts.iter().all(|part| {
            part.as_ref().is_ok_and(|report| {
                let is_stray = report.identity.role == Role::Output && series.role != Role::Output;
                report.verdict() <= worst && !is_stray && !report.is_lossy()
            })
        })
    }
}

/// A snapshot that was not chosen, and has to be mentioned.
pub struct PassedOver {
    /// Its position in the series.
    pub position: usize,
    /// The outcome for each of its parts.
    pub parts: Vec<FileOutcome>,
    /// Whether it comes after the one chosen, by time or by the number that its code goes by.
    pub is_in_the_way: bool,
}

/// What [`choose`] found.
#[derive(Default)]
pub struct Choice {
    /// The position of the newest snapshot that passes, and the outcome for its parts.
    pub chosen: Option<(usize, Vec<FileOutcome>)>,
    /// Those before it in the search, and any others too damaged to date.
    pub passed_over: Vec<PassedOver>,
    /// Companions with a higher number than the one chosen, whose checkpoint is gone.
    pub orphans: Vec<PathBuf>,
    /// Whether the code would restart from something else, as it goes by the highest number.
    pub is_blocked: bool,
}

/// Walks from the newest snapshot down, and stops at the first that passes at this depth. `check`
/// gives the outcomes of the snapshot at a position, by checking it or from what it knows. `notify`
/// hears of each one passed over at once, as the next check may take long.
pub fn choose<E>(
    series: &Series,
    depth: Depth,
    acceptance: Acceptance,
    mut check: impl FnMut(usize, Depth) -> Result<Vec<FileOutcome>, E>,
    mut notify: impl FnMut(&PassedOver),
) -> Result<Choice, E> {
    let mut choice = Choice::default();
    let mut pass_over = |list: &mut Vec<PassedOver>, passed: PassedOver| {
        notify(&passed);
        list.push(passed);
    };
    for position in (0..series.checkpoints.len()).rev() {
        // What fails the quick check is not worth reading.
        let mut parts = check(position, Depth::Quick)?;
        if depth == Depth::Deep && acceptance.passes(series, &parts) {
            parts = check(position, depth)?;
        }
        if acceptance.passes(series, &parts) {
            choice.chosen = Some((position, parts));
            break;
        }
        pass_over(&mut choice.passed_over, PassedOver { position, parts, is_in_the_way: true });
    }
    let Some((chosen, _)) = choice.chosen else { return Ok(choice) };

    let goes_by_number = series.format.series_rules().restarts_from_highest_number;
    let higher = if goes_by_number { series.around_by_name(chosen).1 } else { &[] };
    let others_are_dated = series.checkpoints[chosen].time().is_some();
    for position in (0..chosen).rev() {
        let is_in_the_way = higher.contains(&position);
        if is_in_the_way || others_are_dated && series.checkpoints[position].time().is_none() {
            let parts = check(position, Depth::Quick)?;
            if is_in_the_way || !Acceptance::Suspect.passes(series, &parts) {
                pass_over(&mut choice.passed_over, PassedOver { position, parts, is_in_the_way });
            }
        }
    }
    if goes_by_number {
        let counter = |path: &Path| Name::of(&name_of(path), &[]).counter();
        let own = counter(&series.checkpoints[chosen].first().path);
        choice.orphans =
            series.orphans.iter().filter(|path| counter(path) > own).cloned().collect();
        let is_in_the_way = |passed: &PassedOver| passed.is_in_the_way;
        choice.is_blocked =
            !choice.orphans.is_empty() || choice.passed_over.iter().any(is_in_the_way);
    }
    Ok(choice)
}

/// The companions without a checkpoint, if these snapshots have companions.
pub(super) fn orphans_beside(checkpoints: &[Checkpoint]) -> Vec<PathBuf> {
    let with_companion = |checkpoint: &Checkpoint| {
        let listed = checkpoint.first();
        Some((
            listed.path.extension()?.to_owned(),
            companion_of(listed).filter(|path| path.exists())?,
        ))
    };
    let Some((extension, companion)) = checkpoints.iter().rev().find_map(with_companion) else {
        return Vec::new();
    };
    let stem = |path: &Path| Name::of(&name_of(path), &[]).with_last("");
    let entries = folder_of(&companion).read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| companion.with_file_name(entry.file_name()))
        .filter(|path| stem(path) == stem(&companion) && !path.with_extension(&extension).exists())
        .sorted()
        .collect()
}
