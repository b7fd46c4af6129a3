//! `dumpview bench`, which the MPI core carries out.

use std::fmt;
use std::path::PathBuf;

use clap::{ValueEnum, value_parser};
use dumpview_formats::{Dims, text};

/// The most iterations of one checkpoint series, and the most repeats.
const MAX_RUNS: i64 = 10_000;
/// The most bytes that a rank holds for one call.
pub const MAX_TRANSFER: u64 = 1 << 30;

const EXAMPLES: &str = "\
Every combination of the listed values is measured.

Examples:
  dumpview bench /scratch/me --np 64
  dumpview bench /scratch/me --np 64 --ranks 16,32,64 --size 20GiB --csv
  dumpview bench . --backend openpmd --compression none,deflate:1 --extent 100x100x1000";

/// Measure how fast checkpoints are written and read in a folder (MPI core)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A folder on the file system to measure
    pub dir: PathBuf,
    /// The formats to write
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "openpmd,vlsv,shamrock")]
    pub backend: Vec<Backend>,
    /// `none`, `deflate`, or `deflate:LEVEL` from 1 to 9; only openpmd compresses
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "none")]
    #[arg(value_parser = parse_compression)]
    pub compression: Vec<Compression>,
    /// The element types
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "f64")]
    pub dtype: Vec<Dtype>,
    /// How many of the job's ranks hold data [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    pub ranks: Vec<u32>,
    /// How many checkpoints to write in a row
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "1")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RUNS))]
    pub iterations: Vec<u32>,
    /// The data of one checkpoint, such as 20GiB [default: 128MiB for each rank]
    #[arg(long, value_parser = parse_size, conflicts_with_all = ["extent", "axis"])]
    pub size: Option<u64>,
    /// The shape of one checkpoint instead, such as 100x100x1000
    #[arg(long, value_name = "SHAPE", value_parser = parse_extent)]
    pub extent: Option<Dims>,
    /// The axis of the extent that is sliced among the ranks, from 0
    #[arg(long, value_name = "N", default_value_t = 0, requires = "extent")]
    pub axis: usize,
    /// Weak scaling: the size or the extent is each rank's, instead of the total
    #[arg(long)]
    pub weak: bool,
    /// The most that a rank writes or reads in one call
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = parse_transfer)]
    pub transfer: u64,
    /// How often to measure each combination
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=MAX_RUNS))]
    pub repeats: u32,
    /// Show each rank's own times too
    #[arg(long)]
    pub per_rank: bool,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
    /// Keep the files of each combination's last repeat
    #[arg(long)]
    pub keep: bool,
}

/// A format, and the library that writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Backend {
    /// openPMD, through parallel HDF5
    Openpmd,
    /// VLSV, through collective MPI-IO
    Vlsv,
    /// A Shamrock dump, through independent MPI-IO
    Shamrock,
}

/// The element types that all three formats have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
#[allow(missing_docs, reason = "the names say it, and comments would lengthen the help")]
pub enum Dtype {
    F32,
    F64,
    U32,
    U64,
}

impl Dtype {
    /// Bytes per element.
    pub fn size(self) -> u64 {
        match self {
            Dtype::F32 | Dtype::U32 => 4,
            Dtype::F64 | Dtype::U64 => 8,
        }
    }
}

/// A value's name on the command line.
pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

/// How data are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compression {
    /// Not at all.
    None,
    /// By deflate, at this level.
    Deflate(u8),
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Compression::None => f.write_str("none"),
            Compression::Deflate(level) => write!(f, "deflate:{level}"),
        }
    }
}

fn parse_compression(typed: &str) -> Result<Compression, &'static str> {
    match (typed, typed.strip_prefix("deflate:").map(str::parse)) {
        ("none", _) => Ok(Compression::None),
        ("deflate", _) => Ok(Compression::Deflate(6)),
        (_, Some(Ok(level @ 1..=9))) => Ok(Compression::Deflate(level)),
        _ => Err("expected none, deflate, or deflate:LEVEL with a level from 1 to 9"),
    }
}

fn parse_size(typed: &str) -> Result<u64, &'static str> {
    let size = text::parse_offset(typed).ok().filter(|&size| size > 0);
    size.ok_or("expected a whole number above 0 with a binary unit, such as 512MiB or 20GiB")
}

fn parse_transfer(typed: &str) -> Result<u64, String> {
    match parse_size(typed)? {
        size @ ..=MAX_TRANSFER => Ok(size),
        _ => Err(format!("the limit is {}", text::size(MAX_TRANSFER))),
    }
}

fn parse_extent(typed: &str) -> Result<Dims, &'static str> {
    let axes = typed.split(['x', 'X']).map(|axis| axis.trim().parse().ok().filter(|&len| len > 0));
    let extent = axes.collect::<Option<Dims>>().filter(|extent| extent.len() <= 3);
    extent.ok_or("expected one to three lengths above 0, such as 100x100x1000")
}
