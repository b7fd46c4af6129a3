//! The list of arrays, beside the views that show one.

use dumpview_formats::text;

use super::{Pane, Room};
use crate::canvas::{Canvas, scrolled, tail};
use crate::command::{Command, Move, Outcome};
use crate::shared::Shared;
use crate::theme::PLAIN;

#[derive(Default)]
pub struct Arrays {
    top: usize,
}

impl Pane for Arrays {
    fn title(&self, shared: &Shared) -> String {
        text::counted(shared.layout().arrays.len(), "array")
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let cursor = shared.selection.array.unwrap_or(0);
        self.top = scrolled(self.top, cursor, shared.layout().arrays.len(), room.height);
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        let Some(cursor) = shared.selection.array else { return Outcome::Done };
        let count = shared.layout().arrays.len();
        let chosen = match command {
            Command::Enter | Command::Move(Move::Right) => {
                shared.settings.focus = shared.settings.view.panes()[0];
                return Outcome::Done;
            }
            Command::Move(way) => way.in_list(cursor, count, room.height),
            Command::Click(spot) => (self.top + spot.row).min(count - 1),
            _ => return Outcome::Done,
        };
        shared.select(|selection, layout| selection.select_array(layout, chosen));
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let arrays = shared.layout().arrays.iter().skip(self.top).take(canvas.height());
        for (row, array) in arrays.enumerate() {
            canvas.mark(0, row, shared.assessment.severity_of_array(array));
            canvas.text(2, row, &tail(&array.path, canvas.width().saturating_sub(2)), PLAIN);
        }
        if let Some(cursor) = shared.selection.array {
            canvas.from(1, 0).highlight(cursor - self.top);
        }
    }
}
