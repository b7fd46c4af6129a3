//! What is learnt from the velocity blocks as they pass: bad ids, and each cell's sum.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::id_set::IdSet;
use super::{Rule, Seen};
use crate::values::{Piece, Scalar, Unaligned, Values, vectorised};
use crate::vlsv::vlasiator::population::{BlockIndex, Population};
use crate::with_values;

/// The most blocks of one cell among which repeats are looked for.
pub const MOST_PER_CELL: u64 = 1 << 22;
const LANES: usize = 32;
/// Values that are summed in their own precision before the sum goes on in doubles.
const RUN: usize = 32 * LANES;

/// The positions in the whole array of the values of a piece.
fn positions(piece: &Piece) -> Range<u64> {
    let first = piece.block.region.start[0] * piece.array.row_len() + piece.first;
    first..first + piece.values.len() as u64
}

pub fn inspect_ids(population: &Population, piece: &Piece, seen: &mut Seen) {
    let limit = population.id_limit.unwrap_or(u64::MAX);
    let valid = 0.0..limit as f64;
    if piece.stats.bounds().is_some_and(|(min, max)| !valid.contains(&min) || !valid.contains(&max))
    {
        seen.breaches.flag_where(Rule::BlockOutside, piece, |_, id| !valid.contains(&id));
    }
    find_repeats(population, limit, piece, seen);
}

fn find_repeats(population: &Population, limit: u64, piece: &Piece, seen: &mut Seen) -> Option<()> {
    let (table, source, here) = (population.ids?, piece.reader.source, positions(piece));
    let mut present = IdSet::new(limit, here.end - here.start);
    let mut ids = Vec::new();
    for (_, rows) in population.index.as_ref()?.cells_in(source, here.clone()) {
        if rows.end - rows.start > MOST_PER_CELL {
            seen.oversized = Some(piece.array_id);
            continue;
        }
        // A cell that began in an earlier piece is read again from its start.
        let earlier = table.integers(source, rows.start.min(here.start)..here.start)?;
        earlier.iter().filter(|&&id| id < limit).for_each(|&id| _ = present.insert(id));
        let own = within(&rows, &here);
        ids.clear();
        with_values!(piece.values, slice => {
            ids.extend(slice[own.clone()].iter().map(|id| id.get().to_i128() as u64));
        });
        for (position, &id) in own.zip(&ids) {
            if id < limit && !present.insert(id) {
                seen.breaches.flag(Rule::BlockRepeated, piece, position);
            }
        }
        present.clear(earlier.iter().chain(&ids).copied().filter(|&id| id < limit));
    }
    Some(())
}

/// The part of `wanted` that lies in `held`, counted from the start of `held`.
fn within(wanted: &Range<u64>, held: &Range<u64>) -> Range<usize> {
    let position = |at: u64| (at.clamp(held.start, held.end) - held.start) as usize;
    position(wanted.start)..position(wanted.end)
}

/// The sum of the phase-space density in each of some consecutive cells.
#[derive(Default, Serialize, Deserialize)]
pub struct CellSums {
    first_cell: u64,
    sums: Vec<f32>,
    /// How many values went into them.
    pub values: u64,
}

impl CellSums {
    pub fn of(&self, cell: u64) -> f64 {
        let position = cell.wrapping_sub(self.first_cell) as usize;
        self.sums.get(position).map_or(0.0, |&sum| sum.into())
    }

    pub fn add(&mut self, index: &BlockIndex, piece: &Piece) {
        let (here, width) = (positions(piece), piece.array.row_len());
        let rows = here.start / width..here.end.div_ceil(width);
        for (cell, rows) in index.cells_in(piece.reader.source, rows) {
            let own = within(&(rows.start * width..rows.end * width), &here);
            let sum = match piece.values {
                Values::F32(slice) => sum(&slice[own]),
                Values::F64(slice) => sum(&slice[own]),
                values => own.map(|position| values.float(position)).sum(),
            };
            self.add_to(cell, sum as f32);
        }
        self.values += here.end - here.start;
    }

    pub fn merge(&mut self, next: CellSums) {
        (next.first_cell..).zip(next.sums).for_each(|(cell, sum)| self.add_to(cell, sum));
        self.values += next.values;
    }

    fn add_to(&mut self, cell: u64, sum: f32) {
        if self.sums.is_empty() {
            self.first_cell = cell;
        }
        let position = cell.saturating_sub(self.first_cell) as usize;
        if position >= self.sums.len() {
            self.sums.resize(position + 1, 0.0);
        }
        self.sums[position] += sum;
    }
}

/// Sums in a fixed number of lanes, so every machine gives the same bits.
fn sum<T: Scalar + std::ops::AddAssign>(values: &[Unaligned<T>]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let (mut totals, mut rest_total) = ([0.0; LANES], 0.0);
            for run in values.chunks(RUN) {
                let (rows, rest) = run.as_chunks::<LANES>();
                let mut lanes = [T::default(); LANES];
                for row in rows {
                    for lane in 0..LANES {
                        lanes[lane] += row[lane].get();
                    }
                }
                for lane in 0..LANES {
                    totals[lane] += lanes[lane].to_f64();
                }
                rest.iter().for_each(|value| rest_total += value.get().to_f64());
            }
            totals.iter().sum::<f64>() + rest_total
        },
    )
}
