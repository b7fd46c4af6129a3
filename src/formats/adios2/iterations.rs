//! The moments that an output holds: its openPMD iterations, or else its steps.

use itertools::Itertools;

use super::codes;
use super::files::{DESCRIPTIONS, INDEX, METADATA};
use super::header;
use super::names::View;
use super::output::Output;
use crate::attributes::{STEPS, TIMES, unwrapped};
use crate::openpmd::{Hierarchy, ObjectId, ROOT, is_variable_based};
use crate::{ByteRange, Identity, IndexBox, Iterations, StoredIteration, Value, joined};

/// The states in which the output has openPMD iterations: each step, or else the last one.
pub fn openpmd_views(output: &Output) -> Vec<View<'_>> {
    let last = output.steps.len().checked_sub(1).filter(|_| output.names.is_openpmd());
    let Some(last) = last.map(|step| output.view(step)) else { return Vec::new() };
    let root = last.attributes(ROOT);
    if !is_variable_based(&root) {
        return vec![View { is_cumulative: true, ..last }];
    }
    let is_used = |&step: &usize| {
        !output.steps[step].attributes.is_empty() || !output.arrays_of(step).is_empty()
    };
    let numbered = |step| {
        let view = output.view(step);
        let group = view.find_iterations(&root).groups.pop();
        View { iteration: group.and_then(|(number, id)| Some((id, number?))), ..view }
    };
    (0..output.steps.len()).filter(is_used).map(numbered).collect()
}

/// Each openPMD iteration, with its number and its group.
fn openpmd_groups(output: &Output) -> Vec<(View<'_>, Option<u64>, ObjectId)> {
    let views = openpmd_views(output);
    let Some(root) = views.last().map(|view| view.attributes(ROOT)) else { return Vec::new() };
    let groups = views.iter().flat_map(|view| {
        let found = view.find_iterations(&root).groups.into_iter();
        found.map(move |(number, group)| (view.clone(), number, group))
    });
    groups.collect()
}

fn time_of(view: &View, group: ObjectId) -> Option<f64> {
    view.attributes(group).number("time").filter(|time| time.is_finite())
}

/// The time and step of the last moment.
pub fn identity(output: &Output) -> Identity {
    let (time, step) = match openpmd_groups(output).pop() {
        Some((view, step, group)) => (time_of(&view, group), step),
        None => output.steps.len().checked_sub(1).map_or((None, None), |last| usual(output, last)),
    };
    Identity { time, step, ..Identity::default() }
}

/// The time and the step number that a step has under one of their usual names.
fn usual(output: &Output, step: usize) -> (Option<f64>, Option<u64>) {
    let view = output.view(step);
    let (members, attributes) = (&output.names.object(ROOT).members, view.attributes(ROOT));
    let named = |wanted: &&str| {
        let mut alike = members.iter().filter(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let of_variable = alike.find_map(|(_, &id)| {
            let id = view.array_of(id).filter(|&id| output.arrays[id].elements() == 1)?;
            let all = IndexBox::whole(&output.arrays[id].shape);
            let number = output.arrays[id].element.number()?;
            Some(number.value(&output.reader().read_box(id, &all).complete()?.bytes))
        });
        let attribute = attributes.0.iter().find(|it| it.name.eq_ignore_ascii_case(wanted));
        of_variable.or_else(|| Some(unwrapped(attribute?.value.clone())))
    };
    let time = TIMES.iter().filter_map(named).find_map(|time| time.as_f64());
    let number = STEPS.iter().filter_map(named).find_map(|step: Value| step.as_u64());
    (time.filter(|time| time.is_finite()), number)
}

pub fn of(output: &Output) -> Iterations {
    let groups = openpmd_groups(output);
    let list = match groups.is_empty() {
        true => of_steps(output),
        false => groups.iter().map(|(view, step, group)| of_group(view, *step, *group)).collect(),
    };
    let descriptions = ByteRange::new(0, u64::MAX).in_file(DESCRIPTIONS);
    let mut shared = vec![header::RANGE.in_file(INDEX), descriptions];
    if output.header.is_some_and(|header| header.engine == header::Engine::Bp4) {
        shared.push(header::RANGE.in_file(METADATA));
    }
    Iterations { list, shared, fatal: codes::FATAL.to_vec(), ..Iterations::default() }
}

fn of_steps(output: &Output) -> Vec<StoredIteration> {
    let moments = (0..output.steps.len()).map(|step| usual(output, step)).collect_vec();
    let is_numbered = moments[..].is_sorted_by(|a, b| a.1.is_some() && a.1 < b.1);
    let steps = output.steps.iter().zip(moments).enumerate();
    let iterations = steps.map(|(position, (step, (time, number)))| StoredIteration {
        step: number.filter(|_| is_numbered).or(Some(step.number)),
        time,
        prefix: format!("/{}/", step.number),
        arrays: output.arrays_of(position).collect(),
        bytes: joined(step.bytes()),
        borrows: false,
        is_lost: step.is_damaged && output.arrays_of(position).is_empty(),
    });
    iterations.collect()
}

fn of_group(view: &View, number: Option<u64>, group: ObjectId) -> StoredIteration {
    let Output { names, origins, steps, .. } = view.output;
    let objects = names.below(group).into_iter();
    let arrays = match view.is_cumulative {
        true => objects.flat_map(|id| names.object(id).arrays.clone()).sorted().collect_vec(),
        false => objects.filter_map(|id| view.array_of(id)).sorted().collect_vec(),
    };
    let first = if view.is_cumulative { names.object(group).first_step } else { view.step };
    let own = [first].into_iter().chain(arrays.iter().map(|&id| origins[id].step)).dedup();
    let own = own.map(|step| &steps[step]).collect_vec();
    StoredIteration {
        step: number,
        time: time_of(view, group),
        prefix: format!("/{}{}/", own[own.len() - 1].number, names.path(group)),
        bytes: joined(own.iter().flat_map(|step| step.bytes())),
        arrays,
        ..StoredIteration::default()
    }
}
