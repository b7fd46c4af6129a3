//! Running the binary under limits.

use std::path::Path;
use std::process::Command;

use crate::support::{self, BINARY, Run, Scratch};

/// 2 GiB of address space, 5 s and 8 MiB of output. The seconds are the processor's, so that a busy
/// machine fails no test; `timeout` catches a wait.
const CAPS: &str = r#"ulimit -v 2097152 -t 5 -f 8192 -c 0; exec timeout 300 "$@""#;

/// The program, started by a line of bash that has it and its arguments as `"$@"`.
pub fn through_shell(line: &str, program: &Command) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-c", line, "-"]).arg(program.get_program()).args(program.get_args());
    for (name, value) in program.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.current_dir(program.get_current_dir().unwrap_or(Path::new(".")));
    shell
}

/// Runs a command on a file under the caps. It has to end by itself, and not in silence.
#[track_caller]
pub fn capped(command: &str, file: &Path, more: &[&str]) -> Run {
    let mut shell = through_shell(CAPS, &support::command());
    let run = Run::of(shell.args([command, "-j2"]).arg(file).args(more));
    let is_silent = run.stdout.is_empty() && run.stderr.is_empty() && run.code != Some(0);
    assert!(
        matches!(run.code, Some(0..=3)) && !is_silent,
        "{BINARY} {command} {} {more:?} gave no answer: {run:?}",
        file.display()
    );
    run
}

/// Puts a file through every command that reads one, under the caps. Returns its deep check.
#[track_caller]
pub fn answers(file: &Path) -> Run {
    let scratch = Scratch::new();
    let arrays = capped("ls", file, &["--json"]).objects();
    let claimed = |array: &&serde_json::Value| array["shape"].to_string().len();
    if let Some(largest) = arrays.iter().max_by_key(claimed) {
        let (array, output) = (largest["path"].as_str().unwrap(), scratch.path("out.npy"));
        capped("extract", file, &[array, "-o", output.to_str().unwrap()]);
    }
    capped("rescue", file, &["--dry-run"]);
    capped("info", file, &[]);
    capped("stats", file, &[]);
    capped("diff", file, &[file.to_str().unwrap()]);
    capped("check", file, &["--deep", "--json"])
}
