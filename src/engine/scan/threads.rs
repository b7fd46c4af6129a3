//! Running a scan on the threads of this process.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};

use super::{Merger, Runner, Scan, Totals};
use crate::OpenFile;
use crate::work::{Control, Threads, WorkError, side_by_side};

/// How many tiles each thread may run ahead of the slowest, which bounds the waiting tallies.
const LEAD_PER_THREAD: usize = 64;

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

impl Runner for Threads {
    fn threads(&self) -> Threads {
        self.clone()
    }

    fn yields_small_files(&self) -> bool {
        true
    }

    fn run(&self, scan: &Scan, file: &OpenFile) -> Result<Totals, WorkError> {
        let tiles = scan.tiles();
        let control = &*self.control;
        control.expect(tiles.iter().map(|tile| tile.bytes).sum());
        let merger = Mutex::new(Merger::new(scan, &file.layout, control));
        let next_tile = AtomicUsize::new(0);
        let advanced = Condvar::new();
        let threads = self.count.min(tiles.len());

        let work = || {
            let _on_exit = StopOthers(control, &merger, &advanced);
            let mut worker = scan.worker(&file.layout.source);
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
