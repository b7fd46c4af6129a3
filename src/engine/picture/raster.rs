//! A slice through an atlas: which unit each pixel shows.

use std::ops::Range;

use dumpview_formats::{Bounds, Cell, Layout, Space, batches};

use super::{Atlas, Health, Window};
use crate::scan::Control;

const ROWS_AT_A_TIME: u64 = 1 << 15;

/// The units that a slice passes through.
pub struct Raster {
    /// The pixels' places.
    pub window: Window,
    /// Line by line: the position of the unit in the atlas, and the refinement level there.
    /// Where several units share a pixel, it shows the one in the worst state.
    pub pixels: Vec<Option<(usize, u8)>>,
    /// The depths between which the picture stays the same.
    pub layer: Range<f64>,
    /// How many rows could not be placed.
    pub unplaced: u64,
}

impl Raster {
    /// Slices an atlas. Units without a box are wherever their rows are, which takes reading.
    pub fn new(layout: &Layout, atlas: &Atlas, window: Window, control: &Control) -> Option<Self> {
        let (pixels, layer) = (vec![None; window.width * window.height], window.whole_depth());
        let mut raster = Raster { window, pixels, layer, unplaced: 0 };
        let boxless = || atlas.units.iter().filter(|unit| unit.cell.is_none());
        control.expect(
            boxless().map(|unit| unit.rows.end - unit.rows.start).fold(0, u64::saturating_add),
        );
        let (reader, mut budget) = (layout.reader(), layout.source.size());
        for (at, unit) in atlas.units.iter().enumerate() {
            match (unit.cell, &atlas.space) {
                (Some(cell), _) => raster.paint(atlas, at, cell),
                (None, Some(Space { place, .. })) => {
                    // A row takes a byte at least, which bounds what a file can claim.
                    let count = (unit.rows.end - unit.rows.start).min(budget);
                    budget -= count;
                    for rows in batches(unit.rows.start..unit.rows.start + count, ROWS_AT_A_TIME) {
                        control.proceed().ok()?;
                        control.advance(rows.end - rows.start);
                        for cell in place(&reader, rows) {
                            match cell {
                                Some(cell) => raster.paint(atlas, at, cell),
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

    fn paint(&mut self, atlas: &Atlas, unit: usize, Cell { bounds, level }: Cell) {
        self.window.narrow(&mut self.layer, &bounds);
        if !self.window.cuts(&bounds) {
            return;
        }
        let rank = |unit: usize| match atlas.units[unit].health {
            Health::Unwritten => None,
            health => Some(health),
        };
        for pixel in self.window.pixels_of(&bounds) {
            if self.pixels[pixel].is_none_or(|(other, _)| rank(other) <= rank(unit)) {
                self.pixels[pixel] = Some((unit, level));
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
