//! Which box of an array a run covers, and whether such a box is full of data.

use dumpview_formats::values::Reader;
use dumpview_formats::{ArrayId, Block, ByteRange, IndexBox, unravel, volume};

/// A box is sampled in this many places, which bounds what is read of a predecessor to 256 KiB.
const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 16 << 10;
/// Dense data has no stretch of zeros this long: 32 doubles, more than a row of a tensor.
const STRETCH: usize = 256;

/// A box of the array, within the block, that the run covers entirely: whole rows if there are
/// any, else as much of one row as forms a box.
pub(super) fn rows_within(block: &Block, run: ByteRange, element_size: u64) -> Option<IndexBox> {
    if run.covers(block.bytes) {
        return Some(block.region.clone());
    }
    let shared = block.bytes.intersection(run).filter(|_| !block.filtered)?;
    let first = (shared.start - block.bytes.start).div_ceil(element_size);
    let end = (shared.end - block.bytes.start) / element_size;
    let middle = unravel(first.midpoint(end), &block.stored_shape);
    (0..block.region.extent.len()).find_map(|axis| {
        let stride = volume(&block.stored_shape[axis + 1..]).max(1);
        let line = volume(&block.stored_shape[axis..]).max(1);
        let origin = first.midpoint(end) / line * line;
        let (low, high) = (
            first.saturating_sub(origin).div_ceil(stride),
            (end.saturating_sub(origin) / stride).min(block.region.extent[axis]),
        );
        let inside = (0..axis).all(|outer| middle[outer] < block.region.extent[outer]);
        (inside && low < high).then(|| {
            let mut rows = block.region.clone();
            for outer in 0..axis {
                rows.start[outer] += middle[outer];
                rows.extent[outer] = 1;
            }
            rows.start[axis] += low;
            rows.extent[axis] = high - low;
            rows
        })
    })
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
        let blank = |stretch: &[u8]| stretch.iter().all(|&byte| byte == 0);
        slab.missing.is_empty()
            && (slab.bytes.len() < STRETCH && samples > 1 || !blank(&slab.bytes))
            && !slab.bytes.chunks_exact(STRETCH).any(blank)
    };
    samples > 0 && (0..samples).all(has_data)
}
