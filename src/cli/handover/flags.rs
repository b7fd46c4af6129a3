//! The flags that send work to the MPI core.

use dumpview_engine::assign::MAX_READERS;

/// The flags that send work to the MPI core.
#[derive(clap::Args, Clone, Default)]
#[group(id = "mpi")]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// Do heavy work on N MPI ranks; 0 keeps it off MPI even inside a Slurm allocation
    #[arg(long, global = true, value_name = "N", value_parser = rank_count())]
    pub np: Option<usize>,
    /// Start the ranks with this command; `-n N` is added unless it has `{np}` [default: srun in a
    /// Slurm allocation, otherwise mpirun]
    #[arg(long, global = true, value_name = "CMD", env = "DUMPVIEW_LAUNCHER")]
    #[arg(hide_env_values = true)]
    pub launcher: Option<String>,
}

fn rank_count() -> clap::builder::RangedU64ValueParser<usize> {
    (0..=MAX_READERS as u64).into()
}
