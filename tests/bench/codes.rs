//! Simulation codes: the deep check of a Gadget-style snapshot against `cat`, what its ids cost,
//! and what Carpet's ghost cells do.

use std::path::Path;

use crate::support::{Bench, MIB, Target, has_module, seconds};
use crate::{command, dumpview};

const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/codes_inputs.py");
/// As many as that script writes.
const IDS: u64 = 1 << 25;

pub fn run(bench: &Bench) {
    if !has_module("h5py") {
        return;
    }
    let make = |kind: &str, path: &Path| seconds(&mut command!("python3", INPUTS, kind, path));
    let deep = |path: &Path| dumpview!("check", "--deep", "--strict", path);
    let path = bench.path("snap_000.hdf5");
    for (kind, ids, limit_mib) in [
        ("snapshot", "shuffled ids", 32.0),
        ("open_gap", "ids with a gap", 32.0),
        ("scatter_ids", "sparse ids", 320.0),
    ] {
        make(kind, &path);
        let title = format!("check --deep, 1 GiB snapshot with {ids}");
        bench.compare(&title, deep(&path), "cat", command!("cat", path), Target::Within(2.0));
        let bytes = bench.memory(&title, &deep(&path), limit_mib) * MIB as f64;
        println!("          {:.2} bytes per id, all memory counted", bytes / IDS as f64);
    }

    let [carpet, plain] = ["checkpoint.it_8.h5", "plain.h5"].map(|name| bench.path(name));
    make("carpet", &carpet);
    make("carpet", &plain);
    make("disguise", &plain);
    let title = "check --deep, 1 GiB of Carpet with its ghost cells";
    bench.compare(title, deep(&carpet), "as plain HDF5", deep(&plain), Target::Within(3.0));
    bench.memory(title, &deep(&carpet), 128.0);
}
