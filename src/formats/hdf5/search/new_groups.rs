//! Finding the links of new-style groups, in blocks of fractal heaps and of lost headers.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::finds::Find;
use super::groups::{Group, Store, identity, target};
use super::names::is_plausible;
use super::recovery::made_up;
use super::{Ground, pointer};
use crate::ByteRange;
use crate::checksum::lookup3;
use crate::hdf5::disk::cursor::{Cursor, little_endian};
use crate::hdf5::disk::fractal_heap::FractalHeap;
use crate::hdf5::disk::message::link::Link;
use crate::hdf5::disk::{btree2, message};
use crate::hdf5::fault::Loss;
use crate::hdf5::probe::Probe;

/// What libhdf5 chooses for the heap of a group, and for the index of its names.
const BLOCK_SIZES: [u64; 8] =
    [512, 1 << 10, 2 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10];
const OFFSET_WIDTH: u64 = 4;
const NODE_SIZE: u64 = 512;
const RECORD_SIZE: usize = 11;

/// A link, with its offset in its heap.
type Stored = (Link, u64);

/// Adds to the damaged groups, and makes a group of all links whose own is not known.
pub fn mend(ground: &Ground, finds: &BTreeMap<u64, Find>, groups: &mut BTreeMap<u64, Group>) {
    let is_loose = |at: &u64| ground.is_loose(*at);
    let is_object =
        |at: u64| finds.contains_key(&at) || ground.catalog.by_address.get(&at).is_some();
    let mut heaps: BTreeMap<u64, Vec<Stored>> = BTreeMap::new();
    for at in ground.hits.of(b"FHDB").filter(is_loose) {
        if let Some((heap, links)) = ground.read(|probe| heap_block(probe, at, &is_object)) {
            heaps.entry(heap).or_default().extend(links);
        }
    }
    let nodes = ground.hits.of(b"BTLF").chain(ground.hits.of(b"BTIN")).filter(is_loose);
    let indexed: HashSet<_> = nodes.flat_map(|at| records(ground, at)).collect();
    for group in groups.values_mut().filter(|group| group.is_damaged) {
        if let Store::FractalHeap(heap) = group.store {
            add_stored(ground, group, heap, heaps.remove(&heap).unwrap_or_default(), &indexed);
        }
    }

    let of_heaps =
        heaps.into_iter().map(|(at, all)| (at, all.into_iter().map(|it| it.0).collect()));
    let of_header = |at| Some((at, ground.read(|probe| header_block(probe, at))?));
    let loose: Vec<(u64, Vec<Link>)> =
        of_heaps.chain(ground.hits.of(b"OCHK").filter(is_loose).filter_map(of_header)).collect();
    let members =
        groups.iter().flat_map(|(at, it)| it.links.iter().map(|link| (identity(link), *at)));
    let mut owners: HashMap<_, _> = members.filter(|((_, to), _)| to.is_some()).collect();
    for (seen_at, links) in loose.into_iter().filter(|(_, links)| !links.is_empty()) {
        let owner = links.iter().find_map(|link| {
            owners.get(&identity(link)).copied().or_else(|| linked_owner(ground, link))
        });
        let at = owner.unwrap_or_else(|| made_up(ground.next_number()).to);
        owners.extend(links.iter().filter(|it| target(it).is_some()).map(|it| (identity(it), at)));
        let group = groups.entry(at).or_insert_with(|| match ground.catalog.by_address.get(&at) {
            Some(&id) => {
                let header = ground.catalog.object(id).header;
                Group::new(ground, header, ground.catalog.file.links(header), false)
            }
            None => Group::headless(seen_at, Store::Unknown),
        });
        group.add(links, owner.is_none());
    }
}

/// The linked group that has this very link.
fn linked_owner(ground: &Ground, link: &Link) -> Option<u64> {
    let catalog = ground.catalog;
    let id = *catalog.by_address.get(&target(link)?.to)?;
    let (group, _) = catalog.object(id).parent.filter(|_| catalog.name(id) == link.component())?;
    Some(catalog.object(group).header.to)
}

/// A deleted link stays in its block. So one is current only if an index has it, or if the heap's
/// count leaves no room for any that was deleted.
fn add_stored(
    ground: &Ground,
    group: &mut Group,
    heap: u64,
    stored: Vec<Stored>,
    indexed: &HashSet<(u32, u64)>,
) {
    let (counted, has_all_blocks) = ground.read(|probe| {
        let heap = FractalHeap::read(probe, pointer(heap), Loss::Members);
        (heap.ok().map(|heap| heap.counted), probe.fault_count() == 0)
    });
    let is_old = |(link, _): &&Stored| target(link).is_none_or(|at| !ground.is_new(at.to));
    let are_all_current = counted.is_some_and(|counted| match ground.is_unclosed {
        true => stored.iter().filter(is_old).count() as u64 <= counted,
        false => stored.len() as u64 == counted,
    });
    let is_current = |(link, offset): &Stored| {
        are_all_current && (has_all_blocks || ground.is_unclosed)
            || indexed.contains(&(lookup3(&link.name), *offset))
    };
    let (current, unsure): (Vec<_>, Vec<_>) = stored.into_iter().partition(is_current);
    group.add(current.into_iter().map(|(link, _)| link), true);
    group.is_complete = !ground.is_unclosed && counted == Some(group.links.len() as u64);
    if !group.is_complete {
        group.add(unsure.into_iter().map(|(link, _)| link), false);
    }
}

/// The address of a direct block's heap and the links in it, if its checksum holds.
fn heap_block(
    probe: &Probe,
    at: u64,
    is_object: &dyn Fn(u64) -> bool,
) -> Option<(u64, Vec<Stored>)> {
    let checksum_at = 5 + probe.geometry.offset_size + OFFSET_WIDTH;
    let block = BLOCK_SIZES.into_iter().find_map(|size| {
        probe.spend(size, ByteRange::at(at, 1)).ok()?;
        let block = probe.fetch("", pointer(at), size).ok()?;
        let mut covered = block.data.to_vec();
        covered[ByteRange::at(checksum_at, 4).indices()].fill(0);
        let is_sound = block.cursor().from(checksum_at).checksum(lookup3(&covered)).is_ok();
        is_sound.then_some(block)
    })?;
    let mut cursor = block.cursor();
    cursor.preamble(0).ok()?;
    let (heap, first) = (cursor.pointer("").ok()?.to, cursor.uint("", OFFSET_WIDTH).ok()?);
    let (mut links, mut next, mut is_in_step) = (Vec::new(), checksum_at + 4, true);
    while let Some(skipped) = memchr::memchr(1, &block.data[next as usize..]) {
        let start = next + skipped as u64;
        let mut cursor = block.cursor().from(start);
        // After the rest of a deleted link, only a known address tells a link from chance.
        let is_sure = |link: &Link| {
            is_in_step && skipped == 0 || target(link).is_some_and(|it| is_object(it.to))
        };
        let link = Link::read(&mut cursor).ok().filter(|it| is_plausible(&it.name) && is_sure(it));
        is_in_step = link.is_some();
        next = if is_in_step { cursor.consumed() } else { start + 1 };
        links.extend(link.map(|link| (link, first + start)));
    }
    Some((heap, links))
}

/// The hashes and heap offsets in a node of an index of names. Its length is in its parent, but a
/// record proves itself by the hash.
fn records(ground: &Ground, at: u64) -> Vec<(u32, u64)> {
    let range = ByteRange::at(at, NODE_SIZE).clipped_to(ground.source().size());
    let node = ground.source().bytes(range).unwrap_or_default();
    let body = node.get(4..).and_then(|it| it.strip_prefix(&[0, btree2::LINK_NAMES as u8]));
    let record =
        |it: &[u8; RECORD_SIZE]| (little_endian(&it[..4]) as u32, little_endian(&it[5..9]));
    body.unwrap_or_default().as_chunks().0.iter().map(record).collect_vec()
}

/// The links in a continuation block. Only its checksum tells where it ends.
fn header_block(probe: &Probe, at: u64) -> Option<Vec<Link>> {
    const LONGEST: u64 = 64 << 10;
    let block = probe.fetch("", pointer(at), LONGEST.min(probe.source.size() - at)).ok()?;
    let ends_at = |end: u64| {
        let covered = block.data.get(..end as usize);
        probe.spend(end, block.range()).is_ok()
            && covered.is_some_and(|it| block.cursor().from(end).checksum(lookup3(it)).is_ok())
    };
    // The prefix of a message is longer in a header that keeps the order of its attributes.
    [4, 6].into_iter().find_map(|prefix| {
        let (mut cursor, mut links) = (block.cursor().from(4), Vec::new());
        loop {
            let (kind, mut body) = next_message(&mut cursor, prefix)?;
            if kind == message::LINK {
                links.push(Link::read(&mut body).ok()?);
            }
            if !links.is_empty() && (0..prefix).any(|gap| ends_at(cursor.consumed() + gap)) {
                return Some(links);
            }
        }
    })
}

fn next_message<'a>(cursor: &mut Cursor<'a>, prefix: u64) -> Option<(u16, Cursor<'a>)> {
    let (kind, size) = (cursor.uint("", 1).ok()? as u16, cursor.uint("", 2).ok()?);
    cursor.bytes("", prefix - 3).ok()?;
    let is_known =
        kind <= message::CACHE_IMAGE && (size > 0 || cursor.left() > 0 && cursor.rest()[0] > 0);
    Some((kind, cursor.part("", size).ok().filter(|_| is_known)?))
}
