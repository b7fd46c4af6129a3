//! What lies over the view and takes the keys, and what comes of answering it.

use crossterm::event::{KeyCode, KeyEvent};
use dumpview_formats::{ByteRange, Layout};

use crate::app::App;
use crate::areas::{PaneId, View};
use crate::command::{Command, Outcome};
use crate::extract::Extractable;
use crate::file::File;
use crate::jumps::Jump;
use crate::prompt::{self, Destination, Prompt, Purpose};
use crate::rescue::Rescue;
use crate::search::Target;
use crate::selection::Subject;
use crate::shared::Message;
use crate::{copy, keys, panes};

pub enum Dialog {
    /// The help, scrolled by so many lines.
    Help(usize),
    Copy,
    Prompt(Box<Prompt>),
    Rescue(Box<Rescue>),
}

impl Dialog {
    /// The dialog of a command; none yet if the tree is still looking for the selection.
    pub fn opened_by(command: Command, file: &File) -> Result<Option<Self>, &'static str> {
        let shared = &file.shared;
        let (purpose, typed) = match command {
            Command::Search => (Purpose::Search, String::new()),
            Command::GoTo => (Purpose::GoTo, String::new()),
            Command::Plan => (Purpose::Plan, String::new()),
            _ if shared.settings.view == View::Structure && shared.node_is_behind() => {
                return Ok(None);
            }
            Command::Extract if file.jobs.is_extracting() => {
                return Err("an extraction is under way");
            }
            Command::Extract => {
                let extractable = Extractable::offered(shared)?;
                (Purpose::Extract(extractable), extractable.file_name(shared.layout()))
            }
            _ => return Ok(Some(Dialog::Copy)),
        };
        Ok(Some(Dialog::Prompt(Prompt::new(purpose, typed).into())))
    }
}

impl App {
    /// A key in a dialog, which closes unless it is put back.
    pub fn answer(&mut self, dialog: Dialog, key: KeyEvent) -> Outcome {
        match (dialog, key.code) {
            (Dialog::Rescue(rescue), _) => self.answer_rescue(rescue, key),
            (_, KeyCode::Esc) => {}
            (Dialog::Help(top), _) => {
                if let Some(Command::Move(way)) = keys::command(key, self.focus()) {
                    let positions = panes::help_overflow(self.focus(), self.screen) + 1;
                    self.dialog = Some(Dialog::Help(way.in_list(top, positions, 10)));
                }
            }
            (Dialog::Copy, code) => {
                let mut choices = self.file.iter().flat_map(|file| copy::choices(&file.shared));
                if let Some((.., text)) = choices.find(|(key, ..)| code == KeyCode::Char(*key)) {
                    self.copy(&text);
                }
            }
            (Dialog::Prompt(prompt), code @ (KeyCode::Enter | KeyCode::Down | KeyCode::Tab))
                if prompt.is_searching() && (code != KeyCode::Enter || !prompt.is_decided()) =>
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

    fn answer_rescue(&mut self, mut rescue: Box<Rescue>, key: KeyEvent) {
        match (rescue.naming.take(), key.code, keys::command(key, self.focus())) {
            (Some(prompt), KeyCode::Enter, _) if !prompt.typed.trim().is_empty() => {
                rescue.write(prompt.typed.trim().into(), &self.options, &self.writers)
            }
            (Some(_), KeyCode::Enter | KeyCode::Esc, _) => {}
            (Some(prompt), ..) => rescue.naming.insert(prompt).edit(key),
            (None, KeyCode::Esc | KeyCode::Char('q'), _) => return,
            (None, KeyCode::Char('w'), _) => rescue.ask_for_name(),
            (None, _, Some(Command::Move(way))) => {
                rescue.top = way.in_list(rescue.top, panes::rescue_overflow(&rescue, self) + 1, 10)
            }
            _ => {}
        }
        self.dialog = Some(Dialog::Rescue(rescue));
    }

    fn submit(&mut self, prompt: &Prompt) -> Result<(), String> {
        let (Some(file), typed) = (&mut self.file, prompt.typed.trim()) else { return Ok(()) };
        match prompt.purpose {
            Purpose::Search => {
                let chosen = prompt.matches.latest().and_then(|all| all.get(prompt.chosen));
                show(file, &chosen.ok_or(format!("nothing matches `{typed}`"))?.target);
            }
            Purpose::Plan if typed.is_empty() => file.shared.settings.plan = None,
            Purpose::Plan => {
                let settings = &mut file.shared.settings;
                (settings.plan, settings.space_colouring) = (Some(typed.parse()?), 0);
            }
            _ if typed.is_empty() => {}
            Purpose::GoTo => go_to(file, typed)?,
            Purpose::Extract(extractable) => {
                file.jobs.extract(extractable, typed.into(), &file.shared, &self.writers)
            }
            Purpose::Rescue => {}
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
    if matches!(target, Target::Node(_)) || !shared.settings.view.shows_an_array() {
        shared.show(View::Structure, PaneId::Tree);
    }
}

/// The file of a folder that `data.1:4096` or `data.1` names, and the place in it.
fn file_named<'a>(layout: &Layout, typed: &'a str) -> Option<(ByteRange, &'a str)> {
    let (name, place) = typed.split_once([':', ' ']).unwrap_or((typed, "0"));
    let number = (layout.source.folder_rules()?.number_of)(name)?;
    Some((layout.file_at(ByteRange::default().in_file(number).start), place.trim()))
}

fn go_to(file: &mut File, typed: &str) -> Result<(), String> {
    let shared = &mut file.shared;
    let (within, place) = file_named(shared.layout(), typed).unwrap_or((shared.file(), typed));
    let extent = within.len();
    match prompt::destination(place, shared.selection.cursor.saturating_sub(within.start), extent) {
        Some(Destination::Offset(offset)) if offset < extent => {
            shared.select(|selection, layout| selection.point_at(layout, within.start + offset));
            if shared.settings.view != View::Map {
                shared.show(View::Structure, PaneId::Hex);
            }
        }
        Some(Destination::Offset(_)) => {
            let size = dumpview_formats::text::counted(extent, "byte");
            return Err(format!("{typed} is past the end: the file has {size}"));
        }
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
        Some(Destination::Id(id)) => file.jobs.jump(Jump::Id(id), shared),
        None => {
            return Err(format!(
                "`{typed}` is no offset, no index such as [140, 1], and no id such as #57"
            ));
        }
    }
    Ok(())
}
