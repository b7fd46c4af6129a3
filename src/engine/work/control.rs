//! Watching and cancelling long work from another thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};

use dumpview_formats::Finding;

use super::WorkError;

/// Lets another thread watch and cancel long work.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    interim_wanted: AtomicBool,
    interim: Mutex<Option<Vec<Finding>>>,
}

impl Control {
    /// Asks the work to stop soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// An error once the work has been asked to stop.
    pub fn proceed(&self) -> Result<(), WorkError> {
        if self.cancelled.load(Relaxed) { Err(WorkError::Cancelled) } else { Ok(()) }
    }

    /// Announces more bytes to be worked through.
    pub fn expect(&self, bytes: u64) {
        self.total.fetch_add(bytes, Relaxed);
    }

    /// Counts bytes as done.
    pub fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    /// Forgets the bytes done and announced, for work that begins again.
    pub fn reset_progress(&self) {
        self.done.store(0, Relaxed);
        self.total.store(0, Relaxed);
    }

    /// What a check that keeps its measures had found beyond the quick check when it was last asked,
    /// once it has said. This asks again. The counts in these findings may yet grow, and the rest of
    /// the file may excuse a run of zeros.
    pub fn interim(&self) -> Option<Vec<Finding>> {
        self.interim_wanted.store(true, Relaxed);
        self.interim.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Leaves an answer for [`Self::interim`].
    pub fn answer(&self, interim: Vec<Finding>) {
        self.interim_wanted.store(false, Relaxed);
        *self.interim.lock().unwrap_or_else(PoisonError::into_inner) = Some(interim);
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.interim_wanted.load(Relaxed)
    }

    /// The bytes done and the bytes announced.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}
