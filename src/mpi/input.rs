//! A file that the root has parsed and all ranks read.

use std::ffi::OsString;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dumpview_cli::Failure;
use dumpview_formats::{Disturbance, Source};
use serde::{Deserialize, Serialize};

use crate::world::World;

/// Enough to open the root's file on another node, and to tell it from a namesake there.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Input {
    path: OsString,
    size: u64,
    modified: Option<u64>,
}

impl Input {
    pub fn of(source: &Source) -> Self {
        let modified = source
            .modified()
            .and_then(|time| Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs()));
        Input { path: source.path().into(), size: source.size(), modified }
    }

    /// Opens it on every rank, runs the collective `work`, and fails on all ranks if a read failed
    /// on any, whoever made it.
    pub fn read<T>(
        &self,
        world: World,
        work: impl FnOnce(&Source) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let source = world.agree(self.open().map_err(|cause| self.failure(world, cause)))?;
        let result = work(&source)?;
        let disturbance = source.disturbance();
        // What the root sees for itself, the command reports as it does on threads.
        let root_knows = world.broadcast(|| disturbance == Some(Disturbance::Changed));
        world.agree(match disturbance.filter(|_| !root_knows) {
            None => Ok(result),
            Some(Disturbance::Failed(cause)) => Err(self.failure(world, cause)),
            Some(Disturbance::Changed) => {
                Err(self.failure(world, "the file changed while it was being read".into()))
            }
        })
    }

    fn open(&self) -> Result<Source, String> {
        const SHARED: &str = "it must be on a file system that all nodes share";
        match Source::open(Path::new(&self.path)) {
            Ok(source) if Input::of(&source) == *self => Ok(source),
            Ok(_) => Err(format!("it is not the file that rank 0 sees; {SHARED}")),
            Err(error) => Err(format!("cannot open it: {error}; {SHARED}")),
        }
    }

    fn failure(&self, world: World, cause: String) -> Failure {
        world.failure(Path::new(&self.path), cause)
    }
}
