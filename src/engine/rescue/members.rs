//! The files that belong to a checkpoint, and their places in a new folder.

use std::path::{Component, Path, PathBuf, absolute};

use itertools::Itertools;

use super::RescueError;
use crate::OpenFile;
use crate::inventory::Walk;
use crate::series::{Search, Single};

/// The files of a checkpoint.
pub struct Members {
    /// Its parts, and then their sources.
    pub data: Vec<PathBuf>,
    /// Its companions, and whatever else its folder holds but for seals.
    pub(super) others: Vec<PathBuf>,
    folder: Option<PathBuf>,
    /// The lowest folder that has them all, so that their references to one another still hold.
    root: PathBuf,
}

impl Members {
    /// Opens each part, to learn of its sources.
    pub fn of(set: &Single, search: Search) -> Result<Self, RescueError> {
        let checkpoint = set.checkpoint();
        let parts = checkpoint.parts.iter().map(|part| part.path.clone()).collect_vec();
        let sources = search.threads.for_files(&parts).map(&parts, |part| {
            let file = OpenFile::open_with(part, search.opening);
            file.map(|file| file.source_paths()).unwrap_or_default()
        });
        let companions = parts.iter().filter_map(|part| set.series.format.companion(part));
        let mut others =
            companions.chain([checkpoint.path.clone()]).filter(|path| path.is_file()).collect_vec();
        if let Some(folder) = &set.folder {
            let walk = Walk::of(folder, search.threads);
            if let Some((path, error)) = walk.failures.into_iter().next() {
                return Err(RescueError::Read(path, error.to_string()));
            }
            others.extend(walk.files.keys().map(|name| folder.join(name)));
        }
        let mut seen = std::collections::HashSet::new();
        let mut data = parts.into_iter().chain(sources.into_iter().flatten()).collect_vec();
        data.retain(|path| seen.insert(plain(path)));
        others.retain(|path| seen.insert(plain(path)));

        let folder = set.folder.as_deref().map(plain);
        let start = folder.clone().unwrap_or_else(|| plain(&data[0].with_file_name(".")));
        let has_all = |root: &&Path| seen.iter().all(|path| path.starts_with(root));
        let root = start.ancestors().find(has_all).unwrap_or(Path::new("")).into();
        Ok(Members { data, others, folder, root })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().chain(&self.others)
    }

    /// The path of one of them below the new folder.
    pub(super) fn name(&self, path: &Path) -> PathBuf {
        let path = plain(path);
        path.strip_prefix(&self.root).unwrap_or(&path).into()
    }

    /// Whether a file is one of them, or would be if it were there.
    pub(super) fn concern(&self, path: &Path) -> bool {
        let path = plain(path);
        match &self.folder {
            Some(folder) => path.starts_with(folder),
            None => self.others.iter().any(|other| plain(other) == path),
        }
    }
}

/// An absolute path without `..`, as it will resolve among copies, where there are no links.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in absolute(path).unwrap_or(path.into()).components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
