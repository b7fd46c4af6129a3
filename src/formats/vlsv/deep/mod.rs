//! The rules that need values.
//!
//! The tables with a row for each cell are checked first, by themselves. The distributions and
//! the field solver's mesh, which are far larger, are checked as the engine reads them.

mod agreement;
mod blocks;
mod cells;
mod fields;
mod flagged;
mod ghosts;
mod id_set;
mod losses;
mod plasma;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::File;
use super::breach_log::{BreachLog, Hole, SHORTEST_HOLE};
use super::codes::{BLOCK_IDS, FSGRID, IONOSPHERE, RANK};
use super::numbers::Numbers;
use super::vlasiator::FileKind;
use super::vlasiator::ionosphere::{Ionosphere, VALUES_PER_TRIANGLE};
use super::vlasiator::population::Population;
use super::vlasiator::restart::variable;
use crate::values::{Breaches, Piece, Rules};
use crate::{ArrayId, Findings, Layout, Severity, text};
use blocks::CellSums;
use fields::FieldOrder;
use flagged::Flagged;
use plasma::Comparison;

/// How much each phase of a deep check may read again to measure the holes that it finds.
const HOLE_BUDGET: u64 = 1 << 30;

/// Checks the tables of cells, and returns the rules for the rest.
pub fn prepare(file: &File, layout: &Layout, findings: &mut Findings) -> BulkRules {
    if !file.kind.has_rules() {
        return BulkRules::default();
    }
    let mut report = BreachLog::new(&layout.source, &layout.arrays, HOLE_BUDGET);
    let run = &file.run;
    let sound_ids = cells::check(file, layout, &mut report);
    ghosts::check(&run.spatial, sound_ids, layout, &mut report);
    if let Some(ionosphere) = run.ionosphere {
        check_triangles(ionosphere, layout, &mut report);
    }
    let field_order =
        run.fsgrid.as_ref().and_then(|grid| fields::prepare(grid, layout, &mut report));
    let matched = run.populations.iter().map(|population| {
        sound_ids.is_some_and(|ids| stored::check(file, population, ids, layout, &mut report))
    });
    let comparisons = Comparison::plan(file, &matched.collect_vec());
    let is_damaged = findings.worst() == Some(Severity::Error);
    if file.kind == FileKind::Restart && comparisons.is_empty() && is_damaged {
        report.leave_unchecked(
            "the distributions against the moments: the tables that relate them are damaged".into(),
        );
    }
    for population in &run.populations {
        if let (Some(method), Some(1..)) =
            (&population.compression, population.cells.map(Numbers::count))
        {
            let name = &population.name;
            report.leave_unchecked(format!(
                "the distributions of {name}, which are compressed by {method}"
            ));
        }
    }
    report.finish(findings);
    let ranks = file.container.numbers(&variable("vg_rank")).map(|ranks| ranks.id);
    let texts = file.container.entries.iter().positions(|entry| entry.is_text());
    let texts = texts.filter_map(|id| file.container.numbers_of(id)).collect();
    BulkRules { texts, ranks, field_order, populations: run.populations.clone(), comparisons }
}

/// Nothing reads the texts, but a hole in them rarely stops there.
fn check_text(text: Numbers, report: &mut BreachLog) {
    let zeros = report.zeros.longest_in(text.range());
    if zeros.len() >= SHORTEST_HOLE {
        let (range, evidence) =
            (report.zeros.widen(zeros), format!("{} is text", report.path(text)));
        report.push_hole(Hole { range, severity: Severity::Warning, evidence, lost: None });
    }
}

fn check_triangles(ionosphere: Ionosphere, layout: &Layout, report: &mut BreachLog) {
    let mut wrong = Flagged::new(layout, ionosphere.mesh);
    ionosphere.mesh.each_integer(&layout.source, |position, value| {
        let is_node = position % VALUES_PER_TRIANGLE >= 2;
        if if is_node { value >= ionosphere.nodes } else { value != 3 } {
            wrong.add(position, value as f64);
        }
    });
    let fault = format!("not part of a triangle on {}", text::counted(ionosphere.nodes, "node"));
    wrong.report(&IONOSPHERE, &fault, report);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Rule {
    Rank,
    FieldOrder,
    BlockOutside,
    BlockRepeated,
}

/// The rules that are folded over the data.
#[derive(Default, Serialize, Deserialize)]
pub struct BulkRules {
    texts: Vec<Numbers>,
    /// The variable `vg_rank`.
    ranks: Option<ArrayId>,
    field_order: Option<FieldOrder>,
    populations: Vec<Population>,
    comparisons: Vec<Comparison>,
}

/// What the fold remembers: the breaches, and four bytes for each cell and population.
#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    breaches: Breaches<Rule>,
    /// By the position of the population.
    sums: BTreeMap<usize, CellSums>,
    /// Only these need to be read again to look for holes.
    with_zeros: BTreeSet<ArrayId>,
    /// An array of block ids with a cell too large to look for repeats in.
    oversized: Option<ArrayId>,
}

impl Rules for BulkRules {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        let is = |table: Option<Numbers>| table.is_some_and(|table| table.id == piece.array_id);
        if piece.stats.zeros > 0 {
            seen.with_zeros.insert(piece.array_id);
        }
        if self.ranks == Some(piece.array_id)
            && let Some(rank) = piece.block.writer.map(f64::from)
            && piece.stats.bounds() != Some((rank, rank))
        {
            seen.breaches.flag_where(Rule::Rank, piece, |_, value| value != rank);
        } else if let Some(order) = self.field_order.as_ref().filter(|order| is(Some(order.mesh))) {
            order.inspect(piece, &mut seen.breaches);
        }
        for (position, population) in self.populations.iter().enumerate() {
            if is(population.ids) {
                blocks::inspect_ids(population, piece, seen);
            } else if let Some(index) = population.index.as_ref().filter(|_| is(population.values))
            {
                seen.sums.entry(position).or_default().add(index, piece);
            }
        }
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.breaches.merge(next.breaches);
        total.with_zeros.extend(next.with_zeros);
        total.oversized = total.oversized.or(next.oversized);
        for (population, sums) in next.sums {
            total.sums.entry(population).or_default().merge(sums);
        }
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        Seen { breaches: seen.breaches.clone(), ..Seen::default() }
    }

    fn conclude(&self, seen: Seen, layout: &Layout, findings: &mut Findings) {
        let mut report = BreachLog::new(&layout.source, &layout.arrays, HOLE_BUDGET);
        for (rule, array, offenders) in seen.breaches.iter() {
            let (code, fault) = match rule {
                Rule::Rank => (&RANK, "not the rank that wrote the row"),
                Rule::FieldOrder => (&FSGRID, "not the cell that the decomposition puts there"),
                Rule::BlockOutside => (&BLOCK_IDS, "outside the velocity grid"),
                Rule::BlockRepeated => (&BLOCK_IDS, "repeated within a cell"),
            };
            offenders
                .finding(code, layout, array, fault)
                .into_iter()
                .for_each(|found| report.push(found));
        }
        if let Some(array) = seen.oversized {
            let (path, limit) = (&layout.arrays[array].path, text::count(blocks::MOST_PER_CELL));
            report.leave_unchecked(format!("{path}: repeats in cells of more than {limit} blocks"));
        }
        self.texts.iter().for_each(|&text| check_text(text, &mut report));
        for comparison in &self.comparisons {
            comparison.conclude(&self.populations, &seen, layout, &mut report);
        }
        report.finish(findings);
    }
}
