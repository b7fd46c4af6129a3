//! Reading what one input gives to one column.

use dumpview_formats::codec::Decoder;
use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{Array, ArrayId, Block, IndexBox, Storage};

use super::fault::{self, Failure, Result};
use super::keys::Events;
use super::outline::Stored;
use super::row_map::Column;
use super::shares::positions_in;

/// Boxes are given in the indices of the output, and lie within this input's rows.
pub struct Feed<'a> {
    pub column: &'a Column,
    /// A reader of the one array.
    pub reader: Reader<'a>,
    /// The row of the output that the array begins at.
    pub first_row: u64,
    /// If the array's values become keys: the events of this input, and how many came before.
    pub events: Option<(&'a Events, u64)>,
}

impl Feed<'_> {
    fn array(&self) -> &Array {
        &self.reader.arrays[0]
    }

    /// The box in the indices of this input.
    fn own(&self, region: &IndexBox) -> IndexBox {
        let mut own = region.clone();
        own.start[0] -= self.first_row;
        own
    }

    fn keeps_elements(&self) -> bool {
        self.events.is_none() && self.array().element.size() == self.column.model.element_size
    }

    /// Whether the box was never written, and reads the same if the output leaves it so.
    pub fn is_blank(&self, region: &IndexBox) -> bool {
        let array = self.array();
        let is_unwritten = match &array.storage {
            Storage::Chunked(chunks) => {
                positions_in(self.own(region).along(0), chunks, &array.shape, &chunks.stored)
                    .is_empty()
            }
            storage => matches!(storage, Storage::Unwritten),
        };
        is_unwritten && self.keeps_elements() && array.fill == self.column.model.fill
    }

    /// The stored chunk that can stand for the box as it is, once it has been seen to decode.
    pub fn chunk_for(&self, region: &IndexBox, decoder: &mut Decoder) -> Result<Option<Vec<u8>>> {
        let array = self.array();
        let fits = self.keeps_elements() && region.extent[0] == self.column.piece[0];
        if !fits || !self.column.lines_up(&Stored::of(array), self.first_row) {
            return Ok(None);
        }
        let block = array.block_holding(&self.own(region).start).map(|at| array.block(at));
        let block = block.filter(|block| block.skipped_filters == 0);
        block.map(|block| verified(&self.reader, array, &block, decoder)).transpose()
    }

    /// The elements of the box, as the output has them.
    pub fn read(&self, region: &IndexBox) -> Result<Vec<u8>> {
        let own = self.own(region);
        let slab = read_whole(&self.reader, 0, &own)?;
        if let Some((events, before)) = self.events {
            let rows = events.rows_of(&slab, own.start[0], &self.reader, 0)?;
            return Ok(rows.into_iter().flat_map(|row| (before + row).to_le_bytes()).collect());
        }
        if self.keeps_elements() {
            return Ok(slab.bytes);
        }
        let (model, strings) = (&self.column.model, slab.elements());
        let size = model.element_size as usize;
        let mut longer = vec![model.padding.unwrap_or(0); strings.len() * size];
        for (room, string) in longer.chunks_exact_mut(size).zip(strings) {
            room[..string.len()].copy_from_slice(string);
        }
        Ok(longer)
    }
}

/// A box of an array, or the reason why part of it cannot be read.
pub fn read_whole(reader: &Reader, id: ArrayId, region: &IndexBox) -> Result<Slab> {
    let array = &reader.arrays[id];
    let slab = reader.read_box(id, region);
    let Some(missing) = slab.missing.first() else { return Ok(slab) };
    let index = region.index_at(missing.start as u64);
    if let Some(block) =
        array.blocks().find(|block| block.filtered && block.region.contains(&index))
    {
        verified(reader, array, &block, &mut Decoder::default())?;
    }
    Err(Failure::at(
        reader.source.path(),
        format!("cannot read row {} of {}", index[0], array.path),
    ))
}

/// The stored bytes of a chunk, if they decode.
fn verified(
    reader: &Reader,
    array: &Array,
    block: &Block,
    decoder: &mut Decoder,
) -> Result<Vec<u8>> {
    let path = reader.source.path();
    let stored = reader.source.read_vec(block.bytes).map_err(|error| Failure::at(path, error))?;
    let size = dumpview_formats::volume(&block.stored_shape).saturating_mul(array.element.size());
    let Err(error) = decoder.decode(array.filters(), block.skipped_filters, &stored, size) else {
        return Ok(stored);
    };
    let cause = format!("{} of {}: {error}", array.block_name(block), array.path);
    Err(if error.is_damage() { fault::damaged(path, cause) } else { Failure::at(path, cause) })
}
