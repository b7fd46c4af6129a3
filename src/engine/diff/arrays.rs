//! What the pairs of arrays came to. A million may differ, so each is described only as it is shown.

use std::fmt;

use dumpview_formats::{Array, ArrayId, ByteOrder, ElementType, Layout, text};
use serde::{Deserialize, Serialize};

use super::UNWRITTEN;
use super::counts::{Counts, Pair, Spot};
use super::outcome::{ArrayDiff, Difference};
use super::tolerance::Tolerance;
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::work::Packed;

/// The arrays that both files have.
pub struct ArrayDiffs<'a> {
    layouts: [&'a Layout; 2],
    /// How many there are.
    pub count: usize,
    /// How many of them differ in type, shape or values.
    pub differing: usize,
    /// How many of them could not be wholly compared.
    pub incomplete: usize,
    /// How many pairs of their elements were compared.
    pub compared_values: u128,
    /// How many of those differ.
    pub differing_values: u128,
    /// Each pair that differs or is incomplete, by its id in the first file.
    listed: Packed<Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    ids: [ArrayId; 2],
    /// Without its largest difference, if that is the first.
    counts: Counts,
    is_first_largest: bool,
    matched_rows: Option<u64>,
}

impl<'a> ArrayDiffs<'a> {
    pub(super) fn new(layouts: [&'a Layout; 2]) -> Self {
        ArrayDiffs {
            layouts,
            count: 0,
            differing: 0,
            incomplete: 0,
            compared_values: 0,
            differing_values: 0,
            listed: Packed::new(),
        }
    }

    /// Adds a pair. Unless so many of its rows were matched, it was compared index by index.
    pub(super) fn add(&mut self, pair: &Pair, mut counts: Counts, matched_rows: Option<u64>) {
        let found = outline(pair, &counts, matched_rows);
        self.count += 1;
        self.differing += usize::from(found.differs());
        self.incomplete += usize::from(found.uncompared.is_some());
        self.compared_values = self.compared_values.saturating_add(counts.compared);
        self.differing_values = self.differing_values.saturating_add(counts.differing);
        if found.differs() || found.uncompared.is_some() {
            let first = counts.first.as_ref().map(|spot| &spot.indices);
            let is_first_largest =
                counts.largest.take_if(|it| Some(&it.indices) == first).is_some();
            let listed = Listed { ids: pair.ids, counts, is_first_largest, matched_rows };
            self.listed.push(pair.ids[0], &listed);
        }
    }

    /// Puts them in the order of the first file.
    pub(super) fn sort(&mut self) {
        self.listed.sort();
    }

    /// Whether any values of a pair differ, once they are sorted.
    pub(super) fn has_other_values(&self, ids: [ArrayId; 2]) -> bool {
        self.listed.get(ids[0]).is_some_and(|listed| listed.counts.differing > 0)
    }

    /// Those that differ, or could not be wholly compared.
    pub fn listed(&self) -> impl Iterator<Item = ArrayDiff> {
        self.listed.iter().map(|Listed { ids, mut counts, is_first_largest, matched_rows }| {
            if is_first_largest {
                counts.largest = counts.first.clone();
            }
            let pair = Pair { layouts: self.layouts, ids, tolerance: Tolerance::default() };
            let found = outline(&pair, &counts, matched_rows);
            let [first, largest] =
                [counts.first, counts.largest].map(|spot| Some(describe(&pair, *spot?)));
            ArrayDiff { first, largest, ..found }
        })
    }
}

impl fmt::Debug for ArrayDiffs<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.listed()).finish()
    }
}

/// All but its first and its largest difference.
fn outline(pair: &Pair, counts: &Counts, matched_rows: Option<u64>) -> ArrayDiff {
    let arrays @ [a, b] = pair.arrays();
    let due = match matched_rows {
        Some(rows) => u128::from(rows) * u128::from(a.row_len()),
        None if a.shape == b.shape => a.elements(),
        None => 0,
    };
    let kind = |array: &Array| match &array.element {
        ElementType::Number(number) => number.in_order(ByteOrder::Little).name(),
        composite => composite.name(),
    };
    // Where rows are matched, those that one file lacks are reported once for all their arrays.
    let is_reshaped = a.shape != b.shape && (matched_rows.is_none() || a.rows() == b.rows());
    ArrayDiff {
        path: a.path.clone(),
        types: (a.element != b.element && kind(a) != kind(b))
            .then(|| arrays.map(|array| array.element.name())),
        shapes: is_reshaped.then(|| arrays.map(|array| array.shape.clone())),
        compared: counts.compared,
        differing: counts.differing,
        unmeasured: counts.unmeasured,
        first: None,
        largest: None,
        uncompared: (due > counts.compared).then(|| (due - counts.compared, obstacle(pair))),
    }
}

fn describe(pair: &Pair, Spot { indices, elements, gap }: Spot) -> Difference {
    let values = [0, 1].map(|side| pair.layouts[side].decode(pair.ids[side], &elements[side]));
    let (layout, indices) =
        (pair.layouts[0], Some(indices).filter(|[index, _]| **index != *UNWRITTEN));
    let row = indices.as_ref().and_then(|[index, _]| index.first());
    let identity = row.map(|&row| layout.parsed.row_identity(&layout.reader(), pair.ids[0], row));
    Difference { indices, values, size: gap.value(), identity: identity.unwrap_or_default() }
}

/// Why some elements of a pair could not be compared.
fn obstacle(pair: &Pair) -> String {
    let of = |(array, side): (&Array, usize)| {
        let source = &pair.layouts[side].source;
        let unknown = array.filters().iter().find(|filter| !filter.is_supported());
        let reason = match (array.obstacle(), unknown) {
            (Some(reason), _) => format!("its values {reason}"),
            (_, Some(filter)) => format!("{} is not supported", filter.label()),
            _ if !array.is_complete_in(source) => "they are lost".into(),
            _ => return None,
        };
        Some(format!("in {}, {reason}", source.path().display()))
    };
    let known = pair.arrays().into_iter().zip(0..).find_map(of);
    known.unwrap_or_else(|| match pair.element_size() {
        size if size > MAX_ELEMENT_SIZE => {
            format!("an element is past the limit of {}", text::size(MAX_ELEMENT_SIZE))
        }
        _ => "they cannot be read or decoded; `dumpview check --deep` says why".into(),
    })
}
