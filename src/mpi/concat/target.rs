//! Giving the output its name, only if it is whole and no input has changed meanwhile.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dumpview_cli::Context;
use dumpview_cli::commands::concat::Args;
use dumpview_engine::{WholeFile, WriteError};
use dumpview_formats::OpenError;
use itertools::Itertools;

use super::fault::{Failure, Result};

/// What tells one state of a file from another.
#[derive(PartialEq, Eq, Hash)]
struct Stamp([u64; 3], [i64; 2]);

impl Stamp {
    fn of(path: &Path) -> Result<Self> {
        let found = metadata(path)?;
        Ok(Stamp([found.dev(), found.ino(), found.len()], [found.mtime(), found.mtime_nsec()]))
    }
}

fn metadata(path: &Path) -> Result<Metadata> {
    let failed = |error| format!("cannot open it: {}", OpenError::at(path, error));
    path.metadata().map_err(|error| Failure::at(path, failed(error)))
}

pub struct Target {
    file: WholeFile,
    name: PathBuf,
    /// The inputs; to append, the old output is the first of them.
    pub paths: Vec<PathBuf>,
    stamps: Vec<Stamp>,
}

impl Target {
    pub fn new(args: &Args, mut paths: Vec<PathBuf>, context: &Context) -> Result<Self> {
        let name = args.output.clone();
        let failed = |error: WriteError| match error {
            WriteError::Exists => {
                Failure::at(&name, "it exists already; -a appends to it, and --force replaces it")
            }
            error => Failure::at(&name, error),
        };
        let mut read = paths.iter().chain(&args.list).cloned().collect_vec();
        if context.common.force && !args.append && name.exists() {
            let opened = paths.iter().flat_map(|path| context.open(path));
            read.extend(opened.flat_map(|file| file.layout.input_paths()));
        }
        let file = match args.append {
            true => successor(&name, &read, context).map_err(failed)?,
            false => context.create_as(&name, &read, context.common.force).map_err(failed)?,
        };
        paths.splice(..0, args.append.then(|| name.clone()));
        let stamps = paths.iter().map(|path| Stamp::of(path)).collect::<Result<_>>()?;
        Ok(Target { file, name, paths, stamps })
    }

    pub fn temporary_path(&self) -> &Path {
        self.file.temporary_path()
    }

    /// The inputs that are given more than once, under whatever name.
    pub fn repeated(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().zip(&self.stamps).duplicates_by(|(_, stamp)| *stamp).map(|(path, _)| path)
    }

    /// Returns the size of the output.
    pub fn commit(self) -> Result<u64> {
        for (path, stamp) in self.paths.iter().zip(&self.stamps) {
            if Stamp::of(path)? != *stamp {
                return Err(Failure::at(path, "it changed while it was being read"));
            }
        }
        let size = metadata(self.file.temporary_path())?.len();
        self.file.commit().map(|()| size).map_err(|error| Failure::at(&self.name, error))
    }
}

/// The file that will take the place of an old output: behind any link, and with its permissions.
fn successor(name: &Path, inputs: &[PathBuf], context: &Context) -> Result<WholeFile, WriteError> {
    let old = name.canonicalize().map_err(|error| {
        std::io::Error::new(error.kind(), format!("-a needs an earlier output ({error})"))
    })?;
    let file = context.create_as(&old, inputs, true)?;
    // Renaming would get round a file's own protection against writing.
    let permissions = std::fs::File::options().write(true).open(&old)?.metadata()?.permissions();
    file.file().set_permissions(permissions)?;
    Ok(file)
}
