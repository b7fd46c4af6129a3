//! The lz4 filter: a big-endian header, then raw LZ4 blocks that each follow their length.

use lz4_flex::block::DecompressError;

use super::stage::{Fault, Input, Output, fill};

/// Each further byte of a match's length adds 255 to it.
pub const EXPANSION: usize = 255;

pub fn undo(input: &[u8], output: Output) -> Result<usize, Fault> {
    let mut input = Input(input);
    let total = u64::from_be_bytes(input.array()?);
    let block_size = input.u32_be()?;
    if block_size == 0 {
        return Err(Fault::Corrupt("its header gives a block size of 0"));
    }
    let output = output.for_claim(total, input.0, EXPANSION)?;
    for block in output.chunks_mut(block_size) {
        let len = input.u32_be()?;
        match input.bytes(len)? {
            stored if len == block.len() => block.copy_from_slice(stored),
            packed => fill(block, |block| decompress(packed, block))?,
        }
    }
    Ok(output.len())
}

/// Decodes one raw block.
pub fn decompress(input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
    lz4_flex::block::decompress_into(input, output).map_err(|error| match error {
        DecompressError::OutputTooSmall { .. } => Fault::Overlong,
        _ => Fault::Corrupt("an LZ4 block is malformed"),
    })
}
