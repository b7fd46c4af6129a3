//! The moments at which an array or a total leaves its course. They are pointers, not verdicts.

use std::cmp::Reverse;

use dumpview_formats::text::{self, rounded};
use itertools::Itertools;

use super::rise::{Rise, Sample, rises};
use super::{Figures, Place, Point, Reading, Subject, Track, Trend};

/// Departures of one array within so many points are taken for one.
const SAME_EVENT: usize = 3;
/// A field that is the same everywhere has to change by this share of its size.
const LEAST_CHANGE: f64 = 0.01;
/// Relative changes that rounding can make: of a mass, and of sums with terms that cancel.
const ROUNDING_OF_MASS: f64 = 1e-9;
const ROUNDING_OF_SUMS: f64 = 1e-6;
/// Words in the names of quantities that cannot be negative.
const NEVER_NEGATIVE: &[&str] = &[
    "rho",
    "rhom",
    "rhoetot",
    "dens",
    "density",
    "mass",
    "masses",
    "pres",
    "press",
    "pressure",
    "temp",
    "temperature",
    "uint",
    "internalenergy",
    "hpart",
    "smoothinglength",
    "smoothinglengths",
];

/// How something departs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// An extreme moves outwards, far faster than it did.
    Growth,
    /// The least of positive values falls by decades.
    Collapse,
    /// An array that had one sign gets the other.
    Sign,
    /// The first NaN.
    Nan,
    /// The first infinity.
    Infinity,
    /// A total, or the mean of an array, that was steady begins to move.
    Drift,
}

impl Kind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Growth => "growth",
            Kind::Collapse => "collapse",
            Kind::Sign => "sign",
            Kind::Nan => "nan",
            Kind::Infinity => "infinity",
            Kind::Drift => "drift",
        }
    }
}

/// Where something leaves its course.
#[derive(Clone, Debug)]
pub struct Departure {
    /// The position of the point in [`Trend::points`].
    pub point: usize,
    /// What departs.
    pub subject: Subject,
    /// For an array, the position of its reading in that point.
    pub reading: Option<usize>,
    /// The component that departs.
    pub component: Option<usize>,
    /// How.
    pub kind: Kind,
    /// The element that departs, unless it is a sum that does.
    pub place: Option<Place>,
    /// A sentence that names the array or the total, but not the place.
    pub message: String,
    /// The figure of an array that shows it, if that is not its largest magnitude.
    pub(super) figure: Option<&'static str>,
    /// How large its first step is against the figure, to tell cause from effect at one point.
    strength: f64,
}

/// What to say of so many points without a departure, which may not yet be all of the run.
pub fn no_departure(points: usize, are_all: bool) -> &'static str {
    /// With fewer points, nothing can be said to depart.
    const FEWEST: usize = 4;
    match points {
        ..FEWEST => "No departure, but so few checkpoints hardly have a course.",
        _ if !are_all => "No departure so far.",
        _ => "No departure: arrays and totals keep to their course.",
    }
}

pub(super) fn of(trend: &Trend) -> Vec<Departure> {
    let arrays = trend.tracks.iter().flat_map(|track| Watch { trend, track }.departures());
    let totals = trend.total_names().flat_map(|name| of_total(&trend.points, name));
    let order = |it: &Departure| {
        (it.point, it.place.is_none(), it.kind, Reverse(it.strength.abs().to_bits()))
    };
    arrays.chain(totals).sorted_by_key(order).collect()
}

fn of_total(points: &[Point], name: &str) -> Vec<Departure> {
    // Kinds of energy turn into each other, and a mesh that adapts changes its count.
    let has_mass = points.iter().any(|point| point.total("mass").is_some());
    if name.ends_with("_energy") || name == "count" && has_mass {
        return Vec::new();
    }
    let sample = |(position, point): (usize, &Point)| {
        let value = point.total(name)?;
        let cancels = name == "energy" || name.starts_with("momentum");
        let floor =
            point.scale_of(name)? * if cancels { ROUNDING_OF_SUMS } else { ROUNDING_OF_MASS };
        Some(Sample { point: position, time: point.moment.time, value, floor, place: None })
    };
    let samples = points.iter().enumerate().filter_map(sample).collect_vec();
    let departure = |rise: Rise| Departure {
        point: samples[rise.onset].point,
        subject: Subject::Total(name.into()),
        reading: None,
        component: None,
        kind: Kind::Drift,
        place: None,
        message: format!("the total {name} {}", drift_words(&samples, &rise)),
        figure: None,
        strength: strength(&samples, &rise),
    };
    drifts(&samples).map(departure).collect()
}

/// The first rise and the first fall, unless the one follows from the other.
fn drifts(samples: &[Sample]) -> impl Iterator<Item = Rise> + use<> {
    let negated = samples.iter().map(|it| Sample { value: -it.value, ..*it }).collect_vec();
    let all = rises(samples).into_iter().chain(rises(&negated)).sorted_by_key(|rise| rise.onset);
    all.coalesce(|a, b| if b.onset <= a.peak + SAME_EVENT { Ok(a) } else { Err((a, b)) })
}

fn drift_words(samples: &[Sample], rise: &Rise) -> String {
    let [before, at, peak] = [rise.onset - 1, rise.onset, rise.peak].map(|nth| samples[nth].value);
    let change = |value: f64| rounded(value - before, 2);
    let sign = if at > before { "+" } else { "" };
    let mut words =
        format!("starts to drift from {}: by {sign}{} here", text::short_float(before), change(at));
    if rise.peak > rise.onset {
        words += &format!(", and {sign}{} {}", change(peak), later(samples, rise));
    }
    words
}

fn later(samples: &[Sample], rise: &Rise) -> String {
    let points = samples[rise.peak].point - samples[rise.onset].point;
    format!("{} later", text::counted(points, "checkpoint"))
}

fn strength(samples: &[Sample], rise: &Rise) -> f64 {
    let (before, at) = (samples[rise.onset - 1], samples[rise.onset]);
    (at.value - before.value) / before.floor.max(f64::MIN_POSITIVE)
}

/// An array, or one of its components, at one point.
#[derive(Clone, Copy)]
struct Seen<'a> {
    point: usize,
    figures: &'a Figures,
    min: f64,
    max: f64,
}

/// Which extreme is looked at.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Max,
    Min,
    /// Whichever is larger, for a value that changes its sign at each step.
    Magnitude,
    /// The minimum by its logarithm.
    Decades,
}

impl<'a> Seen<'a> {
    fn extreme(self, side: Side) -> (f64, Option<&'a Place>) {
        match side == Side::Max || side == Side::Magnitude && self.max >= -self.min {
            true => (self.max, self.figures.max.as_ref()),
            false => (self.min, self.figures.min.as_ref()),
        }
    }
}

struct Watch<'a> {
    trend: &'a Trend,
    track: &'a Track,
}

impl<'a> Watch<'a> {
    fn departures(&self) -> Vec<Departure> {
        let mut found = Vec::from_iter(
            [Kind::Nan, Kind::Infinity].into_iter().filter_map(|kind| self.first_odd(kind)),
        );
        let readings =
            self.trend.readings(self.track).filter(|(_, it)| it.is_physical && it.is_whole);
        let counts = readings.clone().map(|(_, it)| it.components.len()).all_equal_value();
        let components = match counts {
            Ok(count @ 1..) => (0..count).map(Some).collect(),
            _ => vec![None],
        };
        let (mut moves, mut signs) = (Vec::new(), Vec::new());
        for component in components {
            let seen = readings.clone().filter_map(|(point, reading)| {
                let figures = component.map_or(&reading.whole, |nth| &reading.components[nth]);
                figures.stats.bounds().map(|(min, max)| Seen { point, figures, min, max })
            });
            let seen = seen.collect_vec();
            for side in [Side::Max, Side::Min, Side::Magnitude, Side::Decades] {
                moves.extend(self.growths(&seen, component, side));
            }
            moves.extend(self.drift_of_mean(&seen, component));
            signs.extend(
                [1.0, -1.0]
                    .into_iter()
                    .filter_map(|sign| self.change_of_sign(&seen, component, sign)),
            );
        }
        // One event shows in several components and figures. That with a place tells the most.
        moves.sort_by_key(|(it, _)| {
            let delay = if it.kind == Kind::Drift { SAME_EVENT } else { 0 };
            (it.point + delay, it.kind, Reverse(it.strength.abs().to_bits()))
        });
        moves.dedup_by(|(next, until), (first, end)| {
            let is_same = next.point <= *end + SAME_EVENT
                && (first.kind != Kind::Drift || next.kind == Kind::Drift);
            *end = if is_same { usize::max(*until, *end) } else { *end };
            is_same
        });
        found.extend(moves.into_iter().map(|(departure, _)| departure));
        found.extend(signs.into_iter().min_by_key(|it| it.point));
        found
    }

    fn reading_at(&self, point: usize) -> (usize, &'a Reading) {
        let readings = &self.track.readings;
        let nth = readings[readings.partition_point(|&(earlier, _)| earlier < point)].1;
        (nth, &self.trend.points[point].readings[nth])
    }

    /// `words` are given the name of what departs.
    fn departure(
        &self,
        (point, component): (usize, Option<usize>),
        kind: Kind,
        place: Option<&Place>,
        words: impl FnOnce(String) -> String,
    ) -> Departure {
        let (nth, reading) = self.reading_at(point);
        Departure {
            point,
            subject: Subject::Array(self.track.name.clone()),
            reading: Some(nth),
            component,
            kind,
            place: place.cloned(),
            message: words(reading.label(component)),
            figure: None,
            strength: 0.0,
        }
    }

    fn sample(&self, seen: &Seen, value: f64, floor: f64, place: Option<&Place>) -> Sample {
        let (point, place) = (seen.point, place.map(Place::position));
        Sample { point, time: self.trend.points[point].moment.time, value, floor, place }
    }

    /// As many as there were from the start, throughout, are a mask.
    fn first_odd(&self, kind: Kind) -> Option<Departure> {
        let count = |reading: &Reading| reading.odd_counts()[usize::from(kind == Kind::Infinity)];
        let readings = self.trend.readings(self.track);
        let (point, reading) = readings.clone().find(|(_, it)| count(it) > 0)?;
        let counts = readings
            .filter(|(at, it)| it.is_whole || *at == point)
            .map(|(_, it)| count(it))
            .collect_vec();
        (counts.len() == 1 || !counts.iter().all_equal()).then_some(())?;
        let (noun, place) = match kind {
            Kind::Nan => ("NaN", &reading.whole.nan),
            _ => ("infinity", &reading.whole.inf),
        };
        let values = text::counted(count(reading), "value");
        let words = |name| format!("{name} has its first {noun}, in {values}");
        Some(self.departure((point, None), kind, place.as_ref(), words))
    }

    /// Each with the last point to which it goes on.
    fn growths(
        &self,
        seen: &[Seen],
        component: Option<usize>,
        side: Side,
    ) -> Vec<(Departure, usize)> {
        let is_always_uniform = seen.iter().all(|it| it.min == it.max);
        let seen = match side {
            Side::Decades => &seen[..seen.iter().take_while(|it| it.min > 0.0).count()],
            _ => seen,
        };
        let sample = |it: &Seen| {
            let (extreme, place) = it.extreme(side);
            let size = it.max.max(-it.min);
            // A lone number, such as the time step, has no spread to be held against.
            let least = if is_always_uniform { size } else { LEAST_CHANGE * size };
            let spread = (it.max - it.min).max(least);
            match side {
                Side::Max => self.sample(it, extreme, spread, place),
                Side::Min => self.sample(it, -extreme, spread, place),
                Side::Magnitude => self.sample(it, size, spread, place),
                Side::Decades => self.sample(it, -extreme.log10(), 1.0, place),
            }
        };
        let samples = seen.iter().map(sample).collect_vec();
        let departure = |rise: Rise| {
            let [before, at, peak] =
                [rise.onset - 1, rise.onset, rise.peak].map(|nth| seen[nth].extreme(side));
            let digits = (3..17).find(|&digits| rounded(before.0, digits) != rounded(at.0, digits));
            let [from, to] = [before.0, at.0].map(|value| rounded(value, digits.unwrap_or(17)));
            let (kind, verb, figure) = match side {
                Side::Decades => (Kind::Collapse, "collapses: its minimum", Some("min")),
                Side::Min if before.0 > 0.0 => (Kind::Growth, "falls: its minimum", Some("min")),
                Side::Min => (Kind::Growth, "grows: its minimum", None),
                Side::Max => (Kind::Growth, "grows: its maximum", None),
                Side::Magnitude => (Kind::Growth, "grows: its extreme", None),
            };
            let end = (rise.peak > rise.onset)
                .then(|| format!(", and is {} {}", rounded(peak.0, 3), later(&samples, &rise)));
            let words =
                |name| format!("{name} {verb} goes from {from} to {to}{}", end.unwrap_or_default());
            let departure = self.departure((seen[rise.onset].point, component), kind, at.1, words);
            // Of equal ones, that of a plain extreme reads better.
            let strength =
                strength(&samples, &rise) * if side == Side::Magnitude { 0.5 } else { 1.0 };
            (Departure { figure, strength, ..departure }, seen[rise.peak].point)
        };
        // Many a field is first filled in by the step that follows the start.
        let has_course =
            |rise: &Rise| rise.onset > 2 || side != Side::Decades && samples[1].floor > 0.0;
        rises(&samples).into_iter().filter(has_course).map(departure).collect()
    }

    /// In a file of no known code, only the mean of a density tells of a leak.
    fn drift_of_mean(&self, seen: &[Seen], component: Option<usize>) -> Option<(Departure, usize)> {
        let has_mass = self.trend.points[seen.first()?.point].total("mass").is_some();
        let sample = |it: &Seen| {
            let mean = it.figures.stats.mean().filter(|_| it.figures.stats.all_finite())?;
            Some(self.sample(it, mean, ROUNDING_OF_SUMS * mean.abs(), None))
        };
        let is_density = !has_mass && seen[0].min >= 0.0 && seen[0].figures.stats.count > 1;
        let samples = seen.iter().filter(|_| is_density).filter_map(sample).collect_vec();
        let rise = drifts(&samples).next()?;
        let (low, high) = samples[..rise.onset].iter().map(|it| it.value).minmax().into_option()?;
        (rise.onset > 2 && high - low < LEAST_CHANGE * high).then_some(())?;
        let words = |name| format!("the mean of {name} {}", drift_words(&samples, &rise));
        let departure =
            self.departure((samples[rise.onset].point, component), Kind::Drift, None, words);
        Some((Departure { figure: Some("mean"), ..departure }, samples[rise.peak].point))
    }

    /// Where an array whose values all had this sign gets the other. A signed quantity drifts through
    /// zero in any run, so it has to jump from well clear of it, unless its name says that it cannot.
    fn change_of_sign(
        &self,
        seen: &[Seen],
        component: Option<usize>,
        sign: f64,
    ) -> Option<Departure> {
        let (inner, outer) =
            if sign > 0.0 { (Side::Min, Side::Max) } else { (Side::Max, Side::Min) };
        let least = seen.iter().map(|it| sign * it.extreme(inner).0).collect_vec();
        let at = least.iter().position(|&least| least < 0.0)?;
        let size = sign * seen[at.checked_sub(1)?].extreme(outer).0;
        let name = self.track.name.rsplit('/').next()?.to_lowercase();
        let is_never_negative = sign > 0.0
            && component.is_none()
            && name
                .rsplit(|it: char| !it.is_alphabetic())
                .find(|word| !word.is_empty())
                .is_some_and(|word| NEVER_NEGATIVE.contains(&word));
        let steps = least[..at].windows(2).map(|pair| (pair[1] - pair[0]).abs());
        let usual =
            steps.sorted_by(f64::total_cmp).nth(at.saturating_sub(1) * 3 / 4).unwrap_or(0.0);
        let is_clear = least[..at].iter().all(|&it| it == 0.0) || least[0] > 5.0 * usual;
        let is_jump = at > 3
            && is_clear
            && least[at - 1] - least[at] > 4.0 * usual
            && -least[at] > ROUNDING_OF_SUMS * size;
        (size > 0.0 && (is_never_negative || is_jump)).then_some(())?;
        let (value, place) = seen[at].extreme(inner);
        let (other, figure) = if sign > 0.0 { ("negative", "min") } else { ("positive", "max") };
        let words = |name| {
            format!(
                "{name} changes its sign: for the first time it is {other}, {}",
                rounded(value, 3)
            )
        };
        Some(Departure {
            figure: Some(figure),
            ..self.departure((seen[at].point, component), Kind::Sign, place, words)
        })
    }
}
