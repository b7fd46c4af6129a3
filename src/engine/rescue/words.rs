//! The outcome of a rescue as the command line and the inspector tell it.

use dumpview_formats::rescue::{Account, Loss};
use dumpview_formats::text;

use super::{Fitness, Rescued, RescuedSet};
use crate::Verdict;

const SHOWN_BOXES: usize = 6;

/// The verdict whose colour a result has, what the result is good for, and why.
pub type Outlook = (Verdict, &'static str, &'static str);

/// The parts of an account: a label, the verdict whose colour it has, and the entries.
pub fn sections(account: &Account) -> [(&'static str, Verdict, Vec<String>); 4] {
    [
        ("restored", Verdict::Ok, account.restored.clone()),
        ("inferred", Verdict::Suspect, account.inferred.clone()),
        ("lost", Verdict::Damaged, account.lost.iter().map(loss_text).collect()),
        ("in doubt", Verdict::Inconclusive, account.doubts.clone()),
    ]
}

impl Rescued {
    /// What to tell of the result.
    pub fn outlook(&self) -> Outlook {
        outlook(self.fitness(), self.account.is_lossless(), !self.account.lost.is_empty())
    }
}

impl RescuedSet {
    /// What to tell of the result.
    pub fn outlook(&self) -> Outlook {
        outlook(self.fitness(), self.is_lossless(), self.has_losses())
    }
}

fn outlook(fitness: Fitness, is_lossless: bool, has_losses: bool) -> Outlook {
    match fitness {
        Fitness::Restart => (Verdict::Ok, "fit for a restart", "nothing was lost"),
        Fitness::Unknown => (
            Verdict::Inconclusive,
            "of unknown fitness",
            "nothing is known to be lost, but its check is not `ok`",
        ),
        Fitness::Analysis => (
            Verdict::Suspect,
            "for analysis only",
            match (is_lossless, has_losses) {
                (true, _) => "nothing was lost, but it is no restart file",
                (_, false) => "data may have been lost, and a mark in it says so",
                (_, true) => "data was lost, and a mark in it says so",
            },
        ),
    }
}

fn loss_text(loss: &Loss) -> String {
    match loss.boxes.is_empty() {
        true => loss.what.clone(),
        false => format!("{}, at {}", loss.what, text::some_of(&loss.boxes, SHOWN_BOXES)),
    }
}
