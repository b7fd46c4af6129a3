//! A series in the structure tree: iterations, meshes, species, records and patches.

use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use super::{Component, Data, Iteration, Patch, PatchTable, Record, Series, Species};
use crate::values::Reader;
use crate::{Array, Node, NodeList, Source, Table, Value, text};

/// Where the values of a series are.
#[derive(Clone)]
struct Store {
    source: Arc<Source>,
    arrays: Arc<[Array]>,
}

impl Series {
    pub(crate) fn branch(self: &Arc<Self>, source: &Arc<Source>, arrays: &Arc<[Array]>) -> Node {
        let store = Store { source: source.clone(), arrays: arrays.clone() };
        let (series, count) = (self.clone(), self.iterations.len());
        let iterations =
            NodeList::generated(count, move |at| iteration(&store, &series.iterations[at]));
        let note = format!("{}, {}", self.version, text::counted(count, "iteration"));
        Node::group("openPMD").note(note).with(iterations.found_by(|_| None))
    }
}

fn iteration(store: &Store, iteration: &Iteration) -> Node {
    let name = iteration.index.map_or("iteration".into(), |index| format!("iteration {index}"));
    let mut node = Node::group(name);
    node.note = iteration.seconds().map(|seconds| format!("t = {} s", text::short_float(seconds)));
    let (store, iteration) = (store.clone(), iteration.clone());
    node.with_deferred(move || {
        let meshes = iteration.meshes.iter().map(|mesh| record(&store, mesh)).collect_vec();
        let species = iteration.species.iter().map(|one| species(&store, one)).collect_vec();
        let groups = [("meshes", meshes), ("particles", species)]
            .into_iter()
            .filter(|(_, all)| !all.is_empty());
        groups.map(|(name, all)| Node::group(name).with(all)).collect_vec()
    })
}

fn species(store: &Store, species: &Species) -> Node {
    let records = species.records.iter().map(|one| record(store, one));
    let patches = species.patches.iter().map(|table| patches(store, table));
    Node::group(&species.name).note(species.words()).with(records.chain(patches).collect_vec())
}

fn record(store: &Store, record: &Record) -> Node {
    match &record.components[..] {
        [only] if only.name.is_empty() => {
            component(store, &record.name, record, only).note(record.words())
        }
        all => {
            let components = all.iter().map(|one| component(store, &one.name, record, one));
            Node::group(&record.name).note(record.words()).with(components.collect_vec())
        }
    }
}

fn component(store: &Store, name: &str, record: &Record, component: &Component) -> Node {
    let node = match &component.data {
        Data::Array(id) => Node::of_array(name, &store.arrays, *id),
        Data::Constant(value) => Node::group(name).value(value.clone()).note("constant"),
    };
    match crate::text::scaled_unit(component.unit_si, &record.unit) {
        unit if unit.is_empty() => node,
        unit => {
            let note = node.note.iter().chain([&format!("unit {unit}")]).join("; ");
            node.note(note)
        }
    }
}

fn patches(store: &Store, table: &PatchTable) -> Node {
    let (count, axes) =
        (table.count as usize, table.axes.iter().map(|axis| format!("{axis} (m)")).collect_vec());
    let columns = ["patch", "first row", "particles"]
        .into_iter()
        .chain(axes.iter().map(String::as_str))
        .collect_vec();
    let (store, table, width) = (store.clone(), table.clone(), columns.len());
    let all = Arc::new(LazyLock::new(move || {
        table.read(&Reader::new(&store.source, &store.arrays)).unwrap_or_default()
    }));
    let listed = all.clone();
    let rows = Table::new(&columns, count, move |id| {
        let mut row = vec![id.into()];
        if let Some(patch) = all.get(id) {
            row.extend([patch.rows.start.into(), (patch.rows.end - patch.rows.start).into()]);
            row.extend(intervals(patch).map(Value::from));
        }
        row.resize(width, Value::Null);
        (row, None)
    });
    Node::group("particlePatches").note(text::counted(count, "patch")).table(rows).with_deferred(
        move || {
            NodeList::generated(listed.len(), move |id| {
                let patch = &listed[id];
                let rows = format!("rows {}:{}", patch.rows.start, patch.rows.end);
                Node::group(format!("patch {id}")).value(rows).note(intervals(patch).join(" x "))
            })
        },
    )
}

fn intervals(patch: &Patch) -> impl Iterator<Item = String> {
    patch
        .bounds
        .iter()
        .map(|axis| format!("[{}, {})", text::short_float(axis.start), text::short_float(axis.end)))
}
