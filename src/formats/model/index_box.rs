//! Shapes, indices, and boxes of indices within an array.

use std::fmt;
use std::ops::Range;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A shape or an index, slowest axis first.
pub type Dims = SmallVec<[u64; 4]>;

/// The number of elements in a shape, saturating.
pub fn volume(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |volume, &extent| volume.saturating_mul(extent))
}

/// The row-major position of an index within a shape, saturating.
pub fn ravel(index: &[u64], shape: &[u64]) -> u64 {
    let axes = index.iter().zip(shape);
    axes.fold(0, |position, (&at, &extent)| position.saturating_mul(extent).saturating_add(at))
}

/// The index at a row-major position within a shape.
pub fn unravel(mut position: u64, shape: &[u64]) -> Dims {
    let mut index = Dims::from_elem(0, shape.len());
    for (axis, &extent) in shape.iter().enumerate().rev() {
        index[axis] = if axis == 0 { position } else { position % extent.max(1) };
        position /= extent.max(1);
    }
    index
}

/// A box of indices. Its elements are numbered row-major. Along an axis that it does not have, it
/// counts as reaching from 0 to 1. What a file merely claims saturates instead of wrapping around.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct IndexBox {
    /// Its first index.
    pub start: Dims,
    /// Its size along each axis.
    pub extent: Dims,
}

impl IndexBox {
    /// The box with this first index and size.
    pub fn new(start: &[u64], extent: &[u64]) -> Self {
        IndexBox { start: Dims::from_slice(start), extent: Dims::from_slice(extent) }
    }

    /// All of an array of this shape.
    pub fn whole(shape: &[u64]) -> Self {
        IndexBox { start: Dims::from_elem(0, shape.len()), extent: Dims::from_slice(shape) }
    }

    /// The number of elements, saturating.
    pub fn volume(&self) -> u64 {
        volume(&self.extent)
    }

    /// The indices that it covers along an axis.
    pub fn along(&self, axis: usize) -> Range<u64> {
        let start = self.start.get(axis).copied().unwrap_or(0);
        start..start.saturating_add(self.extent.get(axis).copied().unwrap_or(1))
    }

    /// Gives it other indices along one axis, if it has that axis.
    pub fn set(&mut self, axis: usize, indices: Range<u64>) {
        if axis < self.start.len() {
            self.start[axis] = indices.start;
            self.extent[axis] = indices.end.saturating_sub(indices.start);
        }
    }

    /// The same box with other indices along one axis.
    pub fn with(&self, axis: usize, indices: Range<u64>) -> Self {
        let mut changed = self.clone();
        changed.set(axis, indices);
        changed
    }

    /// The index of the element at a position within the box.
    pub fn index_at(&self, position: u64) -> Dims {
        let mut index = unravel(position, &self.extent);
        shift(&mut index, &self.start);
        index
    }

    /// The position within the box of the element at an index that it contains.
    pub fn position_of(&self, index: &[u64]) -> u64 {
        let inside: Dims = index.iter().zip(&self.start).map(|(at, start)| at - start).collect();
        ravel(&inside, &self.extent)
    }

    /// Whether the element at an index is in it.
    pub fn contains(&self, index: &[u64]) -> bool {
        index.iter().enumerate().all(|(axis, at)| self.along(axis).contains(at))
    }

    /// The elements in both, if any.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let axes = (0..self.start.len()).map(|axis| {
            let (own, theirs) = (self.along(axis), other.along(axis));
            own.start.max(theirs.start)..own.end.min(theirs.end)
        });
        Some(Self::from_iter(axes)).filter(|shared| !shared.extent.contains(&0))
    }

    /// The same box, counted from `origin`; none if it begins before that.
    pub fn relative_to(&self, origin: &[u64]) -> Option<Self> {
        let start = self.start.iter().zip(origin).map(|(at, origin)| at.checked_sub(*origin));
        Some(IndexBox { start: start.collect::<Option<_>>()?, extent: self.extent.clone() })
    }

    /// The box without what lies beyond the edge of an array of this shape.
    pub fn within(mut self, shape: &[u64]) -> Self {
        for (start, extent, all) in izip!(&self.start, &mut self.extent, shape) {
            *extent = all.saturating_sub(*start).min(*extent);
        }
        self
    }

    /// Turns a box of the cells of a grid into the box of their elements.
    pub fn scaled(mut self, cell: &[u64]) -> Self {
        for (start, extent, one) in izip!(&mut self.start, &mut self.extent, cell) {
            *start = start.saturating_mul(*one);
            *extent = extent.saturating_mul(*one);
        }
        self
    }

    /// The box of the one element at an index.
    pub fn at(index: Dims) -> Self {
        IndexBox { extent: Dims::from_elem(1, index.len()), start: index }
    }

    /// The largest box of up to `most` consecutive elements, from position `first` on. It holds at
    /// least one.
    pub fn leading(&self, first: u64, most: u64) -> Self {
        let mut leading = Self::at(unravel(first, &self.extent));
        let mut room = most;
        for (axis, &whole) in self.extent.iter().enumerate().rev() {
            leading.extent[axis] = room.min(whole.saturating_sub(leading.start[axis])).max(1);
            room = if leading.extent[axis] == whole { room / whole } else { 1 };
        }
        shift(&mut leading.start, &self.start);
        leading
    }

    /// The fewest boxes that make up a run of its elements.
    pub fn boxes_of(&self, mut run: Range<u64>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let left = run.end.checked_sub(run.start).filter(|&left| left > 0)?;
            let next = self.leading(run.start, left);
            run.start += next.volume();
            Some(next)
        })
    }

    /// What it has in each cell of a grid, row-major. The grid begins at `origin`, which must not
    /// lie beyond the start of the box.
    pub fn cut(&self, origin: &[u64], cell: &[u64]) -> impl Iterator<Item = Self> + use<> {
        let whole = self.clone();
        let cell = Dims::from_slice(cell);
        let lead: Dims = izip!(&whole.start, origin, &cell)
            .map(|(at, origin, one)| (at - origin) % one)
            .collect();
        let counts: Dims = izip!(&whole.extent, &lead, &cell)
            .map(|(len, lead, one)| (len + lead).div_ceil(*one))
            .collect();
        (0..volume(&counts)).map(move |position| {
            let edge = |axis: usize, nth: u64| {
                let inside = nth.saturating_mul(cell[axis]).saturating_sub(lead[axis]);
                whole.start[axis] + inside.min(whole.extent[axis])
            };
            let axes = unravel(position, &counts).into_iter().enumerate();
            axes.map(|(axis, nth)| edge(axis, nth)..edge(axis, nth + 1)).collect()
        })
    }

    /// Joins the boxes that share a whole face, and sorts them.
    pub fn merged(mut boxes: Vec<Self>) -> Vec<Self> {
        for axis in (0..boxes.first().map_or(0, |first| first.start.len())).rev() {
            let face = |one: &Self| one.with(axis, 0..0);
            boxes.sort_by_cached_key(|one| (face(one), one.start[axis]));
            boxes.dedup_by(|next, last| {
                let fits = last.along(axis).end == next.start[axis] && face(last) == face(next);
                if fits {
                    last.extent[axis] += next.extent[axis];
                }
                fits
            });
        }
        boxes.sort();
        boxes
    }
}

fn shift(index: &mut [u64], by: &[u64]) {
    for (at, by) in index.iter_mut().zip(by) {
        *at = at.saturating_add(*by);
    }
}

/// From the indices along each axis.
impl FromIterator<Range<u64>> for IndexBox {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(axes: I) -> Self {
        let axes = axes.into_iter().map(|axis| (axis.start, axis.end.saturating_sub(axis.start)));
        let (start, extent) = axes.unzip();
        IndexBox { start, extent }
    }
}

/// In NumPy's notation: `[0:10, 20:30]`.
impl fmt::Display for IndexBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = (0..self.start.len()).map(|axis| self.along(axis));
        write!(f, "[{}]", axes.map(|axis| format!("{}:{}", axis.start, axis.end)).format(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_chunks_is_one_box() {
        let at = |row, column| IndexBox::new(&[row, column], &[2, 2]);
        let merged = IndexBox::merged(vec![at(0, 4), at(2, 0), at(2, 4), at(4, 4)]);
        assert_eq!(merged, [IndexBox::new(&[0, 4], &[6, 2]), at(2, 0)]);
    }
}
