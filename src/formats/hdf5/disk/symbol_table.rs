//! Old-style groups: a B-tree of symbol table nodes, with the names in a local heap.

use std::cell::RefCell;
use std::cmp::Ordering;

use itertools::Itertools;

use super::btree1::{Node, Siblings, Tree};
use super::cursor::{Cursor, Pointer, little_endian, lossy};
use super::local_heap::LocalHeap;
use super::message::link::{Link, Target};
use crate::ByteRange;
use crate::hdf5::fault::{Cause, Loss, Read};
use crate::hdf5::probe::{Geometry, Probe, Structure};

static NODE: Structure = Structure::index("symbol table node", "SNOD");
/// How a member whose name is lost is called, before the position of its entry.
const NAMELESS: &str = "(nameless ";
/// As many as a node has at most, unless the file says otherwise.
const MOST_LEAVES_AHEAD: usize = 32;

const SOFT_LINK: u64 = 2;

/// An entry as it is stored, without its names.
pub struct Symbol {
    pub at: u64,
    /// The offset of its name in the heap, and that of its path if it is a soft link.
    pub name: u64,
    pub path: Option<u64>,
    pub header: Option<Pointer>,
}

pub fn tree(geometry: &Geometry) -> Tree {
    Tree { node_type: 0, key_size: geometry.length_size, capacity: 2 * geometry.group_internal_k }
}

fn entry_size(geometry: &Geometry) -> u64 {
    geometry.length_size + geometry.offset_size + 24
}

/// The room of a symbol table node.
pub fn node_size(geometry: &Geometry) -> u64 {
    8 + 2 * geometry.group_leaf_k * entry_size(geometry)
}

/// The name of a member that has lost its own, given where its entry lies.
pub fn nameless(entry: u64) -> Box<[u8]> {
    format!("{NAMELESS}{entry})").into_bytes().into()
}

pub fn is_nameless(name: &[u8]) -> bool {
    name.starts_with(NAMELESS.as_bytes())
}

/// The sound entries of a node, and its room.
pub fn symbols(probe: &Probe, at: Pointer) -> Read<(Vec<Symbol>, ByteRange)> {
    let read = |mut entry: Cursor| {
        let (at, name) = (entry.position(), entry.length("").ok().filter(|&name| name > 0)?);
        let header = entry.pointer("").ok();
        match entry.uint("", 4).ok()? {
            SOFT_LINK => {
                let path = entry.reserved(4).and_then(|()| entry.uint("", 4)).ok()?;
                Some(Symbol { at, name, path: Some(path), header: None })
            }
            ..SOFT_LINK => Some(Symbol { at, name, path: None, header: Some(header?) }),
            _ => None,
        }
    };
    let mut all = Vec::new();
    visit_entries(probe, at, |entry| all.extend(read(entry)))?;
    Ok((all, ByteRange::at(at.to, node_size(&probe.geometry))))
}

fn visit_entries(probe: &Probe, at: Pointer, mut visit: impl FnMut(Cursor)) -> Read<()> {
    let geometry = &probe.geometry;
    let (entry_size, capacity) = (entry_size(geometry), 2 * geometry.group_leaf_k);
    let prefix = probe.peek(&NODE, at, 8)?;
    let mut cursor = prefix.cursor();
    cursor.preamble(1)?;
    cursor.reserved(1)?;
    let count = cursor.uint("number of symbols", 2)?;
    cursor.ensure((1..=capacity).contains(&count), || {
        format!("has {count} symbols instead of 1 to {capacity}")
    })?;
    let used = ByteRange::at(at.to, 8 + count * entry_size);
    let is_cut = probe.is_cut_within(used);
    let present = if is_cut { (probe.source.size() - at.to - 8) / entry_size } else { count };
    let bytes = probe.enter(&NODE, at, 8 + present * entry_size)?;
    let room = ByteRange::at(at.to, node_size(geometry));
    let is_usual = geometry.group_leaf_k == Geometry::usual(0).group_leaf_k;
    probe.claim_node(&NODE, room, bytes.range().len(), is_usual);
    let mut cursor = bytes.cursor().from(8);
    for _ in 0..present {
        visit(cursor.section("symbol table entry", entry_size)?);
    }
    if is_cut {
        probe.report(probe.past_end(NODE.name, at, used.len()), Loss::Members);
    }
    Ok(())
}

/// Adds the links of the group that a symbol table message describes.
pub fn read(body: &mut Cursor, links: &mut Vec<Link>) -> Read<()> {
    let (probe, geometry) = (body.probe, body.probe.geometry);
    let (root, faults) = (body.pointer("B-tree address")?, probe.fault_count());
    let heap =
        probe.or_lose(Loss::Names, LocalHeap::read(probe, body.pointer("local heap address")?));
    let table = Table { probe, heap, tree: tree(&geometry), siblings: RefCell::default() };
    let root = table.read_subtree(root, None, links)?;
    if probe.fault_count() == faults {
        probe.or_lose(Loss::Nothing, table.siblings.borrow().check());
        if let Some(name) = table.dropped_name(&root, links.last()) {
            let complaint = format!("the group's heap also has the name `{}`", lossy(name));
            probe.report(root.miscounts(&complaint), Loss::Members);
        }
    }
    Ok(())
}

struct Table<'a> {
    probe: &'a Probe<'a>,
    /// Without it the members can still be read, but have no names.
    heap: Option<LocalHeap<'a>>,
    tree: Tree,
    siblings: RefCell<Siblings>,
}

impl<'a> Table<'a> {
    fn read_subtree(
        &self,
        at: Pointer,
        level: Option<u64>,
        links: &mut Vec<Link>,
    ) -> Read<Node<'a>> {
        let node = self.tree.node(self.probe, at, level)?;
        self.siblings.borrow_mut().add(&node);
        if self.probe.source.is_remote() {
            self.expect_nodes_below(&node);
        }
        for position in 0..node.used {
            let read = self.read_child(node.entry(position)?, node.level, links);
            self.probe.or_lose(Loss::Members, read);
        }
        Ok(node)
    }

    /// A member that the root of the tree has ceased to count. A name in the heap is not enough:
    /// libhdf5 never frees that of a deleted member if it is too short to become a free block.
    fn dropped_name(&self, root: &Node, last: Option<&Link>) -> Option<&[u8]> {
        let (heap, geometry) = (self.heap.as_ref()?, self.probe.geometry);
        let spare = root.spare_entry().ok().filter(|_| root.used < self.tree.capacity)?;
        let (child, key) = spare.data.split_at(geometry.offset_size as usize);
        let (child, key) = (little_endian(child), little_endian(key));
        let signature = if root.level == 0 { *b"SNOD" } else { *b"TREE" };
        let has_child = child > 0
            && self.probe.source.array(geometry.base.saturating_add(child)) == Ok(signature);
        if !has_child && last.is_some() {
            return None;
        }
        let is_dropped = |&(offset, name): &(u64, &[u8])| {
            let could_be_freed = name.len() as u64 + 8 >= 2 * geometry.length_size;
            match last {
                Some(last) => offset == key && name > &last.name[..],
                None => has_child && offset == key || could_be_freed,
            }
        };
        heap.live_names().into_iter().find(is_dropped).map(|(_, name)| name)
    }

    /// A leaf has too few children to keep a network busy, so its parent speaks for all its leaves.
    fn expect_nodes_below(&self, node: &Node) {
        let (probe, size) = (self.probe, node_size(&self.probe.geometry));
        match node.level {
            0 => probe.expect(node.children(), size),
            1 => {
                let aside = probe.aside();
                let leaf = |to| self.tree.node(&aside, Pointer { to, from: to }, Some(0)).ok();
                let leaves = node.children().take(MOST_LEAVES_AHEAD).filter_map(leaf).collect_vec();
                probe.expect(leaves.iter().flat_map(Node::children), size);
            }
            _ => {}
        }
    }

    fn read_child(&self, mut entry: Cursor, level: u64, links: &mut Vec<Link>) -> Read<()> {
        let lower = entry.length("key")?;
        let child = entry.pointer("child address")?;
        let upper = entry.length("key")?;
        let (first, faults) = (links.len(), self.probe.fault_count());
        match level.checked_sub(1) {
            Some(below) => drop(self.read_subtree(child, Some(below), links)?),
            None => self.read_node(child, links)?,
        }
        if let (Some(least), Some(most)) = (links.get(first), links.last())
            && self.probe.fault_count() == faults
        {
            self.probe.or_lose(Loss::Nothing, self.check_keys(&entry, (lower, upper), least, most));
        }
        Ok(())
    }

    /// Listing a group ignores the keys, but libhdf5 finds a name only between them. The upper key
    /// is the last name below it, so one that is not betrays members that have dropped out.
    fn check_keys(&self, entry: &Cursor, keys: (u64, u64), least: &Link, most: &Link) -> Read<()> {
        let Some(heap) = &self.heap else { return Ok(()) };
        let (lower, upper) = (heap.text(keys.0, entry)?, heap.text(keys.1, entry)?);
        let cause = match upper.cmp(&most.name) {
            _ if lower >= &least.name[..] => Cause::Order,
            Ordering::Less => Cause::Order,
            Ordering::Greater => Cause::Inconsistent,
            Ordering::Equal => return Ok(()),
        };
        let (lower, upper, least, most) =
            (lossy(lower), lossy(upper), least.component(), most.component());
        Err(entry.fault(
            cause,
            format!("has the keys `{lower}` and `{upper}` around the names `{least}` to `{most}`"),
        ))
    }

    fn read_node(&self, at: Pointer, links: &mut Vec<Link>) -> Read<()> {
        visit_entries(self.probe, at, |mut entry| {
            let link = self.read_entry(&mut entry, links.last());
            links.extend(self.probe.or_lose(Loss::Members, link));
        })
    }

    fn read_entry(&self, entry: &mut Cursor, previous: Option<&Link>) -> Read<Link> {
        let name = self.text(entry, "link name offset", self.probe.geometry.length_size)?;
        let header = entry.pointer("object header address");
        let cache_type = entry.uint("cache type", 4)?;
        entry.ensure(cache_type <= SOFT_LINK, || format!("has the cache type {cache_type}"))?;
        entry.reserved(4)?;
        let (target, paths) = if cache_type == SOFT_LINK {
            let path = self.text(entry, "offset to link value", 4)?.unwrap_or_default();
            (Target::Soft(lossy(path)), vec![path.into()])
        } else {
            entry.bytes("scratch pad", 16)?;
            (Target::Hard(header?), Vec::new())
        };
        let Some(name) = name else {
            return Ok(Link { name: nameless(entry.range().start), target, paths, order: None });
        };
        let link = Link { name: name.into(), target, paths, order: None };
        let is_named = |link: &&Link| !is_nameless(&link.name);
        if let Some(previous) =
            previous.filter(is_named).filter(|previous| previous.name >= link.name)
        {
            let complaint = format!("has `{}` after `{}`", link.component(), previous.component());
            self.probe.report(entry.fault(Cause::Order, complaint), Loss::Nothing);
        }
        Ok(link)
    }

    /// The text whose offset comes next; none if the heap has lost it.
    fn text(&self, entry: &mut Cursor, field: &'static str, width: u64) -> Read<Option<&[u8]>> {
        let offset = entry.uint(field, width)?;
        entry.ensure(offset > 0, || format!("has no {field}"))?;
        let Some(heap) = &self.heap else { return Ok(None) };
        heap.admit(offset, entry)?;
        let text = self.probe.or_lose(Loss::Names, heap.name(offset));
        self.probe.spend(text.map_or(0, |text| text.len() as u64), entry.range()).map(|()| text)
    }
}
