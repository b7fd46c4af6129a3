//! Comparing wide rows that lie at different indices in the two files.

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{ArrayId, Dims, unravel};
use itertools::Itertools;

use super::counts::{Counts, Pair};
use super::pool::Pool;
use crate::work::{Control, WorkError};

const READ_BYTES: u64 = 256 << 10;
/// Skipping less than this costs more than reading it.
const SKIPPED_BYTES: u64 = 8 << 10;

/// A row of an array, and its position among those gathered.
type Wanted = (u64, usize);

/// The bytes of the longer row.
pub(super) fn row_bytes(pair: &Pair) -> u64 {
    pair.arrays()[0].row_len().saturating_mul(pair.element_size())
}

/// The index in each file of an element among matched rows, given the rows of each match.
pub(super) fn indices(pair: &Pair, position: usize, rows: impl Fn(usize) -> [u64; 2]) -> [Dims; 2] {
    let array = pair.arrays()[0];
    let row_len = array.row_len() as usize;
    let within = unravel((position % row_len) as u64, &array.shape[1..]);
    rows(position / row_len).map(|row| [row].into_iter().chain(within.clone()).collect())
}

/// Compares the matched rows of the pairs at these positions. A thread takes a window of matches
/// and fetches their rows from each file in one sweep, so that none is sought at random.
pub(super) fn compare(
    pool: &Pool,
    (pairs, chosen): (&[Pair], &[usize]),
    matches: &[[u64; 2]],
    totals: &mut [Counts],
) -> Result<(), WorkError> {
    let widest = chosen.iter().map(|&at| row_bytes(&pairs[at])).max().unwrap_or(0);
    let fitting = pool.window_bytes() / (widest + size_of::<Wanted>() as u64);
    let window = (fitting as usize).min(matches.len().div_ceil(pool.threads.count)).max(1);
    pool.run(matches.chunks(window), totals, |worker, matches| {
        let wanted = [0, 1].map(|side| {
            matches.iter().map(|rows| rows[side]).zip(0..).sorted_unstable().collect_vec()
        });
        for &at in chosen {
            let pair = &pairs[at];
            let [a, b] = [0, 1].map(|side| {
                let room = std::mem::take(&mut worker.buffers[side]);
                gather(&worker.readers[side], pair.ids[side], &wanted[side], room, pool.control())
            });
            let locate = |position| indices(pair, position, |nth| matches[nth]);
            let (a, b) = (a?, b?);
            pair.compare_slabs([&a, &b], &locate, worker.totals.entry(at).or_default());
            pool.control().advance(matches.len() as u64 * row_bytes(pair));
            worker.buffers = [a.bytes, b.bytes];
        }
        Ok(())
    })
}

/// Reads rows, which come in increasing order, into their positions.
fn gather(
    reader: &Reader,
    id: ArrayId,
    mut wanted: &[Wanted],
    mut bytes: Vec<u8>,
    control: &Control,
) -> Result<Slab, WorkError> {
    let array = &reader.arrays[id];
    let (row_len, size) = (array.row_len() as usize, array.row_len() * array.element.size());
    let (longest, widest_gap, size) = (READ_BYTES / size, 1 + SKIPPED_BYTES / size, size as usize);
    bytes.resize(wanted.len() * size, 0);
    let mut missing = Vec::new();
    while let Some(&(first, _)) = wanted.first() {
        control.proceed()?;
        let is_near =
            |rows: &[Wanted]| rows[1].0 - rows[0].0 <= widest_gap && rows[1].0 - first < longest;
        let near;
        (near, wanted) =
            wanted.split_at(1 + wanted.windows(2).take_while(|rows| is_near(rows)).count());
        let read = reader.rows(id, first..near[near.len() - 1].0 + 1);
        for &(row, position) in near {
            let nth = (row - first) as usize;
            bytes[position * size..][..size].copy_from_slice(&read.bytes[nth * size..][..size]);
            let (start, end) = (nth * row_len, (nth + 1) * row_len);
            let later = &read.missing[read.missing.partition_point(|run| run.end <= start)..];
            let moved = |at: usize| at.clamp(start, end) - start + position * row_len;
            missing.extend(
                later
                    .iter()
                    .take_while(|run| run.start < end)
                    .map(|run| moved(run.start)..moved(run.end)),
            );
        }
    }
    missing.sort_unstable_by_key(|run| run.start);
    Ok(Slab { element: array.element.clone(), bytes, missing })
}
