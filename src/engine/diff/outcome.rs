//! What a comparison found. Of each two, the first is about the first file.

use dumpview_formats::{Dims, Layout, Value};

use super::ArrayDiffs;

/// The answer in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// Everything was compared, and nothing differs.
    Same,
    /// Something differs.
    Different,
    /// Nothing differs among what could be compared, which is not everything.
    Inconclusive,
}

/// How two files differ.
#[derive(Debug)]
pub struct Diff<'a> {
    /// The metadata that differs, by key; none where a file lacks it.
    pub metadata: Vec<(String, [Option<Value>; 2])>,
    /// The paths of the arrays that only one file has.
    pub only_in: [Vec<String>; 2],
    /// The rows that only one file has.
    pub lone_rows: Vec<LoneRows>,
    /// The arrays that both have, whether or not they differ.
    pub arrays: ArrayDiffs<'a>,
    /// What could not be compared, other than the values of those arrays.
    pub uncompared: Vec<String>,
    /// The arrays left out because they only record the division among ranks.
    pub bookkeeping: Vec<String>,
    /// The sets of rows whose order differs, each with the key that matched them.
    pub matched_by: Vec<(String, String)>,
    /// What to bear in mind about the differences.
    pub notes: Vec<String>,
}

/// Rows of one file that have no counterpart in the other.
#[derive(Debug)]
pub struct LoneRows {
    /// The file that has them: 0 or 1.
    pub side: usize,
    /// The name of their set.
    pub name: String,
    /// What a row is called.
    pub row_noun: String,
    /// What they were sought by.
    pub key: String,
    /// How many there are.
    pub count: u64,
    /// The first of them.
    pub first: u64,
    /// What its code knows that row by.
    pub identity: Vec<(String, Value)>,
}

/// How an array differs between the files.
#[derive(Debug)]
pub struct ArrayDiff {
    /// Its path.
    pub path: String,
    /// The names of its types, if they differ in more than byte order.
    pub types: Option<[String; 2]>,
    /// Its shapes, if they differ.
    pub shapes: Option<[Dims; 2]>,
    /// How many pairs of elements were compared.
    pub compared: u128,
    /// How many of those differ.
    pub differing: u128,
    /// How many of those are not two finite numbers, and so have no size of difference.
    pub unmeasured: u128,
    /// The first difference, in the order of the first file.
    pub first: Option<Difference>,
    /// The largest difference between finite numbers.
    pub largest: Option<Difference>,
    /// How many elements could not be compared, and why.
    pub uncompared: Option<(u128, String)>,
}

/// Two elements that differ.
#[derive(Debug)]
pub struct Difference {
    /// Their indices; none for the fill values, where neither file has written.
    pub indices: Option<[Dims; 2]>,
    /// Their values.
    pub values: [Value; 2],
    /// The absolute difference, if they are finite numbers.
    pub size: Option<Value>,
    /// What the owning code knows the row by.
    pub identity: Vec<(String, Value)>,
}

impl ArrayDiff {
    /// Whether its type, shape or values differ.
    pub fn differs(&self) -> bool {
        self.types.is_some() || self.shapes.is_some() || self.differing > 0
    }
}

impl<'a> Diff<'a> {
    pub(super) fn new(layouts: [&'a Layout; 2]) -> Self {
        Diff {
            metadata: Vec::new(),
            only_in: Default::default(),
            lone_rows: Vec::new(),
            arrays: ArrayDiffs::new(layouts),
            uncompared: Vec::new(),
            bookkeeping: Vec::new(),
            matched_by: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The answer in one word.
    pub fn likeness(&self) -> Likeness {
        let is_one_sided =
            self.only_in.iter().any(|paths| !paths.is_empty()) || !self.lone_rows.is_empty();
        if is_one_sided || !self.metadata.is_empty() || self.arrays.differing > 0 {
            Likeness::Different
        } else if !self.uncompared.is_empty() || self.arrays.incomplete > 0 {
            Likeness::Inconclusive
        } else {
            Likeness::Same
        }
    }
}
