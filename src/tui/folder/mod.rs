//! The checkpoints of a folder, with their verdicts as they come in.

mod contents;
mod follow;
mod in_series;
mod tracing;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dumpview_engine::series::{
    self, Acceptance, Listing, SeriesChecker, SetReport, Stop, check_all, choose, restart_series,
};
use dumpview_engine::shell::folder_of;
use dumpview_engine::work::{Control, WorkError};
use dumpview_engine::{Depth, Report, Request, Verdict};
use dumpview_formats::text;

pub use contents::Contents;
use contents::plain;
use follow::Follower;
pub use in_series::InSeries;
pub use tracing::{Outline, Station};
use tracing::{Tracing, Work};

use crate::command::Way;
use crate::jumps::Arrival;
use crate::options::Options;
use crate::worker::{Task, Workers, lock};

/// So many checkpoints before a file are offered as its predecessor.
const LOOK_BACK: usize = 3;

/// A checkpoint by the positions of its series and itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub series: usize,
    pub position: usize,
}

/// A row of the list: a checkpoint, or one of its files beneath it.
#[derive(Clone, PartialEq)]
pub struct Row {
    pub place: Place,
    pub file: Option<PathBuf>,
}

/// What can be said so far about where to restart from.
#[derive(Default)]
pub enum Advice {
    /// The newest checkpoint that is `ok`.
    Restart {
        place: Place,
        /// How deeply it was checked.
        depth: Depth,
        /// Whether its code would take a later one regardless.
        is_blocked: bool,
    },
    #[default]
    Pending,
    /// Why there is none.
    Nothing(String),
}

/// What the checks have said of a checkpoint.
#[derive(Default)]
struct Known {
    quick: Option<SetReport>,
    /// One in which some file was checked deeply.
    deep: Option<SetReport>,
    /// Whether the quick check is to be made again, because the folder has changed.
    is_due: bool,
}

/// A report as a worker hands it in, with the listing that its place is in.
type Delivery = (Arc<Contents>, Place, SetReport);

#[derive(Default)]
pub struct Folder {
    /// The folder that the user gave, or the file whose folder this is.
    pub start: PathBuf,
    pub listing: Option<Result<Arc<Contents>, String>>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub top: usize,
    /// Whether the user has chosen a row; until then the cursor follows the advice.
    pub steered: bool,
    pub advice: Advice,
    pub has_had_checkpoints: bool,
    pub tracing: Tracing,
    /// Whether the trend has the keys, and which of its items is chosen.
    pub is_in_trend: bool,
    pub trend_cursor: usize,
    /// The checkpoints whose files have rows.
    unfolded: HashSet<Place>,
    known: HashMap<Place, Known>,
    /// The checkpoints that were new or had changed when the folder was last listed again.
    changing: HashSet<Place>,
    inbox: Arc<Mutex<Vec<Delivery>>>,
    follower: Option<Follower>,
    lister: Task<Result<Arc<Contents>, String>>,
    quick: Option<Task<()>>,
    deep: Task<Result<(), String>>,
}

impl Folder {
    /// Begins to list a folder, or that of a file. The checks begin only once the list is shown.
    pub fn new(start: &Path, options: &Options, workers: &Workers) -> Self {
        let mut folder = Folder { start: start.into(), ..Folder::default() };
        folder.list(options, workers);
        folder
    }

    fn list(&mut self, options: &Options, workers: &Workers) {
        let (start, options, before) =
            (self.start.clone(), options.clone(), self.contents().cloned());
        self.lister.start(workers, move |control| {
            let mut listed = Contents::of(&start, &options, control);
            if let Some((now, before)) = listed.as_mut().ok().zip(before) {
                // One more listing will tell whether the writing has ended.
                let has_changed = now.places().any(|place| before.unchanged(now, place).is_none());
                now.watched.is_unsettled |= has_changed;
            }
            Some(listed.map(Arc::new))
        });
    }

    /// Watches the folder, and lists it again once it has changed and the quick check has ended.
    pub fn follow(&mut self, options: &Options, workers: &Workers) {
        let is_checking = self.quick.as_ref().is_some_and(|quick| quick.running().is_some());
        let Some(contents) = self.contents().cloned().filter(|_| self.lister.running().is_none())
        else {
            return;
        };
        let follower =
            self.follower.get_or_insert_with(|| Follower::start(contents, options.pause, workers));
        if follower.has_seen_change() && !is_checking {
            self.follower = None;
            self.list(options, workers);
        }
    }

    /// Begins the trend of a new listing, once the quick checks and any earlier pass have ended.
    pub fn trace(&mut self, options: &Options, workers: &Workers) {
        let is_ready = self.quick.as_ref().is_some_and(|quick| quick.running().is_none());
        let Some(contents) = self.contents().cloned().filter(|_| is_ready) else { return };
        if self.tracing.is_running() || self.tracing.has_begun_on(&contents) {
            return;
        }
        let Some(series) = tracing::series_of(&contents) else {
            let reason = "There is no one run to follow; `dumpview trend` takes its files.";
            return self.tracing.pass_over(&contents, reason.into());
        };
        let own = self.known.iter().filter(|(place, _)| place.series == series);
        let size = own
            .clone()
            .filter_map(|(_, known)| known.quick.as_ref())
            .map(SetReport::size)
            .fold(0, u64::saturating_add);
        let is_cheap = size <= options.trend_limit && options.on_ranks.is_none();
        if !self.tracing.is_wanted.unwrap_or(is_cheap) {
            let offer = format!(
                "t works out the trend, which reads all {} on this machine.",
                text::size(size)
            );
            return self.tracing.pass_over(&contents, offer);
        }
        let checked =
            own.filter(|(_, known)| known.deep.is_some()).map(|(place, _)| *place).collect();
        let work = Work {
            contents,
            series,
            checked,
            changing: self.changing.clone(),
            options: options.clone(),
        };
        self.tracing.start(work, self.inbox.clone(), workers);
    }

    /// Where the chosen departure is to be seen.
    pub fn departure(&self) -> Option<(PathBuf, Arrival)> {
        let outline = &self.tracing.outline;
        let (departure, array) = outline.departures.get(self.trend_cursor)?;
        let (station, contents) = (&outline.stations[departure.point], self.contents()?);
        let checkpoint = contents
            .places()
            .map(|place| contents.checkpoint(place))
            .find(|it| it.path == station.path)?;
        let place = departure.place.as_ref();
        let arrival = Arrival {
            array: place.map(|place| place.array()).or(array.as_deref()).map(Into::into),
            index: place.map(|place| place.index()),
            iteration: station.iteration,
            words: departure.message.clone(),
        };
        Some((place.map_or(&*checkpoint.first().path, |place| place.file()).into(), arrival))
    }

    pub fn stop_following(&mut self) {
        self.follower = None;
    }

    /// Whether a job seems to be writing a checkpoint.
    pub fn is_changing(&self, place: Place) -> bool {
        self.changing.contains(&place)
    }

    /// Takes a new listing, and keeps what is known of the checkpoints that are as they were.
    fn adopt(&mut self, listed: Result<Arc<Contents>, String>) {
        let chosen = self.rows.get(self.cursor).cloned();
        let before = self.contents().cloned();
        self.listing = Some(listed);
        (self.quick, self.follower) = (None, None);
        let (known, unfolded) =
            (std::mem::take(&mut self.known), std::mem::take(&mut self.unfolded));
        let mut chosen_now = None;
        if let Some((before, now)) = before.zip(self.contents().cloned()) {
            let moved =
                |place| Some(now.files.get(&plain(&before.checkpoint(place).first().path))?.0);
            self.unfolded = unfolded.into_iter().filter_map(moved).collect();
            chosen_now = chosen.and_then(|row| Some(Row { place: moved(row.place)?, ..row }));
            self.changing =
                now.places().filter(|&place| before.unchanged(&now, place).is_none()).collect();
            let changed = now.changed_files(&before);
            for (place, mut known) in known {
                // Its companion, its other parts or its sources may have come since.
                known.is_due = known.quick.as_ref().is_some_and(|set| set.verdict() != Verdict::Ok);
                known.deep.take_if(|set| set.reports().any(|report| report.mishap.is_some()));
                let has_changed = |source: &Report| changed.contains(&plain(&source.path));
                let parts = known.quick.iter().flat_map(|set| set.parts.iter().flatten());
                if !parts.flat_map(|part| &part.sources).any(has_changed) {
                    self.known.extend(now.unchanged(&before, place).map(|place| (place, known)));
                }
            }
        }
        self.lay_out();
        let last = self.rows.len().saturating_sub(1);
        self.cursor =
            self.rows.iter().position(|row| Some(row) == chosen_now.as_ref()).unwrap_or(last);
        self.record(Vec::new());
    }

    pub fn contents(&self) -> Option<&Arc<Contents>> {
        self.listing.as_ref()?.as_ref().ok()
    }

    pub fn report(&self, place: Place) -> Option<&SetReport> {
        let Known { quick, deep, .. } = self.known.get(&place)?;
        // Of equals this takes the last.
        quick.iter().chain(deep).max_by_key(|set| set.verdict())
    }

    /// The files of a checkpoint, with its sources once they are known.
    pub fn files(&self, place: Place) -> Vec<&Path> {
        let parts =
            self.contents().into_iter().flat_map(|contents| &contents.checkpoint(place).parts);
        let sources = self
            .report(place)
            .into_iter()
            .flat_map(|set| set.reports().skip(set.parts.iter().flatten().count()));
        parts.map(|part| &*part.path).chain(sources.map(|source| &*source.path)).collect()
    }

    /// The checkpoint that a file belongs to or is a source of, and its position among the parts.
    fn place_of(&self, path: &Path) -> Option<(Place, Option<usize>)> {
        if let Some(&(place, part)) = self.contents()?.files.get(&plain(path)) {
            return Some((place, Some(part)));
        }
        let mut shown = self.rows.iter().filter(|row| row.file.as_deref() == Some(path));
        Some((shown.next()?.place, None))
    }

    /// Puts the cursor on a file, or on its checkpoint if that is folded.
    pub fn steer_to(&mut self, path: &Path) {
        let place = self.place_of(path).map(|(place, _)| place);
        let is_it = |row: &Row| {
            Some(row.place) == place
                && row.file.as_ref().is_none_or(|file| plain(file) == plain(path))
        };
        self.cursor = self.rows.iter().rposition(is_it).unwrap_or(self.cursor);
        self.steered = true;
    }

    /// Shows or hides the files of the checkpoint under the cursor.
    pub fn unfold(&mut self, is_wanted: bool) {
        let Some(place) = self.rows.get(self.cursor).map(|row| row.place) else { return };
        match is_wanted && self.files(place).len() > 1 {
            true => self.unfolded.insert(place),
            false => self.unfolded.remove(&place),
        };
        self.lay_out();
        self.cursor = self.rows.iter().position(|row| row.place == place).unwrap_or(0);
        self.steered = true;
    }

    pub fn is_unfolded(&self, place: Place) -> bool {
        self.unfolded.contains(&place)
    }

    fn lay_out(&mut self) {
        let rows_of = |place| {
            let files = if self.is_unfolded(place) { self.files(place) } else { Vec::new() };
            let files = files.into_iter().map(|path| Some(path.to_owned()));
            [None].into_iter().chain(files).map(move |file| Row { place, file })
        };
        self.rows = self
            .contents()
            .iter()
            .flat_map(|contents| contents.places())
            .flat_map(rows_of)
            .collect();
    }

    /// The same part of the checkpoint before or after this file's.
    pub fn neighbour(&self, path: &Path, way: Way) -> Option<&Path> {
        let (place, part) = self.place_of(path)?;
        let position = place.position.checked_add_signed(if way == Way::On { 1 } else { -1 })?;
        let other = self.contents()?.listing.series[place.series].checkpoints.get(position)?;
        Some(&part.and_then(|part| other.parts.get(part)).unwrap_or(other.first()).path)
    }

    /// The same part of a few checkpoints before this file's, the nearest first.
    pub fn predecessors(&self, path: &Path) -> Vec<PathBuf> {
        let earlier = std::iter::successors(Some(path), |path| self.neighbour(path, Way::Back));
        let is_doubted = |path: &Path| {
            self.report_of(path).is_some_and(|report| report.verdict() != Verdict::Ok)
        };
        earlier.skip(1).take(LOOK_BACK).filter(|path| !is_doubted(path)).map(Into::into).collect()
    }

    /// What is known of a file.
    pub fn report_of(&self, path: &Path) -> Option<&Report> {
        match self.place_of(path)? {
            (place, Some(part)) => self.report(place)?.parts[part].as_ref().ok(),
            (place, None) => self.report(place)?.reports().find(|report| report.path == path),
        }
    }

    /// The place of a file in its series.
    pub fn in_series(&self, path: &Path) -> Option<InSeries> {
        let (place, part) = self.place_of(path)?;
        Some(InSeries {
            contents: self.contents()?.clone(),
            place,
            part: part?,
            known: self.report(place).cloned(),
        })
    }

    /// Takes in a deep check that was made of one of the files in its series.
    pub fn record_deep(&mut self, report: &Report) {
        let Some((place, Some(part))) = self.place_of(&report.path) else { return };
        let Some(mut set) = self.report(place).cloned() else { return };
        if let Ok(known) = &mut set.parts[part]
            && known.size == report.size
        {
            *known = Report { path: known.path.clone(), ..report.clone() };
            self.record(vec![(place, set)]);
        }
    }

    /// Keeps each report, but of two deep ones the worse or the deeper, and renews the advice.
    fn record(&mut self, reports: Vec<(Place, SetReport)>) {
        let weight = |set: &SetReport| {
            (set.verdict(), set.reports().filter(|report| report.depth == Depth::Deep).count())
        };
        for (place, set) in reports {
            let known = self.known.entry(place).or_default();
            if weight(&set).1 == 0 {
                known.deep.take_if(|_| {
                    known.quick.as_ref().is_some_and(|old| old.verdict() > set.verdict())
                });
                (known.quick, known.is_due) = (Some(set), false);
            } else if known.deep.as_ref().is_none_or(|old| weight(old) <= weight(&set)) {
                known.deep = Some(set);
            }
        }
        self.advice = self.advise().unwrap_or_default();
    }

    /// Takes in the list and the verdicts. Tells of work that has failed.
    pub fn poll(&mut self) -> Option<String> {
        let mut failure = None;
        match self.lister.finished() {
            // The follower will try again.
            Some(Err(error)) if self.contents().is_some() => {
                failure = Some(format!("the list is out of date: {error}"))
            }
            Some(listed) => {
                self.has_had_checkpoints |=
                    listed.as_ref().is_ok_and(|now| !now.listing.series.is_empty());
                self.adopt(listed);
            }
            None => {}
        }
        self.quick.as_mut().map(Task::finished);
        self.tracing.poll();
        if let Some(Err(error)) = self.deep.finished() {
            failure = Some(format!("the deep check failed: {error}"));
        }
        let arrived = std::mem::take(&mut *lock(&self.inbox));
        if let Some(now) = self.contents().filter(|_| !arrived.is_empty()) {
            let placed = |(from, place, set): Delivery| Some((now.unchanged(&from, place)?, set));
            self.record(arrived.into_iter().filter_map(placed).collect());
        }
        failure
    }

    /// Starts the quick check of every checkpoint that lacks one, the newest first.
    pub fn check_quickly(&mut self, options: &Options, workers: &Workers) {
        let Some(contents) = self.contents().cloned().filter(|_| self.quick.is_none()) else {
            return;
        };
        let is_due = |place: &Place| {
            self.known.get(place).is_none_or(|known| known.quick.is_none() || known.is_due)
        };
        let places = Vec::from_iter(contents.places().rev().filter(is_due));
        let inbox = self.inbox.clone();
        let options = options.clone();
        self.quick.insert(Task::default()).start(workers, move |control| {
            let threads = options.threads_under(control);
            let task = |place: Place| {
                series::Task::Checkpoint(&contents.listing.series[place.series], place.position)
            };
            let tasks = Vec::from_iter(places.iter().copied().map(task));
            let mut places = places.iter();
            let deliver = |set| {
                lock(&inbox).extend(places.next().map(|&place| (contents.clone(), place, set)))
            };
            check_all(
                &tasks,
                &contents.opening,
                &options.checking(Depth::Quick),
                &threads,
                &threads,
                deliver,
            )
            .ok()
        });
    }

    pub fn deep_check(&self) -> Option<&Control> {
        self.deep.running()
    }

    pub fn stop(&mut self) -> bool {
        self.deep.cancel()
    }

    /// Checks deeply from the newest down until one is `ok`, as `latest` does.
    pub fn check_deeply(&mut self, options: &Options, workers: &Workers) {
        let Some(contents) = self.contents().cloned() else { return };
        let own = self.rows.get(self.cursor).map(|row| row.place.series);
        let Some(number) = restart_position(&contents.listing).ok().or(own) else { return };
        let inbox = self.inbox.clone();
        let options = options.clone();
        self.deep.start(workers, move |control| {
            let series = &contents.listing.series[number];
            let mut checker = SeriesChecker::new(&contents.opening);
            let check = |position, depth| {
                let check_part = |request: Request| Ok(options.check(request, control)?.0);
                let threads = options.threads_under(control);
                let checking = options.checking(depth);
                let set = checker.check(series, position, &checking, &threads, check_part)?;
                lock(&inbox).push((
                    contents.clone(),
                    Place { series: number, position },
                    set.clone(),
                ));
                Ok(set)
            };
            let choice = choose(series, Depth::Deep, Acceptance::default(), check, |_| ());
            Some(choice.map(drop).map_err(|error: WorkError| error.to_string()))
        });
    }

    /// What `latest` would say, going by the reports so far; nothing while it lacks one.
    fn advise(&self) -> Option<Advice> {
        let contents = self.contents()?;
        let number = match restart_position(&contents.listing) {
            Ok(number) => number,
            Err(error) => return Some(Advice::Nothing(error)),
        };
        let series = &contents.listing.series[number];
        let known =
            |position, _| self.report(Place { series: number, position }).cloned().ok_or(());
        let choice = choose(series, Depth::Quick, Acceptance::default(), known, |_| ()).ok()?;
        let Some((position, set)) = choice.chosen else {
            return Some(Advice::Nothing(match choice.stop.zip(choice.passed_over.last()) {
                Some((Stop::MayBeAPart, _)) => series.unclear().to_string(),
                Some((Stop::Unjudged(_), last)) => {
                    format!("{} cannot be judged", contents.below(&last.report.path))
                }
                None => format!("no checkpoint of {} is ok", series.pattern),
            }));
        };
        let is_deep = set.reports().all(|report| report.depth == Depth::Deep);
        Some(Advice::Restart {
            place: Place { series: number, position },
            depth: if is_deep { Depth::Deep } else { Depth::Quick },
            is_blocked: choice.is_blocked,
        })
    }

    /// The folder that is listed.
    pub fn path(&self) -> &Path {
        self.contents().map_or(folder_of(&self.start), |contents| &contents.path)
    }
}

/// The position of the series that a restart comes from, or why there is none.
fn restart_position(listing: &Listing) -> Result<usize, String> {
    let chosen = restart_series(listing).map_err(|error| error.to_string())?.series;
    Ok(listing.series.iter().position(|series| std::ptr::eq(series, chosen)).unwrap_or_default())
}
