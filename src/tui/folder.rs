//! The checkpoints of a folder, with their verdicts as they come in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dumpview_engine::series::{
    self, Acceptance, FileOutcome, ListedFile, Listing, SeriesChecker, check_all, choose,
    restart_series,
};
use dumpview_engine::work::{Control, Threads, WorkError};
use dumpview_engine::{Depth, Measures, Report, Request, Verdict};

use crate::command::Way;
use crate::options::Options;
use crate::worker::{Task, Workers, lock};

/// A file by the positions of its series, its snapshot and itself.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub series: usize,
    pub checkpoint: usize,
    pub part: usize,
}

/// What can be said so far about where to restart from.
#[derive(Default)]
pub enum Advice {
    /// The newest snapshot that is `ok`.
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

#[derive(Default)]
pub struct Folder {
    pub path: PathBuf,
    pub listing: Option<Result<Arc<Listing>, String>>,
    /// Every file, series after series, the oldest first.
    pub places: Vec<Place>,
    pub cursor: usize,
    pub top: usize,
    /// Whether the user has chosen a row; until then the cursor follows the advice.
    pub steered: bool,
    pub advice: Advice,
    outcomes: HashMap<PathBuf, FileOutcome>,
    inbox: Arc<Mutex<Vec<FileOutcome>>>,
    lister: Task<Result<Arc<Listing>, String>>,
    quick: Option<Task<()>>,
    deep: Task<Result<(), String>>,
}

impl Folder {
    /// Begins to list a folder. Its files are checked only once the list is shown.
    pub fn new(path: &Path, options: &Options, workers: &Workers) -> Self {
        let mut folder = Folder { path: path.into(), ..Folder::default() };
        let path = path.to_owned();
        let options = options.clone();
        folder.lister.start(workers, move |_| {
            let listing = Listing::of_folder(&path, options.format, &Threads::new(options.threads));
            Some(listing.map(Arc::new).map_err(|error| format!("cannot list it: {error}")))
        });
        folder
    }

    pub fn listed(&self) -> Option<&Arc<Listing>> {
        self.listing.as_ref()?.as_ref().ok()
    }

    pub fn member(&self, place: Place) -> Option<&ListedFile> {
        self.listed()?.series[place.series].checkpoints.get(place.checkpoint)?.parts.get(place.part)
    }

    pub fn outcome(&self, path: &Path) -> Option<&FileOutcome> {
        self.outcomes.get(path)
    }

    /// The row of the file of this name.
    pub fn row_of(&self, path: &Path) -> Option<usize> {
        let is_it = |member: &ListedFile| member.path.file_name() == path.file_name();
        self.places.iter().position(|&place| self.member(place).is_some_and(is_it))
    }

    /// The same part of the snapshot before or after this file's.
    pub fn neighbour(&self, path: &Path, way: Way) -> Option<&ListedFile> {
        let place = self.places[self.row_of(path)?];
        let checkpoint =
            place.checkpoint.checked_add_signed(if way == Way::On { 1 } else { -1 })?;
        let same_part = self.member(Place { checkpoint, ..place });
        same_part.or_else(|| self.member(Place { checkpoint, part: 0, ..place }))
    }

    /// What is known of the file of this name.
    pub fn report_of(&self, path: &Path) -> Option<&Report> {
        self.outcome(&self.member(self.places[self.row_of(path)?])?.path)?.as_ref().ok()
    }

    /// The place in its series of the file of this name.
    pub fn in_series(&self, path: &Path) -> Option<InSeries> {
        let place = self.places[self.row_of(path)?];
        let listing = self.listed()?.clone();
        let parts = listing.series[place.series].checkpoints[place.checkpoint].parts.iter();
        let known = parts.filter_map(|part| self.outcome(&part.path)?.clone().ok());
        let known = known.map(|report| (report.path.clone(), report)).collect();
        Some(InSeries { listing, place, known })
    }

    /// Takes in a deep check that was made of one of the files in its series.
    pub fn record_deep(&mut self, report: &Report) {
        let member = self.row_of(&report.path).and_then(|row| self.member(self.places[row]));
        if let Some(member) = member.filter(|member| member.size == report.size) {
            self.record(vec![Ok(Report { path: member.path.clone(), ..report.clone() })]);
        }
    }

    /// Keeps each outcome unless a worse or a deeper one is known, and renews the advice.
    fn record(&mut self, outcomes: Vec<FileOutcome>) {
        let weight = |outcome: &FileOutcome| match outcome {
            Ok(report) => (report.verdict(), report.depth == Depth::Deep),
            Err(_) => (Verdict::Inconclusive, false),
        };
        for outcome in outcomes {
            let path =
                outcome.as_ref().map_or_else(|unopened| &unopened.path, |report| &report.path);
            if self.outcomes.get(path).is_none_or(|known| weight(known) <= weight(&outcome)) {
                self.outcomes.insert(path.clone(), outcome);
            }
        }
        self.advice = self.advise().unwrap_or_default();
    }

    /// Takes in the list and the verdicts. Gives the error of a deep check that failed.
    pub fn poll(&mut self) -> Option<String> {
        if let Some(listing) = self.lister.finished() {
            for (series, all) in
                listing.iter().flat_map(|listing| listing.series.iter().enumerate())
            {
                for (checkpoint, one) in all.checkpoints.iter().enumerate() {
                    self.places.extend((0..one.parts.len()).map(|part| Place {
                        series,
                        checkpoint,
                        part,
                    }));
                }
            }
            self.listing = Some(listing);
            self.cursor = self.places.len().saturating_sub(1);
            self.record(Vec::new());
        }
        self.quick.as_mut().map(Task::finished);
        let failure = self.deep.finished().and_then(Result::err);
        let arrived = std::mem::take(&mut *lock(&self.inbox));
        if !arrived.is_empty() {
            self.record(arrived);
        }
        failure
    }

    /// Starts the quick check of every file, the newest first, unless that has been done.
    pub fn check_quickly(&mut self, options: &Options, workers: &Workers) {
        let Some(listing) = self.listed().cloned().filter(|_| self.quick.is_none()) else { return };
        let (inbox, options) = (self.inbox.clone(), options.clone());
        self.quick.insert(Task::default()).start(workers, move |control| {
            let threads = options.threads_under(control);
            let newest_first = listing.series.iter().flat_map(|series| {
                (0..series.checkpoints.len())
                    .rev()
                    .map(move |at| series::Task::Checkpoint(series, at))
            });
            let (tasks, checking) = (Vec::from_iter(newest_first), options.checking(Depth::Quick));
            check_all(&tasks, &checking, &threads, &threads, |checked| lock(&inbox).push(checked))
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
        let Some(listing) = self.listed().cloned() else { return };
        let (inbox, options) = (self.inbox.clone(), options.clone());
        let own = self.places.get(self.cursor).map(|place| place.series);
        self.deep.start(workers, move |control| {
            let series = restart_series(&listing)
                .map(|(series, _)| series)
                .ok()
                .or(own.map(|own| &listing.series[own]))?;
            let mut checker = SeriesChecker::default();
            let check = |position, depth| {
                let check_part = |request: Request| Ok(options.check(request, control)?.0);
                let parts =
                    checker.check(series, position, &options.checking(depth), check_part)?;
                lock(&inbox).extend(parts.clone());
                Ok(parts)
            };
            let choice = choose(series, Depth::Deep, Acceptance::Ok, check, |_| ());
            Some(choice.map(drop).map_err(|error: WorkError| error.to_string()))
        });
    }

    /// What `latest` would say, going by the outcomes so far; nothing while it lacks one.
    fn advise(&self) -> Option<Advice> {
        let listing = self.listed()?;
        let series = match restart_series(listing) {
            Ok((series, _)) => series,
            Err(error) => return Some(Advice::Nothing(error.to_string())),
        };
        let known = |position: usize, _| {
            let parts = series.checkpoints[position].parts.iter();
            parts.map(|part| self.outcome(&part.path).cloned().ok_or(())).collect()
        };
        let choice = choose(series, Depth::Quick, Acceptance::Ok, known, |_| ()).ok()?;
        let Some((checkpoint, parts)) = choice.chosen else {
            return Some(Advice::Nothing(format!("no checkpoint of {} is ok", series.pattern)));
        };
        let series = listing.series.iter().position(|other| std::ptr::eq(other, series))?;
        let is_deep = parts.iter().flatten().all(|report| report.depth == Depth::Deep);
        Some(Advice::Restart {
            place: Place { series, checkpoint, part: 0 },
            depth: if is_deep { Depth::Deep } else { Depth::Quick },
            is_blocked: choice.is_blocked,
        })
    }
}

/// A file's place in its series, and what is known of the parts of its snapshot.
pub struct InSeries {
    listing: Arc<Listing>,
    place: Place,
    known: HashMap<PathBuf, Report>,
}

impl InSeries {
    /// Carries out a request for this file as the check of the folder would. The other parts are
    /// not read deeply for it.
    pub fn check(
        &self,
        own: Request,
        options: &Options,
        control: &Arc<Control>,
    ) -> Result<(Report, Measures), WorkError> {
        let Place { series, checkpoint, part } = self.place;
        let series = &self.listing.series[series];
        let mut measures = Measures::default();
        let check_part = |request: Request| {
            let path = request.file.path();
            if path == series.checkpoints[checkpoint].parts[part].path {
                let Request { previous, is_part, .. } = request;
                let (report, measured) =
                    options.check(Request { previous, is_part, ..own }, control)?;
                measures = measured;
                return Ok(report);
            }
            Ok(self
                .known
                .get(path)
                .cloned()
                .unwrap_or_else(|| request.file.quick_report(&options.ignore)))
        };
        let mut parts =
            SeriesChecker::default().check(series, checkpoint, own.options, check_part)?;
        let report =
            parts.swap_remove(part).map_err(|unopened| WorkError::Failed(unopened.error))?;
        Ok((report, measures))
    }
}
