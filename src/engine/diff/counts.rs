//! Comparing the elements of two arrays, and keeping count.

use std::cmp::Ordering;
use std::ops::Range;

use dumpview_formats::values::{Scratch, Slab, Values};
use dumpview_formats::{Array, ArrayId, ByteOrder, Dims, ElementType, Layout, Number, NumberKind};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::tolerance::{Gap, Tolerance};

/// Two elements that differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spot {
    /// The index in each file.
    pub indices: [Dims; 2],
    /// As they are stored.
    pub elements: [Vec<u8>; 2],
    pub gap: Gap,
}

/// What some of the elements of a pair of arrays came to. The order of merging does not matter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    /// The elements that were looked for, whether or not they could be read.
    pub visited: u128,
    pub compared: u128,
    pub differing: u128,
    /// Those of the differing that are not both finite numbers.
    pub unmeasured: u128,
    pub first: Option<Box<Spot>>,
    pub largest: Option<Box<Spot>>,
}

impl Counts {
    pub fn merge(&mut self, other: Counts) {
        self.visited += other.visited;
        self.compared += other.compared;
        self.differing += other.differing;
        self.unmeasured += other.unmeasured;
        let earlier = |a: &Spot, b: &Spot| a.indices[0].cmp(&b.indices[0]);
        let larger = |a: &Spot, b: &Spot| {
            b.gap.partial_cmp(&a.gap).unwrap_or(Ordering::Equal).then_with(|| earlier(a, b))
        };
        self.first = self.first.take().into_iter().chain(other.first).min_by(|a, b| earlier(a, b));
        self.largest =
            self.largest.take().into_iter().chain(other.largest).min_by(|a, b| larger(a, b));
    }
}

/// The index in each file of the element at a position among those being compared.
pub(super) type Locate<'a> = &'a dyn Fn(usize) -> [Dims; 2];

/// The array of one path in each file.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub layouts: [&'a Layout; 2],
    pub ids: [ArrayId; 2],
    pub tolerance: Tolerance,
}

/// The differences within one run of elements, by position.
#[derive(Default)]
struct Found {
    differing: u64,
    unmeasured: u64,
    first: Option<(usize, Gap)>,
    largest: Option<(usize, Gap)>,
}

impl Found {
    #[inline(always)]
    fn among(gaps: impl Iterator<Item = Option<Gap>>) -> Self {
        let mut found = Found::default();
        for (position, gap) in gaps.enumerate() {
            let Some(gap) = gap else { continue };
            found.differing += 1;
            found.first.get_or_insert((position, gap));
            if gap == Gap::Unmeasured {
                found.unmeasured += 1;
            } else if found.largest.is_none_or(|(_, largest)| gap > largest) {
                found.largest = Some((position, gap));
            }
        }
        found
    }
}

impl<'a> Pair<'a> {
    pub fn arrays(&self) -> [&'a Array; 2] {
        [0, 1].map(|side| &self.layouts[side].arrays[self.ids[side]])
    }

    pub fn element_sizes(&self) -> [u64; 2] {
        self.arrays().map(|array| array.element.size())
    }

    /// The larger of the two.
    pub fn element_size(&self) -> u64 {
        self.element_sizes().into_iter().fold(1, u64::max)
    }

    /// Compares the elements that both slabs have.
    pub fn compare_slabs(&self, [a, b]: [&Slab; 2], locate: Locate, counts: &mut Counts) {
        let count = a.elements().len();
        let missing = a.missing.iter().merge_by(&b.missing, |a, b| a.start <= b.start).cloned();
        let mut next = 0;
        for Range { start, end } in missing.chain(std::iter::once(count..count)) {
            if start > next {
                let bytes = [a, b].map(|slab| {
                    let size = slab.element.size() as usize;
                    &slab.bytes[next * size..start * size]
                });
                self.compare(bytes, &|position| locate(next + position), counts);
            }
            next = next.max(end);
        }
    }

    /// Compares equally many elements, given as they are stored.
    pub fn compare(&self, bytes: [&[u8]; 2], locate: Locate, counts: &mut Counts) {
        let ([a, b], sizes) = (self.arrays().map(|array| &array.element), self.element_sizes());
        let count = bytes[0].len() / sizes[0] as usize;
        if a == b && is_all_in_its_bytes(a) && bytes[0] == bytes[1] {
            return counts.compared += count as u128;
        }
        let element = |side: usize, position: usize| {
            let size = sizes[side] as usize;
            &bytes[side][position * size..][..size]
        };
        let decode = |position: usize| {
            [0, 1].map(|side| self.layouts[side].decode(self.ids[side], element(side, position)))
        };
        let mut compared = count as u128;
        let found = match a.number().zip(b.number()) {
            Some((a, b)) if a.fits_64_bits() && b.fits_64_bits() => self.numbers([a, b], bytes),
            Some((a, b)) if a == b && a.is_float() && self.tolerance == Tolerance::default() => {
                wide_floats(a, bytes)
            }
            _ => Found::among((0..count).map(decode).map(|[a, b]| {
                let is_readable = !a.has_unreadable() && !b.has_unreadable();
                compared -= u128::from(!is_readable);
                self.tolerance.values(&a, &b).filter(|_| is_readable)
            })),
        };
        let spot = |(position, gap)| {
            let elements = [0, 1].map(|side| element(side, position).into());
            Box::new(Spot { indices: locate(position), elements, gap })
        };
        counts.merge(Counts {
            visited: 0,
            compared,
            differing: found.differing.into(),
            unmeasured: found.unmeasured.into(),
            first: found.first.map(spot),
            largest: found.largest.map(spot),
        });
    }

    fn numbers(&self, numbers: [Number; 2], bytes: [&[u8]; 2]) -> Found {
        let (mut scratch_a, mut scratch_b) = (Scratch::default(), Scratch::default());
        let a = Values::of(numbers[0], bytes[0], &mut scratch_a);
        let b = Values::of(numbers[1], bytes[1], &mut scratch_b);
        let (tolerance, all) = (self.tolerance, 0..a.len());
        match (a, b, numbers.map(Number::is_float)) {
            (Values::F64(a), Values::F64(b), _) => {
                Found::among(a.iter().zip(b).map(|(a, b)| tolerance.floats(a.get(), b.get())))
            }
            (_, _, [true, true]) => {
                Found::among(all.map(|at| tolerance.floats(a.float(at), b.float(at))))
            }
            (_, _, [false, false]) => {
                Found::among(all.map(|at| tolerance.integers(a.integer(at), b.integer(at))))
            }
            _ => Found::among(all.map(|at| tolerance.values(&a.value(at), &b.value(at)))),
        }
    }
}

/// Whether equal bytes are equal values: not so for what points elsewhere in its file, nor for
/// the numbers of an enum, to which each file gives its own names.
fn is_all_in_its_bytes(element: &ElementType) -> bool {
    match element {
        ElementType::Number(_) => true,
        ElementType::Composite(composite) => composite.numpy.is_some() && !composite.has_enum,
    }
}

/// Floats with more digits than a double can differ where their nearest doubles do not.
fn wide_floats(number: Number, bytes: [&[u8]; 2]) -> Found {
    let size = usize::from(number.size);
    let used = match number.kind {
        NumberKind::Float(layout) => (usize::from(layout.sign_at) / 8 + 1).min(size),
        NumberKind::Integer { .. } => size,
    };
    let digits = if number.order == ByteOrder::Little { 0..used } else { size - used..size };
    Found::among(bytes[0].chunks_exact(size).zip(bytes[1].chunks_exact(size)).map(|(a, b)| {
        let [near_a, near_b] = [a, b].map(|stored| number.value(stored));
        let has_digits = near_a.as_f64().is_some_and(|near| near.is_finite() && near != 0.0);
        let differ_beyond = has_digits && a[digits.clone()] != b[digits.clone()];
        Tolerance::default()
            .values(&near_a, &near_b)
            .or(differ_beyond.then_some(Gap::Of(0.0, None)))
    }))
}
