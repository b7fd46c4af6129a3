//! Ids that no two particles of a checkpoint share.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::hdf5::codes;
use crate::values::{Breaches, IdColumn, IdSet, Piece, Rules, SeenIds};
use crate::{ArrayId, Findings, Layout, text};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UniqueIds(BTreeSet<ArrayId>);

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    ids: SeenIds,
    zeros: Breaches<()>,
}

impl UniqueIds {
    /// No id occurs twice in these columns of integers, nor in those of the other parts.
    pub fn add(&mut self, columns: impl IntoIterator<Item = ArrayId>) {
        self.0.extend(columns);
    }
}

impl Rules for UniqueIds {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        if !self.0.contains(&piece.array_id) {
            return;
        }
        seen.ids.inspect(piece);
        if piece.stats.zeros > 0 {
            seen.zeros.flag_where((), piece, |_, id| id == 0.0);
        }
    }

    fn merge(&self, total: &mut Self::State, next: Self::State) {
        total.ids.merge(next.ids);
        total.zeros.merge(next.zeros);
    }

    fn breaches(&self, seen: &Self::State) -> Self::State {
        Seen { zeros: seen.zeros.clone(), ..Seen::default() }
    }

    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings) {
        // Many codes count from 0, but more than one such id is a loss whose place is known.
        let zeroed = total.zeros.iter().filter(|(.., zeros)| zeros.count() > 1).collect_vec();
        for &((), id, zeros) in &zeroed {
            let finding = zeros.finding(&codes::SAME_ID, layout, id, "the same id");
            let lost = format!("the ids of {}", text::counted(zeros.count(), "particle"));
            findings.extend(finding.map(|finding| finding.losing(lost)));
        }
        // Ids that are lost or unwritten have their own finding.
        let is_whole = |seen: &IdColumn| layout.arrays[seen.array].elements() == seen.count.into();
        if zeroed.is_empty() {
            let columns = self.0.iter().filter_map(|&id| total.ids.column(id)).filter(is_whole);
            let columns = columns.collect();
            findings.expect_unique(IdSet { code: &codes::SAME_ID, columns, spans_parts: true });
        }
    }
}
