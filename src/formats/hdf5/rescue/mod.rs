//! Rescuing an HDF5 file: mending its superblock where that is enough, and otherwise drawing up a
//! [`Blueprint`] of a fresh file, which the MPI core builds.

mod account;
mod attributes;
mod blueprint;
mod content;
mod datasets;
mod doubts;
mod graft;
mod holes;
mod items;
pub(super) mod mark;
mod mend;
mod objects;
mod openpmd;
mod sibling;
mod types;
mod values;

pub use crate::Cells;
pub use blueprint::Blueprint;
pub use content::*;

use super::catalog::Catalog;
use super::codes;
use super::parsed::Walked;
use crate::codes::UNDECODABLE;
use crate::rescue::{Account, Evidence, Refusal, Rescue};
use crate::{Finding, Layout, Severity};
use sibling::Fit;

pub(super) fn plan<'a>(
    catalog: &'a Catalog,
    evidence: Evidence<'a>,
) -> Result<Rescue<'a>, Refusal> {
    if let Some(obstacle) = catalog.file.obstacle() {
        return Err(Refusal::Hopeless(format!("dumpview cannot read {obstacle}")));
    }
    let fit = evidence.sibling.map(|sibling| fit(catalog, sibling)).transpose();
    let fit = fit.map_err(Refusal::Sibling)?;
    if !catalog.has_objects() && fit.is_none() {
        let lack = match catalog.file.superblock.range.is_empty() {
            true => "it has no usable superblock",
            false => "the root group is lost",
        };
        return Err(Refusal::Hopeless(format!(
            "{lack}, and no header of a dataset with values was found; `--like SIBLING` takes names, \
             types and shapes from a sound file of the same layout"
        )));
    }
    let holes = holes::find(&catalog.file.source, evidence);
    let is_broken = catalog.is_torn
        || !catalog.has_root()
        || catalog.file.recovery.has_finds()
        || !holes.is_empty()
        || evidence.faults().any(|it| breaks_structure(catalog, it));
    let account = doubts::of(catalog, evidence);
    if !is_broken {
        let mut account = account.clone();
        let own = catalog.arrays.iter().enumerate().filter(|(id, _)| !catalog.is_linked(*id));
        doubts::single_out(&mut account, catalog, &own.collect::<Vec<_>>());
        if let Some((restored, splicer)) = mend::plan(&catalog.file, !account.is_lossless()) {
            return Ok(Rescue::Splice(Account { restored, ..account }, splicer));
        }
    }
    let draw = move || Blueprint::draw(catalog, evidence, account, holes, fit.as_ref());
    Ok(Rescue::Rebuild(Box::new(draw)))
}

fn fit<'a>(catalog: &Catalog, sibling: &'a Layout) -> Result<Fit<'a>, String> {
    let error = sibling.findings.list().iter().find(|it| it.severity == Severity::Error);
    if let Some(error) = error {
        return Err(format!("it is damaged itself: {}", error.cited()));
    }
    let parsed: &dyn std::any::Any = &*sibling.parsed;
    let theirs = parsed.downcast_ref::<Walked>().map(|walked| &*walked.tree.catalog);
    Fit::of(catalog, theirs.filter(|it| it.has_root()).ok_or("its objects cannot be read")?)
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
