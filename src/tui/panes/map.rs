//! The file as a map of lines, each cell an equal stretch of bytes.

use dumpview_engine::picture::{FileMap, MapStretch};
use dumpview_formats::{ByteRange, text};
use itertools::Itertools;

use super::strip::{Colouring, Feature};
use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, tail, width_of};
use crate::command::{Command, Outcome, Spot, Way};
use crate::shared::Shared;
use crate::theme::{BOLD, DIM, PLAIN};
use crate::worker::Slot;

/// The offset at the start of each line.
const GUTTER: usize = 11;
const COLOURINGS: [(Colouring, &str); 3] =
    [(Colouring::Array, "array"), (Colouring::Rank, "writing rank"), (Colouring::Health, "health")];

/// The bytes in view, and how they are laid out.
#[derive(Clone, Copy, Default, PartialEq)]
struct Frame {
    range: ByteRange,
    cell_size: u64,
    columns: usize,
    rows: usize,
}

#[derive(Default)]
pub struct Map {
    cursor: u64,
    seen_moves: Option<u64>,
    frame: Frame,
    map: Slot<(Frame, u64), FileMap>,
    /// The same with the runs of zeros, which take reading and so come later.
    with_zeros: Slot<(Frame, u64), FileMap>,
}

/// Whether the map is the view itself, rather than a picture beside the findings.
fn is_main(shared: &Shared) -> bool {
    shared.settings.view == View::Map
}

fn colouring(shared: &Shared) -> (Colouring, &'static str) {
    COLOURINGS[if is_main(shared) { shared.settings.map_colouring % COLOURINGS.len() } else { 2 }]
}

impl Map {
    fn shown(&self) -> Option<(Frame, &FileMap)> {
        let (question, plain) = self.map.answered()?;
        let full = self.with_zeros.answered().filter(|(asked, _)| asked == question);
        Some((question.0, full.map_or(plain, |(_, map)| map)))
    }

    /// Selects the most remarkable thing in the cell under the cursor.
    fn select(&self, shared: &mut Shared) -> Outcome {
        let Some(map) = self.map.fresh() else { return Outcome::Wait };
        let Some(stretch) = map.stretches.get(map.position_of(self.cursor)) else {
            return Outcome::Done;
        };
        let worrying =
            stretch.severity > Some(dumpview_formats::Severity::Note) && !stretch.missing;
        let place = shared.assessment.findings_in(stretch.range).next().filter(|_| worrying);
        let place = place.map(|(_, at)| ByteRange::new(at.start.max(stretch.range.start), at.end));
        shared.select(|selection, layout| {
            match (stretch.overlap.or(place).or(stretch.gap), stretch.block) {
                (Some(bytes), _) => selection.select_bytes(layout, bytes),
                (None, Some((id, position))) if stretch.data >= stretch.metadata => {
                    let start = layout.arrays[id].block_bytes(position).start;
                    selection.point_at(layout, start.max(stretch.range.start));
                }
                _ => {
                    let mut spans = layout.byte_map().overlapping(stretch.range);
                    let start = spans
                        .find(|span| span.block().is_none())
                        .map_or(0, |span| span.range.start);
                    selection.point_at(layout, start.max(stretch.range.start));
                }
            }
        });
        shared.show(View::Structure, PaneId::Tree);
        Outcome::Done
    }
}

impl Pane for Map {
    fn title(&self, shared: &Shared) -> String {
        let scale = text::size(self.frame.cell_size);
        let name = match (self.frame.range.len() < shared.file().len(), shared.file_name()) {
            (true, name) => format!("Part of {}", name.unwrap_or("the file".into())),
            (false, name) => name.unwrap_or("The file".into()),
        };
        format!("{name} by {}, {scale} a cell", colouring(shared).1)
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let (origin, extent) = (shared.file().start, shared.file().len());
        if self.seen_moves.replace(shared.selection.moves) != Some(shared.selection.moves) {
            self.cursor = shared.selection.cursor.min(origin + extent.saturating_sub(1));
        }
        let (zoom, below) = if is_main(shared) { (shared.settings.map_zoom, 4) } else { (0, 1) };
        let columns = room.width.saturating_sub(GUTTER + 1).max(1);
        let rows = room.height.saturating_sub(below).max(1);
        let cell_size = (extent.div_ceil((columns * rows) as u64) >> zoom).max(1);
        let line = cell_size.saturating_mul(columns as u64);
        let (cursor, lines) =
            ((self.cursor.saturating_sub(origin) / line) as usize, extent.div_ceil(line) as usize);
        let top = match cell_size == self.frame.cell_size {
            true => (self.frame.range.start.saturating_sub(origin) / line) as usize,
            false => cursor.saturating_sub(rows / 2),
        };
        let start = origin + crate::canvas::scrolled(top, cursor, lines, rows) as u64 * line;
        let range =
            ByteRange::at(start, line.saturating_mul(rows as u64)).clipped_to(origin + extent);
        self.frame = Frame { range, cell_size, columns, rows };

        let slots = [(&mut self.map, false), (&mut self.with_zeros, true)];
        for (slot, zeros) in slots.into_iter().take(if is_main(shared) { 2 } else { 1 }) {
            let (document, assessment) = (shared.document.clone(), shared.assessment.clone());
            slot.want(
                &shared.workers,
                (self.frame, shared.revision),
                move |(frame, _), control| {
                    let layout = document.layout();
                    let mut map =
                        FileMap::new(layout, &assessment.damage, frame.range, frame.cell_size);
                    if zeros {
                        assessment.zero_runs.iter().for_each(|&run| map.mark_zeros(run));
                        map.find_zeros(layout, control)?;
                    }
                    Some(map)
                },
            );
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, _: Room) -> Outcome {
        let Frame { range, cell_size, columns, rows } = self.frame;
        let (file, settings) = (shared.file(), &mut shared.settings);
        match command {
            Command::Move(way) => {
                let (cell, cells) = (
                    self.cursor.saturating_sub(file.start) / cell_size,
                    file.len().div_ceil(cell_size),
                );
                self.cursor =
                    file.start + cell_size * way.in_grid(cell, cells, columns as u64, rows as u64);
            }
            Command::Click(Spot { column, row }) if column >= GUTTER && row < rows => {
                let cell = (row * columns + (column - GUTTER).min(columns - 1)) as u64;
                let offset = range.start.saturating_add(cell.saturating_mul(cell_size));
                self.cursor = offset.min(range.end.saturating_sub(1));
                shared.select(|selection, layout| selection.point_at(layout, self.cursor));
            }
            Command::Zoom(Way::On) if cell_size > 1 => {
                settings.map_zoom = (settings.map_zoom + 2).min(62)
            }
            Command::Zoom(Way::Back) => settings.map_zoom = settings.map_zoom.saturating_sub(2),
            Command::Depth(way) => shared.step_to_file(way),
            Command::Colouring => settings.map_colouring += 1,
            Command::Enter => return self.select(shared),
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let Some((frame, map)) = self.shown() else { return };
        let (colouring, layout) = (colouring(shared).0, shared.layout());
        let cursor = map.position_of(self.cursor);
        for (at, stretch) in map.stretches.iter().enumerate() {
            let (column, row) = (at % frame.columns, at / frame.columns);
            if column == 0 {
                canvas.text_before(
                    GUTTER - 1,
                    row,
                    &offset_label(stretch.range.start, &frame, shared),
                    DIM,
                );
            }
            let (symbol, style) =
                feature(shared, stretch).look(canvas.theme, colouring.category(layout, stretch));
            match at == cursor && is_main(shared) {
                true => canvas.put(GUTTER + column, row, '◆', BOLD),
                false => canvas.put(GUTTER + column, row, symbol, style),
            }
        }
        draw_symbols(shared, map, &mut canvas.from(1, frame.rows));
        if let Some(stretch) = map.stretches.get(cursor).filter(|_| is_main(shared)) {
            draw_categories(shared, map, colouring, &mut canvas.from(1, frame.rows + 1));
            describe(shared, stretch, &mut canvas.from(1, frame.rows + 2));
        }
    }
}

/// Beside the findings, the map leaves out what would draw the eye from them.
fn feature(shared: &Shared, stretch: &MapStretch) -> Feature {
    match Feature::of(stretch) {
        Feature::SomeMetadata if !is_main(shared) => Feature::Data,
        feature => feature,
    }
}

/// Zoomed in, lines differ by less than a rounded size shows, so they count from the first.
fn offset_label(offset: u64, frame: &Frame, shared: &Shared) -> String {
    let zoomed = frame.range.len() < shared.file().len();
    match offset - frame.range.start {
        past @ 1.. if zoomed => format!("+{}", text::size(past)),
        _ => text::size(shared.layout().source.extents().local(ByteRange::at(offset, 0)).start),
    }
}

fn draw_symbols(shared: &Shared, map: &FileMap, canvas: &mut Canvas) {
    let mut at = 0;
    for feature in
        map.stretches.iter().map(|stretch| feature(shared, stretch)).sorted().rev().dedup()
    {
        at = canvas.legend(at, feature.look(canvas.theme, None), feature.name());
    }
}

fn draw_categories(shared: &Shared, map: &FileMap, colouring: Colouring, canvas: &mut Canvas) {
    let layout = shared.layout();
    let counts =
        map.stretches.iter().filter_map(|stretch| colouring.category(layout, stretch)).counts();
    if counts.is_empty() && colouring == Colouring::Rank {
        canvas.text(0, 0, "the file does not say which rank wrote these bytes", DIM);
    }
    let mut at = 0;
    let order = |&(number, cells): &(usize, usize)| {
        (usize::from(colouring == Colouring::Array) * !cells, number)
    };
    for (number, _) in counts.into_iter().sorted_by_key(order) {
        let name = match colouring {
            Colouring::Array => tail(layout.arrays[number].path.trim_start_matches('/'), 18),
            _ => format!("rank {number}"),
        };
        if at + width_of(&name) + 4 > canvas.width() {
            canvas.text(at, 0, "…", DIM);
            return;
        }
        at = canvas.legend(at, Feature::Data.look(canvas.theme, Some(number)), &name);
    }
}

fn describe(shared: &Shared, stretch: &MapStretch, canvas: &mut Canvas) {
    let block = stretch.block.map(|(id, at)| words::block_title(&shared.layout().arrays[id], at));
    let others = [
        (stretch.metadata > 0, Feature::Metadata),
        (stretch.gap.is_some(), Feature::Gap),
        (stretch.zeros, Feature::Zeros),
        (stretch.overlap.is_some(), Feature::Overlap),
        (stretch.missing, Feature::Missing),
    ];
    let others =
        others.into_iter().filter(|(there, _)| *there).map(|(_, feature)| feature.name().into());
    let at =
        canvas.text(0, 0, &format!("◆ {}", shared.layout().source.describe(stretch.range)), BOLD);
    canvas.text(at + 2, 0, &block.into_iter().chain(others).join("; "), PLAIN);
    if let Some((finding, _)) = shared.assessment.findings_in(stretch.range).next() {
        canvas.mark(0, 1, Some(finding.severity));
        canvas.text(2, 1, &finding.message, PLAIN);
    }
}
