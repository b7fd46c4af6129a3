//! A picture of values: what each of its pixels has gathered.

use std::ops::Range;

use dumpview_formats::{ArrayId, Bounds};

use super::Window;

/// What fell on one pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pixel {
    /// How many finite values.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    /// The least and the greatest of them.
    pub extremes: (f64, f64),
    /// A NaN or an infinity, if there was one.
    pub not_finite: Option<f64>,
    /// Whether a value could not be read.
    pub missing: bool,
    /// The array and row-major position of the most remarkable element: one that is not finite,
    /// or else the largest in magnitude.
    pub element: Option<(ArrayId, u64)>,
    /// The weights of the finite values together.
    weight: f64,
}

impl Pixel {
    /// The largest magnitude among the finite values.
    pub fn magnitude(&self) -> f64 {
        self.extremes.0.abs().max(self.extremes.1.abs())
    }

    pub(super) fn add(&mut self, element: (ArrayId, u64), value: Option<f64>, weight: f64) {
        let Some(value) = value else {
            (self.missing, self.element) = (true, self.element.or(Some(element)));
            return;
        };
        if self.not_finite.is_none()
            && (self.count == 0 || !value.is_finite() || value.abs() > self.magnitude())
        {
            self.element = Some(element);
        }
        if !value.is_finite() {
            self.not_finite = self.not_finite.or(Some(value));
            return;
        }
        let (low, high) = if self.count == 0 { (value, value) } else { self.extremes };
        self.count += 1;
        self.weight += weight;
        let parts = self.weight / weight;
        self.mean += value / parts - self.mean / parts;
        self.extremes = (low.min(value), high.max(value));
    }
}

/// A picture of values.
pub struct Heat {
    /// The pixels' places.
    pub window: Window,
    /// Line by line.
    pub pixels: Vec<Pixel>,
    /// The depths between which the picture stays the same.
    pub layer: Range<f64>,
    /// The share of the values that was read: 1, unless there are too many.
    pub share: f64,
    /// How many rows could not be placed.
    pub unplaced: u64,
}

impl Heat {
    pub(super) fn paint(&mut self, bounds: &Bounds, element: (ArrayId, u64), value: Option<f64>) {
        self.window.pixels_of(bounds).for_each(|pixel| self.pixels[pixel].add(element, value, 1.0));
    }
}
