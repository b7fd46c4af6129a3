//! `dumpview check`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dumpview_engine::inventory::Audit;
use dumpview_engine::series::{
    Grounds, Listing, Pattern, Search, Series, Standing, Task, Watch, check_all,
};
use dumpview_engine::{CheckOptions, Condition, Depth, OpenFile, Verdict, is_plain_folder, shell};
use itertools::Itertools;

use crate::handover::ScanFlags;
use crate::output::check::CheckPrinter;
use crate::{Context, Failure, Outcome, Status};

/// Between two looks of `--watch`, and the least that this is as a multiple of a look itself.
const PAUSE: Duration = Duration::from_millis(500);
const PAUSE_PER_LOOK: u32 = 20;

/// Say whether checkpoints are sound, and what is broken if not
#[derive(clap::Args, Default)]
pub struct Args {
    /// Checkpoints, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read every value, not only the metadata, and verify seals
    #[arg(long)]
    pub deep: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub strict: bool,
    /// Count a value that breaks this as an error: 'rho>0', 'abs(vx)<1e3', 'xyz[0]<=2'; repeat it for more
    #[arg(long, value_name = "CONDITION")]
    pub require: Vec<Condition>,
    /// Descend into subfolders
    #[arg(short, long)]
    pub recursive: bool,
    /// Say how paths below a folder form checkpoints, as in 'dump-{number}-{part}.h5'
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// Compare the files named with this earlier checkpoint, as the check of a folder does
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
    /// Go on, and check each new checkpoint once it is finished
    #[arg(long)]
    pub watch: bool,
    /// With --watch, exit with 1 at the first checkpoint that is damaged or suspect
    #[arg(long, requires = "watch")]
    pub until_bad: bool,
    /// With --watch, how long a checkpoint that seems unfinished must stay so to be reported
    #[arg(long, requires = "watch", value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    pub patience: Duration,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

fn parse_seconds(typed: &str) -> Result<Duration, &'static str> {
    let seconds = typed.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("it is not a number of seconds")
}

enum Target<'a> {
    File(&'a Path),
    Folder(Listing),
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let reads_values = args.deep || !args.require.is_empty();
    if reads_values && let Some(outcome) = context.hand_over_if_asked("checking") {
        return outcome;
    }
    let depth = if args.deep { Depth::Deep } else { Depth::Quick };
    let options = CheckOptions { require: args.require.clone(), ..context.checking(depth) };
    let previous = args.previous.as_ref().map(|path| context.open(path)).transpose()?;
    let opening = context.opening_below(&args.paths);
    let search = Search {
        opening: &opening,
        pattern: args.pattern.as_ref(),
        is_recursive: args.recursive,
        threads: &context.threads,
    };
    if args.watch {
        return watch(args, search, &options, previous.as_ref(), context);
    }
    let mut status = Status::Good;
    let targets = targets(args, search, |failure| status = context.complain(&failure));
    let mut skipped = 0;
    for target in &targets {
        let Target::Folder(listing) = target else { continue };
        skipped += listing.skipped;
        context.tell_of_files_on_tape(listing);
        listing.series.iter().for_each(|series| tell_if_unclear(series, context));
    }
    let (mut sources, tasks): (Vec<_>, Vec<_>) =
        tasks(&targets, previous.as_ref()).partition(|task| standing(task) == Standing::Sources);
    let size = |task: &Task| match task {
        Task::File { path, .. } => context.size_to_scan(path),
        Task::Checkpoint(series, position) => series.checkpoints[*position].part_size(),
    };
    let sizes = || context.threads.for_files(&args.paths).map(tasks.iter().chain(&sources), size);
    if args.deep
        && let Some(largest) = sizes().into_iter().max()
        && let Some(outcome) = context.hand_over_if_large("checking", largest)
    {
        return outcome;
    }
    let mut printer = CheckPrinter::new(&tasks, matches!(targets[..], [Target::File(_)]), context);
    context.with_progress("checking", || {
        let seals = targets.iter().filter_map(|target| match target {
            Target::Folder(listing) => Some(&*listing.seals),
            Target::File(_) => None,
        });
        let mut audit = Audit::new(seals.collect(), &options, &context.threads);
        let mut run = |tasks: &[Task], printer: &mut CheckPrinter| {
            check_all(tasks, &opening, &options, &context.threads, context.runner(), |mut set| {
                set.parts.iter_mut().flatten().for_each(|report| audit.judge(report));
                printer.add(set)
            })
        };
        run(&tasks, &mut printer)?;
        // What is left of the sources has no master, and is checked by itself.
        printer.drop_reported(&mut sources);
        run(&sources, &mut printer)?;
        audit.finish().map(|audited| printer.audited = audited)
    })?;
    Ok(status.max(printer.finish(depth, skipped, args.strict)))
}

/// Ends only at a bad checkpoint under `--until-bad`, at a mistake, or when nobody reads on.
fn watch(
    args: &Args,
    search: Search,
    options: &CheckOptions,
    previous: Option<&OpenFile>,
    context: &Context,
) -> Outcome {
    for path in &args.paths {
        path.metadata().map_err(|error| Failure::at(path, error))?;
    }
    let until = if args.until_bad { "the first bad one" } else { "Ctrl-C" };
    context.out.tell(&format!("checking each checkpoint once it is finished, until {until}"));
    let (mut watch, mut told) = (Watch::new(args.patience), HashSet::new());
    let mut printer = CheckPrinter::new(&[], false, context);
    while !context.out.is_closed() {
        let begun = Instant::now();
        let targets = targets(args, search, |failure| {
            if told.insert(format!("{failure:?}")) {
                context.complain(&failure);
            }
        });
        let tasks = tasks(&targets, previous).filter(|task| standing(task) > Standing::Unfinished);
        let due = watch.due(&tasks.collect_vec());
        let pause = PAUSE.max(PAUSE_PER_LOOK * begun.elapsed());
        printer.make_room_for(&due);
        for task in due {
            let (begun, mut checked) = (Instant::now(), None);
            context.threads.control.reset_progress();
            context.with_progress("checking", || {
                let keep = |set| checked = Some(set);
                check_all(
                    &[task],
                    search.opening,
                    options,
                    &context.threads,
                    context.runner(),
                    keep,
                )
            })?;
            let Some(set) = checked.filter(|set| watch.accepts(set, begun)) else { continue };
            let is_bad = matches!(set.verdict(), Verdict::Damaged | Verdict::Suspect);
            printer.add(set);
            printer.print_details();
            if is_bad && args.until_bad {
                return Ok(Status::Bad);
            } else if let Some(mistake) = printer.mistaken_condition() {
                return Err(mistake);
            }
        }
        let end = Instant::now() + pause;
        while Instant::now() < end {
            context.threads.control.proceed()?;
            std::thread::sleep(PAUSE / 5);
        }
    }
    Ok(printer.finish(options.depth, 0, args.strict))
}

fn targets<'a>(
    args: &'a Args,
    search: Search,
    mut complain: impl FnMut(Failure),
) -> Vec<Target<'a>> {
    if let Some(listing) = Listing::of_steps(&args.paths, search) {
        return vec![Target::Folder(listing)];
    }
    let files = search.threads.map_paths(&args.paths, |path| {
        let entry = || Listing::of_entry(path, search);
        (!is_plain_folder(path)).then(|| entry().map_or(Target::File(path), Target::Folder))
    });
    let mut folder = |path| folder_at(path, search, args.watch, &mut complain);
    args.paths.iter().zip(files).filter_map(|(path, file)| file.or_else(|| folder(path))).collect()
}

fn tasks<'a>(
    targets: &'a [Target],
    previous: Option<&'a OpenFile>,
) -> impl Iterator<Item = Task<'a>> {
    let of_series = |series: &'a Series| {
        let asked = series.checkpoints.iter().positions(|checkpoint| checkpoint.is_candidate);
        asked.map(|position| Task::Checkpoint(series, position))
    };
    targets.iter().flat_map(move |target| match target {
        Target::File(path) => vec![Task::File { path, previous }],
        Target::Folder(listing) => listing.series.iter().flat_map(of_series).collect(),
    })
}

fn standing(task: &Task) -> Standing {
    match task {
        Task::File { .. } => Standing::Unknown,
        Task::Checkpoint(series, _) => series.standing,
    }
}

fn folder_at<'a>(
    path: &'a Path,
    search: Search,
    may_be_empty: bool,
    complain: &mut impl FnMut(Failure),
) -> Option<Target<'a>> {
    let listing = Listing::of_folder(path, search)
        .map_err(|error| complain(Failure::at(path, error)))
        .ok()?;
    for (folder, error) in &listing.unlisted {
        complain(Failure::at(folder, format!("cannot list it: {error}")));
    }
    if listing.series.is_empty() && !may_be_empty && !listing.seals.has_inventory() {
        let advice = match search.pattern {
            Some(pattern) => format!(" whose path below it matches {pattern}"),
            None if search.is_recursive => String::new(),
            None => "; -r looks in its subfolders".into(),
        };
        complain(Failure::at(path, format!("there is no checkpoint in this folder{advice}")));
    }
    Some(Target::Folder(listing))
}

fn tell_if_unclear(series: &Series, context: &Context) {
    if series.grounds == Grounds::Unclear {
        context.out.tell(&format!(
            "{}, so each file is checked alone; if {{part}} is the rank, use --pattern {}",
            series.unclear(),
            shell::word(&series.template)
        ));
    }
}
