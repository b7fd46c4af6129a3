//! Damage that reads as numbers: how often it passes, and how often healthy files are taken for it.

use std::path::{Path, PathBuf};

use crate::command;
use crate::support::{BINARY, Bench, MIB};
use crate::writers::shamrock::{BYTES_PER_PARTICLE, SphDump};
use crate::writers::vlsv::Run;

const MEASURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/damage/measure.py");
const SIZE_MIB: u64 = 64;
const TRIALS: &str = "100";

/// `DUMPVIEW_SEED` chooses other values and other damage.
pub fn run(bench: &Bench) {
    let seed = std::env::var("DUMPVIEW_SEED").unwrap_or("1".into());
    let corpus =
        std::env::var_os("DUMPVIEW_CORPUS").map_or("../shared/corpus".into(), PathBuf::from);
    let corpus = Some(Path::new(env!("CARGO_MANIFEST_DIR")).join(corpus)).filter(|it| it.is_dir());
    if corpus.is_none() {
        println!("  skipped the corpus, which is not there");
    }
    let folder = bench.path("");
    write_skeletons(&folder, SIZE_MIB * MIB);
    let mut measure =
        command!("python3", "-B", MEASURE, BINARY, folder, SIZE_MIB.to_string(), TRIALS, seed);
    assert!(measure.args(corpus).status().unwrap().success(), "it needs NumPy and h5py");
}

/// Writes two steps of a dump and of a bulk file, which the script fills with realistic values.
fn write_skeletons(folder: &Path, bytes: u64) {
    const VARIABLES: u64 = 8;
    let side = ((bytes / (24 * (VARIABLES + 2))) as f64).cbrt() as u64;
    for step in [100, 110] {
        let particles_per_patch = bytes / 64 / BYTES_PER_PARTICLE;
        SphDump {
            depth: 2,
            particles_per_patch,
            ranks: 7,
            time: step.into(),
            ..SphDump::of_size(0)
        }
        .write(&folder.join(format!("sph_{step}.sham")));
        Run { cells: [side; 3], ranks: 12, step, ..Run::default() }
            .write_bulk(&folder.join(format!("bulk_{step}.vlsv")), VARIABLES);
    }
}
