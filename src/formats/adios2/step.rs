//! What BP4 and BP5 have in common: steps, with their variables, blocks and attributes.
//!
//! Every range here is an address in the folder's source, and so names its file.

use std::sync::Arc;

use foldhash::HashMap;

use super::datatype::Datatype;
use crate::codec::Filter;
use crate::{ByteRange, Dims, StoredBox, Value, text};

/// In a shape, the axis along which a joined array's blocks are stacked.
pub const JOINED_AXIS: u64 = u64::MAX - 1;
/// The most axes of a variable, which is also NumPy's limit.
pub const MAX_AXES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    GlobalArray,
    LocalArray,
    JoinedArray,
    GlobalValue,
    LocalValue,
}

impl VariableKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GlobalArray => "global array",
            Self::LocalArray => "local array",
            Self::JoinedArray => "joined array",
            Self::GlobalValue => "global value",
            Self::LocalValue => "local value",
        }
    }
}

/// What one rank says about a variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: Arc<str>,
    pub kind: VariableKind,
    pub datatype: Datatype,
    /// Slowest axis first. A local array has a zero for each axis, and a value has none.
    pub shape: Dims,
    /// The metadata that says so.
    pub range: ByteRange,
}

impl Declaration {
    /// `a global array of f64, 4 x 6`.
    pub fn words(&self) -> String {
        let (kind, datatype) = (self.kind.name(), self.datatype.name());
        match self.kind {
            VariableKind::GlobalArray => {
                format!("a {kind} of {datatype}, {}", text::shape(&self.shape))
            }
            _ if self.shape.is_empty() => format!("a {kind} of {datatype}"),
            _ => format!("a {kind} of {datatype} with {} axes", self.shape.len()),
        }
    }
}

/// What the metadata says about a block beyond its [`StoredBox`].
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockNotes {
    /// Where in `md.0` its minimum and its maximum are, counted within that file; 0 without them.
    pub extremes: [u64; 2],
    /// BP4 only: its header in the subfile, which the payload follows.
    pub header: ByteRange,
}

pub struct Variable {
    pub declared: Declaration,
    /// A declaration by another rank that contradicts it.
    pub contradiction: Option<Box<Declaration>>,
    /// By rank, and then in the order of writing.
    pub boxes: Vec<StoredBox>,
    /// One for each box.
    pub notes: Vec<BlockNotes>,
    /// How its filtered blocks are stored.
    pub filter: Option<Filter>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub datatype: Datatype,
    /// A list, if the attribute is an array.
    pub value: Value,
    pub range: ByteRange,
}

/// Bytes of a subfile that one rank wrote in one go. In BP4 it is the blocks of a group.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub rank: Option<u32>,
    /// The number of its file.
    pub file: u32,
    /// Never empty.
    pub bytes: ByteRange,
}

#[derive(Default)]
pub struct Step {
    /// Counted from 0. BP4 skips the number of a step in which nothing was put.
    pub number: u64,
    /// How many ranks took part.
    pub writers: u64,
    /// Its records in `md.idx`: one, except in a BP4 output that was flushed within the step.
    pub index: Vec<ByteRange>,
    /// For each of those, its bytes in `md.0`.
    pub metadata: Vec<ByteRange>,
    pub segments: Vec<Segment>,
    pub variables: Vec<Variable>,
    /// Those that were set or changed in it.
    pub attributes: Vec<Attribute>,
    /// Whether some of its metadata could not be read.
    pub is_damaged: bool,
    positions: HashMap<Arc<str>, usize>,
}

impl Step {
    pub fn new(number: u64) -> Self {
        Step { number, ..Step::default() }
    }

    /// The variable to which a rank adds its blocks, unless those cannot be part of it.
    pub fn declare(&mut self, declared: Declaration) -> Option<&mut Variable> {
        let Some(&position) = self.positions.get(&declared.name) else {
            self.positions.insert(declared.name.clone(), self.variables.len());
            let (boxes, notes) = Default::default();
            let variable = Variable { declared, contradiction: None, boxes, notes, filter: None };
            self.variables.push(variable);
            return self.variables.last_mut();
        };
        let variable = &mut self.variables[position];
        let first = &variable.declared;
        let is_alike = first.kind == declared.kind
            && first.datatype == declared.datatype
            && first.shape.len() == declared.shape.len();
        if !is_alike || first.shape != declared.shape {
            variable.contradiction.get_or_insert_with(|| declared.into());
        }
        is_alike.then_some(variable)
    }

    /// Its records, its metadata and its data.
    pub fn bytes(&self) -> impl Iterator<Item = ByteRange> {
        let data = self.segments.iter().map(|segment| segment.bytes);
        self.index.iter().chain(&self.metadata).copied().chain(data)
    }

    /// Frees what only adding to it needs.
    pub fn close(&mut self) {
        self.positions = HashMap::default();
    }
}

impl Variable {
    pub fn add(&mut self, stored: StoredBox, notes: BlockNotes) {
        self.boxes.push(stored);
        self.notes.push(notes);
    }
}
