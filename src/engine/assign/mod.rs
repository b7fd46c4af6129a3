//! Dividing stored chunks among readers: the strategies of openPMD-api, and `balanced`.
//!
//! This is arithmetic alone. [`Strategy::assign`] works out the shares of all readers of a
//! [`Table`] at once; [`Plan`] does so for the arrays of a file, and [`assign_tiles`] for a scan.

mod balanced;
mod bin_packing;
mod dealing;
mod hosts;
mod merge;
mod plan;

mod strategy;
#[cfg(test)]
mod tests;
mod tiles;

use dumpview_formats::{ByteRange, Dims, IndexBox, text};

pub use dealing::block_start;
use dealing::{in_blocks, in_turn};
pub use hosts::Readers;
pub use merge::{merge, merge_by_source};
pub use plan::{Balance, Plan, Read};

pub use strategy::{Method, Strategy, UnknownStrategy};
pub use tiles::assign_tiles;

/// The most readers.
pub const MAX_READERS: usize = 1 << 22;
/// The most shares that cutting may add to the chunks of a table.
pub const MAX_CUTS: usize = 1 << 23;

/// A box of an array that was stored as one piece.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// The position of its array in [`Table::shapes`].
    pub array: usize,
    /// Its place in that array.
    pub region: IndexBox,
    /// The rank that wrote it. Chunks without one count as having the same writer, on no host.
    pub source: Option<u32>,
    /// Where it is stored.
    pub bytes: ByteRange,
    /// Whether `bytes` is just its elements in row-major order, so that a part can be read alone.
    pub is_plain: bool,
}

/// What is to be divided.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The shape of each array.
    pub shapes: Vec<Dims>,
    /// The chunks, array after array.
    pub chunks: Vec<Chunk>,
}

/// A chunk, or the part of it that one reader gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// The chunk's position in the table.
    pub chunk: usize,
    /// The box, in the coordinates of the array.
    pub region: IndexBox,
}

/// Why chunks could not be assigned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AssignError {
    /// There are no readers, or more than [`MAX_READERS`].
    #[error("the number of readers must be from 1 to {}", text::count(MAX_READERS))]
    ReaderCount,
    /// The strategy goes by host, and no host names were given.
    #[error("the strategy needs the host name of each reader")]
    NoHosts,
    /// So many chunks were left over where that is not allowed.
    #[error("the strategy leaves {} without a reader", text::counted(*.0, "block"))]
    Unassigned(usize),
    /// The strategy would cut more than [`MAX_CUTS`] times.
    #[error("the strategy cuts the blocks more than {} times, the limit", text::count(MAX_CUTS))]
    TooManyCuts,
}

impl Strategy {
    /// The shares of each reader, by rank.
    pub fn assign(self, table: &Table, readers: &Readers) -> Result<Vec<Vec<Share>>, AssignError> {
        let mut shares = vec![Vec::new(); readers.count()];
        let mut allowance = table.chunks.len() + MAX_CUTS;
        let mut run = |method: Method, chunks: &[usize], ranks: &[usize]| {
            let (shares, allowance) = (&mut shares[..], &mut allowance);
            method.divide(chunks, &mut Team { table, ranks, shares, allowance })
        };
        let everyone: Vec<usize> = (0..readers.count()).collect();
        match self {
            Strategy::Plain(method) => {
                run(method, &Vec::from_iter(0..table.chunks.len()), &everyone)?;
            }
            Strategy::ByHostname { within, fallback } => {
                let sorted = readers.sort_by_host(&table.chunks)?;
                for host in &sorted.hosts {
                    run(within, &host.chunks, &host.readers)?;
                }
                run(fallback, &sorted.leftovers, &everyone)?;
            }
        }
        Ok(shares)
    }
}

impl Method {
    fn divide(self, chunks: &[usize], team: &mut Team) -> Result<(), AssignError> {
        let table = team.table;
        // As in openPMD-api, each array is divided by itself.
        let mut arrays = chunks.chunk_by(|a, b| table.chunks[*a].array == table.chunks[*b].array);
        match self {
            Method::Balanced => balanced::divide(chunks, team),
            Method::RoundRobin => arrays.try_for_each(|of| dealing::by_chunk(of, team, in_turn)),
            Method::Blocks => arrays.try_for_each(|of| dealing::by_chunk(of, team, in_blocks)),
            Method::RoundRobinOfRanks => {
                arrays.try_for_each(|of| dealing::by_source(of, team, in_turn))
            }
            Method::BlocksOfRanks => {
                arrays.try_for_each(|of| dealing::by_source(of, team, in_blocks))
            }
            Method::Slice { axis } => arrays.try_for_each(|of| dealing::by_slice(of, team, axis)),
            Method::BinPacking { axis } => {
                arrays.try_for_each(|of| bin_packing::divide(of, team, axis))
            }
            Method::Fail if !chunks.is_empty() => Err(AssignError::Unassigned(chunks.len())),
            Method::Fail | Method::Discard => Ok(()),
        }
    }
}

/// The readers that a method divides chunks among, numbered from 0.
struct Team<'a> {
    table: &'a Table,
    ranks: &'a [usize],
    shares: &'a mut [Vec<Share>],
    /// How many more shares may be given out.
    allowance: &'a mut usize,
}

impl Team<'_> {
    fn size(&self) -> usize {
        self.ranks.len()
    }

    fn give(&mut self, member: usize, chunk: usize, region: IndexBox) -> Result<(), AssignError> {
        *self.allowance = self.allowance.checked_sub(1).ok_or(AssignError::TooManyCuts)?;
        self.shares[self.ranks[member]].push(Share { chunk, region });
        Ok(())
    }

    fn give_whole(&mut self, member: usize, chunk: usize) -> Result<(), AssignError> {
        self.give(member, chunk, self.table.chunks[chunk].region.clone())
    }
}
