//! Chunk assignment against the results of openPMD-api itself.

use std::collections::BTreeMap;

use dumpview_engine::assign::{Chunk, Readers, Strategy, Table, merge, merge_by_source};
use dumpview_formats::{ByteRange, Dims, IndexBox};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{corpus, read};

/// Offset, extent and source.
type Written = (Dims, Dims, u32);

#[derive(Deserialize)]
struct Cases {
    writer_hosts: Vec<String>,
    tables: BTreeMap<String, Vec<Written>>,
    cases: Vec<Case>,
    merge_cases: Vec<MergeCase>,
}

#[derive(Debug, Deserialize)]
struct Case {
    table: String,
    strategy: Value,
    reader_hosts: Vec<String>,
    /// Absent if the call fails.
    per_rank: Option<Vec<Vec<Written>>>,
}

#[derive(Deserialize)]
struct MergeCase {
    input: Vec<Written>,
    merged: Vec<Written>,
    merged_by_source: BTreeMap<u32, Vec<(Dims, Dims)>>,
}

fn cases() -> Option<Cases> {
    let text = read(&corpus("hdf5/assignment-cases.json")?);
    Some(serde_json::from_slice(&text).unwrap())
}

fn sourced((start, extent, source): &Written) -> (IndexBox, u32) {
    (IndexBox { start: start.clone(), extent: extent.clone() }, *source)
}

/// The strategy as it is typed on the command line, in openPMD-api's names.
fn name_of(strategy: &Value) -> String {
    match (strategy["name"].as_str().unwrap(), &strategy["dim"]) {
        ("FromPartialStrategy", _) => {
            format!("{},{}", name_of(&strategy["first"]), name_of(&strategy["second"]))
        }
        ("ByHostname", _) => format!("ByHostname,{}", name_of(&strategy["within"])),
        (name, Value::Null) => name.into(),
        (name, axis) => format!("{name}:{axis}"),
    }
}

fn table_of(written: &[Written], strategy: &Value) -> Table {
    let chunks = written.iter().map(sourced).map(|(region, source)| {
        let bytes = ByteRange::default();
        Chunk { array: 0, region, source: Some(source), bytes, is_plain: false }
    });
    let slicer = strategy.pointer("/first/within").unwrap_or(strategy);
    let shape = Dims::deserialize(&slicer["total_extent"]).unwrap_or_default();
    Table { shapes: vec![shape], chunks: chunks.collect() }
}

#[test]
fn every_reader_gets_what_openpmd_gives_it() {
    let Some(Cases { writer_hosts, tables, cases, .. }) = cases() else { return };
    assert_eq!(cases.len(), 360);
    for case in cases {
        let written = &tables[&case.table];
        let strategy: Strategy = name_of(&case.strategy).parse().unwrap();
        let readers = Readers::on_hosts(case.reader_hosts.clone(), writer_hosts.clone()).unwrap();
        let assigned = strategy.assign(&table_of(written, &case.strategy), &readers).ok();
        let per_rank = assigned.map(|all| {
            let own = all.into_iter().map(|shares| {
                let shares = shares.into_iter();
                shares.map(|it| (it.region.start, it.region.extent, written[it.chunk].2)).collect()
            });
            own.collect_vec()
        });
        assert_eq!(per_rank, case.per_rank, "{case:?}");
    }
}

#[test]
fn chunks_merge_as_openpmd_merges_them() {
    let Some(Cases { merge_cases, .. }) = cases() else { return };
    assert_eq!(merge_cases.len(), 7);
    for case in merge_cases {
        let input = || case.input.iter().map(sourced);
        assert_eq!(merge(input()), case.merged.iter().map(sourced).collect_vec());
        let by_source = merge_by_source(input()).into_iter().map(|(source, boxes)| {
            (source, boxes.into_iter().map(|region| (region.start, region.extent)).collect())
        });
        assert_eq!(BTreeMap::from_iter(by_source), case.merged_by_source);
    }
}
