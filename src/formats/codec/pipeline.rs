//! Undoing a block's filters, last first, between two buffers.

use super::stage::{Buffer, Fault, Output, Undone};
use super::*;

/// Undoes filter pipelines, keeping its buffers and library contexts from block to block.
#[derive(Default)]
pub struct Decoder {
    latest: Buffer,
    spare: Buffer,
    tools: Tools,
}

/// What filters keep between blocks. Each is set up on first use.
#[derive(Default)]
pub(super) struct Tools {
    pub inflater: deflate::Inflater,
    pub zstd: zstd::Context,
    /// Bytes that are decompressed but still shuffled.
    pub shuffled: Buffer,
    /// Bytes halfway through a bit unshuffle.
    pub planes: Buffer,
    /// The blocks of a Blosc2 array, before their rows are put in order.
    pub padded: Buffer,
}

impl Decoder {
    /// Decodes `stored` to exactly `size` bytes. Bit `j` of `skipped` is set if the writer left
    /// out `filters[j]`.
    pub fn decode<'a>(
        &'a mut self,
        filters: &[Filter],
        skipped: u32,
        stored: &'a [u8],
        size: u64,
    ) -> Result<&'a [u8], DecodeError> {
        let applied = |count| {
            let was_applied = move |j: &usize| skipped.unbounded_shr(*j as u32) & 1 == 0;
            (0..count).filter(was_applied).map(|j| (j, &filters[j]))
        };
        let (mut len, mut moved) = (stored.len(), false);
        for (position, filter) in applied(filters.len()).rev() {
            if size > MAX_DECODED_SIZE {
                return Err(DecodeError::TooLarge(size));
            }
            let earlier = || applied(position).map(|(_, filter)| filter);
            let limit = usize::try_from(longest_after(earlier(), size)).unwrap_or(usize::MAX);
            let input = if moved { self.latest.filled(len) } else { &stored[..len] };
            let output = Output { buffer: &mut self.spare, limit };
            match undo(filter, input, output, &mut self.tools) {
                Ok(Undone::InPlace(kept)) => len = kept,
                Ok(Undone::Written(written)) => {
                    std::mem::swap(&mut self.latest, &mut self.spare);
                    (len, moved) = (written, true);
                }
                Err(fault) => {
                    return Err(match earlier().find(|filter| !filter.is_supported()) {
                        // Nothing is known about how much that filter may have written.
                        Some(unknown) if fault == Fault::Overlong => {
                            DecodeError::Unsupported(unknown.label())
                        }
                        _ => explain(fault, filter, size),
                    });
                }
            }
        }
        if len as u64 != size {
            return Err(DecodeError::WrongSize { expected: size, found: len as u64 });
        }
        Ok(if moved { self.latest.filled(len) } else { &stored[..len] })
    }

    /// Like [`Self::decode`], for bytes that are kept. There may be no room for a copy of them.
    pub fn decode_to_keep(
        &mut self,
        filters: &[Filter],
        skipped: u32,
        mut stored: Vec<u8>,
        size: u64,
    ) -> Result<Vec<u8>, DecodeError> {
        if self.decode(filters, skipped, &stored, size)?.as_ptr() != stored.as_ptr() {
            return Ok(self.latest.take(size as usize));
        }
        stored.truncate(size as usize);
        Ok(stored)
    }
}

/// The most that these filters make of `size` bytes.
fn longest_after<'a>(filters: impl Iterator<Item = &'a Filter>, size: u64) -> u64 {
    // Compressing noise in the smallest parts that any of the containers allows triples it.
    let expanded = 4 * size + 4096;
    filters.fold(size, |longest, filter| match filter.id {
        SHUFFLE => longest,
        FLETCHER32 => longest + fletcher32::SIZE as u64,
        _ => longest.max(expanded),
    })
}

fn undo(filter: &Filter, input: &[u8], output: Output, tools: &mut Tools) -> Result<Undone, Fault> {
    let parameters = &filter.parameters[..];
    let written = match filter.id {
        FLETCHER32 => return fletcher32::undo(input),
        SHUFFLE => return shuffle::undo(parameters, input, output),
        NBIT => return nbit::undo(parameters, input, output),
        SCALEOFFSET => return scaleoffset::undo(parameters, input, output),
        DEFLATE => tools.inflater.inflate(input, output.for_stream(input, deflate::EXPANSION)?),
        ZSTD => tools.zstd.decompress(input, output.for_stream(input, zstd::EXPANSION)?),
        BZIP2 => bzip2::decompress(input, output.for_stream(input, bzip2::EXPANSION)?),
        LZF => lzf::decompress(input, output.for_stream(input, lzf::EXPANSION)?),
        LZ4 => lz4::undo(input, output),
        SZIP => szip::undo(parameters, input, output, &mut tools.shuffled),
        BLOSC => blosc::undo(input, output, tools),
        BLOSC2 => blosc2::undo(parameters, input, output, tools),
        ZFP => zfp::undo(parameters, input, output),
        BITSHUFFLE => bitshuffle::undo(parameters, input, output, tools),
        adios2::OPERATOR => adios2::undo(parameters, input, output, tools),
        adios2::BARE_BLOSC => adios2::undo_blosc(input, output, tools),
        adios2::BARE_BZIP2 => adios2::undo_bare_bzip2(input, output),
        adios2::PADDING => adios2::pad(input, output),
        _ => Err(Fault::Variant("")),
    };
    written.map(Undone::Written)
}

fn explain(fault: Fault, filter: &Filter, size: u64) -> DecodeError {
    let corrupt = |reason: String| DecodeError::Corrupt { filter: filter.label(), reason };
    match fault {
        Fault::Corrupt(reason) => corrupt(reason.into()),
        Fault::Overlong => corrupt(format!("it holds more than {}", text::counted(size, "byte"))),
        Fault::Checksum => DecodeError::Checksum(filter.label()),
        Fault::Variant(variant) => {
            DecodeError::Unsupported(format!("{} {variant}", filter.label()).trim_end().into())
        }
        Fault::NoMemory => DecodeError::TooLarge(size),
    }
}
