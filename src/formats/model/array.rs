use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::codec::Filter;
use crate::values::FillMark;
use crate::{
    Block, BlockKind, Boxes, ByteRange, Chunks, Dims, ElementType, IndexBox, Mapped, Partition,
    RangeSet, RowBlock, Severity, Source, Storage, ravel, text, volume,
};

/// The position of an array in [`crate::Layout::arrays`].
pub type ArrayId = usize;

/// How bad it is to find NaN or infinity in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NonFinite {
    /// The severity of NaN.
    pub nan: Severity,
    /// The severity of either infinity.
    pub infinity: Severity,
}

impl NonFinite {
    /// For state that a known code restarts from.
    pub const FATAL: Self = NonFinite { nan: Severity::Error, infinity: Severity::Error };
    /// For arrays of unknown use.
    pub const SUSPECT: Self = NonFinite { nan: Severity::Warning, infinity: Severity::Warning };
    /// For arrays in which healthy files have them.
    pub const NORMAL: Self = NonFinite { nan: Severity::Note, infinity: Severity::Note };
}

/// How sure it is that an array belongs to its file, under its path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Provenance {
    /// The file's metadata leads to it.
    #[default]
    Linked,
    /// A search of the damaged file found it, and its place.
    Found,
    /// A search found it, but it may have been deleted or replaced. A check does not judge it.
    Stray,
}

impl Provenance {
    /// The name of the group in the root that holds the strays.
    pub const LOST_AND_FOUND: &str = "lost+found";

    /// What to say beside the array, if anything.
    pub fn remark(self) -> Option<&'static str> {
        match self {
            Provenance::Linked => None,
            Provenance::Found => Some("found by search"),
            Provenance::Stray => Some("found by search; may be deleted, older or unfinished"),
        }
    }
}

/// An array of elements, and where they are stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Array {
    /// Its unique name, beginning with `/`.
    pub path: String,
    /// The type of its elements.
    pub element: ElementType,
    /// Its extent along each axis; empty for a scalar.
    pub shape: Dims,
    /// Set for an array that has no shape at all (HDF5's null dataspace); `shape` is then `[0]`.
    pub shapeless: bool,
    /// Where the elements are.
    pub storage: Storage,
    /// The bytes of one unwritten element; empty means zeros. A NaN equal to it is only a note.
    pub fill: Vec<u8>,
    /// The value that its readers take for a missing one, where a convention says so.
    pub fill_mark: Option<FillMark>,
    /// How bad NaN and infinity are here.
    pub non_finite: NonFinite,
    /// Whether it took a search to find it.
    pub provenance: Provenance,
}

impl Array {
    /// An array with a fill value of zero, in which NaN and infinity are warnings.
    pub fn new(path: String, element: ElementType, shape: Dims, storage: Storage) -> Self {
        Array {
            path,
            element,
            shape,
            shapeless: false,
            storage,
            fill: Vec::new(),
            fill_mark: None,
            non_finite: NonFinite::SUSPECT,
            provenance: Provenance::Linked,
        }
    }

    /// The number of elements, which for an unwritten array can exceed 64 bits.
    pub fn elements(&self) -> u128 {
        self.shape.iter().fold(1, |count, &extent| count.saturating_mul(extent.into()))
    }

    /// How many elements were never written, and so read as the fill value.
    pub fn unwritten_elements(&self) -> u128 {
        match &self.storage {
            Storage::Unwritten => self.elements(),
            Storage::Chunked(chunks) => {
                let stored =
                    chunks.stored.iter().map(|chunk| chunk.number..chunk.number.saturating_add(1));
                let written: RangeSet<_> = stored.chain(chunks.lost.iter().cloned()).collect();
                let counts = written.iter().map(|run| chunks.elements_in(&self.shape, run.clone()));
                counts.fold(self.elements(), u128::saturating_sub)
            }
            Storage::Boxes(boxes) if !boxes.is_incomplete() => {
                boxes.coverage(&self.shape).uncovered
            }
            _ => 0,
        }
    }

    /// The index of the first element that was never written, among those with some index along an
    /// axis or among all.
    pub fn first_unwritten(&self, along: Option<(usize, u64)>) -> Option<Dims> {
        let mut wanted = IndexBox::whole(&self.shape);
        if let Some((axis, index)) = along {
            wanted.set(axis, index..index + 1);
        }
        match &self.storage {
            Storage::Unwritten => (self.elements() > 0).then_some(wanted.start),
            Storage::Chunked(chunks) if self.unwritten_elements() > 0 => {
                let grid = chunks.grid(&self.shape);
                let mut cells = IndexBox::whole(&grid);
                if let Some((axis, index)) = along {
                    cells.set(axis, index / chunks.shape[axis]..index / chunks.shape[axis] + 1);
                }
                // Only lost chunks can make the search longer than the stored ones.
                let tried = cells.volume().min(chunks.stored.len() as u64 + 1);
                let mut numbers = (0..tried).map(|nth| ravel(&cells.index_at(nth), &grid));
                let number =
                    numbers.find(|&it| chunks.position(it).is_none() && !chunks.is_lost(it))?;
                Some(chunks.box_of(&self.shape, number).intersection(&wanted)?.start)
            }
            Storage::Boxes(boxes) if self.unwritten_elements() > 0 => {
                Some(boxes.coverage_of(&wanted).first_gap?.start)
            }
            _ => None,
        }
    }

    /// The bytes that so many unwritten elements read as.
    pub fn filled(&self, count: usize) -> Vec<u8> {
        let size = self.element.size() as usize;
        if self.fill.len() == size { self.fill.repeat(count) } else { vec![0; count * size] }
    }

    /// The extent along the first axis; a scalar is one row.
    pub fn rows(&self) -> u64 {
        self.shape.first().copied().unwrap_or(1)
    }

    /// The number of elements in one row.
    pub fn row_len(&self) -> u64 {
        volume(self.shape.get(1..).unwrap_or_default())
    }

    /// Who wrote which rows, if that is known.
    pub fn partition(&self) -> Option<&Partition> {
        match &self.storage {
            Storage::Contiguous { partition, .. } => partition.as_deref(),
            Storage::Scattered { partition, .. } => Some(partition),
            _ => None,
        }
    }

    /// Its chunks, if it is chunked.
    pub fn chunks(&self) -> Option<&Chunks> {
        match &self.storage {
            Storage::Chunked(chunks) => Some(chunks),
            _ => None,
        }
    }

    /// Its boxes, if its blocks are any boxes.
    pub fn boxes(&self) -> Option<&Boxes> {
        match &self.storage {
            Storage::Boxes(boxes) => Some(boxes),
            _ => None,
        }
    }

    /// Whether the metadata that located some of its blocks is lost.
    pub fn has_lost_index(&self) -> bool {
        self.chunks().is_some_and(|chunks| !chunks.lost.is_empty())
            || self.boxes().is_some_and(Boxes::is_incomplete)
    }

    /// Its sources, if its elements lie in other arrays or files.
    pub fn mapped(&self) -> Option<&Mapped> {
        match &self.storage {
            Storage::Mapped(mapped) => Some(mapped),
            _ => None,
        }
    }

    /// Why dumpview reads none of its elements, sound or not, to follow "its values".
    pub fn obstacle(&self) -> Option<&str> {
        match &self.storage {
            Storage::Elsewhere(reason) => Some(reason),
            _ => self.mapped()?.obstacle.as_deref(),
        }
    }

    /// The filters of its blocks, in the order that the writer applied them.
    pub fn filters(&self) -> &[Filter] {
        match &self.storage {
            Storage::Chunked(chunks) => &chunks.filters,
            Storage::Boxes(boxes) => boxes.filters(),
            _ => &[],
        }
    }

    /// How many blocks are stored.
    pub fn block_count(&self) -> usize {
        match &self.storage {
            Storage::Contiguous { partition: None, .. } => 1,
            Storage::Chunked(chunks) => chunks.stored.len(),
            Storage::Boxes(boxes) => boxes.stored().len(),
            _ => self.partition().map_or(0, |partition| partition.blocks.len()),
        }
    }

    /// Its blocks, in the order of their place in the array; boxes in that of writing.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + '_ {
        (0..self.block_count()).map(|position| self.block(position))
    }

    /// The block at a position below [`Self::block_count`].
    pub fn block(&self, position: usize) -> Block {
        let bytes = self.block_bytes(position);
        if let Some(chunks) = self.chunks() {
            let chunk = chunks.stored[position];

            let applied = |filter| chunk.skipped_filters.unbounded_shr(filter as u32) & 1 == 0;
            return Block {
                id: chunk.number,
                writer: None,
                bytes,
                region: chunks.box_of(&self.shape, chunk.number),
                stored_shape: chunks.shape.clone(),
                skipped_filters: chunk.skipped_filters,
                filtered: (0..chunks.filters.len()).any(applied),
                lost: false,
            };
        }
        if let Some(boxes) = self.boxes() {
            let stored = &boxes.stored()[position];
            return Block {
                id: boxes.id(position),
                writer: stored.writer,
                bytes,
                region: stored.region.clone().within(&self.shape),
                stored_shape: stored.region.extent.clone(),
                skipped_filters: if stored.filtered { 0 } else { u32::MAX },
                filtered: stored.filtered,
                lost: stored.lost,
            };
        }
        let row_block = self.row_block(position);
        let mut region = IndexBox::whole(&self.shape);
        region.set(0, row_block.first_row..row_block.first_row + row_block.rows);
        Block {
            id: row_block.id,
            writer: row_block.writer,
            bytes,
            stored_shape: region.extent.clone(),
            region,
            skipped_filters: 0,
            filtered: false,
            lost: row_block.lost,
        }
    }

    /// The position of the block that holds the element at an index, if that is stored.
    pub fn block_holding(&self, index: &[u64]) -> Option<usize> {
        if index.iter().zip(&self.shape).any(|(at, extent)| at >= extent) {
            return None;
        }
        if let Some(chunks) = self.chunks() {
            let cell: Dims = index.iter().zip(&chunks.shape).map(|(at, one)| at / one).collect();
            return chunks.position(ravel(&cell, &chunks.grid(&self.shape)));
        }
        if let Some(boxes) = self.boxes() {
            return boxes.touching(&IndexBox::at(index.into())).pop();
        }
        match (self.partition(), index.first()) {
            (Some(partition), Some(&row)) => partition.blocks_holding(row..row + 1).next(),
            _ => (self.block_count() > 0).then_some(0),
        }
    }

    /// For each stored block with any of these rows, the bytes that those depend on.
    pub fn bytes_of_rows(&self, rows: Range<u64>) -> impl Iterator<Item = ByteRange> {
        let positions = match (self.chunks(), self.partition()) {
            (Some(chunks), _) => {
                let across = volume(chunks.grid(&self.shape).get(1..).unwrap_or_default());
                let height = chunks.shape.first().copied().unwrap_or(1);
                let position = |layer: u64| {
                    let number = layer.saturating_mul(across);
                    chunks.stored.partition_point(|chunk| chunk.number < number)
                };
                position(rows.start / height)..position(rows.end.div_ceil(height))
            }
            (None, Some(partition)) => partition.blocks_holding(rows.clone()),
            (None, None) if self.boxes().is_some() => 0..0,
            (None, None) => 0..self.block_count(),
        };
        let mut wanted = IndexBox::whole(&self.shape);
        wanted.set(0, rows);
        let boxes = self.boxes().map(|boxes| boxes.touching(&wanted)).unwrap_or_default();
        positions.chain(boxes).filter_map(move |position| {
            let block = self.block(position);
            let shared = block.region.intersection(&wanted)?;
            let ends = [0, shared.volume().checked_sub(1)?].map(|element| {
                let element = block.region.position_of(&shared.index_at(element));
                block.bytes_of(element, self.element.size())
            });
            Some(ends[0].hull(ends[1]))
        })
    }

    /// The position of the first block that holds the byte at `offset`.
    pub fn block_at(&self, offset: u64) -> Option<usize> {
        (0..self.block_count()).find(|&position| self.block_bytes(position).contains(offset))
    }

    /// The stored bytes of a block, without the cost of working out its box.
    pub fn block_bytes(&self, position: usize) -> ByteRange {
        let size_of = |rows: u64| volume(&[rows, self.row_len(), self.element.size()]);
        match &self.storage {
            Storage::Chunked(chunks) => chunks.stored[position].bytes,
            Storage::Boxes(boxes) => boxes.stored()[position].bytes,
            Storage::Scattered { offsets, .. } => {
                ByteRange::at(offsets[position], size_of(self.row_block(position).rows))
            }
            Storage::Contiguous { offset, .. } => {
                let row_block = self.row_block(position);
                ByteRange::at(
                    offset.saturating_add(size_of(row_block.first_row)),
                    size_of(row_block.rows),
                )
            }
            Storage::Unwritten | Storage::Mapped(_) | Storage::Elsewhere(_) | Storage::Lost => {
                ByteRange::default()
            }
        }
    }

    fn row_block(&self, position: usize) -> RowBlock {
        let whole =
            || RowBlock { id: 0, writer: None, first_row: 0, rows: self.rows(), lost: false };
        self.partition().map_or_else(whole, |partition| partition.blocks[position])
    }

    /// Whether the file still has every block that was written. They may yet fail to decode.
    pub fn is_complete_in(&self, source: &Source) -> bool {
        !self.has_lost_index()
            && !matches!(self.storage, Storage::Lost)
            && self.mapped().is_none_or(|mapped| mapped.is_complete)
            && self.blocks().all(|block| block.is_present_in(source))
    }

    /// The stored bytes of each block.
    pub fn stored_ranges(&self) -> impl Iterator<Item = ByteRange> + Clone + '_ {
        (0..self.block_count()).map(|position| self.block_bytes(position))
    }

    /// The bytes that all its blocks take in the file.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_ranges().map(ByteRange::len).fold(0, u64::saturating_add)
    }

    /// Its bytes, if its elements lie in the file as one plain run.
    pub fn single_extent(&self) -> Option<ByteRange> {
        match &self.storage {
            Storage::Contiguous { offset, .. } => Some(ByteRange::at(*offset, self.stored_bytes())),
            Storage::Scattered { offsets, .. } if offsets.len() == 1 => Some(self.block_bytes(0)),
            _ => None,
        }
    }

    /// What its blocks are.
    pub fn block_kind(&self) -> BlockKind {
        match self.partition() {
            Some(partition) => partition.kind,
            None if self.chunks().is_some() => BlockKind::Chunk,
            None if self.boxes().is_some() => BlockKind::Put,
            None => BlockKind::Whole,
        }
    }

    /// What its blocks are called: `patch`, `rank`, `chunk`, `block`.
    pub fn block_noun(&self) -> &'static str {
        self.block_kind().noun()
    }

    /// A block as people name it: `patch 5 (rank 2)`, `rank 2`, `chunk [0:10, 20:30]`.
    pub fn block_name(&self, block: &Block) -> String {
        let noun = self.block_noun();
        match (self.block_kind(), block.writer) {
            (BlockKind::Patch | BlockKind::Box | BlockKind::Put, Some(rank)) => {
                format!("{noun} {} (rank {rank})", block.id)
            }
            (
                BlockKind::Patch
                | BlockKind::Box
                | BlockKind::Cell
                | BlockKind::Rank
                | BlockKind::Put,
                _,
            ) => {
                format!("{noun} {}", block.id)
            }
            (BlockKind::Chunk | BlockKind::Whole, _) => format!("{noun} {}", block.region),
        }
    }

    /// Its type and shape in a few words: `f64, 512 x 3`.
    pub fn signature(&self) -> String {
        let shape = if self.shapeless { "no shape".into() } else { text::shape(&self.shape) };
        format!("{}, {shape}", self.element.name())
    }
}
