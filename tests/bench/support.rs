//! Timing commands side by side.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_dumpview");
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// A command from its words, which may be strings or paths.
#[macro_export]
macro_rules! command {
    ($program:expr $(, $argument:expr)* $(,)?) => {{
        let mut command = std::process::Command::new(&$program);
        $(command.arg(&$argument);)*
        command
    }};
}

/// `dumpview -j 2` with these arguments.
#[macro_export]
macro_rules! dumpview {
    ($($argument:expr),* $(,)?) => { $crate::command!($crate::support::BINARY $(, $argument)*, "-j", "2") };
}

/// What our time may be, against the peer's.
#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many times as long.
    Within(f64),
    /// At least this many times as fast.
    Faster(f64),
}

/// One group's scratch folder, removed afterwards.
pub struct Bench {
    folder: tempfile::TempDir,
}

impl Bench {
    pub fn new() -> Self {
        Bench { folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs two commands in turn and prints their median times against the target.
    pub fn compare(
        &self,
        title: &str,
        mut ours: Command,
        peer_name: &str,
        mut peer: Command,
        target: Target,
    ) {
        self.compare_with(title, || seconds(&mut ours), peer_name, || seconds(&mut peer), target);
    }

    /// The same for anything that returns its own time in seconds.
    pub fn compare_with(
        &self,
        title: &str,
        mut ours: impl FnMut() -> f64,
        peer_name: &str,
        mut peer: impl FnMut() -> f64,
        target: Target,
    ) {
        // Writing back the files just made would disturb the timings.
        seconds(&mut command!("sync"));
        let warm_up = ours() + peer();
        let rounds = ((4.0 / warm_up) as usize).clamp(3, 101) | 1;
        let (ours, peer): (Vec<f64>, Vec<f64>) = (0..rounds).map(|_| (ours(), peer())).unzip();
        let [ours, peer] = [ours, peer].map(median);
        let (outcome, met) = match target {
            Target::Within(limit) => (
                format!("{:.2}x its time (target: at most {limit}x)", ours / peer),
                ours / peer <= limit,
            ),
            Target::Faster(least) => (
                format!("{:.1}x as fast (target: at least {least}x)", peer / ours),
                peer / ours >= least,
            ),
        };
        report(
            title,
            &format!("{:.1} ms, {peer_name} {:.1} ms: {outcome}", 1e3 * ours, 1e3 * peer),
            met,
        );
    }

    /// Prints the time of a deep check against `cat`, alone and with a predecessor, and its memory.
    pub fn deep_check(&self, what: &str, [previous, path]: [&Path; 2], limit: f64) {
        let alone = || dumpview!("check", "--deep", "--strict", path);
        let beside = || dumpview!("check", "--deep", "--strict", path, "--previous", previous);
        let title = format!("check --deep, {what}");
        self.compare(&title, alone(), "cat", command!("cat", path), Target::Within(limit));
        let title = format!("{title}, with its predecessor");
        self.compare(&title, beside(), "cat", command!("cat", path), Target::Within(1.5));
        self.memory(&title, &beside(), 128.0);
    }

    /// Prints the peak resident memory of a command against a limit, and returns it in MiB.
    pub fn memory(&self, title: &str, command: &Command, limit_mib: f64) -> f64 {
        let (_, peak) = self.measure(command, 0);
        report(
            title,
            &format!("{peak:.1} MiB resident (target: at most {limit_mib:.0})"),
            peak <= limit_mib,
        );
        peak
    }

    /// The seconds and the peak resident MiB of a command that must end with this exit code.
    pub fn measure(&self, command: &Command, exit_code: i32) -> (f64, f64) {
        // A child of this process would count our own peak as its own; GNU time's child does not.
        let log = self.path("peak");
        let mut timed = command!("time", "-q", "-f", "%M", "-o", log, command.get_program());
        timed
            .args(command.get_args())
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let started = Instant::now();
        let output = timed.stdout(Stdio::null()).output().unwrap();
        let time = started.elapsed().as_secs_f64();
        assert_eq!(output.status.code(), Some(exit_code), "{command:?}: {output:?}");
        (time, std::fs::read_to_string(log).unwrap().trim().parse::<f64>().unwrap() / 1024.0)
    }
}

/// Prints one line of results.
pub fn report(title: &str, figures: &str, met: bool) {
    println!("  {}  {title}: {figures}", if met { "met   " } else { "MISSED" });
}

/// Whether a peer is on the PATH; if not, says that its comparison is skipped.
pub fn is_installed(program: impl AsRef<OsStr>) -> bool {
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program.as_ref()).is_file());
    if !found {
        println!("  skipped a comparison: {} is not installed", program.as_ref().display());
    }
    found
}

/// Whether Python has a module; if not, says that what needs it is skipped.
pub fn has_module(name: &str) -> bool {
    let import = command!("python3", "-c", format!("import {name}")).stderr(Stdio::null()).status();
    let found = import.is_ok_and(|status| status.success());
    if !found {
        println!("  skipped: {name}, which makes the files, is not installed");
    }
    found
}

/// The wall time of a command, which must succeed. Its output is discarded.
pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    let status = command
        .stdout(Stdio::null())
        .status()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} ended with {status}");
    started.elapsed().as_secs_f64()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
