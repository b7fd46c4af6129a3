//! The checkpoints of a folder, with their verdicts as they come in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dumpview_engine::scan::{Control, ScanError, Threads};
use dumpview_engine::series::{
    self, Acceptance, Checked, Member, Survey, check_all, restart_series,
};
use dumpview_engine::{Checkpoint, Depth, Report, Verdict, check_after};
use dumpview_formats::Role;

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
pub enum Advice {
    /// The newest snapshot that is `ok`, checked to this depth at least.
    Restart(Place, Depth),
    Pending,
    /// Why there is none.
    Nothing(String),
}

pub struct Folder {
    pub path: PathBuf,
    pub survey: Option<Result<Arc<Survey>, String>>,
    /// Every file, series after series, the oldest first.
    pub places: Vec<Place>,
    pub cursor: usize,
    pub top: usize,
    /// Whether the user has chosen a row; until then the cursor follows the advice.
    pub steered: bool,
    outcomes: HashMap<PathBuf, Result<Report, String>>,
    inbox: Arc<Mutex<Vec<Checked>>>,
    listing: Task<Result<Arc<Survey>, String>>,
    quick: Option<Task<()>>,
    deep: Task<Result<(), String>>,
}

impl Folder {
    /// Begins to list a folder. Its files are checked only once the list is shown.
    pub fn new(path: &Path, options: &Options, workers: &Workers) -> Self {
        let (mut listing, listed, options) = (Task::default(), path.to_owned(), options.clone());
        listing.start(workers, move |_| {
            let survey = Survey::of_folder(&listed, options.format, &Threads::new(options.threads));
            Some(survey.map(Arc::new).map_err(|error| format!("cannot list it: {error}")))
        });
        let (survey, places, cursor, top, steered, outcomes, inbox, quick, deep) =
            Default::default();
        Folder {
            path: path.into(),
            survey,
            places,
            cursor,
            top,
            steered,
            outcomes,
            inbox,
            listing,
            quick,
            deep,
        }
    }

    pub fn listed(&self) -> Option<&Arc<Survey>> {
        self.survey.as_ref()?.as_ref().ok()
    }

    pub fn member(&self, place: Place) -> Option<&Member> {
        self.listed()?.series[place.series].snapshots.get(place.snapshot)?.parts.get(place.part)
    }

    pub fn outcome(&self, path: &Path) -> Option<&Result<Report, String>> {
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

    /// Takes in a deep check of one of the files that was made elsewhere.
    pub fn record_deep(&mut self, report: &Report) {
        let member = self.row_of(&report.path).and_then(|row| self.member(self.places[row]));
        if let Some(path) =
            member.filter(|member| member.size == report.size).map(|m| m.path.clone())
        {
            self.record(path, Ok(report.clone()));
        }
    }

    /// Keeps a report, unless a deeper one is known, or a worse one: a check of a file alone does
    /// not see what is wrong with its place in the series.
    fn record(&mut self, path: PathBuf, outcome: Result<Report, String>) {
        let weight = |outcome: &Result<Report, _>| match outcome {
            Ok(report) => (report.verdict(), report.depth == Depth::Deep),
            Err(_) => (Verdict::Inconclusive, false),
        };
        if self.outcomes.get(&path).is_none_or(|known| weight(known) <= weight(&outcome)) {
            self.outcomes.insert(path, outcome);
        }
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
            (self.survey, self.cursor) = (Some(survey), self.places.len().saturating_sub(1));
        }
        self.quick.as_mut().map(Task::finished);
        let failure = self.deep.finished().and_then(Result::err);
        let arrived = std::mem::take(&mut *lock(&self.inbox));
        for checked in arrived {
            match checked {
                Ok(report) => self.record(report.path.clone(), Ok(report)),
                Err(unopened) => self.record(unopened.path, Err(unopened.error.to_string())),
            }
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
            Some(descend(series, &options, control, &inbox))
        });
    }

    pub fn advice(&self) -> Advice {
        let Some(survey) = self.listed() else { return Advice::Pending };
        let chosen = match restart_series(survey) {
            Ok((chosen, _)) => chosen,
            Err(error) => return Advice::Nothing(error.to_string()),
        };
        let series =
            survey.series.iter().position(|series| std::ptr::eq(series, chosen)).unwrap_or(0);
        for (snapshot, one) in chosen.snapshots.iter().enumerate().rev() {
            let known: Option<Vec<_>> =
                one.parts.iter().map(|part| self.outcome(&part.path)).collect();
            let Some(known) = known else { return Advice::Pending };
            let passing = known.iter().map(|outcome| {
                outcome.as_ref().ok().filter(|report| Acceptance::Ok.admits(report))
            });
            if let Some(reports) = passing.collect::<Option<Vec<_>>>() {
                let deep = reports.iter().all(|report| report.depth == Depth::Deep);
                return Advice::Restart(
                    Place { series, snapshot, part: 0 },
                    if deep { Depth::Deep } else { Depth::Quick },
                );
            }
        }
        Advice::Nothing(format!("no checkpoint of {} is ok", chosen.pattern))
    }
}

fn descend(
    series: &series::Series,
    options: &Options,
    control: &Arc<Control>,
    inbox: &Mutex<Vec<Checked>>,
) -> Result<(), String> {
    let threads = options.threads_under(control);
    let check = |at, depth| {
        let checking = options.checking(depth);
        let check_part = |part: &Checkpoint, previous: Option<&Checkpoint>| match &options.on_ranks
        {
            Some(on_ranks) if depth == Depth::Deep => {
                on_ranks(part.path(), previous.map(Checkpoint::path), control)
                    .map(|(report, _)| report)
                    .map_err(ScanError::Failed)
            }
            _ => check_after(part, previous, &checking, &threads),
        };
        series.check(at, &checking, check_part).map_err(|error| error.to_string())
    };
    let is_ok = |part: &Checked| part.as_ref().is_ok_and(|report| report.verdict() == Verdict::Ok);
    let passes = |parts: &[Checked]| match series.role {
        // Nothing restarts from these, but the user may still want the newest checked.
        Role::Output => parts.iter().all(is_ok),
        _ => Acceptance::Ok.passes(parts),
    };
    for at in (0..series.snapshots.len()).rev() {
        let mut parts = check(at, Depth::Quick)?;
        if passes(&parts) {
            parts = check(at, Depth::Deep)?;
        }
        let found = passes(&parts);
        lock(inbox).extend(parts);
        if found {
            break;
        }
    }
    Ok(())
}
