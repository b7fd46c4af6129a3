//! What the user is told: warnings, and what was written.

use std::collections::BTreeSet;

use dumpview_cli::Context;
use dumpview_formats::text;
use itertools::Itertools;
use serde::Serialize;

use super::Job;
use super::compare::describe;
use super::outline::{Outline, Route, group_of, shown};
use super::survey::Surveyed;
use crate::h5::Kind;

const MAX_SHOWN_WARNINGS: usize = 20;

#[derive(Default, Serialize)]
pub struct Summary {
    pub path: String,
    pub size: u64,
    pub inputs: usize,
    pub appended: bool,
    pub datasets: usize,
    pub keys: usize,
    pub value_bytes: u64,
    pub chunks: u64,
    pub chunks_passed: u64,
    pub ranks: usize,
    pub seconds: f64,
    pub warnings: Vec<String>,
}

impl Summary {
    pub fn print(&self, quiet: bool, context: &Context) {
        for warning in self.warnings.iter().take(MAX_SHOWN_WARNINGS) {
            context.out.tell(&format!("warning: {warning}"));
        }
        if let more @ 1.. = self.warnings.len().saturating_sub(MAX_SHOWN_WARNINGS) {
            context
                .out
                .tell(&format!("{}; --json lists them all", text::counted(more, "more warning")));
        }
        if context.common.json {
            context.out.json(self);
        } else if !quiet {
            self.lines().into_iter().for_each(|line| context.out.line(line));
        }
    }

    fn lines(&self) -> Vec<String> {
        let verb = if self.appended { "appended" } else { "joined" };
        let (inputs, ranks) =
            (text::counted(self.inputs, "file"), text::counted(self.ranks, "rank"));
        let keys =
            (self.keys > 0).then(|| format!(" ({})", text::counted(self.keys, "partition key")));
        let datasets = text::counted(self.datasets, "dataset") + &keys.unwrap_or_default();
        let (values, size) = (text::size(self.value_bytes), text::size(self.size));
        let mut lines = vec![
            format!("{}: {verb} {inputs} in {:.1} s on {ranks}", self.path, self.seconds),
            format!("  {datasets}, {values} of values, {size} on disk"),
        ];
        if self.chunks_passed > 0 {
            let (passed, chunks) =
                (text::count(self.chunks_passed), text::counted(self.chunks, "chunk"));
            lines.push(format!("  {passed} of {chunks} passed through as they were stored"));
        }
        lines
    }
}

/// What the inputs hold that the output will not have as the user may expect.
pub fn warnings(outline: &Outline, surveys: &[Surveyed], job: &Job) -> Vec<String> {
    let mut warnings = surveys.iter().flat_map(|survey| survey.warnings.clone()).collect_vec();
    let differing =
        surveys.iter().flat_map(|survey| &survey.differing).unique().take(4).collect_vec();
    if !differing.is_empty() {
        let more = if differing.len() > 3 { " and more" } else { "" };
        let names = differing.iter().take(3).join(", ");
        warnings
            .push(format!("the inputs differ in {names}{more}; the output has the earliest value"));
    }
    let links = outline.entries.iter().filter(|entry| matches!(entry.kind, Kind::ExternalLink(..)));
    warnings.extend(links.map(|link| {
        format!(
            "{} is {}; it stays a link, and is not followed",
            shown(&link.path),
            describe(&link.kind)
        )
    }));
    warnings.extend(about_keys(outline, job));
    warnings
}

fn about_keys(outline: &Outline, job: &Job) -> Option<String> {
    let joined = || outline.datasets.iter().filter(|model| model.route != Route::Single);
    let Some(name) = &job.args.key else {
        let key =
            joined().find(|model| model.path.ends_with(b".seq")).filter(|_| job.paths.len() > 1)?;
        return Some(format!(
            "{} is joined as it is; as a partition key, it will repeat",
            key.name()
        ));
    };
    let mut groups: BTreeSet<_> = joined().map(|model| group_of(&model.path)).collect();
    for key in joined().filter(|model| model.is_key()) {
        groups.remove(group_of(&key.path));
    }
    let names = text::some_of(groups.iter().map(|group| shown(group)), 3);
    (!groups.is_empty()).then(|| format!("there is no {name} in {names}, so no key is added there"))
}
