//! Scanning with many reads in flight. Many threads read, and take turns at a few workers, so the
//! scan computes on no more processors than it was given.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use dumpview_formats::{ByteRange, Source, Span, Turns};
use itertools::Itertools;

use super::tiling::{LARGEST_WINDOW, Share};
use super::{Scan, Tally, Tile, Worker, read_aligned};

/// The bytes that may wait for a worker, beside what the workers would hold anyway.
const ROOM: u64 = 48 << 20;
/// So many workers for each turn may be waiting for what their rules read.
const WORKERS_PER_TURN: usize = 4;

pub(super) struct Overlap<'a> {
    scan: &'a Scan,
    source: &'a Source,
    processors: usize,
    turns: Arc<Turns>,
    idle: Mutex<Vec<Worker<'a>>>,
    returned: Condvar,
    taken: Mutex<Taken>,
    freed: Condvar,
}

/// How much of the room is taken, and by how many threads.
#[derive(Default)]
struct Taken {
    bytes: u64,
    holders: usize,
}

struct Reservation<'o, 'a>(&'o Overlap<'a>, u64);

impl Drop for Reservation<'_, '_> {
    fn drop(&mut self) {
        let mut taken = lock(&self.0.taken);
        taken.bytes -= self.1;
        taken.holders -= 1;
        self.0.freed.notify_all();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Overlap<'a> {
    pub(super) fn new(scan: &'a Scan, source: &'a Source, processors: usize) -> Self {
        // The last to come back goes out again, so spare ones take no memory until they are needed.
        let idle =
            (0..WORKERS_PER_TURN * processors).map(|_| scan.worker(source)).collect_vec().into();
        let (returned, taken, freed) = Default::default();
        Overlap {
            scan,
            source,
            processors,
            turns: Turns::new(processors),
            idle,
            returned,
            taken,
            freed,
        }
    }

    /// How many tiles to scan together. Those of a small file are too short to be worth a read each.
    pub(super) fn tiles_at_a_time(&self) -> usize {
        let longest = self.scan.tiles().iter().map(|tile| tile.range.len()).max();
        longest.map_or(1, |len| (LARGEST_WINDOW / len).max(1) as usize)
    }

    /// The same tallies as [`Worker::scan_tile`] gives, for tiles in file order.
    pub(super) fn scan_tiles(&self, tiles: &[Tile], buffer: &mut Vec<u8>) -> Vec<Tally> {
        let _room = self.reserve(tiles.iter().map(|tile| self.memory_for(tile)).sum());
        let mut tallies = tiles.iter().map(|_| Tally::new(self.scan)).collect_vec();
        let steps_of = |(nth, tile)| self.scan.steps(tile).map(move |step| (nth, step));
        let mut steps = tiles.iter().enumerate().flat_map(steps_of).peekable();
        while let Some(first) = steps.next() {
            let (mut read, mut joined) = (first.1.read, vec![first]);
            while let Some(next) =
                steps.next_if(|(_, next)| read.hull(next.read).len() <= LARGEST_WINDOW)
            {
                read = read.hull(next.1.read);
                joined.push(next);
            }
            let Some(bytes) = read_aligned(self.source, read, buffer) else { continue };
            self.with_worker(|worker| {
                for (nth, step) in joined {
                    let bytes = &bytes[step.read.indices_from(read.start)];
                    worker.scan_step(&step, bytes, &mut tallies[nth]);
                }
            });
        }
        if buffer.len() as u64 > 2 * LARGEST_WINDOW {
            *buffer = Vec::new();
        }
        tallies
    }

    /// About what a read of a tile and its plan take.
    fn memory_for(&self, tile: &Tile) -> u64 {
        let window = ByteRange::at(tile.range.start, tile.range.len().min(LARGEST_WINDOW));
        let (mut blocks, mut longest) = (0, 0);
        for span in self.scan.blocks().overlapping(tile.range) {
            blocks += u64::from(span.range.overlaps(window));
            let has_filters =
                |(array, _): (usize, usize)| !self.scan.arrays[array].filters().is_empty();
            if tile.range.contains(span.range.start) && Span::block(span).is_some_and(has_filters) {
                longest = self.source.clip(span.range).len().max(longest);
            }
        }
        window.len().max(longest) + blocks * size_of::<Share>() as u64
    }

    fn reserve(&self, bytes: u64) -> Reservation<'_, 'a> {
        let is_full =
            |taken: &mut Taken| taken.holders >= self.processors && taken.bytes + bytes > ROOM;
        let taken = self.freed.wait_while(lock(&self.taken), is_full);
        let mut taken = taken.unwrap_or_else(PoisonError::into_inner);
        taken.bytes += bytes;
        taken.holders += 1;
        Reservation(self, bytes)
    }

    fn with_worker(&self, work: impl FnOnce(&mut Worker<'a>)) {
        let mut work = Some(work);
        while work.is_some() {
            self.turns.during(|| {
                let Some(mut worker) = lock(&self.idle).pop() else { return };
                work.take().into_iter().for_each(|work| work(&mut worker));
                lock(&self.idle).push(worker);
                self.returned.notify_all();
            });
            // Without its turn, which the workers that are out need in order to come back.
            let lacks_one = |idle: &mut Vec<Worker>| work.is_some() && idle.is_empty();
            drop(self.returned.wait_while(lock(&self.idle), lacks_one));
        }
    }
}
