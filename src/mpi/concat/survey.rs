//! Looking at every input before anything is written. Each is parsed by one rank.

use std::ops::Range;

use dumpview_formats::{Array, codes, text};
use serde::{Deserialize, Serialize};

use super::Job;
use super::compare::compare;
use super::fault::Result;
use super::input::Input;
use super::keys::Events;
use super::outline::{Outline, Route};

/// How many of an input's differing attributes are named.
const NAMED: usize = 4;

/// What the plan needs to know of an input.
#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    /// For each table.
    pub rows: Vec<u64>,
    /// The datasets whose strings are longer than in the first input, with their length.
    pub longer: Vec<(usize, u64)>,
    /// Some of the attributes and single values that are not as in the first input.
    pub differing: Vec<String>,
    pub has_more_attributes: bool,
    /// Whether it is what a rescue saved.
    pub is_lossy: bool,
    pub warnings: Vec<String>,
}

/// Where an input keeps the values that the ranks will read.
pub struct Holdings {
    pub input: usize,
    /// By dataset; for a key that is to be computed, the array that it comes from.
    pub arrays: Vec<(usize, Array)>,
    pub spill: Option<Array>,
}

/// The inputs that a rank surveys.
pub fn portion(inputs: usize, rank: usize, ranks: usize) -> Range<usize> {
    (inputs * rank).div_ceil(ranks)..(inputs * (rank + 1)).div_ceil(ranks)
}

pub fn survey(
    mut input: Input,
    position: usize,
    outline: &Outline,
    job: &Job,
) -> Result<(Surveyed, Holdings)> {
    let rows = compare(&input, outline, job)?;
    let own = || outline.datasets.iter().enumerate().take(input.datasets.len());
    let through_libhdf5 =
        own().filter(|(_, model)| matches!(model.route, Route::Heap | Route::Single));
    let composite =
        through_libhdf5.filter(|(dataset, _)| input.array(*dataset).element.number().is_none());
    input.check_deeply(composite.map(|(dataset, _)| dataset), job)?;
    let sizes = own().map(|(dataset, model)| (dataset, input.array(dataset).element.size(), model));
    let longer =
        sizes.filter(|(_, size, model)| model.route == Route::Bytes && *size > model.element_size);
    let longer = longer.map(|(dataset, size, _)| (dataset, size)).collect();

    let mut warnings = std::mem::take(&mut input.warnings);
    let spill = outline.spill.filter(|_| !job.is_old_output(position));
    if let Some(spill) = spill {
        warnings.extend(verify_keys(&input, spill, outline)?);
    }
    let mut digests = input.digests();
    digests.retain(|name, digest| outline.digests.get(name) != Some(digest));
    let has_more_attributes = digests.keys().any(|name| !outline.digests.contains_key(name));
    let differing = digests.into_keys().take(NAMED).collect();
    let holdings = Holdings {
        input: position,
        arrays: bulk_arrays(&input, outline),
        spill: spill.map(|spill| input.array(spill).clone()),
    };
    let is_lossy = input.layout().findings.has(&codes::LOSSY);
    Ok((Surveyed { rows, longer, differing, has_more_attributes, is_lossy, warnings }, holdings))
}

fn verify_keys(input: &Input, spill: usize, outline: &Outline) -> Result<Vec<String>> {
    let (reader, mut warnings) = (input.layout().reader().caching(0), Vec::new());
    let events = Events::read(&reader, input.datasets[spill])?;
    for model in &outline.datasets {
        let Route::Key(base) = model.route else { continue };
        if let Some(row) = events.verify(&reader, input.datasets[base])? {
            let (path, name) = (reader.source.path().display(), &input.array(base).path);
            warnings.push(format!(
                "{path}: {name} goes back to an earlier event in row {}, so its keys decrease",
                text::count(row)
            ));
        }
    }
    Ok(warnings)
}

fn bulk_arrays(input: &Input, outline: &Outline) -> Vec<(usize, Array)> {
    let arrays = outline.datasets.iter().enumerate().filter_map(|(dataset, model)| {
        let array = match (model.route, input.old_keys.get(&model.path)) {
            (Route::Bytes, _) => input.array(dataset),
            (Route::Key(_), Some(&old)) => &input.layout().arrays[old],
            (Route::Key(base), None) => input.array(base),
            (Route::Heap | Route::Single, _) => return None,
        };
        (array.elements() > 0).then(|| (dataset, array.clone()))
    });
    arrays.collect()
}
