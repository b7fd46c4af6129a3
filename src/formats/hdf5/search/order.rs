//! Matching the names of a lost symbol table node with the objects that nothing leads to.
//!
//! libhdf5 mostly puts names into the heap, and headers into the file, in the order of creation.
//! A wrong name is worse than none, so this is tried only where nothing else can be missing.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::finds::Find;
use super::groups::Group;
use super::old_groups::Table;
use super::{Ground, pointer};
use crate::ByteRange;
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::disk::symbol_table;

/// Names the orphans if one group accounts for them all, and returns whether it does.
pub fn name(
    ground: &Ground,
    table: &Table,
    group: &mut Group,
    orphans: &[u64],
    finds: &BTreeMap<u64, Find>,
) -> bool {
    let unused = table.unused_names().collect_vec();
    let is_simple = table.heap.is_whole && !table.has_broken_tree && !table.lost_nodes.is_empty();
    if !is_simple || unused.len() != orphans.len() || may_have_lost_more(ground, table) {
        return false;
    }
    let headers = table.symbols().filter_map(|symbol| Some((symbol.name, symbol.header?.to)));
    let headers: BTreeMap<_, _> = headers.collect();
    let pairs = unused.iter().zip(orphans).collect_vec();
    let is_between_neighbours = |&(&(offset, _), at): &(&(u64, &[u8]), &u64)| {
        headers.range(..offset).next_back().is_none_or(|(_, before)| before < at)
            && headers.range(offset..).next().is_none_or(|(_, after)| at < after)
    };
    // A smaller header can fill a gap that an earlier one has left.
    let alike = || orphans.iter().filter_map(|at| finds.get(at));
    let is_ordered = pairs.iter().all(is_between_neighbours)
        && alike().count() == orphans.len()
        && alike().map(|find| find.header.len()).all_equal()
        && alike().filter_map(|find| find.values.first()).is_sorted();
    if pairs.len() > 1 && !is_ordered {
        return false;
    }
    // libhdf5 never frees a name that is too short to become a free block, so its object may be a
    // deleted one.
    let length_size = ground.catalog.file.superblock.geometry.length_size;
    let are_current = unused.iter().all(|(_, name)| name.len() as u64 + 8 >= 2 * length_size);
    let link = |(&(_, name), &at): (&(u64, &[u8]), &u64)| {
        let target = Target::Hard(pointer(at));
        Link { name: name.into(), target, paths: Vec::new(), order: None }
    };
    group.add(pairs.into_iter().map(link), are_current);
    group.is_complete = true;
    true
}

/// Whether the bytes around a lost node have room for a whole group, whose members would be orphans too.
fn may_have_lost_more(ground: &Ground, table: &Table) -> bool {
    let geometry = &ground.catalog.file.superblock.geometry;
    let room = symbol_table::node_size(geometry) + symbol_table::tree(geometry).node_size(geometry);
    table.lost_nodes.iter().any(|&at| {
        let around = ByteRange::new(at.saturating_sub(room), at.saturating_add(room));
        ground.taken.gaps_in(around).iter().any(|gap| gap.contains(at) && gap.len() >= room)
    })
}
