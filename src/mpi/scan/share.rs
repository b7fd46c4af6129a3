//! One rank's tiles, which its threads scan step by step.

use std::iter::Peekable;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use dumpview_cli::Failure;
use dumpview_engine::scan::{Merger, Scan, Step, Tally, Tile, Worker};
use dumpview_formats::{ByteRange, Source};

use super::tallies::{self, Encoded};
use crate::reader::{Consumer, Meeting};
use crate::world::World;

/// The tiles of one rank, and the tallies of those that are finished.
pub struct Share<'a> {
    scan: &'a Scan,
    /// Each with its position in the whole scan.
    tiles: &'a [(usize, Tile)],
    /// How many of the tiles a thread has taken.
    taken: AtomicUsize,
    /// The tallies that the root does not have yet.
    finished: Mutex<Vec<Encoded>>,
}

impl<'a> Share<'a> {
    pub fn new(scan: &'a Scan, tiles: &'a [(usize, Tile)]) -> Self {
        Share { scan, tiles, taken: AtomicUsize::new(0), finished: Mutex::default() }
    }

    /// The work of so many threads, or of fewer if there are few tiles.
    pub fn scanners(&'a self, threads: usize, source: &'a Source) -> Vec<Scanner<'a>> {
        let scanner = |_| Scanner {
            share: self,
            worker: self.scan.worker(source),
            tile: 0,
            steps: boxed(std::iter::empty()),
            tally: Tally::new(self.scan),
            skipped: 0,
        };
        (0..threads.min(self.tiles.len()).max(1)).map(scanner).collect()
    }

    /// The tallies that were finished since the last call, in file order.
    pub fn take_tallies(&self) -> Vec<Encoded> {
        let mut tallies =
            std::mem::take(&mut *self.finished.lock().unwrap_or_else(PoisonError::into_inner));
        tallies.sort_unstable_by_key(|(tile, _)| *tile);
        tallies
    }

    /// Takes the tally of the `nth` of its tiles, and returns that tile's bytes.
    fn finish(&self, nth: usize, tally: &Tally) -> u64 {
        let (position, tile) = self.tiles[nth];
        let bytes = tally.encode(self.scan).expect("a tally is plain data");
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).push((position, bytes));
        tile.bytes
    }
}

type Steps<'a> = Peekable<Box<dyn Iterator<Item = Step> + Send + 'a>>;

fn boxed<'a>(steps: impl Iterator<Item = Step> + Send + 'a) -> Steps<'a> {
    (Box::new(steps) as Box<dyn Iterator<Item = Step> + Send>).peekable()
}

/// One thread's work: it takes tile after tile, and folds the steps of each into a tally.
pub struct Scanner<'a> {
    share: &'a Share<'a>,
    worker: Worker<'a>,
    /// Which of the share's tiles it took last, and its steps that have not been handed out.
    tile: usize,
    steps: Steps<'a>,
    /// Of the tile whose steps are being consumed, which may be an earlier one.
    tally: Tally,
    /// The bytes of tiles without a step, which are yet to be counted as progress.
    skipped: u64,
}

impl Consumer for Scanner<'_> {
    /// A step, and its tile if that ends with it.
    type Item = (Step, Option<usize>);

    fn next(&mut self) -> Option<(Self::Item, ByteRange)> {
        let Share { scan, tiles, taken, .. } = self.share;
        while self.steps.peek().is_none() {
            self.tile = taken.fetch_add(1, Relaxed);
            self.steps = boxed(scan.steps(&tiles.get(self.tile)?.1));
            if self.steps.peek().is_none() {
                self.skipped += self.share.finish(self.tile, &Tally::new(scan));
            }
        }
        let step = self.steps.next()?;
        let range = step.read;
        Some(((step, self.steps.peek().is_none().then_some(self.tile)), range))
    }

    fn consume(&mut self, (step, ended): Self::Item, bytes: &[u8]) -> Result<u64, Failure> {
        let scan = self.share.scan;
        self.worker.scan_step(&step, bytes, &mut self.tally);
        let Some(tile) = ended else { return Ok(0) };
        let tally = std::mem::replace(&mut self.tally, Tally::new(scan));
        Ok(self.share.finish(tile, &tally) + std::mem::take(&mut self.skipped))
    }
}

/// Brings the finished tallies to the root when somebody wants the findings so far.
pub struct Look<'a, 'm> {
    pub world: World,
    pub share: &'a Share<'a>,
    /// Only on the root.
    pub merger: Option<&'a mut Merger<'m>>,
}

impl Meeting for Look<'_, '_> {
    fn is_due(&self) -> bool {
        self.merger.as_ref().is_some_and(|merger| merger.is_asked())
    }

    fn hold(&mut self) {
        let (world, scan, own) = (self.world, self.share.scan, self.share.take_tallies());
        match &mut self.merger {
            Some(merger) => merger.answer(|merger| {
                let all = world.gather(own).into_iter().flatten();
                all.for_each(|tally| tallies::add(merger, scan, tally));
            }),
            None => drop(world.gather(own)),
        }
    }
}
