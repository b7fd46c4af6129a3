//! Comparing the distributions with the moments: the only way to see that they were zeroed.
//!
//! Vlasiator computes `moments_v` from the very distributions that it stores, so in an ordinary
//! cell their mass equals that density to rounding. `moments` is a mean over the time step, and
//! boundary cells are set apart from their moments, so those are held to less.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Seen;
use super::agreement::FileAgreement;
use super::blocks::CellSums;
use super::flagged::Flagged;
use super::losses::Losses;
use super::stored;
use crate::vlsv::File;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::DENSITY;
use crate::vlsv::numbers::{Cursor, Numbers};
use crate::vlsv::vlasiator::FileKind;
use crate::vlsv::vlasiator::config::Config;
use crate::vlsv::vlasiator::grid::Grid;
use crate::vlsv::vlasiator::population::{BlockIndex, Population};
use crate::vlsv::vlasiator::restart::{MOMENTS, PRESSURES, variable};
use crate::{Layout, Severity, Source};

/// Values of `vg_boundarytype`.
const NOT_COMPUTED: f64 = 0.0;
const ORDINARY: f64 = 1.0;
const OUTFLOW: f64 = 3.0;

/// Some populations, and the variable that their distributions must add up to.
#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub is_restart: bool,
    /// Each population's position, and the factor that turns its sum into its share of `density`.
    /// The factor is NaN if it is unknown.
    terms: Vec<(usize, f64)>,
    pub density: Numbers,
    /// Whether `density` is that of the stored distributions, not of a moment before.
    pub is_current: bool,
    /// The variables whose first component is not zero in a cell with plasma.
    moments: Vec<Numbers>,
    pressures: Vec<Numbers>,
    ids: Numbers,
    boundary_types: Option<Numbers>,
    boundary_layers: Option<Numbers>,
    pub grid: Option<Grid>,
    periodic: [bool; 3],
}

/// How closely a cell's distribution follows its moments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ordinary,
    /// A boundary cell, or one that might be.
    Boundary,
    /// An outer outflow cell: it takes its neighbour's moments, but not its distribution.
    Stale,
    Unused,
}

/// A population whose distributions have all been summed.
pub struct Term<'a> {
    pub population: &'a Population,
    pub index: &'a BlockIndex,
    pub values: Numbers,
    pub sums: &'a CellSums,
    factor: f64,
}

/// A stored cell beside its moments.
pub struct Sample {
    pub cell: u64,
    pub row: u64,
    pub standing: Standing,
    /// The density that the file states, and the one that the distributions add up to.
    pub stated: f64,
    pub summed: f64,
    pub is_empty: bool,
}

impl Sample {
    /// The share of the stated density that the distributions lack; NaN if it is unknown.
    pub fn deficit(&self) -> f64 {
        if self.is_empty { 1.0 } else { 1.0 - self.summed / self.stated }
    }
}

impl Comparison {
    /// The comparisons that a file allows, given whose lists of cells are sound.
    pub fn plan(file: &File, matched: &[bool]) -> Vec<Self> {
        let (spatial, populations) = (&file.run.spatial, &file.run.populations);
        let Some(ids) = spatial.ids else { return Vec::new() };
        let find = |name: &str| {
            file.container.numbers(&variable(name)).filter(|v| v.rows == ids.rows && v.rows > 0)
        };
        let volume = |position: usize| populations[position].cell_volume.unwrap_or(f64::NAN);
        let comparison = |terms, density| Comparison {
            is_restart: file.kind == FileKind::Restart,
            terms,
            density,
            is_current: true,
            moments: vec![density],
            pressures: Vec::new(),
            ids,
            boundary_types: find("vg_boundarytype").or(find("Boundary_type")),
            boundary_layers: find("vg_boundarylayer").or(find("Boundary_layer")),
            grid: spatial.grid,
            periodic: spatial.periodic,
        };
        if file.kind != FileKind::Restart {
            let each = matched.iter().positions(|&is_matched| is_matched).filter_map(|position| {
                let name = &populations[position].name;
                let density = find(&format!("{name}/vg_rho")).or(find(&format!("{name}/rho")))?;
                Some(comparison(vec![(position, volume(position))], density))
            });
            return each.collect();
        }
        // A restart's distributions follow the rows, whatever its lists of cells say.
        let has_all = |one: &Population| {
            one.index.as_ref().is_some_and(|index| index.counts.count() == ids.rows)
        };
        let is_complete =
            file.container.is_whole && !populations.is_empty() && populations.iter().all(has_all);
        let means = find("moments");
        let current =
            find("moments_v").filter(|own| means.is_none_or(|means| means.width == own.width));
        let Some(density) = current.or(means).filter(|_| is_complete) else {
            return Vec::new();
        };
        // Before Vlasiator 4 the moments have four components, and count particles, not mass.
        let config = Config::read(&file.container, &file.source);
        let mass = |name: &str| match density.width {
            4 if populations.len() == 1 => 1.0,
            4 => f64::NAN,
            _ => config.particle_mass(name).unwrap_or(f64::NAN),
        };
        let terms =
            populations.iter().enumerate().map(|(at, one)| (at, mass(&one.name) * volume(at)));
        vec![Comparison {
            is_current: current.is_some(),
            moments: MOMENTS.into_iter().filter_map(find).collect(),
            pressures: PRESSURES.into_iter().filter_map(find).collect(),
            ..comparison(terms.collect(), density)
        }]
    }

    pub fn conclude(
        &self,
        populations: &[Population],
        seen: &Seen,
        layout: &Layout,
        report: &mut BreachLog,
    ) -> Option<()> {
        let no_blocks = CellSums::default();
        let terms = self.terms.iter().map(|&(position, factor)| {
            let (population, sums) =
                (&populations[position], seen.sums.get(&position).unwrap_or(&no_blocks));
            let (index, values) = (population.index.as_ref()?, population.values?);
            (sums.values == values.count()).then_some(Term {
                population,
                index,
                values,
                sums,
                factor,
            })
        });
        let terms: Vec<Term> = terms.collect::<Option<_>>()?;
        let source = &*layout.source;
        let tables = [self.density, self.ids].into_iter().chain(self.boundary_types);
        let tables = tables.chain(self.boundary_layers).chain(self.moments.iter().copied());
        source.expect_reads(tables.map(Numbers::range));
        let rows = match self.is_restart {
            true => None,
            false => Some(stored::rows_of(terms[0].population.cells?, self.ids, source)?),
        };
        let samples = || self.samples(&terms, rows.as_deref(), source);
        let agreement = FileAgreement::of(samples(), &terms);
        self.find_zeroed_moments(&agreement, samples(), seen, layout, report);
        let mut losses = Losses::new(self, &terms, agreement, report);
        samples().for_each(|sample| losses.weigh(&sample));
        losses.report(report);
        Some(())
    }

    fn samples<'a>(
        &'a self,
        terms: &'a [Term],
        rows: Option<&'a [u64]>,
        source: &'a Source,
    ) -> impl Iterator<Item = Sample> {
        let cursor = |table: Numbers| Cursor::new(table, source);
        let (mut density, mut ids) = (cursor(self.density), cursor(self.ids));
        let (mut types, mut layers) =
            (self.boundary_types.map(cursor), self.boundary_layers.map(cursor));
        (0..terms[0].index.counts.count()).map(move |cell| {
            let row = rows.map_or(cell, |rows| rows[cell as usize]);
            let standing = match types.as_mut().map(|types| types.row(row)) {
                Some(NOT_COMPUTED) => Standing::Unused,
                Some(ORDINARY) => Standing::Ordinary,
                Some(OUTFLOW) if layers.as_mut().is_none_or(|layers| layers.row(row) != 1.0) => {
                    Standing::Stale
                }
                Some(_) => Standing::Boundary,
                None if self.is_near_face(ids.row(row) as u64) => Standing::Stale,
                None if self.is_restart => Standing::Boundary,
                None => Standing::Ordinary,
            };
            let summed = terms.iter().map(|term| term.factor * term.sums.of(cell)).sum();
            let is_empty = terms.iter().all(|term| term.sums.of(cell) == 0.0);
            Sample { cell, row, standing, stated: density.row(row), summed, is_empty }
        })
    }

    /// Whether a cell lies where outflow cells would: in the two outer layers of the box.
    fn is_near_face(&self, id: u64) -> bool {
        let Some((grid, cell)) = self.grid.and_then(|grid| Some((grid, grid.cell(id)?))) else {
            return false;
        };
        (0..3)
            .filter(|&axis| !self.periodic[axis] && grid.cells[axis] > 4)
            .any(|axis| !(2..grid.cells[axis] - 2).contains(&(cell.index[axis] >> cell.level)))
    }

    /// Finds stretches of zeros in the moments of cells that have plasma.
    fn find_zeroed_moments(
        &self,
        agreement: &FileAgreement,
        samples: impl Iterator<Item = Sample>,
        seen: &Seen,
        layout: &Layout,
        report: &mut BreachLog,
    ) {
        // At the edge of a vacuum, a cell can have too little plasma for a pressure.
        let pressures = self.pressures.iter().filter(|_| agreement.is_everywhere.contains(&true));
        let mut tables = (self.moments.iter().chain(pressures))
            .filter(|table| seen.with_zeros.contains(&table.id))
            .map(|&table| {
                (table.width, Cursor::new(table, &layout.source), Flagged::new(layout, table))
            })
            .collect_vec();
        if tables.is_empty() {
            return;
        }
        let mut with_plasma = 0;
        for sample in
            samples.filter(|sample| sample.standing == Standing::Ordinary && !sample.is_empty)
        {
            with_plasma += 1;
            for (width, cursor, zeros) in &mut tables {
                if cursor.row(sample.row) == 0.0 {
                    zeros.add(sample.row * *width, f64::NAN);
                }
            }
        }
        let severity = if self.is_restart { Severity::Error } else { Severity::Warning };
        // A variable that is zero throughout was not computed.
        for (_, _, zeros) in tables.iter().filter(|(_, _, zeros)| zeros.count() < with_plasma) {
            let finding = zeros.finding(&DENSITY, "0 in a cell that has plasma");
            finding
                .into_iter()
                .for_each(|finding| report.push_if_hole(&finding.severity(severity)));
        }
    }
}
