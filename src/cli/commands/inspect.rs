//! `dumpview PATH`.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::sync::Arc;

use dumpview_tui::{OnRanks, Options, RescueOnCore, Theme};

use super::{check, info};
use crate::{Common, Context, Failure, Outcome, Status, handover};

/// The arguments of `dumpview` without a command.
#[derive(clap::Args)]
#[group(id = "inspect")]
#[command(about = None, long_about = None)]
pub struct Args {
    /// A checkpoint to inspect, or a folder of them
    #[arg(required = true)]
    pub path: Option<PathBuf>,
    /// Draw the inspector with ASCII characters only
    #[arg(long)]
    pub ascii: bool,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    pub no_mouse: bool,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let (path, common) = (args.path.clone().unwrap_or_default(), &context.common);
    if let Some(command) = crate::typos::command_meant_by(&path) {
        let cause = format!("there is no such file or command; did you mean `dumpview {command}`?");
        return Err(Failure::at(&path, cause));
    }
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if common.json || is_dumb || !stdout().is_terminal() {
        return match dumpview_engine::is_plain_folder(&path) {
            true => check::run(&check::Args { paths: vec![path], ..Default::default() }, context),
            false => info::run(&info::Args { files: vec![path] }, context),
        };
    }
    let mut theme = Theme::detect();
    theme.ascii |= args.ascii;
    let options = Options {
        format: common.format,
        follow: common.follow.clone(),
        search: common.search.unwrap_or_default(),
        ignore: common.ignore.clone(),
        threads: common.threads.map(usize::from),
        on_ranks: common.ranks.asked_ranks().map(|ranks| on_ranks(common.clone(), ranks)),
        mouse: !args.no_mouse,
        rescue_on_core: Some(rescue_on_core(common.clone())),
        ..Options::new(theme)
    };
    dumpview_tui::run(&path, options).map_err(|error| Failure::at(&path, error))?;
    Ok(Status::Good)
}

fn on_ranks(common: Common, ranks: usize) -> OnRanks {
    Arc::new(move |request, control| {
        handover::deep_check(&common, ranks, request, control).map_err(words)
    })
}

fn rescue_on_core(common: Common) -> RescueOnCore {
    Arc::new(move |order, control| handover::rescue(&common, order, control).map_err(words))
}

fn words(failure: Failure) -> String {
    match failure {
        Failure::Refused(cause) | Failure::Damaged(cause) | Failure::Unsteady(cause) => cause,
        Failure::Quoting(cause, lines) => format!("{cause}: {}", lines.join(" ")),
        Failure::Interrupted => "it was interrupted".into(),
    }
}
