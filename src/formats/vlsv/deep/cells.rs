//! CellIDs: valid, unique, equal to the mesh's, and filling the box exactly once.

use super::flagged::Flagged;
use super::id_set::IdSet;
use crate::vlsv::File;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{CELL_IDS, MESH_DISAGREES};
use crate::vlsv::numbers::{Cursor, Numbers, batches};
use crate::vlsv::vlasiator::grid::Grid;
use crate::vlsv::vlasiator::spatial::{COORDS, MESH_PATH, Spatial};
use crate::{Finding, Layout, text};

const MOST_CELLS: u64 = 1 << 31;
const MISPLACED: &str = "which cell these rows belong to, in every variable";

/// Reports at most one fault of the CellIDs, and returns them if they have none.
pub fn check(file: &File, layout: &Layout, report: &mut BreachLog) -> Option<Numbers> {
    let spatial = &file.run.spatial;
    let ids = spatial.ids?;
    if ids.rows > MOST_CELLS {
        report.leave_unchecked(format!(
            "the CellIDs: there are more than {}",
            text::count(MOST_CELLS)
        ));
        return None;
    }
    let mut census = Census::new(ids, spatial.grid.as_ref(), layout);
    census.take(spatial)?;
    if let Some(fault) = census.fault(report) {
        report.push(fault.losing(MISPLACED));
        return None;
    }
    if let Some(differing) = &census.in_mesh {
        differing.report(&CELL_IDS, "not the CellID of that cell, less 1", report);
    }
    if let (Some(coords), Some(grid)) = (file.container.numbers(COORDS), &spatial.grid) {
        check_corners(ids, coords, grid, layout, report);
    }
    Some(ids)
}

/// What one pass over the CellIDs shows.
struct Census<'a> {
    ids: Numbers,
    grid: Option<&'a Grid>,
    layout: &'a Layout,
    limit: u64,
    present: IdSet,
    /// The first id of each level after the coarsest, and how many ids are at least that.
    refined: Vec<(u64, u64)>,
    invalid: Flagged<'a>,
    repeated: Flagged<'a>,
    /// Where CellID and `MESH` differ, as rows of each.
    unlike_mesh: Flagged<'a>,
    in_mesh: Option<Flagged<'a>>,
}

impl<'a> Census<'a> {
    fn new(ids: Numbers, grid: Option<&'a Grid>, layout: &'a Layout) -> Self {
        let limit = grid.map_or(u64::MAX, Grid::id_limit);
        let levels =
            grid.iter().flat_map(|grid| (1..=grid.max_level).map(|level| grid.first_id(level)));
        let flagged = || Flagged::new(layout, ids);
        Census {
            ids,
            grid,
            layout,
            limit,
            present: IdSet::new(limit, ids.rows),
            refined: levels.map(|first| (first, 0)).collect(),
            invalid: flagged(),
            repeated: flagged(),
            unlike_mesh: flagged(),
            in_mesh: None,
        }
    }

    fn take(&mut self, spatial: &Spatial) -> Option<()> {
        let source = &*self.layout.source;
        let (Some(mesh), Some(domains)) = (spatial.mesh, &spatial.domains) else {
            return batches(0..self.ids.rows).try_for_each(|rows| {
                self.count(rows.start, &self.ids.integers(source, rows)?);
                Some(())
            });
        };
        let mut in_mesh = Flagged::new(self.layout, mesh);
        for domain in &domains.ranks {
            let shift = domain.ghosts.start;
            for rows in batches(domain.cells.clone()) {
                let ids = self.ids.integers(source, rows.clone())?;
                self.count(rows.start, &ids);
                let listed = mesh.integers(source, rows.start + shift..rows.end + shift)?;
                for (row, (id, listed)) in rows.zip(ids.into_iter().zip(listed)) {
                    if id != listed.wrapping_add(1) {
                        self.unlike_mesh.add(row, id as f64);
                        in_mesh.add(row + shift, listed as f64);
                    }
                }
            }
        }
        self.in_mesh = Some(in_mesh);
        Some(())
    }

    fn count(&mut self, first_row: u64, ids: &[u64]) {
        for (row, &id) in (first_row..).zip(ids) {
            if !(1..self.limit).contains(&id) {
                self.invalid.add(row, id as f64);
            } else if !self.present.insert(id) {
                self.repeated.add(row, id as f64);
            }
        }
        for (first, count) in &mut self.refined {
            *count += ids.iter().filter(|&id| id >= first).count() as u64;
        }
    }

    fn fault(&self, report: &BreachLog) -> Option<Finding> {
        let range = match self.grid {
            Some(_) => format!("not an id from 1 to {}", text::count(self.limit - 1)),
            None => "not an id".into(),
        };
        let invalid = self.invalid.finding(&CELL_IDS, &range);
        // Of two equal ids, only the mesh can tell which is the wrong one.
        let pinned = |fault: &str| {
            self.unlike_mesh.finding(&CELL_IDS, &format!("{fault} and unlike {MESH_PATH}"))
        };
        invalid
            .or_else(|| {
                let repeated = self.repeated.finding(&CELL_IDS, "repeated");
                let is_pinned = self.unlike_mesh.count() <= 2 * self.repeated.count();
                repeated
                    .map(|repeated| pinned("repeated").filter(|_| is_pinned).unwrap_or(repeated))
            })
            .or_else(|| {
                let fault = self.coverage_fault(self.grid?, report)?;
                Some(pinned("at odds with the other cells").unwrap_or(fault))
            })
    }

    fn coverage_fault(&self, grid: &Grid, report: &BreachLog) -> Option<Finding> {
        if let Some(nested) = self.nested(grid) {
            return Some(nested);
        }
        // In cells of the finest level: each refinement takes 7/8 off a cell's volume.
        let coarsest = 8u128.pow(grid.max_level);
        let refined = (1..).zip(&self.refined);
        let taken: u128 = refined
            .map(|(level, &(_, count))| u128::from(count) * 7 * (coarsest >> (3 * level)))
            .sum();
        let covered = u128::from(self.ids.rows) * coarsest - taken;
        let whole = u128::from(grid.cells.iter().product::<u64>()) * coarsest;
        (covered != whole).then(|| {
            let (covered, whole) = (text::count(covered), text::count(whole));
            let fault = format!("covers {covered} of the {whole} finest cells of the box");
            report.about(&CELL_IDS, self.ids, self.ids.range(), &fault)
        })
    }

    /// The cells that lie within a coarser cell.
    fn nested(&self, grid: &Grid) -> Option<Finding> {
        let &(first_refined, _) = self.refined.first()?;
        let mut nested = Flagged::new(self.layout, self.ids);
        self.ids.each_integer(&self.layout.source, |row, id| {
            let parent =
                Some(id).filter(|&id| id >= first_refined).and_then(|id| grid.cell(id)?.parent());
            let mut ancestors = std::iter::successors(parent, |cell| cell.parent());
            if ancestors.any(|cell| self.present.contains(grid.id(cell))) {
                nested.add(row, id as f64);
            }
        })?;
        nested.finding(&CELL_IDS, "within a coarser cell that is stored too")
    }
}

/// In files of 2013, each cell's lower corner is stored beside its id.
fn check_corners(
    ids: Numbers,
    coords: Numbers,
    grid: &Grid,
    layout: &Layout,
    report: &mut BreachLog,
) {
    let (mut corners, mut wrong) =
        (Cursor::new(coords, &layout.source), Flagged::new(layout, coords));
    ids.each_integer(&layout.source, |row, id| {
        let Some(cell) = grid.cell(id) else { return };
        let (corner, width) = (corners.row(row), grid.widths(cell.level)[0]);
        if (corner + width / 2.0 - grid.centre(cell)[0]).abs() > width / 4.0 {
            wrong.add(row * coords.width, corner);
        }
    });
    wrong.report(&MESH_DISAGREES, "not the corner of the cell", report);
}
