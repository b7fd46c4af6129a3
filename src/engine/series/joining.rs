//! Bringing together what is named differently: masters and their sources, the unlike files of a
//! step's folder, and checkpoints that have a word in the place of a number.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use dumpview_formats::Severity;
use itertools::Itertools;

use super::glance::count_distinct;
use super::name::{Kinship, Name, difference, kinship};
use super::pattern::escaped;
use super::runs::Run;
use super::{Checkpoint, Grounds, ListedFile, Moment, Standing};
use crate::check::without_numbers;
use crate::open::{OpenFile, OpenOptions};
use crate::shell::{folder_of, name_of};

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
        std::cmp::Reverse((run.standing, run.has_counter, is_dated(run), run.checkpoints.len()))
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

/// Marks the runs whose files the newest masters of another run take their values from.
fn mark_sources(runs: &mut [Run], opening: &OpenOptions) {
    let may_have_parts = |run: &&Run| run.format.series_rules().may_have_parts;
    if runs.iter().filter(may_have_parts).count() < 2 {
        return;
    }
    // For each source, the run and the position of each master that refers to it.
    let mut masters: HashMap<PathBuf, Vec<(usize, usize)>> = HashMap::new();
    for (number, run) in runs.iter().enumerate().filter(|(_, run)| may_have_parts(run)) {
        // The newest may be too damaged to say.
        let positions = (0..run.checkpoints.len()).rev().take(3).chain([0]).unique();
        for position in positions.filter(|&position| !run.checkpoints[position].is_set) {
            let file = OpenFile::open_with(&run.checkpoints[position].first().path, opening);
            for source in file.iter().flat_map(OpenFile::source_paths) {
                masters
                    .entry(source.canonicalize().unwrap_or(source))
                    .or_default()
                    .push((number, position));
            }
        }
    }
    if masters.is_empty() {
        return;
    }
    let names: HashSet<String> = masters.keys().map(|path| name_of(path)).collect();
    let masters_of = |checkpoint: &Checkpoint| {
        let known = checkpoint.parts.iter().find(|part| names.contains(&name_of(&part.path)))?;
        masters.get(&known.path.canonicalize().ok()?)
    };
    let mut is_sources = vec![false; runs.len()];
    for (number, run) in runs.iter().enumerate() {
        // A file for plotting that points into the checkpoints does not make sources of them.
        let is_master = |&&(other, _): &&(usize, usize)| {
            let outranked = run.standing >= Standing::NamedForRestart
                && runs[other].standing < Standing::Unknown;
            other != number && !outranked && !is_sources[other]
        };
        let used = run
            .checkpoints
            .iter()
            .filter_map(masters_of)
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

/// Gives a lone checkpoint the folder that it lies in, if that is named like the folders of steps,
/// or is numbered and holds nothing but files of one moment.
fn adopt_step_folders(runs: &mut [Run]) {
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
        Name::of(&name_of(folder)).has_counter()
            && runs.len() > 1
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
fn merge_step_folders(host: &mut Run, guest: &mut Run) {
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
        run.checkpoints.len() > 1
            && count_distinct(run.checkpoints.iter().map(|checkpoint| checkpoint.moment)) == 1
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

/// Joins checkpoints that differ in time and agree in kind, whatever they are called. Two runs with
/// counters of their own stay apart, unless their names differ only as slots or months do.
fn merge_by_content(host: &mut Run, guest: &mut Run, kinds: &mut Kinds) {
    let shape = |run: &Run| {
        if run.has_counter || run.checkpoints[0].is_set {
            run.pattern.clone()
        } else {
            run.below.clone()
        }
    };
    let is_lone = !guest.has_counter && guest.checkpoints.len() == 1;
    let is_left_over =
        guest.standing == Standing::Unfinished || guest.standing == Standing::Backup && !is_lone;
    let has_other_role = guest.standing != Standing::Backup
        && guest.standing.is_output() != host.standing.is_output();
    if is_left_over
        || has_other_role
        || !host.checkpoints.iter().any(|checkpoint| checkpoint.moment.is_known())
    {
        return;
    }
    let kinship = kinship(&shape(host), &shape(guest));
    let is_akin = kinship != Kinship::None;
    if !is_akin && !(is_lone && host.checkpoints[0].home() == guest.checkpoints[0].home()) {
        return;
    }
    let newest = |run: &Run| {
        run.checkpoints
            .iter()
            .map(|checkpoint| checkpoint.moment)
            .max_by(Moment::order)
            .unwrap_or_default()
    };
    let is_one_set = |run: &Run| run.grounds == Grounds::NamesAtOneTime;
    let are_slots_of_parts =
        is_akin && is_one_set(guest) && (is_one_set(host) || host.checkpoints[0].is_set);
    let is_open = |run: &Run| matches!(run.grounds, Grounds::NamesAtOneTime | Grounds::Unclear);
    if (is_open(host) || is_open(guest)) && !are_slots_of_parts {
        return;
    }
    let pairs = || host.checkpoints.iter().cartesian_product(&guest.checkpoints);
    let shares_a_moment = pairs().any(|(a, b)| a.moment.is(b.moment));
    let fits = match is_lone {
        // Initial conditions are no checkpoint to fall back on.
        true if !is_akin => {
            !shares_a_moment
                && pairs().any(|(a, b)| {
                    b.moment.is_after(a.moment) || !host.has_counter && b.moment.is_known()
                })
        }
        true => host.has_counter || !shares_a_moment,
        false if are_slots_of_parts => !shares_a_moment || host.checkpoints[0].is_set,
        false => {
            !shares_a_moment
                && newest(guest).is_known()
                && (kinship == Kinship::Months
                    || !pairs().any(|(a, b)| a.number == b.number && a.number.is_some()))
        }
    };
    if !fits {
        return;
    }
    let sample = |run: &Run| {
        run.checkpoints
            .iter()
            .max_by(|a, b| a.moment.order(&b.moment))
            .map(|checkpoint| checkpoint.first().clone())
    };
    let Some((own, other)) = sample(host).zip(sample(guest)) else { return };
    match kinds.agreement(&own, &other) {
        Agreement::Same if newest(guest).is_known() => {}
        Agreement::Partial if is_akin && newest(guest).is_known() => {}
        Agreement::Untold
            if is_akin
                || newest(guest).is_known()
                    && host.has_counter
                    && kinds.is_like_some(host, &other) => {}
        _ => return,
    }

    for run in [&mut *host, &mut *guest].into_iter().filter(|run| is_one_set(run)) {
        run.make_one_set();
    }
    if !host.has_counter || !is_lone {
        let wild = |a: &str, b: &str, word: &str| {
            let (start, _, end) = difference(a, b);
            format!("{start}{word}{end}")
        };
        host.pattern = wild(&shape(host), &shape(guest), "*");
        host.template = wild(&host.template, &guest.template, "{number}");
        host.checkpoints.iter_mut().for_each(|checkpoint| checkpoint.key = None);
        host.is_nested &= host.checkpoints[0].home() == guest.checkpoints[0].home();
    }
    host.is_comparable &= is_akin || host.has_counter;
    host.is_numbered = true;
    host.grounds = Grounds::Content;
    let joined = guest.checkpoints.drain(..).map(|checkpoint| Checkpoint {
        key: None,
        number: checkpoint.number.filter(|_| !is_lone),
        ..checkpoint
    });
    host.checkpoints.extend(joined);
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

    /// Takes its files, which are all of one time, for the parts of one checkpoint.
    fn make_one_set(&mut self) {
        let part = |checkpoint: Checkpoint| {
            let mut file = checkpoint.first().clone();
            file.number = checkpoint.number;
            file
        };
        let parts = self.checkpoints.drain(..).map(part).collect();
        self.checkpoints.push(Checkpoint::of(parts, true, Vec::new(), 4));
        self.grounds = Grounds::Content;
        self.is_comparable = true;
    }
}

/// How two files agree in what they hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Agreement {
    Same,
    /// One has all arrays of the other, and more.
    Partial,
    /// One is too damaged to tell.
    Untold,
    None,
}

pub(super) fn agreement(a: &ListedFile, b: &ListedFile) -> Agreement {
    Kinds::default().agreement(a, b)
}

/// For each file that was asked and is not damaged, its kind and its arrays without their numbers.
#[derive(Default)]
struct Kinds(HashMap<PathBuf, Option<(String, BTreeSet<String>)>>);

impl Kinds {
    fn agreement(&mut self, a: &ListedFile, b: &ListedFile) -> Agreement {
        for file in [a, b] {
            self.0.entry(file.path.clone()).or_insert_with(|| {
                let layout = OpenFile::open(&file.path, file.presumed).ok()?.layout;
                let arrays =
                    layout.arrays.iter().map(|array| without_numbers(&array.path)).collect();
                (layout.findings.worst() < Some(Severity::Error))
                    .then(|| (without_numbers(&layout.summary.kind), arrays))
            });
        }
        match (&self.0[&a.path], &self.0[&b.path]) {
            (Some(a), Some(b)) if a == b => Agreement::Same,
            (Some(a), Some(b)) if a.0 == b.0 && (a.1.is_subset(&b.1) || b.1.is_subset(&a.1)) => {
                Agreement::Partial
            }
            (Some(_), Some(_)) => Agreement::None,
            _ => Agreement::Untold,
        }
    }

    /// Whether a file is of the kind of one of a run's last checkpoints.
    fn is_like_some(&mut self, run: &Run, file: &ListedFile) -> bool {
        let mut last = run.checkpoints.iter().rev().take(4);
        last.any(|checkpoint| self.agreement(checkpoint.first(), file) == Agreement::Same)
    }
}
