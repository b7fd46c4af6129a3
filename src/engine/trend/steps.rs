//! Iterations in a file of no known code, by the names of its groups: `/step_100/rho`, `/Step#3/x`.

use std::collections::BTreeMap;

use dumpview_formats::{Iterations, Layout, StoredIteration};
use itertools::Itertools;

use crate::evidence::without_numbers;

const STEP_WORDS: &[&str] = &[
    "step",
    "steps",
    "timestep",
    "iteration",
    "iterations",
    "iter",
    "it",
    "snapshot",
    "snap",
    "frame",
    "cycle",
];

/// The groups that are numbered as steps, if there are several and they are named alike.
pub(super) fn by_name(layout: &Layout) -> Option<Iterations> {
    let mut steps: BTreeMap<(u64, &str), Vec<_>> = BTreeMap::new();
    for (id, array) in layout.arrays.iter().enumerate() {
        step_of(&array.path).into_iter().for_each(|step| steps.entry(step).or_default().push(id));
    }
    let are_alike = steps.keys().map(|(_, prefix)| without_numbers(prefix)).all_equal();
    (steps.len() > 1 && are_alike).then_some(())?;
    let groups: BTreeMap<_, _> =
        layout.parsed.groups().into_iter().map(|(id, path)| (path, id)).collect();
    let time_of = |prefix: &str| {
        let attributes = layout.parsed.group_attributes(*groups.get(prefix.trim_end_matches('/'))?);
        let mut named =
            attributes.iter().filter(|(name, _)| ["time", "t"].contains(&&*name.to_lowercase()));
        named.find_map(|(_, value)| value.as_f64()).filter(|time| time.is_finite())
    };
    let list = steps.into_iter().map(|((step, prefix), arrays)| StoredIteration {
        step: Some(step),
        time: time_of(prefix),
        prefix: prefix.into(),
        arrays,
        ..StoredIteration::default()
    });
    Some(Iterations { list: list.collect(), ..Iterations::default() })
}

/// The first number in a path that ends a group's name and follows a word for a step, and that group.
fn step_of(path: &str) -> Option<(u64, &str)> {
    path.match_indices('/').skip(1).find_map(|(end, _)| {
        let before = path[..end].trim_end_matches(|last: char| last.is_ascii_digit());
        let step = path[before.len()..end].parse().ok()?;
        let word = before.rsplit(|it: char| !it.is_alphabetic()).find(|word| !word.is_empty())?;
        STEP_WORDS.contains(&&*word.to_lowercase()).then(|| (step, &path[..=end]))
    })
}
