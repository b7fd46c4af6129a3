//! Cutting two arrays of one shape into the boxes that are compared.

use dumpview_formats::{Block, Dims, IndexBox, ravel, volume};
use itertools::{Either, izip};

use super::counts::Pair;
use super::stored::{DENSITY, elements_in_chunks, is_mostly_claimed, present_bytes, readable_end};
use crate::boxes::{grain_of, grown};

const PORTION_BYTES: u64 = 4 << 20;
/// The largest portion that is made only so that no chunk of either file is split.
const ALIGNED_BYTES: u64 = 16 << 20;
/// A plain chunk of this size is a portion by itself, and so is compared straight from the file.
const LONE_CHUNK_BYTES: u64 = 64 << 10;

/// A box of both arrays.
pub(super) struct Portion {
    pub region: IndexBox,
    /// The file whose stored chunks are portions of their own, and so are left out of this one.
    pub except_stored_in: Option<usize>,
}

/// How a pair of arrays is walked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Walk {
    /// Portion after portion, up to this row-major position.
    Dense(u64),
    /// Only where either file has a chunk.
    Sparse,
    /// Only the whole rows that the file on this side has.
    Present(usize),
}

impl Walk {
    pub fn of(pair: &Pair) -> Self {
        let arrays = pair.arrays();
        let is_hollow = |&side: &usize| is_mostly_claimed(arrays[side], &pair.layouts[side].source);
        if let Some(side) = (0..2).find(is_hollow) {
            return Walk::Present(side);
        }
        let ends = [0, 1].map(|side| readable_end(arrays[side], &pair.layouts[side].source));
        let stored: u128 = arrays.map(elements_in_chunks).into_iter().fold(0, u128::saturating_add);
        match ends.into_iter().flatten().min() {
            Some(end) => Walk::Dense(end),
            None if arrays[0].elements() / u128::from(DENSITY) >= stored => Walk::Sparse,
            None => Walk::Dense(arrays[0].elements().try_into().unwrap_or(u64::MAX)),
        }
    }

    /// About how many elements it visits.
    pub fn elements(self, pair: &Pair) -> u64 {
        let [a, b] = pair.arrays().map(elements_in_chunks);
        match self {
            Walk::Dense(end) => end,
            Walk::Present(side) => {
                present_rows(pair, side).map(|rows| rows.volume()).fold(0, u64::saturating_add)
            }
            Walk::Sparse => a.saturating_add(b).try_into().unwrap_or(u64::MAX),
        }
    }

    /// Boxes that do not overlap. A single chunk may be larger than `window_bytes`.
    pub fn portions<'a>(
        self,
        pair: &Pair<'a>,
        window_bytes: u64,
    ) -> impl Iterator<Item = Portion> + Send + use<'a> {
        let arrays = pair.arrays();
        let shape = &arrays[0].shape;
        let all = IndexBox::whole(shape);
        let entire = |region| Portion { region, except_stored_in: None };
        if let Walk::Dense(end) = self {
            let boxes = all.cut(&all.start, &portion_shape(pair, window_bytes));
            let boxes = boxes.take_while(move |region| ravel(&region.start, shape) < end);
            return Either::Left(Either::Left(boxes.map(entire)));
        }
        if let Walk::Present(side) = self {
            let cell = portion_shape(pair, window_bytes);
            let boxes = present_rows(pair, side).flat_map(move |rows| rows.cut(&all.start, &cell));
            return Either::Left(Either::Right(boxes.map(entire)));
        }
        // The larger chunks lead, so that none is decoded for each of many small ones.
        let leader = usize::from(volume(&grain_of(arrays[1])) > volume(&grain_of(arrays[0])));
        Either::Right([(leader, None), (1 - leader, Some(leader))].into_iter().flat_map(
            move |(side, except_stored_in)| {
                let blocks = arrays[side].blocks();
                blocks.map(move |block| Portion { region: block.region, except_stored_in })
            },
        ))
    }
}

/// Of each block, the rows that lie wholly within the file.
fn present_rows<'a>(
    pair: &Pair<'a>,
    side: usize,
) -> impl Iterator<Item = IndexBox> + Send + use<'a> {
    let (array, source) = (pair.arrays()[side], &pair.layouts[side].source);
    let row_bytes = array.row_len().saturating_mul(array.element.size());
    array.blocks().enumerate().filter_map(move |(position, Block { bytes, mut region, .. })| {
        if array.boxes().is_some() {
            let is_whole = source.holds(bytes) && present_bytes(array, source, position) > 0;
            return (is_whole && region.volume() > 0).then_some(region);
        }
        *region.extent.first_mut()? = source.clip(bytes).len().checked_div(row_bytes)?;
        (region.extent[0] > 0).then_some(region)
    })
}

/// A shape that holds whole chunks of both arrays, as far as memory allows.
fn portion_shape(pair: &Pair, window_bytes: u64) -> Dims {
    let (arrays, size) = (pair.arrays(), pair.element_size());
    let shape = &arrays[0].shape;
    let [a, b] = arrays.map(|array| grown(&grain_of(array), shape, 1));
    let bytes = |portion: &[u64]| volume(portion).saturating_mul(size);
    let common: Dims =
        izip!(&a, &b, shape).map(|(&a, &b, &all)| least_multiple(a, b).min(all.max(1))).collect();
    let widest: Dims = a.iter().zip(&b).map(|(a, b)| *a.max(b)).collect();
    if a == b && bytes(&a) >= LONE_CHUNK_BYTES {
        a
    } else if bytes(&common) <= ALIGNED_BYTES {
        grown(&common, shape, PORTION_BYTES / size)
    } else if bytes(&widest) <= window_bytes {
        grown(&widest, shape, ALIGNED_BYTES / size)
    } else {
        let larger = std::cmp::max_by_key(a, b, |grain| volume(grain));
        grown(&larger, &widest, window_bytes / size)
    }
}

fn least_multiple(a: u64, b: u64) -> u64 {
    let (mut divisor, mut rest) = (a, b);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (a / divisor).saturating_mul(b)
}
