//! Making checkpoints of a family's files, and telling its runs apart.

use std::path::Path;

use dumpview_formats::{Format, Role};
use itertools::Itertools;
use rayon::prelude::*;

use super::adoption::{Agreement, agreement};
use super::counters::part_positions;
use super::family::{Family, Numbered};
use super::glance::{count_distinct, moments_at_ends};
use super::name::Name;
use super::pattern::escaped;
use super::{Checkpoint, Grounds, ListedFile, Moment, Standing};
use crate::shell::name_of;

/// A series before it is put in order.
pub(super) struct Run {
    pub pattern: String,
    pub template: String,
    /// The path of its first file below the folder given.
    pub below: String,
    pub format: &'static dyn Format,
    pub standing: Standing,
    pub grounds: Grounds,
    /// Whether a number in its names varies, or is too long or too set off to belong to a word.
    pub has_counter: bool,
    pub is_numbered: bool,
    pub is_nested: bool,
    pub is_comparable: bool,
    pub checkpoints: Vec<Checkpoint>,
}

impl Checkpoint {
    /// Glances at the first and the last of these files.
    pub(super) fn of(
        mut parts: Vec<ListedFile>,
        is_set: bool,
        key: Vec<u64>,
        tries: usize,
    ) -> Self {
        drop_leftovers(&mut parts);
        let first = &parts[0];
        let convention = first.presumed.and_then(|format| format.convention(&name_of(&first.path)));
        let convention = convention.unwrap_or_default();
        let moments = moments_at_ends(parts.iter(), tries).into_iter().flatten();
        Checkpoint {
            path: convention
                .entry
                .map_or_else(|| first.path.clone(), |name| first.path.with_file_name(name)),
            moment: moments.max_by(Moment::order).unwrap_or_default(),
            number: None,
            folder: None,
            is_set,
            key: Some(key).filter(|_| !convention.cycles),
            is_candidate: true,
            is_named_otherwise: false,
            parts,
        }
    }
}

/// A job with fewer ranks overwrites only the first files of a slot, and declares that.
fn drop_leftovers(parts: &mut Vec<ListedFile>) {
    let count = |file: &ListedFile| file.glance().identity.part.map(|part| part.count);
    let first = &parts[0];
    if let (Some(base @ 0..=1), Some(declared @ 1..)) = (first.number, count(first))
        && parts.len() as u64 > declared
        && count(&parts[parts.len() - 1]) != Some(declared)
    {
        parts.retain(|part| part.number.is_none_or(|number| number - base < declared));
    }
}

/// The runs of a family. With `is_one_run`, the user has said that its folders hold one.
pub(super) fn runs_of(family: Family, is_one_run: bool) -> Vec<Run> {
    let parts = part_positions(&family);
    let steps =
        (0..family.name.digits.len()).filter(|position| !parts.contains(position)).collect_vec();
    let splitter = Splitter {
        name: family.name.clone(),
        format: family.format,
        parts,
        is_one_run,
        first_counter: 0,
    };
    let numbering = splitter
        .parts
        .iter()
        .copied()
        .max_by_key(|&position| family.column(position).unique().count());
    // Where it takes several numbers to name a part, the parts are numbered here.
    let part_keys = family
        .files
        .iter()
        .map(|file| file.at(&splitter.parts))
        .unique()
        .sorted_unstable()
        .collect_vec();
    let numbering =
        numbering.filter(|&position| family.column(position).unique().count() == part_keys.len());

    let mut files = family.files;
    files.sort_by_cached_key(|file| {
        (file.at(&steps), numbering.map(|position| file.numbers[position]))
    });
    let is_set = !splitter.parts.is_empty();
    let mut groups: Vec<(Vec<u64>, String, Vec<ListedFile>)> = Vec::new();
    for numbered in files {
        let ordinal =
            || part_keys.binary_search(&numbered.at(&splitter.parts)).ok().map(|at| at as u64);
        let number = numbering
            .map(|position| numbered.numbers[position])
            .or_else(ordinal)
            .filter(|_| is_set);
        let key = numbered.at(&steps);
        let Numbered { mut file, below, .. } = numbered;
        file.number = number;
        match groups.last_mut().filter(|(last, ..)| is_set && *last == key) {
            Some((.., parts)) => parts.push(file),
            None => groups.push((key, below, vec![file])),
        }
    }
    let steps = groups.into_par_iter().map(|(key, below, parts)| Step {
        checkpoint: Checkpoint::of(parts, is_set, key, family.tries),
        numbers: Name::of(&below).numbers(),
        below,
    });
    let mut runs = Vec::new();
    splitter.split(steps.collect(), &mut runs);
    runs
}

/// A checkpoint, and the name of its first file.
struct Step {
    checkpoint: Checkpoint,
    below: String,
    numbers: Vec<u64>,
}

#[derive(Clone)]
struct Splitter {
    name: Name,
    format: &'static dyn Format,
    /// The positions of the numbers that count parts.
    parts: Vec<usize>,
    is_one_run: bool,
    /// The numbers before this position have told runs apart.
    first_counter: usize,
}

impl Splitter {
    fn varying(&self, steps: &[Step]) -> Vec<usize> {
        let varies =
            |&position: &usize| !steps.iter().map(|step| step.numbers[position]).all_equal();
        (0..self.name.digits.len())
            .filter(|position| !self.parts.contains(position))
            .filter(varies)
            .collect()
    }

    /// Where several numbers vary, the first may tell runs apart, as in `run1_007` and `run2_001`.
    fn split(&self, mut steps: Vec<Step>, runs: &mut Vec<Run>) {
        let varying = self.varying(&steps);
        let is_unique =
            |&position: &usize| steps.iter().map(|step| step.numbers[position]).all_unique();
        let moments = || steps.iter().map(|step| step.checkpoint.moment);
        let dated = moments().filter(|moment| moment.is_known()).count();
        let distinct = count_distinct(moments());
        let may_be_parts = self.parts.is_empty()
            && self.format.series_rules().may_have_parts
            && steps[0].checkpoint.first().glance().identity.part.is_none_or(|part| part.count > 1);

        if distinct == 0 && self.name.is_decimal(&varying) {
            for step in &mut steps {
                let fraction = format!("{:0<18.18}", Name::of(&step.below).digits[varying[1]]);
                step.checkpoint.key =
                    Some(vec![step.numbers[varying[0]], fraction.parse().unwrap_or(0)]);
            }
            return runs.push(self.run(steps, &varying, Grounds::NamesWithoutTime));
        }
        let first = varying.first().copied();
        let is_one_counter =
            varying.len() < 2 || varying.iter().all(is_unique) && (steps.len() > 2 || distinct > 1);
        let are_ranks_possible =
            |position: usize| steps.iter().any(|step| step.numbers[position] <= 1);
        let Some(first) =
            first.filter(|&first| !is_one_counter || self.are_simulations(&steps, first))
        else {
            let is_in_folder_name =
                first.is_some_and(|first| self.name.height(first) > 0) && !self.is_one_run;
            let grounds = match distinct {
                _ if steps.len() == 1 => Grounds::Content,
                0 => Grounds::NamesWithoutTime,
                _ if !may_be_parts || varying.is_empty() => Grounds::Content,
                1 if is_in_folder_name && dated > 1 => Grounds::Unclear,
                1 if dated > 1 => Grounds::NamesAtOneTime,
                // So many files of one time are a set that was being overwritten, or else unheard of.
                _ if dated > distinct
                    && (distinct == 2 || 2 * distinct <= dated)
                    && first.is_some_and(are_ranks_possible) =>
                {
                    Grounds::Unclear
                }
                _ => Grounds::Content,
            };
            return runs.push(self.run(steps, &varying, grounds));
        };

        let pieces = steps.chunk_by(|a, b| a.numbers[first] == b.numbers[first]).collect_vec();
        let is_like_ranks = |&position: &usize| {
            !self.name.names_a_run(position)
                && pieces[0].iter().any(|step| step.numbers[position] <= 1)
        };
        let tells_runs = is_one_counter
            || self.name.names_a_run(first)
            || self.name.height(first) > 0 && distinct > 1;
        let ascends_by = |position: &usize| {
            let by_number = steps.iter().sorted_by_key(|step| step.numbers[*position]);
            let known =
                by_number.map(|step| step.checkpoint.moment).filter(|moment| moment.is_known());
            is_unique(position) && known.tuple_windows().all(|(a, b)| b.is_after(a))
        };
        // Too few parts may have kept their time to show that they share it.
        let may_count_ranks = |&rank: &usize| {
            let others = |step: &Step| {
                varying
                    .iter()
                    .filter(|&&other| other != rank)
                    .map(|&other| step.numbers[other])
                    .collect_vec()
            };
            are_ranks_possible(rank) && !steps.iter().map(others).all_unique()
        };
        let may_be_broken_sets = may_be_parts
            && !tells_runs
            && distinct < steps.len()
            && !self.name.has_date()
            && varying.iter().any(may_count_ranks);
        let is_one_series = distinct > 1
            && !may_be_broken_sets
            && !is_one_counter
            && (follow_each_other(&pieces) || !tells_runs && varying.iter().any(ascends_by))
            && are_of_one_kind(&pieces);
        let is_dated_by_name = distinct == 0
            && !tells_runs
            && self.name.has_date()
            && !varying[1..].iter().any(is_like_ranks);
        if is_one_series || self.is_one_run && self.name.height(first) > 0 {
            let known = moments().filter(|moment| moment.is_known());
            if known.tuple_windows().any(|(a, b)| a.is_after(b)) {
                steps.iter_mut().for_each(|step| step.checkpoint.key = None);
            }
            runs.push(self.run(steps, &varying, Grounds::Content));
        } else if is_dated_by_name {
            runs.push(self.run(steps, &varying, Grounds::NamesWithoutTime));
        } else if may_be_broken_sets
            || may_be_parts
                && !tells_runs
                && (distinct < dated || dated < steps.len())
                && (distinct < 2 || varying.iter().any(is_like_ranks))
        {
            runs.push(self.run(steps, &varying, Grounds::Unclear));
        } else {
            let splitter = Splitter { first_counter: first + 1, ..self.clone() };
            for (_, piece) in &steps.into_iter().chunk_by(|step| step.numbers[first]) {
                splitter.split(piece.collect(), runs);
            }
        }
    }

    /// Whether folders with one checkpoint each are those of a study of parameters, not of steps:
    /// they are named so, or their times follow neither their numbers nor a turn through slots.
    fn are_simulations(&self, steps: &[Step], position: usize) -> bool {
        let moments =
            steps.iter().map(|step| step.checkpoint.moment).filter(|moment| moment.is_known());
        let falls = moments.tuple_windows().filter(|(a, b)| a.is_after(*b)).count();
        let may_be_slots =
            falls == 1 && steps.iter().all(|step| step.numbers[position] <= steps.len() as u64);
        let is_named_for_steps = Standing::is_step_word(&self.name.word_before(position));
        let is_out_of_order =
            falls > 0 && !may_be_slots && !is_named_for_steps && self.name.height(position) > 0;
        !self.is_one_run && (self.name.names_a_simulation(position) || is_out_of_order)
    }

    fn run(&self, steps: Vec<Step>, varying: &[usize], grounds: Grounds) -> Run {
        let below = steps[0].below.clone();
        let name = Name::of(&below);
        let free = (self.first_counter..name.digits.len())
            .filter(|position| !self.parts.contains(position));
        let last_step = free.max_by_key(|&position| !name.is_incidental(position));
        let is_alone = varying.is_empty();
        let counters = if is_alone { Vec::from_iter(last_step) } else { varying.to_vec() };
        let guessed_part = matches!(grounds, Grounds::NamesAtOneTime | Grounds::Unclear)
            .then(|| likeliest_part(&steps, varying))
            .flatten();
        let is_wild = |position| counters.contains(&position) || self.parts.contains(&position);
        let literal =
            Name { texts: name.texts.iter().map(|text| escaped(text)).collect(), ..name.clone() };
        let template = literal.with(|position| match position {
            _ if guessed_part == Some(position) || self.parts.contains(&position) => {
                Some("{part}".into())
            }
            _ => is_wild(position).then(|| "{number}".into()),
        });

        let height = self.step_folder_height(&steps, &counters);
        let depth = below.matches('/').count();
        let side_by_side = self.parts.iter().map(|&position| name.height(position)).chain(height);
        let lowest = counters.iter().map(|&position| name.height(position)).min();
        let own_counters = counters
            .iter()
            .filter(|&&position| Some(name.height(position)) == lowest)
            .collect_vec();
        // A date, or a time with a decimal point, is no number to give to a code.
        let number_of = |step: &Step| {
            let mut numbers = own_counters.iter().map(|&&position| step.numbers[position]);
            numbers.all_equal_value().ok().filter(|_| !(name.has_date() && name.digits.len() > 2))
        };
        let has_numbers = steps.iter().all(|step| number_of(step).is_some());
        let checkpoints = steps.into_iter().map(|step| Checkpoint {
            number: number_of(&step).filter(|_| has_numbers),
            folder: height
                .and_then(|height| step.checkpoint.first().path.ancestors().nth(height))
                .map(Path::to_owned),
            ..step.checkpoint
        });
        let checkpoints = checkpoints.collect_vec();
        let is_a_pair_by_chance = checkpoints.len() == 2
            && height.is_none()
            && !Name::of(&name_of(&checkpoints[0].first().path)).has_counter();
        Run {
            pattern: name.with(|position| is_wild(position).then(|| "*".into())),
            template,
            format: self.format,
            standing: Standing::of(role_of(&checkpoints, self.format), &below),
            grounds,
            has_counter: !is_alone
                || last_step.is_some_and(|position| !name.is_incidental(position)),
            is_numbered: last_step.is_some(),
            is_nested: depth > side_by_side.max().unwrap_or(0) && !self.is_one_run,
            is_comparable: guessed_part.is_none() && !is_a_pair_by_chance,
            checkpoints,
            below,
        }
    }

    /// How far above its first file each checkpoint has a numbered folder to itself, if each has.
    fn step_folder_height(&self, steps: &[Step], counters: &[usize]) -> Option<usize> {
        let heights = |positions: &mut dyn Iterator<Item = usize>| {
            positions.map(|position| self.name.height(position)).collect_vec()
        };
        let above_parts = heights(&mut self.parts.iter().copied()).into_iter().max().unwrap_or(0);
        let numbered = match steps {
            [only] if only.checkpoint.is_set => heights(
                &mut (0..self.name.digits.len())
                    .filter(|&position| !self.name.names_a_run(position)),
            ),
            [_] => Vec::new(),
            _ => heights(&mut counters.iter().copied()),
        };
        let height = numbered.into_iter().filter(|&height| height > above_parts).min()?;
        let mut folders =
            steps.iter().map(|step| step.checkpoint.first().path.ancestors().nth(height));
        folders.all_unique().then_some(height)
    }
}

/// What the files say that they are good for, or else what their names say.
pub(super) fn role_of(checkpoints: &[Checkpoint], format: &dyn Format) -> Role {
    let stated = checkpoints
        .iter()
        .map(|checkpoint| checkpoint.first().glance().identity.role)
        .collect_vec();
    let by_name =
        format.convention(&name_of(&checkpoints[0].first().path)).unwrap_or_default().role;
    [Role::Restart, Role::Output].into_iter().find(|role| stated.contains(role)).unwrap_or(by_name)
}

/// The last number that begins as ranks do, and is dense as theirs are; or else the last.
fn likeliest_part(steps: &[Step], varying: &[usize]) -> Option<usize> {
    let is_like_ranks = |&position: &usize| {
        let numbers = steps.iter().map(|step| step.numbers[position]).unique().collect_vec();
        numbers.iter().any(|&number| number <= 1)
            && numbers.iter().all(|&number| number <= 2 * numbers.len() as u64)
    };
    varying.iter().copied().rfind(is_like_ranks).or(varying.last().copied())
}

/// Whether the spans of time of these pieces do not overlap. A job may begin by writing again the
/// moment at which the last one ended.
fn follow_each_other(pieces: &[&[Step]]) -> bool {
    let span = |piece: &&[Step]| {
        let known =
            piece.iter().map(|step| step.checkpoint.moment).filter(|moment| moment.is_known());
        known.minmax_by(Moment::order).into_option()
    };
    let spans = pieces.iter().filter_map(span).sorted_by(|a, b| a.0.order(&b.0));
    spans.tuple_windows().all(|((begin, end), (next_begin, next_end))| {
        next_begin.is_after(end)
            || next_begin.is(end) && end.is_after(begin) && next_end.is_after(end)
    })
}

/// Judged by the two pieces that a restart would choose between.
fn are_of_one_kind(pieces: &[&[Step]]) -> bool {
    let last_of = |piece: usize| pieces[piece].last().map(|step| step.checkpoint.first());
    let files = last_of(pieces.len() - 1).zip(last_of(pieces.len() - 2));
    files.is_none_or(|(a, b)| agreement(a, b) != Agreement::None)
}
