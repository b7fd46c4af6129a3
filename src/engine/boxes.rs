//! Cutting an array into boxes of a bounded size that do not split its chunks.

use dumpview_formats::{Array, Dims, unravel, volume};

/// The largest element that is read; a file can claim any size.
pub(crate) const MAX_ELEMENT_SIZE: u64 = 64 << 20;

/// The shape that is best read whole: a chunk, a compressed box, or else one element.
pub(crate) fn grain_of(array: &Array) -> Dims {
    let chunk = array.chunks().map(|chunks| chunks.shape.clone());
    let whole = chunk.or_else(|| array.boxes()?.largest_filtered()).or_else(|| lent_grain(array));
    whole.unwrap_or_else(|| Dims::from_elem(1, array.shape.len()))
}

/// The sources of a mapped array are mostly alike, so the first stands for all. Its chunks may be
/// claimed at any size, and are not worth more memory than this.
fn lent_grain(array: &Array) -> Option<Dims> {
    const MOST_BYTES: u64 = 64 << 20;
    let (lender, _) = array.mapped()?.shares.iter().find_map(|share| share.from.as_ref())?;
    let grain = grain_of(&lender.array);
    let bytes = volume(&grain).saturating_mul(array.element.size());
    (grain.len() == array.shape.len() && bytes <= MOST_BYTES).then_some(grain)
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
