//! H5MD, a standard for molecular trajectories.

use super::{Handle, Reading, Schema, usual_names};
use crate::{Identity, Value};

pub struct H5md;

impl Schema for H5md {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        root.get("h5md")?;
        let Some(position) = position(root) else { return Some(usual_names::identify(root, None)) };
        Some(Identity {
            time: at_last_frame(&position, "time").and_then(|time| time.as_f64()),
            step: at_last_frame(&position, "step").and_then(|step| step.as_u64()),
            ..Identity::default()
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("H5MD trajectory");
        if let Some(name) = root.get("h5md/creator").and_then(|by| by.attributes().text("name")) {
            reading.summary.add("writer", name);
        }
        let values = position(root).and_then(|position| position.get("value"));
        if let Some(&[frames, particles, _]) = values.as_ref().and_then(Handle::shape) {
            reading.summary.add("frames", frames);
            reading.summary.add("particles", particles);
        }
    }
}

/// The first group of positions that changes with time.
fn position<'a>(root: &Handle<'a>) -> Option<Handle<'a>> {
    let all = root.get("particles")?;
    let mut positions = all.members(|_| true).filter_map(|group| group.get("position"));
    positions.find(|position| position.has("step"))
}

/// `step` and `time` have an entry for each frame, or are one interval with an `offset`.
fn at_last_frame(element: &Handle, name: &str) -> Option<Value> {
    let dataset = element.get(name)?;
    let last = dataset.last()?;
    if !dataset.shape()?.is_empty() {
        return Some(last);
    }
    let intervals = element.get("value")?.shape()?.first()?.checked_sub(1)?;
    Some(match (last, dataset.attributes().scalar("offset").unwrap_or(0.into())) {
        (Value::Int(interval), Value::Int(offset)) => {
            interval.checked_mul(intervals.into())?.checked_add(offset)?.into()
        }
        (interval, offset) => (interval.as_f64()? * intervals as f64 + offset.as_f64()?).into(),
    })
}
