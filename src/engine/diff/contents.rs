//! Which arrays and which metadata each file has.

use std::collections::{HashMap, HashSet};

use dumpview_formats::{Arrangement, ArrayId, Disturbance, Value, text};
use itertools::Itertools;

use super::Options;
use super::metadata::{self, owners};
use super::outcome::Diff;
use super::pool::Pool;
use crate::OpenFile;
use crate::work::WorkError;

/// Two files, and what is to be compared of them.
pub(super) struct Contents<'a> {
    files: [&'a OpenFile; 2],
    options: &'a Options,
    /// For each file, the arrays that go by another path than their own.
    renamed: [HashMap<ArrayId, &'a str>; 2],
    only: HashSet<&'a str>,
    /// The paths of what either file has only to record the division among ranks.
    bookkeeping_arrays: HashSet<&'a str>,
    bookkeeping_groups: HashSet<&'a str>,
}

impl<'a> Contents<'a> {
    pub fn new(
        files: [&'a OpenFile; 2],
        arrangements: &'a [Arrangement; 2],
        options: &'a Options,
    ) -> Self {
        let is_portable = files[0].format.id() != files[1].format.id()
            || arrangements.iter().all(|arrangement| !arrangement.portable_paths.is_empty());
        let renamed = arrangements.each_ref().map(|arrangement| {
            let paths = arrangement.portable_paths.iter().filter(|_| is_portable);
            paths.map(|(id, path)| (*id, path.as_str())).collect::<HashMap<_, _>>()
        });
        let own = |side: usize, id: ArrayId| files[side].layout.arrays[id].path.as_str();
        let path = |side: usize, id| renamed[side].get(&id).copied().unwrap_or(own(side, id));
        let arrays = (0..2)
            .flat_map(|side| arrangements[side].bookkeeping.iter().map(move |&id| (side, id)));
        let mut only: HashSet<_> = options.only.iter().map(String::as_str).collect();
        let all_renamed = (0..2).flat_map(|side| renamed[side].keys().map(move |&id| (side, id)));
        let named = all_renamed.filter(|&(side, id)| only.contains(own(side, id))).collect_vec();
        only.extend(named.into_iter().map(|(side, id)| path(side, id)));
        let groups = arrangements.iter().flat_map(|arrangement| &arrangement.bookkeeping_groups);
        Contents {
            files,
            options,
            only,
            bookkeeping_arrays: arrays.map(|(side, id)| path(side, id)).collect(),
            bookkeeping_groups: groups.map(String::as_str).collect(),
            renamed,
        }
    }

    fn path(&self, side: usize, id: ArrayId) -> Option<&'a str> {
        let own = self.files[side].layout.arrays.get(id)?.path.as_str();
        Some(self.renamed[side].get(&id).copied().unwrap_or(own))
    }

    fn paths(&self, side: usize) -> impl Iterator<Item = (&'a str, ArrayId)> {
        (0..).map_while(move |id| Some((self.path(side, id)?, id)))
    }

    fn is_in_bookkeeping_group(&self, key: &str) -> bool {
        !self.bookkeeping_groups.is_empty()
            && owners(key).any(|owner| self.bookkeeping_groups.contains(owner))
    }

    /// An array that is asked for by name is compared, whatever it holds.
    fn is_bookkeeping(&self, path: &str) -> bool {
        self.options.only.is_empty()
            && (self.bookkeeping_arrays.contains(path) || self.is_in_bookkeeping_group(path))
    }

    fn is_wanted(&self, path: &str) -> bool {
        (self.only.is_empty() || self.only.contains(path))
            && !self.options.excludes(path)
            && !self.is_bookkeeping(path)
    }

    /// The ids of the arrays that both files have and that are to be compared.
    pub fn pair_arrays(&self, diff: &mut Diff) -> Vec<[ArrayId; 2]> {
        let all = self.paths(0).chain(self.paths(1)).map(|(path, _)| path);
        diff.bookkeeping =
            all.filter(|path| self.is_bookkeeping(path)).unique().map(Into::into).collect();
        let wanted = |side: usize| self.paths(side).filter(|(path, _)| self.is_wanted(path));
        // As a rule the files list their arrays alike, and the table stays empty.
        let has_at = |side: usize, (path, id): (&str, ArrayId)| self.path(side, id) == Some(path);
        let mut moved: HashMap<&str, ArrayId> = wanted(1).filter(|&it| !has_at(0, it)).collect();
        let mut pairs = Vec::new();
        let mut lone = [Vec::new(), Vec::new()];
        for (path, id) in wanted(0) {
            match has_at(1, (path, id)).then_some(id).or_else(|| moved.remove(path)) {
                Some(other) => pairs.push([id, other]),
                None => lone[0].push(path.to_owned()),
            }
        }
        lone[1] =
            moved.into_iter().sorted_by_key(|&(_, id)| id).map(|(path, _)| path.into()).collect();
        for (side, lone) in lone.into_iter().enumerate() {
            let other = self.files[1 - side];
            if other.may_have_lost_arrays() && !lone.is_empty() {
                let (path, lone) = (other.path().display(), text::some_of(lone, 6));
                diff.uncompared.push(format!("{lone}: not in what can be read of {path}"));
            } else {
                diff.only_in[side] = lone;
            }
        }
        pairs
    }

    /// Compares the metadata. That an array takes its attributes with it is no second difference.
    pub fn compare_metadata(&self, pool: &Pool, diff: &mut Diff) -> Result<(), WorkError> {
        let lone: HashSet<&str> = diff.only_in.iter().flatten().map(String::as_str).collect();
        let is_settled =
            |owner: &str| lone.contains(owner) || self.bookkeeping_arrays.contains(owner);
        let is_damaged = self.files.map(OpenFile::may_have_lost_arrays);
        let mut unreadable = Vec::new();
        let is_wanted =
            |key: &str| !self.options.excludes(key) && !self.is_in_bookkeeping_group(key);
        for (key, values) in metadata::unlike(pool, self.files, is_wanted)? {
            let is_lost = |side: usize| match &values[side] {
                None => is_damaged[side],
                Some(Value::Null) => is_damaged[side] && values[1 - side] != Some(Value::Null),
                Some(value) => value.has_unreadable(),
            };
            match &values {
                [None, _] | [_, None]
                    if owners(&key).any(|owner| owner != key && is_settled(owner)) => {}
                _ if is_lost(0) || is_lost(1) => unreadable.push(key),
                [Some(a), Some(b)] if self.options.tolerance.values(a, b).is_none() => {}
                _ => diff.metadata.push((key, values)),
            }
        }
        if !unreadable.is_empty() {
            let keys = text::some_of(unreadable, 6);
            diff.uncompared.push(format!("metadata that cannot be read in both: {keys}"));
        }
        Ok(())
    }

    /// Why each file may hold something other than what was read of it.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let doubt = |file: &OpenFile| {
            let reason = match file.layout.disturbance() {
                Some(Disturbance::Changed) => "it changed while it was being read".into(),
                Some(Disturbance::Failed(cause)) => cause,
                None if self.options.only.is_empty() && file.may_have_lost_arrays() => {
                    "part of it is lost or cannot be read".into()
                }
                None => return None,
            };
            Some(format!("{}: {reason}", file.path().display()))
        };
        self.files.into_iter().filter_map(doubt).dedup()
    }
}
