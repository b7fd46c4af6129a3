//! The datatype message, in all its classes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dataspace::MAX_RANK;
use crate::hdf5::disk::cursor::{Cursor, lossy, width_for};
use crate::hdf5::fault::{Cause, Read};
use crate::hdf5::probe::{MAX_STRUCTURE_SIZE, too_large};
use crate::{ByteOrder, Dims, FloatBits, Number, NumberKind, text, volume};

const MAX_NESTING: u32 = 32;
const CLASS_NAMES: [&str; 12] = [
    "fixed-point",
    "floating-point",
    "time",
    "string",
    "bit field",
    "opaque",
    "compound",
    "reference",
    "enumerated",
    "variable-length",
    "array",
    "complex",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Datatype {
    /// Bytes per element in the file; at least 1.
    pub size: u64,
    pub class: Class,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Class {
    Number(Number),
    /// An integer or floating-point number of more than 16 bytes.
    Wide {
        is_float: bool,
    },
    Bitfield(Number),
    Time(Number),
    String {
        space_padded: bool,
    },
    Opaque,
    Compound(Vec<Member>),
    Reference(Reference),
    Enum {
        base: Box<Datatype>,
        members: Vec<(String, Vec<u8>)>,
    },
    /// A variable-length sequence, which lies in the global heap.
    Sequence(Box<Datatype>),
    /// A variable-length string, which lies in the global heap.
    Text,
    Array {
        dims: Dims,
        base: Box<Datatype>,
    },
    Complex(Box<Datatype>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reference {
    /// The address of an object header.
    Object,
    /// A global heap object that holds such an address and a selection.
    Region,
    /// The form of HDF5 1.12, in which each element says what kind it is.
    Tagged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub datatype: Datatype,
}

/// The fields that all classes begin with.
#[derive(Clone, Copy)]
struct Start {
    version: u8,
    bits: u64,
    size: u64,
    depth: u32,
}

impl Datatype {
    pub fn read(body: &mut Cursor) -> Read<Self> {
        read_nested(body, 0)
    }

    /// Whether this type, or any within it, satisfies the test.
    pub fn any(&self, test: &impl Fn(&Class) -> bool) -> bool {
        test(&self.class)
            || match &self.class {
                Class::Compound(members) => members.iter().any(|member| member.datatype.any(test)),
                Class::Sequence(base) | Class::Array { base, .. } | Class::Complex(base) => {
                    base.any(test)
                }
                _ => false,
            }
    }

    /// Whether its elements point into the global heap.
    pub fn uses_heap(&self) -> bool {
        use Reference::{Region, Tagged};
        self.any(&|class| {
            matches!(class, Class::Sequence(_) | Class::Text | Class::Reference(Region | Tagged))
        })
    }
}

fn read_nested(body: &mut Cursor, depth: u32) -> Read<Datatype> {
    if depth > MAX_NESTING {
        let complaint = format!("nests deeper than the limit of {MAX_NESTING}");
        return Err(body.fault(Cause::Unsupported, complaint));
    }
    let first = body.field("class and version", 1, |byte| {
        let class = CLASS_NAMES.get(usize::from(byte[0] & 15)).unwrap_or(&"unknown");
        format!("{class}, version {}", byte[0] >> 4).into()
    })?[0];
    let (class, version) = (first & 15, first >> 4);
    if !(1..=5).contains(&version) || usize::from(class) >= CLASS_NAMES.len() {
        return Err(body.fault(Cause::Unknown, format!("has class {class} of version {version}")));
    }
    let (bits, size) = (body.uint("class bit field", 3)?, body.uint("size", 4)?);
    body.ensure(size > 0, || "has elements of 0 bytes")?;
    let start = Start { version, bits, size, depth };
    let class = match class {
        0 => read_integer(body, start)?.map_or(Class::Wide { is_float: false }, Class::Number),
        1 => read_float(body, start)?.map_or(Class::Wide { is_float: true }, Class::Number),
        2 => {
            let precision = body.uint("bit precision", 2)?;
            body.doubt(precision == 8 * size, || {
                format!("has times of {precision} bits in {size} bytes")
            });
            integer(Start { bits: bits | 8, ..start }, 0, precision)
                .map_or(Class::Opaque, Class::Time)
        }
        3 => {
            check_text(body, bits);
            Class::String { space_padded: bits & 15 == 2 }
        }
        4 => read_integer(body, start)?.map_or(Class::Opaque, Class::Bitfield),
        5 => {
            body.text("tag", bits & 0xff)?;
            body.doubt(bits % 8 == 0, || "has a tag that is not padded to a multiple of 8 bytes");
            Class::Opaque
        }
        6 => read_compound(body, start)?,
        7 => Class::Reference(read_reference(body, start)),
        8 => read_enum(body, start)?,
        9 => read_variable(body, start)?,
        10 => read_array(body, start)?,
        _ => {
            body.doubt(version >= 5, || {
                format!("has complex numbers, which version {version} lacks")
            });
            let base = read_base(body, start)?;
            ensure_size(body, start, 2 * base.size).map(|()| Class::Complex(base))?
        }
    };
    if size > MAX_STRUCTURE_SIZE {
        return Err(too_large("element described", body.range()));
    }
    Ok(Datatype { size, class })
}

/// `bits` has the padding in its lowest four, and then the character set.
fn check_text(body: &Cursor, bits: u64) {
    let (padding, set) = (bits & 15, bits >> 4 & 15);
    body.doubt(padding <= 2, || format!("has strings with the unknown padding {padding}"));
    body.doubt(set <= 1, || format!("has strings in the unknown character set {set}"));
}

fn read_compound(body: &mut Cursor, start: Start) -> Read<Class> {
    let count = start.bits & 0xffff;
    body.ensure(count > 0, || "has a compound of no members")?;
    let members: Vec<_> = (0..count).map(|_| read_member(body, start)).collect::<Read<_>>()?;
    let places = members.iter().map(|member| (member.offset, member.offset + member.datatype.size));
    let are_apart = places.sorted_unstable().tuple_windows().all(|(a, b)| a.1 <= b.0);
    body.expect(are_apart, || "has a compound whose members overlap");
    Ok(Class::Compound(members))
}

fn read_reference(body: &Cursor, start: Start) -> Reference {
    const ENCODING: u64 = 1;
    match start.bits & 15 {
        0 => Reference::Object,
        1 => Reference::Region,
        kind => {
            let is_known = kind <= 4 && start.bits >> 4 & 15 == ENCODING;
            body.doubt(is_known, || {
                format!("has references of the unknown kind {}", start.bits & 0xff)
            });
            Reference::Tagged
        }
    }
}

fn read_variable(body: &mut Cursor, start: Start) -> Read<Class> {
    let (kind, base) = (start.bits & 15, read_base(body, start)?);
    body.expect(kind <= 1, || format!("has variable-length elements of the unknown kind {kind}"));
    body.doubt(start.size == 8 + body.probe.geometry.offset_size, || {
        format!("has variable-length elements of {} bytes", start.size)
    });
    if kind != 1 {
        return Ok(Class::Sequence(base));
    }
    check_text(body, start.bits >> 4);
    body.doubt(base.size == 1, || format!("has strings with characters of {} bytes", base.size));
    Ok(Class::Text)
}

fn read_base(body: &mut Cursor, start: Start) -> Read<Box<Datatype>> {
    let position = body.position();
    let base = read_nested(body, start.depth + 1)?;
    body.label(position, || "base type");
    Ok(base.into())
}

fn ensure_size(body: &Cursor, start: Start, parts: u64) -> Read<()> {
    body.ensure(start.size == parts, || {
        format!("has elements of {} bytes whose parts take {parts}", start.size)
    })
}

/// The bit offset and precision, which have to lie within the element.
fn read_used_bits(body: &mut Cursor, start: Start) -> Read<(u64, u64)> {
    let (at, bits) = (body.uint("bit offset", 2)?, body.uint("bit precision", 2)?);
    body.ensure(bits > 0 && at + bits <= 8 * start.size, || {
        format!("has {bits} bits from bit {at} on in a number of {} bytes", start.size)
    })?;
    // Since 1.14.4 libhdf5 refuses numbers that use under half their bits. Older ones write them for
    // the n-bit filter, so only a size that is a plain number's with one more bit set is in doubt.
    let is_plain = at == 0 && bits >= 8 && bits.is_power_of_two();
    let is_inflated = start.size > 8.max(bits / 4) && (start.size ^ (bits / 8)).is_power_of_two();
    body.doubt(!(is_plain && is_inflated), || {
        format!("uses only {bits} bits of a number of {} bytes", text::count(start.size))
    });
    Ok((at, bits))
}

fn read_integer(body: &mut Cursor, start: Start) -> Read<Option<Number>> {
    read_used_bits(body, start).map(|(at, bits)| integer(start, at, bits))
}

fn integer(start: Start, at: u64, bits: u64) -> Option<Number> {
    let (at, bits) = (at.try_into().ok()?, bits.try_into().ok()?);
    number(start, NumberKind::Integer { signed: start.bits & 8 != 0, at, bits })
}

fn number(start: Start, kind: NumberKind) -> Option<Number> {
    let order = match (start.bits & 0x41, kind) {
        (0x41, NumberKind::Float(_)) if start.version >= 3 => ByteOrder::Vax,
        (bits, _) if bits & 1 != 0 => ByteOrder::Big,
        _ => ByteOrder::Little,
    };
    (start.size <= Number::MAX_SIZE.into()).then_some(Number {
        size: start.size as u8,
        order,
        kind,
    })
}

fn read_float(body: &mut Cursor, start: Start) -> Read<Option<Number>> {
    read_used_bits(body, start)?;
    body.ensure(start.bits >> 4 & 3 != 3, || "has an unknown normalisation of the mantissa")?;
    body.ensure(start.version < 3 || start.bits & 0x41 != 0x40, || "has an unknown byte order")?;
    let layout = FloatBits {
        sign_at: (start.bits >> 8) as u8,
        exponent_at: body.uint("exponent location", 1)? as u8,
        exponent_bits: body.uint("exponent size", 1)? as u8,
        mantissa_at: body.uint("mantissa location", 1)? as u8,
        mantissa_bits: body.uint("mantissa size", 1)? as u8,
        bias: body.uint("exponent bias", 4)? as u32,
        implied_one: start.bits >> 4 & 3 == 2,
    };
    let mut parts = [
        (layout.sign_at, 1),
        (layout.exponent_at, layout.exponent_bits),
        (layout.mantissa_at, layout.mantissa_bits),
    ]
    .map(|(at, bits)| (u64::from(at), u64::from(at) + u64::from(bits)));
    parts.sort_unstable();
    let apart =
        parts[0].1 <= parts[1].0 && parts[1].1 <= parts[2].0 && parts[2].1 <= 8 * start.size;
    body.ensure(apart && layout.exponent_bits > 0 && layout.mantissa_bits > 0, || {
        format!("has a sign, exponent and mantissa that do not fit into {} bytes", start.size)
    })?;
    check_exponent(body, start, layout);
    Ok(number(start, NumberKind::Float(layout)))
}

/// A wrong bias scales every value by a power of two, and h5py finds no type for most.
fn check_exponent(body: &Cursor, start: Start, layout: FloatBits) {
    let FloatBits { exponent_bits, mantissa_bits, bias, implied_one, .. } = layout;
    let is_vax = start.bits & 0x41 == 0x41;
    let is_ieee = !is_vax
        && matches!((exponent_bits, mantissa_bits), (5, 10) | (8, 23) | (11, 52) | (15, 112));
    let is_long_double = (exponent_bits, mantissa_bits) == (15, 64);
    let fits = match is_ieee || is_long_double {
        true => bias == (1 << (exponent_bits - 1)) - 1,
        false => bias.unbounded_shr(exponent_bits.into()) == 0,
    };
    body.doubt(fits, || format!("has the bias {bias} for an exponent of {exponent_bits} bits"));
    let is_converted = implied_one || !is_ieee && start.bits >> 4 & 3 == 0;
    body.doubt(is_converted, || "has floats with an unusual normalisation of the mantissa");
}

fn read_name(body: &mut Cursor, start: Start) -> Read<String> {
    let name = body.terminated("name")?;
    if start.version < 3 {
        body.pad(name.len() as u64 + 1)?;
    }
    Ok(lossy(name))
}

fn read_member(body: &mut Cursor, start: Start) -> Read<Member> {
    let position = body.position();
    let name = read_name(body, start)?;
    let offset_width = if start.version < 3 { 4 } else { width_for(start.size) };
    let offset = body.uint("byte offset", offset_width)?;
    let mut dims = Dims::new();
    if start.version == 1 {
        let rank = body.uint("dimensionality", 1)?;
        body.ensure(rank <= 4, || format!("has a member of {rank} dimensions; the most is 4"))?;
        body.reserved(11)?;
        dims = (0..4).map(|_| body.uint("dimension size", 4)).collect::<Read<_>>()?;
        dims.truncate(rank as usize);
    }
    let mut datatype = read_nested(body, start.depth + 1)?;
    if !dims.is_empty() {
        let size = volume(&dims).saturating_mul(datatype.size);
        datatype = Datatype { size, class: Class::Array { dims, base: datatype.into() } };
    }
    body.ensure(datatype.size > 0 && offset.saturating_add(datatype.size) <= start.size, || {
        format!("has a member `{name}` that does not fit into its {} bytes", start.size)
    })?;
    body.label(position, || format!("member {name}"));
    Ok(Member { name, offset, datatype })
}

fn read_enum(body: &mut Cursor, start: Start) -> Read<Class> {
    // libhdf5 would read the names as the newer version stores them.
    let base_version = body.rest().first().map_or(0, |first| first >> 4);
    body.doubt(
        base_version <= start.version.max(2),
        || "has an enumeration older than its base type",
    );
    let base = read_base(body, start)?;
    ensure_size(body, start, base.size)?;
    let is_integer = match base.class {
        Class::Number(number) => !number.is_float(),
        ref other => *other == Class::Wide { is_float: false },
    };
    body.doubt(is_integer, || "has an enumeration of other values than integers");
    let names: Vec<_> =
        (0..start.bits & 0xffff).map(|_| read_name(body, start)).collect::<Read<_>>()?;
    body.doubt(!names.iter().any(String::is_empty), || "has an enumeration that lacks a name");
    let members = names.into_iter().map(|name| Ok((name, body.bytes("value", base.size)?.into())));
    Ok(Class::Enum { members: members.collect::<Read<_>>()?, base })
}

fn read_array(body: &mut Cursor, start: Start) -> Read<Class> {
    let rank = body.uint("dimensionality", 1)?;
    body.ensure(rank <= MAX_RANK, || format!("has an array of {rank} dimensions"))?;
    if start.version < 3 {
        body.reserved(3)?;
    }
    let dims: Dims = (0..rank).map(|_| body.uint("dimension size", 4)).collect::<Read<_>>()?;
    if start.version < 3 {
        body.bytes("permutation indices", 4 * rank)?;
    }
    let base = read_base(body, start)?;
    ensure_size(body, start, volume(&dims).saturating_mul(base.size))?;
    Ok(Class::Array { dims, base })
}
