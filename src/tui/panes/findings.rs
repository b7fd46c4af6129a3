//! What is wrong: the list of findings, and the chosen one in full.

use dumpview_engine::Depth;
use dumpview_formats::{Finding, text};
use ratatui::layout::Size;
use ratatui::text::{Line, Span};

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, labelled, rect, scrolled, wrapped};
use crate::command::{Command, Move, Outcome, Way};
use crate::shared::Shared;
use crate::theme::{BOLD, DIM, GOOD, PLAIN};

const INDENT: usize = 8;

#[derive(Default)]
pub struct Findings {
    top: usize,
    /// How far the text of the chosen finding is scrolled.
    text_top: usize,
}

/// The rows of the list, with the line below it. A single finding needs no list.
fn list_rows(shared: &Shared, screen_width: usize) -> usize {
    match shared.findings().len() {
        0 | 1 => 0,
        count => count.min(if screen_width < 120 { 4 } else { 8 }) + 1,
    }
}

/// The rows that the pane needs to show everything.
pub fn rows_needed(shared: &Shared, screen: Size) -> usize {
    list_rows(shared, screen.width.into()) + account(shared, screen.width.into()).len()
}

fn chosen(shared: &Shared) -> (usize, usize) {
    shared.finding.unwrap_or_default()
}

fn account(shared: &Shared, width: usize) -> Vec<Line<'static>> {
    let (report, width) = (&shared.assessment.report, width.saturating_sub(2));
    let (number, place) = chosen(shared);
    let mut lines = match (report.findings.get(number), report.depth) {
        (Some(finding), _) => in_full(shared, finding, place, width),
        (None, _) if !report.unchecked.is_empty() => {
            wrapped("Nothing wrong was found in what could be checked.", width, BOLD)
        }
        (None, Depth::Quick) => wrapped("The quick check found nothing wrong.", width, GOOD),
        (None, Depth::Deep) => wrapped("The deep check found nothing wrong.", width, GOOD),
    };
    for unchecked in report.unchecked.iter().take(20) {
        lines.extend(labelled("unchecked", unchecked, INDENT, width));
    }
    if report.depth == Depth::Quick && report.verdict() < dumpview_engine::Verdict::Damaged {
        let advice = "Only the metadata has been checked. Press c to check every value too.";
        lines.extend(wrapped(advice, width, DIM));
    }
    lines
}

fn in_full(shared: &Shared, finding: &Finding, place: usize, width: usize) -> Vec<Line<'static>> {
    let mut lines = labelled(finding.severity.name(), &finding.message, INDENT, width);
    lines.iter_mut().for_each(|line| line.spans[1].style = BOLD);
    let badge = Span::styled(finding.severity.name(), shared.theme.badge(Some(finding.severity)));
    let gap = " ".repeat(INDENT - badge.width()).into();
    lines[0].spans.splice(..1, [badge, gap]);

    let place_text = finding.places().get(place).map(|&bytes| match finding.places().len() {
        1 => words::sized(bytes, shared.layout()),
        places => format!(
            "{}, place {} of {places} (← →)",
            words::sized(bytes, shared.layout()),
            place + 1
        ),
    });
    let repeats = format!("{} of this kind", text::counted(finding.repeats, "more finding"));
    let rows = [
        ("lost", finding.lost.clone()),
        ("next", Some(finding.remedy.words().into())),
        ("where", place_text),
        ("arrays", (!finding.arrays.is_empty()).then(|| text::some_of(&finding.arrays, 5))),
        ("also", (finding.repeats > 0).then_some(repeats)),
    ];
    for (label, words) in rows {
        lines.extend(words.iter().flat_map(|words| labelled(label, words, INDENT, width)));
    }
    lines
}

impl Pane for Findings {
    fn title(&self, shared: &Shared) -> String {
        let (number, count) = (chosen(shared).0, shared.findings().len());
        match shared.findings().get(number) {
            Some(finding) => format!("Finding {} of {count}: {}", number + 1, finding.code.id),
            None => "No findings".into(),
        }
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let rows = list_rows(shared, room.width).saturating_sub(1);
        self.top = scrolled(self.top, chosen(shared).0, shared.findings().len(), rows);
        let room_for_text = room.height.saturating_sub(list_rows(shared, room.width));
        self.text_top =
            self.text_top.min(account(shared, room.width).len().saturating_sub(room_for_text));
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        let ((number, place), count) = (chosen(shared), shared.findings().len());
        let places =
            shared.findings().get(number).map_or(1, |finding| finding.places().len().max(1));
        match command {
            Command::Move(Move::Left) => {
                shared.select_finding(number, Way::Back.around(place, places))
            }
            Command::Move(Move::Right) => {
                shared.select_finding(number, Way::On.around(place, places))
            }
            Command::Move(way @ (Move::PageUp | Move::PageDown)) => {
                self.text_top = way.in_list(self.text_top, usize::MAX, room.height / 2);
            }
            Command::Move(way) => {
                shared.select_finding(way.in_list(number, count, 1), 0);
                self.text_top = 0;
            }
            Command::Click(spot) if spot.row + 1 < list_rows(shared, room.width) => {
                shared.select_finding(self.top + spot.row, 0);
            }
            Command::Enter if count > 0 => {
                shared.select_finding(number, place);
                shared.show(View::Structure, PaneId::Tree);
            }
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let rows = list_rows(shared, canvas.width());
        let mut list = canvas.part(rect(0, 0, canvas.width(), rows.saturating_sub(1)));
        for (row, finding) in
            shared.findings().iter().skip(self.top).take(list.height()).enumerate()
        {
            list.mark(1, row, Some(finding.severity));
            list.text(3, row, &finding.message, PLAIN);
        }
        list.highlight(chosen(shared).0 - self.top);
        let lines = account(shared, canvas.width());
        canvas.from(1, rows).lines(0, lines.iter().skip(self.text_top));
        if lines.len() > self.text_top + canvas.height().saturating_sub(rows) {
            canvas.text_before(canvas.width(), canvas.height().saturating_sub(1), " PgDn ↓", DIM);
        }
    }
}
