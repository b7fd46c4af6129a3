//! One cell of zfp. Floats share an exponent and become integers; a transform along each axis
//! makes most of those small; and they are stored a bit plane at a time, the highest first.

use std::num::Wrapping;

use super::order;
use super::stream::{Stream, WINDOW};

/// Of a 32-bit value only the lower half counts.
pub type Word = Wrapping<i64>;

/// What ends a cell, whichever comes first.
#[derive(Clone, Copy)]
pub struct Limits {
    /// A shorter cell is padded to this.
    pub min_bits: u32,
    pub max_bits: u32,
    /// The most bit planes.
    pub planes: u32,
    /// The lowest power of two that is kept. One below any double's asks for the reversible mode.
    pub min_exponent: i32,
}

impl Limits {
    /// zfp's defaults, which no cell reaches.
    pub const NONE: Self = Limits { min_bits: 1, max_bits: 16658, planes: 64, min_exponent: -1074 };
}

/// Decodes cells of values that have `WIDTH` bytes.
pub struct CellDecoder<const WIDTH: usize> {
    axes: usize,
    is_float: bool,
    limits: Limits,
    /// In the order of the stream, and in base -2.
    coefficients: Vec<u64>,
    words: Vec<Word>,
}

impl<const WIDTH: usize> CellDecoder<WIDTH> {
    const BITS: u32 = 8 * WIDTH as u32;
    const EXPONENT_BITS: u32 = if WIDTH == 4 { 8 } else { 11 };
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;

    pub fn new(axes: usize, is_float: bool, limits: Limits) -> Self {
        let len = 1 << (2 * axes);
        CellDecoder {
            axes,
            is_float,
            limits,
            coefficients: vec![0; len],
            words: vec![Wrapping(0); len],
        }
    }

    /// The bits of the values of the next cell, with the first axis fastest.
    pub fn decode(&mut self, stream: &mut Stream) -> &[Word] {
        let start = stream.position;
        if !self.is_float {
            self.read_integers(stream, start, self.limits.planes);
        } else if stream.take(1) == 0 {
            self.words.fill(Wrapping(0));
        } else if self.is_reversible() && stream.take(1) == 1 {
            self.read_integers(stream, start, self.limits.planes);
            self.restore_signs();
        } else {
            let exponent = stream.take(Self::EXPONENT_BITS) as i32 - Self::BIAS;
            let wanted = exponent - self.limits.min_exponent + 2 * self.axes as i32 + 2;
            self.read_integers(stream, start, self.limits.planes.min(wanted.max(0) as u32));
            self.scale(exponent);
        }
        stream.position = stream.position.max(start + u64::from(self.limits.min_bits));
        &self.words
    }

    fn is_reversible(&self) -> bool {
        self.limits.min_exponent < Limits::NONE.min_exponent
    }

    /// Reads the rest of a cell that began at `start`. A reversible one says how many planes it has.
    fn read_integers(&mut self, stream: &mut Stream, start: u64, planes: u32) {
        let planes =
            if self.is_reversible() { stream.take(Self::BITS.ilog2()) as u32 + 1 } else { planes };
        // To zfp, a limit that the cell has passed already is none.
        let end =
            Some(start + u64::from(self.limits.max_bits)).filter(|&end| end >= stream.position);
        self.read_planes(stream, planes, end.unwrap_or(u64::MAX));

        const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        for (&place, &coefficient) in order::of(self.axes).iter().zip(&self.coefficients) {
            self.words[usize::from(place)] =
                Wrapping((coefficient ^ ODD_BITS).wrapping_sub(ODD_BITS) as i64);
        }
        if self.is_reversible() {
            self.along_each_axis(sum_differences);
        } else {
            self.along_each_axis(Self::unlift);
        }
    }

    /// A plane has one bit for each coefficient up to the last that has shown a one so far. The
    /// ones after that are each announced by a one and the zeros that lead up to it.
    fn read_planes(&mut self, stream: &mut Stream, planes: u32, end: u64) {
        let coefficients = &mut self.coefficients[..];
        coefficients.fill(0);
        let mut significant = 0;
        for plane in (Self::BITS.saturating_sub(planes)..Self::BITS).rev() {
            if stream.position == end {
                return;
            }
            let plain = (end - stream.position).min(significant as u64) as usize;
            for batch in coefficients[..plain].chunks_mut(WINDOW as usize) {
                let bits = stream.take(batch.len() as u32);
                for (position, coefficient) in batch.iter_mut().enumerate() {
                    *coefficient |= (bits >> position & 1) << plane;
                }
            }
            while significant < coefficients.len() && stream.position < end && stream.take(1) == 1 {
                let before_last = (coefficients.len() - 1 - significant) as u64;
                significant += stream.unary(before_last.min(end - stream.position)) as usize;
                coefficients[significant] |= 1 << plane;
                significant += 1;
            }
        }
    }

    #[inline]
    fn along_each_axis(&mut self, transform: impl Fn([Word; 4]) -> [Word; 4]) {
        for stride in (0..self.axes).rev().map(|axis| 1 << (2 * axis)) {
            for slab in self.words.chunks_exact_mut(4 * stride) {
                for first in 0..stride {
                    let places = [first, first + stride, first + 2 * stride, first + 3 * stride];
                    let line = transform(places.map(|place| slab[place]));
                    places.into_iter().zip(line).for_each(|(place, word)| slab[place] = word);
                }
            }
        }
    }

    /// Undoes the lossy transform, in the steps whose rounding the format prescribes.
    #[inline]
    fn unlift([mean, slope, curve, ripple]: [Word; 4]) -> [Word; 4] {
        let half = |word: Word| Wrapping(Self::signed(word) >> 1);
        let apart = |middle: Word, offset: Word| (middle + offset, middle - offset);
        let slope = slope + half(ripple);
        let (inner_offset, outer_offset) = apart(ripple - half(slope), slope);
        let (inner, outer) = apart(mean, curve);
        let (second, third) = apart(inner, inner_offset);
        let (fourth, first) = apart(outer, outer_offset);
        [first, second, third, fourth]
    }

    #[inline]
    fn signed(word: Word) -> i64 {
        if WIDTH == 4 { (word.0 as i32).into() } else { word.0 }
    }

    /// Turns integers that are ordered as floats are into the bits of those floats.
    fn restore_signs(&mut self) {
        let magnitude = i64::MAX >> (64 - Self::BITS);
        self.words
            .iter_mut()
            .filter(|word| Self::signed(**word) < 0)
            .for_each(|word| *word ^= magnitude);
    }

    /// Turns integers into floats, of which the largest has this exponent.
    fn scale(&mut self, exponent: i32) {
        if self.is_reversible() && exponent == -Self::BIAS {
            return self.words.fill(Wrapping(0));
        }
        let unit = power_of_two(exponent - (Self::BITS as i32 - 2));
        for word in &mut self.words {
            word.0 = match WIDTH {
                4 => (unit as f32 * word.0 as i32 as f32).to_bits().into(),
                _ => (unit * word.0 as f64).to_bits() as i64,
            };
        }
    }
}

/// Undoes the reversible transform, which keeps a value and its first three differences.
#[inline]
fn sum_differences([value, first, second, third]: [Word; 4]) -> [Word; 4] {
    let three = Wrapping(3);
    [value, value + first, value + first + first + second, value + three * (first + second) + third]
}

/// Exact down to the smallest subnormal number, and zero below it.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(match exponent {
        -1022.. => ((exponent + 1023) as u64) << 52,
        -1074.. => 1 << (exponent + 1074),
        _ => 0,
    })
}
