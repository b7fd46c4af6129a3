//! A course as a row of bars.

use std::ops::Range;

use itertools::Itertools;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Values of one sign that span more than this factor are drawn by their logarithms.
const WIDE: f64 = 100.0;
/// A relative change below this is rounding, which is not to fill the height.
pub(super) const ROUNDING: f64 = 1e-12;

/// Which of so many points one of so many bars stands for.
pub fn points_of_bar(nth: usize, bars: usize, points: usize) -> Range<usize> {
    nth * points / bars..(nth + 1) * points / bars
}

/// A bar for each value, or for several if there are more than `width`: then for the one that is
/// furthest from the median, so that no spike is lost. `!` stands for NaN, and a space for no value.
pub fn sparkline(values: &[Option<f64>], width: usize) -> String {
    let finite = values.iter().flatten().copied().filter(|value| value.is_finite());
    let sorted = finite.sorted_by(f64::total_cmp).collect_vec();
    let [low, median, high] = [0, sorted.len() / 2, sorted.len().saturating_sub(1)]
        .map(|nth| sorted.get(nth).copied().unwrap_or(0.0));
    let is_wide = low > 0.0 && high > WIDE * low || high < 0.0 && low < WIDE * high;
    // Halves keep the difference of the largest doubles finite.
    let scaled = |value: f64| if is_wide { value.signum() * value.abs().ln() } else { value / 2.0 };
    let is_flat = high - low <= ROUNDING * high.max(-low);
    let bar = |value: f64| {
        let height = (scaled(value) - scaled(low)) / (scaled(high) - scaled(low));
        BARS[if is_flat { 0 } else { (height * (BARS.len() - 1) as f64).round() as usize }]
    };
    let columns = width.min(values.len());
    let column = |nth: usize| {
        let own = values[points_of_bar(nth, columns, values.len())].iter();
        let distance = |value: &f64| (scaled(*value) - scaled(median)).abs();
        match own.flatten().copied().max_by(|a, b| distance(a).total_cmp(&distance(b))) {
            None => ' ',
            Some(value) if value.is_finite() => bar(value),
            Some(_) => '!',
        }
    };
    (0..columns).map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_keep_spikes_and_hide_rounding() {
        let drawn = |values: &[f64], width| {
            sparkline(&values.iter().map(|&it| Some(it)).collect_vec(), width)
        };
        assert_eq!(drawn(&[0.0, 1.0, 7.0, f64::NAN], 9), "▁▂█!");
        assert_eq!(drawn(&[1.0, 1e2, 1e7], 9), "▁▃█");
        assert_eq!(drawn(&[1.0, 1.0, 1.0, 1.0, 9.0, 1.0, f64::NAN, 1.0], 4), "▁▁█!");
        assert_eq!(drawn(&[1.0, 1.0 + 1e-15], 9), "▁▁");
        assert_eq!(drawn(&[f64::MIN, f64::MAX], 9), "▁█");
        assert_eq!((sparkline(&[None, Some(2.0)], 9), sparkline(&[], 9)), (" ▁".into(), "".into()));
    }
}
