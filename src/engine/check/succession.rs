//! What a checkpoint should have in common with its predecessor.

use std::collections::{HashMap, HashSet};

use dumpview_formats::{Array, Finding, Remedy, Severity, Storage, codes, text};
use itertools::Itertools;

use super::regridding::Regridding;
use crate::evidence::{Predecessor, without_numbers};
use crate::open::OpenFile;
use crate::shell::name_of;

/// Arrays that differ only in a number and are more than this many are grids, which come and go. One
/// refinement of a cell in three dimensions makes 8, and Gadget has 6 kinds of particle.
const MANY_ALIKE: usize = 8;
/// A last axis up to this long holds the components of a vector or of a 3 x 3 tensor.
const MOST_COMPONENTS: u64 = 9;

/// Findings about how a checkpoint differs from its predecessor. They concern no bytes.
pub fn compare(file: &OpenFile, previous: &Predecessor, is_part: bool) -> Vec<Finding> {
    // Damage explains any difference, and has been reported as that.
    if file.layout.findings.worst() == Some(Severity::Error) {
        return Vec::new();
    }
    let alike = file.layout.arrays.iter().map(|array| without_numbers(&array.path)).counts();
    let previous_name = name_of(previous.layout.source.path());
    let regridding = Regridding::between(previous.layout, &file.layout);
    let succession = Succession { file, previous, previous_name, is_part, alike, regridding };
    let losses = [succession.missing_arrays(), succession.missing_chunks()];
    let size_drop = losses.iter().all(Option::is_none).then(|| succession.size_drop()).flatten();
    losses
        .into_iter()
        .chain([size_drop, succession.changed_layout(), succession.new_arrays()])
        .flatten()
        .collect()
}

struct Succession<'a> {
    file: &'a OpenFile,
    previous: &'a Predecessor<'a>,
    previous_name: String,
    is_part: bool,
    /// How many arrays of the checkpoint have each path without numbers.
    alike: HashMap<String, usize>,
    regridding: Option<Regridding<'a>>,
}

impl Succession<'_> {
    fn is_grid(&self, array: &Array) -> bool {
        self.alike.get(&without_numbers(&array.path)).is_some_and(|&count| count > MANY_ALIKE)
    }

    /// Each array that both have, as it is and as it was.
    fn shared(&self) -> impl Iterator<Item = (&Array, &Array)> {
        let arrays = self.file.layout.arrays.iter().enumerate();
        arrays.filter_map(|(id, array)| {
            Some((array, &self.previous.layout.arrays[*self.previous.counterparts.get(&id)?]))
        })
    }

    fn missing_arrays(&self) -> Option<Finding> {
        let arrays = &self.file.layout.arrays;
        let kept: HashSet<_> = self.previous.counterparts.values().collect();
        let folder = |array: &Array| array.path.rsplit_once('/').unwrap_or_default().0.to_owned();
        let folders: HashSet<String> = arrays.iter().map(folder).collect();
        // A part of a checkpoint leaves out the groups of which it happens to hold no particle.
        let is_missed = |array: &Array| {
            array.elements() > 0
                && !self.is_grid(array)
                && (!self.is_part || arrays.is_empty() || folders.contains(&folder(array)))
        };
        let gone = self
            .previous
            .layout
            .arrays
            .iter()
            .enumerate()
            .filter(|(id, array)| !kept.contains(id) && is_missed(array))
            .filter(|(id, array)| {
                let is_group_gone = !folders.contains(&folder(array));
                !self.regridding.as_ref().is_some_and(|it| it.explains_absence(*id, is_group_gone))
            });
        let paths = gone.map(|(_, array)| &array.path).collect_vec();
        let message = format!(
            "{} has {} that this file lacks: {}",
            self.previous_name,
            text::counted(paths.len(), "array"),
            text::some_of(&paths, 6)
        );
        (!paths.is_empty()).then(|| {
            Finding::nowhere(&codes::MISSING_ARRAYS, message)
                .hitting(paths)
                .losing("probably those arrays")
        })
    }

    fn missing_chunks(&self) -> Option<Finding> {
        let lacking = self
            .shared()
            .filter_map(|(array, was)| Some((array, first_unwritten(array, was)?)))
            .collect_vec();
        let parts = lacking.iter().map(|(array, part)| format!("{}{part}", array.path));
        let message = format!(
            "parts that {} has were never written here: {}",
            self.previous_name,
            text::some_of(parts, 6)
        );
        (!lacking.is_empty()).then(|| {
            Finding::nowhere(&codes::MISSING_CHUNKS, message)
                .hitting(lacking.iter().map(|(array, _)| &array.path))
                .losing("probably those parts")
        })
    }

    fn size_drop(&self) -> Option<Finding> {
        let (size, was) = (self.file.layout.source.size(), self.previous.layout.source.size());
        let message = format!(
            "the file has {}, where {} has {}",
            text::size(size),
            self.previous_name,
            text::size(was)
        );
        (size < was / 2 && self.regridding.is_none())
            .then(|| Finding::nowhere(&codes::SIZE_DROP, message))
    }

    fn changed_layout(&self) -> Option<Finding> {
        let differs = |(array, was): &(&Array, &Array)| {
            array.elements() > 0
                && was.elements() > 0
                && is_retyped(array, was)
                && !self.is_grid(array)
        };
        let changed = self.shared().filter(differs).collect_vec();
        let (array, was) = changed.first()?;
        let others = if changed.len() > 1 {
            format!("; so did {} more", changed.len() - 1)
        } else {
            String::new()
        };
        let message = format!(
            "{} changed from {} in {} to {}{others}",
            array.path,
            was.signature(),
            self.previous_name,
            array.signature()
        );
        Some(
            Finding::nowhere(&codes::LAYOUT_CHANGED, message)
                .hitting(changed.iter().map(|(array, _)| &array.path)),
        )
    }

    fn new_arrays(&self) -> Option<Finding> {
        let arrays = self.file.layout.arrays.iter().enumerate();
        let paths = arrays
            .filter(|(id, _)| !self.previous.counterparts.contains_key(id))
            .map(|(_, array)| &array.path)
            .collect_vec();
        let message = format!(
            "this file has {} that {} lacks: {}",
            text::counted(paths.len(), "array"),
            self.previous_name,
            text::some_of(&paths, 6)
        );
        let finding = (!paths.is_empty())
            .then(|| Finding::nowhere(&codes::LAYOUT_CHANGED, message).hitting(paths))?;
        Some(if self.file.format.series_rules().has_fixed_arrays {
            finding
        } else {
            finding
                .severity(Severity::Note)
                .remedy(Remedy::Nothing("nothing: runs add arrays as they go"))
        })
    }
}

/// Whether the type, the rank or the number of components differs. Any other axis may count
/// particles or mesh blocks, whose number changes in a healthy run.
fn is_retyped(array: &Array, was: &Array) -> bool {
    let kind = |array: &Array| {
        (array.element.number().map(|number| (number.is_float(), number.size)), array.shape.len())
    };
    let components = |array: &Array| {
        array.shape.get(1..)?.last().copied().filter(|&last| last <= MOST_COMPONENTS)
    };
    kind(array) != kind(was)
        || components(array).zip(components(was)).is_some_and(|(now, then)| now != then)
}

/// The first part of the array that was stored before and is unwritten now, in words.
fn first_unwritten(array: &Array, was: &Array) -> Option<String> {
    if was.block_count() == 0 || was.elements() == 0 || array.unwritten_elements() == 0 {
        return None;
    }
    match (&array.storage, was.chunks()) {
        (Storage::Chunked(chunks), Some(earlier))
            if chunks.shape == earlier.shape && array.shape == was.shape =>
        {
            let mut gone = was.blocks().filter(|block| chunks.position(block.id).is_none());
            let first = gone.next()?.region.to_string();
            Some(match gone.count() {
                0 => first,
                more => format!("{first} and {} more", text::counted(more, "chunk")),
            })
        }
        (Storage::Chunked(_), _) if was.unwritten_elements() > 0 => None,
        _ => Some(format!(" ({})", text::counted(array.unwritten_elements(), "value"))),
    }
}
