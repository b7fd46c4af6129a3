//! The commands of the core. Their flags are `dumpview`'s own, so that a command line can be
//! handed over as it is.

use clap::{Parser, Subcommand};
use dumpview_cli::commands::{self, check, latest, seal, stats, trend};
use dumpview_cli::handover::{CORE, REPORT_COMMAND, Reads, ScanFlags};
use dumpview_cli::{Common, Context, Outcome};

use crate::scan::Ranks;
use crate::world::World;
use crate::{bench, concat, repack, report, rescue};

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
    Latest(latest::Args),
    Seal(seal::Args),
    Stats(stats::Args),
    Trend(trend::Args),
    Rescue(commands::rescue::Args),
    Repack(commands::repack::Args),
    Concat(commands::concat::Args),
    Bench(commands::bench::Args),
    #[command(name = REPORT_COMMAND, hide = true)]
    Report(report::Args),
}

impl Cli {
    /// How to scan, if the command does so on all ranks.
    pub fn scan_flags(&self) -> Option<ScanFlags> {
        match &self.command {
            Command::Check(check::Args { scan, .. })
            | Command::Latest(latest::Args { scan, .. })
            | Command::Seal(seal::Args { scan, .. })
            | Command::Stats(stats::Args { scan, .. })
            | Command::Trend(trend::Args { scan, .. })
            | Command::Rescue(commands::rescue::Args { scan, .. })
            | Command::Repack(commands::repack::Args { scan, .. }) => Some(scan.clone()),
            Command::Concat(_) | Command::Bench(_) => None,
            Command::Report(_) => Some(ScanFlags::default()),
        }
    }

    /// Whether the command opens files through MPI-IO.
    pub fn uses_mpi_io(&self) -> bool {
        matches!(self.command, Command::Repack(_) | Command::Bench(_))
            || self.scan_flags().is_some_and(|flags| flags.read.reads == Reads::Collective)
    }

    /// Runs the command, on every rank. The root's outcome is the job's.
    pub fn run(&self, context: &Context, world: World, ranks: &Ranks) -> Outcome {
        match &self.command {
            Command::Check(args) => ranks.run_command(context, || check::run(args, context)),
            Command::Latest(args) => ranks.run_command(context, || latest::run(args, context)),
            Command::Seal(args) => ranks.run_command(context, || seal::run(args, context)),
            Command::Stats(args) => ranks.run_command(context, || stats::run(args, context)),
            Command::Trend(args) => ranks.run_command(context, || trend::run(args, context)),
            Command::Rescue(args) => ranks.run_command(context, || rescue::run(args, context)),
            Command::Repack(args) => repack::run(args, context, world, ranks),
            Command::Concat(args) => concat::run(args, context, world),
            Command::Bench(args) => bench::run(args, context, world),
            Command::Report(args) => ranks.run_command(context, || report::run(args, context)),
        }
    }
}
