//! A copy of a file whose objects are sound, with the superblock that its writer did not leave.

use super::mark;
use crate::checksum::lookup3;
use crate::hdf5::disk::cursor::{little_endian, width_for};
use crate::hdf5::file::File;
use crate::rescue::Splicer;
use crate::{ByteRange, Splice};

/// More than any trailer takes.
const TRAILER_ROOM: u64 = 1 << 17;

/// What is restored, and how. There is no way if the stored end is unknown or could overflow.
pub fn plan(file: &File, is_in_doubt: bool) -> Option<(Vec<String>, Splicer)> {
    let (superblock, size) = (file.superblock.clone(), file.source.size());
    let stored = file.source.read_vec(superblock.range).ok()?;
    let place = move |field: ByteRange| field.indices_from(superblock.range.start);
    let (end_at, expected) = (superblock.end_of_file_at, superblock.expected_size?);
    // The stored end counts from a base that need not be where the superblock is.
    let end = little_endian(&stored[place(end_at)]).checked_add(size.checked_sub(expected)?)?;
    if width_for(end.checked_add(TRAILER_ROOM)?) > end_at.len() {
        return None;
    }
    let mut restored = vec!["every object and value that the file's metadata leads to".to_owned()];
    if superblock.is_flagged() {
        restored.push("the superblock of a closed file, which libhdf5 opens".into());
    }
    let splicer = move |text: Option<&str>| {
        let mut splice = Splice::default();
        if text.is_none() && !is_in_doubt {
            splice.keep(ByteRange::at(0, size));
            return splice;
        }
        let trailer = text.map(mark::trailer).unwrap_or_default();
        let mut mended = stored.clone();
        mended[place(superblock.flags_at)].fill(0);
        // libhdf5 cuts off what lies past the stored end when it opens a file for writing.
        let new_end = (end + trailer.len() as u64).to_le_bytes().into_iter();
        mended[place(end_at)].iter_mut().zip(new_end).for_each(|(byte, new)| *byte = new);
        if let Some(field) = superblock.checksum_at.map(place) {
            let checksum = lookup3(&mended[..field.start]);
            mended[field].copy_from_slice(&checksum.to_le_bytes());
        }
        splice.keep(ByteRange::at(0, superblock.range.start));
        splice.add(mended);
        splice.keep(ByteRange::new(superblock.range.end, size));
        splice.add(trailer);
        splice
    };
    Some((restored, Box::new(splicer)))
}
