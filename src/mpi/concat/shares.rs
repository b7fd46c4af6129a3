//! Telling each rank where its values lie, so that no input is parsed twice.

use std::collections::HashMap;
use std::ops::Range;

use dumpview_formats::{Array, Chunk, Chunks, Storage, volume};
use serde::{Deserialize, Serialize};

use super::division::Run;
use super::row_map::RowMap;
use super::survey::Holdings;
use crate::world::World;

/// The arrays that one rank reads. Chunks that it has no use for are left out of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Shares {
    /// By column and input.
    pub arrays: HashMap<(usize, usize), Array>,
    /// The events of each input that keys are computed for.
    pub spills: HashMap<usize, Array>,
}

/// Gives out what this rank has surveyed, and returns its own shares.
pub fn exchange(world: World, holdings: Vec<Holdings>, row_map: &RowMap, runs: &[Run]) -> Shares {
    let mut outgoing: Vec<Shares> = (0..world.size()).map(|_| Shares::default()).collect();
    for Holdings { input, arrays, spill } in holdings {
        for (position, mut array) in arrays {
            let column = &row_map.columns[position];
            let given = row_map.rows_from(column, input);
            let first = runs.partition_point(|run| run.column < position);
            let stored = take_chunks(&mut array);
            // A rank has at most one run of a column.
            for run in runs[first..].iter().take_while(|run| run.column == position) {
                let wanted = column.rows_of(run.pieces.clone());
                let (start, end) = (wanted.start.max(given.start), wanted.end.min(given.end));
                if start >= end {
                    continue;
                }
                let shares = &mut outgoing[run.rank];
                let rows = start - given.start..end - given.start;
                shares.arrays.insert((position, input), with_chunks(&array, &stored, rows));
                if let Some(spill) = spill.as_ref().filter(|_| column.model.is_key()) {
                    shares.spills.entry(input).or_insert_with(|| spill.clone());
                }
            }
        }
    }
    let mut mine = Shares::default();
    for shares in world.exchange(outgoing) {
        mine.arrays.extend(shares.arrays);
        mine.spills.extend(shares.spills);
    }
    mine
}

fn take_chunks(array: &mut Array) -> Vec<Chunk> {
    match &mut array.storage {
        Storage::Chunked(chunks) => std::mem::take(&mut chunks.stored),
        _ => Vec::new(),
    }
}

fn with_chunks(bare: &Array, stored: &[Chunk], rows: Range<u64>) -> Array {
    let mut array = bare.clone();
    if let Storage::Chunked(chunks) = &mut array.storage {
        chunks.stored = stored[positions_in(rows, chunks, &bare.shape, stored)].to_vec();
    }
    array
}

/// The positions of the stored chunks that reach into these rows.
pub fn positions_in(
    rows: Range<u64>,
    chunks: &Chunks,
    shape: &[u64],
    stored: &[Chunk],
) -> Range<usize> {
    let across = volume(&chunks.grid(shape)[1..]);
    let position =
        |band: u64| stored.partition_point(|chunk| chunk.number < band.saturating_mul(across));
    position(rows.start / chunks.shape[0])..position(rows.end.div_ceil(chunks.shape[0]))
}
