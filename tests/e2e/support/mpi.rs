//! Running the MPI core under a real `mpirun`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{self, BINARY, Run, Scratch};
use crate::writers::shamrock::SphDump;

/// The rank counts that every parallel result is compared on.
pub const RANK_COUNTS: [usize; 4] = [1, 2, 3, 5];

/// What lets Open MPI run as root, on more ranks than cores, and beside other tests.
const OPEN_MPI: [(&str, &str); 5] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
];

/// The MPI core, built from the present sources.
pub struct Core {
    pub binary: PathBuf,
}

impl Core {
    /// The core beside `dumpview`. Without one that is up to date the test says that it is
    /// skipped, or fails under `CI=true`.
    pub fn find() -> Option<Self> {
        let binary = Path::new(BINARY).with_file_name("dumpview-mpi");
        if is_up_to_date(&binary) != Some(true) {
            support::skip("MPI", "dumpview-mpi is not built or out of date; tests/run builds it");
            return None;
        }
        Some(Core { binary })
    }

    /// `dumpview`, in an environment in which it can start ranks.
    pub fn dumpview(&self) -> Command {
        self.program(BINARY)
    }

    /// `dumpview --np RANKS`.
    pub fn on(&self, ranks: usize) -> Command {
        let mut command = self.dumpview();
        command.args(["--np", &ranks.to_string()]);
        command
    }

    /// `mpirun -n RANKS dumpview-mpi`.
    pub fn under_mpirun(&self, ranks: usize) -> Command {
        let mut command = self.program("mpirun");
        command.args(["-n", &ranks.to_string()]).arg(&self.binary);
        command
    }

    /// Any program, in an environment in which it can start ranks.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = support::isolated(program.as_ref());
        // On a busy machine, word of a slow start would be one more line on standard error.
        command.envs(OPEN_MPI).env("DUMPVIEW_START_TIMEOUT", "1000");
        command
    }
}

/// Whether a binary is newer than all the sources that cargo lists beside it.
fn is_up_to_date(binary: &Path) -> Option<bool> {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let built = modified(binary)?;
    let rule = std::fs::read_to_string(binary.with_extension("d")).ok()?.replace("\\ ", "\0");
    let mut sources = rule.split_whitespace().skip(1).map(|source| source.replace('\0', " "));
    Some(sources.all(|source| modified(source.as_ref()).is_some_and(|time| time <= built)))
}

/// An executable shell script in the scratch folder.
pub fn script(scratch: &Scratch, name: &str, body: &str) -> PathBuf {
    let path = scratch.path(name);
    // By another process, or a test that forks meanwhile would keep the file open for writing.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    Run::of(Command::new("sh").args(["-c", write]).arg(&path).arg(body)).exits(0);
    path
}

/// A sparse dump of 500 GB, which no test waits for the end of.
pub fn endless_dump(scratch: &Scratch) -> PathBuf {
    let path = scratch.path("endless.sham");
    SphDump { sparse: true, ..SphDump::of_size(500_000_000_000) }.write(&path);
    path
}
