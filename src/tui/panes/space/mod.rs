//! The patches, domains or chunks of an array where they lie, one slice at a time.

use std::sync::Arc;

use dumpview_engine::picture::{BlockMap, Placement, Raster, Viewpoint, Window};
use dumpview_formats::{ArrayId, BlockKind, Point, ravel, text, unravel};
use itertools::Itertools;

use super::viewport::{self, GUTTER};
use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, rect};
use crate::command::{Command, Move, Outcome};
use crate::shared::{Message, Shared};
use crate::theme::{BOLD, DIM, PLAIN};
use crate::worker::Slot;

mod overview;
mod paint;

use overview::Overview;
use paint::Colouring;

/// The rows below the picture: its horizontal axis, the legend, the selected block.
const BELOW: usize = 3;

/// What the slice passes through.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Block(Option<usize>, u64),
    Point(Point),
}

/// The array, the revision of the findings, and how to look.
type Question = (ArrayId, u64, Viewpoint, Aim);

#[derive(Default)]
pub struct Space {
    overview: Slot<(ArrayId, u64), Arc<Overview>>,
    raster: Slot<Question, (Arc<Overview>, Raster)>,
    aim: Option<Aim>,
    seen_moves: Option<u64>,
    /// The pixel under the cursor, and the selected block.
    cursor: usize,
    block: Option<usize>,
}

/// The columns of the panel beside the picture.
fn panel_width(width: usize) -> usize {
    if width < 60 { 0 } else { (width / 3).min(38) }
}

impl Space {
    fn shown(&self, shared: &Shared) -> Option<&(Arc<Overview>, Raster)> {
        self.raster
            .latest()
            .filter(|(overview, _)| Some(overview.map.array) == viewport::pictured(shared))
    }

    /// Makes the block under the cursor the selection.
    fn select(&mut self, shared: &mut Shared) {
        let Some((overview, raster)) = self.raster.latest() else { return };
        let Some((at, _)) = raster.pixels[self.cursor] else { return };
        let (id, block) = (overview.map.array, &overview.map.blocks[at]);
        if let Some((id, first)) = overview.map.first_of(block) {
            let index = unravel(first, &shared.layout().arrays[id].shape);
            shared.select(|selection, layout| selection.select_element(layout, id, &index));
            (self.block, self.seen_moves) = (Some(at), Some(shared.selection.moves));
            return;
        }
        shared.select(|selection, layout| match (block.stored, layout.arrays[id].chunks()) {
            (Some(position), _) => selection.select_block(layout, id, position),
            (None, Some(chunks)) if overview.map.space.is_none() => {
                selection.select_element(
                    layout,
                    id,
                    &chunks.box_of(&layout.arrays[id].shape, block.id).start,
                );
            }
            (None, _) => selection.select_element(layout, id, &[block.rows.start]),
        });
        (self.block, self.seen_moves) = (Some(at), Some(shared.selection.moves));
    }

    /// Moves the cursor to the next block in a direction, or the picture if that is out of sight.
    fn step(&mut self, way: Move, shared: &mut Shared) {
        let Some((_, raster)) = self.raster.latest() else { return };
        let (block_at, mut pixel) =
            (|pixel: usize| raster.pixels[pixel].map(|(block, _)| block), self.cursor);
        loop {
            match viewport::stepped(&raster.window, pixel, way.in_picture()) {
                Ok(next)
                    if block_at(next).is_some_and(|block| Some(block) != block_at(self.cursor)) =>
                {
                    self.cursor = next;
                    return self.select(shared);
                }
                Ok(next) => pixel = next,
                Err(beyond) if shared.settings.zoom > 0 => {
                    return self.aim = Some(Aim::Point(beyond));
                }
                Err(_) => return,
            }
        }
    }
}

impl Pane for Space {
    fn title(&self, shared: &Shared) -> String {
        let Some(((overview, raster), (_, array))) = self.shown(shared).zip(shared.array()) else {
            return words::array_title(shared);
        };
        let what = if overview.map.kind == BlockKind::Rank {
            "domains".into()
        } else {
            text::plural(overview.map.noun())
        };
        let by = Colouring::chosen(shared, &overview.map).name();
        let depth = overview
            .axes()
            .map(|axes| axes.depth(&raster.window, &raster.layer))
            .filter(|depth| !depth.is_empty());
        let progress = self.raster.running().and_then(|control| {
            words::progress(control).map(|_| words::under_way("reading", control))
        });
        let path = crate::canvas::tail(&array.path, 30);
        [Some(format!("{path}: {what} by {by}")), depth, progress].into_iter().flatten().join(", ")
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let Some((selected, id)) = shared.selection.array.zip(viewport::pictured(shared)) else {
            return;
        };
        let (document, assessment) = (shared.document.clone(), shared.assessment.clone());
        self.overview.want(&shared.workers, (id, shared.revision), move |(id, _), _| {
            Some(Arc::new(Overview::new(BlockMap::new(document.layout(), &assessment.damage, id))))
        });
        let Some(overview) = self.overview.fresh().cloned() else { return };
        let selection = &shared.selection;
        if self.seen_moves.replace(selection.moves) != Some(selection.moves) {
            let element = ravel(&selection.index, &shared.layout().arrays[selected].shape);
            self.block = match overview.map.mesh {
                Some(_) => overview.map.box_at(selected, element),
                None => overview.map.block_at(selection.block, &selection.index),
            };
            self.aim = Some(Aim::Block(self.block, selection.index.first().copied().unwrap_or(0)));
        }
        let Some(aim) = self.aim else { return };
        let columns = room.width.saturating_sub(GUTTER + panel_width(room.width) + 2);
        let (flat, has_proportions) = match (&overview.map.mesh, &overview.map.space) {
            (Some(mesh), _) => (mesh.dimensions() < 3, mesh.has_proportions()),
            (None, Some(_)) => (false, true),
            (None, None) => (overview.map.bounds.size(2) == 1.0, false),
        };
        let view = Viewpoint {
            turns: if flat { 0 } else { shared.settings.turns },
            zoom: shared.settings.zoom,
            projected: false,
            is_thorough: false,
            room: (columns, room.height.saturating_sub(BELOW)),
            pixel_height: has_proportions.then_some(2.0),
        };
        let document = shared.document.clone();
        let arrived = self.raster.want(
            &shared.workers,
            (id, shared.revision, view, aim),
            move |_, control| {
                let (layout, map) = (document.layout(), &overview.map);
                let point = match aim {
                    Aim::Block(block, row) => map.point_of(&layout.reader(), block, row),
                    Aim::Point(point) => point,
                };
                let window =
                    Window::new(&map.bounds, &view, point, map.placement == Placement::Physical);
                Some((overview.clone(), Raster::new(layout, map, window, control)?))
            },
        );
        if let Some((_, raster)) = self.raster.latest().filter(|_| arrived) {
            self.cursor = raster.window.pixel_at(raster.window.point).unwrap_or(0);
            let elsewhere =
                raster.pixels[self.cursor].is_some_and(|(block, _)| Some(block) != self.block);
            if matches!(aim, Aim::Point(_)) && elsewhere && shared.settings.view == View::Space {
                self.select(shared);
            }
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, _: Room) -> Outcome {
        if shared.selection.array.is_none() {
            return Outcome::Done;
        }
        let Some((_, raster)) = self.overview.fresh().and(self.raster.fresh()) else {
            return Outcome::Wait;
        };
        let (window, settings) = (&raster.window, &mut shared.settings);
        let here = viewport::point_of(window, self.cursor);
        let on_block = self.block.filter(|_| raster.pixels[self.cursor].is_some());
        let stay = match self.aim {
            Some(Aim::Block(block, _)) if block == on_block || block == self.block => self.aim,
            _ => Some(Aim::Point(here)),
        };
        match viewport::meant(command) {
            Command::Move(way) => self.step(way, shared),
            Command::Click(spot) if spot.row < window.height => {
                if let Some(pixel) = viewport::pixel_under(window, spot, 1) {
                    self.cursor = pixel;
                    self.select(shared);
                }
            }
            Command::Depth(way) => match viewport::deeper(here, window, &raster.layer, way) {
                Some(point) => self.aim = Some(Aim::Point(point)),
                None => shared.message = Message::plain("this is the last layer that way"),
            },
            Command::Plane | Command::Zoom(_) => {
                self.aim = stay;
                viewport::adjust(command, settings);
            }
            Command::Colouring => settings.space_colouring += 1,
            Command::Enter => shared.show(View::Values, PaneId::Values),
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let Some((_, array)) = shared.array() else { return canvas.notice(words::NO_ARRAYS) };
        let Some((overview, raster)) = self.shown(shared) else {
            return canvas.notice(&words::reading(self.raster.running()));
        };
        if overview.map.blocks.is_empty() {
            return canvas.notice(&format!("Stored: {}.", words::storage(array)));
        }
        let (rows, panel) = (raster.window.height, panel_width(canvas.width()));
        let painter = paint::Painter::new(shared, overview, raster);
        painter.draw(self.block, self.cursor, &mut canvas.from(GUTTER, 0));
        if !canvas.theme.has_colour() {
            (0..rows).for_each(|row| canvas.put(GUTTER - 1, row, '▕', PLAIN));
        }
        match overview.axes() {
            Some(axes) => axes.draw(&raster.window, rows, canvas),
            None => drop(canvas.text(GUTTER, rows, "in order, line by line", DIM)),
        }
        let bottom = canvas.height().saturating_sub(BELOW - 1).max(rows + 1);
        painter.draw_legend(&mut canvas.from(1, bottom));
        canvas.text(
            1,
            bottom + 1,
            &self.block.and_then(|block| overview.describe(shared, block)).unwrap_or_default(),
            PLAIN.patch(BOLD),
        );
        let start = canvas.width() - panel;
        overview
            .draw_panel(shared, &mut canvas.part(rect(start, 0, panel.saturating_sub(1), bottom)));
    }
}
