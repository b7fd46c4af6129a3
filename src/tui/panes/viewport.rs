//! Where a pane that shows a slice is looking, and the frame that it draws around it.

use std::ops::Range;

use dumpview_engine::picture::{MeshView, Window, pictured_array};
use dumpview_formats::{ArrayId, Axis, Bounds, Point, Space};

use super::words::{ends, has_factor, rough, with_unit};
use crate::canvas::{Canvas, width_of, wrapped};
use crate::command::{Command, Move, Spot, Way};
use crate::shared::{Settings, Shared};
use crate::theme::DIM;

/// The labels of the vertical axis.
pub const GUTTER: usize = 9;
const MOST_ZOOM: u8 = 24;

/// What each coordinate is called, and whether coordinates are indices.
pub struct Axes {
    /// One without a name is not there.
    pub all: [Axis; 3],
    pub whole: bool,
}

fn named(name: impl Into<String>, unit: &str) -> Axis {
    Axis { name: name.into(), unit: unit.into(), coordinates: None }
}

impl Axes {
    pub fn of_space(space: Option<&Space>) -> Self {
        let (names, unit) = space.map_or((Space::XYZ, ""), |space| (space.axes, &space.unit));
        Axes { all: names.map(|name| named(name, unit)), whole: false }
    }

    pub fn of_mesh(mesh: &MeshView) -> Self {
        Axes { all: mesh.axis_names().map(|name| named(name, "")), whole: false }
    }

    /// Indices along these axes of an array, with what the file says of all its axes.
    pub fn of_indices(shown: [Option<usize>; 3], described: &[Axis]) -> Self {
        let axis = |number: usize| match described.get(number).filter(|axis| !axis.name.is_empty())
        {
            Some(axis) if axis.coordinates.is_some() => axis.clone(),
            Some(axis) => named(format!("{} index", axis.name), ""),
            None => named(format!("axis {number}"), ""),
        };
        Axes { all: shown.map(|number| number.map(axis).unwrap_or_default()), whole: true }
    }

    /// The labels of the ends of a stretch. Where indices have coordinates, those of the first and
    /// the last.
    fn ends(&self, axis: usize, Range { start, end }: Range<f64>) -> [String; 2] {
        let coordinate = |index: f64| self.all[axis].coordinate(index as u64);
        match coordinate(start).zip(coordinate(end.ceil() - 1.0)) {
            Some((low, high)) => ends(low, high),
            None if self.whole => [start, end].map(|at| format!("{at:.0}")),
            None => [start, end].map(rough),
        }
    }

    /// A place along an axis: `x = 0.5 m`; nothing if there is no such axis.
    pub fn place(&self, axis: usize, at: f64) -> Option<String> {
        let axis = Some(&self.all[axis]).filter(|axis| !axis.name.is_empty())?;
        let number = match axis.coordinate(at as u64) {
            Some(coordinate) => rough(coordinate),
            None if self.whole => return Some(format!("{} = {}", axis.name, at.floor())),
            None => rough(at),
        };
        // The title of the axis has the long form.
        let unit = if has_factor(&axis.unit) { "" } else { &axis.unit };
        Some(format!("{} = {}", axis.name, with_unit(&number, unit)))
    }

    /// The depth of a slice in words; nothing if the domain has no depth.
    pub fn depth(&self, window: &Window, layer: &Range<f64>) -> String {
        let depth = window.plane.depth();
        match &self.all[depth] {
            Axis { name, .. } if name.is_empty() => String::new(),
            Axis { coordinates: Some(_), .. } => self.place(depth, layer.start).unwrap_or_default(),
            Axis { name, .. } if self.whole => {
                format!("{name} = {}", self.ends(depth, layer.clone()).join(":"))
            }
            Axis { name, .. } => format!("{name} = {}", ends(layer.start, layer.end).join(" to ")),
        }
    }

    /// Labels a picture of so many rows, which begins right of the gutter.
    pub fn draw(&self, window: &Window, rows: usize, canvas: &mut Canvas) {
        let (Bounds { low, high }, [_, down, _]) = (window.bounds, window.plane.0);
        let [low, high] = self.ends(down, low[down]..high[down]);
        let (top, bottom) = if window.upright { (high, low) } else { (low, high) };
        draw_in_gutter(&title(&self.all[down]), rows, canvas);
        canvas.text_before(GUTTER - 1, 0, &top, DIM);
        canvas.text_before(GUTTER - 1, rows.saturating_sub(1), &bottom, DIM);
        self.draw_across(window, &mut canvas.from(GUTTER, rows));
    }

    pub fn draw_across(&self, window: &Window, canvas: &mut Canvas) {
        let axis = window.plane.0[0];
        let [low, high] = self.ends(axis, window.bounds.low[axis]..window.bounds.high[axis]);
        let name = title(&self.all[axis]);
        let end = window.width.max(low.len() + width_of(&name) + high.len() + 2);
        canvas.text(0, 0, &low, DIM);
        canvas.text((end + low.len() - high.len() - width_of(&name)) / 2, 0, &name, DIM);
        canvas.text_before(end, 0, &high, DIM);
    }
}

/// `x [m]`.
fn title(axis: &Axis) -> String {
    if axis.unit.is_empty() || axis.name.is_empty() {
        axis.name.clone()
    } else {
        format!("{} [{}]", axis.name, axis.unit)
    }
}

/// Writes the title of the vertical axis between the labels of its ends. A unit that does not fit
/// is left out, as a number that is broken in two would mislead.
pub fn draw_in_gutter(title: &str, rows: usize, canvas: &mut Canvas) {
    let fits = title.split(' ').all(|word| width_of(word) < GUTTER);
    let title = if fits { title } else { title.split('[').next().unwrap_or_default() };
    let lines = wrapped(title, GUTTER - 1, DIM);
    let first = (rows / 2).saturating_sub(lines.len() / 2).max(1);
    for (row, line) in (first..rows.saturating_sub(1)).zip(lines) {
        canvas.line((GUTTER - 1).saturating_sub(line.width()), row, &line);
    }
}

/// The array whose picture shows the selected one.
pub fn pictured(shared: &Shared) -> Option<ArrayId> {
    Some(pictured_array(shared.layout(), shared.selection.array?))
}

/// In a slice, a page is a layer.
pub fn meant(command: Command) -> Command {
    match command {
        Command::Move(Move::PageUp) => Command::Depth(Way::Back),
        Command::Move(Move::PageDown) => Command::Depth(Way::On),
        _ => command,
    }
}

/// Turns the plane or zooms.
pub fn adjust(command: Command, settings: &mut Settings) {
    match command {
        Command::Zoom(Way::On) => settings.zoom = (settings.zoom + 1).min(MOST_ZOOM),
        Command::Zoom(Way::Back) => settings.zoom = settings.zoom.saturating_sub(1),
        Command::Plane => settings.turns += 1,
        _ => {}
    }
}

/// The pixel under a click, or the lowest in its column, with so many pixels to a row of text.
pub fn pixel_under(window: &Window, spot: Spot, per_row: usize) -> Option<usize> {
    let column = spot.column.checked_sub(GUTTER).filter(|&column| column < window.width)?;
    Some((spot.row * per_row).min(window.height - 1) * window.width + column)
}

/// The point just within the next layer, if there is one.
pub fn deeper(mut point: Point, window: &Window, layer: &Range<f64>, way: Way) -> Option<Point> {
    let axis = window.plane.depth();
    // Faces that should coincide differ by rounding, and the sliver between them is no layer.
    let nudge = (window.bounds.size(axis) * 1e-9)
        .min((layer.end - layer.start) / 2.0)
        .max(window.bounds.size(axis) * 1e-13);
    point[axis] = if way == Way::On { layer.end + nudge } else { layer.start - nudge };
    (window.bounds.low[axis]..window.bounds.high[axis]).contains(&point[axis]).then_some(point)
}

/// The pixel that lies a step from another, which may be beyond the picture's edge.
pub fn stepped(
    window: &Window,
    pixel: usize,
    (across, down): (isize, isize),
) -> Result<usize, Point> {
    let (column, row) =
        ((pixel % window.width) as isize + across, (pixel / window.width) as isize + down);
    match (0..window.width as isize).contains(&column) && (0..window.height as isize).contains(&row)
    {
        true => Ok(row as usize * window.width + column as usize),
        false => Err(window.point_at(column, row)),
    }
}

/// The point of the slice in the middle of a pixel.
pub fn point_of(window: &Window, pixel: usize) -> Point {
    window.point_at((pixel % window.width) as isize, (pixel / window.width) as isize)
}
