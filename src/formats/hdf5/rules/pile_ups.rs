//! Particles that pile up on one point, as those of a zeroed or overwritten share do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::EachValue;
use crate::hdf5::codes;
use crate::values::{Breaches, Offenders, Piece};
use crate::{Array, ArrayId, Finding, Layout, text};

/// So many particles in a row on one point are a pile. A few can coincide in a healthy run, where
/// they were spawned together or single precision cannot tell them apart.
const PILE: usize = 16;
/// One particle may well sit at the origin.
const PILE_AT_ORIGIN: usize = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PileUps(BTreeSet<ArrayId>);

impl PileUps {
    /// These arrays have a row of coordinates for each particle.
    pub fn add(&mut self, arrays: impl IntoIterator<Item = ArrayId>) {
        self.0.extend(arrays);
    }
}

/// Whether any of every `stride`-th row equals the next.
fn has_twins(rows: &[u8], row_size: usize, stride: usize) -> bool {
    rows.chunks(stride.max(2) * row_size).any(|run| {
        let Some((row, next)) = run.split_at_checked(row_size) else { return false };
        row.first_chunk::<4>() == next.first_chunk() && next.starts_with(row)
    })
}

/// Whether each row is in a pile.
fn piled(rows: &[u8], row_size: usize) -> Vec<bool> {
    let rows: Vec<_> = rows.chunks_exact(row_size).collect();
    let runs = rows.chunk_by(|row, next| row == next).flat_map(|run| {
        let is_origin = run[0].iter().all(|&byte| byte == 0);
        let least = if is_origin { PILE_AT_ORIGIN } else { PILE };
        std::iter::repeat_n(run.len() >= least, run.len())
    });
    runs.collect()
}

impl PileUps {
    fn search(piece: &Piece, seen: &mut Breaches<()>) -> Option<()> {
        let axes = Some(piece.array.row_len() as usize).filter(|axes| (2..=3).contains(axes))?;
        let columns = *piece.block.region.extent.get(1)? as usize;
        let size = piece.array.element.size() as usize;
        let row_size = columns * size;
        let has_origins = || {
            let is_zero = |pair: &[u8]| pair.iter().all(|&byte| byte == 0);
            piece.stats.zeros >= (PILE_AT_ORIGIN * columns) as u128
                && piece.bytes.windows(PILE_AT_ORIGIN * row_size).step_by(row_size).any(is_zero)
        };
        if !has_twins(piece.bytes, row_size, PILE - 1) && !has_origins() {
            return None;
        }
        // A chunk may hold only some of the coordinates.
        let is_piled = if columns == axes {
            piled(piece.bytes, row_size)
        } else {
            let rows = piece.first_row()..piece.first_row() + (piece.values.len() / columns) as u64;
            piled(&piece.reader.rows(piece.array_id, rows).complete()?.bytes, axes * size)
        };
        seen.flag_where((), piece, |at, value| {
            value.is_finite() && is_piled.get(at / columns) == Some(&true)
        });
        Some(())
    }
}

impl EachValue for PileUps {
    fn flag(&self, piece: &Piece, seen: &mut Breaches<()>) {
        if self.0.contains(&piece.array_id) {
            Self::search(piece, seen);
        }
    }

    fn consults(&self, arrays: &[Array]) -> Vec<ArrayId> {
        let has_split_rows = |array: &Array| {
            array.shape.len() > 2
                || array.chunks().is_some_and(|chunks| chunks.shape.get(1) < array.shape.get(1))
        };
        self.0.iter().copied().filter(|&id| has_split_rows(&arrays[id])).collect()
    }

    fn finding(&self, offenders: &Offenders, layout: &Layout, id: ArrayId) -> Option<Finding> {
        let fault = "those of particles piled up on one point";
        let particles = offenders.count().div_ceil(layout.arrays[id].row_len());
        let lost = format!("the positions of {}", text::counted(particles, "particle"));
        let finding = offenders.finding(&codes::PILED_UP, layout, id, fault)?;
        Some(if offenders.begin_with_zero() { finding.losing(lost) } else { finding })
    }
}
