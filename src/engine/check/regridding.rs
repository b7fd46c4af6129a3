//! What a run that refines and coarsens its mesh may lose from one checkpoint to the next.

use std::collections::HashSet;

use dumpview_formats::{ArrayId, Layout, Mesh};

/// The mesh of the previous checkpoint, if this one has other boxes.
pub struct Regridding<'a> {
    before: &'a Mesh,
    /// The variables of that mesh which were on every box, and are now on none.
    lost_variables: HashSet<usize>,
}

impl<'a> Regridding<'a> {
    pub fn between(previous: &'a Layout, current: &Layout) -> Option<Self> {
        let before = previous.parsed.mesh()?;
        let now = current.parsed.mesh().filter(|now| now.boxes != before.boxes)?;
        let kept: HashSet<_> = now.variables.iter().flat_map(|it| &it.components).collect();
        let mut boxes_with = vec![0; before.variables.len()];
        for held in &before.arrays {
            boxes_with[held.variable] += held.boxes.len();
        }
        let is_lost = |&variable: &usize| {
            !now.boxes.is_empty()
                && boxes_with[variable] >= before.boxes.len()
                && before.variables[variable].components.iter().any(|name| !kept.contains(name))
        };
        let lost_variables = (0..before.variables.len()).filter(is_lost).collect();
        Some(Regridding { before, lost_variables })
    }

    /// Whether an array of the previous checkpoint may have gone with its boxes, or with the group
    /// of its level.
    pub fn explains_absence(&self, id: ArrayId, is_group_gone: bool) -> bool {
        let held = self.before.array(id);
        held.map_or(is_group_gone, |held| !self.lost_variables.contains(&held.variable))
    }
}
