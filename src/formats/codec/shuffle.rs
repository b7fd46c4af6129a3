//! The shuffle filter: the first bytes of all elements, then all second bytes, and so on.

use super::stage::{Fault, ODD_PARAMETERS, Output, Undone};
use crate::values::vectorised;

pub fn undo(parameters: &[u32], input: &[u8], output: Output) -> Result<Undone, Fault> {
    match parameters.first() {
        None | Some(0) => Err(ODD_PARAMETERS),
        Some(1) => Ok(Undone::InPlace(input.len())),
        Some(&width) => {
            unshuffle(width as usize, input, output.buffer.room(input.len())?);
            Ok(Undone::Written(input.len()))
        }
    }
}

/// Gathers elements of `width` bytes into `output`, which is as long as `input`. Bytes after the
/// last whole element stay where they are.
pub fn unshuffle(width: usize, input: &[u8], output: &mut [u8]) {
    let whole = input.len() - input.len() % width;
    output[whole..].copy_from_slice(&input[whole..]);
    let (input, output) = (&input[..whole], &mut output[..whole]);
    match width {
        _ if whole == 0 => {}
        1 => output.copy_from_slice(input),
        2 => interleave::<2>(input, output),
        4 => interleave::<4>(input, output),
        8 => interleave::<8>(input, output),
        _ => interleave_any(width, input, output),
    }
}

fn interleave<const WIDTH: usize>(input: &[u8], output: &mut [u8]) {
    vectorised(
        #[inline(always)]
        || weave::<WIDTH>(input, output),
    );
}

/// Builds each element as one integer, a form that compilers turn into SIMD.
#[inline(always)]
fn weave<const WIDTH: usize>(input: &[u8], output: &mut [u8]) {
    let elements = output.as_chunks_mut::<WIDTH>().0;
    let count = elements.len();
    let mut planes = [input; WIDTH];
    for (byte, plane) in planes.iter_mut().enumerate() {
        *plane = &input[byte * count..][..count];
    }
    for (position, element) in (0..count).zip(elements) {
        let mut word = 0u64;
        for (byte, plane) in planes.iter().enumerate() {
            word |= u64::from(plane[position]) << (8 * byte);
        }
        element.copy_from_slice(&word.to_le_bytes()[..WIDTH]);
    }
}

/// Works through a few elements at a time, so that they stay in the cache for all their bytes.
fn interleave_any(width: usize, input: &[u8], output: &mut [u8]) {
    const TILE: usize = 256;
    let count = input.len() / width;
    for (tile, elements) in output.chunks_mut(width.saturating_mul(TILE)).enumerate() {
        for (byte, plane) in input.chunks_exact(count).enumerate() {
            let pairs = elements.chunks_exact_mut(width).zip(&plane[tile * TILE..]);
            pairs.for_each(|(element, value)| element[byte] = *value);
        }
    }
}
