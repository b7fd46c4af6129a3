//! Each variable of each step as an array.

use foldhash::HashSet;
use itertools::Itertools;

use super::datatype::Datatype;
use super::output::Origin;
use super::step::{JOINED_AXIS, Step, Variable, VariableKind};
use crate::codec::{Filter, adios2};
use crate::{Array, Boxes, Dims, IndexBox, Storage, StoredBox};

/// Takes the variables out of the steps.
pub fn take_from(steps: &mut [Step]) -> (Vec<Array>, Vec<Origin>) {
    let count = steps.iter().map(|step| step.variables.len()).sum();
    let (mut arrays, mut origins) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (position, step) in steps.iter_mut().enumerate() {
        let mut variables = std::mem::take(&mut step.variables);
        variables.sort_by(|a, b| a.declared.name.cmp(&b.declared.name));
        let mut paths = HashSet::default();
        for mut variable in variables {
            let name = &*variable.declared.name;
            let mut path = format!("/{}/{}", step.number, name.strip_prefix('/').unwrap_or(name));
            // `a` and `/a` are two variables.
            while !paths.insert(path.clone()) {
                path.push('~');
            }
            arrays.push(array_of(path, &mut variable, step.is_damaged));
            let Variable { declared, contradiction, notes, .. } = variable;
            origins.push(Origin { step: position, declared, contradiction, notes });
        }
    }
    (arrays, origins)
}

fn array_of(path: String, variable: &mut Variable, may_lack_blocks: bool) -> Array {
    let (declared, mut stored) = (&variable.declared, std::mem::take(&mut variable.boxes));
    let shape = match declared.kind {
        VariableKind::GlobalArray | VariableKind::GlobalValue => declared.shape.clone(),
        VariableKind::JoinedArray => {
            let axis = declared.shape.iter().position(|&extent| extent == JOINED_AXIS);
            stack(&mut stored, declared.shape.clone(), axis.unwrap_or(0))
        }
        VariableKind::LocalArray | VariableKind::LocalValue => stack_local(&mut stored),
    };
    let mut filters = Vec::from_iter(variable.filter.take());
    let longest = stored.iter().map(|one| one.bytes.len()).max().unwrap_or(0);
    let element = declared.datatype.element(longest);
    if declared.datatype == Datatype::Text {
        stored.iter_mut().for_each(|one| one.filtered = one.bytes.len() != element.size());
        let is_padded = stored.iter().any(|one| one.filtered);
        filters = Vec::from_iter(is_padded.then(|| Filter::of_adios2(adios2::PADDING, "", &[])));
    }
    let boxes = Boxes::new(stored, filters);
    let boxes = if may_lack_blocks { boxes.incomplete() } else { boxes };
    Array::new(path, element, shape, Storage::Boxes(boxes.into()))
}

/// Blocks without a place are joined along their first axis. If their other axes differ, or they
/// have none, they are joined as plain lists.
fn stack_local(stored: &mut [StoredBox]) -> Dims {
    let row = stored.iter().map(|one| one.region.extent.get(1..)).all_equal_value().ok().flatten();
    let row = row.map(Dims::from_slice).unwrap_or_else(|| {
        stored.iter_mut().for_each(|one| one.region = IndexBox::whole(&[one.region.volume()]));
        Dims::new()
    });
    stack(stored, [0].into_iter().chain(row).collect(), 0)
}

/// Puts the blocks one after another along an axis, and gives the shape that they fill.
fn stack(stored: &mut [StoredBox], mut shape: Dims, axis: usize) -> Dims {
    shape[axis] = 0;
    for StoredBox { region, .. } in stored {
        region.start[axis] = shape[axis];
        shape[axis] = shape[axis].saturating_add(region.extent[axis]);
    }
    shape
}
