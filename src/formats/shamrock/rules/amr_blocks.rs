//! Godunov's blocks have a volume, and together they fill the box.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::positions::{Fault, Positions};
use crate::shamrock::codes;
use crate::shamrock::dump::Dump;
use crate::shamrock::sim_box::Bounds;
use crate::values::{Breaches, Piece};
use crate::{ArrayId, Finding, Findings, Layout, text};

/// The main field of an AMR dump.
pub const LOWER_CORNERS: ArrayId = 0;

#[derive(Serialize, Deserialize)]
pub struct AmrBlocks {
    cell_max: ArrayId,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Volumes {
    by_patch: BTreeMap<usize, u128>,
    blocks: u64,
}

impl Volumes {
    fn add(&mut self, patch: usize, volume: u128) {
        let sum = self.by_patch.entry(patch).or_default();
        *sum = sum.saturating_add(volume);
    }

    pub fn merge(&mut self, next: Volumes) {
        self.blocks += next.blocks;
        next.by_patch.into_iter().for_each(|(patch, volume)| self.add(patch, volume));
    }
}

impl AmrBlocks {
    pub fn of(dump: &Dump) -> Option<Self> {
        let cell_max = dump.fields.position("cell_max")?;
        let is_corner =
            |id: ArrayId| dump.arrays[id].row_len() == 3 && !dump.fields.0[id].number.is_float();
        (cell_max != 0 && is_corner(0) && is_corner(cell_max)).then_some(AmrBlocks { cell_max })
    }

    pub fn inspect(
        &self,
        piece: &Piece,
        positions: &Positions,
        found: &mut Breaches<Fault>,
        volumes: &mut Volumes,
    ) {
        if piece.array_id != self.cell_max {
            return;
        }
        let rows = piece.values.len() / 3;
        let Some(lower) = piece
            .reader
            .rows(LOWER_CORNERS, piece.first_row()..piece.first_row() + rows as u64)
            .complete()
        else {
            return;
        };
        let lower = lower.integers();
        let side = |at: usize| piece.values.integer(at) - i128::from(lower[at] as i64);
        let mut sum = 0u128;
        for row in 0..rows {
            let mut volume = 1u128;
            for at in 3 * row..3 * row + 3 {
                if side(at) <= 0 {
                    found.flag(Fault::NoVolume, piece, at);
                }
                volume = volume.saturating_mul(side(at).max(0) as u128);
            }
            sum = sum.saturating_add(volume);
        }
        volumes.add(piece.block_position, sum);
        volumes.blocks += rows as u64;
        // The upper corner is excluded from a block, so it may lie on its patch's upper bound.
        positions.flag_outside(piece, 1.0, |at| at >= lower.len() || side(at) <= 0, found);
    }

    pub fn conclude(
        &self,
        volumes: &Volumes,
        positions: &Positions,
        layout: &Layout,
        findings: &Findings,
    ) -> Option<Finding> {
        let volume_of = |[low, high]: &Bounds| {
            (0..3).fold(1u128, |all, axis| all.saturating_mul((high[axis] - low[axis]) as u128))
        };
        let (lower, upper) = (&layout.arrays[0], &layout.arrays[self.cell_max]);
        let (found, expected) = (
            volumes.by_patch.values().copied().fold(0, u128::saturating_add),
            volume_of(&positions.domain),
        );
        let explained = volumes.blocks != upper.rows()
            || [&codes::AMR_BLOCKS, &codes::PATCH_LIST, &codes::TRUNCATED, &crate::codes::LOSSY]
                .iter()
                .any(|code| findings.has(code));
        if found == expected || explained {
            return None;
        }
        let is_off = |at: &usize| {
            volumes.by_patch.get(at).copied().unwrap_or(0) != volume_of(&positions.patches[*at])
        };
        let patches: Vec<usize> = (0..positions.patches.len()).filter(is_off).collect();
        let message = format!(
            "the blocks cover a volume of {} instead of the box's {}; they do not fill {}",
            text::count(found),
            text::count(expected),
            text::numbered("patch", patches.iter().map(|&at| upper.block(at).id))
        );
        let spots = patches.iter().map(|&at| lower.block_bytes(at).hull(upper.block_bytes(at)));
        let first = spots.clone().next().unwrap_or(lower.block_bytes(0));
        Some(
            Finding::new(&codes::AMR_BLOCKS, first, message)
                .at_spots(spots)
                .hitting([&lower.path, &upper.path]),
        )
    }
}
