//! Taking into a series the checkpoints that have a word in the place of its number.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use dumpview_formats::Severity;
use itertools::Itertools;

use super::name::{Kinship, difference, kinship};
use super::runs::Run;
use super::{Checkpoint, Grounds, ListedFile, Moment, Standing};
use crate::evidence::without_numbers;
use crate::open::OpenFile;

/// Joins checkpoints that differ in time and agree in kind, whatever they are called. Two runs with
/// counters of their own stay apart, unless their names differ only as slots or months do.
pub(super) fn merge_by_content(host: &mut Run, guest: &mut Run, kinds: &mut Kinds) {
    let shape = |run: &Run| {
        if run.has_counter || run.checkpoints[0].is_set {
            run.pattern.clone()
        } else {
            run.below.clone()
        }
    };
    let is_lone = !guest.has_counter && guest.checkpoints.len() == 1;
    let first = &guest.checkpoints[0].first().path;
    let is_dead_link = first.is_symlink() && !first.exists();
    let is_left_over = is_dead_link
        || guest.standing == Standing::Unfinished
        || guest.standing == Standing::Backup && !is_lone;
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
    let lies_beside = host.checkpoints[0].home() == guest.checkpoints[0].home();
    if !(is_akin || is_lone && lies_beside) {
        return;
    }
    let newest = |run: &Run| {
        run.checkpoints
            .iter()
            .map(|checkpoint| checkpoint.moment)
            .max_by(Moment::order)
            .unwrap_or_default()
    };
    // A slot that was being overwritten has two times, and its whole twin shows that it is a set.
    let has_whole_one = [&*host, &*guest].iter().any(|run| run.grounds == Grounds::NamesAtOneTime);
    let is_half_written = |run: &Run| {
        has_whole_one && run.checkpoints.iter().all(|checkpoint| checkpoint.number.is_some())
    };
    let is_one_set = |run: &Run| {
        run.grounds == Grounds::NamesAtOneTime
            || run.grounds == Grounds::Unclear && is_half_written(run)
    };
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
        host.is_nested &= lies_beside;
    }
    host.is_comparable &= is_akin || host.has_counter;
    host.is_numbered = true;
    host.grounds = Grounds::Content;
    let joined = guest.checkpoints.drain(..).map(|checkpoint| Checkpoint {
        key: None,
        number: checkpoint.number.filter(|_| !is_lone),
        is_named_otherwise: !is_akin,
        ..checkpoint
    });
    host.checkpoints.extend(joined);
}

impl Run {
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
pub(super) struct Kinds(HashMap<PathBuf, Option<(String, BTreeSet<String>)>>);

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
