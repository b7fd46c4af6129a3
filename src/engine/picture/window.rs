//! Looking at a box in space along one of its axes.

use std::ops::Range;

use dumpview_formats::{Bounds, Point};

/// The axis that runs across a picture, the one that runs up or down it, and the depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane(pub [usize; 3]);

impl Plane {
    const ALL: [Plane; 3] = [Plane([0, 1, 2]), Plane([0, 2, 1]), Plane([1, 2, 0])];

    /// The plane in which a box looks largest, turned so many times.
    pub fn of(bounds: &Bounds, turns: usize) -> Self {
        // A line runs across the picture.
        match [0, 1, 2].map(|axis| bounds.size(axis) > 0.0) {
            [false, true, false] => return Plane([1, 2, 0]),
            [false, false, true] => return Plane([2, 0, 1]),
            _ => {}
        }
        let area =
            |at: usize| Self::ALL[at].0[..2].iter().map(|&a| bounds.size(a)).product::<f64>();
        let largest =
            (1..3).fold(0, |best, at| if area(at) > 1.5 * area(best) { at } else { best });
        Self::ALL[(largest + turns) % 3]
    }

    /// The axis that is looked along.
    pub fn depth(self) -> usize {
        self.0[2]
    }
}

/// How the user wants to look.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewpoint {
    /// How often the plane was turned.
    pub turns: usize,
    /// How often the scale was doubled.
    pub zoom: u8,
    /// Whether cells are summed up along the line of sight instead of sliced.
    pub projected: bool,
    /// Whether the extremes in each pixel are wanted, which a sample would miss.
    pub is_thorough: bool,
    /// The most pixels across and down.
    pub room: (usize, usize),
    /// How much taller than wide a pixel is; none to fill the room whatever the proportions.
    pub pixel_height: Option<f64>,
}

impl Viewpoint {
    /// A picture of more values than this is made from a sample.
    pub(super) fn most_values(&self) -> u64 {
        if self.is_thorough { 1 << 28 } else { 1 << 23 }
    }
}

/// A grid of pixels laid on a plane.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The plane.
    pub plane: Plane,
    /// What the pixels cover, with the whole depth.
    pub bounds: Bounds,
    /// A point in view, which gives the depth of a slice.
    pub point: Point,
    /// Pixels across; at least 1.
    pub width: usize,
    /// Pixels down; at least 1.
    pub height: usize,
    /// Whether the second axis rises upwards, as coordinates do and indices do not.
    pub upright: bool,
}

impl Window {
    /// Looks at a domain through a point. The picture keeps the domain's proportions, unless
    /// that would leave a sliver; zooming in first fills the room.
    pub fn new(domain: &Bounds, view: &Viewpoint, point: Point, upright: bool) -> Self {
        let plane = Plane::of(domain, view.turns);
        let room = [view.room.0, view.room.1].map(|pixels| pixels.max(1) as f64);
        let natural = |height| [domain.size(plane.0[0]), domain.size(plane.0[1]) / height];
        let natural = view.pixel_height.map_or(room, natural);
        let scale = (room[0] / natural[0]).min(room[1] / natural[1]) * 2f64.powi(view.zoom.into());
        let (mut bounds, mut pixels) = (*domain, [1; 2]);
        let point = std::array::from_fn(|axis| {
            point[axis].min(domain.high[axis].next_down()).max(domain.low[axis])
        });
        for (side, axis) in [(0, plane.0[0]), (1, plane.0[1])] {
            let whole = (natural[side] * scale).max(room[side] / 3.0);
            pixels[side] = (whole.min(room[side]).round() as usize).max(1);
            if whole > room[side] + 0.5 {
                let size = domain.size(axis) * room[side] / whole;
                let low = (point[axis] - size / 2.0).min(domain.high[axis] - size);
                bounds.low[axis] = low.max(domain.low[axis]);
                bounds.high[axis] = bounds.low[axis] + size;
            }
        }
        Window { plane, bounds, point, width: pixels[0], height: pixels[1], upright }
    }

    /// The depth of the slice.
    pub fn depth(&self) -> f64 {
        self.point[self.plane.depth()]
    }

    /// Whether the slice passes through a box.
    pub fn cuts(&self, bounds: &Bounds) -> bool {
        let (axis, depth) = (self.plane.depth(), self.depth());
        (bounds.low[axis]..bounds.high[axis]).contains(&depth) || bounds.low[axis] == depth
    }

    /// The number of the pixel that shows a point, counted line by line.
    pub fn pixel_at(&self, point: Point) -> Option<usize> {
        self.pixels_of(&Bounds::at(point)).next()
    }

    /// The pixels whose middles lie in a box; for a smaller box, the pixel that it lies in.
    pub fn pixels_of(&self, bounds: &Bounds) -> impl Iterator<Item = usize> + use<> {
        let (columns, rows) = (self.span(0, self.width, bounds), self.span(1, self.height, bounds));
        let rows =
            if self.upright { self.height - rows.end..self.height - rows.start } else { rows };
        let width = self.width;
        rows.flat_map(move |row| row * width + columns.start..row * width + columns.end)
    }

    /// The point of the slice in the middle of a pixel, which may lie beyond the picture's edge.
    pub fn point_at(&self, column: isize, row: isize) -> Point {
        let row = if self.upright { self.height as isize - 1 - row } else { row };
        let mut point = self.point;
        for (axis, at, of) in
            [(self.plane.0[0], column, self.width), (self.plane.0[1], row, self.height)]
        {
            point[axis] =
                self.bounds.low[axis] + (at as f64 + 0.5) / of as f64 * self.bounds.size(axis);
        }
        point
    }

    fn span(&self, side: usize, pixels: usize, bounds: &Bounds) -> Range<usize> {
        let (axis, all) = (self.plane.0[side], pixels as f64);
        if self.bounds.size(axis) <= 0.0 {
            return 0..pixels;
        }
        let along = |at: f64| (at - self.bounds.low[axis]) / self.bounds.size(axis) * all;
        let (low, high) = (along(bounds.low[axis]), along(bounds.high[axis]));
        // Rounds half up, and a negative number to 0.
        let nearest = |at: f64| ((at + 0.5) as usize).min(pixels);
        match (nearest(low), nearest(high), (low + high) / 2.0) {
            (first, end, _) if first < end => first..end,
            (.., middle) if (0.0..=all).contains(&middle) => {
                let only = (middle as usize).min(pixels - 1);
                only..only + 1
            }
            _ => 0..0,
        }
    }
}
