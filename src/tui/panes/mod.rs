//! The panes, one to a file. None of them knows a format.

mod arrays;
mod blocks;
mod card;
mod details;
mod dialogs;
mod findings;
pub mod folder;
mod footer;
mod header;
mod hex;
mod histogram;
mod loads;
mod map;
mod plot;
mod rescue;
mod space;
mod strip;
mod tree;
mod trend;
mod values;
mod viewport;
mod words;

pub use dialogs::{help_overflow, rescue_overflow};
pub use findings::rows_needed as findings_rows;
pub use header::{draw as draw_header, view_at};
pub use strip::Strip;
pub use words::{brief, index_text, summary_of};

use crate::app::App;
use crate::areas::PaneId;
use crate::canvas::Canvas;
use crate::command::{Command, Outcome};
use crate::shared::Shared;

/// The size of a pane below its title.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub width: usize,
    pub height: usize,
}

pub trait Pane {
    fn title(&self, shared: &Shared) -> String;

    /// Follows the selection, takes in answers, and asks workers for what it needs to be drawn.
    /// It is called before every command and every frame while the pane is visible.
    fn refresh(&mut self, shared: &mut Shared, room: Room);

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome;

    fn draw(&self, shared: &Shared, canvas: &mut Canvas);
}

/// The panes of an open file, in the order of [`PaneId`].
pub struct Panes([Box<dyn Pane>; 11]);

impl Panes {
    pub fn new() -> Self {
        Panes([
            Box::<findings::Findings>::default(),
            Box::<tree::Tree>::default(),
            Box::<details::Details>::default(),
            Box::<hex::Hex>::default(),
            Box::<map::Map>::default(),
            Box::<space::Space>::default(),
            Box::<blocks::Blocks>::default(),
            Box::<values::Values>::default(),
            Box::<plot::Plot>::default(),
            Box::<arrays::Arrays>::default(),
            Box::<card::Card>::default(),
        ])
    }
    pub fn get(&self, id: PaneId) -> &dyn Pane {
        &*self.0[id as usize]
    }

    pub fn get_mut(&mut self, id: PaneId) -> &mut dyn Pane {
        &mut *self.0[id as usize]
    }
}

pub fn draw_screen(app: &App, canvas: &mut Canvas) {
    match (app.shown_file(), &app.folder) {
        (Some(file), _) => file.draw(canvas),
        (None, Some(listed)) => folder::draw(listed, app.screen, canvas),
        (None, None) => {}
    }
    if canvas.height() > 1 {
        footer::draw(app, canvas);
    }
    dialogs::draw(app, canvas);
}
