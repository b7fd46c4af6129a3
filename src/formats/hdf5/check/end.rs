//! The end of the file against the superblock's account of it, and the status flags.

use super::killed;
use super::losses::Losses;
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::disk::global_heap;
use crate::hdf5::disk::superblock::Superblock;
use crate::hdf5::fault::{Cause, Damage, Owner};
use crate::hdf5::file::{is_harmless, is_padding};
use crate::hdf5::probe::Extent;
use crate::{ByteRange, Finding, Findings, Remedy, Severity, text};

/// Takes the damage that a cut or a missing flush explains out of the list.
pub fn check(catalog: &Catalog, damage: &mut Vec<Damage>, findings: &mut Findings) {
    let (size, superblock) = (catalog.file.source.size(), &catalog.file.superblock);
    let Some(expected) = superblock.expected_size else { return };
    let never_flushed = killed::never_flushed(catalog, expected, damage);
    if size < expected && never_flushed.is_none() {
        let is_cut_off = |damage: &mut Damage| {
            damage.fault.cause == Cause::PastEnd && damage.fault.evidence.end <= expected
        };
        findings.push(truncated(catalog, expected, damage.extract_if(.., is_cut_off)));
    }
    if let Some(finding) = never_flushed {
        damage.retain(|damage| damage.owner == Owner::File);
        return findings.push(finding);
    }
    let tail = ByteRange::new(expected, size);
    // A reader of a file that is written in SWMR mode does not go by the stored end.
    let is_live = superblock.is_swmr();
    let overrun = if tail.is_empty() || is_live { None } else { used_beyond_end(catalog, tail) };
    if superblock.is_flagged() {
        findings.push(not_closed(catalog, tail));
    } else if overrun.is_none() && !tail.is_empty() {
        findings.push(trailing(catalog, tail));
    }
    findings.extend(overrun);
}

fn truncated(catalog: &Catalog, expected: u64, damage: impl Iterator<Item = Damage>) -> Finding {
    let size = catalog.file.source.size();
    let missing = ByteRange::new(size, expected);
    let mut losses = Losses::new(catalog);
    damage.for_each(|damage| losses.add(&damage));
    losses.add_stored_in(missing);
    let (short, size, expected) =
        (text::size(missing.len()), text::count(size), text::count(expected));
    let message = format!("the file ends {short} early, at byte {size} of {expected}");
    let finding = losses.attach_to(Finding::new(&codes::TRUNCATED, missing, message));
    let mut heap_users = catalog.heap_users().map(|(id, _)| &catalog.arrays[id].path).peekable();
    let perhaps = heap_users.peek().is_some().then(|| {
        format!(
            "perhaps variable-length values of {}, which --deep tells",
            text::some_of(heap_users, 3)
        )
    });
    let lost = itertools::join(finding.lost.iter().chain(&perhaps), "; ");
    finding.losing(if lost.is_empty() { "no values, only unused space".into() } else { lost })
}

fn not_closed(catalog: &Catalog, tail: ByteRange) -> Finding {
    let superblock = &catalog.file.superblock;
    let mode = if superblock.flags & Superblock::SWMR != 0 { "SWMR writing" } else { "writing" };
    let mut message = format!(
        "the file is still marked as open for {mode} (status flags {} instead of 0)",
        superblock.flags
    );
    let mut finding = Finding::new(&codes::NOT_CLOSED, superblock.flags_at, "");
    if superblock.version == 3 {
        message += ", so libhdf5 refuses it";
        finding = finding.severity(Severity::Error);
    }
    if !tail.is_empty() {
        finding = finding
            .at_spots([superblock.flags_at, tail])
            .losing(catalog.file.recovery.except(killed::unflushed(tail)));
    }
    Finding { message, ..finding }
}

fn trailing(catalog: &Catalog, tail: ByteRange) -> Finding {
    let source = &catalog.file.source;
    let (len, start) = (text::size(tail.len()), text::count(tail.start));
    let what = if is_padding(source, tail) { "of zeros" } else { "that nothing refers to" };
    let message = format!("the superblock ends the file at byte {start}, but {len} {what} follow");
    let finding = Finding::new(&codes::TRAILING_BYTES, tail, message);
    if is_harmless(source, tail) {
        finding.severity(Severity::Note).remedy(Remedy::Nothing("nothing: libhdf5 ignores them"))
    } else {
        finding
    }
}

/// The global heap collections that begin shortly before the stored end. The walk does not meet those
/// that only datasets point to, and their free space looks like padding.
fn collections_before(catalog: &Catalog, tail: ByteRange) -> Vec<Extent> {
    const SEARCHED: u64 = 64 << 10;
    if catalog.heap_users().next().is_none() {
        return Vec::new();
    }
    let around = ByteRange::new(tail.start.saturating_sub(SEARCHED), tail.start + 1);
    global_heap::discover(&catalog.file.probe(), around)
}

/// libhdf5 reads nothing beyond the stored end, even where the file goes on.
fn used_beyond_end(catalog: &Catalog, tail: ByteRange) -> Option<Finding> {
    let mut losses = Losses::new(catalog);
    losses.add_stored_in(tail);
    let is_hit = |extent: &&Extent| {
        extent.used > 0 && extent.range.overlaps(tail) && !catalog.is_stray(extent.owner)
    };
    let collections = collections_before(catalog, tail);
    let structure = catalog.extents.iter().chain(&collections).find(is_hit);
    let first = losses.words().or_else(|| {
        structure.map(|extent| format!("the {} at {}", extent.structure.name, extent.range))
    })?;
    let is_open = catalog.file.superblock.is_flagged();
    let cause = if is_open { "the writer stopped after its last flush: " } else { "" };
    let message = format!(
        "{cause}the superblock ends the file at byte {} of {}, so libhdf5 cannot read {first}",
        text::count(tail.start),
        text::count(tail.end)
    );
    let end_at = catalog.file.superblock.end_of_file_at;
    let finding = Finding::new(&codes::PAST_END, end_at, message)
        .at_spots([end_at, tail])
        .hitting(losses.arrays());
    Some(finding.remedy(Remedy::Rescue(
        "`dumpview rescue {file} -o OUT` writes a copy whose stored end is the real one",
    )))
}
