use std::fmt;
use std::ops::{Deref, Range};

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

/// The same positions as ascending ranges that neither overlap nor touch. Unlike a [`RangeSet`],
/// this keeps an empty range that stands alone.
pub fn joined<R: From<Range<u64>> + Into<Range<u64>>>(
    ranges: impl IntoIterator<Item = R>,
) -> Vec<R> {
    let ascending = ranges.into_iter().map(R::into).sorted_unstable_by_key(|range| range.start);
    let join = |a: Range<u64>, b: Range<u64>| {
        if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
    };
    ascending.coalesce(join).map(R::from).collect()
}

/// A set of bytes, or of numbers if `R` is `Range<u64>`. It reads as a slice of ascending ranges
/// that are not empty and neither overlap nor touch.
pub struct RangeSet<R = ByteRange>(Vec<R>);

impl<R: Clone + From<Range<u64>> + Into<Range<u64>>> RangeSet<R> {
    /// What it has of a range, in order.
    pub fn within(&self, range: R) -> impl Iterator<Item = R> {
        let Range { start, end } = range.into();
        let first = self.partition_point(|own| own.clone().into().end <= start);
        self[first..].iter().cloned().map(R::into).map_while(move |own| {
            let shared = own.start.max(start)..own.end.min(end);
            (!shared.is_empty()).then(|| shared.into())
        })
    }

    /// Whether it has anything of a range.
    pub fn overlaps(&self, range: R) -> bool {
        self.within(range).next().is_some()
    }

    /// What it lacks of a range, in order.
    pub fn gaps_in(&self, range: R) -> Vec<R> {
        let Range { mut start, end } = range.clone().into();
        let mut gaps = Vec::new();
        for own in self.within(range).map(R::into).chain(std::iter::once(end..end)) {
            if start < own.start {
                gaps.push((start..own.start).into());
            }
            start = own.end;
        }
        gaps
    }
}

impl<R: From<Range<u64>> + Into<Range<u64>>> FromIterator<R> for RangeSet<R> {
    fn from_iter<I: IntoIterator<Item = R>>(ranges: I) -> Self {
        let filled = ranges.into_iter().map(R::into).filter(|range| !range.is_empty());
        RangeSet(joined(filled.map(R::from)))
    }
}

impl<R> Default for RangeSet<R> {
    fn default() -> Self {
        RangeSet(Vec::new())
    }
}

impl<R> Deref for RangeSet<R> {
    type Target = [R];

    fn deref(&self) -> &[R] {
        &self.0
    }
}

/// A range in consecutive pieces of at most `size`.
pub fn batches(Range { start, end }: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let size = size.max(1);
    (start..end).step_by(size as usize).map(move |first| first..end.min(first.saturating_add(size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_divides_a_range_into_what_it_has_and_what_it_lacks() {
        let set = RangeSet::from_iter([15..16, 2..9, 14..14, 9..13, 4..6, 30..40]);
        assert_eq!(*set, [2..13, 15..16, 30..40]);
        assert_eq!(set.within(12..30).collect_vec(), [12..13, 15..16]);
        assert_eq!(set.gaps_in(12..30), [13..15, 16..30]);
    }
}
