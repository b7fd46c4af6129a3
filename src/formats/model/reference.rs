//! What a file says lies in other files. A format only names them; the engine opens them.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{Array, ArrayId, ByteRange, Cells, Code};

/// All that a file takes from other files, or maps from its own arrays.
#[derive(Clone, Default)]
pub struct References {
    /// The arrays whose values are not stored with them.
    pub arrays: Vec<Borrower>,
    /// The names that stand for objects of other files.
    pub links: Vec<ExternalLink>,
}

impl References {
    /// Whether the file stands by itself.
    pub fn is_empty(&self) -> bool {
        self.arrays.is_empty() && self.links.is_empty()
    }
}

/// Where a format's library looks for a named file, beyond the folder of the file that names it
/// and the working directory.
pub struct Search {
    /// The environment variable that lists folders to try first. In it, `${ORIGIN}` stands for the
    /// folder of the naming file.
    pub variable: &'static str,
    /// Whether an absolute name that leads nowhere is tried without its folders.
    pub tries_last_component: bool,
}

/// An array whose values are not stored with it.
#[derive(Clone)]
pub struct Borrower {
    /// The array.
    pub array: ArrayId,
    /// The bytes that say so.
    pub at: ByteRange,
    /// Where its values are.
    pub from: Borrowed,
    /// How the files are found.
    pub search: &'static Search,
    /// The finding for a source that is absent.
    pub when_absent: &'static Code,
    /// Whether its elements point to places in the file that stores them.
    pub has_pointers: bool,
}

/// Where the values of a [`Borrower`] are.
#[derive(Clone)]
pub enum Borrowed {
    /// Row-major, in stretches of plain files laid end to end.
    Bytes(Vec<(String, ByteRange)>),
    /// In other arrays. Where mappings overlap, the last one counts.
    Arrays(Vec<Mapping>),
}

/// Elements of a source array that stand for as many of the borrower's, in row-major order.
#[derive(Clone)]
pub struct Mapping {
    /// The source's file, unless that is the borrower's own.
    pub file: Option<NamePattern>,
    /// The source's path.
    pub array: NamePattern,
    /// The elements of the source.
    pub from: Cells,
    /// The elements of the borrower. With a numbered source, each block has a source of its own.
    pub to: Cells,
}

impl Mapping {
    /// Whether it stands for a series of sources, numbered from 0.
    pub fn is_numbered(&self) -> bool {
        self.file.iter().chain([&self.array]).any(|name| name.0.len() > 1)
    }
}

/// A name, as the texts between which a number goes.
#[derive(Clone)]
pub struct NamePattern(pub Vec<String>);

impl NamePattern {
    /// The name with this number in it.
    pub fn with(&self, number: u64) -> String {
        self.0.iter().join(&number.to_string())
    }
}

/// A name that stands for an object of another file.
#[derive(Clone)]
pub struct ExternalLink {
    /// Its own path.
    pub path: String,
    /// The other file.
    pub file: String,
    /// The path in that file.
    pub target: String,
    /// How the file is found.
    pub search: &'static Search,
}

/// What a path within a file stands for.
#[derive(Clone)]
pub enum Named {
    /// An array.
    Array(ArrayId),
    /// A group, or another object without values.
    Group,
    /// Another path: from the root, or else from the group that has this name.
    Alias(String),
    /// The link at this position of [`References::links`].
    Link(usize),
}

/// What the engine found by following a file's [`References`].
#[derive(Default)]
pub struct Followed {
    /// The borrowers, with their true shapes and the means to read them.
    pub arrays: HashMap<ArrayId, Array>,
    /// For each link, the arrays behind it, under the link's path.
    pub linked: Vec<Vec<Array>>,
}
