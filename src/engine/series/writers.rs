//! The files that some process of this machine has open for writing.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Their canonical paths and those of their folders, as far as `/proc` shows them to this user. It takes no lock.
pub(super) fn open_for_writing() -> HashSet<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let descriptors =
        entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    // The link of a descriptor has the owner's write bit if it was opened for writing.
    let writing = descriptors
        .filter(|link| link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0));
    let files = writing.filter_map(|link| link.path().read_link().ok());
    files.flat_map(|file| file.parent().map(Into::into).into_iter().chain([file])).collect()
}
