//! The trend of a folder's run, worked out in the background and carried on as the run grows.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dumpview_engine::series::Moment;
use dumpview_engine::trend::{self, Course, Departure, Point, Traced, Tracer, Trend};
use dumpview_engine::work::{Control, WorkError};
use dumpview_engine::{Depth, Verdict};
use itertools::Itertools;

use super::{Contents, Delivery, Place};
use crate::options::Options;
use crate::worker::{Task, Workers, lock};

/// So many of the first departures, and of the most telling courses, are kept for the screen.
const MOST_SHOWN: usize = 200;
/// Summing up takes longer as the points grow in number, and gets at most this share of the time.
const SUMMING_UP_RATIO: u32 = 10;
const LEAST_PAUSE: Duration = Duration::from_millis(100);

/// A point of the trend, without its figures.
pub struct Station {
    /// What its checkpoint is known by.
    pub path: PathBuf,
    /// The position of its iteration, in a checkpoint that has several.
    pub iteration: Option<usize>,
    pub moment: Moment,
    pub verdict: Verdict,
}

/// The trend so far, ready to be drawn.
#[derive(Default)]
pub struct Outline {
    pub stations: Vec<Station>,
    /// Each with the path of its array in its checkpoint, if it is of one.
    pub departures: Vec<(Departure, Option<Arc<str>>)>,
    pub courses: Vec<Course>,
    /// How many checkpoints it covers, and how many the series has.
    pub coverage: (usize, usize),
}

/// The points so far, with the listing and the series that their positions are in.
#[derive(Default)]
struct Store {
    trend: Trend,
    of: Option<(Arc<Contents>, usize)>,
}

#[derive(Default)]
pub struct Tracing {
    /// What the user has asked for; else it goes by the size of the run.
    pub is_wanted: Option<bool>,
    pub outline: Outline,
    /// Why there is no trend, or no more of it.
    pub obstacle: Option<String>,
    /// The listing that was last begun on.
    begun: Option<Arc<Contents>>,
    store: Arc<Mutex<Store>>,
    news: Arc<Mutex<Option<Outline>>>,
    task: Task<Result<(), WorkError>>,
}

/// The position of the series whose trend is shown, if there is one to follow.
pub fn series_of(contents: &Contents) -> Option<usize> {
    let followed = trend::series_to_follow(&contents.listing).ok()?;
    contents.listing.series.iter().position(|series| std::ptr::eq(series, followed))
}

impl Tracing {
    pub fn is_running(&self) -> bool {
        self.task.running().is_some()
    }

    pub fn has_begun_on(&self, contents: &Arc<Contents>) -> bool {
        self.begun.as_ref().is_some_and(|begun| Arc::ptr_eq(begun, contents))
    }

    /// Leaves a listing without a trend, for a reason.
    pub fn pass_over(&mut self, contents: &Arc<Contents>, reason: String) {
        (self.begun, self.obstacle) = (Some(contents.clone()), Some(reason));
    }

    pub fn ask_for(&mut self) {
        (self.is_wanted, self.begun) = (Some(true), None);
    }

    /// Stops the work, and tells whether there was any. What has been read is kept.
    pub fn stop(&mut self) -> bool {
        let was_running = self.task.cancel();
        if was_running {
            (self.is_wanted, self.begun) = (Some(false), None);
        }
        was_running
    }

    pub fn poll(&mut self) {
        if let Some(Err(error)) = self.task.finished() {
            self.obstacle = Some(error.to_string());
        }
        if let Some(outline) = lock(&self.news).take() {
            self.outline = outline;
        }
    }

    /// Reads the checkpoints of a series that have no points yet, and hands in their deep checks.
    pub fn start(&mut self, work: Work, inbox: Arc<Mutex<Vec<Delivery>>>, workers: &Workers) {
        (self.is_wanted, self.begun, self.obstacle) =
            (Some(true), Some(work.contents.clone()), None);
        let (store, news) = (self.store.clone(), self.news.clone());
        self.task.start(workers, move |control| {
            Some(work.run(&mut lock(&store), &news, &inbox, control))
        });
    }
}

/// One pass over a listing.
pub struct Work {
    pub contents: Arc<Contents>,
    pub series: usize,
    /// The checkpoints whose deep check still holds, so that points of them may be kept.
    pub checked: HashSet<Place>,
    /// Those that a job is still writing.
    pub changing: HashSet<Place>,
    pub options: Options,
}

impl Work {
    fn run(
        &self,
        store: &mut Store,
        news: &Mutex<Option<Outline>>,
        inbox: &Mutex<Vec<Delivery>>,
        control: &Arc<Control>,
    ) -> Result<(), WorkError> {
        let Work { contents, options, .. } = self;
        let place = |position| Place { series: self.series, position };
        self.carry_over(store);
        let mut series = contents.listing.series[self.series].clone();
        let known: HashSet<_> = store.trend.points().iter().map(|point| point.checkpoint).collect();
        for (position, checkpoint) in series.checkpoints.iter_mut().enumerate() {
            checkpoint.is_candidate =
                !known.contains(&position) && !self.changing.contains(&place(position));
        }
        let publish = |trend: &Trend| {
            let began = Instant::now();
            let outline = Outline::of(trend, series.checkpoints.len());
            *lock(news) = Some(outline);
            Instant::now() + (began.elapsed() * SUMMING_UP_RATIO).max(LEAST_PAUSE)
        };
        let mut due = publish(&store.trend) - LEAST_PAUSE;
        let deliver = |Traced { report, points }| {
            let Some(position) = points.first().map(|point| point.checkpoint) else { return };
            lock(inbox).push((contents.clone(), place(position), report));
            store.add(points);
            if Instant::now() >= due {
                due = publish(&store.trend);
            }
        };
        let mut tracer = Tracer::new(&contents.opening, &options.checking(Depth::Deep), &[]);
        let outcome = tracer.trace_all(&series, &options.threads_under(control), deliver);
        publish(&store.trend);
        outcome
    }

    /// Keeps the points of the checkpoints that are as they were, under their new positions.
    fn carry_over(&self, store: &mut Store) {
        let Some((before, series)) = store.of.replace((self.contents.clone(), self.series)) else {
            return;
        };
        let kept = |point: &Point| {
            let place =
                self.contents.unchanged(&before, Place { series, position: point.checkpoint })?;
            let holds = place.series == self.series && self.checked.contains(&place);
            holds.then(|| Point { checkpoint: place.position, ..point.clone() })
        };
        let points = std::mem::take(&mut store.trend).points().iter().filter_map(kept).collect();
        store.add(points);
    }
}

impl Store {
    /// Adds points, and starts over if any of them is not the latest.
    fn add(&mut self, mut points: Vec<Point>) {
        if !self
            .trend
            .points()
            .last()
            .into_iter()
            .chain(&points)
            .is_sorted_by_key(|point| point.checkpoint)
        {
            points.extend_from_slice(std::mem::take(&mut self.trend).points());
            points.sort_by_key(|point| point.checkpoint);
        }
        points.into_iter().for_each(|point| self.trend.push(point));
    }
}

impl Outline {
    fn of(trend: &Trend, checkpoints: usize) -> Self {
        let (points, departures) = (trend.points(), trend.departures());
        let station = |point: &Point| Station {
            path: point.path.clone(),
            iteration: point.iteration,
            moment: point.moment,
            verdict: point.verdict,
        };
        let courses = trend.courses(&departures).into_iter().take(MOST_SHOWN).collect();
        let with_array = |departure: Departure| {
            let array =
                departure.reading.map(|nth| points[departure.point].readings[nth].path.clone());
            (departure, array)
        };
        Outline {
            stations: points.iter().map(station).collect(),
            departures: departures.into_iter().take(MOST_SHOWN).map(with_array).collect(),
            courses,
            coverage: (points.iter().map(|point| point.checkpoint).dedup().count(), checkpoints),
        }
    }
}
