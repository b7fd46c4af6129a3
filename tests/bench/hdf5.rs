//! HDF5: the quick check against `h5stat`, and the deep check against h5py and `cat`.
//! The search is held against the deep check.

use std::fs::File;
use std::io::BufRead;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::support::{Bench, Target, has_module, is_installed, seconds};
use crate::{command, dumpview};

pub const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/hdf5_peer.py");

pub fn run(bench: &Bench) {
    if !has_module("h5py") {
        return;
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
    search(bench, "1 GiB contiguous", &path, 1);

    make("many");
    search(bench, "100,000 datasets", &path, 100_000);
}

/// The search of a file that has lost its root group, against the deep check of the sound one.
fn search(bench: &Bench, what: &str, sound: &Path, datasets: usize) {
    const ROOT_HEADER: u64 = 96;
    let rootless = bench.path("rootless.h5");
    std::fs::copy(sound, &rootless).unwrap();
    let file = File::options().write(true).open(&rootless).unwrap();
    // With its B-tree and its heap.
    file.write_all_at(&[0; 704], ROOT_HEADER).unwrap();
    let listed = dumpview!("ls", "--search", "all", "--json", rootless).output().unwrap();
    assert_eq!(listed.stdout.lines().count(), datasets);

    let search = dumpview!("check", "--search", "all", rootless);
    let deep = dumpview!("check", "--deep", "--strict", sound);
    let (title, target) = (format!("the search, {what}"), Target::Within(2.0));
    let [ours, peer] =
        [(&search, 1), (&deep, 0)].map(|(it, code)| move || bench.measure(it, code).0);
    bench.compare_with(&title, ours, "check --deep", peer, target);
}
