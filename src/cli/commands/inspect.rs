//! `dumpview PATH`.

use std::path::PathBuf;

use super::{check, info};
use crate::{Context, Outcome};

/// The arguments of `dumpview` without a command.
#[derive(clap::Args)]
#[group(id = "inspect")]
#[command(about = None, long_about = None)]
pub struct Args {
    /// A checkpoint to inspect
    #[arg(required = true)]
    pub path: Option<PathBuf>,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if args.path.as_ref().is_some_and(|path| path.is_dir()) {
        return check::run(
            &check::Args { paths: args.path.iter().cloned().collect(), ..Default::default() },
            context,
        );
    }
    info::run(&info::Args { files: args.path.iter().cloned().collect() }, context)
}
