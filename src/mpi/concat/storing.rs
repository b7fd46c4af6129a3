//! Choosing how a dataset of the output is stored.

use dumpview_formats::codec::{DEFLATE, Filter};
use dumpview_formats::{Dims, volume};

use super::Job;
use super::outline::{Model, Route, Stored};
use crate::h5::Storing;

/// ph5concat's chunks are counted in rows, so that those of a group begin in the same rows.
const CHUNK_ROWS: u64 = 1 << 18;
const WIDE_CHUNK_ROWS: u64 = 128;
const WIDE: u64 = 1024;
const MAX_CHUNK_BYTES: u64 = 16 << 20;
/// libhdf5 fills these piece by piece, so they have to fit its chunk cache.
const MAX_HEAP_CHUNK_BYTES: u64 = 256 << 10;
/// A chunk has to fit an MPI message.
pub const MAX_KEPT_CHUNK_BYTES: u64 = 1 << 30;
/// How many chunks' worth of memory one thread needs, from reading to sending.
pub const CHUNKS_PER_THREAD: u64 = 16;

/// The level of deflate if that is the only filter, and 0 if there is none.
pub fn level_of(filters: &[Filter]) -> Option<u32> {
    match filters {
        [] => Some(0),
        [only] if only.id == DEFLATE => {
            only.parameters.first().copied().filter(|level| (1..=9).contains(level))
        }
        _ => None,
    }
}

/// How to store a dataset, given with its final shape and type, and the shape of the pieces in
/// which it is written.
pub fn choose(model: &Model, job: &Job) -> (Storing, Dims) {
    let args = job.args;
    if model.route == Route::Single || volume(&model.shape[1..]) == 0 {
        return (Storing::Contiguous, Dims::from_elem(1, model.shape.len()));
    }
    let limit = match model.route {
        Route::Heap => MAX_HEAP_CHUNK_BYTES,
        _ => MAX_CHUNK_BYTES.min(job.budget() / CHUNKS_PER_THREAD),
    };
    let usual = usual_chunk(&model.shape[1..], model.element_size, limit);
    let bytes = volume(&model.shape).saturating_mul(model.element_size);
    let is_small = !model.is_key() && bytes < u64::from(args.contiguous_below) << 20;
    let (shape, level) = match &model.stored {
        Stored::Chunked(shape, level) if args.append => {
            (kept(shape, model), level.unwrap_or(args.level))
        }
        Stored::Contiguous if args.append => return (Storing::Contiguous, usual),
        _ if args.contiguous || is_small => return (Storing::Contiguous, usual),
        Stored::Chunked(shape, _) if args.keep_chunks => (kept(shape, model), args.level),
        _ => (None, args.level),
    };
    let shape = shape.unwrap_or(usual);
    (Storing::Chunked { shape: shape.clone(), level }, shape)
}

/// An input's chunk shape for the output, whose other axes cannot grow.
fn kept(chunk: &[u64], model: &Model) -> Option<Dims> {
    let across = chunk.iter().zip(&model.shape).skip(1).map(|(one, all)| *one.min(all));
    let shape: Dims = chunk[..1].iter().copied().chain(across).collect();
    (volume(&shape).saturating_mul(model.element_size) <= MAX_KEPT_CHUNK_BYTES).then_some(shape)
}

/// ph5concat's chunk, halved along its slowest axes until it is within `limit` bytes.
fn usual_chunk(row: &[u64], element_size: u64, limit: u64) -> Dims {
    let rows = if volume(row) > WIDE { WIDE_CHUNK_ROWS } else { CHUNK_ROWS };
    let mut shape: Dims = [rows].iter().chain(row).copied().collect();
    while volume(&shape).saturating_mul(element_size) > limit {
        let Some(extent) = shape.iter_mut().find(|extent| **extent > 1) else { break };
        *extent = extent.div_ceil(2);
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_those_of_ph5concat_until_they_outgrow_the_limit() {
        let chunk = |row: &[u64], size| usual_chunk(row, size, MAX_CHUNK_BYTES).to_vec();
        assert_eq!(chunk(&[1], 4), [262_144, 1]);
        assert_eq!(chunk(&[1], 64), [262_144, 1]);
        assert_eq!(chunk(&[1025], 8), [128, 1025]);
        assert_eq!(chunk(&[1024], 8), [2048, 1024]);
        assert_eq!(chunk(&[4096, 4096], 8), [1, 512, 4096]);
        assert_eq!(chunk(&[], 1 << 25), [1]);
    }
}
