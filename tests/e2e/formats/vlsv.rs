//! Healthy VLSV files of every kind: what is shown of them, and that none raises an alarm.

use serde_json::json;

use crate::dumpview;
use crate::support::vlsv::{BLOCK_COUNTS, PROTONS, Specimen};
use crate::support::{Checked, Scratch, sample};
use crate::writers::vlsv::{Run, Writer};

#[test]
fn info_tells_the_kind_the_time_and_the_meshes() {
    let restart = dumpview!("info", "--json", sample("recover.1.vlsv")).exits(0).object();
    assert_eq!(
        json!([restart["kind"], restart["restartable"], restart["time"]]),
        json!(["Vlasiator restart", true, 16.0])
    );
    let population =
        json!({"name": "proton", "cells": 16, "blocks": 296, "velocity_grid": [8, 8, 8]});
    assert_eq!(restart["details"]["populations"], json!([population]));

    let bulk = dumpview!("info", "--json", sample("bulk.0000000.vlsv")).exits(0).object();
    let details = &bulk["details"];
    assert_eq!(
        json!([bulk["restartable"], details["ranks"], details["cells"]]),
        json!([false, 4, 184])
    );
    assert_eq!(details["fsgrid"], json!({"cells": [16, 8, 8], "decomposition": [2, 1, 1]}));
}

#[test]
fn the_samples_are_ok() {
    for name in ["recover.0.vlsv", "recover.1.vlsv", "recover.2.vlsv", "bulk.0000000.vlsv"] {
        assert!(Checked::deep(&sample(name)).is("ok").findings().is_empty());
    }
}

#[test]
fn each_ranks_rows_are_a_block() {
    let rows = |name: &str, array: &str| {
        let listed = dumpview!("ls", "--json", "--blocks", sample(name), array).exits(0).object();
        json!(
            listed["block_list"]
                .as_array()
                .unwrap()
                .iter()
                .map(|block| &block["extent"][0])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(rows("bulk.0000000.vlsv", "vg_rhom"), json!([46, 46, 46, 46]));
    assert_eq!(rows("bulk.0000000.vlsv", "fg_b"), json!([512, 512, 0, 0]));
    assert_eq!(rows("recover.0.vlsv", PROTONS), json!([160, 116]));
}

#[test]
fn explain_names_the_cell_of_a_byte() {
    let (file, path) = (Specimen::bulk(), sample("bulk.0000000.vlsv"));
    let explain = |array: &str, position| {
        dumpview!("explain", path, file.value(array, position).start.to_string()).exits(0)
    };
    // Level 1 begins at id 129 and has 16 x 8 x 8 cells of 5,000 km; 567 is at (6, 3, 3).
    explain("/VARIABLE/SpatialGrid/vg_rhom", 92)
        .prints("cell 0 of rank 2, CellID 567, level 1, position [-7500000, -2500000, -2500000]");
    let cell = file.integer("/MESH/fsgrid", 603);
    let index = format!("fsgrid cell [{}, {}, {}]", cell % 16, cell / 16 % 8, cell / 128);
    explain("/VARIABLE/fsgrid/fg_b", 3 * 603).prints(&index).prints("in T");
    explain("/CONFIG/config_file", 0).prints("project = Flowthrough");
}

#[test]
fn a_big_endian_file_reads_as_its_little_endian_twin() {
    let scratch = Scratch::new();
    let [little, big] = [false, true].map(|big_endian| {
        let path = scratch.path("restart.vlsv");
        Run { big_endian, ..Run::default() }.write_restart(&path);
        Checked::deep(&path).is("ok");
        dumpview!("stats", "--json", path).exits(0).figures()
    });
    assert_eq!(little, big);
}

#[test]
fn arrays_and_the_footer_may_lie_beyond_four_gibibytes() {
    let scratch = Scratch::new();
    let path = scratch.path("large.vlsv");
    let mut file = Writer::create(&path, false);
    file.hole::<u8>("VARIABLE", &[("name", "filler")], 5 << 30);
    file.array("VARIABLE", &[("name", "last")], 1, [1.5f64, 2.5]);
    file.close();
    Checked::quick(&path).is("ok");
    assert_eq!(dumpview!("ls", "--json", path, "last").object()["offset"], 16 + (5u64 << 30));
    assert_eq!(dumpview!("stats", "--json", path, "last").object()["mean"], 2.0);
    dumpview!("explain", path, (24 + (5u64 << 30)).to_string()).prints("2.5");
}

#[test]
fn another_codes_mesh_is_not_held_to_vlasiators_rules() {
    let (scratch, grid) = (Scratch::new(), ("mesh", "SpatialGrid"));
    let path = scratch.path("state00000010.vlsv");
    let mut file = Writer::create(&path, false);
    file.array("MESH_BBOX", &[grid], 1, [2u32, 1, 1, 2, 2, 2]);
    file.array("MESH", &[("name", "SpatialGrid")], 1, [0u32, 1]);
    file.array("VARIABLE", &[grid, ("name", "CellID")], 1, 0..16u64);
    file.array("PARTICLES", &[("name", "H+")], 3, [0.5f32; 9]);
    file.parameter("time", 2.5f64);
    file.close();
    Checked::deep(&path).is("ok");
    assert_eq!(dumpview!("info", "--json", path).object()["time"], 2.5);
}

/// A restart of Vlasiator 2: no fsgrid, moments that count particles, and unnamed block tables.
#[test]
fn an_early_restart_is_ok_and_its_zeroed_cell_is_not() {
    let (scratch, grid) = (Scratch::new(), ("mesh", "SpatialGrid"));
    let path = scratch.path("restart.0000010.vlsv");
    let mut file = Writer::create(&path, false);
    file.array("VARIABLE", &[grid, ("name", "CellID")], 1, [2u64, 1]);
    file.array("VARIABLE", &[grid, ("name", "moments")], 4, [1e6f64; 8]);
    file.array("CELLSWITHBLOCKS", &[grid], 1, [2u64, 1]);
    file.array("BLOCKSPERCELL", &[grid], 1, [2u32, 2]);
    file.array("BLOCKIDS", &[grid], 1, [7u32, 8, 7, 8]);
    file.array("BLOCKVARIABLE", &[grid, ("name", "avgs")], 64, [1e-12f32; 256]);
    let values = file.close().arrays["/BLOCKVARIABLE/SpatialGrid/avgs"].clone();
    Checked::deep(&path).is("ok");
    let mut file = Specimen::of(&path);
    let hole = file.zero(values.start as usize + 512..values.end as usize);
    file.sole("suspect", "vlsv.zeroed", hole);
}

/// Before Vlasiator 5.2 there is no CONFIG, and nothing says that helium is heavier.
#[test]
fn unknown_masses_are_not_guessed() {
    let mut file = Specimen::restart_of(Run::default());
    let config = file.range("/CONFIG/config_file");
    file.bytes[config].fill(b' ');
    file.deep().is("ok");
}

#[test]
fn a_restart_from_before_vg_drift_is_only_suspect() {
    let mut file = Specimen::restart();
    file.edit("/VARIABLE/SpatialGrid/vg_drift", "vg_drift", "vg_other");
    file.edit("/PARAMETER/velocity_block_width", "velocity_block_width", "other");
    file.sole_at_once("suspect", "vlsv.old_restart", file.footer());
    dumpview!("check", "--strict", "--ignore", "vlsv.old_restart", file.save(&Scratch::new()))
        .exits(0);
}

#[test]
fn compressed_distributions_are_unchecked_but_must_add_up() {
    let mut file = Specimen::restart();
    let old = "arraysize=\"340\" datasize=\"4\" datatype=\"float\"";
    file.edit(
        PROTONS,
        old,
        "arraysize=\"87040\" compression=\"ZFP\" datasize=\"1\" datatype=\"uint\"",
    );
    file.edit(PROTONS, "vectorsize=\"64", "vectorsize=\"1");
    file.quick().is("ok");
    assert!(file.deep().is("inconclusive").0["unchecked"][0].as_str().unwrap().contains("ZFP"));

    // `vg_rank`, which adds up to 14, stands in for the lengths.
    let (ranks, counts) = ("/VARIABLE/SpatialGrid/vg_rank", file.line(BLOCK_COUNTS));
    let line = String::from_utf8(file.bytes[counts].to_vec()).unwrap();
    let line = line.replace("BLOCKSPERCELL", "BYTESPERCELL");
    let line = line.replace(
        &format!(">{}<", file.range(BLOCK_COUNTS).start),
        &format!(">{}<", file.range(ranks).start),
    );
    file.bytes.splice(file.line(ranks), line.bytes());
    assert_eq!(file.quick().alarms(), ["vlsv.block_tables"]);
}
