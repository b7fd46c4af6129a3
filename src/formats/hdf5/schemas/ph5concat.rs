//! The partition keys that ph5concat adds: a column `NAME.seq` beside `NAME` never decreases.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::hdf5::codes;
use crate::values::{Breaches, Piece, Rules};
use crate::{Array, ArrayId, Findings, Layout};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyRule(BTreeSet<ArrayId>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seen(Breaches<()>);

impl KeyRule {
    pub fn new(arrays: &[Array]) -> Self {
        let is_column = |array: &Array| {
            array.shape.len() == 2
                && array.row_len() == 1
                && array.element.number().is_some_and(|n| !n.is_float())
        };
        let keys = arrays
            .iter()
            .enumerate()
            .filter(|(_, array)| array.path.ends_with(".seq") && is_column(array));
        let mut keys: BTreeSet<_> = keys.map(|(id, _)| id).collect();
        if !keys.is_empty() {
            let paths: HashSet<_> = arrays.iter().map(|array| array.path.as_str()).collect();
            keys.retain(|&id| {
                arrays[id].path.strip_suffix(".seq").is_some_and(|base| paths.contains(base))
            });
        }
        KeyRule(keys)
    }
}

impl Rules for KeyRule {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        if !self.0.contains(&piece.array_id) {
            return;
        }
        // Chunks come in file order, so the row before this piece is read rather than remembered.
        let row = piece.first_row();
        let before = piece.reader.rows(piece.array_id, row.saturating_sub(1)..row).complete();
        let mut previous =
            before.and_then(|slab| slab.integers().pop()).map_or(i64::MIN, |key| key as i64);
        for position in 0..piece.values.len() {
            let key = piece.values.integer(position) as i64;
            if key < previous {
                seen.0.flag((), piece, position);
            }
            previous = key;
        }
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        seen.clone()
    }

    fn consulted(&self, _: &[Array]) -> Vec<ArrayId> {
        self.0.iter().copied().collect()
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.0.merge(next.0);
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        for ((), id, offenders) in total.0.iter() {
            findings.extend(offenders.finding(
                &codes::KEY_SEQUENCE,
                layout,
                id,
                "less than the key before",
            ));
        }
    }
}
