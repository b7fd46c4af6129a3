//! What can be wrong between a file and its sources.

use dumpview_formats::{ByteRange, Code};

/// One cause, however many arrays it hits. Texts complete "its values" or, for a link, its path.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flaw {
    /// A source of values is absent.
    Absent(String),
    /// A source of a growing array ends before the array does.
    EndsEarly(String),
    /// A source lacks what is taken from it.
    Misfit(String),
    /// An array is among its own sources.
    Cycle,
    /// What a link names is absent.
    BrokenLink(String),
    /// dumpview may not or cannot follow.
    Unfollowed(String),
}

/// What a flaw hits.
#[derive(Default)]
pub(crate) struct Hit {
    /// The arrays or links.
    pub paths: Vec<String>,
    /// The bytes that name the first array's sources, and its format's code for an absent one.
    pub origin: Option<(ByteRange, &'static Code)>,
}
