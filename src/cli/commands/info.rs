//! `dumpview info`.

use std::path::PathBuf;

use dumpview_engine::series::note_if_part;
use dumpview_engine::{Depth, OpenFile, Report, Verdict};
use dumpview_formats::{Array, Role, Severity, Value, text};
use serde::Serialize;

use crate::output::report::{self, ReportJson};
use crate::output::{Align, Line, Table, style};
use crate::{Context, Outcome, Status};

/// Show on one screen what a checkpoint is, and the verdict of a quick check
#[derive(clap::Args)]
pub struct Args {
    /// Files, or the folders of single steps
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Serialize)]
struct InfoJson<'a> {
    #[serde(flatten)]
    report: ReportJson<'a>,
    kind: &'a str,
    restartable: Option<bool>,
    expected_size: u64,
    arrays: usize,
    stored_bytes: u64,
    details: Value,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let files = context.files_at(&args.files);
    let statuses = files.iter().map(|path| match context.open(path) {
        Ok(file) => show(&file, context),
        Err(failure) => context.complain(&failure),
    });
    Ok(statuses.max().unwrap_or(Status::Good))
}

fn show(file: &OpenFile, context: &Context) -> Status {
    let layout = &file.layout;
    let mut report = file.quick_report(&context.common.ignore);
    note_if_part(&mut report, &context.checking(Depth::Quick));
    let stored_bytes = layout.arrays.iter().map(Array::stored_bytes).fold(0, u64::saturating_add);
    if context.common.json {
        let details =
            layout.summary.facts.iter().map(|fact| (fact.key.to_owned(), fact.value.clone()));
        context.out.json(&InfoJson {
            report: (&report).into(),
            kind: &layout.summary.kind,
            restartable: Some(report.identity.role)
                .filter(|&role| role != Role::Unknown)
                .map(|role| role == Role::Restart),
            expected_size: layout.expected_size,
            arrays: layout.arrays.len(),
            stored_bytes,
            details: Value::Record(details.collect()),
        });
    } else {
        context.out.line(Line::of(style::STRONG, report.path.to_string_lossy()));
        context.out.lines(facts(file, &report, stored_bytes).lines("  "));
        context.out.lines(report::details(&report, Severity::Note));
    }
    Status::of(report.verdict(), false)
}

fn facts(file: &OpenFile, report: &Report, stored_bytes: u64) -> Table {
    let layout = &file.layout;
    let mut size = format!("{} ({})", text::size(report.size), text::counted(report.size, "byte"));
    if layout.expected_size > report.size {
        size += &format!(", but should be {}", text::size(layout.expected_size));
    }
    let mut rows = vec![
        ("format".to_owned(), format!("{}: {}", file.format.title(), layout.summary.kind)),
        ("size".into(), size),
    ];
    rows.extend(report.identity.time.map(|time| ("time".into(), text::float(time))));
    rows.extend(report.identity.step.map(|step| ("step".into(), text::count(step))));
    for fact in &layout.summary.facts {
        let labels = [fact.label()].into_iter().chain(std::iter::repeat(String::new()));
        rows.extend(labels.zip(fact.text.lines().map(String::from)));
    }
    rows.push((
        "arrays".into(),
        format!("{}, storing {}", text::count(layout.arrays.len()), text::size(stored_bytes)),
    ));

    let mut table = Table::new(&[("", Align::Left); 2]);
    rows.into_iter()
        .for_each(|(label, words)| table.row([Line::of(style::FAINT, label), words.into()]));
    let remark =
        if report.verdict() <= Verdict::Suspect { report::depth_remark(report.depth) } else { "" };
    table.row([
        Line::of(style::FAINT, "verdict"),
        report::verdict(report.verdict()).styled(style::FAINT, remark),
    ]);
    table
}
