//! The outcome of checking checkpoints: a line for each, then details of the bad ones and a summary.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use dumpview_engine::inventory::Audited;
use dumpview_engine::series::{SetReport, Task};
use dumpview_engine::{Depth, Report, Verdict};
use dumpview_formats::{Basis, Severity, Total, codes, text};
use itertools::Itertools;
use serde::Serialize;

use super::report::{self, ReportJson};
use super::seals::{self, OtherJson};
use super::{Line, style};
use crate::{Context, Failure, Status};

const WIDEST_PATH: usize = 72;
/// Of the files of one checkpoint that have faults of their own, so many are shown.
const SHOWN_FILES: usize = 5;
const TOTALS_IN_A_ROW: usize = 2;

/// The report of a file in JSON, with what its checkpoint is known by.
#[derive(Serialize)]
pub struct FileJson<'a> {
    #[serde(flatten)]
    report: ReportJson<'a>,
    checkpoint: Cow<'a, str>,
}

/// An object for each file of a checkpoint, its sources too.
pub fn files_json(set: &SetReport) -> impl Iterator<Item = FileJson<'_>> {
    set.reports()
        .map(|report| FileJson { report: report.into(), checkpoint: set.path.to_string_lossy() })
}

/// What `lines_of` says of a checkpoint: once for the set as a whole, and beneath that for each
/// file with faults of its own.
pub fn folded_lines(set: &SetReport, lines_of: impl Fn(&Report) -> Vec<Line>) -> Vec<Line> {
    let only = only_part(set);
    let of_set = |report: &Report, is_wanted: bool| {
        let mut report = report.clone();
        report.findings.retain(|finding| (finding.code.basis == Basis::Series) == is_wanted);
        report.unchecked.retain(|_| !is_wanted);
        report
    };
    let mut lines = match only {
        Some(report) => lines_of(report),
        None => set
            .parts
            .iter()
            .flatten()
            .next()
            .map_or(Vec::new(), |first| lines_of(&of_set(first, true))),
    };
    let others =
        set.reports().skip(usize::from(only.is_some())).map(|report| of_set(report, false));
    let faulty = others.filter(|report| report.verdict() > Verdict::Ok).map(|report| {
        let headline =
            Line::from("  ").styled(style::STRONG, report.path.to_string_lossy()).plain(": ");
        let details = lines_of(&report).into_iter().map(|line| Line::from("  ").then(line));
        [headline.then(report::verdict(report.verdict()))].into_iter().chain(details).collect_vec()
    });
    let unopened = set
        .unopened()
        .map(|file| vec![Line::from(format!("  {}: {}", file.path.display(), file.error))]);
    let mut files = unopened.chain(faulty);
    lines.extend(files.by_ref().take(SHOWN_FILES).flatten());
    if let more @ 1.. = files.count() {
        lines.push(Line::from(format!(
            "  and {}; --json lists all",
            text::counted(more, "more file")
        )));
    }
    lines
}

/// Prints each checkpoint's outcome as it arrives.
pub struct CheckPrinter<'a> {
    context: &'a Context,
    /// One file named by itself is reported in full, with no summary.
    in_full: bool,
    path_width: usize,
    verdicts: BTreeMap<Verdict, usize>,
    /// The checkpoints of which no file could be opened.
    unopened: usize,
    has_unopened_file: bool,
    files: usize,
    /// How many files were parts of checkpoints, and were checked without the others.
    lone_parts: usize,
    /// The canonical paths of the sources that have been reported with their masters.
    sources: HashSet<PathBuf>,
    details: Vec<Line>,
    /// Why a condition could not be applied to a checkpoint, and whether all could be to another.
    misfit: Option<String>,
    has_fitted: bool,
    /// How many of the files match their seals, and how many do not.
    sealed: [usize; 2],
    /// What the seals of the folders say of all other files.
    pub audited: Audited,
}

impl<'a> CheckPrinter<'a> {
    /// A printer for the checkpoints of these tasks.
    pub fn new(tasks: &[Task], in_full: bool, context: &'a Context) -> Self {
        let mut printer = CheckPrinter {
            context,
            in_full,
            path_width: 0,
            verdicts: BTreeMap::new(),
            unopened: 0,
            has_unopened_file: false,
            files: 0,
            lone_parts: 0,
            sources: HashSet::new(),
            details: Vec::new(),
            sealed: [0; 2],
            audited: Audited::default(),
            misfit: None,
            has_fitted: false,
        };
        printer.make_room_for(tasks);
        printer
    }

    /// Widens the column of paths for these tasks.
    pub fn make_room_for(&mut self, tasks: &[Task]) {
        let widths = tasks.iter().map(|task| Line::from(&*task.path().to_string_lossy()).width());
        self.path_width = widths.fold(self.path_width, usize::max).min(WIDEST_PATH);
    }

    /// Prints what is wrong with the checkpoints so far, instead of keeping it for the end.
    pub fn print_details(&mut self) {
        let end = (!self.details.is_empty()).then(Line::default);
        self.context.out.lines(self.details.drain(..).chain(end));
        self.context.out.raw(|stream| stream.flush());
    }

    /// The failure for a condition that fits no checkpoint so far.
    pub fn mistaken_condition(&self) -> Option<Failure> {
        self.misfit.clone().filter(|_| !self.has_fitted).map(Failure::Refused)
    }

    /// Drops the tasks of which a file has been reported as the source of a master.
    pub fn drop_reported(&self, tasks: &mut Vec<Task>) {
        let files = tasks.iter().flat_map(|task| task.files()).collect_vec();
        let real = self.context.threads.real_paths(&files);
        let reported = files.into_iter().zip(real).filter(|(_, real)| self.sources.contains(real));
        let reported: HashSet<_> = reported.map(|(path, _)| path).collect();
        tasks.retain(|task| !task.files().any(|path| reported.contains(path)));
    }

    /// Prints one checkpoint's outcome.
    pub fn add(&mut self, mut set: SetReport) {
        let out = &self.context.out;
        let mut own = set.parts.iter().flatten();
        match set.misfit().map(|misfit| misfit.message.clone()) {
            None => {
                self.has_fitted |=
                    set.verdict() < Verdict::Damaged || own.any(|it| it.misfits.is_empty())
            }
            Some(message) => {
                set.parts.iter_mut().flatten().for_each(|it| it.leave_unchecked(message.clone()));
                self.misfit.get_or_insert(message);
            }
        }
        for unopened in set.unopened() {
            self.has_unopened_file = true;
            self.context.complain(&Failure::at(&unopened.path, &unopened.error));
        }
        let own = set.parts.iter().flatten().count();
        if own == 0 {
            self.unopened += 1;
            return;
        }
        // A source that several masters share is one file.
        let sources = set.reports().skip(own).map(|source| &*source.path).collect_vec();
        let sources = self.context.threads.real_paths(&sources);
        let are_new = sources.into_iter().map(|path| self.sources.insert(path));
        let are_new = std::iter::repeat_n(true, own).chain(are_new).collect_vec();
        self.files += are_new.iter().filter(|&&is_new| is_new).count();
        for (report, _) in set.reports().zip(&are_new).filter(|(_, is_new)| **is_new) {
            let has_changed = report.findings.iter().any(|it| *it.code == codes::SEAL_MISMATCH);
            self.sealed[0] += usize::from(report.findings.iter().any(seals::is_match));
            self.sealed[1] += usize::from(has_changed);
        }
        let findings = set.parts.iter().flatten().flat_map(|report| &report.findings);
        self.lone_parts += findings.filter(|finding| *finding.code == codes::PART_ALONE).count();
        *self.verdicts.entry(set.verdict()).or_default() += 1;
        if self.context.common.json {
            files_json(&set)
                .zip(are_new)
                .filter(|(_, is_new)| *is_new)
                .for_each(|(file, _)| out.json(&file));
        } else if self.in_full {
            out.lines(details(&set, Severity::Note));
            out.lines(total_lines(&set));
        } else {
            out.line(self.row(&set));
            if set.verdict() > Verdict::Ok {
                self.details.push(Line::default());
                self.details.extend(details(&set, Severity::Warning));
            }
        }
        out.raw(|stream| stream.flush());
    }

    fn row(&self, set: &SetReport) -> Line {
        let path = Line::from(&*set.path.to_string_lossy());
        let padding = " ".repeat(self.path_width.saturating_sub(path.width()));
        let moment = match (set.moment().time, set.moment().step) {
            (Some(time), _) => format!("t={}", text::short_float(time)),
            (None, Some(step)) => format!("step {step}"),
            (None, None) => "-".into(),
        };
        path.plain(format!("{padding}  {moment:<14} {:>10}  ", text::size(set.size())))
            .then(report::verdict(set.verdict()))
            .styled(style::FAINT, files_remark(set) + &seals::remark(set) + &totals_remark(set))
    }

    /// Prints the details and the summary, and returns the status of all the files together.
    pub fn finish(self, depth: Depth, skipped: usize, strict: bool) -> Status {
        let opened: usize = self.verdicts.values().sum();
        let mistake = self.mistaken_condition();
        let (out, audited) = (&self.context.out, &self.audited);
        let mut summaries = Vec::new();
        if opened + self.unopened > 0 {
            let verdicts = self
                .verdicts
                .iter()
                .map(|(verdict, count)| format!("{} {}", text::count(*count), verdict.name()));
            let unopened =
                (self.unopened > 0).then(|| format!("{} not opened", text::count(self.unopened)));
            let mut summary = format!(
                "{}: {}",
                text::counted(opened + self.unopened, "checkpoint"),
                verdicts.chain(unopened).join(", ")
            );
            if self.files > opened {
                summary += &format!("; {} checked", text::counted(self.files, "file"));
            }
            if skipped > 0 && !audited.is_sealed {
                summary += &format!("; {} skipped", text::counted(skipped, "other file"));
            }
            summaries.push(summary);
        }
        summaries.extend(seals::summary(audited, self.sealed, depth));
        if self.context.common.json {
            audited.others.iter().for_each(|other| out.json(&OtherJson::new(other, depth)));
        } else if !self.in_full && !summaries.is_empty() {
            out.lines(seals::other_files(audited, depth));
            out.lines(self.details.into_iter().chain(seals::faults(audited)));
            let remarks = [report::depth_remark(depth), ""];
            let line =
                |(summary, remark)| Line::of(style::STRONG, summary).styled(style::FAINT, remark);
            out.line(Line::default());
            out.lines(summaries.iter().zip(remarks).map(line));
        }
        if self.lone_parts > 0 && !self.in_full {
            let parts = text::counted(self.lone_parts, "part");
            self.context.out.tell(&format!("{parts} of larger checkpoints had a check of their own; name the folder to find what is missing or stale"));
        }
        let verdicts =
            self.verdicts.into_keys().chain(audited.others.iter().map(|it| it.verdict()));
        verdicts
            .map(|verdict| Status::of(verdict, strict))
            .chain(self.has_unopened_file.then_some(Status::Failed))
            .chain(mistake.map(|mistake| self.context.complain(&mistake)))
            .max()
            .unwrap_or(Status::Good)
    }
}

fn files_remark(set: &SetReport) -> String {
    match set.reports().count() + set.unopened().count() {
        1 => String::new(),
        files => format!("  ({})", text::counted(files, "file")),
    }
}

/// `path: verdict`, then the findings of at least this severity.
fn details(set: &SetReport, least: Severity) -> Vec<Line> {
    let mut headline = Line::of(style::STRONG, set.path.to_string_lossy())
        .plain(": ")
        .then(report::verdict(set.verdict()));
    if let Some(first) = set.reports().next().filter(|_| set.verdict() <= Verdict::Suspect) {
        headline = headline.styled(style::FAINT, report::depth_remark(first.depth));
    }
    let lines = folded_lines(set, |report| report::details(report, least));
    [headline.styled(style::FAINT, files_remark(set))].into_iter().chain(lines).collect()
}

fn only_part(set: &SetReport) -> Option<&Report> {
    set.parts.iter().exactly_one().ok()?.as_ref().ok()
}

fn total_lines(set: &SetReport) -> impl Iterator<Item = Line> {
    let of_part = || Some((&only_part(set)?.totals[..], " in this part"));
    let (totals, scope) = set.totals().map(|all| (all, "")).or_else(of_part).unwrap_or_default();
    totals.iter().map(move |Total { name, value }| {
        Line::of(style::FAINT, format!("  total {name}{scope}: ")).plain(text::float(*value))
    })
}

/// The first totals, to be compared down the rows.
fn totals_remark(set: &SetReport) -> String {
    let shown = set.totals().into_iter().flatten().take(TOTALS_IN_A_ROW);
    shown.map(|Total { name, value }| format!("  {name} {}", text::float(*value))).join("")
}
