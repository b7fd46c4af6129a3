//! One run of the core, from its start to its status.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use dumpview_engine::work::Control;

use super::flags::START_TIMEOUT;
use super::process::{Event, Process};
use super::protocol::{Call, Heard, Listener, Message, remove_temporary};
use super::{Flags, environment, launch};
use crate::output::Screen;
use crate::{Failure, Outcome, Status};

/// How many lines of the launcher's own are kept, to explain a failure.
const NOISE_SHOWN: usize = 30;

/// Ample for a launcher that has its processors, and about what threads take for a large scan.
const USUAL_START_TIMEOUT: Duration = Duration::from_secs(20);
/// The user hears of the wait once the timeout divided by this has passed.
const SILENT_FRACTION: u32 = 4;

pub(super) struct Job {
    /// The launcher's words, if there is one, and then the core.
    start: Vec<OsString>,
    arguments: Vec<OsString>,
    ranks: usize,
    start_timeout: Duration,
}

/// What to do about ranks that are slow to start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// Wait for as long as it takes.
    Endless,
    /// Give up after the timeout.
    Limited,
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
    /// Whether the ranks were given up before they had started.
    is_overdue: bool,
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
        let arguments = Call { ranks, screen }.arguments(arguments);
        Ok(Job { start, arguments, ranks, start_timeout: start_timeout(flags)? })
    }

    /// Runs it to its end, mirroring its progress in `control` and stopping it if that is
    /// cancelled. `tell` gets word of a long wait, and `deliver` the messages that carry results.
    pub(super) fn run(
        &self,
        control: &Control,
        patience: Patience,
        tell: impl FnOnce(&str),
        mut deliver: impl FnMut(Message),
    ) -> Outcome {
        let mut process =
            Process::start(&mut self.command()).map_err(|error| self.not_started(error))?;
        let mut state = JobState::default();
        let mut tell = Some(tell);
        let begun = Instant::now();
        while let Some(event) = process.next_event() {
            state.hear(event, control).into_iter().for_each(&mut deliver);
            if state.ranks.is_none() {
                let waited = begun.elapsed();
                if let Some(tell) = tell.take_if(|_| waited > self.start_timeout / SILENT_FRACTION)
                {
                    tell(&self.waiting());
                }
                state.is_overdue |= patience == Patience::Limited && waited > self.start_timeout;
            }
            match state.ranks {
                _ if control.proceed().is_ok() && !state.is_garbled && !state.is_overdue => {}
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

    fn command(&self) -> Command {
        let mut command = Command::new(&self.start[0]);
        command.args(&self.start[1..]).args(&self.arguments);
        match self.launcher() {
            [] => environment::for_lone_core(&mut command),
            _ => environment::for_launcher(&mut command, self.ranks),
        }
        command
    }

    fn launcher(&self) -> &[OsString] {
        &self.start[..self.start.len() - 1]
    }

    /// Whether the launcher is `srun`, with no option that begins so.
    fn is_srun_without(&self, option: &str) -> bool {
        let [program, words @ ..] = self.launcher() else { return false };
        Path::new(program).ends_with("srun")
            && !words.iter().any(|word| word.as_encoded_bytes().starts_with(option.as_bytes()))
    }

    fn waiting(&self) -> String {
        let advice = match self.is_srun_without("--overlap") {
            true => {
                "; another step of this job may hold their processors, which \
                 --launcher 'srun --overlap' would share"
            }
            false => "",
        };
        format!("waiting for `{}` to start the ranks{advice}", launch::shown(&self.start))
    }

    fn not_started(&self, error: std::io::Error) -> Failure {
        Failure::Refused(format!(
            "cannot start {}: {error}; load the site's MPI module, or name a launcher with \
             --launcher or DUMPVIEW_LAUNCHER",
            launch::shown(&self.start[..1])
        ))
    }

    fn broke_off(&self, state: &JobState, ended: ExitStatus) -> Failure {
        let command = launch::shown(&self.start);
        if state.is_overdue {
            let seconds = self.start_timeout.as_secs();
            let cause = format!(
                "`{command}` did not start the ranks within {seconds} s; {START_TIMEOUT} sets the seconds"
            );
            return Failure::Quoting(cause, state.noise.clone());
        }
        let cause = match state.ranks {
            _ if state.is_garbled => "the launcher garbled the output of the MPI job",
            Some(_) => "the MPI job broke off: a rank died or was killed",
            None => "the MPI job did not start",
        };
        let mut cause =
            format!("{cause}, so nothing was concluded; `{command}` ended with {ended}");
        // Open MPI does not get as far as finding itself alone.
        if state.ranks.is_none() && !state.is_garbled && self.is_srun_without("--mpi") {
            cause += &format!("; if MPI could not start, {}", launch::NAME_A_PLUG_IN);
        }
        Failure::Quoting(cause, state.noise.clone())
    }
}

fn start_timeout(flags: &Flags) -> Result<Duration, Failure> {
    let Some(given) = &flags.start_timeout else { return Ok(USUAL_START_TIMEOUT) };
    let seconds = given.to_str().and_then(|text| text.parse().ok());
    seconds.map(Duration::from_secs).ok_or_else(|| {
        Failure::Refused(format!(
            "{START_TIMEOUT}={} is no whole number of seconds",
            given.display()
        ))
    })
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
            Message::Temporary(path) => self.temporaries.push(path),
            // Ranks that come up while they are being ended have no say.
            _ if self.is_overdue => {}
            Message::Started(ranks) => self.ranks = Some(ranks),
            Message::Progress(done, total) => {
                control.expect(total.saturating_sub(self.progress.1));
                control.advance(done.saturating_sub(self.progress.0));
                self.progress = (done, total);
            }
            Message::Interim(interim) => control.answer(interim),
            Message::Finished(status) => self.status = Some(status),
            result => return Some(result),
        }
        None
    }

    /// Keeps the launcher's latest lines, less its rulers and what every rank repeats.
    fn overhear(&mut self, line: String) {
        let line = line.trim_end().to_owned();
        if line.contains(char::is_alphanumeric) && !self.noise.contains(&line) {
            self.noise.push(line);
            self.noise.drain(..self.noise.len().saturating_sub(NOISE_SHOWN));
        }
    }
}
