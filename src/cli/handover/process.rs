//! The launcher as a child process that is never left behind.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::protocol::GREETING;

const TICK: Duration = Duration::from_millis(20);
/// How long the ranks get to stop by themselves, and then the launcher to stop them.
const GRACE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(5)];
/// How long output may trail the launcher's end, should a stray process hold its pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(super) enum Event {
    Stdout(String),
    Stderr(String),
    /// Nothing happened for a moment.
    Quiet,
}

pub(super) struct Process {
    child: Child,
    events: Receiver<Event>,
    stopping_since: Option<Instant>,
    terminated: bool,
    ended_at: Option<Instant>,
}

impl Process {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        // In a group of its own it gets no Ctrl-C from the terminal, which srun would only count.
        command.process_group(0).stdin(Stdio::piped());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (sender, events) = mpsc::channel();
        let mut process =
            Process { child, events, stopping_since: None, terminated: false, ended_at: None };
        let Child { stdin, stdout, stderr, .. } = &mut process.child;
        // A launcher that does not read its input is stopped by signals instead.
        let _ = stdin.as_mut().map(|input| input.write_all(GREETING));
        stdout.take().map(|pipe| forward(pipe, Event::Stdout, sender.clone())).transpose()?;
        stderr.take().map(|pipe| forward(pipe, Event::Stderr, sender)).transpose()?;
        Ok(process)
    }

    /// Asks the ranks to stop. [`Self::next_event`] insists if they do not.
    pub(super) fn stop(&mut self) {
        self.child.stdin = None;
        self.stopping_since.get_or_insert_with(Instant::now);
    }

    /// Has the launcher end its ranks.
    pub(super) fn terminate(&mut self) {
        self.stop();
        // A second signal would make mpirun leave without cleaning up.
        if !std::mem::replace(&mut self.terminated, true) {
            self.signal(Signal::TERM);
        }
    }

    /// `None` once the launcher has ended and all its output has been passed on.
    pub(super) fn next_event(&mut self) -> Option<Event> {
        match self.stopping_since.map(|since| since.elapsed()) {
            Some(waited) if waited > GRACE[0] + GRACE[1] => self.signal(Signal::KILL),
            Some(waited) if waited > GRACE[0] => self.terminate(),
            _ => {}
        }
        let is_drained = match self.events.recv_timeout(TICK) {
            Ok(event) => return Some(event),
            Err(error) => error == RecvTimeoutError::Disconnected,
        };
        if self.has_ended() {
            let since = self.ended_at.get_or_insert_with(Instant::now);
            return (!is_drained && since.elapsed() < LAST_WORDS).then_some(Event::Quiet);
        }
        if is_drained {
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(Event::Quiet)
    }

    /// Ends whatever is left of its process group, and tells how the launcher itself ended.
    pub(super) fn finish(mut self) -> io::Result<ExitStatus> {
        self.signal(Signal::KILL);
        self.child.wait()
    }

    /// It is not reaped yet, so the number of its group cannot pass to another process.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }

    fn signal(&self, signal: Signal) {
        // This fails only if nothing is left to signal.
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}

fn forward(
    pipe: impl Read + Send + 'static,
    event: fn(String) -> Event,
    sender: Sender<Event>,
) -> io::Result<()> {
    let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
    let mut events = lines.map(move |line| event(String::from_utf8_lossy(&line).into_owned()));
    std::thread::Builder::new().spawn(move || events.try_for_each(|event| sender.send(event)))?;
    Ok(())
}
