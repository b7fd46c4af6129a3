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
    Rescue,
}

impl Purpose {
    /// The words before what is typed, and an example to show while nothing is.
    pub fn wording(self, layout: &Layout) -> (String, &'static str) {
        match self {
            Purpose::Search => ("search".into(), "any letters of a name, in order"),
            Purpose::GoTo => {
                ("go to".into(), "4096, 0x1000, 1.5G, 50%, +512, an index [140, 1], or an id #57")
            }
            Purpose::Plan => {
                ("readers and strategy".into(), "16, or 16 round-robin; nothing for no plan")
            }
            Purpose::Extract(extractable) => {
                (format!("write {} to", extractable.describe(layout)), "a file name")
            }
            Purpose::Rescue => ("write the rescued file to".into(), "a file name"),
        }
    }
}

pub struct Prompt {
    pub purpose: Purpose,
    pub typed: String,
    /// For what is typed, and whether the nodes were indexed by then.
    pub matches: Slot<(String, bool), Vec<Entry>>,
    indexing: Slot<(), ()>,
    pub chosen: usize,
    /// Whether the text is still the suggested one, which typing replaces.
    suggested: bool,
}

impl Prompt {
    pub fn new(purpose: Purpose, typed: String) -> Self {
        Prompt {
            purpose,
            typed,
            matches: Slot::default(),
            indexing: Slot::default(),
            chosen: 0,
            suggested: true,
        }
    }

    pub fn refresh(&mut self, shared: &Shared) {
        if self.purpose != Purpose::Search {
            return;
        }
        let document = shared.document.clone();
        let is_indexed = document.searched_nodes.get().is_some();
        if !is_indexed {
            self.indexing.want(&shared.workers, (), move |(), control| {
                search::index_nodes(&document, control)
            });
        }
        let document = shared.document.clone();
        let find = move |(typed, _): (String, bool), control: &_| {
            search::matches(&document, &typed, control)
        };
        if self.matches.want(&shared.workers, (self.typed.clone(), is_indexed), find) {
            self.chosen = 0;
        }
    }

    /// Whether the matches have yet to take in all that was typed, or all nodes.
    pub fn is_searching(&self) -> bool {
        let has_nodes = self.matches.answered().is_some_and(|((_, is_indexed), _)| *is_indexed);
        self.purpose == Purpose::Search && (self.matches.fresh().is_none() || !has_nodes)
    }

    /// Whether the chosen match is what it will be once the search has ended.
    pub fn is_decided(&self) -> bool {
        let chosen = self.matches.fresh().and_then(|all| all.get(self.chosen));
        !self.is_searching() || chosen.is_some_and(|entry| entry.is_unbeatable(&self.typed))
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
    /// A CellID or a particle's id.
    Id(u64),
}

/// Reads what was typed after `:`, given the cursor and the size of the file.
pub fn destination(typed: &str, cursor: u64, size: u64) -> Option<Destination> {
    if let Some(index) = typed.strip_prefix('[') {
        let numbers = index.trim_end_matches(']').split(',').map(|at| at.trim().parse().ok());
        return numbers.collect::<Option<_>>().map(Destination::Index);
    }
    if let Some(id) = id_in(typed) {
        return Some(Destination::Id(id));
    }
    let offset = match typed.split_at_checked(1)? {
        ("+", rest) => cursor.saturating_add(amount(rest, size)?),
        ("-", rest) => cursor.saturating_sub(amount(rest, size)?),
        _ => amount(typed, size)?,
    };
    Some(Destination::Offset(offset))
}

/// The number in `#57`, `id 57`, `CellID=57`, `cell 57` or `particle 57`.
fn id_in(typed: &str) -> Option<u64> {
    let (word, digits) = typed.split_at(typed.find(|c: char| c.is_ascii_digit())?);
    let word = word.to_lowercase();
    let name = word.trim_end_matches([' ', '=', ':', '#']);
    let is_id = ["cell", "particle"].contains(&name)
        || name.ends_with("id")
        || name.ends_with("ids")
        || word.trim() == "#";
    digits.replace([',', '_'], "").parse().ok().filter(|_| is_id)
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
        for typed in ["#1,057", "id 1057", "CellID=1057", "cell #1057", "part_id 1057"] {
            assert_eq!(destination(typed, 0, 0), Some(Destination::Id(1057)), "{typed}");
        }
        for typed in ["", "#", "#1k", "row 3", "é", "12 miles", "0x", "1.5", "[a]", "--1k"] {
            assert_eq!(destination(typed, 0, 0), None, "{typed}");
        }
    }
}
