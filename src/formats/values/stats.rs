//! Count, extremes and sum: the loop that every byte of a deep check passes through.
//!
//! Floats are summed in a fixed number of lanes, whatever the width of the processor's vectors,
//! so every machine gives the same bits.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Scalar, Unaligned, Values, vectorised};
use crate::{Array, Value};

pub(super) const LANES: usize = 16;
/// Numbers per run: few enough that the narrow counters of the loops cannot overflow. The loops wrap
/// them all the same, since a check for overflow keeps a loop from being vectorised.
const RUN: usize = 1 << 14;
/// Doubles from this magnitude on are summed apart, scaled down by it, so no sum overflows.
pub(super) const HUGE: f64 = f64::from_bits((1023 + 768) << 52);

/// Statistics of some numbers. Extremes and sum are over the finite ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// How many numbers there are, finite or not.
    pub count: u128,
    /// How many are NaN.
    pub nan: u128,
    /// How many are infinite.
    pub inf: u128,
    /// How many are zero, of either sign.
    pub zeros: u128,
    /// How many are the [fill mark](Array::fill_mark) of their array. They count as numbers too.
    pub fill: u128,
    pub(super) finite: Finite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Finite {
    #[default]
    None,
    Integers {
        min: i128,
        max: i128,
        sum: i128,
    },
    Floats {
        min: f64,
        max: f64,
        sum: f64,
        huge_sum: f64,
    },
}

impl Stats {
    /// The statistics of these numbers of an array.
    pub fn of_array(array: &Array, values: Values) -> Self {
        let mut fill = 0u64;
        if let Some(mark) = array.fill_mark {
            mark.find_in(values, |_| fill += 1);
        }
        Stats { fill: fill.into(), ..Stats::of(values) }
    }

    /// The statistics of these numbers.
    pub fn of(values: Values) -> Self {
        match values {
            Values::F32(slice) => by_runs(slice, floats),
            Values::F64(slice) => by_runs(slice, floats),
            Values::I64(slice) => {
                by_runs(slice, |run| integers(run, |v| (v >> 32, v & 0xffff_ffff)))
            }
            Values::U64(slice) => by_runs(slice, |run| {
                integers(run, |v| ((v >> 32) as i64, (v & 0xffff_ffff) as i64))
            }),
            Values::I8(slice) => by_runs(slice, narrow_integers),
            Values::I16(slice) => by_runs(slice, narrow_integers),
            Values::I32(slice) => by_runs(slice, narrow_integers),
            Values::U8(slice) => by_runs(slice, narrow_integers),
            Values::U16(slice) => by_runs(slice, narrow_integers),
            Values::U32(slice) => by_runs(slice, narrow_integers),
        }
    }

    /// The statistics of the same numbers occurring `times` times.
    pub fn repeated(self, times: u128) -> Self {
        let finite = match self.finite {
            _ if times == 0 => Finite::None,
            Finite::None => Finite::None,
            Finite::Integers { min, max, sum } => {
                let sum = sum.saturating_mul(times.try_into().unwrap_or(i128::MAX));
                Finite::Integers { min, max, sum }
            }
            Finite::Floats { min, max, sum, huge_sum } => {
                let times = times as f64;
                Finite::Floats { min, max, sum: sum * times, huge_sum: huge_sum * times }
            }
        };
        let [count, nan, inf, zeros, fill] =
            [self.count, self.nan, self.inf, self.zeros, self.fill]
                .map(|count| count.saturating_mul(times));
        Stats { count, nan, inf, zeros, fill, finite }
    }

    /// Adds the statistics of further numbers of the same type.
    pub fn merge(&mut self, next: &Stats) {
        self.count = self.count.saturating_add(next.count);
        self.nan = self.nan.saturating_add(next.nan);
        self.inf = self.inf.saturating_add(next.inf);
        self.zeros = self.zeros.saturating_add(next.zeros);
        self.fill = self.fill.saturating_add(next.fill);
        match (&mut self.finite, next.finite) {
            (_, Finite::None) => {}
            (
                Finite::Integers { min, max, sum },
                Finite::Integers { min: low, max: high, sum: more },
            ) => {
                (*min, *max, *sum) = (low.min(*min), high.max(*max), more.saturating_add(*sum));
            }
            (
                Finite::Floats { min, max, sum, huge_sum },
                Finite::Floats { min: low, max: high, sum: more, huge_sum: more_huge },
            ) => {
                (*min, *max) = (lesser(low, *min), greater(high, *max));
                (*sum, *huge_sum) = (*sum + more, *huge_sum + more_huge);
            }
            (finite, first) => *finite = first,
        }
    }

    /// Whether its least and its greatest number lie further out than those of others.
    pub fn reach_against(&self, other: &Stats) -> [Ordering; 2] {
        match (self.finite, other.finite) {
            (Finite::Integers { min, max, .. }, Finite::Integers { min: low, max: high, .. }) => {
                [low.cmp(&min), max.cmp(&high)]
            }
            _ => match (self.bounds(), other.bounds()) {
                (Some((min, max)), Some((low, high))) => {
                    [low.partial_cmp(&min), max.partial_cmp(&high)]
                        .map(|order| order.unwrap_or(Ordering::Equal))
                }
                (own, other) => [own.is_some().cmp(&other.is_some()); 2],
            },
        }
    }

    /// The least and the greatest finite number, exactly.
    pub fn extremes(&self) -> Option<(Value, Value)> {
        match self.finite {
            Finite::None => None,
            Finite::Integers { min, max, .. } => Some((min.into(), max.into())),
            Finite::Floats { min, max, .. } => Some((min.into(), max.into())),
        }
    }

    /// The least and the greatest finite number, as doubles.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        let (min, max) = self.extremes()?;
        min.as_f64().zip(max.as_f64())
    }

    /// The sum of the finite numbers: exact for integers, infinite if a double cannot hold it.
    pub fn sum(&self) -> Value {
        match self.finite {
            Finite::None => Value::Int(0),
            Finite::Integers { sum, .. } => sum.into(),
            Finite::Floats { sum, huge_sum, .. } => (sum + huge_sum * HUGE).into(),
        }
    }

    /// The mean of the finite numbers.
    pub fn mean(&self) -> Option<f64> {
        let count = (self.count - self.nan - self.inf) as f64;
        match self.finite {
            Finite::None => None,
            Finite::Integers { sum, .. } => Some(sum as f64 / count),
            Finite::Floats { min, max, sum, huge_sum } => {
                Some((sum / count + huge_sum / count * HUGE).max(min).min(max))
            }
        }
    }

    /// Whether every number is finite.
    pub fn all_finite(&self) -> bool {
        self.nan == 0 && self.inf == 0
    }
}

fn by_runs<T: Copy>(slice: &[Unaligned<T>], of_run: impl Fn(&[Unaligned<T>]) -> Stats) -> Stats {
    let mut stats = Stats::default();
    slice.chunks(RUN).for_each(|run| stats.merge(&of_run(run)));
    stats
}

// Unlike `f64::min`, these are single instructions; they keep `kept` when `new` is NaN.
#[inline(always)]
pub(super) fn lesser<T: PartialOrd>(new: T, kept: T) -> T {
    if new < kept { new } else { kept }
}

#[inline(always)]
pub(super) fn greater<T: PartialOrd>(new: T, kept: T) -> T {
    if new > kept { new } else { kept }
}

/// The least, the greatest and the sum of each lane. `first` has a value of each.
pub(super) fn fold_lanes<'a, T: Scalar + 'a>(
    first: [T; LANES],
    rows: impl Iterator<Item = &'a [Unaligned<T>; LANES]>,
) -> ([T; LANES], [T; LANES], [f64; LANES]) {
    // Plain indexed loops, reduced outside: array combinators here defeat the vectoriser.
    vectorised(
        #[inline(always)]
        || {
            let (mut min, mut max, mut sum) = (first, first, [0.0; LANES]);
            for row in rows {
                for lane in 0..LANES {
                    let value = row[lane].get();
                    min[lane] = lesser(value, min[lane]);
                    max[lane] = greater(value, max[lane]);
                    sum[lane] += value.to_f64();
                }
            }
            (min, max, sum)
        },
    )
}

/// Assumes that all is finite and moderate; NaN and infinity show in the sum if it is not.
fn floats<T: Scalar>(run: &[Unaligned<T>]) -> Stats {
    let (rows, rest) = run.as_chunks::<LANES>();
    if rows.is_empty() {
        return floats_one_by_one(rest);
    }
    let (min, max, sum) = fold_lanes([run[0].get(); LANES], rows.iter());
    let min = min.into_iter().fold(min[0], |kept, new| lesser(new, kept)).to_f64();
    let max = max.into_iter().fold(max[0], |kept, new| greater(new, kept)).to_f64();
    let sum: f64 = sum.into_iter().sum();
    if !sum.is_finite() || min <= -HUGE || max >= HUGE {
        return floats_one_by_one(run);
    }
    let finite = Finite::Floats { min, max, sum, huge_sum: 0.0 };
    let count = (run.len() - rest.len()) as u128;
    let zeros = if min <= 0.0 && max >= 0.0 { count_zeros(rows.as_flattened()) } else { 0 };
    let mut stats = Stats { count, zeros: zeros.into(), finite, ..Stats::default() };
    stats.merge(&floats_one_by_one(rest));
    stats
}

fn count_zeros<T: Scalar>(run: &[Unaligned<T>]) -> u32 {
    vectorised(
        #[inline(always)]
        || {
            let mut zeros = 0u32;
            for value in run {
                zeros = zeros.wrapping_add(u32::from(value.get() == T::default()));
            }
            zeros
        },
    )
}

fn floats_one_by_one<T: Scalar>(run: &[Unaligned<T>]) -> Stats {
    let (mut min, mut max, mut sum, mut huge_sum) = (f64::INFINITY, f64::NEG_INFINITY, 0.0, 0.0);
    let (mut nan, mut inf, mut zeros) = (0u32, 0u32, 0u32);
    for value in run.iter().map(|value| value.get().to_f64()) {
        if !value.is_finite() {
            nan += u32::from(value.is_nan());
            inf += u32::from(value.is_infinite());
            continue;
        }
        (min, max) = (lesser(value, min), greater(value, max));
        zeros += u32::from(value == 0.0);
        if value.abs() < HUGE {
            sum += value;
        } else {
            huge_sum += value / HUGE;
        }
    }
    let finite = if min <= max { Finite::Floats { min, max, sum, huge_sum } } else { Finite::None };
    Stats {
        fill: 0,
        count: run.len() as u128,
        nan: nan.into(),
        inf: inf.into(),
        zeros: zeros.into(),
        finite,
    }
}

fn narrow_integers<T: Scalar + Ord + Into<i64>>(run: &[Unaligned<T>]) -> Stats {
    integers(run, |value| (0, value.into()))
}

/// `halves` splits a number at bit 32, so that its sum is exact in 64-bit lanes.
#[inline(always)]
fn integers<T: Scalar + Ord>(run: &[Unaligned<T>], halves: impl Fn(T) -> (i64, i64)) -> Stats {
    vectorised(
        #[inline(always)]
        || {
            let (mut min, mut max) = (run[0].get(), run[0].get());
            let (mut high_sum, mut low_sum, mut zeros) = (0i64, 0i64, 0u32);
            for value in run {
                let value = value.get();
                let (high, low) = halves(value);
                (min, max) = (Ord::min(min, value), Ord::max(max, value));
                high_sum = high_sum.wrapping_add(high);
                low_sum = low_sum.wrapping_add(low);
                zeros = zeros.wrapping_add(u32::from(value == T::default()));
            }
            let sum = (i128::from(high_sum) << 32) + i128::from(low_sum);
            let finite = Finite::Integers { min: min.to_i128(), max: max.to_i128(), sum };
            Stats { count: run.len() as u128, zeros: zeros.into(), finite, ..Stats::default() }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use bytemuck::cast_slice;

    #[test]
    fn floats_are_counted_wherever_the_odd_ones_fall() {
        for odd_at in [0, 31, 32, 99, RUN, RUN + 99] {
            let mut numbers: Vec<f64> = (0..RUN + 100).map(|i| i as f64 - 7.0).collect();
            let replaced = std::mem::replace(&mut numbers[odd_at], f64::NAN);
            let stats = Stats::of(Values::F64(cast_slice(&numbers)));
            let finite = || numbers.iter().copied().filter(|number| number.is_finite());
            assert_eq!((stats.nan, stats.inf, stats.zeros), (1, 0, 1), "NaN for {replaced}");
            assert_eq!(stats.sum(), Value::Float(finite().sum()));
            assert_eq!(stats.bounds(), finite().reduce(f64::min).zip(finite().reduce(f64::max)));
        }
    }

    #[test]
    fn the_mean_of_the_largest_doubles_does_not_overflow() {
        let numbers = [[f64::MAX, 0.0]; 64];
        let stats = Stats::of(Values::F64(cast_slice(&numbers)));
        assert!((stats.mean().unwrap() / f64::MAX - 0.5).abs() < 1e-15);
        assert_eq!(stats.sum(), Value::Float(f64::INFINITY));
    }

    #[test]
    fn integer_sums_are_exact() {
        let stats = Stats::of(Values::U64(cast_slice(&[u64::MAX; 100])));
        assert_eq!(stats.sum(), Value::Int(100 * i128::from(u64::MAX)));
        let stats = Stats::of(Values::I64(cast_slice(&[i64::MIN, -1, 0, 5])));
        assert_eq!((stats.sum(), stats.zeros), (Value::Int(i128::from(i64::MIN) + 4), 1));
        assert_eq!(stats.extremes(), Some((i64::MIN.into(), 5.into())));
    }
}
