//! The blocks of an array as a table that sorts by any column.

mod cells;

use dumpview_formats::ArrayId;

use cells::{Cells, Order};

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, Grid, rect, scrolled};
use crate::command::{Command, Move, Outcome};
use crate::overlay::PlanRequest;
use crate::shared::{Column, Shared};
use crate::theme::{ACCENT, BOLD, DIM, PLAIN, UNDERLINED};
use crate::worker::Slot;

/// The titles above, and the two rows of totals below.
const FRAME_ROWS: usize = 3;

type Question = (ArrayId, Option<(Column, bool)>, u64, Option<PlanRequest>);

#[derive(Default)]
pub struct Blocks {
    top: usize,
    column: usize,
    order: Slot<Question, Order>,
}

impl Blocks {
    /// The order of the rows, and the row of the selected block.
    fn shown(&self, shared: &Shared) -> Option<(&Order, usize)> {
        let (_, order) =
            self.order.answered().filter(|((id, ..), _)| Some(*id) == shared.selection.array)?;
        Some((order, shared.selection.block.map_or(0, |position| order.rows[position])))
    }

    /// The titles and the rows in view.
    fn texts(
        &self,
        shared: &Shared,
        cells: &Cells,
        order: &Order,
        rows: usize,
    ) -> (Vec<String>, Vec<Vec<String>>) {
        let columns = cells.columns();
        let title = |&column: &Column| match shared.settings.sort {
            Some((sorted, downwards)) if sorted == column => {
                format!("{}{}", cells.title(column), if downwards { '▾' } else { '▴' })
            }
            _ => cells.title(column),
        };
        let row = |&position: &usize| {
            columns.iter().map(|&column| cells.text(column, position)).collect()
        };
        (
            columns.iter().map(title).collect(),
            order.blocks.iter().skip(self.top).take(rows).map(row).collect(),
        )
    }
}

impl Pane for Blocks {
    fn title(&self, shared: &Shared) -> String {
        words::array_title(shared)
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let Some(cells) = Cells::of(shared) else { return };
        self.column = self.column.min(cells.columns().len() - 1);
        let plan = cells.overlay.as_ref().map(|overlay| overlay.request);
        let question = (cells.id, shared.settings.sort, shared.revision, plan);
        self.order.want(&shared.workers, question, move |(_, sort, ..), _| Some(cells.order(sort)));
        if let Some((order, cursor)) = self.shown(shared) {
            let rows = room.height.saturating_sub(FRAME_ROWS);
            let near = (self.top.saturating_sub(1)..=self.top + rows).contains(&cursor);
            let top = if near { self.top } else { cursor.saturating_sub(rows / 2) };
            self.top = scrolled(top, cursor, order.blocks.len(), rows);
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        let Some(cells) = Cells::of(shared) else { return Outcome::Done };
        let Some((order, cursor)) = self.order.fresh().and(self.shown(shared)) else {
            return Outcome::Wait;
        };
        let (columns, rows) = (cells.columns(), room.height.saturating_sub(FRAME_ROWS));
        let mut select = |row: usize| {
            if let Some(&position) = order.blocks.get(row) {
                shared
                    .select(|selection, layout| selection.select_block(layout, cells.id, position));
            }
        };
        match command {
            Command::Move(Move::Left) => self.column = self.column.saturating_sub(1),
            Command::Move(Move::Right) => self.column = (self.column + 1).min(columns.len() - 1),
            Command::Move(way) => select(way.in_list(cursor, order.blocks.len(), rows)),
            Command::Click(spot) if spot.row > 0 => {
                select(self.top + spot.row.min(rows).saturating_sub(1))
            }
            Command::Click(spot) => {
                let (titles, rows) = self.texts(shared, &cells, order, rows);
                let placed = Grid { titles: &titles, rows: &rows, column: self.column }
                    .columns(room.width.saturating_sub(2));
                self.column = placed
                    .iter()
                    .rfind(|(_, start, _)| start + 2 <= spot.column)
                    .map_or(0, |(column, ..)| *column);
                return self.command(Command::Sort, shared, room);
            }
            Command::Sort => {
                // Of these the greatest are the ones looked for.
                let column = columns[self.column];
                let first =
                    matches!(column, Column::State | Column::Nan | Column::Max | Column::Zeros);
                let again = shared.settings.sort == Some((column, first));
                shared.settings.sort = Some((column, first != again));
            }
            Command::Enter => shared.show(View::Values, PaneId::Values),
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let Some(cells) = Cells::of(shared) else { return canvas.notice(words::NO_ARRAYS) };
        let Some((order, cursor)) = self.shown(shared) else { return canvas.notice("Sorting…") };
        let height = canvas.height().saturating_sub(FRAME_ROWS);
        let (titles, rows) = self.texts(shared, &cells, order, height);
        let grid = Grid { titles: &titles, rows: &rows, column: self.column };
        let mut table = canvas.part(rect(2, 0, canvas.width(), height + 1));
        grid.draw(&mut table);
        if let Some(&(_, start, width)) =
            grid.columns(table.width()).iter().find(|(column, ..)| *column == self.column)
        {
            table.restyle(
                start,
                0,
                width,
                ACCENT.patch(UNDERLINED).remove_modifier(DIM.add_modifier),
            );
        }
        for (row, &position) in order.blocks.iter().skip(self.top).take(height).enumerate() {
            canvas.mark(0, row + 1, cells.health(position).severity());
        }
        if !rows.is_empty() {
            canvas.from(1, 1).highlight(cursor - self.top);
        }
        canvas.text(1, height + 1, &order.trouble, BOLD);
        let at = canvas.text(1, height + 2, &order.storage, PLAIN);
        let more = match &cells.overlay {
            Some(overlay) => {
                format!("plan {}: imbalance {:.2}", overlay.request, overlay.balance.imbalance())
            }
            None if shared.assessment.stats.is_empty() && !shared.assessment.is_deep() => {
                "c adds min, max and NaN".into()
            }
            None => String::new(),
        };
        canvas.text(at + 3, height + 2, &more, DIM);
    }
}
