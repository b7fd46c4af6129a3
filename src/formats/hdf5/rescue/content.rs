//! What a fresh file is made of, in terms that need no address of the damaged one.

use std::ffi::CString;

use super::Cells;
use crate::codec::Filter;
use crate::{Dims, IndexBox};

/// A group, a dataset or a named datatype.
pub struct Object {
    /// Which of these it is.
    pub body: Body,
    /// Its attributes, in the order of their creation if that is known.
    pub attributes: Vec<Attribute>,
    /// Whether it keeps that order.
    pub orders_attributes: bool,
    /// Its comment; empty if it has none.
    pub comment: Vec<u8>,
}

impl Object {
    pub(super) fn bare(body: Body) -> Self {
        Object { body, attributes: Vec::new(), orders_attributes: false, comment: Vec::new() }
    }
}

/// What makes an object what it is.
pub enum Body {
    /// A group.
    Group {
        /// Its names and where they lead, in the order of their creation if that is known.
        links: Vec<(Vec<u8>, Target)>,
        /// Whether it keeps that order.
        orders_links: bool,
    },
    /// A dataset.
    Dataset(Box<Dataset>),
    /// A named datatype.
    Datatype(Type),
}

/// Where a link leads.
pub enum Target {
    /// To the object at this position in the blueprint.
    Hard(usize),
    /// To a path.
    Soft(Vec<u8>),
    /// To a file, and a path within it.
    External(Vec<u8>, Vec<u8>),
}

/// A datatype.
pub struct Type {
    /// A valid datatype message that HDF5 1.8 understands.
    pub(super) message: Vec<u8>,
    /// Equal for a named type and all that use it.
    pub identity: u64,
}

impl Type {
    /// The type as `H5Tdecode` takes it: the kind of message and the version of the encoding first.
    pub fn encoded(&self) -> Vec<u8> {
        [&[3, 0], &self.message[..]].concat()
    }
}

/// The extent of a dataset or an attribute.
pub struct Shape {
    /// Empty for a scalar; none for the null dataspace.
    pub dims: Option<Dims>,
    /// How far each axis may grow; `u64::MAX` for no limit.
    pub limits: Dims,
}

/// An attribute.
pub struct Attribute {
    /// Its name, which need not be UTF-8.
    pub name: Vec<u8>,
    /// The type of its elements.
    pub datatype: Type,
    /// Its extent.
    pub shape: Shape,
    /// All its elements.
    pub values: Values,
}

/// A dataset, without its values.
pub struct Dataset {
    /// The type of its elements.
    pub datatype: Type,
    /// Its extent.
    pub shape: Shape,
    /// What elements without storage read as.
    pub fill: Fill,
    /// Where its elements go.
    pub placing: Placing,
}

/// A fill value.
pub enum Fill {
    /// Zeros, as by default.
    Zeros,
    /// None at all, which matters to the scaleoffset filter.
    Undefined,
    /// This one element.
    Value(Values),
}

/// The storage of a dataset.
pub enum Placing {
    /// Within its header.
    Compact,
    /// In one run of bytes.
    Contiguous,
    /// In chunks of this shape, under these filters.
    Chunked(Dims, Vec<Filter>),
    /// In plain files, each with a name, an offset and a size. They are never opened.
    External(Vec<(String, u64, u64)>),
    /// In other datasets, which are never opened.
    Virtual(Vec<Mapping>),
}

/// One source of a virtual dataset.
pub struct Mapping {
    /// The name of its file.
    pub file: String,
    /// Its path there.
    pub dataset: String,
    /// The part of it that is used.
    pub from: Cells,
    /// The part of the virtual dataset that this makes up.
    pub to: Cells,
}

/// Elements of one type, in a row.
pub enum Values {
    /// Their bytes, which mean the same in any file.
    Plain(Vec<u8>),
    /// Each with all that it points to.
    Each(Vec<Item>),
}

/// An element that points into its file.
pub enum Item {
    /// A string, sequence or reference that is empty or lost.
    Null,
    /// A string of variable length.
    Text(CString),
    /// The content of a sequence of variable length, or of an array.
    Row(Values),
    /// The members of a compound, by increasing offset.
    Members(Vec<Values>),
    /// A reference to the object at this position in the blueprint.
    Object(usize),
    /// A reference to part of such a dataset.
    Region(usize, Box<Cells>),
}

/// Some values of a dataset.
pub enum ValueBatch {
    /// A chunk as it is stored.
    Chunk {
        /// Its first index.
        start: Dims,
        /// Bit `j` is set if filter `j` was not applied to it.
        skipped_filters: u32,
        /// Its bytes.
        stored: Vec<u8>,
    },
    /// A box of elements.
    Box {
        /// Where it lies.
        region: IndexBox,
        /// Its elements in row-major order.
        values: Values,
    },
}
