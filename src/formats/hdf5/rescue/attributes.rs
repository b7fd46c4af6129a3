//! The attributes that can be saved.

use itertools::Itertools;

use super::items::Fetcher;
use super::{Attribute, Shape, Type, datasets, types};
use crate::attributes::{STEPS, TIMES};
use crate::hdf5::disk::cursor::lossy;
use crate::hdf5::disk::header::Header;
use crate::hdf5::disk::message::datatype::Datatype;
use crate::hdf5::object::visit_attributes;
use crate::rescue::MARK;
use crate::{ByteRange, RangeSet, text};

/// An attribute as the damaged file has it. Its references wait until all objects are known.
pub struct Found {
    pub name: Vec<u8>,
    pub datatype: Datatype,
    respelt: Type,
    shape: Shape,
    data: Vec<u8>,
    range: ByteRange,
    order: u64,
}

impl Found {
    /// A sibling's attribute as it can stand in another checkpoint, whose time and step differ.
    pub fn timeless(mut self) -> Option<Self> {
        let is_among =
            |names: &[&str]| names.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(&self.name));
        if is_among(&STEPS) || is_among(&[MARK]) {
            return None;
        } else if is_among(&TIMES) {
            let nan = datasets::not_a_number(&self.datatype)?;
            self.data = nan.repeat(self.data.len() / nan.len());
        }
        Some(Found { respelt: types::foreign(self.respelt), ..self })
    }
}

/// The attributes that are in a header or hang from it.
pub fn read(header: &Header) -> Vec<Found> {
    let mut all = Vec::new();
    visit_attributes(header, &mut |attribute| {
        // The same bytes have just been read as a datatype.
        let Ok(respelt) = attribute.parse_datatype(types::read) else { return };
        all.push(Found {
            name: attribute.name.into(),
            respelt,
            shape: types::fixed_shape(&attribute.dataspace),
            data: attribute.data.into(),
            range: ByteRange::at(attribute.data_at, attribute.data.len() as u64),
            order: attribute.order,
            datatype: attribute.datatype,
        });
    });
    all.sort_by_key(|attribute| attribute.order);
    all
}

/// Those that can be saved. `path` names their object, and `lose` is told what is lost.
pub fn salvage(
    found: Vec<Found>,
    holes: &RangeSet,
    fetcher: &mut Fetcher,
    path: &dyn Fn() -> String,
    lose: &mut dyn FnMut(String),
) -> Vec<Attribute> {
    let mut repeated: Vec<_> = found.iter().map(|it| it.name.clone()).duplicates().collect();
    repeated.sort_unstable();
    let mut kept = Vec::new();
    for Found { name, datatype, respelt, shape, data, range, .. } in found {
        let label = || format!("the attribute {}@{}", path(), lossy(&name));
        let obstacle = match () {
            () if name.is_empty() || repeated.binary_search(&name).is_ok() => {
                Some("its name is damaged")
            }
            () if holes.overlaps(range) => Some("it lies among lost bytes"),
            () => types::obstacle(&datatype),
        };
        if let Some(obstacle) = obstacle {
            lose(format!("{}: {obstacle}", label()));
            continue;
        }
        let (values, spoilt) = fetcher.counting(&datatype, &data);
        let count = data.len() as u64 / datatype.size;
        if spoilt == count && count > 0 {
            lose(format!("{}: what it points to is gone", label()));
            continue;
        } else if spoilt > 0 {
            let (spoilt, count) = (text::count(spoilt), text::counted(count, "value"));
            lose(format!("{spoilt} of {count} of {}, which read as empty", label()));
        }
        kept.push(Attribute { name, datatype: respelt, shape, values });
    }
    kept
}
