//! The array of a b2nd frame. It is stored as blocks of one shape, padded at its far edges.

use super::{INT32, INT64, MALFORMED, number};
use crate::codec::stage::{Fault, Input};
use crate::{Dims, ravel, unravel, volume};

/// As in Blosc2.
const MOST_AXES: usize = 16;
/// The filter's blocks less than double each axis. Far more padding would be work without end.
const MOST_PADDING: u64 = 32;
const HARMLESS_SIZE: u64 = 1 << 20;

/// All extents count bytes along the last axis.
pub struct Tiling {
    shape: Dims,
    block: Dims,
    /// How many blocks there are along each axis.
    grid: Dims,
}

impl Tiling {
    pub fn read(layer: &[u8], width: usize) -> Result<Self, Fault> {
        let mut input = Input(layer);
        let [_, version, axes] = input.array()?;
        if version != 0 || !(1..=MOST_AXES).contains(&axes.into()) {
            return Err(Fault::Variant("with this kind of array"));
        }
        let mut extents = |read: fn(&mut Input) -> Result<usize, Fault>| {
            input.byte()?;
            let mut extents =
                (0..axes).map(|_| Ok(read(&mut input)? as u64)).collect::<Result<Dims, _>>()?;
            let last = &mut extents[usize::from(axes) - 1];
            *last = last.saturating_mul(width as u64);
            if extents.contains(&0) { Err(MALFORMED) } else { Ok(extents) }
        };
        let shape = extents(|input| number::<8>(input, INT64))?;
        let chunk = extents(|input| number::<4>(input, INT32))?;
        let block = extents(|input| number::<4>(input, INT32))?;
        if shape.iter().zip(&chunk).any(|(all, one)| all > one) {
            return Err(Fault::Variant("with several chunks in a frame"));
        }
        let grid = chunk.iter().zip(&block).map(|(all, one)| all.div_ceil(*one)).collect();
        Ok(Tiling { shape, block, grid })
    }

    pub fn size(&self) -> u64 {
        volume(&self.shape)
    }

    pub fn padded_size(&self) -> Result<u64, Fault> {
        let padded = volume(&self.grid).saturating_mul(volume(&self.block));
        let is_modest = padded <= self.size().saturating_mul(MOST_PADDING).max(HARMLESS_SIZE);
        is_modest.then_some(padded).ok_or(Fault::Variant("with this much padding"))
    }

    /// Puts the rows of the array together from those of its blocks.
    pub fn gather(&self, blocks: &[u8], output: &mut [u8]) {
        let last = self.shape.len() - 1;
        let block_size = volume(&self.block) as usize;
        for (number, row) in output.chunks_mut(self.shape[last] as usize).enumerate() {
            let index = unravel(number as u64, &self.shape[..last]);
            let along_axes = || index.iter().zip(&self.block);
            let cell: Dims = along_axes().map(|(at, one)| at / one).chain([0]).collect();
            let within: Dims = along_axes().map(|(at, one)| at % one).chain([0]).collect();
            let start = ravel(&cell, &self.grid) as usize * block_size
                + ravel(&within, &self.block) as usize;
            for (position, part) in row.chunks_mut(self.block[last] as usize).enumerate() {
                part.copy_from_slice(&blocks[start + position * block_size..][..part.len()]);
            }
        }
    }
}
