//! One run of the core, from its start to its status.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};

use dumpview_engine::work::Control;

use super::process::{Event, Process};
use super::protocol::{Call, Heard, Listener, Message, remove_temporary};
use super::{Flags, launch};
use crate::output::Screen;
use crate::{Failure, Outcome, Status};

/// How many lines of the launcher's own are kept, to explain a failure.
const NOISE_SHOWN: usize = 30;

pub(super) struct Job {
    /// The launcher's words, if there is one, and then the core.
    start: Vec<OsString>,
    arguments: Vec<OsString>,
    ranks: usize,
}

/// What has been learnt of a running job.
#[derive(Default)]
struct JobState {
    listener: Listener,
    ranks: Option<usize>,
    progress: (u64, u64),
    temporaries: Vec<OsString>,
    status: Option<Status>,
    is_garbled: bool,
    noise: Vec<String>,
}

impl Job {
    /// A job on so many ranks, or one process without a launcher.
    pub(super) fn new(
        flags: &Flags,
        ranks: Option<usize>,
        screen: Screen,
        arguments: &[OsString],
    ) -> Result<Self, Failure> {
        let mut start = ranks.map_or(Ok(Vec::new()), |ranks| launch::launcher(flags, ranks))?;
        start.push(launch::working_core(flags)?.into());
        let ranks = ranks.unwrap_or(1);
        Ok(Job { start, arguments: Call { ranks, screen }.arguments(arguments), ranks })
    }

    /// Runs it to its end, mirroring its progress in `control` and stopping it if that is
    /// cancelled. `deliver` gets the messages that carry results.
    pub(super) fn run(&self, control: &Control, mut deliver: impl FnMut(Message)) -> Outcome {
        let mut command = Command::new(&self.start[0]);
        command.args(&self.start[1..]).args(&self.arguments);
        // By default srun lets the other ranks wait for a dead one until the time limit.
        command.env("SLURM_KILL_BAD_EXIT", "1");
        let mut process = Process::start(&mut command).map_err(|error| self.not_started(error))?;
        let mut state = JobState::default();
        while let Some(event) = process.next_event() {
            state.hear(event, control).into_iter().for_each(&mut deliver);
            match state.ranks {
                _ if control.proceed().is_ok() && !state.is_garbled => {}
                Some(_) => process.stop(),
                None => process.terminate(),
            }
        }
        let ended = process.finish().map_err(|error| self.not_started(error))?;
        for temporary in &state.temporaries {
            remove_temporary(temporary.as_ref());
        }
        match (state.status, state.ranks) {
            (Some(status), _) if !state.is_garbled => Ok(status),
            _ if control.proceed().is_err() => Err(Failure::Interrupted),
            (_, Some(found)) if found != self.ranks => {
                Err(Failure::Refused(launch::not_one_job(self.ranks, found)))
            }
            _ => Err(self.broke_off(&state, ended)),
        }
    }

    fn not_started(&self, error: std::io::Error) -> Failure {
        Failure::Refused(format!(
            "cannot start {}: {error}; load the site's MPI module, or name a launcher with \
             --launcher or DUMPVIEW_LAUNCHER",
            launch::shown(&self.start[..1])
        ))
    }

    fn broke_off(&self, state: &JobState, ended: ExitStatus) -> Failure {
        let cause = match state.ranks {
            _ if state.is_garbled => "the launcher garbled the output of the MPI job",
            Some(_) => "the MPI job broke off: a rank died or was killed",
            None => "the MPI job did not start",
        };
        let command = launch::shown(&self.start);
        let cause = format!("{cause}, so nothing was concluded; `{command}` ended with {ended}");
        Failure::Quoting(cause, state.noise.clone())
    }
}

impl JobState {
    /// Takes note of an event, and returns it if it is a result.
    fn hear(&mut self, event: Event, control: &Control) -> Option<Message> {
        match event {
            Event::Stdout(line) => match self.listener.hear(&line) {
                Heard::Whole(message) if !self.is_garbled => return self.note(message, control),
                Heard::Noise => self.overhear(line),
                Heard::Garbled => self.is_garbled = true,
                Heard::Whole(_) | Heard::Part => {}
            },
            Event::Stderr(line) => self.overhear(line),
            Event::Quiet => {}
        }
        None
    }

    fn note(&mut self, message: Message, control: &Control) -> Option<Message> {
        match message {
            Message::Started(ranks) => self.ranks = Some(ranks),
            Message::Progress(done, total) => {
                control.expect(total.saturating_sub(self.progress.1));
                control.advance(done.saturating_sub(self.progress.0));
                self.progress = (done, total);
            }
            Message::Interim(interim) => control.answer(interim),
            Message::Temporary(path) => self.temporaries.push(path),
            Message::Finished(status) => self.status = Some(status),
            result => return Some(result),
        }
        None
    }

    /// Keeps the launcher's latest lines, less its rulers.
    fn overhear(&mut self, line: String) {
        if line.contains(char::is_alphanumeric) {
            self.noise.push(line.trim_end().into());
            self.noise.drain(..self.noise.len().saturating_sub(NOISE_SHOWN));
        }
    }
}
