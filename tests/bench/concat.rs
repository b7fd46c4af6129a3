//! `concat` against ph5concat, whose program `ph5_concat` is named by `DUMPVIEW_BENCH_PH5CONCAT`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use crate::command;
use crate::mpi::launching;
use crate::support::{BINARY, Bench, MIB, Target, has_module, report, seconds};

const PEER: &str = "DUMPVIEW_BENCH_PH5CONCAT";
const MAKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/concat_inputs.py");
/// The rows of a chunk of the output.
const CHUNK: u64 = 1 << 18;
/// 400 MB in all.
const ROWS: [u64; 4] = [3_000_001, 3_250_003, 3_100_007, 3_150_011];

pub fn run(bench: &Bench) {
    let core = Path::new(BINARY).with_file_name("dumpview-mpi");
    if !core.is_file() {
        return println!(
            "  skipped: `cargo build --release --workspace` builds the MPI core first"
        );
    }
    if !has_module("h5py") {
        return;
    }
    let ours = |list: &Path, flags| {
        Join::new(bench, "ours.h5", &[core.as_ref(), "concat".as_ref()], list, flags)
    };
    let peer = std::env::var_os(PEER);
    let peer = |list: &Path| Some(Join::new(bench, "theirs.h5", &[peer.as_ref()?], list, ""));

    let uneven = inputs(bench, "uneven", &ROWS, CHUNK / 4);
    compare(bench, "400 MB in 4 files, 2 ranks", ours(&uneven, ""), peer(&uneven));
    let idle = ours(&inputs(bench, "tiny", &[1, 1], 1), "--force");
    let idle = bench.memory("two rows, largest process", &idle.command, 64.0);
    for (flags, buffer) in [("--force -b 16", 16.0), ("--force -b 128", 128.0)] {
        let title = format!("400 MB, -b {buffer}, largest process");
        bench.memory(&title, &ours(&uneven, flags).command, idle + buffer);
    }
    let aligned = inputs(bench, "aligned", &[12 * CHUNK; 4], CHUNK);
    compare(bench, "the same in chunks that line up", ours(&aligned, ""), peer(&aligned));
}

/// Makes files with these numbers of rows, and returns the list of them.
fn inputs(bench: &Bench, name: &str, rows: &[u64], chunk_rows: u64) -> PathBuf {
    let mut lines = rows.iter().enumerate().map(|(number, rows)| {
        let path = bench.path(format!("{name}{number}.h5"));
        seconds(&mut command!("python3", MAKER, path, rows.to_string(), chunk_rows.to_string()));
        format!("{}\n", path.display())
    });
    std::fs::write(bench.path(name), lines.join("")).unwrap();
    bench.path(name)
}

/// One of the two programs, which take the same flags.
struct Join {
    command: Command,
    output: PathBuf,
}

impl Join {
    fn new(bench: &Bench, output: &str, program: &[&OsStr], list: &Path, flags: &str) -> Self {
        let (mut command, output) = (launching(command!("mpirun", "-n", "2")), bench.path(output));
        command.args(program).args(["-q", "-z", "6", "-i"]).arg(list).arg("-o").arg(&output);
        command.args(flags.split_whitespace());
        Join { command, output }
    }

    fn seconds(&mut self) -> f64 {
        // There is none before the first round.
        let _ = std::fs::remove_file(&self.output);
        seconds(&mut self.command)
    }

    fn mib(&self) -> f64 {
        self.output.metadata().unwrap().len() as f64 / MIB as f64
    }
}

fn compare(bench: &Bench, title: &str, mut ours: Join, peer: Option<Join>) {
    let Some(mut peer) = peer else {
        return println!(
            "  skipped a comparison: {PEER} is not set ({title}: {:.2} s)",
            ours.seconds()
        );
    };
    bench.compare_with(
        title,
        || ours.seconds(),
        "ph5concat",
        || peer.seconds(),
        Target::Faster(3.0),
    );
    let (size, theirs) = (ours.mib(), peer.mib());
    let figures = format!("{size:.1} MiB, ph5concat {theirs:.1} MiB (target: at most 5% more)");
    report("its output", &figures, size <= 1.05 * theirs);
    let is_same = command!("h5diff", "-q", ours.output, peer.output).status();
    let is_same = is_same.is_ok_and(|status| status.success());
    report(
        "its values",
        if is_same { "the same by h5diff" } else { "NOT the same by h5diff" },
        is_same,
    );
}
