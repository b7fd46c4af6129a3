//! The search of a damaged file for what no link leads to.
//!
//! `sweep` reads the bytes that nothing claims, and `finds` keeps the objects there that agree with
//! the rest. `old_groups`, `new_groups` and `order` find their names, and `places` makes a
//! [`Recovery`] of it all, with which the file is walked again. Then `chunks` adds to damaged indexes.

mod chunks;
mod finds;
mod groups;
mod names;
mod new_groups;
mod old_groups;
mod order;
mod places;
mod recovery;
mod sweep;

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashSet;

pub use recovery::{RecoveredGroup, Recovery, is_made_up, made_up};

use super::catalog::{Catalog, ObjectId};
use super::disk::cursor::{Pointer, before_nul};
use super::disk::{header, local_heap};
use super::fault::{Cause, Damage, Loss, Owner};
use super::file::File;
use super::probe::{Extent, Log, Probe};
use super::walk::walk;
use crate::{ByteRange, Effort, Provenance, RangeSet, Source, Storage};
use sweep::Hits;

/// How much of the unclaimed bytes a brief search reads.
const BRIEF: u64 = 64 << 20;

/// Walks a file, and searches it if the walk shows that it may hold more.
pub fn walk_and_search(file: File, opening: Log, effort: Effort) -> (Catalog, Vec<Damage>) {
    let (mut catalog, mut damage) = walk(file, opening.clone());
    let damaged = groups::damaged(&catalog, &damage);
    let has_lost_links = !damaged.is_empty() || !catalog.has_root();
    let wants_objects = has_lost_links || catalog.file.has_unflushed_bytes();
    let is_worthwhile = wants_objects || !chunks::damaged(&catalog, &damage).is_empty();
    catalog.file.recovery.is_shifted = is_shifted(&catalog.file, &damage);
    let is_possible = catalog.file.obstacle().is_none() && !catalog.file.recovery.is_shifted;
    if effort == Effort::None || !is_worthwhile || !is_possible {
        return (catalog, damage);
    }
    let mut ground = Ground::of(&catalog, &damaged, |taken| sweep(&catalog.file, taken, effort));
    let recovery = (wants_objects && !ground.hits.is_empty())
        .then(|| mend(&mut ground, &damaged, has_lost_links));
    let hits = ground.hits;
    if let Some(recovery) = recovery.filter(|recovery| !recovery.groups.is_empty()) {
        let Catalog { mut file, .. } = { catalog };
        file.recovery = recovery;
        (catalog, damage) = walk(file, opening);
        mark_provenances(&mut catalog);
    }
    catalog.file.recovery.unsearched = hits.unsearched;
    add_chunks(&mut catalog, &damage, hits, has_lost_links);
    settle(&mut catalog, &mut damage);
    (catalog, damage)
}

fn sweep(file: &File, taken: &RangeSet, effort: Effort) -> Hits {
    let all = ByteRange::new(file.superblock.range.end, file.source.size());
    let budget = if effort == Effort::Full { u64::MAX } else { BRIEF };
    Hits::in_gaps(&file.source, &taken.gaps_in(all), budget)
}

fn add_chunks(catalog: &mut Catalog, damage: &[Damage], hits: Hits, has_lost_links: bool) {
    let arrays = chunks::damaged(catalog, damage);
    if arrays.is_empty() || hits.is_empty() {
        return;
    }
    let ground = Ground::of(catalog, &HashSet::default(), |_| hits);
    for (id, found) in chunks::find(&ground, &arrays, has_lost_links) {
        catalog.file.recovery.chunks += found.len();
        catalog.file.recovery.with_found_chunks.insert(id);
        if let Storage::Chunked(chunks) = &mut Arc::make_mut(&mut catalog.arrays)[id].storage {
            chunks::add(chunks, found);
        }
    }
}

fn mend(ground: &mut Ground, damaged: &HashSet<ObjectId>, has_lost_links: bool) -> Recovery {
    let mut groups = groups::linked(ground, damaged);
    let finds = &finds::read(ground, &mut groups);
    let tables = old_groups::mend(ground, &mut groups);
    new_groups::mend(ground, finds, &mut groups);
    let named_by_copy =
        tables.iter().flat_map(|table| table.named_by_copy.iter().copied()).collect();
    let recovery = Recovery {
        reused: std::mem::take(&mut ground.reused),
        named_by_copy,
        ..Recovery::default()
    };
    let placing = places::Placing { ground, finds, groups, recovery, mirrors: Default::default() };
    placing.finish(&tables, has_lost_links)
}

fn mark_provenances(catalog: &mut Catalog) {
    // The walk can read links in a faulty header that the search had not taken for a group's.
    for (entry, id) in catalog.objects.iter().zip(0..) {
        let is_stray = |id| catalog.provenance(id) == Provenance::Stray;
        let group = entry.parent.map(|(group, _)| group);
        if is_stray(id) && group.is_some_and(|group| group != 0 && !is_stray(group)) {
            catalog.file.recovery.provenances.insert(entry.header.to, Provenance::Found);
        }
    }
    let provenances: Vec<_> =
        catalog.origins.iter().map(|it| catalog.provenance(it.object)).collect();
    let arrays = Arc::make_mut(&mut catalog.arrays).iter_mut();
    arrays.zip(provenances).for_each(|(array, provenance)| array.provenance = provenance);
}

/// Takes what was found out of the losses. Strays are no part of the file, so nothing that is
/// wrong with them counts against it.
fn settle(catalog: &mut Catalog, damage: &mut Vec<Damage>) {
    damage.retain(|damage| !catalog.is_stray(damage.owner));
    catalog.faults = damage.iter().map(|damage| (damage.owner, damage.fault.range)).collect();
    for damage in damage {
        let Owner::Object(id) = damage.owner else { continue };
        let header = catalog.objects.get(id as usize).map(|entry| entry.header.to);
        let group = header.and_then(|at| catalog.file.recovery.groups.get(&at));
        match (&damage.loss, group.is_some_and(|group| group.is_complete)) {
            (Loss::Names, _) if group.is_some_and(|group| group.has_all_names) => {
                damage.loss = Loss::Nothing
            }
            (Loss::Members | Loss::Names, true) => damage.loss = Loss::Nothing,
            (Loss::Object, true) if id != 0 => damage.loss = Loss::Attributes,
            _ => {}
        }
    }
}

/// What all steps of a search go by.
struct Ground<'a> {
    catalog: &'a Catalog,
    hits: Hits,
    /// The bytes of all that is known to be sound. It grows as more is found.
    taken: RangeSet,
    /// See [`Recovery::reused`].
    reused: RangeSet,
    /// Whether the writer may have stopped with structures of different ages in the file.
    is_unclosed: bool,
    /// What is left of the work that all reads may do together.
    allowance: Cell<u64>,
    made_up_groups: Cell<usize>,
}

impl<'a> Ground<'a> {
    fn of(
        catalog: &'a Catalog,
        damaged: &HashSet<ObjectId>,
        sweep: impl FnOnce(&RangeSet) -> Hits,
    ) -> Self {
        let file = &catalog.file;
        // The index of a damaged group is read afresh, like that of one which is found.
        let is_sound = |extent: &&Extent| {
            header::is_block(extent)
                || !matches!(extent.owner, Owner::Object(id) if damaged.contains(&id))
        };
        let structures = catalog.extents.iter().filter(is_sound).map(finds::used);
        let arrays = catalog.arrays.iter();
        let values = arrays.flat_map(|it| it.stored_ranges());
        let taken: RangeSet = structures.chain(values).collect();
        Ground {
            catalog,
            hits: sweep(&taken),
            taken,
            reused: RangeSet::default(),
            is_unclosed: file.superblock.geometry.is_unclosed,
            allowance: file.probe().allow(0).into(),
            // The first is the root of a file that has no superblock.
            made_up_groups: 1.into(),
        }
    }

    fn source(&self) -> &'a Source {
        &self.catalog.file.source
    }

    /// Reads with a probe that has met nothing yet.
    fn read<T>(&self, read: impl for<'p> FnOnce(&'p Probe<'p>) -> T) -> T {
        let probe = self.catalog.file.probe();
        probe.allow(self.allowance.get());
        let result = read(&probe);
        self.allowance.set(probe.allow(0));
        result
    }

    fn take(&mut self, ranges: Vec<ByteRange>) {
        self.taken = self.taken.iter().copied().chain(ranges).collect();
    }

    /// Whether nothing that is sound claims a byte.
    fn is_loose(&self, at: u64) -> bool {
        !self.taken.overlaps(ByteRange::at(at, 1))
    }

    /// Whether a byte was written after the last flush.
    fn is_new(&self, at: u64) -> bool {
        self.is_unclosed && self.catalog.file.superblock.expected_size.is_some_and(|end| at >= end)
    }

    fn next_number(&self) -> usize {
        self.made_up_groups.replace(self.made_up_groups.get() + 1)
    }

    /// The first name in each heap of a sound group.
    fn first_names(&self) -> HashSet<Box<[u8]>> {
        let heaps = self.hits.of(b"HEAP").filter_map(|at| {
            self.read(|probe| Some(local_heap::LocalHeap::read(probe, pointer(at)).ok()?.range()))
        });
        let linked = self.catalog.extents.iter().filter(|it| local_heap::is_data(it));
        let sound =
            linked.map(|it| it.range).chain(heaps).filter(|it| self.taken.gaps_in(*it).is_empty());
        let first = |heap: ByteRange| {
            let start = ByteRange::at(heap.start.saturating_add(names::FIRST), 256);
            Some(
                before_nul(&self.source().bytes(start.clipped_to(self.source().size())).ok()?)
                    .into(),
            )
        };
        sound.filter_map(first).collect()
    }
}

/// Whether a copy has added or dropped bytes, so that the addresses in what follows are wrong.
fn is_shifted(file: &File, damage: &[Damage]) -> bool {
    let (superblock, size) = (&file.superblock, file.source.size());
    let expected = superblock.expected_size.filter(|&it| it != size && !superblock.is_flagged());
    let missed = damage.iter().filter(|damage| damage.fault.cause == Cause::Signature);
    let mut places = missed.map(|damage| damage.fault.range.start.wrapping_add(size));
    expected.is_some_and(|end| {
        places.any(|at| sweep::begins_structure(&file.source, at.wrapping_sub(end)))
    })
}

/// An address that is stored nowhere.
fn pointer(to: u64) -> Pointer {
    Pointer { to, from: to }
}

impl Catalog {
    pub fn provenance(&self, id: ObjectId) -> Provenance {
        let entry = self.objects.get(id as usize);
        entry.map(|entry| self.file.recovery.provenance(entry.header)).unwrap_or_default()
    }

    pub fn is_stray(&self, owner: Owner) -> bool {
        self.file.recovery.has_finds()
            && matches!(owner, Owner::Object(id) if self.provenance(id) == Provenance::Stray)
    }
}
