//! What identifies the objects of a dump, however its patches were dealt out.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::dump::Dump;
use crate::{Arrangement, RowKey, RowSet};

pub fn of(dump: &Dump) -> Arrangement {
    let Some(first) = dump.arrays.first() else { return Arrangement::default() };
    let mut keys = Vec::from_iter(dump.id_field().map(|ids| ("part_id".into(), RowKey::Id(ids))));
    // The first field is the position; on a grid, a block's integer corner, which never moves.
    let name = dump.fields.0[0].name.clone();
    keys.push((name.clone(), RowKey::Unchanged(0)));
    if name == "cell_min" && first.element.number().is_some_and(|number| !number.is_float()) {
        keys.push((name, RowKey::Id(0)));
    }
    keys.extend(patches(dump).map(|blocks| ("patch extent".into(), RowKey::PlaceInBlock(blocks))));
    let (row_noun, arrays) = (dump.object_noun().into(), (0..dump.arrays.len()).collect());
    let objects = RowSet { name: "patches".into(), row_noun, arrays, keys };
    Arrangement { row_sets: vec![objects], ..Arrangement::default() }
}

/// A patch's id depends on the history of splits and merges; its extent does not.
fn patches(dump: &Dump) -> Option<Vec<(u64, u64)>> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let digests: HashMap<u64, u64> = (dump.list.as_ref()?.patches.iter())
        .map(|patch| (patch.id, hasher.hash_one((patch.extent().min, patch.extent().max))))
        .collect();
    dump.payloads
        .iter()
        .map(|payload| Some((*digests.get(&payload.id)?, payload.objects)))
        .collect()
}
