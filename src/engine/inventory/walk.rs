//! The files of a folder that belong in its inventory.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dumpview_formats::{Stamp, format_of_folder};
use walkdir::{DirEntry, WalkDir};

use super::{Inventory, NAME};
use crate::folders::{is_set_aside, leads_elsewhere};
use crate::seal;
use crate::shell::folder_of;
use crate::whole_file::is_temporary;
use crate::work::Threads;

pub(crate) struct Walk {
    /// By their paths below the folder. A checkpoint that is a folder counts as one.
    pub files: BTreeMap<PathBuf, Stamp>,
    /// What cannot be listed or looked at.
    pub failures: Vec<(PathBuf, io::Error)>,
    /// The files that this program's own output goes to, which have yet to grow.
    pub outputs: Vec<PathBuf>,
}

impl Walk {
    /// A link counts as what it leads to, unless that is in the folder anyway.
    pub fn of(folder: &Path, threads: &Threads) -> Self {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0
                || !is_temporary(entry.path())
                    && (!entry.path_is_symlink() || leads_elsewhere(entry.path(), folder))
        };
        let (mut paths, mut failures) = (Vec::new(), Vec::new());
        let mut checkpoints = BTreeMap::<_, &dumpview_formats::FolderRules>::new();
        for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let is_member = checkpoints.get(folder_of(entry.path())).is_some_and(|rules| {
                        entry.file_name().to_str().and_then(rules.number_of).is_some()
                    });
                    paths.extend((!is_member).then(|| entry.into_path()));
                }
                Ok(entry) if entry.depth() > 0 && entry.file_type().is_dir() => {
                    if let Some(rules) =
                        format_of_folder(entry.path()).and_then(|it| it.folder_rules())
                    {
                        checkpoints.insert(entry.path().to_owned(), rules);
                        paths.push(entry.into_path());
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    failures.extend(error.into_io_error().map(|error| (path, error)));
                }
            }
        }
        let own = [io::stdout().as_fd(), io::stderr().as_fd()].map(identity);
        let look = |path: &Path| {
            let metadata = path.metadata()?;
            let stamp = if metadata.is_dir() { Stamp::at(path)? } else { Stamp::from(&metadata) };
            Ok::<_, io::Error>((own.contains(&Some((metadata.dev(), metadata.ino()))), stamp))
        };
        let looks = threads.map_paths(&paths, |path| (!is_seal(path)).then(|| look(path)));
        let (mut files, mut outputs) = (BTreeMap::new(), Vec::new());
        for (path, look) in paths.into_iter().zip(looks) {
            match look {
                Some(Ok((true, _))) => outputs.push(path),
                Some(Ok((false, it))) => {
                    _ = files.insert(path.strip_prefix(folder).unwrap_or(&path).into(), it)
                }
                Some(Err(error)) => failures.push((path, error)),
                None => {}
            }
        }
        // A link to nothing has no content, and a running job removes files.
        failures.retain(|(_, error)| error.kind() != io::ErrorKind::NotFound);
        Walk { files, failures, outputs }
    }
}

fn identity(stream: BorrowedFd) -> Option<(u64, u64)> {
    let metadata = std::fs::File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

fn is_seal(path: &Path) -> bool {
    path.ends_with(NAME)
        || seal::file_of(path).is_some_and(|file| file.exists() || seal::is_one(path))
}

impl Inventory {
    /// Gives the files that `latest --set-aside` has moved their present names.
    pub(super) fn follow_set_aside(&mut self, walk: &Walk) {
        for name in walk.files.keys().filter(|name| name.ancestors().any(is_set_aside)) {
            let before = PathBuf::from_iter(name.iter().filter(|it| !is_set_aside(it.as_ref())));
            if !self.0.contains_key(name)
                && !walk.files.contains_key(&before)
                && let Some(entry) = self.0.remove(&before)
            {
                self.0.insert(name.clone(), entry);
            }
        }
    }
}
