//! Telling from their names which files form a series, and which are parts of one snapshot.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{Checkpoint, ListedFile};

/// A file name taken apart at its numbers: there is one more text than there are numbers.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Name {
    texts: Vec<String>,
    numbers: Vec<String>,
}

impl Name {
    /// Digits in the format's extensions, as in `.h5`, are no number.
    pub fn of(name: &str, extensions: &[&str]) -> Self {
        let mut parsed = Name { texts: vec![String::new()], numbers: Vec::new() };
        for (position, component) in name.split_inclusive('.').enumerate() {
            let is_extension = position > 0
                && extensions
                    .iter()
                    .any(|known| component.trim_end_matches('.').eq_ignore_ascii_case(known));
            for (is_number, run) in
                &component.chars().chunk_by(|character| character.is_ascii_digit() && !is_extension)
            {
                if is_number {
                    parsed.numbers.push(run.collect());
                    parsed.texts.push(String::new());
                } else if let Some(text) = parsed.texts.last_mut() {
                    text.extend(run);
                }
            }
        }
        parsed
    }

    pub fn of_member(listed: &ListedFile) -> Self {
        Name::of(&listed.name(), listed.format.extensions())
    }

    fn values(&self) -> impl Iterator<Item = u128> {
        self.numbers.iter().map(|digits| digits.parse().unwrap_or(u128::MAX))
    }

    /// The last number.
    pub fn counter(&self) -> Option<u128> {
        self.values().last()
    }

    /// The order of people: `9` before `10`.
    pub fn natural_order(&self, other: &Name) -> Ordering {
        self.texts.cmp(&other.texts).then_with(|| self.values().cmp(other.values()))
    }

    /// Whether its numbers could as well be part of a word, as in `test2` or `bulk.1d`.
    pub fn has_only_incidental_numbers(&self) -> bool {
        let in_word = |at: usize| {
            self.texts[at].ends_with(char::is_alphabetic)
                || self.texts[at + 1].starts_with(char::is_alphabetic)
        };
        self.numbers.iter().enumerate().all(|(at, digits)| digits.len() < 3 && in_word(at))
    }

    /// The part number of a name like `snap_003.0.hdf5`: unpadded, and set off by dots.
    pub fn part(&self) -> Option<u64> {
        let ([.., before, after], [.., _, digits]) = (&self.texts[..], &self.numbers[..]) else {
            return None;
        };
        let set_off = before == "." && after.rfind('.') == Some(0);
        digits.parse().ok().filter(|part: &u64| set_off && part.to_string() == *digits)
    }

    /// The name with another last number.
    pub fn with_last(&self, digits: &str) -> String {
        let numbers = self.numbers.iter().map(String::as_str).dropping_back(1).chain([digits]);
        self.texts.iter().map(String::as_str).interleave(numbers).collect()
    }
}

/// Files that belong together, with their names as a shell pattern.
pub(super) struct Group {
    pub pattern: String,
    pub is_numbered: bool,
    pub checkpoints: Vec<Checkpoint>,
}

/// Sorts files of one format into series.
pub(super) fn group(files: Vec<ListedFile>) -> Vec<Group> {
    let named = files.into_iter().map(|listed| (Name::of_member(&listed), listed));
    let named = named.sorted_by(|(a, _), (b, _)| a.natural_order(b)).collect_vec();
    let mut groups = Vec::new();
    for alike in named.chunk_by(|(a, _), (b, _)| a.texts == b.texts) {
        let same_snapshot = |(a, _): &(Name, ListedFile), (b, _): &(Name, ListedFile)| {
            a.values().zip(b.values()).take(a.numbers.len().saturating_sub(1)).all(|(a, b)| a == b)
        };
        let is_multi_file = alike.chunk_by(same_snapshot).all(are_parts);
        let snapshot_of = |files: &[(Name, ListedFile)]| {
            let parts = files.iter().map(|(_, listed)| listed.clone()).collect();
            (files[0].0.clone(), Checkpoint { parts, is_multi_file })
        };
        let checkpoints =
            alike.chunk_by(|a, b| is_multi_file && same_snapshot(a, b)).map(snapshot_of).collect();
        split(checkpoints, alike[0].0.numbers.len() - usize::from(is_multi_file), &mut groups);
    }
    groups
}

/// `run1.0.h5` and `run1.1.h5` are named like parts, but parts are of one time, and the counter
/// of a snapshot is padded.
fn are_parts(files: &[(Name, ListedFile)]) -> bool {
    let (name, listed) = &files[0];
    let times = files.iter().filter_map(|(_, listed)| listed.identity.time).collect_vec();
    listed.format.series_rules().has_multi_file_snapshots
        && files.iter().all(|(name, _)| name.part().is_some())
        && times.iter().all_equal()
        && (times.len() > 1 || name.numbers[name.numbers.len() - 2].len() >= 3)
}

/// Of the first `counted` numbers in these names, one is the counter. A number before it that
/// varies too, as in `run1_007` and `run2_001`, tells series apart.
fn split(checkpoints: Vec<(Name, Checkpoint)>, counted: usize, groups: &mut Vec<Group>) {
    let distinct = |position: usize| {
        checkpoints.iter().map(|(name, _)| name.values().nth(position)).unique().count()
    };
    let varying = (0..counted).filter(|&position| distinct(position) > 1).collect_vec();
    if let [first, _, ..] = varying[..]
        && (distinct(first) < checkpoints.len() || checkpoints.len() < 3)
    {
        for (_, alike) in &checkpoints.into_iter().chunk_by(|(name, _)| name.values().nth(first)) {
            split(alike.collect(), counted, groups);
        }
        return;
    }
    let name = &checkpoints[0].0;
    let is_wild = |position: usize| {
        varying.contains(&position)
            || position >= counted
            || varying.is_empty() && position + 1 == counted
    };
    let numbers = name
        .numbers
        .iter()
        .enumerate()
        .map(|(position, digits)| if is_wild(position) { "*" } else { digits });
    groups.push(Group {
        pattern: name.texts.iter().map(String::as_str).interleave(numbers).collect(),
        is_numbered: counted > 0,
        checkpoints: checkpoints.into_iter().map(|(_, checkpoint)| checkpoint).collect(),
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use dumpview_formats::{Identity, format_named};

    /// Each series as its pattern and the number of parts of each snapshot.
    fn series(files: &[(&str, Option<f64>)]) -> Vec<String> {
        let listed = |&(name, time): &(&str, Option<f64>)| {
            let (format, identity) =
                (format_named("hdf5").unwrap(), Identity { time, ..Identity::default() });
            ListedFile { path: name.into(), format, size: 0, modified: None, identity }
        };
        let groups = group(files.iter().map(listed).collect());
        groups
            .iter()
            .map(|group| {
                format!(
                    "{} {:?}",
                    group.pattern,
                    group.checkpoints.iter().map(|s| s.parts.len()).collect_vec()
                )
            })
            .collect()
    }

    fn undated(names: &[&str]) -> Vec<String> {
        series(&names.iter().map(|&name| (name, None)).collect_vec())
    }

    #[test]
    fn the_number_that_varies_is_the_counter() {
        assert_eq!(
            undated(&["sim3_10_v2.h5", "sim3_5_v2.h5", "grid.h5"]),
            ["grid.h5 [1]", "sim3_*_v2.h5 [1, 1]"]
        );
        assert_eq!(
            undated(&["data.0000.dbl.h5", "data.0000.flt.h5"]),
            ["data.*.dbl.h5 [1]", "data.*.flt.h5 [1]"]
        );
        assert_eq!(
            undated(&["r1_01.h5", "r1_02.h5", "r2_01.h5"]),
            ["r1_*.h5 [1, 1]", "r2_*.h5 [1]"]
        );
        assert_eq!(undated(&["n1_t5.h5", "n2_t9.h5", "n3_t14.h5"]), ["n*_t*.h5 [1, 1, 1]"]);
    }

    #[test]
    fn parts_are_told_from_counters() {
        assert_eq!(
            undated(&["s_002.0.hdf5", "s_002.1.hdf5", "s_003.0.hdf5"]),
            ["s_*.*.hdf5 [2, 1]"]
        );
        assert_eq!(undated(&["run1.0.h5", "run1.1.h5"]), ["run1.*.h5 [1, 1]"]);
        assert_eq!(
            series(&[("s_003.0.h5", Some(1.0)), ("s_003.1.h5", Some(2.0))]),
            ["s_003.*.h5 [1, 1]"]
        );
        assert_eq!(series(&[("s_3.0.h5", Some(1.0)), ("s_3.1.h5", Some(1.0))]), ["s_*.*.h5 [2]"]);
    }
}
