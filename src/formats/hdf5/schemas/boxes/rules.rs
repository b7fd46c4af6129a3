//! The rules on the values of a mesh. They hold for a box's own cells, unless finer boxes cover it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::codes::EXTREMES;
use crate::codes::{INFINITY, NAN};
use crate::hdf5::codes::NOT_POSITIVE;
use crate::values::{Breaches, Piece, Rules, Scalar};
use crate::{
    ArrayId, BoxValues, Finding, Findings, Geometry, Layout, Mesh, MeshArray, MeshBox, Severity,
    Total, Triple, ravel, text, with_values,
};

/// What holds for the values of one variable.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Claims {
    /// Whether the code restarts from it, which makes NaN and infinity errors.
    pub is_restart_state: bool,
    /// The components that are above zero.
    pub positive: Vec<u64>,
    pub extremes: Option<Extremes>,
    /// The component whose integral is the mass.
    pub density: Option<u64>,
}

/// The least and the greatest value, as the file states them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extremes {
    pub least: f64,
    pub greatest: f64,
    /// Whether they are those of this file, and not of all parts together.
    pub are_here: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MeshRules {
    mesh: Option<Arc<Mesh>>,
    /// One for each variable.
    claims: Vec<Claims>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Breach {
    Nan,
    Infinite,
    NotPositive,
    BeyondExtremes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    breaches: Breaches<Breach>,
    /// Only of the arrays with stated extremes or a density.
    sums: BTreeMap<ArrayId, Sums>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sums {
    values: u128,
    has_non_finite: bool,
    reaches_least: bool,
    reaches_greatest: bool,
    mass: f64,
}

/// Neighbours along x among a box's own cells.
struct Line {
    /// The first of the cells.
    cell: Triple,
    /// The positions of their values in the piece.
    within_piece: Range<usize>,
}

impl MeshRules {
    pub fn new(mesh: Arc<Mesh>, claims: Vec<Claims>) -> Self {
        MeshRules { mesh: Some(mesh), claims }
    }
}

impl Sums {
    fn add(&mut self, next: Sums) {
        self.values += next.values;
        self.has_non_finite |= next.has_non_finite;
        self.reaches_least |= next.reaches_least;
        self.reaches_greatest |= next.reaches_greatest;
        self.mass += next.mass;
    }
}

/// Visits the cells of a piece that the rules hold for, in the components that are wanted.
fn for_each_line(
    mesh: &Mesh,
    held: &MeshArray,
    piece: &Piece,
    is_wanted: impl Fn(u64) -> bool,
    mut visit: impl FnMut(&BoxValues, Line),
) {
    let region = &piece.block.region;
    let shape = &piece.array.shape;
    // So many elements of the block follow each other in the array too.
    let first_whole_axis = (0..shape.len()).rfind(|&axis| region.extent[axis] != shape[axis]);
    let run = crate::volume(&region.extent[first_whole_axis.unwrap_or(0)..]);
    let mut done = 0;
    while done < piece.values.len() as u64 {
        let in_block = piece.first + done;
        let start = ravel(&region.index_at(in_block), shape);
        let Some(values) = mesh.values_holding(held, start) else { return };
        let count = (run - in_block % run).min(piece.values.len() as u64 - done);
        let end = start.saturating_add(count).min(values.positions().end);
        let mut element = start;
        let is_wanted = is_wanted(values.component) && !mesh.boxes[values.position].is_refined;
        while is_wanted && element < end {
            let [x, y, z] = values.indices_at(element);
            let on_line = (values.stored[0] - x).min(end - element);
            let own =
                x.max(values.before[0])..(x + on_line).min(values.before[0] + values.cells[0]);
            if let Some(cell) = values.own_cell([own.start, y, z]).filter(|_| !own.is_empty()) {
                let first = (done + (element - start) + (own.start - x)) as usize;
                visit(
                    &values,
                    Line { cell, within_piece: first..first + (own.end - own.start) as usize },
                );
            }
            element += on_line;
        }
        done += end - start;
    }
}

/// The factor that a cell's extent along one axis contributes to its volume.
fn measure(mesh: &Mesh, of: &MeshBox, axis: usize, cell: u64) -> f64 {
    let [low, high] = [cell, cell + 1].map(|edge| mesh.edge(of, axis, edge));
    match (mesh.geometry, axis) {
        _ if of.bounds.size(axis) == 0.0 => 1.0,
        (Geometry::Polar | Geometry::Cylindrical, 0) => (high * high - low * low) / 2.0,
        (Geometry::Spherical, 0) => (high.powi(3) - low.powi(3)) / 3.0,
        (Geometry::Spherical, 1) => low.cos() - high.cos(),
        _ => high - low,
    }
}

fn mass_in(mesh: &Mesh, held: &MeshArray, piece: &Piece, density: u64) -> f64 {
    let mut mass = 0.0;
    for_each_line(
        mesh,
        held,
        piece,
        |component| component == density,
        |values, line| {
            let own = &mesh.boxes[values.position];
            let [x, y, z] = line.cell;
            let are_equal = mesh.geometry == Geometry::Cartesian && own.edges.is_none();
            let along_x = with_values!(piece.values, slice => {
                let densities = slice[line.within_piece].iter().map(|value| value.get().to_f64());
                match are_equal {
                    true => densities.sum::<f64>() * measure(mesh, own, 0, x),
                    false => densities.zip(x..).map(|(rho, x)| rho * measure(mesh, own, 0, x)).sum(),
                }
            });
            mass += along_x * measure(mesh, own, 1, y) * measure(mesh, own, 2, z);
        },
    );
    mass
}

impl Rules for MeshRules {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        let Some(mesh) = self.mesh.as_deref() else { return };
        let Some(held) = mesh.array(piece.array_id) else { return };
        let claims = &self.claims[held.variable];
        let (least, greatest) = piece.stats.bounds().unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        let mut flag = |breach, is_wanted: &dyn Fn(u64) -> bool, offends: &dyn Fn(f64) -> bool| {
            for_each_line(mesh, held, piece, is_wanted, |_, line| {
                for at in line.within_piece.filter(|&at| offends(piece.values.float(at))) {
                    seen.breaches.flag(breach, piece, at);
                }
            });
        };
        if claims.is_restart_state && held.margins[0] != [0; 3] && !piece.stats.all_finite() {
            flag(Breach::Nan, &|_| true, &f64::is_nan);
            flag(Breach::Infinite, &|_| true, &f64::is_infinite);
        }
        let is_not_positive = |value: f64| value.is_finite() && value <= 0.0;
        if !claims.positive.is_empty() && least <= 0.0 {
            flag(Breach::NotPositive, &|part| claims.positive.contains(&part), &is_not_positive);
        }
        if let Some(stated) = claims.extremes
            && (least < stated.least || greatest > stated.greatest)
        {
            let is_beyond = |value: f64| {
                let is_reported = !claims.positive.is_empty() && is_not_positive(value);
                value.is_finite()
                    && !is_reported
                    && !(stated.least..=stated.greatest).contains(&value)
            };
            flag(Breach::BeyondExtremes, &|_| true, &is_beyond);
        }
        if claims.extremes.is_some() || claims.density.is_some() {
            seen.sums.entry(piece.array_id).or_default().add(Sums {
                values: piece.stats.count,
                has_non_finite: !piece.stats.all_finite(),
                reaches_least: claims.extremes.is_some_and(|stated| least <= stated.least),
                reaches_greatest: claims.extremes.is_some_and(|stated| greatest >= stated.greatest),
                mass: claims.density.map_or(0.0, |density| mass_in(mesh, held, piece, density)),
            });
        }
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.breaches.merge(next.breaches);
        for (id, sums) in next.sums {
            total.sums.entry(id).or_default().add(sums);
        }
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        Seen { breaches: seen.breaches.clone(), sums: BTreeMap::new() }
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        let Some(mesh) = self.mesh.as_deref() else { return };
        let claims_of = |id| mesh.array(id).map(|held| &self.claims[held.variable]);
        for (breach, id, offenders) in total.breaches.iter() {
            let finding = |code, fault: &str| offenders.finding(code, layout, id, fault);
            let error = |finding: Finding| finding.severity(Severity::Error);
            findings.extend(match breach {
                Breach::Nan => finding(&NAN, "NaN outside the ghost cells").map(error),
                Breach::Infinite => {
                    finding(&INFINITY, "infinite outside the ghost cells").map(error)
                }
                Breach::NotPositive => finding(&NOT_POSITIVE, "not positive"),
                Breach::BeyondExtremes => claims_of(id).and_then(|claims| {
                    let stated = claims.extremes?;
                    let [least, greatest] = [stated.least, stated.greatest].map(text::short_float);
                    finding(&EXTREMES, &format!("outside the stored range, {least} to {greatest}"))
                }),
            });
        }
        for (&id, sums) in &total.sums {
            let array = &layout.arrays[id];
            // What part of an array adds up to would pass for the whole.
            let Some(claims) = claims_of(id).filter(|_| sums.values == array.elements()) else {
                continue;
            };
            if claims.density.is_some() {
                findings.add_total(Total { name: "mass".into(), value: sums.mass });
            }
            let is_reported =
                sums.has_non_finite || total.breaches.iter().any(|(_, other, _)| other == id);
            let Some(stated) = claims.extremes.filter(|stated| stated.are_here && !is_reported)
            else {
                continue;
            };
            let ends = [
                ("minimum", stated.least, sums.reaches_least),
                ("maximum", stated.greatest, sums.reaches_greatest),
            ];
            if let Some((end, value, _)) = ends.into_iter().find(|(.., is_reached)| !is_reached) {
                let value = text::short_float(value);
                let message =
                    format!("no value of {} reaches its stored {end}, {value}", array.path);
                findings.push(Finding::nowhere(&EXTREMES, message).hitting([&array.path]));
            }
        }
    }
}
