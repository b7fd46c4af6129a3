//! A check's report, for people and as JSON.

use std::borrow::Cow;

use dumpview_engine::{Depth, Iteration, Report, Verdict};
use dumpview_formats::{ByteRange, Finding, OtherFile, Remedy, Severity, text};
use itertools::Itertools;
use serde::Serialize;

use super::places::{Places, RangeJson};
use super::{Line, style};

const SHOWN_UNCHECKED: usize = 10;
const SHOWN_STRETCHES: usize = 8;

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

/// The verdicts of a file's iterations, the findings of at least this severity, and what was not
/// checked.
pub fn details(report: &Report, least: Severity) -> Vec<Line> {
    let findings = report.findings.iter().filter(|finding| finding.severity >= least);
    let mut lines = iteration_lines(report);
    lines.extend(findings.flat_map(|finding| finding_lines(finding, Places::of_report(report))));
    lines.extend(entry_lines(
        "unchecked",
        Verdict::Inconclusive,
        &report.unchecked,
        SHOWN_UNCHECKED,
    ));
    lines
}

/// `by iteration: 0 to 100 ok, 110 damaged`. Of many such stretches, the newest are shown.
fn iteration_lines(report: &Report) -> Vec<Line> {
    if report.iterations.is_empty() {
        return Vec::new();
    }
    let name = |iteration: &Iteration| match (iteration.step, iteration.time) {
        (Some(step), _) => step.to_string(),
        (None, time) => time.map_or("?".into(), |time| format!("t={}", text::short_float(time))),
    };
    let stretches = report.iterations.chunk_by(|a, b| a.verdict == b.verdict).collect_vec();
    let (hidden, shown) = stretches.split_at(stretches.len().saturating_sub(SHOWN_STRETCHES));
    let mut line = Line::of(style::FAINT, "  by iteration: ");
    if let count @ 1.. = hidden.iter().map(|stretch| stretch.len()).sum::<usize>() {
        line = line.plain(format!("{} that --json lists, then ", text::count(count)));
    }
    for (position, stretch) in shown.iter().enumerate() {
        let steps = match stretch {
            [first, _, .., last] => format!("{} to {}", name(first), name(last)),
            _ => stretch.iter().map(name).join(" and "),
        };
        let separator = if position == 0 { "" } else { ", " };
        line = line.plain(format!("{separator}{steps} ")).then(verdict(stretch[0].verdict));
    }
    let has_sound_ones =
        report.iterations.iter().any(|iteration| iteration.verdict < Verdict::Damaged);
    let caveat = (report.may_be_refused && has_sound_ones).then(|| {
        Line::from("    but the file's library may refuse all of them: `dumpview rescue` saves the sound ones")
    });
    [line].into_iter().chain(caveat).collect()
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
pub(crate) fn finding_lines(finding: &Finding, places: Places) -> Vec<Line> {
    let labelled =
        |label: &str, text: &str| Line::of(style::FAINT, format!("    {label}: ")).plain(text);
    let mut lines = vec![finding_headline(finding)];
    if finding.repeats > 0 {
        lines.push(labelled("also", &format!("{} more like this", text::count(finding.repeats))));
    }
    if finding.severity > Severity::Note
        && let Some(range) = first_range(finding, places).filter(|range| !range.is_empty())
    {
        let is_all = Some(range) == finding.range;
        let (file, range) = places.split(range);
        let file = file.map(|name| format!(" of {name}")).unwrap_or_default();
        let spread = match finding.places().len() {
            1 => String::new(),
            count if is_all => format!(", in {}", text::counted(count, "place")),
            count => format!(" and in other files, {} in all", text::counted(count, "place")),
        };
        lines.push(labelled(
            "where",
            &format!("{range} ({}){file}{spread}", text::size(range.len())),
        ));
    }
    if let Some(OtherFile { path, range: Some(range) }) = finding.other_file.as_deref() {
        lines.push(labelled("where", &format!("{range} ({}) of {path}", text::size(range.len()))));
    }
    lines.extend(finding.lost.iter().map(|lost| labelled("lost", lost)));
    if finding.severity > Severity::Note || !matches!(finding.remedy, Remedy::Nothing(_)) {
        lines.push(labelled("next", finding.remedy.words()));
    }
    lines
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

/// The range of a finding, as far as it lies in one file.
fn first_range(finding: &Finding, places: Places) -> Option<ByteRange> {
    let range = finding.range?;
    let is_in_one = places.split(range).0 == places.split(ByteRange::at(range.end, 0)).0;
    if is_in_one { Some(range) } else { places.around(finding.places()) }
}

impl<'a> FindingJson<'a> {
    pub(crate) fn new(finding: &'a Finding, places: Places) -> Self {
        // A finding about the file as a whole has one empty place at its start.
        let other_file = finding.other_file.as_deref();
        let elsewhere =
            || Places::default().json(other_file.and_then(|other| other.range).unwrap_or_default());
        let file = other_file.map(|other| other.path.clone());
        let own = first_range(finding, places).map(|range| places.json(range));
        let whole_file = finding.range.is_none().then(elsewhere);
        FindingJson {
            code: finding.code.id,
            severity: finding.severity,
            message: &finding.message,
            range: own.unwrap_or_else(|| RangeJson { file, ..elsewhere() }),
            arrays: &finding.arrays,
            hint: finding.remedy.words(),
            lost: finding.lost.as_deref(),
            places: finding
                .places()
                .iter()
                .map(|&place| places.json(place))
                .chain(whole_file)
                .collect(),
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
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    totals: &'a [dumpview_formats::Total],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    checkpoint_totals: &'a [dumpview_formats::Total],
    iterations: Vec<IterationJson>,
}

#[derive(Serialize)]
struct IterationJson {
    step: Option<u64>,
    time: Option<f64>,
    verdict: &'static str,
    /// Whether it is undamaged in a file that its library still opens.
    loadable: bool,
}

impl<'a> From<&'a Report> for ReportJson<'a> {
    fn from(report: &'a Report) -> Self {
        let iterations = report.iterations.iter().map(|iteration| IterationJson {
            step: iteration.step,
            time: iteration.time,
            verdict: iteration.verdict.name(),
            loadable: iteration.verdict < Verdict::Damaged && !report.may_be_refused,
        });
        ReportJson {
            path: report.path.to_string_lossy(),
            format: report.format.id(),
            size: report.size,
            depth: report.depth.name(),
            verdict: report.verdict().name(),
            time: report.identity.time,
            step: report.identity.step,
            findings: report
                .findings
                .iter()
                .map(|it| FindingJson::new(it, Places::of_report(report)))
                .collect(),
            unchecked: &report.unchecked,
            totals: &report.totals,
            checkpoint_totals: &report.checkpoint_totals,
            iterations: iterations.collect(),
        }
    }
}
