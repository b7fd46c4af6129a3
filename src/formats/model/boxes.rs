//! The blocks of an array that can be any boxes: they may differ in size, overlap and leave gaps.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::codec::Filter;
use crate::{ByteRange, Dims, IndexBox};

/// So few boxes are tried one by one.
const LEAF: usize = 8;
/// The search for gaps gives up after handling each box this often. Regular decompositions take
/// about the logarithm of their number.
const VISITS_PER_BOX: usize = 256;

/// One stored box.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredBox {
    /// Its elements, with the array's number of axes. Any beyond the array's edge are ignored.
    pub region: IndexBox,
    /// Its stored bytes.
    pub bytes: ByteRange,
    /// The rank that wrote it, if known.
    pub writer: Option<u32>,
    /// Whether the array's filters were applied to it.
    pub filtered: bool,
    /// Whether its bytes are known not to be data. A finding says why, and nothing reads them.
    pub lost: bool,
}

/// The boxes of an array, in the order of writing: where they overlap, the later one counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boxes {
    stored: Vec<StoredBox>,
    filters: Vec<Filter>,
    is_incomplete: bool,
    largest_filtered: Option<Dims>,
    /// The id of each, if that is not its position.
    ids: Vec<u32>,
    #[serde(skip)]
    tree: OnceLock<Tree>,
    #[serde(skip)]
    coverage: OnceLock<Coverage>,
}

/// How well boxes cover an array, or a part of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    /// How many elements lie in no box.
    pub uncovered: u128,
    /// A box of those, which has the first of them.
    pub first_gap: Option<IndexBox>,
    /// The positions of two boxes that share an element.
    pub overlap: Option<[usize; 2]>,
    /// Whether all was searched. If not, there may be more gaps and overlaps.
    pub is_exact: bool,
}

impl Boxes {
    /// These boxes, of which the filtered ones went through `filters` in this order.
    pub fn new(stored: Vec<StoredBox>, filters: Vec<Filter>) -> Self {
        let (ids, tree, coverage) = Default::default();
        let filtered = stored.iter().filter(|one| one.filtered).map(|one| &one.region);
        let largest_filtered = filtered.max_by_key(|it| it.volume()).map(|it| it.extent.clone());
        Boxes { stored, filters, is_incomplete: false, largest_filtered, ids, tree, coverage }
    }

    /// The shape of the largest box that has to be decoded whole.
    pub fn largest_filtered(&self) -> Option<Dims> {
        self.largest_filtered.clone()
    }

    /// Says that further boxes are lost, so that what lies in none is missing, not unwritten.
    pub fn incomplete(self) -> Self {
        Boxes { is_incomplete: true, ..self }
    }

    /// Whether further boxes are lost.
    pub fn is_incomplete(&self) -> bool {
        self.is_incomplete
    }

    /// The boxes.
    pub fn stored(&self) -> &[StoredBox] {
        &self.stored
    }

    /// The filters, in the order that the writer applied them.
    pub fn filters(&self) -> &[Filter] {
        &self.filters
    }

    /// The number that the box at a position is known by.
    pub fn id(&self, position: usize) -> u64 {
        self.ids.get(position).map_or(position as u64, |&id| id.into())
    }

    /// Just the boxes at these positions, under their ids.
    pub fn only(&self, positions: &[u32]) -> Self {
        let stored = positions.iter().map(|&position| self.stored[position as usize].clone());
        let ids = positions.iter().map(|&position| self.id(position as usize) as u32).collect();
        Boxes { ids, ..Boxes::new(stored.collect(), self.filters.clone()) }
    }

    /// The positions of the boxes that share an element with this one, in increasing order. Of the
    /// copies of a single value, only the first counts.
    pub fn touching(&self, wanted: &IndexBox) -> Vec<usize> {
        if wanted.start.is_empty() {
            return (0..self.stored.len().min(1)).collect();
        }
        let touches = |&position: &usize| meet(&self.stored[position].region, wanted);
        if self.stored.len() <= LEAF {
            return (0..self.stored.len()).filter(touches).collect();
        }
        let tree = self.tree.get_or_init(|| Tree::of(&self.stored));
        let mut found = Vec::new();
        tree.visit(0, 0..tree.order.len(), wanted, &mut |leaf| {
            found.extend(leaf.iter().map(|&position| position as usize).filter(touches));
        });
        found.sort_unstable();
        found
    }

    /// How well they cover their array, which has this shape.
    pub fn coverage(&self, shape: &[u64]) -> &Coverage {
        self.coverage.get_or_init(|| {
            let whole = IndexBox::whole(shape);
            let inside = (0..self.stored.len()).filter(|&at| meet(&self.stored[at].region, &whole));
            self.cover(whole.clone(), inside.collect())
        })
    }

    /// How well they cover a part of their array.
    pub fn coverage_of(&self, part: &IndexBox) -> Coverage {
        self.cover(part.clone(), self.touching(part))
    }

    /// Halves a cell along faces of the boxes in it, until each half has none or lies within one.
    fn cover(&self, whole: IndexBox, inside: Vec<usize>) -> Coverage {
        let mut found = Coverage { uncovered: 0, first_gap: None, overlap: None, is_exact: true };
        let mut budget = VISITS_PER_BOX * (inside.len() + 1);
        let mut cells = vec![(whole, inside)];
        let region = |position: usize| &self.stored[position].region;
        while let Some((cell, inside)) = cells.pop() {
            let Some(left) = budget.checked_sub(inside.len()) else {
                found.is_exact = false;
                break;
            };
            budget = left;
            if let Some(&all) = inside.iter().find(|&&position| covers(region(position), &cell)) {
                let other = inside.iter().find(|&&position| position != all);
                found.overlap = found.overlap.or(other.map(|&it| [it.min(all), it.max(all)]));
            } else if let Some((axis, cut)) = best_cut(&cell, inside.iter().map(|&it| region(it))) {
                let Range { start, end } = cell.along(axis);
                for half in [cell.with(axis, cut..end), cell.with(axis, start..cut)] {
                    let inside = inside.iter().copied().filter(|&it| meet(region(it), &half));
                    let inside = inside.collect();
                    cells.push((half, inside));
                }
            } else if !cell.extent.contains(&0) {
                let count = cell.extent.iter().fold(1u128, |all, &n| all.saturating_mul(n.into()));
                found.uncovered = found.uncovered.saturating_add(count);
                found.first_gap = found.first_gap.into_iter().chain([cell]).min();
            }
        }
        found
    }
}

fn meet(one: &IndexBox, other: &IndexBox) -> bool {
    (0..one.start.len()).all(|axis| {
        let (own, theirs) = (one.along(axis), other.along(axis));
        own.start.max(theirs.start) < own.end.min(theirs.end)
    })
}

fn covers(outer: &IndexBox, inner: &IndexBox) -> bool {
    (0..inner.start.len()).all(|axis| {
        let (outer, inner) = (outer.along(axis), inner.along(axis));
        outer.start <= inner.start && inner.end <= outer.end
    })
}

/// The axis and index of the middle face within a cell that leaves the fewest boxes on either side.
fn best_cut<'a>(
    cell: &IndexBox,
    boxes: impl Iterator<Item = &'a IndexBox> + Clone,
) -> Option<(usize, u64)> {
    let cuts = (0..cell.start.len()).filter_map(|axis| {
        let Range { start, end } = cell.along(axis);
        let spans = boxes.clone().map(|one| one.along(axis));
        let faces = spans.clone().flat_map(|span| [span.start, span.end]);
        let mut faces = faces.filter(|&face| start < face && face < end).collect_vec();
        let middle = faces.len().checked_sub(1)? / 2;
        let cut = *faces.select_nth_unstable(middle).1;
        let before = spans.clone().filter(|span| span.start < cut).count();
        Some((before.max(spans.filter(|span| span.end > cut).count()), axis, cut))
    });
    cuts.min().map(|(_, axis, cut)| (axis, cut))
}

/// Halves of halves of the boxes that have elements, each with the box around it. The halves of
/// node `n` are `2n + 1` and `2n + 2`.
#[derive(Clone, Debug)]
struct Tree {
    order: Vec<u32>,
    hulls: Vec<IndexBox>,
}

impl Tree {
    fn of(stored: &[StoredBox]) -> Self {
        let filled = stored.iter().positions(|one| !one.region.extent.contains(&0));
        let mut order = filled.map(|position| position as u32).collect_vec();
        let mut hulls = Vec::new();
        Self::split(stored, 0, &mut order, &mut hulls);
        Tree { order, hulls }
    }

    fn split(stored: &[StoredBox], node: usize, order: &mut [u32], hulls: &mut Vec<IndexBox>) {
        if order.len() <= LEAF {
            return;
        }
        let along = |position: &u32, axis| stored[*position as usize].region.along(axis);
        let axes = 0..stored[order[0] as usize].region.start.len();
        let spans = |axis| order.iter().map(move |position| along(position, axis));
        let hull = |axis| spans(axis).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let hull: IndexBox = axes.clone().filter_map(hull).collect();
        // The axis along which the most boxes lie side by side.
        let depth = |axis| spans(axis).map(|span| (span.end - span.start) as f64).sum::<f64>();
        let abreast = |axis: usize| hull.extent[axis] as f64 / depth(axis);
        let axis = axes.max_by(|&a, &b| abreast(a).total_cmp(&abreast(b))).unwrap_or(0);
        hulls.resize(hulls.len().max(node + 1), IndexBox::whole(&[]));
        hulls[node] = hull;
        let middle = order.len() / 2;
        order.select_nth_unstable_by_key(middle, |position| along(position, axis).start);
        let (first, second) = order.split_at_mut(middle);
        Self::split(stored, 2 * node + 1, first, hulls);
        Self::split(stored, 2 * node + 2, second, hulls);
    }

    fn visit(
        &self,
        node: usize,
        of: Range<usize>,
        wanted: &IndexBox,
        leaf: &mut impl FnMut(&[u32]),
    ) {
        if of.len() <= LEAF {
            leaf(&self.order[of]);
        } else if meet(&self.hulls[node], wanted) {
            let middle = of.start + of.len() / 2;
            self.visit(2 * node + 1, of.start..middle, wanted, leaf);
            self.visit(2 * node + 2, middle..of.end, wanted, leaf);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::values::Reader;
    use crate::{Array, Number, Source, Storage};

    const SHAPE: [u64; 3] = [5, 6, 7];

    fn any_box() -> impl Strategy<Value = IndexBox> {
        let dims = |most| prop::collection::vec(0..most, 3);
        (dims(7u64), dims(5u64)).prop_map(|(start, extent)| IndexBox::new(&start, &extent))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_boxes_read_as_if_painted_in_order(
            regions in prop::collection::vec((any_box(), prop::bool::weighted(0.1)), 0..60),
            wanted in any_box(),
            is_incomplete: bool,
        ) {
            let mut file = Vec::new();
            let stored = regions.iter().map(|(region, lost)| {
                let bytes = ByteRange::at(file.len() as u64, region.volume());
                file.extend((bytes.start..bytes.end).map(|at| 1 + (at % 255) as u8));
                StoredBox { region: region.clone(), bytes, writer: None, filtered: false, lost: *lost }
            });
            let boxes = Boxes { is_incomplete, ..Boxes::new(stored.collect(), Vec::new()) };
            let holders = |index: &[u64]| {
                boxes.stored.iter().filter(|one| one.region.contains(index)).collect_vec()
            };

            let whole = IndexBox::whole(&SHAPE);
            let indices = (0..whole.volume()).map(|at| whole.index_at(at)).collect_vec();
            let gaps = indices.iter().filter(|index| holders(index).is_empty()).collect_vec();
            let coverage = boxes.coverage(&SHAPE);
            prop_assert!(coverage.is_exact);
            prop_assert_eq!(coverage.uncovered, gaps.len() as u128);
            prop_assert_eq!(coverage.first_gap.as_ref().map(|gap| &gap.start), gaps.first().copied());
            let overlaps = indices.iter().any(|index| holders(index).len() > 1);
            prop_assert_eq!(coverage.overlap.is_some(), overlaps);

            let storage = Storage::Boxes(boxes.clone().into());
            let arrays = [Array::new("/a".into(), Number::unsigned(1).into(), SHAPE[..].into(), storage)];
            let source = Source::in_memory("a", file.clone());
            let wanted = wanted.within(&SHAPE);
            let slab = Reader::new(&source, &arrays).read_box(0, &wanted);
            for at in 0..wanted.volume() {
                let index = wanted.index_at(at);
                let expected = match holders(&index).last() {
                    Some(one) if one.lost => None,
                    Some(one) => Some(file[(one.bytes.start + one.region.position_of(&index)) as usize]),
                    None => (!is_incomplete).then_some(0),
                };
                let read = (!slab.is_missing(at as usize)).then_some(slab.bytes[at as usize]);
                prop_assert_eq!(read, expected);
            }
        }
    }
}
