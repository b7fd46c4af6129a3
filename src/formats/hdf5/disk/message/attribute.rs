//! The attribute message: a small named array.

use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::{DATASPACE, DATATYPE, shared};
use crate::ByteRange;
use crate::hdf5::disk::cursor::Cursor;
use crate::hdf5::fault::Read;
use crate::hdf5::value::Decoding;

pub struct Attribute<'a> {
    pub name: &'a [u8],
    pub datatype: Datatype,
    pub dataspace: Dataspace,
    pub data: &'a [u8],
    /// Where `data` lies.
    pub data_at: u64,
    /// The bytes of the whole message.
    pub range: ByteRange,
    /// Its place in the order of creation, if its object keeps that.
    pub order: u64,
    /// The field of the datatype, and whether that only points to it.
    type_field: (Cursor<'a>, bool),
}

impl<'a> Attribute<'a> {
    pub fn read(body: &mut Cursor<'a>, order: u64) -> Read<Self> {
        let version = body.version(1..=3)?;
        let flags = if version == 1 { body.reserved(1).map(|()| 0) } else { body.flags(3) }?;
        let name_size = body.uint("name size", 2)?;
        let type_size = body.uint("datatype size", 2)?;
        let space_size = body.uint("dataspace size", 2)?;
        if version == 3 {
            body.choice("name character set", &["ASCII", "UTF-8"])?;
        }
        let pad = |body: &mut Cursor, size| if version == 1 { body.pad(size) } else { Ok(()) };

        let name = body.text("name", name_size)?;
        body.ensure(name.len() as u64 + 1 == name_size, || {
            format!("has a name of {} bytes in a field of {name_size}", name.len())
        })?;
        pad(body, name_size)?;
        let mut part = body.section("datatype", type_size)?;
        let type_field = (part.clone(), flags & 1 != 0);
        let datatype = shared::resolve(&mut part, DATATYPE, flags & 1 != 0, Datatype::read)?;
        pad(body, type_size)?;
        let mut part = body.section("dataspace", space_size)?;
        let dataspace = shared::resolve(&mut part, DATASPACE, flags & 2 != 0, Dataspace::read)?;
        pad(body, space_size)?;

        let (probe, data_at) = (body.probe, body.position());
        let data = body.field("data", dataspace.bytes(datatype.size), |data| {
            Decoding::new(&probe.aside()).array(&datatype, &dataspace, data)
        })?;
        Ok(Attribute {
            name,
            datatype,
            dataspace,
            data,
            data_at,
            range: body.range(),
            order,
            type_field,
        })
    }

    /// Parses the datatype message, wherever it is.
    pub fn parse_datatype<T>(&self, parse: impl FnOnce(&mut Cursor) -> Read<T>) -> Read<T> {
        let (mut field, is_shared) = self.type_field.clone();
        shared::resolve(&mut field, DATATYPE, is_shared, parse)
    }
}
