//! A Blosc2 chunk. It is laid out as blosc's, but its longer header lists up to six filters, and
//! a stream or the whole chunk can be a run of one value.

use crate::codec::bitshuffle::unshuffle_bits;
use crate::codec::blosc::{BIT_SHUFFLED, BYTE_SHUFFLED, Codec, NOT_SPLIT, UNCOMPRESSED};
use crate::codec::pipeline::Tools;
use crate::codec::shuffle::unshuffle;
use crate::codec::stage::{ENDS_EARLY, Fault, Input, fill};

const HEADER_SIZE: usize = 32;
/// Both shuffles at once announce the longer header.
const EXTENDED: u8 = BYTE_SHUFFLED | BIT_SHUFFLED;
const MALFORMED: Fault = Fault::Corrupt("the header of its chunk is malformed");

const NO_FILTER: u8 = 0;
const SHUFFLE: u8 = 1;
const BITSHUFFLE: u8 = 2;
const DELTA: u8 = 3;
const TRUNCATION: u8 = 4;

const ALL_ZERO: u8 = 1;
const ALL_NAN: u8 = 2;
const ALL_EQUAL: u8 = 3;

struct Header {
    flags: u8,
    width: usize,
    block_size: usize,
    stored_size: usize,
    /// In the order that the writer applied them, each with its parameter.
    filters: [(u8, u8); 6],
    /// What all values are, or 0.
    special: u8,
}

/// The size that a chunk claims to decode to.
pub fn decoded_size(chunk: &[u8]) -> Result<usize, Fault> {
    Input(chunk.get(4..).ok_or(ENDS_EARLY)?).u32_le()
}

/// Decodes the chunk that `stored` begins with, which has to fill `output` exactly.
pub fn decode(stored: &[u8], output: &mut [u8], tools: &mut Tools) -> Result<(), Fault> {
    if decoded_size(stored)? != output.len() {
        return Err(Fault::Corrupt("its chunk and its frame differ in size"));
    }
    let header = Header::read(&mut Input(stored))?;
    let chunk = stored.get(..header.stored_size).ok_or(ENDS_EARLY)?;
    let mut body = Input(&chunk[HEADER_SIZE..]);
    match header.special {
        0 => {}
        ALL_EQUAL => return repeat(body.0, output),
        special => return fill_with_special(special, header.width, output),
    }
    if header.flags & UNCOMPRESSED != 0 {
        output.copy_from_slice(body.bytes(output.len())?);
        return Ok(());
    }
    let codec = Codec::numbered(header.flags >> 5)?;
    // Blocks lie in any order. If they could share bytes, a small chunk could take for ever.
    let mut unread = body.0.len();
    for start in (0..output.len()).step_by(header.block_size) {
        let (earlier, rest) = output.split_at_mut(start);
        let len = rest.len().min(header.block_size);
        let streams = chunk.get(body.u32_le()?..).ok_or(ENDS_EARLY)?;
        let read = header.decompress(codec, streams, &mut rest[..len], tools)?;
        unread = unread.checked_sub(read).ok_or(Fault::Corrupt("its blocks overlap"))?;
        header.unfilter(&mut rest[..len], earlier, tools)?;
    }
    Ok(())
}

/// Writes out a chunk that is stored as no more than the number of its one value.
pub fn fill_with_special(special: u8, width: usize, output: &mut [u8]) -> Result<(), Fault> {
    match (special, width) {
        (ALL_ZERO, _) => repeat(&[0], output),
        (ALL_NAN, 4) => repeat(&f32::NAN.to_le_bytes(), output),
        (ALL_NAN, 8) => repeat(&f64::NAN.to_le_bytes(), output),
        _ => Err(Fault::Variant("with a chunk whose values are undefined")),
    }
}

fn repeat(value: &[u8], output: &mut [u8]) -> Result<(), Fault> {
    match *value {
        [byte] => output.fill(byte),
        _ if value.is_empty() || !output.len().is_multiple_of(value.len()) => {
            return Err(MALFORMED);
        }
        _ => output.chunks_mut(value.len()).for_each(|element| element.copy_from_slice(value)),
    }
    Ok(())
}

impl Header {
    fn read(input: &mut Input) -> Result<Self, Fault> {
        let [version, _codec_version, flags, width, ..] = input.array::<8>()?;
        let block_size = input.u32_le()?;
        let stored_size = input.u32_le()?;
        let filters: [u8; 8] = input.array()?;
        let [parameters @ .., later_flags, more_flags] = input.array::<8>()?;
        if version == 0 || width == 0 || block_size == 0 || stored_size < HEADER_SIZE {
            return Err(MALFORMED);
        }
        // The other flags are for dictionaries, blocks of unlike sizes and the like.
        let is_usual = flags & EXTENDED == EXTENDED && later_flags == 0 && more_flags & !0x70 == 0;
        if !matches!(version, 4 | 5) || !is_usual {
            return Err(Fault::Variant("with this kind of chunk"));
        }
        let filters = std::array::from_fn(|position| (filters[position], parameters[position]));
        Ok(Header {
            flags,
            width: width.into(),
            block_size,
            stored_size,
            filters,
            special: more_flags >> 4,
        })
    }

    /// Returns how many bytes of `streams` the block takes.
    fn decompress(
        &self,
        codec: Codec,
        streams: &[u8],
        block: &mut [u8],
        tools: &mut Tools,
    ) -> Result<usize, Fault> {
        let is_split = self.flags & NOT_SPLIT == 0 && block.len() == self.block_size;
        let count = if is_split { self.width } else { 1 };
        if !block.len().is_multiple_of(count) {
            return Err(MALFORMED);
        }
        let mut input = Input(streams);
        for part in block.chunks_mut(block.len() / count) {
            match i32::from_le_bytes(input.array()?) {
                0 => part.fill(0),
                byte @ -255..0 if input.byte()? & 1 == 1 => part.fill(-byte as u8),
                ..0 => return Err(Fault::Corrupt("a run of bytes is malformed")),
                len => match input.bytes(len as usize)? {
                    stored if stored.len() == part.len() => part.copy_from_slice(stored),
                    packed => fill(part, |part| {
                        codec.decompress(packed, part, &mut tools.inflater, &mut tools.zstd)
                    })?,
                },
            }
        }
        Ok(streams.len() - input.0.len())
    }

    /// Undoes the filters of a block, which follows the decoded bytes `earlier`.
    fn unfilter(&self, block: &mut [u8], earlier: &[u8], tools: &mut Tools) -> Result<(), Fault> {
        for filter in self.filters.into_iter().rev() {
            match filter {
                (NO_FILTER | TRUNCATION, _) => {}
                (DELTA, _) => undo_delta(self.width, block, earlier),
                (SHUFFLE, 0) => {
                    let shuffled = tools.shuffled.room(block.len())?;
                    shuffled.copy_from_slice(block);
                    unshuffle(self.width, shuffled, block);
                }
                (BITSHUFFLE, _) if block.len() < 8 * self.width => {}
                (BITSHUFFLE, _) => {
                    let whole = block.len() - block.len() % (8 * self.width);
                    let shuffled = tools.shuffled.room(whole)?;
                    shuffled.copy_from_slice(&block[..whole]);
                    unshuffle_bits(self.width, shuffled, &mut block[..whole], &mut tools.planes)?;
                }
                _ => return Err(Fault::Variant("with this filter")),
            }
        }
        Ok(())
    }
}

/// The first block holds the exclusive or of each word with the word before. Later blocks hold
/// that of each word with the one at its place in the first block.
fn undo_delta(width: usize, block: &mut [u8], earlier: &[u8]) {
    let word = match width {
        2 | 4 => width,
        _ if width.is_multiple_of(8) => 8,
        _ => 1,
    };
    let whole = block.len() - block.len() % word;
    if earlier.is_empty() {
        (word..whole).for_each(|at| block[at] ^= block[at - word]);
    } else {
        block[..whole].iter_mut().zip(earlier).for_each(|(byte, first)| *byte ^= first);
    }
}
