//! Outputs that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use dumpview_formats::Source;
use tempfile::{NamedTempFile, TempDir};

use crate::shell::{folder_of, name_of};

const PREFIX: &str = ".dumpview-";
const SUFFIX: &str = ".partial";

/// Whether it is named as an output that is still being written.
pub(crate) fn is_temporary(path: &Path) -> bool {
    name_of(path).strip_prefix(PREFIX).is_some_and(|rest| rest.ends_with(SUFFIX))
}

/// Why an output could not be written. The target is as it was.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The target exists.
    #[error("it exists already; --force replaces it")]
    Exists,
    /// The target is one of the inputs, perhaps under another name.
    #[error("it is also an input, and inputs are never replaced")]
    IsInput,
    /// The target lies in a folder that is the input.
    #[error("it would lie within the input, which is only read")]
    InInput,
    /// The target is a folder, a pipe or a device.
    #[error("it is not a regular file, so it is not replaced")]
    NotAFile,
    /// The target of a new folder is something else than an empty one.
    #[error("it exists already, and is no empty folder; a folder is never replaced")]
    Occupied,
    /// The operating system refused.
    #[error("cannot write it: {0}")]
    Io(#[from] io::Error),
}

/// A hidden temporary file beside its target. Dropping it without [`Self::commit`] removes it.
pub struct WholeFile {
    temporary: NamedTempFile,
    target: PathBuf,
    replace: bool,
}

impl WholeFile {
    /// Starts an output. It may `replace` a file, but never one of the `inputs`.
    pub fn create(
        target: &Path,
        inputs: &[impl AsRef<Path>],
        replace: bool,
    ) -> Result<Self, WriteError> {
        if let Ok(existing) = target.metadata() {
            let identity = |metadata: &std::fs::Metadata| (metadata.dev(), metadata.ino());
            if inputs
                .iter()
                .flat_map(|input| input.as_ref().metadata())
                .any(|input| identity(&input) == identity(&existing))
            {
                return Err(WriteError::IsInput);
            } else if !existing.is_file() {
                return Err(WriteError::NotAFile);
            }
        }
        if !replace && target.symlink_metadata().is_ok() {
            return Err(WriteError::Exists);
        }
        let temporary = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(target))
            // The library's own message names the temporary file, which means nothing to the user.
            .map_err(|error| io::Error::from(error.kind()))?;
        Ok(WholeFile { temporary, target: target.into(), replace })
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Its path until it is committed, for other processes and libraries that write it.
    pub fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Syncs the file and gives it the target's name.
    pub fn commit(self) -> Result<(), WriteError> {
        // By path: a library may have created the file anew.
        File::open(self.temporary.path())?.sync_all()?;
        let renamed = match self.replace {
            true => self.temporary.persist(&self.target),
            false => self.temporary.persist_noclobber(&self.target),
        };
        renamed.map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => WriteError::Exists,
            _ => failure.error.into(),
        })?;
        sync_folder_of(&self.target);
        Ok(())
    }
}

/// A hidden temporary folder beside its target. Dropping it without [`Self::commit`] removes it.
pub struct WholeFolder {
    temporary: TempDir,
    target: PathBuf,
}

impl WholeFolder {
    /// Starts a folder, which may take the place of an empty one.
    pub fn create(target: &Path) -> Result<Self, WriteError> {
        let is_empty = target.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let target = match is_empty {
            true => target.canonicalize()?,
            false => target.components().collect(),
        };
        if !is_empty && target.symlink_metadata().is_ok() {
            return Err(WriteError::Occupied);
        }
        let temporary = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(folder_of(&target))
            .map_err(|error| io::Error::from(error.kind()))?;
        Ok(WholeFolder { temporary, target })
    }

    /// Its path until it is committed.
    pub fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Gives it the target's name. Its files have been synced by their writers.
    pub fn commit(mut self) -> Result<(), WriteError> {
        std::fs::rename(self.temporary.path(), &self.target)?;
        self.temporary.disable_cleanup(true);
        sync_folder_of(&self.target);
        Ok(())
    }
}

/// A new checkpoint, which is a folder where its original is one.
pub enum WholeOutput {
    /// A file.
    File(WholeFile),
    /// A folder.
    Folder(WholeFolder),
}

impl WholeOutput {
    /// Starts one of the same kind as `original`. A folder replaces nothing.
    pub fn like(
        original: &Source,
        target: &Path,
        inputs: &[impl AsRef<Path>],
        replace: bool,
    ) -> Result<Self, WriteError> {
        if !original.is_folder() {
            return WholeFile::create(target, inputs, replace).map(Self::File);
        }
        match folder_of(target).canonicalize().ok() == original.path().canonicalize().ok() {
            true => Err(WriteError::InInput),
            false => WholeFolder::create(target).map(Self::Folder),
        }
    }

    /// Its path until it is committed.
    pub fn temporary_path(&self) -> &Path {
        match self {
            Self::File(file) => file.temporary_path(),
            Self::Folder(folder) => folder.temporary_path(),
        }
    }

    /// Gives it the target's name.
    pub fn commit(self) -> Result<(), WriteError> {
        match self {
            Self::File(file) => file.commit(),
            Self::Folder(folder) => folder.commit(),
        }
    }
}

/// Not every file system can sync a folder, and the output is whole either way.
fn sync_folder_of(output: &Path) {
    let _ = File::open(folder_of(output)).and_then(|folder| folder.sync_all());
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn nothing_appears_before_the_commit_and_nothing_is_replaced_unasked() {
        let folder = tempfile::tempdir().unwrap();
        let [input, link, target] = ["in", "link", "out"].map(|name| folder.path().join(name));
        std::fs::write(&input, "input").unwrap();
        std::os::unix::fs::symlink(&input, &link).unwrap();
        assert!(matches!(WholeFile::create(&link, &[&input], true), Err(WriteError::IsInput)));

        let [first, second] =
            [(); 2].map(|()| WholeFile::create(&target, &[&input], false).unwrap());
        first.file().write_all(b"first").unwrap();
        assert!(!target.exists());
        first.commit().unwrap();
        assert!(matches!(second.commit(), Err(WriteError::Exists)));
        assert_eq!(std::fs::read(&target).unwrap(), b"first");
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}
