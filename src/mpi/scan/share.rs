//! One rank's tiles, step by step.

use dumpview_cli::Failure;
use dumpview_engine::scan::{Scan, Step, Tally, Worker};
use dumpview_formats::{ByteRange, Source};

use crate::reader::Consumer;

/// Folds the steps that the reader brings into one tally for each tile.
pub struct Share<'a> {
    scan: &'a Scan,
    tiles: &'a [usize],
    /// Each step, with the position of its tile in `tiles`.
    steps: Box<dyn Iterator<Item = (usize, Step)> + 'a>,
    worker: Worker<'a>,
    /// The tally of the tile that follows those in `finished`.
    current: Tally,
    finished: Vec<Vec<u8>>,
    /// How many tiles have been counted as progress.
    begun: usize,
}

impl<'a> Share<'a> {
    pub fn new(scan: &'a Scan, source: &'a Source, tiles: &'a [usize]) -> Self {
        let steps = tiles.iter().enumerate().flat_map(|(position, &tile)| {
            scan.steps(&scan.tiles()[tile]).map(move |step| (position, step))
        });
        let (worker, current) = (scan.worker(source), Tally::new(scan));
        Share {
            scan,
            tiles,
            steps: Box::new(steps),
            worker,
            current,
            finished: Vec::new(),
            begun: 0,
        }
    }

    /// The encoded tally of each tile.
    pub fn into_tallies(mut self) -> Vec<Vec<u8>> {
        self.finish_before(self.tiles.len());
        self.finished
    }

    /// Closes the tiles before this position. A tile may have no step.
    fn finish_before(&mut self, position: usize) {
        while self.finished.len() < position {
            let tally = std::mem::replace(&mut self.current, Tally::new(self.scan));
            self.finished.push(tally.encode(self.scan).expect("a tally is plain data"));
        }
    }
}

impl Consumer for Share<'_> {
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
}
