//! `dumpview concat`. The MPI core does the work, and takes the same flags.

use std::path::PathBuf;

use clap::value_parser;

/// Join the datasets of HDF5 files along their first axis
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The inputs, in order
    #[arg(value_name = "FILE", conflicts_with = "list")]
    pub files: Vec<PathBuf>,
    /// Read the inputs' paths from LIST, one per line [default without FILE: list.txt]
    #[arg(short = 'i', long, value_name = "LIST")]
    pub list: Option<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "OUT", default_value = "out.h5")]
    pub output: PathBuf,
    /// Add the rows to those that OUT has
    #[arg(short, long)]
    pub append: bool,
    /// Add the partition key NAME.seq to each group that has NAME, numbered by /spill/NAME
    #[arg(short, long, value_name = "NAME")]
    pub key: Option<String>,
    /// The level of deflate, 1 to 9; 0 stores chunks uncompressed
    #[arg(short = 'z', long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(..=9))]
    pub level: u32,
    /// Store every dataset contiguous and uncompressed
    #[arg(short, long)]
    pub contiguous: bool,
    /// Store datasets below this many MiB contiguous and uncompressed
    #[arg(short = 'm', long, value_name = "MIB", default_value_t = 0)]
    pub contiguous_below: u32,
    /// The memory for values on each rank, in MiB; 0 sets no bound
    #[arg(short, long, value_name = "MIB", default_value_t = 128)]
    pub buffer: u32,
    /// Divide each dataset among the ranks (1), or the files (2)
    #[arg(short = 't', long, value_name = "1|2", default_value_t = 2, value_parser = value_parser!(u8).range(1..=2))]
    pub strategy: u8,
    /// Give each dataset the chunk shape that it has in the first input
    #[arg(long, conflicts_with = "contiguous")]
    pub keep_chunks: bool,
    /// Accept datasets of one group that differ in their number of rows
    #[arg(long)]
    pub allow_uneven: bool,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
    /// No effect, like -d, -r and -s: accepted for scripts that were written for ph5_concat
    #[arg(short = 'p', short_aliases = ['d', 'r', 's'])]
    pub tuning: bool,
}
