//! All fields of the selected particle or cell, beside the view.

use std::sync::Arc;

use dumpview_engine::picture::{Card as Content, Cards, Entry};
use dumpview_formats::{ArrayId, Dims, Severity, Value, text};
use ratatui::text::{Line, Span};

use super::{Pane, Room, words};
use crate::canvas::{Canvas, rect, scrolled, tail, width_of};
use crate::command::{Command, Move, Outcome};
use crate::shared::Shared;
use crate::theme::{ACCENT, BAD, DIM, PLAIN};
use crate::worker::Slot;

#[derive(Default)]
pub struct Card {
    cards: Slot<ArrayId, Arc<Cards>>,
    content: Slot<(ArrayId, Dims), Content>,
    /// The entry under the cursor.
    cursor: usize,
    top: usize,
}

/// Whether an entry is that of the selected array; of a mesh's, that of the selected component.
fn is_selected(entry: &Entry, shared: &Shared) -> bool {
    entry.element.as_ref().is_some_and(|(id, index)| {
        Some(*id) == shared.selection.array
            && (entry.values.len() > 1 || *index == shared.selection.index)
    })
}

/// The lines of each entry. Values wrap between each other, never within one.
fn lines(content: &Content, shared: &Shared, width: usize) -> Vec<Vec<Line<'static>>> {
    let widest = content.entries.iter().map(|entry| width_of(&entry.name)).max().unwrap_or(0);
    let indent = widest.min(width * 2 / 5) + 1;
    let of_entry = |entry: &Entry| {
        let name = tail(&entry.name, indent - 1);
        let style = if is_selected(entry, shared) { ACCENT } else { DIM };
        let padding = " ".repeat(indent.saturating_sub(width_of(&name)));
        let mut lines = vec![Line::from(Span::styled(name + &padding, style))];
        let values = entry.values.iter().map(|value| match value {
            None => Span::styled("missing", BAD),
            Some(value) if value.as_f64().is_some_and(|number| !number.is_finite()) => {
                Span::styled(words::brief(value), shared.theme.badge(Some(Severity::Error)))
            }
            Some(value) => Span::styled(words::brief(value), PLAIN),
        });
        let rest =
            [entry.is_cut.then_some("…"), Some(&*entry.unit).filter(|unit| !unit.is_empty())];
        let rest = rest.into_iter().flatten().map(|words| Span::styled(words::unit(words), DIM));
        for span in values.chain(rest) {
            let used = lines.last().map_or(0, Line::width);
            if used > indent && used + 1 + width_of(&span.content) > width {
                lines.push(" ".repeat(indent).into());
            }
            lines
                .last_mut()
                .into_iter()
                .for_each(|line| line.spans.extend([" ".into(), span.clone()]));
        }
        lines
    };
    let more = (content.left_out > 0)
        .then(|| format!("and {}", text::counted(content.left_out, "more field")));
    content
        .entries
        .iter()
        .map(of_entry)
        .chain(more.map(|more| vec![Span::styled(more, DIM).into()]))
        .collect()
}

/// The rows that are left for the entries.
fn rows_for(content: &Content, height: usize) -> usize {
    height.saturating_sub(content.has_velocities.into())
}

impl Card {
    /// The rows that each entry begins on, and the end of the last.
    fn starts(&self, shared: &Shared, room: Room) -> Vec<usize> {
        let entries = self
            .content
            .latest()
            .map(|content| lines(content, shared, room.width.saturating_sub(1)));
        let heights = entries.into_iter().flatten().map(|lines| lines.len());
        heights.fold(vec![0], |mut starts, height| {
            starts.push(starts[starts.len() - 1] + height);
            starts
        })
    }
}

impl Pane for Card {
    fn title(&self, _: &Shared) -> String {
        self.content.latest().map_or("all fields".into(), |content| content.title.clone())
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let Some((id, _)) = shared.array().filter(|(_, array)| array.elements() > 0) else {
            return;
        };
        let document = shared.document.clone();
        self.cards.want(&shared.workers, id, move |id, _| {
            Some(Arc::new(Cards::new(document.layout(), id)))
        });
        let Some(cards) = self.cards.fresh().cloned() else { return };
        let (document, question) = (shared.document.clone(), (id, shared.selection.index.clone()));
        let arrived = self.content.want(&shared.workers, question, move |(_, index), _| {
            Some(cards.at(document.layout(), &index))
        });
        let Some(content) = self.content.latest() else { return };
        if arrived {
            let selected = content.entries.iter().position(|entry| is_selected(entry, shared));
            self.cursor = selected.unwrap_or(0);
            for entry in &content.entries {
                let values = entry.values.iter().flatten().filter_map(Value::as_f64);
                entry.element.iter().for_each(|(id, _)| shared.saw(*id, values.clone()));
            }
        }
        let starts = self.starts(shared, room);
        let rows = starts[starts.len() - 1];
        for row in
            [starts.get(self.cursor + 1).map(|next| next - 1), starts.get(self.cursor).copied()]
        {
            self.top = scrolled(self.top, row.unwrap_or(0), rows, rows_for(content, room.height));
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        if shared.array().is_none_or(|(_, array)| array.elements() == 0) {
            return Outcome::Done;
        }
        let Some(content) = self.cards.fresh().and(self.content.fresh()) else {
            return Outcome::Wait;
        };
        let count = content.entries.len();
        match command {
            Command::Move(Move::Left) => shared.settings.focus = shared.settings.view.panes()[0],
            Command::Move(way) => self.cursor = way.in_list(self.cursor, count, room.height / 2),
            Command::Click(spot) => {
                let after = self
                    .starts(shared, room)
                    .partition_point(|&start| start <= self.top + spot.row);
                self.cursor = after.min(count).saturating_sub(1);
            }
            Command::Enter => {
                if let Some((id, index)) =
                    content.entries.get(self.cursor).and_then(|entry| entry.element.as_ref())
                {
                    shared.select(|selection, layout| selection.select_element(layout, *id, index));
                    shared.settings.focus = shared.settings.view.panes()[0];
                }
            }
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        if shared.array().is_none_or(|(_, array)| array.elements() == 0) {
            return canvas.notice("No particle or cell is selected.");
        }
        let Some(content) = self.content.latest() else { return canvas.notice("Reading…") };
        let entries = lines(content, shared, canvas.width().saturating_sub(1));
        if content.has_velocities {
            let last = canvas.height().saturating_sub(1);
            let at = canvas.text(1, last, "v", ACCENT);
            canvas.text(at + 1, last, "plots its velocity distribution", DIM);
        }
        let canvas =
            &mut canvas.part(rect(0, 0, canvas.width(), rows_for(content, canvas.height())));
        canvas.from(1, 0).lines(0, entries.iter().flatten().skip(self.top));
        let rows_of = |entries: &[Vec<Line>]| entries.iter().map(Vec::len).sum::<usize>();
        if canvas.focused {
            canvas.highlight(
                rows_of(&entries[..self.cursor.min(entries.len())]).saturating_sub(self.top),
            );
        }
        if rows_of(&entries) > self.top + canvas.height() {
            canvas.text_before(canvas.width(), canvas.height().saturating_sub(1), " ↓", DIM);
        }
    }
}
