//! Comparing two checkpoints by content: metadata, arrays present, shapes, then values.
//!
//! Arrays are compared index by index, unless the format says what identifies their rows and the
//! two files order them differently.

mod by_row;
mod contents;
mod counts;
mod in_place;
mod keys;
mod matching;
mod outcome;
mod pool;
mod portions;
mod rows;
mod stored;
mod tolerance;

use std::collections::{HashMap, HashSet};

use dumpview_formats::{Arrangement, Array, ArrayId, ByteOrder, ElementType, text};
use itertools::Itertools;

use crate::OpenFile;
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::select::{fits, is_pattern};
use crate::work::{Threads, WorkError};
use contents::Contents;
use counts::{Counts, Pair, Spot};
pub use outcome::{ArrayDiff, Diff, Difference, Likeness, LoneRows};
use pool::Pool;
use rows::Handled;
pub use tolerance::Tolerance;

/// Stands for the index of the elements that neither file has written. No element has it, and it
/// sorts after all that do.
const UNWRITTEN: &[u64] = &[u64::MAX];

/// What to compare, and how.
#[derive(Clone, Debug)]
pub struct Options {
    /// When two numbers are the same.
    pub tolerance: Tolerance,
    /// The paths of the only arrays to compare; if there are any, metadata is left out too.
    pub only: Vec<String>,
    /// Names of arrays, groups, attributes and other metadata to leave out.
    pub exclude: Vec<String>,
    /// The bytes that matching rows may hold; with more rows than fit, it takes several passes.
    pub memory: u64,
}

impl Options {
    /// Whether a path or key has an excluded name as one or more whole components, or lies
    /// at or below a path that an excluded pattern fits.
    fn excludes(&self, key: &str) -> bool {
        const SEPARATORS: [char; 4] = ['/', '@', '.', '['];
        let heads = || key.match_indices(SEPARATORS).map(|(at, _)| &key[..at]).chain([key]);
        let fits = |name: &String| is_pattern(name) && heads().any(|head| fits(name, head));
        self.exclude.iter().any(fits)
            || self.exclude.iter().any(|name| {
                key.match_indices(name.as_str()).any(|(at, _)| {
                    let (before, after) = (&key[..at], &key[at + name.len()..]);
                    (before.is_empty() || before.ends_with(SEPARATORS) || name.starts_with('@'))
                        && (after.is_empty() || after.starts_with(SEPARATORS))
                })
            })
    }
}

/// Compares two files.
pub fn diff(
    files: [&OpenFile; 2],
    options: &Options,
    threads: &Threads,
) -> Result<Diff, WorkError> {
    let layouts = files.map(|file| &file.layout);
    let pool = Pool { layouts, threads, memory: options.memory };
    let arrangements = layouts.map(|layout| layout.parsed.arrangement());
    let mut diff = Diff::default();
    let contents = Contents::new(files, &arrangements, options);
    let ids = contents.pair_arrays(&mut diff);
    let pairs = ids
        .into_iter()
        .map(|ids| Pair { layouts, ids, tolerance: options.tolerance })
        .collect_vec();
    if options.only.is_empty() {
        contents.compare_metadata(&mut diff);
    }

    let mut totals = vec![Counts::default(); pairs.len()];
    let sets = compare_row_sets(&pool, &arrangements, &pairs, &mut totals, &mut diff)?;
    let mut matched_rows = vec![None; pairs.len()];
    sets.iter().for_each(|set| set.pairs.iter().for_each(|&at| matched_rows[at] = set.matched));
    let is_due = |&at: &usize| {
        let [a, b] = pairs[at].arrays();
        matched_rows[at].is_none()
            && a.shape == b.shape
            && pairs[at].element_size() <= MAX_ELEMENT_SIZE
    };
    in_place::compare(&pool, &pairs, &(0..pairs.len()).filter(is_due).collect_vec(), &mut totals)?;

    let differing =
        sets.into_iter().filter(|set| set.pairs.iter().any(|&at| totals[at].differing > 0));
    diff.notes.extend(differing.filter_map(|set| set.caveat));
    let results = itertools::izip!(&pairs, totals, matched_rows);
    diff.arrays = results.map(|(pair, counts, matched)| conclude(pair, counts, matched)).collect();
    diff.uncompared.extend(contents.doubts());
    Ok(diff)
}

fn compare_row_sets(
    pool: &Pool,
    [of_a, of_b]: &[Arrangement; 2],
    pairs: &[Pair],
    totals: &mut [Counts],
    diff: &mut Diff,
) -> Result<Vec<Handled>, WorkError> {
    let positions: [HashMap<ArrayId, usize>; 2] =
        [0, 1].map(|side| pairs.iter().map(|pair| pair.ids[side]).zip(0..).collect());
    let members = |side: usize, ids: &[ArrayId]| {
        ids.iter().filter_map(|id| positions[side].get(id).copied()).collect_vec()
    };
    let mut others: HashMap<&str, _> =
        of_b.row_sets.iter().map(|set| (set.name.as_str(), set)).collect();
    let (mut handled, mut lone) = (Vec::new(), Vec::new());
    for set in &of_a.row_sets {
        let Some(other) = others.remove(set.name.as_str()) else {
            lone.push((0, set));
            continue;
        };
        let in_other: HashSet<usize> = members(1, &other.arrays).into_iter().collect();
        let mut chosen = members(0, &set.arrays);
        chosen.retain(|at| {
            in_other.contains(at)
                && pairs[*at].arrays().map(|array| array.shape.get(1..)).iter().all_equal()
        });
        if !chosen.is_empty() {
            handled.push(rows::compare(pool, [set, other], (pairs, chosen), totals, diff)?);
        }
    }
    lone.extend(
        of_b.row_sets
            .iter()
            .filter(|set| others.contains_key(set.name.as_str()))
            .map(|set| (1, set)),
    );
    handled.extend(lone.into_iter().map(|(side, set)| Handled {
        pairs: members(side, &set.arrays),
        matched: None,
        caveat: Some(rows::unmatched_caveat(set)),
    }));
    Ok(handled)
}

fn conclude(pair: &Pair, counts: Counts, matched_rows: Option<u64>) -> ArrayDiff {
    let arrays @ [a, b] = pair.arrays();
    let due = match matched_rows {
        Some(rows) => u128::from(rows) * u128::from(a.row_len()),
        None if a.shape == b.shape => a.elements(),
        None => 0,
    };
    let kinds = arrays.map(|array| match &array.element {
        ElementType::Number(number) => number.in_order(ByteOrder::Little).name(),
        composite => composite.name(),
    });
    // Where rows are matched, those that one file lacks are reported once for all their arrays.
    let is_reshaped = a.shape != b.shape && (matched_rows.is_none() || a.rows() == b.rows());
    ArrayDiff {
        path: a.path.clone(),
        types: (kinds[0] != kinds[1]).then(|| arrays.map(|array| array.element.name())),
        shapes: is_reshaped.then(|| arrays.map(|array| array.shape.clone())),
        compared: counts.compared,
        differing: counts.differing,
        unmeasured: counts.unmeasured,
        first: counts.first.map(|spot| describe(pair, spot)),
        largest: counts.largest.map(|spot| describe(pair, spot)),
        uncompared: (due > counts.compared).then(|| (due - counts.compared, obstacle(pair))),
    }
}

fn describe(pair: &Pair, Spot { indices, values, gap }: Spot) -> Difference {
    let (layout, indices) =
        (pair.layouts[0], Some(indices).filter(|[index, _]| **index != *UNWRITTEN));
    let row = indices.as_ref().and_then(|[index, _]| index.first());
    let identity = row.map(|&row| layout.parsed.row_identity(&layout.reader(), pair.ids[0], row));
    Difference { indices, values, size: gap.value(), identity: identity.unwrap_or_default() }
}

/// Why some elements of a pair could not be compared.
fn obstacle(pair: &Pair) -> String {
    let of = |(array, side): (&Array, usize)| {
        let source = &pair.layouts[side].source;
        let unknown = array.filters().iter().find(|filter| !filter.is_supported());
        let reason = match (array.obstacle(), unknown) {
            (Some(reason), _) => format!("its values {reason}"),
            (_, Some(filter)) => format!("{} is not supported", filter.label()),
            _ if !array.is_complete_in(source) => "they are lost".into(),
            _ => return None,
        };
        Some(format!("in {}, {reason}", source.path().display()))
    };
    let known = pair.arrays().into_iter().zip(0..).find_map(of);
    known.unwrap_or_else(|| match pair.element_size() {
        size if size > MAX_ELEMENT_SIZE => {
            format!("an element is past the limit of {}", text::size(MAX_ELEMENT_SIZE))
        }
        _ => "they cannot be read or decoded; `dumpview check --deep` says why".into(),
    })
}
