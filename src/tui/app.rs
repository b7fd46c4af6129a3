//! The whole state of the inspector, and where each key goes.

use std::path::{Path, PathBuf};

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use dumpview_engine::picture::Sought;
use dumpview_formats::{Code, Format};
use ratatui::layout::{Position, Size};

use crate::areas::{PaneId, View};
use crate::command::{Command, Move, Outcome};
use crate::document::{self, Document};
use crate::file::File;
use crate::prompt::{self, Destination, Prompt, Purpose};
use crate::search::Target;
use crate::selection::Subject;
use crate::shared::Message;
use crate::theme::Theme;
use crate::worker::{Task, Workers};
use crate::{copy, keys};

/// How the inspector is to read files and show them.
#[derive(Clone)]
pub struct Options {
    /// The format to read files as, whatever they look like.
    pub format: Option<&'static dyn Format>,
    /// Codes whose warnings count as notes.
    pub ignore: Vec<&'static Code>,
    /// The threads of a deep check, if not the default.
    pub threads: Option<usize>,
    /// What the terminal can show.
    pub theme: Theme,
    /// Whether to listen to the mouse.
    pub mouse: bool,
}

impl Options {
    /// The defaults, on a terminal of this kind.
    pub fn new(theme: Theme) -> Self {
        Options { format: None, ignore: Vec::new(), threads: None, theme, mouse: true }
    }
}

/// What lies over the view and takes the keys.
pub enum Dialog {
    /// The help, scrolled by so many lines.
    Help(usize),
    Copy,
    Prompt(Box<Prompt>),
}

pub struct App {
    pub options: Options,
    pub screen: Size,
    pub file: Option<File>,
    /// The file whose metadata is being read.
    pub opening: Option<PathBuf>,
    pub dialog: Option<Dialog>,
    pub message: Option<Message>,
    /// Text for the terminal's clipboard.
    pub copied: Option<String>,
    /// Set when the inspector is to close: an error if there was nothing to show.
    pub closing: Option<Result<(), String>>,
    /// Jobs that a frame waits a moment for.
    pub workers: Workers,
    /// Jobs that take long by nature.
    pub background: Workers,
    opener: Task<Result<Document, String>>,
}

impl App {
    pub fn new(path: &Path, options: Options, screen: Size, workers: [Workers; 2]) -> Self {
        let ([workers, background], opener) = (workers, Task::default());
        let (file, opening, dialog, message, copied, closing) = Default::default();
        let mut app = App {
            options,
            screen,
            file,
            opening,
            dialog,
            message,
            copied,
            closing,
            workers,
            background,
            opener,
        };
        app.open(path.into());
        app
    }

    /// The pane that has the keys.
    pub fn focus(&self) -> PaneId {
        self.file.as_ref().map_or(PaneId::Folder, |file| file.shared.settings.focus)
    }

    fn open(&mut self, path: PathBuf) {
        let options = self.options.clone();
        self.opening = Some(path.clone());
        self.opener.start(&self.workers, move |_| {
            Some(Document::open(&path, &options).map_err(|error| error.to_string()))
        });
    }

    /// Takes in what workers have finished, and asks for what is now needed.
    pub fn refresh(&mut self) {
        if let Some(opened) = self.opener.finished() {
            self.adopt(opened);
        }
        let Some(file) = &mut self.file else { return };
        file.refresh(self.screen);
        self.message = file.shared.message.take().or(self.message.take());
        if let Some(Dialog::Prompt(prompt)) = &mut self.dialog {
            prompt.refresh(&file.shared);
        }
    }

    fn adopt(&mut self, opened: Result<Document, String>) {
        let path = self.opening.take().unwrap_or_default();
        match opened {
            Ok(document) => {
                let mut file = File::new(document, self.workers.clone(), self.options.theme);
                if let Some(before) = &self.file {
                    file.resume(before);
                    if before.shared.document.checkpoint.path() == path {
                        self.message = Message::plain("the file was read again");
                    }
                }
                self.file = Some(file);
            }
            Err(error) if self.file.is_none() => self.closing = Some(Err(error)),
            Err(error) => {
                self.message = Message::error(format!("{}: {error}", document::name_of(&path)))
            }
        }
    }

    /// Whether keys have to wait, because what they will act on is not there yet.
    fn is_in_transit(&self) -> bool {
        self.opening.is_some() || self.file.as_ref().is_some_and(|file| file.jobs.is_seeking())
    }

    /// Stops what the user is waiting for, and tells whether there was anything.
    pub fn stop(&mut self) -> bool {
        let Some(file) = &mut self.file else { return false };
        self.opening = None;
        self.opener.cancel() || file.jobs.stop(&mut file.shared)
    }

    pub fn key(&mut self, key: KeyEvent) -> Outcome {
        if let Some(dialog) = self.dialog.take() {
            return self.answer(dialog, key);
        }
        match keys::command(key, self.focus()) {
            Some(Command::Quit) => self.closing = Some(Ok(())),
            Some(Command::Escape) if self.stop() => {}
            Some(_) if self.is_in_transit() => return Outcome::Wait,
            Some(command) => {
                self.message = None;
                return self.command(command);
            }
            None => {}
        }
        Outcome::Done
    }

    pub fn mouse(&mut self, event: MouseEvent) -> Outcome {
        let (at, free) = (Position::new(event.column, event.row), self.dialog.is_none());
        let Some(file) = self.file.as_mut().filter(|_| free) else { return Outcome::Done };
        self.message = None;
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) => file.point(at, false, self.screen),
            MouseEventKind::Drag(MouseButton::Left) => file.point(at, true, self.screen),
            MouseEventKind::ScrollUp => file.scroll(at, Move::Up),
            MouseEventKind::ScrollDown => file.scroll(at, Move::Down),
            _ => Outcome::Done,
        }
    }

    fn command(&mut self, command: Command) -> Outcome {
        let prompt = |purpose, typed| Some(Dialog::Prompt(Prompt::new(purpose, typed).into()));
        match (command, &mut self.file) {
            (Command::Help, _) => self.dialog = Some(Dialog::Help(0)),
            (Command::Mouse, _) => {
                self.options.mouse ^= true;
                self.message = Message::plain(match self.options.mouse {
                    true => "the mouse is on",
                    false => "the mouse is off: it selects text in the terminal",
                });
            }
            (_, None) => {}
            (Command::Search, _) => self.dialog = prompt(Purpose::Search, String::new()),
            (Command::GoTo, _) => self.dialog = prompt(Purpose::GoTo, String::new()),
            (Command::Plan, _) => self.dialog = prompt(Purpose::Plan, String::new()),
            (Command::Copy, _) => self.dialog = Some(Dialog::Copy),
            (Command::Reload, Some(file)) => {
                let path = file.shared.document.checkpoint.path().into();
                self.open(path);
            }
            (Command::DeepCheck, Some(file)) => {
                file.jobs.toggle_deep_check(&mut file.shared, &self.options, &self.background);
            }
            (Command::NextNan, Some(file)) => file.jobs.seek(Sought::NotFinite, &file.shared),
            (Command::NextZeros, Some(file)) => file.jobs.seek(Sought::Zeros, &file.shared),
            (_, Some(file)) => return file.command(command),
        }
        Outcome::Done
    }

    /// A key in a dialog, which closes unless it is put back.
    fn answer(&mut self, dialog: Dialog, key: KeyEvent) -> Outcome {
        match (dialog, key.code) {
            (_, KeyCode::Esc) => {}
            (Dialog::Help(top), _) => {
                if let Some(Command::Move(way)) = keys::command(key, self.focus()) {
                    let positions = crate::panes::help_overflow(self.focus(), self.screen) + 1;
                    self.dialog = Some(Dialog::Help(way.in_list(top, positions, 10)));
                }
            }
            (Dialog::Copy, code) => {
                let mut choices = self.file.iter().flat_map(|file| copy::choices(&file.shared));
                if let Some((.., text)) = choices.find(|(key, ..)| code == KeyCode::Char(*key)) {
                    let text = dumpview_formats::text::printable(&text).into_owned();
                    (self.message, self.copied) =
                        (Message::plain(format!("copied: {text}")), Some(text));
                }
            }
            (Dialog::Prompt(prompt), KeyCode::Enter | KeyCode::Down | KeyCode::Tab)
                if prompt.matches.running().is_some() =>
            {
                self.dialog = Some(Dialog::Prompt(prompt));
                return Outcome::Wait;
            }
            (Dialog::Prompt(prompt), KeyCode::Enter) => {
                self.message = self.submit(&prompt).err().and_then(Message::error);
            }
            (Dialog::Prompt(mut prompt), _) => {
                prompt.edit(key);
                self.dialog = Some(Dialog::Prompt(prompt));
            }
        }
        Outcome::Done
    }

    fn submit(&mut self, prompt: &Prompt) -> Result<(), String> {
        let (Some(file), typed) = (&mut self.file, prompt.typed.trim()) else { return Ok(()) };
        match prompt.purpose {
            Purpose::Search => {
                let chosen = prompt.matches.latest().and_then(|all| all.get(prompt.chosen));
                show(file, &chosen.ok_or(format!("nothing matches `{typed}`"))?.target);
            }
            Purpose::Plan if typed.is_empty() => file.shared.settings.plan = None,
            Purpose::Plan => file.shared.settings.plan = Some(typed.parse()?),
            Purpose::GoTo if typed.is_empty() => {}
            Purpose::GoTo => go_to(file, typed)?,
        }
        Ok(())
    }
}

fn show(file: &mut File, target: &Target) {
    let shared = &mut file.shared;
    match target {
        Target::Array(id) => shared.select(|selection, layout| selection.select_array(layout, *id)),
        Target::Node(steps) => {
            shared.selection.subject = Subject::Node(steps.clone());
            shared.selection.moves += 1;
        }
    }
    let shows_arrays = shared.settings.view.panes().contains(&PaneId::Arrays);
    if matches!(target, Target::Node(_)) || !shows_arrays {
        shared.show(View::Structure, PaneId::Tree);
    }
}

fn go_to(file: &mut File, typed: &str) -> Result<(), String> {
    let shared = &mut file.shared;
    match prompt::destination(typed, shared.selection.cursor, document::extent(shared.layout())) {
        Some(Destination::Offset(offset)) => file.go_to(offset),
        Some(Destination::Index(index)) => {
            let (id, array) = shared.array().ok_or("the file has no arrays")?;
            if index.len() > array.shape.len()
                || index.iter().zip(&array.shape).any(|(at, n)| at >= n)
            {
                return Err(format!("{typed} is outside {} ({})", array.path, array.signature()));
            }
            shared.select(|selection, layout| selection.select_element(layout, id, &index));
            shared.show(View::Values, PaneId::Values);
        }
        None => {
            return Err(format!("`{typed}` is neither an offset nor an index such as [140, 1]"));
        }
    }
    Ok(())
}
