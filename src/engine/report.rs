//! From findings to a verdict.

use std::cmp::Reverse;
use std::path::PathBuf;

use dumpview_formats::{Disturbance, Finding, Findings, Format, Identity, Severity, rescue};
use serde::{Deserialize, Serialize};

use crate::{CheckOptions, Checkpoint, Depth, report_encoding, shell};

/// The answer to "can I restart from this?", from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    #[serde(with = "report_encoding::path")]
    pub path: PathBuf,
    /// The format that it was read as.
    #[serde(with = "report_encoding::format")]
    pub format: &'static dyn Format,
    /// Its size in bytes.
    pub size: u64,
    /// Its time, step and role.
    pub identity: Identity,
    /// How thoroughly it was checked.
    pub depth: Depth,
    /// The worst first, then in file order. Their hints name the file.
    #[serde(with = "report_encoding::findings")]
    pub findings: Vec<Finding>,
    /// What was due at this depth but could not be checked.
    pub unchecked: Vec<String>,
    /// Whether the file changed while it was being read.
    pub changed: bool,
}

impl Report {
    pub(crate) fn new(
        checkpoint: &Checkpoint,
        options: &CheckOptions,
        findings: &Findings,
    ) -> Self {
        let source = &checkpoint.layout.source;
        let disturbance = source.disturbance();
        let mut report = Report {
            path: source.path().into(),
            format: checkpoint.format,
            size: source.size(),
            identity: checkpoint.layout.summary.identity,
            depth: options.depth,
            findings: Vec::new(),
            unchecked: findings.unchecked().to_vec(),
            changed: disturbance == Some(Disturbance::Changed),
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
        report
    }

    /// Adds findings, applying `--ignore` and completing their hints.
    pub(crate) fn add(
        &mut self,
        findings: impl IntoIterator<Item = Finding>,
        options: &CheckOptions,
    ) {
        let (file, dir) =
            (shell::path_word(&self.path), shell::path_word(shell::folder_of(&self.path)));
        for mut finding in findings {
            if finding.severity == Severity::Warning && options.ignore.contains(&finding.code) {
                finding.severity = Severity::Note;
            }
            let parts: Vec<_> =
                finding.hint.split("{file}").map(|part| part.replace("{dir}", &dir)).collect();
            finding.hint = parts.join(&file);
            self.findings.push(finding);
        }
        self.findings.sort_by_key(|finding| (Reverse(finding.severity), finding.range.start));
    }

    /// The same report with more findings.
    pub fn with(&self, more: &Findings, options: &CheckOptions) -> Self {
        let mut report = self.clone();
        report.add(more.list().iter().cloned(), options);
        report
    }

    /// Whether `rescue` made the file with losses, which rules out a restart whatever is ignored.
    pub fn is_lossy(&self) -> bool {
        self.findings.iter().any(|finding| *finding.code == rescue::LOSSY)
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
