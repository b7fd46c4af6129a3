//! A folder of inputs for `concat`, and h5py as the judge of what it writes.

use std::process::Command;

use crate::support::mpi::Core;
use crate::support::python::has_modules;
use crate::support::{self, Checked, Run, Scratch, in_repository};

/// Commands run in the folder, and are given as words with spaces between.
pub struct Folder {
    pub core: Core,
    pub scratch: Scratch,
}

impl Folder {
    /// Without the core or h5py, the test says that it is skipped.
    pub fn new() -> Option<Self> {
        let core = Core::find()?;
        has_modules("h5py").then(|| Folder { core, scratch: Scratch::new() })
    }

    /// With the files `0.h5`, `1.h5` and so on, of a kind that the peer makes.
    pub fn of(kind: &str, count: usize) -> Option<Self> {
        let folder = Self::new()?;
        folder.h5py(&format!("make {kind} . {count}"));
        Some(folder)
    }

    /// Runs a command of the peer, which has to succeed.
    #[track_caller]
    pub fn h5py(&self, words: &str) -> Run {
        let mut python = Command::new("python3");
        python.arg(in_repository("tests/e2e/support/concat_peer.py")).args(words.split(' '));
        Run::of(python.current_dir(self.scratch.dir())).exits(0)
    }

    pub fn with(&self, mut program: Command, words: &str) -> Command {
        program.arg("concat").args(words.split_whitespace()).current_dir(self.scratch.dir());
        program
    }

    /// `dumpview concat`, with `--np` unless there is one rank.
    pub fn concat(&self, ranks: usize, words: &str) -> Run {
        let program = if ranks == 1 { self.core.dumpview() } else { self.core.on(ranks) };
        Run::of(&mut self.with(program, words))
    }

    /// Asserts that `out.h5` is these inputs joined, and passes dumpview's own check.
    #[track_caller]
    pub fn assert_joined(&self, inputs: &str) -> Run {
        Checked::deep(&self.scratch.path("out.h5")).is("ok");
        self.h5py(&format!("joined out.h5 {inputs}"))
    }

    /// The name and bytes of every file, hidden ones included.
    pub fn contents(&self) -> Vec<(std::path::PathBuf, Vec<u8>)> {
        let paths = support::files_below(self.scratch.dir(), "");
        paths.into_iter().map(|path| (path.clone(), support::read(&path))).collect()
    }
}
