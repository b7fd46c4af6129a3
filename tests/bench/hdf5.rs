//! HDF5: the quick check against `h5stat`, and the deep check against h5py and `cat`.

use std::process::Stdio;

use crate::support::{Bench, Target, is_installed, seconds};
use crate::{command, dumpview};

pub const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/hdf5_peer.py");

pub fn run(bench: &Bench) {
    let import = command!("python3", "-c", "import h5py").stderr(Stdio::null()).status();
    if !import.is_ok_and(|status| status.success()) {
        return println!("  skipped: h5py, which makes the files, is not installed");
    }
    let path = bench.path("bench.h5");
    let make = |kind: &str| seconds(&mut command!("python3", PEER, kind, path));
    let (quick, deep) = (
        || dumpview!("check", "--strict", path),
        || dumpview!("check", "--deep", "--strict", path),
    );

    make("many");
    let title = "check, 100,000 datasets";
    if is_installed("h5stat") {
        bench.compare(title, quick(), "h5stat", command!("h5stat", path), Target::Faster(25.0));
    }
    bench.memory(title, &quick(), 128.0);
    bench.memory("check --deep, 100,000 datasets", &deep(), 128.0);

    make("deflated");
    let (title, peer) = (
        "check --deep, 256 MiB of shuffled, deflated f32",
        command!("python3", PEER, "reduce", path),
    );
    bench.compare(title, deep(), "h5py and NumPy", peer, Target::Faster(7.0));
    bench.memory(title, &deep(), 128.0);

    let previous = bench.path("previous.h5");
    seconds(&mut command!("python3", PEER, "earlier", previous));
    make("contiguous");
    bench.deep_check("1 GiB contiguous", [&previous, &path], 1.0);
}
