//! Reading scattered ranges of one file on all ranks, round by round.

use std::time::{Duration, Instant};

use dumpview_cli::Failure;
use dumpview_cli::handover::{ReadFlags, Reads};
use dumpview_engine::work::Control;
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
    pub time: Duration,
}

/// A rank's work, as things that each need one range of the file.
pub trait Consumer {
    type Item;

    /// The next thing to do, and the bytes that it needs.
    fn next(&mut self) -> Option<(Self::Item, ByteRange)>;

    /// Does it, and returns the bytes to count as progress.
    fn consume(&mut self, item: Self::Item, bytes: &[u8]) -> Result<u64, Failure>;

    /// Whether this rank wants all ranks to [`Self::sync`].
    fn wants_sync(&self) -> bool {
        false
    }

    /// Collective, and between rounds: every item that was handed out has been consumed.
    fn sync(&mut self) {}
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
        let shared = (flags.reads == Reads::Collective).then(open).transpose()?;
        let (read_size, traffic) = (flags.read_size(), Traffic::default());
        Ok(Reader { world, source, shared, read_size, buffer: Vec::new(), traffic })
    }

    /// Feeds each rank's consumer until all are done, one fails, or the root is cancelled. It is
    /// collective, and ends alike on all ranks.
    pub fn feed(&mut self, consumer: &mut impl Consumer, control: &Control) -> Result<(), Failure> {
        let (world, in_step) = (self.world, self.shared.is_some());
        let mut state = Ok(true);
        let mut unreported = 0;
        loop {
            let must_stop = state.is_err() || control.proceed().is_err();
            let news = [
                std::mem::take(&mut unreported),
                is_busy(&state).into(),
                must_stop.into(),
                consumer.wants_sync().into(),
            ];
            // Independent ranks work on while the news travels, so a slow one delays nobody.
            let [done, busy, stopping, syncing] = world.sum_while(news, || {
                let works = !in_step && is_busy(&state);
                if works {
                    state = self.round(consumer, &mut unreported);
                }
                works
            });
            control.advance(done);
            if busy == 0 || stopping > 0 {
                world.agree(state)?;
                return world.proceed(control);
            }
            if syncing > 0 {
                consumer.sync();
            }
            if in_step {
                state = self.round(consumer, &mut unreported);
            }
        }
    }

    /// Reads and consumes the next `read_size` bytes, and returns whether there were any.
    fn round(&mut self, consumer: &mut impl Consumer, done: &mut u64) -> Result<bool, Failure> {
        let (mut batch, mut len) = (Vec::new(), 0);
        // A scan's steps are only about as long as its window, so three quarters count as full.
        while len < self.read_size - self.read_size / 4
            && let Some((item, range)) = consumer.next()
        {
            len += range.len();
            batch.push((item, range));
        }
        let ranges: RangeSet = batch.iter().map(|(_, range)| *range).collect();
        let places = self.read(&ranges)?;
        let had_any = !batch.is_empty();
        for (item, range) in batch {
            let holder = ranges.partition_point(|held| held.end < range.end);
            let start = places[holder] + (range.start - ranges[holder].start) as usize;
            *done += consumer.consume(item, &self.buffer[start..][..range.len() as usize])?;
        }
        Ok(had_any)
    }

    /// Reads the ranges end to end into the buffer, and returns where in it each begins.
    fn read(&mut self, ranges: &[ByteRange]) -> Result<Vec<usize>, Failure> {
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
            Some(file) => self.traffic.calls += file.read_all(ranges, &mut self.buffer[shift..])?,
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
        Ok(places)
    }
}

fn is_busy(state: &Result<bool, Failure>) -> bool {
    matches!(state, Ok(true))
}
