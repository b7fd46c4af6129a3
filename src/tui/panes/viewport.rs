//! Where a pane that shows a slice is looking, and the frame that it draws around it.

use std::ops::Range;

use dumpview_engine::picture::{MeshView, Window, pictured_array};
use dumpview_formats::{ArrayId, Bounds, Point};

use super::words::{ends, rough};
use crate::canvas::Canvas;
use crate::command::{Command, Move, Spot, Way};
use crate::shared::{Settings, Shared};
use crate::theme::DIM;

/// The labels of the vertical axis.
pub const GUTTER: usize = 9;
const MOST_ZOOM: u8 = 24;

/// What each coordinate is called, and whether coordinates are indices.
pub struct Axes {
    pub names: [String; 3],
    pub whole: bool,
}

impl Axes {
    pub fn physical() -> Self {
        Axes { names: ["x", "y", "z"].map(String::from), whole: false }
    }

    pub fn of_mesh(mesh: &MeshView) -> Self {
        Axes { names: mesh.axis_names(), whole: false }
    }

    pub fn of_indices(axes: [Option<usize>; 3]) -> Self {
        Axes {
            names: axes.map(|axis| axis.map_or(String::new(), |axis| format!("axis {axis}"))),
            whole: true,
        }
    }

    fn label(&self, at: f64) -> String {
        if self.whole { format!("{at:.0}") } else { rough(at) }
    }

    /// The depth of a slice in words; nothing if the domain has no depth.
    pub fn depth(&self, window: &Window, layer: &Range<f64>) -> String {
        let axis = window.plane.depth();
        match (&self.names[axis], self.whole) {
            (name, _) if name.is_empty() => String::new(),
            (name, true) => {
                format!("{name} = {}:{}", self.label(layer.start), self.label(layer.end))
            }
            (name, false) => format!("{name} = {}", ends(layer.start, layer.end).join(" to ")),
        }
    }

    /// Labels a picture of so many rows, which begins right of the gutter.
    pub fn draw(&self, window: &Window, rows: usize, canvas: &mut Canvas) {
        let (Bounds { low, high }, [_, down, _]) = (window.bounds, window.plane.0);
        let (top, bottom) = if window.upright { (high, low) } else { (low, high) };
        canvas.text_before(GUTTER - 1, rows / 2, &self.names[down], DIM);
        canvas.text_before(GUTTER - 1, 0, &self.label(top[down]), DIM);
        canvas.text_before(GUTTER - 1, rows.saturating_sub(1), &self.label(bottom[down]), DIM);
        self.draw_across(window, &mut canvas.from(GUTTER, rows));
    }

    pub fn draw_across(&self, window: &Window, canvas: &mut Canvas) {
        let (axis, name) = (window.plane.0[0], &self.names[window.plane.0[0]]);
        let (low, high) =
            (self.label(window.bounds.low[axis]), self.label(window.bounds.high[axis]));
        let end = window.width.max(low.len() + name.len() + high.len() + 2);
        canvas.text(0, 0, &low, DIM);
        canvas.text((end + low.len() - high.len() - name.len()) / 2, 0, name, DIM);
        canvas.text_before(end, 0, &high, DIM);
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
