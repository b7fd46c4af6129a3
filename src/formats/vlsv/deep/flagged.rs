//! Collecting the values of a table that break a rule.

use crate::values::Offenders;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::numbers::Numbers;
use crate::{Code, Finding, Layout};

/// [`Offenders`] that are added by their position in the whole table, in increasing order.
pub struct Flagged<'a> {
    layout: &'a Layout,
    table: Numbers,
    offenders: Offenders,
}

impl<'a> Flagged<'a> {
    pub fn new(layout: &'a Layout, table: Numbers) -> Self {
        Flagged { layout, table, offenders: Offenders::default() }
    }

    #[cold]
    pub fn add(&mut self, position: u64, value: f64) {
        let row = position / self.table.width;
        let (block, first_row) =
            self.layout.arrays[self.table.id].partition().map_or((0, 0), |by_rank| {
                let block = by_rank.blocks_holding(row..row + 1).start;
                (block, by_rank.blocks[block].first_row)
            });
        self.offenders.add(block, position - first_row * self.table.width, value);
    }

    pub fn count(&self) -> u64 {
        self.offenders.count()
    }

    /// A finding if there are offenders; `fault` completes "3 values are".
    pub fn finding(&self, code: &'static Code, fault: &str) -> Option<Finding> {
        self.offenders.finding(code, self.layout, self.table.id, fault)
    }

    /// Reports the offenders, and tells whether there are any.
    pub fn report(&self, code: &'static Code, fault: &str, report: &mut BreachLog) -> bool {
        self.finding(code, fault).map(|finding| report.push(finding)).is_some()
    }
}
