//! One rank's tiles, step by step.

use std::iter::Peekable;

use dumpview_cli::Failure;
use dumpview_engine::scan::{Merger, Scan, Step, Tally, Worker};
use dumpview_formats::{ByteRange, Source};

use super::tallies::{self, Encoded};
use crate::reader::Consumer;
use crate::world::World;

/// Folds the steps that the reader brings into one tally for each tile.
pub struct Share<'a, 'm> {
    world: World,
    scan: &'a Scan,
    tiles: &'a [usize],
    /// Each step, with the position of its tile in `tiles`.
    steps: Peekable<Box<dyn Iterator<Item = (usize, Step)> + 'a>>,
    worker: Worker<'a>,
    /// How many tiles are finished, and the tally of the one that follows them.
    finished: usize,
    current: Tally,
    /// The finished tallies that the root does not have yet.
    held: Vec<Encoded>,
    /// How many tiles have been counted as progress.
    begun: usize,
    /// Only on the root.
    merger: Option<&'a mut Merger<'m>>,
}

impl<'a, 'm> Share<'a, 'm> {
    pub fn new(
        world: World,
        scan: &'a Scan,
        source: &'a Source,
        tiles: &'a [usize],
        merger: Option<&'a mut Merger<'m>>,
    ) -> Self {
        let steps = tiles.iter().enumerate().flat_map(|(position, &tile)| {
            scan.steps(&scan.tiles()[tile]).map(move |step| (position, step))
        });
        Share {
            world,
            scan,
            tiles,
            steps: (Box::new(steps) as Box<dyn Iterator<Item = _>>).peekable(),
            worker: scan.worker(source),
            finished: 0,
            current: Tally::new(scan),
            held: Vec::new(),
            begun: 0,
            merger,
        }
    }

    /// The tallies that were finished since the last call, in file order.
    pub fn take_tallies(&mut self) -> Vec<Encoded> {
        let next = self.steps.peek().map_or(self.tiles.len(), |(position, _)| *position);
        self.finish_before(next);
        std::mem::take(&mut self.held)
    }

    /// Closes the tiles before this position. A tile may have no step.
    fn finish_before(&mut self, position: usize) {
        while self.finished < position {
            let tally = std::mem::replace(&mut self.current, Tally::new(self.scan));
            let bytes = tally.encode(self.scan).expect("a tally is plain data");
            self.held.push((self.tiles[self.finished], bytes));
            self.finished += 1;
        }
    }
}

impl Consumer for Share<'_, '_> {
    type Item = (usize, Step);

    fn next(&mut self) -> Option<(Self::Item, ByteRange)> {
        let (position, step) = self.steps.next()?;
        let range = step.read;
        Some(((position, step), range))
    }

    fn consume(&mut self, (position, step): Self::Item, bytes: &[u8]) -> Result<u64, Failure> {
        self.finish_before(position);
        self.worker.scan_step(&step, bytes, &mut self.current);
        let newly_begun = std::mem::replace(&mut self.begun, position + 1)..position + 1;
        Ok(self.tiles[newly_begun].iter().map(|&tile| self.scan.tiles()[tile].bytes).sum())
    }

    fn wants_sync(&self) -> bool {
        self.merger.as_ref().is_some_and(|merger| merger.is_asked())
    }

    fn sync(&mut self) {
        let (world, scan, own) = (self.world, self.scan, self.take_tallies());
        match &mut self.merger {
            Some(merger) => merger.answer(|merger| {
                let all = world.gather(own).into_iter().flatten();
                all.for_each(|tally| tallies::add(merger, scan, tally));
            }),
            None => drop(world.gather(own)),
        }
    }
}
