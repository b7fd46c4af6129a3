//! Putting the checkpoints of a series in order.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::name::Name;
use super::runs::Run;
use super::{Checkpoint, Moment, Series};
use crate::folders::is_set_aside;
use crate::shell::{folder_of, name_of};

impl Series {
    /// Orders by time and step. A checkpoint without either follows its predecessor by name; if its
    /// name says nothing about the order, it may be the newest, and so goes last.
    pub(super) fn of(mut run: Run) -> Self {
        let by_convention = run.series_by_convention();
        run.checkpoints.sort_by(|a, b| a.key.cmp(&b.key));
        if !run.format.series_rules().restarts_from_highest_number && is_rotated(&run.checkpoints) {
            run.checkpoints.iter_mut().for_each(|checkpoint| checkpoint.key = None);
        }
        let has_times = run.checkpoints.iter().any(|checkpoint| checkpoint.moment.time.is_some());
        let is_dated =
            |moment: Moment| if has_times { moment.time.is_some() } else { moment.is_known() };
        let newest = Moment { time: Some(f64::INFINITY), step: None };
        let mut last = Moment::default();
        let mut placed = Vec::new();
        for (rank, checkpoint) in run.checkpoints.into_iter().enumerate() {
            let own = Some(checkpoint.moment).filter(|&moment| is_dated(moment));
            if checkpoint.key.is_some() {
                last = own.unwrap_or(last);
                placed.push((last, Some(rank), checkpoint));
            } else {
                placed.push((own.unwrap_or(newest), None, checkpoint));
            }
        }
        placed.sort_by(|(a, ..), (b, ..)| a.order(b));
        let ranked = placed
            .iter()
            .enumerate()
            .filter_map(|(position, (_, rank, _))| Some(((*rank)?, position)));
        let by_name = ranked.sorted_unstable().map(|(_, position)| position).collect_vec();
        let checkpoints = placed.into_iter().map(|(.., checkpoint)| checkpoint).collect_vec();
        let folders = run
            .pattern
            .rsplit_once('/')
            .filter(|_| run.is_nested)
            .map_or(String::new(), |(folders, _)| format!("{folders}/"));
        let orphans = orphans_beside(&checkpoints);
        Series {
            pattern: by_convention.map_or(run.pattern, |names| folders + &names),
            template: run.template,
            format: run.format,
            standing: run.standing,
            grounds: run.grounds,
            is_numbered: run.is_numbered,
            is_nested: run.is_nested,
            is_comparable: run.is_comparable,
            home: common_home(&checkpoints),
            has_companions: orphans.is_some(),
            orphans: orphans.unwrap_or_default(),
            seals: Default::default(),
            checkpoints,
            ranks: by_name.iter().copied().zip(0..).collect(),
            by_name,
        }
    }

    /// The positions of the checkpoints whose names come before this one's, and of those after it.
    pub(super) fn around_by_name(&self, position: usize) -> (&[usize], &[usize]) {
        match self.ranks.get(&position) {
            Some(&rank) => (&self.by_name[..rank], &self.by_name[rank + 1..]),
            None => (&[], &[]),
        }
    }
}

/// Whether these checkpoints, in the order of their names, are slots that are used in turns: they
/// are numbered from 0 or 1, and their times rise but for one fall to before the first.
fn is_rotated(checkpoints: &[Checkpoint]) -> bool {
    let named = checkpoints.iter().filter(|checkpoint| checkpoint.key.is_some());
    let moments = named
        .clone()
        .map(|checkpoint| checkpoint.moment)
        .filter(|moment| moment.is_known())
        .collect_vec();
    let falls = moments.iter().tuple_windows().filter(|(a, b)| a.is_after(**b)).count();
    falls == 1
        && moments[0].is_after(moments[moments.len() - 1])
        && named.clone().all(|checkpoint| checkpoint.number <= Some(checkpoints.len() as u64))
}

fn common_home(checkpoints: &[Checkpoint]) -> Option<PathBuf> {
    let holds_all = |folder: &&Path| {
        checkpoints.iter().all(|checkpoint| checkpoint.first().path.starts_with(folder))
    };
    let home = checkpoints.last()?.home().ancestors().find(holds_all)?;
    // What was set aside is no run to look for a good checkpoint in.
    let home =
        home.ancestors().find(|folder| is_set_aside(folder)).map_or(Some(home), Path::parent)?;
    Some(if home == "" { ".".into() } else { home.into() })
}

/// The companions without a checkpoint, if these checkpoints have companions.
fn orphans_beside(checkpoints: &[Checkpoint]) -> Option<Vec<PathBuf>> {
    let with_companion = |checkpoint: &Checkpoint| {
        let file = checkpoint.first();
        let companion = file.presumed?.companion(&file.path).filter(|path| path.exists())?;
        Some((file.path.extension()?.to_owned(), companion))
    };
    let (extension, companion) = checkpoints.par_iter().rev().find_map_first(with_companion)?;
    let stem = |path: &Path| {
        let name = Name::of(&name_of(path));
        name.with(|position| (position + 1 == name.digits.len()).then(String::new))
    };
    let entries = folder_of(&companion).read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| companion.with_file_name(entry.file_name()));
    let alike = paths.filter(|path| stem(path) == stem(&companion)).sorted().collect_vec();
    Some(alike.into_par_iter().filter(|path| !path.with_extension(&extension).exists()).collect())
}
