//! The account of a rescue, for people and as JSON.

use std::borrow::Cow;
use std::path::Path;

use dumpview_engine::Verdict;
use dumpview_engine::rescue::{Fate, Fitness, Outlook, Rescued, RescuedFile, RescuedSet, sections};
use dumpview_formats::rescue::{Account, Loss};
use dumpview_formats::{IndexBox, Severity, text};
use itertools::Itertools;
use serde::Serialize;

use super::{Line, report, style};
use crate::Context;

const SHOWN_ENTRIES: usize = 20;

#[derive(Serialize)]
struct RescueJson<'a> {
    path: Cow<'a, str>,
    format: &'a str,
    verdict: &'a str,
    output: Option<Cow<'a, str>>,
    #[serde(flatten)]
    scope: ScopeJson<'a>,
    fit_for: &'a str,
    marked: bool,
    #[serde(flatten)]
    account: AccountJson<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ScopeJson<'a> {
    File { output_verdict: Option<&'a str> },
    Set { files: Vec<FileJson<'a>>, reservations: &'a [String] },
}

#[derive(Serialize)]
struct FileJson<'a> {
    path: Cow<'a, str>,
    name: Cow<'a, str>,
    fate: &'a str,
    marked: bool,
    #[serde(flatten)]
    account: Option<AccountJson<'a>>,
}

#[derive(Serialize)]
struct AccountJson<'a> {
    restored: &'a [String],
    inferred: &'a [String],
    lost: Vec<LossJson<'a>>,
    doubts: &'a [String],
    arrays_in_doubt: &'a [String],
}

#[derive(Serialize)]
struct LossJson<'a> {
    what: &'a str,
    arrays: &'a [String],
    ranges: &'a [IndexBox],
}

impl<'a> From<&'a Account> for AccountJson<'a> {
    fn from(account: &'a Account) -> Self {
        let loss = |loss: &'a Loss| LossJson {
            what: &loss.what,
            arrays: &loss.arrays,
            ranges: &loss.boxes,
        };
        AccountJson {
            restored: &account.restored,
            inferred: &account.inferred,
            lost: account.lost.iter().map(loss).collect(),
            doubts: &account.doubts,
            arrays_in_doubt: &account.doubted,
        }
    }
}

impl<'a> From<&'a RescuedFile> for FileJson<'a> {
    fn from(file: &'a RescuedFile) -> Self {
        let (fate, account) = match &file.fate {
            Fate::Copied => ("copied", None),
            Fate::Carried => ("copied_unchecked", None),
            Fate::Rescued(rescued) => ("rescued", Some(&rescued.account)),
            Fate::LeftOut(_) => ("left_out", None),
        };
        FileJson {
            path: file.path.to_string_lossy(),
            name: file.name.to_string_lossy(),
            fate,
            marked: account.is_some_and(|account| !account.is_lossless()),
            account: account.map(Into::into),
        }
    }
}

/// Prints what became of a file, which was written to `output` unless this is a dry run.
pub fn print(rescued: &Rescued, output: Option<&Path>, context: &Context) {
    let Rescued { input, account, report } = rescued;
    if context.common.json {
        let output_verdict = report.as_ref().map(|report| report.verdict().name());
        return context.out.json(&RescueJson {
            path: input.path.to_string_lossy(),
            format: input.format.id(),
            verdict: input.verdict().name(),
            output: output.map(Path::to_string_lossy),
            scope: ScopeJson::File { output_verdict },
            fit_for: fit_for(rescued.fitness()),
            marked: !account.is_lossless(),
            account: account.into(),
        });
    }
    context.out.line(headline(&input.path, input.verdict()));
    context.out.lines(entries(account));
    context.out.lines(conclusion(output, rescued.outlook(), account.is_lossless()));
    // With losses, the doubts have told of all that is left to find.
    let findings = report.iter().filter(|_| account.is_lossless());
    context.out.lines(findings.flat_map(|report| report::details(report, Severity::Note)));
}

/// The same for a checkpoint of several files.
pub fn print_set(rescued: &RescuedSet, output: Option<&Path>, context: &Context) {
    let RescuedSet { path, verdict, files, account, reservations, .. } = rescued;
    if context.common.json {
        return context.out.json(&RescueJson {
            path: path.to_string_lossy(),
            format: rescued.format.id(),
            verdict: verdict.name(),
            output: output.map(Path::to_string_lossy),
            scope: ScopeJson::Set { files: files.iter().map(Into::into).collect(), reservations },
            fit_for: fit_for(rescued.fitness()),
            marked: !rescued.is_lossless(),
            account: account.into(),
        });
    }
    context.out.line(headline(path, *verdict));
    let is_alike = |a: &RescuedFile, b: &RescuedFile| {
        matches!((&a.fate, &b.fate), (Fate::Copied, Fate::Copied) | (Fate::Carried, Fate::Carried))
    };
    context.out.lines(files.chunk_by(is_alike).flat_map(fate_lines));
    context.out.lines(entries(account));
    context.out.lines(conclusion(output, rescued.outlook(), rescued.is_lossless()));
    if rescued.is_lossless() {
        let lines = report::entry_lines("not ok", Verdict::Suspect, reservations, SHOWN_ENTRIES);
        context.out.lines(lines);
    }
}

/// What became of neighbouring files that fared alike.
fn fate_lines(files: &[RescuedFile]) -> Vec<Line> {
    let name = |file: &RescuedFile| file.name.to_string_lossy().into_owned();
    let names = match files {
        [first, _, _, .., last] => {
            format!("{} to {} ({})", name(first), name(last), text::counted(files.len(), "file"))
        }
        _ => files.iter().map(name).join(", "),
    };
    let (colour, words) = match &files[0].fate {
        Fate::Copied => (Verdict::Ok, "copied"),
        Fate::Carried => (Verdict::Ok, "copied unchecked, being no checkpoint"),
        Fate::LeftOut(_) => (Verdict::Damaged, "left out"),
        Fate::Rescued(it) if it.account.is_lossless() => (Verdict::Ok, "rescued without loss"),
        Fate::Rescued(_) => (Verdict::Suspect, "rescued, and marked"),
    };
    let mut lines =
        vec![Line::from(format!("  {names}: ")).styled(style::of_verdict(colour), words)];
    if let Fate::Rescued(rescued) = &files[0].fate {
        lines.extend(entries(&rescued.account).map(|line| Line::from("  ").then(line)));
    }
    lines
}

fn fit_for(fitness: Fitness) -> &'static str {
    match fitness {
        Fitness::Restart => "restart",
        Fitness::Analysis => "analysis",
        Fitness::Unknown => "unknown",
    }
}

fn headline(path: &Path, verdict: Verdict) -> Line {
    Line::of(style::STRONG, path.to_string_lossy()).plain(": ").then(report::verdict(verdict))
}

fn entries(account: &Account) -> impl Iterator<Item = Line> {
    sections(account).into_iter().flat_map(|(label, verdict, entries)| {
        report::entry_lines(label, verdict, &entries, SHOWN_ENTRIES)
    })
}

fn conclusion(output: Option<&Path>, outlook: Outlook, is_lossless: bool) -> Vec<Line> {
    const WARNING: &str =
        "  the code ignores the mark, so a run restarted from it writes dumps that have none";
    let result = match output {
        Some(path) => Line::of(style::STRONG, path.to_string_lossy()).plain(": "),
        None => Line::from("nothing was written; the result would be "),
    };
    let (verdict, fitness, reason) = outlook;
    let result = result.styled(style::of_verdict(verdict), fitness).plain(format!(": {reason}"));
    [result].into_iter().chain((!is_lossless).then(|| WARNING.into())).collect()
}
