//! ADIOS2: the deep check against the library's Python reader, and the quick one against `bpls`.

use crate::support::{Bench, Target, has_module, is_installed, seconds};
use crate::{command, dumpview};

const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/adios2_peer.py");

pub fn run(bench: &Bench) {
    if !has_module("adios2") {
        return;
    }
    let path = bench.path("bench.bp");
    let deep = || dumpview!("check", "--deep", "--strict", path);
    for engine in ["BP5", "BP4"] {
        seconds(&mut command!("python3", PEER, "large", path, engine));
        let title = format!("check --deep, 1 GiB of {engine}");
        let peer = command!("python3", PEER, "reduce", path);
        bench.compare(&title, deep(), "adios2 and NumPy", peer, Target::Faster(6.0));
        bench.memory(&title, &deep(), 128.0);

        seconds(&mut command!("python3", PEER, "many", path, engine));
        let title = format!("check, 100,000 blocks of {engine}");
        if is_installed("bpls") {
            let (ours, peer) =
                (dumpview!("check", "--strict", path), command!("bpls", "-lD", path));
            bench.compare(&title, ours, "bpls -lD", peer, Target::Within(2.0));
        }
        bench.memory(&format!("check --deep, 100,000 blocks of {engine}"), &deep(), 128.0);
    }
}
