//! The blocks of an array as a table that sorts by any column.

use std::sync::Arc;

use dumpview_engine::picture::Health;
use dumpview_formats::{Array, ArrayId, Value, text};
use itertools::Itertools;

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, Grid, rect, scrolled};
use crate::command::{Command, Move, Outcome};
use crate::document::{Assessment, Document};
use crate::overlay::{Overlay, PlanRequest};
use crate::shared::Shared;
use crate::theme::{ACCENT, BOLD, DIM, PLAIN, UNDERLINED};
use crate::worker::Slot;

/// The titles above, and the two rows of totals below.
const FRAME_ROWS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Id,
    Place,
    Rank,
    Reader,
    State,
    Count,
    Nan,
    Min,
    Max,
    Zeros,
    Bytes,
    Offset,
}

/// All that the cells come from. None of it needs reading.
struct Cells {
    document: Arc<Document>,
    assessment: Arc<Assessment>,
    overlay: Option<Arc<Overlay>>,
    id: ArrayId,
}

impl Cells {
    fn of(shared: &Shared) -> Option<Self> {
        let (document, assessment) = (shared.document.clone(), shared.assessment.clone());
        Some(Cells {
            document,
            assessment,
            overlay: shared.overlay().cloned(),
            id: shared.selection.array?,
        })
    }

    fn array(&self) -> &Array {
        &self.document.layout().arrays[self.id]
    }

    fn columns(&self) -> Vec<Column> {
        use Column::*;
        let array = self.array();
        let wanted = |column: &Column| match column {
            Place => array.chunks().is_some(),
            Rank => array.partition().is_some_and(|partition| partition.part_noun != "rank"),
            Reader => self.overlay.is_some(),
            Count => array.chunks().is_none(),
            Nan | Min | Max | Zeros => self.assessment.stats.contains_key(&self.id),
            _ => true,
        };
        [Id, Place, Rank, Reader, State, Count, Nan, Min, Max, Zeros, Bytes, Offset]
            .into_iter()
            .filter(wanted)
            .collect()
    }

    fn title(&self, column: Column) -> String {
        match column {
            Column::Id => self.array().block_noun().into(),
            Column::Count => {
                text::plural(self.array().partition().map_or("row", |parts| &parts.row_noun))
            }
            Column::Place => "index".into(),
            Column::Nan => "NaN".into(),
            _ => format!("{column:?}").to_lowercase(),
        }
    }

    fn health(&self, position: usize) -> Health {
        self.assessment.damage.of_block(self.array(), position)
    }

    /// What a cell is sorted by.
    fn value(&self, column: Column, position: usize) -> Value {
        let block = self.array().block(position);
        let stats =
            self.assessment.stats.get(&self.id).and_then(|stats| stats.blocks.get(position));
        let stats = stats.filter(|stats| stats.count > 0);
        let extremes = || stats.and_then(|stats| stats.extremes());
        match column {
            Column::Id | Column::Place => block.id.into(),
            Column::Rank => block.writer.into(),
            Column::Reader => {
                self.overlay.as_ref().and_then(|plan| plan.reader_of(position)).into()
            }
            Column::State => (self.health(position) as u8).into(),
            Column::Count => block.extent.first().copied().unwrap_or(1).into(),
            Column::Nan => stats.map(|stats| stats.nan as u64).into(),
            Column::Zeros => stats.map(|stats| stats.zeros as u64).into(),
            Column::Min => extremes().map(|(min, _)| min).into(),
            Column::Max => extremes().map(|(_, max)| max).into(),
            Column::Bytes => block.bytes.len().into(),
            Column::Offset => block.bytes.start.into(),
        }
    }

    fn text(&self, column: Column, position: usize) -> String {
        match (column, self.value(column, position), &self.overlay) {
            (Column::Place, ..) => self.array().block(position).slice_text(),
            (Column::State, ..) => self.health(position).name().into(),
            (Column::Reader, _, Some(overlay)) => overlay.label(position),
            (_, Value::Null, _) => "-".into(),
            (
                Column::Count | Column::Nan | Column::Zeros | Column::Bytes | Column::Offset,
                Value::Int(number),
                _,
            ) => text::count(number),
            (_, value, _) => words::brief(&value),
        }
    }

    fn order(&self, sort: Option<(Column, bool)>) -> Order {
        let mut blocks = (0..self.array().block_count()).collect_vec();
        if let Some((column, downwards)) = sort {
            let sign = if downwards { -1.0 } else { 1.0 };
            let key = |&at: &usize| {
                self.value(column, at).as_f64().map_or(f64::INFINITY, |key| sign * key)
            };
            let keys = blocks.iter().map(key).collect_vec();
            blocks.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        }
        let mut rows = vec![0; blocks.len()];
        blocks.iter().enumerate().for_each(|(row, &position)| rows[position] = row);
        Order { blocks, rows, storage: words::storage(self.array()), trouble: self.trouble() }
    }

    /// Names the blocks that are not sound.
    fn trouble(&self) -> String {
        let array = self.array();
        let unsound = (0..array.block_count())
            .map(|at| (self.health(at), at))
            .filter(|(health, _)| *health > Health::Sound);
        let groups = unsound.into_group_map().into_iter().sorted().rev();
        let mut parts = groups
            .map(|(health, positions)| {
                let ids = positions.into_iter().map(|position| array.block(position).id);
                format!("{}: {}", health.name(), text::numbered(array.block_noun(), ids))
            })
            .collect_vec();
        let lost = array
            .chunks()
            .iter()
            .flat_map(|chunks| &chunks.lost)
            .fold(0u64, |sum, run| sum.saturating_add(run.end - run.start));
        parts.extend(
            (lost > 0).then(|| format!("lost with their index: {}", text::counted(lost, "chunk"))),
        );
        parts.join("; ")
    }
}

struct Order {
    /// The block in each row.
    blocks: Vec<usize>,
    /// The row of each block.
    rows: Vec<usize>,
    storage: String,
    trouble: String,
}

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
            None if shared.assessment.stats.is_empty() => "c adds min, max and NaN".into(),
            None => String::new(),
        };
        canvas.text(at + 3, height + 2, &more, DIM);
    }
}
