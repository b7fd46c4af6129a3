//! `dumpview trend`.

use std::path::PathBuf;

use dumpview_engine::series::{Acceptance, Checkpoint, Listing, Pattern, Search, Series, Standing};
use dumpview_engine::trend::{Traced, Tracer, Trend, series_to_follow};
use dumpview_engine::{Depth, OpenFile, OpenOptions, select_array};
use dumpview_formats::{ElementDescription, text};
use itertools::Itertools;

use crate::handover::ScanFlags;
use crate::output::latest::Narrator;
use crate::output::trend::{self, Event};
use crate::{Context, Failure, Outcome, Status};

const EXIT_CODES: &str = "\
Exit codes:
  0  the trend is shown, whatever its verdicts and departures
  2  there is no checkpoint, there are several series, or no array has a name that was given";

/// Show how arrays and totals change over a run, and where they first depart from their course
#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A run's folder, some of its checkpoints, or one file of many iterations
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Follow only the arrays of this name; repeat it, or separate names by commas; * stands for
    /// any text [default: all that hold numbers]
    #[arg(short, long = "array", alias = "arrays", value_name = "ARRAY", value_delimiter = ',')]
    pub arrays: Vec<String>,
    /// Read only those arrays: the verdicts are then of the quick check, and there are no totals
    #[arg(long, requires = "arrays")]
    pub quick: bool,
    /// Show every course and departure, not only what fits a screen
    #[arg(long)]
    pub all: bool,
    /// Print CSV: a line for each checkpoint and total, array or component
    #[arg(long)]
    pub csv: bool,
    /// Say how paths below the folder form checkpoints, as in 'dump-{number}-{part}.h5'
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// Search all subfolders, even if the folder itself has restart files
    #[arg(short, long)]
    pub recursive: bool,
    /// How MPI ranks divide and read the files.
    #[command(flatten)]
    pub scan: ScanFlags,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if args.csv && context.common.json {
        return Err(Failure::Refused("--json and --csv cannot share standard output".into()));
    }
    if let Some(outcome) = context.hand_over_if_asked("reading") {
        return outcome;
    }
    let (pattern, opening) = (args.pattern.as_ref(), &context.opening_below(&args.paths));
    let search =
        Search { opening, pattern, is_recursive: args.recursive, threads: &context.threads };
    let listing =
        Listing::of_run(&args.paths, search).map_err(|(path, error)| Failure::at(&path, error))?;
    context.tell_of_files_on_tape(&listing);
    for (folder, error) in &listing.unlisted {
        context.out.tell(&format!("{}: cannot list it: {error}", folder.display()));
    }
    let narrator =
        Narrator { paths: &args.paths, pattern, acceptance: Acceptance::default(), context };
    let series = match series_to_follow(&listing) {
        Ok(series) => series,
        Err(error) => return Ok(narrator.refuse("trend", &error)),
    };
    let largest = candidates(series).map(Checkpoint::part_size).max().unwrap_or(0);
    if let Some(outcome) = context.hand_over_if_large("reading", largest) {
        return outcome;
    }
    tell_of_others(&listing, series, context);
    find_names(&args.arrays, series, opening)?;

    let options = context.checking(if args.quick { Depth::Quick } else { Depth::Deep });
    let (mut trend, mut is_any_read) = (Trend::default(), false);
    let deliver = |Traced { report, points }| {
        for file in report.unopened() {
            context.complain(&Failure::at(&file.path, &file.error));
        }
        is_any_read |= report.reports().next().is_some();
        points.into_iter().for_each(|point| trend.push(point));
    };
    context.with_progress("reading", || {
        Tracer::new(opening, &options, &args.arrays).trace_all(series, context.runner(), deliver)
    })?;
    if !is_any_read {
        return Ok(Status::Failed);
    }
    print(args, series, &trend, opening, context);
    Ok(Status::Good)
}

fn candidates(series: &Series) -> impl DoubleEndedIterator<Item = &Checkpoint> {
    series.checkpoints.iter().filter(|checkpoint| checkpoint.is_candidate)
}

fn tell_of_others(listing: &Listing, series: &Series, context: &Context) {
    let is_other = |other: &&Series| {
        !std::ptr::eq(*other, series)
            && other.standing > Standing::Unfinished
            && candidates(other).count() > 1
    };
    let others = text::some_of(listing.series.iter().filter(is_other).map(|it| &it.pattern), 3);
    if !others.is_empty() {
        context.out.tell(&format!(
            "following {}; name the files of {others} to follow those",
            series.pattern
        ));
    }
}

/// Refuses a name that no checkpoint has, before any values are read.
fn find_names(names: &[String], series: &Series, opening: &OpenOptions) -> Result<(), Failure> {
    let (mut unknown, mut refusal) = (names.iter().map(|name| (name, None)).collect_vec(), None);
    let mut parts = candidates(series).rev().flat_map(|checkpoint| &checkpoint.parts);
    while !unknown.is_empty()
        && let Some(part) = parts.next()
    {
        let Ok(OpenFile { layout, .. }) = OpenFile::open_with(&part.path, opening) else {
            continue;
        };
        let numeric =
            layout.arrays.iter().positions(|it| it.element.number().is_some()).collect_vec();
        unknown.retain(|(name, _)| !numeric.iter().any(|&id| Tracer::takes(name, &layout, id)));
        for (name, cause) in unknown.iter_mut().filter(|_| !numeric.is_empty()) {
            cause.get_or_insert_with(|| match select_array(&layout.arrays, name) {
                Err(error) => error.to_string(),
                Ok(id) => format!("{} does not hold plain numbers", layout.arrays[id].path),
            });
        }
        refusal = unknown.first().and_then(|(_, cause)| cause.clone());
    }
    refusal.map_or(Ok(()), |cause| Err(Failure::Refused(cause)))
}

fn print(args: &Args, series: &Series, trend: &Trend, opening: &OpenOptions, context: &Context) {
    let out = &context.out;
    if args.csv {
        out.line(trend::CSV_HEADER);
        return trend.points().iter().for_each(|point| out.raw(|to| trend::write_csv(point, to)));
    }
    let events = events(trend, opening);
    if !context.common.json {
        let title = match trend.points() {
            [first, .., last] if first.path != last.path => series.pattern.clone(),
            points => points.iter().take(1).map(|point| point.path.display()).join(""),
        };
        return out.lines(trend::screen(&title, trend, &events, args.all));
    }
    for (position, point) in trend.points().iter().enumerate() {
        let [start, end] = [position, position + 1]
            .map(|end| events.partition_point(|it| it.departure.point < end));
        out.json(&trend::json(point, &events[start..end]));
    }
}

/// The departures, for whose places each of their files is opened once more.
fn events(trend: &Trend, opening: &OpenOptions) -> Vec<Event> {
    let mut events = trend
        .departures()
        .into_iter()
        .map(|departure| Event { departure, element: None })
        .collect_vec();
    let placed =
        events.iter_mut().filter_map(|it| Some((it.departure.place.as_ref()?, &mut it.element)));
    for (path, own) in placed.into_group_map_by(|(place, _)| place.file()) {
        let file = OpenFile::open_with(path, opening);
        for (place, element) in own {
            let bare = |_| ElementDescription { index: place.index(), identity: Vec::new() };
            *element = Some(file.as_ref().map_or_else(bare, |file| place.describe(&file.layout)));
        }
    }
    events
}
