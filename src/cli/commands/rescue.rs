//! `dumpview rescue`.

use std::path::{Path, PathBuf};

use dumpview_engine::rescue::{
    Fitness, Members, Mending, Rebuild, RescueError, Rescuer, SetRescuer,
};
use dumpview_engine::series::{Listing, Pattern, Search, Single, note_if_part};
use dumpview_engine::{Depth, OpenFile, WholeOutput, is_plain_folder};
use dumpview_formats::Source;
use dumpview_formats::rescue::Refusal;

use crate::handover::ScanFlags;
use crate::output::account;
use crate::{Context, Failure, Outcome, Status};

const EXIT_CODES: &str = "\
Exit codes:
  0  nothing was lost
  1  something was lost or may have been, or nothing could be saved
  2  bad usage, cannot open or write, a sibling that does not fit
  3  the file changed meanwhile, or part of the result could not be checked";

/// Write a new checkpoint with what can be saved of a damaged one, and an account of the rest
#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A damaged checkpoint: a file, its folder, or its parts; it is only read
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The new file, or the new folder for a checkpoint of several files; a final / asks for a folder
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    pub output: Option<PathBuf>,
    /// Take a lost VLSV footer, HDF5 metadata or an ADIOS2 header from this sound file of the same run and kind
    #[arg(long, value_name = "SIBLING")]
    pub like: Option<PathBuf>,
    /// Take what the file's seal rejects from this other copy, where it matches the seal
    #[arg(long, value_name = "COPY")]
    pub from: Option<PathBuf>,
    /// Count zeros as lost where this earlier checkpoint has data
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
    /// Say which files below a folder are the parts, as in 'dump.{part}.h5'
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// Give the account alone, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

const LABEL: &str = "rescuing";

/// Runs the command, on the MPI core if it takes that.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let largest = || {
        let files = context.files_at(&args.paths);
        files.first().into_iter().chain(files.last()).map(|file| context.size_to_scan(file)).max()
    };
    let on_core = context
        .hand_over_if_asked(LABEL)
        .or_else(|| context.hand_over_if_large(LABEL, largest().unwrap_or(0)));
    on_core.unwrap_or_else(|| run_with(args, context, None))
}

/// Runs the command in this process, unless that takes a `rebuild` and there is none.
pub fn run_with(args: &Args, context: &Context, rebuild: Option<Rebuild>) -> Outcome {
    let opening = context.opening_below(&args.paths);
    let search = Search {
        opening: &opening,
        pattern: args.pattern.as_ref(),
        is_recursive: false,
        threads: &context.threads,
    };
    let wants_folder =
        |output: &PathBuf| output.is_dir() || output.to_string_lossy().ends_with('/');
    let is_set = |path: &Path| is_plain_folder(path) || Listing::of_entry(path, search).is_some();
    // Throughout this a signal cancels the work, so that the temporary file is removed.
    let status = context.with_progress(LABEL, || match &args.paths[..] {
        [path]
            if !is_set(path)
                && (path.is_dir() || !args.output.as_ref().is_some_and(wants_folder)) =>
        {
            rescue_file(path, args, context, rebuild)
        }
        _ => rescue_set(args, search, context, rebuild),
    })?;
    status.map_or_else(|| context.hand_over(LABEL), Ok)
}

/// There is no status if the file has to go to the core.
fn rescue_file(
    path: &Path,
    args: &Args,
    context: &Context,
    rebuild: Option<Rebuild>,
) -> Result<Option<Status>, Failure> {
    let source = |path: &Path| Source::open(path).map_err(|error| Failure::at(path, error));
    let (file, mending) = match &args.from {
        Some(copy) => {
            let mended = Mending::of(source(path)?, source(copy)?, &context.threads.control);
            let (file, mending) = mended.map_err(|error| failure(path, args, error))?;
            (file, Some(mending))
        }
        None => (context.open(path)?, None),
    };
    let open = |path: &Option<PathBuf>| path.as_deref().map(|path| context.open(path)).transpose();
    let sibling = open(&args.like)?;
    let previous = open(&args.previous)?;
    let target = args.output.as_deref().filter(|_| !args.dry_run);
    let opened = [&file].into_iter().chain(&sibling).chain(&previous);
    let inputs: Vec<_> =
        opened.flat_map(|file| file.layout.input_paths()).chain(args.from.clone()).collect();
    // Only the file's own bytes are copied, so only they are judged.
    let (file, previous) = (file.alone(), previous.map(OpenFile::alone));
    // Before the long read, so that a refusal comes at once.
    let output = target
        .map(|target| context.create_like(&file.layout.source, target, &inputs))
        .transpose()?;
    let rescuer = Rescuer {
        file: &file,
        sibling: sibling.as_ref(),
        previous: previous.as_ref(),
        options: &context.checking(Depth::Deep),
        // Ranks would read the file as it is on the disk.
        runner: if mending.is_some() { &context.threads } else { context.runner() },
        threads: &context.threads,
        rebuild,
    };
    let mut rescued = match rescuer.run(output.as_ref().map(WholeOutput::temporary_path)) {
        Err(RescueError::NeedsCore) => return Ok(None),
        outcome => outcome.map_err(|error| failure(path, args, error))?,
    };
    if let Some(mending) = mending {
        mending.complete(&mut rescued, rescuer.options);
    }
    if let Some(report) = &mut rescued.report {
        note_if_part(report, rescuer.options);
    }
    if let Some((target, output)) = target.zip(output) {
        output.commit().map_err(|error| Failure::at(target, error))?;
    }
    account::print(&rescued, target, context);
    Ok(Some(match &rescued.report {
        _ if !rescued.account.is_lossless() => Status::Bad,
        Some(report) => Status::of(report.verdict(), false),
        None => Status::Inconclusive,
    }))
}

/// There is no status if the checkpoint has to go to the core.
fn rescue_set(
    args: &Args,
    search: Search,
    context: &Context,
    rebuild: Option<Rebuild>,
) -> Result<Option<Status>, Failure> {
    let find = |paths: &[PathBuf]| {
        Single::find(paths, search).map_err(|error| Failure::Refused(error.to_string()))
    };
    let files_of = |path: &Option<PathBuf>| {
        let Some(path) = path else { return Ok(Vec::new()) };
        let members = Members::of(&find(std::slice::from_ref(path))?, search);
        members.map(|members| members.data).map_err(|error| Failure::at(path, error))
    };
    let rescuer = SetRescuer {
        set: &find(&args.paths)?,
        siblings: &files_of(&args.like)?,
        previous: &files_of(&args.previous)?,
        copies: &files_of(&args.from)?,
        search,
        options: &context.checking(Depth::Deep),
        runner: context.runner(),
        rebuild,
    };
    let target = args.output.as_deref().filter(|_| !args.dry_run);
    let output = target.map(|target| context.create_folder(target)).transpose()?;
    let rescued = match rescuer.run(output.as_ref().map(|output| output.temporary_path())) {
        Err((_, RescueError::NeedsCore)) => return Ok(None),
        outcome => outcome.map_err(|(path, error)| failure(&path, args, error))?,
    };
    if let Some((target, output)) = target.zip(output) {
        output.commit().map_err(|error| Failure::at(target, error))?;
    }
    account::print_set(&rescued, target, context);
    Ok(Some(match rescued.fitness() {
        _ if !rescued.is_lossless() => Status::Bad,
        Fitness::Unknown => Status::Inconclusive,
        Fitness::Restart | Fitness::Analysis => Status::Good,
    }))
}

/// Names the file that the error is about.
fn failure(input: &Path, args: &Args, error: RescueError) -> Failure {
    let or_input = |path: &Option<PathBuf>| path.as_deref().unwrap_or(input).to_owned();
    match error {
        RescueError::Scan(error) => error.into(),
        RescueError::Refused(Refusal::Hopeless(cause)) => {
            Failure::Damaged(format!("{}: nothing was written: {cause}", input.display()))
        }
        RescueError::Refused(Refusal::Sibling(cause)) => {
            Failure::at(&or_input(&args.like), format!("it does not serve as a sibling: {cause}"))
        }
        RescueError::Refused(Refusal::Copy(cause)) => Failure::at(input, cause),
        RescueError::Read(..) => Failure::Refused(error.to_string()),
        RescueError::Unsteady => {
            Failure::Unsteady(format!("{}: nothing was written: {error}", input.display()))
        }
        RescueError::Write(_) | RescueError::Rebuild(..) | RescueError::NeedsCore => {
            Failure::at(&or_input(&args.output), error)
        }
    }
}
