//! Writing to the user. Text reaches the terminal only as a [`Line`], which makes it printable.

pub mod account;
pub mod check;
pub mod differences;
mod json;
pub mod latest;
mod line;
pub(crate) mod places;
pub mod plan;
mod progress;
pub mod report;
mod seals;
pub mod stats;
mod table;
pub mod trend;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstream::{AutoStream, ColorChoice};
use indicatif::ProgressBar;
use serde::Serialize;

pub use line::{Line, abridged, style};
pub use progress::{Progress, ticking};
pub use table::{Align, Table};

/// What output ends up on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Screen {
    /// Whether standard output and standard error take colours.
    pub coloured: [bool; 2],
    /// Whether standard output is a terminal.
    pub is_terminal: bool,
}

/// Where output goes.
pub struct Streams {
    /// Standard output.
    pub stdout: Box<dyn Write + Send>,
    /// Standard error.
    pub stderr: Box<dyn Write + Send>,
    /// What they end up on.
    pub screen: Screen,
}

impl Streams {
    /// Those of this process.
    pub fn standard() -> Self {
        let choices = [AutoStream::choice(&io::stdout()), AutoStream::choice(&io::stderr())];
        Streams {
            stdout: Box::new(io::stdout()),
            stderr: Box::new(io::stderr()),
            screen: Screen {
                coloured: choices.map(|choice| choice != ColorChoice::Never),
                is_terminal: io::stdout().is_terminal(),
            },
        }
    }
}

struct Stdout {
    writer: BufWriter<Box<dyn Write + Send>>,
    error: Option<io::Error>,
}

/// Standard output and standard error. A write that fails does not stop the command, so that a
/// closed pipe cannot turn a bad verdict into success.
pub struct Output {
    stdout: Mutex<Stdout>,
    stderr: Mutex<Box<dyn Write + Send>>,
    screen: Screen,
    bar: ProgressBar,
}

impl Output {
    /// Output that keeps clear of this progress bar.
    pub fn new(Streams { stdout, stderr, screen }: Streams, bar: ProgressBar) -> Self {
        let stdout = Mutex::new(Stdout { writer: BufWriter::new(stdout), error: None });
        Output { stdout, stderr: Mutex::new(stderr), screen, bar }
    }

    /// What it ends up on, which for the MPI core is not its own standard output.
    pub fn screen(&self) -> Screen {
        self.screen
    }

    fn stdout(&self) -> MutexGuard<'_, Stdout> {
        self.stdout.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `write` put bytes on standard output as they are.
    pub fn raw(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let Stdout { writer, error } = &mut *self.stdout();
        if error.is_some() {
            return;
        }
        *error = match self.bar.is_hidden() {
            true => write(writer).err(),
            false => self.bar.suspend(|| write(writer).and_then(|()| writer.flush())).err(),
        };
    }

    /// Whether a write to standard output has failed, as it does once a pipe's reader has left.
    pub fn is_closed(&self) -> bool {
        self.stdout().error.is_some()
    }

    /// Prints a line.
    pub fn line(&self, line: impl Into<Line>) {
        self.raw(|out| writeln!(out, "{}", line.into().render(self.screen.coloured[0])));
    }

    /// Prints lines.
    pub fn lines(&self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.line(line));
    }

    /// Prints an object as one line of JSON.
    pub fn json(&self, object: &impl Serialize) {
        self.raw(|out| json::write_line(out, object));
    }

    /// Prints lines on standard error.
    pub fn aside(&self, lines: impl IntoIterator<Item = Line>) {
        let rendered = lines.into_iter().map(|line| line.render(self.screen.coloured[1]) + "\n");
        self.raw_aside(rendered.collect::<String>().as_bytes());
    }

    /// Puts bytes on standard error as they are.
    pub fn raw_aside(&self, bytes: &[u8]) {
        self.raw(|out| out.flush());
        let mut stderr = self.stderr.lock().unwrap_or_else(PoisonError::into_inner);
        // There is nowhere left to report a failure of standard error.
        let _ = self.bar.suspend(|| stderr.write_all(bytes).and_then(|()| stderr.flush()));
    }

    /// Prints a message from dumpview itself on standard error.
    pub fn tell(&self, message: &str) {
        self.aside([Line::from("dumpview: ").plain(message)]);
    }

    /// Flushes standard output, and reports any failure but a closed pipe.
    pub fn flush(&self) -> io::Result<()> {
        self.raw(|out| out.flush());
        self.stdout()
            .error
            .take()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
            .map_or(Ok(()), Err)
    }
}
