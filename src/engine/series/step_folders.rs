//! Making one checkpoint of the unlike files in a step's folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::glance::count_distinct;
use super::name::{Name, difference, ends_in_run_word, is_slot_word};
use super::pattern::escaped;
use super::runs::Run;
use super::{Checkpoint, Grounds, Moment, Standing};
use crate::shell::{folder_of, name_of};

/// Gives a lone checkpoint the folder that it lies in, if that is named like the folders of steps,
/// or is numbered or named like `final`, and holds nothing but files of one moment.
pub(super) fn adopt_step_folders(runs: &mut [Run]) {
    let shape = |folder: &Path| Name::of(&folder.to_string_lossy()).texts;
    let with_folders = runs.iter().filter_map(|run| run.checkpoints[0].folder.as_deref());
    let step_folders: HashSet<_> = with_folders.map(shape).collect();
    let by_folder =
        runs.iter().into_group_map_by(|run| folder_of(&run.checkpoints[0].first().path).to_owned());
    let holds_one_moment = |(folder, runs): &(PathBuf, Vec<&Run>)| {
        let known = runs
            .iter()
            .map(|run| run.checkpoints[0].moment)
            .filter(|moment| moment.is_known())
            .collect_vec();
        let name = name_of(folder);
        let is_numbered = Name::of(&name).has_counter() && !ends_in_run_word(&name);
        let is_a_slot = is_slot_word(&name.to_lowercase()) && runs.iter().all(|run| run.is_nested);
        (is_numbered && runs.len() > 1 || is_a_slot)
            && runs.iter().all(|run| run.checkpoints.len() == 1)
            && !known.is_empty()
            && known.iter().all(|&moment| is_same_step(moment, known[0]))
    };
    let of_one_moment: HashSet<_> =
        by_folder.into_iter().filter(holds_one_moment).map(|(folder, _)| folder).collect();
    for run in runs.iter_mut().filter(|run| run.format.series_rules().may_have_parts) {
        let [only @ Checkpoint { folder: None, .. }] = &mut run.checkpoints[..] else { continue };
        let own = folder_of(&only.parts[0].path);
        let like_others = own.ancestors().find(|folder| step_folders.contains(&shape(folder)));
        only.folder =
            like_others.or(of_one_moment.contains(own).then_some(own)).map(Path::to_owned);
    }
}

/// Unlike files may be staggered in time within one step.
pub(super) fn is_same_step(a: Moment, b: Moment) -> bool {
    a.step
        .zip(b.step)
        .map_or_else(|| a.compare(b).is_none_or(|order| order.is_eq()), |(a, b)| a == b)
}

/// Makes one checkpoint of the unlike files in each step's folder. Files for plotting stay out, and
/// a folder without the file that is named for a restart stays no checkpoint of its run.
pub(super) fn merge_step_folders(host: &mut Run, guest: &mut Run) {
    let is_aside = guest.standing < host.standing.min(Standing::Unknown);
    if is_aside || !host.format.series_rules().may_have_parts {
        return;
    }
    let positions: HashMap<_, _> =
        host.checkpoints.iter().map(|checkpoint| checkpoint.folder.clone()).zip(0..).collect();
    let mate = |checkpoint: &Checkpoint| positions.get(&checkpoint.folder).copied();
    let agreeing = guest.checkpoints.iter().filter_map(|checkpoint| {
        let position: usize = mate(checkpoint)?;
        Some(is_same_step(host.checkpoints[position].moment, checkpoint.moment))
    });
    let agreeing = agreeing.collect_vec();
    let is_static = |run: &Run| {
        let moments = run.checkpoints.iter().map(|checkpoint| checkpoint.moment);
        moments.clone().all(Moment::is_known) && moments.len() > 1 && count_distinct(moments) == 1
    };
    if agreeing.len() > 1 && !agreeing.contains(&true)
        || agreeing.len() > 2 && is_static(host) != is_static(guest)
    {
        let odd = if is_static(host) { &mut *host } else { &mut *guest };
        let files = odd.checkpoints.iter_mut().flat_map(|checkpoint| &mut checkpoint.parts);
        files.for_each(|file| file.has_own_clock = true);
    }

    for run in [&mut *host, &mut *guest] {
        name_stems(run);
    }
    let folders = host.checkpoints[0]
        .folder
        .as_ref()
        .and_then(|folder| host.checkpoints[0].first().path.strip_prefix(folder).ok());
    let height = folders.map_or(1, |below| below.components().count());
    let above = |text: &str| {
        text.rsplitn(height + 1, '/')
            .nth(height)
            .map_or(String::new(), |folder| format!("{folder}/"))
    };
    let ending = difference(&host.pattern, &guest.pattern)
        .2
        .rsplit(['/', '*'])
        .next()
        .unwrap_or_default()
        .to_owned();
    host.template = format!("{}{{part}}{}", above(&host.template), escaped(&ending));
    host.pattern = format!("{}*{ending}", above(&host.pattern));
    host.is_nested &= host.below.matches('/').count() > height;
    host.is_numbered = true;
    if host.grounds != Grounds::Content && guest.grounds != Grounds::Unclear {
        host.is_comparable = true;
        host.grounds = guest.grounds;
    }
    for checkpoint in std::mem::take(&mut guest.checkpoints) {
        match mate(&checkpoint).map(|position| &mut host.checkpoints[position]) {
            Some(own) => {
                own.moment = std::cmp::max_by(own.moment, checkpoint.moment, Moment::order);
                own.parts.extend(checkpoint.parts);
                own.parts.sort_by(|a, b| (&a.stem, a.number).cmp(&(&b.stem, b.number)));
            }
            None if guest.standing == host.standing => host.checkpoints.push(checkpoint),
            None => guest.checkpoints.push(checkpoint),
        }
    }
    for checkpoint in &mut host.checkpoints {
        let folder = checkpoint.folder.clone().unwrap_or_default();
        let numbers = Name::of(&name_of(&folder)).numbers();
        checkpoint.number = numbers.last().copied();
        checkpoint.key = Some(numbers);
        checkpoint.is_set = true;
        // A path that is none of its files is the one that its code is given.
        if checkpoint.parts.iter().any(|part| part.path == checkpoint.path) {
            checkpoint.path = folder;
        }
    }
}

/// Names each file after its path in its step's folder, so that it has one name in all steps.
fn name_stems(run: &mut Run) {
    for Checkpoint { parts, folder, .. } in &mut run.checkpoints {
        let below = folder.as_ref().and_then(|folder| parts[0].path.strip_prefix(folder).ok());
        let name = Name::of(&below.unwrap_or(&parts[0].path).to_string_lossy());
        let stem: std::sync::Arc<str> = name.with(|_| Some("*".into())).into();
        for part in parts.iter_mut().filter(|part| part.stem.is_empty()) {
            part.stem = stem.clone();
        }
    }
}
