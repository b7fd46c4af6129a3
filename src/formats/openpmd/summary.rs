//! What `info` shows of a series.

use itertools::Itertools;

use super::{Data, Iteration, Record, Series, Species};
use crate::{Summary, Value, text};

const SHOWN_LINES: usize = 8;

impl Series {
    pub(crate) fn add_to(&self, summary: &mut Summary) {
        summary.kind = "openPMD series".into();
        let edition =
            [&self.version].into_iter().chain(&self.extensions).chain(&self.encoding).join(", ");
        summary.add_worded("openpmd", self.version.as_str(), [edition]);
        if let Some(software) = &self.software {
            summary.add("writer", software.as_str());
        }
        let indices = || self.iterations.iter().filter_map(|iteration| iteration.index);
        let words = match (indices().next(), indices().next_back()) {
            (Some(first), Some(last)) if first < last => {
                format!(
                    "{}, from {first} to {last}; the last is described here",
                    text::count(self.iterations.len())
                )
            }
            _ => text::count(self.iterations.len()),
        };
        summary.add_worded("iterations", Value::list(indices()), [words]);
        if let Some(last) = self.iterations.last() {
            last.add_to(summary);
        }
    }
}

impl Iteration {
    fn add_to(&self, summary: &mut Summary) {
        if let Some(seconds) = self.seconds() {
            summary.add_worded("time_in_seconds", seconds, [text::short_float(seconds)]);
        }
        if !self.meshes.is_empty() {
            let lines = self.meshes.iter().map(|mesh| format!("{}: {}", mesh.name, mesh.words()));
            summary.add_worded(
                "meshes",
                Value::list(self.meshes.iter().map(Record::value)),
                abridged(lines),
            );
        }
        if !self.species.is_empty() {
            let lines = self.species.iter().map(|species| {
                let records = text::some_of(species.records.iter().map(|record| &record.name), 6);
                format!("{}: {}; {records}", species.name, species.words())
            });
            summary.add_worded(
                "species",
                Value::list(self.species.iter().map(Species::value)),
                abridged(lines),
            );
        }
    }

    pub(super) fn seconds(&self) -> Option<f64> {
        Some(self.time? * self.time_unit?)
    }
}

fn abridged(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = lines.len().checked_sub(SHOWN_LINES).filter(|&more| more > 0);
    lines.take(SHOWN_LINES).chain(more.map(|more| format!("and {} more", text::count(more))))
}

impl Species {
    /// `100 particles in 4 patches`.
    pub(super) fn words(&self) -> String {
        let patches = self
            .patches
            .as_ref()
            .map(|table| format!(" in {}", text::counted(table.count, "patch")));
        text::counted(self.particles, "particle") + &patches.unwrap_or_default()
    }

    fn value(&self) -> Value {
        Value::record([
            ("name", self.name.as_str().into()),
            ("particles", self.particles.into()),
            ("patches", self.patches.as_ref().map(|table| table.count).into()),
            ("records", Value::list(self.records.iter().map(Record::value))),
        ])
    }
}

impl Record {
    /// `x, y, z = 2.5; 8 x 6 x 4; cartesian (z, y, x); unit 1e9 V/m`.
    pub(super) fn words(&self) -> String {
        let components = self.components.iter().map(|component| match &component.data {
            Data::Constant(value) if component.name.is_empty() => format!("constant {value}"),
            Data::Constant(value) => format!("{} = {value}", component.name),
            Data::Array(_) => component.name.clone(),
        });
        let shape = self.components.iter().find_map(|component| component.shape.as_deref());
        let factor = self.components.iter().map(|component| component.unit_si).all_equal_value();
        let unit = Some(text::scaled_unit(factor.unwrap_or(1.0), &self.unit))
            .filter(|unit| !unit.is_empty());
        let parts = [
            Some(text::some_of(components, 6)),
            shape.map(text::shape),
            self.grid.clone(),
            unit.map(|unit| format!("unit {unit}")),
        ];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).join("; ")
    }

    fn value(&self) -> Value {
        let components = self.components.iter().map(|component| {
            let constant = match &component.data {
                Data::Constant(value) => value.clone(),
                Data::Array(_) => Value::Null,
            };
            Value::record([
                ("name", component.name.as_str().into()),
                ("shape", component.shape.clone().map(Value::list).into()),
                ("unit_si", component.unit_si.into()),
                ("constant", constant),
            ])
        });
        Value::record([
            ("name", self.name.as_str().into()),
            ("unit", self.unit.as_str().into()),
            ("components", Value::list(components)),
        ])
    }
}
