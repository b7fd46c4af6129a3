//! The one table of keys, from which come their commands, the hints and the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use dumpview_engine::picture::Sought;

use crate::areas::{PaneId, View};
use crate::command::{Command, Command as C, Move, Way};
use crate::jumps::Jump;
use KeyCode::Char;
use PaneId as P;

/// Some keys that belong together.
pub struct Binding {
    /// The keys as the help shows them.
    pub label: &'static str,
    /// A word or two for the bottom line; empty to leave it out there.
    pub hint: &'static str,
    /// A line for the help.
    pub help: &'static str,
    /// Where they work; empty means everywhere.
    pub panes: &'static [PaneId],
    keys: &'static [(KeyCode, Command)],
}

macro_rules! bindings {
    ($([$($pane:expr),*] $label:literal $hint:literal $help:literal {$($key:expr => $command:expr),*})*) => {
        &[$(Binding {
            label: $label, hint: $hint, help: $help, panes: &[$($pane),*], keys: &[$(($key, $command)),*],
        }),*]
    };
}

/// In the order of the hints: those that do not fit are left off the end.
pub static BINDINGS: &[Binding] = bindings! {
    [P::Findings] "Enter" "its bytes" "show the bytes of the finding" {}
    [P::Findings] "← →" "" "step through the places of the finding" {}
    [P::Tree] "← →" "fold" "close or open the branch" {}
    [P::Tree] "Enter" "open" "open the branch, or show the values of the array" {}
    [P::Details] "Enter" "go there" "select what the row of the table stands for" {}
    [P::Hex] "v" "select" "start or end a selection of bytes" {Char('v') => C::Mark}
    [P::Hex] "Enter" "value" "show the byte's element among the values" {}
    [P::Folder] "Enter" "open" "open the file, or show the files of a checkpoint" {}
    [P::Trend] "Enter" "go there" "open the checkpoint at the place of the departure" {}
    [P::Folder, P::Trend] "t" "" "start or stop working out the trend" {Char('t') => C::Trend}
    [P::Map] "Enter" "select" "select what lies under the cursor" {}
    [P::Values] "Enter" "bytes" "show the bytes of the value" {}
    [P::Space, P::Plot] "< >" "depth" "step through the depth"
        {Char('<') => C::Depth(Way::Back), Char('>') => C::Depth(Way::On)}
    [P::Hex, P::Map] "< >" "" "the previous or next file of a checkpoint that is a folder"
        {Char('<') => C::Depth(Way::Back), Char('>') => C::Depth(Way::On)}
    [P::Space, P::Plot] "p" "plane" "turn to the next plane" {Char('p') => C::Plane}
    [P::Map, P::Space] "m" "colour" "colour by something else" {Char('m') => C::Colouring}
    [P::Plot] "m" "largest" "show the mean or the largest magnitude in each pixel" {Char('m') => C::Colouring}
    [P::Plot] "L" "log" "switch between a linear and a logarithmic scale" {Char('L') => C::Logarithm}
    [P::Plot] "x" "component" "show the next component" {Char('x') => C::Component}
    [P::Plot] "i" "" "switch a mesh or a distribution between slice and projection" {Char('i') => C::Projection}
    [P::Map, P::Space, P::Plot] "+ -" "zoom" "zoom in or out"
        {Char('+') => C::Zoom(Way::On), Char('=') => C::Zoom(Way::On), Char('-') => C::Zoom(Way::Back)}
    [P::Blocks] "← →" "column" "choose a column" {}
    [P::Blocks] "s" "sort" "sort by the column; again to reverse" {Char('s') => C::Sort}
    [P::Space, P::Blocks] "P" "plan" "lay a reading plan over the blocks" {Char('P') => C::Plan}
    [P::Arrays] "Enter" "choose" "go back to the view" {}
    [P::Space, P::Blocks, P::Plot] "Enter" "values" "show the values there" {}
    [P::Values, P::Plot, P::Card] "v" "" "plot the cell's velocity distribution; again: the next, or back"
        {Char('v') => C::Jump(Jump::Velocities)}
    [P::Card] "Enter" "choose" "show that field in the view" {}
    [] "↑↓←→ hjkl" "" "move" {
        KeyCode::Up => C::Move(Move::Up), Char('k') => C::Move(Move::Up),
        KeyCode::Down => C::Move(Move::Down), Char('j') => C::Move(Move::Down),
        KeyCode::Left => C::Move(Move::Left), Char('h') => C::Move(Move::Left),
        KeyCode::Right => C::Move(Move::Right), Char('l') => C::Move(Move::Right),
        KeyCode::Enter => C::Enter}
    [] "PgUp PgDn" "" "by a page" {
        KeyCode::PageUp => C::Move(Move::PageUp), KeyCode::PageDown => C::Move(Move::PageDown),
        Char(' ') => C::Move(Move::PageDown)}
    [] "g G" "" "to the start, the end" {
        Char('g') => C::Move(Move::First), KeyCode::Home => C::Move(Move::First),
        Char('G') => C::Move(Move::Last), KeyCode::End => C::Move(Move::Last)}
    [] "1-7" "" "choose a view" {
        Char('1') => C::Show(View::Findings), Char('2') => C::Show(View::Structure),
        Char('3') => C::Show(View::Map), Char('4') => C::Show(View::Space),
        Char('5') => C::Show(View::Blocks), Char('6') => C::Show(View::Values),
        Char('7') => C::Show(View::Plot)}
    [] "Tab" "pane" "next pane" {KeyCode::Tab => C::Focus(Way::On), KeyCode::BackTab => C::Focus(Way::Back)}
    [] "a" "all fields" "all fields: on, off" {Char('a') => C::Card}
    [] "n" "NaN" "next NaN or infinity" {Char('n') => C::Jump(Jump::Next(Sought::NotFinite))}
    [] "{ }" "min max" "least, greatest value" {Char('{') => C::Jump(Jump::Least), Char('}') => C::Jump(Jump::Greatest)}
    [] "z" "zeros" "next run of zeros" {Char('z') => C::Jump(Jump::Next(Sought::Zeros))}
    [] ", ." "array" "previous, next array" {Char(',') => C::Array(Way::Back), Char('.') => C::Array(Way::On)}
    [] "[ ]" "finding" "previous, next finding" {Char('[') => C::Finding(Way::Back), Char(']') => C::Finding(Way::On)}
    [] "c" "deep check" "deep check: start, cancel" {Char('c') => C::DeepCheck}
    [] "R" "rescue" "what a rescue would save" {Char('R') => C::Rescue}
    [] "/" "search" "search by name" {Char('/') => C::Search}
    [] ":" "go to" "go to offset, index or id" {Char(':') => C::GoTo}
    [] "e" "extract" "extract the selection" {Char('e') => C::Extract}
    [] "y" "copy" "copy path, offset, command" {Char('y') => C::Copy}
    [] "r" "reload" "read the file again" {Char('r') => C::Reload}
    [] "( )" "" "previous, next time step" {Char('(') => C::Checkpoint(Way::Back), Char(')') => C::Checkpoint(Way::On)}
    [] "f" "folder" "list the folder" {Char('f') => C::Folder, KeyCode::Backspace => C::Folder}
    [] "M" "" "mouse on, off" {Char('M') => C::Mouse}
    [] "Esc" "" "stop, or go back" {KeyCode::Esc => C::Escape}
    [] "?" "" "this help" {Char('?') => C::Help, KeyCode::F(1) => C::Help}
    [] "q" "" "quit" {Char('q') => C::Quit}
};

impl Binding {
    /// The command of its first key, if it has keys of its own.
    pub fn command(&self) -> Option<Command> {
        self.keys.first().map(|&(_, command)| command)
    }
}

/// What a key means in a pane.
pub fn command(key: KeyEvent, pane: PaneId) -> Option<Command> {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return match key.code {
            Char('f' | 'd') => Some(C::Move(Move::PageDown)),
            Char('b' | 'u') => Some(C::Move(Move::PageUp)),
            _ => None,
        };
    }
    let active = BINDINGS.iter().filter(|b| b.panes.is_empty() || b.panes.contains(&pane));
    let mut keys = active.flat_map(|binding| binding.keys);
    keys.find(|(code, _)| *code == key.code).map(|&(_, command)| command)
}
