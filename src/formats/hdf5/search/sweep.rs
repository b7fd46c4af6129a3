//! Reading unclaimed bytes for the beginnings of structures.

use crate::hdf5::disk::cursor::little_endian;
use crate::hdf5::disk::superblock::SIGNATURE;
use crate::source::in_flight;
use crate::values::vectorised;
use crate::{ByteRange, Source};

/// Stands for the signature that a header of version 1 lacks.
pub const OLD_HEADER: [u8; 4] = [1, 0, 0, 0];
const SIGNATURES: [&[u8; 4]; 12] = [
    b"OHDR", b"OCHK", b"SNOD", b"TREE", b"HEAP", b"FHDB", b"BTLF", b"BTIN", b"FADB", b"EAIB",
    b"EASB", b"EADB",
];
/// Small enough to stay in the cache between the read and the look.
const WINDOW: usize = 256 << 10;
const STRIDE: usize = 128;
/// How far a look at one position reads on.
const AHEAD: usize = 64;
const BUFFER: usize = WINDOW + STRIDE + AHEAD;
const HALVED_FROM: u64 = 4 << 20;

/// The places that look like the start of a structure.
#[derive(Default)]
pub struct Hits {
    /// By position.
    all: Vec<(u64, [u8; 4])>,
    /// How many bytes the budget did not cover.
    pub unsearched: u64,
}

impl Hits {
    /// Reads at most `budget` bytes. Each gap gets an equal share of what the shorter ones leave.
    pub fn in_gaps(source: &Source, gaps: &[ByteRange], budget: u64) -> Self {
        let (mut hits, share) = (Hits::default(), share_of(gaps, budget));
        let mut buffer = vec![0; BUFFER];
        for gap in gaps {
            let searched = ByteRange::at(gap.start, gap.len().min(share));
            hits.unsearched += gap.len() - searched.len();
            if searched.len() < HALVED_FROM {
                hits.add_from(source, searched, searched.end, &mut buffer);
            } else {
                hits.add_by_halves(source, searched);
            }
        }
        hits
    }

    /// One half is looked at while the other waits for its read.
    fn add_by_halves(&mut self, source: &Source, range: ByteRange) {
        let middle = range.start + range.len() / 2;
        let halves = [ByteRange::new(range.start, middle), ByteRange::new(middle, range.end)];
        let mut reached = range.start;
        for (end, hits) in in_flight::map(&halves, |&half| {
            let mut hits = Hits::default();
            (hits.add_from(source, half, range.end, &mut vec![0; BUFFER]), hits)
        }) {
            self.all.extend(hits.all.into_iter().filter(|(at, _)| *at >= reached));
            reached = end;
        }
    }

    pub fn of(&self, signature: &[u8; 4]) -> impl Iterator<Item = u64> {
        self.all.iter().filter(move |(_, own)| own == signature).map(|(at, _)| *at)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Returns how far it came. It skips an embedded file, which may reach up to `limit`.
    fn add_from(
        &mut self,
        source: &Source,
        range: ByteRange,
        limit: u64,
        buffer: &mut [u8],
    ) -> u64 {
        let mut start = range.start;
        while start < range.end {
            let len = (range.end - start).min(WINDOW as u64) as usize;
            let present = (source.size() - start).min((len + AHEAD) as u64) as usize;
            // The source remembers a failed read, and the engine reports it.
            if source.read_into(start, &mut buffer[..present]).is_err() {
                break;
            }
            let padded = len.next_multiple_of(STRIDE) + AHEAD;
            buffer[present..padded].fill(0);
            let mut next = start + len as u64;
            for offset in suspects(&buffer[..padded]).into_iter().filter(|&offset| offset < len) {
                let (at, bytes) = (start + offset as u64, &buffer[offset..offset + AHEAD]);
                if let Some(len) = embedded_file(bytes).filter(|&len| at > 0 && len <= limit - at) {
                    next = at + len;
                    break;
                }
                self.all.extend(signature(bytes).map(|signature| (at, signature)));
            }
            start = next;
        }
        start
    }
}

/// Whether any kind of structure seems to begin at a position.
pub fn begins_structure(source: &Source, at: u64) -> bool {
    let is_start =
        |bytes: [u8; 24]| bytes[..4].iter().all(u8::is_ascii_uppercase) || is_old_header(&bytes);
    source.array(at).is_ok_and(is_start)
}

fn share_of(gaps: &[ByteRange], mut budget: u64) -> u64 {
    let mut lengths: Vec<_> = gaps.iter().map(|gap| gap.len()).collect();
    lengths.sort_unstable();
    for (len, left) in lengths.iter().zip((1..=gaps.len() as u64).rev()) {
        if *len > budget / left {
            return budget / left;
        }
        budget -= len;
    }
    u64::MAX
}

/// The offsets that pass a test which the processor can make for many at once.
fn suspects(bytes: &[u8]) -> Vec<usize> {
    vectorised(
        #[inline(always)]
        || {
            let mut found = Vec::new();
            for start in (0..bytes.len() - AHEAD).step_by(STRIDE) {
                let Some(block) = bytes[start..].first_chunk::<{ STRIDE + 16 }>() else { break };
                let mut any = false;
                for offset in 0..STRIDE {
                    any |= may_be_suspect(block, offset);
                }
                if any {
                    let mut flags = [0; STRIDE];
                    for (offset, flag) in flags.iter_mut().enumerate() {
                        *flag = u8::from(is_suspect(block, offset));
                    }
                    found.extend(memchr::memchr_iter(1, &flags).map(|offset| start + offset));
                }
            }
            found
        },
    )
}

type Block = [u8; STRIDE + 16];

#[inline(always)]
fn is_word(block: &Block, offset: usize) -> bool {
    let letter = |n: usize| block[offset + n].wrapping_sub(b'A');
    let first = if block[offset] == SIGNATURE[0] { 0 } else { letter(0) };
    first.max(letter(1)).max(letter(2)).max(letter(3)) <= b'T' - b'A'
}

/// It takes half the time of [`is_suspect`], and rules out nearly all floats.
#[inline(always)]
fn may_be_suspect(block: &Block, offset: usize) -> bool {
    is_word(block, offset) | (block[offset] ^ 1 | block[offset + 1] == 0)
}

#[inline(always)]
fn is_suspect(block: &Block, offset: usize) -> bool {
    let (byte, is_word) = (|n: usize| block[offset + n], is_word(block, offset));
    let zeros = byte(0) ^ 1 | byte(1) | byte(7) | byte(8) & 7 | byte(11) | byte(12);
    is_word | (zeros == 0) & ((byte(2) | byte(3)).min(byte(8) | byte(9) | byte(10)) != 0)
}

fn signature(bytes: &[u8]) -> Option<[u8; 4]> {
    let known = SIGNATURES.into_iter().find(|known| bytes.starts_with(*known));
    known.copied().or_else(|| is_old_header(bytes).then_some(OLD_HEADER))
}

/// Whether the prefix of a header and that of its first message fit each other.
fn is_old_header(bytes: &[u8]) -> bool {
    const LAST_KIND: u64 = 0x18;
    let field = |at: usize, len: usize| little_endian(&bytes[at..at + len]);
    let (messages, links, size) = (field(2, 2), field(4, 4), field(8, 4));
    let (kind, first_size) = (field(16, 2), field(18, 2));
    bytes[0] == 1
        && messages > 0
        && links > 0
        && field(12, 4) == 0
        && kind <= LAST_KIND
        && first_size > 0
        && first_size % 8 == 0
        && first_size + 8 <= size
        && field(21, 3) == 0
}

/// The length of an HDF5 file that a dataset holds as its values. Its addresses are not ours.
fn embedded_file(bytes: &[u8]) -> Option<u64> {
    let end_at = match bytes.strip_prefix(&SIGNATURE)? {
        [0, _, _, _, _, 8, ..] => 40,
        [1, _, _, _, _, 8, ..] => 44,
        [2 | 3, 8, ..] => 28,
        _ => return None,
    };
    Some(little_endian(&bytes[end_at..end_at + 8])).filter(|&len| len >= AHEAD as u64 * 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_seen_wherever_it_lies_in_a_window() {
        for at in [0, 1, STRIDE - 2, WINDOW - 4, WINDOW - 1, WINDOW, WINDOW + 996] {
            let mut bytes = vec![7; WINDOW + 1000];
            bytes[at..at + 4].copy_from_slice(b"SNOD");
            let source = Source::in_memory("file", bytes);
            let hits = Hits::in_gaps(&source, &[source.range()], u64::MAX);
            assert_eq!(hits.all, [(at as u64, *b"SNOD")]);
        }
    }

    #[test]
    fn the_halves_of_a_long_gap_meet_and_skip_the_same_embedded_file() {
        let (middle, mut bytes) = (HALVED_FROM as usize, vec![7; 2 * HALVED_FROM as usize]);
        for at in [middle - 2, middle + 100, middle + 2000] {
            bytes[at..at + 4].copy_from_slice(b"SNOD");
        }
        let found = |bytes: &[u8]| {
            let source = Source::in_memory("file", bytes.into());
            Hits::in_gaps(&source, &[source.range()], u64::MAX).of(b"SNOD").count()
        };
        assert_eq!(found(&bytes), 3);
        let embedded = [&SIGNATURE[..], &[2, 8], &[0; 18], &2000u64.to_le_bytes()].concat();
        bytes[middle - 1000..][..embedded.len()].copy_from_slice(&embedded);
        assert_eq!(found(&bytes), 1);
    }

    #[test]
    fn short_gaps_are_read_whole_and_long_ones_share_the_rest() {
        let gaps = [10, 1000, 30, 5000].map(|len| ByteRange::at(0, len));
        assert_eq!([640, 6040].map(|budget| share_of(&gaps, budget)), [300, u64::MAX]);
    }
}
