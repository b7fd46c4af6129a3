//! Rescuing an HDF5 file: mending its superblock where that is enough, and otherwise drawing up a
//! [`Blueprint`] of a fresh file, which the MPI core builds.

mod account;
mod attributes;
mod blueprint;
mod content;
mod datasets;
mod holes;
mod items;
pub(super) mod mark;
mod mend;
mod objects;

mod types;
mod values;

pub use crate::Cells;
pub use blueprint::Blueprint;
pub use content::*;

use super::catalog::Catalog;
use super::codes;
use crate::codes::UNDECODABLE;
use crate::rescue::{Account, Evidence, Refusal, Rescue};
use crate::{Finding, text};

pub(super) fn plan<'a>(
    catalog: &'a Catalog,
    evidence: Evidence<'a>,
) -> Result<Rescue<'a>, Refusal> {
    if evidence.sibling.is_some() {
        return Err(Refusal::Sibling("an HDF5 file is rescued without one".into()));
    }
    if let Some(obstacle) = catalog.file.obstacle() {
        return Err(Refusal::Hopeless(format!("dumpview cannot read {obstacle}")));
    }
    if !catalog.has_root() {
        let cause = "the root group is lost, and with it the names, types and shapes of everything";
        return Err(Refusal::Hopeless(cause.into()));
    }
    let holes = holes::find(&catalog.file.source, evidence);
    let is_broken = catalog.is_torn
        || !holes.is_empty()
        || evidence.faults().any(|it| breaks_structure(catalog, it));
    let doubts = doubts(catalog, evidence);
    if !is_broken && let Some((restored, splicer)) = mend::plan(&catalog.file, !doubts.is_empty()) {
        let account = Account { restored, doubts, ..Account::default() };
        return Ok(Rescue::Splice(account, splicer));
    }
    Ok(Rescue::Rebuild(Box::new(move || Blueprint::draw(catalog, evidence, holes))))
}

/// Whether a finding is about more than the superblock, or than values that are stored as written.
fn breaks_structure(catalog: &Catalog, finding: &Finding) -> bool {
    use codes::*;
    let broken = [
        &NO_SUPERBLOCK,
        &TRUNCATED,
        &PAST_END,
        &ZEROED,
        &SIGNATURE,
        &CHECKSUM,
        &INVALID,
        &KEY_ORDER,
        &CYCLE,
        &OVERLAP,
        &HEAP_REFERENCE,
        &UNDECODABLE,
    ];
    let is_stale_end =
        *finding.code == PAST_END && finding.places()[0] == catalog.file.superblock.end_of_file_at;
    broken.contains(&finding.code) && !is_stale_end
}

/// Why the result may lack something or hold wrong values, whichever way it is made.
fn doubts(catalog: &Catalog, evidence: Evidence) -> Vec<String> {
    const UNFLUSHED: &str = "whatever its writer had not flushed is missing or stale";
    let (superblock, size) = (&catalog.file.superblock, catalog.file.source.size());
    let has = |code| evidence.faults().any(|finding| finding.code == code);
    let tail = superblock.expected_size.map_or(0, |end| size.saturating_sub(end));
    let mut doubts = Vec::new();
    if superblock.is_flagged() {
        doubts.push(format!("the file was never closed: {UNFLUSHED}"));
    } else if superblock.expected_size.is_none() {
        doubts
            .push(format!("the superblock is damaged; if the file was never closed, {UNFLUSHED}"));
    } else if tail > 0 && (has(&codes::TRAILING_BYTES) || has(&codes::PAST_END)) {
        let tail = text::size(tail);
        doubts
            .push(format!("{tail} follow the stored end, as in a file never closed: {UNFLUSHED}"));
    }
    if catalog.is_torn {
        doubts.push("its metadata is of different ages, so names and values may be wrong".into());
    }
    let unsettling = [&codes::OVERLAP, &codes::INCONSISTENT, &codes::DOUBTFUL];
    let unsettled = evidence.faults().filter(|finding| unsettling.contains(&finding.code));
    doubts.extend(unsettled.map(Finding::cited));
    doubts
}
