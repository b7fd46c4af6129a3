//! What identifies the particles of an openPMD series, whichever ranks wrote them.

use itertools::Itertools;

use super::{Component, Series, Species};
use crate::{Arrangement, Array, ArrayId, RowKey, RowSet};

impl Series {
    /// `path_of` gives the path that an array has by the standard.
    pub(crate) fn arrangement_of(
        &self,
        arrays: &[Array],
        path_of: impl Fn(ArrayId) -> String,
    ) -> Arrangement {
        let all = || self.iterations.iter().flat_map(|iteration| &iteration.species);
        let patches = |species: &Species| format!("{}/particlePatches", species.path);
        Arrangement {
            row_sets: all().map(|species| particles(species, arrays, &path_of)).collect(),
            bookkeeping_groups: all()
                .filter(|species| species.patches.is_some())
                .map(patches)
                .collect(),
            ..Arrangement::default()
        }
    }
}

fn particles(species: &Species, arrays: &[Array], path_of: impl Fn(ArrayId) -> String) -> RowSet {
    // An array that several species link to follows the order of none of them.
    let own = format!("{}/", species.path.trim_end_matches('/'));
    let column = |component: &Component| {
        component.array().filter(|&id| {
            arrays[id].shape.first() == Some(&species.particles) && path_of(id).starts_with(&own)
        })
    };
    let first_of = |name: &str| species.record(name)?.components.iter().find_map(column);
    let keys = [
        ("id", first_of("id").map(RowKey::Id)),
        ("position", first_of("position").map(RowKey::Unchanged)),
    ];
    let components = species.records.iter().flat_map(|record| &record.components);
    RowSet {
        name: species.path.clone(),
        row_noun: "particle".into(),
        arrays: components.filter_map(column).unique().collect(),
        keys: keys.into_iter().filter_map(|(name, key)| Some((name.into(), key?))).collect(),
    }
}
