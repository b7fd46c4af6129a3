//! `dumpview rescue`.

use std::path::{Path, PathBuf};

use dumpview_engine::rescue::{Mending, Rebuild, RescueError, Rescuer};
use dumpview_engine::{Depth, OpenFile};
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

/// Write a new file with what can be saved of a damaged one, and an account of the rest
#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A damaged checkpoint; it is only read
    pub file: PathBuf,
    /// The new file
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    pub output: Option<PathBuf>,
    /// Rebuild a lost VLSV footer after this sound file of the same run and kind
    #[arg(long, value_name = "SIBLING")]
    pub like: Option<PathBuf>,
    /// Take what the file's seal rejects from this other copy, where it matches the seal
    #[arg(long, value_name = "COPY")]
    pub from: Option<PathBuf>,
    /// Count zeros as lost where this earlier checkpoint has data
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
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
    let on_core = context
        .hand_over_if_asked(LABEL)
        .or_else(|| context.hand_over_if_large(LABEL, context.size_to_scan(&args.file)));
    on_core.unwrap_or_else(|| run_with(args, context, None))
}

/// Runs the command in this process, unless that takes a `rebuild` and there is none.
pub fn run_with(args: &Args, context: &Context, rebuild: Option<Rebuild>) -> Outcome {
    // Throughout this a signal cancels the work, so that the temporary file is removed.
    let status = context.with_progress(LABEL, || carry_out(args, context, rebuild))?;
    status.map_or_else(|| context.hand_over(LABEL), Ok)
}

/// There is no status if the file has to go to the core.
fn carry_out(
    args: &Args,
    context: &Context,
    rebuild: Option<Rebuild>,
) -> Result<Option<Status>, Failure> {
    let source = |path: &Path| Source::open(path).map_err(|error| Failure::at(path, error));
    let (file, mending) = match &args.from {
        Some(copy) => {
            let mended = Mending::of(source(&args.file)?, source(copy)?, &context.threads.control);
            let (file, mending) = mended.map_err(|error| failure(args, error))?;
            (file, Some(mending))
        }
        None => (context.open(&args.file)?, None),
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
    let output = target.map(|target| context.create(target, &inputs)).transpose()?;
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
    let mut rescued = match rescuer.run(output.as_ref()) {
        Err(RescueError::NeedsCore) => return Ok(None),
        outcome => outcome.map_err(|error| failure(args, error))?,
    };
    if let Some(mending) = mending {
        mending.complete(&mut rescued, rescuer.options);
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

/// Names the file that the error is about.
fn failure(args: &Args, error: RescueError) -> Failure {
    let or_input = |path: &Option<PathBuf>| path.clone().unwrap_or_else(|| args.file.clone());
    match error {
        RescueError::Scan(error) => error.into(),
        RescueError::Refused(Refusal::Hopeless(cause)) => {
            Failure::Damaged(format!("{}: nothing was written: {cause}", args.file.display()))
        }
        RescueError::Refused(Refusal::Sibling(cause)) => {
            Failure::at(&or_input(&args.like), format!("it does not serve as a sibling: {cause}"))
        }
        RescueError::Refused(Refusal::Copy(cause)) => Failure::at(&args.file, cause),
        RescueError::Unsteady => {
            Failure::Unsteady(format!("{}: nothing was written: {error}", args.file.display()))
        }
        RescueError::Write(_) | RescueError::Rebuild(..) | RescueError::NeedsCore => {
            Failure::at(&or_input(&args.output), error)
        }
    }
}
