//! The line that the user types into, and making sense of what is typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use dumpview_formats::{Dims, Layout};

use crate::command::Move;
use crate::extract::Extractable;
use crate::search::{self, Entry};
use crate::shared::Shared;
use crate::worker::Slot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Search,
    GoTo,
    Plan,
    Extract(Extractable),
}

impl Purpose {
    /// The words before what is typed, and an example to show while nothing is.
    pub fn wording(self, layout: &Layout) -> (String, &'static str) {
        match self {
            Purpose::Search => ("search".into(), "any letters of a name, in order"),
            Purpose::GoTo => {
                ("go to".into(), "4096, 0x1000, 1.5G, 50%, +512, or an index as [140, 1]")
            }
            Purpose::Plan => {
                ("readers and strategy".into(), "16, or 16 round-robin; nothing for no plan")
            }
            Purpose::Extract(extractable) => {
                (format!("write {} to", extractable.describe(layout)), "a file name")
            }
        }
    }
}

pub struct Prompt {
    pub purpose: Purpose,
    pub typed: String,
    pub matches: Slot<String, Vec<Entry>>,
    pub chosen: usize,
    /// Whether the text is still the suggested one, which typing replaces.
    suggested: bool,
}

impl Prompt {
    pub fn new(purpose: Purpose, typed: String) -> Self {
        Prompt { purpose, typed, matches: Slot::default(), chosen: 0, suggested: true }
    }

    pub fn refresh(&mut self, shared: &Shared) {
        let document = shared.document.clone();
        let find = move |typed: String, control: &_| search::matches(&document, &typed, control);
        if self.purpose == Purpose::Search
            && self.matches.want(&shared.workers, self.typed.clone(), find)
        {
            self.chosen = 0;
        }
    }

    pub fn edit(&mut self, key: KeyEvent) {
        let count = self.matches.latest().map_or(0, Vec::len);
        let suggested = std::mem::take(&mut self.suggested);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('u' | 'w'), true) => self.typed.clear(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(self.typed.pop()),
            (KeyCode::Char(character), false) if suggested => self.typed = character.into(),
            (KeyCode::Char(character), false) => self.typed.push(character),
            (KeyCode::Down | KeyCode::Tab, _) => {
                self.chosen = Move::Down.in_list(self.chosen, count, 1)
            }
            (KeyCode::Up | KeyCode::BackTab, _) => {
                self.chosen = Move::Up.in_list(self.chosen, count, 1)
            }
            _ => {}
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Destination {
    Offset(u64),
    Index(Dims),
}

/// Reads what was typed after `:`, given the cursor and the size of the file.
pub fn destination(typed: &str, cursor: u64, size: u64) -> Option<Destination> {
    if let Some(index) = typed.strip_prefix('[') {
        let numbers = index.trim_end_matches(']').split(',').map(|at| at.trim().parse().ok());
        return numbers.collect::<Option<_>>().map(Destination::Index);
    }
    let offset = match typed.split_at_checked(1)? {
        ("+", rest) => cursor.saturating_add(amount(rest, size)?),
        ("-", rest) => cursor.saturating_sub(amount(rest, size)?),
        _ => amount(typed, size)?,
    };
    Some(Destination::Offset(offset))
}

fn amount(typed: &str, size: u64) -> Option<u64> {
    let typed = typed.replace([',', '_', ' '], "").to_lowercase();
    if let Some(digits) = typed.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let number = typed.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = match typed[number.len()..].trim_end_matches('b').trim_end_matches('i') {
        "" => return number.parse().ok(),
        "%" => size.saturating_sub(1) as f64 / 100.0,
        prefix => {
            1024f64.powi(1 + ["k", "m", "g", "t", "p"].iter().position(|p| *p == prefix)? as i32)
        }
    };
    number.parse::<f64>().ok().filter(|&number| number >= 0.0).map(|number| (number * unit) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_are_read_as_findings_and_people_write_them() {
        let offsets = [
            ("8,589,934,593", 8_589_934_593),
            ("0x1B", 27),
            ("1.5 KiB", 1536),
            ("2g", 2 << 30),
            ("100%", 1000),
            ("+16", 116),
            ("-1k", 0),
        ];
        for (typed, offset) in offsets {
            assert_eq!(destination(typed, 100, 1001), Some(Destination::Offset(offset)), "{typed}");
        }
        assert_eq!(destination("[140, 1]", 0, 0), Some(Destination::Index([140, 1][..].into())));
        for typed in ["", "é", "12 miles", "0x", "1.5", "[a]", "--1k"] {
            assert_eq!(destination(typed, 0, 0), None, "{typed}");
        }
    }
}
