//! The MPI core of dumpview: the only binary that links MPI and libhdf5.

mod args;
mod bench;
mod concat;
pub mod file;
pub mod h5;
mod input;
mod processors;
mod reader;
mod relay;
mod repack;
mod report;
mod requests;
mod rescue;
mod scan;
pub mod temporaries;
pub mod world;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use clap::Parser;
use dumpview_cli::handover::protocol::{Call, Message};
use dumpview_cli::handover::{launched_copies, not_one_job};
use dumpview_cli::output::Streams;
use dumpview_cli::{Context, Failure, Status};
use dumpview_engine::scan::Runner;
use dumpview_engine::work::Threads;

use args::Cli;
use scan::Ranks;
use world::World;

fn main() -> ExitCode {
    let mut command_line = std::env::args_os().collect();
    let call = Call::take_from(&mut command_line);
    let cli = Cli::parse_from(command_line);
    if cli.uses_mpi_io() {
        forgo_lock_files();
    }
    h5::start();
    let (_universe, world) = World::start();
    temporaries::remove_on_signal();
    match call {
        Some(call) => run_for_dumpview(&cli, world, &call),
        None => run_directly(&cli, world),
    }
}

/// Open MPI keeps a shared file pointer, which the core never uses, in files beside the one that is
/// opened. Only a variable stops that, so without it this process starts over with it.
fn forgo_lock_files() {
    const SETTING: &str = "OMPI_MCA_sharedfp";
    if std::env::var_os(SETTING).is_none()
        && let Ok(program) = std::env::current_exe()
    {
        let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
        // This returns only if it fails, and the work can be done all the same.
        let _ = Command::new(program).args(arguments).env(SETTING, "^lockedfile,individual").exec();
    }
}

/// The status travels as a message, and the process exits with 0: a launcher would complain of
/// anything else.
fn run_for_dumpview(cli: &Cli, world: World, call: &Call) -> ExitCode {
    // Only once the ranks have reached one another do they count as started.
    let prepared =
        (world.size() == call.ranks).then(|| prepare(cli, world, relay::streams(call.screen)));
    if world.is_root() {
        relay::open();
        relay::send(&Message::Started(world.size()));
    }
    if let Some((context, ranks)) = prepared {
        let outcome = relay::attend(&context.threads.control, || cli.run(&context, world, &ranks));
        relay::send(&Message::Finished(context.conclude(outcome)));
    }
    ExitCode::SUCCESS
}

fn run_directly(cli: &Cli, world: World) -> ExitCode {
    let mut streams = Streams::standard();
    if launched_copies().is_some() {
        // mpirun gives its ranks a terminal even when its own output goes to a file.
        streams.screen.coloured = [false; 2];
    }
    let (context, ranks) = prepare(cli, world, streams);
    let status = context.conclude(match launched_copies() {
        Some(copies) if world.size() == 1 => Err(Failure::Refused(not_one_job(copies, 1))),
        _ => cli.run(&context, world, &ranks),
    });
    // With one voice, every launcher passes the code on unchanged.
    if world.is_root() { status } else { Status::Good }.code().into()
}

/// Only the root's context prints anything.
fn prepare(cli: &Cli, world: World, mut streams: Streams) -> (Context, Ranks) {
    if !world.is_root() {
        (streams.stdout, streams.stderr) = (Box::new(std::io::sink()), Box::new(std::io::sink()));
    }
    let threads = Threads::new(Some(
        cli.common.threads.map_or_else(|| processors::given(world), usize::from),
    ));
    let flags = cli.scan_flags();
    let ranks = Ranks::new(world, flags.clone().unwrap_or_default(), threads.clone());
    let runner = flags.map(|_| Box::new(ranks.clone()) as Box<dyn Runner + Send + Sync>);
    let mut context = Context::with(cli.common.clone(), threads, streams, runner);
    context.on_temporary = temporaries::register;
    (context, ranks)
}
