//! Attributes by name.

use crate::{ByteRange, Dims, Number, Value, text};

/// The usual names of a time and a step. Case is ignored, and the first that is found counts.
pub const TIMES: [&str; 5] = ["time", "simulation_time", "current_time", "sim_time", "simtime"];
pub const STEPS: [&str; 8] =
    ["step", "nstep", "nsteps", "iteration", "cycle", "ncycle", "numcycles", "step_number"];

/// An attribute, with its value decoded.
pub struct Attribute {
    pub name: String,
    pub class: Class,
    /// Its type, as the format calls it.
    pub type_name: String,
    /// Empty for a single value.
    pub shape: Dims,
    pub value: Value,
    /// The bytes that hold it.
    pub range: ByteRange,
}

/// What the elements of an attribute are.
#[derive(Clone, Copy)]
pub enum Class {
    Number(Number),
    /// Text that is stored in place.
    Text,
    Other,
}

impl Attribute {
    /// `f64, 3`.
    pub fn signature(&self) -> String {
        format!("{}, {}", self.type_name, text::shape(&self.shape))
    }
}

/// The attributes of one object, read leniently.
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().find(|attribute| attribute.name == name)
    }

    /// The value, with an array of one taken for a scalar.
    pub fn scalar(&self, name: &str) -> Option<Value> {
        Some(unwrapped(self.get(name)?.value.clone()))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.scalar(name)?.as_text().map(String::from)
    }

    /// The unit under one of its usual names.
    pub fn unit(&self) -> Option<String> {
        ["units", "unit", "Units", "UNITS"].iter().find_map(|key| self.text(key))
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
        self.get(name)?.shape.first().copied()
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
