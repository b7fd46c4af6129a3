//! The plan of a search, as plain data, and the way back from what it finds to rows.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dumpview_formats::values::{IdColumn, Reader};
use dumpview_formats::{Array, ArrayId, Layout, Source, batches, text, volume};
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Found, Repeats};

/// What the keepers of one process may hold together, unless `DUMPVIEW_ID_MEMORY` says otherwise.
const MEMORY: u64 = 1 << 30;
/// The keys of a run of this many ids stay in the processor's cache while they are dealt.
const RUN: u64 = 1 << 17;
/// How many ids are read at a time.
const BATCH: u64 = 1 << 14;
/// A filtered chunk is one run, as it is decoded whole, unless it has more ids than this.
const LONGEST_RUN: u64 = 1 << 24;
/// The filter for a bucket of this many keys stays in the cache.
const BUCKET: u64 = 1 << 18;
/// Even a small search has a few, for its threads.
const FEWEST_BUCKETS: u64 = 8;
/// Dealing slows down once the ends of all buckets no longer fit the cache.
const MOST_BUCKETS: u64 = 1 << 10;
/// Bitmaps gain nothing from small buckets, and need only enough to go round the threads.
const MOST_BITMAPS: u64 = 32;

/// A search for repeats in columns of ids, which may lie in many files.
#[derive(Serialize, Deserialize)]
pub struct Search {
    pub(super) files: Vec<SearchedFile>,
    pub(super) runs: Vec<Run>,
    pub(super) keys: Keys,
    pub(super) bucket_bits: u32,
    /// How many ids the scans have seen.
    pub(super) count: u64,
    /// The bytes that the keepers of one process may hold together.
    pub memory: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SearchedFile {
    /// What the caller knows it by.
    number: usize,
    path: OsString,
    size: u64,
    ids: Vec<ArrayId>,
    /// The arrays with those ids.
    columns: Vec<Array>,
    /// Only the one file of a search stays open, as there may be thousands.
    #[serde(skip)]
    source: Option<Arc<Source>>,
}

/// Ids of one file that are dealt together.
#[derive(Serialize, Deserialize)]
pub(super) struct Run {
    pub file: usize,
    count: u64,
    /// Positions among the file's columns, and rows of those.
    stretches: Vec<(usize, Range<u64>)>,
}

/// How an id becomes a key. No two ids have the same.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Keys {
    /// Its distance from the least id, in so many first bits. A keeper has a bit for each such key.
    Offsets { least: u64, bits: u32 },
    /// Its bits, well mixed. A keeper holds the keys themselves.
    Hashes,
}

impl Keys {
    #[inline(always)]
    pub fn of(self, id: u64) -> u64 {
        // Each of these steps can be undone, as the factors are odd.
        let mix = |word: u64, factor: u64| (word ^ (word >> 32)).wrapping_mul(factor);
        match self {
            Keys::Offsets { least, bits } => id.wrapping_sub(least) << (u64::BITS - bits),
            Keys::Hashes => {
                let mixed = mix(mix(id, 0x9e37_79b9_7f4a_7c15), 0xbf58_476d_1ce4_e5b9);
                mixed ^ (mixed >> 32)
            }
        }
    }
}

/// The first id of a file that repeats an earlier one.
pub(crate) struct Repeat {
    /// The number of the file.
    pub file: usize,
    /// How many ids of the file repeat an earlier one.
    pub count: u64,
    pub array: ArrayId,
    pub row: u64,
    /// The number of the first file that has the id.
    pub origin: usize,
    id: u64,
}

impl Search {
    /// A search among ids of which this was seen, still without their columns.
    pub(crate) fn new(seen: &[IdColumn]) -> Self {
        let stated = std::env::var("DUMPVIEW_ID_MEMORY").ok();
        let memory = stated.and_then(|size| text::parse_offset(&size).ok()).unwrap_or(MEMORY);
        let count = seen.iter().map(|column| column.count).fold(0, u64::saturating_add);
        let least = seen.iter().map(|column| column.least).min().unwrap_or(0);
        let reach = seen.iter().map(|column| column.most.abs_diff(least)).max().unwrap_or(0);
        let is_dense = reach / 8 < count.saturating_mul(8).min(memory).min(1 << 60).into();
        let most_buckets = if is_dense { MOST_BITMAPS } else { MOST_BUCKETS };
        let bucket_bits =
            (count / BUCKET).clamp(FEWEST_BUCKETS, most_buckets).next_power_of_two().ilog2();
        let keys = if is_dense {
            let bits = (u128::BITS - reach.leading_zeros()).max(bucket_bits + u64::BITS.ilog2());
            Keys::Offsets { least: least as u64, bits }
        } else {
            Keys::Hashes
        };
        Search { files: Vec::new(), runs: Vec::new(), keys, bucket_bits, count, memory }
    }

    /// Adds the next column, of the file that the caller knows by this number.
    pub(crate) fn add(&mut self, number: usize, layout: &Layout, id: ArrayId) {
        let source = &layout.source;
        if self.files.last().is_none_or(|last| last.number != number) {
            self.files.push(SearchedFile {
                number,
                path: source.path().into(),
                size: source.size(),
                ids: Vec::new(),
                columns: Vec::new(),
                source: None,
            });
            self.files[0].source = (self.files.len() == 1).then(|| source.clone());
        }
        let file = self.files.len() - 1;
        let column = self.files[file].columns.len();
        let array = &layout.arrays[id];
        self.files[file].ids.push(id);
        self.files[file].columns.push(array.clone());
        for block in array.blocks().filter(|block| block.is_present_in(source)) {
            let first = block.region.start.first().copied().unwrap_or(0);
            let longest = if block.filtered { LONGEST_RUN } else { RUN };
            for rows in batches(first..first + block.elements(), longest) {
                self.add_rows(file, column, rows);
            }
        }
    }

    fn add_rows(&mut self, file: usize, column: usize, rows: Range<u64>) {
        let count = rows.end - rows.start;
        let has_room = |run: &&mut Run| run.file == file && run.count + count <= RUN;
        let Some(run) = self.runs.last_mut().filter(has_room) else {
            return self.runs.push(Run { file, count, stretches: vec![(column, rows)] });
        };
        run.count += count;
        match run.stretches.last_mut() {
            Some((same, last)) if *same == column && last.end == rows.start => last.end = rows.end,
            _ => run.stretches.push((column, rows)),
        }
    }

    /// Keeps no file open, for a caller that plans many searches in many files.
    pub(crate) fn close_files(&mut self) {
        self.files.iter_mut().take(1).for_each(|only| only.source = None);
    }

    /// How many runs there are.
    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// The positions of the buckets that belong to one of so many keepers.
    pub fn buckets_of(&self, keeper: usize, keepers: usize) -> impl Iterator<Item = usize> + use<> {
        (keeper..1 << self.bucket_bits).step_by(keepers)
    }

    /// What these runs count as progress.
    pub fn bytes(&self, runs: Range<usize>) -> u64 {
        self.runs[runs].iter().map(|run| run.count * size_of::<u64>() as u64).sum()
    }

    /// Whether there is enough to do for more than one thread or rank.
    pub fn is_worth_sharing(&self) -> bool {
        self.count > 2 * RUN
    }

    /// How many dealers have work, and room for a decoded chunk and a run each.
    pub(super) fn most_threads(&self) -> usize {
        let columns = self.files.iter().flat_map(|file| &file.columns);
        let chunks = columns.map(|array| {
            volume(&crate::boxes::grain_of(array)).saturating_mul(array.element.size())
        });
        let run = (0..self.runs()).map(|run| self.bytes(run..run + 1)).max().unwrap_or(0);
        let each = chunks.max().unwrap_or(0).saturating_add(run).max(1);
        let useful = if self.is_worth_sharing() { self.runs() } else { 1 };
        useful.min((MEMORY / each) as usize).max(1)
    }

    /// Room for the keys that a run deals into one bucket. It is an odd number of cache lines, so
    /// that the ends of the hands do not crowd into a few sets of the cache.
    pub(super) fn usual_hand(&self) -> usize {
        let mean = (self.count.min(RUN) >> self.bucket_bits) as usize;
        8 * (((mean + mean / 4) / 8) | 1)
    }

    #[inline(always)]
    pub(super) fn bucket_of(&self, key: u64) -> usize {
        (key >> (u64::BITS - self.bucket_bits)) as usize
    }

    /// Visits the ids of a run, a batch at a time, each with its column and first row. `open` is the
    /// file that the caller read last.
    pub(super) fn read(
        &self,
        run: usize,
        open: &mut Option<(usize, Arc<Source>)>,
        mut visit: impl FnMut(usize, u64, &mut [u64]),
    ) -> Result<(), String> {
        let run = &self.runs[run];
        let file = &self.files[run.file];
        let path = Path::new(&file.path);
        let unreadable = || format!("{} could not be read again as it was", path.display());
        let kept = open.take().filter(|(kept, _)| *kept == run.file).map(|(_, source)| source);
        let source = kept.or_else(|| file.source.clone());
        let source = source.or_else(|| Source::open(path).ok().map(Arc::new));
        let source = source.filter(|source| source.size() == file.size).ok_or_else(unreadable)?;
        let reader = Reader::new(&source, &file.columns).caching(0);
        for (column, rows) in &run.stretches {
            for rows in batches(rows.clone(), BATCH) {
                let slab = reader.rows(*column, rows.clone()).complete().ok_or_else(unreadable)?;
                visit(*column, rows.start, &mut slab.integers());
            }
        }
        *open = Some((run.file, source.clone()));
        Ok(())
    }

    /// The first repeat of each file that has any.
    pub(crate) fn locate(&self, found: Found) -> Result<Vec<Repeat>, String> {
        found.failure.map_or(Ok(()), Err)?;
        let firsts = found.files.values().map(|repeats| self.first_of(repeats));
        let mut firsts: Vec<_> = firsts.try_collect()?;
        let mut sought: HashMap<u64, Vec<&mut Repeat>> = HashMap::default();
        for first in firsts.iter_mut().filter(|_| self.files.len() > 1) {
            sought.entry(first.id).or_default().push(first);
        }
        let mut open = None;
        for run in 0..self.runs() {
            if sought.is_empty() {
                break;
            }
            let origin = self.files[self.runs[run].file].number;
            self.read(run, &mut open, |_, _, ids| {
                let met = ids.iter().filter_map(|id| sought.remove(id)).flatten();
                met.for_each(|repeat| repeat.origin = origin);
            })?;
        }
        Ok(firsts)
    }

    /// Deals a run again, as far as its first repeat.
    fn first_of(&self, repeats: &Repeats) -> Result<Repeat, String> {
        let SearchedFile { number, ids: arrays, .. } = &self.files[self.runs[repeats.run].file];
        let mut dealt = vec![0; 1 << self.bucket_bits];
        let mut first = None;
        self.read(repeats.run, &mut None, |column, first_row, ids| {
            for (row, &id) in (first_row..).zip(&*ids) {
                let bucket = self.bucket_of(self.keys.of(id));
                if first.is_none() && repeats.firsts.get(&bucket) == Some(&dealt[bucket]) {
                    first = Some((arrays[column], row, id));
                }
                dealt[bucket] += 1;
            }
        })?;
        let (array, row, id) = first.ok_or("the ids changed while they were being read")?;
        Ok(Repeat { file: *number, count: repeats.count, array, row, origin: *number, id })
    }
}
