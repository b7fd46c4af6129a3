//! `dumpview seal DIR`.

use std::borrow::Cow;
use std::path::Path;

use dumpview_engine::inventory::{self, Fate, Handled, Plan, Policy, Sealer};
use dumpview_engine::{Depth, OpenOptions, Verdict};
use dumpview_formats::{Severity, text};
use itertools::Itertools;
use serde::Serialize;

use super::SealJson;
use crate::output::{Line, report, style};
use crate::{Context, Failure, Outcome, Status};

#[derive(Serialize)]
struct HandledJson<'a> {
    #[serde(flatten)]
    checked: Option<SealJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    state: &'a str,
    reason: Option<&'a str>,
}

/// What there is to do in a folder, which must have a file.
pub fn plan(folder: &Path, policy: Policy, context: &Context) -> Result<Plan, Failure> {
    let plan = Plan::of(folder, policy, &context.threads).map_err(|error| {
        Failure::at(
            &inventory::path_for(folder),
            format!("it {error}; --force seals the folder anew"),
        )
    })?;
    if plan.is_empty() {
        Err(Failure::at(folder, "there is no file in this folder"))
    } else {
        Ok(plan)
    }
}

/// Seals what is new, and tells of each file that was not simply kept.
pub fn seal(plan: Plan, context: &Context) -> Outcome {
    let target = inventory::path_for(plan.folder());
    let output = context
        .create_as(&target, &[] as &[&Path], true)
        .map_err(|error| Failure::at(&target, error))?;
    let sealer = Sealer {
        // A folder has files of every kind.
        opening: &OpenOptions { format: None, ..context.opening_below(&[plan.folder()]) },
        options: &context.checking(Depth::Deep),
        threads: &context.threads,
    };
    let mut states = Vec::new();
    let listed = sealer.run(plan, context.runner(), output, |handled| {
        states.push(state(&handled.fate));
        print(&handled, context);
    })?;
    let listed = listed.map_err(|error| Failure::at(&target, error))?;
    if !context.common.json {
        let counts = states.iter().sorted().dedup_with_count();
        let counts = counts.map(|(count, (_, state))| format!("{} {state}", text::count(count)));
        let files = text::counted(listed, "file");
        let summary = format!("{} lists {files}: {}", target.display(), counts.format(", "));
        context.out.line(Line::of(style::STRONG, summary));
    }
    Ok(states.into_iter().map(|(status, _)| status).max().unwrap_or(Status::Good))
}

fn state(fate: &Fate) -> (Status, &'static str) {
    match fate {
        Fate::Kept => (Status::Good, "unchanged"),
        Fate::New => (Status::Good, "sealed"),
        Fate::Renewed(_) => (Status::Good, "resealed"),
        Fate::Forgotten => (Status::Good, "forgotten"),
        Fate::OwnOutput => (Status::Good, "skipped"),
        Fate::Damaged => (Status::Bad, "damaged"),
        Fate::Changed(_) => (Status::Bad, "changed"),
        Fate::Missing => (Status::Bad, "missing"),
        Fate::Unsteady(_) => (Status::Inconclusive, "unsteady"),
        Fate::Failed(_) => (Status::Failed, "failed"),
    }
}

fn print(Handled { path, fate, checked }: &Handled, context: &Context) {
    let (status, state) = state(fate);
    let (reason, advice) = match fate {
        Fate::Kept | Fate::New | Fate::Forgotten => (None, ""),
        Fate::Renewed(reason) | Fate::Failed(reason) => (Some(&reason[..]), ""),
        Fate::Unsteady(reason) => (Some(*reason), ""),
        Fate::OwnOutput => (Some("this command's output goes to it"), ""),
        Fate::Damaged => (Some("it is listed as it is, and has no seal of its own"), ""),
        Fate::Changed(reason) => (Some(&reason[..]), "; restore it, or accept that with --force"),
        Fate::Missing => {
            (Some("it was sealed"), "; restore it, or accept that with --forget-missing")
        }
    };
    if context.common.json {
        let has_seal = matches!(fate, Fate::Kept | Fate::New | Fate::Renewed(_));
        let checked = checked.as_ref().map(|(report, seal)| SealJson::new(report, seal, has_seal));
        let path = checked.is_none().then(|| path.to_string_lossy());
        context.out.json(&HandledJson { checked, path, state, reason });
    } else if *fate != Fate::Kept {
        let colour = match status {
            Status::Good => Verdict::Ok,
            Status::Bad => Verdict::Damaged,
            Status::Inconclusive | Status::Failed => Verdict::Inconclusive,
        };
        let reason = reason.map_or(String::new(), |reason| format!(": {reason}{advice}"));
        let line =
            Line::from(format!("{}: ", path.display())).styled(style::of_verdict(colour), state);
        context.out.line(line.plain(reason));
        context
            .out
            .lines(checked.iter().flat_map(|(it, _)| report::details(it, Severity::Warning)));
    }
}
