//! Finding the checkpoints at and below the paths that the user has given.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::{FORMATS, Source};
use itertools::Itertools;
use rayon::prelude::*;

use super::family::{Family, Found, like_named};
use super::glance::count_distinct;
use super::name::{Name, ends_in_run_word};
use super::runs::runs_of;
use super::walk::{Reach, files_below, has_subfolder};
use super::{Checkpoint, Pattern, Series, Standing, archives, joining, restart_series};
use crate::folders::is_plain_folder;
use crate::inventory::FolderSeals;
use crate::open::{OpenError, OpenOptions, format_of};
use crate::shell::{folder_of, name_of};
use crate::work::Threads;

/// How to look for checkpoints.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// How files are opened. In a folder, only those of its format are listed, if it has one.
    pub opening: &'a OpenOptions,
    /// How names form checkpoints, if the files are not to say.
    pub pattern: Option<&'a Pattern>,
    /// Whether to list all subfolders from the start.
    pub is_recursive: bool,
    /// What glances at the files.
    pub threads: &'a Threads,
}

/// The series among some files.
#[derive(Default)]
pub struct Listing {
    /// In the order of their patterns.
    pub series: Vec<Series>,
    /// How many files are no checkpoints.
    pub skipped: usize,
    /// The subfolders that could not be listed, and why.
    pub unlisted: Vec<(PathBuf, io::Error)>,
    /// The skipped files that were not opened because they seem to be on tape.
    pub on_tape: Vec<PathBuf>,
    /// What the seals among the files say beyond single checkpoints.
    pub seals: Arc<FolderSeals>,
}

impl Listing {
    /// The checkpoints that lie side by side in a folder, or all below it.
    pub fn of_folder(folder: &Path, search: Search) -> Result<Self, OpenError> {
        let reach = if search.is_recursive { Reach::Tree } else { Reach::Numbered };
        let mut listing = Self::of(&[folder.into()], search, reach).map_err(|(_, error)| error)?;
        if !search.is_recursive {
            listing.series.retain(|series| !series.is_nested);
        }
        Ok(listing)
    }

    /// The checkpoint whose code is given this file for a restart, if that is no file of its own.
    pub fn of_entry(entry: &Path, search: Search) -> Option<Self> {
        // The name spares nearly every checkpoint a second opening.
        dumpview_formats::format_by_extension(entry).is_none().then_some(())?;
        let source = Source::open(entry).ok()?;
        format_of(&source).is_err().then_some(())?;
        let names = folder_of(entry).read_dir().ok()?.flatten().map(|file| file.file_name());
        let mut conventions = names.flat_map(|name| {
            FORMATS.iter().filter_map(move |format| format.convention(name.to_str()?))
        });
        conventions.any(|convention| convention.entry == Some(name_of(entry))).then_some(())?;
        let mut listing = Self::of_folder(folder_of(entry), search).ok()?;
        (listing.skipped, listing.seals) = Default::default();
        listing.series.retain_mut(|series| {
            let is_it = |checkpoint: &Checkpoint| checkpoint.path.file_name() == entry.file_name();
            series
                .checkpoints
                .iter_mut()
                .for_each(|checkpoint| checkpoint.is_candidate = is_it(checkpoint));
            series.checkpoints.iter().any(is_it)
        });
        Some(listing)
    }

    /// The checkpoints that these folders are, if they are the step folders of one run.
    pub fn of_steps(folders: &[PathBuf], search: Search) -> Option<Self> {
        let are_alike = folders.iter().map(|folder| Name::of(&name_of(folder)).texts).all_equal();
        let is_one_step = |folder: &PathBuf| {
            let own = Self::of_folder(folder, search).unwrap_or_default();
            let is_one_set = |series: &Series| {
                series.checkpoints.len() == 1 || series.grounds == super::Grounds::NamesAtOneTime
            };
            !ends_in_run_word(&name_of(folder)) && own.series.iter().all(is_one_set)
        };
        let are_steps = folders.len() > 1
            && are_alike
            && folders.iter().all(|folder| is_plain_folder(folder))
            && is_one_step(&folders[0]);
        let listing = are_steps.then(|| Self::of(folders, search, Reach::Numbered).ok())??;
        let has_folders = |series: &Series| {
            series.checkpoints.iter().all(|checkpoint| checkpoint.folder.is_some())
        };
        (!listing.series.is_empty() && listing.series.iter().all(has_folders)).then_some(listing)
    }

    /// The checkpoints of one run, in these folders and among these files. Subfolders are searched
    /// unless a folder itself surely has the run. A named part brings the other parts.
    pub fn of_run(paths: &[PathBuf], search: Search) -> Result<Self, (PathBuf, OpenError)> {
        if let [only] = paths
            && let Some(listing) = Self::of_entry(only, search)
        {
            return Ok(listing);
        }
        if !search.is_recursive {
            let near = Self::of(paths, search, Reach::Near)?;
            let is_sure = |series: &Series| {
                series.standing > Standing::Unknown
                    && series.checkpoints.len() > 1
                    && !series.is_nested
            };
            let has_subfolder = |path: &Path| has_subfolder(path, search.threads);
            if search.pattern.is_some()
                || near.series.iter().any(is_sure)
                || !search.threads.map_paths(paths, has_subfolder).contains(&true)
            {
                return Ok(near);
            }
        }
        Self::of(paths, search, Reach::Run)
    }

    /// The checkpoints beside a file, or beside its folder if that is a step's. Gives that folder too.
    pub fn around(file: &Path, search: Search) -> Result<(PathBuf, Self), OpenError> {
        let folder = folder_of(file);
        let own = Self::of_folder(folder, search)?;
        // Seen alone, like-named parts pass for a series whose time all but stands still.
        let is_one_step = own.series.iter().all(|Series { checkpoints, .. }| {
            2 * count_distinct(checkpoints.iter().map(|it| it.moment)) <= checkpoints.len().max(2)
        });
        if is_one_step && !Name::of(&name_of(folder)).digits.is_empty() {
            let above = folder_of(folder);
            let listing = Self::of_folder(above, search).unwrap_or_default();
            let is_own = |step: &PathBuf| step.file_name() == folder.file_name();
            let mut steps = listing.series.iter().flat_map(|series| &series.checkpoints);
            if steps.any(|checkpoint| checkpoint.folder.as_ref().is_some_and(is_own)) {
                return Ok((above.into(), listing));
            }
        }
        Ok((folder.into(), own))
    }

    /// Drops the series in subfolders, but for the one that a restart would come from.
    pub fn without_other_runs(mut self) -> Self {
        let chosen = restart_series(&self).map(|selection| selection.series.pattern.clone());
        if let Ok(chosen) = chosen {
            self.series.retain(|series| !series.is_nested || series.pattern == chosen);
        }
        self
    }

    fn of(paths: &[PathBuf], search: Search, reach: Reach) -> Result<Self, (PathBuf, OpenError)> {
        let mut listing = Listing::default();
        let mut found = Vec::new();
        let mut named = HashSet::new();
        let kinds =
            search.threads.map_paths(paths, |path| is_folder(path, search, paths.len() > 1));
        let folders = paths.iter().zip(&kinds).map(|(path, kind)| match kind {
            Ok(true) => &**path,
            _ => folder_of(path),
        });
        let prefix = prefixes(folders);
        for (path, is_folder) in paths.iter().zip(kinds) {
            let failed = |error: OpenError| (path.clone(), error);
            if is_folder.map_err(failed)? {
                let files = files_below(path, search, reach, &mut listing.unlisted)
                    .map_err(|error| failed(OpenError::Open(error.into())))?;
                found.extend(
                    files
                        .into_iter()
                        .map(|file| Found { below: prefix(path) + &file.below, ..file }),
                );
                continue;
            }
            named.insert(path.clone());
            found.push(Found {
                path: path.clone(),
                below: prefix(folder_of(path)) + &name_of(path),
            });
        }
        let is_only_named = named.len() == paths.len();
        if is_only_named {
            found.extend(siblings(&found));
        }
        if paths.len() > 1 || is_only_named {
            found =
                found.into_iter().unique_by(|file| std::path::absolute(&file.path).ok()).collect();
        }
        let total = found.len();
        listing.seals = FolderSeals::among(found.iter().map(|file| &*file.path)).into();
        found.retain(|file| match search.pattern {
            Some(pattern) => pattern.matches(&file.below),
            None => named.contains(&file.path) || !archives::is_other_kind(&file.path),
        });
        let threads = search.threads.for_files(&found.iter().map(|file| &file.path).collect_vec());
        let series_among = |found| {
            let is_one_run = paths.len() > 1;
            threads.in_pool(|| series_of(found, &named, is_one_run, is_only_named, search))
        };
        let unasked = found.iter().filter(|_| search.pattern.is_none() && named.is_empty());
        let on_tape = archives::strangers_on_tape(unasked, &threads);
        if !on_tape.is_empty() {
            let at_hand = found.iter().filter(|file| !on_tape.contains(&file.path));
            listing.series = series_among(at_hand.cloned().collect());
        }
        // Unless the run has been found without them, the files on tape may be its checkpoints.
        let is_run =
            |series: &Series| series.standing >= Standing::Unknown && series.checkpoints.len() > 1;
        if listing.series.iter().any(is_run) {
            listing.on_tape = on_tape.into_iter().sorted().collect();
        } else {
            listing.series = series_among(found);
        }
        listing.series.iter_mut().for_each(|series| series.seals = listing.seals.clone());
        let listed = listing
            .series
            .iter()
            .flat_map(|series| &series.checkpoints)
            .map(|checkpoint| checkpoint.parts.len());
        listing.skipped += total.saturating_sub(listed.sum());
        Ok(listing)
    }
}

/// Whether a path that the user has given is a folder. If not, it has to be a file that can be listed.
fn is_folder(path: &Path, search: Search, is_among_others: bool) -> Result<bool, OpenError> {
    if is_plain_folder(path) {
        return Ok(true);
    }
    let source = Source::open(path)?;
    match search.opening.format.map_or_else(|| format_of(&source), Ok) {
        // A pattern such as `run/*` names seals and logs too. An empty file may be a part.
        Err(OpenError::Unrecognised | OpenError::Foreign(_) | OpenError::Empty)
            if is_among_others =>
        {
            Ok(false)
        }
        outcome => outcome.map(|_| false),
    }
}

/// What goes before the names in each folder: its own name, if the folders are named alike as
/// those of steps are, and else nothing.
fn prefixes<'a>(folders: impl Iterator<Item = &'a Path>) -> Box<dyn Fn(&Path) -> String> {
    let names = folders.map(name_of).unique().collect_vec();
    let are_alike = names.len() > 1 && names.iter().map(|name| Name::of(name).texts).all_equal();
    Box::new(move |folder| if are_alike { name_of(folder) + "/" } else { String::new() })
}

/// The files beside these that are named like one that may be a part.
fn siblings(named: &[Found]) -> Vec<Found> {
    let may_be_part = |file: &&Found| {
        let listed = super::ListedFile::new(file.path.clone(), None);
        listed.own_format().is_some_and(|format| format.series_rules().may_have_parts)
            && (Name::of(&name_of(&file.path)).digits.len() > 1
                || listed.glance().identity.part.is_some_and(|part| part.count > 1))
    };
    let shape = |path: &Path| (folder_of(path).to_owned(), Name::of(&name_of(path)).texts);
    let mut siblings = Vec::new();
    for file in named.iter().unique_by(|file| shape(&file.path)).filter(may_be_part) {
        let above = file.below.strip_suffix(&name_of(&file.path)).unwrap_or_default();
        let entries = folder_of(&file.path).read_dir().into_iter().flatten().flatten();
        let paths = entries.map(|entry| file.path.with_file_name(entry.file_name()));
        let alike = paths.filter(|path| shape(path) == shape(&file.path));
        siblings
            .extend(alike.map(|path| Found { below: format!("{above}{}", name_of(&path)), path }));
    }
    siblings
}

fn series_of(
    found: Vec<Found>,
    named: &HashSet<PathBuf>,
    is_one_run: bool,
    is_only_named: bool,
    search: Search,
) -> Vec<Series> {
    let format = search.opening.format;
    let families = like_named(found, format).into_par_iter().filter_map(|files| {
        let is_named = files.iter().any(|numbered| named.contains(&numbered.file.path));
        Family::of(files, is_named)
            .filter(|family| format.is_none_or(|only| only.id() == family.format.id()))
    });
    let mut runs: Vec<_> = match search.pattern {
        Some(pattern) => {
            let by_format = families
                .collect::<Vec<_>>()
                .into_iter()
                .into_group_map_by(|family| family.format.id());
            by_format.into_values().map(|families| pattern.run(families)).collect()
        }
        None => families.flat_map_iter(|family| runs_of(family, is_one_run)).collect(),
    };
    // The siblings of named files stay only where they help to judge a set.
    for run in runs.iter_mut().filter(|_| is_only_named) {
        for checkpoint in &mut run.checkpoints {
            checkpoint.is_candidate =
                checkpoint.parts.iter().any(|part| named.contains(&part.path));
        }
        run.checkpoints.retain(|checkpoint| {
            checkpoint.is_candidate
                || checkpoint.is_set
                || run.grounds == super::Grounds::NamesAtOneTime
        });
    }
    runs.retain(|run| run.checkpoints.iter().any(|checkpoint| checkpoint.is_candidate));
    if search.pattern.is_none() {
        runs = joining::join(runs, named, search.opening);
    }
    let series = runs.into_iter().map(Series::of);
    series.sorted_by_cached_key(|series| (series.pattern.clone(), series.format.id())).collect()
}
