//! Single changed bits in HDF5 metadata: how many of those that libhdf5 fails on pass as `ok`.

use std::process::Stdio;

use serde::Deserialize;

use crate::command;
use crate::support::{BINARY, Bench, has_module, report};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/bit_flips.py");
const FILES: &str = "60";
const FLIPS_PER_FILE: &str = "100";

#[derive(Deserialize)]
struct Counts {
    flips: usize,
    failures: usize,
    missed: Vec<String>,
}

/// `DUMPVIEW_SEED` chooses other files and bits.
pub fn run(bench: &Bench) {
    if !has_module("h5py") {
        return;
    }
    let seed = std::env::var("DUMPVIEW_SEED").unwrap_or_else(|_| "2026".into());
    for form in ["old", "new"] {
        let mut script =
            command!("python3", SCRIPT, BINARY, bench.path(""), form, seed, FILES, FLIPS_PER_FILE);
        let output = script.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{script:?} ended with {}", output.status);
        let Counts { flips, failures, missed } = serde_json::from_slice(&output.stdout).unwrap();
        let share = 100.0 * missed.len() as f64 / failures as f64;
        let figures = format!(
            "libhdf5 fails on {failures} of {flips}, and {} of those are ok: {share:.2}% (target: at \
             most 1%)",
            missed.len()
        );
        report(&format!("changed bits, {form} format"), &figures, share <= 1.0);
        missed.iter().for_each(|miss| println!("          {miss}"));
    }
}
