//! Cutting a file into units of work, and those into reads.

use dumpview_formats::values::Piece;
use dumpview_formats::{Array, ArrayId, Block, ByteMap, ByteRange, Extents, Span, volume};
use serde::{Deserialize, Serialize};

use super::Goal;
use super::portion::Origin;

/// A read is about this long: it stays in the cache, and suits a parallel file system.
pub(super) const LARGEST_WINDOW: u64 = 1 << 20;
/// Small files get small windows, so that their compressed chunks still spread over threads.
const SMALLEST_WINDOW: u64 = 16 << 10;
const WINDOWS_OF_A_SMALL_FILE: u64 = 256;
/// Tiles grow with the file instead, which keeps the memory of a scan bounded.
const MAX_TILES: u64 = 1 << 16;

/// A unit of work: all that begins within a stretch of the file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tile {
    /// The stretch.
    pub range: ByteRange,
    /// How many of its bytes are to be scanned.
    pub bytes: u64,
    /// The rank that wrote its first block, if known.
    pub writer: Option<u32>,
}

/// One read, and the shares of blocks that it brings.
pub struct Step {
    /// The bytes to read.
    pub read: ByteRange,
    /// The window, if its bytes are to be hashed.
    pub(super) hashed: Option<ByteRange>,
    pub(super) shares: Vec<Share>,
}

/// The whole units of a block that begin within one window.
pub(super) struct Share {
    /// Where the array is among those of the scan, which in a portion is not at its id.
    pub held_at: usize,
    pub array: ArrayId,
    pub position: usize,
    pub block: Block,
    pub bytes: ByteRange,
}

pub(super) struct Tiling {
    blocks: ByteMap,
    extents: Extents,
    window: u64,
    every_byte: bool,
    tiles: Vec<Tile>,
    /// Only in a portion: one for each of its arrays.
    origins: Vec<Origin>,
}

impl Tiling {
    pub(super) fn new(arrays: &[Array], goal: &Goal, extents: Extents) -> Self {
        let file_size = extents.size();
        let blocks = ByteMap::of_blocks(arrays, goal.arrays.iter().copied());
        let window = (file_size / WINDOWS_OF_A_SMALL_FILE).next_power_of_two();
        let window =
            window.clamp(SMALLEST_WINDOW, LARGEST_WINDOW).max(goal.digest_span.unwrap_or(0));
        let every_byte = goal.digest_span.is_some();
        let tile_size = window * file_size.div_ceil(window * MAX_TILES).max(1);
        let tile_at = |range: ByteRange| {
            let first = blocks.overlapping(range).next().and_then(Span::block);
            let writer = first.and_then(|(array, position)| arrays[array].block(position).writer);
            let shared =
                blocks.overlapping(range).filter_map(|span| span.range.intersection(range));
            let bytes = if every_byte { range.len() } else { shared.map(ByteRange::len).sum() };
            (bytes > 0).then_some(Tile { range, bytes: bytes.min(range.len()), writer })
        };
        let tiles = extents.pieces(tile_size).filter_map(tile_at).collect();
        Tiling { blocks, extents, window, every_byte, tiles, origins: Vec::new() }
    }

    /// Has its shares name their arrays and blocks as the whole scan does.
    pub(super) fn renumber(&mut self, origins: Vec<Origin>) {
        self.origins = origins;
    }

    pub(super) fn extents(&self) -> &Extents {
        &self.extents
    }

    pub(super) fn blocks(&self) -> &ByteMap {
        &self.blocks
    }

    pub(super) fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    pub(super) fn steps(&self, arrays: &[Array], tile: &Tile) -> impl Iterator<Item = Step> {
        tile.range.indices().step_by(self.window as usize).filter_map(move |start| {
            let window = self.extents.clip(ByteRange::at(start as u64, self.window));
            let spans = self.blocks.overlapping(window);
            let shares: Vec<Share> =
                spans.filter_map(|span| self.share(arrays, span, window)).collect();
            let hashed = self.every_byte.then_some(window);
            let read =
                shares.iter().map(|share| share.bytes).chain(hashed).reduce(ByteRange::hull)?;
            Some(Step { read, hashed, shares })
        })
    }

    fn share(&self, arrays: &[Array], span: &Span, window: ByteRange) -> Option<Share> {
        let (held_at, position) = span.block()?;
        let block = arrays[held_at].block(position);
        let element = arrays[held_at].element.size();
        let in_whole = |origin: &Origin| (origin.array, origin.positions[position] as usize);
        let (array, position) = self.origins.get(held_at).map_or((held_at, position), in_whole);
        let (unit, smallest) = match block.filtered {
            true => (span.range.len(), span.range.len()),
            false => (unit_of(&block, element), element),
        };
        let origin = span.range.start;
        let next_unit =
            |offset: u64| offset.saturating_sub(origin).div_ceil(unit).saturating_mul(unit);
        // A cut file can end within a row, whose whole elements still count.
        let present = self.extents.clip(span.range).len() / smallest * smallest;
        let (first, last) = (next_unit(window.start), next_unit(window.end).min(present));
        let bytes = ByteRange::new(origin.saturating_add(first), origin + last);
        (!block.lost && !bytes.is_empty()).then_some(Share {
            held_at,
            array,
            position,
            block,
            bytes,
        })
    }
}

/// The bytes that are never split between pieces: a row, or an element if rows are long.
pub(super) fn unit_of(block: &Block, element_size: u64) -> u64 {
    let row = volume(block.stored_shape.get(1..).unwrap_or_default()).saturating_mul(element_size);
    if (1..=Piece::WHOLE_ROW_LIMIT).contains(&row) { row } else { element_size }
}
