//! An array of any size as a table: its last axis across, the others down, and beside each line
//! what the owning code knows it by.

use std::ops::Range;

use dumpview_formats::values::Reader;
use dumpview_formats::{
    Array, ArrayId, BlockKind, Dims, IndexBox, Layout, Value, ravel, text, unravel, volume,
};
use itertools::Itertools;

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, Grid, rect, scrolled, width_of};
use crate::command::{Command, Move, Outcome};
use crate::shared::{Message, Shared};
use crate::theme::{BAD, BOLD, DIM, PLAIN, REVERSED};
use crate::worker::Slot;

/// Lines and columns are fetched from a multiple of this on.
const PAGE: u64 = 16;
/// The titles above, and the two rows below that give the value in full.
const FRAME_ROWS: usize = 3;
/// Larger elements are not read.
const LARGEST_ELEMENT: u64 = 1 << 20;

#[derive(Clone, PartialEq)]
struct Wanted {
    array: ArrayId,
    lines: Range<u64>,
    columns: Range<u64>,
}

struct Page {
    titles: Vec<String>,
    identities: Vec<Vec<String>>,
    /// For each line, its values; none where they cannot be read.
    values: Vec<Vec<Option<Value>>>,
    cell_width: usize,
}

#[derive(Default)]
pub struct Values {
    top: u64,
    left: u64,
    page: Slot<Wanted, Page>,
}

/// The axes that run down the table, and the one that runs across.
fn split(dims: &[u64]) -> (&[u64], Option<u64>) {
    match dims {
        [down @ .., across] if !down.is_empty() => (down, Some(*across)),
        _ => (dims, None),
    }
}

/// How many lines and columns the table has.
fn extent(array: &Array) -> (u64, u64) {
    let (down, across) = split(&array.shape);
    (volume(down), across.unwrap_or(1))
}

fn cell_of(array: &Array, index: &[u64]) -> (u64, u64) {
    let (down, across) = split(index);
    (ravel(down, split(&array.shape).0), across.unwrap_or(0))
}

fn index_of(array: &Array, line: u64, column: u64) -> Dims {
    let (down, across) = split(&array.shape);
    unravel(line, down).into_iter().chain(across.map(|_| column)).collect()
}

/// A few neighbouring elements, decoded.
pub fn read_line(
    layout: &Layout,
    reader: &Reader,
    id: ArrayId,
    line: &IndexBox,
) -> Vec<Option<Value>> {
    let size = layout.arrays[id].element.size();
    if size > LARGEST_ELEMENT {
        return vec![
            Some(format!("({}, too large to show)", text::size(size)).into());
            line.volume() as usize
        ];
    }
    let slab = reader.read_box(id, line);
    let decoded = |(at, bytes)| (!slab.is_missing(at)).then(|| layout.decode(id, bytes));
    slab.elements().enumerate().map(decoded).collect()
}

fn cell_text(value: &Option<Value>) -> String {
    value.as_ref().map_or("missing".into(), words::brief)
}

fn identity(layout: &Layout, reader: &Reader, id: ArrayId, index: &[u64]) -> Vec<(String, String)> {
    let array = &layout.arrays[id];
    let Some(&row) = index.first() else { return Vec::new() };
    let mut identity = vec![("index".into(), split(index).0.iter().join(","))];
    if let Some((partition, position)) = array.partition().zip(array.block_holding(index)) {
        let block = partition.blocks[position];
        identity.push((partition.kind.noun().into(), block.id.to_string()));
        if partition.kind == BlockKind::Patch {
            identity.push((partition.row_noun.clone(), (row - block.first_row).to_string()));
        }
    }
    let known = layout.parsed.row_identity(reader, id, row).into_iter();
    identity.extend(known.map(|(name, value)| (name, words::brief(&value))));
    identity
}

fn read_page(layout: &Layout, Wanted { array: id, lines, columns }: Wanted) -> Page {
    let (array, reader) = (&layout.arrays[id], layout.reader());
    let mut extent = Dims::from_elem(1, array.shape.len());
    if let [_, .., across] = &mut extent[..] {
        *across = columns.end - columns.start;
    }
    let starts = lines.map(|line| index_of(array, line, columns.start)).collect_vec();
    let named = starts.iter().map(|start| identity(layout, &reader, id, start)).collect_vec();
    let titles = named.iter().flatten().map(|(name, _)| name.clone()).unique().collect_vec();
    let under = |row: &[(String, String)], title| {
        row.iter().find(|(name, _)| name == title).cloned().unwrap_or_default().1
    };
    let identities =
        named.iter().map(|row| titles.iter().map(|title| under(row, title)).collect()).collect();
    let values = starts
        .iter()
        .map(|start| read_line(layout, &reader, id, &IndexBox::new(start, &extent)))
        .collect_vec();
    let widest =
        values.iter().flatten().map(|value| width_of(&cell_text(value))).max().unwrap_or(0);
    let least = if array.element.number().is_some_and(|n| n.is_float()) { 11 } else { 5 };
    Page {
        identities,
        values,
        cell_width: widest.max(least).max(columns.end.to_string().len()),
        titles,
    }
}

/// Where the values begin, how wide each is with the gap before it, and how many fit.
fn measures(page: &Page, columns: u64, width: usize) -> (usize, usize, u64) {
    let grid = Grid { titles: &page.titles, rows: &page.identities, column: 0 };
    let cell = (page.cell_width + 2).min(width * 3 / 4).max(1);
    let spare = width.saturating_sub((cell * columns.min(3) as usize).min(width * 3 / 4));
    let ends = grid.columns(width).into_iter().map(|(_, start, width)| start + width + 1);
    let start = ends.filter(|&end| end <= spare).max().unwrap_or(0);
    (start, cell, ((width - start) / cell).max(1) as u64)
}

impl Values {
    fn shown(&self, shared: &Shared) -> Option<&(Wanted, Page)> {
        self.page.answered().filter(|(wanted, _)| Some(wanted.array) == shared.selection.array)
    }

    fn draw_readout(&self, shared: &Shared, array: &Array, canvas: &mut Canvas) -> Option<()> {
        let ((wanted, page), selection) = (self.shown(shared)?, &shared.selection);
        let (line, column) = cell_of(array, &selection.index);
        let line = line.checked_sub(wanted.lines.start)? as usize;
        let value =
            page.values.get(line)?.get(column.checked_sub(wanted.columns.start)? as usize)?;
        let value = value
            .as_ref()
            .map_or("is missing".into(), |value| format!("= {}", words::exact(value, array)));
        canvas.text(0, 0, &format!("{} {value}", words::index_text(&selection.index)), BOLD);

        let block = array.block_holding(&selection.index).map(|position| array.block(position));
        let named = page.titles.iter().zip(&page.identities[line]).skip(1);
        let mut facts = named
            .filter(|(_, words)| !words.is_empty())
            .map(|(name, words)| format!("{name} {words}"))
            .collect_vec();
        facts.extend(block.as_ref().and_then(|block| match block.writer {
            _ if array.chunks().is_some() || array.boxes().is_some() => {
                Some(array.block_name(block))
            }
            Some(rank) if array.block_kind().is_of_domain() => Some(format!("rank {rank}")),
            _ => None,
        }));
        facts.extend(block.is_none().then(|| match array.mapped() {
            Some(mapped) => format!("its values {}", mapped.words),
            None => "not stored".into(),
        }));
        canvas.text(0, 1, &facts.join(", "), PLAIN);
        Some(())
    }
}

impl Pane for Values {
    fn title(&self, shared: &Shared) -> String {
        words::array_title(shared)
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let Some((id, array)) = shared.array().filter(|(_, array)| array.elements() > 0) else {
            return;
        };
        let ((lines, columns), (line, column)) =
            (extent(array), cell_of(array, &shared.selection.index));
        let rows = room.height.saturating_sub(FRAME_ROWS).max(1);
        // After a jump, the value appears among its neighbours on both sides.
        if line.saturating_add(1) < self.top || line > self.top.saturating_add(rows as u64) {
            self.top = line.saturating_sub(rows as u64 / 2);
        }
        self.top = scrolled(self.top as usize, line as usize, lines as usize, rows) as u64;
        let page_from = |first: u64, count: usize, all: u64| {
            let start = first / PAGE * PAGE;
            start..start.saturating_add(PAGE + count as u64).min(all)
        };
        for _ in 0..2 {
            let fitting =
                self.shown(shared).map_or(1, |(_, page)| measures(page, columns, room.width).2);
            self.left =
                scrolled(self.left as usize, column as usize, columns as usize, fitting as usize)
                    as u64;
            let (lines, columns) =
                (page_from(self.top, rows, lines), page_from(self.left, room.width / 7, columns));
            let (wanted, document) =
                (Wanted { array: id, lines, columns }, shared.document.clone());
            // How many columns fit is known only from a page, so a new one is looked at again.
            if !self.page.want(&shared.workers, wanted, move |wanted, _| {
                Some(read_page(document.layout(), wanted))
            }) {
                break;
            }
            let values = self
                .page
                .latest()
                .into_iter()
                .flat_map(|page| page.values.iter().flatten().flatten());
            shared.saw(id, values.filter_map(Value::as_f64));
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        let Some((id, array)) = shared.array().filter(|(_, array)| array.elements() > 0) else {
            return Outcome::Done;
        };
        let ((lines, columns), (mut line, mut column)) =
            (extent(array), cell_of(array, &shared.selection.index));
        let rows = room.height.saturating_sub(FRAME_ROWS);
        match (command, self.shown(shared)) {
            (Command::Move(Move::Left), _) => column = column.saturating_sub(1),
            (Command::Move(Move::Right), _) => column += 1,
            (Command::Move(way), _) => {
                line = way.in_list(line as usize, lines as usize, rows) as u64
            }
            (Command::Click(spot), Some((_, page))) if (1..=rows).contains(&spot.row) => {
                let (start, cell, _) = measures(page, columns, room.width);
                line = self.top.saturating_add(spot.row as u64 - 1).min(lines - 1);
                column =
                    self.left.saturating_add((spot.column.saturating_sub(start) / cell) as u64);
            }
            (Command::Enter, _) => {}
            _ => return Outcome::Done,
        }
        let index = index_of(array, line, column);
        shared.select(|selection, layout| selection.select_element(layout, id, &index));
        match (command, shared.selection.bytes) {
            (Command::Enter, Some(_)) => shared.show(View::Structure, PaneId::Hex),
            (Command::Enter, None) => {
                shared.message = Message::plain("this value has no bytes in the file")
            }
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let Some((_, array)) = shared.array() else { return canvas.notice(words::NO_ARRAYS) };
        if array.elements() == 0 {
            return canvas.notice("This array has no elements.");
        }
        let Some((wanted, page)) = self.shown(shared) else { return canvas.notice("Reading…") };
        let (rows, columns) = (canvas.height().saturating_sub(FRAME_ROWS), extent(array).1);
        let (start, cell, fitting) = measures(page, columns, canvas.width());
        let cursor = cell_of(array, &shared.selection.index);
        let skipped =
            self.top.checked_sub(wanted.lines.start).map_or(usize::MAX, |lines| lines as usize);
        let identities = page.identities.iter().skip(skipped).take(rows).cloned().collect_vec();
        Grid { titles: &page.titles, rows: &identities, column: 0 }.draw(&mut canvas.part(rect(
            1,
            0,
            start.saturating_sub(1),
            rows + 1,
        )));

        for (place, column) in (self.left..columns).take(fitting as usize).enumerate() {
            let mut cells = canvas.part(rect(start + place * cell + 1, 0, cell - 1, rows + 1));
            let title = if array.shape.len() > 1 { column.to_string() } else { "value".into() };
            cells.text_before(cell - 1, 0, &title, DIM);
            for (row, line) in page.values.iter().skip(skipped).take(rows).enumerate() {
                let at = column.checked_sub(wanted.columns.start);
                let Some(value) = at.and_then(|at| line.get(at as usize)) else { continue };
                let style = match value.as_ref().map(Value::as_f64) {
                    None => BAD,
                    Some(Some(number)) if !number.is_finite() => {
                        cells.theme.badge(Some(dumpview_formats::Severity::Error))
                    }
                    Some(Some(0.0)) => DIM,
                    _ => PLAIN,
                };
                cells.text_before(cell - 1, row + 1, &cell_text(value), style);
                if (self.top + row as u64, column) == cursor {
                    cells.restyle(0, row + 1, cell, style.patch(REVERSED));
                }
            }
        }
        canvas.put(0, (cursor.0 - self.top) as usize + 1, '▸', BOLD);
        self.draw_readout(shared, array, &mut canvas.from(1, rows + 1));
    }
}
