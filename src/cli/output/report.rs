//! A check's report, for people and as JSON.

use std::borrow::Cow;

use dumpview_engine::{Depth, Report, Verdict};
use dumpview_formats::{ByteRange, Finding, Remedy, Severity, text};
use serde::Serialize;

use super::{Line, style};

const SHOWN_UNCHECKED: usize = 10;

/// The verdict in its colour.
pub fn verdict(verdict: Verdict) -> Line {
    Line::of(style::of_verdict(verdict), verdict.name())
}

/// `path: verdict`, then the findings of at least this severity.
pub fn lines(report: &Report, least: Severity) -> Vec<Line> {
    let mut headline = Line::of(style::STRONG, report.path.to_string_lossy())
        .plain(": ")
        .then(verdict(report.verdict()));
    if report.verdict() <= Verdict::Suspect {
        headline = headline.styled(style::FAINT, depth_remark(report.depth));
    }
    [headline].into_iter().chain(details(report, least)).collect()
}

/// What a good verdict at this depth rests on.
pub fn depth_remark(depth: Depth) -> &'static str {
    match depth {
        Depth::Quick => " (quick check; `check --deep` reads the values too)",
        Depth::Deep => " (deep check)",
    }
}

/// The findings of at least this severity, and what was not checked.
pub fn details(report: &Report, least: Severity) -> Vec<Line> {
    let findings = report.findings.iter().filter(|finding| finding.severity >= least);
    let mut lines: Vec<Line> = findings.flat_map(finding_lines).collect();
    lines.extend(entry_lines(
        "unchecked",
        Verdict::Inconclusive,
        &report.unchecked,
        SHOWN_UNCHECKED,
    ));
    lines
}

/// The first `shown` entries, each under a label in a verdict's colour, and how many more there are.
pub(super) fn entry_lines(
    label: &str,
    colour: Verdict,
    entries: &[String],
    shown: usize,
) -> Vec<Line> {
    let label = || Line::of(style::of_verdict(colour), format!("  {label}")).plain(": ");
    let mut lines: Vec<Line> =
        entries.iter().take(shown).map(|entry| label().plain(entry)).collect();
    if let Some(hidden @ 1..) = entries.len().checked_sub(shown) {
        lines.push(label().plain(format!("{} more; --json lists all", text::count(hidden))));
    }
    lines
}

/// A finding's code and message.
pub fn finding_headline(finding: &Finding) -> Line {
    let label = format!("  {}[{}]", finding.severity.name(), finding.code.id);
    Line::of(style::of_severity(finding.severity), label).plain(": ").plain(&finding.message)
}

/// A finding in full; a note takes one line unless it has advice.
pub fn finding_lines(finding: &Finding) -> Vec<Line> {
    let labelled =
        |label: &str, text: &str| Line::of(style::FAINT, format!("    {label}: ")).plain(text);
    let mut lines = vec![finding_headline(finding)];
    if finding.repeats > 0 {
        lines.push(labelled("also", &format!("{} more like this", text::count(finding.repeats))));
    }
    if finding.severity > Severity::Note
        && let Some(range) = finding.range.filter(|range| !range.is_empty())
    {
        let spread = match finding.places().len() {
            1 => String::new(),
            places => format!(", in {}", text::counted(places, "place")),
        };
        lines.push(labelled("where", &format!("{range} ({}){spread}", text::size(range.len()))));
    }
    lines.extend(finding.lost.iter().map(|lost| labelled("lost", lost)));
    if finding.severity > Severity::Note || !matches!(finding.remedy, Remedy::Nothing(_)) {
        lines.push(labelled("next", finding.remedy.words()));
    }
    lines
}

/// A byte range in JSON.
#[derive(Serialize)]
pub struct RangeJson {
    offset: u64,
    length: u64,
}

impl From<ByteRange> for RangeJson {
    fn from(range: ByteRange) -> Self {
        RangeJson { offset: range.start, length: range.len() }
    }
}

/// A finding in JSON.
#[derive(Serialize)]
pub struct FindingJson<'a> {
    code: &'a str,
    severity: Severity,
    message: &'a str,
    #[serde(flatten)]
    range: RangeJson,
    arrays: &'a [String],
    hint: &'a str,
    lost: Option<&'a str>,
    places: Vec<RangeJson>,
    repeats: u64,
}

impl<'a> From<&'a Finding> for FindingJson<'a> {
    fn from(finding: &'a Finding) -> Self {
        // A finding about the file as a whole has one empty place at its start.
        let whole_file = finding.range.is_none().then(ByteRange::default);
        FindingJson {
            code: finding.code.id,
            severity: finding.severity,
            message: &finding.message,
            range: finding.range.unwrap_or_default().into(),
            arrays: &finding.arrays,
            hint: finding.remedy.words(),
            lost: finding.lost.as_deref(),
            places: finding.places().iter().copied().chain(whole_file).map(Into::into).collect(),
            repeats: finding.repeats,
        }
    }
}

/// A report in JSON.
#[derive(Serialize)]
pub struct ReportJson<'a> {
    path: Cow<'a, str>,
    format: &'a str,
    size: u64,
    depth: &'a str,
    verdict: &'a str,
    time: Option<f64>,
    step: Option<u64>,
    findings: Vec<FindingJson<'a>>,
    unchecked: &'a [String],
}

impl<'a> From<&'a Report> for ReportJson<'a> {
    fn from(report: &'a Report) -> Self {
        ReportJson {
            path: report.path.to_string_lossy(),
            format: report.format.id(),
            size: report.size,
            depth: report.depth.name(),
            verdict: report.verdict().name(),
            time: report.identity.time,
            step: report.identity.step,
            findings: report.findings.iter().map(Into::into).collect(),
            unchecked: &report.unchecked,
        }
    }
}
