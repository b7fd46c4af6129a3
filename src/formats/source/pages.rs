//! The cache that makes many small reads cheap on a file that is not mapped.
//!
//! It reads more than is asked for, but a failure in that surplus is never an error.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;

use super::{address_space_cap, in_flight, read_directly};
use crate::{ByteRange, PAGE};

/// A longer read goes past the cache.
pub(super) const LONGEST_KEPT: u64 = 256 << 10;

// All of these count pages.
/// What a miss reads at least, and the gap that two reads are joined across.
const CLUSTER: u64 = 4;
const LONGEST_JOINED: u64 = 64;
const LONGEST_SEQUEL: u64 = 512;
/// What any file may keep.
const OWN_ROOM: usize = 6 << 10;

/// What all files together may keep of metadata beyond that. HDF5's heaps are read twice, and its
/// objects again by the rules of a code.
static SHARED_ROOM: LazyLock<AtomicU64> = LazyLock::new(|| {
    address_space_cap().map_or(u64::MAX, |cap| cap / 8 / PAGE).min(64 << 10).into()
});

/// What bytes are read for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// They are likely to be needed again.
    Metadata,
    /// They pass through once.
    Passing,
}

pub(super) struct PageCache {
    file: Arc<File>,
    size: u64,
    /// Whether a read that continues others brings what follows too.
    reads_on: bool,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    pages: HashMap<u64, Box<[u8]>>,
    /// Their numbers, the next to go first.
    by_age: VecDeque<u64>,
    /// The bytes that were asked for, and those that were read as their sequels.
    asked: u64,
    guessed: u64,
}

impl PageCache {
    pub(super) fn new(file: &Arc<File>, size: u64, reads_on: bool) -> Self {
        PageCache { file: file.clone(), size, reads_on, held: Mutex::default() }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bytes_of(&self, pages: Range<u64>) -> ByteRange {
        ByteRange::new(pages.start * PAGE, pages.end * PAGE).clipped_to(self.size)
    }

    /// Fills the buffer from within the file if that takes no read, and tells whether it did.
    pub(super) fn recall(&self, offset: u64, buffer: &mut [u8]) -> bool {
        self.held().copy(offset, buffer).is_ok()
    }

    /// Fills the buffer from within the file.
    pub(super) fn read(&self, offset: u64, buffer: &mut [u8], purpose: Use) -> io::Result<()> {
        let wanted = ByteRange::at(offset, buffer.len() as u64);
        if wanted.len() > LONGEST_KEPT {
            return self.file.read_exact_at(buffer, offset);
        }
        let mut held = self.held();
        held.asked += wanted.len();
        let Err(first) = held.copy(offset, buffer) else { return Ok(()) };
        let extent = self.bytes_of(held.plan(first..pages_of(wanted).end, self.reads_on));
        drop(held);
        let Ok(bytes) = read_directly(&self.file, extent) else {
            return self.file.read_exact_at(buffer, offset);
        };
        let rest = ByteRange::new(extent.start.max(offset), wanted.end);
        buffer[rest.indices_from(offset)].copy_from_slice(&bytes[rest.indices_from(extent.start)]);
        self.held().keep(extent, &bytes, purpose);
        Ok(())
    }

    /// Brings in these ranges, many at a time and neighbours together. Tells whether all came.
    pub(super) fn fetch(&self, ranges: impl Iterator<Item = ByteRange>, purpose: Use) -> bool {
        let short = ranges.filter(|range| range.len() <= LONGEST_KEPT);
        let mut pages = short.flat_map(|range| pages_of(range.clipped_to(self.size))).collect_vec();
        let held = self.held();
        pages.retain(|number| !held.pages.contains_key(number));
        drop(held);
        if pages.is_empty() {
            return true;
        }
        pages.sort_unstable();
        let join = |a: Range<u64>, b: Range<u64>| {
            let is_near = b.start <= a.end + CLUSTER && b.end - a.start <= LONGEST_JOINED;
            if is_near { Ok(a.start..b.end) } else { Err((a, b)) }
        };
        let runs = pages.into_iter().map(|number| number..number + 1).coalesce(join);
        let mut is_whole = true;
        for (extent, bytes) in
            in_flight::read_all(&self.file, runs.map(|run| self.bytes_of(run)).collect())
        {
            match bytes {
                Ok(bytes) => self.held().keep(extent, &bytes, purpose),
                Err(_) => is_whole = false,
            }
        }
        is_whole
    }
}

fn pages_of(range: ByteRange) -> Range<u64> {
    if range.is_empty() { 0..0 } else { range.start / PAGE..range.end.div_ceil(PAGE) }
}

impl Held {
    /// Copies up to the first page that it lacks, whose number is then the error.
    fn copy(&self, offset: u64, buffer: &mut [u8]) -> Result<(), u64> {
        let wanted = ByteRange::at(offset, buffer.len() as u64);
        for number in pages_of(wanted) {
            let (page, start) = (self.pages.get(&number).ok_or(number)?, number * PAGE);
            let part = ByteRange::new(start.max(offset), wanted.end.min(start + PAGE));
            buffer[part.indices_from(offset)].copy_from_slice(&page[part.indices_from(start)]);
        }
        Ok(())
    }

    /// The pages to read for the sake of these, of which it lacks the first.
    fn plan(&mut self, wanted: Range<u64>, reads_on: bool) -> Range<u64> {
        // Random reads can look as if they continued others, so guesses have to pay.
        let may_guess = reads_on && self.guessed <= 4 * self.asked + LONGEST_SEQUEL * PAGE;
        let sequel = if may_guess { 2 * self.trail_before(wanted.start) } else { 0 };
        let lacks = |number: &u64| !self.pages.contains_key(number);
        let before = (wanted.start / CLUSTER * CLUSTER..wanted.start).rev().take_while(lacks);
        let after = (wanted.end..(wanted.end + sequel).next_multiple_of(CLUSTER)).take_while(lacks);
        let (before, after) = (before.count() as u64, after.count() as u64);
        self.guessed += after.min(sequel) * PAGE;
        wanted.start - before..wanted.end + after
    }

    /// The length of the longest stretch before a page of which it has at least half.
    fn trail_before(&self, number: u64) -> u64 {
        let (mut kept, mut longest) = (0, 0);
        for len in 1..=number.min(LONGEST_SEQUEL / 2) {
            if self.pages.contains_key(&(number - len)) {
                kept += 1;
                longest = if 2 * kept >= len { len } else { longest };
            }
        }
        longest
    }

    fn keep(&mut self, extent: ByteRange, bytes: &[u8], purpose: Use) {
        for (number, page) in pages_of(extent).zip(bytes.chunks(PAGE as usize)) {
            if self.pages.contains_key(&number) {
                continue;
            }
            let borrow_room =
                || SHARED_ROOM.try_update(Relaxed, Relaxed, |room| room.checked_sub(1));
            if self.pages.len() >= OWN_ROOM
                && (purpose == Use::Passing || borrow_room().is_err())
                && let Some(oldest) = self.by_age.pop_front()
            {
                self.pages.remove(&oldest);
            }
            self.pages.insert(number, page.into());
            self.by_age.push_back(number);
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.pages.len() > OWN_ROOM {
            SHARED_ROOM.fetch_add((self.pages.len() - OWN_ROOM) as u64, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn cache_of(content: &[u8], size: u64) -> PageCache {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(content, 0).unwrap();
        file.set_len(size).unwrap();
        PageCache::new(&file.into(), size, true)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_reads_and_fetches_give_the_bytes_of_the_file(
            size in 1..400_000u64,
            steps in prop::collection::vec((0..400_000u64, prop_oneof![0..9u64, 0..20_000u64, 0..300_000u64], any::<bool>()), 1..40),
        ) {
            let content = (0..size).map(|at| (at % 251) as u8).collect_vec();
            let cache = cache_of(&content, size);
            for (start, len, is_fetch) in steps {
                let range = ByteRange::at(start % size, len).clipped_to(size);
                let mut bytes = vec![0; range.len() as usize];
                if is_fetch && len <= LONGEST_KEPT {
                    let far = ByteRange::at(start / 3, 5);
                    prop_assert!(cache.fetch([range, far].into_iter(), Use::Passing));
                    prop_assert!(cache.recall(range.start, &mut bytes));
                } else {
                    cache.read(range.start, &mut bytes, Use::Metadata).unwrap();
                }
                prop_assert!(bytes == content[range.indices()]);
            }
        }
    }

    #[test]
    fn only_metadata_outgrows_the_room_of_a_file() {
        let size = (OWN_ROOM as u64 + 1000) * PAGE;
        for (purpose, keeps_all) in [(Use::Passing, false), (Use::Metadata, true)] {
            let cache = cache_of(b"first", size);
            let read = |offset| cache.read(offset, &mut [0; PAGE as usize], purpose).unwrap();
            (0..size).step_by(PAGE as usize).for_each(read);
            assert_eq!(cache.recall(0, &mut [0; 5]), keeps_all);
            let mut bytes = [0; 5];
            cache.read(0, &mut bytes, purpose).unwrap();
            assert_eq!(&bytes, b"first");
        }
    }

    #[test]
    fn a_failure_beside_the_wanted_bytes_is_none() {
        let cache = cache_of(b"abcdef", 4 * PAGE);
        cache.file.set_len(6).unwrap();
        assert!(!cache.fetch([ByteRange::at(0, 6)].into_iter(), Use::Passing));
        let mut bytes = [0; 4];
        cache.read(2, &mut bytes, Use::Metadata).unwrap();
        assert_eq!(&bytes, b"cdef");
        assert!(cache.read(4, &mut bytes, Use::Metadata).is_err());
    }
}
