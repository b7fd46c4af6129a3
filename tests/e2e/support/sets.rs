//! Runs whose checkpoints are several files.

use std::path::Path;
use std::process::Command;

use crate::support::python::written_by_h5py;
use crate::support::{BINARY, Run, Scratch, command};

/// `put(path, time, **attributes)` writes a small file, and `cut(path)` takes its end off.
const PRELUDE: &str = "
def put(path, time=None, names=('rho',), rows=300, **attributes):
    os.makedirs(os.path.dirname(path) or '.', exist_ok=True)
    with h5py.File(path, 'w') as file:
        file.attrs.update(attributes if time is None else dict(attributes, time=time))
        for name in names:
            file[name] = 1 + np.random.default_rng(len(path)).random(rows)
def cut(path):
    os.truncate(path, os.path.getsize(path) - 900)
";

/// A folder with the files that a script has written, all of them an hour old.
pub struct Runs(pub Scratch);

impl Runs {
    /// None if the test is skipped.
    #[track_caller]
    pub fn written(script: &str) -> Option<Self> {
        let runs = Runs(written_by_h5py(&format!("{PRELUDE}{script}"))?);
        runs.shell("find . -type f -mmin -30 -exec touch -d '1 hour ago' {} +").exits(0);
        Some(runs)
    }

    /// Runs `dumpview` in the folder, with these words.
    pub fn run(&self, words: &str) -> Run {
        Run::of(command().current_dir(self.0.dir()).args(words.split(' ')))
    }

    /// Runs a command line in the folder, with `dumpview` on the PATH.
    pub fn shell(&self, line: &str) -> Run {
        let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        Run::of(Command::new("bash").args(["-c", line]).env("PATH", path).current_dir(self.0.dir()))
    }

    /// Asserts what `latest` prints for these words.
    #[track_caller]
    pub fn latest(&self, words: &str, answer: &str) -> Run {
        let run = self.run(&format!("latest {words}")).exits(0);
        assert_eq!(run.stdout, format!("{answer}\n"), "{}", run.stderr);
        run
    }

    /// Asserts that `latest` prints nothing, and exits so.
    #[track_caller]
    pub fn refuses(&self, words: &str, code: i32) -> Run {
        let run = self.run(&format!("latest {words}")).exits(code);
        assert_eq!(run.stdout, "");
        run
    }

    /// What each command that `latest` has suggested prints, run as it stands.
    pub fn follow(&self, refusal: &Run) -> Vec<String> {
        let commands = refusal.stderr.lines().filter(|line| line.starts_with("  dumpview latest"));
        commands.map(|line| self.shell(line).stdout.trim().into()).collect()
    }

    /// The files below a folder, as sorted paths from there.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let folder = self.0.path(folder);
        let below = |path: &Path| path.strip_prefix(&folder).unwrap().display().to_string();
        super::files_below(&folder, "").iter().map(|path| below(path)).collect()
    }
}
