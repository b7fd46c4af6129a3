//! One listing of a folder, and what would show that it is out of date.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use dumpview_engine::series::{Checkpoint, Listing, Search, Standing};
use dumpview_engine::shell::{folder_of, name_of};
use dumpview_engine::work::{Control, Threads};
use dumpview_engine::{OpenOptions, is_plain_folder};
use itertools::Itertools;

use super::Place;
use super::follow::{Stamp, Watched};
use crate::options::Options;

/// So many parts of a checkpoint, evenly spread, stand for all.
const STAMPED_PARTS: usize = 8;
/// So many of the most recent subfolders are watched, down to this depth, for the parts of a new step.
const WATCHED_SUBFOLDERS: usize = 4;
const DEEPEST_STEP: usize = 3;
/// A change this close to a listing may be missing from it, and yet be in the stamp.
const UNSETTLED: Duration = Duration::from_secs(2);

/// What a folder holds.
pub struct Contents {
    pub path: PathBuf,
    pub listing: Listing,
    pub opening: OpenOptions,
    pub(super) watched: Watched,
    /// For each listed file, by its [`plain`] path: its checkpoint, and its position in that.
    pub(super) files: HashMap<PathBuf, (Place, usize)>,
    stamps: HashMap<Place, Vec<Stamp>>,
}

/// A path without the `./` that it may begin with.
pub(super) fn plain(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}

impl Contents {
    /// Lists a folder, or the one that holds the run of a file.
    pub(super) fn of(
        start: &Path,
        options: &Options,
        control: &Arc<Control>,
    ) -> Result<Self, String> {
        let (began, time) = (Instant::now(), SystemTime::now());
        let mut opening = options.opening();
        opening.follow.extend(is_plain_folder(start).then(|| start.to_owned()));
        let search = Search {
            opening: &opening,
            pattern: None,
            is_recursive: false,
            threads: &options.threads_under(control),
        };
        let listed = match is_plain_folder(start) {
            true => Listing::of_run(&[start.into()], search)
                .map(|listing| (start.into(), listing.without_other_runs()))
                .map_err(|(_, error)| error),
            false => Listing::around(start, search),
        };
        let (path, listing) = listed.map_err(|error| error.to_string())?;
        let mut contents = Contents {
            path,
            listing,
            opening,
            watched: Watched::default(),
            files: HashMap::new(),
            stamps: HashMap::new(),
        };
        let parts_of = |place| {
            contents
                .checkpoint(place)
                .parts
                .iter()
                .enumerate()
                .map(move |(nth, part)| (plain(&part.path), (place, nth)))
        };
        contents.files = contents.places().flat_map(parts_of).collect();
        contents.stamp(time, &options.threads_under(control));
        contents.watched.cost = began.elapsed();
        Ok(contents)
    }

    /// Notes the state of the files and folders of a listing that began at this time.
    fn stamp(&mut self, began: SystemTime, threads: &Threads) {
        let mut wanted = Vec::new();
        for (series, all) in self.listing.series.iter().enumerate() {
            for (position, Checkpoint { parts, .. }) in all.checkpoints.iter().enumerate() {
                let spread =
                    (0..STAMPED_PARTS).map(|nth| nth * (parts.len() - 1) / (STAMPED_PARTS - 1));
                // A job goes on after the newest, or writes over the oldest of its slots.
                let is_likely = position == 0 || position + 2 >= all.checkpoints.len();
                wanted.extend(
                    spread
                        .dedup()
                        .map(|nth| (Place { series, position }, is_likely, &*parts[nth].path)),
                );
            }
        }
        let paths = wanted.iter().map(|(.., path)| *path).collect_vec();
        let mut folders = HashSet::from([&*self.path]);
        let mut watched = Watched { likely: recent_folders(&self.path), ..Watched::default() };
        for (&(place, is_likely, path), stamp) in
            wanted.iter().zip(threads.map_paths(&paths, Stamp::of)).rev()
        {
            let list = if is_likely { &mut watched.likely } else { &mut watched.others };
            list.extend(folders.insert(folder_of(path)).then(|| Stamp::of(folder_of(path))));
            list.push(stamp.clone());
            self.stamps.entry(place).or_default().push(stamp);
        }
        let is_fresh = |time| (began - UNSETTLED..SystemTime::now() + UNSETTLED).contains(&time);
        watched.is_unsettled = watched.likely.iter().filter_map(Stamp::modified).any(is_fresh);
        self.watched = watched;
    }

    /// The place in this listing of a checkpoint of another one, unless its files have changed.
    pub(super) fn unchanged(&self, other: &Contents, place: Place) -> Option<Place> {
        let checkpoint = other.checkpoint(place);
        let &(here, _) = self.files.get(&plain(&checkpoint.first().path))?;
        let is_same = self.stamps[&here] == other.stamps[&place]
            && self.checkpoint(here).parts.len() == checkpoint.parts.len();
        is_same.then_some(here)
    }

    /// The [`plain`] paths of the files of another listing that have changed since, sources included.
    pub(super) fn changed_files(&self, other: &Contents) -> HashSet<PathBuf> {
        let now: HashSet<_> = self.stamps.values().flatten().collect();
        let changed = other.stamps.values().flatten().filter(|stamp| !now.contains(stamp));
        changed.map(|stamp| plain(&stamp.path)).collect()
    }

    /// Every checkpoint, series after series, the oldest first. Sources appear beneath their masters.
    pub fn places(&self) -> impl DoubleEndedIterator<Item = Place> {
        let all = self
            .listing
            .series
            .iter()
            .enumerate()
            .filter(|(_, all)| all.standing != Standing::Sources);
        all.flat_map(|(series, all)| {
            (0..all.checkpoints.len()).map(move |position| Place { series, position })
        })
    }

    pub fn checkpoint(&self, place: Place) -> &Checkpoint {
        &self.listing.series[place.series].checkpoints[place.position]
    }

    /// A path as the list shows it.
    pub fn below(&self, path: &Path) -> String {
        let path = plain(path);
        let below = path.strip_prefix(plain(&self.path)).ok().filter(|below| *below != "");
        below.map_or_else(|| name_of(&path), |below| below.to_string_lossy().into())
    }
}

/// A folder, and those below it that were changed last.
fn recent_folders(top: &Path) -> Vec<Stamp> {
    let mut stamps = vec![Stamp::of(top)];
    let mut level = vec![top.to_owned()];
    for _ in 0..DEEPEST_STEP {
        let entries =
            level.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let stamped = folders.map(|entry| (Stamp::of(entry.path()), entry.path()));
        let recent: Vec<_>;
        (recent, level) =
            stamped.k_largest_by_key(WATCHED_SUBFOLDERS, |(stamp, _)| stamp.modified()).unzip();
        stamps.extend(recent);
    }
    stamps
}
