//! Nodes of version 1 B-trees, which index old-style groups and chunks. They have no checksum.

use smallvec::SmallVec;

use super::cursor::{Bytes, Cursor, Pointer};
use crate::hdf5::fault::{Cause, Fault, Read};
use crate::hdf5::probe::{Geometry, Probe, Structure};
use crate::{ByteRange, text};

static NODE: Structure = Structure::index("B-tree node", "TREE");

/// What a tree indexes.
#[derive(Clone, Copy)]
pub struct Tree {
    /// 0 for a group, 1 for chunks.
    pub node_type: u64,
    pub key_size: u64,
    /// The most children of a node.
    pub capacity: u64,
}

pub struct Node<'a> {
    pub level: u64,
    /// How many children it has. There is one more key than that.
    pub used: u64,
    bytes: Bytes<'a>,
    key_size: u64,
    siblings: [Option<Pointer>; 2],
}

/// The chains that link the nodes of each level. libhdf5 follows them to size a tree or to change it.
#[derive(Default)]
pub struct Siblings {
    /// By level.
    last: SmallVec<[Option<ChainEnd>; 4]>,
    /// The prefix of the first node whose sibling is not its neighbour.
    broken: Option<ByteRange>,
}

/// The prefix of the last node so far, and its right sibling.
type ChainEnd = (ByteRange, Option<u64>);

impl Siblings {
    /// Takes the nodes from left to right.
    pub fn add(&mut self, node: &Node) {
        let level = node.level as usize;
        self.last.resize(self.last.len().max(level + 1), None);
        let prefix = ByteRange::at(node.bytes.origin, prefix_size(node.bytes.probe));
        let [left, right] = node.siblings();
        let before = self.last[level].replace((prefix, right));
        let misled = before.filter(|(_, right)| *right != Some(prefix.start)).map(|(at, _)| at);
        let astray = (left != before.map(|(at, _)| at.start)).then_some(prefix);
        self.broken = self.broken.or(misled).or(astray);
    }

    /// The verdict on a tree of which no node is lost.
    pub fn check(&self) -> Read<()> {
        let open_end = self.last.iter().flatten().find(|(_, right)| right.is_some());
        let Some(prefix) = self.broken.or(open_end.map(|(at, _)| *at)) else { return Ok(()) };
        let at = text::count(prefix.start);
        let message =
            format!("the B-tree node at byte {at} names a sibling that is not its neighbour");
        Err(Fault::new(Cause::Doubtful, prefix, message))
    }
}

/// The tree of chunks that have this many dimensions, that of the element included.
pub fn of_chunks(geometry: &Geometry, dimensions: u64) -> Tree {
    Tree { node_type: 1, key_size: 8 + 8 * dimensions, capacity: 2 * geometry.chunk_k }
}

impl Tree {
    /// The level and the siblings of a node, which do not depend on the size of its keys.
    pub fn peek(self, probe: &Probe, at: Pointer) -> Read<(u64, [Option<u64>; 2])> {
        let prefix = probe.peek(&NODE, at, prefix_size(probe))?;
        let (level, _, siblings) = self.read_prefix(&mut prefix.cursor(), None)?;
        Ok((level, siblings.map(|sibling| sibling.map(|at| at.to))))
    }

    /// The room of a node.
    pub fn node_size(self, geometry: &Geometry) -> u64 {
        8 + (2 + self.capacity) * geometry.offset_size + (self.capacity + 1) * self.key_size
    }

    /// Reads a node, which has to be at `level` if that is known.
    pub fn node<'a>(self, probe: &'a Probe<'a>, at: Pointer, level: Option<u64>) -> Read<Node<'a>> {
        let offset_size = probe.geometry.offset_size;
        let size_for = |children| {
            prefix_size(probe) + children * (self.key_size + offset_size) + self.key_size
        };
        let prefix = probe.peek(&NODE, at, prefix_size(probe))?;
        let (level, used, siblings) = self
            .read_prefix(&mut prefix.cursor(), level)
            .inspect_err(|_| probe.claim(&NODE, prefix.range(), 0))?;
        let bytes = probe.enter(&NODE, at, size_for(used))?;
        let usual = Geometry::usual(0);
        let usual_k = if self.node_type == 0 { usual.group_internal_k } else { usual.chunk_k };
        let room = ByteRange::at(at.to, self.node_size(&probe.geometry));
        probe.claim_node(&NODE, room, size_for(used), self.capacity == 2 * usual_k);
        let node = Node { level, used, bytes, key_size: self.key_size, siblings };
        if level > 0 {
            probe.expect(node.children(), room.len());
        }
        Ok(node)
    }

    fn read_prefix(
        self,
        cursor: &mut Cursor,
        expected_level: Option<u64>,
    ) -> Read<(u64, u64, [Option<Pointer>; 2])> {
        cursor.text("signature", 4)?;
        let node_type = cursor.uint("node type", 1)?;
        cursor.ensure(node_type == self.node_type, || {
            format!("has type {node_type} instead of {}", self.node_type)
        })?;
        let level = cursor.uint("node level", 1)?;
        let expected = expected_level.unwrap_or(level);
        cursor
            .ensure(level == expected, || format!("is at level {level} instead of {expected}"))?;
        let used = cursor.uint("entries used", 2)?;
        let may_be_empty = expected_level.is_none() && level == 0;
        cursor.ensure(used <= self.capacity && (used > 0 || may_be_empty), || {
            format!("has {used} entries instead of 1 to {}", self.capacity)
        })?;
        let left = cursor.address("address of left sibling")?;
        Ok((level, used, [left, cursor.address("address of right sibling")?]))
    }
}

impl<'a> Node<'a> {
    /// The addresses of its left and right sibling.
    pub fn siblings(&self) -> [Option<u64>; 2] {
        self.siblings.map(|sibling| sibling.map(|at| at.to))
    }

    /// A fault of its count of entries.
    pub fn miscounts(&self, complaint: &str) -> Box<Fault> {
        let counts = format!("counts {}, but {complaint}", text::counted(self.used, "entry"));
        self.bytes.cursor().fault(Cause::Inconsistent, counts)
    }

    /// The child and the key that follow the last entry.
    pub fn spare_entry(&self) -> Read<Bytes<'a>> {
        let (probe, end) = (self.bytes.probe, self.bytes.range().end);
        let len = probe.geometry.offset_size + self.key_size;
        probe.fetch("B-tree entry", Pointer { to: end, from: end }, len)
    }

    /// Where its children lie, if it is sound.
    pub fn children(&self) -> impl Iterator<Item = u64> {
        let probe = self.bytes.probe;
        let entries = &self.bytes.data[(prefix_size(probe) + self.key_size) as usize..];
        probe
            .addresses_in(entries, self.key_size + probe.geometry.offset_size)
            .take(self.used as usize)
    }

    /// The key at a position, the child after it and the next key: all that bears on that child.
    pub fn entry(&self, position: u64) -> Read<Cursor<'_>> {
        let stride = self.key_size + self.bytes.probe.geometry.offset_size;
        let start = prefix_size(self.bytes.probe) + position * stride;
        self.bytes.cursor().from(start).part("B-tree entry", stride + self.key_size)
    }
}

fn prefix_size(probe: &Probe) -> u64 {
    8 + 2 * probe.geometry.offset_size
}
