//! Evidence that bytes are not what their writer meant, although they read as numbers.
//!
//! No format here checksums its data. So each kind of evidence takes notes during the scan, and then
//! weighs them against the rest of the array and the previous checkpoint. Healthy files look odd in
//! many ways, so nothing is reported unless something speaks against it.

mod absurd;
mod alignment;
mod copies;
mod foreign;
mod grain;
mod moved_rows;
mod predecessor;
mod sampling;
mod zeros;

use dumpview_formats::values::Piece;
use dumpview_formats::{
    Array, ArrayId, Block, ByteMap, ByteRange, Code, Finding, Findings, IndexBox, Layout,
    PAGE_SLACK, text,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::work::Threads;
use grain::Grain;
pub(crate) use predecessor::{Predecessor, Previous, without_numbers};

/// The notes of one kind of evidence on a stretch of a file. They travel between ranks, and must
/// not grow with the bulk data.
pub(crate) trait Evidence: Default {
    /// Looks at bytes as they are stored.
    fn see_stored(&mut self, _stored: &Stored) {}

    /// Looks at decoded values.
    fn see_values(&mut self, _piece: &Piece) {}

    /// Adds the notes on what follows in the file.
    fn append(&mut self, next: Self);

    /// What holds whatever the rest of the file is like, to show while the scan is running.
    fn so_far(&self) -> Self {
        Self::default()
    }

    /// Weighs the notes on the whole file.
    fn report(self, case: &Case, findings: &mut Findings);
}

/// Consecutive bytes of one block.
pub(crate) struct Stored<'a> {
    pub array_id: ArrayId,
    pub array: &'a Array,
    pub block: &'a Block,
    pub range: ByteRange,
    pub bytes: &'a [u8],
    /// False if they are known to be numbers of which none is zero.
    pub may_have_zeros: bool,
    pub file_size: u64,
}

impl Stored<'_> {
    /// How far into a page the probes lie: clear of the boundaries at which reads and arrays begin.
    const PROBE_AT: u64 = 1024;

    /// `N` bytes after every multiple of `step` in the file, each with its position.
    fn probes<const N: usize>(&self, step: u64) -> impl Iterator<Item = (u64, &[u8; N])> {
        let first = self.range.start.saturating_sub(Self::PROBE_AT).next_multiple_of(step);
        (first + Self::PROBE_AT..).step_by(step as usize).map_while(|at| {
            Some((at, self.bytes.get((at - self.range.start) as usize..)?.first_chunk()?))
        })
    }
}

macro_rules! kinds_of_evidence {
    ($($name:ident: $kind:ty,)+) => {
        /// The notes of all kinds.
        #[derive(Clone, Default, Serialize, Deserialize)]
        pub(crate) struct Notes {
            $($name: $kind,)+
        }

        impl Evidence for Notes {
            fn see_stored(&mut self, stored: &Stored) {
                $(self.$name.see_stored(stored);)+
            }

            fn see_values(&mut self, piece: &Piece) {
                $(self.$name.see_values(piece);)+
            }

            fn append(&mut self, next: Self) {
                $(self.$name.append(next.$name);)+
            }

            fn so_far(&self) -> Self {
                Notes { $($name: self.$name.so_far(),)+ }
            }

            fn report(self, case: &Case, findings: &mut Findings) {
                $(self.$name.report(case, findings);)+
            }
        }
    };
}

// Each leaves alone the bytes that an earlier one has explained.
kinds_of_evidence! {
    zeros: zeros::Zeros,
    stale: copies::Stale,
    repeated: copies::Repeated,
    foreign: foreign::Foreign,
    absurd: absurd::Absurd,
}

impl Notes {
    /// The longest runs of zeros of each array, harmless ones too.
    pub fn zero_runs(&self) -> Vec<ByteRange> {
        self.zeros.longest_runs()
    }
}

/// What the notes on a file are weighed against.
pub(crate) struct Case<'a> {
    pub layout: &'a Layout,
    /// The blocks that were scanned.
    pub blocks: &'a ByteMap,
    pub previous: &'a dyn Previous,
    pub threads: &'a Threads,
}

impl Case<'_> {
    /// The array and the position of the block that holds a byte.
    fn owner(&self, offset: u64) -> Option<(ArrayId, usize)> {
        self.blocks.at(offset)?.block()
    }

    /// The blocks that have bytes in a place, with their arrays and their positions there.
    fn blocks_in(&self, place: ByteRange) -> impl Iterator<Item = (ArrayId, usize, Block)> {
        let spans = self.blocks.overlapping(place).filter_map(|span| span.block());
        spans
            .map(|(id, position)| (id, position, self.layout.arrays[id].block(position)))
            .filter(|(_, _, block)| !block.lost)
    }

    /// Up to so many bytes of the values that the previous checkpoint has from the same index on.
    fn values_before(&self, offset: u64, most_bytes: u64) -> Option<Vec<u8>> {
        let (id, _, block) = self.blocks_in(ByteRange::at(offset, 1)).next()?;
        let size = self.layout.arrays[id].element.size();
        let index = block.region.index_at(block.element_at(offset, size)?);
        let slabs = self.previous.open()?.values_at(id, &index, most_bytes.div_ceil(size))?;
        Some(slabs.into_iter().flat_map(|slab| slab.bytes).collect())
    }

    /// Whether another of these stretches has the same layers of the neighbouring chunk. A feature
    /// of the data spans the domain, but lost storage knows nothing of what lies beside a chunk.
    fn goes_on_sideways(&self, stretch: ByteRange, others: &[ByteRange]) -> bool {
        let inside = stretch.start + PAGE_SLACK;
        self.blocks_in(ByteRange::at(inside, 1)).any(|(id, _, block)| {
            let array = &self.layout.arrays[id];
            let beside = Grain::of(array).byte_beside(array, &block, inside);
            beside
                .is_some_and(|at| !stretch.contains(at) && others.iter().any(|it| it.contains(at)))
        })
    }

    /// Whether an array is a code's boxes and variables, one after another in a list.
    fn is_of_flat_boxes(&self, id: ArrayId) -> bool {
        Grain::of(&self.layout.arrays[id]).is_list()
            && self.layout.parsed.mesh().is_some_and(|mesh| mesh.array(id).is_some())
    }

    fn paths(&self, places: &[ByteRange]) -> Vec<String> {
        let ids = places.iter().flat_map(|&place| self.blocks_in(place)).map(|(id, ..)| id);
        ids.unique().map(|id| self.layout.arrays[id].path.clone()).collect()
    }

    /// "4.0 KiB of /rho".
    fn amount(&self, places: &[ByteRange]) -> String {
        let size = text::size(places.iter().map(|place| place.len()).sum());
        format!("{size} of {}", text::some_of(self.paths(places), 4))
    }

    /// A finding on some places, of which there must be one. `fault` completes their amount.
    fn finding(&self, code: &'static Code, places: &[ByteRange], fault: &str) -> Finding {
        let mut message = self.amount(places);
        if places.len() > 1 {
            message += &format!(", in {} places,", text::count(places.len()));
        }
        Finding::new(code, places[0], format!("{message} {fault}"))
            .at_spots(places.iter().copied())
            .hitting(self.paths(places))
            .losing(format!("probably {}", self.rows(places)))
    }

    /// Names the rows that lie in some places.
    fn rows(&self, places: &[ByteRange]) -> String {
        let parts = places.iter().flat_map(|&place| {
            self.blocks_in(place).flat_map(move |(id, _, block)| {
                let size = self.layout.arrays[id].element.size();
                let mut boxes = grain::boxes_within(&block, place, size);
                // The ends of rows that are cut would only crowd the list.
                let largest = boxes.iter().map(IndexBox::volume).max().unwrap_or(0);
                boxes.retain(|part| part.volume() >= largest / 16);
                boxes.extend(boxes.is_empty().then(|| block.region.clone()));
                boxes.into_iter().map(move |part| self.name(id, &part))
            })
        });
        text::some_of(parts, 4)
    }

    /// A box of an array in the code's terms: `/vxyz[10:20, 0:3] of patch 5 (rank 2)`.
    fn name(&self, id: ArrayId, region: &IndexBox) -> String {
        let array = &self.layout.arrays[id];
        let ends = [0, region.volume().saturating_sub(1)].map(|at| region.index_at(at));
        let blocks = ends.clone().map(|index| array.block_holding(&index));
        let owner = self.layout.name_boxes(id, [ends]).or_else(|| match blocks {
            [Some(first), Some(last)]
                if first == last && (array.partition().is_some() || array.boxes().is_some()) =>
            {
                Some(array.block_name(&array.block(first)))
            }
            _ => None,
        });
        let owner = owner.map(|owner| format!(" of {owner}")).unwrap_or_default();
        format!("{}{region}{owner}", array.path)
    }
}

/// Whether a finding already tells that most of these bytes are lost.
fn is_explained(place: ByteRange, findings: &Findings) -> bool {
    let losses = findings.list().iter().filter(|finding| finding.tells_of_loss());
    let mut shared = losses.flat_map(Finding::places).filter_map(|told| told.intersection(place));
    shared.any(|shared| 2 * shared.len() >= place.len())
}
