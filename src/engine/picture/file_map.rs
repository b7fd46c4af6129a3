//! A range of the file cut into equal stretches, each knowing of all that lies in it, however
//! small.

use dumpview_formats::{ArrayId, ByteRange, Kind, Layout, Owner, Severity};

use super::Damage;
use crate::work::Control;

/// Zeros are looked for by reading only when the map covers no more than this.
const READ_LIMIT: u64 = 32 << 20;
/// A run of zeros is at least this long, or else fills a whole stretch.
const ZERO_RUN: usize = 4096;

/// What lies in one stretch of the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapStretch {
    /// Its bytes.
    pub range: ByteRange,
    /// The block that has the most of its bytes among blocks.
    pub block: Option<(ArrayId, usize)>,
    /// How many of its bytes are in blocks.
    pub data: u64,
    /// How many are headers and indexes.
    pub metadata: u64,
    /// The first bytes that nothing claims.
    pub gap: Option<ByteRange>,
    /// The first bytes that two blocks claim.
    pub overlap: Option<ByteRange>,
    /// Whether a run of zeros or a hole lies in it.
    pub zeros: bool,
    /// Whether it reaches past the end of the file.
    pub missing: bool,
    /// The worst finding in it.
    pub severity: Option<Severity>,
    largest_share: u64,
}

/// Stretches that follow each other.
pub struct FileMap {
    /// The bytes of them all.
    pub range: ByteRange,
    /// The bytes of each; the last may have fewer.
    pub size: u64,
    /// The stretches, none of them empty.
    pub stretches: Vec<MapStretch>,
}

impl FileMap {
    /// Cuts a range into stretches of `size` bytes. This reads nothing.
    pub fn new(layout: &Layout, damage: &Damage, range: ByteRange, size: u64) -> Self {
        let count = range.len().div_ceil(size);
        let stretch = |number| {
            let range = ByteRange::at(range.start + number * size, size).clipped_to(range.end);
            let missing = !layout.source.holds(range);
            MapStretch { range, missing, severity: damage.worst(range), ..MapStretch::default() }
        };
        let mut map = FileMap { range, size, stretches: (0..count).map(stretch).collect() };
        let mut blocks_reach = 0;
        for span in layout.byte_map().overlapping(range) {
            map.visit(span.range, |stretch, shared| match span.owner {
                Owner::Structure(Kind::Gap) => stretch.gap = stretch.gap.or(Some(shared)),
                Owner::Structure(Kind::Padding) => {}
                Owner::Structure(_) => {
                    stretch.metadata = stretch.metadata.saturating_add(shared.len())
                }
                Owner::Block { .. } => {
                    stretch.data = stretch.data.saturating_add(shared.len());
                    if shared.len() > stretch.largest_share {
                        (stretch.block, stretch.largest_share) = (span.block(), shared.len());
                    }
                }
            });
            if span.block().is_some() {
                let twice = ByteRange::new(span.range.start, span.range.end.min(blocks_reach));
                map.visit(twice, |stretch, shared| {
                    stretch.overlap = stretch.overlap.or(Some(shared))
                });
                blocks_reach = blocks_reach.max(span.range.end);
            }
        }
        map
    }

    /// The position of the stretch that holds a byte, or of the nearest one.
    pub fn position_of(&self, offset: u64) -> usize {
        let position = offset.saturating_sub(self.range.start) / self.size;
        (position as usize).min(self.stretches.len().saturating_sub(1))
    }

    /// Marks a run of zeros.
    pub fn mark_zeros(&mut self, run: ByteRange) {
        self.visit(run, |stretch, _| stretch.zeros = true);
    }

    /// Marks the holes that the file system reports and, if the range is small, the runs of
    /// zeros that reading it shows.
    pub fn find_zeros(&mut self, layout: &Layout, control: &Control) -> Option<()> {
        let (source, present) = (&layout.source, layout.source.clip(self.range));
        let mut from = present.start;
        while let Some(hole) = source.next_hole(from).filter(|hole| hole.start < present.end) {
            self.mark_zeros(hole);
            from = self.stretches[self.position_of(hole.end.saturating_sub(1))]
                .range
                .end
                .max(hole.end);
            control.proceed().ok()?;
        }
        if present.len() <= READ_LIMIT
            && let Ok(bytes) = source.read_vec(present)
        {
            let shortest = (bytes.len() / self.stretches.len().max(1) * 2).clamp(64, ZERO_RUN);
            let mut start = present.start;
            for run in bytes.split(|&byte| byte != 0) {
                if run.len() >= shortest {
                    self.mark_zeros(ByteRange::at(start, run.len() as u64));
                }
                start += run.len() as u64 + 1;
            }
        }
        Some(())
    }

    fn visit(&mut self, range: ByteRange, mut visit: impl FnMut(&mut MapStretch, ByteRange)) {
        if range.is_empty() {
            return;
        }
        let first = self.position_of(range.start);
        for stretch in self.stretches.iter_mut().skip(first) {
            let Some(shared) = stretch.range.intersection(range) else { break };
            visit(stretch, shared);
        }
    }
}
