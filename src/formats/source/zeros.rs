//! Measuring a stretch of zero bytes, within a budget of reading.

use std::cell::Cell;

use crate::{ByteRange, Source};

/// Storage is lost in whole pages: file systems allocate, and kernels cache, no smaller unit.
pub const PAGE: u64 = 4096;
/// How far the zero bytes of intact values can carry a run beyond a lost page: eight doubles.
pub const PAGE_SLACK: u64 = 64;

/// This much is read whatever the budget, so that a structure of zeros is always known as one.
const FIRST_STEP: u64 = 64;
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
        let ByteRange { start, end } = self.source.clip(range);
        self.before(start).hull(self.after(end))
    }

    /// The zeros that end at `offset`.
    pub fn before(&self, offset: u64) -> ByteRange {
        let first = self.source.file_at(offset).start;
        let len = self.follow(|len, step| {
            let start = (offset - len).saturating_sub(step).max(first);
            let bytes = self.read(ByteRange::new(start, offset - len));
            bytes.iter().rev().take_while(|&&byte| byte == 0).count()
        });
        ByteRange::new(offset - len, offset)
    }

    /// The zeros from `offset` on.
    pub fn after(&self, offset: u64) -> ByteRange {
        let len = self.follow(|len, step| {
            self.read(ByteRange::at(offset + len, step))
                .iter()
                .take_while(|&&byte| byte == 0)
                .count()
        });
        ByteRange::at(offset, len)
    }

    /// The length of a stretch, given how many of the `step` bytes after its first `len` continue it.
    fn follow(&self, continuing: impl Fn(u64, u64) -> usize) -> u64 {
        let (mut len, mut step) = (0, FIRST_STEP);
        loop {
            let zeros = continuing(len, step) as u64;
            len += zeros;
            if zeros < step || self.is_spent() {
                return len;
            }
            step = LONGEST_STEP.min(4 * step);
        }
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
        if self.is_spent() && range.len() > FIRST_STEP {
            return Vec::new();
        }
        self.budget.set(self.budget.get().saturating_sub(range.len()));
        self.source.read_vec(self.source.clip(range)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_is_followed_to_its_ends_or_to_the_end_of_the_budget() {
        let source = Source::in_memory("file", [vec![0; 5000], vec![1], vec![0; 70_000]].concat());
        let finder = ZeroFinder::new(&source, 1 << 20);
        assert_eq!(finder.widen(ByteRange::at(4000, 0)), ByteRange::new(0, 5000));
        assert_eq!(finder.widen(ByteRange::at(60_000, 9)), ByteRange::new(5001, 75_001));

        let finder = ZeroFinder::new(&source, 1000);
        assert!(finder.after(5001).len() < 2000 && finder.is_spent());
        assert_eq!(finder.before(4000).len(), FIRST_STEP);
    }
}
