//! Which fields of a rank's record stand for which variable. Their names hold its kind and type.

use std::sync::Arc;

use itertools::Itertools;

use super::descriptions::{Description, Field, Id};
use crate::adios2::datatype::{Datatype, composite};
use crate::adios2::step::VariableKind;
use crate::{CompositeMember, Dims, ElementType, FloatRun, Makeup, text};

/// `BitFieldCount`, `BitField` and `DataBlockSize` come before the variables.
pub const LEADING_FIELDS: usize = 3;
/// `Dims`, `BlockCount`, `DBCount`, `Shape`, `Count`, `Offset` and `DataBlockLocation`.
pub const ARRAY_FIELDS: usize = 7;
const STRUCT_CODE: u8 = 16;

/// A variable that a rank has written at some time.
pub struct Slot {
    pub name: Arc<str>,
    pub kind: VariableKind,
    pub datatype: Datatype,
    /// The position of its field in the main struct, or of its first one.
    pub field: usize,
    /// Set unless it is a single value.
    pub array: Option<ArrayFields>,
}

/// The fields that describe the blocks of an array.
pub struct ArrayFields {
    /// The struct that holds them. In library 2.8 that is the main one, 0.
    pub holder: usize,
    /// The position there of the first of the [`ARRAY_FIELDS`].
    pub first: usize,
    /// The stored sizes, if there is an operator.
    pub sizes: Option<usize>,
    pub extremes: Option<usize>,
}

/// Looks up the description of a variable's own struct.
pub type FindStruct<'a> = &'a mut dyn FnMut(Id) -> Option<ElementType>;

/// The variables in the order of their bits, or else the name of a field that is not understood.
pub fn of<'a>(description: &'a Description, find: FindStruct) -> Result<Vec<Slot>, &'a str> {
    let fields = &description.main().fields;
    let mut slots = Vec::new();
    let mut position = LEADING_FIELDS;
    while let Some(field) = fields.get(position) {
        let (slot, taken) = slot_at(description, position, find).ok_or(field.name.as_str())?;
        slots.push(slot);
        position += taken;
    }
    Ok(slots)
}

/// The variable whose fields begin at a position, and how many it has.
fn slot_at(description: &Description, at: usize, find: FindStruct) -> Option<(Slot, usize)> {
    let fields = &description.main().fields[at..];
    let (prefix, rest) = fields[0].name.split_at_checked(3)?;
    let kind = match prefix {
        "BPg" => VariableKind::GlobalValue,
        "BPl" => VariableKind::LocalValue,
        "BPG" => VariableKind::GlobalArray,
        "BPL" => VariableKind::LocalArray,
        "BPJ" => VariableKind::JoinedArray,
        _ => return None,
    };
    let slot =
        |name: &str, datatype, array| Slot { name: name.into(), kind, datatype, field: at, array };
    if matches!(kind, VariableKind::GlobalValue | VariableKind::LocalValue) {
        let is_single = !fields[0].is_pointer && fields[0].count == 1;
        let datatype = fields[0].datatype().filter(|_| is_single)?;
        return Some((slot(rest.strip_prefix('_')?, datatype, None), 1));
    }
    if let Some(holder) = description.struct_of(&fields[0]) {
        let (datatype, name) = typed_name(after_formula(rest)?, find)?;
        let layout = &description.structs[holder];
        let extra = layout.fields.get(ARRAY_FIELDS..).filter(|_| !fields[0].is_pointer)?;
        let named =
            |name| Some(ARRAY_FIELDS + extra.iter().take(4).position(|it| it.name == name)?);
        let (sizes, extremes) = (named("DataBlockSize"), named("MinMax"));
        return Some((
            slot(name, datatype, Some(ArrayFields { holder, first: 0, sizes, extremes })),
            1,
        ));
    }
    let stem = fields[0].name.strip_suffix("Dims")?;
    let counts = fields.get(..ARRAY_FIELDS)?[4].name.get(4..)?.strip_suffix("_Count")?;
    let (datatype, name) = typed_name(counts, find)?;
    let mut taken = ARRAY_FIELDS;
    let mut optional = |name: &str| {
        fields.get(taken).filter(|field| field.name.strip_prefix(stem) == Some(name))?;
        taken += 1;
        Some(at + taken - 1)
    };
    let (sizes, extremes) = (optional("DataLengths"), optional("MinMax"));
    Some((slot(name, datatype, Some(ArrayFields { holder: 0, first: at, sizes, extremes })), taken))
}

/// What follows `_`, or `-n-`, n characters of a derived variable's formula, and `-`.
fn after_formula(rest: &str) -> Option<&str> {
    let Some(formula) = rest.strip_prefix('-') else { return rest.strip_prefix('_') };
    let (len, formula) = formula.split_once('-')?;
    formula.get(len.parse().ok()?..)?.strip_prefix('-')
}

/// Splits `SIZE_CODE_NAME`. Library 2.8 may follow the code with `+5Oblosc` and `+MM`.
fn typed_name<'a>(typed: &'a str, find: FindStruct) -> Option<(Datatype, &'a str)> {
    let (size, code, name) = typed.splitn(3, '_').collect_tuple()?;
    let (datatype, name) = match code.split('+').next()?.parse().ok()? {
        STRUCT_CODE => {
            let (digits, name) = name.split_once('_')?;
            let id = u128::from_str_radix(digits, 16).ok()?.to_be_bytes();
            (Datatype::Struct(find(*id.last_chunk()?)?), name)
        }
        code => (Datatype::of_bp5(code).filter(|datatype| *datatype != Datatype::Text)?, name),
    };
    (size.parse() == Ok(datatype.size())).then_some((datatype, name))
}

/// The type of the elements of an array of structs.
pub fn element_of(description: &Description) -> Option<ElementType> {
    let layout = Some(description.main()).filter(|layout| layout.size > 0)?;
    let mut floats = Vec::new();
    let mut member = |field: &Field| {
        let (number, count) = match field.datatype().filter(|_| !field.is_pointer)? {
            Datatype::Complex(part) => (part, 2 * field.count),
            Datatype::Text => return None,
            plain => (plain.element(1).number()?, field.count),
        };
        floats.extend(number.is_float().then_some(FloatRun {
            offset: field.offset,
            count,
            number,
        }));
        let element = match count {
            1 => number.into(),
            _ => composite(
                format!("{}[{count}]", number.name()),
                field.width(),
                Vec::new(),
                number.numpy().map(|one| format!("({one}, ({count},))")),
                Makeup::Numbers(number, Dims::from_slice(&[count])),
            ),
        };
        Some(CompositeMember { name: field.name.clone(), offset: field.offset, element })
    };
    let members: Vec<_> = layout.fields.iter().map(&mut member).collect::<Option<_>>()?;
    let names = members.iter().map(|member| format!("{}: {}", member.name, member.element.name()));
    let name = format!("{{{}}}", text::some_of(names, 6));
    let fields = members.iter().map(|CompositeMember { name, offset, element }| {
        let numpy = match element {
            ElementType::Number(number) => number.numpy(),
            ElementType::Composite(numbers) => numbers.numpy.clone(),
        };
        (&**name, *offset, element.size(), numpy)
    });
    let numpy = ElementType::numpy_record(fields, layout.size);
    Some(composite(name, layout.size, floats, numpy, Makeup::Members(members)))
}
