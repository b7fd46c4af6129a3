//! Where a figure rises out of the course that it had, and since when.
//!
//! Each moment is held against those before it. It takes a rise far beyond their steps to be sure of
//! one, which is then followed back to where it began.

use itertools::Itertools;

/// How many earlier moments make a course.
const WINDOW: usize = 32;
/// Fewer earlier moments than this cannot be told to be noise.
const FEWEST_FOR_NOISE: usize = 6;
/// A step that is this many times the usual one is no chance, however short the course.
const STRIDE: f64 = 4.0;
/// Growth that is slower than this from step to step is not followed back by its steps alone.
const ACCELERATION: f64 = 1.2;

/// A figure at one moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The position of its point.
    pub point: usize,
    pub time: Option<f64>,
    pub value: f64,
    /// The least rise from here that matters.
    pub floor: f64,
    /// Where in its array the value is.
    pub place: Option<u64>,
}

/// Positions among the samples.
#[derive(Debug, PartialEq)]
pub(super) struct Rise {
    /// The first that is off the course.
    pub onset: usize,
    /// The last of those that go on rising.
    pub peak: usize,
}

/// Each rise. After one has ended, the figure has to settle on a new course first.
pub(super) fn rises(samples: &[Sample]) -> Vec<Rise> {
    let (mut found, mut start, mut next) = (Vec::new(), 0, 2);
    while next < samples.len() {
        let own = &samples[start..];
        let at = next - start;
        let course = (own[at].value > own[at - 1].value).then(|| Course::before(own, at));
        match course.and_then(|course| Some((course.left_at(&own[at..])?, course))) {
            None => next += 1,
            Some((later, course)) => {
                let sure = at + later;
                let rising =
                    own[sure..].iter().tuple_windows().take_while(|(a, b)| b.value > a.value);
                let peak = start + sure + rising.count();
                found.push(Rise { onset: start + course.onset(own, at, sure), peak });
                (start, next) = (peak, peak + 3);
            }
        }
    }
    found
}

/// What some consecutive samples have in common.
struct Course<'a> {
    samples: &'a [Sample],
    top: f64,
    /// The largest step, up or down.
    step: f64,
    floor: f64,
}

impl<'a> Course<'a> {
    /// Of the samples before a position, which are at least two.
    fn before(all: &'a [Sample], end: usize) -> Self {
        // The step from the initial conditions is often far larger than any other.
        let samples =
            &all[end.saturating_sub(WINDOW).max(usize::from(end > FEWEST_FOR_NOISE))..end];
        let most = |values: &mut dyn Iterator<Item = f64>| values.fold(f64::MIN, f64::max);
        Course {
            samples,
            top: most(&mut samples.iter().map(|it| it.value)),
            step: most(&mut samples.windows(2).map(|pair| (pair[1].value - pair[0].value).abs())),
            floor: most(&mut samples.iter().map(|it| it.floor)),
        }
    }

    fn ends(&self) -> [Sample; 2] {
        [self.samples[0], self.samples[self.samples.len() - 1]]
    }

    /// The mean step, if the steps go up and down at random instead of following each other.
    fn slope_under_noise(&self) -> Option<f64> {
        let bends =
            self.samples.windows(3).map(|it| (it[2].value - 2.0 * it[1].value + it[0].value).abs());
        let is_noise =
            self.samples.len() >= FEWEST_FOR_NOISE && bends.fold(0.0, f64::max) > self.step;
        let [first, last] = self.ends();
        is_noise.then(|| ((last.value - first.value) / (self.samples.len() - 1) as f64).max(0.0))
    }

    /// How many of its steps lie between its end and a later sample. A gap in time counts too.
    fn steps_to(&self, later: &Sample) -> f64 {
        let [first, last] = self.ends();
        let by_time = || {
            let usual = (last.time? - first.time?) / (last.point - first.point) as f64;
            Some((later.time? - last.time?) / usual).filter(|steps| steps.is_finite())
        };
        by_time().unwrap_or(0.0).max((later.point - last.point) as f64)
    }

    /// The first of the following samples that is surely off it, if all before that are above it.
    fn left_at(&self, following: &[Sample]) -> Option<usize> {
        let count = self.samples.len();
        // A short course may have had small steps by chance. Two samples are one only if they agree.
        let caution = 4.0 + 16.0 / (count - 1) as f64;
        let floor = match count {
            2 if self.step > self.floor => return None,
            2 => 1000.0 * self.floor,
            _ => self.floor,
        };
        let slope = self.slope_under_noise();
        let excess = |sample: &Sample| {
            let steps = self.steps_to(sample);
            let allowed = match slope {
                Some(slope) => 2.0 * slope * steps + caution * self.step * steps.powf(0.25),
                None => caution * self.step * steps,
            };
            (sample.value - self.top) / allowed.max(floor).max(f64::MIN_POSITIVE)
        };
        let above = following.iter().take(count.max(3) + 1).take_while(|it| it.value > self.top);
        let excesses = above.map(excess).collect_vec();
        let lasts =
            |at: usize| excesses[at] > 1.0 && excesses.get(at + 1).is_some_and(|&it| it > 1.0);
        (0..excesses.len()).find(|&at| excesses[at] > 2.0 || lasts(at))
    }

    /// Follows a rise back from the position at which it is `sure`. The course ends at `end`.
    fn onset(&self, all: &[Sample], end: usize, sure: usize) -> usize {
        let has_begun_at = |at: usize| {
            let (earlier, sample) = (Course::before(all, at), all[at]);
            let step = sample.value - all[at - 1].value;
            let spot = all[at + 1].place;
            let is_at_spot = spot.is_some() && sample.place == spot;
            let has_spot = spot.is_some() && all.get(at + 2).is_some_and(|next| next.place == spot);
            let is_within = at >= end;
            if sample.value <= earlier.top {
                false
            } else if is_within && step > STRIDE * self.step && self.samples.len() > 3 {
                true
            } else if has_spot && !is_at_spot {
                false
            } else if step > ACCELERATION * earlier.step && (at > 2 || step > STRIDE * earlier.step)
            {
                true
            } else if is_at_spot {
                // The spot holds the extreme only since it began to grow.
                self.samples[0].place != spot
            } else {
                let allowed = |slope: f64| slope * self.steps_to(&sample) + self.step / 2.0;
                is_within
                    && self
                        .slope_under_noise()
                        .is_some_and(|it| sample.value > self.top + allowed(it))
            }
        };
        (2..sure).rev().take_while(|&at| has_begun_at(at)).last().unwrap_or(sure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Normal numbers from a seed.
    fn noise(seed: u64) -> impl FnMut() -> f64 {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        move || {
            let uniform = |_| {
                state = state
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1_442_695_040_888_963_407);
                (state >> 11) as f64 / (1u64 << 53) as f64
            };
            (0..12).map(uniform).sum::<f64>() - 6.0
        }
    }

    fn onsets(count: usize, floor: f64, mut value: impl FnMut(f64) -> f64) -> Vec<usize> {
        let sample =
            |point| Sample { point, time: None, value: value(point as f64), floor, place: None };
        rises(&(0..count).map(sample).collect_vec()).iter().map(|rise| rise.onset).collect()
    }

    #[test]
    fn noise_seldom_passes_for_a_rise_even_without_a_floor() {
        let alarms = |is_walk: bool| {
            let has_alarm = |&seed: &u64| {
                let (mut noise, mut sum) = (noise(seed), 0.0);
                !onsets(60, 0.0, |_| {
                    sum = noise() + if is_walk { sum } else { 0.0 };
                    sum
                })
                .is_empty()
            };
            (0..2000).filter(has_alarm).count()
        };
        let found = [alarms(false), alarms(true)];
        assert!(found[0] <= 4 && found[1] <= 10, "{found:?} of 2,000");
    }

    #[test]
    fn smooth_courses_have_none() {
        for (period, phase) in [7.0, 20.0, 90.0, 500.0].into_iter().cartesian_product(0..40) {
            let wave =
                |at: f64| (std::f64::consts::TAU * (at / period + f64::from(phase) / 39.7)).sin();
            assert_eq!(onsets(120, 1e-9, wave), [0; 0], "period {period}, phase {phase}");
        }
        for power in [0.5, 1.0, 2.0, 3.0] {
            assert_eq!(onsets(120, 1e-9, |at| at.powf(power)), [0; 0], "power {power}");
        }
    }

    #[test]
    fn growth_and_leaks_are_followed_back_to_their_onset() {
        for (seed, begin) in (0..200).cartesian_product([8.0, 26.0]) {
            for rate in [1.5f64, 2.0, 7.0] {
                let mut noise = noise(seed);
                let growing = |at: f64| (1.0 + 0.02 * noise()).max(rate.powf(at - begin));
                let found = onsets(45, 2.0, growing);
                assert!(
                    matches!(found[..], [at] if (at as f64 - begin).abs() <= 3.0),
                    "{found:?}, seed {seed}, rate {rate}"
                );
            }
            let mut noise = noise(seed);
            let found = onsets(60, 1e-9, |at| 1e-7 * noise() + 3e-6 * (at - begin).max(0.0));
            assert!(
                matches!(found[..], [at] if (at as f64 - begin).abs() <= 3.0),
                "{found:?}, seed {seed}"
            );
        }
    }

    #[test]
    fn a_gap_in_time_is_no_jump() {
        let sample = |(point, time)| Sample {
            point,
            time: Some(time),
            value: time,
            floor: 0.0,
            place: None,
        };
        let samples = [1.0, 2.0, 3.0, 4.0, 500.0].into_iter().enumerate().map(sample);
        assert_eq!(rises(&samples.collect_vec()), []);
    }
}
