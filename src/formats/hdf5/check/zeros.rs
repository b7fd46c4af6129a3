//! Measuring the run of zeros in which a damaged structure lies.

use crate::{ByteRange, Source};

/// Shorter runs occur in healthy metadata all the time.
const SHORTEST_RUN: u64 = 64;
const STEP: u64 = 16 << 10;
/// How much is read in all, so that the check stays quick. Runs then end where reading did.
const BUDGET: u64 = 256 << 20;

pub struct Zeros<'a> {
    source: &'a Source,
    budget: u64,
    last: ByteRange,
}

impl<'a> Zeros<'a> {
    pub fn new(source: &'a Source) -> Self {
        Zeros { source, budget: BUDGET, last: ByteRange::default() }
    }

    /// The long run of zeros that covers these bytes, if there is one.
    pub fn around(&mut self, evidence: ByteRange) -> Option<ByteRange> {
        if evidence.is_empty() || !self.source.holds(evidence) {
            return None;
        }
        if !self.last.covers(evidence) {
            let end = self.end_from(evidence.start);
            if end < evidence.end {
                return None;
            }
            self.last = ByteRange::new(self.start_from(evidence.start), end);
        }
        Some(self.last).filter(|run| run.len() >= SHORTEST_RUN.min(self.source.size()))
    }

    /// The first position from `at` on that holds something else.
    fn end_from(&mut self, mut at: u64) -> u64 {
        let mut step = SHORTEST_RUN;
        loop {
            let bytes = self.read(ByteRange::at(at, step));
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count() as u64;
            at += zeros;
            if zeros < step || self.budget == 0 {
                return at;
            }
            step = STEP;
        }
    }

    fn start_from(&mut self, mut at: u64) -> u64 {
        let mut step = SHORTEST_RUN;
        loop {
            let bytes = self.read(ByteRange::new(at.saturating_sub(step), at));
            let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count() as u64;
            at -= zeros;
            if zeros < step || self.budget == 0 {
                return at;
            }
            step = STEP;
        }
    }

    fn read(&mut self, range: ByteRange) -> Vec<u8> {
        self.budget = self.budget.saturating_sub(range.len());
        self.source.read_vec(range.clipped_to(self.source.size())).unwrap_or_default()
    }
}
