use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ArrayId;
use crate::values::Reader;

/// A place in the simulated domain, in the code's units.
pub type Point = [f64; 3];

/// A box in the simulated domain, `high` excluded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The lower corner.
    pub low: Point,
    /// The upper corner.
    pub high: Point,
}

impl Bounds {
    /// The box around a sample of so many rows.
    pub fn around_rows(rows: u64, place: impl Fn(Range<u64>) -> Vec<Option<Cell>>) -> Option<Self> {
        const RUNS: u64 = 512;
        const RUN: u64 = 8192;
        let starts = (0..rows).step_by(rows.div_ceil(RUNS).max(RUN) as usize);
        let cells = starts.flat_map(|start| place(start..rows.min(start.saturating_add(RUN))));
        cells.flatten().map(|cell| cell.bounds).reduce(Bounds::hull)
    }

    /// The box of no size at a point.
    pub fn at(point: Point) -> Self {
        Bounds { low: point, high: point }
    }

    /// The box with this lower corner and size.
    pub fn sized(low: Point, size: Point) -> Self {
        Bounds { low, high: std::array::from_fn(|axis| low[axis] + size[axis]) }
    }

    /// Its length along an axis.
    pub fn size(&self, axis: usize) -> f64 {
        self.high[axis] - self.low[axis]
    }

    /// Its middle.
    pub fn centre(&self) -> Point {
        std::array::from_fn(|axis| self.low[axis] + self.size(axis) / 2.0)
    }

    /// Whether it is finite and not inside out.
    pub fn is_sound(&self) -> bool {
        (0..3).all(|axis| self.size(axis).is_finite() && self.size(axis) >= 0.0)
    }

    /// The smallest box around both.
    pub fn hull(self, other: Self) -> Self {
        Bounds {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }
}

/// A box, and how often the domain was refined to get it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// Where it is.
    pub bounds: Bounds,
    /// Its refinement level, from 0.
    pub level: u8,
}

impl Cell {
    /// A box at level 0.
    pub fn unrefined(bounds: Bounds) -> Self {
        Cell { bounds, level: 0 }
    }
}

/// A box of the domain that holds consecutive rows of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Subdomain {
    /// Where it is.
    pub cell: Cell,
    /// What lies in it.
    pub content: Content,
}

/// The share of an array that lies in a subdomain.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The block at this position.
    Block(usize),
    /// These rows, which are a patch that the storage knows nothing of.
    Rows(Range<u64>),
    /// These rows, which are the particles in the code's cell of this number.
    Cell(u64, Range<u64>),
}

/// A point worth showing, such as a sink particle.
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    /// What such points are called: `sink`.
    pub noun: &'static str,
    /// Where it is.
    pub at: Point,
}

/// What a row of an array is in space.
#[derive(Clone, Debug, PartialEq)]
pub enum Spread {
    /// A particle.
    Points {
        /// The arrays that hold the positions.
        positions: Vec<ArrayId>,
        /// Whether consecutive rows lie near each other, so that a block is a region of its own.
        is_ordered: bool,
    },
    /// A box of cells, which share the row's elements equally, x running fastest.
    Cells {
        /// How many cells lie along each edge of the box.
        per_axis: u64,
    },
}

/// Gives a box for each of some rows; none where the data that would place it is lost.
pub type Placer = Box<dyn Fn(&Reader, Range<u64>) -> Vec<Option<Cell>> + Send + Sync>;

/// Where the rows of an array lie in the simulated domain.
pub struct Space {
    /// The domain.
    pub bounds: Bounds,
    /// The names of its coordinates.
    pub axes: [&'static str; 3],
    /// Their unit; empty if the file gives none.
    pub unit: String,
    /// The boxes into which it is divided. Without any, a block is wherever its rows are.
    pub subdomains: Vec<Subdomain>,
    /// Points worth showing.
    pub markers: Vec<Marker>,
    /// What a row is.
    pub spread: Spread,
    /// Places rows. The caller bounds how many it asks for at a time.
    pub place: Placer,
}

impl Space {
    /// The axes of ordinary space.
    pub const XYZ: [&str; 3] = ["x", "y", "z"];
}

/// The rows of an array that hold the velocity distribution of one cell.
pub struct VelocitySpace {
    /// Whose it is: `proton in CellID 12`.
    pub owner: String,
    /// The array.
    pub array: ArrayId,
    /// The rows.
    pub rows: Range<u64>,
    /// Where they lie among the velocities.
    pub space: Space,
}
