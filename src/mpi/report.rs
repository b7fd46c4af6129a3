//! The hidden command behind [`dumpview_cli::handover::deep_check`].

use std::path::PathBuf;
use std::time::Duration;

use dumpview_cli::handover::protocol::Message;
use dumpview_cli::output::ticking;
use dumpview_cli::{Context, Outcome, Status};
use dumpview_engine::{Depth, Purpose, Request, check};

use crate::relay;

/// Between two looks at the findings so far, for each of which all ranks pause.
const INTERIM_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    part: bool,
    file: PathBuf,
    previous: Option<PathBuf>,
}

/// On the root: checks the file deeply, sends the findings as they change, and at last the report
/// or the failure.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let options = context.checking(Depth::Deep);
    let control = &context.threads.control;
    let mut sent = Vec::new();
    let send_news = || {
        if let Some(interim) = control.interim().filter(|interim| *interim != sent) {
            sent = interim.clone();
            relay::send(&Message::Interim(interim));
        }
    };
    let checked = |file| {
        let previous = args.previous.as_ref().map(|path| context.open(path)).transpose()?;
        let request = Request {
            previous: previous.as_ref(),
            is_part: args.part,
            purpose: Purpose::Measures,
            ..Request::new(&file, &options)
        };
        let checked = check(request, context.runner())?;
        Ok(Box::new((checked.report, checked.measures)))
    };
    let report = ticking(INTERIM_PAUSE, send_news, || context.open(&args.file).and_then(checked));
    relay::send(&Message::Report(report));
    Ok(Status::Good)
}
