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
    for (kind, ids, limit_mib) in [
        ("snapshot", "shuffled ids", 32.0),
        ("open_gap", "ids with a gap", 32.0),
        ("scatter_ids", "sparse ids", 320.0),
    ] {
        make(kind);
        let title = format!("check --deep, 1 GiB snapshot with {ids}");
        bench.compare(&title, deep(), "cat", command!("cat", path), Target::Within(2.0));
        let bytes = bench.memory(&title, &deep(), limit_mib) * MIB as f64;
        println!("          {:.2} bytes per id, all memory counted", bytes / IDS as f64);
    }

    let tenth = bench.path("tenth_000.hdf5");
    seconds(&mut command!("python3", PEER, "few_ids", tenth));
    make("many_ids");
    let title = "check --deep, 100 million sparse ids";
    let of_tenth = dumpview!("check", "--deep", "--strict", tenth);
    bench.compare(title, deep(), "10 million", of_tenth, Target::Within(13.0));
    bench.memory(title, &deep(), 1024.0);
}
