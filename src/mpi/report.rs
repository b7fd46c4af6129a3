//! The hidden command behind [`dumpview_cli::handover::deep_check`].

use std::path::PathBuf;
use std::time::Duration;

use dumpview_cli::handover::protocol::Message;
use dumpview_cli::output::ticking;
use dumpview_cli::{Context, Outcome, Status};
use dumpview_engine::scan::Interim;
use dumpview_engine::{Depth, measure};

use crate::relay;

/// Between two looks at the findings so far, for each of which all ranks pause.
const INTERIM_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    previous: Option<PathBuf>,
}

/// On the root: checks the file deeply, sends the findings as they change, and at last the report
/// or the failure.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let options = context.checking(Depth::Deep);
    let (control, mut sent) = (&context.threads.control, Interim::default());
    let send_news = || {
        if let Some(interim) = control.interim().filter(|interim| *interim != sent) {
            sent = interim.clone();
            relay::send(&Message::Interim(interim));
        }
    };
    let checked = |checkpoint| {
        let previous = args.previous.as_ref().map(|path| context.open(path)).transpose()?;
        Ok(Box::new(measure(&checkpoint, previous.as_ref(), &options, context.runner())?))
    };
    let report = ticking(INTERIM_PAUSE, send_news, || context.open(&args.file).and_then(checked));
    relay::send(&Message::Report(report));
    Ok(Status::Good)
}
