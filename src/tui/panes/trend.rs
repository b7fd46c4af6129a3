//! The trend of the run, beside the list of its checkpoints: the first departures, then the courses.

use dumpview_engine::Verdict;
use dumpview_engine::trend::{Course, no_departure, points_of_bar, sparkline};
use dumpview_formats::Severity;
use ratatui::text::Line;

use super::index_text;
use crate::canvas::{Canvas, labelled, rect, scrolled, tail, width_of, wrapped};
use crate::folder::{Folder, Outline, Station};
use crate::theme::{ACCENT, BAD, BOLD, DIM, PLAIN, REVERSED};

const WIDEST_BAR: usize = 4;
/// The first and the last value of a course, with the gaps before them.
const NUMBER: usize = 11;
const FIGURE: usize = "max |x| ".len();

/// The departures and the courses, which the cursor goes through in that order.
pub fn item_count(outline: &Outline) -> usize {
    outline.departures.len() + outline.courses.len()
}

/// Which items are in sight, in a pane of so many rows with its title.
struct Sections {
    departures: std::ops::Range<usize>,
    courses: std::ops::Range<usize>,
}

impl Sections {
    fn of(outline: &Outline, cursor: usize, height: usize) -> Self {
        let (departures, courses) = (outline.departures.len(), outline.courses.len());
        // Beside the title, one row is the verdicts'.
        let room = height.saturating_sub(2);
        let first = departures.min((room / 3).max(room.saturating_sub(courses))).max(1);
        let window = |cursor: usize, len: usize, rows: usize| {
            let top = scrolled(0, cursor.min(len.saturating_sub(1)), len, rows);
            top..len.min(top + rows)
        };
        Sections {
            departures: window(cursor, departures, first),
            courses: window(cursor.saturating_sub(departures), courses, room.saturating_sub(first)),
        }
    }

    /// The row of the verdicts, above the courses.
    fn strip_row(&self) -> usize {
        1 + self.departures.len().max(1)
    }
}

/// The item on a row of the pane.
pub fn item_at(folder: &Folder, row: usize, height: usize) -> Option<usize> {
    let outline = &folder.tracing.outline;
    let mut sections = Sections::of(outline, folder.trend_cursor, height);
    match row.checked_sub(sections.strip_row() + 1) {
        Some(nth) => Some(outline.departures.len() + sections.courses.nth(nth)?),
        None => sections.departures.nth(row.checked_sub(1)?),
    }
}

/// A checkpoint as the list names it, and its iteration if it has several.
pub fn name_of(folder: &Folder, station: &Station) -> String {
    let name = folder.contents().map(|contents| contents.below(&station.path)).unwrap_or_default();
    match station.iteration.map(|position| station.moment.step.unwrap_or(position as u64)) {
        Some(step) => format!("{name}, step {step}"),
        None => name,
    }
}

/// The title and the lines that tell of the departure under the cursor.
pub fn account(folder: &Folder, width: usize) -> Option<(String, Vec<Line<'static>>)> {
    let outline = &folder.tracing.outline;
    let (departure, _) = outline.departures.get(folder.trend_cursor)?;
    let mut lines = labelled("departs", &departure.message, 8, width);
    if let Some(place) = &departure.place {
        lines.extend(labelled(
            "at",
            &format!("{}{}", place.array(), index_text(&place.index())),
            8,
            width,
        ));
    }
    let before =
        outline.stations[..departure.point].iter().rfind(|station| station.verdict == Verdict::Ok);
    let before = before.map_or(String::new(), |station| {
        format!(" The last that is ok before it is {}.", name_of(folder, station))
    });
    lines.extend(wrapped(&format!("A pointer, not a verdict.{before}"), width, DIM));
    Some((name_of(folder, &outline.stations[departure.point]), lines))
}

pub fn draw(folder: &Folder, canvas: &mut Canvas) {
    let (tracing, outline) = (&folder.tracing, &folder.tracing.outline);
    let (read, all) = outline.coverage;
    let title = match (tracing.is_running(), tracing.is_wanted) {
        (true, _) => format!("Trend: reading, {read} of {all} so far; Esc stops"),
        (false, Some(false)) if read > 0 => format!("Trend of {read} of {all}; t goes on"),
        _ if outline.departures.is_empty() => "Trend".into(),
        _ => "Trend: first departures, and courses".into(),
    };
    canvas.rule(0, &title, if canvas.focused { ACCENT.patch(REVERSED) } else { DIM });
    if outline.stations.len() < 2 {
        return canvas.notice(match &tracing.obstacle {
            Some(obstacle) => obstacle,
            None if read > 0 && !tracing.is_running() => "One checkpoint has no course yet.",
            None => "",
        });
    }
    let sections = Sections::of(outline, folder.trend_cursor, canvas.height());
    draw_departures(folder, &sections, &mut canvas.from(1, 1));
    draw_courses(
        folder,
        &outline.courses[sections.courses.clone()],
        &mut canvas.from(1, sections.strip_row()),
    );
    if sections.courses.end < outline.courses.len() {
        canvas.text_before(canvas.width(), canvas.height().saturating_sub(1), "↓", DIM);
    }
    let chosen = (0..canvas.height())
        .find(|&row| item_at(folder, row, canvas.height()) == Some(folder.trend_cursor));
    chosen.filter(|_| canvas.focused).into_iter().for_each(|row| canvas.from(1, 0).highlight(row));
}

fn draw_departures(folder: &Folder, sections: &Sections, canvas: &mut Canvas) {
    let outline = &folder.tracing.outline;
    let shown = &outline.departures[sections.departures.clone()];
    if shown.is_empty() {
        let words = match &folder.tracing.obstacle {
            Some(obstacle) if folder.tracing.is_wanted != Some(false) => obstacle,
            _ => no_departure(outline.stations.len(), outline.coverage.0 >= outline.coverage.1),
        };
        canvas.text(0, 0, words, PLAIN);
    }
    for (row, (departure, _)) in shown.iter().enumerate() {
        let name = tail(&name_of(folder, &outline.stations[departure.point]), canvas.width() / 3);
        let at = canvas.text(0, row, &name, BOLD);
        canvas.text(at + 2, row, &departure.message, PLAIN);
    }
}

/// The point that the cursor is on: that of the chosen departure, or else of the list's row.
fn marked_point(folder: &Folder) -> Option<usize> {
    let outline = &folder.tracing.outline;
    if let Some((departure, _)) =
        outline.departures.get(folder.trend_cursor).filter(|_| folder.is_in_trend)
    {
        return Some(departure.point);
    }
    let path = &folder.contents()?.checkpoint(folder.rows.get(folder.cursor)?.place).path;
    outline.stations.iter().rposition(|station| station.path == *path)
}

fn draw_courses(folder: &Folder, courses: &[Course], canvas: &mut Canvas) {
    let (stations, width) = (&folder.tracing.outline.stations, canvas.width().saturating_sub(1));
    let names = folder.tracing.outline.courses.iter().map(|course| width_of(course.subject.name()));
    let name_room = names.max().unwrap_or(0).clamp("verdict".len(), (width / 4).max(8));
    let start = name_room + 1 + FIGURE;
    let room = width.saturating_sub(start + 2 * NUMBER).max(8);
    let columns = room.min(stations.len());
    let bar = (room / columns).min(WIDEST_BAR);
    let end = start + columns * bar;
    let within = |column: usize| points_of_bar(column, columns, stations.len());
    let marked = marked_point(folder)
        .and_then(|point| (0..columns).find(|&column| within(column).contains(&point)));

    canvas.text(0, 0, "verdict", DIM);
    for column in 0..columns {
        let worst = stations[within(column)].iter().map(|station| station.verdict).max();
        let (symbol, style) = match worst.unwrap_or(Verdict::Ok) {
            Verdict::Ok => ('·', DIM),
            Verdict::Damaged => ('X', canvas.theme.badge(Some(Severity::Error))),
            other => {
                (if other == Verdict::Suspect { '!' } else { '?' }, canvas.theme.verdict(other))
            }
        };
        (0..bar).for_each(|nth| canvas.put(start + column * bar + nth, 0, symbol, style));
        if marked == Some(column) {
            canvas.put(
                start + column * bar,
                0,
                '◆',
                style.patch(BOLD).remove_modifier(DIM.add_modifier),
            );
        }
    }
    canvas.text_before(end + NUMBER, 0, "first", DIM);
    canvas.text_before(end + 2 * NUMBER, 0, "last", DIM);
    for (row, course) in (1..).zip(courses) {
        canvas.text(0, row, &tail(course.subject.name(), name_room), PLAIN);
        canvas.text(name_room + 1, row, course.figure, DIM);
        for (column, symbol) in sparkline(&course.values, columns).chars().enumerate() {
            let (symbol, style) = match symbol {
                '!' => ('N', BAD),
                _ if marked == Some(column) => (symbol, BOLD),
                _ => (symbol, PLAIN.fg(canvas.theme.category(row))),
            };
            (0..bar).for_each(|nth| canvas.put(start + column * bar + nth, row, symbol, style));
        }
        let mut known = course.values.iter().flatten();
        for (nth, value) in (1..).zip([known.clone().next(), known.next_back()]) {
            let words = value.map_or("-".into(), |&value| super::words::rounded(value, 4));
            canvas.part(rect(end, row, 2 * NUMBER, 1)).text_before(nth * NUMBER, 0, &words, PLAIN);
        }
    }
}
