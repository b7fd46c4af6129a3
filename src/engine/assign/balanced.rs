//! The balanced method: the stored bytes, laid end to end in file order, are cut into one run for
//! each reader, so that the longest run is as short as the places that allow a cut permit.

use dumpview_formats::volume;
use itertools::Itertools;

use super::{AssignError, Chunk, Team};

/// A row is divided only if it is longer than this, and than this fraction of an even share.
const SHORT_ROW: u64 = 4096;
const COARSEST_FRACTION: u128 = 128;

/// A chunk's place in the line of all bytes.
struct PlacedChunk {
    chunk: usize,
    start: u128,
    end: u128,
    /// It can be cut at multiples of this from its start, which its length is one of.
    grain: u128,
}

struct Line {
    placed: Vec<PlacedChunk>,
    len: u128,
}

pub fn divide(chunks: &[usize], team: &mut Team) -> Result<(), AssignError> {
    let table = team.table;
    let line = Line::new(&table.chunks, chunks, team.size());
    let ends = line.ends_of_runs(team.size());
    let mut reader = 0;
    for placed in &line.placed {
        let whole = &table.chunks[placed.chunk].region;
        let mut at = placed.start;
        loop {
            while ends[reader] <= at && ends[reader] < line.len {
                reader += 1;
            }
            let end = ends[reader].min(placed.end);
            if (at, end) == (placed.start, placed.end) {
                team.give_whole(reader, placed.chunk)?;
            } else {
                let element_size = (placed.end - placed.start) / u128::from(whole.volume());
                let element = |place: u128| ((place - placed.start) / element_size) as u64;
                let mut boxes = whole.boxes_of(element(at)..element(end));
                boxes.try_for_each(|region| team.give(reader, placed.chunk, region))?;
            }
            at = end;
            if at == placed.end {
                break;
            }
        }
    }
    Ok(())
}

/// The bytes of the largest sub-array that is fine enough for shares of this size.
fn grain(chunk: &Chunk, even_share: u128) -> u64 {
    let (bytes, elements) = (chunk.bytes.len(), chunk.region.volume());
    if !chunk.is_plain || bytes == 0 || !bytes.is_multiple_of(elements) {
        return bytes.max(1);
    }
    let (extent, element_size) = (&chunk.region.extent, bytes / elements);
    let fine = (even_share / COARSEST_FRACTION).max(SHORT_ROW.into());
    let mut sizes = (1..extent.len()).map(|axis| volume(&extent[axis..]) * element_size);
    sizes.find(|size| u128::from(*size) <= fine).unwrap_or(element_size)
}

impl Line {
    fn new(table: &[Chunk], chunks: &[usize], readers: usize) -> Self {
        let size_of = |chunk: usize| u128::from(table[chunk].bytes.len());
        let len: u128 = chunks.iter().copied().map(size_of).sum();
        let in_file_order = chunks.iter().map(|&chunk| (table[chunk].bytes.start, chunk));
        let mut end = 0;
        let placed = in_file_order.sorted_unstable().map(|(_, chunk)| {
            let start = end;
            end += size_of(chunk);
            PlacedChunk {
                chunk,
                start,
                end,
                grain: grain(&table[chunk], len / readers as u128).into(),
            }
        });
        Line { placed: placed.collect(), len }
    }

    /// The nearest places that allow a cut, at or before and at or after `place`.
    fn cuts_around(&self, place: u128) -> (u128, u128) {
        let holder = self.placed.partition_point(|placed| placed.end <= place);
        let Some(placed) = self.placed.get(holder) else { return (self.len, self.len) };
        let before = place - (place - placed.start) % placed.grain;
        (before, if before == place { place } else { before + placed.grain })
    }

    /// Whether the readers get to the end if none takes more than `longest`.
    fn is_covered_by(&self, readers: usize, longest: u128) -> bool {
        let mut at = 0;
        for _ in 0..readers {
            match self.cuts_around(at + longest).0 {
                next if next == at => break,
                next => at = next,
            }
        }
        at == self.len
    }

    /// The least that the longest run can be.
    fn longest_run(&self, readers: usize) -> u128 {
        let coarsest = self.placed.iter().map(|placed| placed.grain).max().unwrap_or(0);
        let mut low = self.len.div_ceil(readers as u128);
        let mut high = low + coarsest;
        while low < high {
            let middle = low.midpoint(high);
            if self.is_covered_by(readers, middle) { high = middle } else { low = middle + 1 }
        }
        low
    }

    /// Where each reader stops: as near to an even share of what is left as the longest run allows.
    fn ends_of_runs(&self, readers: usize) -> Vec<u128> {
        let longest = self.longest_run(readers);
        // First the earliest that each may stop, for those after it to manage the rest.
        let mut ends = vec![self.len; readers];
        for reader in (1..readers).rev() {
            ends[reader - 1] = self.cuts_around(ends[reader].saturating_sub(longest)).1;
        }
        let mut at = 0;
        for (reader, end) in ends.iter_mut().enumerate() {
            let even = at + (self.len - at).div_ceil((readers - reader) as u128);
            let (before, after) = self.cuts_around(even);
            let nearest = if before > at && even - before < after - even { before } else { after };
            at = nearest.max(*end).min(self.cuts_around(at + longest).0);
            *end = at;
        }
        ends
    }
}
