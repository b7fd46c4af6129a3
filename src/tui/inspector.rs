//! The inspector without its terminal: events in, frames out.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};

use crate::app::App;
use crate::canvas::Canvas;
use crate::command::Outcome;
use crate::options::Options;
use crate::panes;
use crate::worker::{Input, Workers};

/// A running inspector. [`crate::run`] connects one to the terminal.
pub struct Inspector {
    pub(crate) app: App,
    pub(crate) sender: Sender<Input>,
    /// Signals that the terminal has yet to act on.
    pub(crate) signals: VecDeque<i32>,
    inputs: Receiver<Input>,
    /// Events behind one that waits for a worker.
    queued: VecDeque<Event>,
}

impl Inspector {
    /// How long a frame waits for the workers before it is drawn with what there is.
    pub const PATIENCE: Duration = Duration::from_millis(6);

    /// Begins to open a file or a folder, for a screen of so many columns and rows.
    pub fn new(path: &Path, options: Options, (columns, rows): (u16, u16)) -> Self {
        let (sender, inputs) = channel();
        let workers = [(); 3].map(|()| Workers::new(sender.clone()));
        let app = App::new(path, options, Size::new(columns, rows), workers);
        Inspector { app, sender, signals: VecDeque::new(), inputs, queued: VecDeque::new() }
    }

    /// Takes a key, a mouse event or a new size.
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Resize(columns, rows) => self.app.screen = Size::new(columns, rows),
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            Event::Key(key) => match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                (KeyCode::Char('z'), true) => self.signals.push_back(signal_hook::consts::SIGTSTP),
                (KeyCode::Char('l'), true) => self.signals.push_back(signal_hook::consts::SIGCONT),
                (KeyCode::Char('c'), true) => self.interrupt(),
                (KeyCode::Esc, _) if !self.queued.is_empty() => {
                    self.queued.clear();
                    if self.app.dialog.take().is_none() {
                        self.app.stop();
                    }
                }
                _ => self.queued.push_back(event),
            },
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => return,
            Event::Mouse(_) => self.queued.push_back(event),
            _ => {}
        }
        self.advance();
    }

    /// Ctrl-C stops what is running, or else closes the inspector.
    fn interrupt(&mut self) {
        self.queued.clear();
        if self.app.dialog.take().is_none() && !self.app.stop() {
            self.app.closing = Some(Ok(()));
        }
    }

    /// Brings the state up to date, and acts on the events that can be acted on.
    fn advance(&mut self) {
        self.app.refresh();
        while let Some(event) = self.queued.front().filter(|_| self.app.closing.is_none()) {
            let outcome = match *event {
                Event::Key(key) => self.app.key(key),
                Event::Mouse(mouse) => self.app.mouse(mouse),
                _ => Outcome::Done,
            };
            if outcome == Outcome::Wait {
                break;
            }
            self.queued.pop_front();
            self.app.refresh();
        }
    }

    /// Waits for one input, without end if no time is given.
    pub(crate) fn receive(&mut self, within: Option<Duration>) {
        let input = self.inputs.recv_timeout(within.unwrap_or(Duration::MAX));
        self.accept(input.unwrap_or(Input::Answer));
    }

    /// Takes the inputs that have piled up, so that a slow terminal skips frames instead of
    /// falling behind.
    pub(crate) fn catch_up(&mut self) {
        Vec::from_iter(self.inputs.try_iter()).into_iter().for_each(|input| self.accept(input));
    }

    fn accept(&mut self, input: Input) {
        match input {
            Input::Event(event) => self.handle(event),
            Input::Signal(signal) => self.signals.push_back(signal),
            Input::Answer => self.advance(),
        }
    }

    /// Waits until the view has all that it asked for, but no longer than `patience`. Tells
    /// whether it has. A deep check is not waited for.
    pub fn settle(&mut self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        loop {
            // If nothing was running before this pass and it starts nothing, no answer is unseen.
            let ended = self.app.workers.ended();
            self.advance();
            if self.app.workers.started() == ended {
                return true;
            }
            match deadline.checked_duration_since(Instant::now()) {
                Some(left) if self.signals.is_empty() => self.receive(Some(left)),
                _ => return false,
            }
        }
    }

    /// Stops the work that would otherwise leave something behind, a partial file or an MPI job,
    /// and waits for it.
    pub(crate) fn wind_down(&mut self) {
        let has_ranks = self.app.options.on_ranks.is_some();
        let is_at_work = |app: &App| app.writers.is_busy() || has_ranks && app.background.is_busy();
        if is_at_work(&self.app) {
            while self.app.stop() {}
            (self.app.folder, self.app.dialog) = (None, None);
            let deadline = Instant::now() + Duration::from_secs(10);
            while is_at_work(&self.app) && Instant::now() < deadline {
                let _ = self.inputs.recv_timeout(Duration::from_millis(50));
            }
        }
    }

    /// Whether any worker is at work, be it on a deep check.
    pub fn is_busy(&self) -> bool {
        [&self.app.workers, &self.app.background, &self.app.writers]
            .into_iter()
            .any(Workers::is_busy)
    }

    /// Draws the present state.
    pub fn frame(&self) -> Buffer {
        let mut buffer =
            Buffer::empty(Rect::new(0, 0, self.app.screen.width, self.app.screen.height));
        self.draw(&mut buffer);
        buffer
    }

    /// The present frame as lines of text.
    pub fn screen(&self) -> String {
        let frame = self.frame();
        let lines = frame.content.chunks(usize::from(frame.area.width).max(1));
        let text = lines.map(|line| line.iter().map(|cell| cell.symbol()).collect::<String>());
        text.map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer) {
        let theme = self.app.options.theme;
        panes::draw_screen(&self.app, &mut Canvas::new(buffer, theme));
        theme.reduce(buffer);
    }
}
