//! How the arrays and totals of a run change, and where they first depart from their course.
//!
//! A [`Tracer`] turns one checkpoint at a time into [`Point`]s, in the single pass of its deep check.
//! A [`Trend`] holds the points so far, and gives their [`Course`]s and [`Departure`]s.

mod departures;
mod point;
mod rise;
mod sparkline;
mod steps;
mod tracer;

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::evidence::without_numbers;
use crate::series::{ChoiceError, Listing, Series, Standing, restart_series};
pub use departures::{Departure, Kind, no_departure};
pub use point::{Figures, Place, Point, Reading};
pub use sparkline::{points_of_bar, sparkline};
pub use tracer::{Traced, Tracer};

/// The series to follow: the one that a restart would come from, unless that is too short to have a
/// course and another is longer.
pub fn series_to_follow(listing: &Listing) -> Result<&Series, ChoiceError> {
    const SHORTEST_COURSE: usize = 3;
    let length = |series: &&Series| series.checkpoints.iter().filter(|it| it.is_candidate).count();
    let own = listing.series.iter().filter(|series| series.standing > Standing::Unfinished);
    match (restart_series(listing).map(|selection| selection.series), own.rev().max_by_key(length))
    {
        (Ok(chosen), Some(longest))
            if length(&chosen) < SHORTEST_COURSE && length(&longest) >= SHORTEST_COURSE =>
        {
            Ok(longest)
        }
        (Err(ChoiceError::OnlyOutput(_)), Some(longest)) => Ok(longest),
        (chosen, _) => chosen,
    }
}

/// What a course or a departure is of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The array that goes by this name throughout the run: its path, without an iteration's.
    Array(Arc<str>),
    /// The total of this name.
    Total(String),
}

impl Subject {
    /// The name of the array or the total.
    pub fn name(&self) -> &str {
        match self {
            Subject::Array(name) => name,
            Subject::Total(name) => name,
        }
    }
}

/// One figure over the run, for a [`sparkline`].
#[derive(Clone, Debug)]
pub struct Course {
    /// What it is of.
    pub subject: Subject,
    /// `max |x|`, `max`, `min` or `mean` for an array; `total`.
    pub figure: &'static str,
    /// One for each point: none where it is unknown, and NaN where the array has NaN or infinity
    /// that it should not.
    pub values: Vec<Option<f64>>,
}

/// The readings of one array, each with the position of its point and its own position there.
struct Track {
    name: Arc<str>,
    readings: Vec<(usize, usize)>,
}

/// The points of a run so far.
#[derive(Default)]
pub struct Trend {
    points: Vec<Point>,
    tracks: Vec<Track>,
    /// The track that each name continues.
    by_name: HashMap<Arc<str>, usize>,
}

impl Trend {
    /// Adds a point, which is later than all the others.
    pub fn push(&mut self, point: Point) {
        let position = self.points.len();
        let (known, new): (Vec<_>, Vec<_>) = point
            .readings
            .iter()
            .enumerate()
            .partition(|(_, it)| self.by_name.contains_key(&it.name));
        for (nth, reading) in known {
            let track = &mut self.tracks[self.by_name[&reading.name]];
            track.readings.push((position, nth));
        }
        // A path may hold the number of the step, so a new one continues one that has just ended.
        let has_ended =
            |track: &Track| track.readings.last().is_some_and(|last| last.0 + 1 == position);
        let ended = self.tracks.iter().positions(has_ended).rev().filter(|_| !new.is_empty());
        let mut ended = ended.into_group_map_by(|&track| without_numbers(&self.tracks[track].name));
        for (nth, Reading { name, .. }) in new {
            let track =
                ended.get_mut(&without_numbers(name)).and_then(Vec::pop).unwrap_or_else(|| {
                    self.tracks.push(Track { name: name.clone(), readings: Vec::new() });
                    self.tracks.len() - 1
                });
            let Track { name: own, readings } = &mut self.tracks[track];
            self.by_name.remove(own);
            self.by_name.insert(name.clone(), track);
            *own = name.clone();
            readings.push((position, nth));
        }
        self.points.push(point);
    }

    /// The points, oldest first.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Where arrays and totals leave their course, the earliest first. A later point can add a
    /// departure at an earlier one, as it takes a few to be sure of it.
    pub fn departures(&self) -> Vec<Departure> {
        departures::of(self)
    }

    /// The courses, the most telling first: those with these departures, in their order, then
    /// masses and energies, then the arrays that change.
    pub fn courses(&self, departures: &[Departure]) -> Vec<Course> {
        let mut firsts = HashMap::new();
        for (rank, departure) in departures.iter().enumerate() {
            firsts.entry(&departure.subject).or_insert((rank, departure.figure));
        }
        let totals = self.total_names().map(|name| {
            let value = |point: &Point| {
                let rounding =
                    point.scale_of(name).map_or(0.0, |scale| sparkline::ROUNDING * scale);
                point.total(name).map(|value| if value.abs() < rounding { 0.0 } else { value })
            };
            let values = self.points.iter().map(value).collect();
            let class = if name == "count" || name.starts_with("momentum") { 2 } else { 0 };
            (class, Course { subject: Subject::Total(name.into()), figure: "total", values })
        });
        let arrays = self.tracks.iter().map(|track| {
            let subject = Subject::Array(track.name.clone());
            let course = self.course_of(track, firsts.get(&subject).and_then(|first| first.1));
            let is_field =
                self.readings(track).any(|(_, it)| it.is_physical && it.whole.stats.count > 1);
            let is_still = course.values.iter().flatten().all_equal();
            (1 + 4 * u8::from(!is_field) + 2 * u8::from(is_still), course)
        });
        let ranked = totals.chain(arrays).sorted_by_key(|(class, course)| {
            (firsts.get(&course.subject).map_or(usize::MAX, |first| first.0), *class)
        });
        ranked.map(|(_, course)| course).collect()
    }

    fn course_of(&self, track: &Track, wanted: Option<&'static str>) -> Course {
        let has_negatives = self
            .readings(track)
            .any(|(_, it)| it.whole.stats.bounds().is_some_and(|(min, _)| min < 0.0));
        let figure = wanted.unwrap_or(if has_negatives { "max |x|" } else { "max" });
        let mut values = vec![None; self.points.len()];
        for (position, reading) in self.readings(track) {
            let stats = &reading.whole.stats;
            values[position] = match figure {
                _ if reading.odd_counts() != [0; 2] => Some(f64::NAN),
                "mean" => stats.mean(),
                "min" => stats.bounds().map(|(min, _)| min),
                "max" => stats.bounds().map(|(_, max)| max),
                _ => stats.bounds().map(|(min, max)| max.max(-min)),
            };
        }
        Course { subject: Subject::Array(track.name.clone()), figure, values }
    }

    fn readings<'a>(
        &'a self,
        track: &'a Track,
    ) -> impl Iterator<Item = (usize, &'a Reading)> + Clone {
        track
            .readings
            .iter()
            .map(|&(position, nth)| (position, &self.points[position].readings[nth]))
    }

    fn total_names(&self) -> impl Iterator<Item = &str> {
        self.points.iter().flat_map(|point| &point.totals).map(|total| &*total.name).unique()
    }
}
