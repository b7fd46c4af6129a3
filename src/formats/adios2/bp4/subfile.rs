//! A subfile of BP4: a group for each rank and step, in which every block has a header.

use crate::adios2::cursor::{Cursor, Read};
use crate::adios2::header;
use crate::{ByteRange, Source};

const OPENING: &[u8; 4] = b"[PGI";
const CLOSING: &[u8; 4] = b"PGI]";
/// So much of a group has its names and its step in it.
const HEAD: u64 = 1024;
const SEARCHED_AT_ONCE: u64 = 1 << 16;

/// A stretch of a subfile.
pub struct Stretch {
    pub range: ByteRange,
    /// Set if it begins as a group does.
    pub group: Option<Head>,
    /// Whether it is a group that ends where it says.
    pub is_whole: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Head {
    /// Counted from 1.
    pub step: u64,
    pub blocks: u32,
}

/// Divides all after the header of a file, given by its addresses, into groups and what lies between.
pub fn stretches(source: &Source, file: ByteRange) -> Vec<Stretch> {
    let (mut all, mut at) = (Vec::<Stretch>::new(), file.start + header::SIZE);
    while at < file.end {
        let (group, end) = group_at(source, ByteRange::new(at, file.end));
        let range = ByteRange::new(
            at,
            end.unwrap_or_else(|| next_opening(source, ByteRange::new(at + 1, file.end))),
        );
        at = range.end;
        match all.last_mut().filter(|last| !last.is_whole && last.group.is_some() && end.is_none())
        {
            Some(last) => last.range.end = range.end,
            None => all.push(Stretch { range, group, is_whole: end.is_some() }),
        }
    }
    all
}

/// The head of the group that some bytes begin with, and its end if that has its marker.
fn group_at(source: &Source, rest: ByteRange) -> (Option<Head>, Option<u64>) {
    let bytes = source.read_vec(rest.clipped_to(rest.start + HEAD)).unwrap_or_default();
    let Some(bytes) = bytes.strip_prefix(OPENING) else { return (None, None) };
    let mut bytes = Cursor::new(bytes, 0);
    let end = bytes.u64("").ok().filter(|&len| len >= 12 && len <= rest.len() - 4);
    let end =
        end.map(|len| rest.start + 4 + len).filter(|end| source.array(end - 4) == Ok(*CLOSING));
    let unfinished = Head { step: u64::MAX, blocks: u32::MAX };
    (Some(read_head(bytes).unwrap_or(unfinished)), end)
}

fn read_head(mut bytes: Cursor) -> Read<Head> {
    bytes.u8("")?;
    bytes.name("")?;
    bytes.u32("")?;
    bytes.name("")?;
    let step = bytes.u32("")?.into();
    bytes.u8("")?;
    bytes.name("")?;
    Ok(Head { step, blocks: bytes.u32("")? })
}

/// Where the next group may begin, or else the end.
fn next_opening(source: &Source, rest: ByteRange) -> u64 {
    let found = (rest.start..rest.end).step_by(SEARCHED_AT_ONCE as usize).find_map(|start| {
        let window = ByteRange::at(start, SEARCHED_AT_ONCE + 3).clipped_to(rest.end);
        Some(start + memchr::memmem::find(&source.read_vec(window).ok()?, OPENING)? as u64)
    });
    found.unwrap_or(rest.end)
}

/// The name and the type code in the header of a block, if that has both of its markers.
pub fn block_header(bytes: &[u8]) -> Option<(&[u8], u8)> {
    let mut rest = Cursor::new(bytes.strip_prefix(b"[VMD")?.strip_suffix(b"VMD]")?, 0);
    rest.take(12, "").ok()?;
    let name = rest.name("").ok()?.bytes;
    rest.u16("").ok()?;
    Some((name, rest.u8("").ok()?))
}
