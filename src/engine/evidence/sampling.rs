//! Reading a little of an array, to learn what it is like.

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{ArrayId, IndexBox};

/// A box is sampled in this many places, which bounds what is read of a predecessor to 256 KiB.
const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 16 << 10;
/// Dense data has no stretch of zeros this long: 32 doubles, more than a row of a tensor.
const STRETCH: usize = 256;

/// Up to so many consecutive values of an array, from a row-major position on.
pub(super) fn run_of(
    reader: &Reader,
    id: ArrayId,
    first: u64,
    most: u64,
) -> impl Iterator<Item = Slab> {
    let whole = IndexBox::whole(&reader.arrays[id].shape);
    let boxes =
        Vec::from_iter(whole.boxes_of(first..first.saturating_add(most).min(whole.volume())));
    boxes.into_iter().map(move |region| reader.read_box(id, &region))
}

/// Whether a box has data throughout, judged by samples from one end of it to the other.
pub(super) fn is_dense(reader: &Reader, id: ArrayId, region: &IndexBox) -> bool {
    let elements = region.volume();
    let per_sample = SAMPLE_BYTES.div_ceil(reader.arrays[id].element.size());
    let samples = elements.div_ceil(per_sample).min(SAMPLES);
    let has_data = |sample: u64| {
        let first = elements.saturating_sub(per_sample) / (samples - 1).max(1) * sample;
        // From the start of a line, so that the sample is not cut short at that line's end.
        let line = region.extent.last().copied().filter(|&line| line <= per_sample).unwrap_or(1);
        let slab = reader.read_box(id, &region.leading(first - first % line, per_sample));
        // Zeros of either sign.
        let blank = |stretch: &[u8]| stretch.iter().all(|&byte| byte & 0x7f == 0);
        slab.missing.is_empty()
            && (slab.bytes.len() < STRETCH && samples > 1 || !blank(&slab.bytes))
            && !slab.bytes.chunks_exact(STRETCH).any(blank)
    };
    samples > 0 && (0..samples).all(has_data)
}
