//! Where the cells of a variable lie, on `SpatialGrid` or on `fsgrid`.

use std::ops::Range;
use std::sync::Arc;

use super::file::File;
use super::vlasiator::grid::{self, Grid};
use super::vlasiator::{fsgrid, spatial};
use crate::values::Reader;
use crate::{ArrayId, Bounds, Cell, Content, Placer, Space, Spread, Subdomain};

pub fn of(file: &Arc<File>, array: ArrayId) -> Option<Space> {
    let entry = &file.container.entries[array];
    match (entry.tag(), entry.mesh()) {
        ("VARIABLE", fsgrid::NAME) => of_fields(file, array),
        ("VARIABLE", spatial::NAME) => of_cells(file),
        _ => None,
    }
}

/// A rank's cells can have any shape, so there are no regions: each row is placed by its CellID.
fn of_cells(file: &Arc<File>) -> Option<Space> {
    let (grid, file) = (file.run.spatial.grid?, file.clone());
    let place = move |reader: &Reader, rows: Range<u64>| {
        let spatial = &file.run.spatial;
        let listed = spatial.ids.filter(|ids| rows.end <= ids.rows);
        let ids: Vec<Option<u64>> =
            match listed.and_then(|ids| ids.integers(reader.source, rows.clone())) {
                Some(ids) => ids.into_iter().map(Some).collect(),
                None => rows.map(|row| spatial.id_of_row(reader.source, row)).collect(),
            };
        ids.into_iter().map(|id| Some(placed(&grid, grid.cell(id?)?, [1; 3]))).collect()
    };
    Some(space(&grid, Vec::new(), Box::new(place)))
}

fn of_fields(file: &Arc<File>, array: ArrayId) -> Option<Space> {
    let fsgrid = file.run.fsgrid.as_ref()?;
    let ((lower, upper), tasks) = (fsgrid.shape.corners?, fsgrid.decomposition?);
    let grid = Grid::new(fsgrid.shape.blocks, 0, lower, upper)?;
    let blocks = file.arrays[array].partition().map_or(&[][..], |all| &all.blocks);
    let writing = blocks.iter().enumerate().filter(|(_, block)| block.rows > 0);
    let subdomains = (0..fsgrid.tasks.len() as u64).zip(writing).map(|(task, (position, _))| {
        let (index, extent) = tasks.box_of(task);
        let cell = placed(&grid, grid::Cell { level: 0, index }, extent);
        Subdomain { cell, content: Content::Block(position) }
    });
    let (subdomains, file) = (subdomains.collect(), file.clone());
    let place = move |_: &Reader, rows: Range<u64>| {
        let indices = rows.map(|row| file.run.fsgrid.as_ref()?.index_of_row(row));
        indices
            .map(|index| Some(placed(&grid, grid::Cell { level: 0, index: index? }, [1; 3])))
            .collect()
    };
    Some(space(&grid, subdomains, Box::new(place)))
}

fn space(grid: &Grid, subdomains: Vec<Subdomain>, place: Placer) -> Space {
    let bounds = Bounds { low: grid.lower, high: grid.upper };
    Space {
        bounds,
        axes: Space::XYZ,
        unit: "m".into(),
        subdomains,
        markers: Vec::new(),
        spread: Spread::Cells { per_axis: 1 },
        place,
    }
}

/// The box of so many cells, from this one on. Neighbours get exactly the same face.
pub fn placed(grid: &Grid, first: grid::Cell, extent: [u64; 3]) -> Cell {
    let widths = grid.widths(first.level);
    let corner = |past: [u64; 3]| {
        std::array::from_fn(|axis| {
            grid.lower[axis] + (first.index[axis] + past[axis]) as f64 * widths[axis]
        })
    };
    Cell { bounds: Bounds { low: corner([0; 3]), high: corner(extent) }, level: first.level as u8 }
}
