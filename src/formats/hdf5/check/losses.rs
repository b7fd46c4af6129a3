//! Saying what is lost in the user's terms: which datasets, and which of their elements.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::fault::{Damage, Loss, Owner};
use crate::{Array, ArrayId, ByteRange, Dims, Finding, IndexBox, Provenance, joined, text, volume};

const SHOWN_OBJECTS: usize = 8;
const SHOWN_BOXES: usize = 4;

/// What one object has lost.
#[derive(Default)]
struct Lost {
    object: bool,
    members: bool,
    names: bool,
    attributes: bool,
    /// The one attribute that a cut has taken.
    attribute: Option<String>,
    values: bool,
    /// Numbers of chunks, or of elements if it has no chunks.
    parts: Vec<Range<u64>>,
    /// The gaps in its chunk index that `parts` accounts for.
    gaps: BTreeSet<(u64, u64)>,
}

/// What one cause costs.
pub struct Losses<'a> {
    catalog: &'a Catalog,
    objects: BTreeMap<ObjectId, Lost>,
}

impl<'a> Losses<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Losses { catalog, objects: BTreeMap::new() }
    }

    pub fn add(&mut self, damage: &Damage) {
        let Owner::Object(id) = damage.owner else { return };
        let lost = self.objects.entry(id).or_default();
        match &damage.loss {
            Loss::Nothing => {}
            Loss::Object => lost.object = true,
            Loss::Members => lost.members = true,
            Loss::Names => lost.names = true,
            Loss::Attributes => lost.attributes = true,
            Loss::Attribute(name) => lost.attribute = Some(name.clone()),
            Loss::Tail => {
                let tail = ByteRange::new(self.catalog.file.source.size(), u64::MAX);
                self.catalog.array_of(id).into_iter().for_each(|id| self.add_part_of(id, tail));
            }
            Loss::Values => lost.values = true,
            Loss::Chunks(numbers) if !lost.gaps.insert((numbers.start, numbers.end)) => {}
            Loss::Chunks(numbers) => {
                let chunks =
                    self.catalog.array_of(id).and_then(|id| self.catalog.arrays[id].chunks());
                let all = chunks.map_or(&[][..], |chunks| &chunks.lost);
                let from = &all[all.partition_point(|lost| lost.end <= numbers.start)..];
                lost.parts.extend(from.iter().take_while(|lost| lost.start < numbers.end).cloned());
            }
        }
    }

    /// Adds the elements of all arrays that are stored within a range.
    pub fn add_stored_in(&mut self, range: ByteRange) {
        (0..self.catalog.arrays.len()).for_each(|id| self.add_part_of(id, range));
    }

    /// Adds the elements of one array that are stored within a range.
    pub fn add_part_of(&mut self, id: ArrayId, range: ByteRange) {
        let array = &self.catalog.arrays[id];
        if array.provenance == Provenance::Stray {
            return;
        }
        let parts = match (array.chunks(), array.single_extent()) {
            (Some(chunks), _) => {
                let all = volume(&chunks.grid(&array.shape));
                let hit = chunks
                    .stored
                    .iter()
                    .filter(|chunk| chunk.number < all && chunk.bytes.overlaps(range));
                joined(hit.map(|chunk| chunk.number..chunk.number + 1))
            }
            (None, Some(data)) => {
                let size = array.element.size();
                let elements = |hit: ByteRange| {
                    (hit.start - data.start) / size..(hit.end - data.start).div_ceil(size)
                };
                data.intersection(range).map(elements).into_iter().collect()
            }
            (None, None) => Vec::new(),
        };
        if !parts.is_empty() {
            self.objects.entry(self.catalog.origins[id].object).or_default().parts.extend(parts);
        }
    }

    /// The paths of the datasets that are hit, and of the objects that may have been datasets.
    pub fn arrays(&self) -> impl Iterator<Item = String> {
        let is_array = |id: &ObjectId| match self.catalog.object(*id).kind {
            ObjectKind::Dataset(_) => true,
            kind => kind == ObjectKind::Lost && *id != 0,
        };
        self.objects.keys().copied().filter(is_array).map(|id| self.catalog.path(id))
    }

    /// `/a [0:10], all of /b and 3 more`, unless nothing is lost.
    pub fn words(&self) -> Option<String> {
        let hides_members = self.objects.values().any(|lost| lost.object || lost.members);
        let words = self.before_search()?;
        Some(if hides_members { self.catalog.file.recovery.except(words) } else { words })
    }

    /// The same without a word of what a search has found.
    pub fn before_search(&self) -> Option<String> {
        let has_loss = |lost: &Lost| {
            lost.object
                || lost.members
                || lost.names
                || lost.attributes
                || lost.attribute.is_some()
                || lost.values
                || !lost.parts.is_empty()
        };
        let mut hit = self.objects.iter().filter(|(_, lost)| has_loss(lost));
        let shown =
            hit.by_ref().take(SHOWN_OBJECTS).map(|(id, lost)| self.describe(*id, lost)).join("; ");
        match hit.count() {
            0 => Some(shown).filter(|words| !words.is_empty()),
            more => {
                Some(format!("{shown}; and all or part of {}", text::counted(more, "more object")))
            }
        }
    }

    fn describe(&self, id: ObjectId, lost: &Lost) -> String {
        let (path, array) = (self.catalog.path(id), self.catalog.array_of(id));
        let main = match array.map(|id| &self.catalog.arrays[id]) {
            _ if lost.object && id == 0 => return "the root group, and with it everything".into(),
            _ if lost.object => return format!("{path} and anything below it"),
            _ if lost.members => format!("members of {path}"),
            _ if lost.names => format!("names of members of {path}"),
            _ if lost.values => format!("all values of {path}"),
            Some(array) if !lost.parts.is_empty() => describe_parts(array, &lost.parts),
            _ => match lost.attribute.as_ref().filter(|_| !lost.attributes) {
                Some(name) => return format!("the attribute {path}@{name}"),
                None => return format!("attributes of {path}"),
            },
        };
        if lost.attributes || lost.attribute.is_some() {
            format!("{main}, and attributes of it")
        } else {
            main
        }
    }

    /// Makes a finding name all this.
    pub fn attach_to(&self, finding: Finding) -> Finding {
        Finding { lost: self.words(), ..finding.hitting(self.arrays()) }
    }
}

fn describe_parts(array: &Array, parts: &[Range<u64>]) -> String {
    let parts = joined(parts.iter().cloned());
    let (grid, noun) = match array.chunks() {
        Some(chunks) => (chunks.grid(&array.shape), "chunk"),
        None => (array.shape.clone(), "element"),
    };
    let (count, all) = (parts.iter().map(|part| part.end - part.start).sum::<u64>(), volume(&grid));
    if count >= all {
        return format!("all values of {}", array.path);
    }
    let unit = array
        .chunks()
        .map_or_else(|| Dims::from_elem(1, grid.len()), |chunks| chunks.shape.clone());
    let ranges = index_ranges(&array.shape, &unit, &parts);
    format!("{} {ranges} ({} of {})", array.path, text::count(count), text::counted(all, noun))
}

/// Runs of cells of size `unit`, numbered row-major within a shape, as slices of that shape.
fn index_ranges(shape: &[u64], unit: &[u64], runs: &[Range<u64>]) -> String {
    let grid: Dims = shape.iter().zip(unit).map(|(all, one)| all.div_ceil(*one)).collect();
    let grid = IndexBox::whole(&grid);
    let cells = runs.iter().flat_map(|run| grid.boxes_of(run.clone()));
    let slices = cells.map(|cells| cells.scaled(unit).within(shape));
    text::some_of(slices, SHOWN_BOXES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_chunks_reads_as_the_slices_it_covers() {
        let slices = |run| index_ranges(&[37, 23], &[8, 5], &[run]);
        assert_eq!(slices(3..22), "[0:8, 15:23], [8:32, 0:23], [32:37, 0:10]");
        assert_eq!(slices(20..25), "[32:37, 0:23]");
        assert_eq!(slices(6..7), "[8:16, 5:10]");
    }
}
