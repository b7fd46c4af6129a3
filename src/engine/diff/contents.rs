//! Which arrays and which metadata each file has.

use std::collections::{BTreeMap, HashMap, HashSet};

use dumpview_formats::{Arrangement, ArrayId, Disturbance, OtherFiles, Value, text};
use itertools::Itertools;

use super::Options;
use super::outcome::Diff;
use crate::OpenFile;

/// Two files, and what is to be compared of them.
pub(super) struct Contents<'a> {
    files: [&'a OpenFile; 2],
    options: &'a Options,
    /// The paths of what either file has only to record the division among ranks.
    bookkeeping_arrays: HashSet<&'a str>,
    bookkeeping_groups: HashSet<&'a str>,
}

/// The paths of what a path or a key of metadata lies in or belongs to, itself included.
fn owners(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices(['/', '@']).map(|(at, _)| &key[..at]).chain([key])
}

/// Reports a file's metadata, with that of the object behind each external link in the link's place.
fn visit_metadata(file: &OpenFile, visit: &mut dyn FnMut(&str, Value)) {
    let Some(sources) = &file.sources else { return file.layout.parsed.visit_metadata(visit) };
    let links: HashSet<&str> = sources.grafts.iter().map(|graft| graft.path.as_str()).collect();
    let mut visit = |key: &str, value, is_object: bool| {
        if is_object || !links.contains(key) {
            visit(key, value);
        }
    };
    file.layout.parsed.visit_metadata(&mut |key, value| visit(key, value, false));
    for (other, grafts) in sources.grafts.iter().into_group_map_by(|graft| graft.file) {
        let Some(layout) = sources.files.layout(other) else { continue };
        let grafts = grafts.into_iter().into_group_map_by(|graft| graft.target.as_str());
        layout.parsed.visit_metadata(&mut |key, value| {
            // The root's path is empty when it leads to others.
            let key = if key == "/" || key.starts_with("/@") { &key[1..] } else { key };
            for graft in owners(key).filter_map(|owner| grafts.get(owner)).flatten() {
                let rest = &key[graft.target.len()..];
                visit(&format!("{}{rest}", graft.path), value.clone(), rest.is_empty());
            }
        });
    }
}

impl<'a> Contents<'a> {
    pub fn new(
        files: [&'a OpenFile; 2],
        arrangements: &'a [Arrangement; 2],
        options: &'a Options,
    ) -> Self {
        let arrays = files.into_iter().zip(arrangements).flat_map(|(file, arrangement)| {
            arrangement.bookkeeping.iter().map(|&id| file.layout.arrays[id].path.as_str())
        });
        let groups = arrangements.iter().flat_map(|arrangement| &arrangement.bookkeeping_groups);
        Contents {
            files,
            options,
            bookkeeping_arrays: arrays.collect(),
            bookkeeping_groups: groups.map(String::as_str).collect(),
        }
    }

    fn paths(&self, side: usize) -> impl Iterator<Item = (&'a str, ArrayId)> + use<'a> {
        self.files[side].layout.arrays.iter().map(|array| array.path.as_str()).zip(0..)
    }

    fn is_in_bookkeeping_group(&self, key: &str) -> bool {
        owners(key).any(|owner| self.bookkeeping_groups.contains(owner))
    }

    /// An array that is asked for by name is compared, whatever it holds.
    fn is_bookkeeping(&self, path: &str) -> bool {
        self.options.only.is_empty()
            && (self.bookkeeping_arrays.contains(path) || self.is_in_bookkeeping_group(path))
    }

    fn is_wanted(&self, path: &str) -> bool {
        let only = &self.options.only;
        (only.is_empty() || only.iter().any(|only| only == path))
            && !self.options.excludes(path)
            && !self.is_bookkeeping(path)
    }

    /// The ids of the arrays that both files have and that are to be compared.
    pub fn pair_arrays(&self, diff: &mut Diff) -> Vec<[ArrayId; 2]> {
        let all = self.paths(0).chain(self.paths(1)).map(|(path, _)| path);
        diff.bookkeeping =
            all.filter(|path| self.is_bookkeeping(path)).unique().map(Into::into).collect();
        let wanted = [0, 1]
            .map(|side| self.paths(side).filter(|(path, _)| self.is_wanted(path)).collect_vec());
        let ids: [HashMap<&str, ArrayId>; 2] =
            wanted.each_ref().map(|all| all.iter().copied().collect());
        for (side, other) in [(0, 1), (1, 0)] {
            let paths = wanted[side].iter().map(|&(path, _)| path);
            let lone =
                paths.filter(|path| !ids[other].contains_key(path)).map(String::from).collect_vec();
            if self.files[other].may_have_lost_arrays() && !lone.is_empty() {
                let (path, lone) = (self.files[other].path().display(), text::some_of(lone, 6));
                diff.uncompared.push(format!("{lone}: not in what can be read of {path}"));
            } else {
                diff.only_in[side] = lone;
            }
        }
        wanted[0].iter().filter_map(|&(path, id)| Some([id, *ids[1].get(path)?])).collect()
    }

    /// Compares the metadata. That an array takes its attributes with it is no second difference.
    pub fn compare_metadata(&self, diff: &mut Diff) {
        let lone: HashSet<&str> = diff.only_in.iter().flatten().map(String::as_str).collect();
        let is_settled =
            |owner: &str| lone.contains(owner) || self.bookkeeping_arrays.contains(owner);
        let is_damaged = self.files.map(OpenFile::may_have_lost_arrays);
        let mut unreadable = Vec::new();
        for (key, values) in self.metadata() {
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
    }

    fn metadata(&self) -> BTreeMap<String, [Option<Value>; 2]> {
        let mut all: BTreeMap<String, [Option<Value>; 2]> = BTreeMap::new();
        for (side, file) in self.files.into_iter().enumerate() {
            visit_metadata(file, &mut |key, value| {
                if !self.options.excludes(key) && !self.is_in_bookkeeping_group(key) {
                    all.entry(key.into()).or_default()[side] = Some(value);
                }
            });
        }
        all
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
