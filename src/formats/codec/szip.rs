//! The szip filter: the decoded size, then the adaptive Rice code of CCSDS 121.0-B.
//!
//! Samples come in scan lines, each padded to whole blocks, and each block picks its own code.
//! With prediction, a line begins with a plain sample and goes on in differences.

use super::bits::Bits;
use super::shuffle::unshuffle;
use super::stage::{Buffer, Fault, Input, ODD_PARAMETERS, Output};

const BIG_ENDIAN: u32 = 16;
const PREDICTED: u32 = 32;
const HEADERLESS: u32 = 128;

/// Runs of zero blocks do not cross a multiple of this many blocks.
const SEGMENT: usize = 64;
/// A segment of the largest blocks takes more than a byte.
const EXPANSION: usize = SEGMENT * 64 * 4;
const OUT_OF_RANGE: Fault = Fault::Corrupt("a sample is out of range");

struct Coding {
    sample_bits: u32,
    block_len: usize,
    line_len: usize,
    predicted: bool,
    big_endian: bool,
}

pub fn undo(
    parameters: &[u32],
    input: &[u8],
    output: Output,
    shuffled: &mut Buffer,
) -> Result<usize, Fault> {
    let &[options, block_len @ 2..=64, pixel_bits @ (1..=32 | 64), line_len @ 1..=65536] =
        parameters
    else {
        return Err(ODD_PARAMETERS);
    };
    if options & HEADERLESS == 0 || block_len % 2 == 1 {
        return Err(ODD_PARAMETERS);
    }
    // Pixels of 32 and 64 bits are shuffled, and coded as bytes.
    let is_shuffled = pixel_bits >= 32;
    let coding = Coding {
        sample_bits: if is_shuffled { 8 } else { pixel_bits },
        block_len: block_len as usize,
        line_len: line_len as usize,
        predicted: options & PREDICTED != 0,
        big_endian: options & BIG_ENDIAN != 0,
    };
    let mut input = Input(input);
    let output = output.for_claim(input.u32_le()? as u64, input.0, EXPANSION)?;
    if is_shuffled {
        let shuffled = shuffled.room(output.len())?;
        coding.decode::<1>(input.0, shuffled)?;
        unshuffle(pixel_bits as usize / 8, shuffled, output);
    } else {
        match pixel_bits {
            ..=8 => coding.decode::<1>(input.0, output)?,
            9..=16 => coding.decode::<2>(input.0, output)?,
            _ => coding.decode::<4>(input.0, output)?,
        }
    }
    Ok(output.len())
}

impl Coding {
    fn decode<const WIDTH: usize>(&self, input: &[u8], output: &mut [u8]) -> Result<(), Fault> {
        let (samples, []) = output.as_chunks_mut::<WIDTH>() else {
            return Err(Fault::Variant("of data that is not whole samples"));
        };
        let mut bits = Bits::new(input);
        let mut codes = vec![0; self.line_len.next_multiple_of(self.block_len)];
        for line in samples.chunks_mut(self.line_len) {
            let mut done = 0;
            while done < line.len() {
                done += self.read_blocks(&mut bits, &mut codes[done..], done / self.block_len)?;
            }
            bits.check(0)?;
            let codes = &mut codes[..line.len()];
            if codes.iter().fold(0, |all, code| all | code) >> self.sample_bits != 0 {
                return Err(OUT_OF_RANGE);
            }
            if self.predicted {
                self.add_up(codes);
            }
            for (sample, code) in line.iter_mut().zip(codes) {
                sample.copy_from_slice(&code.to_le_bytes()[..WIDTH]);
                if self.big_endian {
                    sample.reverse();
                }
            }
        }
        Ok(())
    }

    /// Reads block `number` of a line, or a run of zero blocks from it on, into the start of
    /// `rest`. Returns the number of samples.
    fn read_blocks(
        &self,
        bits: &mut Bits,
        rest: &mut [u64],
        number: usize,
    ) -> Result<usize, Fault> {
        let option_bits = self.sample_bits.next_power_of_two().ilog2().max(3);
        let option = bits.take(option_bits) as u32;
        let in_pairs = option == 0 && bits.take(1) == 1;
        let first = usize::from(self.predicted && number == 0);
        if first == 1 {
            rest[0] = bits.take(self.sample_bits);
        }
        let codes = &mut rest[first..self.block_len];
        if in_pairs {
            read_pairs(bits, codes)?;
        } else if option == 0 {
            let len = self.zero_run(bits.unary()?, number, rest.len())?;
            rest[first..len].fill(0);
            return Ok(len);
        } else if option == (1 << option_bits) - 1 {
            codes.fill_with(|| bits.take(self.sample_bits));
        } else {
            read_split(bits, codes, option - 1)?;
        }
        Ok(self.block_len)
    }

    /// The samples in a run of zero blocks, when `left` remain in the line.
    fn zero_run(&self, code: u64, number: usize, left: usize) -> Result<usize, Fault> {
        let blocks = match code {
            ..4 => code + 1,
            4 => return Ok(left.min((SEGMENT - number % SEGMENT) * self.block_len)),
            _ => code,
        };
        if blocks > SEGMENT.min(left / self.block_len) as u64 {
            return Err(Fault::Corrupt("a run of zeros is too long"));
        }
        Ok(blocks as usize * self.block_len)
    }

    /// Turns differences into samples. Codes alternate down and up from the previous sample for
    /// as long as both are in range, and then go on in the one direction that is.
    fn add_up(&self, codes: &mut [u64]) {
        let largest = (1 << self.sample_bits) - 1;
        let mut previous = codes[0];
        for code in &mut codes[1..] {
            let headroom = largest - previous;
            let near = previous.wrapping_add(*code >> 1 ^ (*code & 1).wrapping_neg());
            let far = if previous < headroom { *code } else { largest - *code };
            previous = if *code <= 2 * previous.min(headroom) { near } else { far };
            *code = previous;
        }
    }
}

/// The high parts of all samples in unary, then their low bits.
fn read_split(bits: &mut Bits, codes: &mut [u64], low_bits: u32) -> Result<(), Fault> {
    for code in codes.iter_mut() {
        *code = bits.unary()?.min(u32::MAX.into()) << low_bits;
    }
    if low_bits > 0 {
        codes.iter_mut().for_each(|code| *code |= bits.take(low_bits));
    }
    Ok(())
}

/// Each pair of samples as its place along the diagonals of a table, in unary. After a plain
/// sample, the first pair has only its second half.
fn read_pairs(bits: &mut Bits, codes: &mut [u64]) -> Result<(), Fault> {
    for pair in codes.rchunks_mut(2).rev() {
        let (mut sum, mut second) = (0, bits.unary()?);
        while second > sum {
            sum += 1;
            second -= sum;
        }
        pair.copy_from_slice(&[sum - second, second][2 - pair.len()..]);
    }
    Ok(())
}
