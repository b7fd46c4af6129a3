//! Comparing the arrays of a set of rows whose order depends on the run.

use dumpview_formats::{RowKey, RowSet, Value, text};

use super::by_row::{self, row_bytes};
use super::counts::{Counts, Pair};
use super::matching::{Choice, Leftovers};
use super::outcome::{Diff, LoneRows};
use super::pool::Pool;
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::work::WorkError;

/// What became of a set of rows.
pub(super) struct Handled {
    /// The positions of its pairs of arrays.
    pub pairs: Vec<usize>,
    /// How many rows were matched and compared; none if that is yet to be done, index by index.
    pub matched: Option<u64>,
    /// What to bear in mind if any of its values differ.
    pub caveat: Option<String>,
}

/// Matches the rows of a set, and compares those of `chosen` unless they are in the same order.
pub(super) fn compare(
    pool: &Pool,
    sets: [&RowSet; 2],
    (pairs, mut chosen): (&[Pair], Vec<usize>),
    totals: &mut [Counts],
    diff: &mut Diff,
) -> Result<Handled, WorkError> {
    let (name, rows) = (&sets[0].name, text::plural(&sets[0].row_noun));
    let Some(choice) = Choice::of(pool, sets)? else {
        return Ok(Handled {
            pairs: chosen,
            matched: None,
            caveat: Some(unmatched_caveat(sets[0])),
        });
    };
    let caveat = matches!(choice.keys[0].key, RowKey::PlaceInBlock(_)).then(|| {
        format!("the {rows} have no ids, so they are matched by {} and stored order, which means nothing: the same {rows} in another order show as differences", choice.name)
    });
    if choice.is_in_order {
        return Ok(Handled { pairs: chosen, matched: None, caveat });
    }
    let all = chosen.clone();
    chosen.retain(|&at| row_bytes(&pairs[at]) <= MAX_ELEMENT_SIZE);
    let bytes: u64 = chosen.iter().map(|&at| row_bytes(&pairs[at])).sum();
    pool.control().expect(bytes.saturating_mul(choice.known[0].min(choice.known[1])));
    let leftovers = choice
        .match_rows(pool, |matches| by_row::compare(pool, (pairs, &chosen), matches, totals))?;

    diff.matched_by.push((name.clone(), choice.name.into()));
    if leftovers.overflowed {
        diff.uncompared
            .push(format!("{name}: too many {rows} have the same {} to match them", choice.name));
    }
    (0..2).for_each(|side| report_lone_rows(pool, sets, (&choice, &leftovers), side, diff));
    let repeats = (leftovers.repeated > 0).then(|| {
        let repeated = text::counted(leftovers.repeated, &sets[0].row_noun);
        format!(
            "{name}: the {} of {repeated} is not unique; those are matched in stored order",
            choice.name
        )
    });
    Ok(Handled { pairs: all, matched: Some(leftovers.matched), caveat: caveat.or(repeats) })
}

/// For a set whose rows cannot be recognised in both files.
pub(super) fn unmatched_caveat(set: &RowSet) -> String {
    let rows = text::plural(&set.row_noun);
    format!(
        "{}: nothing identifies the {rows} in both files, so they are compared in stored order, which may depend on the ranks",
        set.name
    )
}

fn report_lone_rows(
    pool: &Pool,
    sets: [&RowSet; 2],
    (choice, leftovers): (&Choice, &Leftovers),
    side: usize,
    diff: &mut Diff,
) {
    let (set, layout) = (sets[side], pool.layouts[side]);
    let unknown = |side: usize| choice.keys[side].rows - choice.known[side];
    if unknown(side) > 0 {
        let (rows, path) =
            (text::counted(unknown(side), &set.row_noun), layout.source.path().display());
        diff.uncompared.push(format!("{}: {rows} of {path} cannot be read and matched", set.name));
    }
    // The counterparts may be among the rows that the other file has lost.
    let (count, Some(first)) = leftovers.alone[side] else { return };
    if count <= unknown(1 - side) {
        return;
    }
    let identities =
        set.arrays.iter().map(|&id| layout.parsed.row_identity(&layout.reader(), id, first));
    let identity: Vec<(String, Value)> =
        identities.take(2).find(|facts| !facts.is_empty()).unwrap_or_default();
    let (name, row_noun, key) = (set.name.clone(), set.row_noun.clone(), choice.name.into());
    diff.lone_rows.push(LoneRows {
        side,
        name,
        row_noun,
        key,
        count: count - unknown(1 - side),
        first,
        identity,
    });
}
