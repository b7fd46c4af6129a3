//! An array as it is stored, or with its rows put in their places in a grid.

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{
    Array, ArrayId, BoxedGrid, Dims, ElementType, IndexBox, Layout, RefinedGrid, ravel, volume,
};
use itertools::{Itertools, iproduct};

use super::excerpts::lose;
use crate::boxes::grain_of;

/// Cells along x, which is fastest in the file and slowest in the result, that one read fetches.
const GRID_LINE: u64 = 128;

/// Rows that lie further apart than this are read one by one.
const SKIPPED_ROWS: u64 = 256;
const ROWS_PER_READ: u64 = 1 << 14;

pub(super) enum Grid {
    Boxed(BoxedGrid),
    Refined(RefinedGrid),
}

impl Grid {
    /// The grid whose cells are the rows of an array.
    pub fn of(layout: &Layout, id: ArrayId) -> Option<Self> {
        let boxed = layout.parsed.arrangement().grid_of(id).cloned().map(Grid::Boxed);
        boxed.or_else(|| layout.parsed.refined_grid(id).map(Grid::Refined))
    }
}

pub(super) struct View<'a> {
    reader: Reader<'a>,
    pub id: ArrayId,
    pub array: &'a Array,
    pub grid: Option<Grid>,
    /// With a grid: x, y, z, then the shape of a row.
    pub shape: Dims,
}

impl<'a> View<'a> {
    pub fn new(layout: &'a Layout, id: ArrayId, grid: Option<Grid>) -> Self {
        let array = &layout.arrays[id];
        let shape = match &grid {
            Some(
                Grid::Boxed(BoxedGrid { cells, .. }) | Grid::Refined(RefinedGrid { cells, .. }),
            ) => cells.iter().chain(array.shape.iter().skip(1)).copied().collect(),
            None => array.shape.clone(),
        };
        View { reader: layout.reader(), id, array, grid, shape }
    }

    /// With the values of the block with this id, also where a later one overlaps it.
    pub fn of_block(self, id: u64) -> Self {
        let position =
            self.array.boxes().and_then(|_| self.array.blocks().position(|it| it.id == id));
        View { reader: position.into_iter().fold(self.reader, Reader::of_one_box), ..self }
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
            Some(Grid::Boxed(grid)) => self.gather(grid, wanted),
            Some(Grid::Refined(grid)) => self.look_up(grid, wanted),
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
        self.slab_of(bytes, lost)
    }

    /// A coarse cell fills all the finest ones that it covers, and one that no row covers is missing.
    fn look_up(&self, grid: &RefinedGrid, wanted: &IndexBox) -> Slab {
        let IndexBox { start, extent } = wanted;
        let (per_cell, size) = (volume(&extent[3..]) as usize, self.element().size() as usize);
        let mut bytes = vec![0; volume(extent) as usize * size];
        let (mut lost, mut targets) = (Vec::new(), Vec::new());
        for (nth, (x, y, z)) in
            iproduct!(wanted.along(0), wanted.along(1), wanted.along(2)).enumerate()
        {
            match (grid.row_at)([x, y, z]) {
                Some(row) => targets.push((row, nth * per_cell)),
                None => lost.extend(nth * per_cell..(nth + 1) * per_cell),
            }
        }
        targets.sort_unstable();
        for near in targets.chunk_by(|a, b| {
            b.0 - a.0 <= SKIPPED_ROWS && a.0 / ROWS_PER_READ == b.0 / ROWS_PER_READ
        }) {
            let mut rows = IndexBox::new(&start[2..], &extent[2..]);
            rows.set(0, near[0].0..near[near.len() - 1].0 + 1);
            let read = self.reader.read_box(self.id, &rows);
            for &(row, to) in near {
                let from = (row - near[0].0) as usize * per_cell;
                bytes[to * size..][..per_cell * size]
                    .copy_from_slice(&read.bytes[from * size..][..per_cell * size]);
                lost.extend(
                    (0..per_cell).filter(|at| read.is_missing(from + at)).map(|at| to + at),
                );
            }
        }
        self.slab_of(bytes, lost)
    }

    fn slab_of(&self, bytes: Vec<u8>, lost: Vec<usize>) -> Slab {
        let mut slab = Slab { element: self.element().clone(), bytes, missing: Vec::new() };
        lost.into_iter().sorted_unstable().for_each(|position| lose(&mut slab, position));
        slab
    }
}
