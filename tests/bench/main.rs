//! The benchmark: `cargo bench [-- GROUP...]`. It makes its own large files and runs dumpview and
//! its peer in turn, with the page cache warm and two threads.

#[path = "../slow_storage/mod.rs"]
mod storage;
#[path = "../terminal.rs"]
#[expect(dead_code, reason = "the benchmark uses a part; the tests use it all")]
mod terminal;
#[path = "../writers/mod.rs"]
#[expect(dead_code, reason = "the benchmark uses a part; the tests use it all")]
mod writers;

mod support;

mod adios2;
mod after_job;
mod bit_flips;
mod codes;
mod concat;
mod damage;
mod diff;
mod growth;
mod hdf5;
mod inspector;
mod mpi;
mod plan;
mod sets;
mod shamrock;
mod slow_storage;
mod trend;
mod vlsv;

use support::Bench;

type Group = (&'static str, fn(&Bench));

const GROUPS: &[Group] = &[
    // One line per group.
    ("damage", damage::run),
    ("diff", diff::run),
    ("hdf5", hdf5::run),
    ("adios2", adios2::run),
    ("bit-flips", bit_flips::run),
    ("codes", codes::run),
    ("growth", growth::run),
    ("concat", concat::run),
    ("shamrock", shamrock::run),
    ("after-job", after_job::run),
    ("trend", trend::run),
    ("sets", sets::run),
    ("slow-storage", slow_storage::run),
    ("mpi", mpi::run),
    ("plan", plan::run),
    ("inspector", inspector::run),
    ("vlsv", vlsv::run),
];

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for name in &chosen {
        assert!(GROUPS.iter().any(|(known, _)| known == name), "there is no group `{name}`");
    }
    for (name, run) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run(&Bench::new());
        }
    }
}
