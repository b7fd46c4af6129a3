//! The diagnostics of OSIRIS, whose restart files are not HDF5.

use super::{Handle, Labelled, Reading, Schema};
use crate::{Axis, Coordinates, Identity, Role};

pub struct Osiris;

impl Schema for Osiris {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let attributes = root.attributes();
        attributes.text("TYPE")?;
        let time = attributes.number("TIME");
        let step = attributes.count("ITER");
        // Tracks have no time, and older versions no such group.
        let is_known = root.has("SIMULATION") || time.is_some() && step.is_some();
        is_known.then_some(Identity { time, step, role: Role::Output, part: None })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("OSIRIS diagnostic");
        for (key, name) in [("diagnostic", "TYPE"), ("quantity", "NAME")] {
            if let Some(text) = root.attributes().text(name) {
                reading.summary.add(key, text.trim_end());
            }
        }
    }
}

/// The root of a file whose one grid this is.
fn root_of_grid<'a>(dataset: &Labelled<'a>) -> Option<Handle<'a>> {
    let root = Handle::root(&dataset.catalog.file);
    (dataset.group() == Some(0) && root.has("AXIS") && Osiris.identify(&root).is_some())
        .then_some(root)
}

pub fn unit(dataset: &Labelled) -> Option<String> {
    root_of_grid(dataset)?.attributes().text("UNITS")
}

/// Each `AXIS` holds the ends of the box. They are numbered as in Fortran, the fastest first.
pub fn axes(dataset: &Labelled) -> Option<Vec<Axis>> {
    let root = root_of_grid(dataset)?;
    let axis = |(&cells, number): (&u64, usize)| {
        let axis = root.get(&format!("AXIS/AXIS{number}"))?;
        let [low, high] = &axis.values()?[..] else { return None };
        let (low, high) = low.as_f64().zip(high.as_f64())?;
        let text = |key| axis.attributes().text(key).unwrap_or_default().trim().into();
        let even = Coordinates::Even { first: low, step: (high - low) / cells as f64 };
        Some(Axis { name: text("NAME"), unit: text("UNITS"), coordinates: Some(even) })
    };
    dataset.shape.iter().zip((1..=dataset.shape.len()).rev()).map(axis).collect()
}
