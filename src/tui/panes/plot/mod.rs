//! The values of an array as a picture, with their statistics beside it.

use std::ops::Range;
use std::sync::Arc;

use dumpview_engine::picture::{
    Distribution, Field, Heat, MeshView, Style, Viewpoint, pictured_array,
};
use dumpview_formats::{ArrayId, Dims, Point, unravel};
use itertools::Itertools;

use super::viewport::{self, Axes, GUTTER};
use super::{Pane, Room, histogram, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, rect, tail};
use crate::command::{Command, Move, Outcome};
use crate::selection::{Selection, Subject};
use crate::shared::{Message, Shared};
use crate::worker::Slot;

mod paint;

/// The rows below the picture: its horizontal axis, the colour bar, the value at the cursor.
const BELOW: usize = 3;

/// What the picture is of: the component that an index is in, through that index or a point.
type Aim = (Dims, Option<Point>);
/// An array, and a row of it that the picture has to include.
type Anchor = (ArrayId, u64);

#[derive(Default)]
pub struct Plot {
    anchor: Option<Anchor>,
    field: Slot<Anchor, Option<Arc<Field>>>,
    heat: Slot<(Anchor, Viewpoint, Aim), (Arc<Field>, Heat)>,
    distribution: Slot<(ArrayId, Range<u64>), Distribution>,
    aim: Aim,
    seen_moves: Option<u64>,
    /// The pixel under the cursor.
    cursor: usize,
    /// Whether a mesh or a velocity distribution is summed up along the line of sight.
    projected: bool,
}

fn panel_width(width: usize) -> usize {
    if width < 56 { 0 } else { (width * 3 / 10).min(42) }
}

/// With colours a character holds two pixels, one above the other.
fn pixels_per_row(shared: &Shared) -> usize {
    if shared.theme.has_colour() && !shared.theme.ascii { 2 } else { 1 }
}

fn axes(field: &Field) -> Axes {
    match (&field.mesh, &field.space) {
        (Some(mesh), _) => Axes::of_mesh(mesh),
        (None, Some(space)) => Axes::of_space(Some(space)),
        (None, None) => Axes::of_indices(field.style.axes(), &field.axes),
    }
}

/// A velocity distribution spans many decades, so for it `L` works the other way round.
pub fn is_logarithmic(shared: &Shared, field: &Field) -> bool {
    shared.settings.logarithmic != matches!(field.style, Style::Velocities(_))
}

/// Whether a pixel stands for the mean of its values, unless their largest magnitude is asked for.
fn has_means(field: &Field) -> bool {
    field.style != Style::Density && !field.is_profile()
}

fn can_be_projected(field: &Field) -> bool {
    matches!(field.style, Style::Velocities(_))
        || field.mesh.as_ref().is_some_and(|mesh| mesh.dimensions() == 3)
}

impl Plot {
    fn shown(&self, shared: &Shared) -> Option<&(Arc<Field>, Heat)> {
        let is_selected = |field: &Field| {
            Some(pictured_array(shared.layout(), field.array)) == viewport::pictured(shared)
        };
        self.heat.latest().filter(|(field, _)| is_selected(field))
    }

    /// Whether the picture that is shown is a projection.
    fn is_projected(&self) -> bool {
        self.heat.answered().is_some_and(|((_, view, _), _)| view.projected)
    }

    /// Makes the most remarkable value under the cursor the selection.
    fn select(&mut self, shared: &mut Shared) {
        let Some((_, heat)) = self.heat.latest() else { return };
        if let Some((id, element)) = heat.pixels[self.cursor].element {
            let index = unravel(element, &shared.layout().arrays[id].shape);
            if shared.selection.array != Some(id) {
                // The picture is drawn again for that array, and has to stay where it is.
                self.aim = (index.clone(), Some(viewport::point_of(&heat.window, self.cursor)));
            }
            shared.select(|selection, layout| selection.select_element(layout, id, &index));
            self.seen_moves = Some(shared.selection.moves);
        }
    }

    /// Moves the cursor to the next pixel that shows another element, or moves the picture.
    fn step(&mut self, way: Move, shared: &mut Shared) {
        let Some((_, heat)) = self.heat.latest() else { return };
        let (here, mut pixel) = (heat.pixels[self.cursor].element, self.cursor);
        loop {
            match viewport::stepped(&heat.window, pixel, way.in_picture()) {
                Ok(next) if here.is_some() && heat.pixels[next].element == here => pixel = next,
                Ok(next) => {
                    self.cursor = next;
                    return self.select(shared);
                }
                Err(beyond) if shared.settings.zoom > 0 => return self.aim.1 = Some(beyond),
                Err(_) => return,
            }
        }
    }
}

impl Pane for Plot {
    fn title(&self, shared: &Shared) -> String {
        let Some(((field, heat), (_, array))) = self.shown(shared).zip(shared.array()) else {
            return words::array_title(shared);
        };
        let (axes, (components, component)) = (axes(field), field.component(&self.aim.0));
        let along = &axes.all[heat.window.plane.depth()].name;
        let summary = if shared.settings.by_magnitude { "largest magnitude" } else { "mean" };
        let name = match &field.style {
            Style::Velocities(owner) => format!("f of {owner}"),
            _ => tail(&array.path, 34),
        };
        let facts = [
            match field.style {
                Style::Density => format!("particles counted along {along}"),
                Style::Projection => format!("{summary} along {along}"),
                Style::Boxes if self.is_projected() => format!("{summary} along {along}"),
                Style::Velocities(_) if self.is_projected() => format!("integrated over {along}"),
                Style::Cells | Style::Velocities(_) | Style::Boxes | Style::Grid(_) => {
                    axes.depth(&heat.window, &heat.layer)
                }
                Style::Profile(_) => String::new(),
            },
            match &field.mesh {
                _ if components == 1 => String::new(),
                Some(mesh) => mesh.components()[component as usize].clone(),
                None => format!("component {component} of 0-{}", components - 1),
            },
            if heat.share < 1.0 {
                format!("{}% sampled", words::rough(100.0 * heat.share))
            } else {
                String::new()
            },
            self.heat
                .running()
                .map_or(String::new(), |control| words::under_way("reading", control)),
        ];
        std::iter::once(name).chain(facts).filter(|fact| !fact.is_empty()).join(", ")
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let Some(id) = shared.selection.array else { return };
        let row = shared.selection.index.first().copied().unwrap_or(0);
        let has_left =
            matches!(self.field.fresh(), Some(Some(field)) if !field.rows.contains(&row));
        let anchor =
            self.anchor.filter(|&(array, _)| array == id && !has_left).unwrap_or((id, row));
        self.anchor = Some(anchor);
        let document = shared.document.clone();
        self.field.want(&shared.workers, anchor, move |(id, row), _| {
            Some(Field::new(document.layout(), id, row).map(Arc::new))
        });
        let Some(field) = self.field.fresh().cloned().flatten() else { return };
        let Selection { index, subject, moves, .. } = &shared.selection;
        if self.seen_moves.replace(*moves) != Some(*moves) {
            // The first element tends to lie in a corner, where there is least to see.
            let unchosen = matches!(subject, Subject::Array | Subject::Node(_))
                && index.iter().all(|&at| at == 0);
            self.aim = (index.clone(), unchosen.then(|| field.bounds.centre()));
        }
        let document = shared.document.clone();
        self.distribution.want(
            &shared.workers,
            (id, field.rows.clone()),
            move |(id, rows), control| {
                Distribution::of(&document.layout().reader(), id, rows, control)
            },
        );
        if let Some(Distribution { stats, .. }) = self.distribution.fresh() {
            let kinds = [(stats.nan, f64::NAN), (stats.inf, f64::INFINITY)];
            shared
                .saw(id, kinds.into_iter().filter(|(count, _)| *count > 0).map(|(_, value)| value));
        }

        let (columns, rows) = (
            room.width.saturating_sub(GUTTER + panel_width(room.width) + 2),
            room.height.saturating_sub(BELOW),
        );
        let flat = matches!(field.style, Style::Grid([.., None]))
            || field.mesh.as_ref().is_some_and(|mesh| mesh.dimensions() < 3);
        let has_proportions = field.mesh.as_ref().is_none_or(MeshView::has_proportions);
        let view = Viewpoint {
            turns: if flat { 0 } else { shared.settings.turns },
            projected: self.projected && can_be_projected(&field),
            is_thorough: shared.settings.by_magnitude && field.style != Style::Density,
            zoom: shared.settings.zoom,
            room: (columns, rows * pixels_per_row(shared)),
            pixel_height: has_proportions.then_some(2.0 / pixels_per_row(shared) as f64),
        };
        let document = shared.document.clone();
        let arrived = self.heat.want(
            &shared.workers,
            (anchor, view, self.aim.clone()),
            move |(.., (index, point)), control| {
                let reader = document.layout().reader();
                let point = point.unwrap_or_else(|| field.point_of(&reader, &index));
                Some((field.clone(), field.picture(&reader, &view, point, &index, control)?))
            },
        );
        if let Some((_, heat)) = self.heat.latest().filter(|_| arrived) {
            self.cursor = heat.window.pixel_at(heat.window.point).unwrap_or(0);
            for (value, (id, _)) in
                heat.pixels.iter().filter_map(|pixel| pixel.not_finite.zip(pixel.element))
            {
                shared.saw(id, [value]);
            }
            if self.aim.1.is_some() && self.shown(shared).is_some() {
                self.select(shared);
            }
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, _: Room) -> Outcome {
        if shared.selection.array.is_none() || matches!(self.field.fresh(), Some(None)) {
            return Outcome::Done;
        }
        if command == Command::Colouring {
            // This does not wait, so that it can call off the reading of every value.
            shared.settings.by_magnitude ^= true;
            self.aim = (shared.selection.index.clone(), self.aim.1);
            return Outcome::Done;
        }
        let Some((field, heat)) = self.field.fresh().and(self.heat.fresh()) else {
            return Outcome::Wait;
        };
        let (window, per_row) = (&heat.window, pixels_per_row(shared));
        let (here, settings) = (viewport::point_of(window, self.cursor), &mut shared.settings);
        let stay = (shared.selection.index.clone(), None);
        match viewport::meant(command) {
            Command::Move(way) => self.step(way, shared),
            Command::Click(spot) => {
                if let Some(pixel) = viewport::pixel_under(window, spot, per_row) {
                    self.cursor = pixel;
                    self.select(shared);
                }
            }
            Command::Depth(way) => match viewport::deeper(here, window, &heat.layer, way) {
                Some(point) => self.aim.1 = Some(point),
                None => shared.message = Message::plain("there is no further layer that way"),
            },
            Command::Plane | Command::Zoom(_) => {
                self.aim = stay;
                viewport::adjust(command, settings);
            }
            Command::Projection if can_be_projected(field) => {
                self.aim = stay;
                self.projected ^= true;
            }
            Command::Projection => {
                shared.message = Message::plain(
                    "only velocity distributions and boxes of cells in three dimensions have both slices and projections",
                );
            }
            Command::Logarithm => settings.logarithmic ^= true,
            Command::Component => {
                let index = field.next_component(&shared.selection.index);
                shared.select(|selection, layout| {
                    selection.select_element(layout, field.array, &index)
                });
            }
            Command::Enter => shared.show(View::Values, PaneId::Values),
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        if shared.array().is_none() {
            return canvas.notice(words::NO_ARRAYS);
        }
        if matches!(self.field.fresh(), Some(None)) {
            return canvas.notice("Only an array of several numbers can be plotted. 6 shows its values; , and . choose another.");
        }
        let (panel, bottom) =
            (panel_width(canvas.width()), canvas.height().saturating_sub(BELOW - 1));
        match self.shown(shared) {
            Some((field, heat)) => {
                paint::Painter::new(shared, field, heat, self.cursor, self.is_projected())
                    .draw(bottom.saturating_sub(1), canvas)
            }
            None => canvas.notice(&words::reading(self.heat.running())),
        }
        if let Some(((_, distribution), field)) = self
            .distribution
            .answered()
            .filter(|((id, _), _)| Some(*id) == shared.selection.array)
            .zip(self.field.latest().and_then(Option::as_ref))
        {
            let area = rect(canvas.width() - panel, 0, panel.saturating_sub(1), bottom);
            histogram::draw(shared, field, distribution, &mut canvas.part(area));
        }
    }
}
