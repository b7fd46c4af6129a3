//! The checkpoints of a folder, and the one to restart from.

use dumpview_engine::series::{Moment, SetReport, Unopened};
use dumpview_engine::{Depth, Report, Verdict};
use dumpview_formats::{codes, text};
use ratatui::layout::Size;

use super::words;
use crate::canvas::{Canvas, Grid, labelled, rect, scrolled, tail, width_of, wrapped};
use crate::command::Move;
use crate::folder::{Advice, Contents, Folder, Row};
use crate::theme::{ACCENT, BOLD, DIM, GOOD, PLAIN, REVERSED};

/// The advice on three rows, the title of the list, and its column titles.
const ROWS_ABOVE: usize = 5;
/// The account of the file under the cursor, with its title, and the hints.
const ROWS_BELOW: usize = 7;
const VERDICT_WIDTH: usize = " inconclusive ".len();

fn list_rows(screen_height: usize) -> usize {
    screen_height.saturating_sub(ROWS_ABOVE + ROWS_BELOW).max(1)
}

pub fn refresh(folder: &mut Folder, screen: Size) {
    if let Advice::Restart { place, .. } = folder.advice
        && !folder.steered
    {
        folder.cursor = folder.rows.iter().position(|row| row.place == place).unwrap_or(0);
    }
    let rows = list_rows(screen.height.into());
    // The newest files matter most, so the list starts at its end.
    let top = if folder.steered { folder.top } else { usize::MAX };
    folder.top = scrolled(top, folder.cursor, folder.rows.len(), rows);
}

pub fn step(folder: &mut Folder, way: Move, screen: Size) {
    folder.cursor = way.in_list(folder.cursor, folder.rows.len(), list_rows(screen.height.into()));
    folder.steered = true;
}

/// Chooses the file on a row of the screen, and tells whether it was chosen already.
pub fn click(folder: &mut Folder, row: usize, screen: Size) -> bool {
    let within = row.checked_sub(ROWS_ABOVE).filter(|&row| row < list_rows(screen.height.into()));
    let Some(row) = within.map(|row| folder.top + row).filter(|&row| row < folder.rows.len())
    else {
        return false;
    };
    folder.steered = true;
    std::mem::replace(&mut folder.cursor, row) == row
}

pub fn draw(folder: &Folder, canvas: &mut Canvas) {
    let rows = list_rows(canvas.height());
    draw_advice(folder, canvas);
    let Some(contents) = folder.contents() else { return };
    let path = tail(&contents.path.to_string_lossy(), canvas.width().saturating_sub(32));
    let count =
        text::counted(folder.rows.iter().filter(|row| row.file.is_none()).count(), "checkpoint");
    canvas.rule(ROWS_ABOVE - 2, &format!("{path}: {count}"), ACCENT.patch(REVERSED));
    let mut list = canvas.part(rect(0, ROWS_ABOVE - 1, canvas.width(), rows + 1));
    list.focused = true;
    draw_list(folder, contents, &mut list);
    if let Some(row) = folder.rows.get(folder.cursor) {
        let mut below = canvas.part(rect(0, ROWS_ABOVE + rows, canvas.width(), ROWS_BELOW - 1));
        let telling = outcome_of(folder, row);
        let path = match telling {
            Some(Ok(report)) if report.verdict() > Verdict::Ok => &report.path,
            Some(Err(unopened)) => &unopened.path,
            _ => row.file.as_ref().unwrap_or(&contents.checkpoint(row.place).path),
        };
        below.rule(0, &contents.below(path), DIM);
        draw_account(telling, &mut below.from(1, 1));
    }
}

/// The outcome of a row's file. For a checkpoint, that of the file which best explains its verdict.
fn outcome_of<'a>(folder: &'a Folder, row: &Row) -> Option<Result<&'a Report, &'a Unopened>> {
    let set = folder.report(row.place)?;
    let is_meant = |path: &std::path::PathBuf| row.file.as_ref().is_none_or(|file| file == path);
    let is_own_fault =
        |report: &Report| report.findings.first().is_some_and(|first| !codes::is_echo(first.code));
    let reports = set.reports().filter(|report| is_meant(&report.path));
    let worst =
        reports.min_by_key(|report| std::cmp::Reverse((report.verdict(), is_own_fault(report))));
    let unopened = set.unopened().find(|unopened| is_meant(&unopened.path));
    match worst.filter(|report| unopened.is_none() || report.verdict() == Verdict::Damaged) {
        Some(report) => Some(Ok(report)),
        None => unopened.map(Err),
    }
}

fn draw_advice(folder: &Folder, canvas: &mut Canvas) {
    let advice = &folder.advice;
    let (good, bad) =
        (canvas.theme.badge(None), canvas.theme.badge(Some(dumpview_formats::Severity::Warning)));
    let ((label, style), name, reason) = match advice {
        Advice::Pending => ((" CHECKING ", REVERSED), String::new(), "the newest first"),
        Advice::Nothing(why) => ((" NO RESTART ", bad), String::new(), why.as_str()),
        Advice::Restart { place, depth, .. } => {
            let name = folder
                .contents()
                .map(|contents| contents.below(&contents.checkpoint(*place).path))
                .unwrap_or_default();
            let reason = match depth {
                Depth::Quick => "the newest that passes the quick check; c checks its values too",
                Depth::Deep => "the newest that passes the deep check",
            };
            (
                (" RESTART FROM ", if *depth == Depth::Deep { good } else { REVERSED.patch(BOLD) }),
                name,
                reason,
            )
        }
    };
    let at = canvas.text(0, 0, label, style);
    canvas.text(at + 1, 0, &name, BOLD);
    if let Advice::Restart { is_blocked: true, .. } = advice {
        canvas.text(
            1,
            2,
            "the code takes the highest number: `dumpview latest --set-aside` clears the way",
            BOLD,
        );
    }
    match folder.deep_check() {
        Some(control) => canvas.text(1, 1, &words::under_way("deep check", control), ACCENT),
        None => canvas.text(1, 1, reason, PLAIN),
    };
}

/// The name, and the time and the size, of a row.
fn cells(folder: &Folder, contents: &Contents, row: &Row) -> (String, Vec<String>) {
    let checkpoint = contents.checkpoint(row.place);
    let (name, moment, size) = match &row.file {
        Some(path) => {
            let report = outcome_of(folder, row).and_then(Result::ok);
            let moment = report.map_or(Moment::default(), |report| report.identity.into());
            (format!("  {}", contents.below(path)), moment, report.map(|report| report.size))
        }
        None => {
            let name = contents.below(&checkpoint.path);
            let marker = if folder.is_unfolded(row.place) { '▾' } else { '▸' };
            let listed_size = || checkpoint.parts.iter().map(|part| part.known_size()).sum();
            let size = folder.report(row.place).map(SetReport::size).or_else(listed_size);
            match folder.files(row.place).len() {
                1 => (name, checkpoint.moment, size),
                files => (
                    format!("{name} {marker} {}", text::counted(files, "file")),
                    checkpoint.moment,
                    size,
                ),
            }
        }
    };
    let time =
        moment.time.map(text::short_float).or(moment.step.map(|step| format!("step {step}")));
    (name, [time, size.map(text::size)].map(|cell| cell.unwrap_or("-".into())).into())
}

fn draw_list(folder: &Folder, contents: &Contents, canvas: &mut Canvas) {
    let shown = &folder.rows[folder.top.min(folder.rows.len())..];
    let shown = &shown[..shown.len().min(canvas.height().saturating_sub(1))];
    let name_room = canvas.width().saturating_sub(46).max(12);
    let (names, rows): (Vec<_>, Vec<_>) =
        shown.iter().map(|row| cells(folder, contents, row)).unzip();
    let names: Vec<_> = names.iter().map(|name| tail(name, name_room)).collect();
    let start = names.iter().map(|name| width_of(name)).max().unwrap_or(0).max(4) + 4;
    let titles = ["time", "size"].map(String::from);
    let grid = Grid { titles: &titles, rows: &rows, column: 0 };
    grid.draw(&mut canvas.from(start, 0));
    let end =
        start + grid.columns(canvas.width()).last().map_or(0, |(_, at, width)| at + width) + 1;
    canvas.text(2, 0, "name", DIM);
    canvas.text(end + 1, 0, "verdict", DIM);
    for (row, (entry, name)) in (1..).zip(shown.iter().zip(names)) {
        canvas.text(2, row, &name, PLAIN);
        match outcome_of(folder, entry) {
            None => canvas.text(end + 1, row, "…", DIM),
            Some(Err(_)) => canvas.text(end + 1, row, "unreadable", BOLD),
            Some(Ok(report)) => {
                let verdict = report.verdict();
                let style =
                    if verdict == Verdict::Ok { GOOD } else { canvas.theme.verdict(verdict) };
                let at = canvas.text(end, row, &format!(" {} ", verdict.name()), style);
                canvas.text(at, row, if report.depth == Depth::Deep { "(deep)" } else { "" }, DIM)
            }
        };
        if matches!(folder.advice, Advice::Restart { place, .. } if place == entry.place && entry.file.is_none())
        {
            canvas.text(end + VERDICT_WIDTH, row, "← restart", GOOD);
        }
    }
    if !shown.is_empty() {
        canvas.from(1, 1).highlight(folder.cursor - folder.top);
    }
}

fn draw_account(outcome: Option<Result<&Report, &Unopened>>, canvas: &mut Canvas) {
    let width = canvas.width().saturating_sub(1);
    let lines = match outcome {
        None => wrapped("Not checked yet.", width, DIM),
        Some(Err(unopened)) => wrapped(&unopened.error, width, PLAIN),
        Some(Ok(report)) => match (report.findings.first(), report.unchecked.first()) {
            (Some(finding), _) => {
                let mut lines = labelled(finding.severity.name(), &finding.message, 8, width);
                lines.extend(finding.lost.iter().flat_map(|lost| labelled("lost", lost, 8, width)));
                let more = format!(
                    "{} in all; Enter opens the file",
                    text::counted(report.findings.len(), "finding")
                );
                lines.extend(wrapped(&more, width, DIM));
                lines
            }
            (None, Some(unchecked)) => labelled("unchecked", unchecked, 8, width),
            (None, None) => wrapped(
                &format!("The {} check found nothing wrong.", report.depth.name()),
                width,
                PLAIN,
            ),
        },
    };
    canvas.lines(0, &lines);
}
