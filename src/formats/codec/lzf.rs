//! The lzf filter, and BloscLZ, which extends it with longer and farther matches.
//!
//! A control byte below 32 counts literals. Any other holds a match's length in its top three
//! bits and the high bits of its distance in the rest.

use super::stage::{Fault, Input};

/// The longest lzf match, 264 bytes, takes three.
pub const EXPANSION: usize = 88;
/// Each further byte of a match's length adds 255 to it.
pub const BLOSCLZ_EXPANSION: usize = 255;

const LONG_MATCH: usize = 7;
const FAR_MATCH: usize = 0x1fff;
/// Short copies move this many bytes, to be a single instruction.
const STRIDE: usize = 32;

pub fn decompress(input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
    expand::<false>(Input(input), output)
}

pub fn decompress_blosclz(input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
    expand::<true>(Input(input), output)
}

fn expand<const BLOSCLZ: bool>(mut input: Input, output: &mut [u8]) -> Result<usize, Fault> {
    let mut at = 0;
    while let Ok(mut control) = input.byte() {
        if BLOSCLZ && at == 0 {
            control &= 31;
        }
        at += if control < 32 {
            copy_literals(&mut input, &mut output[at..], control + 1)?
        } else {
            let (len, distance) = read_match::<BLOSCLZ>(&mut input, control)?;
            copy_match(output, at, len, distance)?
        };
    }
    Ok(at)
}

#[inline]
fn copy_literals(input: &mut Input, output: &mut [u8], len: usize) -> Result<usize, Fault> {
    let ahead = input.0.first_chunk::<STRIDE>();
    let literals = input.bytes(len)?;
    match (ahead, output.first_chunk_mut()) {
        (Some(from), Some(to)) => *to = *from,
        _ => output.get_mut(..len).ok_or(Fault::Overlong)?.copy_from_slice(literals),
    }
    Ok(len)
}

#[inline]
fn read_match<const BLOSCLZ: bool>(
    input: &mut Input,
    control: usize,
) -> Result<(usize, usize), Fault> {
    let mut len = control >> 5;
    let mut continues = len == LONG_MATCH;
    while continues {
        let more = input.byte()?;
        len = len.saturating_add(more);
        continues = BLOSCLZ && more == 255;
    }
    let mut distance = (control & 31) << 8 | input.byte()?;
    if BLOSCLZ && distance == FAR_MATCH {
        distance += usize::from(u16::from_be_bytes(input.array()?));
    }
    Ok((len.saturating_add(2), distance + 1))
}

#[inline]
fn copy_match(output: &mut [u8], at: usize, len: usize, distance: usize) -> Result<usize, Fault> {
    let from = at.checked_sub(distance).ok_or(Fault::Corrupt("a match precedes the start"))?;
    let room = output.len() - at;
    if len > room {
        return Err(Fault::Overlong);
    }
    if len <= STRIDE.min(distance) && room >= STRIDE {
        output.copy_within(from..from + STRIDE, at);
        return Ok(len);
    }
    // A match may overlap itself: what has been copied doubles the pattern at hand.
    let mut done = 0;
    while done < len {
        let step = (distance + done).min(len - done);
        output.copy_within(from..from + step, at + done);
        done += step;
    }
    Ok(len)
}
