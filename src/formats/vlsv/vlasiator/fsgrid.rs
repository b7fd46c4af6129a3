//! The field solver's uniform mesh `fsgrid`, which is stored box by box.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::domains::{Domain, Domains};
use super::grid::{Grid, index_of};
use super::mesh::{Mesh, check_rows};
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{FSGRID, MESH_DISAGREES};
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;
use crate::{Source, text};

pub const NAME: &str = "fsgrid";
const DECOMPOSITION: &str = "/MESH_DECOMPOSITION/fsgrid";

/// A grid cut into one box for each task. Tasks are the ranks that have cells, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decomposition {
    /// The cells along each axis.
    pub cells: [u64; 3],
    /// The tasks along each axis: at least 1, and no more than the cells.
    pub tasks: [u64; 3],
}

impl Decomposition {
    fn new(cells: [u64; 3], tasks: [u64; 3]) -> Option<Self> {
        let fits = (0..3).all(|axis| (1..=cells[axis]).contains(&tasks[axis]));
        fits.then_some(Decomposition { cells, tasks })
    }

    /// The first cell and the extent of a task's box. Tasks count with z fastest, while the rows
    /// within a box count with x fastest.
    pub fn box_of(&self, task: u64) -> ([u64; 3], [u64; 3]) {
        let [_, along_y, along_z] = self.tasks;
        let place = [task / along_z / along_y, task / along_z % along_y, task % along_z];
        let start = |axis: usize, place: u64| {
            let (cells, tasks) = (self.cells[axis], self.tasks[axis]);
            place * (cells / tasks) + place.min(cells % tasks)
        };
        let first = std::array::from_fn(|axis| start(axis, place[axis]));
        (first, std::array::from_fn(|axis| start(axis, place[axis] + 1) - first[axis]))
    }

    /// The index in the whole grid of a row within a task's box.
    pub fn index_of(&self, task: u64, row: u64) -> [u64; 3] {
        let (first, extent) = self.box_of(task);
        let within = index_of(row, extent);
        std::array::from_fn(|axis| first[axis] + within[axis])
    }

    /// The first of these domains whose size is not that of its box, or 0 if their number is off.
    fn misfit(&self, tasks: &[Domain]) -> Option<usize> {
        if self.tasks.iter().product::<u64>() != tasks.len() as u64 {
            return Some(0);
        }
        let size_of = |task: usize| self.box_of(task as u64).1.iter().product::<u64>();
        (0..tasks.len()).find(|&task| tasks[task].cell_count() != size_of(task))
    }
}

/// What is sound of the field solver's mesh.
pub struct FsGrid {
    pub shape: Mesh,
    /// The position in the whole grid of each row, if the file lists them.
    pub mesh: Option<Numbers>,
    pub domains: Option<Domains>,
    /// The domains that have cells.
    pub tasks: Vec<Domain>,
    pub decomposition: Option<Decomposition>,
    /// Whether the file states the decomposition, as it does since Vlasiator 5.3.
    pub states_decomposition: bool,
}

impl FsGrid {
    pub fn read(
        container: &Container,
        grid: Option<&Grid>,
        report: &mut BreachLog,
    ) -> Option<Self> {
        let shape = Mesh::read(container, NAME, report)?;
        let finest = grid.map(|grid| grid.cells_at(grid.max_level));
        if let Some(finest) = finest.filter(|&finest| finest != shape.blocks) {
            let (found, finest) = (text::shape(&shape.blocks), text::shape(&finest));
            let fault = format!("gives {found} cells, but the finest spatial level has {finest}");
            report.flag(&MESH_DISAGREES, shape.bbox, &fault);
        }
        let cells = shape.block_count();
        check_rows(container, container.variables(NAME), (cells, "fsgrid cell"), report);
        let mut domains = Domains::read(container, NAME, cells, report);
        if let Some(domains) = domains.take_if(|domains| domains.ghost_count() > 0) {
            report.flag(&FSGRID, domains.table, "gives ghosts, which the fsgrid never has");
        }
        let ranks = domains.iter().flat_map(|domains| &domains.ranks);
        let tasks = ranks.filter(|domain| domain.cell_count() > 0).cloned().collect_vec();
        let mesh = container.numbers("/MESH/fsgrid").filter(|mesh| mesh.count() == cells);
        let states_decomposition = container.has(DECOMPOSITION);
        let mut fsgrid =
            FsGrid { shape, mesh, domains, tasks, decomposition: None, states_decomposition };
        fsgrid.decomposition = fsgrid.decompose(container, report);
        Some(fsgrid)
    }

    /// The index in the whole grid of a row of the variables.
    pub fn index_of_row(&self, row: u64) -> Option<[u64; 3]> {
        let task = self.tasks.partition_point(|domain| domain.cells.end <= row);
        let within = row - self.tasks.get(task)?.cells.start;
        Some(self.decomposition?.index_of(task as u64, within))
    }

    fn decompose(&self, container: &Container, report: &mut BreachLog) -> Option<Decomposition> {
        let (sizes, cells) = (self.domains.as_ref()?.table, self.shape.blocks);
        let writers = text::counted(self.tasks.len(), "rank");
        if let Some(parameter) = container.parameter("numWritingRanks")
            && let Some(stated) = parameter.value(report.source, 0)
            && stated.as_u64() != Some(self.tasks.len() as u64)
        {
            report.flag(
                &FSGRID,
                parameter,
                &format!("is {stated}, but {writers} wrote fsgrid cells"),
            );
        }
        if !self.states_decomposition {
            let inferred = Decomposition::new(cells, self.infer_tasks(report.source)?);
            return inferred.filter(|inferred| inferred.misfit(&self.tasks).is_none());
        }
        let table = container.numbers(DECOMPOSITION)?;
        let stated =
            table.exactly(report.source).and_then(|tasks| Decomposition::new(cells, tasks));
        let stated = stated.filter(|d| d.tasks.iter().product::<u64>() == self.tasks.len() as u64);
        let Some(stated) = stated else {
            let fault = format!("does not divide {} cells among {writers}", text::shape(&cells));
            report.flag(&FSGRID, table, &fault);
            return None;
        };
        let Some(task) = stated.misfit(&self.tasks) else { return Some(stated) };
        let (found, extent) =
            (text::count(self.tasks[task].cell_count()), stated.box_of(task as u64).1);
        let fault = format!(
            "gives {found} cells to task {task}, whose box is {} by {DECOMPOSITION}",
            text::shape(&extent)
        );
        let finding = report.about(&FSGRID, sizes, sizes.range(), &fault);
        report.push(finding.at_spots([sizes.range(), table.range()]).hitting([DECOMPOSITION]));
        None
    }

    /// The tasks along each axis, from where their boxes begin: z starts again first, then y.
    fn infer_tasks(&self, source: &Source) -> Option<[u64; 3]> {
        let (mesh, count) = (self.mesh?, self.tasks.len());
        let starts_again = |task: usize, axis: usize| {
            let first = mesh.value(source, self.tasks[task].cells.start).and_then(|id| id.as_u64());
            first.is_none_or(|first| index_of(first, self.shape.blocks)[axis] == 0)
        };
        let along_z = (1..count).find(|&task| starts_again(task, 2)).unwrap_or(count).max(1);
        let columns = count / along_z;
        let along_y =
            (1..columns).find(|&y| starts_again(y * along_z, 1)).unwrap_or(columns).max(1);
        Some([columns / along_y, along_y, along_z].map(|tasks| tasks as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_tasks_along_an_axis_take_the_spare_cells() {
        let decomposition = Decomposition::new([7, 4, 5], [3, 1, 2]).unwrap();
        assert_eq!(decomposition.box_of(0), ([0, 0, 0], [3, 4, 3]));
        assert_eq!(decomposition.box_of(1), ([0, 0, 3], [3, 4, 2]));
        assert_eq!(decomposition.box_of(4), ([5, 0, 0], [2, 4, 3]));
        assert_eq!(decomposition.index_of(5, 11), [6, 1, 4]);
    }
}
