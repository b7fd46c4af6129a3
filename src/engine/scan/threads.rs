//! Running a scan on the threads of this process.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::{Control, Merger, Runner, Scan, ScanError, Totals};
use crate::Checkpoint;

/// How many tiles each thread may run ahead of the slowest, which bounds the waiting tallies.
const LEAD_PER_THREAD: usize = 64;

/// Scans with a number of threads, the calling one among them.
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

/// Wakes the other threads when one stops, so that none waits for a tile that will never come.
struct StopOthers<'a, 'm>(&'a Control, &'a Mutex<Merger<'m>>, &'a Condvar);

impl Drop for StopOthers<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.cancel();
        }
        drop(self.1.lock());
        self.2.notify_all();
    }
}

/// Runs the same work on so many threads, the calling one among them.
pub(crate) fn side_by_side(threads: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // Where a limit on processes refuses a thread, the others take its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}

impl Runner for Threads {
    fn yields_small_files(&self) -> bool {
        true
    }

    fn run(&self, scan: &Scan, checkpoint: &Checkpoint) -> Result<Totals, ScanError> {
        let (tiles, control) = (scan.tiles(), &*self.control);
        control.expect(tiles.iter().map(|tile| tile.bytes).sum());
        let merger = Mutex::new(Merger::new(scan, &checkpoint.layout, control));
        let (next_tile, advanced) = (AtomicUsize::new(0), Condvar::new());
        let threads = self.count.min(tiles.len());

        let work = || {
            let _on_exit = StopOthers(control, &merger, &advanced);
            let mut worker = scan.worker(&checkpoint.layout.source);
            while control.proceed().is_ok() {
                let number = next_tile.fetch_add(1, Relaxed);
                let Some(tile) = tiles.get(number) else { break };
                let tally = worker.scan_tile(tile);
                control.advance(tile.bytes);

                let mut guard = merger.lock().unwrap_or_else(PoisonError::into_inner);
                guard.add(number, tally);
                guard.answer_if_asked();
                advanced.notify_all();
                drop(advanced.wait_while(guard, |merger| {
                    number > merger.added() + threads * LEAD_PER_THREAD && control.proceed().is_ok()
                }));
            }
        };
        side_by_side(threads, work);
        control.proceed()?;
        Ok(merger.into_inner().unwrap_or_else(PoisonError::into_inner).into_totals())
    }
}
