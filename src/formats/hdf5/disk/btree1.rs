//! Nodes of version 1 B-trees, which index old-style groups and chunks. They have no checksum.

use super::cursor::{Bytes, Cursor, Pointer};
use crate::ByteRange;
use crate::hdf5::fault::Read;
use crate::hdf5::probe::{Probe, Structure};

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
}

impl Tree {
    /// Reads a node, which has to be at `level` if that is known.
    pub fn node<'a>(self, probe: &'a Probe<'a>, at: Pointer, level: Option<u64>) -> Read<Node<'a>> {
        let offset_size = probe.geometry.offset_size;
        let size_for = |children| {
            prefix_size(probe) + children * (self.key_size + offset_size) + self.key_size
        };
        let prefix = probe.peek(&NODE, at, prefix_size(probe))?;
        let (level, used) = self
            .read_prefix(&mut prefix.cursor(), level)
            .inspect_err(|_| probe.claim(&NODE, prefix.range(), 0))?;
        let bytes = probe.enter(&NODE, at, size_for(used))?;
        probe.claim(&NODE, ByteRange::at(at.to, size_for(self.capacity)), size_for(used));
        Ok(Node { level, used, bytes, key_size: self.key_size })
    }

    fn read_prefix(self, cursor: &mut Cursor, expected_level: Option<u64>) -> Read<(u64, u64)> {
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
        cursor.address("address of left sibling")?;
        cursor.address("address of right sibling")?;
        Ok((level, used))
    }
}

impl Node<'_> {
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
