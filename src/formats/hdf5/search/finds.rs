//! The objects whose headers lie in unclaimed bytes, and that agree with the rest of the file.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::groups::{Group, costs_links};
use super::sweep::OLD_HEADER;
use super::{Ground, pointer};
use crate::hdf5::disk::header;
use crate::hdf5::disk::local_heap;
use crate::hdf5::fault::Cause;
use crate::hdf5::object::Object;
use crate::hdf5::probe::{Extent, Log};
use crate::{ByteRange, RangeSet, Storage, volume};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Group,
    Dataset,
    Datatype,
}

pub struct Find {
    pub kind: Kind,
    /// The first block of its header.
    pub header: ByteRange,
    /// The bytes of its values that the file has.
    pub values: Vec<ByteRange>,
    /// Whether it has values that are not in the file, and none that are.
    pub is_hollow: bool,
    structures: Vec<Extent>,
}

impl Find {
    /// Its bytes, less those of a heap of names, which libhdf5 moves as it grows.
    pub fn claims(&self) -> impl Iterator<Item = ByteRange> {
        let fixed = self.structures.iter().filter(|extent| !local_heap::is_data(extent));
        fixed.map(used).chain(self.values.iter().copied())
    }
}

pub fn used(extent: &Extent) -> ByteRange {
    if extent.used == 0 { ByteRange::default() } else { extent.range }
}

/// Reads all headers among the hits. The groups among them are added to `groups`, and the bytes
/// of all that is sound to the ground's.
pub fn read(ground: &mut Ground, groups: &mut BTreeMap<u64, Group>) -> BTreeMap<u64, Find> {
    let catalog = ground.catalog;
    let hits = ground.hits.of(b"OHDR").merge(ground.hits.of(&OLD_HEADER));
    let (mut finds, mut found_groups, mut end) = (BTreeMap::new(), BTreeMap::new(), 0);
    for at in hits.filter(|at| catalog.by_address.get(at).is_none()) {
        // A compact dataset or an attribute may hold anything.
        if let Some((find, group)) = (at >= end).then(|| read_one(ground, at)).flatten() {
            end = find.header.end;
            finds.insert(at, find);
            found_groups.extend(group.map(|group| (at, group)));
        }
    }
    // Values among which a header lies have been overwritten, so their object was deleted.
    let headers: RangeSet = finds.values().map(|find| find.header).collect();
    let mut reused = Vec::new();
    finds.retain(|&at, find| {
        let apart = find.values.iter().filter(|values| !find.header.covers(**values));
        if apart.copied().any(|values| headers.overlaps(values)) {
            return false;
        }
        let shared = find.claims().flat_map(|claim| ground.taken.within(claim)).collect_vec();
        let is_kept = shared.is_empty() || ground.is_new(at);
        reused.extend(shared.into_iter().filter(|_| is_kept));
        is_kept
    });
    ground.reused = reused.into_iter().collect();

    let fixed: RangeSet = finds.values().flat_map(Find::claims).collect();
    let mut taken = ground.taken.to_vec();
    for (at, find) in &finds {
        let Some(mut group) = found_groups.remove(at) else {
            taken.extend(find.claims());
            continue;
        };
        let mut heaps = find.structures.iter().filter(|it| local_heap::is_data(it)).map(used);
        group.is_damaged |= heaps.any(|heap| fixed.overlaps(heap) || ground.taken.overlaps(heap));
        let sound = find.structures.iter().filter(|it| !group.is_damaged || header::is_block(it));
        taken.extend(sound.map(used));
        groups.insert(*at, group);
    }
    ground.taken = taken.into_iter().collect();
    finds
}

fn read_one(ground: &Ground, at: u64) -> Option<(Find, Option<Group>)> {
    let (object, Log { extents, damage, .. }) =
        ground.read(|probe| (Object::read(probe, pointer(at)), probe.take_log()));
    let header = extents.iter().find(|extent| extent.range.start == at && extent.used > 0)?.range;
    // Without a checksum, only a block in which all is right can be told from chance.
    let mut faults = damage.iter().map(|damage| &damage.fault);
    let is_excused = |cause: Cause| cause.is_mild() || cause == Cause::PastEnd;
    if faults.any(|fault| header.covers(fault.range) && !is_excused(fault.cause)) {
        return None;
    }
    let (mut values, mut is_hollow, mut group) = (Vec::new(), false, None);
    let kind = match object? {
        Object::Group(links) => {
            let is_damaged = damage.iter().any(costs_links);
            group = Some(Group::new(ground, pointer(at), links, is_damaged));
            Kind::Group
        }
        Object::Datatype(_) => Kind::Datatype,
        Object::Dataset(dataset) => {
            let stored = match &dataset.storage {
                Storage::Chunked(chunks) => chunks.stored.iter().map(|it| it.bytes).collect(),
                &Storage::Contiguous { offset, .. } => {
                    vec![ByteRange::at(offset, dataset.dataspace.bytes(dataset.datatype.size))]
                }
                _ => Vec::new(),
            };
            let file = ground.source().range();
            values = stored.into_iter().filter_map(|bytes| bytes.intersection(file)).collect();
            let has_own = volume(&dataset.dataspace.shape) > 0 && dataset.sources.is_empty();
            is_hollow = has_own && values.is_empty();
            Kind::Dataset
        }
    };
    Some((Find { kind, header, values, is_hollow, structures: extents }, group))
}
