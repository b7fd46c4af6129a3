//! `dumpview repack`, which the MPI core carries out.

use std::path::PathBuf;

use dumpview_engine::assign::MAX_READERS;

use crate::handover::ScanFlags;
use crate::{Context, Outcome};

/// Rewrite a Shamrock dump with its patches balanced over N ranks (MPI core)
#[derive(clap::Args)]
pub struct Args {
    /// A Shamrock dump
    pub file: PathBuf,
    /// The new dump
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// The number of ranks that Shamrock will restart on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_READERS as i64))]
    pub ranks: u32,
    /// How the MPI core reads the dump.
    #[command(flatten)]
    pub scan: ScanFlags,
}

/// Runs the command.
pub fn run(_: &Args, context: &Context) -> Outcome {
    context.hand_over("repacking")
}
