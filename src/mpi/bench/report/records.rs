//! The results for programs. CSV's columns are named as the keys of the JSON.

use std::io::{self, Write};

use dumpview_cli::commands::bench::name_of;
use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::bench::cache::Nodes;
use crate::bench::case::Case;
use crate::bench::measurement::Measurement;

type Record = Map<String, Json>;

pub fn object(result: &Measurement, nodes: &Nodes) -> Record {
    let details = json!({
        "write_samples": result.write,
        "read_samples": result.read,
        "per_rank": ranks(result, nodes).collect_vec(),
        "files": result.kept.iter().map(|path| path.to_string_lossy()).collect_vec(),
    });
    record([configuration(result.case), figures(result), details])
}

/// A row for each configuration, or for each rank of each.
pub fn write_csv(
    out: &mut dyn Write,
    measured: &[Measurement],
    nodes: &Nodes,
    per_rank: bool,
) -> io::Result<()> {
    let rows = measured.iter().flat_map(|result| {
        let ends = if per_rank { ranks(result, nodes).collect() } else { vec![figures(result)] };
        ends.into_iter().map(|end| record([configuration(result.case), end]))
    });
    // In memory first, so that a closed pipe keeps its kind of error.
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (position, row) in rows.enumerate() {
        if position == 0 {
            writer.write_record(row.keys())?;
        }
        writer.write_record(row.values().map(cell))?;
    }
    out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
}

fn cell(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(extent) => extent.iter().join("x"),
        number => number.to_string(),
    }
}

fn record<const N: usize>(objects: [Json; N]) -> Record {
    objects.into_iter().filter_map(|object| object.as_object().cloned()).flatten().collect()
}

fn configuration(case: &Case) -> Json {
    json!({
        "backend": name_of(case.backend),
        "compression": case.compression.to_string(),
        "dtype": name_of(case.dtype),
        "ranks": case.division.ranks,
        "iterations": case.iterations,
        "extent": case.division.extent[..],
    })
}

fn figures(result: &Measurement) -> Json {
    json!({
        "data_bytes": result.case.data_bytes(),
        "file_bytes": result.file_bytes,
        "repeats": result.write.0.len(),
        "write_bytes_per_second": result.bandwidth(&result.write),
        "write_seconds": result.write.median(),
        "write_seconds_min": result.write.min(),
        "write_seconds_max": result.write.max(),
        "sync_seconds": result.sync.median(),
        "read_bytes_per_second": result.bandwidth(&result.read),
        "read_seconds": result.read.median(),
        "read_seconds_min": result.read.min(),
        "read_seconds_max": result.read.max(),
        "read_cache": result.cache.name(),
    })
}

fn ranks(result: &Measurement, nodes: &Nodes) -> impl Iterator<Item = Json> {
    result.ranks.iter().zip(&nodes.hosts).enumerate().map(|(rank, (times, host))| {
        json!({
            "rank": rank,
            "host": host,
            "data_bytes": times.data_bytes,
            "write_seconds": times.write,
            "read_seconds": times.read,
        })
    })
}
