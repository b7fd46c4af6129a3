//! Running a scan on the threads of this process.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use dumpview_formats::Findings;

use super::{Runner, Scan, ScanError, Tally, Totals};
use crate::Checkpoint;

/// How many tiles each thread may run ahead of the slowest, which bounds the waiting tallies.
const LEAD_PER_THREAD: usize = 64;

/// Lets another thread watch and cancel long work.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    interim_wanted: AtomicBool,
    interim: Mutex<Option<Findings>>,
}

impl Control {
    /// Asks the work to stop soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// An error once the work has been asked to stop.
    pub fn proceed(&self) -> Result<(), ScanError> {
        if self.cancelled.load(Relaxed) { Err(ScanError::Cancelled) } else { Ok(()) }
    }

    /// Announces more bytes to be worked through.
    pub fn expect(&self, bytes: u64) {
        self.total.fetch_add(bytes, Relaxed);
    }

    /// Counts bytes as done.
    pub fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    /// What the scan had found when it was last asked, once it has said; this asks it again.
    /// Only the findings that more data cannot take back are among these.
    pub fn interim(&self) -> Option<Findings> {
        self.interim_wanted.store(true, Relaxed);
        self.interim.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn offer_interim(&self, find: impl FnOnce() -> Findings) {
        if self.interim_wanted.swap(false, Relaxed) {
            let findings = find();
            *self.interim.lock().unwrap_or_else(PoisonError::into_inner) = Some(findings);
        }
    }

    /// The bytes done and the bytes announced.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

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

/// Tallies that arrive in any order, added in file order.
struct Merger {
    totals: Totals,
    added: usize,
    waiting: BTreeMap<usize, Tally>,
}

/// Wakes the other threads when one stops, so that none waits for a tile that will never come.
struct StopOthers<'a>(&'a Control, &'a Mutex<Merger>, &'a Condvar);

impl Drop for StopOthers<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.cancel();
        }
        drop(self.1.lock());
        self.2.notify_all();
    }
}

impl Runner for Threads {
    fn yields_small_files(&self) -> bool {
        true
    }

    fn run(&self, scan: &Scan, checkpoint: &Checkpoint) -> Result<Totals, ScanError> {
        let (tiles, control) = (scan.tiles(), &*self.control);
        control.expect(tiles.iter().map(|tile| tile.bytes).sum());
        let merger =
            Mutex::new(Merger { totals: Totals::new(scan), added: 0, waiting: BTreeMap::new() });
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
                let Merger { totals, added, waiting } = &mut *guard;
                waiting.insert(number, tally);
                while let Some(tally) = waiting.remove(added) {
                    totals.add(scan, tally);
                    *added += 1;
                }
                control.offer_interim(|| totals.interim(&checkpoint.layout));
                advanced.notify_all();
                drop(advanced.wait_while(guard, |merger| {
                    number > merger.added + threads * LEAD_PER_THREAD && control.proceed().is_ok()
                }));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // Where a limit on processes refuses a thread, the others take its share.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        control.proceed()?;
        Ok(merger.into_inner().unwrap_or_else(PoisonError::into_inner).totals)
    }
}
