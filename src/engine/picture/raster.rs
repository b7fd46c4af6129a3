//! A slice through a block map: which block each pixel shows.

use std::ops::Range;

use dumpview_formats::{Bounds, Cell, Layout, Space, batches};

use super::{BlockMap, Health, Window};
use crate::work::Control;

const ROWS_AT_A_TIME: u64 = 1 << 15;

/// The blocks that a slice passes through.
pub struct Raster {
    /// The pixels' places.
    pub window: Window,
    /// Line by line: the position of the block in the block map, and the refinement level there.
    /// Where several blocks share a pixel, it shows the one in the worst state.
    pub pixels: Vec<Option<(usize, u8)>>,
    /// The depths between which the picture stays the same.
    pub layer: Range<f64>,
    /// How many rows could not be placed.
    pub unplaced: u64,
}

impl Raster {
    /// Slices a block map. Blocks without a box are wherever their rows are, which takes reading.
    pub fn new(layout: &Layout, map: &BlockMap, window: Window, control: &Control) -> Option<Self> {
        let (pixels, layer) = (vec![None; window.width * window.height], window.whole_depth());
        let mut raster = Raster { window, pixels, layer, unplaced: 0 };
        let boxless = || map.blocks.iter().filter(|block| block.cell.is_none());
        control.expect(
            boxless().map(|block| block.rows.end - block.rows.start).fold(0, u64::saturating_add),
        );
        let (reader, mut budget) = (layout.reader(), layout.source.size());
        for (at, block) in map.blocks.iter().enumerate() {
            match (block.cell, &map.space) {
                (Some(cell), _) => raster.paint(map, at, cell),
                (None, Some(Space { place, .. })) => {
                    // A row takes a byte at least, which bounds what a file can claim.
                    let count = (block.rows.end - block.rows.start).min(budget);
                    budget -= count;
                    for rows in batches(block.rows.start..block.rows.start + count, ROWS_AT_A_TIME)
                    {
                        control.proceed().ok()?;
                        control.advance(rows.end - rows.start);
                        for cell in place(&reader, rows) {
                            match cell {
                                Some(cell) => raster.paint(map, at, cell),
                                None => raster.unplaced += 1,
                            }
                        }
                    }
                }
                (None, None) => {}
            }
        }
        Some(raster)
    }

    fn paint(&mut self, map: &BlockMap, block: usize, Cell { bounds, level }: Cell) {
        // No slice would meet a particle, so those of all depths are shown.
        let is_particle = map.blocks[block].cell.is_none() && bounds.low == bounds.high;
        if !is_particle {
            self.window.narrow(&mut self.layer, &bounds);
            if !self.window.cuts(&bounds) {
                return;
            }
        }
        let rank = |block: usize| match map.blocks[block].health {
            Health::Unwritten => None,
            health => Some(health),
        };
        for pixel in self.window.pixels_of(&bounds) {
            if self.pixels[pixel].is_none_or(|(other, _)| rank(other) <= rank(block)) {
                self.pixels[pixel] = Some((block, level));
            }
        }
    }
}

impl Window {
    pub(super) fn whole_depth(&self) -> Range<f64> {
        self.bounds.low[self.plane.depth()]..self.bounds.high[self.plane.depth()]
    }

    /// Shrinks a layer around the slice so that no face of the box lies within it.
    pub(super) fn narrow(&self, layer: &mut Range<f64>, bounds: &Bounds) {
        for face in [bounds.low, bounds.high].map(|corner| corner[self.plane.depth()]) {
            match face <= self.depth() {
                true => layer.start = layer.start.max(face),
                false => layer.end = layer.end.min(face),
            }
        }
    }
}
