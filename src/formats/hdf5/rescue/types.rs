//! Spelling a datatype so that any libhdf5 that the core may link understands it.

use itertools::Itertools;

use super::{Shape, Type};
use crate::hdf5::disk::cursor::{Cursor, width_for};
use crate::hdf5::disk::message::dataspace::Dataspace;
use crate::hdf5::disk::message::datatype::{Class, Datatype, Reference};
use crate::hdf5::fault::Read;

/// Later versions add classes, and spell the others as this one does.
const NEWEST: u8 = 3;
const COMPOUND: u8 = 6;
const VARIABLE: u8 = 9;
const COMPLEX: u8 = 11;
/// The message of an unsigned 8-bit integer.
const BYTE: [u8; 12] = [0x10, 0, 0, 0, 1, 0, 0, 0, 0, 0, 8, 0];

/// Reads a datatype message.
pub fn read(body: &mut Cursor) -> Read<Type> {
    Datatype::read(&mut body.clone())?;
    let mut message = Vec::new();
    respell(body, &mut message)?;
    Ok(Type { message, identity: body.range().start })
}

/// A type of another file, where its address means nothing.
pub fn foreign(datatype: Type) -> Type {
    Type { identity: !datatype.identity, ..datatype }
}

/// Copies a type that is known to be valid.
fn respell(body: &mut Cursor, out: &mut Vec<u8>) -> Read<()> {
    let first = body.uint("class and version", 1)? as u8;
    let (bits, size) = (body.uint("class bit field", 3)?, body.uint("size", 4)?);
    let (class, version) = (first & 15, first >> 4);
    let is_text = class == VARIABLE && bits & 15 == 1;
    let (new_class, new_bits) = match class {
        COMPLEX => (COMPOUND, 2),
        VARIABLE if !is_text => (VARIABLE, 0),
        _ => (class, bits),
    };
    out.push(version.min(NEWEST) << 4 | new_class);
    out.extend(new_bits.to_le_bytes()[..3].iter().chain(&size.to_le_bytes()[..4]));
    let count = bits & 0xffff;
    match class {
        0 | 4 => copy(body, 4, out),
        1 => copy(body, 12, out),
        2 => copy(body, 2, out),
        5 => copy(body, bits & 0xff, out),
        COMPOUND => (0..count).try_for_each(|_| {
            copy_name(body, version, out)?;
            let placing = match version {
                1 => 32,
                2 => 4,
                _ => width_for(size),
            };
            copy(body, placing, out).and_then(|()| respell(body, out))
        }),
        8 => {
            respell(body, out)?;
            (0..count).try_for_each(|_| copy_name(body, version, out))?;
            copy(body, count * size, out)
        }
        // libhdf5 goes by the size of a string's characters, and would read past a string's end.
        VARIABLE if is_text => Datatype::read(body).map(|_| out.extend(BYTE)),
        VARIABLE => respell(body, out),
        10 => {
            let rank = body.clone().uint("dimensionality", 1)?;
            copy(body, if version < 3 { 4 + 8 * rank } else { 1 + 4 * rank }, out)?;
            respell(body, out)
        }
        COMPLEX => {
            let mut part = Vec::new();
            respell(body, &mut part)?;
            for (name, offset) in [(b"r\0", 0), (b"i\0", size / 2)] {
                let offset = &offset.to_le_bytes()[..width_for(size) as usize];
                out.extend([name, offset, &part].concat());
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn copy(body: &mut Cursor, len: u64, out: &mut Vec<u8>) -> Read<()> {
    body.bytes("properties", len).map(|bytes| out.extend(bytes))
}

fn copy_name(body: &mut Cursor, version: u8, out: &mut Vec<u8>) -> Read<()> {
    let len = body.clone().terminated("name")?.len() as u64 + 1;
    copy(body, if version < 3 { len.next_multiple_of(8) } else { len }, out)
}

/// Whether its bytes mean the same in any file.
pub fn is_plain(datatype: &Datatype) -> bool {
    !datatype.any(&|class| matches!(class, Class::Text | Class::Sequence(_) | Class::Reference(_)))
}

pub fn has_complex(datatype: &Datatype) -> bool {
    datatype.any(&|class| matches!(class, Class::Complex(_)))
}

/// Why libhdf5 cannot be asked for this type.
pub fn obstacle(datatype: &Datatype) -> Option<&'static str> {
    match &datatype.class {
        Class::Reference(Reference::Object) if datatype.size == 8 => None,
        Class::Reference(Reference::Region) if datatype.size == 12 => None,
        Class::Reference(_) => Some("its references are of a kind that is not carried over"),
        Class::Enum { members, .. } if members.is_empty() => Some("its enum has no members"),
        Class::Enum { base, .. } | Class::Complex(base) if !is_plain(base) => {
            Some("its type is damaged")
        }
        Class::Compound(members) => {
            let by_offset = members.iter().sorted_by_key(|member| member.offset);
            match by_offset.tuple_windows().any(|(a, b)| a.offset + a.datatype.size > b.offset) {
                true => Some("the members of its compound overlap"),
                false => members.iter().find_map(|member| obstacle(&member.datatype)),
            }
        }
        Class::Sequence(base) | Class::Array { base, .. } => obstacle(base),
        _ => None,
    }
}

/// The extent, with no room to grow.
pub fn fixed_shape(space: &Dataspace) -> Shape {
    Shape { dims: (!space.is_null).then(|| space.shape.clone()), limits: space.shape.clone() }
}
