//! Ghosts: each names a cell of another rank, by rank and position and again by id.

use itertools::{Itertools, izip};

use super::flagged::Flagged;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{GHOSTS, ZEROED};
use crate::vlsv::numbers::{Numbers, batches};
use crate::vlsv::vlasiator::spatial::Spatial;
use crate::{Finding, Layout};

/// Fewer wrong ghosts than this are no sign of a hole: rank 0 fills these tables with zeros too.
const MANY: u64 = 16;

/// Checks the ghosts against the CellIDs, which it holds in memory, if those are sound.
pub fn check(
    spatial: &Spatial,
    ids: Option<Numbers>,
    layout: &Layout,
    report: &mut BreachLog,
) -> Option<()> {
    let ([owners, places], ranks) = (spatial.ghosts?, &spatial.domains.as_ref()?.ranks);
    let (source, mesh, ids) = (&*layout.source, spatial.mesh?, ids?);
    let mut cells = Vec::with_capacity(ids.rows as usize);
    ids.each_integer(source, |_, id| cells.push(id))?;
    let [mut no_rank, mut disowned, mut astray, mut unlike] =
        [owners, owners, places, mesh].map(|table| Flagged::new(layout, table));
    for domain in ranks {
        for rows in batches(domain.ghosts.clone()) {
            let shift = domain.cells.end;
            let listed = mesh.integers(source, rows.start + shift..rows.end + shift)?;
            let read = |table: Numbers| table.integers(source, rows.clone());
            for (row, listed, owner, place) in
                izip!(rows.clone(), listed, read(owners)?, read(places)?)
            {
                let Some(own) = ranks.get(owner as usize).map(|owner| &owner.cells) else {
                    no_rank.add(row, owner as f64);
                    continue;
                };
                let cell = cells[own.start as usize..own.end as usize].get(place as usize);
                if cell != Some(&listed.wrapping_add(1)) {
                    astray.add(row, place as f64);
                    disowned.add(row, owner as f64);
                    unlike.add(row + shift, listed as f64);
                }
            }
        }
    }
    no_rank.report(&GHOSTS, "not a rank", report);
    // Any of the three tables may be the wrong one. Zeros show which, if that is the cause.
    let is_many = astray.count() >= MANY;
    let faults = [
        (astray, "not the place of the ghost's cell in its owning rank"),
        (disowned, "not the rank that owns the ghost's cell"),
        (unlike, "not the cell that the ghost tables give"),
    ];
    let faults = faults.iter().filter_map(|(flagged, fault)| flagged.finding(&GHOSTS, fault));
    let faults = faults.collect_vec();
    faults.iter().filter(|_| is_many).for_each(|fault| report.push_if_hole(fault));
    let known = layout.findings.list().iter().filter(|finding| finding.code == &ZEROED);
    let holes = known.filter_map(|finding| finding.range).chain(report.holes()).collect_vec();
    if !faults.iter().any(|fault| holes.iter().any(|hole| fault.overlaps(*hole))) {
        let joined = |all: Finding, one: Finding| all.at_spots(one.spots).hitting(one.arrays);
        report.push_plain(faults.into_iter().reduce(joined)?);
    }
    Some(())
}
