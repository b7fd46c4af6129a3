//! How the values of an array are distributed, and the scales that they are shown on.

use std::ops::Range;

use dumpview_formats::values::{Reader, Slab, Stats};
use dumpview_formats::{ArrayId, IndexBox, unravel};
use itertools::Itertools;

use crate::work::Control;

/// An array of more values than this is sampled.
const MOST_VALUES: u64 = 1 << 22;
/// A sample is this many runs, evenly spaced.
const RUNS: u64 = 256;

/// Maps numbers to fractions between 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The number at 0.
    pub low: f64,
    /// The number at 1.
    pub high: f64,
    /// Whether it goes by the logarithm of the magnitude. Zero then lies at 0.
    pub logarithmic: bool,
}

impl Scale {
    /// The scale that spans these finite numbers.
    pub fn spanning(values: impl Iterator<Item = f64>, logarithmic: bool) -> Self {
        let shown = values.filter(|&value| !logarithmic || value != 0.0);
        let shown = shown.map(|value| if logarithmic { value.abs() } else { value });
        let (low, high) = shown.minmax().into_option().unwrap_or_default();
        Scale { low, high, logarithmic }
    }

    /// Where a number lies. All numbers lie in the middle of a scale of no length.
    pub fn fraction(&self, value: f64) -> f64 {
        // Halved, so that no difference overflows.
        let along = |value: f64| if self.logarithmic { value.abs().ln() } else { value / 2.0 };
        let fraction = (along(value) - along(self.low)) / (along(self.high) - along(self.low));
        if fraction.is_nan() { 0.5 } else { fraction.clamp(0.0, 1.0) }
    }
}

/// The statistics and the histograms of an array, all components together.
pub struct Distribution {
    /// Over the values that were read.
    pub stats: Stats,
    /// How many of those asked for could not be read.
    pub missing: u64,
    /// Whether those are only a sample.
    pub sampled: bool,
    /// The linear scale and the logarithmic one, each with the counts in [`Self::BINS`] bins.
    histograms: [(Scale, Vec<u64>); 2],
}

impl Distribution {
    /// Many, so that they can be joined into any number of bars evenly.
    const BINS: usize = 5040;

    /// Reads some rows of an array of numbers, or a sample of many.
    pub fn of(reader: &Reader, id: ArrayId, rows: Range<u64>, control: &Control) -> Option<Self> {
        let array = &reader.arrays[id];
        let region = IndexBox::whole(&array.shape).with(0, rows);
        let all = array.element.number().map(|_| region.volume())?;
        let sampled = all > MOST_VALUES;
        let slabs: Box<dyn Iterator<Item = Slab>> = match sampled {
            true => Box::new((0..RUNS).map(|run| read_run(reader, id, &region, all / RUNS * run))),
            false => Box::new(reader.batches(id, region.clone()).map(|(_, slab)| slab)),
        };
        let (mut stats, mut missing, mut finite) = (Stats::default(), 0, Vec::new());
        for slab in slabs {
            control.proceed().ok()?;
            let values = slab.floats();
            stats.merge(&slab.stats());
            let mut first = 0;
            for lost in slab.missing.iter().chain([&(values.len()..values.len())]) {
                finite.extend(values[first..lost.start].iter().filter(|value| value.is_finite()));
                (first, missing) = (lost.end, missing + lost.len() as u64);
            }
        }
        let histograms = [false, true].map(|logarithmic| {
            let scale = Scale::spanning(finite.iter().copied(), logarithmic);
            let mut bins = vec![0; Self::BINS];
            for &value in finite.iter().filter(|&&value| !logarithmic || value != 0.0) {
                bins[((scale.fraction(value) * Self::BINS as f64) as usize).min(Self::BINS - 1)] +=
                    1;
            }
            (scale, bins)
        });
        Some(Distribution { stats, missing, sampled, histograms })
    }

    /// The counts in so many bars of equal width, and the scale that they lie on.
    pub fn histogram(&self, bars: usize, logarithmic: bool) -> (Scale, Vec<u64>) {
        let (scale, bins) = &self.histograms[usize::from(logarithmic)];
        let bar =
            |at: usize| bins[at * Self::BINS / bars..(at + 1) * Self::BINS / bars].iter().sum();
        (*scale, (0..bars).map(bar).collect())
    }
}

/// A small box of elements near a row-major position among some whole rows.
fn read_run(reader: &Reader, id: ArrayId, rows: &IndexBox, position: u64) -> Slab {
    let shape = &rows.extent;
    let mut start = unravel(position, shape);
    let mut extent = shape.clone();
    let mut room = MOST_VALUES / RUNS;
    for axis in (0..shape.len()).rev() {
        extent[axis] = shape[axis].min(room);
        start[axis] = start[axis].min(shape[axis] - extent[axis]);
        room /= extent[axis];
    }
    start[0] += rows.start[0];
    reader.read_box(id, &IndexBox { start, extent })
}
