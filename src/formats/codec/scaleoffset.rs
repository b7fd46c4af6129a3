//! The scaleoffset filter: a chunk's minimum, then each value's distance from it in as few bits
//! as the chunk needs. Floats are first rounded to a number of decimal places.

use super::bits::Bits;
use super::stage::{Fault, Input, ODD_PARAMETERS, Output, Undone};

const DECIMAL_SCALING: u32 = 0;
const NO_SCALING: u32 = 2;
const INTEGER: u32 = 0;
const FLOAT: u32 = 1;

struct Packing {
    is_float: bool,
    /// Decimal places for floats; for integers, the bits per value if the writer fixed them.
    factor: i32,
    count: u64,
    width: usize,
    big_endian: bool,
    /// The bits of the fill value, which a code of all ones stands for.
    fill: Option<u64>,
}

pub fn undo(parameters: &[u32], input: &[u8], output: Output) -> Result<Undone, Fault> {
    let packing = Packing::described_by(parameters).ok_or(ODD_PARAMETERS)?;
    if !packing.is_float && packing.factor == 8 * packing.width as i32 {
        return Ok(Undone::InPlace(input.len()));
    }
    let mut input = Input(input);
    let (code_bits, minimum_size) = (input.u32_le()?, input.byte()?);
    let minimum = u128::from_le_bytes(input.array()?) as u64;
    if code_bits > 8 * packing.width || !matches!(minimum_size, 4 | 8 | 16) {
        return Err(Fault::Corrupt("its header is malformed"));
    }
    let minimum = if minimum_size == 4 { minimum & u64::from(u32::MAX) } else { minimum };
    Bits::new(input.0).check(packing.count * code_bits as u64)?;
    let output = output.exactly(packing.count * packing.width as u64)?;
    if code_bits == 8 * packing.width {
        output.copy_from_slice(input.bytes(output.len())?);
    } else {
        packing.restore(Codes { bits: Bits::new(input.0), len: code_bits as u32 }, minimum, output);
    }
    if packing.big_endian {
        output.chunks_exact_mut(packing.width).for_each(<[u8]>::reverse);
    }
    Ok(Undone::Written(output.len()))
}

/// Whether libhdf5 fails on parameters that [`undo`] does not need.
pub fn is_refused(parameters: &[u32]) -> bool {
    let Ok([_, bits, _, class, width, signed, ..]) = <[u32; 20]>::try_from(parameters) else {
        return true;
    };
    class == INTEGER && (signed > 1 || i64::from(bits as i32) > 8 * i64::from(width))
}

struct Codes<'a> {
    bits: Bits<'a>,
    /// Bits per code; less than 64.
    len: u32,
}

impl Packing {
    fn described_by(parameters: &[u32]) -> Option<Self> {
        let (&[scaling, factor, count, class, width, _signed, order, has_fill], fill_words) =
            parameters.split_first_chunk()?;
        let is_float = match (class, scaling, width, order) {
            (INTEGER, NO_SCALING, 1 | 2 | 4 | 8, 0 | 1) => false,
            (FLOAT, DECIMAL_SCALING, 4 | 8, 0 | 1) => true,
            _ => return None,
        };
        let width = width as usize;
        let fill = if has_fill == 1 {
            let words = fill_words.get(..width.div_ceil(4))?;
            Some(words.iter().rfold(0, |high, low| high << 32 | u64::from(*low)))
        } else {
            None
        };
        let (factor, count) = (factor as i32, count.into());
        Some(Packing { is_float, factor, count, width, big_endian: order == 1, fill })
    }

    /// Writes little-endian values. Floats are worked out in their own precision, as libhdf5 does.
    fn restore(&self, codes: Codes, minimum: u64, output: &mut [u8]) {
        let integer = |code: u64| code.wrapping_add(minimum);
        match (self.is_float, self.width) {
            (true, 4) => {
                let (scale, least) =
                    (10f32.powf(self.factor as f32), f32::from_bits(minimum as u32));
                self.write::<4>(codes, output, |code| {
                    (code as f32 / scale + least).to_bits().into()
                });
            }
            (true, _) => {
                let (scale, least) = (10f64.powf(self.factor.into()), f64::from_bits(minimum));
                self.write::<8>(codes, output, |code| (code as f64 / scale + least).to_bits());
            }
            (false, 1) => self.write::<1>(codes, output, integer),
            (false, 2) => self.write::<2>(codes, output, integer),
            (false, 4) => self.write::<4>(codes, output, integer),
            (false, _) => self.write::<8>(codes, output, integer),
        }
    }

    fn write<const WIDTH: usize>(
        &self,
        mut codes: Codes,
        output: &mut [u8],
        value_of: impl Fn(u64) -> u64,
    ) {
        let all_ones = (1 << codes.len) - 1;
        for element in output.as_chunks_mut::<WIDTH>().0 {
            let code = codes.bits.take(codes.len);
            let value = self.fill.filter(|_| code == all_ones).unwrap_or_else(|| value_of(code));
            element.copy_from_slice(&value.to_le_bytes()[..WIDTH]);
        }
    }
}
