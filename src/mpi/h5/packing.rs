//! Laying the values of a blueprint out in memory as libhdf5 wants them.

use std::borrow::Cow;
use std::ffi::c_void;

use dumpview_formats::hdf5::rescue::{Item, Type, Values};
use hdf5::{Datatype, Result};
use hdf5_sys::h5t::*;

use super::Content;

const MISFIT: &str = "the values do not fit their type";

/// A type as it is laid out in memory, where pointers are not as wide as in a file.
pub struct Form {
    size: usize,
    kind: Kind,
}

enum Kind {
    Plain,
    Text,
    Reference,
    Sequence(Box<Form>),
    Array(Box<Form>),
    /// By increasing offset.
    Members(Vec<(usize, Form)>),
}

/// Makes the bytes of a reference.
pub type Referrer<'a> = &'a dyn Fn(&Item) -> Result<Vec<u8>>;

/// Elements in memory, and the buffers that they point to.
pub struct Packed<'a> {
    elements: Cow<'a, [u8]>,
    _sequences: Vec<Vec<u8>>,
}

impl Packed<'_> {
    pub fn as_ptr(&self) -> *const c_void {
        self.elements.as_ptr().cast()
    }
}

/// A type that no file has a name for.
pub fn decode(datatype: &Type) -> Result<Datatype> {
    let code = datatype.encoded();
    // SAFETY: libhdf5 is told no length, and reads to where the type ends. A `Type` is only made
    // by copying, field by field, a message that was read to its end. The identifier is new.
    unsafe { hdf5::from_id(checked!(H5Tdecode1(code.as_ptr().cast()))?) }
}

impl Form {
    pub fn of(datatype: &Datatype) -> Result<Self> {
        let id = datatype.id();
        let base = || Self::of(&adopt!(Datatype, H5Tget_super(id))?).map(Box::new);
        let member = |position| {
            let form = Self::of(&adopt!(Datatype, H5Tget_member_type(id, position))?)?;
            Ok((ask!(H5Tget_member_offset(id, position)), form))
        };
        let kind = match Content::of(datatype)? {
            Content::Plain => Kind::Plain,
            Content::Text => Kind::Text,
            Content::Object | Content::Foreign => Kind::Reference,
            Content::Sequence(..) => Kind::Sequence(base()?),
            Content::Items(..) => Kind::Array(base()?),
            Content::Members(_) => {
                let count = call!(H5Tget_nmembers(id))? as u32;
                let mut members: Vec<_> = (0..count).map(member).collect::<Result<_>>()?;
                members.sort_by_key(|(offset, _)| *offset);
                Kind::Members(members)
            }
        };
        Ok(Form { size: datatype.size().max(1), kind })
    }

    /// Exactly `count` elements, in which every pointer is null or leads to what its type says.
    pub fn pack<'a>(&self, values: &'a Values, count: u64, refer: Referrer) -> Result<Packed<'a>> {
        let mut packer = Packer { refer, sequences: Vec::new() };
        let elements = packer.row(self, values)?;
        if elements.len() as u64 != count.saturating_mul(self.size as u64) {
            return Err(MISFIT.into());
        }
        Ok(Packed { elements, _sequences: packer.sequences })
    }
}

struct Packer<'r> {
    refer: Referrer<'r>,
    sequences: Vec<Vec<u8>>,
}

impl Packer<'_> {
    fn row<'a>(&mut self, form: &Form, values: &'a Values) -> Result<Cow<'a, [u8]>> {
        match (values, &form.kind) {
            (Values::Plain(bytes), Kind::Plain) => Ok(bytes.into()),
            (Values::Plain(_), _) => Err(MISFIT.into()),
            (Values::Each(items), _) => {
                let mut bytes = vec![0; items.len() * form.size];
                for (item, place) in items.iter().zip(bytes.chunks_exact_mut(form.size)) {
                    self.item(form, item, place)?;
                }
                Ok(bytes.into())
            }
        }
    }

    /// Writes an element over the zeros in its place.
    fn item(&mut self, form: &Form, item: &Item, place: &mut [u8]) -> Result<()> {
        let address = |pointer: *const u8| pointer.expose_provenance().to_ne_bytes();
        match (item, &form.kind) {
            (Item::Null, _) => Ok(()),
            (Item::Text(text), Kind::Text) => put(place, &address(text.as_ptr().cast())),
            (Item::Object(_) | Item::Region(..), Kind::Reference) => {
                put(place, &(self.refer)(item)?)
            }
            (Item::Row(values), Kind::Array(base)) => put(place, &self.row(base, values)?),
            (Item::Row(values), Kind::Sequence(base)) => {
                let content = self.row(base, values)?;
                // An `hvl_t`.
                let sequence =
                    [(content.len() / base.size).to_ne_bytes(), address(content.as_ptr())];
                if let Cow::Owned(buffer) = content {
                    self.sequences.push(buffer);
                }
                put(place, sequence.as_flattened())
            }
            (Item::Members(values), Kind::Members(members)) if values.len() == members.len() => {
                values.iter().zip(members).try_for_each(|(value, (offset, member))| {
                    let place = place.get_mut(*offset..offset + member.size).ok_or(MISFIT)?;
                    put(place, &self.row(member, value)?)
                })
            }
            _ => Err(MISFIT.into()),
        }
    }
}

fn put(place: &mut [u8], bytes: &[u8]) -> Result<()> {
    (place.len() == bytes.len()).then(|| place.copy_from_slice(bytes)).ok_or_else(|| MISFIT.into())
}
