//! Why a result may lack something or hold wrong values, whichever way it is made.

use foldhash::HashSet;

use crate::codec::{DEFLATE, FLETCHER32};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::disk::local_heap;
use crate::hdf5::fault::Owner;
use crate::rescue::{Account, Evidence};
use crate::{Array, ArrayId, ByteRange, Finding, Provenance, text};

const SHOWN_PATHS: usize = 3;

/// An account of nothing but doubts.
pub fn of(catalog: &Catalog, evidence: Evidence) -> Account {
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
    Account { doubts, ..Account::default() }
}

/// Adds the doubts that concern some arrays more than others. `kept` gives each array of the file
/// that the result has, and its path there.
pub fn single_out(account: &mut Account, catalog: &Catalog, kept: &[(ArrayId, &Array)]) {
    let (file, recovery) = (&catalog.file, &catalog.file.recovery);
    let is_unclosed = file.superblock.geometry.is_unclosed && !file.superblock.is_swmr();
    let end = file.superblock.expected_size.filter(|_| is_unclosed);
    let tail = ByteRange::new(end.unwrap_or(u64::MAX), u64::MAX);
    let may_be_unclosed = end.is_some() || file.superblock.expected_size.is_none();
    let is_cut = file.superblock.geometry.end > file.source.size() && !account.is_lossless();
    let shiftable = shiftable(account, catalog);
    let faulty: HashSet<_> = catalog.faults.iter().map(|(owner, _)| *owner).collect();
    let reason = |id: ArrayId, array: &Array| {
        let object = catalog.origins[id].object;
        let mut values = array.stored_ranges();
        let structures = || catalog.extents_of(Owner::Object(object)).iter().map(|it| it.range);
        let is_among = |headers: &HashSet<u64>| {
            !headers.is_empty()
                && catalog
                    .ancestry(object)
                    .any(|up| headers.contains(&catalog.object(up).header.to))
        };
        let is_unsettled = || {
            values.clone().chain(structures()).any(|bytes| bytes.overlaps(tail))
                || faulty.contains(&Owner::Object(object))
                || array.unwritten_elements() > 0
        };
        let is_in_faulty_group = || {
            catalog.ancestry(object).nth(1).is_some_and(|up| faulty.contains(&Owner::Object(up)))
        };
        Some(match array.provenance {
            _ if is_among(&recovery.named_by_copy) => {
                "names from bytes that look like the lost heap of the group"
            }
            _ if is_among(&recovery.named_by_order) => {
                "names that follow from the order of creation, and from no link"
            }
            _ if values.clone().any(|bytes| bytes.overlaps(shiftable)) && !has_checksum(array) => {
                "perhaps shifted, as the file has gained or lost bytes and nothing says where"
            }
            Provenance::Stray => {
                "found with no sound link to it, so perhaps deleted, older or unfinished"
            }
            Provenance::Found => "found by a search, through links that libhdf5 cannot reach",
            _ if may_be_unclosed && is_unsettled() => "perhaps written to after the last flush",
            _ if may_be_unclosed && is_in_faulty_group() => {
                "in a group of which only a part was written, so perhaps under another's name"
            }
            // libhdf5 leaves a chunk that it cannot write out of the index, and closes the file.
            _ if is_cut && array.unwritten_elements() > 0 => {
                "unwritten in part, perhaps for lack of room"
            }
            _ if values.any(|bytes| recovery.reused.overlaps(bytes)) => {
                "a newer object claims the same bytes, so perhaps deleted and overwritten"
            }
            _ if recovery.with_found_chunks.contains(&id) => "some chunks were found by a search",
            Provenance::Linked => return None,
        })
    };
    let mut lists: Vec<(&str, Vec<&str>)> = Vec::new();
    for &(id, array) in kept {
        let Some(reason) = reason(id, array) else { continue };
        match lists.iter_mut().find(|(own, _)| *own == reason) {
            Some((_, paths)) => paths.push(&array.path),
            None => lists.push((reason, vec![&array.path])),
        }
    }
    lists.into_iter().for_each(|(reason, paths)| doubt(account, &paths, reason));
}

/// The bytes that may have moved, if the file's size is wrong and no plain cut or kill explains that.
/// A structure that is where it should be vouches for all before it.
fn shiftable(account: &Account, catalog: &Catalog) -> ByteRange {
    let (file, size) = (&catalog.file, catalog.file.source.size());
    let is_unexplained = |end| size > end || size < end && account.lost.is_empty();
    let may_be_shifted = file.recovery.is_shifted
        || !file.superblock.geometry.is_unclosed
            && file.superblock.expected_size.is_some_and(is_unexplained);
    if !may_be_shifted {
        return ByteRange::default();
    }
    let sound = catalog.extents.iter().filter(|it| it.used > 0 && !local_heap::is_data(it));
    ByteRange::new(
        sound.map(|it| it.range.start.saturating_add(it.used)).max().unwrap_or(0),
        u64::MAX,
    )
}

fn has_checksum(array: &Array) -> bool {
    array.filters().iter().any(|filter| [DEFLATE, FLETCHER32].contains(&filter.id))
}

pub fn doubt(account: &mut Account, paths: &[&str], reason: &str) {
    if !paths.is_empty() {
        account.doubts.push(format!("{}: {reason}", text::some_of(paths, SHOWN_PATHS)));
        account.doubted.extend(paths.iter().map(|&path| path.to_owned()));
    }
}
