//! Who writes what. The extent is a stack of *layers* along the sliced axis. A rank's *block* is a
//! run of layers, and a *batch* is the part of a block that one call moves.

use std::ops::Range;

use dumpview_cli::Failure;
use dumpview_cli::commands::bench::{Args, Dtype, MAX_TRANSFER};
use dumpview_engine::assign::block_start;
use dumpview_formats::{Dims, text, volume};

const DEFAULT_SIZE_PER_RANK: u64 = 128 << 20;
/// The layer of a checkpoint that is given only by its size.
const DEFAULT_LAYER: [u64; 2] = [64, 64];
const CHUNK_SIZE: u64 = 1 << 20;

/// An extent, sliced among ranks.
pub struct Division {
    pub extent: Dims,
    pub axis: usize,
    /// How many ranks hold data. Any others only join the collective calls.
    pub ranks: usize,
    /// The elements in a layer.
    pub layer_len: u64,
    /// The layers in a chunk, if there is compression.
    pub chunk_layers: u64,
    batch_layers: u64,
    layer_bytes: u64,
}

impl Division {
    pub fn new(args: &Args, dtype: Dtype, ranks: usize) -> Result<Self, Failure> {
        let (mut extent, axis) = (given_extent(args, dtype), args.axis);
        let Some(&layers) = extent.get(axis) else {
            let cause = format!("--axis {axis} is past the extent's last, {}", extent.len() - 1);
            return Err(Failure::Refused(cause));
        };
        extent[axis] = 1;
        let layer_len = volume(&extent);
        let layer_bytes = layer_len.saturating_mul(dtype.size());
        if layer_bytes > MAX_TRANSFER {
            return Err(Failure::Refused(format!(
                "one layer along axis {axis} takes {}, and the limit is {}; slice along a longer axis",
                text::size(layer_bytes),
                text::size(MAX_TRANSFER)
            )));
        }
        let is_weak = args.weak || (args.size.is_none() && args.extent.is_none());
        extent[axis] = layers.saturating_mul(if is_weak { ranks as u64 } else { 1 });
        let batch_layers =
            (args.transfer / layer_bytes).clamp(1, extent[axis].div_ceil(ranks as u64));
        let chunk_layers = (CHUNK_SIZE / layer_bytes).clamp(1, batch_layers);
        Ok(Division { extent, axis, ranks, layer_len, chunk_layers, batch_layers, layer_bytes })
    }

    pub fn layers(&self) -> u64 {
        self.extent[self.axis]
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_of(0..self.layers())
    }

    pub fn bytes_of(&self, layers: Range<u64>) -> u64 {
        (layers.end - layers.start).saturating_mul(self.layer_bytes)
    }

    /// The elements in a batch.
    pub fn len_of(&self, batch: &Range<u64>) -> usize {
        ((batch.end - batch.start) * self.layer_len) as usize
    }

    /// A rank's layers; none for a rank that holds no data.
    pub fn block(&self, rank: usize) -> Range<u64> {
        let start = |rank: usize| block_start(rank.min(self.ranks), self.layers(), self.ranks);
        start(rank)..start(rank + 1)
    }

    /// How many batches the largest block has, which is the first.
    pub fn rounds(&self) -> u64 {
        self.block(0).end.div_ceil(self.batch_layers)
    }

    /// A rank's batch in a round; it is empty once the block is used up.
    pub fn batch(&self, rank: usize, round: u64) -> Range<u64> {
        let block = self.block(rank);
        let start = |round: u64| (block.start + round * self.batch_layers).min(block.end);
        start(round)..start(round + 1)
    }

    /// The elements in a rank's longest batch.
    pub fn longest_batch(&self, rank: usize) -> usize {
        self.len_of(&self.batch(rank, 0))
    }

    /// A bound on the batches of all ranks.
    pub fn most_batches(&self) -> u64 {
        self.rounds().saturating_mul(self.ranks as u64)
    }

    /// The bytes that all ranks together move in a round.
    pub fn bytes_in_round(&self, round: u64) -> u64 {
        (0..self.ranks).map(|rank| self.bytes_of(self.batch(rank, round))).sum()
    }

    /// The shape of so many layers.
    pub fn shape_of(&self, layers: u64) -> Vec<usize> {
        let mut shape = self.extent.clone();
        shape[self.axis] = layers;
        shape.iter().map(|&len| len as usize).collect()
    }
}

fn given_extent(args: &Args, dtype: Dtype) -> Dims {
    args.extent.clone().unwrap_or_else(|| {
        let size = args.size.unwrap_or(DEFAULT_SIZE_PER_RANK);
        let layers = size.div_ceil(volume(&DEFAULT_LAYER) * dtype.size());
        [layers].into_iter().chain(DEFAULT_LAYER).collect()
    })
}
