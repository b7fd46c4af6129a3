use serde::{Deserialize, Serialize};

use crate::Value;

/// The order of a number's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
    /// Little-endian 16-bit words, most significant word first.
    Vax,
}

/// Where the parts of a floating-point number lie, in bits from the least significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatBits {
    /// Position of the sign.
    pub sign_at: u8,
    /// Position of the exponent.
    pub exponent_at: u8,
    /// Width of the exponent.
    pub exponent_bits: u8,
    /// Position of the mantissa.
    pub mantissa_at: u8,
    /// Width of the mantissa.
    pub mantissa_bits: u8,
    /// What the stored exponent is too large by.
    pub bias: u32,
    /// Whether the leading 1 of the mantissa is left out, as IEEE 754 does and x87 does not.
    pub implied_one: bool,
}

impl FloatBits {
    /// IEEE 754 binary16.
    pub const HALF: Self = Self::ieee(5, 10);
    /// The upper half of a binary32.
    pub const BFLOAT16: Self = Self::ieee(8, 7);
    /// IEEE 754 binary32.
    pub const SINGLE: Self = Self::ieee(8, 23);
    /// IEEE 754 binary64.
    pub const DOUBLE: Self = Self::ieee(11, 52);
    /// IEEE 754 binary128.
    pub const QUAD: Self = Self::ieee(15, 112);
    /// The 80-bit `long double` of x86.
    pub const X87: Self = FloatBits { implied_one: false, ..Self::ieee(15, 64) };

    const fn ieee(exponent_bits: u8, mantissa_bits: u8) -> Self {
        FloatBits {
            sign_at: exponent_bits + mantissa_bits,
            exponent_at: mantissa_bits,
            exponent_bits,
            mantissa_at: 0,
            mantissa_bits,
            bias: (1 << (exponent_bits - 1)) - 1,
            implied_one: true,
        }
    }

    /// The nearest double. A finite number beyond its range stays finite, as the largest one.
    fn decode(self, bits: u128) -> f64 {
        let exponent = field(bits, self.exponent_at.into(), self.exponent_bits.into());
        let mantissa = field(bits, self.mantissa_at.into(), self.mantissa_bits.into());
        let fraction_bits =
            u32::from(self.mantissa_bits).saturating_sub((!self.implied_one).into());
        let magnitude = if exponent == field(u128::MAX, 0, self.exponent_bits.into()) {
            if field(mantissa, 0, fraction_bits) == 0 { f64::INFINITY } else { f64::NAN }
        } else {
            let leading = u128::from(self.implied_one && exponent != 0);
            let significand = mantissa | leading.unbounded_shl(fraction_bits);
            let exponent = exponent.clamp(1, 1 << 40) as i64;
            let power = exponent - i64::from(self.bias) - i64::from(fraction_bits);
            // In two steps, because one factor alone can leave the range of a double.
            let power = power.clamp(-2000, 2000) as i32;
            let (half, rest) = (2f64.powi(power / 2), 2f64.powi(power - power / 2));
            (significand as f64 * half * rest).min(f64::MAX)
        };
        if field(bits, self.sign_at.into(), 1) == 1 { -magnitude } else { magnitude }
    }

    /// The nearest such number; infinity beyond its range.
    fn encode(self, value: f64) -> u128 {
        match self {
            Self::DOUBLE => return value.to_bits().into(),
            Self::SINGLE => return (value as f32).to_bits().into(),
            _ => {}
        }
        let fraction_bits = i64::from(self.mantissa_bits) - i64::from(!self.implied_one);
        let one = 1u128.unbounded_shl(fraction_bits as u32);
        let top = field(u128::MAX, 0, self.exponent_bits.into());
        let power = field(value.to_bits().into(), 52, 11) as i64 - 1023;
        let exponent = (power + i64::from(self.bias)).max(1);
        let scale = (fraction_bits + i64::from(self.bias) - exponent).clamp(-2000, 2000) as i32;
        let scaled = value.abs() * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2);
        let (exponent, significand) = match scaled.round_ties_even() as u128 {
            _ if value.is_nan() => (top, one | one >> 1),
            _ if value.is_infinite() => (top, one),
            rounded if rounded < one => (0, rounded),
            rounded if rounded / 2 >= one => (exponent as u128 + 1, one),
            rounded => (exponent as u128, rounded),
        };
        let significand = if exponent >= top && !value.is_nan() { one } else { significand };
        field(significand, 0, self.mantissa_bits.into()).unbounded_shl(self.mantissa_at.into())
            | exponent.min(top).unbounded_shl(self.exponent_at.into())
            | u128::from(value.is_sign_negative()).unbounded_shl(self.sign_at.into())
    }
}

fn field(bits: u128, at: u32, width: u32) -> u128 {
    bits.unbounded_shr(at) & !u128::MAX.unbounded_shl(width)
}

/// How the bits of a number are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NumberKind {
    /// An integer, in two's complement if signed.
    Integer {
        /// Whether it can be negative.
        signed: bool,
        /// Position of its least significant bit.
        at: u8,
        /// How many bits it has.
        bits: u8,
    },
    /// A floating-point number.
    Float(FloatBits),
}

/// A stored integer or floating-point type of 1 to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Number {
    /// Bytes per number, padding included.
    pub size: u8,
    /// The order of those bytes.
    pub order: ByteOrder,
    /// What their bits mean.
    pub kind: NumberKind,
}

impl Number {
    /// The largest size that can be decoded.
    pub const MAX_SIZE: u8 = 16;
    /// A little-endian IEEE single.
    pub const F32: Self = Self::float(4, FloatBits::SINGLE);
    /// A little-endian IEEE double.
    pub const F64: Self = Self::float(8, FloatBits::DOUBLE);

    /// A little-endian signed integer that fills its bytes.
    pub const fn signed(size: u8) -> Self {
        let kind = NumberKind::Integer { signed: true, at: 0, bits: 8 * size };
        Number { size, order: ByteOrder::Little, kind }
    }

    /// A little-endian unsigned integer that fills its bytes.
    pub const fn unsigned(size: u8) -> Self {
        let kind = NumberKind::Integer { signed: false, at: 0, bits: 8 * size };
        Number { size, order: ByteOrder::Little, kind }
    }

    /// A little-endian floating-point number.
    pub const fn float(size: u8, bits: FloatBits) -> Self {
        Number { size, order: ByteOrder::Little, kind: NumberKind::Float(bits) }
    }

    /// The same number in another byte order.
    pub const fn in_order(self, order: ByteOrder) -> Self {
        Number { order, ..self }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self.kind, NumberKind::Float(_))
    }

    /// Whether a 64-bit integer or a double holds every such number exactly.
    pub fn fits_64_bits(self) -> bool {
        match self.kind {
            NumberKind::Integer { bits, .. } => bits <= 64,
            NumberKind::Float(layout) => layout.exponent_bits <= 11 && layout.mantissa_bits <= 52,
        }
    }

    /// A short name: `f64`, `u8`, `f80`, `i32be`.
    pub fn name(self) -> String {
        let name = match self.kind {
            NumberKind::Integer { signed: true, bits, .. } => format!("i{bits}"),
            NumberKind::Integer { signed: false, bits, .. } => format!("u{bits}"),
            NumberKind::Float(FloatBits::BFLOAT16) => "bf16".into(),
            NumberKind::Float(FloatBits { exponent_bits, mantissa_bits, .. }) => {
                format!("f{}", 1 + u32::from(exponent_bits) + u32::from(mantissa_bits))
            }
        };
        match self.order {
            ByteOrder::Big if self.size > 1 => name + "be",
            ByteOrder::Vax => name + "vax",
            _ => name,
        }
    }

    /// The type as a Python literal for a `.npy` header, if NumPy has it.
    pub fn numpy(self) -> Option<String> {
        let letter = match (self.kind, self.size) {
            (NumberKind::Integer { signed, at: 0, bits }, 1 | 2 | 4 | 8)
                if bits == 8 * self.size =>
            {
                if signed {
                    'i'
                } else {
                    'u'
                }
            }
            (NumberKind::Float(FloatBits::HALF), 2)
            | (NumberKind::Float(FloatBits::SINGLE), 4)
            | (NumberKind::Float(FloatBits::DOUBLE), 8) => 'f',
            // NumPy's 16-byte float is the machine's `long double`.
            (NumberKind::Float(FloatBits::X87), 16) if cfg!(target_arch = "x86_64") => 'f',
            _ => return None,
        };
        let order = match self.order {
            _ if self.size == 1 => '|',
            ByteOrder::Little => '<',
            ByteOrder::Big => '>',
            ByteOrder::Vax => return None,
        };
        Some(format!("'{order}{letter}{}'", self.size))
    }

    /// Decodes the number that `bytes` starts with; missing bytes count as zero.
    pub fn value(self, bytes: &[u8]) -> Value {
        match self.kind {
            NumberKind::Float(layout) => Value::Float(layout.decode(self.bits(bytes))),
            NumberKind::Integer { signed, at, bits } => {
                let raw = field(self.bits(bytes), at.into(), bits.into());
                let spare = 128u32.saturating_sub(bits.into());
                if signed {
                    Value::Int((raw.unbounded_shl(spare) as i128).unbounded_shr(spare))
                } else {
                    raw.try_into().map_or(Value::Float(raw as f64), Value::Int)
                }
            }
        }
    }

    /// Numbers of another type as numbers of this one, by the rules of libhdf5: an integer drops any
    /// fraction, stops at the ends of its range, and has the lower end for NaN.
    pub(crate) fn convert(self, from: Number, old: &[u8], new: &mut [u8]) {
        let size = usize::from(self.size.clamp(1, Self::MAX_SIZE));
        for (old, new) in old.chunks_exact(from.size.max(1).into()).zip(new.chunks_exact_mut(size))
        {
            let bits = match self.kind == from.kind {
                true => from.bits(old),
                false => self.encode(&from.value(old)),
            };
            new.copy_from_slice(&bits.to_le_bytes()[..size]);
            self.reorder(new);
        }
    }

    fn encode(self, value: &Value) -> u128 {
        let float = value.as_f64().unwrap_or_default();
        match self.kind {
            NumberKind::Float(layout) => layout.encode(float),
            NumberKind::Integer { signed, at, bits } => {
                let width = u32::from(bits).saturating_sub(signed.into()).min(127);
                let most = field(u128::MAX, 0, width) as i128;
                let whole = match *value {
                    Value::Int(whole) => whole,
                    _ if float.is_nan() => i128::MIN,
                    _ => float as i128,
                };
                let whole = whole.clamp(if signed { !most } else { 0 }, most);
                field(whole as u128, 0, bits.into()).unbounded_shl(at.into())
            }
        }
    }

    /// Turns stored bytes into little-endian ones, or back.
    fn reorder(self, bytes: &mut [u8]) {
        if self.order != ByteOrder::Little {
            bytes.reverse();
        }
        if self.order == ByteOrder::Vax {
            bytes.chunks_exact_mut(2).for_each(<[u8]>::reverse);
        }
    }

    fn bits(self, bytes: &[u8]) -> u128 {
        let mut little = [0; 16];
        let stored = &mut little[..self.size.min(Self::MAX_SIZE).into()];
        stored.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        self.reorder(stored);
        u128::from_le_bytes(little)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_decode_as_the_processor_reads_them() {
        for double in [0.0, -1.5, 0.1, f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::NEG_INFINITY] {
            assert_eq!(Number::F64.value(&double.to_le_bytes()), Value::Float(double));
            let big = Number::F32.in_order(ByteOrder::Big);
            assert_eq!(big.value(&(double as f32).to_be_bytes()), Value::from(double as f32));
        }
    }

    #[test]
    fn rare_floats_decode() {
        let half = Number::float(2, FloatBits::HALF);
        assert_eq!(half.value(&0x7bffu16.to_le_bytes()), Value::Float(65504.0));
        assert!(half.value(&0x7e00u16.to_le_bytes()).as_f64().unwrap().is_nan());
        let x87 = |bits: u128| Number::float(16, FloatBits::X87).value(&bits.to_le_bytes());
        assert_eq!(x87(0xdead_bfff_c000_0000_0000_0000), Value::Float(-1.5));
        assert_eq!(x87(0x7fff_8000_0000_0000_0000), Value::Float(f64::INFINITY));
        assert_eq!(x87(0x7ffe_ffff_ffff_ffff_ffff), Value::Float(f64::MAX));
    }

    #[test]
    fn integers_keep_their_sign_and_skip_their_padding() {
        assert_eq!(Number::signed(3).value(&[0xfe, 0xff, 0xff]), Value::Int(-2));
        assert_eq!(Number::unsigned(8).value(&[0xff; 8]), Value::from(u64::MAX));
        let kind = NumberKind::Integer { signed: true, at: 4, bits: 4 };
        assert_eq!(Number { kind, ..Number::signed(2) }.value(&[0xe5, 0x55]), Value::Int(-2));
    }
}
