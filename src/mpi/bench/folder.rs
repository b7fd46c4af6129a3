//! The new folder that holds all of the benchmark's files, so that none is ever the user's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dumpview_cli::Failure;
use dumpview_cli::commands::bench::Args;
use dumpview_formats::text;

use super::case::Case;
use crate::temporaries;
use crate::world::World;

/// Its methods are collective, and the root does the work.
pub struct Folder {
    world: World,
    path: PathBuf,
    keep: bool,
}

impl Folder {
    /// Makes the folder if there is room for the cases, and has every rank enter it.
    pub fn create(args: &Args, cases: &[Case], world: World) -> Result<Self, Failure> {
        let path: OsString = world.broadcast(|| {
            ensure_room(args, cases)?;
            let made = tempfile::Builder::new().prefix("dumpview-bench-").tempdir_in(&args.dir);
            // The library's own message names the folder that it failed to make.
            let made = made.map_err(|error| {
                Failure::at(&args.dir, format!("cannot write there: {}", error.kind()))
            })?;
            Ok::<_, Failure>(made.keep().into())
        })?;
        let folder = Folder { world, path: path.into(), keep: args.keep };
        if !folder.keep {
            temporaries::register(&folder.path);
        }
        // From within, libhdf5 gets short plain names, whatever the bytes and colons in the path.
        let entered = std::env::set_current_dir(&folder.path).map_err(|error| {
            let cause = format!("cannot enter it: {error}; all ranks must share the file system");
            world.failure(&folder.path, cause)
        });
        match world.agree(entered) {
            Ok(()) => Ok(folder),
            Err(failure) => Folder { keep: false, ..folder }.finish().and(Err(failure)),
        }
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes in these files.
    pub fn size_of(&self, paths: &[PathBuf]) -> Result<u64, Failure> {
        let size = |path: &PathBuf| Ok(path.metadata().map_err(|e| Failure::at(path, e))?.len());
        self.world.broadcast(|| paths.iter().map(size).sum())
    }

    pub fn remove(&self, paths: &[PathBuf]) -> Result<(), Failure> {
        let remove = |path: &PathBuf| std::fs::remove_file(path).map_err(|e| not_removed(path, e));
        self.world.broadcast(|| paths.iter().try_for_each(remove))
    }

    /// Removes the folder with all that is in it, unless it is to be kept.
    pub fn finish(self) -> Result<(), Failure> {
        // MPI goes on for a while, and should not find its working folder gone.
        let _ = std::env::set_current_dir("..");
        self.world.barrier();
        self.world.broadcast(|| match self.keep {
            true => Ok(()),
            false => std::fs::remove_dir_all(&self.path).map_err(|e| not_removed(&self.path, e)),
        })
    }
}

fn not_removed(path: &Path, error: std::io::Error) -> Failure {
    Failure::at(path, format!("cannot remove it: {error}"))
}

/// A tenth of the free space is left, since running jobs may be writing there too.
fn ensure_room(args: &Args, cases: &[Case]) -> Result<(), Failure> {
    let system = rustix::fs::statvfs(&args.dir).map_err(std::io::Error::from);
    let system = system.map_err(|error| Failure::at(&args.dir, error))?;
    if !args.dir.is_dir() {
        return Err(Failure::at(&args.dir, "it is not a folder"));
    }
    let free = system.f_bavail.saturating_mul(system.f_frsize);
    let combine = if args.keep { u64::saturating_add } else { u64::max };
    let needed = cases.iter().map(Case::space).fold(0, combine);
    // A file system without a size of its own reports no blocks at all.
    if needed <= free - free / 10 || system.f_blocks == 0 {
        return Ok(());
    }
    let cause = format!(
        "the files need {}, more than nine tenths of the {} of free space; lower --size{}",
        text::size(needed),
        text::size(free),
        if args.keep { " or leave out --keep" } else { "" }
    );
    Err(Failure::at(&args.dir, cause))
}
