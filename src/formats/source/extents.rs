//! Which addresses a file has, or the files of a folder.
//!
//! Each file of a folder has addresses of its own, far from those of the next. So a [`ByteRange`]
//! says which file it is in, and runs of bytes in different files never touch.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ByteRange, batches};

/// The addresses that each file of a folder has: 64 TiB.
const ROOM: u64 = 1 << 46;
/// The last addresses of a file's room stand for whatever is claimed to lie beyond it.
pub(super) const LARGEST_FILE: u64 = ROOM - 2;
/// The files of a folder have numbers below this.
pub const MAX_FILES: u32 = (u64::MAX / ROOM) as u32;

impl ByteRange {
    /// The addresses of these bytes of a folder's file. However far they are claimed to reach, they
    /// stay clear of the next file. A number of [`MAX_FILES`] or more is that of an absent file.
    pub fn in_file(self, file: u32) -> Self {
        let origin = u64::from(file.min(MAX_FILES)) * ROOM;
        let start = self.start.min(LARGEST_FILE);
        let end = start + self.len().min(LARGEST_FILE + 1 - start);
        ByteRange::new(origin + start, origin + end)
    }

    /// The number of the folder's file in which these addresses begin, and the offsets there.
    pub fn out_of_file(self) -> (u32, Self) {
        let start = self.start % ROOM;
        ((self.start / ROOM) as u32, ByteRange::at(start, self.len()).clipped_to(ROOM - 1))
    }
}

/// One file of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Its number in the folder; 0 for a file by itself.
    pub number: u32,
    /// The addresses of the bytes that it has.
    pub range: ByteRange,
}

/// The bytes that a source has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extents {
    size: u64,
    /// The files of a folder, by increasing number.
    files: Option<Arc<[SourceFile]>>,
}

impl Extents {
    /// Those of one file.
    pub fn of_file(size: u64) -> Self {
        Extents { size, files: None }
    }

    /// Those of a folder, given each file's number and size, by increasing number.
    pub fn of_folder(files: impl Iterator<Item = (u32, u64)>) -> Self {
        let file =
            |(number, size)| SourceFile { number, range: ByteRange::at(0, size).in_file(number) };
        let files: Arc<[SourceFile]> = files.map(file).collect();
        Extents { size: files.iter().map(|file| file.range.len()).sum(), files: Some(files) }
    }

    /// Whether they are those of a folder.
    pub fn is_folder(&self) -> bool {
        self.files.is_some()
    }

    /// The size of all files together. For a folder it is no address.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The files that are present, by increasing number.
    pub fn files(&self) -> impl Iterator<Item = SourceFile> + '_ {
        let alone = SourceFile { number: 0, range: ByteRange::at(0, self.size) };
        let alone = self.files.is_none().then_some(alone);
        self.files.iter().flat_map(|files| files.iter().copied()).chain(alone)
    }

    /// All its bytes in order, in pieces of this size but for the last of each file.
    pub fn pieces(&self, size: u64) -> impl Iterator<Item = ByteRange> {
        self.files().flat_map(move |file| batches(file.range.into(), size).map(ByteRange::from))
    }

    /// The position among [`Self::files`] of a folder's file.
    pub(super) fn position(&self, number: u32) -> Option<usize> {
        self.files.as_ref()?.binary_search_by_key(&number, |file| file.number).ok()
    }

    /// The file that an address belongs to, also past its end. An absent one has no bytes.
    #[inline]
    pub fn file_at(&self, address: u64) -> SourceFile {
        let Some(files) = &self.files else {
            return SourceFile { number: 0, range: ByteRange { start: 0, end: self.size } };
        };
        let number = (address / ROOM) as u32;
        let absent = SourceFile { number, range: ByteRange::default().in_file(number) };
        self.position(number).map_or(absent, |position| files[position])
    }

    /// Whether a range lies within its file.
    #[inline]
    pub fn holds(&self, range: ByteRange) -> bool {
        range.end <= self.file_at(range.start).range.end
    }

    /// The part of a range that lies within the file in which it begins.
    pub fn clip(&self, range: ByteRange) -> ByteRange {
        range.clipped_to(self.file_at(range.start).range.end)
    }

    /// A range as offsets within the file in which it begins.
    pub fn local(&self, range: ByteRange) -> ByteRange {
        if self.is_folder() { range.out_of_file().1 } else { range }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_claim_reaches_the_next_file() {
        let extents = Extents::of_folder([(0, 10), (1, 10), (3, 10)].into_iter());
        let holds = |start, len, file| extents.holds(ByteRange::at(start, len).in_file(file));
        assert!(holds(2, 8, 0) && holds(0, 10, 3));
        assert!(!holds(2, 9, 0) && !holds(0, 1, 2) && !holds(0, 1, u32::MAX));
        assert!(!holds(ROOM, 1, 0) && !holds(u64::MAX, 1, 0) && !holds(0, ROOM + 1, 0));
        let cut = ByteRange::at(4, 20).in_file(3);
        assert_eq!(extents.local(extents.clip(cut)), ByteRange::new(4, 10));
    }
}
