//! Whether chance explains a stretch that begins and ends at page boundaries.

use dumpview_formats::{ByteRange, PAGE, PAGE_SLACK};

use super::Case;
use super::grain::Grain;

// These limits are not derived: they are set so that no healthy file of the corpus gets a warning,
// which the corpus tests hold them to.

/// A stretch is suspect if fewer than this many like it are expected in its arrays: one false alarm
/// in 5,000 arrays that have any. Two ends of 8-byte values are aligned with a chance of
/// (8 / 4096)², 4e-6.
const UNLIKELY: f64 = 2e-4;
/// More aligned stretches than this, all at round positions, are a pattern of the data.
const PATTERN: u64 = 8;

/// How far a stretch reaches beyond a page boundary at its start and its end, where that is near.
pub fn slacks(stretch: ByteRange) -> [Option<u64>; 2] {
    [stretch.start.next_multiple_of(PAGE) - stretch.start, stretch.end % PAGE]
        .map(|slack| (slack <= PAGE_SLACK).then_some(slack))
}

/// One end of a stretch.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// It is where an array begins or ends, which needs no other explanation.
    AtEdge,
    /// It is at a page boundary.
    Aligned {
        /// The probability that the end of a feature of the data would be.
        chance: f64,
        /// Whether the data has a boundary of its own there.
        is_seam: bool,
    },
    Elsewhere,
}

impl End {
    /// `side` is 0 for the start of the stretch and 1 for its end.
    pub fn of(stretch: ByteRange, side: usize, case: &Case) -> Self {
        let Some((id, position)) = case.owner([stretch.start, stretch.end - 1][side]) else {
            return End::AtEdge;
        };
        let array = &case.layout.arrays[id];
        let (block, size) = (array.block(position), array.element.size());
        let (to_edge, beyond) = match side {
            0 => (stretch.start - block.bytes.start, block.bytes.start.saturating_sub(1)),
            _ => (block.bytes.end - stretch.end, block.bytes.end),
        };
        let goes_on = case.owner(beyond).is_some_and(|(other, _)| other == id);
        let Some(slack) = slacks(stretch)[side].filter(|_| to_edge >= size || goes_on) else {
            return if to_edge < size { End::AtEdge } else { End::Elsewhere };
        };
        let near =
            [stretch.start, stretch.end - slack].map(|from| ByteRange::at(from, slack))[side];
        let boundary = [near.end, near.start][side].saturating_sub(block.bytes.start);
        // Features of the data lie at round positions in their block more often than at others.
        let roundness = 1 << boundary.trailing_zeros().min(PAGE.ilog2());
        End::Aligned {
            chance: size.max(roundness).max(slack + 1).min(PAGE) as f64 / PAGE as f64,
            is_seam: to_edge < size
                || Grain::of(array).has_seam(array, &block, near)
                || roundness == PAGE && case.is_of_flat_boxes(id),
        }
    }

    fn chance(self) -> f64 {
        match self {
            End::Aligned { chance, .. } => chance,
            End::AtEdge => 1.0,
            End::Elsewhere => f64::INFINITY,
        }
    }
}

/// The ends of a stretch, and how many like it its arrays have.
pub struct Alignment {
    pub ends: [End; 2],
    /// Those that are not aligned, this one excepted.
    pub unaligned_peers: u64,
    /// Those that are, this one included.
    pub aligned_peers: u64,
}

impl Alignment {
    /// The probability that a feature of the data would have these ends.
    pub fn chance(&self) -> f64 {
        self.ends[0].chance() * self.ends[1].chance()
    }

    pub fn is_beyond_chance(&self) -> bool {
        (self.unaligned_peers + 1) as f64 * self.chance() < UNLIKELY
    }

    /// Whether it lies on page boundaries amid data, in an array with hardly another like it.
    pub fn stands_out(&self) -> bool {
        let amid_data = self.ends.iter().all(|end| matches!(end, End::Aligned { .. }));
        amid_data && self.unaligned_peers == 0 && self.aligned_peers <= PATTERN
    }

    /// Whether a page boundary ends it where the data has no boundary of its own.
    pub fn cuts_through(&self) -> bool {
        self.ends.iter().any(|end| matches!(end, End::Aligned { is_seam: false, .. }))
    }
}
