//! `dumpview check`.

use std::path::PathBuf;

use dumpview_engine::{CheckOptions, Depth, check};

use crate::handover::ScanFlags;
use crate::output::report::{self, ReportJson};
use crate::{Context, Failure, Outcome, Status};

/// Say whether checkpoints are sound, and what is broken if not
#[derive(clap::Args)]
pub struct Args {
    /// Checkpoints
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read every value, not only the metadata
    #[arg(long)]
    pub deep: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub strict: bool,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if args.deep
        && let Some(outcome) = context.hand_over_scan_of("checking", &args.paths)
    {
        return outcome;
    }
    let depth = if args.deep { Depth::Deep } else { Depth::Quick };
    let options = CheckOptions { depth, ignore: context.common.ignore.clone() };
    let mut status = Status::Good;
    for path in &args.paths {
        let checked = context.open(path).and_then(|checkpoint| {
            Ok(context
                .with_progress("checking", || check(&checkpoint, &options, context.runner()))?)
        });
        status = status.max(match checked {
            Err(Failure::Interrupted) => return Err(Failure::Interrupted),
            Err(failure) => context.complain(&failure),
            Ok(report) => {
                match context.common.json {
                    true => context.out.json(&ReportJson::from(&report)),
                    false => context.out.lines(report::lines(&report)),
                }
                Status::of(report.verdict(), args.strict)
            }
        });
    }
    Ok(status)
}
