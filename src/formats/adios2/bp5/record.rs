//! A record in `md.0`: the image of a C struct, whose pointers have become offsets.

use std::cell::Cell;

use super::descriptions::{Description, Field, Struct};
use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::datatype::{Datatype, LONG_DOUBLE};
use crate::{ByteRange, Number, text};

pub struct Record<'a> {
    body: Cursor<'a>,
    /// Arrays that shared their bytes could unfold to the square of the record's size.
    unread: Cell<u64>,
}

/// One struct within a record.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    record: &'a Record<'a>,
    pub layout: &'a Struct,
    bytes: Cursor<'a>,
}

impl<'a> Record<'a> {
    /// Takes the whole record, from its id on.
    pub fn read(mut bytes: Cursor<'a>, description: &Description) -> Read<Self> {
        let range = bytes.range();
        bytes.take(12, "the id of a record")?;
        let len = match description.length_size {
            0 => bytes.u32("a record").map(|_| description.main().size)?,
            4 => bytes.u32("the length of a record")?.into(),
            _ => bytes
                .u64("the length of a record")
                .and_then(|len| bytes.u32("a record").and(Ok(len)))?,
        };
        demand(len <= bytes.len() && bytes.len() - len < 8, range, || {
            let (len, room) = (text::counted(len, "byte"), text::count(bytes.len()));
            format!("a record says that it has {len}, but its place holds {room}")
        })?;
        Ok(Record { body: bytes.take(len, "a record")?, unread: len.into() })
    }

    pub fn main(&'a self, description: &'a Description) -> Read<Image<'a>> {
        self.image(description.main(), self.body)
    }

    /// The struct that some of the record's bytes begin with.
    pub fn image(&'a self, layout: &'a Struct, mut bytes: Cursor<'a>) -> Read<Image<'a>> {
        Ok(Image { record: self, layout, bytes: bytes.take(layout.size, "a struct")? })
    }

    /// The rest of the body from where a pointer leads, unless it is null.
    fn follow(&self, mut pointer: Cursor) -> Read<Option<Cursor<'a>>> {
        let range = pointer.range();
        let offset = pointer.u64("a pointer")?;
        let mut rest = self.body;
        rest.take(offset, "")
            .map_err(|_| Fault::new(range, "a pointer leads out of its record"))?;
        Ok((offset > 0).then_some(rest))
    }

    fn claim(&self, mut rest: Cursor<'a>, len: u64, pointer: ByteRange) -> Read<Cursor<'a>> {
        let leaves = |_| Fault::new(pointer, "an array reaches beyond the end of its record");
        let taken = rest.take(len, "").map_err(leaves)?;
        let unread = self.unread.get().checked_sub(len);
        self.unread
            .set(unread.ok_or_else(|| Fault::new(pointer, "the arrays of a record overlap"))?);
        Ok(taken)
    }

    /// The text that a pointer leads to, without the zero that ends it.
    pub fn text(&self, pointer: Cursor) -> Read<Cursor<'a>> {
        let Some(rest) = self.follow(pointer)? else { return Ok(Cursor::new(&[], pointer.at)) };
        let len = memchr::memchr(0, rest.bytes);
        let len = len.ok_or_else(|| Fault::new(rest.range(), "a string has no end"))?;
        self.claim(rest, len as u64, pointer.range())
    }
}

impl<'a> Image<'a> {
    pub fn range(&self) -> ByteRange {
        self.bytes.range()
    }

    /// The bytes of a field within the struct.
    pub fn slot(&self, field: &Field) -> Cursor<'a> {
        let offset = field.offset as usize;
        let bytes = &self.bytes.bytes[offset..offset + field.width() as usize];
        Cursor::new(bytes, self.bytes.at + field.offset)
    }

    /// The value of a field that counts something.
    pub fn count(&self, field: &Field) -> u64 {
        let bytes = self.slot(field).bytes.iter().take(8);
        bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// The elements of a field, wherever they lie; none behind a null pointer.
    pub fn elements(&self, field: &Field) -> Read<Option<Cursor<'a>>> {
        let slot = self.slot(field);
        if !field.is_pointer {
            return Ok(Some(slot));
        }
        let counts = field.counted_by.iter().map(|&at| self.count(&self.layout.fields[at]));
        let len = counts.fold(field.size.saturating_mul(field.count), u64::saturating_mul);
        if len == 0 {
            return Ok(Some(Cursor::new(&[], slot.at)));
        }
        self.record.follow(slot)?.map(|rest| self.record.claim(rest, len, slot.range())).transpose()
    }

    /// The elements of a field that has to have them.
    pub fn required(&self, field: &Field) -> Read<Cursor<'a>> {
        let absent =
            || Fault::new(self.slot(field).range(), format!("{:.80} is absent", field.name));
        self.elements(field)?.ok_or_else(absent)
    }

    /// The field of this name, which it has to have.
    pub fn field(&self, name: &str) -> Read<&'a Field> {
        let unknown = || Fault::limit(self.range(), format!("a record has no field {name}"));
        self.layout.field(name).ok_or_else(unknown)
    }
}

impl Field {
    /// The type of its elements, unless that is a struct of the writer's own.
    pub fn datatype(&self) -> Option<Datatype> {
        Some(match (self.base.as_str(), self.size) {
            ("integer", size @ (1 | 2 | 4 | 8)) => Datatype::Number(Number::signed(size as u8)),
            ("unsigned integer", size @ (1 | 2 | 4 | 8)) => {
                Datatype::Number(Number::unsigned(size as u8))
            }
            ("char", 1) => Datatype::Char,
            ("float", 4) => Datatype::Number(Number::F32),
            ("float", 8) => Datatype::Number(Number::F64),
            ("float", 16) => Datatype::Number(LONG_DOUBLE),
            ("complex4", 8) => Datatype::Complex(Number::F32),
            ("complex8", 16) => Datatype::Complex(Number::F64),
            ("string", 8) => Datatype::Text,
            _ => return None,
        })
    }
}
