//! The account of a rescue, for people and as JSON.

use std::borrow::Cow;
use std::path::Path;

use dumpview_engine::Verdict;
use dumpview_engine::rescue::{Fitness, Rescued};
use dumpview_formats::rescue::Loss;
use dumpview_formats::{IndexBox, Severity, text};
use serde::Serialize;

use super::{Line, report, style};
use crate::Context;

const SHOWN_ENTRIES: usize = 20;
const SHOWN_BOXES: usize = 6;

#[derive(Serialize)]
struct AccountJson<'a> {
    path: Cow<'a, str>,
    format: &'a str,
    verdict: &'a str,
    output: Option<Cow<'a, str>>,
    output_verdict: Option<&'a str>,
    fit_for: &'a str,
    marked: bool,
    restored: &'a [String],
    inferred: &'a [String],
    lost: Vec<LossJson<'a>>,
    doubts: &'a [String],
}

#[derive(Serialize)]
struct LossJson<'a> {
    what: &'a str,
    arrays: &'a [String],
    ranges: &'a [IndexBox],
}

/// Prints what became of a file, which was written to `output` unless this is a dry run.
pub fn print(rescued: &Rescued, output: Option<&Path>, context: &Context) {
    match context.common.json {
        true => context.out.json(&json(rescued, output)),
        false => context.out.lines(lines(rescued, output)),
    }
}

fn json<'a>(rescued: &'a Rescued, output: Option<&'a Path>) -> AccountJson<'a> {
    let loss =
        |loss: &'a Loss| LossJson { what: &loss.what, arrays: &loss.arrays, ranges: &loss.boxes };
    AccountJson {
        path: rescued.input.path.to_string_lossy(),
        format: rescued.input.format.id(),
        verdict: rescued.input.verdict().name(),
        output: output.map(Path::to_string_lossy),
        output_verdict: rescued.report.as_ref().map(|report| report.verdict().name()),
        fit_for: match rescued.fitness() {
            Fitness::Restart => "restart",
            Fitness::Analysis => "analysis",
            Fitness::Unknown => "unknown",
        },
        marked: !rescued.account.is_lossless(),
        restored: &rescued.account.restored,
        inferred: &rescued.account.inferred,
        lost: rescued.account.lost.iter().map(loss).collect(),
        doubts: &rescued.account.doubts,
    }
}

fn lines(rescued: &Rescued, output: Option<&Path>) -> Vec<Line> {
    let account = &rescued.account;
    let headline = Line::of(style::STRONG, rescued.input.path.to_string_lossy()).plain(": ");
    let mut lines = vec![headline.then(report::verdict(rescued.input.verdict()))];
    let losses: Vec<_> = account.lost.iter().map(loss_text).collect();
    for (label, verdict, entries) in [
        ("restored", Verdict::Ok, &account.restored),
        ("inferred", Verdict::Suspect, &account.inferred),
        ("lost", Verdict::Damaged, &losses),
        ("in doubt", Verdict::Inconclusive, &account.doubts),
    ] {
        lines.extend(report::entry_lines(label, verdict, entries, SHOWN_ENTRIES));
    }

    let result = match output {
        Some(path) => Line::of(style::STRONG, path.to_string_lossy()).plain(": "),
        None => Line::from("nothing was written; the result would be "),
    };
    let (verdict, fitness, reason) = match rescued.fitness() {
        Fitness::Restart => (Verdict::Ok, "fit for a restart", "nothing was lost"),
        Fitness::Unknown => (
            Verdict::Inconclusive,
            "of unknown fitness",
            "nothing is known to be lost, but its check is not `ok`",
        ),
        Fitness::Analysis => (
            Verdict::Suspect,
            "for analysis only",
            match account {
                _ if account.is_lossless() => "nothing was lost, but it is no restart file",
                _ if account.lost.is_empty() => "data may have been lost, and a mark in it says so",
                _ => "data was lost, and a mark in it says so",
            },
        ),
    };
    lines.push(result.styled(style::of_verdict(verdict), fitness).plain(format!(": {reason}")));
    if !account.is_lossless() {
        lines.push(Line::from(
            "  the code ignores the mark, so a run restarted from it writes dumps that have none",
        ));
    }
    // With losses, the doubts have told of all that is left to find.
    let findings = rescued.report.iter().filter(|_| account.is_lossless());
    lines.extend(findings.flat_map(|report| report::details(report, Severity::Note)));
    lines
}

fn loss_text(loss: &Loss) -> String {
    match loss.boxes.is_empty() {
        true => loss.what.clone(),
        false => format!("{}, at {}", loss.what, text::some_of(&loss.boxes, SHOWN_BOXES)),
    }
}
