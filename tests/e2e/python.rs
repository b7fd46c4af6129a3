//! NumPy and h5py, as independent readers and writers.

use std::process::Command;

use crate::support::{BINARY, Run, Scratch, skip};

/// What every script may use. It runs in a scratch folder.
const PRELUDE: &str = r#"
import json, subprocess, sys
import numpy as np

def dumpview(*words, exits=0):
    done = subprocess.run([sys.argv[1], *map(str, words)], capture_output=True, text=True)
    assert done.returncode == exits, (words, done)
    return done

def extract(file, array, *flags, exits=0):
    dumpview("extract", file, array, "-o", "out.npy", "--force", *flags, exits=exits)
    return np.load("out.npy")

def csv(file, array, *flags, exits=0):
    return dumpview("extract", file, array, "-o", "-", *flags, exits=exits).stdout

def diff(*words, exits):
    return json.loads(dumpview("diff", "--json", *words, exits=exits).stdout)

def same(found, expected):
    np.testing.assert_array_equal(found, expected)
    assert found.shape == expected.shape, (found.shape, expected.shape)

arguments = sys.argv[2:]
"#;

/// Runs a script, which must succeed. Without the modules that it imports, the test says that it
/// is skipped, or fails under `CI=true`.
#[track_caller]
pub fn python(modules: &str, arguments: &[&std::path::Path], script: &str) {
    let import = format!("import {modules}\n");
    let found = Command::new("python3").args(["-c", &import]).output();
    if !found.is_ok_and(|output| output.status.success()) {
        return skip(&format!("python3 with {modules} is not installed"));
    }
    let scratch = Scratch::new();
    let path = scratch.write("test.py", [&import, PRELUDE, script].concat());
    let mut command = Command::new("python3");
    Run::of(command.arg(path).arg(BINARY).args(arguments).current_dir(scratch.dir())).exits(0);
}
