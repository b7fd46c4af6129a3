//! The flags that send work to the MPI core.

use std::ffi::OsString;
use std::path::PathBuf;

use dumpview_engine::assign::{MAX_READERS, Strategy};
use dumpview_formats::text;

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
    /// The MPI core, where a site has one for each MPI library.
    #[arg(skip = variable("DUMPVIEW_MPI_CORE").map(PathBuf::from))]
    pub core: Option<PathBuf>,
    /// The seconds that ranks get to start, as the user wrote them.
    #[arg(skip = variable(START_TIMEOUT))]
    pub start_timeout: Option<OsString>,
}

/// The variable behind [`Flags::start_timeout`].
pub(super) const START_TIMEOUT: &str = "DUMPVIEW_START_TIMEOUT";

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn rank_count() -> clap::builder::RangedU64ValueParser<usize> {
    (0..=MAX_READERS as u64).into()
}

/// How the ranks of the MPI core divide and read a file.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "On MPI ranks", about = None, long_about = None)]
pub struct ScanFlags {
    /// Divide the file among the ranks in this way; `dumpview plan --help` lists the strategies
    #[arg(long, value_name = "S", default_value_t)]
    pub strategy: Strategy,
    /// How each rank reads its share.
    #[command(flatten)]
    pub read: ReadFlags,
}

/// How each rank reads its share.
#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct ReadFlags {
    /// Let each rank read by itself, or all together through collective MPI-IO
    #[arg(long, value_name = "MODE", value_enum, default_value_t)]
    pub reads: Reads,
    /// Let each thread of a rank read about this much at a time [default: 1MiB; collective: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = text::parse_offset)]
    read_size: Option<u64>,
}

impl ReadFlags {
    /// About how many bytes a thread reads at a time; never 0.
    pub fn read_size(&self) -> u64 {
        let default = match self.reads {
            Reads::Independent => 1 << 20,
            Reads::Collective => 16 << 20,
        };
        self.read_size.unwrap_or(default).max(1)
    }
}

/// Whether ranks read together.
#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "clap would put them into every help text")]
pub enum Reads {
    #[default]
    Independent,
    Collective,
}

impl Reads {
    /// `independent` or `collective`.
    pub fn name(self) -> &'static str {
        match self {
            Reads::Independent => "independent",
            Reads::Collective => "collective",
        }
    }
}
