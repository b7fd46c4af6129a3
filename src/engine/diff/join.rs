//! Finding each row's counterpart in the other file, bucket by bucket, and comparing the two.

use std::io;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::buckets::{Buckets, Pass, Record};
use super::by_row::{self, row_bytes};
use super::counts::{Counts, Pair};
use super::keys::Key;
use super::matching::Choice;
use super::pool::{Pool, WorkerState};
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::work::{Pages, Threads, WorkError};

/// From this many bytes on, a row is worth a read of its own, and does not travel with its key.
const WIDE_ROW: u64 = 256;
/// So many bytes of a row travel at once, or as many as fit the memory. It bounds the temporary file.
const CARRIED_BYTES: u64 = 64;
/// The table of a bucket of this many rows stays in the processor's cache.
const BUCKET_ROWS: u64 = 1 << 14;
const MOST_BUCKETS: u64 = 1 << 12;
/// What the table and the matches of a bucket take for a row.
const TABLE_BYTES: u64 = 64;
/// A bucket may take this much however little memory there is, as equal keys are not split.
const LEAST_ROOM: u64 = 64 << 20;
/// Ends the chain of a key's rows.
const NO_ROW: u32 = u32::MAX;

/// The rows that were not matched one to one.
#[derive(Default)]
pub(super) struct Leftovers {
    pub matched: u64,
    /// For each file, how many rows have no counterpart, and the first of them.
    pub alone: [(u64, Option<u64>); 2],
    /// Rows of the first file whose key an earlier row has too.
    pub repeated: u64,
    /// Whether so many rows share a key that they could not be held.
    pub overflowed: bool,
    /// Why the rows could not be kept until they were matched.
    pub failure: Option<io::Error>,
}

/// The matching of all rows for the sake of some arrays, which are given by their positions.
struct Round<'a> {
    pool: &'a Pool<'a>,
    choice: &'a Choice<'a>,
    pairs: &'a [Pair<'a>],
    carried: Vec<usize>,
    /// Those whose rows are read once they are matched.
    fetched: Vec<usize>,
}

/// Compares the matched rows of all pairs. Rows with the same key are matched in their stored order.
pub(super) fn compare(
    pool: &Pool,
    choice: &Choice,
    pairs: &[Pair],
    totals: &mut [Counts],
) -> Result<Leftovers, WorkError> {
    let rows = choice.known[0].max(choice.known[1]).max(1);
    let size = |at: usize| row_bytes(&pairs[at]);
    let due = (0..pairs.len()).filter(|&at| (1..=MAX_ELEMENT_SIZE).contains(&size(at)));
    let (keys, others): (Vec<_>, Vec<_>) = due.partition(|&at| choice.settles(&pairs[at]));
    let bytes: u64 = others.iter().map(|&at| size(at)).sum();
    pool.control().expect(bytes.saturating_mul(choice.known[0].min(choice.known[1])));
    let (narrow, fetched): (Vec<_>, Vec<_>) = others.iter().partition(|&&at| size(at) < WIDE_ROW);

    let at_once = CARRIED_BYTES.max(pool.memory / 4 / rows);
    let mut rounds = vec![Round { pool, choice, pairs, carried: Vec::new(), fetched }];
    let mut load = 0;
    for at in narrow {
        if load > 0 && load + size(at) > at_once {
            rounds.push(Round { pool, choice, pairs, carried: Vec::new(), fetched: Vec::new() });
            load = 0;
        }
        load += size(at);
        rounds.last_mut().expect("there is one from the start").carried.push(at);
    }
    // Every round finds the same rows.
    let mut leftovers = Leftovers::default();
    for round in rounds {
        leftovers = round.run(totals)?;
        if leftovers.failure.is_some() {
            break;
        }
    }
    keys.into_iter().for_each(|at| totals[at].compared = leftovers.matched.into());
    Ok(leftovers)
}

impl Round<'_> {
    /// Takes one pass, unless the temporary folder lacks the room or a bucket would outgrow the memory.
    fn run(&self, totals: &mut [Counts]) -> Result<Leftovers, WorkError> {
        let Round { pool, choice, pairs, .. } = *self;
        let key_words = choice.key_words(pool);
        let records = [0, 1].map(|side| {
            let ids = self.carried.iter().map(|&at| pairs[at].ids[side]);
            Record::new(key_words, &pool.layouts[side].arrays, ids)
        });
        let rows = choice.known[0].max(choice.known[1]);
        let record_bytes = 8 * records[0].words().max(records[1].words()) as u64;
        let bytes = rows.saturating_mul(record_bytes);
        let memory = pool.memory / 4;
        let most_buckets = (memory / 4 / Pages::PAGE_BYTES).clamp(1, MOST_BUCKETS);
        let buckets = 1 << (rows / BUCKET_ROWS).clamp(1, most_buckets).ilog2();
        // The files of both sides leave a third of the free space to others.
        let on_disk = if bytes > memory { Pages::free_on_disk() / 3 } else { 0 };
        let joined = rows.saturating_mul(2 * record_bytes + TABLE_BYTES) / buckets;
        let passes = bytes.div_ceil(memory.saturating_add(on_disk).max(1));
        let passes = passes.max(joined.div_ceil(memory.max(LEAST_ROOM / 4)));
        // Passes are not quite equal, and without a disk the excess has nowhere else to go.
        let held = if on_disk > 0 { memory } else { LEAST_ROOM.max(memory + memory / 2) };

        let mut leftovers = Leftovers::default();
        for number in 0..passes {
            let dealt = pool.for_both(|reader, side| {
                let pass = Pass { number, of: passes };
                let keys = &choice.keys[side];
                match Pages::new(buckets as usize, bytes, held) {
                    Ok(pages) => {
                        Buckets::deal(reader, keys, &records[side], pass, pages, pool.control())
                    }
                    Err(error) => Ok(Err(error)),
                }
            })?;
            match dealt {
                [Ok(a), Ok(b)] => self.join_all([&a, &b], totals, &mut leftovers)?,
                [Err(error), _] | [_, Err(error)] => leftovers.failure = Some(error),
            }
            if leftovers.failure.is_some() {
                break;
            }
        }
        Ok(leftovers)
    }

    fn join_all(
        &self,
        sides: [&Buckets; 2],
        totals: &mut [Counts],
        leftovers: &mut Leftovers,
    ) -> Result<(), WorkError> {
        let pool = self.pool;
        let rows =
            |side: usize, at| (sides[side].pages.len(at) / sides[side].record.words()) as u64;
        let bytes = |at: usize| {
            let words = sides[0].pages.len(at) + sides[1].pages.len(at);
            8 * words as u64 + TABLE_BYTES * rows(0, at).max(rows(1, at))
        };
        // Within the last bound, the rows of a bucket can be numbered in 32 bits.
        let room = pool.memory.clamp(LEAST_ROOM, TABLE_BYTES << 31);
        let (fitting, too_large): (Vec<_>, Vec<_>) =
            (0..sides[0].pages.lists()).partition(|&at| bytes(at) <= room);
        leftovers.overflowed |= !too_large.is_empty();
        let largest = fitting.iter().map(|&at| bytes(at)).fold(1, u64::max);
        let count = pool.threads.count.min((room / 4 / largest).max(1) as usize);
        let threads = Threads { count, ..pool.threads.clone() };

        // Wide rows are fetched for many buckets at once, so that neighbours share a read.
        let per_wave = pool.memory / 4 / size_of::<[u64; 2]>() as u64;
        let most_rows = fitting.iter().map(|&at| rows(0, at)).fold(1, u64::max);
        let wave = if self.fetched.is_empty() { u64::MAX } else { (per_wave / most_rows).max(1) };
        for wave in fitting.chunks(wave as usize) {
            let found = Mutex::new((&mut *leftovers, Vec::new()));
            let jobs = wave.chunks(wave.len().div_ceil(8 * count));
            Pool { threads: &threads, ..*pool }.run(jobs, totals, |worker, buckets| {
                let mut join = Join::default();
                for &bucket in buckets {
                    pool.control().proceed()?;
                    let left = join.load(sides, bucket);
                    self.compare_carried(sides, &join, worker);
                    let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
                    found.0.add(left);
                    if !self.fetched.is_empty() {
                        found.1.extend((0..join.matches.len()).map(|nth| join.rows(nth)));
                    }
                }
                Ok(())
            })?;
            let (_, mut matches) = found.into_inner().unwrap_or_else(PoisonError::into_inner);
            matches.sort_unstable();
            by_row::compare(pool, (self.pairs, &self.fetched), &matches, totals)?;
        }
        Ok(())
    }

    fn compare_carried(&self, sides: [&Buckets; 2], join: &Join, worker: &mut WorkerState) {
        for (column, &at) in self.carried.iter().enumerate() {
            let pair = &self.pairs[at];
            let [a, b] = [0, 1].map(|side| {
                let records = join.matches.iter().map(|starts| &join.words[side][starts[side]..]);
                let room = std::mem::take(&mut worker.buffers[side]);
                sides[side].slab(column, &pair.layouts[side].arrays, records, room)
            });
            let locate = |position| by_row::indices(pair, position, |nth| join.rows(nth));
            pair.compare_slabs([&a, &b], &locate, worker.totals.entry(at).or_default());
            self.pool.control().advance(join.matches.len() as u64 * row_bytes(pair));
            worker.buffers = [a.bytes, b.bytes];
        }
    }
}

/// One bucket of both files.
#[derive(Default)]
struct Join {
    words: [Vec<u64>; 2],
    /// Where the records of each match begin, by increasing row in the first file.
    matches: Vec<[usize; 2]>,
    /// For each key: its first record of the second file that is still free, and whether the first
    /// file has had it.
    table: HashMap<Key, (u32, bool)>,
    /// For each record of the second file, the next with its key.
    next: Vec<u32>,
}

impl Join {
    fn load(&mut self, sides: [&Buckets; 2], bucket: usize) -> Leftovers {
        let mut left = Leftovers::default();
        self.matches.clear();
        for (words, side) in self.words.iter_mut().zip(sides) {
            words.clear();
            words.reserve_exact(side.pages.len(bucket));
            if let Err(error) = side.pages.visit(bucket, |page| words.extend_from_slice(page)) {
                return Leftovers { failure: Some(error), ..left };
            }
        }
        let [of_a, of_b] = sides.map(|side| side.record);
        let [a_width, b_width] = [of_a, of_b].map(Record::words);
        let records = self.words[1].chunks_exact(b_width);
        self.table.clear();
        self.table.reserve(records.len());
        self.next.resize(records.len(), NO_ROW);
        for (nth, record) in records.enumerate().rev() {
            let later = self.table.insert(of_b.key(record), (nth as u32, false));
            self.next[nth] = later.map_or(NO_ROW, |(later, _)| later);
        }
        for (nth, record) in self.words[0].chunks_exact(a_width).enumerate() {
            let (free, is_met) = self.table.entry(of_a.key(record)).or_insert((NO_ROW, false));
            left.repeated += u64::from(std::mem::replace(is_met, true));
            if *free == NO_ROW {
                left.leave_alone(0, 1, record[0]);
            } else {
                self.matches.push([nth * a_width, *free as usize * b_width]);
                *free = self.next[*free as usize];
            }
        }
        left.matched = self.matches.len() as u64;
        if self.matches.len() < self.next.len() {
            for &(mut free, _) in self.table.values() {
                while free != NO_ROW {
                    left.leave_alone(1, 1, self.words[1][free as usize * b_width]);
                    free = self.next[free as usize];
                }
            }
        }
        left
    }

    /// The row in each file of the match at a position.
    fn rows(&self, nth: usize) -> [u64; 2] {
        [0, 1].map(|side| self.words[side][self.matches[nth][side]])
    }
}

impl Leftovers {
    fn add(&mut self, more: Leftovers) {
        self.matched += more.matched;
        self.repeated += more.repeated;
        self.failure = self.failure.take().or(more.failure);
        for (side, (count, first)) in more.alone.into_iter().enumerate() {
            first.into_iter().for_each(|first| self.leave_alone(side, count, first));
        }
    }

    fn leave_alone(&mut self, side: usize, count: u64, first: u64) {
        let (before, earlier) = self.alone[side];
        self.alone[side] = (before + count, Some(earlier.map_or(first, |it| it.min(first))));
    }
}
