//! The whole state of the inspector, and where each key goes.

use std::path::{Path, PathBuf};

use crossterm::event::{KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use dumpview_engine::shell::name_of;
use ratatui::layout::{Position, Size};

use crate::areas::PaneId;
use crate::command::{Command, Move, Outcome, Way};
use crate::dialog::Dialog;
use crate::document::Document;
use crate::file::File;
use crate::folder::Folder;
use crate::jumps::Arrival;
use crate::options::Options;
use crate::rescue::Rescue;
use crate::shared::Message;
use crate::worker::{Task, Workers};
use crate::{keys, panes};

pub struct App {
    pub options: Options,
    pub screen: Size,
    pub file: Option<File>,
    pub folder: Option<Folder>,
    /// Whether the folder is shown rather than the file.
    pub in_folder: bool,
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
    /// Those of them that would leave a partial file behind.
    pub writers: Workers,
    opener: Task<Result<(Document, Option<Arrival>), String>>,
}

impl App {
    pub fn new(
        path: &Path,
        options: Options,
        screen: Size,
        [workers, background, writers]: [Workers; 3],
    ) -> Self {
        let folder =
            dumpview_engine::is_plain_folder(path).then(|| Folder::new(path, &options, &workers));
        let in_folder = folder.is_some();
        let mut app = App {
            options,
            screen,
            file: None,
            folder,
            in_folder,
            opening: None,
            dialog: None,
            message: None,
            copied: None,
            closing: None,
            workers,
            background,
            writers,
            opener: Task::default(),
        };
        if !in_folder {
            app.open(path.into());
        }
        app
    }

    /// The file, if it is what is shown.
    pub fn shown_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| !self.in_folder)
    }

    /// The pane that has the keys.
    pub fn focus(&self) -> PaneId {
        match (self.shown_file(), &self.folder) {
            (Some(file), _) => file.shared.settings.focus,
            (None, Some(folder)) if folder.is_in_trend => PaneId::Trend,
            _ => PaneId::Folder,
        }
    }

    fn open(&mut self, path: PathBuf) {
        self.open_at(path, None)
    }

    fn open_at(&mut self, path: PathBuf, arrival: Option<Arrival>) {
        if self.file.as_ref().is_some_and(|file| file.jobs.is_extracting()) {
            self.message =
                Message::error("an extraction is under way; wait for it, or stop it with Esc");
            return;
        }
        let known = self.folder.as_ref().and_then(|folder| folder.report_of(&path)).cloned();
        let mut options = self.options.clone();
        options.follow.extend(self.folder.as_ref().map(|folder| folder.path().to_owned()));
        self.opening = Some(path.clone());
        self.opener.start(&self.workers, move |_| {
            let opened = Document::open(&path, &options, known);
            Some(opened.map(|document| (document, arrival)).map_err(|error| error.to_string()))
        });
    }

    /// Takes in what workers have finished, and asks for what is now needed.
    pub fn refresh(&mut self) {
        if let Some(opened) = self.opener.finished() {
            self.adopt(opened);
        }
        self.refresh_folder();
        let Some(file) = &mut self.file else { return };
        file.refresh(self.screen);
        self.message = file.shared.message.take().or(self.message.take());
        match &mut self.dialog {
            Some(Dialog::Prompt(prompt)) => prompt.refresh(&file.shared),
            Some(Dialog::Rescue(rescue)) => rescue.poll(),
            _ => {}
        }
    }

    fn refresh_folder(&mut self) {
        let Some(folder) = &mut self.folder else { return };
        if let Some(error) = folder.poll() {
            self.message = Message::error(error);
        }
        let failure = match &folder.listing {
            Some(Err(error)) => Some(error.clone()),
            // A job may clear its folder before it writes the next checkpoint.
            Some(Ok(_)) if !folder.has_had_checkpoints => {
                Some("there is no checkpoint in this folder".into())
            }
            _ => None,
        };
        match failure {
            _ if !self.in_folder => folder.stop_following(),
            Some(failure) if self.file.is_none() => self.closing = Some(Err(failure)),
            Some(failure) => (self.in_folder, self.message) = (false, Message::error(failure)),
            None => {
                folder.check_quickly(&self.options, &self.background);
                folder.trace(&self.options, &self.background);
                folder.follow(&self.options, &self.background);
                panes::folder::refresh(folder, self.screen);
            }
        }
    }

    fn adopt(&mut self, opened: Result<(Document, Option<Arrival>), String>) {
        let path = self.opening.take().unwrap_or_default();
        match opened {
            Ok((document, arrival)) => {
                self.report_to_folder();
                let mut file = File::new(document, self.workers.clone(), self.options.theme);
                if let Some(before) = self.shown_file() {
                    file.resume(before);
                    if before.path() == path {
                        self.message = Message::plain("the file was read again");
                    }
                }
                arrival.into_iter().for_each(|arrival| arrival.land(&mut file.shared));
                (self.file, self.in_folder) = (Some(file), false);
            }
            Err(error) if self.file.is_none() && !self.in_folder => self.closing = Some(Err(error)),
            Err(error) => self.message = Message::error(format!("{}: {error}", name_of(&path))),
        }
    }

    /// Lets the folder's list show what a deep check of the open file has found.
    fn report_to_folder(&mut self) {
        if let Some((folder, file)) = self.folder.as_mut().zip(self.file.as_ref())
            && file.shared.assessment.is_deep()
            && file.jobs.is_in_series
        {
            folder.record_deep(&file.shared.assessment.report);
        }
    }

    /// Whether keys have to wait, because what they will act on is not there yet.
    fn is_in_transit(&self) -> bool {
        let lister =
            self.in_folder && self.folder.as_ref().is_some_and(|folder| folder.listing.is_none());
        lister
            || self.opening.is_some()
            || self.shown_file().is_some_and(|file| file.jobs.is_seeking())
    }

    /// Stops what the user is waiting for, and tells whether there was anything.
    pub fn stop(&mut self) -> bool {
        if (self.file.is_some() || self.in_folder) && self.opening.take().is_some() {
            return self.opener.cancel();
        }
        self.file.as_mut().is_some_and(|file| file.jobs.stop(&mut file.shared))
            || self
                .folder
                .as_mut()
                .is_some_and(|folder| folder.stop() || self.in_folder && folder.tracing.stop())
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
        if self.dialog.is_some() || self.is_in_transit() {
            return Outcome::Done;
        }
        let (at, screen) = (Position::new(event.column, event.row), self.screen);
        let wheel = if event.kind == MouseEventKind::ScrollUp { Move::Up } else { Move::Down };
        match (event.kind, self.file.as_mut().filter(|_| !self.in_folder)) {
            (MouseEventKind::Down(MouseButton::Left), Some(file)) => {
                self.message = None;
                file.point(at, false, screen)
            }
            (MouseEventKind::Drag(MouseButton::Left), Some(file)) => file.point(at, true, screen),
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, Some(file)) => {
                file.scroll(at, wheel)
            }
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, None) => {
                self.command(Command::Move(wheel))
            }
            (MouseEventKind::Down(MouseButton::Left), None) => {
                let again =
                    self.folder.as_mut().is_some_and(|f| panes::folder::click(f, at, screen));
                if again { self.command(Command::Enter) } else { Outcome::Done }
            }
            _ => Outcome::Done,
        }
    }

    fn command(&mut self, command: Command) -> Outcome {
        match (command, &mut self.file) {
            (Command::Help, _) => self.dialog = Some(Dialog::Help(0)),
            (Command::Mouse, _) => {
                self.options.mouse ^= true;
                self.message = Message::plain(match self.options.mouse {
                    true => "the mouse is on",
                    false => "the mouse is off: it selects text in the terminal",
                });
            }
            _ if self.in_folder => self.command_in_folder(command),
            (_, None) => {}
            (
                Command::Search | Command::GoTo | Command::Plan | Command::Extract | Command::Copy,
                Some(file),
            ) => match Dialog::opened_by(command, file) {
                Ok(None) => return Outcome::Wait,
                Ok(dialog) => self.dialog = dialog,
                Err(refusal) => self.message = Message::error(refusal),
            },
            (Command::Reload, Some(file)) => {
                let path = file.path().into();
                // What the folder knows is as old as what is being replaced.
                self.folder = self
                    .folder
                    .take()
                    .map(|old| Folder::new(&old.start, &self.options, &self.workers));
                self.open(path);
            }
            (Command::Folder, _) => return self.visit_folder(None),
            (Command::Checkpoint(way), Some(file)) => {
                if !file.step_iteration(way) {
                    return self.visit_folder(Some(way));
                }
            }
            (Command::DeepCheck, Some(file)) => {
                if self.folder.as_ref().is_some_and(|folder| folder.listing.is_none()) {
                    return Outcome::Wait;
                }
                let in_series =
                    self.folder.as_ref().and_then(|folder| folder.in_series(file.path()));
                file.jobs.toggle_deep_check(
                    &mut file.shared,
                    in_series,
                    &self.options,
                    &self.background,
                );
            }
            (Command::Rescue, Some(file)) => {
                let list = || Folder::new(file.path(), &self.options, &self.workers);
                let folder = self.folder.get_or_insert_with(list);
                if folder.listing.is_none() {
                    return Outcome::Wait;
                }
                let rescue = Rescue::plan(
                    &file.shared,
                    folder.predecessors(file.path()),
                    &self.options,
                    &self.writers,
                );
                self.dialog = Some(Dialog::Rescue(rescue.into()));
            }
            (_, Some(file)) => return file.command(command),
        }
        Outcome::Done
    }

    /// Shows the folder of the open file, or opens the file's neighbour in it.
    fn visit_folder(&mut self, step: Option<Way>) -> Outcome {
        let Some(path) = self.file.as_ref().map(|file| file.path().to_owned()) else {
            return Outcome::Done;
        };
        let list = || Folder::new(&path, &self.options, &self.workers);
        let folder = self.folder.get_or_insert_with(list);
        if folder.listing.is_none() {
            return Outcome::Wait;
        }
        match step.map(|way| (way, folder.neighbour(&path, way))) {
            Some((_, Some(next))) => {
                let next = next.to_owned();
                self.open(next);
            }
            Some((Way::On, None)) => self.message = Message::plain("there is no later checkpoint"),
            Some((Way::Back, None)) => {
                self.message = Message::plain("there is no earlier checkpoint")
            }
            None => {
                folder.steer_to(&path);
                self.in_folder = true;
                self.report_to_folder();
            }
        }
        Outcome::Done
    }

    fn command_in_folder(&mut self, command: Command) {
        let Some(folder) = &mut self.folder else { return };
        let row = folder.rows.get(folder.cursor).cloned();
        let is_set =
            row.as_ref().is_some_and(|row| row.file.is_none() && folder.files(row.place).len() > 1);
        let is_unfolded = row.as_ref().is_some_and(|row| folder.is_unfolded(row.place));
        let checkpoint = row
            .as_ref()
            .zip(folder.contents())
            .map(|(row, contents)| contents.checkpoint(row.place));
        let path = row.and_then(|row| row.file).or(checkpoint.map(|checkpoint| match command {
            Command::Copy => checkpoint.path.clone(),
            _ => checkpoint.first().path.clone(),
        }));
        match (command, path) {
            (Command::Focus(_), _) => folder.is_in_trend ^= true,
            (Command::Trend, _) if folder.tracing.stop() => {}
            (Command::Trend, _) => folder.tracing.ask_for(),
            (Command::Move(way), _) if folder.is_in_trend => {
                panes::folder::step(folder, way, self.screen)
            }
            (Command::Enter, _) if folder.is_in_trend => match folder.departure() {
                Some((path, arrival)) => self.open_at(path, Some(arrival)),
                None => self.message = Message::plain("Enter works on a departure"),
            },
            (Command::Enter, _) if is_set => folder.unfold(!is_unfolded),
            (Command::Move(Move::Right), _) if is_set => folder.unfold(true),
            (Command::Move(Move::Left), _) if is_unfolded => folder.unfold(false),
            (Command::Enter | Command::Move(Move::Right), Some(path)) => self.open(path),
            (Command::Move(way), _) => panes::folder::step(folder, way, self.screen),
            (Command::DeepCheck, _) if folder.stop() => {
                self.message = Message::plain("the deep check was cancelled")
            }
            (Command::DeepCheck, _) => folder.check_deeply(&self.options, &self.background),
            (Command::Reload, _) => {
                *folder = Folder::new(&folder.start, &self.options, &self.workers)
            }
            (Command::Copy, Some(path)) => self.copy(&path.to_string_lossy()),
            (Command::Escape | Command::Folder, _) => self.in_folder = self.file.is_none(),
            _ => self.message = Message::plain("that key works in a file; Enter opens one"),
        }
    }

    pub fn copy(&mut self, text: &str) {
        let text = dumpview_formats::text::printable(text).into_owned();
        (self.message, self.copied) = (Message::plain(format!("copied: {text}")), Some(text));
    }
}
