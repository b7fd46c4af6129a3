//! Comparing two checkpoints by content: metadata, arrays present, shapes, then values.
//!
//! Arrays are compared index by index, unless the format says what identifies their rows and the
//! two files order them differently.

mod arrays;
mod buckets;
mod by_row;
mod contents;
mod counts;
mod in_place;
mod join;
mod keys;
mod matching;
mod metadata;
mod outcome;
mod pool;
mod portions;
mod rows;
mod stored;
mod tolerance;

use std::collections::{HashMap, HashSet};

use dumpview_formats::{Arrangement, ArrayId, Layout, RowSet};
use itertools::{EitherOrBoth, Itertools};

use crate::OpenFile;
use crate::select::{fits, is_pattern};
use crate::work::{Threads, WorkError};
pub use arrays::ArrayDiffs;
use contents::Contents;
use counts::Pair;
pub use outcome::{ArrayDiff, Diff, Difference, Likeness, LoneRows};
use pool::Pool;
pub use tolerance::Tolerance;

/// Stands for the index of the elements that neither file has written. No element has it, and it
/// sorts after all that do.
const UNWRITTEN: &[u64] = &[u64::MAX];

/// So many pairs of arrays are compared index by index before their counts are put away.
const PAIRS_AT_ONCE: usize = 1 << 14;

/// What to compare, and how.
#[derive(Clone, Debug)]
pub struct Options {
    /// When two numbers are the same.
    pub tolerance: Tolerance,
    /// The paths of the only arrays to compare; if there are any, metadata is left out too.
    pub only: Vec<String>,
    /// Names of arrays, groups, attributes and other metadata to leave out.
    pub exclude: Vec<String>,
    /// The bytes that matching rows may hold; the rest goes to a temporary file.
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
pub fn diff<'a>(
    files: [&'a OpenFile; 2],
    options: &Options,
    threads: &Threads,
) -> Result<Diff<'a>, WorkError> {
    let layouts = files.map(|file| &file.layout);
    let pool = Pool { layouts, threads, memory: options.memory };
    let arrangements = layouts.map(|layout| layout.parsed.arrangement());
    let mut diff = Diff::new(layouts);
    let contents = Contents::new(files, &arrangements, options);
    let mut ids = contents.pair_arrays(&mut diff);
    if options.only.is_empty() {
        contents.compare_metadata(&pool, &mut diff)?;
    }
    layouts.iter().for_each(|layout| layout.source.put_metadata_away());

    let pair = |&ids: &[ArrayId; 2]| Pair { layouts, ids, tolerance: options.tolerance };
    let mut caveats = Vec::new();
    let mut is_compared = vec![false; layouts[0].arrays.len()];
    for (sets, members) in row_sets(layouts, &arrangements, &ids) {
        let caveat = match sets {
            EitherOrBoth::Both(a, b) => {
                let pairs = members.iter().map(pair).collect_vec();
                let handled = rows::compare(&pool, [a, b], &pairs, &mut diff)?;
                members.iter().for_each(|&[id, _]| is_compared[id] |= handled.is_compared);
                handled.caveat
            }
            EitherOrBoth::Left(set) | EitherOrBoth::Right(set) => Some(rows::unmatched_caveat(set)),
        };
        caveats.extend(caveat.map(|caveat| (caveat, members)));
    }
    ids.retain(|&[id, _]| !is_compared[id]);
    for ids in ids.chunks(PAIRS_AT_ONCE) {
        let pairs = ids.iter().map(pair).collect_vec();
        for (pair, counts) in pairs.iter().zip(in_place::compare(&pool, &pairs)?) {
            diff.arrays.add(pair, counts, None);
        }
    }

    diff.arrays.sort();
    caveats.retain(|(_, members)| members.iter().any(|&ids| diff.arrays.has_other_values(ids)));
    diff.notes.extend(caveats.into_iter().map(|(caveat, _)| caveat));
    diff.uncompared.extend(contents.doubts());
    Ok(diff)
}

/// The sets of rows that one file or both have, each with those of the pairs that are in it.
fn row_sets<'a>(
    layouts: [&Layout; 2],
    [of_a, of_b]: &'a [Arrangement; 2],
    pairs: &[[ArrayId; 2]],
) -> Vec<(EitherOrBoth<&'a RowSet>, Vec<[ArrayId; 2]>)> {
    let mut positions = layouts.map(|layout| vec![None; layout.arrays.len()]);
    for (at, &[a, b]) in (0u32..).zip(pairs) {
        positions[0][a] = Some(at);
        positions[1][b] = Some(at);
    }
    let members = |side: usize, set: &RowSet| {
        set.arrays.iter().filter_map(|&id| Some(pairs[positions[side][id]? as usize])).collect_vec()
    };
    let mut others: HashMap<&str, _> =
        of_b.row_sets.iter().map(|set| (set.name.as_str(), set)).collect();
    let mut sets = Vec::new();
    for set in &of_a.row_sets {
        let mut chosen = members(0, set);
        let Some(other) = others.remove(set.name.as_str()) else {
            sets.push((EitherOrBoth::Left(set), chosen));
            continue;
        };
        let in_other: HashSet<_> = other.arrays.iter().collect();
        let row_shape = |side: usize, id: ArrayId| layouts[side].arrays[id].shape.get(1..);
        chosen.retain(|[a, b]| in_other.contains(b) && row_shape(0, *a) == row_shape(1, *b));
        sets.push((EitherOrBoth::Both(set, other), chosen));
    }
    let lone = of_b.row_sets.iter().filter(|set| others.contains_key(set.name.as_str()));
    sets.extend(lone.map(|set| (EitherOrBoth::Right(set), members(1, set))));
    sets.retain(|(_, members)| !members.is_empty());
    sets
}
