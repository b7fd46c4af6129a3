//! Finding the checkpoints among files, by a glance at each.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::{Format, Identity, Source, format_by_extension};
use itertools::Itertools;
use rayon::prelude::*;

use super::naming::{self, Group, Name};
use super::{Checkpoint, ListedFile, Series, name_of};
use crate::OpenError;
use crate::open::format_of;
use crate::work::{Threads, contain};

/// The series among some files.
#[derive(Default)]
pub struct Listing {
    /// In the order of their patterns.
    pub series: Vec<Series>,
    /// How many files are no checkpoints.
    pub skipped: usize,
}

impl Listing {
    /// Surveys the files directly in a folder; with a `format`, only those of that format.
    pub fn of_folder(
        folder: &Path,
        format: Option<&'static dyn Format>,
        threads: &Threads,
    ) -> io::Result<Self> {
        let files = files_in(folder)?;
        let listed_files = members_among(&files, format, threads);
        Ok(Listing { skipped: files.len() - listed_files.len(), series: series_of(listed_files) })
    }

    /// Surveys folders and named files as one run. Named files without a number join the series
    /// of the others, and a named part of a snapshot brings the other parts.
    pub fn of_run(
        paths: &[PathBuf],
        format: Option<&'static dyn Format>,
        threads: &Threads,
    ) -> Result<Self, (PathBuf, OpenError)> {
        let (mut listed_files, mut named, mut skipped) = (Vec::new(), Vec::new(), 0);
        for path in paths {
            let failed = |error: OpenError| (path.clone(), error);
            if path.is_dir() {
                let files =
                    files_in(path).map_err(|error| failed(OpenError::Open(error.into())))?;
                let found = members_among(&files, format, threads);
                skipped += files.len() - found.len();
                listed_files.extend(found);
                continue;
            }
            match glance(path, format) {
                Ok(listed) => named.push(listed),
                // A pattern such as `run/*` names seals and logs too.
                Err(OpenError::Unrecognised | OpenError::Foreign(_)) if paths.len() > 1 => {
                    skipped += 1
                }
                Err(error) => return Err(failed(error)),
            }
        }
        let named_paths = named.iter().map(|listed| listed.path.clone()).collect_vec();
        let siblings = named.iter().flat_map(other_parts).collect_vec();
        let all = listed_files.into_iter().chain(named).chain(siblings);
        let mut series =
            series_of(all.unique_by(|listed| std::path::absolute(&listed.path).ok()).collect());
        let is_loose = |series: &mut Series| {
            !series.is_numbered && named_paths.contains(&series.checkpoints[0].first().path)
        };
        for loose in series.extract_if(.., is_loose).collect_vec() {
            match series
                .iter_mut()
                .find(|other| other.format.id() == loose.format.id() && other.role == loose.role)
            {
                Some(host) => {
                    let checkpoints = [host.checkpoints.clone(), loose.checkpoints].concat();
                    *host = Series::of(Group {
                        pattern: host.pattern.clone(),
                        is_numbered: true,
                        checkpoints,
                    });
                    host.ranks.clear();
                }
                None => series.push(Series { is_numbered: true, ..loose }),
            }
        }
        Ok(Listing { series, skipped })
    }
}

/// A folder and all below it, leaving out hidden ones and links, with the error of each that
/// cannot be listed.
pub fn folders_below(folder: &Path) -> impl Iterator<Item = Result<PathBuf, (PathBuf, io::Error)>> {
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let folders = walk.filter_entry(|entry| {
        entry.depth() == 0 || entry.file_type().is_dir() && !is_hidden(entry.path())
    });
    folders.map(move |entry| {
        entry
            .map(walkdir::DirEntry::into_path)
            .map_err(|error| (error.path().unwrap_or(folder).into(), error.into()))
    })
}

fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with('.')
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = folder.read_dir()?.map_ok(|entry| entry.path());
    paths.filter_ok(|path| !is_hidden(path) && !path.is_dir()).collect()
}

fn glance(path: &Path, format: Option<&'static dyn Format>) -> Result<ListedFile, OpenError> {
    let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
    let source = Arc::new(Source::open(path)?);
    let format = format.map_or_else(|| format_of(&source), Ok)?;
    Ok(ListedFile {
        path: path.into(),
        format,
        size: source.size(),
        modified,
        // Its check will meet the same bug, and report it.
        identity: contain(|| format.identify(&source)).unwrap_or_default(),
    })
}

/// A file with a checkpoint's name is one even if it cannot be opened: its check will say why.
fn members_among(
    files: &[PathBuf],
    only: Option<&'static dyn Format>,
    threads: &Threads,
) -> Vec<ListedFile> {
    let by_name = |path: &PathBuf| {
        let (format, identity) = (format_by_extension(path)?, Identity::default());
        Some(ListedFile { path: path.clone(), format, size: 0, modified: None, identity })
    };
    let listed = |path: &PathBuf| glance(path, None).ok().or_else(|| by_name(path));
    let listed_files: Vec<ListedFile> =
        threads.in_pool(|| files.par_iter().filter_map(listed).collect());
    listed_files
        .into_iter()
        .filter(|listed| only.is_none_or(|only| only.id() == listed.format.id()))
        .collect()
}

fn other_parts(listed: &ListedFile) -> Vec<ListedFile> {
    let name = Name::of_member(listed);
    if name.part() != Some(0) || !listed.format.series_rules().has_multi_file_snapshots {
        return Vec::new();
    }
    let parts = (1u64..).map_while(|part| {
        glance(&listed.path.with_file_name(name.with_last(&part.to_string())), Some(listed.format))
            .ok()
    });
    parts
        .take_while(|part| part.identity.time.is_none_or(|time| Some(time) == listed.identity.time))
        .collect()
}

fn series_of(listed_files: Vec<ListedFile>) -> Vec<Series> {
    let known_series = |listed: &ListedFile| {
        listed.format.convention(&listed.name()).and_then(|convention| convention.series)
    };
    let kinds = listed_files
        .into_iter()
        .into_group_map_by(|listed| (listed.format.id(), known_series(listed)));
    let groups = kinds.into_iter().flat_map(|((_, known), listed_files)| match known {
        None => naming::group(listed_files),
        Some(pattern) => {
            let checkpoints = listed_files
                .into_iter()
                .map(|listed| Checkpoint { parts: vec![listed], is_multi_file: false });
            vec![Group { pattern, is_numbered: true, checkpoints: checkpoints.collect() }]
        }
    });
    groups
        .map(Series::of)
        .sorted_by_cached_key(|series| (series.pattern.clone(), series.format.id()))
        .collect()
}
