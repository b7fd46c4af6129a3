//! The types of variables and attributes.

use std::sync::Arc;

use crate::{Composite, CompositeMember, ElementType, FloatBits, FloatRun, Makeup, Number, Value};

/// The file does not say what a `long double` is. This is that of x86-64.
pub const LONG_DOUBLE: Number = Number::float(16, FloatBits::X87);

#[derive(Clone, Debug, PartialEq)]
pub enum Datatype {
    Number(Number),
    /// Signed or not, as the writer's machine has it; it is read as signed.
    Char,
    /// A real and an imaginary part.
    Complex(Number),
    Text,
    Struct(ElementType),
}

impl Datatype {
    /// The type with this code in BP5, unless it is a struct.
    pub fn of_bp5(code: u8) -> Option<Self> {
        Some(match code {
            1..=4 => Self::Number(Number::signed(1 << (code - 1))),
            5..=8 => Self::Number(Number::unsigned(1 << (code - 5))),
            9 => Self::Number(Number::F32),
            10 => Self::Number(Number::F64),
            11 => Self::Number(LONG_DOUBLE),
            12 => Self::Complex(Number::F32),
            13 => Self::Complex(Number::F64),
            14 => Self::Text,
            15 => Self::Char,
            _ => return None,
        })
    }

    /// The type with this code in BP4, unless it is a list of strings.
    pub fn of_bp4(code: u8) -> Option<Self> {
        const IN_BP5_ORDER: [u8; 15] = [0, 1, 2, 4, 50, 51, 52, 54, 5, 6, 7, 10, 11, 9, 55];
        Self::of_bp5(IN_BP5_ORDER.iter().position(|&known| known == code)? as u8 + 1)
    }

    /// The bytes of one element; a text counts by its characters.
    pub fn size(&self) -> u64 {
        match self {
            Self::Number(number) => number.size.into(),
            Self::Char | Self::Text => 1,
            Self::Complex(part) => 2 * u64::from(part.size),
            Self::Struct(element) => element.size(),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Char => "char".into(),
            Self::Text => "string".into(),
            _ => self.element(1).name(),
        }
    }

    /// The type in the terms of the shared model. A text gets room for `longest` bytes.
    pub fn element(&self, longest: u64) -> ElementType {
        match *self {
            Self::Number(number) => number.into(),
            Self::Char => Number::signed(1).into(),
            Self::Struct(ref element) => element.clone(),
            Self::Text => {
                let size = longest.max(1);
                let makeup = Makeup::Text { padding: 0 };
                composite(
                    format!("string({size})"),
                    size,
                    Vec::new(),
                    Some(format!("'|S{size}'")),
                    makeup,
                )
            }
            Self::Complex(number) => {
                let size = self.size();
                let parts = [("r", 0), ("i", size / 2)].map(|(name, offset)| CompositeMember {
                    name: name.into(),
                    offset,
                    element: number.into(),
                });
                let floats = vec![FloatRun { offset: 0, count: 2, number }];
                let name = format!("complex({})", number.name());
                composite(
                    name,
                    size,
                    floats,
                    Some(format!("'<c{size}'")),
                    Makeup::Members(parts.into()),
                )
            }
        }
    }

    /// The values of elements that lie end to end.
    pub fn values(&self, bytes: &[u8]) -> Vec<Value> {
        let element = self.element(1);
        bytes.chunks_exact(element.size() as usize).map(|one| decode(&element, one)).collect()
    }
}

pub fn composite(
    name: String,
    size: u64,
    floats: Vec<FloatRun>,
    numpy: Option<String>,
    makeup: Makeup,
) -> ElementType {
    ElementType::Composite(Arc::new(Composite {
        name,
        size,
        floats,
        numpy,
        has_enum: false,
        makeup,
    }))
}

/// The value of an element that [`Datatype::element`] has described.
pub fn decode(element: &ElementType, bytes: &[u8]) -> Value {
    let composite = match element {
        ElementType::Number(number) => return number.value(bytes),
        ElementType::Composite(composite) => composite,
    };
    let bytes = bytes.get(..composite.size as usize).unwrap_or(bytes);
    match &composite.makeup {
        Makeup::Text { .. } => String::from_utf8_lossy(bytes).trim_end_matches('\0').into(),
        Makeup::Numbers(number, _) => {
            Value::list(bytes.chunks_exact(number.size.into()).map(|one| number.value(one)))
        }
        Makeup::Members(members) => Value::record(members.iter().map(|member| {
            let own = bytes.get(member.offset as usize..).unwrap_or_default();
            (member.name.as_str(), decode(&member.element, own))
        })),
        _ => Value::Bytes(bytes.into()),
    }
}
