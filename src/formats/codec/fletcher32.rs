//! The fletcher32 filter: the data, then two running sums of its big-endian 16-bit words.

use super::stage::{ENDS_EARLY, Fault, Undone};
use crate::values::vectorised;

/// The bytes that the checksum takes.
pub const SIZE: usize = 4;

const LANES: usize = 32;
/// How many words a lane can add up before its second sum outgrows 32 bits.
const STEPS: usize = 360;

pub fn undo(input: &[u8]) -> Result<Undone, Fault> {
    let (data, stored) = input.split_last_chunk::<SIZE>().ok_or(ENDS_EARLY)?;
    let [a, b, c, d] = checksum(data).to_le_bytes();
    // libhdf5 before 1.6.3 stored each half with its bytes swapped.
    if [[a, b, c, d], [b, a, d, c]].contains(stored) {
        Ok(Undone::InPlace(data.len()))
    } else {
        Err(Fault::Checksum)
    }
}

pub fn checksum(data: &[u8]) -> u32 {
    let (rows, rest) = data.as_chunks::<{ 2 * LANES }>();
    let (mut first, mut second) = (0, 0);
    for rows in rows.chunks(STEPS) {
        let (firsts, seconds) = vectorised(
            #[inline(always)]
            || lane_sums(rows),
        );
        second += first * (rows.len() * LANES) as u64;
        for lane in 0..LANES {
            first += u64::from(firsts[lane]);
            second += LANES as u64 * u64::from(seconds[lane]);
            second -= lane as u64 * u64::from(firsts[lane]);
        }
        (first, second) = (fold(first), fold(second));
    }
    for word in rest.chunks(2) {
        first += u64::from(u16::from_le_bytes([word[0], *word.get(1).unwrap_or(&0)]));
        second += first;
    }
    // Modulo 65,535, swapping the bytes of every word swaps those of the sums.
    let big_endian = |sum| u32::from((fold(sum) as u16).swap_bytes());
    big_endian(second) << 16 | big_endian(first)
}

/// Both sums of each column of little-endian words. They cannot overflow, and a check for that
/// would keep the loop from being vectorised.
#[inline(always)]
fn lane_sums(rows: &[[u8; 2 * LANES]]) -> ([u32; LANES], [u32; LANES]) {
    let (mut firsts, mut seconds) = ([0u32; LANES], [0u32; LANES]);
    for row in rows {
        let words: [u16; LANES] = bytemuck::cast(*row);
        for lane in 0..LANES {
            firsts[lane] = firsts[lane].wrapping_add(u32::from(u16::from_le(words[lane])));
            seconds[lane] = seconds[lane].wrapping_add(firsts[lane]);
        }
    }
    (firsts, seconds)
}

/// Reduces with end-around carry, so that only 0 gives 0.
fn fold(sum: u64) -> u64 {
    sum.checked_sub(1).map_or(0, |below| below % 0xffff + 1)
}
