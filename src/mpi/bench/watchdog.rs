//! When libhdf5 fails on some ranks only, it can leave the others waiting for ever in a collective
//! call. Then a rank that knows the cause ends the job.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dumpview_cli::{Failure, Status};
use dumpview_formats::text;

use crate::temporaries;
use crate::world::World;

const PATIENCE: Duration = Duration::from_secs(10);

static HAVE_ALL_RETURNED: AtomicBool = AtomicBool::new(false);

/// Ends this rank with the failure's message, unless [`stand_down`] completes soon.
pub fn start(failure: &Failure) {
    let Failure::Refused(cause) = failure.clone() else { return };
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if !HAVE_ALL_RETURNED.load(Relaxed) {
            eprintln!("dumpview: {}", text::printable(&cause));
            temporaries::remove();
            // Exit handlers would enter libhdf5 again.
            signal_hook::low_level::exit(Status::Failed.code().into());
        }
    });
}

/// Waits until no rank is in libhdf5 any more; collective.
pub fn stand_down(world: World) {
    world.barrier();
    HAVE_ALL_RETURNED.store(true, Relaxed);
}
