//! Sharing comparisons among threads.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use dumpview_formats::Layout;
use dumpview_formats::values::Reader;

use super::counts::Counts;
use crate::work::{Control, Threads, WorkError, side_by_side};

/// The two files, and the means to work on them.
#[derive(Clone, Copy)]
pub(super) struct Pool<'a> {
    pub layouts: [&'a Layout; 2],
    pub threads: &'a Threads,
    /// The bytes that matching and rearranging may hold.
    pub memory: u64,
}

/// What one thread works with.
pub(super) struct WorkerState<'a> {
    pub readers: [Reader<'a>; 2],
    pub buffers: [Vec<u8>; 2],
    /// By the position of the pair of arrays.
    pub totals: BTreeMap<usize, Counts>,
}

impl<'a> Pool<'a> {
    pub fn control(&self) -> &'a Control {
        &self.threads.control
    }

    /// The bytes of one file that one thread may hold: a quarter of the memory for all together.
    pub fn window_bytes(&self) -> u64 {
        (self.memory / 8 / self.threads.count as u64).max(1)
    }

    /// Does the jobs, each on whichever thread is free, and adds what they find to the totals.
    pub fn run<Job>(
        &self,
        jobs: impl Iterator<Item = Job> + Send,
        totals: &mut [Counts],
        work: impl Fn(&mut WorkerState<'a>, Job) -> Result<(), WorkError> + Sync,
    ) -> Result<(), WorkError> {
        let most = jobs.size_hint().1.unwrap_or(usize::MAX);
        let jobs = Mutex::new(jobs.fuse());
        let totals = Mutex::new(totals);
        let take = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let serve = || {
            let readers = self.layouts.map(Layout::reader);
            let mut worker =
                WorkerState { readers, buffers: Default::default(), totals: BTreeMap::new() };
            // The only error is the cancellation, which the control remembers.
            let _ = std::iter::from_fn(take).try_for_each(|job| {
                self.control().proceed()?;
                work(&mut worker, job)
            });
            let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
            for (pair, counts) in worker.totals {
                totals[pair].merge(counts);
            }
        };
        side_by_side(self.threads.count.min(most), serve);
        self.control().proceed()
    }

    /// Does the same for each file, side by side.
    pub fn for_both<T: Send>(
        &self,
        work: impl Fn(&Reader, usize) -> Result<T, WorkError> + Sync,
    ) -> Result<[T; 2], WorkError> {
        let mut results = [None, None];
        self.run(results.iter_mut().enumerate(), &mut [], |worker, (side, result)| {
            work(&worker.readers[side], side).map(|done| *result = Some(done))
        })?;
        let [a, b] = results;
        a.zip(b).map(Into::into).ok_or(WorkError::Cancelled)
    }
}
