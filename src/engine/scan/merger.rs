//! Where the tallies of threads or ranks come together.

use std::collections::BTreeMap;
use std::time::Instant;

use dumpview_formats::{Finding, Layout};

use super::{Scan, Tally, Totals};
use crate::work::{Control, contain};

/// After a look at the findings so far, the scan has this many times as long to itself.
const WORK_PER_LOOK: u32 = 10;

/// Takes tallies in any order and adds them in file order. Meanwhile it answers
/// [`Control::interim`] from all that it has, in order or not.
pub struct Merger<'a> {
    scan: &'a Scan,
    layout: &'a Layout,
    control: &'a Control,
    totals: Totals,
    added: usize,
    waiting: BTreeMap<usize, Tally>,
    next_look: Instant,
}

impl<'a> Merger<'a> {
    /// A merger without a tally, which can already tell what was found before the scan.
    pub fn new(scan: &'a Scan, layout: &'a Layout, control: &'a Control) -> Self {
        let mut merger = Merger {
            scan,
            layout,
            control,
            totals: Totals::new(scan),
            added: 0,
            waiting: BTreeMap::new(),
            next_look: Instant::now(),
        };
        merger.answer_if_asked();
        merger
    }

    /// Takes the tally of the tile at this position in [`Scan::tiles`].
    pub fn add(&mut self, tile: usize, tally: Tally) {
        self.waiting.insert(tile, tally);
        while let Some(tally) = self.waiting.remove(&self.added) {
            if let Err(panic) = contain(|| self.totals.add(self.scan, tally)) {
                self.totals.panic.get_or_insert(panic);
            }
            self.added += 1;
        }
    }

    /// How many tiles from the start of the file it has, without a gap.
    pub fn added(&self) -> usize {
        self.added
    }

    /// Whether somebody is waiting for the findings so far, and it is time to say.
    pub fn is_asked(&self) -> bool {
        self.control.is_asking() && self.scan.watcher.is_some() && self.next_look <= Instant::now()
    }

    /// Gives the control the findings so far, after `fetch` has brought the latest tallies.
    pub fn answer(&mut self, fetch: impl FnOnce(&mut Self)) {
        let begun = Instant::now();
        fetch(self);
        if let Some(interim) = self.interim() {
            self.control.answer(interim);
        }
        self.next_look = Instant::now() + WORK_PER_LOOK * begun.elapsed();
    }

    pub(super) fn answer_if_asked(&mut self) {
        if self.is_asked() {
            self.answer(|_| ());
        }
    }

    /// The findings so far, if the scan is one that can be watched.
    pub fn interim(&self) -> Option<Vec<Finding>> {
        let watcher = self.scan.watcher.as_ref()?;
        contain(|| watcher(self.scan, self.totals.so_far(self.scan, &self.waiting), self.layout))
            .ok()
    }

    /// The totals, once it has every tile.
    pub fn into_totals(self) -> Totals {
        self.totals
    }
}
