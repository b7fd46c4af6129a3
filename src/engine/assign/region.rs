//! Boxes within an array.

use std::fmt;
use std::ops::Range;

use dumpview_formats::{Dims, boxes_of, slice_text, volume};
use serde::{Deserialize, Serialize};

/// A box. Along an axis that it does not have, it counts as reaching from 0 to 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    /// Its first index.
    pub start: Dims,
    /// Its size along each axis.
    pub extent: Dims,
}

impl Region {
    /// The number of elements, saturating.
    pub fn volume(&self) -> u64 {
        volume(&self.extent)
    }

    /// The indices that it covers along an axis.
    pub(super) fn along(&self, axis: usize) -> Range<u64> {
        let start = self.start.get(axis).copied().unwrap_or(0);
        start..start.saturating_add(self.extent.get(axis).copied().unwrap_or(1))
    }

    /// The same box with other indices along one axis.
    pub(super) fn with(&self, axis: usize, indices: Range<u64>) -> Self {
        let mut region = self.clone();
        if axis < region.start.len() {
            (region.start[axis], region.extent[axis]) =
                (indices.start, indices.end - indices.start);
        }
        region
    }

    /// The part that lies within an array of this shape.
    pub(super) fn within(&self, shape: &[u64]) -> Self {
        let axes = self.start.iter().zip(&self.extent).zip(shape);
        let extent = axes.map(|((start, extent), all)| all.saturating_sub(*start).min(*extent));
        Region { start: self.start.clone(), extent: extent.collect() }
    }

    /// The fewest boxes that hold a run of its elements, which are numbered row-major.
    pub(super) fn boxes_of(&self, run: Range<u64>) -> impl Iterator<Item = Region> {
        boxes_of(&self.extent, run).map(|(mut start, extent)| {
            start
                .iter_mut()
                .zip(&self.start)
                .for_each(|(at, first)| *at = at.saturating_add(*first));
            Region { start, extent }
        })
    }
}

/// Reads `[0:10, 20:30]`.
impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&slice_text(&self.start, &self.extent))
    }
}
