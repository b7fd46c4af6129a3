//! From the arrays of a file to what each reader reads.

use dumpview_formats::{Array, ArrayId, Block, ByteRange, Dims, IndexBox};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{AssignError, Chunk, Readers, Strategy, Table};

/// Who reads what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The reads of each reader, by rank, in file order.
    pub reads: Vec<Vec<Read>>,
    /// How evenly they are spread.
    pub balance: Balance,
}

/// A block, or the part of it that one reader reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    /// The array.
    pub array: ArrayId,
    /// The block's position, for [`Array::block`].
    pub block: usize,
    /// The elements, in the coordinates of the array.
    pub region: IndexBox,
    /// From the first byte that it needs to the last; all of the block if that is filtered.
    pub range: ByteRange,
    /// How many bytes of that range it needs: fewer than all if the box is not one run.
    pub bytes: u64,
}

/// The figures by which plans are compared. Sums saturate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    /// The bytes that each reader reads, by rank.
    pub bytes: Vec<u64>,
    /// The stored bytes of the blocks that have a reader.
    pub stored_bytes: u64,
    /// How many reads there are.
    pub reads: usize,
    /// How many blocks with elements have no reader.
    pub unassigned_blocks: usize,
}

impl Plan {
    /// Divides the stored blocks of the chosen arrays. Lost blocks are left out.
    pub fn new(
        arrays: &[Array],
        chosen: &[ArrayId],
        strategy: Strategy,
        readers: &Readers,
    ) -> Result<Self, AssignError> {
        let (table, positions) = table_of(arrays, chosen);
        let mut has_reader = vec![false; table.chunks.len()];
        let mut reads = Vec::with_capacity(readers.count());
        for shares in strategy.assign(&table, readers)? {
            let filled = shares.into_iter().filter(|share| share.region.volume() > 0);
            let own = filled.map(|share| {
                has_reader[share.chunk] = true;
                let chunk = &table.chunks[share.chunk];
                Read::of(arrays, chosen[chunk.array], positions[share.chunk], chunk, share.region)
            });
            reads.push(own.sorted_by_key(|read| read.range.start).collect_vec());
        }
        let chunks =
            |wanted| table.chunks.iter().zip(&has_reader).filter(move |(_, has)| **has == wanted);
        let balance = Balance {
            bytes: reads.iter().map(|own| total(own.iter().map(|read| read.bytes))).collect(),
            stored_bytes: total(chunks(true).map(|(chunk, _)| chunk.bytes.len())),
            reads: reads.iter().map(Vec::len).sum(),
            unassigned_blocks: chunks(false).filter(|(chunk, _)| chunk.region.volume() > 0).count(),
        };
        Ok(Plan { reads, balance })
    }
}

impl Read {
    fn of(arrays: &[Array], array: ArrayId, block: usize, whole: &Chunk, region: IndexBox) -> Self {
        let mut read = Read { array, block, region, range: whole.bytes, bytes: whole.bytes.len() };
        if read.region != whole.region {
            read.narrow(&arrays[array].block(block), arrays[array].element.size());
        }
        read
    }

    /// Leaves out the bytes of the block's other elements, unless a filter ties them together.
    fn narrow(&mut self, block: &Block, element_size: u64) {
        if block.filtered {
            return;
        }
        let IndexBox { start, extent } = &self.region;
        let last: Dims = start.iter().zip(extent).map(|(at, len)| at + (len - 1)).collect();
        let bytes_of =
            |index: &[u64]| block.bytes_of(block.region.position_of(index), element_size);
        self.range = bytes_of(start).hull(bytes_of(&last));
        self.bytes = self.region.volume().saturating_mul(element_size);
    }
}

impl Balance {
    /// The bytes of all readers. A filtered block counts for each reader that has a part of it.
    pub fn read_bytes(&self) -> u64 {
        total(self.bytes.iter().copied())
    }

    /// The fewest bytes that a reader reads.
    pub fn least(&self) -> u64 {
        self.bytes.iter().copied().min().unwrap_or(0)
    }

    /// The most bytes that a reader reads.
    pub fn most(&self) -> u64 {
        self.bytes.iter().copied().max().unwrap_or(0)
    }

    /// How many readers read nothing.
    pub fn idle_readers(&self) -> usize {
        self.bytes.iter().filter(|bytes| **bytes == 0).count()
    }

    /// The busiest reader's bytes over an even share of the stored bytes; 1 is perfect.
    pub fn imbalance(&self) -> f64 {
        match self.stored_bytes {
            0 => 1.0,
            stored => self.most() as f64 * self.bytes.len() as f64 / stored as f64,
        }
    }
}

fn total(bytes: impl Iterator<Item = u64>) -> u64 {
    bytes.fold(0, u64::saturating_add)
}

/// The table, and the position of each of its chunks among the blocks of its array.
fn table_of(arrays: &[Array], chosen: &[ArrayId]) -> (Table, Vec<usize>) {
    let (mut table, mut positions) = (Table::default(), Vec::new());
    for (array, &id) in chosen.iter().enumerate() {
        table.shapes.push(arrays[id].shape.clone());
        for (position, block) in arrays[id].blocks().enumerate().filter(|(_, block)| !block.lost) {
            let plain_size = block.elements().checked_mul(arrays[id].element.size());
            let is_plain = !block.filtered && plain_size == Some(block.bytes.len());
            let Block { region, writer: source, bytes, .. } = block;
            table.chunks.push(Chunk { array, region, source, bytes, is_plain });
            positions.push(position);
        }
    }
    (table, positions)
}
