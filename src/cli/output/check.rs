//! The outcome of checking files: a line for each, then details of the bad ones and a summary.

use std::collections::BTreeMap;

use dumpview_engine::series::{FileOutcome, Task};
use dumpview_engine::{Depth, Report, Verdict};
use dumpview_formats::{Severity, text};
use itertools::Itertools;

use super::report::{self, ReportJson};
use super::{Line, style};
use crate::{Context, Failure, Status};

const WIDEST_PATH: usize = 72;

/// Prints each outcome as it arrives.
pub struct CheckPrinter<'a> {
    context: &'a Context,
    /// One file named by itself is reported in full, with no summary.
    in_full: bool,
    path_width: usize,
    verdicts: BTreeMap<Verdict, usize>,
    unopened: usize,
    details: Vec<Line>,
}

impl<'a> CheckPrinter<'a> {
    /// A printer for the files of these tasks.
    pub fn new(tasks: &[Task], in_full: bool, context: &'a Context) -> Self {
        let widths = tasks
            .iter()
            .flat_map(|task| task.paths())
            .map(|path| Line::from(&*path.to_string_lossy()).width());
        let path_width = widths.max().unwrap_or(0).min(WIDEST_PATH);
        CheckPrinter {
            context,
            in_full,
            path_width,
            verdicts: BTreeMap::new(),
            unopened: 0,
            details: Vec::new(),
        }
    }

    /// Prints one file's outcome.
    pub fn add(&mut self, checked: FileOutcome) {
        let out = &self.context.out;
        let report = match checked {
            Ok(report) => report,
            Err(unopened) => {
                self.unopened += 1;
                self.context.complain(&Failure::at(&unopened.path, unopened.error));
                return;
            }
        };
        *self.verdicts.entry(report.verdict()).or_default() += 1;
        if self.context.common.json {
            out.json(&ReportJson::from(&report));
        } else if self.in_full {
            out.lines(report::lines(&report, Severity::Note));
        } else {
            out.line(self.row(&report));
            if report.verdict() > Verdict::Ok {
                self.details.push(Line::default());
                self.details.extend(report::lines(&report, Severity::Warning));
            }
        }
        out.raw(|stream| stream.flush());
    }

    fn row(&self, report: &Report) -> Line {
        let path = Line::from(&*report.path.to_string_lossy());
        let padding = " ".repeat(self.path_width.saturating_sub(path.width()));
        let time = report
            .identity
            .time
            .map_or("-".into(), |time| format!("t={}", text::short_float(time)));
        path.plain(format!("{padding}  {time:<14} {:>10}  ", text::size(report.size)))
            .then(report::verdict(report.verdict()))
    }

    /// Prints the details and the summary, and returns the status of all the files together.
    pub fn finish(self, depth: Depth, skipped: usize, strict: bool) -> Status {
        let files = self.verdicts.values().sum::<usize>() + self.unopened;
        if !self.in_full && !self.context.common.json && files > 0 {
            let verdicts = self
                .verdicts
                .iter()
                .map(|(verdict, count)| format!("{} {}", text::count(*count), verdict.name()));
            let unopened =
                (self.unopened > 0).then(|| format!("{} not opened", text::count(self.unopened)));
            let mut summary = format!(
                "{}: {}",
                text::counted(files, "checkpoint"),
                verdicts.chain(unopened).join(", ")
            );
            if skipped > 0 {
                summary += &format!("; {} skipped", text::counted(skipped, "other file"));
            }
            self.context.out.lines(self.details);
            self.context.out.lines([
                Line::default(),
                Line::of(style::STRONG, summary).styled(style::FAINT, report::depth_remark(depth)),
            ]);
        }
        let statuses = self.verdicts.keys().map(|&verdict| Status::of(verdict, strict));
        statuses.chain((self.unopened > 0).then_some(Status::Failed)).max().unwrap_or(Status::Good)
    }
}
