//! From cells that lack plasma to the zeroed bytes that explain it.

use std::ops::Range;

use itertools::Itertools;

use super::agreement::{FileAgreement, TOLERANCE};
use super::plasma::{Comparison, Sample, Standing, Term};
use crate::vlsv::breach_log::{BreachLog, Hole, SHORTEST_HOLE};
use crate::vlsv::codes::DENSITY;
use crate::vlsv::vlasiator::rows::cell_facts;
use crate::{ByteRange, Finding, Severity, Source, text};

/// How many cells are read again to look for zeros, and how many stretches are told apart.
const MOST_EXAMINED: usize = 4096;

/// A cell that lacks more than this share, yet is not empty, has moments of another meaning.
const UNRELATED: f64 = 0.999;

/// A cell whose distributions do not add up.
#[derive(Clone)]
struct Suspect {
    cell: u64,
    standing: Standing,
    stated: f64,
    deficit: f64,
    /// Whether it differs by more than a healthy cell of this file can.
    is_certain: bool,
    /// The bytes of its stated density.
    density: ByteRange,
    /// The bytes of its blocks, for each term.
    bytes: Vec<ByteRange>,
}

/// Zeros, and the first cell that shows them to be wrong.
struct ZeroStretch {
    range: ByteRange,
    severity: Severity,
    term: usize,
    witness: Suspect,
}

/// The losses among cells that are weighed in their stored order.
pub struct Losses<'a> {
    comparison: &'a Comparison,
    terms: &'a [Term<'a>],
    source: &'a Source,
    agreement: FileAgreement,
    /// Holes in other arrays: a density that lies in one is no measure.
    known_holes: Vec<ByteRange>,
    blocks: Vec<Box<dyn Iterator<Item = (u64, Range<u64>)> + 'a>>,
    /// For each term, the runs of cells that are zero throughout.
    emptied: Vec<Vec<ZeroStretch>>,
    /// Cells that lack only a part, or have too much.
    partial: Vec<Suspect>,
    /// How many cells lack plasma, and the sums of the densities that are lacking and stated.
    lacking_cells: u64,
    lacking: f64,
    stated: f64,
}

impl<'a> Losses<'a> {
    pub fn new(
        comparison: &'a Comparison,
        terms: &'a [Term<'a>],
        agreement: FileAgreement,
        report: &BreachLog<'a>,
    ) -> Self {
        let source = report.source;
        let density = comparison.density.range();
        Losses {
            comparison,
            terms,
            source,
            agreement,
            known_holes: report.holes().into_iter().filter(|hole| hole.overlaps(density)).collect(),
            blocks: terms.iter().map(|term| Box::new(term.index.cells(source)) as _).collect(),
            emptied: terms.iter().map(|_| Vec::new()).collect(),
            partial: Vec::new(),
            lacking_cells: 0,
            lacking: 0.0,
            stated: 0.0,
        }
    }

    pub fn weigh(&mut self, sample: &Sample) {
        let &Sample { cell, standing, stated, .. } = sample;
        if !(stated > 0.0 && stated.is_finite()) || standing == Standing::Unused {
            return;
        }
        self.stated += stated;
        let (table, deficit) = (self.comparison.density, sample.deficit());
        let density = table.bytes_at(sample.row * table.width);
        if !self.is_suspect(sample) || self.known_holes.iter().any(|hole| hole.overlaps(density)) {
            return;
        }
        let is_measured =
            sample.is_empty || self.agreement.tolerance(self.comparison, standing).is_some();
        let is_certain = is_measured && standing == Standing::Ordinary && deficit.abs() > TOLERANCE;
        let suspect = Suspect {
            cell,
            standing,
            stated,
            deficit,
            is_certain,
            density,
            bytes: self.bytes_of(cell),
        };
        if deficit > 0.0 && suspect.bytes.iter().any(|bytes| !bytes.is_empty()) {
            self.lacking_cells += 1;
            self.lacking += deficit * stated;
        }
        let emptied = self.emptied_terms(sample).filter(|&term| !suspect.bytes[term].is_empty());
        let emptied = emptied.collect_vec();
        emptied.iter().for_each(|&term| self.add_emptied(term, &suspect));
        if emptied.is_empty() && standing != Standing::Stale && self.partial.len() < MOST_EXAMINED {
            self.partial.push(suspect);
        }
    }

    fn is_suspect(&self, sample: &Sample) -> bool {
        let deficit = sample.deficit();
        let differs = |least: f64| {
            deficit > least || deficit < -TOLERANCE && sample.standing == Standing::Ordinary
        };
        match (sample.standing, self.agreement.tolerance(self.comparison, sample.standing)) {
            (Standing::Stale, _) => self.emptied_terms(sample).next().is_some(),
            _ if sample.is_empty => true,
            (_, Some(least)) => differs(least),
            // Most cells disagree if holes are everywhere, as when a storage target is lost.
            (Standing::Ordinary, None) => {
                self.comparison.is_current && (TOLERANCE..UNRELATED).contains(&deficit)
            }
            _ => false,
        }
    }

    /// The terms that are zero throughout a suspect cell, if that can be what it lacks.
    fn emptied_terms(&self, sample: &Sample) -> impl Iterator<Item = usize> {
        let zero = self.terms.iter().positions(|term| term.sums.of(sample.cell) == 0.0);
        zero.filter(|&term| match sample.standing {
            // Where plasma fills the box, these cells still hold what they began with.
            Standing::Stale => self.agreement.is_everywhere[term],
            _ => sample.deficit() > TOLERANCE,
        })
    }

    fn bytes_of(&mut self, cell: u64) -> Vec<ByteRange> {
        let bytes = self.blocks.iter_mut().zip(self.terms).map(|(blocks, term)| {
            let rows = blocks.find(|(next, _)| *next == cell).map_or(0..0, |(_, rows)| rows);
            term.values.bytes_of(rows.start * term.values.width..rows.end * term.values.width)
        });
        bytes.collect()
    }

    fn severity(&self, suspect: &Suspect) -> Severity {
        let matters = self.comparison.is_restart && self.comparison.is_current;
        if suspect.is_certain && matters { Severity::Error } else { Severity::Warning }
    }

    fn add_emptied(&mut self, term: usize, suspect: &Suspect) {
        let (range, severity) = (suspect.bytes[term], self.severity(suspect));
        let is_full = self.emptied[term].len() == MOST_EXAMINED;
        match self.emptied[term].last_mut() {
            Some(last) if last.range.end == range.start || is_full => {
                (last.range, last.severity) = (last.range.hull(range), last.severity.max(severity));
            }
            _ => self.emptied[term].push(ZeroStretch {
                range,
                severity,
                term,
                witness: suspect.clone(),
            }),
        }
    }

    pub fn report(mut self, report: &mut BreachLog) {
        let mut stretches: Vec<ZeroStretch> = Vec::new();
        for mut stretch in std::mem::take(&mut self.emptied).into_iter().flatten() {
            match stretches.last_mut().filter(|last| last.range.covers(stretch.range)) {
                Some(last) => last.severity = last.severity.max(stretch.severity),
                None => {
                    stretch.range = report.zeros.widen(stretch.range);
                    stretches.push(stretch);
                }
            }
        }
        let mut unexplained = Vec::new();
        for suspect in std::mem::take(&mut self.partial) {
            let severity = self.severity(&suspect);
            let touches = |stretch: &&mut ZeroStretch| {
                suspect.bytes.iter().any(|own| own.overlaps(stretch.range))
            };
            if let Some(stretch) = stretches.iter_mut().find(touches) {
                stretch.severity = stretch.severity.max(severity);
            } else if let Some((term, range)) = zeros_in(&suspect, report) {
                stretches.push(ZeroStretch { range, severity, term, witness: suspect });
            } else if suspect.is_certain {
                unexplained.push(suspect);
            }
        }
        let lost = self.lost();
        for ZeroStretch { range, severity, term, witness } in stretches {
            let evidence = self.describe(&witness, term, report);
            report.push_hole(Hole { range, severity, evidence, lost: Some(lost.clone()) });
        }
        self.report_unexplained(&unexplained, report);
    }

    fn report_unexplained(&self, suspects: &[Suspect], report: &mut BreachLog) {
        let Some(first) = suspects.first() else { return };
        let count = text::counted(suspects.len(), "cell");
        let message = format!(
            "in {count} the distribution differs from the density: {}",
            self.describe(first, 0, report)
        );
        let terms = 0..self.terms.len();
        let spots = terms.flat_map(|term| suspects.iter().map(move |suspect| suspect.bytes[term]));
        let arrays = self.terms.iter().map(|term| term.values).chain([self.comparison.density]);
        let mut spots = spots.filter(|bytes| !bytes.is_empty()).collect_vec();
        let blockless =
            suspects.iter().filter(|suspect| suspect.bytes.iter().all(|bytes| bytes.is_empty()));
        spots.extend(blockless.map(|suspect| suspect.density));
        let finding = Finding::new(&DENSITY, spots[0], message).at_spots(spots);
        report.push_plain(finding.hitting(arrays.map(|table| report.path(table))));
    }

    /// A cell, who wrote it, and how much of its density it has.
    fn describe(&self, suspect: &Suspect, term: usize, report: &BreachLog) -> String {
        let Term { population, index, .. } = self.terms[term];
        let id =
            population.cells.and_then(|cells| cells.value(self.source, suspect.cell)?.as_u64());
        let facts = cell_facts(self.comparison.grid.as_ref(), id.unwrap_or_default());
        let mut cell = facts.iter().map(|(name, value)| format!("{name} {value}")).join(", ");
        if let Some(by_rank) = report.arrays[index.counts.id].partition() {
            cell +=
                &format!(", rank {}", by_rank.blocks_holding(suspect.cell..suspect.cell + 1).start);
        }
        let (path, stated) =
            (report.path(self.comparison.density), text::short_float(suspect.stated));
        let found = match suspect.standing {
            Standing::Stale => format!("no {} distribution", population.name),
            _ if suspect.deficit == 1.0 => "an empty distribution".into(),
            _ => format!(
                "a distribution of {}",
                text::short_float((1.0 - suspect.deficit) * suspect.stated)
            ),
        };
        format!("the cell with {cell} has {found}, but a density of {stated} in {path}")
    }

    fn lost(&self) -> String {
        let all = text::counted(self.terms[0].index.counts.count(), "stored cell");
        let share = match 100.0 * self.lacking / self.stated {
            percent if percent >= 0.1 => format!("{percent:.1}%"),
            _ => "under 0.1%".into(),
        };
        format!(
            "plasma in {} of {all}, {share} of their summed density",
            text::count(self.lacking_cells)
        )
    }
}

/// The longest stretch of zeros in a cell that lacks plasma, if it is long enough to be the cause.
fn zeros_in(suspect: &Suspect, report: &BreachLog) -> Option<(usize, ByteRange)> {
    let shortest = if suspect.is_certain { SHORTEST_HOLE } else { 4096 };
    let bytes = suspect.bytes.iter().filter(|_| suspect.deficit > 0.0);
    let longest = bytes.map(|&bytes| report.zeros.longest_in(bytes)).enumerate();
    let (term, range) = longest.max_by_key(|(_, range)| range.len())?;
    (range.len() >= shortest).then(|| (term, report.zeros.widen(range)))
}
