//! Running a scan on the threads of this process.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};

use super::overlap::Overlap;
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
        let source = &*file.layout.source;
        let overlap = source.is_remote().then(|| Overlap::new(scan, source, self.count));
        let (threads, at_a_time) = match &overlap {
            Some(overlap) => (self.waiting().count, overlap.tiles_at_a_time()),
            None => (self.count, 1),
        };
        let threads = threads.min(tiles.len().div_ceil(at_a_time));
        let lead = self.count * LEAD_PER_THREAD + threads * at_a_time;

        let work = || {
            let _on_exit = StopOthers(control, &merger, &advanced);
            let (mut worker, mut buffer) = (scan.worker(source), Vec::new());
            while control.proceed().is_ok() {
                let first = next_tile.fetch_add(at_a_time, Relaxed);
                let Some(own) = tiles.chunks(at_a_time).nth(first / at_a_time) else { break };
                let tallies = match &overlap {
                    Some(overlap) => overlap.scan_tiles(own, &mut buffer),
                    None => own.iter().map(|tile| worker.scan_tile(tile)).collect(),
                };
                control.advance(own.iter().map(|tile| tile.bytes).sum());

                let mut guard = merger.lock().unwrap_or_else(PoisonError::into_inner);
                (first..).zip(tallies).for_each(|(number, tally)| guard.add(number, tally));
                guard.answer_if_asked();
                advanced.notify_all();
                drop(advanced.wait_while(guard, |merger| {
                    first > merger.added() + lead && control.proceed().is_ok()
                }));
            }
        };
        side_by_side(threads, work);
        control.proceed()?;
        Ok(merger.into_inner().unwrap_or_else(PoisonError::into_inner).into_totals())
    }
}
