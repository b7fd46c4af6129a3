//! Statistics that also say where the extremes lie, of a whole array or of each index along an axis.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::stats::{Finite, HUGE, LANES, fold_lanes, greater, lesser};
use super::{Scalar, Stats, Unaligned, Values, vectorised};
use crate::{Array, IndexBox, Value, ravel, volume, with_values};

/// Where some values are, as row-major positions in their array. Of equal values it is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    /// The least finite number.
    pub min: Option<u64>,
    /// The greatest finite number.
    pub max: Option<u64>,
    /// The first NaN.
    pub nan: Option<u64>,
    /// The first infinity.
    pub inf: Option<u64>,
}

impl Places {
    /// The same places under other numbers, as far as they have any.
    pub fn map(self, renumber: impl Fn(u64) -> Option<u64>) -> Self {
        let [min, max, nan, inf] =
            [self.min, self.max, self.nan, self.inf].map(|place| place.and_then(&renumber));
        Places { min, max, nan, inf }
    }
}

/// The statistics of some numbers of an array, and their places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The statistics.
    pub stats: Stats,
    /// The places.
    pub places: Places,
}

/// Consecutive numbers of a box of an array.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The array.
    pub array: &'a Array,
    /// The box.
    pub region: &'a IndexBox,
    /// The position of the first number in the box.
    pub first: u64,
    /// The numbers.
    pub values: Values<'a>,
    /// Their statistics.
    pub stats: &'a Stats,
}

impl Run<'_> {
    /// Its profile. Given an axis, `visit` gets the profiles of the indices along it too, some of
    /// them in several pieces.
    pub fn profile(self, axis: Option<usize>, mut visit: impl FnMut(u64, Profile)) -> Profile {
        let Run { array, region, first, values, stats } = self;
        let in_array = |skipped: usize, step: usize, profile: Profile| {
            let places = profile.places.map(|nth| {
                let index = region.index_at(first + skipped as u64 + nth * step as u64);
                Some(ravel(&index, &array.shape)).filter(|&position| position < u64::MAX)
            });
            Profile { places, ..profile }
        };
        let Some(axis) = axis.filter(|_| !values.is_empty()) else {
            return in_array(0, 1, Profile::located(values, *stats));
        };
        let (stride, count) = (volume(&region.extent[axis + 1..]), region.extent[axis]);
        let mut whole = Profile::default();
        let mut found = |skipped: usize, step: usize, profile: Profile| {
            let profile = in_array(skipped, step, profile);
            whole.merge(&profile);
            visit(region.start[axis] + (first + skipped as u64) / stride % count, profile);
        };
        if stride == 1 {
            let width = count.min(values.len() as u64) as usize;
            let each = interleaved(array, values, stats, width).into_iter().enumerate();
            each.for_each(|(skipped, profile)| found(skipped, width, profile));
        } else {
            let mut done = 0;
            while done < values.len() {
                let left = stride - (first + done as u64) % stride;
                let end = done + left.min((values.len() - done) as u64) as usize;
                let part = values.part(done..end);
                let is_all = part.len() == values.len();
                let stats = if is_all { *stats } else { Stats::of_array(array, part) };
                found(done, 1, Profile::located(part, stats));
                done = end;
            }
        }
        Profile { stats: *stats, places: whole.places }
    }
}

impl Profile {
    /// Adds other numbers of the same array.
    pub fn merge(&mut self, next: &Profile) {
        let first = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        let pick = |order: Ordering, own, other| match order {
            Ordering::Greater => own,
            Ordering::Less => other,
            Ordering::Equal => first(own, other),
        };
        let (own, other) = (self.places, next.places);
        let [low, high] = self.stats.reach_against(&next.stats);
        self.places = Places {
            min: pick(low, own.min, other.min),
            max: pick(high, own.max, other.max),
            nan: first(own.nan, other.nan),
            inf: first(own.inf, other.inf),
        };
        self.stats.merge(&next.stats);
    }

    /// Numbers with these statistics, all of them alike, of which the first is at a position.
    pub fn uniform(stats: Stats, position: Option<u64>) -> Self {
        let finite = position.filter(|_| stats.finite != Finite::None);
        let [nan, inf] = [stats.nan, stats.inf].map(|count| position.filter(|_| count > 0));
        Profile { stats, places: Places { min: finite, max: finite, nan, inf } }
    }

    /// With positions among the numbers.
    fn located(values: Values, stats: Stats) -> Self {
        let (min, max) = stats.extremes().unzip();
        let places = with_values!(values, slice => Places {
            min: min.and_then(|min| position_of(slice, &min)),
            max: max.and_then(|max| position_of(slice, &max)),
            nan: (stats.nan > 0).then(|| position(slice, |it| it.to_f64().is_nan())).flatten(),
            inf: (stats.inf > 0).then(|| position(slice, |it| it.to_f64().is_infinite())).flatten(),
        });
        Profile { stats, places }
    }
}

fn position_of<T: Scalar>(slice: &[Unaligned<T>], wanted: &Value) -> Option<u64> {
    let wanted = match *wanted {
        Value::Int(integer) => T::from_i128(integer),
        _ => T::from_f64(wanted.as_f64()?),
    };
    position(slice, |value| value == wanted)
}

/// A loop that may end early is not vectorised, so it looks at a whole stretch before it asks.
fn position<T: Scalar>(slice: &[Unaligned<T>], is_it: impl Fn(T) -> bool) -> Option<u64> {
    const STRETCH: usize = 512;
    let stretch = vectorised(
        #[inline(always)]
        || {
            for (nth, stretch) in slice.chunks(STRETCH).enumerate() {
                let mut has_it = false;
                for value in stretch {
                    has_it |= is_it(value.get());
                }
                if has_it {
                    return Some(nth * STRETCH);
                }
            }
            None
        },
    )?;
    Some((stretch + slice[stretch..].iter().position(|value| is_it(value.get()))?) as u64)
}

/// The profile of every `width`th number, from each of the first on, with positions among those.
fn interleaved(array: &Array, values: Values, all: &Stats, width: usize) -> Vec<Profile> {
    let is_plain = all.all_finite()
        && all.fill == 0
        && all.bounds().is_some_and(|(min, max)| min > -HUGE && max < HUGE)
        && values.len() >= 4 * LANES * width;
    match values {
        Values::F32(slice) if is_plain => in_lanes(slice, all, width),
        Values::F64(slice) if is_plain => in_lanes(slice, all, width),
        _ => with_values!(values, slice => {
            let one = |skipped| {
                let own: Vec<_> = slice[skipped..].iter().step_by(width).copied().collect();
                let own = Scalar::values(&own);
                Profile::located(own, Stats::of_array(array, own))
            };
            (0..width).map(one).collect()
        }),
    }
}

/// For finite and moderate floats. In rows of `LANES * width` numbers, each column belongs to one
/// component; the columns are folded `LANES` at a time, and only one that holds an extreme is searched.
fn in_lanes<T: Scalar>(slice: &[Unaligned<T>], all: &Stats, width: usize) -> Vec<Profile> {
    let period = LANES * width;
    let mut columns = Vec::with_capacity(period);
    for skipped in (0..period).step_by(LANES) {
        let (mut min, mut max, mut sum) = fold_columns(&slice[skipped..], period);
        let rest = slice[skipped..].chunks(period).last().filter(|rest| rest.len() < LANES);
        for (lane, value) in rest.into_iter().flatten().map(|value| value.get()).enumerate() {
            (min[lane], max[lane]) = (lesser(value, min[lane]), greater(value, max[lane]));
            sum[lane] += value.to_f64();
        }
        columns.extend((0..LANES).map(|lane| (min[lane], max[lane], sum[lane])));
    }
    let component = |skipped: usize| {
        let own = || columns.iter().enumerate().skip(skipped).step_by(width);
        let (mut min, mut max, mut sum) = (columns[skipped].0, columns[skipped].1, 0.0);
        for (_, &(low, high, more)) in own() {
            (min, max, sum) = (lesser(low, min), greater(high, max), sum + more);
        }
        let place = |wanted: T| {
            let holders = own().filter(|(_, (low, high, _))| *low == wanted || *high == wanted);
            let found = holders.filter_map(|(column, _)| {
                let row = slice[column..].iter().step_by(period).position(|it| it.get() == wanted);
                Some(((column + row? * period) / width) as u64)
            });
            found.min()
        };
        let (places, zero) =
            (Places { min: place(min), max: place(max), ..Places::default() }, T::default());
        let count = (slice.len() - skipped).div_ceil(width);
        let zeros = match all.zeros {
            _ if min == zero && max == zero => count,
            1.. if min <= zero && max >= zero => {
                slice[skipped..].iter().step_by(width).filter(|it| it.get() == zero).count()
            }
            _ => 0,
        };
        let finite = Finite::Floats { min: min.to_f64(), max: max.to_f64(), sum, huge_sum: 0.0 };
        let stats =
            Stats { count: count as u128, zeros: zeros as u128, finite, ..Stats::default() };
        Profile { stats, places }
    };
    (0..width).map(component).collect()
}

/// The least, the greatest and the sum of each of the first columns, over the rows that have them all.
fn fold_columns<T: Scalar>(
    slice: &[Unaligned<T>],
    period: usize,
) -> ([T; LANES], [T; LANES], [f64; LANES]) {
    let first = std::array::from_fn(|lane| slice[lane].get());
    fold_lanes(first, slice.chunks(period).map_while(<[_]>::first_chunk))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{Number, Storage, unravel};

    #[test]
    fn every_way_of_splitting_agrees_with_a_plain_search() {
        for (shape, axis, first, odd) in [
            ([1, 403, 3], 2, 0, 0.0),
            ([1, 403, 3], 2, 7, 50.0),
            ([2, 300, 5], 2, 4, f64::NAN),
            ([3, 7, 11], 0, 5, f64::INFINITY),
            ([3, 7, 11], 1, 30, -50.0),
        ] {
            let array =
                Array::new("/a".into(), Number::F64.into(), shape[..].into(), Storage::Lost);
            let mut numbers: Vec<f64> =
                (first..volume(&shape)).map(|at| (at * 7919 % 61) as f64 - 30.0).collect();
            *numbers.last_mut().unwrap() = odd;
            let values = Values::F64(bytemuck::cast_slice(&numbers));
            let (region, stats) = (&IndexBox::whole(&shape), &Stats::of(values));
            let mut found: BTreeMap<u64, Profile> = BTreeMap::new();
            let whole = Run { array: &array, region, first, values, stats }
                .profile(Some(axis), |index, more| found.entry(index).or_default().merge(&more));

            let mut expected: BTreeMap<u64, Profile> = BTreeMap::new();
            let mut all = Profile::default();
            for (at, number) in (first..).zip(&numbers) {
                let one = Stats::of(Values::F64(bytemuck::cast_slice(&[*number])));
                let one = Profile::uniform(one, Some(at));
                expected.entry(unravel(at, &shape)[axis]).or_default().merge(&one);
                all.merge(&one);
            }
            assert_eq!((found, whole), (expected, all), "{shape:?} along {axis}");
        }
    }
}
