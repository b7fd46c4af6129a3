//! Telling which keys of a bucket repeat an earlier one.

use std::io;

use foldhash::HashSet;

use super::search::Keys;
use super::{Found, Search};
use crate::work::{Control, Pages};

/// All keys of a bucket have the same first bit, so in its list that bit is free to mark the word
/// that names the run of the keys after it.
const RUN_MARK: u64 = 1 << 63;
const WORDS_PER_LINE: usize = 8;

/// Has some of the buckets of a search.
pub struct Keeper<'a> {
    search: &'a Search,
    buckets: Vec<usize>,
    store: Store,
    found: Found,
}

/// What is kept of each bucket.
enum Store {
    /// A bit for each key that can occur, made when the first does. Keys have so many bits.
    Bitmaps(Vec<Vec<u64>>, u32),
    /// The keys themselves, which are compared at the end.
    Lists(Pages),
    Failed,
}

impl<'a> Keeper<'a> {
    /// The keeper at a position among so many, which may hold this many bytes.
    pub fn new(search: &'a Search, keeper: usize, keepers: usize, memory: u64) -> Self {
        let buckets: Vec<_> = search.buckets_of(keeper, keepers).collect();
        let lists = buckets.len();
        let mut keeper = Keeper { search, buckets, store: Store::Failed, found: Found::default() };
        let marks = (search.runs() as u64).saturating_mul(lists as u64);
        let wanted = search.count.saturating_add(marks).saturating_mul(8);
        let store = match search.keys {
            Keys::Offsets { bits, .. } => Ok(Store::Bitmaps(vec![Vec::new(); lists], bits)),
            Keys::Hashes => Pages::new(lists, wanted, memory).map(Store::Lists),
        };
        match store {
            Ok(store) => keeper.store = store,
            Err(error) => keeper.fail(&error),
        }
        keeper
    }

    /// Takes the keys of the next run, asking for those of each of its buckets in turn.
    pub fn take<'k>(&mut self, run: usize, mut hand: impl FnMut(usize) -> &'k [u64]) {
        for list in 0..self.buckets.len() {
            let keys = hand(self.buckets[list]);
            if !keys.is_empty()
                && let Err(error) = self.take_hand(run, list, keys)
            {
                self.fail(&error);
            }
        }
    }

    fn take_hand(&mut self, run: usize, list: usize, keys: &[u64]) -> io::Result<()> {
        match &mut self.store {
            Store::Bitmaps(bitmaps, bits) => {
                let bitmap = &mut bitmaps[list];
                if bitmap.is_empty() {
                    let words = (1 << (*bits - self.search.bucket_bits)) / 64;
                    bitmap.try_reserve_exact(words)?;
                    bitmap.resize(words, 0);
                }
                // A sweep brings it into the cache several times as fast as the keys would.
                if keys.len() >= bitmap.len() / WORDS_PER_LINE / 4 {
                    std::hint::black_box(bitmap.iter().step_by(WORDS_PER_LINE).max());
                }
                let mut done = 0;
                while let Some(at) = mark_until_repeat(bitmap, u64::BITS - *bits, &keys[done..]) {
                    self.found.note(self.search, run, self.buckets[list], done + at);
                    done += at + 1;
                }
                Ok(())
            }
            Store::Lists(pages) => {
                pages.append(list, &[run as u64], |run| run | RUN_MARK)?;
                pages.append(list, keys, |key| key & !RUN_MARK)
            }
            Store::Failed => Ok(()),
        }
    }

    /// Compares the keys that it has held back, once it has taken every run.
    pub fn finish(&mut self, control: &Control) {
        let Store::Lists(pages) = std::mem::replace(&mut self.store, Store::Failed) else { return };
        let mut filters = [Filter::default(), Filter::default()];
        let lists = (0..self.buckets.len()).take_while(|_| control.proceed().is_ok());
        let compared = { lists }.try_for_each(|list| self.compare(&pages, list, &mut filters));
        if let Err(error) = compared {
            self.fail(&error);
        }
    }

    /// A first pass narrows the keys down to those that may occur twice, which in a healthy file
    /// are about one in a hundred. The second compares those exactly.
    fn compare(&mut self, pages: &Pages, list: usize, filters: &mut [Filter; 2]) -> io::Result<()> {
        let [seen, doubtful] = filters;
        seen.reset(pages.len(list));
        doubtful.reset(pages.len(list) / 8);
        pages.visit(list, |words| {
            for &word in words {
                if seen.insert(word) {
                    doubtful.insert(word);
                }
            }
        })?;
        let mut met = HashSet::default();
        let mut run = 0;
        let mut nth = 0;
        pages.visit(list, |words| {
            for &word in words {
                if word & RUN_MARK != 0 {
                    run = (word & !RUN_MARK) as usize;
                    nth = 0;
                    continue;
                }
                if doubtful.may_have(word) && !met.insert(word) {
                    self.found.note(self.search, run, self.buckets[list], nth);
                }
                nth += 1;
            }
        })
    }

    fn fail(&mut self, error: &io::Error) {
        self.store = Store::Failed;
        self.found.failure.get_or_insert(Pages::no_room(error, "DUMPVIEW_ID_MEMORY"));
    }
}

impl From<Keeper<'_>> for Found {
    fn from(keeper: Keeper) -> Found {
        keeper.found
    }
}

/// Sets the bit of each key, and stops at one that was set. The loop is kept this bare so that many
/// cache misses are in flight at once.
fn mark_until_repeat(bitmap: &mut [u64], unused_bits: u32, keys: &[u64]) -> Option<usize> {
    let last = bitmap.len() - 1;
    keys.iter().position(|key| {
        let bit = key >> unused_bits;
        let word = &mut bitmap[(bit / 64) as usize & last];
        let before = *word;
        *word |= 1 << (bit % 64);
        *word == before
    })
}

/// A Bloom filter that sets two bits of one word for each key.
#[derive(Default)]
struct Filter(Vec<u64>);

impl Filter {
    /// Empties it, and gives it 16 bits for each of so many keys.
    fn reset(&mut self, keys: usize) {
        self.0.clear();
        self.0.resize(keys / 4 + 1, 0);
    }

    #[inline(always)]
    fn place(&self, key: u64) -> (usize, u64) {
        let word = (u128::from(key.rotate_left(20)) * self.0.len() as u128) >> u64::BITS;
        (word as usize, 1 << (key % 64) | 1 << ((key >> 6) % 64))
    }

    #[inline(always)]
    fn may_have(&self, key: u64) -> bool {
        let (word, bits) = self.place(key);
        self.0[word] & bits == bits
    }

    /// Returns whether it may have had the key.
    #[inline(always)]
    fn insert(&mut self, key: u64) -> bool {
        let (word, bits) = self.place(key);
        let before = self.0[word];
        self.0[word] = before | bits;
        before & bits == bits
    }
}
