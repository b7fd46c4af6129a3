//! What the user can ask for.

use crate::areas::View;
use crate::jumps::Jump;

/// A movement of the cursor of a pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
}

impl Move {
    /// Where it leads in a list of `len` rows, of which a page shows `page`.
    pub fn in_list(self, at: usize, len: usize, page: usize) -> usize {
        let to = match self {
            Move::Up => at.saturating_sub(1),
            Move::Down => at.saturating_add(1),
            Move::PageUp => at.saturating_sub(page.max(1)),
            Move::PageDown => at.saturating_add(page.max(1)),
            Move::First => 0,
            Move::Last => len,
            Move::Left | Move::Right => at,
        };
        to.min(len.saturating_sub(1))
    }

    /// Where it leads among `len` cells that are laid out in lines of `width`.
    pub fn in_grid(self, at: u64, len: u64, width: u64, page: u64) -> u64 {
        let (last, page) = (len.saturating_sub(1), width * page.max(1));
        let to = match self {
            Move::Left => at.saturating_sub(1),
            Move::Right => at.saturating_add(1),
            Move::Up => at.checked_sub(width).unwrap_or(at),
            Move::Down => at.saturating_add(width),
            Move::PageUp => at.checked_sub(page).unwrap_or(at % width.max(1)),
            Move::PageDown => at.saturating_add(page),
            Move::First => 0,
            Move::Last => last,
        };
        to.min(last)
    }

    /// Its step across and down a picture.
    pub fn in_picture(self) -> (isize, isize) {
        match self {
            Move::Left | Move::First => (-1, 0),
            Move::Right | Move::Last => (1, 0),
            Move::Up | Move::PageUp => (0, -1),
            Move::Down | Move::PageDown => (0, 1),
        }
    }
}

/// Backwards or forwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Back,
    On,
}

impl Way {
    /// The neighbour of `at` in a ring of `len`.
    pub fn around(self, at: usize, len: usize) -> usize {
        let len = len.max(1);
        (at + if self == Way::On { 1 } else { len - 1 }) % len
    }
}

/// A place within a pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub column: usize,
    pub row: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Move(Move),
    Enter,
    Click(Spot),
    Drag(Spot),
    Escape,
    Show(View),
    Focus(Way),
    Finding(Way),
    Array(Way),
    Checkpoint(Way),
    Extract,
    Folder,
    Search,
    GoTo,
    Jump(Jump),
    Card,
    Rescue,
    Trend,
    DeepCheck,
    Copy,
    Reload,
    Mark,
    Colouring,
    Zoom(Way),
    Plane,
    Depth(Way),
    Plan,
    Sort,
    Logarithm,
    Projection,
    Component,
    Mouse,
    Help,
    Quit,
}

/// What became of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It needs an answer that a worker has yet to give. It is tried again then, and the keys
    /// behind it wait, so typing ahead does the same on a slow disk as on a fast one.
    Wait,
}
