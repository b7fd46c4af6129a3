//! The progress bar of long work, and stopping that work on a signal.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use dumpview_engine::work::Control;
use dumpview_formats::text;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::signals;

const TICK: Duration = Duration::from_millis(50);
/// Work that is done sooner never shows a bar.
const QUIET_START: Duration = Duration::from_millis(200);
/// Narrower than the terminal, or the echo of Ctrl-C would wrap and leave the bar behind.
const TEMPLATE: &str =
    "{msg} {bar:20} {binary_bytes}/{binary_total_bytes} {binary_bytes_per_sec} {eta} left";

/// Watches a [`Control`]: shows its progress, and cancels it when a signal arrives.
pub struct Progress {
    control: Arc<Control>,
    bar: ProgressBar,
    handlers: Once,
    /// While this is set, a signal ends the process at once, as if we had no handler.
    die_on_signal: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl Progress {
    /// Nothing is shown or installed until [`Self::during`].
    pub fn new(control: Arc<Control>) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style);
        Progress {
            control,
            bar,
            handlers: Once::new(),
            die_on_signal: Arc::new(true.into()),
            signal: Arc::default(),
        }
    }

    /// The bar, for output that has to keep clear of it.
    pub fn bar(&self) -> ProgressBar {
        self.bar.clone()
    }

    /// Runs the work, showing the bar on a terminal's standard error.
    pub fn during<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.handlers.call_once(|| {
            for signal in signals::ending() {
                // These fail only for signals that cannot be caught.
                let _ = signal_hook::flag::register_conditional_default(
                    signal,
                    self.die_on_signal.clone(),
                );
                let _ =
                    signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize);
            }
        });
        self.bar.set_message(text::printable(label).into_owned());
        self.die_on_signal.store(false, SeqCst);
        let started = Instant::now();
        let result = ticking(TICK, || self.tick(started.elapsed()), work);
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        self.bar.reset();
        self.die_on_signal.store(true, SeqCst);
        result
    }

    fn tick(&self, elapsed: Duration) {
        if self.signal.load(SeqCst) != 0 {
            self.control.cancel();
            // A second signal does not wait for a read that hangs.
            self.die_on_signal.store(true, SeqCst);
        }
        let (done, total) = self.control.progress();
        if elapsed >= QUIET_START && total > 0 && std::io::stderr().is_terminal() {
            if self.bar.is_hidden() {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.bar.set_length(total);
            self.bar.set_position(done);
        }
    }

    /// Ends the process by the signal that it caught, so that a calling shell stops too.
    pub fn die_if_signalled(&self) {
        if let signal @ 1.. = self.signal.load(SeqCst) {
            let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
        }
    }
}

/// Runs the work, while another thread calls `tick` at this interval.
pub fn ticking<T>(
    interval: Duration,
    mut tick: impl FnMut() + Send,
    work: impl FnOnce() -> T,
) -> T {
    let (finished, has_finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while has_finished.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let _ends_the_ticks = finished;
        work()
    })
}
