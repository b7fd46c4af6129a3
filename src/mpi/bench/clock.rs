//! Timing collective work.

use std::time::Instant;

use dumpview_cli::Failure;
use dumpview_engine::work::Control;

use crate::world::World;

/// A time in seconds, taken in two ways.
#[derive(Clone, Copy, Default)]
pub struct Elapsed {
    /// Until the slowest rank had finished.
    pub job: f64,
    /// Until this rank had.
    pub own: f64,
}

/// Adds up laps. What happens between them, such as making or comparing values, is not counted.
pub struct Clock<'a> {
    world: World,
    control: &'a Control,
    elapsed: Elapsed,
}

impl<'a> Clock<'a> {
    pub fn new(world: World, control: &'a Control) -> Self {
        Clock { world, control, elapsed: Elapsed::default() }
    }

    /// Times the work between two barriers. If it fails on any rank, it fails on all.
    pub fn lap<T>(&mut self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.world.proceed(self.control)?;
        self.world.barrier();
        let start = Instant::now();
        let result = work();
        self.elapsed.own += start.elapsed().as_secs_f64();
        let result = self.world.agree(result);
        self.elapsed.job += start.elapsed().as_secs_f64();
        result
    }

    pub fn elapsed(&self) -> Elapsed {
        self.elapsed
    }

    /// Returns the time so far, and begins again from zero.
    pub fn restart(&mut self) -> Elapsed {
        std::mem::take(&mut self.elapsed)
    }
}
