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

/// Whether Python has these modules. If not, the test says that it is skipped, or fails under
/// `CI=true`.
pub fn has_modules(modules: &str) -> bool {
    let import = Command::new("python3").args(["-c", &format!("import {modules}")]).output();
    let found = import.is_ok_and(|output| output.status.success());
    if !found {
        skip("Python", &format!("python3 with {modules} is not installed"));
    }
    found
}

/// Runs a script, which must succeed, if Python [has](has_modules) the modules that it imports.
#[track_caller]
pub fn python(modules: &str, arguments: &[&std::path::Path], script: &str) {
    if !has_modules(modules) {
        return;
    }
    let scratch = Scratch::new();
    let path = scratch.write("test.py", format!("import {modules}\n{PRELUDE}{script}"));
    let mut command = Command::new("python3");
    Run::of(command.arg(path).arg(BINARY).args(arguments).current_dir(scratch.dir())).exits(0);
}

/// A folder with the files that a script has written, using h5py. None if the test is skipped.
#[track_caller]
pub fn written_by_h5py(script: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    python("h5py", &[scratch.dir()], &format!("import os\nos.chdir(arguments[0])\n{script}"));
    scratch.dir().read_dir().unwrap().next().is_some().then_some(scratch)
}
