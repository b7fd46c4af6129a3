//! What scripts saw of release 0.1.0 is still there: flags, codes, JSON and exit codes.
//!
//! The record was made with that release's programs, and is never refreshed. A later release may
//! add to all of these, and reword its sentences.

use std::path::{Path, PathBuf};
use std::process::Command;

use dumpview_formats::codes::code_named;

use crate::support::mpi::Core;
use crate::support::python::has_modules;
use crate::support::{BINARY, Run, in_repository, isolated};

fn record(name: &str) -> PathBuf {
    in_repository("tests/e2e/stored/release-0.1.0").join(name)
}

/// The lines of a record that are not comments, each split at its first `: `.
fn entries(name: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(record(name)).unwrap();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let pairs = lines.map(|line| line.split_once(": ").unwrap());
    let entries = Vec::from_iter(pairs.map(|(key, value)| (key.into(), value.into())));
    assert!(!entries.is_empty(), "{name} is empty");
    entries
}

/// Asserts that a program still takes the recorded flags. It checks a flag and its value before it
/// comes to the `--help` behind them.
fn assert_takes_flags(program: &Path, name: &str) {
    let program_name = program.file_name().unwrap().to_str().unwrap();
    let mut refused = Vec::new();
    for (commands, flags) in entries(name) {
        for command in commands.split(' ') {
            let subcommand = Some(command).filter(|&command| command != "PATH");
            // The inspector would take a subcommand that is gone for a path, and print its own help.
            let usage = format!("Usage: {program_name} {}", subcommand.unwrap_or_default());
            let is_taken = |flag: &str| {
                let run = Run::of(isolated(program).args(subcommand).args([flag, "--help"]));
                run.code == Some(0) && run.stdout.contains(&usage)
            };
            assert!(!is_taken("--threads=none"), "`{command}` does not look at its flags");
            let lost = flags.split(' ').filter(|flag| !is_taken(flag));
            refused.extend(lost.map(|flag| format!("{command} {flag}")));
        }
    }
    assert!(refused.is_empty(), "{program_name} no longer takes {refused:#?}");
}

fn assert_answers_as_recorded(mut python: Command, name: &str) {
    if has_modules("json") {
        python.arg(in_repository("tests/e2e/commands/transcript.py")).arg("compare");
        Run::of(python.arg(Path::new(BINARY).parent().unwrap()).arg(record(name))).exits(0);
    }
}

#[test]
fn every_code_keeps_its_name_and_its_severity() {
    for (id, severity) in entries("codes.txt") {
        let code = code_named(&id).unwrap_or_else(|| panic!("the code {id} is gone"));
        assert_eq!(code.severity.name(), severity, "{id}");
    }
}

#[test]
fn dumpview_takes_every_flag() {
    assert_takes_flags(Path::new(BINARY), "flags.txt");
}

#[test]
fn the_core_takes_every_flag() {
    let Some(core) = Core::find() else { return };
    assert_takes_flags(&core.binary, "core_flags.txt");
}

#[test]
fn dumpview_gives_the_same_answers() {
    assert_answers_as_recorded(isolated("python3"), "answers.txt");
}

#[test]
fn the_core_gives_the_same_answers() {
    let Some(core) = Core::find() else { return };
    assert_answers_as_recorded(core.program("python3"), "core_answers.txt");
}
