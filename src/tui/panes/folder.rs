//! The checkpoints of a folder, and the one to restart from.

use dumpview_engine::series::{Moment, SetReport, Unopened};
use dumpview_engine::{Depth, Report, Verdict};
use dumpview_formats::{Severity, codes, text};
use ratatui::layout::{Position, Rect, Size};
use ratatui::text::Line;

use super::{trend, words};
use crate::canvas::{Canvas, Grid, labelled, rect, scrolled, tail, width_of, wrapped};
use crate::command::Move;
use crate::folder::{Advice, Contents, Folder, Row};
use crate::theme::{ACCENT, BOLD, DIM, GOOD, PLAIN, REVERSED};

/// The title of the list and its column titles.
const LIST_HEAD: usize = 2;
/// The account of the file under the cursor has at least so many rows, with its title.
const ACCOUNT_ROWS: usize = 5;
/// From this width on the trend stands beside the list, which then has so many columns.
const SIDE_BY_SIDE: usize = 140;
const LIST_WIDTH: usize = 76;
/// With fewer rows than this for both, the list and the trend take turns.
const ROWS_FOR_BOTH: usize = 10;
const VERDICT_WIDTH: usize = " inconclusive ".len();

/// Where the parts of the view lie, each with its title row.
struct Areas {
    list: Rect,
    trend: Rect,
    account: Rect,
}

impl Areas {
    fn of(folder: &Folder, screen: Size) -> Self {
        let (width, height) = (screen.width.into(), usize::from(screen.height).saturating_sub(1));
        let top = (1 + reasons(folder, width).len()).min(height / 3);
        let below = (1 + account(folder, width).1.len()).max(ACCOUNT_ROWS).min(height / 3);
        let rows = height - top - below;
        let account = rect(0, height - below, width, below);
        if width >= SIDE_BY_SIDE && folder.rows.len() + LIST_HEAD > rows / 2 {
            let trend = rect(LIST_WIDTH + 1, top, width - LIST_WIDTH - 1, rows);
            return Areas { list: rect(0, top, LIST_WIDTH, rows), trend, account };
        }
        let outline = &folder.tracing.outline;
        // A trend that is only a notice leaves the room to the list.
        let wanted = if outline.stations.len() < 2 { 3 } else { rows.div_ceil(2) };
        let list_rows = match folder.is_in_trend {
            _ if rows >= ROWS_FOR_BOTH => (folder.rows.len() + LIST_HEAD).min(rows - wanted),
            true => 0,
            false => rows,
        };
        let trend = rect(0, top + list_rows, width, rows - list_rows);
        Areas { list: rect(0, top, width, list_rows), trend, account }
    }

    fn list_rows(&self) -> usize {
        usize::from(self.list.height).saturating_sub(LIST_HEAD).max(1)
    }
}

pub fn refresh(folder: &mut Folder, screen: Size) {
    if let Advice::Restart { place, .. } = folder.advice
        && !folder.steered
    {
        folder.cursor = folder.rows.iter().position(|row| row.place == place).unwrap_or(0);
    }
    let items = trend::item_count(&folder.tracing.outline);
    folder.trend_cursor = folder.trend_cursor.min(items.saturating_sub(1));
    if let Some((path, _)) = folder.is_in_trend.then(|| folder.departure()).flatten() {
        folder.steer_to(&path);
    }
    let rows = Areas::of(folder, screen).list_rows();
    // The newest files matter most, so the list starts at its end.
    let top = if folder.steered { folder.top } else { usize::MAX };
    folder.top = scrolled(top, folder.cursor, folder.rows.len(), rows);
}

pub fn step(folder: &mut Folder, way: Move, screen: Size) {
    let page = Areas::of(folder, screen).list_rows();
    if folder.is_in_trend {
        let items = trend::item_count(&folder.tracing.outline);
        return folder.trend_cursor = way.in_list(folder.trend_cursor, items, page);
    }
    folder.cursor = way.in_list(folder.cursor, folder.rows.len(), page);
    folder.steered = true;
}

/// Chooses the file or the departure at a place on the screen, and tells whether it was chosen already.
pub fn click(folder: &mut Folder, at: Position, screen: Size) -> bool {
    let Areas { list, trend, .. } = Areas::of(folder, screen);
    if trend.contains(at) {
        let item = trend::item_at(folder, (at.y - trend.y).into(), trend.height.into());
        let was_chosen =
            std::mem::replace(&mut folder.is_in_trend, true) && item == Some(folder.trend_cursor);
        folder.trend_cursor = item.unwrap_or(folder.trend_cursor);
        return was_chosen;
    }
    let list = Some(list).filter(|list| list.contains(at));
    let within = list.and_then(|list| usize::from(at.y - list.y).checked_sub(LIST_HEAD));
    let Some(row) = within.map(|row| folder.top + row).filter(|&row| row < folder.rows.len())
    else {
        return false;
    };
    folder.steered = true;
    let was_in_trend = std::mem::take(&mut folder.is_in_trend);
    std::mem::replace(&mut folder.cursor, row) == row && !was_in_trend
}

pub fn draw(folder: &Folder, screen: Size, canvas: &mut Canvas) {
    let areas = Areas::of(folder, screen);
    draw_advice(folder, &mut canvas.part(rect(0, 0, canvas.width(), areas.list.y.max(1).into())));
    let Some(contents) = folder.contents() else { return };
    let mut list = canvas.part(areas.list);
    let path = tail(&contents.path.to_string_lossy(), list.width().saturating_sub(32));
    let count =
        text::counted(folder.rows.iter().filter(|row| row.file.is_none()).count(), "checkpoint");
    list.rule(
        0,
        &format!("{path}: {count}"),
        if folder.is_in_trend { DIM } else { ACCENT.patch(REVERSED) },
    );
    list.focused = !folder.is_in_trend;
    draw_list(folder, contents, &mut list.from(0, 1));
    if areas.trend.x > 0 {
        let mut edge = canvas.part(Rect { x: areas.trend.x - 1, width: 1, ..areas.trend });
        (0..edge.height()).for_each(|row| edge.put(0, row, if row == 0 { '┬' } else { '│' }, DIM));
    }
    let mut beside = canvas.part(areas.trend);
    beside.focused = folder.is_in_trend;
    trend::draw(folder, &mut beside);
    let (title, lines) = account(folder, canvas.width());
    let mut below = canvas.part(areas.account);
    below.rule(0, &title, DIM);
    below.from(1, 1).lines(0, &lines);
}

/// The title and the lines that tell of the row under the cursor.
fn account(folder: &Folder, width: usize) -> (String, Vec<Line<'static>>) {
    if let Some(account) =
        trend::account(folder, width.saturating_sub(2)).filter(|_| folder.is_in_trend)
    {
        return account;
    }
    let Some((row, contents)) = folder.rows.get(folder.cursor).zip(folder.contents()) else {
        return Default::default();
    };
    let telling = outcome_of(folder, row);
    let path = match telling {
        Some(Ok(report)) if report.verdict() > Verdict::Ok => &report.path,
        Some(Err(unopened)) => &unopened.path,
        _ => row.file.as_ref().unwrap_or(&contents.checkpoint(row.place).path),
    };
    (contents.below(path), outcome_lines(telling, width.saturating_sub(2)))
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

/// What stands below the advice: why, and what is in the way.
fn reasons(folder: &Folder, width: usize) -> Vec<Line<'static>> {
    let width = width.saturating_sub(1);
    let reason = match &folder.advice {
        Advice::Pending => "the newest first",
        Advice::Nothing(why) => why,
        Advice::Restart { place, .. } if folder.is_changing(*place) => {
            "it passes so far, but its job may still be writing it"
        }
        Advice::Restart { depth: Depth::Quick, .. } => {
            "the newest that passes the quick check; c checks its values too"
        }
        Advice::Restart { depth: Depth::Deep, .. } => "the newest that passes the deep check",
    };
    let mut lines = match folder.deep_check() {
        Some(control) => wrapped(&words::under_way("deep check", control), width, ACCENT),
        None => reason.lines().flat_map(|line| wrapped(line, width, PLAIN)).collect(),
    };
    if let Advice::Restart { is_blocked: true, .. } = folder.advice {
        let way = "the code takes the highest number: `dumpview latest --set-aside` clears the way";
        lines.extend(wrapped(way, width, BOLD));
    }
    let outline = &folder.tracing.outline;
    if let Some((first, _)) = outline.departures.first() {
        let name = trend::name_of(folder, &outline.stations[first.point]);
        lines.extend(wrapped(
            &format!("the run first departs from its course at {name}; Tab shows how"),
            width,
            BOLD,
        ));
    }
    // So the list stays where it is while the advice changes.
    lines.resize(lines.len().max(2), Line::default());
    lines
}

fn draw_advice(folder: &Folder, canvas: &mut Canvas) {
    let (label, style) = match folder.advice {
        Advice::Pending => (" CHECKING ", REVERSED),
        Advice::Nothing(_) => (" NO RESTART ", canvas.theme.badge(Some(Severity::Warning))),
        Advice::Restart { depth: Depth::Deep, .. } => (" RESTART FROM ", canvas.theme.badge(None)),
        Advice::Restart { .. } => (" RESTART FROM ", REVERSED.patch(BOLD)),
    };
    let at = canvas.text(0, 0, label, style) + 1;
    if let (Advice::Restart { place, .. }, Some(contents)) = (&folder.advice, folder.contents()) {
        let name = contents.below(&contents.checkpoint(*place).path);
        canvas.text(at, 0, &tail(&name, canvas.width().saturating_sub(at)), BOLD);
    }
    let lines = reasons(folder, canvas.width());
    canvas.from(1, 1).lines(0, &lines);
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
    let outline = &folder.tracing.outline;
    let first_to_depart =
        outline.departures.first().map(|(first, _)| &outline.stations[first.point].path);
    canvas.text(2, 0, "name", DIM);
    canvas.text(end + 1, 0, "verdict", DIM);
    for (row, (entry, name)) in (1..).zip(shown.iter().zip(names)) {
        canvas.text(2, row, &name, PLAIN);
        let after = match outcome_of(folder, entry) {
            None => canvas.text(end + 1, row, "…", DIM),
            Some(Err(_)) => canvas.text(end + 1, row, "unreadable", BOLD),
            Some(Ok(report)) => {
                let verdict = report.verdict();
                let style =
                    if verdict == Verdict::Ok { GOOD } else { canvas.theme.verdict(verdict) };
                let at = canvas.text(end, row, &format!(" {} ", verdict.name()), style);
                let remark = match report.depth {
                    _ if folder.is_changing(entry.place) => "(changing)",
                    Depth::Deep => "(deep)",
                    Depth::Quick => "",
                };
                canvas.text(at, row, remark, DIM)
            }
        };
        let mut at = (end + VERDICT_WIDTH).max(after + 1);
        if matches!(folder.advice, Advice::Restart { place, .. } if place == entry.place && entry.file.is_none())
        {
            at = canvas.text(at, row, "← restart ", GOOD);
        }
        if entry.file.is_none() && Some(&contents.checkpoint(entry.place).path) == first_to_depart {
            canvas.text(at, row, "← departs", BOLD);
        }
    }
    if !shown.is_empty() {
        canvas.from(1, 1).highlight(folder.cursor - folder.top);
    }
}

fn outcome_lines(outcome: Option<Result<&Report, &Unopened>>, width: usize) -> Vec<Line<'static>> {
    match outcome {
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
    }
}
