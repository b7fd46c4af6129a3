//! Whether chance explains a run that begins and ends at page boundaries.

use dumpview_formats::{Array, ArrayId, ByteMap, ByteOrder, ByteRange, PAGE};
use itertools::Itertools;

use crate::scan::{ZeroRunCounts, slacks};

// These four limits are not derived: they are set so that no healthy file of the corpus gets a
// warning, which the corpus tests hold them to. Of its 263 runs of a page or more, 9 are aligned.

/// A run is suspect if fewer than this many like it are expected in its arrays: one false alarm in
/// 5,000 arrays with runs. Two ends of 8-byte values are aligned with a chance of (8 / 4096)², 4e-6.
const UNLIKELY: f64 = 2e-4;
/// A long run with one end to go by is suspect if fewer than this many are expected in the file.
/// One such end has a chance of 8 / 4096, so this allows for one other run.
const UNLIKELY_IN_FILE: f64 = 5e-3;
/// An aligned run this long is suspect, however round its position, if its array has no others.
/// It is half of the smallest stripe that Lustre allows.
const LONG: u64 = 32 << 10;
/// More aligned runs than this, all at round positions, are a pattern of the data.
const PATTERN: u64 = 8;
/// The chance that is given to a run which begins within a float and leaves it subnormal. It stands
/// for "next to never", and lets one such end outweigh 19 other runs.
const SUBNORMAL: f64 = 1e-5;

/// One end of a run.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// It is where an array begins or ends, which needs no other explanation.
    AtEdge,
    /// It is at a page boundary, as the end of a natural run would be with this probability.
    Aligned(f64),
    Elsewhere,
}

pub(super) struct Alignment {
    ends: [End; 2],
    length: u64,
    /// How many runs its arrays have that are not aligned, this one excepted.
    pub unaligned_peers: u64,
    aligned_peers: u64,
}

impl Alignment {
    pub fn of(run: ByteRange, arrays: &[Array], blocks: &ByteMap, counts: &ZeroRunCounts) -> Self {
        let owners =
            [run.start, run.end - 1].map(|offset| blocks.at(offset).and_then(|span| span.block()));
        let ends = [0, 1].map(|side| {
            owners[side].map_or(End::AtEdge, |owner| end(run, side, owner, arrays, blocks))
        });
        let counted = owners
            .iter()
            .flatten()
            .map(|(id, _)| id)
            .dedup()
            .filter_map(|id| counts.by_array.get(id));
        let itself = u64::from(slacks(run).contains(&None));
        Alignment {
            ends,
            length: run.len(),
            unaligned_peers: counted
                .clone()
                .map(|runs| runs.others.count.saturating_sub(itself))
                .sum(),
            aligned_peers: counted.map(|runs| runs.aligned.count).max().unwrap_or(0),
        }
    }

    /// Whether it stops at a page boundary amid data on at least one side.
    pub fn has_aligned_end(&self) -> bool {
        self.ends.iter().any(|end| matches!(end, End::Aligned(_)))
    }

    /// Whether it begins or ends inside an array, and so could have been aligned by chance.
    pub fn has_inner_end(&self) -> bool {
        self.ends != [End::AtEdge; 2]
    }

    /// Whether it lies on page boundaries amid data, in an array with hardly another run.
    pub fn stands_out(&self) -> bool {
        let amid_data = self.ends.iter().all(|end| matches!(end, End::Aligned(_)));
        amid_data && self.unaligned_peers == 0 && self.aligned_peers <= PATTERN
    }

    /// `rivals` is the number of runs in the file that have an inner end.
    pub fn is_beyond_chance(&self, rivals: usize) -> bool {
        let chances = self.ends.map(|end| match end {
            End::Aligned(chance) => chance,
            End::AtEdge => 1.0,
            End::Elsewhere => f64::INFINITY,
        });
        let chance = chances[0] * chances[1];
        let is_long_and_alone = self.length >= LONG && self.unaligned_peers == 0;
        (self.unaligned_peers + 1) as f64 * chance < UNLIKELY
            || is_long_and_alone && self.stands_out()
            || is_long_and_alone && rivals.max(1) as f64 * chance < UNLIKELY_IN_FILE
    }
}

/// `side` is 0 for the run's start and 1 for its end.
fn end(
    run: ByteRange,
    side: usize,
    (id, position): (ArrayId, usize),
    arrays: &[Array],
    blocks: &ByteMap,
) -> End {
    let (array, block) = (&arrays[id], arrays[id].block_bytes(position));
    let size = array.element.size();
    let (to_edge, beyond) = match side {
        0 => (run.start - block.start, block.start.saturating_sub(1)),
        _ => (block.end - run.end, block.end),
    };
    let goes_on =
        blocks.at(beyond).and_then(|span| span.block()).is_some_and(|(other, _)| other == id);
    let Some(slack) = slacks(run)[side].filter(|_| to_edge >= size || goes_on) else {
        return if to_edge < size { End::AtEdge } else { End::Elsewhere };
    };
    let boundary = [run.start + slack, run.end - slack][side].saturating_sub(block.start);
    let cuts_exponent_off = array
        .element
        .number()
        .is_some_and(|number| number.is_float() && number.order == ByteOrder::Little)
        && side == 0
        && (2..size).contains(&(boundary % size))
        && slack < boundary % size
        && !array.block(position).filtered;
    if cuts_exponent_off {
        return End::Aligned(SUBNORMAL);
    }
    // Features of the data lie at round positions in their block more often than at others.
    let roundness = 1 << boundary.trailing_zeros().min(PAGE.ilog2());
    End::Aligned(size.max(roundness).max(slack + 1).min(PAGE) as f64 / PAGE as f64)
}
