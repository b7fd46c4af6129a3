//! The count, mass, momentum and energy of the gas.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::shamrock::dump::Dump;
use crate::shamrock::solver::Model;
use crate::values::{Piece, Scalar, Unaligned, vectorised};
use crate::{ArrayId, Findings, Layout, Total, with_values};

const CELLS_PER_BLOCK: u64 = 8;
/// A multiple of 3, so that each lane keeps to one component of a vector.
const LANES: usize = 24;

#[derive(Serialize, Deserialize)]
pub struct Totals {
    weights: Weights,
    /// What is known without the values.
    known: Vec<Total>,
    terms: Vec<(ArrayId, Term)>,
}

#[derive(Serialize, Deserialize)]
enum Weights {
    /// Each value counts for the mass of a particle.
    Mass(f64),
    /// Each counts for the volume of its cell, by the corners of its block and their unit.
    Volume([ArrayId; 2], f64),
}

#[derive(Serialize, Deserialize)]
enum Term {
    /// The sum has this name.
    Scalar(String),
    Momentum,
    /// It gives the momentum and the kinetic energy.
    Velocity,
}

/// The weighted sums of the arrays.
#[derive(Default, Serialize, Deserialize)]
pub struct Sums(BTreeMap<ArrayId, Sum>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Sum {
    values: u64,
    /// Of every third value.
    thirds: [f64; 3],
    squares: f64,
}

impl Sums {
    pub fn merge(&mut self, next: Sums) {
        next.0.into_iter().for_each(|(id, sum)| self.add(id, sum, 1.0));
    }

    fn add(&mut self, id: ArrayId, more: Sum, weight: f64) {
        let sum = self.0.entry(id).or_default();
        sum.values += more.values;
        sum.squares += weight * more.squares;
        sum.thirds.iter_mut().zip(more.thirds).for_each(|(sum, more)| *sum += weight * more);
    }
}

impl Totals {
    pub fn of(dump: &Dump) -> Option<Self> {
        let field = |name: &str, row_len: u64| {
            let fits =
                |&id: &ArrayId| dump.arrays.get(id).is_some_and(|it| it.row_len() == row_len);
            dump.fields.position(name).filter(fits)
        };
        let scalar = |name: &str| Term::Scalar(name.into());
        let (config, objects) = (&dump.solver.config, dump.arrays.first()?.rows() as f64);
        let (weights, known, terms) = match dump.solver.model? {
            Model::Sph | Model::Gsph => {
                let mass = config["gpart_mass"].as_f64().filter(|&mass| mass > 0.0);
                let mut known = vec![Total::new("count", objects)];
                known.extend(mass.map(|mass| Total::new("mass", mass * objects)));
                let sinks = dump.sinks.iter().map(|sink| sink.mass).reduce(|sum, more| sum + more);
                known.extend(sinks.map(|mass| Total::new("sink_mass", mass)));
                let heat = field("uint", 1).filter(|_| dump.solver.uses_internal_energy());
                let terms =
                    vec![(field("vxyz", 3), Term::Velocity), (heat, scalar("thermal_energy"))];
                (Weights::Mass(mass.unwrap_or(f64::NAN)), known, terms)
            }
            Model::Godunov => {
                let corners = [field("cell_min", 3)?, field("cell_max", 3)?];
                let unit = config["grid_coord_to_pos_fact"].as_f64().unwrap_or(f64::NAN);
                let terms = vec![
                    (field("rho", CELLS_PER_BLOCK), scalar("mass")),
                    (field("rhovel", 3 * CELLS_PER_BLOCK), Term::Momentum),
                    (field("rhoetot", CELLS_PER_BLOCK), scalar("energy")),
                    (dump.fields.position("rho_dust"), scalar("dust_mass")),
                ];
                let count = Total::new("count", objects * CELLS_PER_BLOCK as f64);
                (Weights::Volume(corners, unit), vec![count], terms)
            }
        };
        let terms = terms.into_iter().filter_map(|(id, term)| Some((id?, term))).collect();
        Some(Totals { weights, known, terms })
    }

    pub fn consulted(&self) -> Vec<ArrayId> {
        match self.weights {
            Weights::Mass(_) => Vec::new(),
            Weights::Volume(corners, _) => corners.into(),
        }
    }

    pub fn inspect(&self, piece: &Piece, sums: &mut Sums) -> Option<()> {
        self.terms.iter().find(|(id, _)| *id == piece.array_id)?;
        let (corners, unit) = match self.weights {
            Weights::Mass(mass) => {
                sums.add(piece.array_id, with_values!(piece.values, slice => sum_of(slice)), mass);
                return Some(());
            }
            Weights::Volume(corners, unit) => (corners, unit),
        };
        let row_len = piece.array.row_len() as usize;
        let rows = piece.first_row()..piece.first_row() + (piece.values.len() / row_len) as u64;
        let [low, high] = corners.map(|id| piece.reader.rows(id, rows.clone()).complete());
        let (low, high) = (low?.floats(), high?.floats());
        let mut sum = Sum::default();
        with_values!(piece.values, slice => {
            for (row, values) in slice.chunks_exact(row_len).enumerate() {
                let volume: f64 = (3 * row..3 * row + 3).map(|at| high[at] - low[at]).product();
                for (at, value) in values.iter().enumerate() {
                    sum.thirds[at % 3] += volume * value.get().to_f64();
                }
                sum.values += row_len as u64;
            }
        });
        sums.add(piece.array_id, sum, unit.powi(3) / CELLS_PER_BLOCK as f64);
        Some(())
    }

    pub fn conclude(&self, sums: &Sums, layout: &Layout, findings: &mut Findings) {
        let mut totals = self.known.clone();
        for (id, term) in &self.terms {
            // A sum over part of an array would pass for the whole.
            let is_whole = |sum: &&Sum| u128::from(sum.values) == layout.arrays[*id].elements();
            let Some(sum) = sums.0.get(id).filter(is_whole) else { continue };
            match term {
                Term::Scalar(name) => totals.push(Total::new(name, sum.thirds.iter().sum())),
                Term::Momentum => totals.extend(Total::momentum(sum.thirds)),
                Term::Velocity => {
                    totals.extend(Total::momentum(sum.thirds));
                    totals.push(Total::new("kinetic_energy", sum.squares / 2.0));
                }
            }
        }
        Total::with_energy(totals).for_each(|total| findings.add_total(total));
    }
}

fn sum_of<T: Scalar>(slice: &[Unaligned<T>]) -> Sum {
    let (rows, rest) = slice.as_chunks::<LANES>();
    let (mut sums, mut squares) = vectorised(
        #[inline(always)]
        || {
            let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
            for row in rows {
                for lane in 0..LANES {
                    let value = row[lane].get().to_f64();
                    sums[lane] += value;
                    squares[lane] += value * value;
                }
            }
            (sums, squares)
        },
    );
    for (lane, value) in rest.iter().map(|value| value.get().to_f64()).enumerate() {
        sums[lane] += value;
        squares[lane] += value * value;
    }
    let thirds = [0, 1, 2].map(|first| sums[first..].iter().step_by(3).sum());
    Sum { values: slice.len() as u64, thirds, squares: squares.iter().sum() }
}
