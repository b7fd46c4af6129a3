//! A file that does not exist yet: ranges of another one, and new bytes between them.

use std::sync::Arc;

use itertools::Itertools;

use crate::{ByteRange, Source};

/// One stretch of a [`Splice`].
#[derive(Clone)]
pub enum SpliceStretch {
    /// These bytes of the original.
    Kept(ByteRange),
    /// These bytes of another file.
    Borrowed(Arc<Source>, ByteRange),
    /// New bytes.
    New(Vec<u8>),
}

impl SpliceStretch {
    fn len(&self) -> u64 {
        match self {
            SpliceStretch::Kept(range) | SpliceStretch::Borrowed(_, range) => range.len(),
            SpliceStretch::New(bytes) => bytes.len() as u64,
        }
    }
}

/// The stretches of a new file, each with its place there.
#[derive(Clone, Default)]
pub struct Splice(Vec<(ByteRange, SpliceStretch)>);

impl Splice {
    /// Appends a range of the original.
    pub fn keep(&mut self, range: ByteRange) {
        match self.0.last_mut() {
            Some((place, SpliceStretch::Kept(last))) if last.end == range.start => {
                (place.end, last.end) = (place.end + range.len(), range.end);
            }
            _ => self.push(SpliceStretch::Kept(range)),
        }
    }

    /// Appends a range of another file.
    pub fn borrow(&mut self, other: &Arc<Source>, range: ByteRange) {
        self.push(SpliceStretch::Borrowed(other.clone(), range));
    }

    /// The other files that it takes bytes from, once each if they follow one another.
    pub(super) fn lenders(&self) -> impl Iterator<Item = &Arc<Source>> {
        let lenders = self.0.iter().filter_map(|(_, stretch)| match stretch {
            SpliceStretch::Borrowed(other, _) => Some(other),
            _ => None,
        });
        lenders.dedup_by(|one, next| Arc::ptr_eq(one, next))
    }

    /// Appends new bytes.
    pub fn add(&mut self, bytes: impl Into<Vec<u8>>) {
        self.push(SpliceStretch::New(bytes.into()));
    }

    fn push(&mut self, stretch: SpliceStretch) {
        if stretch.len() > 0 {
            self.0.push((ByteRange::at(self.size(), stretch.len()), stretch));
        }
    }

    /// The size of the new file.
    pub fn size(&self) -> u64 {
        self.0.last().map_or(0, |(place, _)| place.end)
    }

    /// Whether the new file is just this range of the original.
    pub fn is_all_of(&self, original: ByteRange) -> bool {
        matches!(&self.0[..], [(_, SpliceStretch::Kept(kept))] if *kept == original)
    }

    /// The stretches that have bytes in a range of the new file, with their places.
    pub(super) fn within(&self, range: ByteRange) -> &[(ByteRange, SpliceStretch)] {
        let from = &self.0[self.0.partition_point(|(place, _)| place.end <= range.start)..];
        &from[..from.partition_point(|(place, _)| place.start < range.end)]
    }
}
