//! `dumpview diff` of runs that hold the same content in different orders.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use crate::dumpview;
use crate::support::{Scratch, read, sample};
use crate::writers::shamrock::Parts;
use crate::writers::vlsv::{Run, Writer};

/// The dump with its patches in the opposite order in the file, and under the opposite ids.
fn with_patches_reversed(dump: &Parts) -> Parts {
    let ids = dump.table["pids"].as_array().unwrap().clone();
    let opposite = |id: &mut serde_json::Value| {
        if let Some(position) = ids.iter().position(|known| known == id) {
            *id = ids[ids.len() - 1 - position].clone();
        }
    };
    let (bytes, mut reversed) = (dump.bytes(), dump.clone());
    reversed.payloads.clear();
    for (entry, payload) in (0..ids.len()).rev().map(|entry| dump.payload(entry)).enumerate() {
        reversed.table["offsets"][entry] = reversed.payloads.len().into();
        reversed.table["bytecounts"][entry] = payload.len().into();
        reversed.payloads.extend(&bytes[payload]);
    }
    for patch in reversed.patches["patchlist"]["global"].as_array_mut().unwrap() {
        opposite(&mut patch["id_patch"]);
        patch["node_owner_id"] = 0.into();
    }
    for node in reversed.patches["patchtree"]["tree"].as_array_mut().unwrap() {
        opposite(&mut node[1]["linked_patchid"]);
    }
    reversed
}

/// The file with the objects of the first patch in the opposite order.
fn with_objects_reversed(dump: &Parts) -> Vec<u8> {
    let mut bytes = dump.bytes();
    let objects = u32::from_le_bytes(*bytes[dump.payload(0).start + 8..].first_chunk().unwrap());
    for field in dump.patches["patchdata_layout"].as_array().unwrap() {
        let stored = &mut bytes[dump.field(0, field["field_name"].as_str().unwrap())];
        stored.reverse();
        let row = stored.len() / objects as usize;
        stored.chunks_exact_mut(row).for_each(<[u8]>::reverse);
    }
    bytes
}

#[test]
fn shamrock_objects_are_matched_wherever_they_lie() {
    let scratch = Scratch::new();
    for (name, key) in
        [("sph_dust.sham", "part_id"), ("sph_4ranks.sham", "xyz"), ("amr_sod.sham", "cell_min")]
    {
        let dump = with_patches_reversed(&Parts::of(&read(&sample(name))));
        let moved = scratch.write(name, with_objects_reversed(&dump));
        for memory in ["1GiB", "4KiB"] {
            let report = dumpview!("diff", sample(name), moved, "--json", "--memory", memory);
            assert_eq!(report.exits(0).object()["matched_by"], json!({"patches": key}));
        }
    }
}

#[test]
fn a_moved_particle_is_one_difference_with_ids_and_a_caveat_without() {
    let scratch = Scratch::new();
    let nudged = |name: &str| {
        let dump = with_patches_reversed(&Parts::of(&read(&sample(name))));
        let mut bytes = dump.bytes();
        bytes[dump.field(0, "xyz").start + 8] ^= 1;
        let report = dumpview!("diff", sample(name), scratch.write(name, bytes), "--json");
        let report = report.exits(1).object();
        assert_eq!(report["differing"], 1);
        assert_eq!(report["arrays"][0]["largest"]["index_b"], json!([0, 1]));
        report
    };
    let with_ids = nudged("sph_dust.sham");
    assert!(with_ids["arrays"][0]["largest"]["row"]["part_id"].is_u64());
    assert_eq!(with_ids["notes"], json!([]));
    let without = nudged("sph_4ranks.sham");
    assert_eq!(without["matched_by"]["patches"], "patch extent");
    assert!(without["notes"][0].as_str().unwrap().contains("have no ids"));
}

/// A bulk file whose `fg_b` is a function of position, however it is cut among ranks.
fn field_file(scratch: &Scratch, ranks: u64, bump: [u64; 3]) -> PathBuf {
    let path = scratch.path(format!("{ranks}-{bump:?}.vlsv"));
    let mut file = Run { cells: [12, 3, 2], ranks, ..Run::default() }.begin(&path);
    let cells = itertools::iproduct!(0..ranks, 0..2, 0..3, 0..12 / ranks);
    let values =
        cells.map(|(rank, z, y, x)| [x + rank * 12 / ranks, y, z]).map(|cell @ [x, y, z]| {
            (100 * x + 10 * y + z) as f64 + if cell == bump { 0.5 } else { 0.0 }
        });
    file.array("VARIABLE", &[("mesh", "fsgrid"), ("name", "fg_b")], 1, values);
    let owners = (0..72).map(|cell| (cell * ranks / 72) as i32);
    file.array("VARIABLE", &[("mesh", "SpatialGrid"), ("name", "vg_rank")], 1, owners);
    file.close();
    path
}

#[test]
fn fsgrid_rows_are_matched_by_position_and_ranks_are_not_content() {
    let scratch = Scratch::new();
    let [one, three] = [1, 3].map(|ranks| field_file(&scratch, ranks, [99; 3]));
    dumpview!("diff", one, three).exits(0).prints("fsgrid by position");
    dumpview!("diff", one, three, "vg_rank").exits(1).prints("48 of 72 values differ");
    let report =
        dumpview!("diff", three, field_file(&scratch, 4, [7, 2, 1]), "--json", "--memory", "4KiB");
    let report = report.exits(1).object();
    assert_eq!(report["differing"], 1);
    assert_eq!(report["arrays"][0]["largest"]["row"]["fsgrid cell"], json!([7, 2, 1]));
}

/// A file of these cells, cell `c` having `c % 4` velocity blocks from `first_block(c)` on.
fn cell_file(scratch: &Scratch, name: &str, cells: &[u64], first_block: fn(u64) -> u64) -> PathBuf {
    const GRID: (&str, &str) = ("mesh", "SpatialGrid");
    let (path, own) = (scratch.path(name), [GRID, ("name", "proton")]);
    let mut file = Writer::create(&path, false);
    file.array("VARIABLE", &[GRID, ("name", "CellID")], 1, cells.to_vec());
    let densities = cells.iter().flat_map(|&cell| [cell as f64, 1.0]);
    file.array("VARIABLE", &[GRID, ("name", "vg_v")], 2, densities);
    let stored = cells.iter().copied().rev().collect_vec();
    let blocks = stored.iter().flat_map(|&cell| {
        let ids = (0..cell % 4).map(move |block| (cell, first_block(cell) + block));
        ids.sorted_by_key(|&(_, id)| (id + cells[0]) % 3)
    });
    file.array("CELLSWITHBLOCKS", &own, 1, stored.clone());
    file.array("BLOCKSPERCELL", &own, 1, stored.iter().map(|cell| *cell as u32 % 4));
    file.array("BLOCKIDS", &own, 1, blocks.clone().map(|(_, id)| id as u32));
    file.array(
        "BLOCKVARIABLE",
        &own,
        64,
        blocks.flat_map(|(cell, id)| [(10 * cell + id) as f32; 64]),
    );
    file.close();
    path
}

#[test]
fn cells_and_velocity_blocks_are_matched_by_their_ids() {
    let scratch = Scratch::new();
    let (sorted, shuffled) =
        ((1..=400).collect_vec(), (1..=400).map(|n| n * 77 % 401).collect_vec());
    let a = cell_file(&scratch, "a.vlsv", &sorted, |_| 0);
    let b = cell_file(&scratch, "b.vlsv", &shuffled, |_| 0);
    let shifted = cell_file(&scratch, "c.vlsv", &shuffled, |cell| u64::from(cell == 7));
    for memory in ["1GiB", "4KiB"] {
        dumpview!("diff", a, b, "--memory", memory).exits(0).prints("by CellID and block id");
        let report = dumpview!("diff", a, shifted, "--json", "--memory", memory).exits(1).object();
        let lone = report["unmatched_rows"].as_array().unwrap();
        let lone = lone.iter().map(|rows| json!([rows["only_in"], rows["rows"], rows["count"]]));
        assert_eq!(
            json!(lone.collect_vec()),
            json!([["a", "proton distributions", 1], ["b", "proton distributions", 1]])
        );
        assert_eq!(report["arrays"], json!([]));
    }
    dumpview!("diff", a, cell_file(&scratch, "d.vlsv", &shuffled[1..], |_| 0)).exits(1).prints(
        "only in A: 1 cell of SpatialGrid, going by CellID; the first is row 76, CellID 77",
    );
}
