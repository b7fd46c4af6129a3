//! The MPI core: a deep check against libvlsv's reader, both ways to read, and requests over 2 GiB.
//!
//! `DUMPVIEW_BENCH_VLSV_READER` names the peer: an MPI program that reads every array of the file
//! in its argument through `vlsv::ParallelReader`, each rank an equal share of the rows.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::command;
use crate::support::{BINARY, Bench, GIB, Target, report, seconds};
use crate::writers::shamrock::SphDump;
use crate::writers::vlsv;

const PEER: &str = "DUMPVIEW_BENCH_VLSV_READER";

/// A command that may start ranks even as root.
pub fn launching(mut command: Command) -> Command {
    command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    command.env("OMPI_MCA_rmaps_base_oversubscribe", "1");
    command
}

/// `dumpview --np RANKS` with these arguments and this file, without its report of the reading.
pub fn on_ranks(ranks: &str, arguments: &[&str], file: &Path) -> Command {
    let mut command = launching(command!(BINARY, "--np", ranks));
    command.args(arguments).arg(file).stderr(std::process::Stdio::null());
    command
}

/// Whether the core is built; if not, says that what needs it is skipped.
pub fn has_core() -> bool {
    let found = PathBuf::from(BINARY).with_file_name("dumpview-mpi").is_file();
    if !found {
        println!("  skipped: `cargo build --release --workspace` builds the MPI core first");
    }
    found
}

pub fn run(bench: &Bench) {
    if has_core() {
        against_libvlsv(bench);
        above_the_count_limit(bench);
    }
}

fn against_libvlsv(bench: &Bench) {
    const TITLE: &str = "check --deep --np 2, 1 GiB VLSV restart";
    let path = bench.path("restart.vlsv");
    vlsv::Run::with_restart_of(GIB).write_restart(&path);
    let deep = |reads| on_ranks("2", &["check", "--deep", "--strict", "--reads", reads], &path);
    match std::env::var_os(PEER) {
        Some(peer) => {
            let peer = launching(command!("mpirun", "-n", "2", peer, path));
            bench.compare(TITLE, deep("independent"), "ParallelReader", peer, Target::Within(1.0));
        }
        None => println!("  skipped a comparison: {PEER} is not set"),
    }
    let [independent, collective] = ["independent", "collective"].map(deep);
    bench.compare("independent reads", independent, "collective", collective, Target::Within(1.0));
    for reads in ["independent", "collective"] {
        bench.memory(&format!("{TITLE}, {reads}, largest process"), &deep(reads), 256.0);
    }
    std::fs::remove_file(path).unwrap();
}

/// One rank reads and writes a payload of 2.5 GiB as a single request.
fn above_the_count_limit(bench: &Bench) {
    let [input, output] = ["in.sham", "out.sham"].map(|name| bench.path(name));
    SphDump { depth: 0, ranks: 1, ..SphDump::of_size(8 * 5 * GIB / 2) }.write(&input);
    let arguments = ["repack", "--ranks=1", "--force", "-o", output.to_str().unwrap()];
    let mut at_once = on_ranks("2", &arguments, &input);
    let time = seconds(at_once.args(["--reads=collective", "--read-size=4GiB"]));
    let is_same = command!("cmp", input, output).status().unwrap().success();
    let figures = format!("{time:.1} s, {}", if is_same { "identical" } else { "DIFFERENT" });
    report("repack, a payload of 2.5 GiB in one request", &figures, is_same);
    bench.memory("repack, a payload of 2.5 GiB", &on_ranks("2", &arguments, &input), 256.0);
}
