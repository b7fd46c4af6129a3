//! The account of a rescue, as lines of the panel that lies over the view.

use dumpview_engine::shell;
use ratatui::text::Line;

use super::words;
use crate::canvas::{labelled, wrapped};
use crate::rescue::Rescue;
use crate::theme::{ACCENT, BAD, BOLD, GOOD, PLAIN, Theme};

const INDENT: usize = 10;

pub fn title(rescue: &Rescue) -> String {
    match (&rescue.output, &rescue.outcome) {
        (None, _) => "Rescue: a dry run, which writes nothing".into(),
        (Some(path), None) => format!("Rescue: writing {}", shell::path_word(path)),
        (Some(path), Some(Ok(_))) => format!("Rescue: wrote {}", shell::path_word(path)),
        (Some(_), Some(Err(_))) => "Rescue: nothing was written".into(),
    }
}

pub fn lines(rescue: &Rescue, theme: Theme, width: usize) -> Vec<Line<'static>> {
    let account = match &rescue.outcome {
        None => return wrapped(&words::reading(rescue.running()), width, ACCENT),
        Some(Err(error)) => return wrapped(error, width, BAD),
        Some(Ok(account)) => account,
    };
    let mut lines = Vec::new();
    if let Some((headline, verdict)) = &account.headline {
        let is_good = *verdict == dumpview_engine::Verdict::Ok && rescue.beyond.is_empty();
        lines.extend(wrapped(
            headline,
            width,
            if is_good && theme.has_colour() { GOOD } else { BOLD },
        ));
    }
    for fault in &rescue.beyond {
        lines.extend(wrapped(
            &format!("That is this file alone. Its checkpoint still fails: {fault}"),
            width,
            BAD,
        ));
    }
    for (label, words) in &account.entries {
        lines.extend(if label.is_empty() {
            wrapped(words, width, PLAIN)
        } else {
            labelled(label, words, INDENT, width)
        });
    }
    lines
}
