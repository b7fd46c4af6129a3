//! The checkpoints of a folder, and the one to restart from.

use dumpview_engine::Depth;
use dumpview_engine::series::FileOutcome;
use dumpview_formats::text;
use ratatui::layout::Size;

use super::words;
use crate::canvas::{Canvas, Grid, labelled, rect, scrolled, tail, width_of, wrapped};
use crate::command::Move;
use crate::folder::{Advice, Folder, Place};
use crate::theme::{ACCENT, BOLD, DIM, GOOD, PLAIN, REVERSED};
use dumpview_engine::shell::name_of;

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
        folder.cursor = folder.places.iter().position(|&other| other == place).unwrap_or(0);
    }
    let rows = list_rows(screen.height.into());
    // The newest files matter most, so the list starts at its end.
    let top = if folder.steered { folder.top } else { usize::MAX };
    folder.top = scrolled(top, folder.cursor, folder.places.len(), rows);
}

pub fn step(folder: &mut Folder, way: Move, screen: Size) {
    folder.cursor =
        way.in_list(folder.cursor, folder.places.len(), list_rows(screen.height.into()));
    folder.steered = true;
}

/// Chooses the file on a row of the screen, and tells whether it was chosen already.
pub fn click(folder: &mut Folder, row: usize, screen: Size) -> bool {
    let within = row.checked_sub(ROWS_ABOVE).filter(|&row| row < list_rows(screen.height.into()));
    let Some(row) = within.map(|row| folder.top + row).filter(|&row| row < folder.places.len())
    else {
        return false;
    };
    folder.steered = true;
    std::mem::replace(&mut folder.cursor, row) == row
}

pub fn draw(folder: &Folder, canvas: &mut Canvas) {
    let rows = list_rows(canvas.height());
    draw_advice(folder, canvas);
    let path = tail(&folder.path.to_string_lossy(), canvas.width().saturating_sub(26));
    canvas.rule(
        ROWS_ABOVE - 2,
        &format!("{path}: {}", text::counted(folder.places.len(), "file")),
        ACCENT.patch(REVERSED),
    );
    let mut list = canvas.part(rect(0, ROWS_ABOVE - 1, canvas.width(), rows + 1));
    list.focused = true;
    draw_list(folder, &mut list);
    let member = folder.places.get(folder.cursor).and_then(|&place| folder.member(place));
    if let Some(member) = member {
        let mut below = canvas.part(rect(0, ROWS_ABOVE + rows, canvas.width(), ROWS_BELOW - 1));
        below.rule(0, &name_of(&member.path), DIM);
        draw_account(folder.outcome(&member.path), &mut below.from(1, 1));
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
            let name =
                folder.member(*place).map(|member| name_of(&member.path)).unwrap_or_default();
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

fn draw_list(folder: &Folder, canvas: &mut Canvas) {
    let advice = &folder.advice;
    let places = folder.places.iter().skip(folder.top).take(canvas.height().saturating_sub(1));
    let members: Vec<_> =
        places.filter_map(|&place| Some((place, folder.member(place)?))).collect();
    let name_room = canvas.width().saturating_sub(52).max(12);
    let row = |(_, member): &(Place, &dumpview_engine::series::ListedFile)| {
        let time = member.identity.time.map_or("-".into(), text::short_float);
        vec![time, text::size(member.size)]
    };
    let names: Vec<_> =
        members.iter().map(|(_, member)| tail(&name_of(&member.path), name_room)).collect();
    let start = names.iter().map(|name| width_of(name)).max().unwrap_or(0).max(4) + 4;
    let (titles, rows) =
        (["time", "size"].map(String::from), members.iter().map(row).collect::<Vec<_>>());
    let grid = Grid { titles: &titles, rows: &rows, column: 0 };
    grid.draw(&mut canvas.from(start, 0));
    let end =
        start + grid.columns(canvas.width()).last().map_or(0, |(_, at, width)| at + width) + 1;
    canvas.text(2, 0, "file", DIM);
    canvas.text(end + 1, 0, "verdict", DIM);
    for (row, ((place, member), name)) in (1..).zip(members.iter().zip(names)) {
        canvas.text(2, row, &name, PLAIN);
        match folder.outcome(&member.path) {
            None => canvas.text(end + 1, row, "…", DIM),
            Some(Err(_)) => canvas.text(end + 1, row, "unreadable", BOLD),
            Some(Ok(report)) => {
                let verdict = report.verdict();
                let style = if verdict == dumpview_engine::Verdict::Ok {
                    GOOD
                } else {
                    canvas.theme.verdict(verdict)
                };
                let at = canvas.text(end, row, &format!(" {} ", verdict.name()), style);
                canvas.text(at, row, if report.depth == Depth::Deep { "(deep)" } else { "" }, DIM)
            }
        };
        if matches!(advice, Advice::Restart { place: chosen, .. } if Place { part: 0, ..*place } == *chosen)
        {
            canvas.text(end + VERDICT_WIDTH, row, "← restart", GOOD);
        }
    }
    if !members.is_empty() {
        canvas.from(1, 1).highlight(folder.cursor - folder.top);
    }
}

fn draw_account(outcome: Option<&FileOutcome>, canvas: &mut Canvas) {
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
