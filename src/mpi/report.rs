//! The hidden command behind [`dumpview_cli::handover::deep_check`].

use std::path::PathBuf;

use dumpview_cli::handover::protocol::Message;
use dumpview_cli::{Context, Outcome, Status};
use dumpview_engine::{CheckOptions, Depth, check};

use crate::relay;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
}

/// On the root: checks the file deeply, and sends the report or the failure.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let options = CheckOptions { depth: Depth::Deep, ignore: context.common.ignore.clone() };
    let checked = |checkpoint| Ok(Box::new(check(&checkpoint, &options, context.runner())?));
    relay::send(&Message::Report(context.open(&args.file).and_then(checked)));
    Ok(Status::Good)
}
