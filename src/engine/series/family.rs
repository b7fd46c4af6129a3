//! Files whose paths differ only in their numbers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dumpview_formats::{Convention, Format, format_by_extension};
use itertools::Itertools;

use super::ListedFile;
use super::glance::moments_at_ends;
use super::name::Name;
use crate::shell::name_of;

/// So many files of a family are asked for its format before all are taken for something else.
const SAMPLED: usize = 8;

/// A file that was found, and its path below the folder that was given.
#[derive(Clone)]
pub(super) struct Found {
    pub path: PathBuf,
    pub below: String,
}

pub(super) struct Numbered {
    pub file: ListedFile,
    pub below: String,
    pub numbers: Vec<u64>,
}

pub(super) struct Family {
    /// The name of its first file.
    pub name: Name,
    pub format: &'static dyn Format,
    /// In the order of their numbers; never empty.
    pub files: Vec<Numbered>,
    /// How many files are tried at each end of a checkpoint to date it: one if the family states no
    /// time at all, and else enough to get past a few broken ones.
    pub tries: usize,
}

/// The files with the same texts between their numbers, each lot in the order of its numbers.
pub(super) fn like_named(
    found: Vec<Found>,
    format: Option<&'static dyn Format>,
) -> Vec<Vec<Numbered>> {
    let mut alike: BTreeMap<Vec<String>, Vec<Numbered>> = BTreeMap::new();
    for Found { path, below } in found {
        let name = Name::of(&below);
        let file = Numbered { file: ListedFile::new(path, format), below, numbers: name.numbers() };
        alike.entry(name.texts).or_default().push(file);
    }
    let sorted = |mut files: Vec<Numbered>| {
        files.sort_unstable_by(|a, b| (&a.numbers, &a.file.path).cmp(&(&b.numbers, &b.file.path)));
        files
    };
    alike.into_values().map(sorted).collect()
}

impl Family {
    /// There is none if these files are no checkpoints. One that is named like checkpoints is one,
    /// even if it is empty or cannot be opened: its check will say so.
    pub fn of(mut files: Vec<Numbered>, is_named: bool) -> Option<Self> {
        let last = files.len() - 1;
        let spread = (1..SAMPLED).map(|nth| nth * last / SAMPLED);
        let mut sampled = [0, last].into_iter().chain(spread).map(|position| &files[position].file);
        let given = files[0].file.presumed.filter(|_| is_named);
        let format = given
            .or_else(|| sampled.find_map(|file| file.glance().format))
            .or_else(|| format_by_extension(&files[0].file.path))?;
        for numbered in &mut files {
            numbered.file.presumed = Some(format);
        }
        let is_dated = moments_at_ends(files.iter().map(|numbered| &numbered.file), 1) != [None; 2];
        let tries = if is_dated || files.len() <= 64 { 4 } else { 1 };
        Some(Family { name: Name::of(&files[0].below), format, files, tries })
    }

    /// What the name of its first file says by the conventions of its code.
    pub fn convention(&self) -> Convention {
        self.format.convention(&name_of(&self.files[0].file.path)).unwrap_or_default()
    }

    /// The positions at which its numbers differ.
    pub fn varying(&self) -> Vec<usize> {
        let varies = |&position: &usize| !self.column(position).all_equal();
        (0..self.name.digits.len()).filter(varies).collect()
    }

    /// The number at a position in each name.
    pub fn column(&self, position: usize) -> impl Iterator<Item = u64> {
        self.files.iter().map(move |file| file.numbers[position])
    }

    /// Whether the numbers at a position begin as those of ranks do, at 0 or 1.
    pub fn begins_like_ranks(&self, position: usize) -> bool {
        self.column(position).any(|number| number <= 1)
    }
}

impl Numbered {
    /// Its numbers at these positions.
    pub fn at(&self, positions: &[usize]) -> Vec<u64> {
        positions.iter().map(|&position| self.numbers[position]).collect()
    }
}
