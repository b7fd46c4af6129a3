//! Reading scattered ranges of one file on all ranks, round by round.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use dumpview_cli::Failure;
use dumpview_cli::handover::{ReadFlags, Reads};
use dumpview_engine::work::{Control, side_by_side};
use dumpview_formats::{ByteRange, RangeSet, Source};
use serde::{Deserialize, Serialize};

use crate::file::SharedFile;
use crate::world::World;

/// The kernel copies far quicker if the buffer is aligned like the file position.
const CACHE_LINE: usize = 64;

/// What a rank has read.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub bytes: u64,
    pub calls: u64,
    pub collective_calls: u64,
    pub time: Duration,
}

/// A thread's work, as things that each need one range of the file.
pub trait Consumer {
    type Item;

    /// The next thing to do, and the bytes that it needs.
    fn next(&mut self) -> Option<(Self::Item, ByteRange)>;

    /// Does it, and returns the bytes to count as progress.
    fn consume(&mut self, item: Self::Item, bytes: &[u8]) -> Result<u64, Failure>;
}

/// A meeting of all ranks between two rounds, which any of them may call.
pub trait Meeting {
    /// Whether this rank calls it now.
    fn is_due(&self) -> bool;

    /// Collective.
    fn hold(&mut self);
}

/// What one consumer does in one round.
type Batch<Item> = Vec<(Item, ByteRange)>;

/// The bytes of one round.
struct Fetched<'a> {
    ranges: RangeSet,
    /// Where in the buffer each range begins.
    places: Vec<usize>,
    buffer: &'a [u8],
}

/// One rank's part in reading a file.
pub struct Reader<'a> {
    world: World,
    source: &'a Source,
    /// Only for collective reads.
    shared: Option<SharedFile>,
    read_size: u64,
    buffer: Vec<u8>,
    pub traffic: Traffic,
}

impl<'a> Reader<'a> {
    /// Collective.
    pub fn open(world: World, source: &'a Source, flags: &ReadFlags) -> Result<Self, Failure> {
        let open = || SharedFile::open(world, source.path());
        // A collective opening of each file of a folder would have the ranks take turns.
        let shared =
            (flags.reads == Reads::Collective && !source.is_folder()).then(open).transpose()?;
        Ok(Reader { shared, ..Self::independent(world, source, flags.read_size()) })
    }

    fn independent(world: World, source: &'a Source, read_size: u64) -> Self {
        let traffic = Traffic::default();
        Reader { world, source, shared: None, read_size, buffer: Vec::new(), traffic }
    }

    /// Feeds each rank's consumer until all are done, one fails, or the root is cancelled. It is
    /// collective, and ends alike on all ranks.
    pub fn feed(&mut self, consumer: &mut impl Consumer, control: &Control) -> Result<(), Failure> {
        self.in_rounds(None, control, |reader, done| reader.round(consumer, done))
    }

    /// The same with a thread for each consumer. They must draw on one stock of work, as a thread
    /// may be refused.
    pub fn feed_side_by_side<C: Consumer<Item: Send> + Send>(
        &mut self,
        consumers: &mut [C],
        meeting: &mut dyn Meeting,
        control: &Control,
    ) -> Result<(), Failure> {
        if self.shared.is_some() {
            let round = |reader: &mut Self, done: &AtomicU64| reader.joint_round(consumers, done);
            return self.in_rounds(Some(meeting), control, round);
        }
        let (own, others) = consumers.split_first_mut().expect("a rank has a thread");
        let (world, source, read_size) = (self.world, self.source, self.read_size);
        let done_by_others = AtomicU64::new(0);
        let must_stop = AtomicBool::new(false);
        let feed_alone = |consumer: &mut C| {
            let mut reader = Reader::independent(world, source, read_size);
            let mut state = Ok(true);
            while is_busy(&state) && !must_stop.load(Relaxed) {
                state = reader.round(consumer, &done_by_others);
            }
            must_stop.fetch_or(state.is_err(), Relaxed);
            state.map(|_| reader.traffic)
        };
        std::thread::scope(|scope| {
            let start = |consumer| {
                std::thread::Builder::new().spawn_scoped(scope, || feed_alone(consumer)).ok()
            };
            let mut threads: Vec<_> = others.iter_mut().filter_map(start).collect();
            let fed = self.in_rounds(Some(meeting), control, |reader, done| {
                let has_more = !must_stop.load(Relaxed) && reader.round(own, done)?;
                if !has_more {
                    threads.drain(..).try_for_each(|thread| reader.join(thread))?;
                }
                done.fetch_add(done_by_others.swap(0, Relaxed), Relaxed);
                Ok(has_more)
            });
            must_stop.store(true, Relaxed);
            fed
        })
    }

    /// Waits for a thread that has read beside this one, and takes over its account.
    fn join(&mut self, thread: ScopedJoinHandle<Result<Traffic, Failure>>) -> Result<(), Failure> {
        let traffic = thread.join().expect("a panic ends the job")?;
        self.traffic.bytes += traffic.bytes;
        self.traffic.calls += traffic.calls;
        self.traffic.time = self.traffic.time.max(traffic.time);
        Ok(())
    }

    /// Repeats `round`, which adds its progress to a count and returns whether it had work, for as
    /// long as any rank has; collective.
    fn in_rounds(
        &mut self,
        mut meeting: Option<&mut dyn Meeting>,
        control: &Control,
        mut round: impl FnMut(&mut Self, &AtomicU64) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let (world, in_step) = (self.world, self.shared.is_some());
        let mut state = Ok(true);
        let unreported = AtomicU64::new(0);
        loop {
            let must_stop = state.is_err() || control.proceed().is_err();
            let news = [
                unreported.swap(0, Relaxed),
                is_busy(&state).into(),
                must_stop.into(),
                meeting.as_ref().is_some_and(|meeting| meeting.is_due()).into(),
            ];
            // Independent ranks work on while the news travels, so a slow one delays nobody.
            let [done, busy, stopping, calling] = world.sum_while(news, || {
                let works = !in_step && is_busy(&state);
                if works {
                    state = round(self, &unreported);
                }
                works
            });
            control.advance(done);
            if busy == 0 || stopping > 0 {
                world.agree(state)?;
                return world.proceed(control);
            }
            if calling > 0
                && let Some(meeting) = &mut meeting
            {
                meeting.hold();
            }
            if in_step {
                state = round(self, &unreported);
            }
        }
    }

    /// Reads and consumes the next `read_size` bytes, and returns whether there were any.
    fn round(&mut self, consumer: &mut impl Consumer, done: &AtomicU64) -> Result<bool, Failure> {
        let batch = self.next_batch(consumer);
        let had_any = !batch.is_empty();
        let fetched = self.fetch(batch.iter().map(|(_, range)| *range).collect())?;
        fetched.serve(consumer, batch, done).map(|()| had_any)
    }

    /// The same for all consumers, with one read and a thread for each.
    fn joint_round<C: Consumer<Item: Send> + Send>(
        &mut self,
        consumers: &mut [C],
        done: &AtomicU64,
    ) -> Result<bool, Failure> {
        let batches = consumers.iter_mut().map(|consumer| (self.next_batch(consumer), consumer));
        let batches: Vec<_> = batches.filter(|(batch, _)| !batch.is_empty()).collect();
        let ranges = batches.iter().flat_map(|(batch, _)| batch).map(|(_, range)| *range);
        let fetched = self.fetch(ranges.collect())?;
        let threads = batches.len();
        let waiting = Mutex::new(batches);
        let outcome = Mutex::new(Ok(threads > 0));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
        side_by_side(threads, || {
            while let Some((batch, consumer)) = next() {
                if let Err(failure) = fetched.serve(consumer, batch, done) {
                    *outcome.lock().unwrap_or_else(PoisonError::into_inner) = Err(failure);
                }
            }
        });
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_batch<C: Consumer>(&self, consumer: &mut C) -> Batch<C::Item> {
        let (mut batch, mut len) = (Vec::new(), 0);
        // A scan's steps are only about as long as its window, so three quarters count as full.
        while len < self.read_size - self.read_size / 4
            && let Some((item, range)) = consumer.next()
        {
            len += range.len();
            batch.push((item, range));
        }
        batch
    }

    /// Reads the ranges end to end into the buffer.
    fn fetch(&mut self, ranges: RangeSet) -> Result<Fetched<'_>, Failure> {
        let (world, source) = (self.world, self.source);
        let failure = |error| world.failure(source.path(), error);
        let start = ranges.first().map_or(0, |first| first.start);
        let len: u64 = ranges.iter().map(|range| range.len()).sum();
        let mut room = Ok(());
        if self.buffer.len() < len as usize + CACHE_LINE {
            let enough = ByteRange::at(start, len + len / 8 + CACHE_LINE as u64);
            room = source.buffer_for(enough).map(|buffer| self.buffer = buffer).map_err(failure);
        }
        if self.shared.is_some() { world.agree(room) } else { room }?;

        let shift = (start as usize).wrapping_sub(self.buffer.as_ptr().addr()) % CACHE_LINE;
        let after = |end: &mut usize, range: &ByteRange| {
            Some(std::mem::replace(end, *end + range.len() as usize))
        };
        let places: Vec<usize> = ranges.iter().scan(shift, after).collect();
        let started = Instant::now();
        match &mut self.shared {
            Some(file) => {
                let calls = file.read_all(&ranges, &mut self.buffer[shift..])?;
                self.traffic.calls += calls;
                self.traffic.collective_calls += calls;
            }
            None => {
                for (range, &place) in ranges.iter().zip(&places) {
                    let into = &mut self.buffer[place..][..range.len() as usize];
                    source.read_into(range.start, into).map_err(failure)?;
                    self.traffic.calls += 1;
                }
            }
        }
        self.traffic.time += started.elapsed();
        self.traffic.bytes += len;
        Ok(Fetched { ranges, places, buffer: &self.buffer })
    }
}

impl Fetched<'_> {
    fn serve<C: Consumer>(
        &self,
        consumer: &mut C,
        batch: Batch<C::Item>,
        done: &AtomicU64,
    ) -> Result<(), Failure> {
        for (item, range) in batch {
            let holder = self.ranges.partition_point(|held| held.end < range.end);
            let start = self.places[holder] + (range.start - self.ranges[holder].start) as usize;
            let bytes = &self.buffer[start..][..range.len() as usize];
            done.fetch_add(consumer.consume(item, bytes)?, Relaxed);
        }
        Ok(())
    }
}

fn is_busy(state: &Result<bool, Failure>) -> bool {
    matches!(state, Ok(true))
}
