//! What identifies the rows of Vlasiator's arrays, however many ranks wrote them.

use itertools::Itertools;

use super::File;
use super::container::Entry;
use super::numbers::Numbers;
use super::vlasiator::grid::Cell;
use super::vlasiator::population::Population;
use super::vlasiator::{FileKind, fsgrid, spatial};
use crate::{Arrangement, ArrayId, BoxedGrid, RefinedGrid, RowKey, RowSet};

/// Tables about ranks, on any mesh.
const RANK_TABLES: [&str; 5] = [
    "MESH_DOMAIN_SIZES",
    "MESH_DOMAIN_EXTENTS",
    "MESH_GHOST_DOMAINS",
    "MESH_GHOST_LOCALIDS",
    "MESH_DECOMPOSITION",
];
/// Variables that hold the rank of each cell, under today's names and those of old releases.
const RANK_VARIABLES: [&str; 6] =
    ["vg_rank", "fg_rank", "MPI_rank", "FSgrid_rank", "vg_fsgrid_rank", "ig_rank"];

pub fn of(file: &File) -> Arrangement {
    if file.kind == FileKind::Foreign {
        return Arrangement::default();
    }
    let entries = file.container.entries.iter();
    let bookkeeping = entries.positions(|entry| is_bookkeeping(file, entry)).collect();
    let mut row_sets = Vec::from_iter(cells(file).into_iter().chain(field_cells(file)));
    row_sets.extend(file.run.populations.iter().flat_map(distributions).flatten());
    Arrangement { row_sets, bookkeeping, ..Arrangement::default() }
}

/// It holds 16 bytes for each cell.
pub fn refined_grid(file: &File, array: ArrayId) -> Option<RefinedGrid> {
    let (entry, cells) = (&file.container.entries[array], &file.run.spatial);
    let grid = cells.grid.filter(|_| (entry.tag(), entry.mesh()) == ("VARIABLE", spatial::NAME))?;
    let mut rows = Vec::new();
    match cells.ids {
        Some(ids) if ids.rows != entry.rows => return None,
        Some(ids) => ids.each_integer(&file.source, |row, id| rows.push((id, row)))?,
        None => {
            for row in 0..entry.rows {
                rows.push((cells.id_of_row(&file.source, row)?, row));
            }
        }
    }
    rows.sort_unstable();
    let row_at = move |finest: [u64; 3]| {
        (0..=grid.max_level).find_map(|level| {
            let id =
                grid.id(Cell { level, index: finest.map(|at| at >> (grid.max_level - level)) });
            Some(rows[rows.binary_search_by_key(&id, |&(id, _)| id).ok()?].1)
        })
    };
    Some(RefinedGrid { cells: grid.cells_at(grid.max_level), row_at: Box::new(row_at) })
}

fn is_bookkeeping(file: &File, entry: &Entry) -> bool {
    match (entry.tag(), entry.name()) {
        ("VARIABLE", name) => RANK_VARIABLES.contains(&name),
        ("PARAMETER", name) => name == "numWritingRanks",
        // These list each rank's cells and ghosts. Where CellID is absent, they are all there is.
        ("MESH", spatial::NAME) => file.container.has(spatial::CELL_ID),
        ("MESH", name) => name == fsgrid::NAME,
        (tag, _) => RANK_TABLES.contains(&tag),
    }
}

fn row_set(
    (name, row_noun): (&str, &str),
    rows: u64,
    tables: impl IntoIterator<Item = Numbers>,
    (key_name, key): (&str, RowKey),
) -> RowSet {
    let fitting = tables.into_iter().filter(|table| table.rows == rows);
    let arrays = fitting.map(|table| table.id).unique().collect();
    RowSet {
        name: name.into(),
        row_noun: row_noun.into(),
        arrays,
        keys: vec![(key_name.into(), key)],
    }
}

fn cells(file: &File) -> Option<RowSet> {
    let (ids, container) = (file.run.spatial.ids?, &file.container);
    let tables = container.variables(spatial::NAME).chain(container.numbers(spatial::COORDS));
    let key = ("CellID", RowKey::Id(ids.id));
    Some(row_set((spatial::NAME, "cell"), ids.rows, tables.chain([ids]), key))
}

fn field_cells(file: &File) -> Option<RowSet> {
    let mesh = file.run.fsgrid.as_ref()?;
    let decomposition = mesh.decomposition?;
    let boxes = (0..mesh.tasks.len() as u64).map(|task| decomposition.box_of(task)).collect();
    let key = ("position", RowKey::Cell(BoxedGrid { cells: decomposition.cells, boxes }));
    let tables = file.container.variables(fsgrid::NAME);
    Some(row_set((fsgrid::NAME, "cell"), mesh.shape.block_count(), tables, key))
}

/// The cells that have a distribution, and their velocity blocks.
fn distributions(population: &Population) -> Option<Vec<RowSet>> {
    let (cells, index, name) = (population.cells?, population.index.as_ref()?, &population.name);
    let key = ("CellID", RowKey::Id(cells.id));
    let names = (&*format!("{name} cells"), "cell");
    let mut sets = vec![row_set(names, cells.rows, [cells, index.counts], key)];
    sets.extend(population.ids.map(|ids| {
        let key = RowKey::Owned { owners: cells.id, counts: index.counts.id, ids: ids.id };
        let names = (&*format!("{name} distributions"), "velocity block");
        let tables = population.values.into_iter().chain([ids]);
        row_set(names, index.total, tables, ("CellID and block id", key))
    }));
    Some(sets)
}
