//! Attributes by name.

use crate::Value;
use crate::hdf5::lookup::Decoded;

/// The attributes of one object, read leniently.
pub struct Attributes(pub Vec<Decoded>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Decoded> {
        self.0.iter().find(|attribute| attribute.name == name)
    }

    /// The value, with an array of one taken for a scalar.
    pub fn scalar(&self, name: &str) -> Option<Value> {
        Some(unwrapped(self.get(name)?.value.clone()))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.scalar(name)?.as_text().map(String::from)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.scalar(name)?.as_f64()
    }

    /// The whole number, unless it is negative.
    pub fn count(&self, name: &str) -> Option<u64> {
        count_of(&self.scalar(name)?)
    }

    /// The values, with a scalar taken for an array of one.
    pub fn list(&self, name: &str) -> Option<&[Value]> {
        Some(match &self.get(name)?.value {
            Value::List(items) => items,
            single => std::slice::from_ref(single),
        })
    }

    /// How many entries an array has; a scalar in its place has a complaint of its own.
    pub fn entries(&self, name: &str) -> Option<u64> {
        self.get(name)?.dataspace.shape.first().copied()
    }

    pub fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        self.list(name)?.iter().map(Value::as_f64).collect()
    }

    /// The whole numbers, unless one is negative.
    pub fn counts(&self, name: &str) -> Option<Vec<u64>> {
        self.list(name)?.iter().map(count_of).collect()
    }
}

/// Scripts that write initial conditions often store counts as floats.
fn count_of(value: &Value) -> Option<u64> {
    match *value {
        Value::Float(number) => Some(number as u64).filter(|&whole| whole as f64 == number),
        _ => value.as_u64(),
    }
}

/// Many writers store a single number as an array of one.
pub fn unwrapped(value: Value) -> Value {
    match value {
        Value::List(mut items) if items.len() == 1 => unwrapped(items.remove(0)),
        value => value,
    }
}
