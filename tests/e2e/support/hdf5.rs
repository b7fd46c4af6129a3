//! Finding the structures of an HDF5 file by name, in order to damage them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use dumpview_engine::OpenFile;
use dumpview_formats::Node;
use dumpview_formats::lookup3;
use serde_json::Value as Json;

use crate::support::{Checked, Scratch, open_in_memory, read, sample};

/// A copy of a healthy file that a test changes. Names always refer to the healthy one.
pub struct Specimen {
    pub bytes: Vec<u8>,
    pub healthy: OpenFile,
    name: PathBuf,
    scratch: Scratch,
}

impl Specimen {
    pub fn of(path: &Path) -> Self {
        let bytes = read(path);
        let healthy = open_in_memory("healthy.h5", bytes.clone()).unwrap();
        Specimen { bytes, healthy, name: path.file_name().unwrap().into(), scratch: Scratch::new() }
    }

    pub fn sample(name: &str) -> Self {
        Self::of(&sample("hdf5").join(name))
    }

    pub fn object(&self, path: &str) -> Node {
        let names = ["/"].into_iter().chain(path.split('/').filter(|name| !name.is_empty()));
        names.fold(self.healthy.layout.root().clone(), |node, name| child(&node, name))
    }

    /// The structures of one kind that an object owns.
    pub fn structures(&self, path: &str, kind: &str) -> Vec<Node> {
        let all = child(&self.object(path), "(structures)").children();
        all.iter().filter(|node| node.name == kind).collect()
    }

    /// A field of the first header message of an object that has this name.
    pub fn message_field(&self, path: &str, message: &str, field: &str) -> Range<usize> {
        let blocks = child(&self.object(path), "(structures)").children();
        let found = blocks
            .iter()
            .find_map(|block| block.children().iter().find(|node| node.name == message));
        // The prefix of a message has a `size` too.
        bytes_of(
            &found.unwrap().children().iter().filter(|node| node.name == field).last().unwrap(),
        )
    }

    /// The bytes of the message of an attribute.
    pub fn attribute(&self, path: &str, name: &str) -> Range<usize> {
        bytes_of(&child(&child(&self.object(path), "(attributes)"), name))
    }

    /// The bytes of the elements of a dataset that is stored in one piece.
    pub fn data(&self, path: &str) -> Range<usize> {
        bytes_of(&self.object(path))
    }

    /// Stores a little-endian number in a field.
    pub fn set(&mut self, field: Range<usize>, value: u64) {
        let len = field.len();
        self.bytes[field].copy_from_slice(&value.to_le_bytes()[..len]);
    }

    /// Overwrites the first occurrence of some bytes within a range.
    pub fn replace(&mut self, within: Range<usize>, old: &[u8], new: &[u8]) {
        let at = within.start
            + self.bytes[within].windows(old.len()).position(|found| found == old).unwrap();
        self.bytes[at..at + new.len()].copy_from_slice(new);
    }

    pub fn write(&self) -> PathBuf {
        self.scratch.write(&self.name, &self.bytes)
    }

    pub fn quick(&self) -> Checked {
        Checked::quick(&self.write())
    }

    pub fn deep(&self) -> Checked {
        Checked::deep(&self.write())
    }
}

#[track_caller]
pub fn child(node: &Node, name: &str) -> Node {
    let found = node.children().iter().find(|child| child.name == name);
    found.unwrap_or_else(|| panic!("{} has no {name}", node.name))
}

pub fn bytes_of(node: &Node) -> Range<usize> {
    node.range.unwrap().indices()
}

/// Makes the checksum in the last four bytes of a structure match again.
pub fn reseal(structure: &mut [u8]) {
    let (covered, stored) = structure.split_last_chunk_mut().unwrap();
    *stored = lookup3(covered).to_le_bytes();
}

/// The one warning or error of a report, which has to have this code.
#[track_caller]
pub fn only<'a>(checked: &'a Checked, code: &str) -> &'a Json {
    assert_eq!(checked.alarms(), [code], "{:#}", checked.0);
    checked.finding(code)
}

#[track_caller]
pub fn assert_says(finding: &Json, words: &str) {
    assert!(finding.to_string().contains(words), "{words:?} is not in {finding:#}");
}
