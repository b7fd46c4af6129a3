//! Telling which of several series a restart comes from.

use std::path::Path;

use dumpview_formats::{Role, text};
use itertools::Itertools;

use super::name::{Name, difference, ends_in_run_word, words};
use super::{Checkpoint, Grounds, Listing, Series};
use crate::shell::name_of;

const RESTART_WORDS: &[&str] =
    &["chk", "chkpt", "ckpt", "checkpoint", "checkpoints", "restart", "restarts", "rst"];
const PLOT_WORDS: &[&str] =
    &["plt", "plot", "plots", "plotfile", "diag", "diags", "vis", "viz", "slice", "slices"];
/// These count only as a folder's whole name, or set off by dots, or for `bak` as a prefix too:
/// `old_star` and `electron_temp` are physics.
const BACKUP_WORDS: &[&str] = &["bak", "backup", "backups", "old", "prev"];
const UNFINISHED_WORDS: &[&str] = &["tmp", "partial", "incomplete"];
const STEP_WORDS: &[&str] =
    &["step", "snap", "snapdir", "snapshot", "dump", "it", "iter", "t", "dd", "rd"];

/// How likely a restart is to come from a series, from never to surely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Its files hold the values of another series' masters.
    Sources,
    /// It is named as files are before their writer has finished.
    Unfinished,
    /// Its files say that no code restarts from them.
    Output,
    /// It is named as plot files are.
    NamedForPlots,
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
        let is_marked = |known: &[&str]| {
            let mut fields = below
                .split(['/', '.'])
                .map(|field| field.trim_end_matches(|c: char| !c.is_alphabetic()));
            fields.any(|field| known.contains(&&*field.to_lowercase()))
        };
        let is_backup = is_marked(BACKUP_WORDS)
            || name.ends_with('~')
            || name.starts_with("bak-")
            || name.starts_with("bak_");
        match role {
            Role::Output => Standing::Output,
            _ if is_marked(UNFINISHED_WORDS) => Standing::Unfinished,
            _ if is_backup => Standing::Backup,
            Role::Restart => Standing::Restart,
            _ if has(PLOT_WORDS, name) => Standing::NamedForPlots,
            _ if has(RESTART_WORDS, below) => Standing::NamedForRestart,
            _ if has(PLOT_WORDS, below) => Standing::NamedForPlots,
            _ => Standing::Unknown,
        }
    }

    /// Whether a folder of this name and a number is a step's, whatever the times in it.
    pub(super) fn is_step_word(word: &str) -> bool {
        STEP_WORDS.contains(&word) || RESTART_WORDS.contains(&word)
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
    /// Sources that are newer than its newest checkpoint, and so have no master.
    pub without_master: Option<&'a Checkpoint>,
}

/// The one series that a restart can come from. What is surely a restart file goes before what may
/// be one, a series before a lone file, and one in the folder itself before one in a subfolder.
pub fn restart_series(listing: &Listing) -> Result<Selection<'_>, ChoiceError> {
    let is_offered = |series: &&Series| {
        series.standing != Standing::Output || series.format.series_rules().offers_output
    };
    let all =
        listing.series.iter().filter(|series| series.standing != Standing::Sources).collect_vec();
    let mut best =
        all.iter().copied().filter(is_offered).max_set_by_key(|series| claim(series, &all));
    // Beside a series that claims as much, a lone file is its start.
    if best.iter().any(|series| series.is_numbered) {
        best.retain(|series| series.is_numbered);
    }
    let is_continued = |series: &&Series| {
        !series.is_nested && best.iter().any(|other| other.is_nested && other.continues(series))
    };
    let (continued, in_folder): (Vec<_>, Vec<_>) =
        best.iter().copied().filter(|series| !series.is_nested).partition(is_continued);
    if !in_folder.is_empty() {
        best = in_folder;
    } else if !continued.is_empty() {
        best.retain(|series| {
            series.is_nested && continued.iter().any(|start| series.continues(start))
        });
    }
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
            let sources = listing.series.iter().filter(|other| other.standing == Standing::Sources);
            let without_master = sources
                .map(Series::newest)
                .find(|newest| newest.moment.is_after(series.newest().moment));
            Ok(Selection {
                series,
                left_out: all.into_iter().filter(is_expected).collect(),
                without_master,
            })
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

/// How strongly a series claims to be the one, from the least to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Unfinished,
    /// A lone file that may be a grid or initial conditions.
    Start,
    /// Not for a restart, by its content or its name.
    Aside(Standing),
    /// A lone file that is further on than the start.
    Lone,
    Series,
    ForRestart,
}

fn claim(series: &Series, all: &[&Series]) -> Claim {
    let moment = series.newest().moment;
    let is_single = series.checkpoints.len() == 1;
    let has_begun = moment.time.map_or(moment.step > Some(0), |time| time != 0.0);
    // A run that was begun from `restart.h5` has gone past it.
    let is_overtaken = all.iter().any(|other| {
        let is_later =
            other.newest().moment.is_after(moment) || !moment.is_known() && !series.is_numbered;
        let is_rival = other.standing >= Standing::Unknown
            && other.is_numbered
            && (other.checkpoints.len() > 1 || !series.is_numbered);
        is_single
            && is_rival
            && is_later
            && (other.standing >= series.standing || series.standing < Standing::Restart)
    });
    let is_at_start = is_single
        && moment.is_known()
        && !has_begun
        && all.iter().any(|other| other.newest().moment.is_after(moment));
    match series.standing {
        Standing::Unfinished => Claim::Unfinished,
        standing if standing < Standing::Unknown && series.is_numbered => Claim::Aside(standing),
        standing if standing < Standing::Unknown => Claim::Start,
        // Its own counter is no claim if it counts the resolution, as in `ics_128.h5`.
        _ if is_at_start && (!series.is_numbered || series.standing == Standing::Unknown) => {
            Claim::Start
        }
        Standing::NamedForRestart if is_overtaken && series.is_numbered => Claim::Series,
        Standing::Restart if series.is_numbered => Claim::ForRestart,
        Standing::NamedForRestart | Standing::Restart if !is_overtaken => Claim::ForRestart,
        _ if series.is_numbered => Claim::Series,
        _ if has_begun => Claim::Lone,
        _ => Claim::Start,
    }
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
    /// Its newest checkpoint that has a time or a step, or else its last.
    fn newest(&self) -> &Checkpoint {
        let dated = self.checkpoints.iter().rfind(|checkpoint| checkpoint.moment.is_known());
        dated.unwrap_or(&self.checkpoints[self.checkpoints.len() - 1])
    }

    /// Whether it goes on from where another ends: from its only checkpoint, or under the same names.
    fn continues(&self, other: &Series) -> bool {
        let names =
            |series: &Series| Name::of(series.pattern.rsplit('/').next().unwrap_or_default()).texts;
        let end = other.newest().moment;
        let begins_later =
            !self.checkpoints.iter().any(|checkpoint| end.is_after(checkpoint.moment));
        self.newest().moment.is_after(end)
            && (other.checkpoints.len() == 1 || begins_later && names(self) == names(other))
    }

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
