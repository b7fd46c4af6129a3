//! Dividing the pieces of the output among ranks. Each piece has one owner.

use std::ops::Range;

use super::row_map::RowMap;

/// From this many ranks on, rank 0 does nothing but store what the others send.
const RANKS_FOR_A_STORER: usize = 8;
/// How many times quicker it is to verify a chunk than to compress it.
const PASSING_GAIN: u128 = 8;
/// What a piece costs however small it is, in bytes' worth.
const PIECE_COST: u128 = 32 << 10;

/// Consecutive pieces of a column, and their owner.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub column: usize,
    pub pieces: Range<u64>,
    pub rank: usize,
}

/// The runs of all ranks, by column and then by piece.
pub fn divide(row_map: &RowMap, inputs: usize, strategy: u8, ranks: usize) -> Vec<Run> {
    let packers = usize::from(ranks >= RANKS_FOR_A_STORER)..ranks;
    let mut runs = match strategy {
        1 => by_dataset(row_map.columns.iter().map(|column| column.pieces()), packers.len()),
        _ => by_cost(|| in_file_order(row_map, inputs), packers.len()),
    };
    runs.iter_mut().for_each(|run| run.rank += packers.start);
    runs.sort_by_key(|run| (run.column, run.pieces.start));
    runs.dedup_by(|next, run| {
        let continues = (run.column, run.rank) == (next.column, next.rank);
        if continues {
            run.pieces.end = next.pieces.end;
        }
        continues
    });
    runs
}

/// Each rank gets an even part of each column. The odd pieces go round.
fn by_dataset(counts: impl Iterator<Item = u64>, ranks: usize) -> Vec<Run> {
    let (mut runs, mut first, shares) = (Vec::new(), 0, ranks as u64);
    for (column, count) in counts.enumerate() {
        let bound = |share: u64| share * (count / shares) + share.min(count % shares);
        runs.extend((0..shares.min(count)).map(|share| {
            let rank = ((first + share) % shares) as usize;
            Run { column, pieces: bound(share)..bound(share + 1), rank }
        }));
        first = (first + count) % shares;
    }
    runs
}

/// A column, some of its pieces, and the cost of each.
type CostedRun = (usize, Range<u64>, u128);

/// The pieces that begin in each input in turn.
fn in_file_order(row_map: &RowMap, inputs: usize) -> impl Iterator<Item = CostedRun> {
    let columns = row_map.columns.iter().enumerate().filter(|(_, column)| column.pieces() > 0);
    let pairs = itertools::iproduct!(0..inputs, columns.collect::<Vec<_>>());
    pairs.filter_map(|(input, (position, column))| {
        let rows = row_map.rows_from(column, input);
        let pieces = Some(column.pieces_from(rows.clone())).filter(|pieces| !pieces.is_empty())?;
        let bytes = u128::from(column.bytes() / column.pieces());
        // The other inputs are taken to be stored as the first is.
        let passes = !column.model.is_key() && column.lines_up(&column.model.stored, rows.start);
        let passes = passes && rows.end - rows.start >= column.piece[0];
        Some((position, pieces, PIECE_COST + if passes { bytes / PASSING_GAIN } else { bytes }))
    })
}

/// Cuts a sequence of pieces into one part per rank, all of about the same cost.
fn by_cost<S: Iterator<Item = CostedRun>>(stretches: impl Fn() -> S, ranks: usize) -> Vec<Run> {
    let count = |pieces: &Range<u64>| u128::from(pieces.end - pieces.start);
    let total: u128 = stretches().map(|(_, pieces, cost)| count(&pieces) * cost).sum();
    let (quota, mut spent, mut runs) = (total.div_ceil(ranks as u128), 0, Vec::new());
    for (column, mut pieces, cost) in stretches() {
        while !pieces.is_empty() {
            let rank = spent / quota;
            let taken = ((rank + 1) * quota - spent).div_ceil(cost).min(count(&pieces));
            let end = pieces.start + taken as u64;
            runs.push(Run { column, pieces: pieces.start..end, rank: rank as usize });
            (pieces.start, spent) = (end, spent + taken * cost);
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_piece_has_one_owner_and_the_loads_are_even() {
        let counts = [0, 1, 1, 17, 2, 0, 100, 1, 5];
        let stretches = || counts.iter().enumerate().map(|(column, &count)| (column, 0..count, 10));
        let all = stretches()
            .flat_map(|(column, pieces, _)| pieces.map(move |at| (column, at)))
            .collect_vec();
        for ranks in [1, 2, 3, 5, 64, 200] {
            for runs in [by_dataset(counts.into_iter(), ranks), by_cost(stretches, ranks)] {
                let owned = runs
                    .iter()
                    .flat_map(|run| run.pieces.clone().map(|at| (run.column, at, run.rank)));
                assert_eq!(owned.clone().map(|(column, at, _)| (column, at)).collect_vec(), all);
                for (rank, load) in owned.counts_by(|(.., rank)| rank) {
                    assert!(rank < ranks && load <= all.len().div_ceil(ranks), "{runs:?}");
                }
            }
        }
    }
}
