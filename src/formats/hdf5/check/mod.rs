//! The quick check: turning what the walk met into findings, one for each cause.

mod damage;
mod end;
mod killed;
mod losses;
mod overlaps;
mod zeros;

use super::catalog::Catalog;
use super::codes;
use super::disk::superblock::Superblock;
use super::fault::{Cause, Damage};
use crate::codes::{FOUND, UNSEARCHED};
use crate::{
    Array, ByteRange, Finding, Findings, Provenance, Remedy, Source, Storage, rescue, text, volume,
};

pub fn check(catalog: &mut Catalog, mut damage: Vec<Damage>, findings: &mut Findings) {
    if let Some(obstacle) = catalog.file.obstacle() {
        return findings.leave_unchecked(obstacle);
    }
    if Superblock::find(&catalog.file.source).is_none() {
        findings.push(no_superblock(&catalog.file.source, Some(&catalog.file.superblock)));
    }
    if let Some(finding) = catalog.has_root().then(|| killed::torn(catalog, &mut damage)).flatten()
    {
        catalog.is_torn = true;
        findings.push(finding);
        return damage::report(catalog, damage, findings);
    }
    end::check(catalog, &mut damage, findings);
    damage::report(catalog, damage, findings);
    overlaps::check(catalog, findings);
    findings.extend(unwritten(catalog));
}

/// Says what the search has found and left out, and what a rescue can do if there is no root.
pub fn add_search(catalog: &Catalog, findings: &mut Findings) {
    const SIBLING: &str = "`dumpview latest {dir}` finds the newest good checkpoint; `dumpview \
        rescue {file} --like SIBLING -o OUT` reads the raw data after a sound file of the same layout";
    let (recovery, source) = (&catalog.file.recovery, &catalog.file.source);
    if !catalog.has_objects() && recovery.unsearched == 0 {
        rescue::rule_out(findings);
    }
    for finding in findings.list_mut().iter_mut().filter(|_| !catalog.has_root()) {
        let is_bare = [&codes::NO_SUPERBLOCK, &codes::NEVER_FLUSHED].contains(&finding.code);
        if catalog.has_objects() && catalog.file.superblock.range.is_empty() {
            *finding =
                finding.clone().losing(recovery.except("all objects")).remedy(codes::EARLIER);
        } else if is_bare && !catalog.has_objects() && source.size() > killed::FIRST_METADATA_BLOCK
        {
            *finding = finding.clone().remedy(Remedy::Advice(SIBLING));
        }
    }
    findings.extend(found(catalog));
    if recovery.unsearched > 0 {
        let len = text::size(recovery.unsearched);
        let message = format!("the search for lost objects left out {len} that nothing claims");
        findings.push(Finding::nowhere(&UNSEARCHED, message));
    }
}

fn found(catalog: &Catalog) -> Option<Finding> {
    let recovery = &catalog.file.recovery;
    let with =
        |provenance| catalog.arrays.iter().filter(move |array| array.provenance == provenance);
    let some = |count: usize, noun, place: &str| {
        (count > 0).then(|| format!("{} {place}", text::counted(count, noun)))
    };
    let strays =
        format!("in {}, which may be deleted, older or unfinished", recovery.lost_and_found);
    let parts = [
        some(with(Provenance::Found).count(), "dataset", "in known groups"),
        some(recovery.chunks, "chunk", "at known places"),
        some(with(Provenance::Stray).count(), "dataset", &strays),
    ];
    let parts = itertools::join(parts.into_iter().flatten(), "; ");
    let message = format!("a search found what no sound link or index leads to: {parts}");
    (!parts.is_empty()).then(|| Finding::nowhere(&FOUND, message))
}

/// Says why a file could not be opened at all.
pub fn unopened(source: &Source, damage: &[Damage], findings: &mut Findings) {
    let Some(Damage { fault, .. }) = damage.last() else {
        return findings.push(no_superblock(source, None));
    };
    let finding = match fault.cause {
        Cause::Unreadable => return,
        Cause::Unsupported => {
            return findings.leave_unchecked(format!("everything: {}", fault.message));
        }
        Cause::PastEnd => {
            let message = format!("the file ends within its superblock, at byte {}", source.size());
            Finding::new(&codes::TRUNCATED, ByteRange::at(source.size(), 1), message)
        }
        _ => Finding::new(&codes::INVALID, fault.range, &fault.message),
    };
    findings.push(finding.losing("everything"));
}

fn no_superblock(source: &Source, guessed: Option<&Superblock>) -> Finding {
    let zeros = zeros::Zeros::new(source).around(ByteRange::at(0, 8));
    let (range, start) = match (source.size(), zeros) {
        (0, _) => (ByteRange::at(0, 8), "is empty".into()),
        (size, Some(zeros)) if zeros.len() == size => (zeros, "holds nothing but zeros".into()),
        (_, Some(zeros)) => (zeros, format!("begins with {} of zeros", text::size(zeros.len()))),
        (size, None) => {
            (ByteRange::at(0, size.min(8)), "does not begin with the HDF5 signature".into())
        }
    };
    let finding = Finding::new(
        &codes::NO_SUPERBLOCK,
        range,
        format!("the file {start}: it has no superblock"),
    );
    match guessed {
        Some(_) => finding.remedy(Remedy::Rescue(
            "libhdf5 refuses the file, but the root group is in its usual place: \
             `dumpview rescue {file} -o OUT` saves what can still be read",
        )),
        None => finding.losing("the names, types and shapes of all datasets"),
    }
}

/// One note for all datasets that lack storage.
fn unwritten(catalog: &Catalog) -> Option<Finding> {
    let described = |(id, array)| Some((id, array, missing_storage(array)?));
    let all: Vec<_> = catalog.arrays.iter().enumerate().filter_map(described).collect();
    let parts = all.iter().map(|(_, array, chunks)| match chunks {
        Some((missing, all)) => format!(
            "{} of {} of {}",
            text::count(*missing),
            text::counted(*all, "chunk"),
            array.path
        ),
        None => format!("all of {}", array.path),
    });
    let message =
        format!("never written, and so read as the fill value: {}", text::some_of(parts, 3));
    let finding =
        Finding::new(&codes::UNWRITTEN, catalog.origins[all.first()?.0].layout_at(), message);
    Some(finding.hitting(all.iter().map(|(_, array, _)| &array.path)))
}

/// Whether storage is missing; if only some is, how many chunks of how many.
fn missing_storage(array: &Array) -> Option<Option<(u64, u64)>> {
    match &array.storage {
        _ if array.elements() == 0 || array.provenance == Provenance::Stray => None,
        Storage::Unwritten => Some(None),
        Storage::Chunked(chunks) => {
            let all = volume(&chunks.grid(&array.shape));
            let lost = chunks.lost.iter().map(|numbers| numbers.end - numbers.start);
            let inside = chunks.stored.partition_point(|chunk| chunk.number < all) as u64;
            let missing = lost.fold(all - inside, u64::saturating_sub);
            (missing > 0).then_some((missing < all).then_some((missing, all)))
        }
        _ => None,
    }
}
