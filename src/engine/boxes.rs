//! Cutting an array into boxes of a bounded size that do not split its chunks.

use dumpview_formats::{Array, Dims, unravel, volume};

/// The largest element that is read; a file can claim any size.
pub(crate) const MAX_ELEMENT_SIZE: u64 = 64 << 20;

/// The shape that is best read whole: a chunk, or else one element.
pub(crate) fn grain_of(array: &Array) -> Dims {
    match array.chunks() {
        Some(chunks) => chunks.shape.clone(),
        None => Dims::from_elem(1, array.shape.len()),
    }
}

/// A multiple of `grain`, grown from the last axis on to at most `budget` elements. It is never
/// smaller than the grain, except where the shape is.
pub(crate) fn grown(grain: &[u64], shape: &[u64], budget: u64) -> Dims {
    let mut tile: Dims = grain.iter().zip(shape).map(|(&one, &all)| one.min(all).max(1)).collect();
    for axis in (0..tile.len()).rev() {
        let factor = (budget / volume(&tile)).max(1);
        tile[axis] = tile[axis].saturating_mul(factor).min(shape[axis].max(1));
        if tile[axis] < shape[axis] {
            break;
        }
    }
    tile
}

/// Every index within a shape, in row-major order.
pub(crate) fn indices(shape: &[u64]) -> impl Iterator<Item = Dims> + use<> {
    let shape = Dims::from_slice(shape);
    (0..volume(&shape)).map(move |position| unravel(position, &shape))
}
