//! Joining boxes that share a whole face.
//!
//! The result is that of openPMD-api: take the first pair in the list that can be joined, put its
//! union at the end, and start again. An index of faces finds that pair without a search.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dumpview_formats::IndexBox;
use itertools::Itertools;

/// Joins boxes for as long as any two fit together. A union keeps the source of the earlier one.
pub fn merge<S>(boxes: impl IntoIterator<Item = (IndexBox, S)>) -> Vec<(IndexBox, S)> {
    let mut list = List {
        boxes: Vec::new(),
        numbers: HashMap::new(),
        faces: Vec::new(),
        pairs: BTreeSet::new(),
    };
    for (region, source) in boxes {
        list.push(region, source);
    }
    while let Some(&(first, second, face)) = list.pairs.first() {
        let axis = list.faces[face].axis;
        if let (Some((one, source)), Some((other, _))) = (list.remove(first), list.remove(second)) {
            let (a, b) = (one.along(axis), other.along(axis));
            list.push(one.with(axis, a.start.min(b.start)..a.end.max(b.end)), source);
        }
    }
    list.boxes.into_iter().flatten().collect()
}

/// Joins only boxes of the same source.
pub fn merge_by_source<S: Ord>(
    boxes: impl IntoIterator<Item = (IndexBox, S)>,
) -> BTreeMap<S, Vec<IndexBox>> {
    let mut sources = BTreeMap::<S, Vec<(IndexBox, ())>>::new();
    for (region, source) in boxes {
        sources.entry(source).or_default().push((region, ()));
    }
    let merged = |boxes| merge(boxes).into_iter().map(|(region, ())| region).collect();
    sources.into_iter().map(|(source, boxes)| (source, merged(boxes))).collect()
}

struct List<S> {
    /// Every box there has been; those that were joined are gone.
    boxes: Vec<Option<(IndexBox, S)>>,
    /// The position in `faces` of each axis and box that is flat along it.
    numbers: HashMap<(usize, IndexBox), usize>,
    faces: Vec<Face>,
    /// The first pair of boxes that meet at each face, with that face.
    pairs: BTreeSet<(usize, usize, usize)>,
}

struct Face {
    axis: usize,
    /// The boxes that start here, and those that end here.
    sides: [BTreeSet<usize>; 2],
}

impl Face {
    fn first_pair(&self) -> Option<(usize, usize)> {
        // An empty box is on both sides, and is no partner for itself.
        let [starting, ending] = self.sides.each_ref().map(|side| side.iter().copied().take(2));
        let pairs = starting.cartesian_product(ending).filter(|(a, b)| a != b);
        pairs.map(|(a, b)| (a.min(b), a.max(b))).min()
    }
}

impl<S> List<S> {
    fn push(&mut self, region: IndexBox, source: S) {
        let position = self.boxes.len();
        self.change_faces(&region, |side| side.insert(position));
        self.boxes.push(Some((region, source)));
    }

    fn remove(&mut self, position: usize) -> Option<(IndexBox, S)> {
        let (region, source) = self.boxes[position].take()?;
        self.change_faces(&region, |side| side.remove(&position));
        Some((region, source))
    }

    fn change_faces(&mut self, region: &IndexBox, change: impl Fn(&mut BTreeSet<usize>) -> bool) {
        for (axis, side) in (0..region.start.len()).cartesian_product(0..2) {
            let at = [region.along(axis).start, region.along(axis).end][side];
            let number =
                *self.numbers.entry((axis, region.with(axis, at..at))).or_insert_with(|| {
                    self.faces.push(Face { axis, sides: Default::default() });
                    self.faces.len() - 1
                });
            let face = &mut self.faces[number];
            if let Some((first, second)) = face.first_pair() {
                self.pairs.remove(&(first, second, number));
            }
            change(&mut face.sides[side]);
            self.pairs.extend(face.first_pair().map(|(first, second)| (first, second, number)));
        }
    }
}
