//! Telling which of several series a restart comes from.

use std::path::Path;

use dumpview_formats::{Role, text};
use itertools::Itertools;

use super::name::{Name, difference, ends_in_run_word, words};
use super::{Grounds, Listing, Series};
use crate::shell::name_of;

const RESTART_WORDS: &[&str] =
    &["chk", "chkpt", "ckpt", "checkpoint", "checkpoints", "restart", "restarts", "rst"];
const PLOT_WORDS: &[&str] =
    &["plt", "plot", "plots", "plotfile", "diag", "diags", "vis", "viz", "slice", "slices"];
const BACKUP_WORDS: &[&str] = &["bak", "backup", "backups", "old", "prev"];
const UNFINISHED_WORDS: &[&str] = &["tmp", "temp", "partial", "incomplete"];

/// How likely a restart is to come from a series, from never to surely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Its files hold the values of another series' masters.
    Sources,
    /// Its files say that no code restarts from them.
    Output,
    /// It is named as plot files are.
    NamedForPlots,
    /// It is named as files are before their writer has finished.
    Unfinished,
    /// It is named as the copies of overwritten files are.
    Backup,
    /// Neither its files nor its names say.
    Unknown,
    /// It is named as checkpoints are.
    NamedForRestart,
    /// Its files say that their code restarts from them.
    Restart,
}

impl Standing {
    /// By what the files say, and by the words in a path of theirs below the folder.
    pub(super) fn of(role: Role, below: &str) -> Self {
        let has = |known: &[&str], text: &str| words(text).any(|word| known.contains(&&*word));
        let name = below.rsplit('/').next().unwrap_or_default();
        // A field may be called `temp`, but then that is all the name.
        let is_unfinished = has(UNFINISHED_WORDS, name) && words(name).count() > 2;
        match role {
            Role::Output => Standing::Output,
            _ if is_unfinished => Standing::Unfinished,
            _ if has(BACKUP_WORDS, below) || name.ends_with('~') => Standing::Backup,
            Role::Restart => Standing::Restart,
            _ if has(PLOT_WORDS, name) => Standing::NamedForPlots,
            _ if has(RESTART_WORDS, below) => Standing::NamedForRestart,
            _ if has(PLOT_WORDS, below) => Standing::NamedForPlots,
            _ => Standing::Unknown,
        }
    }

    pub(super) fn is_output(self) -> bool {
        matches!(self, Standing::Output | Standing::NamedForPlots)
    }
}

/// Why there is no one series to choose from.
#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    /// There are no checkpoints.
    #[error("there is no checkpoint")]
    Nothing,
    /// There is only output that no code restarts from, with these patterns.
    #[error("there is no restart file: {} is output for analysis", text::some_of(.0, 8))]
    OnlyOutput(Vec<String>),
    /// There are several series.
    #[error(
        "there are {} unrelated series: {}",
        .series.len(),
        text::some_of(.series.iter().map(|(pattern, count)| format!("{pattern} ({count})")), 20)
    )]
    Several {
        /// The shell pattern and the number of checkpoints of each.
        series: Vec<(String, usize)>,
        /// A `--pattern` for each; or one for all, if they share their times.
        templates: Vec<String>,
    },
    /// Nothing tells the number of a rank from that of a step.
    #[error("nothing in {pattern} tells the number of a step from that of a rank")]
    Unclear {
        /// The files as a shell pattern.
        pattern: String,
        /// The likeliest `--pattern` for them.
        template: String,
    },
}

/// The series that a restart can come from.
pub struct Selection<'a> {
    /// The series.
    pub series: &'a Series,
    /// The others that a user might have expected, such as initial conditions or plot files.
    pub left_out: Vec<&'a Series>,
}

/// The one series that a restart can come from. What is surely a restart file goes before what may
/// be one, a series before a lone file, and one in the folder itself before one in a subfolder.
pub fn restart_series(listing: &Listing) -> Result<Selection<'_>, ChoiceError> {
    let is_offered = |series: &&Series| {
        series.standing != Standing::Output || series.format.series_rules().offers_output
    };
    let all =
        listing.series.iter().filter(|series| series.standing != Standing::Sources).collect_vec();
    let rank = |series: &&Series| {
        let usable = series.standing.min(Standing::Unknown);
        // A lone file that is named or made for a restart outranks a series that is not.
        let is_for_restart =
            series.standing > Standing::Unknown && (series.is_numbered || is_newest(series, &all));
        (usable, is_for_restart, series.is_numbered, !series.is_nested)
    };
    let best = all.iter().copied().filter(is_offered).max_set_by_key(rank);
    match best[..] {
        [] if all.is_empty() => Err(ChoiceError::Nothing),
        [] => {
            Err(ChoiceError::OnlyOutput(all.iter().map(|series| series.pattern.clone()).collect()))
        }
        [series] if series.grounds == Grounds::Unclear => Err(series.unclear()),
        [series] => {
            let is_expected = |other: &&Series| {
                !std::ptr::eq(*other, series) && other.standing != Standing::Output
            };
            Ok(Selection { series, left_out: all.into_iter().filter(is_expected).collect() })
        }
        _ => Err(ChoiceError::Several {
            series: best
                .iter()
                .map(|series| (series.pattern.clone(), series.checkpoints.len()))
                .collect(),
            templates: joint_template(&best).map_or_else(
                || best.iter().map(|series| series.template.clone()).collect(),
                |joint| vec![joint],
            ),
        }),
    }
}

/// A run that was begun from `restart.h5` has gone past it.
fn is_newest(lone: &Series, all: &[&Series]) -> bool {
    let moment = lone.checkpoints[0].moment;
    let mut others =
        all.iter().filter(|other| other.is_numbered && other.standing >= Standing::Unknown);
    others.all(|other| {
        other
            .checkpoints
            .iter()
            .all(|checkpoint| moment.compare(checkpoint.moment).is_some_and(|order| order.is_ge()))
    })
}

/// The pattern that takes these series for unlike parts of the same checkpoints, if they can be.
fn joint_template(all: &[&Series]) -> Option<String> {
    let first = all[0];
    let is_alongside = |other: &&Series| {
        let mut pairs = first.checkpoints.iter().cartesian_product(&other.checkpoints);
        other.format.id() == first.format.id()
            && first.format.series_rules().may_have_parts
            && pairs.any(|(a, b)| a.number == b.number && a.moment.is(b.moment))
    };
    let widen = |joint: String, other: &&Series| {
        let (start, differing, end) = difference(&joint, &other.template);
        let is_plain = |text: &&str| *text == "{part}" || !text.contains(['{', '}', '/']);
        let is_set_off = !start.ends_with('}') && !end.starts_with('{');
        // Folders with names of their own are taken for runs.
        let is_run = ends_in_run_word(start)
            || end.contains('/') && !differing[1].starts_with(|c: char| c.is_ascii_digit());
        (differing.iter().all(is_plain) && is_set_off && !is_run)
            .then(|| format!("{start}{{part}}{end}"))
    };
    all[1..].iter().try_fold(first.template.clone(), widen).filter(|_| all.iter().all(is_alongside))
}

impl Series {
    /// Whether a folder that could not be listed may hold more of it.
    pub fn may_go_on_in(&self, folder: &Path) -> bool {
        let shape = |path: &Path| Name::of(&path.to_string_lossy()).texts;
        let mut own = self.checkpoints[0].first().path.ancestors();
        self.standing <= Standing::Unknown
            && Standing::of(Role::Unknown, &name_of(folder)) > self.standing
            || own.any(|own| shape(own) == shape(folder))
    }

    /// The error for files that may be steps or ranks.
    pub fn unclear(&self) -> ChoiceError {
        ChoiceError::Unclear { pattern: self.pattern.clone(), template: self.template.clone() }
    }
}
