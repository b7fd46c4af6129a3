//! What can go wrong while reading a structure, and what that costs.

use std::ops::Range;

use crate::ByteRange;

/// The outcome of reading a structure.
pub type Read<T> = Result<T, Box<Fault>>;

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The structure is not where an address says.
    Signature,
    /// Its checksum does not match.
    Checksum,
    /// A field has a value that the format forbids.
    Invalid,
    /// A version or class is unknown: damage, unless a checksum vouches for it.
    Unknown,
    /// Keys of a B-tree are out of order.
    Order,
    /// A structure that has one owner is reached a second time.
    Cycle,
    /// The evidence lies beyond the end of the file.
    PastEnd,
    /// Fields disagree in a way that libhdf5 tolerates but never writes.
    Inconsistent,
    /// libhdf5 does not write this, and some of its versions or of its calls fail on it.
    Doubtful,
    /// Odd, but a checksum vouches that it was written so.
    Curious,
    /// Legal, but beyond dumpview or one of its limits.
    Unsupported,
    /// The storage failed, which the source remembers and the engine reports.
    Unreadable,
}

impl Cause {
    /// Whether the structure is of use all the same.
    pub fn is_mild(self) -> bool {
        matches!(self, Cause::Inconsistent | Cause::Doubtful | Cause::Curious)
    }
}

/// Why a structure could not be read or trusted.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    /// The bytes among which the damage lies.
    pub range: ByteRange,
    /// The bytes that gave it away.
    pub evidence: ByteRange,
    pub message: String,
}

impl Fault {
    #[cold]
    pub fn new(cause: Cause, range: ByteRange, message: String) -> Box<Self> {
        Box::new(Fault { cause, range, evidence: range, message })
    }

    pub fn shown_by(mut self: Box<Self>, evidence: ByteRange) -> Box<Self> {
        self.evidence = evidence;
        self
    }
}

/// What a fault costs the object in which it was met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Nothing that dumpview needs, although libhdf5 may fail.
    Nothing,
    /// The object, and all that hangs below it.
    Object,
    /// Some members of a group.
    Members,
    /// The names of some members of a group.
    Names,
    /// Some attributes.
    Attributes,
    /// The attribute of this name.
    Attribute(String),
    /// The values of a dataset that lie past the end of the file.
    Tail,
    /// All values of a dataset.
    Values,
    /// Those of these chunks that the index did not yield.
    Chunks(Range<u64>),
}

/// A fault, and whom it hit.
#[derive(Clone, Debug)]
pub struct Damage {
    pub fault: Box<Fault>,
    pub loss: Loss,
    pub owner: Owner,
}

/// Whom a structure belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The file as a whole: the superblock and what hangs from its extension.
    #[default]
    File,
    /// The object at this position in the catalog.
    Object(u32),
    /// All objects: the global heap.
    Heap,
}
