//! Which panes a view has, and where they lie on a screen of some size.

use ratatui::layout::{Rect, Size};

use crate::canvas::rect;
use crate::shared::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Findings,
    Structure,
    Map,
    Space,
    Blocks,
    Values,
    Plot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PaneId {
    Findings,
    Tree,
    Details,
    Hex,
    Map,
    Space,
    Blocks,
    Values,
    Plot,
    Arrays,
    Card,
    Folder,
    Trend,
}

/// From this width on, panes stand side by side that otherwise take turns.
const WIDE: usize = 120;
/// The most columns that the card takes.
const CARD: usize = 66;
/// Below this size only the pane that has the keys is shown.
const CRAMPED: (usize, usize) = (60, 10);
/// The verdict and the names of the views.
const ROWS_ABOVE: usize = 2;
/// The one-line map and the hints.
const ROWS_BELOW: usize = 2;

impl View {
    pub const ALL: [View; 7] = [
        View::Findings,
        View::Structure,
        View::Map,
        View::Space,
        View::Blocks,
        View::Values,
        View::Plot,
    ];

    pub fn name(self) -> &'static str {
        ["Findings", "Structure", "File map", "Space", "Blocks", "Values", "Plot"][self as usize]
    }

    /// The panes that Tab goes through; the first has the keys at the start.
    pub fn panes(self) -> &'static [PaneId] {
        match self {
            View::Findings => &[PaneId::Findings],
            View::Structure => &[PaneId::Tree, PaneId::Details, PaneId::Hex],
            View::Map => &[PaneId::Map],
            View::Space => &[PaneId::Space, PaneId::Card, PaneId::Arrays],
            View::Blocks => &[PaneId::Blocks, PaneId::Card, PaneId::Arrays],
            View::Values => &[PaneId::Values, PaneId::Card, PaneId::Arrays],
            View::Plot => &[PaneId::Plot, PaneId::Card, PaneId::Arrays],
        }
    }

    pub fn shows_an_array(self) -> bool {
        self.panes().contains(&PaneId::Arrays)
    }

    /// The visible panes, each with its title row. `findings_rows` is what the findings need.
    pub fn arrange(
        self,
        screen: Size,
        settings: &Settings,
        findings_rows: usize,
    ) -> Vec<(PaneId, Rect)> {
        let focus = settings.focus;
        let body = body(screen);
        let (width, height) = (usize::from(body.width), usize::from(body.height));
        if width < CRAMPED.0 || height < CRAMPED.1 {
            return vec![(focus, body)];
        }
        match self {
            View::Findings if findings_rows + 6 > height => vec![(PaneId::Findings, body)],
            View::Findings => {
                let (above, below) = split_rows(body, findings_rows + 1);
                let mut panes = vec![(PaneId::Findings, above), (PaneId::Map, below)];
                if width >= WIDE && below.height >= 14 {
                    let (left, right) = split_columns(below, width * 2 / 5);
                    panes.splice(1.., [(PaneId::Map, left), (PaneId::Space, right)]);
                }
                panes
            }
            View::Structure => {
                let (tree, right) = split_columns(body, (width * 2 / 5 + 2).min(76));
                let share = if focus == PaneId::Hex {
                    7
                } else if focus == PaneId::Tree {
                    12
                } else {
                    14
                };
                let (details, hex) = split_rows(right, height * share / 20);
                vec![(PaneId::Tree, tree), (PaneId::Details, details), (PaneId::Hex, hex)]
            }
            View::Map => vec![(PaneId::Map, body)],
            _ if settings.card && focus != PaneId::Arrays => {
                let (main, card) = split_columns(body, width - (width / 2 + 4).min(CARD));
                vec![(self.panes()[0], main), (PaneId::Card, card)]
            }
            _ if width >= WIDE || focus == PaneId::Arrays => {
                let (arrays, main) = split_columns(body, (width / 5).clamp(26, 48));
                vec![(PaneId::Arrays, arrays), (self.panes()[0], main)]
            }
            _ => vec![(focus, body)],
        }
    }
}

/// What the header and the footer leave.
pub fn body(screen: Size) -> Rect {
    let height = usize::from(screen.height).saturating_sub(ROWS_ABOVE + ROWS_BELOW);
    rect(0, ROWS_ABOVE, screen.width.into(), height)
}

/// A pane without its title row.
pub fn content(pane: Rect) -> Rect {
    split_rows(pane, 1).1
}

fn split_rows(area: Rect, first: usize) -> (Rect, Rect) {
    let first = first.min(area.height.into()) as u16;
    (
        Rect { height: first, ..area },
        Rect { y: area.y + first, height: area.height - first, ..area },
    )
}

/// Leaves a column between the two for a line.
fn split_columns(area: Rect, first: usize) -> (Rect, Rect) {
    let first = first as u16;
    let rest = area.width.saturating_sub(first + 1);
    (Rect { width: first, ..area }, Rect { x: area.x + first + 1, width: rest, ..area })
}
