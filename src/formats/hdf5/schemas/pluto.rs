//! PLUTO on a static grid, which keeps each dump in one group that is named after its number.

use itertools::Itertools;

use super::{Handle, Reading, Schema, usual_names};
use crate::{Identity, Role};

pub struct Pluto;

impl Schema for Pluto {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let dump = only_dump(root)?;
        // `-h5restart` reads the files of double precision only.
        let role = match first_variable(&dump).and_then(|variable| variable.element_size()) {
            Some(8) => Role::Restart,
            Some(_) => Role::Output,
            None => Role::Unknown,
        };
        Some(Identity { role, ..usual_names::identify(root, Some(&dump)) })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        if only_dump(root).is_some_and(|dump| dump.has("vars")) {
            reading.describe("PLUTO dump");
        }
    }
}

fn only_dump<'a>(root: &Handle<'a>) -> Option<Handle<'a>> {
    root.members(|name| name.starts_with("Timestep_")).exactly_one().ok()
}

fn first_variable<'a>(dump: &Handle<'a>) -> Option<Handle<'a>> {
    dump.get("vars")?.members(|_| true).next()
}
