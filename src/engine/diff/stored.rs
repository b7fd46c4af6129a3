//! How much of an array its file really holds, which bounds the work that is spent on it.

use dumpview_formats::codec::MAX_DECODED_SIZE;
use dumpview_formats::{Array, IndexBox, Source, Storage, ravel, volume};

/// The row-major position from which on no element can be read. None for an array in chunks, or
/// one never written, which can have values anywhere.
pub(super) fn readable_end(array: &Array, source: &Source) -> Option<u64> {
    match array.storage {
        Storage::Chunked(_) | Storage::Unwritten => None,
        Storage::Mapped(_) if array.obstacle().is_none() => Some(volume(&array.shape)),
        Storage::Boxes(_) => Some(volume(&array.shape)),
        _ => {
            let ends = (0..array.block_count()).rev().find_map(|position| {
                let present = source.clip(array.block_bytes(position)).len();
                let first = || ravel(&array.block(position).region.start, &array.shape);
                (present > 0).then(|| first().saturating_add(present / array.element.size()))
            });
            Some(ends.unwrap_or(0))
        }
    }
}

/// Arrays are walked whole if at least one element in so many is stored.
pub(super) const DENSITY: u64 = 8;

/// Whether most of what precedes [`readable_end`] is merely claimed, by blocks that reach past the
/// end of the file.
pub(super) fn is_mostly_claimed(array: &Array, source: &Source) -> bool {
    let present = |position| present_bytes(array, source, position);
    readable_end(array, source).filter(|_| array.mapped().is_none()).is_some_and(|end| {
        let bytes = (0..array.block_count()).map(present).fold(0, u64::saturating_add);
        // Gaps between boxes are fill values, which are compared as long as that is quick.
        let slack = if array.boxes().is_some() { 1 << 24 } else { 0 };
        end.saturating_sub(slack) / DENSITY > bytes / array.element.size()
    })
}

/// How many bytes of values the file has of a block that is no chunk.
pub(super) fn present_bytes(array: &Array, source: &Source, position: usize) -> u64 {
    match array.boxes().map(|boxes| &boxes.stored()[position]) {
        Some(one) if one.lost => 0,
        Some(one) if one.filtered => {
            let size = one.region.volume().saturating_mul(array.element.size());
            if source.holds(one.bytes) && size <= MAX_DECODED_SIZE { size } else { 0 }
        }
        _ => source.clip(array.block_bytes(position)).len(),
    }
}

/// How many elements the stored chunks hold.
pub(super) fn elements_in_chunks(array: &Array) -> u128 {
    array.chunks().map_or(0, |chunks| {
        let within = chunks.shape.iter().zip(&array.shape).map(|(one, all)| *one.min(all));
        u128::from(volume(&within.collect::<Vec<_>>())) * chunks.stored.len() as u128
    })
}

/// Where a box lies in the file, if it is one run of plain elements there.
pub(super) fn plain_offset(array: &Array, region: &IndexBox) -> Option<u64> {
    let block = array.block(array.block_holding(&region.start)?);
    let size = array.element.size();
    let IndexBox { start: within, extent } = region.relative_to(&block.region.start)?;
    let is_inside = block.region.intersection(region).as_ref() == Some(region)
        && array.boxes().is_none_or(|boxes| boxes.touching(region).len() == 1);
    let inner = extent.iter().position(|&len| len > 1).map_or(extent.len(), |axis| axis + 1);
    let is_run = extent[inner..] == block.stored_shape[inner..];
    let is_sound = !block.filtered
        && !block.lost
        && block.bytes.len() == volume(&block.stored_shape).saturating_mul(size);
    let skipped = ravel(&within, &block.stored_shape).saturating_mul(size);
    (is_inside && is_run && is_sound).then(|| block.bytes.start.saturating_add(skipped))
}
