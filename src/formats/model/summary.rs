use serde::{Deserialize, Serialize};

use crate::{Value, text};

/// What a file is good for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Its code restarts from it.
    Restart,
    /// Output for analysis, which no code restarts from.
    Output,
    /// The file does not say.
    #[default]
    Unknown,
}

/// What places a file in its series.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The simulated time, in the code's units; finite.
    pub time: Option<f64>,
    /// The number of the time step.
    pub step: Option<u64>,
    /// What the file is good for.
    pub role: Role,
    /// Its place in a checkpoint of several files, where it declares one.
    pub part: Option<PartOf>,
}

/// What a file declares about the checkpoint that it is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartOf {
    /// Its own number, counted from 0.
    pub index: Option<u64>,
    /// How many parts there are; 1 if it says that it is the whole.
    pub count: u64,
}

/// One line of `info`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    /// Its key in JSON, in snake case; with spaces, its label.
    pub key: &'static str,
    /// Its value in JSON.
    pub value: Value,
    /// How it reads; each line of it is shown on a line of its own, so text from the file in it
    /// has been through [`text::printable`].
    pub text: String,
}

/// What `info` shows.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The kind of file in a few words: `SPH dump`, `Vlasiator restart`.
    pub kind: String,
    /// Its time, step and role.
    pub identity: Identity,
    /// Everything else that fits one screen.
    pub facts: Vec<Fact>,
    /// The counts that have to add up over the parts of its checkpoint.
    pub shares: Vec<ShareOfTotal>,
}

/// What one part holds of something whose total over all parts it declares too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShareOfTotal {
    /// What is counted, in the plural: `particles of type 0`.
    pub name: String,
    /// How many are in this file.
    pub here: u64,
    /// How many all parts should have together.
    pub whole: u64,
}

impl Summary {
    /// Adds a fact that reads as its value.
    pub fn add(&mut self, key: &'static str, value: impl Into<Value>) {
        let value = value.into();
        let text = match value {
            Value::Int(number) if number >= 0 => text::count(number),
            _ => value.to_string(),
        };
        self.add_worded(key, value, [text]);
    }

    /// Adds a fact with its own wording, of one line or several.
    pub fn add_worded(
        &mut self,
        key: &'static str,
        value: impl Into<Value>,
        lines: impl IntoIterator<Item = String>,
    ) {
        let lines: Vec<_> =
            lines.into_iter().map(|line| text::printable(&line).into_owned()).collect();
        self.facts.push(Fact { key, value: value.into(), text: lines.join("\n") });
    }
}

impl Fact {
    /// The key as people read it.
    pub fn label(&self) -> String {
        self.key.replace('_', " ")
    }
}
