//! What all long work shares: its threads, its progress and cancellation, and how it can stop.

mod control;
mod load;
mod packed;
mod pages;
mod panics;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use dumpview_formats::{is_remote, most_in_flight};

pub use control::Control;
pub(crate) use load::Load;
pub use packed::Packed;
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
    /// Computing on more than this gains nothing, and is unkind on a shared login node.
    pub const DEFAULT_LIMIT: usize = 16;

    /// `count` threads, or one per available core up to [`Self::DEFAULT_LIMIT`].
    pub fn new(count: Option<usize>) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = count.unwrap_or_else(|| cores().min(Self::DEFAULT_LIMIT));
        Threads { count: count.max(1), control: Arc::default() }
    }

    /// As many as keep a network file system busy, for work that mostly waits for one.
    pub fn waiting(&self) -> Self {
        const ENOUGH: usize = 32;
        Threads { count: self.count.max(ENOUGH.min(most_in_flight() / 2)), ..self.clone() }
    }

    /// The threads for taking a brief look at each of these files. The first by name tells where
    /// they lie, as a listing opens that one anyway.
    pub fn for_files(&self, paths: &[impl AsRef<Path>]) -> Self {
        match paths.iter().map(AsRef::as_ref).min() {
            Some(first) if paths.len() > 1 && is_remote(first) => self.waiting(),
            _ => self.clone(),
        }
    }

    /// What such a look shows of each.
    pub fn map_paths<'p, R: Send>(
        &self,
        paths: &'p [impl AsRef<Path>],
        look: impl Fn(&'p Path) -> R + Sync,
    ) -> Vec<R> {
        self.for_files(paths).map(paths.iter().map(AsRef::as_ref), look)
    }

    /// Each path without symbolic links, or as it is if it leads nowhere.
    pub fn real_paths(&self, paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
        self.map_paths(paths, |path| path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    /// The result for each item, in their order. They are begun in that order too.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let items = Vec::from_iter(items);
        let mut results = Vec::from_iter(items.iter().map(|_| None));
        let threads = self.count.min(items.len());
        let waiting = Mutex::new(items.into_iter().zip(&mut results));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        side_by_side(threads, || {
            while let Some((item, result)) = next() {
                *result = Some(work(item));
            }
        });
        drop(waiting);
        results.into_iter().flatten().collect()
    }

    /// Runs work whose parallel iterators use this many threads, or as many as can be had.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let mut counts = std::iter::successors(Some(self.count), |count| {
            Some(count / 2).filter(|&half| half > 0)
        });
        match counts
            .find_map(|count| rayon::ThreadPoolBuilder::new().num_threads(count).build().ok())
        {
            Some(pool) => pool.install(work),
            None => work(),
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
