//! `dumpview PATH`.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use dumpview_tui::{Options, Theme};

use super::{check, info};
use crate::{Context, Failure, Outcome, Status};

/// The arguments of `dumpview` without a command.
#[derive(clap::Args)]
#[group(id = "inspect")]
#[command(about = None, long_about = None)]
pub struct Args {
    /// A checkpoint to inspect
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
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if path.is_dir() {
        return check::run(&check::Args { paths: vec![path], ..Default::default() }, context);
    }
    if common.json || is_dumb || !stdout().is_terminal() {
        return info::run(&info::Args { files: vec![path] }, context);
    }
    let mut theme = Theme::detect();
    theme.ascii |= args.ascii;
    let options = Options {
        format: common.format,
        ignore: common.ignore.clone(),
        threads: common.threads.map(usize::from),
        mouse: !args.no_mouse,
        ..Options::new(theme)
    };
    dumpview_tui::run(&path, options).map_err(|error| Failure::at(&path, error))?;
    Ok(Status::Good)
}
