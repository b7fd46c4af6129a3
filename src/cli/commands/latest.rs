//! `dumpview latest`.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dumpview_engine::series::{
    Acceptance, Checkpoint, Choice, ChoiceError, FolderLock, Listing, Moment, Pattern, Search,
    Series, SeriesChecker, SetAside, Standing, Stop, choose, restart_series, set_aside,
};
use dumpview_engine::{Condition, Depth, OpenOptions};
use dumpview_formats::text;

use crate::handover::ScanFlags;
use crate::output::latest::{Answer, Narrator};
use crate::{Context, Failure, Outcome, Status};

/// How often the folder is listed, if files keep vanishing from it during the search.
const ATTEMPTS: usize = 3;

const EXIT_CODES: &str = "\
Exit codes:
  0  the answer is on standard output
  1  no checkpoint passes
  2  there is no checkpoint, there are several series, nothing tells step from rank, or a
     condition fits no array
  3  a newer checkpoint cannot be judged, or --set-aside could not clear the way";

/// Print the path of the newest checkpoint that is ok under a deep check
///
/// For a job script: restart=$(dumpview latest run/) || exit 1
#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A run's folder, or some of its checkpoints
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Print what the code's restart setting needs; with step or time, a file of many iterations
    /// passes for its newest sound one
    #[arg(long, value_name = "WHAT", value_enum, ignore_case = true, default_value_t)]
    pub print: Print,
    /// Say how paths below the folder form checkpoints, as in 'dump-{number}-{part}.h5'
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// Search all subfolders, even if the folder itself has restart files
    #[arg(short, long)]
    pub recursive: bool,
    /// Check only the metadata
    #[arg(long)]
    pub quick: bool,
    /// Pass over a checkpoint with a value that breaks this: 'rho>0', 'abs(vx)<1e3', 'xyz[0]<=2'; repeat it for more
    #[arg(long, value_name = "CONDITION")]
    pub require: Vec<Condition>,
    /// Accept a checkpoint that has warnings
    #[arg(long)]
    pub allow_suspect: bool,
    /// Accept a checkpoint whose only flaw is something that dumpview cannot decode
    #[arg(long)]
    pub allow_unchecked: bool,
    /// Print nothing and exit with 0 if there is no checkpoint at all, as before a run's first
    #[arg(long)]
    pub allow_none: bool,
    /// Move the checkpoints that failed, with their companions and seals, into a new subfolder
    #[arg(long)]
    pub set_aside: bool,
    /// How MPI ranks divide and read the files.
    #[command(flatten)]
    pub scan: ScanFlags,
}

/// What is printed of the chosen checkpoint.
#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq)]
#[allow(missing_docs, reason = "clap would put them into every help text")]
pub enum Print {
    #[default]
    Path,
    Number,
    Step,
    Time,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if (!args.quick || !args.require.is_empty())
        && let Some(outcome) = context.hand_over_if_asked("checking")
    {
        return outcome;
    }
    let waiting = || context.out.tell("waiting for another `latest --set-aside` in this folder");
    let lock = || args.set_aside.then(|| FolderLock::take(&args.paths[0], waiting));
    let opening = context.opening_below(&args.paths);
    let mut held = lock();
    let mut listing = list(args, &opening, context)?;
    if !args.quick
        && let Some(ranks) = context.unasked_ranks(size_to_scan(&listing))
    {
        // The core takes the lock itself.
        drop(held);
        if let Some(outcome) = context.try_on_ranks("checking", ranks) {
            return outcome;
        }
        held = lock();
        listing = list(args, &opening, context)?;
    }
    for attempt in 1.. {
        if let Some(status) = search(args, &listing, &opening, attempt < ATTEMPTS, context)? {
            drop(held);
            return Ok(status);
        }
        context.out.tell("a file has vanished since the folder was listed; listing it again");
        listing = list(args, &opening, context)?;
    }
    unreachable!("the last attempt has a status")
}

fn list(args: &Args, opening: &OpenOptions, context: &Context) -> Result<Listing, Failure> {
    let search = Search {
        opening,
        pattern: args.pattern.as_ref(),
        is_recursive: args.recursive,
        threads: &context.threads,
    };
    Listing::of_run(&args.paths, search).map_err(|(path, error)| Failure::at(&path, error))
}

/// The size of the largest file that is likely to be scanned: one of the two newest checkpoints,
/// as the newest may be cut, or of their sources.
fn size_to_scan(listing: &Listing) -> u64 {
    let Ok(selection) = restart_series(listing) else { return 0 };
    let sources = listing.series.iter().filter(|series| series.standing == Standing::Sources);
    let scanned = sources.chain([selection.series]);
    let newest = scanned.flat_map(|series| series.checkpoints.iter().rev().take(2));
    newest.map(Checkpoint::part_size).max().unwrap_or(0)
}

/// There is no status if the search has to begin again, which it does only if it `may_retry`.
fn search(
    args: &Args,
    listing: &Listing,
    opening: &OpenOptions,
    may_retry: bool,
    context: &Context,
) -> Result<Option<Status>, Failure> {
    let acceptance = Acceptance {
        suspect: args.allow_suspect,
        unchecked: args.allow_unchecked,
        iterations: matches!(args.print, Print::Step | Print::Time),
    };
    let narrator =
        Narrator { paths: &args.paths, pattern: args.pattern.as_ref(), acceptance, context };
    context.tell_of_files_on_tape(listing);
    let selection = restart_series(listing);
    if narrator.tell_of_unlisted(listing, selection.as_ref().ok()) {
        return Ok(Some(Status::Inconclusive));
    }
    let selection = match selection {
        Ok(selection) => selection,
        Err(ChoiceError::Nothing) if args.allow_none => {
            narrator.tell_of_no_checkpoint_yet();
            return Ok(Some(Status::Good));
        }
        Err(error) => return Ok(Some(narrator.refuse("latest", &error))),
    };
    narrator.tell_of_selection(&selection);
    let series = selection.series;

    let depth = if args.quick { Depth::Quick } else { Depth::Deep };
    let mut checker = SeriesChecker::new(opening);
    let check_checkpoint = |position, own_depth| {
        let mut options = context.checking(own_depth);
        if own_depth == depth {
            options.require.clone_from(&args.require);
        }
        let report = checker.check_on(series, position, &options, context.runner())?;
        // A mistyped name must neither pass a checkpoint nor set one aside.
        match report.misfit() {
            Some(misfit) => Err(Failure::at(&report.path, &misfit.message)),
            None => Ok(report),
        }
    };
    let choice = context.with_progress("checking", || {
        choose(series, depth, acceptance, check_checkpoint, |passed| {
            narrator.tell_of_passing_over(series, passed)
        })
    })?;
    if may_retry && has_lost_a_file(&choice) {
        return Ok(None);
    }
    narrator.tell_of_choice(series, &choice);

    let chosen = choice.chosen.as_ref().map(|(position, report)| {
        let iteration = acceptance.sound_iteration(report).filter(|_| acceptance.iterations);
        (&series.checkpoints[*position], iteration.unwrap_or(report.moment()))
    });
    // Before anything is moved, as it may fail.
    let value =
        chosen.map(|(checkpoint, moment)| value_of(args.print, checkpoint, moment)).transpose()?;
    let moves = if args.set_aside {
        set_aside(listing, series, &choice, opening)
    } else {
        SetAside::default()
    };
    let is_blocked = choice.is_blocked && (!args.set_aside || !moves.left.is_empty());
    narrator.tell_of_moves(series, &moves, is_blocked, args.set_aside);
    let status = status_of(series, &choice, is_blocked && args.set_aside, &narrator);

    let chosen = chosen.filter(|_| status == Status::Good);
    if context.common.json {
        Answer { series, choice: &choice, chosen, moves: &moves, is_blocked }.print(context);
    } else if let Some((checkpoint, _)) = chosen {
        match value.flatten() {
            Some(value) => context.out.line(value),
            None => print_path(&checkpoint.path, context),
        }
    }
    Ok(Some(status))
}

/// A running job removes its old checkpoints, and renames the new ones.
fn has_lost_a_file(choice: &Choice) -> bool {
    let is_gone = |path: &Path| {
        path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    };
    let last = choice.passed_over.last().filter(|_| choice.stop.is_some());
    last.is_some_and(|passed| passed.report.unopened().any(|unopened| is_gone(&unopened.path)))
}

fn status_of(series: &Series, choice: &Choice, is_stuck: bool, narrator: &Narrator) -> Status {
    match choice.stop {
        Some(Stop::MayBeAPart) => narrator.refuse("latest", &series.unclear()),
        Some(Stop::Unjudged(_)) => Status::Inconclusive,
        None if choice.chosen.is_none() => Status::Bad,
        None if is_stuck => Status::Inconclusive,
        None => Status::Good,
    }
}

/// The text to print; none for the path, which need not be text.
fn value_of(
    print: Print,
    checkpoint: &Checkpoint,
    moment: Moment,
) -> Result<Option<String>, Failure> {
    let (value, lack) = match print {
        Print::Path => return Ok(None),
        Print::Number => {
            (checkpoint.number.map(|number| number.to_string()), "its name has no number")
        }
        Print::Step => (moment.step.map(|step| step.to_string()), "it states no step"),
        Print::Time => (moment.time.map(text::float), "it states no time"),
    };
    let refusal =
        || Failure::at(&checkpoint.path, format!("it is the one to restart from, but {lack}"));
    value.map(Some).ok_or_else(refusal)
}

/// A script gets the path's own bytes; a terminal gets nothing that it would act on.
fn print_path(path: &Path, context: &Context) {
    if context.out.screen().is_terminal {
        context.out.line(&*path.to_string_lossy());
    } else {
        context.out.raw(|out| out.write_all(&[path.as_os_str().as_bytes(), b"\n"].concat()));
    }
}
