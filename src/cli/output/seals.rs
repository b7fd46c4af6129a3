//! What the check of a folder says of its seals.

use std::borrow::Cow;

use dumpview_engine::inventory::{Audited, OtherReport};
use dumpview_engine::series::SetReport;
use dumpview_engine::{Depth, Verdict};
use dumpview_formats::{Finding, codes, text};
use serde::Serialize;

use super::report::{self, FindingJson};
use super::{Line, style};

const SHOWN_NAMES: usize = 6;
const SHOWN_FAULTS: usize = 50;

/// A file that is no checkpoint, or is gone, with the keys of any other.
#[derive(Serialize)]
pub struct OtherJson<'a> {
    path: Cow<'a, str>,
    format: (),
    size: Option<u64>,
    depth: &'a str,
    verdict: &'a str,
    time: (),
    step: (),
    findings: Vec<FindingJson<'a>>,
    unchecked: Vec<&'a String>,
    iterations: [(); 0],
    checkpoint: (),
}

impl<'a> OtherJson<'a> {
    /// That of a file which was looked at to this depth.
    pub fn new(other: &'a OtherReport, depth: Depth) -> Self {
        OtherJson {
            path: other.path.to_string_lossy(),
            format: (),
            size: other.size,
            depth: depth.name(),
            verdict: other.verdict().name(),
            time: (),
            step: (),
            findings: other
                .outcome
                .iter()
                .map(|finding| FindingJson::new(finding, Default::default()))
                .collect(),
            unchecked: other.outcome.as_ref().err().into_iter().collect(),
            iterations: [],
            checkpoint: (),
        }
    }
}

/// Whether it says that a file matches its seal, as far as the check has looked.
pub fn is_match(finding: &Finding) -> bool {
    codes::is_seal_match(finding.code)
}

/// Ends the row of a checkpoint that has seals.
pub fn remark(set: &SetReport) -> String {
    let matching = set.reports().filter(|report| report.findings.iter().any(is_match)).count();
    let is_deep = set.reports().all(|report| report.depth == Depth::Deep);
    let words = if is_deep { "as sealed" } else { "sealed" };
    match matching {
        0 => String::new(),
        all if all == set.reports().count() => format!("  {words}"),
        some => format!("  {} {words}", text::counted(some, "file")),
    }
}

fn matching(audited: &Audited) -> impl Iterator<Item = &OtherReport> {
    audited.others.iter().filter(|other| other.outcome.as_ref().is_ok_and(is_match))
}

fn faulty(audited: &Audited) -> impl Iterator<Item = &OtherReport> {
    audited.others.iter().filter(|other| other.verdict() > Verdict::Ok)
}

/// Names the other files that are as they were sealed, and those on no record.
pub fn other_files(audited: &Audited, depth: Depth) -> Vec<Line> {
    let label = if depth == Depth::Deep { "also as sealed" } else { "also sealed" };
    let named = [
        (label, matching(audited).map(|other| other.path.display()).collect::<Vec<_>>()),
        ("not sealed", audited.unlisted.iter().map(|path| path.display()).collect()),
    ];
    let mut lines = Vec::new();
    for (label, paths) in named.into_iter().filter(|(_, paths)| !paths.is_empty()) {
        let label = Line::of(style::FAINT, format!("{label}: "));
        lines.push(label.plain(text::some_of(paths, SHOWN_NAMES)));
    }
    lines
}

/// What is wrong with the other files.
pub fn faults(audited: &Audited) -> Vec<Line> {
    let mut lines = Vec::new();
    for other in faulty(audited).take(SHOWN_FAULTS) {
        let verdict = other.verdict();
        let headline = Line::of(style::STRONG, other.path.to_string_lossy()).plain(": ");
        lines.extend([Line::default(), headline.styled(style::of_verdict(verdict), state(other))]);
        lines.extend(match &other.outcome {
            Ok(finding) => report::finding_lines(finding, Default::default()),
            Err(cause) => report::entry_lines("unchecked", verdict, std::slice::from_ref(cause), 1),
        });
    }
    if let more @ 1.. = faulty(audited).count().saturating_sub(SHOWN_FAULTS) {
        lines.push(format!("and {}; --json lists all", text::counted(more, "more file")).into());
    }
    lines
}

fn state(other: &OtherReport) -> &'static str {
    match &other.outcome {
        Ok(finding) if *finding.code == codes::SEAL_MISSING_FILE => "missing",
        Ok(_) => "changed",
        Err(_) => "not verified",
    }
}

/// What became of the sealed files, given how many of the checkpoints' files match and do not.
pub fn summary(audited: &Audited, [sound, changed]: [usize; 2], depth: Depth) -> Option<String> {
    let count = |wanted| faulty(audited).filter(|other| state(other) == wanted).count();
    let counts = [
        (
            sound + matching(audited).count(),
            if depth == Depth::Deep { "verified" } else { "of the right size" },
        ),
        (changed + count("changed"), "changed"),
        (count("missing"), "missing"),
        (count("not verified"), "not verified"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let total: usize = counts.clone().map(|(count, _)| count).sum();
    let counts =
        Vec::from_iter(counts.map(|(count, state)| format!("{} {state}", text::count(*count))));
    (total > 0).then(|| format!("{}: {}", text::counted(total, "sealed file"), counts.join(", ")))
}
