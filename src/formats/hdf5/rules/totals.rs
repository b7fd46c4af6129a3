//! Sums over arrays that a physicist knows by name, such as the mass.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::values::{Piece, Rules, Stats};
use crate::{ArrayId, Findings, Layout, Total};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    sums: Vec<Sum>,
    /// The arrays of all sums.
    arrays: BTreeSet<ArrayId>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sum {
    name: String,
    known: f64,
    terms: Vec<(ArrayId, f64)>,
}

impl Totals {
    /// A total: what is `known` already, plus the sum of each array times its factor.
    pub fn add(&mut self, name: impl Into<String>, known: f64, terms: Vec<(ArrayId, f64)>) {
        self.arrays.extend(terms.iter().map(|&(id, _)| id));
        self.sums.push(Sum { name: name.into(), known, terms });
    }
}

impl Rules for Totals {
    type State = BTreeMap<ArrayId, Stats>;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        if self.arrays.contains(&piece.array_id) {
            seen.entry(piece.array_id).or_default().merge(piece.stats);
        }
    }

    fn merge(&self, total: &mut Self::State, next: Self::State) {
        for (id, stats) in next {
            total.entry(id).or_default().merge(&stats);
        }
    }

    fn breaches(&self, _: &Self::State) -> Self::State {
        BTreeMap::new()
    }

    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings) {
        // A sum over part of an array would pass for the whole.
        let term = |&(id, factor): &(ArrayId, f64)| {
            let stats = total.get(&id).copied().unwrap_or_default();
            let is_whole = stats.count == layout.arrays[id].elements() && stats.all_finite();
            Some(stats.sum().as_f64().filter(|_| is_whole)? * factor)
        };
        for Sum { name, known, terms } in &self.sums {
            if let Some(sum) = terms.iter().map(term).sum::<Option<f64>>() {
                findings.add_total(Total { name: name.clone(), value: known + sum });
            }
        }
    }
}
