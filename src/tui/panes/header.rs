//! The two top lines: the verdict, which is always in sight, and the names of the views.

use dumpview_engine::Verdict;
use dumpview_engine::work::Control;
use dumpview_formats::{Identity, Severity, text};
use itertools::Itertools;
use ratatui::layout::Position;

use super::words;
use crate::areas::View;
use crate::canvas::{Canvas, tail, width_of};
use crate::shared::Shared;
use crate::theme::{ACCENT, BAD, BOLD, DIM, PLAIN, UNDERLINED};

const BAR: usize = 10;

pub fn draw(shared: &Shared, deep_check: Option<&Control>, canvas: &mut Canvas) {
    let report = &shared.assessment.report;
    let verdict = format!(" {} ", report.verdict().name().to_uppercase());
    // A deep check has weighed it.
    let sighting = shared.sighting.filter(|_| !shared.assessment.is_deep());
    let is_in_doubt = sighting.is_some_and(|(severity, _)| severity > Severity::Note);
    let colour = report.verdict().max(if is_in_doubt { Verdict::Suspect } else { Verdict::Ok });
    let mut at = canvas.text(0, 0, &verdict, canvas.theme.verdict(colour)) + 1;
    at = match deep_check {
        Some(control) => {
            let filled = (words::progress(control).unwrap_or(0.0) * BAR as f64) as usize;
            let bar = "█".repeat(filled) + &"░".repeat(BAR - filled);
            canvas.text(
                at,
                0,
                &format!("{bar} {}", words::under_way("deep check", control)),
                ACCENT,
            )
        }
        None => canvas.text(at, 0, &format!("{} check", report.depth.name()), DIM),
    };
    if let Some((_, what)) = sighting {
        at = canvas.text(
            at,
            0,
            &format!(", but {what} was seen"),
            if is_in_doubt { BAD } else { DIM },
        );
    }
    at += 2;
    at =
        canvas.text(at, 0, &tail(&shared.document.name(), canvas.width().saturating_sub(at)), BOLD);

    let summary = &shared.layout().summary;
    let kind = Some(summary.kind.clone());
    let size = Some(text::size(report.size));
    let facts = match crate::iterations::words(shared) {
        Some(iteration) => [kind, size, Some(iteration)],
        None => [kind, moment(&summary.identity), size],
    };
    let shortened = (0..facts.len()).map(|left_out| facts[left_out..].iter().flatten().join(" · "));
    if let Some(facts) = { shortened }.find(|facts| at + 2 + width_of(facts) <= canvas.width()) {
        canvas.text_before(canvas.width(), 0, &facts, PLAIN);
    }

    for (view, start, name) in tabs(shared, canvas.width()) {
        let style = if view == shared.settings.view { ACCENT.patch(UNDERLINED) } else { PLAIN };
        let at = canvas.text(start, 1, &(view as usize + 1).to_string(), BOLD);
        canvas.text(at + 1, 1, &name, style);
    }
}

fn moment(identity: &Identity) -> Option<String> {
    let time = identity.time.map(|time| format!("t = {}", text::short_float(time)));
    time.or(identity.step.map(|step| format!("step {}", text::count(step))))
}

/// Each view with its column and its name. Where room is short only the present one is named.
fn tabs(shared: &Shared, width: usize) -> Vec<(View, usize, String)> {
    let (mut next, roomy) = (1, width >= 76);
    let tab = |view: View| {
        let name = match (view, shared.findings().len()) {
            _ if !roomy && view != shared.settings.view => String::new(),
            (View::Findings, count @ 1..) => format!("{} ({count})", view.name()),
            _ => view.name().into(),
        };
        let start = next;
        next += name.len() + if name.is_empty() { 2 } else { 4 };
        (view, start, name)
    };
    View::ALL.map(tab).into()
}

/// The view whose name lies at a place on the screen.
pub fn view_at(shared: &Shared, width: usize, at: Position) -> Option<View> {
    let hit = |(_, start, name): &(View, usize, String)| {
        at.y == 1 && (*start..start + name.len() + 2).contains(&at.x.into())
    };
    tabs(shared, width).into_iter().find(hit).map(|(view, ..)| view)
}
