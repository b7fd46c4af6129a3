use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::codec::Filter;
use crate::{Boxes, ByteRange, Dims, IndexBox, Mapped, Source, ravel, text, unravel};

/// Where the elements of an array are. Blocks are computed from this on demand, so that a million
/// of them cost little. Ranges may lie past the end of a cut file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Storage {
    /// One extent in row-major order: one block, or those of its partition.
    Contiguous {
        /// Where the first element is.
        offset: u64,
        /// Who wrote which rows; its blocks add up to the array's rows.
        partition: Option<Arc<Partition>>,
    },
    /// Each block of rows has its own extent.
    Scattered {
        /// Where each block begins, in the order of the partition.
        offsets: Vec<u64>,
        /// The blocks; they add up to the array's rows.
        partition: Arc<Partition>,
    },
    /// A regular grid of boxes, each stored and filtered by itself.
    Chunked(Box<Chunks>),
    /// Any boxes, each stored and filtered by itself.
    Boxes(Box<Boxes>),
    /// Never written: every element is the fill value.
    Unwritten,
    /// In other arrays or files, which have been looked up.
    Mapped(Arc<Mapped>),
    /// In other files that have not been looked up, or in a form that cannot be read. The text says
    /// which, to follow "its values": `lie in other files`.
    Elsewhere(String),
    /// The metadata that located the elements is lost; a finding says so.
    Lost,
}

/// What the blocks of an array are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlockKind {
    /// The rows of one patch of the domain, whichever rank wrote it.
    Patch,
    /// The values of one box of a mesh, whichever rank wrote it.
    Box,
    /// The particles in one cell of the code's own grid.
    Cell,
    /// The rows that one rank wrote; a block's id is that rank.
    Rank,
    /// A cell of a regular grid.
    Chunk,
    /// Any box of the array that one rank wrote at once.
    Put,
    /// All of the array.
    Whole,
}

impl BlockKind {
    /// Whether such a block is a piece of the domain, whose id says nothing of its writer.
    pub fn is_of_domain(self) -> bool {
        matches!(self, BlockKind::Patch | BlockKind::Box | BlockKind::Cell)
    }

    /// Whether such a block has a writer that its id does not tell.
    pub fn has_own_writer(self) -> bool {
        self.is_of_domain() || self == BlockKind::Put
    }

    /// What such a block is called.
    pub fn noun(self) -> &'static str {
        match self {
            BlockKind::Patch => "patch",
            BlockKind::Box => "box",
            BlockKind::Cell => "cell",
            BlockKind::Rank => "rank",
            BlockKind::Chunk => "chunk",
            BlockKind::Put | BlockKind::Whole => "block",
        }
    }
}

/// A division of rows among writers, shared by all the arrays that follow it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partition {
    /// Whether the rows are divided by patch or by rank.
    pub kind: BlockKind,
    /// What a row is called: `particle`, `cell`.
    pub row_noun: String,
    /// The blocks, in row order.
    pub blocks: Vec<RowBlock>,
}

/// Consecutive rows that were written together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RowBlock {
    /// The number that the owning code knows it by.
    pub id: u64,
    /// The rank that wrote it, if known.
    pub writer: Option<u32>,
    /// Its first row in the array.
    pub first_row: u64,
    /// How many rows it has.
    pub rows: u64,
    /// Whether its bytes are known not to be data. A finding says why, and nothing reads them.
    pub lost: bool,
}

impl Partition {
    /// Lays blocks end to end, given each one's id, writer and number of rows.
    pub fn new(
        kind: BlockKind,
        row_noun: &str,
        blocks: impl IntoIterator<Item = (u64, Option<u32>, u64)>,
    ) -> Self {
        let mut next_row = 0u64;
        let blocks = blocks.into_iter().map(|(id, writer, rows)| {
            let first_row = next_row;
            next_row = next_row.saturating_add(rows);
            RowBlock { id, writer, first_row, rows: next_row - first_row, lost: false }
        });
        Partition { kind, row_noun: row_noun.into(), blocks: blocks.collect() }
    }

    /// The rows of all blocks together.
    pub fn rows(&self) -> u64 {
        self.blocks.last().map_or(0, |row_block| row_block.first_row + row_block.rows)
    }

    /// The blocks that hold any of these rows, with their writer if they have one: `cells 3-5 (rank 1)`.
    pub fn name(&self, rows: impl IntoIterator<Item = Range<u64>>) -> Option<String> {
        let blocks = rows.into_iter().flat_map(|rows| &self.blocks[self.blocks_holding(rows)]);
        let blocks: Vec<_> = blocks.collect();
        let writer = blocks.first()?.writer;
        let writer = writer.filter(|_| blocks.iter().all(|block| block.writer == writer));
        let named = text::numbered(self.kind.noun(), blocks.iter().map(|block| block.id));
        Some(named + &writer.map(|rank| format!(" (rank {rank})")).unwrap_or_default())
    }

    /// The positions of the blocks that may hold any of these rows.
    pub fn blocks_holding(&self, rows: Range<u64>) -> Range<usize> {
        let first = self
            .blocks
            .partition_point(|row_block| row_block.first_row + row_block.rows <= rows.start);
        first..self.blocks.partition_point(|row_block| row_block.first_row < rows.end).max(first)
    }
}

/// The chunks of an array. A chunk's number counts row-major through the grid that covers the
/// array's current shape; a chunk that is neither stored nor lost is unwritten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunks {
    /// The shape of every chunk, with no zero in it. Those at the array's edge are stored whole.
    pub shape: Dims,
    /// The filters, in the order that the writer applied them.
    pub filters: Vec<Filter>,
    /// The stored chunks, by increasing number. Any that lie outside the array are numbered on from
    /// the end of the grid, and hold no elements.
    pub stored: Vec<Chunk>,
    /// Numbers of chunks about which nothing is known, because their index is damaged.
    pub lost: Vec<Range<u64>>,
}

/// One stored chunk.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Chunk {
    /// Its place in the grid.
    pub number: u64,
    /// Its stored bytes.
    pub bytes: ByteRange,
    /// Bit `j` is set if filter `j` was not applied to it.
    pub skipped_filters: u32,
}

impl Chunks {
    /// How many chunks cover each axis of an array of this shape.
    pub fn grid(&self, array_shape: &[u64]) -> Dims {
        array_shape.iter().zip(&self.shape).map(|(all, one)| all.div_ceil(*one)).collect()
    }

    /// The elements of the array that lie in the chunk with this number.
    pub fn box_of(&self, array_shape: &[u64], number: u64) -> IndexBox {
        let cell = IndexBox::at(unravel(number, &self.grid(array_shape)));
        cell.scaled(&self.shape).within(array_shape)
    }

    /// How many elements of the array lie in the chunks with these numbers.
    pub fn elements_in(&self, array_shape: &[u64], numbers: Range<u64>) -> u128 {
        let product =
            |dims: &[u64]| dims.iter().fold(1u128, |all, &n| all.saturating_mul(n.into()));
        let before = |number: u64| {
            let IndexBox { start, extent } = self.box_of(array_shape, number);
            let slabs = (0..start.len()).map(|axis| {
                let across =
                    product(&extent[..axis]).saturating_mul(product(&array_shape[axis + 1..]));
                across.saturating_mul(start[axis].min(array_shape[axis]).into())
            });
            slabs.fold(0, u128::saturating_add)
        };
        before(numbers.end).saturating_sub(before(numbers.start))
    }

    /// The position among the stored chunks of the one with this number.
    pub fn position(&self, number: u64) -> Option<usize> {
        self.stored.binary_search_by_key(&number, |chunk| chunk.number).ok()
    }

    /// Whether the chunk with this number is lost, rather than stored or unwritten.
    pub fn is_lost(&self, number: u64) -> bool {
        self.lost.iter().any(|numbers| numbers.contains(&number))
    }
}

/// One stored piece of an array: a patch's share, a rank's rows, a chunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The patch id, the rank or the chunk number; 0 for an array in one piece.
    pub id: u64,
    /// The rank that wrote it, if known.
    pub writer: Option<u32>,
    /// Its stored bytes.
    pub bytes: ByteRange,
    /// The elements of the array that it holds, which are numbered within this box.
    pub region: IndexBox,
    /// The shape that is stored: larger than that of `region` for a chunk at the array's edge.
    pub stored_shape: Dims,
    /// Bit `j` is set if filter `j` of the array was not applied to it.
    pub skipped_filters: u32,
    /// Whether any filter stands between its bytes and its elements.
    pub filtered: bool,
    /// Whether its bytes are known not to be data.
    pub lost: bool,
}

impl Block {
    /// How many elements of the array it holds.
    pub fn elements(&self) -> u64 {
        self.region.volume()
    }

    /// Whether the file still has all its bytes.
    pub fn is_present_in(&self, source: &Source) -> bool {
        self.bytes.is_empty() || !self.lost && source.holds(self.bytes)
    }

    /// The element's position among the stored ones, which include any beyond the array's edge.
    fn stored_position(&self, element: u64) -> u64 {
        if self.region.extent == self.stored_shape {
            return element;
        }
        ravel(&unravel(element, &self.region.extent), &self.stored_shape)
    }

    /// The bytes of one element; if the block is filtered, all the bytes that it depends on.
    pub fn bytes_of(&self, element: u64, element_size: u64) -> ByteRange {
        if self.filtered {
            return self.bytes;
        }
        let skipped = self.stored_position(element).saturating_mul(element_size);
        ByteRange::at(self.bytes.start.saturating_add(skipped), element_size)
    }

    /// The element that the byte at `offset` is part of, unless a filter hides that.
    pub fn element_at(&self, offset: u64, element_size: u64) -> Option<u64> {
        if self.filtered || !self.bytes.contains(offset) {
            return None;
        }
        let position = (offset - self.bytes.start) / element_size;
        let index = unravel(position, &self.stored_shape);
        let inside = index.iter().zip(&self.region.extent).all(|(at, extent)| at < extent);
        inside.then(|| ravel(&index, &self.region.extent))
    }
}
