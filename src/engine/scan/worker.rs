//! Turning the bytes of one read into pieces, and folding those into a tally.

use dumpview_formats::codec::{DecodeError, Decoder};
use dumpview_formats::values::{Piece, Reader, Scratch, Stats, Values};
use dumpview_formats::{Block, ByteRange, Source, ravel, unravel, volume};

use super::tiling::{Share, unit_of};
use super::{Scan, Step, Tally, Tile, non_finite, required};
use crate::evidence::{Evidence, Stored};
use crate::work::contain;

/// Rules pass over a piece again after its statistics are taken, so it should stay in the cache.
const PIECE_BYTES: u64 = 256 << 10;

/// Scans tiles one after another, reusing its buffers.
pub struct Worker<'a> {
    buffer: Vec<u8>,
    decoder: Decoder,
    within_edge: Vec<u8>,
    folder: PieceFolder<'a>,
}

struct PieceFolder<'a> {
    scan: &'a Scan,
    reader: Reader<'a>,
    scratch: Scratch,
}

impl<'a> Worker<'a> {
    pub(super) fn new(scan: &'a Scan, source: &'a Source) -> Self {
        let reader = Reader::new(source, &scan.readable).limited_to(&scan.consulted);
        let folder = PieceFolder { scan, reader, scratch: Scratch::default() };
        Worker { buffer: Vec::new(), decoder: Decoder::default(), within_edge: Vec::new(), folder }
    }

    /// Reads and scans a tile. A read that fails is skipped: the source remembers it.
    pub fn scan_tile(&mut self, tile: &Tile) -> Tally {
        let (scan, source) = (self.folder.scan, self.folder.reader.source);
        let mut tally = Tally::new(scan);
        let mut buffer = std::mem::take(&mut self.buffer);
        for step in scan.steps(tile) {
            if let Some(bytes) = read_aligned(source, step.read, &mut buffer) {
                self.scan_step(&step, bytes, &mut tally);
            }
        }
        self.buffer = buffer;
        tally
    }

    /// Scans one step of a tile, given the bytes of [`Step::read`].
    pub fn scan_step(&mut self, step: &Step, bytes: &[u8], tally: &mut Tally) {
        if let Err(panic) = contain(|| self.scan_shares(step, bytes, tally)) {
            tally.seen.panic.get_or_insert(panic);
        }
    }

    fn scan_shares(&mut self, step: &Step, bytes: &[u8], tally: &mut Tally) {
        let goal = &self.folder.scan.goal;
        if let Some((window, span)) = step.hashed.zip(goal.digest_span) {
            let spans = bytes[window.indices_from(step.read.start)].chunks(span as usize);
            let digests = spans.map(|span| *blake3::hash(span).as_bytes());
            tally.seen.digests.extend((window.start / span..).zip(digests));
        }
        for share in &step.shares {
            let stored = &bytes[share.bytes.indices_from(step.read.start)];
            if let Err(error) = self.scan_share(share, stored, tally) {
                tally.seen.failures.add(share.array, share.position, error);
            }
        }
    }

    fn scan_share(
        &mut self,
        share: &Share,
        stored: &[u8],
        tally: &mut Tally,
    ) -> Result<(), DecodeError> {
        let (array, block) = (&self.folder.scan.arrays[share.held_at], &share.block);
        let size = array.element.size();
        let expected = volume(&block.stored_shape).saturating_mul(size);
        let is_whole = block.region.extent == block.stored_shape;
        let is_as_stored = is_whole && !block.filtered && block.bytes.len() == expected;
        if !is_as_stored {
            self.folder.note(share, share.bytes.start, stored, true, tally);
        }
        let (first, elements) = if block.filtered {
            (0, self.decoder.decode(array.filters(), block.skipped_filters, stored, expected)?)
        } else if block.bytes.len() != expected {
            return Err(DecodeError::WrongSize { expected, found: block.bytes.len() });
        } else {
            ((share.bytes.start - block.bytes.start) / size, stored)
        };

        let piece_bytes = PIECE_BYTES.next_multiple_of(unit_of(block, size));
        let firsts = (first..).step_by((piece_bytes / size) as usize);
        for (bytes, first) in elements.chunks(piece_bytes as usize).zip(firsts) {
            if is_whole {
                let stats = self.folder.fold(share, first, bytes, tally);
                if is_as_stored {
                    // Only now are the bytes in the cache.
                    let may_have_zeros = stats.zeros > 0 || stats.count == 0;
                    let start = block.bytes.start + first * size;
                    self.folder.note(share, start, bytes, may_have_zeros, tally);
                }
            } else if let Some(first) =
                trim_to_edge(block, first, bytes, size, &mut self.within_edge)
            {
                self.folder.fold(share, first, &self.within_edge, tally);
            }
        }
        Ok(())
    }
}

/// Reads into the buffer at an address that is congruent to the file position: the kernel's copy
/// is far quicker when source and target are aligned alike.
pub(crate) fn read_aligned<'b>(
    source: &Source,
    range: ByteRange,
    buffer: &'b mut Vec<u8>,
) -> Option<&'b [u8]> {
    const LINE: usize = 64;
    let len = range.len() as usize;
    if buffer.len() < len + LINE {
        *buffer = source
            .buffer_for(ByteRange::at(range.start, range.len() + Piece::WHOLE_ROW_LIMIT))
            .ok()?;
    }
    let shift = (range.start as usize).wrapping_sub(buffer.as_ptr().addr()) % LINE;
    let bytes = &mut buffer[shift..shift + len];
    source.read_into(range.start, bytes).ok()?;
    Some(bytes)
}

/// Copies out the stored elements from `first` on that lie within the array, and returns the
/// number of the first of them in its block.
fn trim_to_edge(
    block: &Block,
    first: u64,
    mut stored: &[u8],
    size: u64,
    kept: &mut Vec<u8>,
) -> Option<u64> {
    let last_axis = block.region.extent.len().checked_sub(1)?;
    let (mut position, mut first_kept) = (first, None);
    kept.clear();
    while !stored.is_empty() {
        let index = unravel(position, &block.stored_shape);
        let line =
            (block.stored_shape[last_axis] - index[last_axis]).min(stored.len() as u64 / size);
        if index.iter().zip(&block.region.extent).all(|(at, extent)| at < extent) {
            let inside = line.min(block.region.extent[last_axis] - index[last_axis]);
            first_kept.get_or_insert_with(|| ravel(&index, &block.region.extent));
            kept.extend_from_slice(&stored[..(inside * size) as usize]);
        }
        (position, stored) = (position + line, &stored[(line * size) as usize..]);
    }
    first_kept
}

impl PieceFolder<'_> {
    /// Shows stored bytes of a share to the evidence.
    fn note(
        &self,
        share: &Share,
        start: u64,
        bytes: &[u8],
        may_have_zeros: bool,
        tally: &mut Tally,
    ) {
        if self.scan.goal.check {
            tally.seen.notes.see_stored(&Stored {
                array_id: share.array,
                array: &self.scan.arrays[share.held_at],
                block: &share.block,
                range: ByteRange::at(start, bytes.len() as u64),
                bytes,
                may_have_zeros,
                file_size: self.reader.source.size(),
            });
        }
    }

    fn fold(&mut self, share: &Share, first: u64, bytes: &[u8], tally: &mut Tally) -> Stats {
        let (scan, array) = (self.scan, &self.scan.arrays[share.held_at]);
        let number = array.element.number();
        let values =
            number.map_or(Values::U8(&[]), |number| Values::of(number, bytes, &mut self.scratch));
        let stats = Stats::of_array(array, values);
        let piece = Piece {
            array_id: share.array,
            array,
            block_position: share.position,
            block: &share.block,
            first,
            bytes,
            values,
            stats: &stats,
            reader: &self.reader,
        };
        if scan.goal.stats.is_some() {
            tally.add_stats(&piece, scan.goal.axes.get(&share.array).copied());
        }
        required::inspect(&scan.goal.tests, &piece, &mut tally.seen.required);
        if scan.goal.check {
            non_finite::inspect(&piece, &mut tally.seen.non_finite);
            tally.seen.notes.see_values(&piece);
            scan.rules.inspect_any(&piece, &mut tally.rules);
        }
        stats
    }
}
