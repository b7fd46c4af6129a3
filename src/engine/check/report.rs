//! From findings to a verdict.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use dumpview_formats::{Disturbance, Finding, Findings, Format, Identity, Remedy, Severity, codes};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{CheckOptions, Depth, Iteration, Misfit};
use crate::open::OpenFile;
use crate::shell;

/// The answer to "can I restart from this?", from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Verdict {
    /// Nothing above a note, at the stated depth.
    Ok,
    /// Warnings: readable, worth a look.
    Suspect,
    /// No error, but the file changed or something could not be checked.
    Inconclusive,
    /// The owning code would fail on it, or restart wrongly.
    Damaged,
}

impl Verdict {
    /// What a finding of this severity makes of a file that is otherwise sound.
    pub(crate) fn of(severity: Severity) -> Self {
        match severity {
            Severity::Note => Verdict::Ok,
            Severity::Warning => Verdict::Suspect,
            Severity::Error => Verdict::Damaged,
        }
    }

    /// `ok`, `suspect`, `inconclusive` or `damaged`.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Ok => "ok",
            Verdict::Suspect => "suspect",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Damaged => "damaged",
        }
    }
}

/// The outcome of checking one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    /// The path as the user gave it.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    /// The format that it was read as.
    pub format: &'static dyn Format,
    /// Its size in bytes.
    pub size: u64,
    /// Its time, step and role.
    pub identity: Identity,
    /// How thoroughly it was checked.
    pub depth: Depth,
    /// The worst first, then in file order. Their remedies name the file.
    pub findings: Vec<Finding>,
    /// What was due at this depth but could not be checked.
    pub unchecked: Vec<String>,
    /// The sums that a deep check took, where the file's code is known.
    pub totals: Vec<dumpview_formats::Total>,
    /// Those sums over all parts of its checkpoint, if it has several and all were checked together.
    pub checkpoint_totals: Vec<dumpview_formats::Total>,
    /// The ids of a part that have yet to be searched, with those of its siblings.
    pub id_sets: Vec<dumpview_formats::values::IdSet>,
    /// The conditions that could not be applied to it.
    pub misfits: Vec<Misfit>,
    /// What kept the check from being one of the file as it is.
    pub mishap: Option<Mishap>,
    /// The verdict on each time step of a file that holds several, oldest first; else empty.
    pub iterations: Vec<Iteration>,
    /// Whether damage may keep the format's library from opening any of those iterations.
    pub may_be_refused: bool,
    /// The reports of the other files that it takes values or objects from, however indirectly.
    pub sources: Vec<Report>,
}

/// Why a check says nothing about a file, good or bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mishap {
    /// The file changed while it was being read.
    Changed,
    /// A read failed.
    Unreadable,
    /// dumpview itself failed on it.
    Bug,
}

/// Beside an error, no advice may suggest that the file will do.
fn withdraw_reassurance(finding: &mut Finding) {
    let reassures = match finding.remedy {
        Remedy::Usable(_) => finding.severity < Severity::Error,
        Remedy::Nothing(_) | Remedy::Ignorable(_) => finding.severity == Severity::Warning,
        Remedy::Rescue(_) | Remedy::Advice(_) => false,
    };
    if reassures {
        finding.remedy =
            Remedy::Advice("follow the advice on the error, which may have the same cause".into());
    }
}

/// Serde's own form of a path takes only Unicode.
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(Into::into)
    }
}

/// A finding about a file, with `--ignore` applied and the paths in its remedy.
pub(crate) fn completed(mut finding: Finding, path: &Path, options: &CheckOptions) -> Finding {
    let file = shell::path_word(path);
    let dir = shell::path_word(options.run_folder.as_deref().unwrap_or(shell::folder_of(path)));
    let complete =
        |words: &str| words.split("{file}").map(|text| text.replace("{dir}", &dir)).join(&file);
    if finding.severity == Severity::Warning && options.ignore.contains(&finding.code) {
        finding.severity = Severity::Note;
    }
    Finding { remedy: finding.remedy.reworded(complete), ..finding }
}

impl Report {
    pub(crate) fn new(file: &OpenFile, options: &CheckOptions, findings: &Findings) -> Self {
        let source = &file.layout.source;
        let disturbance = source.disturbance();
        let mut report = Report {
            path: source.path().into(),
            format: file.format,
            size: source.size(),
            identity: file.layout.summary.identity,
            depth: options.depth,
            findings: Vec::new(),
            iterations: Vec::new(),
            may_be_refused: false,
            sources: Vec::new(),
            unchecked: findings.unchecked().to_vec(),
            totals: findings.totals().to_vec(),
            checkpoint_totals: Vec::new(),
            id_sets: Vec::new(),
            misfits: Vec::new(),
            mishap: match disturbance {
                Some(Disturbance::Changed) => Some(Mishap::Changed),
                Some(Disturbance::Failed(_)) => Some(Mishap::Unreadable),
                None => findings.has_met_a_bug().then_some(Mishap::Bug),
            },
        };
        // What was read from a moving or failing file is no evidence of damage.
        let ceiling = if disturbance.is_some() { Severity::Warning } else { Severity::Error };
        let capped = |finding: &Finding| finding.clone().severity(finding.severity.min(ceiling));
        report.add(findings.list().iter().map(capped), options);
        report.unchecked.extend(disturbance.map(|disturbance| match disturbance {
            Disturbance::Changed => {
                "the file changed while it was being read; is its job still running?".into()
            }
            Disturbance::Failed(reason) => reason,
        }));
        if !findings.has_met_a_bug() {
            report.judge_iterations(&file.layout);
        }
        report
    }

    /// Adds findings, applying `--ignore` and completing their remedies. They count against every
    /// iteration, until [`Self::judge_iterations`] places them.
    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>, options: &CheckOptions) {
        for finding in findings {
            let finding = completed(finding, &self.path, options);
            self.count_against_all(Verdict::of(finding.severity));
            self.findings.push(finding);
        }
        self.findings.sort_by_key(|finding| {
            (Reverse(finding.severity), finding.range.map(|range| range.start).unwrap_or(0))
        });
        if self.verdict() == Verdict::Damaged {
            self.findings.iter_mut().for_each(withdraw_reassurance);
        }
    }

    /// Records something more that could not be checked.
    pub fn leave_unchecked(&mut self, what: String) {
        self.count_against_all(Verdict::Inconclusive);
        self.unchecked.push(what);
    }

    /// Whether `rescue` made the file with losses, which rules out a restart whatever is ignored.
    pub fn is_lossy(&self) -> bool {
        self.findings.iter().any(|finding| *finding.code == codes::LOSSY)
            || self.sources.iter().any(Report::is_lossy)
    }

    /// The verdict that the findings add up to.
    pub fn verdict(&self) -> Verdict {
        match self.findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Error) => Verdict::Damaged,
            _ if !self.unchecked.is_empty() => Verdict::Inconclusive,
            Some(Severity::Warning) => Verdict::Suspect,
            _ => Verdict::Ok,
        }
    }
}
