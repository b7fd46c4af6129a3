//! Moving the checkpoints that were passed over out of the way of a restart.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::checker::companion_of;
use super::{Choice, ListedFile, PassedOver, Series};
use crate::shell::folder_of;
use crate::{Mishap, seal};

const FOLDER: &str = "set-aside";
/// A file must have been left alone this long. Some file systems keep times in whole seconds.
const SETTLED: Duration = Duration::from_secs(2);

/// What [`set_aside`] did.
#[derive(Debug, Default)]
pub struct SetAside {
    /// Each file that was moved, and where it is now.
    pub moved: Vec<(PathBuf, PathBuf)>,
    /// Each file that stays where it is, and why.
    pub left: Vec<(PathBuf, String)>,
}

/// Moves what is in the way of the chosen snapshot, with companions and seals, into a new
/// subfolder. Being new, the folder holds nothing that could be replaced.
pub fn set_aside(series: &Series, choice: &Choice) -> SetAside {
    let mut mover = Mover::default();
    if choice.chosen.is_none() {
        return mover.done;
    }
    let in_the_way: Vec<&PassedOver> =
        choice.passed_over.iter().filter(|passed| passed.is_in_the_way).collect();
    let files = in_the_way.iter().flat_map(|passed| &series.checkpoints[passed.position].parts);
    let youngest =
        files.filter_map(|listed| Some(listed.modified?.elapsed().unwrap_or_default())).min();
    std::thread::sleep(SETTLED.saturating_sub(youngest.unwrap_or(SETTLED)));

    for passed in in_the_way {
        let files = &series.checkpoints[passed.position].parts;
        if files.iter().any(has_changed)
            || passed.parts.iter().flatten().any(|report| report.mishap == Some(Mishap::Changed))
        {
            mover.done.left.extend(
                files.iter().map(|listed| (listed.path.clone(), "it is still changing".into())),
            );
            continue;
        }
        for listed in files {
            if mover.shift(&listed.path) {
                let beside = companion_of(listed).into_iter().chain([seal::path_for(&listed.path)]);
                for path in beside.filter(|path| path.symlink_metadata().is_ok()) {
                    mover.shift(&path);
                }
            }
        }
    }
    for orphan in &choice.orphans {
        mover.shift(orphan);
    }
    mover.done
}

fn has_changed(listed: &ListedFile) -> bool {
    let now = listed.path.metadata().ok().filter(|_| listed.modified.is_some());
    now.is_some_and(|now| (now.len(), now.modified().ok()) != (listed.size, listed.modified))
}

#[derive(Default)]
struct Mover {
    /// For each folder, the subfolder made in it.
    subfolders: HashMap<PathBuf, PathBuf>,
    done: SetAside,
}

impl Mover {
    /// Returns whether the file was moved.
    fn shift(&mut self, path: &Path) -> bool {
        let moved = self.subfolder_beside(path).and_then(|subfolder| {
            let target = subfolder.join(path.file_name().unwrap_or_default());
            std::fs::rename(path, &target).map(|()| target)
        });
        match &moved {
            Ok(target) => self.done.moved.push((path.into(), target.clone())),
            Err(error) => self.done.left.push((path.into(), error.to_string())),
        }
        moved.is_ok()
    }

    fn subfolder_beside(&mut self, path: &Path) -> io::Result<PathBuf> {
        let mut attempt = 1;
        while !self.subfolders.contains_key(folder_of(path)) {
            let subfolder = path.with_file_name(if attempt == 1 {
                FOLDER.into()
            } else {
                format!("{FOLDER}-{attempt}")
            });
            match std::fs::create_dir(&subfolder) {
                Ok(()) => self.subfolders.extend([(folder_of(path).into(), subfolder)]),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(self.subfolders[folder_of(path)].clone())
    }
}
