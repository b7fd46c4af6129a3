//! Running the binary, finding sample files, and judging what comes back.

pub mod adios2;
pub mod bench;
pub mod concat;
pub mod hdf5;
pub mod inspector;
pub mod iterations;
pub mod limits;
pub mod mpi;
pub mod python;
pub mod rescue;
pub mod series;
pub mod sets;
mod skipping;
pub mod vlsv;

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use dumpview_engine::scan::Runner;
use dumpview_engine::work::Threads;
use dumpview_engine::{
    CheckOptions, Checked as Outcome, Depth, Mishap, OpenFile, Purpose, Report, Request, check,
};
use dumpview_formats::Source;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;

use skipping::skip;

pub const BINARY: &str = env!("CARGO_BIN_EXE_dumpview");

/// Runs `dumpview` with these arguments, which may be strings or paths.
#[macro_export]
macro_rules! dumpview {
    ($($argument:expr),* $(,)?) => {
        $crate::support::Run::of($crate::support::command()$(.arg(&$argument))*)
    };
}

/// The binary, in an environment that does not depend on where the tests run.
pub fn command() -> Command {
    isolated(BINARY)
}

/// A program, without the variables that would change what `dumpview` does.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["SLURM_", "DUMPVIEW_", "CLICOLOR"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// What a finished process did.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output =
            command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{command:?} panicked: {stderr}");
        let tells_of_bug = |text: &String| text.contains("please report this bug");
        assert!(!tells_of_bug(&stdout) && !tells_of_bug(&stderr), "{command:?}: {stdout}{stderr}");
        Run { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in stdout:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in stderr:\n{}", self.stderr);
        self
    }

    /// Each line of standard output as JSON.
    pub fn objects(&self) -> Vec<Json> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e}: {line}")))
            .collect()
    }

    /// The objects of `stats --json` without the name of their file, to hold them against another's.
    pub fn figures(&self) -> Vec<Json> {
        let mut objects = self.objects();
        objects.iter_mut().for_each(|object| object["file"] = Json::Null);
        objects
    }

    /// The one line of standard output as JSON.
    #[track_caller]
    pub fn object(&self) -> Json {
        let [object] =
            self.objects().try_into().unwrap_or_else(|_| panic!("not one object: {self:?}"));
        object
    }
}

pub fn signal(name: &str, pid: u32) {
    Run::of(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")])).exits(0);
}

/// What `check --json` said of one file.
pub struct Checked(pub Json);

impl Checked {
    pub fn quick(path: &Path) -> Self {
        Self::of(&dumpview!("check", "--json", path))
    }

    pub fn deep(path: &Path) -> Self {
        Self::of(&dumpview!("check", "--deep", "--json", path))
    }

    /// A deep check with a predecessor.
    pub fn beside(path: &Path, previous: &Path) -> Self {
        Self::of(&dumpview!("check", "--deep", "--json", path, "--previous", previous))
    }

    /// Also asserts that the exit code is the verdict's.
    pub fn of(run: &Run) -> Self {
        // The sources of a master follow it.
        let [report, sources @ ..] = &run.objects()[..] else { panic!("no object: {run:?}") };
        assert!(sources.iter().all(|source| source["checkpoint"] == report["path"]), "{run:?}");
        let report = report.clone();
        let code = match report["verdict"].as_str() {
            Some("ok" | "suspect") => 0,
            Some("damaged") => 1,
            _ => 3,
        };
        assert_eq!(run.code, Some(code), "{report:#}");
        Checked(report)
    }

    #[track_caller]
    pub fn is(&self, verdict: &str) -> &Self {
        assert_eq!(self.0["verdict"], verdict, "{:#}", self.0);
        self
    }

    pub fn findings(&self) -> &[Json] {
        self.0["findings"].as_array().unwrap()
    }

    /// The codes of the warnings and errors.
    pub fn alarms(&self) -> Vec<&str> {
        let alarms = self.findings().iter().filter(|finding| finding["severity"] != "note");
        alarms.map(|finding| finding["code"].as_str().unwrap()).collect()
    }

    /// The first finding with this code.
    #[track_caller]
    pub fn finding(&self, code: &str) -> &Json {
        let found = self.findings().iter().find(|finding| finding["code"] == code);
        found.unwrap_or_else(|| panic!("no {code} in {:#}", self.0))
    }

    /// A finding with this code whose range covers these bytes.
    #[track_caller]
    pub fn finding_over(&self, code: &str, bytes: Range<usize>) -> &Json {
        let covers = |finding: &Json| {
            range_of(finding).start <= bytes.start && bytes.end <= range_of(finding).end
        };
        let found =
            self.findings().iter().find(|finding| finding["code"] == code && covers(finding));
        found.unwrap_or_else(|| panic!("no {code} over {bytes:?} in {:#}", self.0))
    }
}

/// The `offset` and `length` of a finding or a block.
pub fn range_of(object: &Json) -> Range<usize> {
    let [offset, length] = ["offset", "length"].map(|key| object[key].as_u64().unwrap() as usize);
    offset..offset + length
}

/// A folder that is removed afterwards.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// The file itself, or an unpacked copy here if it is a `.gz`.
    pub fn unpacked(&self, path: &Path) -> PathBuf {
        if is_gzipped(path) {
            self.write(path.file_stem().unwrap(), read(path))
        } else {
            path.into()
        }
    }
}

fn is_gzipped(path: &Path) -> bool {
    path.extension() == Some(OsStr::new("gz"))
}

/// A file's bytes, unpacked if it is a `.gz`.
pub fn read(path: &Path) -> Vec<u8> {
    let stored = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    if !is_gzipped(path) {
        return stored;
    }
    let mut unpacked = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(&stored[..]), &mut unpacked).unwrap();
    unpacked
}

pub fn read_json(path: &Path) -> Json {
    serde_json::from_slice(&read(path)).unwrap()
}

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of `assets/samples`.
pub fn sample(name: &str) -> PathBuf {
    in_repository("assets/samples").join(name)
}

/// A path in the corpus, which is beside the repository unless `DUMPVIEW_CORPUS` names it. Without
/// the corpus the test is [skipped](skip).
pub fn corpus(path: &str) -> Option<PathBuf> {
    let named = std::env::var("DUMPVIEW_CORPUS").ok().filter(|folder| !folder.is_empty());
    let folder = named.as_deref().unwrap_or("../shared/corpus");
    let root = in_repository(folder);
    if root.is_dir() {
        return Some(root.join(path));
    }
    skip("corpus", &format!("there is no corpus at {folder}; DUMPVIEW_CORPUS names its folder"));
    None
}

/// The files at any depth below a folder whose names end so, sorted.
pub fn files_below(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_below(&path, ending));
        } else if path.to_string_lossy().ends_with(ending) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The settings of a property test that always tries the same cases.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

/// Opens bytes in this process, for property tests that need thousands of cases.
pub fn open_in_memory(name: &str, bytes: Vec<u8>) -> Option<OpenFile> {
    OpenFile::of_source(Source::in_memory(name, bytes), None).ok()
}

pub fn deep_check(file: &OpenFile) -> Report {
    check_for(Purpose::Verdict, file, &Threads::new(Some(1))).report
}

/// A deep check, which must not meet a bug.
pub fn check_for(purpose: Purpose, file: &OpenFile, runner: &dyn Runner) -> Outcome {
    let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let checked = check(Request { purpose, ..Request::new(file, &options) }, runner).unwrap();
    assert_ne!(checked.report.mishap, Some(Mishap::Bug), "{:?}", checked.report.unchecked);
    checked
}
