//! A blueprint's gains and losses in words.

use foldhash::HashSet;

use super::datasets::DatasetSurvey;
use super::objects::Draft;
use super::{Body, Object};
use crate::hdf5::catalog::ObjectKind;
use crate::hdf5::disk::symbol_table;
use crate::hdf5::fault::{Cause, Damage, Loss as Cost};
use crate::rescue::{Account, Loss};
use crate::{Dims, IndexBox, text};

/// The loss of something other than values of an array.
pub fn loss(what: String) -> Loss {
    Loss { what, ..Loss::default() }
}

pub fn lost_object(kind: ObjectKind, path: String, why: &str) -> Loss {
    match kind {
        ObjectKind::Group | ObjectKind::Datatype => loss(format!("{path}: {why}")),
        ObjectKind::Dataset(_) => {
            Loss { arrays: vec![path.clone()], ..loss(format!("{path}: {why}")) }
        }
        ObjectKind::Lost => {
            Loss { arrays: vec![path.clone()], ..loss(format!("{path} and anything below it")) }
        }
    }
}

/// What a dataset lacks, given the boxes of the elements that have lost what they point to.
pub fn lost_values(survey: &DatasetSurvey, spoilt: Vec<IndexBox>) -> Vec<Loss> {
    let array = &survey.array;
    let volume = |extent: &Dims| extent.iter().map(|&n| n.into()).fold(1, u128::saturating_mul);
    let values = |boxes: Vec<IndexBox>, fate: &str| {
        (!boxes.is_empty()).then(|| {
            let count = boxes.iter().map(|lost| volume(&lost.extent)).fold(0, u128::saturating_add);
            let (count, all) = (text::count(count), text::counted(array.elements(), "value"));
            let what = format!("{count} of {all} of {}, {fate}", array.path);
            Loss { what, arrays: vec![array.path.clone()], boxes }
        })
    };
    let strays = (survey.strays > 0).then(|| text::counted(survey.strays, "chunk"));
    let losses = [
        values(survey.lost.clone(), &format!("which read as {}", survey.reads_as)),
        values(
            IndexBox::merged(spoilt),
            "whose lost strings, sequences or references read as empty",
        ),
        strays.map(|chunks| loss(format!("{chunks} beyond the shape of {}", array.path))),
    ];
    losses.into_iter().flatten().collect()
}

/// Adds what the faults of an object cost, other than values.
pub fn note_faults(
    account: &mut Account,
    draft: &Draft,
    damage: &[Damage],
    is_complete: bool,
    path: &dyn Fn() -> String,
) {
    let mut lose = |what| account.lost.push(loss(what));
    let costs = |cost: Cost| damage.iter().any(|damage| damage.loss == cost);
    let has_nameless = matches!(&draft.object.body, Body::Group { links, .. }
        if links.iter().any(|(name, _)| symbol_table::is_nameless(name)));
    if costs(Cost::Members) && !is_complete {
        lose(format!("an unknown number of members of {}", path()));
    }
    if has_nameless && !damage.is_empty() {
        lose(format!("names of members of {}, which are called `(nameless N)`", path()));
    }
    if costs(Cost::Attributes) {
        lose(format!("an unknown number of attributes of {}", path()));
    }
    for damage in damage {
        if let Cost::Attribute(name) = &damage.loss {
            lose(format!("the attribute {}@{name}: the file ends within it", path()));
        }
    }
    for (name, why) in &draft.lost_links {
        lose(format!("the link `{name}` in {}: {why}", path()));
    }
    for (old, new) in &draft.renamed {
        lose(format!("the name `{old}` in {}, which is now `{new}`", path()));
    }
    // A search that has made up for the loss is no proof.
    let is_recovered = |cost: &Cost| {
        *cost == Cost::Members && is_complete || *cost == Cost::Names && !has_nameless
    };
    // The findings speak for these causes.
    let told = [Cause::Curious, Cause::Inconsistent, Cause::Doubtful];
    let other = damage.iter().find(|it| {
        (it.loss == Cost::Nothing || is_recovered(&it.loss)) && !told.contains(&it.fault.cause)
    });
    account.doubts.extend(other.map(|other| format!("{}: {}", path(), other.fault.message)));
}

/// Adds what is kept, once all losses are in.
pub fn sum_up(
    account: &mut Account,
    objects: &[Option<Object>],
    surveys: &[Option<DatasetSurvey>],
) {
    let hit: HashSet<_> = account.lost.iter().flat_map(|loss| &loss.arrays).collect();
    let (surveys, objects) = (surveys.iter().flatten(), objects.iter().flatten());
    fn path<'s>(survey: &'s DatasetSurvey) -> &'s String {
        &survey.array.path
    }
    // What only a sibling tells of is inferred.
    let surveys = surveys.filter(|survey| survey.id.is_some());
    let whole = surveys.clone().filter(|survey| !hit.contains(path(survey))).count();
    let groups = objects.clone().filter(|it| matches!(it.body, Body::Group { .. })).count();
    let attributes: usize = objects.map(|object| object.attributes.len()).sum();
    account.restored.extend((groups > 0).then(|| {
        format!(
            "{}, {} and {}",
            text::counted(whole, "whole dataset"),
            text::counted(groups, "group"),
            text::counted(attributes, "attribute")
        )
    }));
    let partial = surveys.clone().filter(|it| hit.contains(path(it)) && !it.kept.is_empty());
    let partial = text::some_of(partial.map(path), 4);
    account.restored.extend((!partial.is_empty()).then(|| format!("the rest of {partial}")));
    let paths = text::some_of(surveys.filter(|it| it.is_rechunked).map(path), 4);
    let rechunked = || format!("chunks for {paths}, so that lost values take no room");
    account.inferred.extend((!paths.is_empty()).then(rechunked));
}
