//! Finding runs of zeros in the stored bytes of blocks, across the edges of reads and tiles.

use std::collections::BTreeMap;

use dumpview_formats::values::vectorised;
use dumpview_formats::{ArrayId, ByteRange, PAGE};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::evidence::alignment::slacks;

/// Shorter runs are too common in healthy data to be worth weighing.
pub const SHORTEST: u64 = PAGE / 2;
/// Every run that counts has a whole word at one of these steps.
const PROBE_STEP: usize = SHORTEST as usize - LINE;
const LINE: usize = 64;
/// Bounds the memory for an array. A finding lists only its first few places anyway.
const KEPT_PER_KIND: usize = 64;

/// Some runs: how many, and the longest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Longest {
    pub count: u64,
    longest: Vec<ByteRange>,
}

impl Longest {
    fn keep(&mut self, run: ByteRange) {
        if self.longest.len() < KEPT_PER_KIND {
            self.longest.push(run);
        } else if let Some(shortest) = self.longest.iter_mut().min_by_key(|kept| kept.len())
            && shortest.len() < run.len()
        {
            *shortest = run;
        }
    }

    fn append(&mut self, next: Longest) {
        self.count += next.count;
        next.longest.into_iter().for_each(|run| self.keep(run));
    }
}

/// The runs that begin or end in one array.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ArrayRuns {
    /// Those with both ends at page boundaries.
    pub aligned: Longest,
    pub others: Longest,
}

impl ArrayRuns {
    pub fn kept(&self) -> impl Iterator<Item = ByteRange> {
        self.aligned.longest.iter().chain(&self.others.longest).copied()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Run {
    bytes: ByteRange,
    /// Those of its first and its last byte.
    arrays: [ArrayId; 2],
}

/// The runs in the bytes seen.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Runs {
    seen: Option<ByteRange>,
    /// The zeros that those bytes begin and end with, which may yet be continued.
    head: Option<Run>,
    tail: Option<Run>,
    pub by_array: BTreeMap<ArrayId, ArrayRuns>,
}

impl Runs {
    /// Adds the bytes of an array that follow in the file.
    pub fn see(&mut self, array: ArrayId, range: ByteRange, bytes: &[u8], may_have_zeros: bool) {
        let runs = runs_in(bytes, may_have_zeros).map(|(start, end)| Run {
            bytes: ByteRange::new(range.start + start as u64, range.start + end as u64),
            arrays: [array; 2],
        });
        self.go_on(range, runs);
    }

    /// Adds what follows in the file.
    pub fn append(&mut self, next: Runs) {
        let Some(range) = next.seen else {
            return self.count_all(next.by_array);
        };
        self.go_on(range, next.head.into_iter().chain(next.tail));
        self.count_all(next.by_array);
    }

    /// The runs that nothing can continue.
    pub fn complete(&self) -> Self {
        Runs { by_array: self.by_array.clone(), ..Runs::default() }
    }

    /// The same at the end of the file, where that is all of them.
    pub fn finished(mut self) -> Self {
        [self.head.take(), self.tail.take()].into_iter().flatten().for_each(|run| self.count(run));
        self
    }

    /// The longest runs of each array, in file order.
    pub fn kept(&self) -> Vec<ByteRange> {
        self.by_array.values().flat_map(ArrayRuns::kept).sorted_unstable().dedup().collect()
    }

    /// A run carries on across a little metadata between blocks.
    fn go_on(&mut self, range: ByteRange, runs: impl Iterator<Item = Run>) {
        let adjoins = self.seen.is_some_and(|seen| range.start.saturating_sub(seen.end) <= PAGE);
        self.seen = Some(self.seen.map_or(range, |seen| seen.hull(range)));
        let mut open = self.tail.take();
        for mut run in runs {
            match open.take() {
                Some(open) if adjoins && run.bytes.start == range.start => {
                    let arrays = [open.arrays[0], run.arrays[1]];
                    run = Run { bytes: open.bytes.hull(run.bytes), arrays };
                }
                Some(open) => self.close(open),
                None => {}
            }
            if run.bytes.end == range.end {
                self.tail = Some(run);
            } else {
                self.close(run);
            }
        }
        open.into_iter().for_each(|open| self.close(open));
    }

    fn close(&mut self, run: Run) {
        match self.seen {
            Some(seen) if seen.start == run.bytes.start => self.head = Some(run),
            _ => self.count(run),
        }
    }

    fn count(&mut self, Run { bytes, arrays }: Run) {
        for array in arrays.into_iter().dedup().filter(|_| bytes.len() >= SHORTEST) {
            let runs = self.by_array.entry(array).or_default();
            let alike = match slacks(bytes) {
                [Some(_), Some(_)] if bytes.len() >= PAGE => &mut runs.aligned,
                _ => &mut runs.others,
            };
            alike.count += 1;
            alike.keep(bytes);
        }
    }

    fn count_all(&mut self, more: BTreeMap<ArrayId, ArrayRuns>) {
        for (array, ArrayRuns { aligned, others }) in more {
            let runs = self.by_array.entry(array).or_default();
            runs.aligned.append(aligned);
            runs.others.append(others);
        }
    }
}

/// The start and end of the zeros at both edges of the bytes, and of any that a probe meets.
fn runs_in(bytes: &[u8], is_probed: bool) -> impl Iterator<Item = (usize, usize)> {
    let head = leading_zeros(bytes);
    let tail = bytes.len() - trailing_zeros(&bytes[head..]);
    let mut probe = if is_probed { head } else { tail };
    let inner = std::iter::from_fn(move || {
        loop {
            probe += PROBE_STEP;
            if bytes[..tail].get(probe..probe + 8)? == [0; 8] {
                let start = probe - trailing_zeros(&bytes[..probe]);
                probe += leading_zeros(&bytes[probe..]);
                return Some((start, probe));
            }
        }
    });
    let all = [(0, head)].into_iter().chain(inner).chain([(tail, bytes.len())]);
    all.filter(|(start, end)| start < end)
}

#[inline(always)]
pub fn is_blank(line: &[u8; LINE]) -> bool {
    line.as_chunks().0.iter().fold(0, |bits, word| bits | u64::from_ne_bytes(*word)) == 0
}

pub fn leading_zeros(bytes: &[u8]) -> usize {
    let lines = vectorised(
        #[inline(always)]
        || bytes.as_chunks().0.iter().take_while(|line| is_blank(line)).count(),
    );
    LINE * lines + bytes[LINE * lines..].iter().take_while(|&&byte| byte == 0).count()
}

pub fn trailing_zeros(bytes: &[u8]) -> usize {
    let lines = bytes.as_rchunks().1.iter().rev().take_while(|line| is_blank(line)).count();
    LINE * lines + bytes.iter().rev().skip(LINE * lines).take_while(|&&byte| byte == 0).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn runs_are_the_same_however_the_bytes_are_cut(
            stretches in prop::collection::vec((prop_oneof![0..20usize, 2040..2056usize, 0..9000usize], 0..3000usize), 1..8),
            read_size in 1..10_000usize,
            reads_per_tile in 1..4usize,
        ) {
            let bytes = stretches.iter().flat_map(|&(zeros, ones)| [vec![0; zeros], vec![1; ones]]).concat();
            let mut at = 0;
            let plainly = bytes.chunk_by(|a, b| a == b).filter_map(|stretch| {
                let range = ByteRange::at(at, stretch.len() as u64);
                at = range.end;
                (stretch[0] == 0 && range.len() >= SHORTEST).then_some(range)
            });

            let mut total = Runs::default();
            for reads in &bytes.chunks(read_size).enumerate().chunks(reads_per_tile) {
                let mut tile = Runs::default();
                reads.for_each(|(n, read)| tile.see(0, ByteRange::at((n * read_size) as u64, read.len() as u64), read, true));
                total.append(tile);
            }
            prop_assert_eq!(total.finished().kept(), plainly.collect_vec());
        }
    }
}
