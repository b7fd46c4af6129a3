//! What all long work shares: its threads, its progress and cancellation, and how it can stop.

mod control;
mod pages;
mod panics;

use std::sync::Arc;

pub use control::Control;
pub(crate) use pages::Pages;
pub(crate) use panics::contain;

/// Why long work gave no result.
#[derive(Debug, thiserror::Error)]
pub enum WorkError {
    /// It was cancelled through its [`Control`].
    #[error("interrupted")]
    Cancelled,
    /// It could not be carried out, as when an MPI rank cannot read the file.
    #[error("{0}")]
    Failed(String),
}

/// A number of threads, the calling one among them.
#[derive(Clone, Debug)]
pub struct Threads {
    /// How many.
    pub count: usize,
    /// Progress and cancellation.
    pub control: Arc<Control>,
}

impl Threads {
    /// More than this gains nothing on a file system, and is unkind on a shared login node.
    pub const DEFAULT_LIMIT: usize = 16;

    /// `count` threads, or one per available core up to [`Self::DEFAULT_LIMIT`].
    pub fn new(count: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = count.unwrap_or_else(|| cores().min(Self::DEFAULT_LIMIT));
        Threads { count: count.max(1), control: Arc::default() }
    }

    /// Runs work whose parallel iterators use this many threads.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match rayon::ThreadPoolBuilder::new().num_threads(self.count).build() {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        }
    }
}

/// Runs the same work on so many threads, the calling one among them.
pub fn side_by_side(threads: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // Where a limit on processes refuses a thread, the others take its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}
