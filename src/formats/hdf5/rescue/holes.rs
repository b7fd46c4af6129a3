//! The zeros, foreign bytes and changed spans that the check has evidence against.
//!
//! One cause makes one finding, so a run is often only part of the place of a finding about
//! something else. It is looked for there again, because the check's runs skip short ones and reach
//! across metadata that may be intact.

use std::ops::Range;

use crate::codes::{LOSSY, RANDOM_BYTES, REPEATED_BYTES, STALE_BYTES, TEXT, UNDECODABLE, ZERO_RUN};
use crate::hdf5::codes;
use crate::rescue::Evidence;
use crate::{Basis, ByteRange, Finding, PAGE, PAGE_SLACK, RangeSet, Source};

/// The shortest run that counts where a finding is about zeros, or about bytes that are ruined.
const SHORTEST: u64 = 64;

pub fn find(source: &Source, evidence: Evidence) -> RangeSet {
    let foreign = [&TEXT, &RANDOM_BYTES, &STALE_BYTES, &REPEATED_BYTES];
    let foreign = evidence.faults().filter(|finding| foreign.contains(&finding.code));
    let mut all: Vec<_> = foreign
        .flat_map(Finding::places)
        .chain(evidence.changed)
        .map(|it| it.start..it.end)
        .collect();
    for finding in evidence.faults().filter(|finding| can_come_of_zeros(finding)) {
        let is_direct = [&ZERO_RUN, &UNDECODABLE, &codes::ZEROED].contains(&finding.code);
        for (position, &place) in finding.places().iter().enumerate() {
            // The last place of a full list spans all further ones, and what lies between.
            let is_tight = position + 1 < Finding::MAX_SPOTS;
            let found = zero_runs(source, place.clipped_to(source.size())).into_iter();
            all.extend(found.filter(|run| is_direct && is_tight || is_like_lost_pages(run)));
        }
    }
    RangeSet::from_iter(all.into_iter().map(ByteRange::from))
}

fn can_come_of_zeros(finding: &Finding) -> bool {
    use codes::*;
    let unrelated =
        [&TRUNCATED, &PAST_END, &TRAILING_BYTES, &NOT_CLOSED, &LOSSY, &SEQUENCE_NOT_FINITE];
    match finding.code.basis {
        Basis::Values => [&ZERO_RUN, &UNDECODABLE].contains(&finding.code),
        Basis::Format | Basis::Schema => !unrelated.contains(&finding.code),
        Basis::Seal | Basis::Predecessor | Basis::Series => false,
    }
}

fn is_like_lost_pages(run: &Range<u64>) -> bool {
    run.end - run.start >= PAGE
        && (run.start.wrapping_neg() % PAGE <= PAGE_SLACK || run.end % PAGE <= PAGE_SLACK)
}

/// The runs of zeros in a place, followed beyond its ends.
pub fn zero_runs(source: &Source, place: ByteRange) -> Vec<Range<u64>> {
    const WINDOW: u64 = 1 << 20;
    let (mut found, mut start) = (Vec::new(), place.start);
    let mut close = |start: u64, end: u64| {
        if end - start >= SHORTEST {
            let start = if start == place.start { source.zeros_before(start).start } else { start };
            found.push(start..if end == place.end { source.zeros_from(end).end } else { end });
        }
    };
    for first in (place.start..place.end).step_by(WINDOW as usize) {
        // The source remembers a failed read, and the rescue ends with it.
        let window = source.read_vec(ByteRange::at(first, WINDOW).clipped_to(place.end));
        for (at, _) in (first..).zip(window.unwrap_or_default()).filter(|(_, byte)| *byte != 0) {
            close(start, at);
            start = at + 1;
        }
    }
    close(start, place.end);
    found
}
