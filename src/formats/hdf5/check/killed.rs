//! What a writer leaves that dies before its first flush, or between two.

use std::collections::BTreeSet;

use super::losses::Losses;
use super::overlaps;
use super::zeros::Zeros;
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::codes;
use crate::hdf5::fault::{Cause, Damage, Loss, Owner};
use crate::{ByteRange, Finding, Findings, PAGE, Severity, joined, text};

/// The room that libhdf5 sets aside for metadata on creating a file, unless told otherwise.
pub const FIRST_METADATA_BLOCK: u64 = 2048;

/// libhdf5 writes the superblock on creating a file, and the root group only on flushing it.
pub fn never_flushed(catalog: &Catalog, expected: u64, damage: &[Damage]) -> Option<Finding> {
    let (source, superblock) = (&catalog.file.source, &catalog.file.superblock);
    let is_root =
        |damage: &&Damage| damage.owner == Owner::Object(0) && damage.loss == Loss::Object;
    let root = damage.iter().find(is_root).filter(|_| !catalog.has_root())?;
    let size = source.size();
    let is_bare = size == superblock.range.end;
    let blank = match is_bare {
        true => ByteRange::new(size, expected),
        false => Zeros::new(source).around(root.fault.evidence)?,
    };
    // Without the flag, which `h5clear` removes, only the stored end tells this from a hole: it is
    // still that of a new file, and nothing before it was written.
    let is_new = size > expected
        || size == expected && size - superblock.range.start <= FIRST_METADATA_BLOCK;
    let evidence = match superblock.is_flagged() {
        true if is_bare => "it is still marked as open, and ends with its superblock".into(),
        true => format!(
            "it is still marked as open, and the root group at byte {} is all zeros",
            text::count(superblock.root.to)
        ),
        false if is_new && blank.start <= superblock.range.end && blank.end >= expected => format!(
            "all is zeros from the superblock to the stored end at byte {}, the root group too",
            text::count(expected)
        ),
        false => return None,
    };
    let lost = match size.saturating_sub(expected) {
        _ if catalog.has_objects() => catalog.file.recovery.except("all objects"),
        0 => "all datasets".into(),
        raw => format!(
            "the names, types and shapes of all datasets; {} of raw data remain",
            text::size(raw)
        ),
    };
    let message = format!("the writer never flushed the file: {evidence}");
    let range = ByteRange::new(superblock.root.to, blank.end);
    let finding = Finding::new(&codes::NEVER_FLUSHED, range, message).losing(lost);
    Some(if catalog.has_objects() { finding.remedy(codes::EARLIER) } else { finding })
}

/// Between flushes libhdf5 writes whatever metadata drops out of its cache, so a writer that dies
/// leaves structures of different ages. Takes the damage that this explains out of the list.
pub fn torn(catalog: &Catalog, damage: &mut Vec<Damage>) -> Option<Finding> {
    let (size, superblock) = (catalog.file.source.size(), &catalog.file.superblock);
    let expected = superblock.expected_size.filter(|&expected| expected <= size)?;
    let tail = ByteRange::new(expected, size);
    if superblock.is_swmr() || tail.is_empty() && !superblock.is_flagged() {
        return None;
    }
    let mut runs = Zeros::new(&catalog.file.source);
    // All before the stored end was once flushed, so a page of zeros there is the storage's doing.
    let mut is_symptom = |damage: &Damage| {
        let run = runs.around(damage.fault.evidence).unwrap_or_default();
        damage.owner != Owner::File
            && !matches!(damage.fault.cause, Cause::Unsupported | Cause::Unreadable)
            && run.clipped_to(expected).len() < PAGE
    };
    let errors = damage.iter().filter(|it| !it.fault.cause.is_mild() && is_symptom(it));
    let errors: Vec<_> = errors.map(|damage| damage.fault.evidence).collect();
    if errors.is_empty() || !went_on(catalog, tail, &errors) {
        return None;
    }

    let symptoms: Vec<_> = damage.extract_if(.., |damage| is_symptom(damage)).collect();
    let mut all = Losses::new(catalog);
    all.add_stored_in(tail);
    symptoms.iter().for_each(|damage| all.add(damage));
    let mut overlaps = Findings::default();
    overlaps::check(catalog, &mut overlaps);
    let shared = overlaps.list().iter().flat_map(|overlap| overlap.places().iter().copied());
    let places = joined(symptoms.iter().map(|damage| damage.fault.range).chain(shared));
    let (code, field, state) = match superblock.is_flagged() {
        true => (&codes::NOT_CLOSED, superblock.flags_at, "the file is still marked as open, and "),
        false => (&codes::PAST_END, superblock.end_of_file_at, ""),
    };
    let message = format!(
        "the writer stopped after its last flush: {state}only part of the newer metadata was \
         written, which does not fit the rest in {}",
        text::counted(places.len(), "place")
    );
    let unflushed = (!tail.is_empty()).then(|| unflushed(tail));
    let lost = unflushed.into_iter().chain(nameable_losses(catalog, &symptoms, tail));
    let finding = Finding::new(code, field, message)
        .severity(Severity::Error)
        .at_spots([field].into_iter().chain(places))
        .hitting(all.arrays())
        .losing(catalog.file.recovery.except(itertools::join(lost, "; ")));
    Some(finding.remedy(codes::EARLIER))
}

/// The loss of what lies past the stored end, in words.
pub fn unflushed(tail: ByteRange) -> String {
    let (len, start) = (text::size(tail.len()), text::count(tail.start));
    format!("what was written after the last flush: {len} from byte {start} on")
}

/// Whether the writer went on after its last flush, given the bytes that showed the errors.
fn went_on(catalog: &Catalog, tail: ByteRange, errors: &[ByteRange]) -> bool {
    let file = &catalog.file;
    if file.superblock.is_flagged() {
        let mut runs = Zeros::new(&file.source);
        let is_in_zeros = |bytes: &ByteRange| runs.around(*bytes).is_some();
        return errors.iter().any(|bytes| bytes.start >= tail.start)
            || !tail.is_empty() && !errors.iter().all(is_in_zeros)
            || is_used(catalog, tail);
    }
    // Bytes that were put into a closed file make a tail and errors too, but nothing leads there.
    errors.iter().any(|&bytes| tail.covers(bytes)) || is_used(catalog, tail)
}

fn is_used(catalog: &Catalog, tail: ByteRange) -> bool {
    let mut stored = Losses::new(catalog);
    stored.add_stored_in(tail);
    stored.words().is_some()
        || catalog
            .extents
            .iter()
            .any(|it| it.used > 0 && tail.covers(it.range) && !catalog.is_stray(it.owner))
}

/// What is lost, less all below a damaged group: the names there may be any bytes.
fn nameable_losses(catalog: &Catalog, symptoms: &[Damage], tail: ByteRange) -> Option<String> {
    let owner = |damage: &Damage| match damage.owner {
        Owner::Object(id) => Some(id),
        Owner::File | Owner::Heap => None,
    };
    let of_links =
        symptoms.iter().filter(|it| !matches!(it.loss, Loss::Attributes | Loss::Attribute(_)));
    let groups: BTreeSet<ObjectId> = of_links
        .filter_map(owner)
        .filter(|&id| catalog.object(id).kind == ObjectKind::Group)
        .filter(|&id| {
            let recovered = catalog.file.recovery.groups.get(&catalog.object(id).header.to);
            !recovered.is_some_and(|group| group.is_complete)
        })
        .collect();
    let has_name = |id: ObjectId| !catalog.ancestry(id).skip(1).any(|up| groups.contains(&up));
    let mut losses = Losses::new(catalog);
    for damage in symptoms {
        match owner(damage).filter(|&id| has_name(id)) {
            Some(id) if groups.contains(&id) => {
                losses.add(&Damage { loss: Loss::Members, ..damage.clone() });
            }
            Some(_) => losses.add(damage),
            None => {}
        }
    }
    let named = (0..catalog.arrays.len()).filter(|&id| has_name(catalog.origins[id].object));
    named.for_each(|id| losses.add_part_of(id, tail));
    losses.before_search()
}
