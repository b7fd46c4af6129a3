//! Dedalus: a set holds several writes, in one file or in a master with a part for each rank.

use std::sync::Arc;

use itertools::Itertools;

use super::names::numbers_in;
use super::{Handle, OnDemand, Reading, Schema};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::iterations::divide_rows;
use crate::values::Reader;
use crate::{
    ArrayId, Convention, Finding, Identity, Iterations, PartOf, Role, Severity, StoredIteration,
    Value, text,
};

/// The members of `/scales` that have an entry for each write.
const PER_WRITE: [&str; 4] = ["sim_time", "iteration", "write_number", "timestep"];
/// Since version 3, the name of an axis's coordinates goes on with this and a hash.
const HASH_MARK: &str = "_hash_";
const SHOWN: usize = 8;

pub struct Dedalus;

impl Schema for Dedalus {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let tasks = root.get("tasks")?;
        let attributes = root.attributes();
        if attributes.get("handler_name").is_none() {
            // A part of version 3 has nothing but its share of each task.
            tasks.members(|_| true).next()?.attributes().get("local_start")?;
            return Some(Identity { role: Role::Output, ..Identity::default() });
        }
        let last = |path| root.get(path)?.last();
        let parts = attributes.count("mpi_size").filter(|&count| count > 0);
        Some(Identity {
            time: last("scales/sim_time").and_then(|time| time.as_f64()),
            step: last("scales/iteration").and_then(|step| step.as_u64()),
            role: Role::Restart,
            part: parts.map(|count| PartOf { index: attributes.count("mpi_rank"), count }),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        let Some(group) = root.get("tasks") else { return };
        let tasks = reading.arrays_in(&group);
        let Identity { role, part, .. } = reading.summary.identity;
        let (kind, restarts) = match (role, part) {
            (Role::Output, _) => ("Dedalus part", "no: the script loads the file of its set"),
            (_, Some(_)) => ("Dedalus part", "yes, once the parts are merged"),
            _ => ("Dedalus set", "yes, if every field of the solver is a task"),
        };
        reading.describe_as(kind, restarts);
        let declared = root.attributes().count("writes");
        let scales = PER_WRITE.map(|name| reading.array_at(root, &format!("scales/{name}")));
        let all = scales.iter().flatten().chain(&tasks).copied().collect_vec();
        let writes = reading.rows_of(&all, declared.unwrap_or(0));
        add_facts(root, &tasks, writes, reading);
        check_counts(root, &all, writes, reading);
        reading.expect_stored(&all);
        let [times, iterations, ..] = scales;
        check_times(root, times, reading);
        reading.on_demand = Some(Arc::new(Writes { tasks, times, iterations }));
    }

    fn iterations(&self, root: &Handle, catalog: &Catalog) -> Iterations {
        writes(root, catalog).unwrap_or_default()
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let part = numbers_in(file_name, "*_s#_p#.h5")?.pop();
        Some(Convention { part, ..Convention::default() })
    }
}

/// Each write with its row of the tasks and the scales.
fn writes(root: &Handle, catalog: &Catalog) -> Option<Iterations> {
    let times = root.get("scales/sim_time")?.values()?;
    let steps = root.get("scales/iteration")?.values()?;
    let list = times.iter().zip(&steps).map(|(time, step)| StoredIteration {
        step: step.as_u64(),
        time: time.as_f64().filter(|time| time.is_finite()),
        ..StoredIteration::default()
    });
    let scales = PER_WRITE.iter().filter_map(|name| root.get(&format!("scales/{name}")));
    let tasks = root.get("tasks")?;
    let arrays = scales.chain(tasks.members(|_| true));
    let arrays = arrays.filter_map(|it| catalog.array_of(*catalog.by_address.get(&it.at.to)?));
    let arrays =
        arrays.filter(|&id| catalog.arrays[id].shape.first() == Some(&(times.len() as u64)));
    Some(divide_rows(catalog, list.collect(), arrays.unique().collect()))
}

fn add_facts(root: &Handle, tasks: &[ArrayId], writes: u64, reading: &mut Reading) {
    if let Some(handler) = root.attributes().text("handler_name") {
        reading.summary.add("handler", handler);
    }
    if let Some(set) = root.attributes().count("set_number") {
        reading.summary.add("set", set);
    }
    reading.summary.add("writes", writes);
    let names = tasks.iter().filter_map(|&id| reading.array(id).path.rsplit('/').next());
    let names = names.collect_vec();
    reading.summary.add_worded("tasks", Value::list(names.clone()), [text::some_of(names, SHOWN)]);
    let first = root.get("tasks").and_then(|tasks| tasks.members(|_| true).next());
    if let Some((start, words)) = first.as_ref().and_then(share) {
        reading.summary.add_worded("share", Value::list(start), [words]);
    }
    let axes = root.get("scales").map(|scales| axes(&scales)).unwrap_or_default();
    if !axes.is_empty() {
        let (values, lines): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        reading.summary.add_worded("axes", Value::List(values), lines);
    }
}

/// Where a part's share of a task begins, and the share in words.
fn share(task: &Handle) -> Option<(Vec<u64>, String)> {
    let attributes = task.attributes();
    let start = attributes.counts("local_start").or_else(|| attributes.counts("start"))?;
    let whole = text::shape(&attributes.counts("global_shape")?);
    let ranges = start.iter().zip(task.shape()?.get(1..)?);
    let ranges =
        ranges.map(|(at, extent)| format!("{at}:{}", at.saturating_add(*extent))).join(", ");
    Some((start, format!("{}[{ranges}] of {whole}", task.name)))
}

/// The coordinates of each axis, as a value and in words. Version 2 has a group for each axis.
fn axes(scales: &Handle) -> Vec<(Value, String)> {
    let axis = |member: Handle| {
        let (name, values) = match member.name.split_once(HASH_MARK) {
            Some((name, _)) => (name, member.values()?),
            None => (&*member.name, member.members(|_| true).next()?.values()?),
        };
        let (low, high) = values.iter().filter_map(Value::as_f64).minmax().into_option()?;
        let points = text::counted(values.len(), "point");
        let ends = [low, high].map(text::short_float).join(" to ");
        let value = Value::record([
            ("name", name.into()),
            ("points", values.len().into()),
            ("low", low.into()),
            ("high", high.into()),
        ]);
        Some((value, format!("{name}: {points} from {ends}")))
    };
    scales
        .members(|name| !PER_WRITE.contains(&name))
        .take(4 * SHOWN)
        .filter_map(axis)
        .take(SHOWN)
        .collect()
}

/// A write raises `writes`, then extends the scales, then each task: a killed run stops between.
fn check_counts(root: &Handle, arrays: &[ArrayId], writes: u64, reading: &mut Reading) {
    let declared = root.attributes().count("writes");
    let declared_by = if declared == Some(writes) { "`writes`" } else { "the rest of the file" };
    // A virtual task takes its length from parts that may merely be absent here.
    let (own, others): (Vec<_>, Vec<_>) =
        arrays.iter().partition(|&&id| reading.array(id).block_count() > 0);
    reading.expect_rows(&own, writes, declared_by, Severity::Error);
    reading.expect_rows(&others, writes, declared_by, Severity::Warning);
    if let Some((declared, attribute)) = declared.zip(root.attributes().get("writes"))
        && declared != writes
        && reading.is_whole
    {
        let [declared, writes] = [declared, writes].map(text::count);
        let message = format!("`writes` is {declared}, but the file holds {writes}");
        let finding = Finding::new(&codes::COUNTS, attribute.range, message);
        reading.findings.push(finding.severity(Severity::Warning));
    }
}

fn check_times(root: &Handle, id: Option<ArrayId>, reading: &mut Reading) -> Option<()> {
    let array = Some(reading.array(id?)).filter(|array| array.shape.len() == 1)?;
    let times: Vec<_> =
        root.get("scales/sim_time")?.values()?.iter().map(Value::as_f64).collect::<Option<_>>()?;
    let row = 1 + times.windows(2).position(|pair| pair[1] < pair[0])?;
    let block = array.block(array.block_holding(&[row as u64])?);
    let bytes = block.bytes_of(row as u64 - block.region.start.first()?, array.element.size());
    let [before, after] = [times[row - 1], times[row]].map(text::float);
    let message = format!("{} falls from {before} to {after} at [{row}]", array.path);
    reading.findings.push(Finding::new(&codes::TIME_ORDER, bytes, message).hitting([&array.path]));
    Some(())
}

/// What the rows of the tasks are known by.
struct Writes {
    tasks: Vec<ArrayId>,
    times: Option<ArrayId>,
    iterations: Option<ArrayId>,
}

impl OnDemand for Writes {
    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        let entry = |(name, scale): (&str, Option<ArrayId>)| {
            let scale = scale.filter(|&id| reader.arrays[id].row_len() == 1)?;
            let slab = reader.rows(scale, row..row.saturating_add(1)).complete()?;
            Some((name.into(), slab.element.number()?.value(slab.elements().next()?)))
        };
        let scales = [("iteration", self.iterations), ("time", self.times)];
        scales.into_iter().filter(|_| self.tasks.contains(&array)).filter_map(entry).collect()
    }
}
