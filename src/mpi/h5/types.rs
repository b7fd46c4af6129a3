//! Datatypes that are known only at run time.

use std::ptr::null_mut;

use hdf5::globals::{H5T_STD_I64LE, H5T_STD_REF_OBJ};
use hdf5::{Datatype, Result};
use hdf5_sys::h5t::*;
use serde::{Deserialize, Serialize};

/// A datatype as libhdf5 encodes it, so that it can go from rank to rank.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeCode(Vec<u8>);

impl TypeCode {
    /// The code of a type, which leaves out any name that it has in its file.
    pub fn of(datatype: &Datatype) -> Result<Self> {
        let (nameless, mut len) = (adopt!(Datatype, H5Tcopy(datatype.id()))?, 0);
        // SAFETY: without a buffer, libhdf5 only stores the length that it needs.
        unsafe { checked!(H5Tencode(nameless.id(), null_mut(), &mut len)) }?;
        let mut code = vec![0; len];
        // SAFETY: `code` has `len` bytes, and libhdf5 writes none if it needs more.
        unsafe { checked!(H5Tencode(nameless.id(), code.as_mut_ptr().cast(), &mut len)) }?;
        Ok(TypeCode(code))
    }

    /// Little-endian signed 64-bit integers.
    pub fn int64() -> Result<Self> {
        Self::of(&adopt!(Datatype, H5Tcopy(*H5T_STD_I64LE))?)
    }

    /// The type, laid out as in memory.
    pub fn datatype(&self) -> Result<Datatype> {
        // SAFETY: libhdf5 is told no length, and reads to where the type ends. The bytes are all
        // that `H5Tencode` wrote, on this rank or another. The identifier is new.
        unsafe { hdf5::from_id(checked!(H5Tdecode1(self.0.as_ptr().cast()))?) }
    }

    /// Whether two codes stand for one type. Versions of the format spell a type differently.
    pub fn matches(&self, other: &Self) -> Result<bool> {
        Ok(self == other || self.datatype()? == other.datatype()?)
    }

    /// The byte that fills up short strings, if this is a string of fixed length.
    pub fn string_padding(&self) -> Result<Option<u8>> {
        let datatype = self.datatype()?;
        let id = datatype.id();
        let is_fixed = ask!(H5Tget_class(id)) == H5T_STRING && ask!(H5Tis_variable_str(id)) == 0;
        Ok(is_fixed.then(|| if ask!(H5Tget_strpad(id)) == H5T_STR_SPACEPAD { b' ' } else { 0 }))
    }

    /// This string type with another fixed length.
    pub fn resized(&self, size: u64) -> Result<Self> {
        let datatype = self.datatype()?;
        call!(H5Tset_size(datatype.id(), size as usize))?;
        Self::of(&datatype)
    }
}

/// What an element holds beyond its own bytes.
pub enum Content {
    /// Nothing: its bytes mean the same in any file.
    Plain,
    /// A string of variable length.
    Text,
    /// A sequence of variable length, of items with this size and content.
    Sequence(usize, Box<Content>),
    /// The address of an object in its file.
    Object,
    /// A reference to a region, an attribute or another file, which cannot be carried over.
    Foreign,
    /// Members at these offsets; those that are plain are left out.
    Members(Vec<(usize, Content)>),
    /// This many items in a row, of this size and content.
    Items(usize, usize, Box<Content>),
}

impl Content {
    /// The content of a type that is laid out as in memory.
    pub fn of(datatype: &Datatype) -> Result<Self> {
        let id = datatype.id();
        let base = || -> Result<_> {
            let base = adopt!(Datatype, H5Tget_super(id))?;
            Ok((base.size().max(1), Box::new(Self::of(&base)?)))
        };
        Ok(match ask!(H5Tget_class(id)) {
            H5T_STRING if call!(H5Tis_variable_str(id))? > 0 => Self::Text,
            H5T_REFERENCE if call!(H5Tequal(id, *H5T_STD_REF_OBJ))? > 0 => Self::Object,
            H5T_REFERENCE => Self::Foreign,
            H5T_VLEN => base().map(|(size, item)| Self::Sequence(size, item))?,
            H5T_ARRAY => match base()? {
                (_, item) if item.is_plain() => Self::Plain,
                (size, item) => Self::Items(datatype.size() / size, size, item),
            },
            H5T_COMPOUND => Self::of_compound(datatype)?,
            _ => Self::Plain,
        })
    }

    fn of_compound(datatype: &Datatype) -> Result<Self> {
        let (id, mut members) = (datatype.id(), Vec::new());
        for position in 0..call!(H5Tget_nmembers(id))? as u32 {
            let content = Self::of(&adopt!(Datatype, H5Tget_member_type(id, position))?)?;
            if !content.is_plain() {
                members.push((ask!(H5Tget_member_offset(id, position)), content));
            }
        }
        Ok(if members.is_empty() { Self::Plain } else { Self::Members(members) })
    }

    /// Whether an element's bytes mean the same in any file.
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    /// Whether a [`super::Transfer`] can carry such elements to another file.
    pub fn is_portable(&self) -> bool {
        match self {
            Self::Foreign => false,
            Self::Sequence(_, item) | Self::Items(_, _, item) => item.is_portable(),
            Self::Members(members) => members.iter().all(|(_, member)| member.is_portable()),
            Self::Plain | Self::Text | Self::Object => true,
        }
    }
}
