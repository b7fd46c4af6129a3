//! Choosing the key by which rows are matched.

use std::mem::discriminant;

use dumpview_formats::{RowKey, RowSet};

use super::counts::Pair;
use super::keys::Keys;
use super::pool::Pool;
use crate::work::WorkError;

/// The key that a set of rows is matched by.
pub(super) struct Choice<'a> {
    pub name: &'a str,
    pub keys: [Keys<'a>; 2],
    /// Whether every row is at the same index in both files.
    pub is_in_order: bool,
    /// How many rows of each file have a key that can be read.
    pub known: [u64; 2],
}

impl<'a> Choice<'a> {
    /// The best key that both files have.
    pub fn of(pool: &Pool, sets: [&'a RowSet; 2]) -> Result<Option<Self>, WorkError> {
        for (name, key) in &sets[0].keys {
            let is_alike = |(other_name, other): &&(String, RowKey)| {
                other_name == name && discriminant(other) == discriminant(key)
            };
            let Some((_, other)) = sets[1].keys.iter().find(is_alike) else { continue };
            let usable =
                |side: usize, key| Keys::new(&pool.layouts[side].reader(), sets[side], key);
            let Some(keys) = usable(0, key).zip(usable(1, other)).map(<[Keys; 2]>::from) else {
                continue;
            };
            if is_same_division(key, other) {
                return Ok(Some(Choice {
                    name,
                    keys,
                    is_in_order: true,
                    known: keys.map(|keys| keys.rows),
                }));
            }
            let [a, b] =
                pool.for_both(|reader, side| keys[side].digests(reader, pool.control()))?;
            let is_same_set =
                a.of_set == b.of_set && [a.known, b.known] == keys.map(|keys| keys.rows);
            if is_same_set || !matches!(key, RowKey::Unchanged(_)) {
                let is_in_order = is_same_set && a == b;
                return Ok(Some(Choice { name, keys, is_in_order, known: [a.known, b.known] }));
            }
        }
        Ok(None)
    }

    /// How many words of a key can be other than 0.
    pub fn key_words(&self, pool: &Pool) -> usize {
        let is_one_number = |side: usize| match *self.keys[side].key {
            RowKey::Id(id) | RowKey::Unchanged(id) => pool.layouts[side].arrays[id].row_len() == 1,
            _ => false,
        };
        if is_one_number(0) && is_one_number(1) { 1 } else { 2 }
    }

    /// Whether matched rows are equal in a pair of arrays, because those are their ids.
    pub fn settles(&self, pair: &Pair) -> bool {
        let [a, b] = pair.arrays();
        let is_key =
            |side: usize| matches!(*self.keys[side].key, RowKey::Id(id) if id == pair.ids[side]);
        let is_whole_in_key = a.element.number().is_some_and(|number| number.fits_64_bits());
        is_key(0) && is_key(1) && a.element == b.element && a.row_len() == 1 && is_whole_in_key
    }
}

fn is_same_division(a: &RowKey, b: &RowKey) -> bool {
    match (a, b) {
        (RowKey::Cell(a), RowKey::Cell(b)) => a == b,
        (RowKey::PlaceInBlock(a), RowKey::PlaceInBlock(b)) => a == b,
        _ => false,
    }
}
