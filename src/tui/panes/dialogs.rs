//! What lies over the view: the help, the matches of a search, the things to copy.

use ratatui::layout::Size;
use ratatui::text::{Line, Span};

use super::rescue;
use crate::app::App;
use crate::areas::{self, PaneId};
use crate::canvas::{Canvas, labelled, rect, scrolled, tail, width_of};
use crate::copy;
use crate::dialog::Dialog;
use crate::keys::{BINDINGS, Binding};
use crate::prompt::{Prompt, Purpose};
use crate::rescue::Rescue;
use crate::shared::Shared;
use crate::theme::{ACCENT, BOLD, DIM, PLAIN};

const HELP_COLUMN: usize = 39;
const KEYS_COLUMN: usize = 11;

pub fn draw(app: &App, screen: &mut Canvas) {
    match (&app.dialog, &app.file) {
        (Some(Dialog::Help(top)), _) => {
            let more = *top < help_overflow(app.focus(), app.screen);
            let title = if more { "Keys (↓ for more)" } else { "Keys" };
            let mut canvas = panel(screen, title, usize::MAX);
            canvas.lines(0, help(app.focus(), canvas.width()).iter().skip(*top));
        }
        (Some(Dialog::Rescue(under_way)), _) => {
            let more = if under_way.top < rescue_overflow(under_way, app) {
                " (↓ for more)"
            } else {
                ""
            };
            let lines = rescue::lines(under_way, screen.theme, screen.width().saturating_sub(2));
            panel(screen, &(rescue::title(under_way) + more), lines.len())
                .lines(0, lines.iter().skip(under_way.top));
        }
        (Some(Dialog::Copy), Some(file)) => draw_copy(&file.shared, screen),
        (Some(Dialog::Prompt(prompt)), _) if prompt.purpose == Purpose::Search => {
            draw_matches(prompt, screen)
        }
        _ => {}
    }
}

/// Clears so many rows above the bottom line, under a title. The verdict stays in sight.
fn panel<'c>(screen: &'c mut Canvas, title: &str, rows: usize) -> Canvas<'c> {
    let rows = rows.min(screen.height().saturating_sub(3));
    let top = screen.height().saturating_sub(rows + 2);
    let mut whole = screen.part(rect(0, top, screen.width(), rows + 1));
    whole.clear();
    whole.rule(0, title, ACCENT);
    screen.part(rect(1, top + 1, screen.width(), rows))
}

fn help(pane: PaneId, width: usize) -> Vec<Line<'static>> {
    let entry = |binding: &Binding| {
        let keys = Span::styled(format!("{:KEYS_COLUMN$}", binding.label), ACCENT);
        [keys, format!("{:1$}", binding.help, HELP_COLUMN - KEYS_COLUMN).into()]
    };
    let own = BINDINGS.iter().filter(|binding| binding.panes.contains(&pane));
    let general: Vec<_> = BINDINGS.iter().filter(|binding| binding.panes.is_empty()).collect();
    let rows = general.len().div_ceil((width / HELP_COLUMN).clamp(1, 2));
    let row =
        |row| general.iter().skip(row).step_by(rows).flat_map(|binding| entry(binding)).collect();
    let mut lines = vec![Line::from(Span::styled("In this pane", BOLD))];
    lines.extend(own.map(|binding| Line::from_iter(entry(binding))));
    lines.extend([Line::default(), Span::styled("Everywhere", BOLD).into()]);
    lines.extend((0..rows).map(row));
    lines
}

/// How many lines of the help do not fit.
pub fn help_overflow(pane: PaneId, screen: Size) -> usize {
    let rows = usize::from(areas::body(screen).height) + 1;
    help(pane, usize::from(screen.width).saturating_sub(1)).len().saturating_sub(rows)
}

/// How many lines of the account of a rescue do not fit.
pub fn rescue_overflow(rescue: &Rescue, app: &App) -> usize {
    let lines =
        rescue::lines(rescue, app.options.theme, usize::from(app.screen.width).saturating_sub(2));
    lines.len().saturating_sub(usize::from(areas::body(app.screen).height) + 1)
}

fn draw_copy(shared: &Shared, screen: &mut Canvas) {
    let mut lines = Vec::new();
    for (key, what, text) in copy::choices(shared) {
        let own = labelled(what, &text, 9, screen.width().saturating_sub(4));
        for (number, mut line) in own.into_iter().enumerate() {
            line.spans.insert(
                0,
                Span::styled(format!("{}  ", if number == 0 { key } else { ' ' }), ACCENT),
            );
            lines.push(line);
        }
    }
    panel(screen, "Copy", lines.len()).lines(0, &lines);
}

fn draw_matches(prompt: &Prompt, screen: &mut Canvas) {
    let matches = prompt.matches.latest().map_or(&[][..], Vec::as_slice);
    let title = match matches {
        _ if prompt.is_searching() => "Searching…",
        [] => "Nothing matches",
        _ => "Matches: ↑ ↓ choose, Enter goes there",
    };
    let rows = screen.height() / 2;
    let mut canvas = panel(screen, title, rows);
    canvas.focused = true;
    let top = scrolled(0, prompt.chosen, matches.len(), canvas.height());
    for (row, entry) in matches.iter().skip(top).take(canvas.height()).enumerate() {
        let name = tail(&entry.name, canvas.width());
        canvas.text(0, row, &name, PLAIN);
        canvas.text(width_of(&name) + 2, row, &entry.note, DIM);
    }
    if !matches.is_empty() {
        canvas.highlight(prompt.chosen - top);
    }
}
