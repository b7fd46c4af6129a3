//! The one checkpoint that some paths stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf, absolute};

use dumpview_formats::text;
use itertools::Itertools;

use super::name::Name;
use super::{Checkpoint, ListedFile, Listing, Search, Series, Standing};
use crate::OpenError;
use crate::inventory::FolderSeals;
use crate::shell::name_of;

/// A checkpoint, in the series that it is judged by.
#[derive(Clone)]
pub struct Single {
    /// Its series.
    pub series: Series,
    /// Its position there.
    pub position: usize,
    /// The folder that is all its own.
    pub folder: Option<PathBuf>,
}

/// Why some paths are not one checkpoint.
#[derive(Debug, thiserror::Error)]
pub enum NotSingle {
    /// One of them cannot be listed or opened.
    #[error("{}: {}", .0.display(), .1)]
    Open(PathBuf, OpenError),
    /// They have none.
    #[error("{}: there is no checkpoint", .0.display())]
    None(PathBuf),
    /// They have these.
    #[error(
        "these seem to be {} checkpoints, not one: {}; name one, or if they are its parts, say so \
         with --pattern, as in 'dump.{{part}}.h5'",
        text::count(.0.len()),
        text::some_of(.0.iter().map(|path| path.display()), 3)
    )]
    Several(Vec<PathBuf>),
}

impl Single {
    /// The checkpoint that is in a folder, or that these files are parts of.
    pub fn find(paths: &[PathBuf], search: Search) -> Result<Self, NotSingle> {
        let listing =
            Listing::of_run(paths, search).map_err(|(path, error)| NotSingle::Open(path, error))?;
        let has_masters = listing.series.iter().any(|it| it.standing != Standing::Sources);
        let asked = |(series, position): &(&Series, usize)| {
            series.checkpoints[*position].is_candidate
                && !(has_masters && series.standing == Standing::Sources)
        };
        let found = positions(&listing).filter(asked).collect_vec();
        let checkpoints = || found.iter().map(|&(series, at)| &series.checkpoints[at]);
        let first = checkpoints().next().ok_or_else(|| NotSingle::None(paths[0].clone()))?.first();

        // Only its neighbours can show that its last parts are missing.
        let around = search.pattern.is_none().then(|| Listing::around(&first.path, search).ok());
        let around = around.flatten().map(|(_, listing)| listing).unwrap_or_default();
        let files: HashSet<_> = checkpoints().flat_map(absolute_parts).collect();
        let has_all = |&(series, at): &(&Series, usize)| {
            absolute_parts(&series.checkpoints[at]).filter(|part| files.contains(part)).count()
                == files.len()
        };
        let only = || found.iter().copied().exactly_one().ok();
        let (series, position) =
            positions(&around).find(has_all).or_else(only).ok_or_else(|| {
                NotSingle::Several(
                    checkpoints().map(|checkpoint| checkpoint.path.clone()).collect(),
                )
            })?;
        let given = paths.iter().exactly_one().ok().filter(|path| crate::is_plain_folder(path));
        let folder = series.checkpoints[position].folder.clone().or(given.cloned());
        Ok(Single { series: series.clone(), position, folder })
    }

    /// Its files.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.series.checkpoints[self.position]
    }

    /// The seals of the folders that it was found in.
    pub(crate) fn seals(&self) -> &FolderSeals {
        &self.series.seals
    }

    /// A copy of it elsewhere, in its place in the series.
    pub(crate) fn moved(&self, to: impl Fn(&Path) -> PathBuf) -> Self {
        let mut moved = self.clone();
        for part in &mut moved.series.checkpoints[self.position].parts {
            *part = part.at(to(&part.path));
        }
        moved
    }
}

fn positions(listing: &Listing) -> impl Iterator<Item = (&Series, usize)> {
    listing
        .series
        .iter()
        .flat_map(|series| (0..series.checkpoints.len()).map(move |at| (series, at)))
}

fn absolute_parts(checkpoint: &Checkpoint) -> impl Iterator<Item = PathBuf> {
    checkpoint.parts.iter().flat_map(|part: &ListedFile| absolute(&part.path))
}

/// The file of another checkpoint that stands where one of its `own` does: the only one whose path
/// differs from it in the fewest numbers.
pub(crate) fn namesake<'a>(
    path: &Path,
    own: &[PathBuf],
    others: &'a [PathBuf],
) -> Option<&'a Path> {
    if let ([_], [only]) = (own, others) {
        return Some(only);
    }
    let shape = |path: &Path| Name::of(&name_of(path)).texts;
    let wanted = shape(path);
    let alike = others.iter().filter(|other| shape(other) == wanted).collect_vec();
    let has_likes = own.iter().filter(|file| shape(file) == wanted).nth(1).is_some();
    let numbers = |path: &Path| Name::of(&path.to_string_lossy()).numbers();
    let own_numbers = numbers(path);
    let distance = |other: &&&PathBuf| {
        numbers(other).iter().rev().zip(own_numbers.iter().rev()).filter(|(a, b)| a != b).count()
    };
    let nearest = alike.iter().min_set_by_key(distance);
    (nearest.len() == 1 && (alike.len() > 1 || !has_likes)).then(|| nearest[0].as_path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namesake_is_the_same_part_of_another_step_and_never_another_part() {
        let paths = |names: &str| names.split(' ').map(PathBuf::from).collect_vec();
        let own = paths("s_3/d_3.0.h5 s_3/d_3.1.h5 s_3/d_3.2.h5 s_3/grid.h5");
        let others = paths("old/s_1/d_1.0.h5 old/s_1/d_1.1.h5 old/s_1/grid.h5");
        let found = own.iter().map(|path| namesake(path, &own, &others)).collect_vec();
        assert_eq!(found, [Some(&*others[0]), Some(&*others[1]), None, Some(&*others[2])]);
        assert_eq!(namesake(&own[1], &own, &others[..1]), None);
    }
}
