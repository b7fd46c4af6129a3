//! openPMD particles: their ids are unique, and each lies within its patch.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::codes;
use super::{Component, Data, Series, Species};
use crate::values::{Breaches, IdSet, Piece, Reader, Rules, SeenIds};
use crate::{Array, ArrayId, Findings, Layout};

/// How far outside its patch a particle may be, relative to the patch's largest coordinate.
/// Positions are often single precision.
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ParticleRule {
    ids: Vec<ArrayId>,
    /// By the array of a position component.
    axes: BTreeMap<ArrayId, Axis>,
}

/// A coordinate in metres is `scale` times the array, plus `shift`, plus `partner` times its scale.
#[derive(Clone, Serialize, Deserialize)]
struct Axis {
    scale: f64,
    shift: f64,
    partner: Option<(ArrayId, f64)>,
    /// The rows of each patch that has any and the coordinates allowed there, by row.
    patches: Vec<(Range<u64>, Range<f64>)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    ids: SeenIds,
    outside: Breaches<()>,
}

impl ParticleRule {
    pub fn new(series: &Series, reader: &Reader) -> Self {
        let mut rule = ParticleRule::default();
        for species in series.iterations.iter().flat_map(|iteration| &iteration.species) {
            rule.ids.extend(species.record("id").and_then(|id| column(id.component("")?, reader)));
            rule.add_axes(species, reader);
        }
        rule.ids.sort_unstable();
        rule
    }

    fn add_axes(&mut self, species: &Species, reader: &Reader) -> Option<()> {
        let table = species.patches.as_ref().filter(|table| table.is_consistent)?;
        let patches = table.read(reader)?;
        let patches = patches
            .iter()
            .filter(|patch| !patch.rows.is_empty())
            .sorted_by_key(|patch| patch.rows.start)
            .collect_vec();
        for (position, name) in table.axes.iter().enumerate() {
            let parts = ["position", "positionOffset"]
                .map(|record| species.record(record)?.component(name));
            let (mut shift, mut arrays) = (0.0, Vec::new());
            for part in parts.into_iter().flatten() {
                match &part.data {
                    Data::Constant(value) => shift += value.as_f64()? * part.unit_si,
                    Data::Array(_) => arrays.push((column(part, reader)?, part.unit_si)),
                }
            }
            let allowed = patches
                .iter()
                .map(|patch| Some((patch.rows.clone(), widened(patch.bounds.get(position)?))));
            if let (Some(&(id, scale)), Some(_)) = (arrays.first(), parts[0]) {
                let (partner, patches) = (arrays.get(1).copied(), allowed.collect::<Option<_>>()?);
                self.axes.insert(id, Axis { scale, shift, partner, patches });
            }
        }
        Some(())
    }
}

/// The array of a component that has one number per particle.
fn column(component: &Component, reader: &Reader) -> Option<ArrayId> {
    component.array().filter(|&id| {
        reader.arrays[id].row_len() == 1 && reader.arrays[id].element.number().is_some()
    })
}

fn widened(bounds: &Range<f64>) -> Range<f64> {
    let slack = TOLERANCE * bounds.start.abs().max(bounds.end.abs());
    bounds.start - slack..bounds.end + slack
}

impl Axis {
    fn inspect(&self, piece: &Piece, outside: &mut Breaches<()>) -> Option<()> {
        let rows = piece.first_row()..piece.first_row() + piece.values.len() as u64;
        let (added, added_scale) = match self.partner {
            Some((id, scale)) => (piece.reader.rows(id, rows.clone()).complete()?.floats(), scale),
            None => (Vec::new(), 0.0),
        };
        let first = self.patches.partition_point(|(held, _)| held.end <= rows.start);
        for (held, allowed) in
            self.patches[first..].iter().take_while(|(held, _)| held.start < rows.end)
        {
            // NaN is neither, and has a finding of its own.
            let is_outside = |value: f64, added: f64| {
                let metres = value * self.scale + self.shift + added * added_scale;
                metres.is_finite() && (metres < allowed.start || metres > allowed.end)
            };
            let is_settled = |(least, most)| !is_outside(least, 0.0) && !is_outside(most, 0.0);
            if self.partner.is_none() && piece.stats.bounds().is_none_or(is_settled) {
                continue;
            }
            for position in (held.start.max(rows.start)..held.end.min(rows.end))
                .map(|row| (row - rows.start) as usize)
            {
                if is_outside(
                    piece.values.float(position),
                    added.get(position).copied().unwrap_or(0.0),
                ) {
                    outside.flag((), piece, position);
                }
            }
        }
        Some(())
    }
}

impl Rules for ParticleRule {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        if self.ids.binary_search(&piece.array_id).is_ok() {
            seen.ids.inspect(piece);
        }
        if let Some(axis) = self.axes.get(&piece.array_id) {
            axis.inspect(piece, &mut seen.outside);
        }
    }

    fn consulted(&self, _: &[Array]) -> Vec<ArrayId> {
        self.axes.values().filter_map(|axis| Some(axis.partner?.0)).collect()
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.ids.merge(next.ids);
        total.outside.merge(next.outside);
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        Seen { outside: seen.outside.clone(), ..Seen::default() }
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        for ((), id, offenders) in total.outside.iter() {
            findings.extend(offenders.finding(
                &codes::OUTSIDE_PATCH,
                layout,
                id,
                "outside the particle's patch",
            ));
        }
        for seen in self.ids.iter().dedup().filter_map(|&id| total.ids.column(id)) {
            // Ids that are lost or unwritten have their own finding.
            if layout.arrays[seen.array].elements() == seen.count.into() {
                let code = &codes::REPEATED_ID;
                findings.expect_unique(IdSet { code, columns: vec![seen], spans_parts: false });
            }
        }
    }
}
