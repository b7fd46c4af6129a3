//! Listing the files below a folder, with all subfolders of one depth side by side.

use std::collections::HashSet;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

use dumpview_formats::format_of_folder;
use itertools::Itertools;

use super::family::Found;
use super::listing::Search;
use super::name::Name;
use crate::folders::{is_plain_folder, is_set_aside, leads_elsewhere};
use crate::shell::name_of;
use crate::work::Threads;

/// The files of one checkpoint lie at most this many folders deep: a step's, and two that group parts.
const DEEPEST_PART: usize = 3;

/// Which subfolders are listed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Those with a number, which may hold steps or parts.
    Numbered,
    /// Those, and in the others the files that are named like some in the folder itself.
    Near,
    /// All.
    Tree,
    /// All but `set-aside`, and the folders elsewhere that links in the first one lead to.
    Run,
}

/// What is not hidden in a folder.
fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    let shown = folder.read_dir()?.filter_ok(|entry| !name_of(&entry.path()).starts_with('.'));
    let typed = shown.map(|entry| entry.and_then(|it| Ok((it.path(), it.file_type()?))));
    typed.filter(|entry| !entry.as_ref().is_err_and(is_gone)).collect()
}

/// What a running job has just removed needs no mention.
fn is_gone(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

pub(super) fn has_subfolder(folder: &Path, threads: &Threads) -> bool {
    let others = entries(folder).into_iter().flatten().filter(|(_, kind)| !kind.is_file());
    let others = others.map(|(path, _)| path).filter(|path| !is_set_aside(path)).collect_vec();
    threads.map_paths(&others, |path| format_of_folder(path).is_none()).contains(&true)
}

/// The folder of an ADIOS2 output counts as a file. `unlisted` gets the subfolders that cannot be read.
pub(super) fn files_below(
    folder: &Path,
    search: Search,
    reach: Reach,
    unlisted: &mut Vec<(PathBuf, io::Error)>,
) -> io::Result<Vec<Found>> {
    let deepest = match (search.pattern, reach) {
        (Some(pattern), _) => pattern.depth() + 1,
        (None, Reach::Numbered | Reach::Near) => DEEPEST_PART + 1,
        (None, _) => usize::MAX,
    };
    let is_below_number = |path: &Path| {
        let first = path.strip_prefix(folder).ok().and_then(|below| below.iter().next());
        first.is_some_and(|name| name.to_string_lossy().contains(|c: char| c.is_ascii_digit()))
    };
    let is_entered = |path: &Path, depth: usize| match reach {
        _ if search.pattern.is_some() => !is_set_aside(path),
        Reach::Numbered => !is_set_aside(path) && is_below_number(path),
        Reach::Near => !is_set_aside(path) && (depth == 1 || is_below_number(path)),
        Reach::Tree => true,
        Reach::Run => !is_set_aside(path),
    };
    let follows_links = reach == Reach::Run || search.pattern.is_some();
    let below =
        |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();

    let (mut found, mut level, mut depth) = (Vec::new(), entries(folder)?, 1);
    while !level.is_empty() {
        let (mut files, others): (Vec<_>, Vec<_>) =
            level.drain(..).partition(|(_, kind)| !kind.is_dir() && !kind.is_symlink());
        let paths = others.iter().map(|(path, _)| path).collect_vec();
        let are_folders = search.threads.map_paths(&paths, is_plain_folder);
        let mut subfolders = Vec::new();
        for ((path, kind), is_folder) in others.into_iter().zip(are_folders) {
            match is_folder && is_entered(&path, depth) {
                _ if !is_folder => files.push((path, kind)),
                true if kind.is_dir() => subfolders.extend((depth < deepest).then_some(path)),
                true if follows_links && depth == 1 && leads_elsewhere(&path, folder) => {
                    found.extend(files_behind(&path, &below(&path), search, unlisted));
                }
                _ => {}
            }
        }
        found.extend(files.into_iter().map(|(path, _)| Found { below: below(&path), path }));
        for (path, listed) in subfolders.iter().zip(search.threads.map_paths(&subfolders, entries))
        {
            match listed {
                Ok(entries) => level.extend(entries),
                Err(error) if is_gone(&error) => {}
                Err(error) => unlisted.push((path.clone(), error)),
            }
        }
        depth += 1;
    }
    if reach == Reach::Near && search.pattern.is_none() {
        let shape = |file: &Found| Name::of(&name_of(&file.path)).texts;
        let is_apart = |file: &Found| file.below.contains('/') && !is_below_number(&file.path);
        if found.iter().any(is_apart) {
            let own: HashSet<_> =
                found.iter().filter(|file| !file.below.contains('/')).map(shape).collect();
            found.retain(|file| !is_apart(file) || own.contains(&shape(file)));
        }
    }
    Ok(found)
}

/// The files in the folder that a link of this name leads to.
fn files_behind(
    link: &Path,
    name: &str,
    search: Search,
    unlisted: &mut Vec<(PathBuf, io::Error)>,
) -> Vec<Found> {
    let all = files_below(link, Search { pattern: None, ..search }, Reach::Tree, unlisted);
    let is_kept = |file: &Found| !Path::new(&file.below).iter().any(|it| is_set_aside(it.as_ref()));
    let kept = all.into_iter().flatten().filter(is_kept);
    kept.map(|file| Found { below: format!("{name}/{}", file.below), ..file }).collect()
}
