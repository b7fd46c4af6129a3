//! The checkpoints of a folder, with their verdicts as they come in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dumpview_engine::scan::{Control, ScanError, Threads};
use dumpview_engine::series::{
    self, Acceptance, Checked, Member, SeriesChecker, Survey, check_all, choose, restart_series,
};
use dumpview_engine::{Depth, Measures, Report, Request, Verdict};

use crate::command::Way;
use crate::options::Options;
use crate::worker::{Task, Workers, lock};

/// A file by the positions of its series, its snapshot and itself.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub series: usize,
    pub snapshot: usize,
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
    pub survey: Option<Result<Arc<Survey>, String>>,
    /// Every file, series after series, the oldest first.
    pub places: Vec<Place>,
    pub cursor: usize,
    pub top: usize,
    /// Whether the user has chosen a row; until then the cursor follows the advice.
    pub steered: bool,
    pub advice: Advice,
    outcomes: HashMap<PathBuf, Checked>,
    inbox: Arc<Mutex<Vec<Checked>>>,
    listing: Task<Result<Arc<Survey>, String>>,
    quick: Option<Task<()>>,
    deep: Task<Result<(), String>>,
}

impl Folder {
    /// Begins to list a folder. Its files are checked only once the list is shown.
    pub fn new(path: &Path, options: &Options, workers: &Workers) -> Self {
        let mut folder = Folder { path: path.into(), ..Folder::default() };
        let path = path.to_owned();
        let options = options.clone();
        folder.listing.start(workers, move |_| {
            let survey = Survey::of_folder(&path, options.format, &Threads::new(options.threads));
            Some(survey.map(Arc::new).map_err(|error| format!("cannot list it: {error}")))
        });
        folder
    }

    pub fn listed(&self) -> Option<&Arc<Survey>> {
        self.survey.as_ref()?.as_ref().ok()
    }

    pub fn member(&self, place: Place) -> Option<&Member> {
        self.listed()?.series[place.series].snapshots.get(place.snapshot)?.parts.get(place.part)
    }

    pub fn outcome(&self, path: &Path) -> Option<&Checked> {
        self.outcomes.get(path)
    }

    /// The row of the file of this name.
    pub fn row_of(&self, path: &Path) -> Option<usize> {
        let is_it = |member: &Member| member.path.file_name() == path.file_name();
        self.places.iter().position(|&place| self.member(place).is_some_and(is_it))
    }

    /// The same part of the snapshot before or after this file's.
    pub fn neighbour(&self, path: &Path, way: Way) -> Option<&Member> {
        let place = self.places[self.row_of(path)?];
        let snapshot = place.snapshot.checked_add_signed(if way == Way::On { 1 } else { -1 })?;
        let same_part = self.member(Place { snapshot, ..place });
        same_part.or_else(|| self.member(Place { snapshot, part: 0, ..place }))
    }

    /// What is known of the file of this name.
    pub fn report_of(&self, path: &Path) -> Option<&Report> {
        self.outcome(&self.member(self.places[self.row_of(path)?])?.path)?.as_ref().ok()
    }

    /// The place in its series of the file of this name.
    pub fn in_series(&self, path: &Path) -> Option<InSeries> {
        let place = self.places[self.row_of(path)?];
        let survey = self.listed()?.clone();
        let parts = survey.series[place.series].snapshots[place.snapshot].parts.iter();
        let known = parts.filter_map(|part| self.outcome(&part.path)?.clone().ok());
        let known = known.map(|report| (report.path.clone(), report)).collect();
        Some(InSeries { survey, place, known })
    }

    /// Takes in a deep check that was made of one of the files in its series.
    pub fn record_deep(&mut self, report: &Report) {
        let member = self.row_of(&report.path).and_then(|row| self.member(self.places[row]));
        if let Some(member) = member.filter(|member| member.size == report.size) {
            self.record(vec![Ok(Report { path: member.path.clone(), ..report.clone() })]);
        }
    }

    /// Keeps each outcome unless a worse or a deeper one is known, and renews the advice.
    fn record(&mut self, outcomes: Vec<Checked>) {
        let weight = |outcome: &Checked| match outcome {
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
        if let Some(survey) = self.listing.finished() {
            for (series, all) in survey.iter().flat_map(|survey| survey.series.iter().enumerate()) {
                for (snapshot, one) in all.snapshots.iter().enumerate() {
                    self.places.extend((0..one.parts.len()).map(|part| Place {
                        series,
                        snapshot,
                        part,
                    }));
                }
            }
            self.survey = Some(survey);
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
        let Some(survey) = self.listed().cloned().filter(|_| self.quick.is_none()) else { return };
        let (inbox, options) = (self.inbox.clone(), options.clone());
        self.quick.insert(Task::default()).start(workers, move |control| {
            let threads = options.threads_under(control);
            let newest_first = survey.series.iter().flat_map(|series| {
                (0..series.snapshots.len()).rev().map(move |at| series::Task::Snapshot(series, at))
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
        let Some(survey) = self.listed().cloned() else { return };
        let (inbox, options) = (self.inbox.clone(), options.clone());
        let own = self.places.get(self.cursor).map(|place| place.series);
        self.deep.start(workers, move |control| {
            let series = restart_series(&survey)
                .map(|(series, _)| series)
                .ok()
                .or(own.map(|own| &survey.series[own]))?;
            let mut checker = SeriesChecker::default();
            let check = |position, depth| {
                let check_part = |request: Request| Ok(options.check(request, control)?.0);
                let parts =
                    checker.check(series, position, &options.checking(depth), check_part)?;
                lock(&inbox).extend(parts.clone());
                Ok(parts)
            };
            let choice = choose(series, Depth::Deep, Acceptance::Ok, check, |_| ());
            Some(choice.map(drop).map_err(|error: ScanError| error.to_string()))
        });
    }

    /// What `latest` would say, going by the outcomes so far; nothing while it lacks one.
    fn advise(&self) -> Option<Advice> {
        let survey = self.listed()?;
        let series = match restart_series(survey) {
            Ok((series, _)) => series,
            Err(error) => return Some(Advice::Nothing(error.to_string())),
        };
        let known = |position: usize, _| {
            let parts = series.snapshots[position].parts.iter();
            parts.map(|part| self.outcome(&part.path).cloned().ok_or(())).collect()
        };
        let choice = choose(series, Depth::Quick, Acceptance::Ok, known, |_| ()).ok()?;
        let Some((snapshot, parts)) = choice.chosen else {
            return Some(Advice::Nothing(format!("no checkpoint of {} is ok", series.pattern)));
        };
        let series = survey.series.iter().position(|other| std::ptr::eq(other, series))?;
        let is_deep = parts.iter().flatten().all(|report| report.depth == Depth::Deep);
        Some(Advice::Restart {
            place: Place { series, snapshot, part: 0 },
            depth: if is_deep { Depth::Deep } else { Depth::Quick },
            is_blocked: choice.is_blocked,
        })
    }
}

/// A file's place in its series, and what is known of the parts of its snapshot.
pub struct InSeries {
    survey: Arc<Survey>,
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
    ) -> Result<(Report, Measures), ScanError> {
        let Place { series, snapshot, part } = self.place;
        let series = &self.survey.series[series];
        let mut measures = Measures::default();
        let check_part = |request: Request| {
            let path = request.file.path();
            if path == series.snapshots[snapshot].parts[part].path {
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
            SeriesChecker::default().check(series, snapshot, own.options, check_part)?;
        let report =
            parts.swap_remove(part).map_err(|unopened| ScanError::Failed(unopened.error))?;
        Ok((report, measures))
    }
}
