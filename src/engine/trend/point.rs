//! What is kept of one moment of a run.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::values::{Profile, Stats};
use dumpview_formats::{Dims, ElementDescription, Layout, Total, unravel};

use crate::Verdict;
use crate::series::Moment;

/// A checkpoint, or one of the iterations that it holds.
#[derive(Clone, Debug)]
pub struct Point {
    /// What the checkpoint is known by.
    pub path: PathBuf,
    /// The position of the checkpoint in its series.
    pub checkpoint: usize,
    /// Whether the checkpoint has several parts.
    pub is_of_parts: bool,
    /// The position of the iteration in a checkpoint that has several.
    pub iteration: Option<usize>,
    /// Its time and step.
    pub moment: Moment,
    /// What its check says.
    pub verdict: Verdict,
    /// Its arrays of numbers.
    pub readings: Vec<Reading>,
    /// The sums that its code's knowledge allows.
    pub totals: Vec<Total>,
}

impl Point {
    /// The total of a name.
    pub fn total(&self, name: &str) -> Option<f64> {
        Some(self.totals.iter().find(|total| total.name == name)?.value)
    }

    /// What the rounding of a total is relative to. A momentum is mostly zero but for that, so it is
    /// held against what the energy could give.
    pub(super) fn scale_of(&self, name: &str) -> Option<f64> {
        if !name.starts_with("momentum") {
            return self.total(name).map(f64::abs);
        }
        let energy = self.total("energy").or(self.total("kinetic_energy"))?;
        Some((2.0 * self.total("mass")? * energy).abs().sqrt())
    }
}

/// An array at one point, over all parts of the checkpoint; or all arrays of a variable on a mesh.
#[derive(Clone, Debug)]
pub struct Reading {
    /// Its path, or the name of the variable.
    pub path: Arc<str>,
    /// The same without what names the iteration.
    pub name: Arc<str>,
    /// Over all components.
    pub whole: Figures,
    /// Each component, if it has a few.
    pub components: Vec<Figures>,
    /// Their names, if the code gives any.
    pub component_names: Arc<[String]>,
    /// How many values could not be read.
    pub missing: u128,
    /// Whether it has a value that stands for a missing one.
    pub has_fill_mark: bool,
    /// Whether it holds floats that are more than a record of the division among ranks.
    pub(super) is_physical: bool,
    /// Whether nothing of it is lost, neither values nor a part of the checkpoint.
    pub(super) is_whole: bool,
    /// Whether healthy files have NaN here, and infinity.
    pub(super) tolerates: [bool; 2],
}

impl Reading {
    /// Adds another part's share.
    pub(super) fn merge(&mut self, next: &Reading) {
        self.missing = self.missing.saturating_add(next.missing);
        self.is_whole &= next.is_whole;
        if self.whole.stats.count == 0 {
            self.components.clone_from(&next.components);
        } else if self.components.len() == next.components.len() {
            self.components
                .iter_mut()
                .zip(&next.components)
                .for_each(|(own, next)| own.merge(next));
        } else if next.whole.stats.count > 0 {
            self.components.clear();
        }
        self.whole.merge(&next.whole);
    }

    /// How many values are NaN, and infinite, that should not be.
    pub(super) fn odd_counts(&self) -> [u128; 2] {
        let Stats { nan, inf, .. } = self.whole.stats;
        [if self.tolerates[0] { 0 } else { nan }, if self.tolerates[1] { 0 } else { inf }]
    }

    /// Its path with one of its components: `/vxyz[1]`.
    pub fn label(&self, component: Option<usize>) -> String {
        match component.map(|nth| (nth, self.component_names.get(nth))) {
            None => self.path.to_string(),
            Some((nth, None)) => format!("{}[{nth}]", self.path),
            Some((nth, Some(name))) => format!("{}[{nth}] ({name})", self.path),
        }
    }
}

/// Statistics, with the places of the extremes and of the first NaN and infinity where those are known.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each place is named after its figure")]
pub struct Figures {
    pub stats: Stats,
    pub min: Option<Place>,
    pub max: Option<Place>,
    pub nan: Option<Place>,
    pub inf: Option<Place>,
}

impl Figures {
    pub(super) fn new(Profile { stats, places }: Profile, holder: &Arc<Holder>) -> Self {
        let [min, max, nan, inf] = [places.min, places.max, places.nan, places.inf]
            .map(|position| Some(Place { holder: holder.clone(), position: position? }));
        Figures { stats, min, max, nan, inf }
    }

    fn merge(&mut self, next: &Figures) {
        let [low, high] = self.stats.reach_against(&next.stats);
        for (own, other, is_other) in [
            (&mut self.min, &next.min, low == Ordering::Less),
            (&mut self.max, &next.max, high == Ordering::Less),
            (&mut self.nan, &next.nan, self.stats.nan == 0),
            (&mut self.inf, &next.inf, self.stats.inf == 0),
        ] {
            if is_other {
                own.clone_from(other);
            }
        }
        self.stats.merge(&next.stats);
    }
}

/// An array of one file.
#[derive(Debug)]
pub(super) struct Holder {
    pub file: Arc<Path>,
    pub array: Arc<str>,
    pub shape: Dims,
}

/// An element of an array of a file.
#[derive(Clone, Debug)]
pub struct Place {
    holder: Arc<Holder>,
    position: u64,
}

impl Place {
    /// The file, which is one of the parts of its checkpoint.
    pub fn file(&self) -> &Path {
        &self.holder.file
    }

    /// The path of the array in that file.
    pub fn array(&self) -> &str {
        &self.holder.array
    }

    /// The index in that array.
    pub fn index(&self) -> Dims {
        unravel(self.position, &self.holder.shape)
    }

    /// Its row-major position in that array.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The element as people name it, given its file; just its index if that has changed since.
    pub fn describe(&self, layout: &Layout) -> ElementDescription {
        let mut arrays = layout.arrays.iter();
        match arrays.position(|it| it.path == self.array() && it.shape == self.holder.shape) {
            Some(id) => layout.describe_index(id, &self.index()),
            None => ElementDescription { index: self.index(), identity: Vec::new() },
        }
    }
}
