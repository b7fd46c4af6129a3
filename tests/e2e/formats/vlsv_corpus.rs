//! Every VLSV file of the corpus against what libvlsv read from it.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::vlsv::{PROTONS, Specimen, assert_says};
use crate::support::{Checked, Scratch, corpus, files_below, range_of, read_json};

/// The files that are not `ok`, with the verdict and the codes of a deep check.
const NOT_OK: &[(&str, &str, &[&str])] = &[
    ("restart-with-nan", "suspect", &["data.nan"]),
    ("appended", "suspect", &["vlsv.gap"]),
    ("preallocated", "suspect", &["vlsv.gap"]),
    ("attrs-not-xml", "suspect", &["vlsv.footer_not_xml"]),
    ("types", "suspect", &["data.infinity", "data.nan"]),
    ("attrs-long", "damaged", &["vlsv.footer_long_text"]),
    ("attrs-quote", "damaged", &["vlsv.footer_element"]),
    ("killed-before-close", "damaged", &["vlsv.never_closed"]),
    ("killed-buffered", "damaged", &["vlsv.never_closed"]),
];

/// Each file, and its path without the extensions.
fn files() -> Vec<(PathBuf, String)> {
    let Some(folder) = corpus("vlsv") else { return Vec::new() };
    let files = [".vlsv", ".vlsv.gz"].map(|ending| files_below(&folder, ending)).concat();
    assert!(files.len() >= 40, "only {} files", files.len());
    let stem = |path: &Path| path.to_str().unwrap().rsplit_once(".vlsv").unwrap().0.to_owned();
    files.into_iter().map(|path| (path.clone(), stem(&path))).collect()
}

#[test]
fn each_file_gets_its_verdict() {
    for (path, stem) in files() {
        let known = NOT_OK.iter().find(|(name, ..)| stem.ends_with(&format!("/{name}")));
        let (verdict, codes) = known.map_or(("ok", &[][..]), |known| (known.1, known.2));
        let scratch = Scratch::new();
        let checked = Checked::deep(&scratch.unpacked(&path));
        let mut alarms = checked.is(verdict).alarms();
        alarms.sort_unstable();
        alarms.dedup();
        assert_eq!(alarms, codes, "{stem}");
    }
}

#[test]
fn offsets_shapes_and_statistics_are_libvlsvs() {
    for (path, stem) in files() {
        let expected = PathBuf::from(format!("{stem}.expected.json"));
        if !expected.exists() {
            continue;
        }
        let (scratch, expected) = (Scratch::new(), read_json(&expected));
        let path = scratch.unpacked(&path);
        let [listed, stats] =
            ["ls", "stats"].map(|command| dumpview!(command, "--json", path).objects());
        assert_eq!(json!(listed.len()), expected["array_count"], "{stem}");
        let mut paths = Vec::new();
        for array in expected["arrays"].as_array().unwrap() {
            let parts = ["tag", "mesh", "name"].map(|key| array[key].as_str().unwrap_or_default());
            let plain: String = parts
                .iter()
                .filter(|part| !part.is_empty())
                .map(|part| format!("/{part}"))
                .collect();
            let name = if paths.contains(&plain) { format!("{plain}#2") } else { plain.clone() };
            paths.push(plain);
            let find =
                |all: &[Json]| all.iter().find(|one| one["path"] == name).expect(&name).clone();
            compare_listing(&find(&listed), array);
            compare_stats(&find(&stats), array);
        }
    }
}

fn compare_listing(ours: &Json, theirs: &Json) {
    let [rows, width, size] =
        ["arraysize", "vectorsize", "datasize"].map(|key| theirs[key].as_u64().unwrap());
    let bits = if size == 16 { 80 } else { 8 * size };
    let expected = json!([
        theirs["offset"],
        if width > 1 { vec![rows, width] } else { vec![rows] },
        rows * width * size,
        format!("{}{bits}", &theirs["datatype"].as_str().unwrap()[..1]),
    ]);
    assert_eq!(
        json!([ours["offset"], ours["shape"], ours["stored_bytes"], ours["dtype"]]),
        expected,
        "{theirs}"
    );
    for (key, value) in theirs["other_attributes"].as_object().unwrap() {
        // libvlsv leaves entities as they are, and shows stray bytes as Latin-1.
        if !value.as_str().unwrap().contains(['&', 'µ']) {
            assert_eq!(&ours["attributes"][key], value, "{theirs}");
        }
    }
}

fn compare_stats(ours: &Json, theirs: &Json) {
    for (key, their_key) in [("nan", "nan_count"), ("inf", "inf_count"), ("zeros", "zero_count")] {
        assert_eq!(ours[key], theirs[their_key], "{key}: {ours} {theirs}");
    }
    if theirs["datatype"] != "float" {
        return ["min", "max", "sum"]
            .iter()
            .for_each(|key| assert_eq!(ours[key], theirs[key], "{ours} {theirs}"));
    }
    for key in ["min", "max"] {
        assert_eq!(ours[key].as_f64(), theirs[key].as_f64(), "{ours} {theirs}");
    }
    if let (Some(sum), Some(scale)) = (theirs["sum"].as_f64(), theirs["abs_sum"].as_f64()) {
        assert!((ours["sum"].as_f64().unwrap() - sum).abs() <= 1e-12 * scale, "{ours} {theirs}");
    }
}

#[test]
fn a_zeroed_mebibyte_anywhere_in_a_real_restart_is_one_finding() {
    let Some(folder) = corpus("vlsv/simulated") else { return };
    let scratch = Scratch::new();
    let restarts = files_below(&folder, "").into_iter().filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("restart.") && name.contains(".vlsv")
    });
    for path in restarts {
        let healthy = Specimen::of(&scratch.unpacked(&path));
        let last = healthy.bytes.len() - (1 << 20);
        for start in (16..last).step_by(last / 5).chain([healthy.range(PROTONS).start, last]) {
            let mut file = healthy.clone();
            let hole = file.zero(start..start + (1 << 20));
            file.assert_tight(&file.sole("damaged", "vlsv.zeroed", hole));
        }
    }
}

#[test]
fn rules_that_only_the_corpus_can_break() {
    let Some(folder) = corpus("vlsv") else { return };
    let scratch = Scratch::new();
    let open = |name: &str| Specimen::of(&scratch.unpacked(&folder.join(name)));

    let ionosphere = open("simulated/ionosphere/all-variables.0000000.vlsv.gz");
    for (path, position, value) in [
        ("/MESH/ionosphere", 5, 4),
        ("/MESH/ionosphere", 9, 40),
        ("/MESH_OFFSETS/ionosphere", 1, 41),
    ] {
        let mut file = ionosphere.clone();
        let at = file.set(path, position, value);
        file.sole("damaged", "vlsv.ionosphere", at);
    }
    let mut file = ionosphere.clone();
    let at = file.edit("/MESH/ionosphere", "cells=\"76", "cells=\"75");
    file.sole_at_once("damaged", "vlsv.ionosphere", at);
    let mut file = ionosphere;
    let at = file.edit("/VARIABLE/ionosphere/ig_fac", "\"node\"", "\"element\"");
    file.sole_at_once("damaged", "vlsv.row_count", at);

    let mut file = open("public/series-2013/grid.0000001.vlsv");
    let at = file.set_float("/COORDS/SpatialGrid", 6 * 7, 0.0);
    assert_says(&file.sole("suspect", "vlsv.mesh_disagrees", at), "message", &["CellID"]);

    // This file does not state its decomposition of 8 x 8 x 1.
    let mut file = open("public/bulk.2d.vlsv");
    let (first, second) = (file.integer("/MESH/fsgrid", 3000), file.integer("/MESH/fsgrid", 3001));
    let at =
        file.set("/MESH/fsgrid", 3000, second).start..file.set("/MESH/fsgrid", 3001, first).end;
    file.sole("damaged", "vlsv.fsgrid", at);
}

#[test]
fn the_distributions_of_a_bulk_file_are_held_to_its_variables() {
    let Some(path) = corpus("vlsv/simulated/two-populations/bulk.0000001.vlsv") else { return };
    let (healthy, stored) = (Specimen::of(&path), "/CELLSWITHBLOCKS/SpatialGrid/proton");
    for id in [healthy.integer(stored, 0), 55] {
        let mut file = healthy.clone();
        let at = file.set(stored, 3, id);
        file.sole("damaged", "vlsv.block_tables", at);
    }

    let (mut file, counts) = (healthy.clone(), "/VARIABLE/SpatialGrid/proton/vg_blocks");
    let all = file.range(counts);
    file.bytes[all.clone()].fill(1);
    assert!(all.contains(&range_of(file.deep().is("suspect").finding("vlsv.block_tables")).start));

    let mut file = healthy;
    let hole = file.zero(file.range(PROTONS).start + 20_000..file.range(PROTONS).end - 20_000);
    assert_says(&file.sole("suspect", "vlsv.zeroed", hole), "message", &["proton/vg_rho"]);
}
