//! The bottom line: what is being typed, or a message, or the keys of the present pane.

use super::words;
use crate::app::App;
use crate::areas::View;
use crate::canvas::{Canvas, tail, width_of, wrapped};
use crate::command::{Command, Way};
use crate::dialog::Dialog;
use crate::extract::Extractable;
use crate::keys::{BINDINGS, Binding};
use crate::prompt::Prompt;
use crate::shared::Message;
use crate::theme::{ACCENT, BAD, BOLD, DIM, PLAIN, REVERSED};
use dumpview_engine::Verdict;
use dumpview_engine::shell::name_of;

pub fn draw(app: &App, screen: &mut Canvas) {
    let canvas = &mut screen.from(0, screen.height() - 1);
    let awaited = app.file.as_ref().and_then(|file| file.jobs.awaited());
    match (&app.dialog, &app.opening, awaited, &app.message) {
        (Some(Dialog::Prompt(prompt)), ..) => draw_prompt(app, prompt, canvas),
        (None, ..) if app.folder.as_ref().is_some_and(|folder| folder.listing.is_none()) => {
            canvas.text(1, 0, "listing the folder…", PLAIN);
        }
        (Some(Dialog::Rescue(rescue)), ..) if let Some(prompt) = &rescue.naming => {
            draw_prompt(app, prompt, canvas)
        }
        (Some(Dialog::Rescue(rescue)), ..) => {
            let at = if rescue.is_offered() {
                hint(canvas, 1, "w", "write it to a new file")
            } else {
                1
            };
            hint(canvas, at, "Esc", if rescue.running().is_some() { "stop" } else { "close" });
        }
        (Some(_), ..) => drop(hint(canvas, 1, "Esc", "close")),
        (_, Some(path), ..) => {
            canvas.text(1, 0, &format!("reading the metadata of {}…", name_of(path)), PLAIN);
        }
        (.., Some((doing, control)), None) => {
            let at = canvas.text(1, 0, &words::under_way(doing, control), PLAIN);
            hint(canvas, at + 2, "Esc", "stop");
        }
        (.., Some(message)) => draw_message(message, screen),
        _ => draw_hints(app, canvas),
    }
}

/// A long message grows upwards, since a copied command is of no use when cut.
fn draw_message(message: &Message, screen: &mut Canvas) {
    let (words, style) = match message.is_error {
        true => (format!("error: {}", message.text), BAD),
        false => (message.text.clone(), BOLD),
    };
    let lines = wrapped(&words, screen.width().saturating_sub(1), style);
    let mut canvas =
        screen.from(0, screen.height() - lines.len().clamp(1, screen.height().div_ceil(4)));
    canvas.clear();
    canvas.from(1, 0).lines(0, &lines);
}

fn draw_prompt(app: &App, prompt: &Prompt, canvas: &mut Canvas) {
    let Some(file) = &app.file else { return };
    let (label, example) = prompt.purpose.wording(file.shared.layout());
    let label = tail(&label, canvas.width() * 2 / 3);
    let at = canvas.text(1, 0, &format!("{label}: "), ACCENT);
    let at = canvas.text(at, 0, &tail(&prompt.typed, canvas.width().saturating_sub(at + 1)), PLAIN);
    canvas.put(at, 0, ' ', REVERSED);
    if prompt.typed.is_empty() {
        canvas.text(at + 2, 0, example, DIM);
    }
}

fn hint(canvas: &mut Canvas, at: usize, keys: &str, action: &str) -> usize {
    let at = canvas.text(at, 0, keys, ACCENT);
    canvas.text(at + 1, 0, action, DIM) + 2
}

fn draw_hints(app: &App, canvas: &mut Canvas) {
    const ALWAYS: usize = "? help  q quit ".len();
    let (mut at, end) = (1, canvas.width().saturating_sub(ALWAYS));
    for binding in BINDINGS.iter().filter(|binding| is_worth_a_hint(app, binding)) {
        if at + width_of(binding.label) + binding.hint.len() + 3 <= end {
            at = hint(canvas, at, binding.label, binding.hint);
        }
    }
    let at = hint(canvas, end, "?", "help");
    hint(canvas, at, "q", "quit");
}

fn is_worth_a_hint(app: &App, binding: &Binding) -> bool {
    let focus = app.focus();
    if binding.hint.is_empty() || !binding.panes.is_empty() {
        return !binding.hint.is_empty() && binding.panes.contains(&focus);
    }
    let Some(file) = app.shown_file() else {
        return matches!(
            binding.command(),
            Some(Command::Focus(_) | Command::DeepCheck | Command::Reload | Command::Copy)
        );
    };
    let view = file.shared.settings.view;
    match binding.command() {
        Some(Command::Focus(Way::On)) => view.panes().len() > 1,
        Some(Command::Jump(_) | Command::Card) => matches!(view, View::Values | View::Plot),
        Some(Command::Extract) => Extractable::offered(&file.shared).is_ok(),
        Some(Command::Rescue) => file.shared.assessment.report.verdict() != Verdict::Ok,
        Some(Command::Array(_)) => view.shows_an_array(),
        Some(Command::Finding(_)) => {
            file.shared.findings().len() > usize::from(view == View::Findings)
        }
        _ => true,
    }
}
