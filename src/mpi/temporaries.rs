//! Files that must not outlive a job that breaks off.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use dumpview_cli::handover::protocol::{Message, remove_temporary};
use dumpview_cli::signals;
use signal_hook::iterator::Signals;

use crate::relay;

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Has the file or folder removed if a launcher ends this rank, or `dumpview` sees the job break off.
/// Call it on every rank, since any one may be the first to die.
pub fn register(path: &Path) {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner).push(path.into());
    relay::send(&Message::Temporary(path.into()));
}

/// Removes those that still exist.
pub fn remove() {
    for path in PATHS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        remove_temporary(path);
    }
}

/// A signal usually means that another rank has died, so no MPI call would ever return: this rank
/// cleans up and follows at once.
pub fn remove_on_signal() {
    let mut signals = Signals::new(signals::ending()).expect("these can be caught");
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            remove();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}
