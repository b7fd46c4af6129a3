//! The mesh `SpatialGrid`: its cells, its box and its ranks.

use itertools::Itertools;

use super::domains::Domains;
use super::grid::Grid;
use super::mesh::{Mesh, check_rows};
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{CELL_IDS, GHOSTS, MESH, MESH_DISAGREES};
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;
use crate::{Source, text};

pub const NAME: &str = "SpatialGrid";
pub const CELL_ID: &str = "/VARIABLE/SpatialGrid/CellID";
pub const MESH_PATH: &str = "/MESH/SpatialGrid";
/// Only files of 2013 have it; their `MESH` holds the CellIDs themselves.
pub const COORDS: &str = "/COORDS/SpatialGrid";
const AXES: [&str; 3] = ["x", "y", "z"];
const PROBED_RANKS: usize = 128;

/// What is sound of the spatial mesh. A part that is absent or broken is `None`.
#[derive(Default)]
pub struct Spatial {
    /// The CellID of each row of a variable.
    pub ids: Option<Numbers>,
    /// Each rank's cells and ghosts, as CellID - 1.
    pub mesh: Option<Numbers>,
    pub grid: Option<Grid>,
    pub domains: Option<Domains>,
    /// For each ghost, the rank that owns it and its position there.
    pub ghosts: Option<[Numbers; 2]>,
    pub periodic: [bool; 3],
}

impl Spatial {
    pub fn read(container: &Container, report: &mut BreachLog) -> Self {
        let (ids, mesh) = match container.has(COORDS) && !container.has(CELL_ID) {
            true => (container.numbers(MESH_PATH), None),
            false => (container.numbers(CELL_ID), container.numbers(MESH_PATH)),
        };
        let ids =
            ids.filter(|&ids| is_id_list(ids, report) && !is_outvoted(container, ids, report));
        let mesh = mesh.filter(|&mesh| is_id_list(mesh, report));
        let grid = read_grid(container, report);
        let other = || container.variables(NAME).find(|variable| report.path(*variable) != CELL_ID);
        let cells = ids.or_else(other).map(|variable| variable.rows);
        let domains = cells.and_then(|cells| Domains::read(container, NAME, cells, report));
        let ghosts = domains.as_ref().and_then(|all| read_ghosts(container, all, report));
        let element = container.entry(MESH_PATH).map(|entry| &entry.element);
        let periodic =
            AXES.map(|axis| element.is_some_and(|e| e.text(&format!("{axis}periodic")) == "yes"));
        if let Some(ids) = ids {
            let variables = container.variables(NAME).chain(container.numbers(COORDS));
            check_rows(container, variables, (ids.rows, "cell"), report);
            probe_ids(ids, domains.as_ref(), report);
        }
        Spatial { ids, mesh, grid, domains, ghosts, periodic }
    }

    /// The CellID of a row of the variables. A sidecar has it only in `MESH`.
    pub fn id_of_row(&self, source: &Source, row: u64) -> Option<u64> {
        if let Some(ids) = self.ids {
            return ids.value(source, row)?.as_u64();
        }
        let ranks = &self.domains.as_ref()?.ranks;
        let domain = ranks.get(ranks.partition_point(|domain| domain.cells.end <= row))?;
        self.mesh?.value(source, row + domain.ghosts.start)?.as_u64()?.checked_add(1)
    }
}

fn is_id_list(table: Numbers, report: &mut BreachLog) -> bool {
    let is_list = table.width == 1 && !table.number.is_float();
    if !is_list {
        report.flag(&CELL_IDS, table, "is not a list of integers");
    }
    is_list
}

/// Reports the CellIDs as the array of the wrong length if several others agree against them.
fn is_outvoted(container: &Container, ids: Numbers, report: &mut BreachLog) -> bool {
    let others =
        || container.variables(NAME).filter(|other| other.id != ids.id).map(|other| other.rows);
    let agreed =
        others().all_equal_value().ok().filter(|&rows| rows != ids.rows && others().count() > 2);
    agreed.map(|rows| check_rows(container, [ids].into_iter(), (rows, "cell"), report)).is_some()
}

fn read_grid(container: &Container, report: &mut BreachLog) -> Option<Grid> {
    let stated = stated_box(container, report.source);
    let (cells, (lower, upper)) = if container.has("/MESH_BBOX/SpatialGrid") {
        let mesh = Mesh::read(container, NAME, report)?;
        compare_with_parameters(container, &mesh, report);
        (mesh.blocks, mesh.corners.or(stated.map(|(_, corners)| corners))?)
    } else {
        stated?
    };
    // Without the element of MESH it is unknown how far the grid is refined.
    let entry = container.entry(MESH_PATH)?;
    let level = entry.element.attribute("max_refinement_level");
    let level = level.map_or(Some(0), |_| entry.element.integer("max_refinement_level"));
    let grid = level.and_then(|level| Grid::new(cells, level, lower, upper));
    if grid.is_none() {
        let fault =
            format!("cannot number {} cells up to its refinement level", text::shape(&cells));
        report.push_plain(entry.finding(&MESH, entry.element.range, &fault));
    }
    grid
}

type Corners = ([f64; 3], [f64; 3]);

/// The cells and corners that the parameters give.
fn stated_box(container: &Container, source: &Source) -> Option<([u64; 3], Corners)> {
    let triple = |suffix: &str| {
        let [x, y, z] =
            AXES.map(|axis| container.parameter_value(source, &format!("{axis}{suffix}")));
        Some([x?.as_f64()?, y?.as_f64()?, z?.as_f64()?])
    };
    Some((triple("cells_ini")?.map(|cells| cells as u64), (triple("min")?, triple("max")?)))
}

fn compare_with_parameters(
    container: &Container,
    mesh: &Mesh,
    report: &mut BreachLog,
) -> Option<()> {
    let (lower, upper) = mesh.corners?;
    for (axis, letter) in AXES.into_iter().enumerate() {
        let slack = 1e-6 * (upper[axis] - lower[axis]);
        let cells = ("cells_ini", mesh.blocks[axis] as f64, 0.0);
        for (suffix, expected, slack) in
            [cells, ("min", lower[axis], slack), ("max", upper[axis], slack)]
        {
            let Some(parameter) = container.parameter(&format!("{letter}{suffix}")) else {
                continue;
            };
            let found = parameter.value(report.source, 0)?.as_f64()?;
            if !found.is_finite() || (found - expected).abs() > slack {
                let (found, expected) = (text::float(found), text::float(expected));
                let fault = format!("is {found}, but the mesh has {expected}");
                report.flag(&MESH_DISAGREES, parameter, &fault);
                return None;
            }
        }
    }
    Some(())
}

fn read_ghosts(
    container: &Container,
    domains: &Domains,
    report: &mut BreachLog,
) -> Option<[Numbers; 2]> {
    let (count, mut tables) = (domains.ghost_count(), Vec::new());
    let ghosts = text::counted(count, "ghost");
    for path in ["/MESH_GHOST_DOMAINS/SpatialGrid", "/MESH_GHOST_LOCALIDS/SpatialGrid"] {
        if !container.has(path) && container.is_whole && count > 0 {
            report.flag(&GHOSTS, domains.table, &format!("gives {ghosts}, but {path} is missing"));
        }
        let table = container.numbers(path)?;
        if table.count() != count {
            let fault = format!("has {} for {ghosts}", text::counted(table.count(), "value"));
            report.flag(&GHOSTS, table, &fault);
            return None;
        }
        tables.push(table);
    }
    tables.try_into().ok().filter(|_| count > 0)
}

/// Looks at the last CellID of some ranks: what a rank failed to write reads as zeros.
fn probe_ids(ids: Numbers, domains: Option<&Domains>, report: &mut BreachLog) {
    let ranks = domains.map_or(&[][..], |domains| &domains.ranks);
    let probed = ranks.iter().enumerate().step_by(ranks.len().div_ceil(PROBED_RANKS).max(1));
    let ends = probed.filter_map(|(rank, domain)| Some((rank, domain.cells.clone().next_back()?)));
    let ends = report.source.probing(ends, |(_, row)| ids.bytes_at(row));
    let mut zeros =
        ends.filter(|&(_, row)| ids.integers(report.source, row..row + 1) == Some(vec![0]));
    if let Some((rank, row)) = zeros.next() {
        let fault = format!("is 0 for the last cell of rank {rank}, but ids start at 1");
        let spots = [row].into_iter().chain(zeros.map(|(_, row)| row)).map(|row| ids.bytes_at(row));
        let finding = report.about(&CELL_IDS, ids, ids.bytes_at(row), &fault).at_spots(spots);
        report.push(finding);
    }
}
