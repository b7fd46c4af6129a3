//! Cholla, which writes a file for each rank; a script may join them later.

use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{Convention, Identity, PartOf, Role, ShareOfTotal, Value, text, volume};

const MARKS: [&str; 4] = ["dims", "dx", "gamma", "n_step"];
/// Slices and projections have other names for these.
const STATE: [&str; 3] = ["density", "momentum_x", "Energy"];
const NAMES: [(&str, Role); 7] = [
    ("#.h5.#", Role::Restart),
    ("#.float32.h5.#", Role::Output),
    ("#_slice.h5.#", Role::Output),
    ("#_proj.h5.#", Role::Output),
    ("#_rot_proj.h5.#", Role::Output),
    ("#_particles.h5.#", Role::Unknown),
    ("#_gravity.h5.#", Role::Unknown),
];

pub struct Cholla;

impl Schema for Cholla {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let attributes = root.attributes();
        MARKS.iter().try_for_each(|name| attributes.get(name).map(drop))?;
        let role = match root.get(STATE[0]).and_then(|density| density.element_size()) {
            _ if !STATE.iter().all(|name| root.has(name)) => Role::Output,
            Some(8) => Role::Restart,
            // It is the state of a build in single precision, or a copy for plotting.
            _ => Role::Unknown,
        };
        // A joined file keeps `nprocs`, but not `dims_local`.
        let ranks = attributes.get("dims_local").and(attributes.counts("nprocs"));
        let parts = ranks.map(|ranks| volume(&ranks)).filter(|&count| count > 0);
        Some(Identity {
            time: attributes.number("t"),
            step: attributes.count("n_step"),
            role,
            part: parts.map(|count| PartOf { index: None, count }),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("Cholla snapshot");
        let Some(all) = root.attributes().counts("dims") else { return };
        reading.summary.add_worded("cells", Value::list(all.clone()), [text::shape(&all)]);
        if let Some(own) = root.attributes().counts("dims_local").filter(|own| *own != all) {
            let share =
                ShareOfTotal { name: "cells".into(), here: volume(&own), whole: volume(&all) };
            reading.summary.shares.push(share);
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        NAMES.iter().find_map(|&(pattern, role)| {
            let part = numbers_in(file_name, pattern)?.pop();
            Some(Convention { role, part, ..Convention::default() })
        })
    }
}
