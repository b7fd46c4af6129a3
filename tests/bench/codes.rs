//! Simulation codes: the deep check of a Gadget-style snapshot against `cat`, and what its ids cost.

use std::process::Stdio;

use crate::hdf5::PEER;
use crate::support::{Bench, MIB, Target, seconds};
use crate::{command, dumpview};

/// As many as `hdf5_peer.py` writes.
const IDS: u64 = 1 << 25;

pub fn run(bench: &Bench) {
    let import = command!("python3", "-c", "import h5py").stderr(Stdio::null()).status();
    if !import.is_ok_and(|status| status.success()) {
        return println!("  skipped: h5py, which makes the files, is not installed");
    }
    let path = bench.path("snap_000.hdf5");
    let make = |kind: &str| seconds(&mut command!("python3", PEER, kind, path));
    let deep = || dumpview!("check", "--deep", "--strict", path);
    let print_cost = |title: &str| {
        let bytes = bench.memory(title, &deep(), 128.0) * MIB as f64;
        let took = 1e3 * seconds(&mut deep());
        println!(
            "          {:.2} bytes per id, all memory counted; {took:.0} ms",
            bytes / IDS as f64
        );
    };

    make("snapshot");
    let title = "check --deep, 1 GiB snapshot with shuffled ids";
    bench.compare(title, deep(), "cat", command!("cat", path), Target::Within(2.0));
    print_cost(title);

    make("open_gap");
    print_cost("check --deep, ids with a gap");

    make("scatter_ids");
    print_cost("check --deep, sparse ids");
}
