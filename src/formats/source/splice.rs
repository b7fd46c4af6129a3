//! A file that does not exist yet: ranges of another one, and new bytes between them.

use std::collections::BTreeMap;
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

/// A new file, or a new folder if the original is one.
#[derive(Clone, Default)]
pub struct Splice {
    /// Each with its place in the new file.
    stretches: Vec<(ByteRange, SpliceStretch)>,
    pub(super) files: BTreeMap<u32, Splice>,
}

impl Splice {
    /// The file with this number in the new folder, which begins empty.
    pub fn file(&mut self, number: u32) -> &mut Splice {
        self.files.entry(number).or_default()
    }

    /// Appends a range of the original.
    pub fn keep(&mut self, range: ByteRange) {
        match self.stretches.last_mut() {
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
        let lenders = self.stretches.iter().filter_map(|(_, stretch)| match stretch {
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
            self.stretches.push((ByteRange::at(self.size(), stretch.len()), stretch));
        }
    }

    /// The size of the new file.
    pub fn size(&self) -> u64 {
        self.stretches.last().map_or(0, |(place, _)| place.end)
    }

    /// Whether it is just the original.
    pub fn is_all_of(&self, original: &Source) -> bool {
        let is = |splice: &Splice, all: ByteRange| match &splice.stretches[..] {
            [(_, SpliceStretch::Kept(kept))] => *kept == all,
            stretches => stretches.is_empty() && all.is_empty() && original.is_folder(),
        };
        if !original.is_folder() {
            return is(self, original.range());
        }
        self.files.keys().copied().eq(original.files().map(|file| file.number))
            && self.files.values().zip(original.files()).all(|(own, file)| is(own, file.range))
    }

    /// The stretches that have bytes in a range of the new file, with their places.
    pub(super) fn within(&self, range: ByteRange) -> &[(ByteRange, SpliceStretch)] {
        let from = &self.stretches
            [self.stretches.partition_point(|(place, _)| place.end <= range.start)..];
        &from[..from.partition_point(|(place, _)| place.start < range.end)]
    }
}
