//! Element types: how to draw one, how the file stores it, and what our walker should make of it.

use dumpview_formats::Value;
use fastrand::Rng;
use hdf5::datatype::{ByteOrder, IntegerLayout, StringPadding};
use hdf5::types::{FixedAscii, TypeDescriptor, VarLenArray, VarLenUnicode};
use hdf5::{Datatype, H5Type, Result};

use crate::{one_in, pick};

/// Which filters libhdf5 takes for a type.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Integer,
    Float,
    /// An integer of an unusual size or precision.
    OddInteger,
    Vax,
    Composite,
    /// It points into the global heap.
    Variable,
}

/// A type in memory. libhdf5 converts between it and the one in the file.
pub trait Sample: H5Type + Clone {
    fn draw(random: &mut Rng) -> Self;
    fn value(&self) -> Value;
    fn stored(_: &mut Rng) -> Result<(Datatype, Class)> {
        Ok((Datatype::from_type::<Self>()?, Class::Composite))
    }
}

/// Calls a generic function with a random [`Sample`] type.
#[macro_export]
macro_rules! with_any_type {
    ($random:expr, $function:ident($($argument:expr),*)) => {{
        use hdf5::types::{FixedAscii, VarLenArray, VarLenUnicode};
        use $crate::types::{Particle, Phase};
        match $random.u32(..16) {
            0..3 => $function::<i64>($($argument),*),
            3..6 => $function::<u64>($($argument),*),
            6..10 => $function::<f64>($($argument),*),
            10 => $function::<Phase>($($argument),*),
            11 => $function::<Particle>($($argument),*),
            12 => $function::<[[i16; 3]; 2]>($($argument),*),
            13 => $function::<FixedAscii<9>>($($argument),*),
            14 => $function::<VarLenUnicode>($($argument),*),
            _ => $function::<VarLenArray<i32>>($($argument),*),
        }
    }};
}

fn order(random: &mut Rng) -> ByteOrder {
    pick(random, &[ByteOrder::LittleEndian, ByteOrder::LittleEndian, ByteOrder::BigEndian])
}

fn integer(random: &mut Rng, signed: bool) -> Result<(Datatype, Class)> {
    let is_odd = one_in(random, 3);
    // Between types of one size, libhdf5 may only swap the bytes, and ignore the precision.
    let size = if is_odd { random.usize(1..8) } else { pick(random, &[1, 2, 4, 8]) };
    let precision = if is_odd { random.usize(2..=8 * size) } else { 8 * size };
    let layout = IntegerLayout::builder()
        .size(size as _)
        .signed(signed)
        .byte_order(order(random))
        .bit_precision(precision as _)
        .bit_offset(random.usize(..=8 * size - precision) as _)
        .build()?;
    let class = if is_odd { Class::OddInteger } else { Class::Integer };
    Ok((Datatype::from_integer_layout(&layout)?, class))
}

/// Mostly small, so that they fit narrow types and compress; libhdf5 clips the others.
fn unused_bits(random: &mut Rng) -> u32 {
    if one_in(random, 200) { random.u32(..64) } else { 57 }
}

impl Sample for i64 {
    fn draw(random: &mut Rng) -> Self {
        random.i64(..) >> unused_bits(random)
    }
    fn value(&self) -> Value {
        (*self).into()
    }
    fn stored(random: &mut Rng) -> Result<(Datatype, Class)> {
        integer(random, true)
    }
}

impl Sample for u64 {
    fn draw(random: &mut Rng) -> Self {
        random.u64(..) >> unused_bits(random)
    }
    fn value(&self) -> Value {
        (*self).into()
    }
    fn stored(random: &mut Rng) -> Result<(Datatype, Class)> {
        integer(random, false)
    }
}

impl Sample for f64 {
    fn draw(random: &mut Rng) -> Self {
        (random.f64() - 0.5) * pick(random, &[1e-3, 1.0, 1.0, 1e4])
    }
    fn value(&self) -> Value {
        (*self).into()
    }
    fn stored(random: &mut Rng) -> Result<(Datatype, Class)> {
        let ieee = match random.u32(..9) {
            0 => return Ok((Datatype::vax_f32()?, Class::Vax)),
            1..5 => Datatype::from_type::<f32>()?,
            _ => Datatype::from_type::<f64>()?,
        };
        Ok((ieee.with_byte_order(order(random))?, Class::Float))
    }
}

#[derive(H5Type, Clone, Copy, Debug)]
#[repr(i16)]
pub enum Phase {
    Solid = 0,
    Liquid = -3,
    Plasma = 700,
}

impl Sample for Phase {
    fn draw(random: &mut Rng) -> Self {
        pick(random, &[Phase::Solid, Phase::Liquid, Phase::Plasma])
    }
    fn value(&self) -> Value {
        format!("{self:?}").into()
    }
}

#[derive(H5Type, Clone)]
#[repr(C)]
pub struct Particle {
    species: u8,
    position: [f64; 3],
    phase: Phase,
    tag: FixedAscii<9>,
}

impl Sample for Particle {
    fn draw(random: &mut Rng) -> Self {
        let (species, position) = (random.u8(..), [(); 3].map(|()| f64::draw(random)));
        Particle { species, position, phase: Phase::draw(random), tag: Sample::draw(random) }
    }
    fn value(&self) -> Value {
        Value::Record(vec![
            ("species".into(), self.species.into()),
            ("position".into(), Value::list(self.position)),
            ("phase".into(), self.phase.value()),
            ("tag".into(), self.tag.value()),
        ])
    }
    fn stored(random: &mut Rng) -> Result<(Datatype, Class)> {
        let padded = Self::type_descriptor();
        let layout = pick(random, &[padded.to_packed_repr(), padded]);
        Ok((Datatype::from_descriptor(&layout)?, Class::Composite))
    }
}

impl Sample for [[i16; 3]; 2] {
    fn draw(random: &mut Rng) -> Self {
        [(); 2].map(|()| [(); 3].map(|()| random.i16(..)))
    }
    fn value(&self) -> Value {
        Value::list(self.map(Value::list))
    }
}

impl Sample for FixedAscii<9> {
    fn draw(random: &mut Rng) -> Self {
        let text: String = (0..random.usize(..=9)).map(|_| random.alphanumeric()).collect();
        FixedAscii::from_ascii(&text).unwrap()
    }
    fn value(&self) -> Value {
        self.as_str().into()
    }
    fn stored(random: &mut Rng) -> Result<(Datatype, Class)> {
        use StringPadding::{NullPadded, NullTerminated, SpacePadded};
        let string = Datatype::from_descriptor(&TypeDescriptor::FixedAscii(random.usize(2..=9)))?;
        let padding = pick(random, &[NullPadded, NullTerminated, SpacePadded]);
        Ok((string.with_string_padding(padding)?, Class::Composite))
    }
}

impl Sample for VarLenUnicode {
    fn draw(random: &mut Rng) -> Self {
        let len = if one_in(random, 300) { 5000 } else { random.usize(..12) };
        let text: String = (0..len).map(|_| pick(random, &['a', 'Z', ' ', 'ρ', '☉'])).collect();
        text.parse().unwrap()
    }
    fn value(&self) -> Value {
        self.as_str().into()
    }
    fn stored(_: &mut Rng) -> Result<(Datatype, Class)> {
        Ok((Datatype::from_type::<Self>()?, Class::Variable))
    }
}

impl Sample for VarLenArray<i32> {
    fn draw(random: &mut Rng) -> Self {
        VarLenArray::from_slice(&Vec::from_iter((0..random.usize(..6)).map(|_| random.i32(..))))
    }
    fn value(&self) -> Value {
        Value::list(self.iter().copied())
    }
    fn stored(_: &mut Rng) -> Result<(Datatype, Class)> {
        Ok((Datatype::from_type::<Self>()?, Class::Variable))
    }
}
