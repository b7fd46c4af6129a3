//! A file that does not exist yet: ranges of another one, and new bytes between them.

use crate::ByteRange;

/// One stretch of a [`Splice`].
#[derive(Clone, Debug)]
pub enum SpliceStretch {
    /// These bytes of the original.
    Kept(ByteRange),
    /// New bytes.
    New(Vec<u8>),
}

impl SpliceStretch {
    fn len(&self) -> u64 {
        match self {
            SpliceStretch::Kept(range) => range.len(),
            SpliceStretch::New(bytes) => bytes.len() as u64,
        }
    }
}

/// The stretches of a new file, each with its place there.
#[derive(Clone, Debug, Default)]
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
