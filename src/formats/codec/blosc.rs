//! The blosc filter: a header, the offset of each block, and blocks that are each shuffled and
//! then compressed as one stream, or as one for every byte of an element.

use super::bitshuffle::unshuffle_bits;
use super::pipeline::Tools;
use super::shuffle::unshuffle;
use super::stage::{ENDS_EARLY, Fault, Input, Output, fill};
use super::{deflate, lz4, lzf, zstd};

const HEADER_SIZE: usize = 16;
pub const BYTE_SHUFFLED: u8 = 1;
pub const UNCOMPRESSED: u8 = 2;
pub const BIT_SHUFFLED: u8 = 4;
const RESERVED: u8 = 8;
pub const NOT_SPLIT: u8 = 16;

struct Header {
    flags: u8,
    width: usize,
    decoded_size: usize,
    block_size: usize,
}

#[derive(Clone, Copy)]
pub enum Codec {
    BloscLz,
    Lz4,
    Snappy,
    Zlib,
    Zstd,
}

pub fn undo(chunk: &[u8], output: Output, tools: &mut Tools) -> Result<usize, Fault> {
    let header = Header::read(&mut Input(chunk))?;
    let expansion = match header.has(UNCOMPRESSED) {
        true => 1,
        false => Codec::numbered(header.flags >> 5)?.expansion(),
    };
    let output = output.for_claim(header.decoded_size as u64, chunk, expansion)?;
    decode(chunk, output, tools).map(|()| output.len())
}

/// Decodes a chunk into room of the size that its header gives.
pub fn decode(chunk: &[u8], output: &mut [u8], tools: &mut Tools) -> Result<(), Fault> {
    let mut input = Input(chunk);
    let header = Header::read(&mut input)?;
    if header.has(UNCOMPRESSED) {
        output.copy_from_slice(input.bytes(output.len())?);
        return Ok(());
    }
    let codec = Codec::numbered(header.flags >> 5)?;
    // Blocks lie in any order. If they could share bytes, a small chunk could take for ever.
    let mut unread = chunk.len() - HEADER_SIZE;
    for block in output.chunks_mut(header.block_size) {
        let streams = chunk.get(input.u32_le()?..).ok_or(ENDS_EARLY)?;
        let read = header.decode_block(codec, streams, block, tools)?;
        unread = unread.checked_sub(read).ok_or(Fault::Corrupt("its blocks overlap"))?;
    }
    Ok(())
}

impl Header {
    fn read(input: &mut Input) -> Result<Self, Fault> {
        let available = input.0.len();
        let [version, _codec_version, flags, width] = input.array()?;
        let (decoded_size, block_size) = (input.u32_le()?, input.u32_le()?);
        let stored_size = input.u32_le()?;
        // Sizes come first, so that noise is not taken for a later version.
        if version == 0 || width == 0 || block_size == 0 || stored_size < HEADER_SIZE {
            Err(Fault::Corrupt("its header is malformed"))
        } else if stored_size > available {
            Err(ENDS_EARLY)
        } else if version > 2 || flags & RESERVED != 0 {
            Err(Fault::Variant("in a format after version 2"))
        } else {
            Ok(Header { flags, width: width.into(), decoded_size, block_size })
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Returns how many bytes of `streams` the block takes.
    fn decode_block(
        &self,
        codec: Codec,
        streams: &[u8],
        block: &mut [u8],
        tools: &mut Tools,
    ) -> Result<usize, Fault> {
        let count = block.len() / self.width;
        let by_byte = self.has(BYTE_SHUFFLED) && self.width > 1;
        let by_bit = self.has(BIT_SHUFFLED) && count > 0 && count.is_multiple_of(8);
        let Tools { inflater, zstd, shuffled, planes, .. } = tools;
        let mut input = Input(streams);
        let target = if by_byte || by_bit { shuffled.room(block.len())? } else { &mut *block };
        for part in target.chunks_mut(self.stream_size(target.len())) {
            let len = input.u32_le()?;
            match input.bytes(len)? {
                stored if len == part.len() => part.copy_from_slice(stored),
                packed => fill(part, |part| codec.decompress(packed, part, inflater, zstd))?,
            }
        }
        let shuffled = |len| shuffled.filled(len);
        if by_byte {
            unshuffle(self.width, shuffled(block.len()), block);
        } else if by_bit {
            let (whole, shuffled) = (count * self.width, shuffled(block.len()));
            unshuffle_bits(self.width, &shuffled[..whole], &mut block[..whole], planes)?;
            block[whole..].copy_from_slice(&shuffled[whole..]);
        }
        Ok(streams.len() - input.0.len())
    }

    /// How many decoded bytes each stream of a block holds.
    fn stream_size(&self, block_len: usize) -> usize {
        let count = block_len / self.width;
        let worth_splitting = block_len == self.block_size && self.width <= 16 && count >= 128;
        if worth_splitting && !self.has(NOT_SPLIT) { count } else { block_len }
    }
}

impl Codec {
    pub fn numbered(number: u8) -> Result<Self, Fault> {
        let all = [Self::BloscLz, Self::Lz4, Self::Snappy, Self::Zlib, Self::Zstd];
        all.get(usize::from(number)).copied().ok_or(Fault::Variant("with this compressor"))
    }

    fn expansion(self) -> usize {
        match self {
            Self::BloscLz => lzf::BLOSCLZ_EXPANSION,
            Self::Lz4 => lz4::EXPANSION,
            // The longest match, 64 bytes, takes three.
            Self::Snappy => 22,
            Self::Zlib => deflate::EXPANSION,
            Self::Zstd => zstd::EXPANSION,
        }
    }

    pub fn decompress(
        self,
        input: &[u8],
        output: &mut [u8],
        inflater: &mut deflate::Inflater,
        zstd: &mut zstd::Context,
    ) -> Result<usize, Fault> {
        match self {
            Self::BloscLz => lzf::decompress_blosclz(input, output),
            Self::Lz4 => lz4::decompress(input, output),
            Self::Snappy => snap::raw::Decoder::new()
                .decompress(input, output)
                .map_err(|_| Fault::Corrupt("a Snappy stream is malformed")),
            Self::Zlib => inflater.inflate(input, output),
            Self::Zstd => zstd.decompress(input, output),
        }
    }
}
