//! Comparing the arrays of a set of rows whose order depends on the run.

use dumpview_formats::{RowKey, RowSet, Value, text};

use super::counts::{Counts, Pair};
use super::join::{self, Leftovers};
use super::matching::Choice;
use super::outcome::{Diff, LoneRows};
use super::pool::Pool;
use crate::work::{Pages, WorkError};

/// What became of a set of rows.
pub(super) struct Handled {
    /// Whether its arrays were compared; if not, that is yet to be done, index by index.
    pub is_compared: bool,
    /// What to bear in mind if any of its values differ.
    pub caveat: Option<String>,
}

/// Matches the rows of a set, and compares those of its pairs unless they are in the same order.
pub(super) fn compare(
    pool: &Pool,
    sets: [&RowSet; 2],
    pairs: &[Pair],
    diff: &mut Diff,
) -> Result<Handled, WorkError> {
    let (name, rows) = (&sets[0].name, text::plural(&sets[0].row_noun));
    let Some(choice) = Choice::of(pool, sets)? else {
        return Ok(Handled { is_compared: false, caveat: Some(unmatched_caveat(sets[0])) });
    };
    let caveat = matches!(choice.keys[0].key, RowKey::PlaceInBlock(_)).then(|| {
        format!("the {rows} have no ids, so they are matched by {} and stored order, which means nothing: the same {rows} in another order show as differences", choice.name)
    });
    if choice.is_in_order {
        return Ok(Handled { is_compared: false, caveat });
    }
    let mut totals = vec![Counts::default(); pairs.len()];
    let leftovers = join::compare(pool, &choice, pairs, &mut totals)?;
    for (pair, counts) in pairs.iter().zip(totals) {
        diff.arrays.add(pair, counts, Some(leftovers.matched));
    }

    if let Some(error) = &leftovers.failure {
        let cause = Pages::no_room(error, "--memory");
        diff.uncompared.push(format!("{name}: the {rows} were not all matched: {cause}"));
    }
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
    Ok(Handled { is_compared: true, caveat: caveat.or(repeats) })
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
