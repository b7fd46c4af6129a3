//! Telling the sources of masters from checkpoints in their own right.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use itertools::Itertools;

use super::Standing;
use super::runs::Run;
use crate::open::{OpenFile, OpenOptions};
use crate::shell::name_of;
use crate::work::Threads;

/// Marks the runs whose files the newest masters of another run take their values from.
pub(super) fn mark_sources(runs: &mut [Run], opening: &OpenOptions) {
    let may_have_parts = |run: &&Run| run.format.series_rules().may_have_parts;
    if runs.iter().filter(may_have_parts).count() < 2 {
        return;
    }
    let threads = Threads::new(Some(1));
    // For each source, the run and the position of each master that refers to it.
    let mut masters: HashMap<PathBuf, Vec<(usize, usize)>> = HashMap::new();
    for (number, run) in runs.iter().enumerate().filter(|(_, run)| may_have_parts(run)) {
        // The newest may be too damaged to say.
        let positions = (0..run.checkpoints.len()).rev().take(3).chain([0]).unique();
        for position in positions.filter(|&position| !run.checkpoints[position].is_set) {
            let file = OpenFile::open_with(&run.checkpoints[position].first().path, opening);
            for source in file.iter().flat_map(|file| threads.real_paths(&file.source_paths())) {
                masters.entry(source).or_default().push((number, position));
            }
        }
    }
    if masters.is_empty() {
        return;
    }
    let names: HashSet<String> = masters.keys().map(|path| name_of(path)).collect();
    let namesakes = |run: &Run| {
        let known = run.checkpoints.iter().filter_map(|checkpoint| {
            checkpoint.parts.iter().find(|part| names.contains(&name_of(&part.path)))
        });
        threads.real_paths(&known.map(|part| &part.path).collect_vec())
    };
    let mut is_sources = vec![false; runs.len()];
    for (number, run) in runs.iter().enumerate() {
        // A file for plotting that points into the checkpoints does not make sources of them.
        let is_master = |&&(other, _): &&(usize, usize)| {
            let outranked = run.standing >= Standing::NamedForRestart
                && runs[other].standing < Standing::Unknown;
            other != number && !outranked && !is_sources[other]
        };
        let used = namesakes(run)
            .into_iter()
            .filter_map(|path| masters.get(&path))
            .map(|all| all.iter().filter(is_master).collect_vec());
        let used = used.filter(|masters| !masters.is_empty()).collect_vec();
        // Nor does a run become sources because others take their grid from its first file.
        let is_shared_grid =
            matches!(&used[..], [masters] if masters.len() > 1) && run.checkpoints.len() > 1;
        is_sources[number] = !used.is_empty() && !is_shared_grid;
    }
    for (run, _) in runs.iter_mut().zip(is_sources).filter(|(_, is_sources)| *is_sources) {
        run.standing = Standing::Sources;
    }
}
