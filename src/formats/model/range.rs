use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::text;

/// Absolute byte positions, `end` excluded. A range that a file merely claims saturates at
/// `u64::MAX`, so it lies past the end of any file instead of wrapping around.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ByteRange {
    /// The first byte.
    pub start: u64,
    /// One past the last byte; never below `start`.
    pub end: u64,
}

impl ByteRange {
    /// From `start` up to `end`; empty if `end` comes first.
    pub fn new(start: u64, end: u64) -> Self {
        ByteRange { start, end: end.max(start) }
    }

    /// `len` bytes from `start`.
    pub fn at(start: u64, len: u64) -> Self {
        // An empty range passes for one that every file has, so saturating must not make it so.
        let start = start.min(u64::MAX - len.min(1));
        ByteRange { start, end: start.saturating_add(len) }
    }

    /// The number of bytes.
    pub fn len(self) -> u64 {
        self.end - self.start
    }

    /// Whether it has no bytes.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether the byte at `offset` is in it.
    pub fn contains(self, offset: u64) -> bool {
        (self.start..self.end).contains(&offset)
    }

    /// Whether all of `other` is in it.
    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The bytes in both, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        Some(Self::new(self.start.max(other.start), self.end.min(other.end)))
            .filter(|r| !r.is_empty())
    }

    /// Whether they share a byte.
    pub fn overlaps(self, other: Self) -> bool {
        self.intersection(other).is_some()
    }

    /// The smallest range that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The part that lies within a file of this size.
    pub fn clipped_to(self, size: u64) -> Self {
        Self::new(self.start.min(size), self.end.min(size))
    }

    /// The range as indices into the whole file in memory.
    pub fn indices(self) -> Range<usize> {
        self.indices_from(0)
    }

    /// The range as indices into a buffer that begins at file position `origin`.
    pub fn indices_from(self, origin: u64) -> Range<usize> {
        (self.start - origin) as usize..(self.end - origin) as usize
    }
}

/// Reads `bytes 16-23`, with both ends included.
impl fmt::Display for ByteRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.len() {
            0 | 1 => write!(f, "byte {}", text::count(self.start)),
            _ => write!(f, "bytes {}-{}", text::count(self.start), text::count(self.end - 1)),
        }
    }
}

impl From<Range<u64>> for ByteRange {
    fn from(range: Range<u64>) -> Self {
        ByteRange::new(range.start, range.end)
    }
}

impl From<ByteRange> for Range<u64> {
    fn from(range: ByteRange) -> Self {
        range.start..range.end
    }
}

/// The same positions as ascending ranges that neither overlap nor touch.
pub fn joined<R: From<Range<u64>> + Into<Range<u64>>>(
    ranges: impl IntoIterator<Item = R>,
) -> Vec<R> {
    let ascending = ranges.into_iter().map(R::into).sorted_unstable_by_key(|range| range.start);
    let join = |a: Range<u64>, b: Range<u64>| {
        if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
    };
    ascending.coalesce(join).map(R::from).collect()
}

/// The stretches of `data` that none of the ranges covers.
pub fn gaps(data: ByteRange, ranges: impl Iterator<Item = ByteRange>) -> Vec<ByteRange> {
    let inside = ranges.filter_map(|range| range.intersection(data)).sorted_unstable();
    let mut reached = data.start;
    let gap_before = |range: ByteRange| {
        let gap = ByteRange::new(reached, range.start);
        reached = reached.max(range.end);
        (!gap.is_empty()).then_some(gap)
    };
    inside.chain([ByteRange::at(data.end, 0)]).filter_map(gap_before).collect()
}

/// A range in consecutive pieces of at most `size`.
pub fn batches(Range { start, end }: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let size = size.max(1);
    (start..end).step_by(size as usize).map(move |first| first..end.min(first.saturating_add(size)))
}
