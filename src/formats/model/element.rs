use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Dims, Number};

/// The type of an array's elements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ElementType {
    /// An integer or a floating-point number: the types that have statistics.
    Number(Number),
    /// Anything else. [`crate::Layout::decode`] turns one into a value.
    Composite(Arc<Composite>),
}

/// An element that is not a plain number: a string, an enum, a compound, opaque bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Composite {
    /// A short name, such as `string(64)` or `{r: f64, i: f64}`.
    pub name: String,
    /// Bytes per element; at least 1.
    pub size: u64,
    /// The floating-point numbers inside, which a deep check searches for NaN.
    pub floats: Vec<FloatRun>,
    /// The type as a Python literal for a `.npy` header, if NumPy can hold these bytes as they are.
    pub numpy: Option<String>,
    /// Whether it holds an enum, whose numbers each file names in its own way.
    pub has_enum: bool,
    /// What it consists of, as far as a [`crate::Conversion`] needs to know.
    pub makeup: Makeup,
}

/// What a composite element consists of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Makeup {
    /// Text of a fixed size.
    Text {
        /// The byte that follows shorter text.
        padding: u8,
    },
    /// Numbers in this shape.
    Numbers(Number, Dims),
    /// One of these names, each with its bytes.
    Names(Vec<(String, Vec<u8>)>),
    /// Named members.
    Members(Vec<CompositeMember>),
    /// Other composite elements, in a row or elsewhere in the file.
    Sequence(ElementType),
    /// Anything else.
    Other,
}

/// A named part of a composite element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompositeMember {
    /// Its name.
    pub name: String,
    /// Where it begins within the element.
    pub offset: u64,
    /// Its type.
    pub element: ElementType,
}

/// A run of numbers within a composite element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FloatRun {
    /// Where the first begins within the element.
    pub offset: u64,
    /// How many follow each other.
    pub count: u64,
    /// Their type.
    pub number: Number,
}

impl ElementType {
    /// Bytes with no known meaning.
    pub fn opaque(size: u64) -> Self {
        Self::Composite(Arc::new(Composite {
            name: format!("opaque({size})"),
            size: size.max(1),
            floats: Vec::new(),
            numpy: Some(format!("'|V{size}'")),
            has_enum: false,
            makeup: Makeup::Other,
        }))
    }

    /// NumPy's type for a record of so many bytes, given each member's name, offset, size and type.
    /// It lists them in the order of their offsets, with nameless ones for the padding.
    pub(crate) fn numpy_record<'a>(
        members: impl Iterator<Item = (&'a str, u64, u64, Option<String>)>,
        size: u64,
    ) -> Option<String> {
        let members = members.sorted_by_key(|&(_, offset, ..)| offset).collect_vec();
        let padding = |len: u64| (len > 0).then(|| format!("('', '|V{len}')"));
        let (mut fields, mut end) = (Vec::new(), 0);
        for (name, offset, size, numpy) in &members {
            fields.extend(padding(offset.checked_sub(end)?));
            fields.push(format!("({}, {})", python_string(name), numpy.as_ref()?));
            end = offset + size;
        }
        fields.extend(padding(size - end));
        let are_named = members.iter().map(|member| member.0).chain([""]).all_unique();
        are_named.then(|| format!("[{}]", fields.join(", ")))
    }

    /// Bytes per element; at least 1.
    pub fn size(&self) -> u64 {
        match self {
            Self::Number(number) => number.size.into(),
            Self::Composite(composite) => composite.size,
        }
        .max(1)
    }

    /// A short name, as `ls` shows it.
    pub fn name(&self) -> String {
        match self {
            Self::Number(number) => number.name(),
            Self::Composite(composite) => composite.name.clone(),
        }
    }

    /// The number type, if the elements are plain numbers.
    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Composite(_) => None,
        }
    }
}

impl From<Number> for ElementType {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

/// A literal of nothing but harmless ASCII.
fn python_string(name: &str) -> String {
    let escaped = name.chars().map(|character| match character {
        ' '..='~' if !matches!(character, '\'' | '\\') => character.to_string(),
        _ => format!("\\U{:08x}", u32::from(character)),
    });
    format!("'{}'", escaped.format(""))
}
