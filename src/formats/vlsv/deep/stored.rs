//! Which cells have their distribution stored, and their rows among all cells.

use super::flagged::Flagged;
use crate::vlsv::File;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::BLOCK_TABLES;
use crate::vlsv::numbers::{Cursor, Numbers, batches};
use crate::vlsv::vlasiator::FileKind;
use crate::vlsv::vlasiator::population::Population;
use crate::vlsv::vlasiator::restart::variable;
use crate::{Layout, Severity, Source};

/// The row of a stored cell that is unknown or repeats an earlier one.
const NOWHERE: u64 = u64::MAX;

/// Checks a population's list of cells against sound CellIDs, and tells whether it passes.
pub fn check(
    file: &File,
    population: &Population,
    ids: Numbers,
    layout: &Layout,
    report: &mut BreachLog,
) -> bool {
    let (Some(stored), Some(index)) = (population.cells, &population.index) else { return false };
    let mut wrong = Flagged::new(layout, stored);
    if file.kind == FileKind::Restart {
        return stored.rows == ids.rows
            && compare_in_order(stored, ids, &layout.source, &mut wrong).is_some()
            && !wrong.report(&BLOCK_TABLES, "not the CellID of that row", report);
    } else if stored.rows > ids.rows {
        report.flag(&BLOCK_TABLES, stored, "lists more cells than the mesh has");
        return false;
    }
    let Some(rows) = rows_of(stored, ids, &layout.source) else { return false };
    stored.each_integer(&layout.source, |cell, id| {
        if rows[cell as usize] == NOWHERE {
            wrong.add(cell, id as f64);
        }
    });
    if wrong.report(&BLOCK_TABLES, "repeated or not a cell of the mesh", report) {
        return false;
    }
    let path = variable(&format!("{}/vg_blocks", population.name));
    if let Some(stated) = file.container.numbers(&path).filter(|stated| stated.rows == ids.rows) {
        compare_counts(index.counts, stated, &rows, layout, report);
    }
    true
}

fn compare_in_order(
    stored: Numbers,
    ids: Numbers,
    source: &Source,
    wrong: &mut Flagged,
) -> Option<()> {
    for rows in batches(0..ids.rows) {
        let [found, expected] = [stored, ids].map(|table| table.integers(source, rows.clone()));
        let pairs = rows.zip(found?.into_iter().zip(expected?));
        pairs.filter(|(_, (a, b))| a != b).for_each(|(row, (id, _))| wrong.add(row, id as f64));
    }
    Some(())
}

/// For each stored cell, its row among the CellIDs.
pub fn rows_of(stored: Numbers, ids: Numbers, source: &Source) -> Option<Vec<u64>> {
    let mut wanted = Vec::with_capacity(stored.rows as usize);
    stored.each_integer(source, |cell, id| wanted.push((id, cell as u32)))?;
    let mut rows = Vec::with_capacity(wanted.len());
    if wanted.is_empty() {
        return Some(rows);
    }
    // Vlasiator keeps the order of the cells, which spares the search.
    ids.each_integer(source, |row, id| {
        if wanted.get(rows.len()).is_some_and(|next| next.0 == id) {
            rows.push(row);
        }
    })?;
    if rows.len() < wanted.len() {
        rows.clear();
        rows.resize(wanted.len(), NOWHERE);
        wanted.sort_unstable();
        ids.each_integer(source, |row, id| {
            let first = wanted.get(wanted.partition_point(|other| other.0 < id));
            first
                .filter(|first| first.0 == id)
                .into_iter()
                .for_each(|first| rows[first.1 as usize] = row);
        })?;
    }
    Some(rows)
}

fn compare_counts(
    counts: Numbers,
    stated: Numbers,
    rows: &[u64],
    layout: &Layout,
    report: &mut BreachLog,
) {
    let (mut cursor, mut wrong) =
        (Cursor::new(stated, &layout.source), Flagged::new(layout, stated));
    counts.each_integer(&layout.source, |cell, count| {
        let (row, found) = (rows[cell as usize], cursor.row(rows[cell as usize]));
        if (found - count as f64).abs() >= 1.0 {
            wrong.add(row * stated.width, found);
        }
    });
    let fault = format!("not the count in {}", report.path(counts));
    if let Some(finding) = wrong.finding(&BLOCK_TABLES, &fault) {
        report.push(finding.severity(Severity::Warning).hitting([report.path(counts)]));
    }
}
