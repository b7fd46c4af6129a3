//! The commands of the core. Their flags are `dumpview`'s own, so that a command line can be
//! handed over as it is.

use clap::{Parser, Subcommand};
use dumpview_cli::commands::{check, stats};
use dumpview_cli::handover::CORE;
use dumpview_cli::{Common, Context, Outcome, Status};

use crate::world::World;

/// The MPI core of dumpview. `dumpview --np N` starts it, and so can mpirun or srun
#[derive(Parser)]
#[command(name = CORE, version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Stats(stats::Args),
}

impl Cli {
    /// Runs the command, on every rank. The root's outcome is the job's.
    pub fn run(&self, context: &Context, world: World) -> Outcome {
        let lead = |command: &dyn Fn() -> Outcome| match world.is_root() {
            true => command(),
            false => Ok(Status::Good),
        };
        match &self.command {
            Command::Check(args) => lead(&|| check::run(args, context)),
            Command::Stats(args) => lead(&|| stats::run(args, context)),
        }
    }
}
