//! Chunks indexed by a B-tree of either version.

use itertools::Itertools;

use super::{Collector, Entry, slots};
use crate::hdf5::disk::btree1::{self, Siblings, Tree};
use crate::hdf5::disk::btree2;
use crate::hdf5::disk::cursor::{Cursor, Pointer};
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::{Dims, text};

pub(super) fn read_version1(found: &mut Collector, root: Pointer) -> Read<()> {
    let tree = btree1::of_chunks(&found.probe.geometry, found.layout.dims.len() as u64);
    let (probe, faults) = (found.probe, found.probe.fault_count());
    let mut index =
        Version1 { found, tree, last: None, siblings: Siblings::default(), odd_key: None };
    index.read_node(root, None, None)?;
    // A lost node breaks the chains, and a key that is reported already needs no second finding.
    if probe.fault_count() == faults && index.found.faults.is_empty() {
        probe.or_lose(Loss::Nothing, index.odd_key.map_or_else(|| index.siblings.check(), Err));
    }
    Ok(())
}

struct Version1<'c, 'a> {
    found: &'c mut Collector<'a>,
    tree: Tree,
    /// The offsets of the last good chunk.
    last: Option<Dims>,
    siblings: Siblings,
    /// The first key that only bounds others and lies off the grid, which newer libhdf5 refuses.
    odd_key: Option<Box<Fault>>,
}

struct Key {
    size: u64,
    mask: u32,
    /// In elements, and last a byte within the element.
    offsets: Dims,
}

/// The keys on both sides of a node in its parent. libhdf5 finds no chunk outside them.
type Bounds<'k> = Option<(&'k [u64], &'k [u64])>;

impl Version1<'_, '_> {
    fn read_node(&mut self, at: Pointer, level: Option<u64>, bounds: Bounds) -> Read<()> {
        let node = self.tree.node(self.found.probe, at, level)?;
        self.siblings.add(&node);
        for position in 0..node.used {
            let read = self.read_entry(node.entry(position)?, node.level, bounds);
            self.found.or_lose(read);
            if node.level > 0 {
                self.check_bound(&node.entry(position)?);
            }
        }
        let Some(last) = node.used.checked_sub(1) else { return Ok(()) };
        let entry = node.entry(last)?;
        let last_key = entry.left() - self.tree.key_size;
        self.check_bound(&entry.from(last_key));
        Ok(())
    }

    /// Checks a key that describes no chunk.
    fn check_bound(&mut self, at: &Cursor) {
        let offsets = at.rest()[8..].as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
        let mut axes = offsets.zip(&self.found.layout.dims);
        if let Some((offset, extent)) = axes.find(|(offset, extent)| offset % *extent != 0) {
            let complaint =
                format!("has a key with the offset {offset}, which is no multiple of {extent}");
            self.odd_key.get_or_insert(at.fault(Cause::Doubtful, complaint));
        }
    }

    fn read_key(&self, entry: &mut Cursor) -> Read<Key> {
        let mut key = entry.section("key", self.tree.key_size)?;
        let (size, mask) = (key.uint("chunk size", 4)?, key.uint("filter mask", 4)? as u32);
        let mut offsets = Dims::from_elem(0, self.found.layout.dims.len());
        for offset in &mut offsets {
            *offset = key.uint("chunk offset", 8)?;
        }
        Ok(Key { size, mask, offsets })
    }

    fn read_entry(&mut self, mut entry: Cursor, level: u64, bounds: Bounds) -> Read<()> {
        let key = self.read_key(&mut entry)?;
        let child = entry.pointer("child address")?;
        let next = self.read_key(&mut entry)?;
        let disorder = |after: &[u64], before: &[u64]| {
            let (after, before) = (after.iter().format(", "), before.iter().format(", "));
            entry.fault(Cause::Order, format!("puts the key [{after}] after [{before}]"))
        };
        let (offsets, is_rising) = (&key.offsets[..], key.offsets < next.offsets);
        if let Some(below) = level.checked_sub(1) {
            if !is_rising {
                self.found.probe.report(disorder(&next.offsets, offsets), Loss::Nothing);
            }
            let own = is_rising.then_some((offsets, &next.offsets[..]));
            return self.read_node(child, Some(below), own.or(bounds));
        }
        match (&self.last, bounds) {
            _ if !is_rising => return Err(disorder(&next.offsets, offsets)),
            (Some(last), _) if offsets <= &last[..] => return Err(disorder(offsets, last)),
            (_, Some((lower, _))) if offsets < lower => return Err(disorder(offsets, lower)),
            (_, Some((_, upper))) if offsets >= upper => return Err(disorder(upper, offsets)),
            _ => {}
        }
        let cell = self.cell_of(&key, &entry)?;
        self.found.add(&cell, Some(Entry { at: child, size: key.size, mask: key.mask }));
        self.last = Some(key.offsets);
        Ok(())
    }

    /// The place in the grid of the chunk that a key describes.
    fn cell_of(&self, key: &Key, entry: &Cursor) -> Read<Dims> {
        let Collector { layout, chunks, raw_size, .. } = &*self.found;
        let axes = || key.offsets.iter().zip(&layout.dims);
        entry.ensure(
            axes().all(|(at, one)| at % one == 0) && key.offsets.last() == Some(&0),
            || {
                let (offsets, shape) =
                    (key.offsets.iter().format(", "), text::shape(&chunks.shape));
                format!("has the key [{offsets}], where no chunk of {shape} begins")
            },
        )?;
        entry.ensure(
            if chunks.filters.is_empty() { key.size == *raw_size } else { key.size > 0 },
            || {
                let (size, raw_size) = (text::count(key.size), text::count(*raw_size));
                format!("gives {size} bytes as the stored size of a chunk of {raw_size}")
            },
        )?;
        Ok(axes().take(chunks.shape.len()).map(|(at, one)| at / one).collect())
    }
}

pub(super) fn read_version2(found: &mut Collector, header: Pointer) -> Read<()> {
    btree2::walk(found.probe, header, record_type(found), &mut |record| {
        let read = record.and_then(|record| add_record(found, record));
        found.or_lose(read);
    });
    Ok(())
}

/// Reads nodes of a version 2 B-tree that nothing leads to. As they do not say whose they are, it
/// keeps nothing unless all their records fit the dataset.
pub(super) fn read_loose(found: &mut Collector, slot_size: u64, nodes: &[Pointer]) {
    let (probe, record_type) = (found.probe, record_type(found));
    let record_size = slot_size + 8 * found.grid.len() as u64;
    let mut do_all_fit = true;
    for &at in nodes {
        btree2::visit_loose(probe, at, record_type, record_size, &mut |record| {
            do_all_fit &= add_record(found, record).is_ok();
        });
    }
    if !do_all_fit || found.strays > 0 || !found.faults.is_empty() || probe.fault_count() > 0 {
        found.chunks.stored.clear();
    }
}

fn record_type(found: &Collector) -> u64 {
    if found.chunks.filters.is_empty() { btree2::CHUNKS } else { btree2::FILTERED_CHUNKS }
}

fn add_record(found: &mut Collector, mut record: Cursor) -> Read<()> {
    let (rank, is_filtered) = (found.grid.len() as u64, !found.chunks.filters.is_empty());
    let mut slot = record.part("record", record.left().saturating_sub(8 * rank))?;
    let entry = slots::read_entry(&mut slot, is_filtered, found.raw_size)?;
    let cell: Dims = (0..rank).map(|_| record.uint("scaled offset", 8)).collect::<Read<_>>()?;
    found.add(&cell, entry);
    Ok(())
}
