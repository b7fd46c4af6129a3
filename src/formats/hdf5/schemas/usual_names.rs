//! Any other file: its time and step, from the places where codes usually put them.

use super::{Handle, Schema};
use crate::attributes::{STEPS, TIMES, unwrapped};
use crate::{Identity, PartOf, Value};

const PART_COUNT: &str = "numfilespersnapshot";
const HEADER_GROUPS: [&str; 3] = ["header", "info", "parameters"];

pub struct UsualNames;

impl Schema for UsualNames {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        Some(identify(root, None))
    }
}

/// Looks in the root, in the usual header groups, and last in `further`.
pub fn identify(root: &Handle, further: Option<&Handle>) -> Identity {
    let headers: Vec<_> =
        HEADER_GROUPS.iter().filter_map(|name| root.get_in_any_case(name)).collect();
    let groups = || [root].into_iter().chain(&headers).chain(further);
    let time_in = |group| {
        TIMES.iter().find_map(|name| find(group, name)?.as_f64().filter(|time| time.is_finite()))
    };
    let step_in = |group| STEPS.iter().find_map(|name| find(group, name)?.as_u64());
    let parts = groups().find_map(|group| find(group, PART_COUNT)?.as_u64());
    Identity {
        time: groups().find_map(time_in),
        step: groups().find_map(step_in),
        part: parts.filter(|&count| count > 0).map(|count| PartOf { index: None, count }),
        ..Identity::default()
    }
}

/// An attribute, or a dataset of one element.
fn find(group: &Handle, name: &str) -> Option<Value> {
    let attribute = group.attributes().0.iter().find(|own| own.name.eq_ignore_ascii_case(name));
    let value = attribute.map(|attribute| unwrapped(attribute.value.clone()));
    value.or_else(|| group.get_in_any_case(name)?.scalar())
}
