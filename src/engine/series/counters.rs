//! Telling which numbers in a family's names count the parts of one checkpoint.
//!
//! Each possibility is tried on the files: the parts of one checkpoint share a time, and two
//! checkpoints do not. Names count only where that leaves the question open.

use std::collections::HashMap;

use dumpview_formats::{Convention, PartOf};
use itertools::Itertools;
use rayon::prelude::*;

use super::family::{Family, Numbered};
use super::glance::{count_distinct, moments_at_ends};
use super::name::Name;
use crate::shell::name_of;

/// The most numbers that go to name one part: its own, and two levels of folders that group parts.
const MOST_POSITIONS: usize = 3;

/// The positions of the numbers that tell parts apart, in order; none if each file stands alone.
pub(super) fn part_positions(family: &Family) -> Vec<usize> {
    if !family.format.series_rules().may_have_parts {
        return Vec::new();
    }
    let varying = family.varying();
    let ends = [&family.files[0], &family.files[family.files.len() - 1]];
    let declared = ends.iter().filter_map(|end| Some((end, end.file.glance().identity.part?)));
    let declared = declared.max_by_key(|(_, part)| part.count);
    let convention = family.convention();
    let by_declaration = declared.and_then(|(end, part)| {
        let name = name_of(&end.file.path);
        let convention = family.format.convention(&name).unwrap_or_default();
        declared_position(&Name::of(&end.below), &name, &convention, part)
    });
    let by_name = by_declaration.or_else(|| named_position(family, &convention));
    if by_name.is_none() && declared.is_some_and(|(_, part)| part.count == 1) {
        return Vec::new();
    }

    // The coarsest division comes first: its trial reads only files that the right one reads too.
    let sizes = (1..=MOST_POSITIONS.min(varying.len())).rev();
    let possible = sizes.flat_map(|size| varying.iter().copied().rev().combinations(size));
    let mut fitting = Vec::new();
    for mut positions in possible.filter(|positions| could_count_parts(family, positions)) {
        positions.reverse();
        if by_declaration.is_some_and(|position| !positions.contains(&position)) {
            continue;
        }
        if !positions.iter().all(|&position| varies_within_steps(family, position, &positions)) {
            continue;
        }
        let is_vouched_for = by_name.is_some_and(|position| positions.contains(&position));
        let trial = Trial::of(family, &positions, &varying, false);
        let is_like_ranks = positions.iter().any(|&position| family.begins_like_ranks(position));
        if trial.fits() && (is_vouched_for || is_like_ranks) {
            if trial.faults() == 0 {
                return positions;
            }
            fitting.push(((trial.faults(), !is_vouched_for), positions));
        }
    }
    if let [(_, best)] = &fitting.into_iter().min_set_by_key(|(rank, _)| *rank)[..] {
        return best.clone();
    }

    let Some(position) = by_name.or_else(|| only_step_so_far(family, &varying)) else {
        return Vec::new();
    };
    let follows =
        |&other: &usize| family.name.height(other) > 0 && decides(family, position, other);
    let positions =
        varying.iter().copied().filter(follows).chain([position]).sorted().dedup().collect_vec();
    let trial = Trial::of(family, &positions, &varying, true);
    if by_declaration.is_some()
        || trial.of_one_moment > 0
        || family.name.names_a_writer(position)
        || trial.mixed == 0 && (varying.len() > 1 || convention.part.is_some())
    {
        positions
    } else {
        Vec::new()
    }
}

/// Which number in a file's name is that of the part that it declares itself to be. A file that
/// was merged from parts may still declare them, but its name has no such number.
pub(super) fn declared_position(
    name: &Name,
    file_name: &str,
    convention: &Convention,
    part: PartOf,
) -> Option<usize> {
    if part.count < 2 {
        return None;
    }
    let by_convention =
        convention.part.as_ref().and_then(|digits| name.position_of(digits, file_name));
    let numbers = name.numbers();
    let fits = |&position: &usize| match part.index {
        Some(index) => numbers[position] == index,
        None => {
            let is_only_counter = numbers.len() == 1 && name.digits[position].len() > 1;
            position + 1 == numbers.len() && numbers[position] <= part.count && !is_only_counter
        }
    };
    by_convention.or_else(|| (0..numbers.len()).rfind(fits))
}

/// The number that the code's convention or a word such as `rank` calls a part's.
fn named_position(family: &Family, convention: &Convention) -> Option<usize> {
    let name = &family.name;
    let file_name = name_of(&family.files[0].file.path);
    let by_convention =
        convention.part.as_ref().and_then(|digits| name.position_of(digits, &file_name));
    let by_word = (0..name.digits.len())
        .rfind(|&position| name.names_a_writer(position) && family.begins_like_ranks(position));
    by_convention.or(by_word)
}

/// The position of the ranks, if the files are the first checkpoint of a run: they are of one moment,
/// count from 0, and have another counter that stands still.
fn only_step_so_far(family: &Family, varying: &[usize]) -> Option<usize> {
    let &[position] = varying else { return None };
    let name = &family.name;
    let is_counter = |other: usize| other != position && !name.is_incidental(other);
    let is_plausible = family.files[0].numbers[position] == 0
        && (0..name.digits.len()).any(is_counter)
        && could_count_parts(family, varying);
    (is_plausible && Trial::of(family, varying, varying, true).of_one_moment > 0)
        .then_some(position)
}

/// Runs side by side share their times too, so a run's number counts no parts. Nor does a
/// folder's, unless it groups numbered parts or is named as a writer's.
fn could_count_parts(family: &Family, positions: &[usize]) -> bool {
    let name = &family.name;
    positions.iter().all(|&position| {
        let groups_parts =
            || positions.iter().any(|&own| name.height(own) == 0 && decides(family, own, position));
        let word = name.word_before(position);
        let is_a_writers = name.names_a_writer(position) || ["", "p", "part"].contains(&&*word);
        !name.names_a_run(position)
            && (name.height(position) == 0 || is_a_writers || groups_parts())
    })
}

/// Whether a number differs between the files of some checkpoint, if these positions count parts.
/// One that repeats the step, as in `step_7/dump_7_0.h5`, does not.
fn varies_within_steps(family: &Family, position: usize, parts: &[usize]) -> bool {
    let steps = (0..family.name.digits.len()).filter(|other| !parts.contains(other)).collect_vec();
    let mut seen = HashMap::new();
    family.files.iter().any(|file| {
        *seen.entry(file.at(&steps)).or_insert(file.numbers[position]) != file.numbers[position]
    })
}

/// Whether the number at one position always comes with the same number at another.
fn decides(family: &Family, one: usize, other: usize) -> bool {
    let mut seen = HashMap::new();
    let mut pairs = family.column(one).zip(family.column(other));
    pairs.all(|(one, other)| *seen.entry(one).or_insert(other) == other)
}

/// The files of each checkpoint, in the order of the numbers at the positions that count steps.
pub(super) fn grouped<'a>(family: &'a Family, steps: &[usize]) -> Vec<Vec<&'a Numbered>> {
    let groups = family.files.iter().into_group_map_by(|file| file.at(steps));
    groups
        .into_iter()
        .sorted_unstable_by(|(a, _), (b, _)| a.cmp(b))
        .map(|(_, files)| files)
        .collect()
}

/// How one division into checkpoints agrees with the first and the last file of each.
#[derive(Default)]
struct Trial {
    /// Checkpoints whose two files have the same moment.
    of_one_moment: usize,
    /// Checkpoints whose two files differ, as they do if one is stale.
    mixed: usize,
    dated: usize,
    undated: usize,
    distinct_moments: usize,
}

impl Trial {
    fn of(family: &Family, parts: &[usize], varying: &[usize], is_patient: bool) -> Self {
        let steps =
            varying.iter().copied().filter(|position| !parts.contains(position)).collect_vec();
        let groups = grouped(family, &steps);
        let mut trial = Trial::default();
        let mut moments = Vec::new();
        // From both ends inwards, so that a wrong division is given up after the four corners.
        let inwards =
            groups.iter().interleave(groups.iter().rev()).take(groups.len()).collect_vec();
        let ends_of = |group: &[&Numbered]| {
            moments_at_ends(group.iter().map(|numbered| &numbered.file), family.tries)
        };
        for (nth, group) in inwards.iter().enumerate() {
            // A division that has lasted so far is tried on as many again, side by side.
            if nth >= 2 && nth.is_power_of_two() {
                inwards[nth..].par_iter().take(nth).for_each(|group| _ = ends_of(group));
            }
            let ends = ends_of(group);
            moments.extend(ends.into_iter().flatten().max_by(|a, b| a.order(b)));
            match ends {
                [Some(first), Some(last)] if first.is(last) => trial.of_one_moment += 1,
                [Some(_), Some(_)] => trial.mixed += 1,
                _ => {}
            }
            let is_undated = moments.is_empty() && family.tries == 1;
            if trial.mixed >= trial.of_one_moment + 2 && !is_patient || is_undated {
                break;
            }
        }
        trial.dated = moments.len();
        trial.undated = groups.len() - trial.dated;
        trial.distinct_moments = count_distinct(moments);
        trial
    }

    fn fits(&self) -> bool {
        // All files of a slot lose their time when a job dies while it overwrites them.
        let are_told_apart = self.distinct_moments > 1 || self.dated == 1 && self.undated > 0;
        are_told_apart && self.mixed <= self.of_one_moment && self.of_one_moment > 0
    }

    fn faults(&self) -> usize {
        self.mixed + self.dated - self.distinct_moments
    }
}
