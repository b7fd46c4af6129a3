//! How many files on a network to work on side by side.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Threads;

/// Files go side by side for as long as together they read no more than this. Heavier ones keep the
/// network busy by themselves, and would take memory and processors.
const LIGHT: u64 = 32 << 20;

/// The most that has been read of one file.
#[derive(Default)]
pub(crate) struct Load(AtomicU64);

impl Load {
    /// Notes how much has been read of a file.
    pub fn weigh(&self, bytes: u64) {
        self.0.fetch_max(bytes.max(1), Relaxed);
    }

    /// The threads that are to take a file each; none until one has been weighed.
    pub fn crowd(&self, threads: &Threads) -> Option<Threads> {
        let light = LIGHT.checked_div(self.0.load(Relaxed))? as usize;
        let most = threads.waiting().count.min(Threads::DEFAULT_LIMIT);
        Some(Threads { count: light.min(most).max(threads.count), ..threads.clone() })
    }

    /// How many files a crowd takes before it reports them, and the load is asked anew.
    pub fn batch(crowd: &Threads) -> usize {
        8 * crowd.count
    }
}
