//! The diagnostics of OSIRIS, whose restart files are not HDF5.

use super::{Handle, Reading, Schema};
use crate::{Identity, Role};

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
