//! Version 2 B-trees, which index dense links and attributes, huge heap objects and chunks.

use super::cursor::{Cursor, Pointer, width_for};
use crate::ByteRange;
use crate::checksum::lookup3;
use crate::hdf5::fault::{Loss, Read};
use crate::hdf5::probe::{Probe, Structure};

static HEADER: Structure = Structure::index("B-tree header", "BTHD");
static INTERNAL: Structure = Structure::index("B-tree internal node", "BTIN");
static LEAF: Structure = Structure::index("B-tree leaf node", "BTLF");

/// The record types.
pub const HUGE_OBJECTS: u64 = 1;
pub const LINK_NAMES: u64 = 5;
pub const LINK_ORDER: u64 = 6;
pub const SHARED_MESSAGES: u64 = 7;
pub const ATTRIBUTE_NAMES: u64 = 8;
pub const ATTRIBUTE_ORDER: u64 = 9;
pub const CHUNKS: u64 = 10;
pub const FILTERED_CHUNKS: u64 = 11;

/// The signature, version, type and checksum of a node.
const OVERHEAD: u64 = 10;
/// What libhdf5 gives each node of an index of chunks.
const CHUNK_NODE_SIZE: u64 = 2048;
/// No tree whose nodes have two children is deeper.
const MAX_DEPTH: u64 = 64;

type Visit<'v> = &'v mut dyn FnMut(Read<Cursor>);

/// Visits each record in key order, and in the place of those that are lost, the fault.
pub fn walk(probe: &Probe, at: Pointer, record_type: u64, visit: Visit) {
    match Tree::open(probe, at, record_type) {
        Ok((tree, root)) => root.into_iter().for_each(|root| tree.walk_below(root, visit)),
        Err(fault) => visit(Err(fault)),
    }
}

/// Like [`walk`], but level by level and in the order of the file. The nodes of a large tree lie
/// all over it, so that key order would read each page many times.
pub fn sweep(probe: &Probe, at: Pointer, record_type: u64, visit: Visit) {
    let (tree, mut level) = match Tree::open(probe, at, record_type) {
        Ok((tree, root)) => (tree, Vec::from_iter(root)),
        Err(fault) => return visit(Err(fault)),
    };
    while !level.is_empty() {
        level.sort_by_key(|node| node.at.to);
        for node in std::mem::take(&mut level) {
            tree.read_node(node, visit, &mut |child, _| level.push(child));
        }
    }
}

/// Checks a tree whose records are not needed.
pub fn verify(probe: &Probe, at: Pointer, record_type: u64) {
    sweep(probe, at, record_type, &mut |record| {
        probe.or_lose(Loss::Nothing, record);
    });
}

/// Visits the records of a node whose parent is lost, and with it their count. It has none unless
/// its checksum holds, and records of this size fill it.
pub fn visit_loose(
    probe: &Probe,
    at: Pointer,
    record_type: u64,
    record_size: u64,
    visit: &mut dyn FnMut(Cursor),
) -> Option<()> {
    let room = ByteRange::at(at.to, CHUNK_NODE_SIZE).clipped_to(probe.source.size());
    probe.spend(room.len(), room).ok()?;
    let node = probe.fetch(LEAF.name, at, room.len()).ok()?;
    // Zeros follow the checksum, which may itself end in some.
    let last = node.data.iter().rposition(|&byte| byte != 0)? as u64;
    let len =
        (last + 1..=last + 4).filter(|len| (OVERHEAD..=room.len()).contains(len)).find(|len| {
            node.cursor().from(len - 4).checksum(lookup3(&node.data[..*len as usize - 4])).is_ok()
        })?;
    let address = probe.geometry.offset_size;
    let pointer_sizes =
        if node.data.starts_with(b"BTLF") { 0..=0 } else { address + 1..=address + 5 };
    let count_with = |pointer_size: u64| {
        let (body, entry) =
            ((len - OVERHEAD).checked_sub(pointer_size)?, record_size + pointer_size);
        let count = body.is_multiple_of(entry).then_some(body / entry)?;
        let leads_to_node = |child: u64| {
            let mut pointer = node.cursor().from(6 + count * record_size + child * pointer_size);
            pointer.pointer("").is_ok_and(|child| probe.source.array(child.to) == Ok(*b"BT"))
        };
        (pointer_size == 0 || (0..=count).any(leads_to_node)).then_some(count)
    };
    let count = pointer_sizes.into_iter().find_map(count_with)?;
    let mut records = node.cursor();
    read_preamble(&mut records, record_type).ok()?;
    (0..count).try_for_each(|_| records.part("record", record_size).map(&mut *visit).ok())
}

struct Tree<'a> {
    probe: &'a Probe<'a>,
    record_type: u64,
    node_size: u64,
    record_size: u64,
    /// The width of a child's number of records.
    count_width: u64,
    /// For each depth, the width of the number of all records below a node of that depth.
    total_widths: Vec<u64>,
}

/// A node as its parent describes it.
#[derive(Clone, Copy)]
struct Node {
    at: Pointer,
    depth: u64,
    count: u64,
}

/// Receives a child, between the records around it.
type Descend<'d> = &'d mut dyn FnMut(Node, Visit);

fn read_preamble(cursor: &mut Cursor, expected: u64) -> Read<()> {
    cursor.preamble(0)?;
    let found = cursor.uint("type", 1)?;
    cursor
        .ensure(found == expected, || format!("has records of type {found} instead of {expected}"))
}

impl<'a> Tree<'a> {
    /// Reads the header, which names the root unless the tree is empty.
    fn open(probe: &'a Probe, at: Pointer, record_type: u64) -> Read<(Self, Option<Node>)> {
        let len = 22 + probe.geometry.offset_size + probe.geometry.length_size;
        let header = probe.checked(&HEADER, at, len)?;
        let mut cursor = header.cursor();
        read_preamble(&mut cursor, record_type)?;
        let node_size = cursor.uint("node size", 4)?;
        let record_size = cursor.uint("record size", 2)?;
        let depth = cursor.uint("depth", 2)?;
        cursor.ensure(
            record_size > 0 && node_size >= OVERHEAD + record_size && depth <= MAX_DEPTH,
            || {
                format!(
                    "has {depth} levels of {node_size}-byte nodes with {record_size}-byte records"
                )
            },
        )?;
        cursor.uint("split percent", 1)?;
        cursor.uint("merge percent", 1)?;
        let root = cursor.address("root node address")?;
        let count = cursor.uint("number of records in root node", 2)?;
        cursor.length("total number of records")?;

        let mut most_below = (node_size - OVERHEAD) / record_size;
        let count_width = width_for(most_below);
        let mut tree =
            Tree { probe, record_type, node_size, record_size, count_width, total_widths: vec![0] };
        for level in 1..=depth {
            let pointer = tree.pointer_size(level);
            let most = (node_size - OVERHEAD).saturating_sub(pointer) / (record_size + pointer);
            most_below = (most + 1).saturating_mul(most_below).saturating_add(most);
            tree.total_widths.push(width_for(most_below));
        }
        Ok((tree, root.map(|at| Node { at, depth, count })))
    }

    fn pointer_size(&self, depth: u64) -> u64 {
        let Some(below) = depth.checked_sub(1) else { return 0 };
        self.probe.geometry.offset_size + self.count_width + self.total_widths[below as usize]
    }

    fn walk_below(&self, node: Node, visit: Visit) {
        self.read_node(node, visit, &mut |child, visit| self.walk_below(child, visit));
    }

    fn read_node(&self, node: Node, visit: Visit, descend: Descend) {
        self.read_entries(node, visit, descend).unwrap_or_else(|fault| visit(Err(fault)));
    }

    fn read_entries(&self, node: Node, visit: Visit, descend: Descend) -> Read<()> {
        let Node { at, depth, count } = node;
        let structure = if depth == 0 { &LEAF } else { &INTERNAL };
        let (records_size, pointer_size) = (count * self.record_size, self.pointer_size(depth));
        let len = OVERHEAD + records_size + (count + 1) * pointer_size;
        let node = self.probe.checked_within(structure, at, len, self.node_size)?;
        let mut records = node.cursor();
        read_preamble(&mut records, self.record_type)?;
        let mut pointers = node.cursor().from(records.consumed() + records_size);
        if depth > 0 {
            let children = &node.data[pointers.consumed() as usize..];
            let children = self.probe.addresses_in(children, pointer_size).take(count as usize + 1);
            self.probe.expect(children, self.node_size);
        }
        for position in 0..=count {
            if depth > 0 {
                let pointer = pointers.section("child node pointer", pointer_size)?;
                match self.read_child(pointer, depth - 1) {
                    Ok(child) => descend(child, visit),
                    Err(fault) => visit(Err(fault)),
                }
            }
            if position < count {
                visit(records.section("record", self.record_size));
            }
        }
        Ok(())
    }

    fn read_child(&self, mut pointer: Cursor, depth: u64) -> Read<Node> {
        let at = pointer.pointer("address")?;
        let count = pointer.uint("number of records", self.count_width)?;
        pointer.uint("total number of records", self.total_widths[depth as usize])?;
        Ok(Node { at, depth, count })
    }
}
