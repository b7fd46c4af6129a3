//! The field solver's `MESH`: every cell once, in the order that the decomposition gives.

use serde::{Deserialize, Serialize};

use super::Rule;
use super::flagged::Flagged;
use super::id_set::IdSet;
use crate::values::{Breaches, Piece, Scalar};
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::FSGRID;
use crate::vlsv::numbers::Numbers;
use crate::vlsv::vlasiator::fsgrid::{Decomposition, FsGrid};
use crate::vlsv::vlasiator::grid::position_of;
use crate::{Layout, with_values};

/// What each row of `MESH` must be.
#[derive(Serialize, Deserialize)]
pub struct FieldOrder {
    pub mesh: Numbers,
    decomposition: Decomposition,
    /// The first row of each task.
    first_rows: Vec<u64>,
}

/// The order to check during the scan. If none is known, `MESH` is checked here by itself.
pub fn prepare(grid: &FsGrid, layout: &Layout, report: &mut BreachLog) -> Option<FieldOrder> {
    let mesh = grid.mesh?;
    if let Some(decomposition) = grid.decomposition {
        let first_rows = grid.tasks.iter().map(|task| task.cells.start).collect();
        return Some(FieldOrder { mesh, decomposition, first_rows });
    }
    let cells = mesh.count();
    if cells > i32::MAX as u64 {
        report.leave_unchecked(format!("{}: its decomposition is unknown", report.path(mesh)));
        return None;
    }
    let (mut present, mut wrong) = (IdSet::new(cells, cells), Flagged::new(layout, mesh));
    mesh.each_integer(&layout.source, |position, cell| {
        if cell >= cells || !present.insert(cell) {
            wrong.add(position, cell as f64);
        }
    })?;
    let is_permutation = !wrong.report(&FSGRID, "repeated or outside the grid", report);
    if is_permutation && grid.domains.is_some() && !grid.states_decomposition {
        report.flag(&FSGRID, mesh, "and the domain sizes fit no division of the grid into boxes");
    }
    None
}

impl FieldOrder {
    pub fn inspect(&self, piece: &Piece, breaches: &mut Breaches<Rule>) {
        // Recent versions store 32 bits, which wrap around in a very large grid.
        let mask =
            u64::MAX.unbounded_shr(64u32.saturating_sub(8 * u32::from(self.mesh.number.size)));
        let first = piece.block.region.start[0] * self.mesh.width + piece.first;
        let mut lines = self.lines_from(first);
        let mut done = 0;
        with_values!(piece.values, slice => {
            while done < slice.len() && let Some((start, len)) = lines.next() {
                let line = done..slice.len().min(done + len as usize);
                let found = slice[line.clone()].iter().map(|value| value.get().to_i128() as u64);
                let differences = (start..).zip(found).map(|(cell, found)| (cell ^ found) & mask);
                if differences.clone().fold(0, |any, difference| any | difference) != 0 {
                    let wrong = line.clone().zip(differences).filter(|&(_, bits)| bits != 0);
                    wrong.for_each(|(position, _)| breaches.flag(Rule::FieldOrder, piece, position));
                }
                done = line.end;
            }
        });
    }

    /// From a row on, the first cell and the length of each run of rows that count up along x.
    fn lines_from(&self, row: u64) -> impl Iterator<Item = (u64, u64)> {
        let first_task = self.first_rows.partition_point(|&first| first <= row) - 1;
        (first_task..self.first_rows.len()).flat_map(move |task| {
            let (low, extent) = self.decomposition.box_of(task as u64);
            let high: [u64; 3] = std::array::from_fn(|axis| low[axis] + extent[axis]);
            let skipped = row.saturating_sub(self.first_rows[task]);
            let first = self.decomposition.index_of(task as u64, skipped);
            let starts =
                std::iter::successors(Some(first), move |&[_, y, z]| match y + 1 < high[1] {
                    true => Some([low[0], y + 1, z]),
                    false => (z + 1 < high[2]).then_some([low[0], low[1], z + 1]),
                });
            starts.map(move |index| {
                (position_of(index, self.decomposition.cells), high[0] - index[0])
            })
        })
    }
}
