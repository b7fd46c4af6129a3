//! Stored bytes seen as numbers, without copying where the processor can read them as they are.

use bytemuck::{Pod, Zeroable};

use crate::{ByteOrder, FloatBits, Number, NumberKind, Value};

/// Runs a loop compiled for the widest SIMD that this processor has. Mark the closure, and all
/// that it calls, `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// A number at any address: no format here aligns its data.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Unaligned<T>(T);

impl<T: Copy> Unaligned<T> {
    /// The number.
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

/// A number type of the processor.
pub trait Scalar: Pod + Default + PartialOrd + Into<Value> {
    /// The nearest double.
    fn to_f64(self) -> f64;
    /// The integer; a float is cut towards zero.
    fn to_i128(self) -> i128;
    /// The nearest number to a double.
    fn from_f64(value: f64) -> Self;
    /// The number that an integer is, if the type holds it.
    fn from_i128(value: i128) -> Self;
    /// Some numbers of this type.
    fn values(slice: &[Unaligned<Self>]) -> Values<'_>;
}

macro_rules! scalars {
    ($($variant:ident $type:ty),*) => {$(
        impl Scalar for $type {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn from_i128(value: i128) -> Self {
                value as Self
            }
            fn values(slice: &[Unaligned<Self>]) -> Values<'_> {
                Values::$variant(slice)
            }
        }
    )*};
}
scalars!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64);

/// Numbers in the processor's own form. [`crate::with_values`] runs generic code on any variant.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant is named after its type")]
pub enum Values<'a> {
    I8(&'a [Unaligned<i8>]),
    I16(&'a [Unaligned<i16>]),
    I32(&'a [Unaligned<i32>]),
    I64(&'a [Unaligned<i64>]),
    U8(&'a [Unaligned<u8>]),
    U16(&'a [Unaligned<u16>]),
    U32(&'a [Unaligned<u32>]),
    U64(&'a [Unaligned<u64>]),
    F32(&'a [Unaligned<f32>]),
    F64(&'a [Unaligned<f64>]),
}

/// Evaluates an expression with `$slice` bound to the `&[Unaligned<impl Scalar>]` in a [`Values`].
#[macro_export]
macro_rules! with_values {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::values::Values::I8($slice) => $body,
            $crate::values::Values::I16($slice) => $body,
            $crate::values::Values::I32($slice) => $body,
            $crate::values::Values::I64($slice) => $body,
            $crate::values::Values::U8($slice) => $body,
            $crate::values::Values::U16($slice) => $body,
            $crate::values::Values::U32($slice) => $body,
            $crate::values::Values::U64($slice) => $body,
            $crate::values::Values::F32($slice) => $body,
            $crate::values::Values::F64($slice) => $body,
        }
    };
}

/// Room for numbers that have to be converted, kept from one call to the next.
#[derive(Default)]
pub struct Scratch(Vec<u8>);

const NATIVE_ORDER: ByteOrder =
    if cfg!(target_endian = "little") { ByteOrder::Little } else { ByteOrder::Big };

impl<'a> Values<'a> {
    /// Sees `bytes` as numbers. Those of a rare type are widened to 64 bits in `scratch`.
    pub fn of(number: Number, bytes: &'a [u8], scratch: &'a mut Scratch) -> Self {
        let size = usize::from(number.size.max(1));
        let bytes = &bytes[..bytes.len() - bytes.len() % size];
        let Some(cast) = native_cast(number) else { return widen(number, bytes, &mut scratch.0) };
        if number.order == NATIVE_ORDER || size == 1 {
            return cast(bytes);
        }
        scratch.0.clear();
        scratch.0.extend_from_slice(bytes);
        match size {
            2 => swap_bytes(&mut scratch.0, u16::swap_bytes),
            4 => swap_bytes(&mut scratch.0, u32::swap_bytes),
            _ => swap_bytes(&mut scratch.0, u64::swap_bytes),
        }
        cast(&scratch.0)
    }

    /// How many numbers there are.
    pub fn len(self) -> usize {
        with_values!(self, slice => slice.len())
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The numbers at these positions.
    pub fn part(self, positions: std::ops::Range<usize>) -> Self {
        with_values!(self, slice => Scalar::values(&slice[positions]))
    }

    /// The number at a position, exactly.
    pub fn value(self, position: usize) -> Value {
        with_values!(self, slice => slice[position].get().into())
    }

    /// The number at a position, as the nearest double.
    #[inline]
    pub fn float(self, position: usize) -> f64 {
        with_values!(self, slice => slice[position].get().to_f64())
    }

    /// The number at a position, as an integer.
    #[inline]
    pub fn integer(self, position: usize) -> i128 {
        with_values!(self, slice => slice[position].get().to_i128())
    }
}

fn native_cast<'a>(number: Number) -> Option<fn(&'a [u8]) -> Values<'a>> {
    use bytemuck::cast_slice as cast;
    if number.order == ByteOrder::Vax {
        return None;
    }
    Some(match (number.kind, number.size) {
        (NumberKind::Float(FloatBits::SINGLE), 4) => |bytes| Values::F32(cast(bytes)),
        (NumberKind::Float(FloatBits::DOUBLE), 8) => |bytes| Values::F64(cast(bytes)),
        (NumberKind::Integer { signed, at: 0, bits }, size) => match (signed, bits, size) {
            (true, 8, 1) => |bytes| Values::I8(cast(bytes)),
            (true, 16, 2) => |bytes| Values::I16(cast(bytes)),
            (true, 32, 4) => |bytes| Values::I32(cast(bytes)),
            (true, 64, 8) => |bytes| Values::I64(cast(bytes)),
            (false, 8, 1) => |bytes| Values::U8(cast(bytes)),
            (false, 16, 2) => |bytes| Values::U16(cast(bytes)),
            (false, 32, 4) => |bytes| Values::U32(cast(bytes)),
            (false, 64, 8) => |bytes| Values::U64(cast(bytes)),
            _ => return None,
        },
        _ => return None,
    })
}

fn swap_bytes<T: Pod>(bytes: &mut [u8], swap: impl Fn(T) -> T) {
    let words: &mut [Unaligned<T>] = bytemuck::cast_slice_mut(bytes);
    vectorised(
        #[inline(always)]
        || words.iter_mut().for_each(|word| *word = Unaligned(swap(word.get()))),
    );
}

fn widen<'a>(number: Number, bytes: &[u8], wide: &'a mut Vec<u8>) -> Values<'a> {
    let values = bytes.chunks_exact(number.size.max(1).into()).map(|stored| number.value(stored));
    wide.clear();
    match number.kind {
        NumberKind::Integer { signed, bits: ..=64, .. } => {
            for value in values {
                let Value::Int(integer) = value else { continue };
                wide.extend((integer as u64).to_ne_bytes());
            }
            let wide = &wide[..];
            if signed {
                Values::I64(bytemuck::cast_slice(wide))
            } else {
                Values::U64(bytemuck::cast_slice(wide))
            }
        }
        _ => {
            wide.extend(values.filter_map(|value| value.as_f64()).flat_map(f64::to_ne_bytes));
            Values::F64(bytemuck::cast_slice(wide))
        }
    }
}
