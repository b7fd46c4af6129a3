//! Telling quickly which faces have the same values on both sides, as nearly all have.
//!
//! Each box is read once for all its faces, and the cells at each face are hashed as they are stored.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use dumpview_formats::values::Reader;
use dumpview_formats::{IndexBox, batches};
use itertools::Itertools;

use super::{BATCH, Placed, Region};

/// What one box stores of the cells at a face.
#[derive(Clone, Copy)]
pub(super) struct Digest {
    pub hash: u64,
    /// Whether there is a zero among them, or near them.
    pub may_have_zeros: bool,
}

/// The digest of each of these regions of a box, unless values are lost or its lines too long.
pub(super) fn of(reader: &Reader, placed: &Placed, regions: &[&Region]) -> Option<Vec<Digest>> {
    let [width, height, _] = placed.values.stored;
    let lines_at_once = BATCH.checked_div(width).filter(|&lines| lines > 0)?;
    // Whole planes are one read, where a part of one would take several.
    let lines_at_once =
        lines_at_once - if lines_at_once > height { lines_at_once % height } else { 0 };
    let local = |region: &&Region| -> [Range<u64>; 3] {
        std::array::from_fn(|axis| {
            let origin = placed.stored(axis).start;
            (region[axis].start - origin) as u64..(region[axis].end - origin) as u64
        })
    };
    let regions = regions.iter().map(local).collect_vec();
    let hull = |axis: usize| {
        let ranges = regions.iter().map(|region| region[axis].clone());
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    };
    let ys = hull(1)?;
    let zs = hull(2)?;
    // A line is the cells of one y and z. Planes are read together unless few of their lines count.
    let planes_at_once = if 2 * (ys.end - ys.start) < height { 1 } else { zs.end - zs.start };
    let spans = batches(zs, planes_at_once)
        .map(|zs| zs.start * height + ys.start..(zs.end - 1) * height + ys.end);

    let hasher = foldhash::quality::FixedState::default();
    let mut digests = vec![(hasher.build_hasher(), false); regions.len()];
    for lines in spans.flat_map(|lines| batches(lines, lines_at_once)) {
        let first = placed.values.first.checked_add(lines.start.checked_mul(width)?)?;
        let count = (lines.end - lines.start) * width;
        let (bytes, has_zeros) = read(reader, placed, first..first.checked_add(count)?)?;
        let size = bytes.len() as u64 / count;
        for ([xs, ys, zs], (hasher, may_have_zeros)) in regions.iter().zip(&mut digests) {
            for z in zs.start.max(lines.start / height)..zs.end.min(lines.end.div_ceil(height)) {
                let plane = z * height;
                for line in (plane + ys.start).max(lines.start)..(plane + ys.end).min(lines.end) {
                    let byte = |x: u64| (((line - lines.start) * width + x) * size) as usize;
                    hasher.write(&bytes[byte(xs.start)..byte(xs.end)]);
                    *may_have_zeros |= has_zeros;
                }
            }
        }
    }
    let finished = digests.into_iter();
    let finished =
        finished.map(|(hasher, may_have_zeros)| Digest { hash: hasher.finish(), may_have_zeros });
    Some(finished.collect())
}

/// The bytes of consecutive values, and whether any is zero.
fn read(reader: &Reader, placed: &Placed, positions: Range<u64>) -> Option<(Vec<u8>, bool)> {
    let id = placed.values.array;
    let whole = IndexBox::whole(&reader.arrays[id].shape);
    let regions = (positions.end <= whole.volume()).then(|| whole.boxes_of(positions))?;
    let slabs = regions.into_iter().map(|region| reader.read_box(id, &region).complete());
    let slabs: Vec<_> = slabs.collect::<Option<_>>()?;
    let has_zeros = slabs.iter().any(|slab| slab.stats().zeros > 0);
    Some((slabs.into_iter().map(|slab| slab.bytes).concat(), has_zeros))
}
