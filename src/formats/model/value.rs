use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::text;

/// A decoded field, attribute or array element. Text is as the file has it: whoever shows it
/// passes it through [`text::printable`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Absent or undefined.
    Null,
    /// Kept elsewhere in the file, where it cannot be read.
    Unreadable,
    /// True or false.
    Bool(bool),
    /// An exact integer.
    Int(i128),
    /// A floating-point number.
    Float(f64),
    /// Text, possibly of many lines.
    Text(String),
    /// Bytes with no known meaning.
    Bytes(Vec<u8>),
    /// A sequence.
    List(Vec<Value>),
    /// Named members, in their stored order.
    Record(Vec<(String, Value)>),
}

/// How [`Value::Unreadable`] is shown.
const UNREADABLE: &str = "(unreadable)";

impl Value {
    /// Whether it, or any of its members, could not be read.
    pub fn has_unreadable(&self) -> bool {
        match self {
            Value::List(items) => items.iter().any(Value::has_unreadable),
            Value::Record(members) => members.iter().any(|(_, member)| member.has_unreadable()),
            _ => matches!(self, Value::Unreadable),
        }
    }

    /// The number, if it is one.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The integer, if it is one and not negative.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Value::Int(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// The text, if it is text. An unreadable value gives the words that are shown in its place.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(text),
            Value::Unreadable => Some(UNREADABLE),
            _ => None,
        }
    }

    /// A list of anything that converts to a value.
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }

    /// A record of these members.
    pub fn record<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Value::Record(members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

macro_rules! convert {
    ($variant:ident as $stored:ty: $($from:ty),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Value::$variant(value as $stored)
            }
        }
    )*};
}
convert!(Int as i128: u8, u16, u32, u64, usize, i8, i16, i32, i64, i128);
convert!(Float as f64: f32, f64);
convert!(Bool as bool: bool);

impl From<String> for Value {
    fn from(text: String) -> Self {
        Value::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("none"),
            Value::Unreadable => f.write_str(UNREADABLE),
            Value::Bool(value) => write!(f, "{value}"),
            Value::Int(number) => write!(f, "{number}"),
            Value::Float(number) => f.write_str(&text::float(*number)),
            Value::Text(text) => f.write_str(text),
            Value::Bytes(bytes) => write!(f, "{:02x}", bytes.iter().format(" ")),
            Value::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Value::Record(members) => {
                let members = members.iter().map(|(name, value)| format!("{name}: {value}"));
                write!(f, "{{{}}}", members.format(", "))
            }
        }
    }
}

/// As plain JSON. JSON has no NaN or infinity, so those become the strings `NaN`, `inf`, `-inf`.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => out.serialize_none(),
            Value::Bool(value) => out.serialize_bool(*value),
            Value::Int(number) => out.serialize_i128(*number),
            Value::Float(number) if number.is_finite() => out.serialize_f64(*number),
            Value::Float(_) | Value::Text(_) | Value::Bytes(_) | Value::Unreadable => {
                out.collect_str(self)
            }
            Value::List(items) => out.collect_seq(items),
            Value::Record(members) => out.collect_map(members.iter().map(|(k, v)| (k, v))),
        }
    }
}
