//! The `dumpview` binary.

use std::process::ExitCode;

use dumpview_cli::{Cli, Context};

fn main() -> ExitCode {
    let cli = Cli::from_command_line();
    let context = Context::new(cli.common.clone());
    let outcome = cli.run(&context);
    context.finish(outcome)
}
