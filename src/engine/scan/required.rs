//! The values that break a condition of the user's.

use std::collections::BTreeMap;

use dumpview_formats::values::{Breaches, Piece};
use dumpview_formats::{ArrayId, Findings, Layout, codes, with_values};

use crate::condition::Test;

/// The tests of each array that has any.
pub type Tests = BTreeMap<ArrayId, Vec<Test>>;

/// An offender is kept under the position of its test among those of its array.
pub(super) fn inspect(tests: &Tests, piece: &Piece, found: &mut Breaches<usize>) {
    let own = tests.get(&piece.array_id).into_iter().flatten().enumerate();
    for (nth, test) in own.filter(|(_, test)| !test.is_settled_by(piece.stats)) {
        let concerns = test.concerns(&piece.block.region.start, &piece.block.region.extent);
        with_values!(piece.values, slice => found.flag_where(nth, piece, |at, _| {
            !test.holds(slice[at].get()) && concerns(piece.first + at as u64)
        }));
    }
}

pub(super) fn report(
    tests: &Tests,
    found: &Breaches<usize>,
    layout: &Layout,
    findings: &mut Findings,
) {
    for (&nth, id, offenders) in found.iter() {
        let fault = format!("against the condition {}", tests[&id][nth].typed);
        findings.extend(offenders.finding(&codes::REQUIRED, layout, id, &fault));
    }
}
