//! What the rows of each array stand for: who wrote them, and which cell they belong to.

use std::sync::Arc;

use itertools::Itertools;

use super::domains::{Domain, by_rank};
use super::grid::{Cell, Grid, index_of};
use super::population::Population;
use super::{Vlasiator, fsgrid, spatial};
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;
use crate::{ArrayId, Partition, Source, Value};

/// Beyond so many blocks in all, arrays are no longer divided by rank.
const MOST_BLOCKS: usize = 1 << 24;

type Facts = Vec<(String, Value)>;

impl Vlasiator {
    /// For each array, the division of its rows among the ranks, where that is known.
    pub fn partitions(
        &self,
        container: &Container,
        source: &Source,
    ) -> Vec<Option<Arc<Partition>>> {
        let mut partitions = vec![None; container.entries.len()];
        let mut blocks = 0;
        let mut share = |partition: Partition, tables: Vec<Numbers>| {
            let partition = Arc::new(partition);
            for table in tables.into_iter().filter(|table| table.rows == partition.rows()) {
                blocks += partition.blocks.len();
                if table.rows > 0 && blocks <= MOST_BLOCKS {
                    partitions[table.id] = Some(partition.clone());
                }
            }
        };
        let own_cells = |domain: &Domain| domain.cells.clone();
        if let Some(domains) = &self.spatial.domains {
            let mut by_cell = container.variables(spatial::NAME).collect_vec();
            let cells = domains.partition("cell", own_cells);
            // Only if every cell is stored do the distributions follow the order of the cells.
            for population in &self.populations {
                let index = population.index.as_ref();
                let Some(index) = index.filter(|index| index.counts.rows == cells.rows()) else {
                    continue;
                };
                by_cell.extend(population.cells.into_iter().chain([index.counts]));
                let blocks = index.blocks_of(source, domains.ranks.iter().map(Domain::cell_count));
                let tables = population.ids.into_iter().chain(population.values).collect();
                share(by_rank("velocity block", blocks.into_iter()), tables);
            }
            share(cells, by_cell);
            share(domains.partition("entry", Domain::mesh_rows), Vec::from_iter(self.spatial.mesh));
            let ghost_tables = self.spatial.ghosts.into_iter().flatten().collect();
            share(domains.partition("ghost", |domain| domain.ghosts.clone()), ghost_tables);
        }
        if let Some(grid) = &self.fsgrid
            && let Some(domains) = &grid.domains
        {
            let tables = container.variables(fsgrid::NAME).chain(grid.mesh).collect();
            share(domains.partition("cell", own_cells), tables);
        }
        partitions
    }

    /// What Vlasiator knows a row by.
    pub fn identify_row(
        &self,
        container: &Container,
        source: &Source,
        id: ArrayId,
        row: u64,
    ) -> Option<Facts> {
        let entry = &container.entries[id];
        let is = |table: Option<Numbers>| table.is_some_and(|table| table.id == id);
        let grid = self.spatial.grid.as_ref();
        match (entry.tag(), entry.mesh()) {
            ("VARIABLE", fsgrid::NAME) => return self.identify_field_row(row),
            ("VARIABLE", spatial::NAME) | ("COORDS", _) => {
                return Some(cell_facts(grid, self.spatial.id_of_row(source, row)?));
            }
            _ if is(self.spatial.ids) => {
                return Some(cell_facts(grid, self.spatial.id_of_row(source, row)?));
            }
            _ => {}
        }
        self.populations.iter().find_map(|population| {
            let index = population.index.as_ref()?;
            if is(population.cells) || is(Some(index.counts)) {
                Some(cell_facts(grid, population.cells?.value(source, row)?.as_u64()?))
            } else if is(population.ids) || is(population.values) {
                population.identify_block(grid, source, row)
            } else {
                None
            }
        })
    }

    fn identify_field_row(&self, row: u64) -> Option<Facts> {
        let fsgrid = self.fsgrid.as_ref()?;
        let index = fsgrid.index_of_row(row)?;
        let mut facts = vec![("fsgrid cell".into(), Value::list(index))];
        let corners = fsgrid.shape.corners;
        let grid =
            corners.and_then(|(lower, upper)| Grid::new(fsgrid.shape.blocks, 0, lower, upper));
        facts.extend(grid.map(|grid| position(&grid, Cell { level: 0, index })));
        Some(facts)
    }
}

impl Population {
    /// The cell that the block in this row belongs to, and its place in velocity space.
    pub fn identify_block(&self, grid: Option<&Grid>, source: &Source, row: u64) -> Option<Facts> {
        let (cell, _) = self.index.as_ref()?.cells_in(source, row..row.saturating_add(1)).next()?;
        let mut facts = cell_facts(grid, self.cells?.value(source, cell)?.as_u64()?);
        let id = self.ids.and_then(|ids| ids.value(source, row)?.as_u64());
        if let Some((id, blocks)) = id.filter(|&id| Some(id) < self.id_limit).zip(self.grid) {
            facts.push(("velocity grid index".into(), Value::list(index_of(id, blocks))));
        }
        Some(facts)
    }
}

/// A cell's id and, if that is valid, its level and position.
pub fn cell_facts(grid: Option<&Grid>, id: u64) -> Facts {
    let mut facts = vec![("CellID".into(), id.into())];
    if let Some((grid, cell)) = grid.and_then(|grid| Some((grid, grid.cell(id)?))) {
        facts.extend([("level".into(), cell.level.into()), position(grid, cell)]);
    }
    facts
}

fn position(grid: &Grid, cell: Cell) -> (String, Value) {
    ("position".into(), Value::list(grid.centre(cell)))
}
