//! Storage on which every call waits, as on a busy cluster, for the tests and the benchmark.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Makes the HDF5 files: `python3 INPUTS KIND COUNT PATH`.
pub const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slow_storage/inputs.py");
const SHIM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slow_storage/shim.c");

pub struct SlowStorage {
    folder: tempfile::TempDir,
}

/// The calls of one process.
#[derive(Debug)]
pub struct Calls {
    pub reads: u64,
    pub bytes: u64,
    /// Opens and stats.
    pub others: u64,
    pub most_in_flight: u64,
    /// The most that waited one after another.
    pub in_a_row: u64,
}

impl SlowStorage {
    pub fn new() -> Self {
        let storage = SlowStorage { folder: tempfile::tempdir().unwrap() };
        let mut compile = Command::new("cc");
        compile.args(["-O1", "-shared", "-fPIC", SHIM, "-ldl", "-o"]).arg(storage.path("shim.so"));
        assert!(compile.status().unwrap().success());
        storage
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The command, with all files on a network that takes so long over each call.
    pub fn on_network(&self, mut command: Command, milliseconds: u32) -> Command {
        command.env("LD_PRELOAD", self.path("shim.so")).env("SLOW_COUNTS", self.path("counts"));
        command
            .env("SLOW_NETWORK", "1")
            .env("SLOW_MICROSECONDS", (1000 * milliseconds).to_string());
        command
    }

    /// The calls of the command that ran last.
    pub fn calls(&self) -> Calls {
        let counts = std::fs::read_to_string(self.path("counts")).unwrap();
        std::fs::remove_file(self.path("counts")).unwrap();
        let counts = Vec::from_iter(counts.split_whitespace().map(|count| count.parse().unwrap()));
        let [reads, bytes, others, most_in_flight, in_a_row] = counts.try_into().unwrap();
        Calls { reads, bytes, others, most_in_flight, in_a_row }
    }
}
