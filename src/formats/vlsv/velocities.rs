//! The velocity distributions of one cell, each as a space of its own.

use super::breach_log::BreachLog;
use super::file::File;
use super::space::placed;
use super::vlasiator::grid::{Cell, Grid, index_of};
use super::vlasiator::mesh::Mesh;
use super::vlasiator::population::Population;
use crate::{ArrayId, Bounds, Space, Spread, VelocitySpace};

/// A cell with more blocks than this gets no picture.
const MOST_BLOCKS: u64 = 1 << 22;
pub const DENSITY_UNIT: &str = "s^3/m^6";

/// Those of the cell that a row of an array belongs to.
pub fn of(file: &File, array: ArrayId, row: u64) -> Vec<VelocitySpace> {
    let facts = file.run.identify_row(&file.container, &file.source, array, row);
    let id = facts.into_iter().flatten().find(|(name, _)| name == "CellID");
    let Some(id) = id.and_then(|(_, id)| id.as_u64()) else { return Vec::new() };
    file.run
        .populations
        .iter()
        .filter_map(|population| of_cell(file, population, id, row))
        .collect()
}

fn of_cell(
    file: &File,
    population: &Population,
    id: u64,
    likely_row: u64,
) -> Option<VelocitySpace> {
    let (source, cells, ids) = (&*file.source, population.cells?, population.ids?);
    let mut stored = (cells.value(source, likely_row) == Some(id.into())).then_some(likely_row);
    if stored.is_none() {
        cells
            .each_integer(source, |row, other| stored = stored.or((other == id).then_some(row)))?;
    }
    let rows = population.index.as_ref()?.rows_of(source, stored?)?;
    let mesh = Mesh::read(
        &file.container,
        &population.name,
        &mut BreachLog::new(source, &file.arrays, 0),
    )?;
    let ((lower, upper), [width, ..]) = (mesh.corners?, mesh.block_cells);
    if mesh.block_cells != [width; 3] || rows.end - rows.start > MOST_BLOCKS {
        return None;
    }
    let (grid, limit) = (Grid::new(mesh.blocks, 0, lower, upper)?, population.id_limit?);
    let place = move |block: u64| {
        (block < limit)
            .then(|| placed(&grid, Cell { level: 0, index: index_of(block, grid.cells) }, [1; 3]))
    };
    // The grid is far larger than what is stored of it.
    let blocks = ids.integers(source, rows.clone())?.into_iter().filter_map(place);
    let space = Space {
        bounds: blocks.map(|block| block.bounds).reduce(Bounds::hull)?,
        axes: ["vx", "vy", "vz"],
        unit: "m/s".into(),
        subdomains: Vec::new(),
        markers: Vec::new(),
        spread: Spread::Cells { per_axis: width },
        place: Box::new(move |reader, rows| {
            let blocks = ids.integers(reader.source, rows.clone());
            (0..rows.count()).map(|at| place(*blocks.as_ref()?.get(at)?)).collect()
        }),
    };
    let owner = format!("{} in CellID {id}", population.name);
    Some(VelocitySpace { owner, array: population.values?.id, rows, space })
}
