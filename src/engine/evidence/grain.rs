//! How an array is laid out, and so where a feature of its data may begin and end.

use std::ops::Range;

use dumpview_formats::{Array, Block, ByteRange, IndexBox, unravel, volume};

/// A shorter axis counts components or variables, not cells: a tensor has nine.
const SHORTEST_AXIS: u64 = 10;
/// With fewer values than this to a layer, an array is a list of things, not a grid.
const SMALLEST_PLANE: u64 = 32;

/// An array seen as layers: the rows of a list, the lines of a 2D grid, the planes of a 3D one.
#[derive(Clone, Copy)]
pub struct Grain {
    /// The axis that counts the layers.
    pub axis: usize,
    /// The last axis that counts cells.
    line_axis: usize,
    /// The values in one layer.
    layer: u64,
}

impl Grain {
    pub fn of(array: &Array) -> Self {
        let long = (0..array.shape.len()).filter(|&axis| array.shape[axis] >= SHORTEST_AXIS);
        let axis = long.clone().rev().take(3).last().unwrap_or(0);
        let layer = volume(array.shape.get(axis + 1..).unwrap_or_default()).max(1);
        Grain { axis, line_axis: long.clone().next_back().unwrap_or(0), layer }
    }

    pub fn is_list(self) -> bool {
        self.layer < SMALLEST_PLANE
    }

    /// Whether a box consists of whole layers.
    pub fn is_slab(self, array: &Array, region: &IndexBox) -> bool {
        region.extent.get(self.axis + 1..) == array.shape.get(self.axis + 1..)
    }

    /// Whether a box is a fragment of one row of a list, or of one line of a grid.
    pub fn is_fragment(self, array: &Array, region: &IndexBox) -> bool {
        let whole_from =
            if self.is_list() { self.axis + 1 } else { self.line_axis.max(self.axis + 1) };
        let (outer, inner) = region.extent.split_at(whole_from.min(region.extent.len()));
        volume(outer) == 1 && inner != &array.shape[outer.len()..]
    }

    /// Whether a box is whole variables, or a slab in the very middle of the domain.
    pub fn is_symmetric(self, array: &Array, region: &IndexBox) -> bool {
        let layers = region.along(self.axis);
        self.is_slab(array, region) && layers.start == array.shape[self.axis] - layers.end
    }

    /// Whether a block or one of its variables ends at any of these positions in the file, or the
    /// padding that fills a chunk at the array's edge.
    pub fn has_edge(self, array: &Array, block: &Block, near: ByteRange) -> bool {
        if block.filtered || near.start <= block.bytes.start || near.end > block.bytes.end {
            return true;
        }
        let positions = elements_in(block, near, array.element.size());
        let is_padding = |position: u64| {
            let index = unravel(position, &block.stored_shape);
            index.iter().zip(&block.region.extent).any(|(at, extent)| at >= extent)
        };
        has_step(block, self.axis, &positions)
            || block.region.extent != block.stored_shape
                && (positions.start.saturating_sub(1)..=positions.end).any(is_padding)
    }

    /// Whether the data has a boundary of its own there: an edge, or the end of a plane.
    pub fn has_seam(self, array: &Array, block: &Block, near: ByteRange) -> bool {
        self.has_edge(array, block, near)
            || !self.is_list()
                && self.is_slab(array, &block.region)
                && has_step(block, self.axis + 1, &elements_in(block, near, array.element.size()))
    }

    /// A byte of the same layer as this one, in the chunk beside its own.
    pub fn byte_beside(self, array: &Array, block: &Block, offset: u64) -> Option<u64> {
        let size = array.element.size();
        let mut index = block.region.index_at(block.element_at(offset, size)?);
        let mut across = (self.axis + 1..array.shape.len()).rev();
        let axis = across.find(|&axis| block.region.extent[axis] < array.shape[axis])?;
        let own = block.region.along(axis);
        index[axis] = own.start.checked_sub(1).unwrap_or(own.end);
        let other = array.block(array.block_holding(&index)?);
        Some(other.bytes_of(other.region.position_of(&index), size).start)
    }
}

/// Whether the axes from this one on begin anew at any of these positions in a block.
fn has_step(block: &Block, axis: usize, positions: &Range<u64>) -> bool {
    let unit = volume(block.stored_shape.get(axis..).unwrap_or_default()).max(1);
    positions.start.next_multiple_of(unit) <= positions.end
}

/// The positions in an unfiltered block of the stored elements that lie wholly within a place.
fn elements_in(block: &Block, place: ByteRange, element_size: u64) -> Range<u64> {
    let from_start =
        |offset: u64| offset.clamp(block.bytes.start, block.bytes.end) - block.bytes.start;
    from_start(place.start).div_ceil(element_size)..from_start(place.end) / element_size
}

/// The boxes of the array that a place covers within a block.
pub fn boxes_within(block: &Block, place: ByteRange, element_size: u64) -> Vec<IndexBox> {
    if place.covers(block.bytes) {
        return vec![block.region.clone()];
    }
    let stored = IndexBox::new(&block.region.start, &block.stored_shape);
    let positions = if block.filtered { 0..0 } else { elements_in(block, place, element_size) };
    stored.boxes_of(positions).filter_map(|part| part.intersection(&block.region)).collect()
}

/// The largest of those boxes: whole rows, if there are enough.
pub fn rows_within(block: &Block, place: ByteRange, element_size: u64) -> Option<IndexBox> {
    boxes_within(block, place, element_size).into_iter().max_by_key(IndexBox::volume)
}
