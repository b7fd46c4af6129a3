//! Rank 0's end of the line to the `dumpview` that started the job.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dumpview_cli::handover::protocol::{GREETING, Message};
use dumpview_cli::output::{Screen, Streams, ticking};
use dumpview_engine::work::Control;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// From now on, this process's messages are sent.
pub fn open() {
    IS_OPEN.store(true, Relaxed);
}

/// Sends a message, if anybody is listening to this process.
pub fn send(message: &Message) {
    if IS_OPEN.load(Relaxed) {
        // If dumpview is gone, the end of standard input stops the job.
        let _ = io::stdout().lock().write_all(message.lines().as_bytes());
    }
}

/// Streams that send what was written only when flushed, so that a job that breaks off leaves no
/// half of a result.
pub fn streams(screen: Screen) -> Streams {
    let stream = |message| Box::new(Stream { held: Vec::new(), message });
    Streams { stdout: stream(Message::Stdout), stderr: stream(Message::Stderr), screen }
}

struct Stream {
    held: Vec<u8>,
    message: fn(Vec<u8>) -> Message,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.held.is_empty() {
            send(&(self.message)(std::mem::take(&mut self.held)));
        }
        Ok(())
    }
}

/// Runs the work, reporting its progress, and cancelling it if `dumpview` hangs up or dies.
pub fn attend<T>(control: &Arc<Control>, work: impl FnOnce() -> T) -> T {
    if !IS_OPEN.load(Relaxed) {
        return work();
    }
    let watched = control.clone();
    std::thread::spawn(move || {
        let mut heard = Vec::new();
        // A launcher may pass on no input at all, and then its end means nothing.
        if io::stdin().read_to_end(&mut heard).is_ok() && heard == GREETING {
            watched.cancel();
        }
    });
    let send_progress = || {
        let (done, total) = control.progress();
        send(&Message::Progress(done, total));
    };
    let result = ticking(PROGRESS_INTERVAL, send_progress, work);
    send_progress();
    result
}
