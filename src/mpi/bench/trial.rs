//! One repeat of one configuration: what the back ends share.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use dumpview_cli::Failure;
use dumpview_engine::work::Control;
use dumpview_formats::{ByteRange, text};

use super::case::Case;
use super::clock::Clock;
use super::filler::{Element, Filler, first_difference};
use crate::file::SharedFile;
use crate::world::World;

/// All its methods are collective. A rank whose block is used up goes on with empty batches.
pub struct Trial<'a, T> {
    pub world: World,
    pub control: &'a Control,
    pub case: &'a Case,
    pub paths: &'a [PathBuf],
    pub repeat: u32,
    pub clock: Clock<'a>,
    pub filler: &'a mut Filler<T>,
}

impl<T: Element> Trial<'_, T> {
    /// Times `store` on each batch of this rank's block.
    pub fn write_block(
        &mut self,
        iteration: u32,
        mut store: impl FnMut(Range<u64>, &[T]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let division = &self.case.division;
        for round in 0..division.rounds() {
            let batch = division.batch(self.world.rank(), round);
            let key = (self.repeat, iteration, batch.start);
            let values = self.filler.batch(key, division.len_of(&batch));
            self.clock.lap(|| store(batch, values))?;
            self.show_progress(round);
        }
        Ok(())
    }

    /// Times `load` on each batch of this rank's block, and compares with what was written.
    pub fn read_block(
        &mut self,
        path: &Path,
        iteration: u32,
        mut load: impl FnMut(Range<u64>) -> Result<Vec<T>, Failure>,
    ) -> Result<(), Failure> {
        let (world, division) = (self.world, &self.case.division);
        for round in 0..division.rounds() {
            let batch = division.batch(world.rank(), round);
            let found = self.clock.lap(|| load(batch.clone()))?;
            let expected = self.filler.batch((self.repeat, iteration, batch.start), found.len());
            world.agree(first_difference(expected, &found).map_or(Ok(()), |at| {
                Err(Failure::Damaged(format!(
                    "{}: what was read back differs from what was written: rank {} on {} wrote {} \
                     and read {} as value {} of its block in iteration {iteration}; do not trust \
                     this file system or MPI library with checkpoints until that is explained",
                    path.display(),
                    world.rank(),
                    world.host(),
                    expected[at],
                    found[at],
                    text::count(round as usize * division.longest_batch(world.rank()) + at),
                )))
            }))?;
            self.show_progress(round);
        }
        Ok(())
    }

    fn show_progress(&self, round: u64) {
        if self.world.is_root() {
            self.control.advance(self.case.division.bytes_in_round(round));
        }
    }

    /// Creates a file for MPI-IO, and times that.
    pub fn create(&mut self, path: &Path) -> Result<SharedFile, Failure> {
        let world = self.world;
        self.clock.lap(|| {
            let refused = |error| Failure::at(path, format!("cannot create it: {error}"));
            world.on_root(|| File::create_new(path).map_err(refused))?;
            SharedFile::for_writing(world, path, path)
        })
    }

    /// Times closing a file or a dataset.
    pub fn close(&mut self, open: impl Sized) -> Result<(), Failure> {
        self.clock.lap(|| {
            drop(open);
            Ok(())
        })
    }

    /// Reads every iteration's file through MPI-IO. `start_of` tells where a batch's values begin.
    pub fn read_files(&mut self, start_of: impl Fn(&Range<u64>) -> u64) -> Result<(), Failure> {
        let (world, division) = (self.world, &self.case.division);
        for (iteration, path) in (0..).zip(self.paths) {
            let mut file = self.clock.lap(|| SharedFile::open(world, path))?;
            self.read_block(path, iteration, |batch| {
                // Fresh memory, as a restarting program has, and as libhdf5 is given.
                let mut values = bytemuck::zeroed_vec(division.len_of(&batch));
                let range = ByteRange::at(start_of(&batch), division.bytes_of(batch));
                file.read_all(&[range], bytemuck::cast_slice_mut(&mut values))?;
                Ok(values)
            })?;
            self.close(file)?;
        }
        Ok(())
    }
}
