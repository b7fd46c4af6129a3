//! How time and memory grow: each job at its full size, against a tenth of that.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::mpi::{has_core, on_ranks};
use crate::support::{Bench, has_module, report, seconds};
use crate::writers::shamrock::SphDump;
use crate::{command, dumpview};

const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/growth_inputs.py");
/// Ten times the size may take so many times as long.
const GROWTH: f64 = 13.0;
const MEMORY_MIB: f64 = 768.0;
/// What `diff` and the search for repeated ids may hold unless told otherwise.
const ID_MEMORY_MIB: f64 = 1024.0;
/// A command is repeated for about this long.
const TIME_PER_SIZE: Duration = Duration::from_secs(2);

pub fn run(bench: &Bench) {
    patches(&Bench::new());
    if has_module("h5py") {
        repeated_ids(&Bench::new());
        reordered_ids(&Bench::new());
        objects(bench);
    }
}

fn patches(bench: &Bench) {
    let paths = [(4, 3701), (6, 5408)].map(|(depth, splits)| {
        let path = bench.path(format!("{depth}.sham"));
        SphDump { depth, splits, particles_per_patch: 4, ranks: 512, ..SphDump::of_size(0) }
            .write(&path);
        path
    });
    let check = |size: usize| dumpview!("check", "--strict", paths[size]);
    row(bench, "check, 300,000 patches", check, 0, MEMORY_MIB);
    for path in &paths {
        let file = File::options().write(true).open(path).unwrap();
        file.set_len(file.metadata().unwrap().len() / 100 * 99).unwrap();
    }
    let output = bench.path("rescued.sham");
    let rescue = |size: usize| dumpview!("rescue", paths[size], "-o", output, "--force");
    row(bench, "rescue, 300,000 patches with the end cut off", rescue, 1, MEMORY_MIB);
}

fn repeated_ids(bench: &Bench) {
    const DEEP: [&str; 3] = ["check", "--deep", "--strict"];
    let [paths] = made(bench, [("snapshot", 100_000_000)]);
    let deep = |size: usize| dumpview!(DEEP[0], DEEP[1], DEEP[2], paths[size]);
    row(bench, "check --deep, 100 million sparse ids", deep, 0, ID_MEMORY_MIB);
    if has_core() {
        let deep = |size: usize| on_ranks("2", &DEEP, &paths[size]);
        row(bench, "the same with --np 2, largest process", deep, 0, ID_MEMORY_MIB / 2.0);
    }
}

fn reordered_ids(bench: &Bench) {
    let [a, b] = made(bench, [("particles", 100_000_000), ("reordered", 100_000_000)]);
    let diff = |size: usize| dumpview!("diff", a[size], b[size]);
    row(bench, "diff, 100 million ids and positions in another order", diff, 0, ID_MEMORY_MIB);
}

fn objects(bench: &Bench) {
    let [attributes, datasets, others, nested] = made(
        bench,
        [
            ("attributes", 1_000_000),
            ("datasets", 1_000_000),
            ("other_datasets", 1_000_000),
            ("nested", 10_000),
        ],
    );
    let check = |size: usize| dumpview!("check", "--strict", attributes[size]);
    row(bench, "check, a million attributes", check, 0, MEMORY_MIB);
    for name in ["check", "stats"] {
        let command = |size: usize| dumpview!(name, datasets[size]);
        row(bench, &format!("{name}, a million datasets"), command, 0, MEMORY_MIB);
    }
    let diff = |size: usize| dumpview!("diff", datasets[size], others[size]);
    row(bench, "diff, a million datasets that all differ", diff, 1, MEMORY_MIB);
    let diff = |size: usize| dumpview!("diff", nested[size], nested[size]);
    row(bench, "diff, groups nested 10,000 deep", diff, 0, 64.0);
}

/// For each kind and full size, a file of a tenth of that and one of all. Kinds are made side by side.
fn made<const N: usize>(bench: &Bench, kinds: [(&str, u64); N]) -> [[PathBuf; 2]; N] {
    let make = |kind: &str, size: u64| {
        let path = bench.path(format!("{kind}-{size}.h5"));
        seconds(&mut command!("python3", INPUTS, kind, path, size.to_string()));
        path
    };
    std::thread::scope(|scope| {
        let makers = kinds.map(|(kind, full)| {
            scope.spawn(move || [full / 10, full].map(|size| make(kind, size)))
        });
        makers.map(|maker| maker.join().unwrap())
    })
}

/// Prints the times and the memory of a command at size 0, the tenth, and at size 1.
fn row(bench: &Bench, title: &str, at: impl Fn(usize) -> Command, exit_code: i32, limit_mib: f64) {
    // Writing back the files just made would disturb the timings.
    seconds(&mut command!("sync"));
    // The first run of each size also has the system find its memory, so the fastest counts.
    let [(short, low), (long, high)] = [0, 1].map(|size| {
        let started = Instant::now();
        let is_due = |runs: &u32| *runs < 2 || *runs < 20 && started.elapsed() < TIME_PER_SIZE;
        let runs = (0..).take_while(is_due).map(|_| bench.measure(&at(size), exit_code));
        runs.fold((f64::MAX, 0.0), |(least, most), (time, peak)| (time.min(least), peak.max(most)))
    });
    let figures = format!(
        "{:.0} ms, a tenth {:.0} ms: {:.1}x its time (target: at most {GROWTH}x)",
        1e3 * long,
        1e3 * short,
        long / short
    );
    report(title, &figures, long / short <= GROWTH);
    let figures =
        format!("{high:.0} MiB resident, a tenth {low:.0} (target: at most {limit_mib:.0})");
    report(title, &figures, high <= limit_mib);
}
