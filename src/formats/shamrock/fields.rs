//! `patchdata_layout`: the fields that every object has, and the payload size that follows.

use itertools::Itertools;
use serde::Deserialize;

use super::codes;
use super::json::Json;
use crate::{Finding, Findings, Number};

#[derive(Deserialize)]
struct Entry {
    field_name: String,
    nvar: u32,
    #[serde(rename = "type")]
    type_name: String,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub type_name: String,
    pub number: Number,
    pub components: u64,
    pub nvar: u64,
}

impl Field {
    /// The bytes of this field for so many objects, without padding.
    pub fn bytes_for(&self, objects: u64) -> u64 {
        objects.saturating_mul(self.nvar * self.components * u64::from(self.number.size))
    }

    pub fn padded_bytes_for(&self, objects: u64) -> u64 {
        self.bytes_for(objects).saturating_add(7) & !7
    }
}

/// The scalar and the number of components of one of Shamrock's 17 field types.
pub fn parse_type(name: &str) -> Option<(Number, u64)> {
    let (scalar, suffix) = name.split_at(name.find('_').unwrap_or(name.len()));
    let (number, suffixes): (Number, &[&str]) = match scalar {
        "f32" => (Number::F32, &["", "_2", "_3", "_4", "_8", "_16"]),
        "f64" => (Number::F64, &["", "_2", "_3", "_4", "_8", "_16"]),
        "u32" => (Number::unsigned(4), &["", "_3"]),
        "u64" => (Number::unsigned(8), &["", "_3"]),
        "i64" => (Number::signed(8), &["_3"]),
        _ => return None,
    };
    suffixes
        .contains(&suffix)
        .then(|| (number, suffix.trim_start_matches('_').parse().unwrap_or(1)))
}

/// The fields in payload order. There are none if the layout cannot be used.
#[derive(Default)]
pub struct Fields(pub Vec<Field>);

impl Fields {
    pub fn read(json: &Json, coordtype: Option<&str>, findings: &mut Findings) -> Self {
        let Some(entries) = json.require::<Vec<Entry>>("`patchdata_layout`", findings) else {
            return Fields::default();
        };
        let items = json.items();
        let mut fault = |position: usize, message: String| {
            let range = items.get(position).map_or(json.range(), Json::range);
            findings.push(Finding::new(&codes::LAYOUT, range, message));
        };
        match entries.first() {
            None => fault(0, "the layout has no fields".into()),
            Some(main)
                if main.nvar != 1 || coordtype.is_some_and(|name| name != main.type_name) =>
            {
                fault(
                    0,
                    format!(
                        "the main field `{}` holds {} x {}, not one position of the box's type {}",
                        main.field_name,
                        main.nvar,
                        main.type_name,
                        coordtype.unwrap_or("(unknown)")
                    ),
                )
            }
            Some(_) => {}
        }
        let repeats = entries.iter().enumerate().duplicates_by(|(_, entry)| &entry.field_name);
        repeats.for_each(|(position, entry)| {
            fault(position, format!("there are two fields `{}`", entry.field_name))
        });

        let fields = entries.into_iter().enumerate().map(|(position, entry)| {
            let Entry { field_name: name, nvar, type_name } = entry;
            match parse_type(&type_name) {
                Some((number, components)) if nvar > 0 => {
                    return Some(Field { name, type_name, number, components, nvar: nvar.into() });
                }
                Some(_) => fault(position, format!("field `{name}` has an nvar of 0")),
                None => {
                    fault(position, format!("field `{name}` has the unknown type `{type_name}`"))
                }
            }
            None
        });
        Fields(fields.collect_vec().into_iter().collect::<Option<_>>().unwrap_or_default())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|field| field.name == name)
    }

    /// The size of the count area, which is also the value of a payload's first word.
    pub fn count_area(&self) -> u64 {
        8 * self.0.len() as u64
    }

    /// The bytes in front of a payload's arrays.
    pub fn prefix_size(&self) -> u64 {
        8 + self.count_area()
    }

    pub fn payload_size(&self, objects: u64) -> u64 {
        self.0
            .iter()
            .map(|field| field.padded_bytes_for(objects))
            .fold(self.prefix_size(), u64::saturating_add)
    }

    /// The number of objects in a payload of this size, if any number gives that size.
    pub fn objects_in(&self, payload_size: u64) -> Option<u64> {
        let per_object = self.0.iter().map(|field| field.bytes_for(1)).fold(0, u64::saturating_add);
        let most = payload_size.checked_sub(self.prefix_size())?.checked_div(per_object)?;
        // Padding adds less than the bytes of one more object.
        [most, most.saturating_sub(1)].into_iter().find(|&objects| {
            objects <= u32::MAX.into() && self.payload_size(objects) == payload_size
        })
    }

    /// Where each field's array begins in a payload that begins at `start`.
    pub fn array_starts(&self, start: u64, objects: u64) -> impl Iterator<Item = u64> {
        self.0.iter().scan(start.saturating_add(self.prefix_size()), move |next, field| {
            Some(std::mem::replace(next, next.saturating_add(field.padded_bytes_for(objects))))
        })
    }
}
