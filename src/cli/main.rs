//! The `dumpview` binary.

use std::process::ExitCode;

use clap::Parser;
use dumpview_cli::{Cli, Context};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let context = Context::new(cli.common.clone());
    let outcome = cli.run(&context);
    context.finish(outcome)
}
