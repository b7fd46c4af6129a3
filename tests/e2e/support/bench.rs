//! Running `dumpview bench`, and seeing what it leaves behind.

use std::path::Path;

use crate::support::Run;
use crate::support::mpi::Core;

/// Runs `dumpview bench DIR` with these flags; on 0 ranks, without a launcher.
pub fn bench(core: &Core, ranks: usize, dir: &Path, flags: &str) -> Run {
    Run::of(core.on(ranks).arg("bench").arg(dir).args(flags.split_whitespace()))
}

pub fn is_empty(dir: &Path) -> bool {
    dir.read_dir().unwrap().next().is_none()
}
