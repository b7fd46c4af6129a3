//! Zeros that the rest of their array speaks against, as it has no others.
//!
//! A writer that never wrote its share leaves such zeros. So do a vacuum, a wall and a region at
//! rest, so they are only suspect in a shape that physics has no reason to take.

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{Array, ArrayId, ByteRange, IndexBox};
use itertools::{Itertools, izip};

use super::census::Census;
use super::runs::{ArrayRuns, SHORTEST};
use crate::evidence::Case;
use crate::evidence::grain::{Grain, boxes_within};
use crate::evidence::sampling::run_of;

// These limits are choices, which the benchmark's healthy files and the corpus hold free of false
// alarms.

/// Zeros that fill more than one part in so many of an array are a state of its domain.
const FEWEST_SHARES: u64 = 3;
/// At the edge of an array, where padding and empty space lie, the same for one part in so many.
const FEWEST_SHARES_AT_EDGE: u64 = 6;
/// Zeros in more boxes than this are a pattern of the data, unless they are whole blocks.
const MOST_BOXES: usize = 12;
const MOST_BLOCKS: usize = 128;
/// No code has this many ghost layers.
const THICKER_THAN_GHOSTS: u64 = 5;
/// A shorter axis may count variables, of which some are zero.
const SHORTEST_DIVIDED_AXIS: u64 = 32;

/// Why the only zeros of an array are suspect.
#[derive(Clone, Copy)]
pub enum Shape {
    Cut,
    Blocks,
    EvenShare,
    Abrupt,
}

impl Shape {
    pub fn words(self) -> &'static str {
        match self {
            Shape::Cut => "they begin or end in the middle of a row",
            Shape::Blocks => "they fill exactly what was written in one go",
            Shape::EvenShare => "they are an even share of it, as one writer's would be",
            Shape::Abrupt => "they lie amid full-sized values",
        }
    }
}

/// All the zeros of an array.
pub struct Blank<'a> {
    case: &'a Case<'a>,
    pub id: ArrayId,
    array: &'a Array,
    grain: Grain,
    pub boxes: Vec<IndexBox>,
}

impl<'a> Blank<'a> {
    /// None unless they lie in few places, and are a small part of the array.
    pub fn of(
        id: ArrayId,
        census: &Census,
        runs: Option<&ArrayRuns>,
        case: &'a Case<'a>,
    ) -> Option<Self> {
        let array = &case.layout.arrays[id];
        let size = array.element.size();
        let is_minor =
            |values: u64| u128::from(values) * u128::from(FEWEST_SHARES) <= array.elements();
        let of_run = |run: ByteRange| {
            let own = case.blocks_in(run).filter(move |(other, ..)| *other == id);
            own.flat_map(move |(.., block)| boxes_within(&block, run, size))
        };
        let mut boxes = census.boxes(array).or_else(|| {
            let boxes = runs?.kept().flat_map(of_run).collect_vec();
            census.is_all(array, volume(&boxes)).then(|| IndexBox::merged(boxes))
        })?;
        let grain = Grain::of(array);
        if census.blank_components(array, volume(&boxes)) != Some(0) {
            // Such a component lengthens the run into the next row, which is then not cut.
            boxes.retain(|zeros| zeros.extent.last() == array.shape.last());
        }
        let is_a_run = volume(&boxes).saturating_mul(size) >= SHORTEST;
        let is_plain = boxes.len() <= MOST_BLOCKS && array.unwritten_elements() == 0;
        (is_a_run && is_minor(volume(&boxes)) && is_plain).then_some(Blank {
            case,
            id,
            array,
            grain,
            boxes,
        })
    }

    pub fn count(&self) -> u64 {
        volume(&self.boxes)
    }

    /// The bytes from the first to the last of them in each block.
    pub fn places(&self) -> Vec<ByteRange> {
        let size = self.array.element.size();
        let places = self.array.blocks().filter_map(|block| {
            let shares = self.boxes.iter().filter_map(|zeros| zeros.intersection(&block.region));
            let places = shares.map(|share| {
                let [first, last] = [0, share.volume() - 1]
                    .map(|at| block.bytes_of(block.region.position_of(&share.index_at(at)), size));
                first.hull(last)
            });
            Some(places.collect_vec()).filter(|places| !places.is_empty())
        });
        dumpview_formats::joined(places.flatten())
    }

    /// Whether a zero at either end of them is negative, which only arithmetic makes it.
    fn were_computed(&self, reader: &Reader) -> bool {
        const AROUND: u64 = 256;
        let whole = IndexBox::whole(&self.array.shape);
        let ends = self.boxes.iter().take(MOST_BOXES).flat_map(|zeros| {
            [0, zeros.volume() - 1].map(|at| whole.position_of(&zeros.index_at(at)))
        });
        ends.flat_map(|end| run_of(reader, self.id, end.saturating_sub(AROUND), 2 * AROUND))
            .any(|slab| slab.floats().iter().any(|value| *value == 0.0 && value.is_sign_negative()))
    }

    /// What makes them suspect, if anything does.
    pub fn shape(&self, reader: &Reader) -> Option<Shape> {
        let identity = self.case.layout.summary.identity;
        let is_initial = identity.time == Some(0.0) || identity.step == Some(0);
        let is_few = self.boxes.len() <= MOST_BOXES;
        let is_fragment = |zeros: &IndexBox| self.grain.is_fragment(self.array, zeros);
        let are_slabs = self.boxes.iter().all(|zeros| self.grain.is_slab(self.array, zeros));
        if !self.is_amid_data(reader) || self.were_computed(reader) {
            None
        } else if is_few && self.boxes.iter().any(is_fragment) {
            Some(Shape::Cut)
        } else if is_initial {
            None
        } else if (self.array.partition().is_some() || !are_slabs) && self.are_whole_blocks() {
            Some(Shape::Blocks)
        } else if is_few
            && are_slabs
            && !self.is_at_both_edges()
            && !self.case.is_of_flat_boxes(self.id)
        {
            let shapes = self.boxes.iter().map(|slab| self.shape_of_slab(slab, reader));
            shapes.collect::<Option<Vec<_>>>()?.pop()
        } else {
            self.is_cartesian_share().then_some(Shape::EvenShare)
        }
    }

    /// Whether they are one box of a grid that is divided along three axes. One of two axes looks
    /// just like a step or a rib in a channel.
    fn is_cartesian_share(&self) -> bool {
        let [zeros] = &self.boxes[..] else { return false };
        let divided = izip!(&zeros.start, &zeros.extent, &self.array.shape)
            .filter(|(_, extent, all)| extent < all)
            .map(|(&start, &extent, &all)| {
                even_shares(start, extent, all).map(|_| (start, extent, all))
            });
        divided.collect::<Option<Vec<_>>>().is_some_and(|axes| {
            let is_centred =
                |&(start, extent, all): &(u64, u64, u64)| start == all - start - extent;
            axes.len() >= 3 && !axes.iter().all(is_centred)
        })
    }

    fn shape_of_slab(&self, slab: &IndexBox, reader: &Reader) -> Option<Shape> {
        let axis = self.grain.axis;
        let (layers, all) = (slab.along(axis), self.array.shape[axis]);
        let thickness = slab.extent[axis];
        let shares = even_shares(layers.start, thickness, all);
        let is_inside = layers.start > 0 && layers.end < all;
        // Nothing pads the rows of a patch or a rank.
        let ends_a_block = self.array.partition().is_some()
            && self.array.block_holding(&slab.start).is_some_and(|position| {
                let rows = self.array.block(position).region.along(0);
                rows.start < layers.start && rows.end == layers.end
            });
        let is_share = match is_inside {
            true => thickness > 1 && shares.is_some_and(|shares| shares > FEWEST_SHARES),
            false => {
                thickness >= THICKER_THAN_GHOSTS
                    && shares.is_some_and(|shares| shares >= FEWEST_SHARES_AT_EDGE)
            }
        };
        let shape = if is_share && all >= SHORTEST_DIVIDED_AXIS {
            Shape::EvenShare
        } else if self.grain.is_list() && (is_inside && self.is_varied(reader) || ends_a_block) {
            Shape::Abrupt
        } else {
            return None;
        };
        [false, true].into_iter().all(|after| !self.fades(slab, after, reader)).then_some(shape)
    }

    /// Whether they enclose the data, as empty space does.
    fn is_at_both_edges(&self) -> bool {
        let axis = self.grain.axis;
        let layers = self.boxes.iter().map(|zeros| zeros.along(axis));
        layers.clone().any(|layers| layers.start == 0)
            && layers.clone().any(|layers| layers.end == self.array.shape[axis])
    }

    fn are_whole_blocks(&self) -> bool {
        let is_inside = |region: &IndexBox| {
            let shared = self.boxes.iter().filter_map(|zeros| zeros.intersection(region));
            shared.map(|shared| shared.volume()).sum::<u64>() == region.volume()
        };
        let regions = self.array.blocks().map(|block| block.region);
        regions.filter(is_inside).map(|region| region.volume()).sum::<u64>() == self.count()
    }

    /// The magnitudes of values from all over the array, zeros aside, in order.
    fn sample(&self, reader: &Reader) -> Vec<Vec<f64>> {
        const PLACES: u64 = 7;
        let step = IndexBox::whole(&self.array.shape).volume() / (2 * PLACES);
        let samples = (0..PLACES)
            .map(|place| magnitudes(run_of(reader, self.id, step * (2 * place + 1), 64)));
        samples.filter(|sample| !sample.is_empty()).collect()
    }

    /// Whether neighbouring values differ, which those of a mask or an index do not.
    fn is_varied(&self, reader: &Reader) -> bool {
        let samples = self.sample(reader);
        let varied = samples.iter().filter(|it| 4 * it.iter().dedup().count() > it.len().max(4));
        2 * varied.count() > samples.len()
    }

    /// Whether the rest is measured data: varied, or one number throughout that is no flag.
    pub fn is_amid_data(&self, reader: &Reader) -> bool {
        let is_quantity = |value: f64| value.fract() != 0.0 || value > f64::from(u16::MAX);
        self.is_varied(reader)
            || self.sample(reader).concat().into_iter().all_equal_value().is_ok_and(is_quantity)
    }

    /// Whether the values before or after a slab die away towards it, as those of a front do.
    fn fades(&self, slab: &IndexBox, after: bool, reader: &Reader) -> bool {
        /// How many layers are near and far, and by what factor the near ones may be smaller. A
        /// straight ramp to zero gives 40 in a list and 5 in a grid.
        const LIST: (u64, u64, f64) = (12, 500, 8.0);
        const GRID: (u64, u64, f64) = (1, 8, 3.0);
        /// Rounding errors are smaller than this, beside the values elsewhere.
        const RIPPLE: f64 = 1e-6;
        const FACE_SIDE: u64 = 9;
        let (near, far, factor) = if self.grain.is_list() { LIST } else { GRID };
        let axis = self.grain.axis;
        let centre = |axis: usize| {
            let side = slab.extent[axis].min(FACE_SIDE);
            let start = slab.start[axis] + (slab.extent[axis] - side) / 2;
            start..start + side
        };
        let face: IndexBox = (0..slab.start.len()).map(centre).collect();
        let layers = slab.along(axis);
        let median = |from: u64, to: u64| {
            let beside = match after {
                true => layers.end.saturating_add(from)..layers.end.saturating_add(to),
                false => layers.start.saturating_sub(to)..layers.start.saturating_sub(from),
            };
            let region = face.with(axis, beside).within(&self.array.shape);
            let sizes = (region.volume() > 0)
                .then(|| magnitudes([reader.read_box(self.id, &region.leading(0, 1 << 13))]))?;
            sizes.get(sizes.len() / 2).copied()
        };
        let Some(nearest) = median(0, near) else { return false };
        let usual = self.sample(reader).iter().map(|it| it[it.len() / 2]).fold(0.0, f64::max);
        nearest < usual * RIPPLE
            || median(near, far).is_some_and(|further| nearest * factor < further)
    }
}

fn volume(boxes: &[IndexBox]) -> u64 {
    boxes.iter().map(IndexBox::volume).fold(0, u64::saturating_add)
}

/// The magnitudes of the values that are not zero, in order.
fn magnitudes(slabs: impl IntoIterator<Item = Slab>) -> Vec<f64> {
    let sizes = slabs.into_iter().flat_map(|slab| slab.floats()).map(f64::abs);
    sizes.filter(|&size| size > 0.0).sorted_by(f64::total_cmp).collect()
}

/// Among how many writers an axis is divided, if these indices are one's share. Codes spread the
/// remainder, give it to the first writers, or round all shares one way and let the last one differ.
fn even_shares(start: u64, len: u64, all: u64) -> Option<u64> {
    let guess = all / len.max(1);
    (guess.saturating_sub(2).max(2)..=guess.saturating_add(2)).rev().find(|&shares| {
        let (least, remainder) = (all / shares, all % shares);
        let ways: [&dyn Fn(u64) -> u64; 4] = [
            &|nth| (u128::from(nth) * u128::from(all) / u128::from(shares)) as u64,
            &|nth| nth * least + nth.min(remainder),
            &|nth| if nth == shares { all } else { nth * least },
            &|nth| nth.saturating_mul(least + 1).min(all),
        ];
        let nth = start / len.max(1);
        let candidates = nth.saturating_sub(2)..nth.saturating_add(3).min(shares);
        candidates
            .cartesian_product(ways)
            .any(|(nth, edge)| (edge(nth), edge(nth + 1)) == (start, start + len))
    })
}
