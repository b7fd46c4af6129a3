//! Bringing together what is named differently.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::PathBuf;

use itertools::Itertools;

use super::adoption::{Kinds, merge_by_content};
use super::masters::mark_sources;
use super::name::Name;
use super::runs::Run;
use super::step_folders::{adopt_step_folders, merge_step_folders};
use super::{Grounds, Standing};
use crate::open::OpenOptions;
use crate::shell::name_of;

/// A run is offered to so many others at most, the likeliest first, so that a folder of thousands of
/// unrelated files takes time in proportion.
const MOST_HOSTS: usize = 64;

/// Joins the runs of a listing. `named` are the files that the user has named one by one.
pub(super) fn join(
    mut runs: Vec<Run>,
    named: &HashSet<PathBuf>,
    opening: &OpenOptions,
) -> Vec<Run> {
    mark_sources(&mut runs, opening);
    let is_dated =
        |run: &Run| run.checkpoints.iter().any(|checkpoint| checkpoint.moment.is_known());
    // The host of each merger comes before its guests.
    runs.sort_by_key(|run| {
        std::cmp::Reverse((
            run.standing,
            run.has_counter,
            is_dated(run),
            run.checkpoints[0].is_set,
            run.checkpoints.len(),
        ))
    });
    adopt_step_folders(&mut runs);
    let runs = merged(runs, Run::shape_of_folders, merge_step_folders);
    let runs = merged(runs, Run::series_by_convention, merge_by_convention);
    let mut kinds = Kinds::default();
    let mut by_content =
        |host: &mut Run, guest: &mut Run| merge_by_content(host, guest, &mut kinds);
    let runs = merged(runs, |run| Some(run.checkpoints[0].home().to_owned()), &mut by_content);
    // Slots and months can be folders too.
    let runs = merged(runs, |run| Some(run.checkpoints[0].home().parent()?.to_owned()), by_content);
    let is_loose = |run: &Run| !run.is_numbered && named.contains(&run.checkpoints[0].first().path);
    let may_take_loose =
        |run: &Run| (is_loose(run) || run.is_numbered).then_some(run.standing == Standing::Output);
    let mut runs = merged(runs, may_take_loose, |host, guest| {
        if is_loose(guest) {
            for dated in
                host.checkpoints.iter_mut().filter(|checkpoint| checkpoint.moment.is_known())
            {
                dated.key = None;
            }
            host.checkpoints.append(&mut guest.checkpoints);
        }
    });
    for run in &mut runs {
        run.is_numbered |= is_loose(run);
    }
    runs
}

/// Offers each run to those before it that have its format and its key. `merge` moves over the
/// checkpoints that belong to the host.
fn merged<Key: Eq + Hash>(
    runs: Vec<Run>,
    key: impl Fn(&Run) -> Option<Key>,
    mut merge: impl FnMut(&mut Run, &mut Run),
) -> Vec<Run> {
    let mut kept: Vec<Run> = Vec::new();
    let mut hosts: HashMap<_, Vec<usize>> = HashMap::new();
    for mut guest in runs {
        if let Some(key) = key(&guest).filter(|_| guest.standing != Standing::Sources) {
            let hosts = hosts.entry((guest.format.id(), key)).or_default();
            for &host in hosts.iter() {
                if !guest.checkpoints.is_empty() {
                    merge(&mut kept[host], &mut guest);
                }
            }
            hosts.extend(
                (!guest.checkpoints.is_empty() && hosts.len() < MOST_HOSTS).then_some(kept.len()),
            );
        }
        kept.extend(Some(guest).filter(|guest| !guest.checkpoints.is_empty()));
    }
    kept
}

/// Joins what the code's own names declare to be one series.
fn merge_by_convention(host: &mut Run, guest: &mut Run) {
    if host.checkpoints[0].home() == guest.checkpoints[0].home()
        || !host.is_nested && !guest.is_nested
    {
        // Each kind of name has a counter of its own.
        if guest.checkpoints.iter().any(|checkpoint| checkpoint.key.is_some())
            && host.checkpoints.iter().any(|checkpoint| checkpoint.key.is_some())
        {
            guest.checkpoints.iter_mut().for_each(|checkpoint| checkpoint.key = None);
        }
        host.checkpoints.append(&mut guest.checkpoints);
        host.grounds = Grounds::Content;
    }
}

impl Run {
    /// The texts between the numbers in the paths of its step folders, if it has those.
    fn shape_of_folders(&self) -> Option<Vec<String>> {
        Some(Name::of(&self.checkpoints[0].folder.as_ref()?.to_string_lossy()).texts)
    }

    pub(super) fn series_by_convention(&self) -> Option<String> {
        let mut files = self.checkpoints[0].parts.iter().dedup_by(|a, b| a.stem == b.stem);
        files.find_map(|file| self.format.convention(&name_of(&file.path))?.series)
    }
}
