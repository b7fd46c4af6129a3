//! Finding runs of zeros in the stored bytes of blocks, across the edges of reads and tiles.

use dumpview_formats::values::vectorised;
use dumpview_formats::{ByteRange, PAGE};
use serde::{Deserialize, Serialize};

/// Every run of a page or more has a whole word at one of these steps.
const PROBE_STEP: usize = PAGE as usize / 2;
const LINE: usize = 64;

/// The runs of a page or more in the bytes seen, and shorter ones that may yet be continued.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ZeroRuns {
    runs: Vec<ByteRange>,
    seen: Option<ByteRange>,
}

impl ZeroRuns {
    /// The runs in these bytes of the file.
    pub fn of(range: ByteRange, bytes: &[u8]) -> Self {
        let mut runs = Vec::new();
        let mut keep = |start: usize, end: usize| {
            if end > start && (start == 0 || end == bytes.len() || (end - start) as u64 >= PAGE) {
                runs.push(ByteRange::new(range.start + start as u64, range.start + end as u64));
            }
        };
        let head = leading_zeros(bytes);
        let tail = bytes.len() - trailing_zeros(&bytes[head..]);
        keep(0, head);
        let mut probe = head + PROBE_STEP;
        while probe + 8 <= tail {
            if bytes[probe..probe + 8] == [0; 8] {
                let end = probe + leading_zeros(&bytes[probe..]);
                keep(probe - trailing_zeros(&bytes[..probe]), end);
                probe = end;
            }
            probe += PROBE_STEP;
        }
        keep(tail, bytes.len());
        ZeroRuns { runs, seen: Some(range) }
    }

    /// Adds what follows in the file. A run carries on across a little metadata between blocks.
    pub fn append(&mut self, next: ZeroRuns) {
        let (Some(mine), Some(theirs)) = (self.seen, next.seen) else {
            if self.seen.is_none() {
                *self = next;
            }
            return;
        };
        let mut following = next.runs.into_iter().peekable();
        if let Some(open) = self.runs.last_mut().filter(|last| last.end == mine.end) {
            let adjoins = theirs.start.saturating_sub(mine.end) <= PAGE;
            if let Some(continued) =
                following.next_if(|first| adjoins && first.start == theirs.start)
            {
                *open = open.hull(continued);
            }
        }
        let seen = mine.hull(theirs);
        let matters =
            |run: &ByteRange| run.len() >= PAGE || run.start == seen.start || run.end == seen.end;
        self.runs.pop_if(|last| !matters(last));
        self.runs.extend(following.filter(matters));
        self.seen = Some(seen);
    }

    /// Drops the run that may have begun before these bytes.
    pub(super) fn without_open_start(mut self) -> Self {
        self.runs.retain(|run| self.seen.is_some_and(|seen| run.start != seen.start));
        self
    }

    /// Hands over the long runs that nothing can continue; at the end of the file, all of them.
    pub(super) fn drain_complete(&mut self, at_end: bool) -> impl Iterator<Item = ByteRange> {
        let open = !at_end
            && self.runs.last().zip(self.seen).is_some_and(|(last, seen)| last.end == seen.end);
        self.runs.drain(..self.runs.len() - usize::from(open)).filter(|run| run.len() >= PAGE)
    }
}

#[inline(always)]
fn is_blank(line: &[u8; LINE]) -> bool {
    line.as_chunks().0.iter().fold(0, |bits, word| bits | u64::from_ne_bytes(*word)) == 0
}

fn leading_zeros(bytes: &[u8]) -> usize {
    let lines = vectorised(
        #[inline(always)]
        || bytes.as_chunks().0.iter().take_while(|line| is_blank(line)).count(),
    );
    LINE * lines + bytes[LINE * lines..].iter().take_while(|&&byte| byte == 0).count()
}

fn trailing_zeros(bytes: &[u8]) -> usize {
    let lines = bytes.as_rchunks().1.iter().rev().take_while(|line| is_blank(line)).count();
    LINE * lines + bytes.iter().rev().skip(LINE * lines).take_while(|&&byte| byte == 0).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn runs_are_the_same_however_the_bytes_are_cut(
            stretches in prop::collection::vec((prop_oneof![0..20usize, 4090..4100usize, 0..9000usize], 0..3000usize), 1..8),
            read_size in 1..10_000usize,
            reads_per_tile in 1..4usize,
        ) {
            let bytes = stretches.iter().flat_map(|&(zeros, ones)| [vec![0; zeros], vec![1; ones]]).concat();
            let mut at = 0;
            let plainly = bytes.chunk_by(|a, b| a == b).filter_map(|stretch| {
                let range = ByteRange::at(at, stretch.len() as u64);
                at = range.end;
                (stretch[0] == 0 && range.len() >= PAGE).then_some(range)
            });

            let (mut total, mut found) = (ZeroRuns::default(), Vec::new());
            for reads in &bytes.chunks(read_size).enumerate().chunks(reads_per_tile) {
                let mut tile = ZeroRuns::default();
                reads.for_each(|(n, read)| tile.append(ZeroRuns::of(ByteRange::at((n * read_size) as u64, read.len() as u64), read)));
                total.append(tile);
                found.extend(total.drain_complete(false));
            }
            found.extend(total.drain_complete(true));
            prop_assert_eq!(found, plainly.collect_vec());
        }
    }
}
