//! Letting few of many threads compute at a time. One that has to wait for a read stands aside.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// A number of turns at the processors.
pub struct Turns {
    free: Mutex<usize>,
    freed: Condvar,
}

thread_local! {
    static HELD: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

struct Turn(Arc<Turns>);

impl Drop for Turn {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

impl Turns {
    /// So many, all free.
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Turns { free: count.into(), freed: Condvar::new() })
    }

    /// Waits for a turn, and does the work in it.
    pub fn during<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        self.wait();
        let result = work();
        HELD.take();
        result
    }

    fn wait(self: &Arc<Self>) {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.freed.wait_while(free, |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        HELD.set(Some(Turn(self.clone())));
    }
}

/// Leaves this thread's turn, if it has one, to another for as long as a read takes.
pub(super) fn standing_aside<T>(read: impl FnOnce() -> T) -> T {
    let turns = HELD.take().map(|turn| turn.0.clone());
    let result = read();
    turns.iter().for_each(Turns::wait);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_free_while_its_thread_reads_and_at_no_other_time() {
        let turns = Turns::new(1);
        let free = || *turns.free.lock().unwrap();
        assert_eq!(turns.during(|| [free(), standing_aside(free), free()]), [0, 1, 0]);
        assert_eq!([standing_aside(free), free()], [1, 1]);
    }
}
