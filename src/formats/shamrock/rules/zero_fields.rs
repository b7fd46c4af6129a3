//! A field that is zero throughout some patches and nowhere else.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::shamrock::codes;
use crate::values::Piece;
use crate::{ArrayId, Finding, Findings, Layout, Severity, text};

/// Fewer zeros than this, or fewer other values, say nothing.
const FEWEST_VALUES: u64 = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct ZeroFields {
    /// By field and payload, the number of values in pieces that are all zeros.
    zero_values: BTreeMap<(ArrayId, usize), u64>,
    /// By field, how many values were seen, and how many of them are zeros.
    totals: BTreeMap<ArrayId, (u64, u64)>,
}

impl ZeroFields {
    pub fn inspect(&mut self, piece: &Piece) {
        if !piece.array.element.number().is_some_and(|number| number.is_float()) {
            return;
        }
        self.count(piece.array_id, (piece.stats.count as u64, piece.stats.zeros as u64));
        if piece.stats.zeros == piece.stats.count {
            *self.zero_values.entry((piece.array_id, piece.block_position)).or_default() +=
                piece.stats.zeros as u64;
        }
    }

    pub fn merge(&mut self, next: ZeroFields) {
        next.zero_values
            .into_iter()
            .for_each(|(key, count)| *self.zero_values.entry(key).or_default() += count);
        next.totals.into_iter().for_each(|(field, counts)| self.count(field, counts));
    }

    fn count(&mut self, field: ArrayId, (values, zeros): (u64, u64)) {
        let totals = self.totals.entry(field).or_default();
        *totals = (totals.0 + values, totals.1 + zeros);
    }

    pub fn conclude(&self, layout: &Layout, findings: &mut Findings) {
        let mut fields_by_patches: BTreeMap<BTreeSet<usize>, Vec<ArrayId>> = BTreeMap::new();
        for (id, entries) in &self.zero_values.iter().chunk_by(|((id, _), _)| *id) {
            let array = &layout.arrays[id];
            let whole = entries.filter(|&(&(_, at), &count)| count == array.block(at).elements());
            let (patches, counts): (BTreeSet<usize>, Vec<u64>) =
                whole.map(|(&(_, at), &count)| (at, count)).unzip();
            let zeros: u64 = counts.into_iter().sum();
            let reported = findings.list().iter().any(|finding| {
                finding.severity > Severity::Note
                    && finding.arrays == [array.path.clone()]
                    && finding.range.is_some_and(|range| {
                        patches.iter().all(|&at| range.covers(array.block_bytes(at)))
                    })
            });
            let (values, all_zeros) = self.totals[&id];
            if zeros == all_zeros && zeros.min(values - zeros) >= FEWEST_VALUES && !reported {
                fields_by_patches.entry(patches).or_default().push(id);
            }
        }
        for (patches, ids) in fields_by_patches {
            let arrays = || ids.iter().map(|&id| &layout.arrays[id]);
            let first = &layout.arrays[ids[0]];
            let message = format!(
                "{} {} zero throughout {}, and nowhere else",
                text::some_of(arrays().map(|array| &array.path), 6),
                if ids.len() == 1 { "is" } else { "are" },
                text::some_of(patches.iter().map(|&at| first.block_name(&first.block(at))), 4),
            );
            let spots = patches
                .iter()
                .flat_map(|&at| arrays().map(move |array| array.block_bytes(at)))
                .collect_vec();
            let finding = Finding::new(&codes::ZERO_FIELD, spots[0], message).at_spots(spots);
            let finding = finding.losing("perhaps those values");
            findings.push(finding.hitting(arrays().map(|array| &array.path)));
        }
    }
}
