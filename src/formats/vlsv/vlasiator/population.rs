//! The velocity distributions of a particle population, and which blocks belong to which cell.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::mesh::Mesh;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::BLOCK_TABLES;
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;
use crate::{Source, text};

pub const TAGS: [&str; 4] = ["CELLSWITHBLOCKS", "BLOCKSPERCELL", "BLOCKIDS", "BLOCKVARIABLE"];
const MOST_POPULATIONS: usize = 256;
const MOST_CELLS: u64 = 1 << 29;
/// The index remembers the first block of one cell in so many; the rest is read when needed.
const CELLS_PER_MARK: u64 = 1024;

/// Finds the blocks of a stored cell, and the cell of a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockIndex {
    /// The number of blocks of each stored cell.
    pub counts: Numbers,
    marks: Vec<u64>,
    pub total: u64,
}

impl BlockIndex {
    fn read(counts: Numbers, source: &Source) -> Option<Self> {
        let (mut marks, mut total) = (Vec::new(), 0u64);
        counts.each_integer(source, |cell, count| {
            if cell % CELLS_PER_MARK == 0 {
                marks.push(total);
            }
            total = total.saturating_add(count);
        })?;
        Some(BlockIndex { counts, marks, total })
    }

    /// Each cell from a mark on, with the rows of its blocks.
    fn walk(&self, source: &Source, mark: usize) -> impl Iterator<Item = (u64, Range<u64>)> {
        self.marks.iter().enumerate().skip(mark).flat_map(move |(mark, &first_row)| {
            let first = mark as u64 * CELLS_PER_MARK;
            let cells = first..self.counts.count().min(first + CELLS_PER_MARK);
            let counts = self.counts.integers(source, cells.clone()).unwrap_or_default();
            cells.zip(counts).scan(first_row, |row, (cell, count)| {
                let rows = *row..row.saturating_add(count);
                *row = rows.end;
                Some((cell, rows))
            })
        })
    }

    /// Every stored cell, with the rows of its blocks.
    pub fn cells(&self, source: &Source) -> impl Iterator<Item = (u64, Range<u64>)> {
        self.walk(source, 0)
    }

    /// The rows of the blocks of one stored cell.
    pub fn rows_of(&self, source: &Source, cell: u64) -> Option<Range<u64>> {
        let mut near = self.walk(source, (cell / CELLS_PER_MARK) as usize);
        near.find(|(other, _)| *other == cell).map(|(_, rows)| rows)
    }

    /// The cells that have blocks among these rows, with the rows of all their blocks.
    pub fn cells_in(
        &self,
        source: &Source,
        rows: Range<u64>,
    ) -> impl Iterator<Item = (u64, Range<u64>)> {
        let mark = self.marks.partition_point(|&first| first <= rows.start).saturating_sub(1);
        let reached = self.walk(source, mark).take_while(move |(_, own)| own.start < rows.end);
        reached.filter(move |(_, own)| own.end > rows.start && !own.is_empty())
    }

    /// How many blocks each of these consecutive ranges of cells has.
    pub fn blocks_of(&self, source: &Source, cell_counts: impl Iterator<Item = u64>) -> Vec<u64> {
        let mut cells = self.cells(source).map(|(_, rows)| rows.end - rows.start);
        cell_counts.map(|count| cells.by_ref().take(count as usize).sum()).collect()
    }
}

/// What is sound of a population's tables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Population {
    pub name: String,
    /// The CellIDs whose distribution is stored.
    pub cells: Option<Numbers>,
    /// Present only if all tables agree on the numbers of cells and blocks.
    pub index: Option<BlockIndex>,
    pub ids: Option<Numbers>,
    /// The phase-space density, unless it is compressed.
    pub values: Option<Numbers>,
    pub compression: Option<String>,
    /// The blocks of the velocity grid along each axis.
    pub grid: Option<[u64; 3]>,
    /// One past the greatest valid block id.
    pub id_limit: Option<u64>,
    /// The volume of one velocity cell, in (m/s)^3.
    pub cell_volume: Option<f64>,
}

impl Population {
    pub fn read_all(container: &Container, report: &mut BreachLog) -> Vec<Self> {
        let tables = container.entries.iter().filter(|entry| match entry.tag() {
            "BLOCKVARIABLE" => true,
            tag => TAGS.contains(&tag) && container.has(&format!("/MESH_BBOX/{}", entry.name())),
        });
        let names = tables.map(|entry| entry.name()).filter(|&name| name != super::spatial::NAME);
        let names = names.unique().collect_vec();
        if names.len() > MOST_POPULATIONS {
            report
                .leave_unchecked(format!("the populations beyond the limit of {MOST_POPULATIONS}"));
        }
        names
            .iter()
            .take(MOST_POPULATIONS)
            .map(|name| Self::read(container, name, report))
            .collect()
    }

    fn read(container: &Container, name: &str, report: &mut BreachLog) -> Self {
        // Before Vlasiator 3, the only population's tables need not carry its name.
        let path_of = |tag: &str| {
            let named = format!("/{tag}/SpatialGrid/{name}");
            if container.has(&named) { named } else { format!("/{tag}/SpatialGrid") }
        };
        let [cells, counts, ids, values] = TAGS.map(|tag| container.numbers(&path_of(tag)));
        let stream = container.entry(&path_of("BLOCKVARIABLE"));
        let compression = stream.map(|entry| entry.element.text("compression"));
        let compression = compression.filter(|method| !["", "None"].contains(method));
        let mesh = Mesh::read(container, name, report);
        let refinement = mesh.and_then(|mesh| {
            container.entries[mesh.bbox.id].element.integer("max_velocity_ref_level")
        });
        let uniform = mesh.filter(|_| refinement.unwrap_or(0) == 0);
        let mut population = Population {
            name: name.into(),
            cells: cells.filter(|cells| cells.width == 1),
            index: None,
            ids: ids.filter(|ids| ids.width == 1),
            values: values.filter(|_| compression.is_none()),
            compression: compression.map(Into::into),
            grid: mesh.map(|mesh| mesh.blocks),
            id_limit: uniform.map(|mesh| mesh.block_count()),
            cell_volume: uniform.and_then(|mesh| mesh.cell_volume()),
        };
        for table in [cells, ids].into_iter().flatten().filter(|table| table.width > 1) {
            report.flag(&BLOCK_TABLES, table, "has more than one value a row");
        }
        if let Some(cells) = population.cells {
            probe_cells(cells, report);
        }
        population.index = counts.and_then(|counts| population.index_blocks(counts, report));
        population.check_block_size(container, mesh, report);
        if let (Some(stream), Some("ZFP" | "OCTREE")) = (values, compression) {
            check_stream(stream, container.numbers(&path_of("BYTESPERCELL")), report);
        }
        population
    }

    fn index_blocks(&self, counts: Numbers, report: &mut BreachLog) -> Option<BlockIndex> {
        if let Some(cells) = self.cells.filter(|cells| cells.rows != counts.count()) {
            let (found, listed) =
                (text::counted(counts.count(), "value"), text::counted(cells.rows, "cell"));
            let fault = format!("has {found} for the {listed} of {}", report.path(cells));
            let finding = report.about(&BLOCK_TABLES, counts, counts.range(), &fault);
            report.push_plain(finding.hitting([report.path(cells)]));
            return None;
        }
        let index = bounded_index(counts, report)?;
        let tables = [self.ids, self.values].into_iter().flatten();
        let wrong = tables.filter(|table| table.rows != index.total).collect_vec();
        let Some(&first) = wrong.first() else { return Some(index) };
        let (sum, rows) = (text::counted(index.total, "block"), text::count(first.rows));
        let fault = format!("adds up to {sum}, but {} has {rows}", report.path(first));
        let finding = report.about(&BLOCK_TABLES, counts, counts.range(), &fault);
        let finding = finding.hitting(wrong.iter().map(|&table| report.path(table)));
        report.push(
            finding.losing(format!("which {} distribution belongs to which cell", self.name)),
        );
        None
    }

    fn check_block_size(
        &mut self,
        container: &Container,
        mesh: Option<Mesh>,
        report: &mut BreachLog,
    ) {
        let Some(mesh) = mesh else { return };
        let (cells, block) =
            (mesh.block_cells.iter().product::<u64>(), text::shape(&mesh.block_cells));
        if let Some(values) = self.values.take_if(|values| values.width != cells && values.rows > 0)
        {
            let fault = format!("has {} values a block, but a block is {block}", values.width);
            let entry = &container.entries[values.id];
            report.push_plain(entry.finding(&BLOCK_TABLES, entry.element.range, &fault));
        } else if let Some(parameter) = container.parameter("velocity_block_width")
            && let Some(width) = parameter.value(report.source, 0)
            && mesh.block_cells.map(Some) != [width.as_u64(); 3]
            && !report.blamed().contains(report.path(parameter))
        {
            let fault = format!("is {width}, but a block of {} is {block}", self.name);
            report.flag(&BLOCK_TABLES, parameter, &fault);
        }
    }
}

/// A hole that reaches the block counts also covers the end of the list before them.
fn probe_cells(cells: Numbers, report: &mut BreachLog) {
    let Some(last) = cells.rows.checked_sub(1) else { return };
    if cells.value(report.source, last) == Some(0.into()) {
        let fault = "ends in 0, but ids start at 1";
        report.push(report.about(&BLOCK_TABLES, cells, cells.bytes_at(last), fault));
    }
}

fn bounded_index(counts: Numbers, report: &mut BreachLog) -> Option<BlockIndex> {
    if counts.count() > MOST_CELLS {
        let (path, limit) = (report.path(counts), text::count(MOST_CELLS));
        report.leave_unchecked(format!("{path}: it has more cells than the limit of {limit}"));
        return None;
    }
    BlockIndex::read(counts, report.source)
}

/// A compressed distribution is opaque, but its cells' lengths must add up.
fn check_stream(stream: Numbers, lengths: Option<Numbers>, report: &mut BreachLog) {
    let Some(index) = lengths.and_then(|lengths| bounded_index(lengths, report)) else { return };
    if index.total != stream.range().len() {
        let (sum, found) = (text::counted(index.total, "byte"), text::count(stream.range().len()));
        let fault = format!("adds up to {sum}, but {} has {found}", report.path(stream));
        report.flag(&BLOCK_TABLES, index.counts, &fault);
    }
}
