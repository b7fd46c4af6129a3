//! The checkpoints of a folder, with their verdicts as they come in.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use dumpview_engine::series::{
    self, Acceptance, Checkpoint, Listing, Search, SeriesChecker, SetReport, Standing, Stop,
    check_all, choose, restart_series,
};
use dumpview_engine::shell::{folder_of, name_of};
use dumpview_engine::work::{Control, WorkError};
use dumpview_engine::{Depth, Measures, OpenOptions, Purpose, Report, Request};

use crate::command::Way;
use crate::options::Options;
use crate::worker::{Task, Workers, lock};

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

/// What a folder holds.
pub struct Contents {
    pub path: PathBuf,
    pub listing: Listing,
    opening: OpenOptions,
    /// For each listed file, by its [`plain`] path: its checkpoint, and its position in that.
    files: HashMap<PathBuf, (Place, usize)>,
}

/// A path without the `./` that it may begin with.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}

impl Contents {
    /// Lists a folder, or the one that holds the run of a file.
    fn of(start: &Path, options: &Options, control: &Arc<Control>) -> Result<Self, String> {
        let mut opening = options.opening();
        opening.follow.extend(start.is_dir().then(|| start.to_owned()));
        let search = Search {
            opening: &opening,
            pattern: None,
            is_recursive: false,
            threads: &options.threads_under(control),
        };
        let listed = match start.is_dir() {
            true => Listing::of_run(&[start.into()], search)
                .map(|listing| (start.into(), listing.without_other_runs()))
                .map_err(|(_, error)| error),
            false => Listing::around(start, search),
        };
        let (path, listing) = listed.map_err(|error| error.to_string())?;
        let mut contents = Contents { path, listing, opening, files: HashMap::new() };
        let parts_of = |place| {
            contents
                .checkpoint(place)
                .parts
                .iter()
                .enumerate()
                .map(move |(nth, part)| (plain(&part.path), (place, nth)))
        };
        contents.files = contents.places().flat_map(parts_of).collect();
        Ok(contents)
    }

    /// Every checkpoint, series after series, the oldest first. Sources appear beneath their masters.
    pub fn places(&self) -> impl DoubleEndedIterator<Item = Place> {
        let all = self
            .listing
            .series
            .iter()
            .enumerate()
            .filter(|(_, all)| all.standing != Standing::Sources);
        all.flat_map(|(series, all)| {
            (0..all.checkpoints.len()).map(move |position| Place { series, position })
        })
    }

    pub fn checkpoint(&self, place: Place) -> &Checkpoint {
        &self.listing.series[place.series].checkpoints[place.position]
    }

    /// A path as the list shows it.
    pub fn below(&self, path: &Path) -> String {
        let path = plain(path);
        let below = path.strip_prefix(plain(&self.path)).ok().filter(|below| *below != "");
        below.map_or_else(|| name_of(&path), |below| below.to_string_lossy().into())
    }
}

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
    /// The checkpoints whose files have rows.
    unfolded: HashSet<Place>,
    reports: HashMap<Place, SetReport>,
    inbox: Arc<Mutex<Vec<(Place, SetReport)>>>,
    lister: Task<Result<Arc<Contents>, String>>,
    quick: Option<Task<()>>,
    deep: Task<Result<(), String>>,
}

impl Folder {
    /// Begins to list a folder, or that of a file. The checks begin only once the list is shown.
    pub fn new(start: &Path, options: &Options, workers: &Workers) -> Self {
        let mut folder = Folder { start: start.into(), ..Folder::default() };
        let start = start.to_owned();
        let options = options.clone();
        folder.lister.start(workers, move |control| {
            Some(Contents::of(&start, &options, control).map(Arc::new))
        });
        folder
    }

    pub fn contents(&self) -> Option<&Arc<Contents>> {
        self.listing.as_ref()?.as_ref().ok()
    }

    pub fn report(&self, place: Place) -> Option<&SetReport> {
        self.reports.get(&place)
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

    /// Keeps each report unless a worse or a deeper one is known, and renews the advice.
    fn record(&mut self, reports: Vec<(Place, SetReport)>) {
        let weight = |set: &SetReport| {
            (set.verdict(), set.reports().filter(|report| report.depth == Depth::Deep).count())
        };
        for (place, set) in reports {
            if self.report(place).is_none_or(|known| weight(known) <= weight(&set)) {
                self.reports.insert(place, set);
            }
        }
        self.advice = self.advise().unwrap_or_default();
    }

    /// Takes in the list and the verdicts. Gives the error of a deep check that failed.
    pub fn poll(&mut self) -> Option<String> {
        if let Some(listing) = self.lister.finished() {
            self.listing = Some(listing);
            self.lay_out();
            self.cursor = self.rows.len().saturating_sub(1);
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

    /// Starts the quick check of every checkpoint, the newest first, unless that has been done.
    pub fn check_quickly(&mut self, options: &Options, workers: &Workers) {
        let Some(contents) = self.contents().cloned().filter(|_| self.quick.is_none()) else {
            return;
        };
        let inbox = self.inbox.clone();
        let options = options.clone();
        self.quick.insert(Task::default()).start(workers, move |control| {
            let threads = options.threads_under(control);
            let task = |place: Place| {
                series::Task::Checkpoint(&contents.listing.series[place.series], place.position)
            };
            let tasks = Vec::from_iter(contents.places().rev().map(task));
            let mut places = contents.places().rev();
            let deliver = |set| lock(&inbox).extend(places.next().zip(Some(set)));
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
                lock(&inbox).push((Place { series: number, position }, set.clone()));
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

/// A file's place in its series, and what is known of its checkpoint.
pub struct InSeries {
    contents: Arc<Contents>,
    place: Place,
    part: usize,
    known: Option<SetReport>,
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
        let InSeries { contents, place, part, known } = self;
        let known: HashMap<&Path, &Report> = known
            .iter()
            .flat_map(SetReport::reports)
            .map(|report| (&*report.path, report))
            .collect();
        let mut measures = Measures::default();
        let check_part = |request: Request| {
            let path = request.file.path();
            if path != contents.checkpoint(*place).parts[*part].path {
                return Ok(known.get(path).map_or_else(
                    || request.file.quick_report(&options.ignore),
                    |&report| report.clone(),
                ));
            }
            let (report, measured) =
                options.check(Request { purpose: Purpose::Measures, ..request }, control)?;
            measures = measured;
            Ok(report)
        };
        let series = &contents.listing.series[place.series];
        let mut set = SeriesChecker::new(&contents.opening).check(
            series,
            place.position,
            own.options,
            &options.threads_under(control),
            check_part,
        )?;
        let report =
            set.parts.swap_remove(*part).map_err(|unopened| WorkError::Failed(unopened.error))?;
        // The measures are of the file as it is now, and would not fit another that is shown.
        match own.file.layout.source.disturbance() {
            Some(_) => Err(WorkError::Failed("the file has changed; r reads it again".into())),
            None => Ok((report, measures)),
        }
    }
}
