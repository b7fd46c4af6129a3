//! Moving the checkpoints that were shown to be bad out of the way of a restart.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::name::Name;
use super::writers::open_for_writing;
use super::{Checkpoint, Choice, Judgement, Listing, PassedOver, Series, Standing};
use crate::folders::SET_ASIDE;
use crate::open::{OpenFile, OpenOptions};
use crate::seal;
use crate::shell::{folder_of, name_of};

/// A file must have been left alone this long. Some file systems keep times in whole seconds, and a
/// writer on another node, which `/proc` does not show, may stall for a few.
const SETTLED: Duration = Duration::from_secs(5);

/// Keeps a second `--set-aside` from listing a folder while the first is clearing it. Only the
/// folder is locked, never a file, and a file system without locks does without.
pub struct FolderLock {
    _folder: Option<File>,
}

impl FolderLock {
    /// Locks a folder, or that of a file. `on_waiting` is called if another process has it.
    pub fn take(path: &Path, on_waiting: impl FnOnce()) -> Self {
        let folder =
            File::open(if crate::is_plain_folder(path) { path } else { folder_of(path) }).ok();
        if let Some(folder) = &folder
            && let Err(TryLockError::WouldBlock) = folder.try_lock()
        {
            on_waiting();
            // Without the lock, a file that is gone is still taken for moved.
            let _ = folder.lock();
        }
        FolderLock { _folder: folder }
    }
}

/// What [`set_aside`] did.
#[derive(Debug, Default)]
pub struct SetAside {
    /// Each file or folder that was moved, and where it is now.
    pub moved: Vec<(PathBuf, PathBuf)>,
    /// Each checkpoint that stays where it is, and why.
    pub left: Vec<(PathBuf, String)>,
}

/// Moves what is in the way of the chosen checkpoint into a new subfolder, a whole set at a time:
/// with its companions, its seals, and the sources that no other checkpoint has. Paths below the
/// run's folder stay as they are, so masters still find their sources. Being new, the subfolder
/// holds nothing that could be replaced.
pub fn set_aside(
    listing: &Listing,
    series: &Series,
    choice: &Choice,
    opening: &OpenOptions,
) -> SetAside {
    let mut mover = Mover::default();
    if choice.chosen.is_none() {
        return mover.done;
    }
    let in_the_way = choice.passed_over.iter().filter(|passed| passed.is_in_the_way);
    let bundles = in_the_way
        .map(|passed| Bundle::of(&series.checkpoints[passed.position], passed, opening))
        .collect_vec();
    let stamps = bundles.iter().flat_map(|bundle| &bundle.stamps);
    let youngest =
        stamps.filter_map(|stamp| Some(stamp.as_ref()?.1.elapsed().unwrap_or_default())).min();
    std::thread::sleep(SETTLED.saturating_sub(youngest.unwrap_or(SETTLED)));

    let being_written = open_for_writing();
    let (bundles, changing): (Vec<_>, Vec<_>) =
        bundles.into_iter().partition(|bundle| !bundle.is_changing(&being_written));
    mover.done.left.extend(
        changing
            .iter()
            .map(|bundle| (bundle.checkpoint.path.clone(), "it is still changing".into())),
    );
    let kept = Kept::beside(&bundles, listing, opening);
    for bundle in &bundles {
        let home = bundle.checkpoint.home();
        mover.shift_all(&bundle.checkpoint.path, home, &bundle.movable(home, series, &kept));
    }
    // A writer makes the companion of a checkpoint before or after the checkpoint itself.
    for orphan in choice.orphans.iter().filter(|_| changing.is_empty()) {
        mover.shift_all(orphan, folder_of(orphan), std::slice::from_ref(orphan));
    }
    mover.done
}

type Stamp = Option<(u64, SystemTime)>;

fn stamp_of(path: &Path) -> Stamp {
    let stamp = dumpview_formats::Stamp::at(path).ok()?;
    Some((stamp.size, stamp.modified?))
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A checkpoint that is to be moved.
struct Bundle<'a> {
    checkpoint: &'a Checkpoint,
    was_changing: bool,
    sources: Vec<PathBuf>,
    /// Of its parts when they were listed, and then of its sources.
    stamps: Vec<Stamp>,
}

impl<'a> Bundle<'a> {
    fn of(checkpoint: &'a Checkpoint, passed: &PassedOver, opening: &OpenOptions) -> Self {
        let sources = sources_of(checkpoint, opening).unwrap_or_default();
        let as_listed =
            checkpoint.parts.iter().map(|part| Some((part.glance().size, part.glance().modified?)));
        let stamps = as_listed.chain(sources.iter().map(|source| stamp_of(source))).collect();
        Bundle {
            checkpoint,
            was_changing: passed.judgement == Judgement::Changing,
            sources,
            stamps,
        }
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.checkpoint.parts.iter().map(|part| &part.path).chain(&self.sources)
    }

    fn is_changing(&self, being_written: &HashSet<PathBuf>) -> bool {
        let has_changed = |(path, before): (&PathBuf, &Stamp)| {
            stamp_of(path).is_some_and(|now| Some(now) != *before)
        };
        self.was_changing
            || self.paths().zip(&self.stamps).any(has_changed)
            || self.paths().any(|path| being_written.contains(&canonical(path)))
            || self.checkpoint.is_set && self.has_new_sibling()
    }

    /// Whether a file has just been written that may be a part which was not there to be listed.
    fn has_new_sibling(&self) -> bool {
        let shape = |path: &Path| Name::of(&name_of(path)).texts;
        let first = &self.checkpoint.first().path;
        let is_akin =
            |path: &PathBuf| self.checkpoint.folder.is_some() || shape(path) == shape(first);
        let is_fresh = |path: &PathBuf| {
            stamp_of(path)
                .is_some_and(|(_, modified)| modified.elapsed().is_ok_and(|age| age < SETTLED))
        };
        let own = Name::of(&name_of(first)).numbers();
        let is_of_this_step = |path: &PathBuf| {
            let numbers = Name::of(&name_of(path)).numbers();
            self.checkpoint.folder.is_some()
                || self
                    .checkpoint
                    .number
                    .is_none_or(|number| numbers.contains(&number) || numbers == own)
        };
        let entries = folder_of(first).read_dir().into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(is_akin)
            .filter(is_of_this_step)
            .any(|path| is_fresh(&path))
    }

    /// Its step's folder if nothing in that has to stay, and else its files.
    fn movable(&self, home: &Path, series: &Series, kept: &Kept) -> Vec<PathBuf> {
        let canonical_home = canonical(if home == "" { Path::new(".") } else { home });
        let own_source = |source: &PathBuf| {
            let source = Some(canonical(source)).filter(|source| !kept.has(source))?;
            Some(home.join(source.strip_prefix(&canonical_home).ok()?))
        };
        let sources = self.sources.iter().filter_map(own_source);
        let parts = self.checkpoint.parts.iter().map(|part| part.path.clone());
        let files = parts.chain(sources).flat_map(|path| {
            let beside = series.format.companion(&path).into_iter().chain([seal::path_for(&path)]);
            [path].into_iter().chain(beside.filter(|path| path.symlink_metadata().is_ok()))
        });
        let is_free = |folder: &&PathBuf| {
            !kept.has_any_in(&canonical(folder)) && (kept.are_all_known || self.sources.is_empty())
        };
        let folder = self.checkpoint.folder.as_ref().filter(is_free);
        let outside = files.filter(|path| folder.is_none_or(|folder| !path.starts_with(folder)));
        folder.cloned().into_iter().chain(outside).unique().collect()
    }
}

/// None if a file could not be opened, so that its sources are not known.
fn sources_of(checkpoint: &Checkpoint, opening: &OpenOptions) -> Option<Vec<PathBuf>> {
    let parts = checkpoint
        .parts
        .iter()
        .filter(|part| part.presumed.is_some_and(|format| format.series_rules().may_have_parts));
    let of_part = |part: &super::ListedFile| {
        let file = OpenFile::open_with(
            &part.path,
            &OpenOptions { format: part.presumed, ..opening.clone() },
        )
        .ok()?;
        Some(file.source_paths()).filter(|_| file.layout.source.disturbance().is_none())
    };
    Some(parts.map(of_part).collect::<Option<Vec<_>>>()?.concat().into_iter().unique().collect())
}

/// The files that the checkpoints which stay have or need.
struct Kept {
    paths: HashSet<PathBuf>,
    are_all_known: bool,
}

impl Kept {
    fn beside(bundles: &[Bundle], listing: &Listing, opening: &OpenOptions) -> Self {
        let mut kept = Kept { paths: HashSet::new(), are_all_known: true };
        let has_sources = bundles.iter().any(|bundle| !bundle.sources.is_empty());
        let has_folders = bundles.iter().any(|bundle| bundle.checkpoint.folder.is_some());
        let masters = listing.series.iter().filter(|series| series.standing != Standing::Sources);
        let stays = |checkpoint: &&Checkpoint| {
            !bundles.iter().any(|bundle| std::ptr::eq(bundle.checkpoint, *checkpoint))
        };
        for checkpoint in masters.flat_map(|series| &series.checkpoints).filter(stays) {
            let own = checkpoint.parts.iter().take(if has_sources {
                usize::MAX
            } else {
                usize::from(has_folders)
            });
            kept.paths.extend(own.map(|part| canonical(&part.path)));
            if has_sources {
                let sources = sources_of(checkpoint, opening);
                kept.are_all_known &= sources.is_some();
                kept.paths.extend(sources.iter().flatten().map(|source| canonical(source)));
            }
        }
        kept
    }

    fn has(&self, path: &Path) -> bool {
        !self.are_all_known || self.paths.contains(path)
    }

    fn has_any_in(&self, folder: &Path) -> bool {
        self.paths.iter().any(|path| path.starts_with(folder))
    }
}

#[derive(Default)]
struct Mover {
    /// For each folder, the subfolder made in it.
    subfolders: HashMap<PathBuf, PathBuf>,
    done: SetAside,
}

impl Mover {
    /// Moves all the paths of one checkpoint, or none.
    fn shift_all(&mut self, checkpoint: &Path, home: &Path, paths: &[PathBuf]) {
        let mut moved = Vec::new();
        // What is gone has been moved by another `--set-aside`, or removed by the job.
        for path in paths.iter().filter(|path| {
            !path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        }) {
            match self.shift(path, home) {
                Ok(target) => moved.push((path.clone(), target)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    moved.retain(|(path, target)| std::fs::rename(target, path).is_err());
                    self.done.left.push((checkpoint.into(), format!("{}: {error}", name_of(path))));
                    break;
                }
            }
        }
        self.done.moved.extend(moved);
    }

    fn shift(&mut self, path: &Path, home: &Path) -> io::Result<PathBuf> {
        let below = path.strip_prefix(home).ok().or(path.file_name().map(Path::new));
        let target = self.subfolder_of(home)?.join(below.unwrap_or(path));
        std::fs::create_dir_all(folder_of(&target))?;
        std::fs::rename(path, &target)?;
        Ok(target)
    }

    fn subfolder_of(&mut self, home: &Path) -> io::Result<PathBuf> {
        let mut attempt = 1;
        while !self.subfolders.contains_key(home) {
            let subfolder = home.join(if attempt == 1 {
                SET_ASIDE.into()
            } else {
                format!("{SET_ASIDE}-{attempt}")
            });
            match std::fs::create_dir(&subfolder) {
                Ok(()) => self.subfolders.extend([(home.into(), subfolder)]),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(self.subfolders[home].clone())
    }
}
