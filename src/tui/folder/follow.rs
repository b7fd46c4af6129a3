//! Noticing that a running job has written to its folder. Network file systems send no events, so a
//! sleeping thread asks for the times and sizes of a bounded number of paths.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant, SystemTime};

use super::Contents;
use crate::worker::Workers;

/// Each look takes in so many of the paths where no change is expected.
const OTHERS_AT_A_TIME: usize = 16;
/// A pause is at least so many times as long as the look or the listing before it.
const LOOK_RATIO: u32 = 100;
const LISTING_RATIO: u32 = 10;

/// What changes when a file or a folder is written to or replaced.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub path: PathBuf,
    state: Option<dumpview_formats::Stamp>,
}

impl Stamp {
    pub fn of(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let state = dumpview_formats::Stamp::at(&path).ok();
        Stamp { path, state }
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.state?.modified
    }

    fn is_outdated(&self) -> bool {
        Stamp::of(&self.path) != *self
    }
}

/// The paths whose change makes a listing out of date.
#[derive(Default)]
pub struct Watched {
    /// Where a job writes next.
    pub likely: Vec<Stamp>,
    pub others: Vec<Stamp>,
    /// Whether something may have changed without showing in its stamp.
    pub is_unsettled: bool,
    /// How long the listing took.
    pub cost: Duration,
}

/// Watches until it is dropped, or until it has seen a change.
pub struct Follower {
    has_seen_change: Arc<AtomicBool>,
    _hang_up: Sender<()>,
}

impl Follower {
    pub fn start(contents: Arc<Contents>, pause: Duration, workers: &Workers) -> Self {
        let (has_seen_change, (hang_up, hung_up)) = (Arc::<AtomicBool>::default(), channel());
        let (flag, workers) = (has_seen_change.clone(), workers.clone());
        let watch = move || {
            let Watched { likely, others, is_unsettled, cost } = &contents.watched;
            let mut in_turn = others.chunks(OTHERS_AT_A_TIME).cycle();
            let mut next = pause.max(*cost * LISTING_RATIO);
            while hung_up.recv_timeout(next) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                let mut stamps = likely.iter().chain(in_turn.next().unwrap_or_default());
                if *is_unsettled || stamps.any(Stamp::is_outdated) {
                    flag.store(true, SeqCst);
                    return workers.wake();
                }
                next = pause.max(began.elapsed() * LOOK_RATIO);
            }
        };
        // Where a limit on processes refuses the thread, `r` still lists the folder again.
        let _ = std::thread::Builder::new().spawn(watch);
        Follower { has_seen_change, _hang_up: hang_up }
    }

    pub fn has_seen_change(&self) -> bool {
        self.has_seen_change.load(SeqCst)
    }
}
