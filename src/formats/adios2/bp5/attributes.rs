//! The records of attributes, in both of their encodings.

use super::descriptions::Description;
use super::record::{Image, Record};
use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::datatype::Datatype;
use crate::adios2::files::METADATA;
use crate::adios2::step::Attribute;
use crate::{ByteRange, Value};

/// What the first character of a name has added to it if the attribute is an array.
const ARRAY_MARK: u8 = 18;

pub fn read(record: &Record, description: &Description) -> Read<Vec<Attribute>> {
    let main = record.main(description)?;
    match description.main().name.as_str() {
        "GenericAttributes" => {
            let mut all = Vec::new();
            for list in ["PrimAttrs", "StrAttrs"] {
                let field = main.field(list)?;
                let layout = description.struct_of(field).map(|at| &description.structs[at]);
                let layout = layout.filter(|layout| layout.size == field.size && field.size > 0);
                let layout = layout
                    .ok_or_else(|| Fault::new(main.range(), "its attributes have no type"))?;
                let mut items = main.required(field)?;
                while !items.is_empty() {
                    let item = record.image(layout, items.take(layout.size, "an attribute")?)?;
                    all.push(read_listed(record, item)?);
                }
            }
            Ok(all)
        }
        "Attributes" => read_fields(record, main),
        _ => Err(Fault::new(main.range(), "a record of another kind stands in for attributes")),
    }
}

/// An item of the lists that are the default since library 2.9.
fn read_listed(record: &Record, item: Image) -> Read<Attribute> {
    let mut name = record.text(item.slot(item.field("name")?))?;
    let whole_name = name.range();
    let code = name.u8("the name of an attribute")?.wrapping_sub(b'0');
    let is_array = code >= ARRAY_MARK;
    let datatype = Datatype::of_bp5(if is_array { code - ARRAY_MARK } else { code });
    let datatype =
        datatype.ok_or_else(|| Fault::new(whole_name, "an attribute has no known type"))?;
    let values = item.required(item.field("Values")?)?;
    attribute(record, name.text(), datatype, is_array, values, whole_name)
}

/// Library 2.8 has a field for each single value, and a count and a pointer for each array.
fn read_fields(record: &Record, main: Image) -> Read<Vec<Attribute>> {
    let mut all = Vec::new();
    for field in &main.layout.fields {
        let slot = main.slot(field).range();
        let name = match field.name.split_at_checked(4) {
            Some(("BPG_", name)) if field.is_pointer => Some(name),
            Some(("BPG_", _)) => continue,
            Some(("BPg_", typed)) => typed.splitn(3, '_').nth(2),
            _ => None,
        };
        let (name, datatype) = name.zip(field.datatype()).ok_or_else(|| {
            Fault::limit(slot, format!("the attribute {:.80} is of an unknown kind", field.name))
        })?;
        let values = main.required(field)?;
        all.push(attribute(record, name.into(), datatype, field.is_pointer, values, slot)?);
    }
    Ok(all)
}

fn attribute(
    record: &Record,
    name: String,
    datatype: Datatype,
    is_array: bool,
    mut stored: Cursor,
    named_at: ByteRange,
) -> Read<Attribute> {
    let mut range = if stored.is_empty() { named_at } else { stored.range() };
    let size = if datatype == Datatype::Text { 8 } else { datatype.size() };
    demand(stored.len() == size || is_array && stored.len().is_multiple_of(size), range, || {
        format!("the size of the attribute {name:.80} does not fit its type, {}", datatype.name())
    })?;
    let mut values = Vec::new();
    if datatype != Datatype::Text {
        values = datatype.values(stored.bytes);
    }
    while datatype == Datatype::Text && !stored.is_empty() {
        let text = record.text(stored.take(size, "a pointer")?)?;
        if !is_array && !text.is_empty() {
            range = text.range();
        }
        values.push(text.text().into());
    }
    let value = if is_array { Value::List(values) } else { values.swap_remove(0) };
    Ok(Attribute { name, datatype, value, range: range.in_file(METADATA) })
}
