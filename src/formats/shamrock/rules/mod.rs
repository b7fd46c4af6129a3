//! The rules that need a dump's values.

mod amr_blocks;
mod physical;
mod positions;
mod totals;
mod zero_fields;

use serde::{Deserialize, Serialize};

use super::codes;
use super::dump::Dump;
use super::solver::Model;
use crate::values::{Breaches, IdSet, Piece, Rules, SeenIds};
use crate::{Array, ArrayId, Findings, Layout};
use amr_blocks::{AmrBlocks, Volumes};
use physical::Physical;
use positions::Positions;
use totals::{Sums, Totals};
use zero_fields::ZeroFields;

#[derive(Serialize, Deserialize)]
pub struct ValueRules {
    positions: Option<Positions>,
    amr_blocks: Option<AmrBlocks>,
    physical: Physical,
    ids: Option<ArrayId>,
    watch_zero_fields: bool,
    totals: Option<Totals>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    misplaced: Breaches<positions::Fault>,
    unphysical: Breaches<physical::Fault>,
    volumes: Volumes,
    zero_fields: ZeroFields,
    ids: SeenIds,
    sums: Sums,
}

impl ValueRules {
    pub fn of(dump: &Dump) -> Self {
        let positions = Positions::of(dump);
        let is_amr = positions.is_some() && dump.solver.model == Some(Model::Godunov);
        ValueRules {
            amr_blocks: is_amr.then(|| AmrBlocks::of(dump)).flatten(),
            positions,
            physical: Physical::of(dump),
            ids: dump.id_field(),
            watch_zero_fields: dump.solver.model.is_some(),
            totals: None,
        }
    }

    pub fn with_totals(dump: &Dump) -> Self {
        ValueRules { totals: Totals::of(dump), ..Self::of(dump) }
    }
}

impl Rules for ValueRules {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        if let Some(positions) = &self.positions {
            positions.inspect(piece, &mut seen.misplaced);
            if let Some(amr_blocks) = &self.amr_blocks {
                amr_blocks.inspect(piece, positions, &mut seen.misplaced, &mut seen.volumes);
            }
        }
        self.physical.inspect(piece, &mut seen.unphysical);
        if self.watch_zero_fields {
            seen.zero_fields.inspect(piece);
        }
        if self.ids == Some(piece.array_id) {
            seen.ids.inspect(piece);
        }
        if let Some(totals) = &self.totals {
            totals.inspect(piece, &mut seen.sums);
        }
    }

    fn consulted(&self, _: &[Array]) -> Vec<ArrayId> {
        let lower_corners = self.amr_blocks.as_ref().map(|_| amr_blocks::LOWER_CORNERS);
        let of_totals = self.totals.iter().flat_map(Totals::consulted);
        lower_corners.into_iter().chain(self.physical.sound_speeds()).chain(of_totals).collect()
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.misplaced.merge(next.misplaced);
        total.unphysical.merge(next.unphysical);
        total.volumes.merge(next.volumes);
        total.zero_fields.merge(next.zero_fields);
        total.ids.merge(next.ids);
        total.sums.merge(next.sums);
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        let (misplaced, unphysical) = (seen.misplaced.clone(), seen.unphysical.clone());
        Seen { misplaced, unphysical, ..Seen::default() }
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        if let Some(positions) = &self.positions {
            positions.conclude(&total.misplaced, layout, findings);
            if let Some(amr_blocks) = &self.amr_blocks {
                findings.extend(amr_blocks.conclude(&total.volumes, positions, layout, findings));
            }
        }
        physical::conclude(&total.unphysical, layout, findings);
        let columns = Vec::from_iter(self.ids.and_then(|id| total.ids.column(id)));
        findings.expect_unique(IdSet { code: &codes::REPEATED_ID, columns, spans_parts: false });
        total.zero_fields.conclude(layout, findings);
        if let Some(totals) = &self.totals {
            totals.conclude(&total.sums, layout, findings);
        }
    }
}
