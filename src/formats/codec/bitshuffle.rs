//! The bitshuffle filter: block by block, the lowest bits of all elements, then the next bits, and
//! so on; each block may then be compressed.

use super::pipeline::Tools;
use super::shuffle::unshuffle;
use super::stage::{Buffer, Fault, Input, ODD_PARAMETERS, Output, fill};
use super::{lz4, zstd};
use crate::values::vectorised;

const PLAIN: u32 = 0;
const WITH_LZ4: u32 = 2;
const WITH_ZSTD: u32 = 3;

pub fn undo(
    parameters: &[u32],
    input: &[u8],
    output: Output,
    tools: &mut Tools,
) -> Result<usize, Fault> {
    let parameter = |position| parameters.get(position).copied().unwrap_or(0);
    let (width, compression) = (parameter(2) as usize, parameter(4));
    if width == 0 {
        return Err(ODD_PARAMETERS);
    }
    let mut input = Input(input);
    let (output, block_size) = match compression {
        PLAIN => {
            let block_size = block_size(parameter(3) as usize, width).ok_or(ODD_PARAMETERS)?;
            (output.buffer.room(input.0.len())?, block_size)
        }
        WITH_LZ4 | WITH_ZSTD => {
            let total = u64::from_be_bytes(input.array()?);
            let block_size = block_size(input.u32_be()? / width, width)
                .ok_or(Fault::Corrupt("its header gives an impossible block size"))?;
            let expansion = if compression == WITH_LZ4 { lz4::EXPANSION } else { zstd::EXPANSION };
            (output.for_claim(total, input.0, expansion)?, block_size)
        }
        _ => return Err(Fault::Variant("with this compressor")),
    };
    let total = output.len();
    let (blocks, rest) = output.split_at_mut(total / width / 8 * 8 * width);
    for block in blocks.chunks_mut(block_size) {
        let shuffled = if compression == PLAIN {
            input.bytes(block.len())?
        } else {
            let len = input.u32_be()?;
            let (packed, shuffled) = (input.bytes(len)?, tools.shuffled.room(block.len())?);
            fill(shuffled, |shuffled| match compression {
                WITH_LZ4 => lz4::decompress(packed, shuffled),
                _ => tools.zstd.decompress(packed, shuffled),
            })?;
            shuffled
        };
        unshuffle_bits(width, shuffled, block, &mut tools.planes)?;
    }
    rest.copy_from_slice(input.bytes(rest.len())?);
    Ok(total)
}

/// The bytes in a block of so many elements, where 0 asks for the default.
fn block_size(elements: usize, width: usize) -> Option<usize> {
    let elements = if elements == 0 { (8192 / width / 8 * 8).max(128) } else { elements };
    elements.is_multiple_of(8).then(|| elements.saturating_mul(width))
}

/// Gathers elements of `width` bytes, of which there are a non-zero multiple of 8.
pub fn unshuffle_bits(
    width: usize,
    input: &[u8],
    output: &mut [u8],
    planes: &mut Buffer,
) -> Result<(), Fault> {
    let (planes, count) = (planes.room(input.len())?, input.len() / width);
    for (bit_rows, plane) in input.chunks_exact(count).zip(planes.chunks_exact_mut(count)) {
        unshuffle(8, bit_rows, plane);
    }
    vectorised(
        #[inline(always)]
        || {
            for square in planes.as_chunks_mut().0 {
                *square = transpose(u64::from_le_bytes(*square)).to_le_bytes();
            }
        },
    );
    unshuffle(width, planes, output);
    Ok(())
}

/// Mirrors a square of 8 x 8 bits, by exchanging ever larger squares across its diagonal.
#[inline(always)]
fn transpose(square: u64) -> u64 {
    let exchange = |bits: u64, distance: u32, mask: u64| {
        let differing = (bits ^ bits >> distance) & mask;
        bits ^ differing ^ differing << distance
    };
    let square = exchange(square, 7, 0x00aa_00aa_00aa_00aa);
    let square = exchange(square, 14, 0x0000_cccc_0000_cccc);
    exchange(square, 28, 0x0000_0000_f0f0_f0f0)
}
