//! Measuring the run of zeros in which a damaged structure lies.

use crate::source::ZeroFinder;
use crate::{ByteRange, Source};

/// Shorter runs occur in healthy metadata all the time.
const SHORTEST_RUN: u64 = 64;
/// How much is read in all, so that the check stays quick. Runs then end where reading did.
const BUDGET: u64 = 256 << 20;

pub struct Zeros<'a> {
    source: &'a Source,
    finder: ZeroFinder<'a>,
    last: ByteRange,
}

impl<'a> Zeros<'a> {
    pub fn new(source: &'a Source) -> Self {
        Zeros { source, finder: ZeroFinder::new(source, BUDGET), last: ByteRange::default() }
    }

    /// The long run of zeros that covers these bytes, if there is one.
    pub fn around(&mut self, evidence: ByteRange) -> Option<ByteRange> {
        if evidence.is_empty() || !self.source.holds(evidence) {
            return None;
        }
        if !self.last.covers(evidence) {
            let after = self.finder.after(evidence.start);
            if !after.covers(evidence) {
                return None;
            }
            self.last = self.finder.before(evidence.start).hull(after);
        }
        Some(self.last).filter(|run| run.len() >= SHORTEST_RUN.min(self.source.size()))
    }
}
