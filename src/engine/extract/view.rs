//! An array as it is stored, or with its rows put in their places in a grid.

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{
    Array, ArrayId, BoxedGrid, Dims, ElementType, IndexBox, Layout, ravel, volume,
};
use itertools::{Itertools, iproduct};

use super::excerpts::lose;
use crate::boxes::grain_of;

/// Cells along x, which is fastest in the file and slowest in the result, that one read fetches.
const GRID_LINE: u64 = 128;

pub(super) struct View<'a> {
    reader: Reader<'a>,
    pub id: ArrayId,
    pub array: &'a Array,
    pub grid: Option<BoxedGrid>,
    /// With a grid: x, y, z, then the shape of a row.
    pub shape: Dims,
}

impl<'a> View<'a> {
    pub fn new(layout: &'a Layout, id: ArrayId, grid: Option<BoxedGrid>) -> Self {
        let array = &layout.arrays[id];
        let shape = match &grid {
            Some(grid) => grid.cells.iter().chain(array.shape.iter().skip(1)).copied().collect(),
            None => array.shape.clone(),
        };
        View { reader: layout.reader(), id, array, grid, shape }
    }

    pub fn element(&self) -> &ElementType {
        &self.array.element
    }

    /// The shape that is best read whole.
    pub fn grain(&self) -> Dims {
        match self.grid {
            Some(_) => {
                (0..self.shape.len()).map(|axis| if axis == 0 { GRID_LINE } else { 1 }).collect()
            }
            None => grain_of(self.array),
        }
    }

    /// Whether this axis and the later ones are one stored run of at most `bytes`.
    pub fn is_cheap_to_read_whole(&self, axis: usize, bytes: u64) -> bool {
        self.array.chunks().is_none()
            && volume(&grain_of(self.array)) == 1
            && (self.grid.is_none() || axis >= 3)
            && volume(&self.shape[axis..]).saturating_mul(self.element().size()) <= bytes
    }

    pub fn read_box(&self, wanted: &IndexBox) -> Slab {
        match &self.grid {
            Some(grid) => self.gather(grid, wanted),
            None => self.reader.read_box(self.id, wanted),
        }
    }

    fn gather(&self, grid: &BoxedGrid, IndexBox { start, extent }: &IndexBox) -> Slab {
        let (per_cell, size) = (volume(&extent[3..]) as usize, self.element().size() as usize);
        let mut bytes = vec![0; volume(extent) as usize * size];
        let (mut lost, mut next_row) = (Vec::new(), 0);
        for (first, cells) in &grid.boxes {
            let first_row = next_row;
            next_row += volume(cells);
            let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                let end = (first[axis] + cells[axis]).min(start[axis] + extent[axis]);
                first[axis].max(start[axis])..end
            });
            for (z, y) in iproduct!(zs, ys).take_while(|_| !xs.is_empty()) {
                let within = [z - first[2], y - first[1], xs.start - first[0]];
                let row = first_row + ravel(&within, &[cells[2], cells[1], cells[0]]);
                let mut rows = IndexBox::new(&start[2..], &extent[2..]);
                rows.set(0, row..row + (xs.end - xs.start));
                let line = self.reader.read_box(self.id, &rows);
                let target = |nth: usize| {
                    let index = [xs.start + nth as u64 - start[0], y - start[1], z - start[2]];
                    ravel(&index, extent) as usize * per_cell
                };
                for (nth, cell) in line.bytes.chunks_exact(per_cell * size).enumerate() {
                    bytes[target(nth) * size..][..cell.len()].copy_from_slice(cell);
                }
                let missing = line.missing.into_iter().flatten();
                lost.extend(missing.map(|at| target(at / per_cell) + at % per_cell));
            }
        }
        let mut slab = Slab { element: self.element().clone(), bytes, missing: Vec::new() };
        lost.into_iter().sorted_unstable().for_each(|position| lose(&mut slab, position));
        slab
    }
}
