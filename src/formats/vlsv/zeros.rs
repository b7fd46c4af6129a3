//! Measuring a stretch of zero bytes, within a budget of reading.

use std::cell::Cell;

use crate::{ByteRange, Source};

const FIRST_STEP: u64 = 1 << 10;
const LONGEST_STEP: u64 = 1 << 20;

/// Looks at bytes that should not be zero.
pub struct ZeroFinder<'a> {
    source: &'a Source,
    budget: Cell<u64>,
}

impl<'a> ZeroFinder<'a> {
    /// A finder that stops once it has read about `budget` bytes.
    pub fn new(source: &'a Source, budget: u64) -> Self {
        ZeroFinder { source, budget: budget.into() }
    }

    /// Whether the stretches found may be shorter than they really are.
    pub fn is_spent(&self) -> bool {
        self.budget.get() == 0
    }

    /// Widens a range over the zero bytes on both sides of it.
    pub fn widen(&self, range: ByteRange) -> ByteRange {
        let ByteRange { mut start, mut end } = range.clipped_to(self.source.size());
        for step in steps() {
            let before = self.read(ByteRange::new(start.saturating_sub(step), start));
            let zeros = before.iter().rev().take_while(|&&byte| byte == 0).count() as u64;
            start -= zeros;
            if zeros < step {
                break;
            }
        }
        for step in steps() {
            let after = self.read(ByteRange::at(end, step));
            let zeros = after.iter().take_while(|&&byte| byte == 0).count() as u64;
            end += zeros;
            if zeros < step {
                break;
            }
        }
        ByteRange::new(start, end)
    }

    /// The longest stretch of zeros within a range.
    pub fn longest_in(&self, range: ByteRange) -> ByteRange {
        let mut longest = ByteRange::at(range.start, 0);
        let (mut start, mut at) = (range.start, range.start);
        loop {
            let bytes = self.read(ByteRange::new(at, range.end.min(at + LONGEST_STEP)));
            if bytes.is_empty() {
                return longest;
            }
            for byte in bytes {
                at += 1;
                if byte != 0 {
                    start = at;
                } else if at - start > longest.len() {
                    longest = ByteRange::new(start, at);
                }
            }
        }
    }

    fn read(&self, range: ByteRange) -> Vec<u8> {
        if self.is_spent() {
            return Vec::new();
        }
        self.budget.set(self.budget.get().saturating_sub(range.len()));
        self.source.read_vec(range.clipped_to(self.source.size())).unwrap_or_default()
    }
}

fn steps() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(FIRST_STEP), |step| Some(LONGEST_STEP.min(step * 4)))
}
