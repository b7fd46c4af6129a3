//! The structure tree. Only open branches are held, and folding keeps each of those short.

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, scrolled};
use crate::command::{Command, Move, Outcome};
use crate::outline::{self, Item, Level, Step};
use crate::selection::Subject;
use crate::shared::Shared;
use crate::theme::{self, BOLD, DIM};
use crate::worker::Task;

struct Row {
    item: Item,
    depth: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Closed,
    Open,
    /// Opened to follow the selection, and closed again when that moves on.
    Visited,
}

enum Answer {
    Children(Vec<Item>),
    Levels(Vec<Level>),
}

#[derive(Default)]
pub struct Tree {
    /// The root, then every row of every open branch.
    rows: Vec<Row>,
    cursor: usize,
    top: usize,
    seen_moves: Option<u64>,
    task: Task<Answer>,
}

impl Tree {
    /// One past the last row below this one.
    fn end_of(&self, row: usize) -> usize {
        let below =
            self.rows[row + 1..].iter().take_while(|other| other.depth > self.rows[row].depth);
        row + 1 + below.count()
    }

    fn parent_of(&self, row: usize) -> Option<usize> {
        self.rows[..row].iter().rposition(|other| other.depth < self.rows[row].depth)
    }

    fn open(&mut self, row: usize, items: Vec<Item>, state: State) {
        if self.rows[row].state == State::Closed {
            let depth = self.rows[row].depth + 1;
            let rows = items.into_iter().map(|item| Row { item, depth, state: State::Closed });
            self.rows.splice(row + 1..row + 1, rows);
            self.rows[row].state = state;
        }
    }

    fn close(&mut self, row: usize) {
        self.rows.drain(row + 1..self.end_of(row));
        self.rows[row].state = State::Closed;
    }

    fn reveal(&mut self, levels: Vec<Level>) {
        while let Some(row) = self.rows.iter().position(|row| row.state == State::Visited) {
            self.close(row);
        }
        self.cursor = 0;
        for (items, chosen) in levels {
            let parent = self.cursor;
            self.open(parent, items, if parent == 0 { State::Open } else { State::Visited });
            let depth = self.rows[parent].depth + 1;
            let mut children =
                (parent..self.end_of(parent)).filter(|&at| self.rows[at].depth == depth);
            self.cursor = chosen.and_then(|chosen| children.nth(chosen)).unwrap_or(parent);
        }
    }

    /// Asks where in the tree a selection lies that another pane has made.
    fn follow(&mut self, shared: &Shared) {
        let (document, selection) = (shared.document.clone(), shared.selection.clone());
        self.task.start(&shared.workers, move |control| {
            let layout = document.layout();
            let path = match (&selection.subject, selection.array, selection.bytes) {
                (Subject::Node(steps), ..) => outline::path_by_names(layout, steps),
                (Subject::Array, Some(id), _) | (Subject::Element, Some(id), None) => {
                    outline::path_of_array(layout, id, control)
                }
                _ => layout.locate(selection.cursor).path,
            };
            Some(Answer::Levels(outline::levels(layout, &path)))
        });
    }

    /// Makes the row under the cursor the selection.
    fn select(&mut self, shared: &mut Shared) {
        let lineage: Vec<usize> =
            std::iter::successors(Some(self.cursor), |&row| self.parent_of(row)).collect();
        let mut steps = Vec::new();
        for &row in lineage.iter().rev().skip(1) {
            let Row { item, state, .. } = &mut self.rows[row];
            if *state == State::Visited {
                *state = State::Open;
            }
            let step = || Step { position: item.positions.start, name: item.node.name.clone() };
            steps.extend((!item.is_fold()).then(step));
        }
        let node = &self.rows[self.cursor].item.node;
        shared.select(|selection, layout| selection.select_node(layout, steps, node));
        self.seen_moves = Some(shared.selection.moves);
        self.announce(shared);
    }

    fn announce(&self, shared: &mut Shared) {
        shared.node = (self.rows[self.cursor].item.node.clone(), shared.node.1 + 1);
    }

    fn toggle(&mut self, shared: &Shared) {
        let Row { item, state, .. } = &self.rows[self.cursor];
        if *state != State::Closed {
            self.close(self.cursor);
        } else if item.is_branch() {
            let item = item.clone();
            self.task.start(&shared.workers, move |_| Some(Answer::Children(item.children())));
        }
    }
}

impl Pane for Tree {
    fn title(&self, _: &Shared) -> String {
        if self.task.running().is_some() { "Structure…" } else { "Structure" }.into()
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        if self.rows.is_empty() {
            let item = Item::of(shared.layout().root().clone(), 0);
            self.rows.push(Row { item, depth: 0, state: State::Closed });
        }
        if self.seen_moves.replace(shared.selection.moves) != Some(shared.selection.moves) {
            self.follow(shared);
        }
        match self.task.finished() {
            Some(Answer::Children(items)) => {
                self.open(self.cursor, items, State::Open);
                let last = self.end_of(self.cursor) - 1;
                self.top = scrolled(self.top, last, self.rows.len(), room.height);
            }
            Some(Answer::Levels(levels)) => {
                self.reveal(levels);
                if !(self.top..self.top + room.height).contains(&self.cursor) {
                    self.top = self.cursor.saturating_sub(room.height / 2);
                }
                match shared.selection.subject {
                    Subject::Node(_) => self.select(shared),
                    _ => self.announce(shared),
                }
            }
            None => {}
        }
        shared.node_follows = self.seen_moves.filter(|_| self.task.running().is_none());
        self.top = scrolled(self.top, self.cursor, self.rows.len(), room.height);
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        if self.task.running().is_some() {
            return Outcome::Wait;
        }
        let Row { item, state, .. } = &self.rows[self.cursor];
        let (is_open, before) = (*state != State::Closed, self.cursor);
        match command {
            Command::Enter if item.node.data.is_some() => {
                shared.show(View::Values, PaneId::Values);
                return Outcome::Done;
            }
            Command::Enter if !item.is_branch() => shared.settings.focus = PaneId::Details,
            Command::Enter => self.toggle(shared),
            Command::Move(Move::Right) if !is_open => self.toggle(shared),
            Command::Move(Move::Right) => self.cursor = (before + 1).min(self.end_of(before) - 1),
            Command::Move(Move::Left) if is_open && before > 0 => self.close(before),
            Command::Move(Move::Left) => self.cursor = self.parent_of(before).unwrap_or(0),
            Command::Move(way) => self.cursor = way.in_list(before, self.rows.len(), room.height),
            Command::Click(spot) if self.top + spot.row < self.rows.len() => {
                self.cursor = self.top + spot.row;
                if self.cursor == before || spot.column < 2 * self.rows[self.cursor].depth + 3 {
                    self.toggle(shared);
                }
            }
            _ => return Outcome::Done,
        }
        self.select(shared);
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let visible = || self.rows.iter().skip(self.top).take(canvas.height()).collect::<Vec<_>>();
        let rows = visible();
        // Deep rows slide left, so that their names stay in sight.
        let slide = (2 * self.rows[self.cursor].depth).saturating_sub(canvas.width() / 3);
        for (row, Row { item, depth, state }) in rows.into_iter().enumerate() {
            let (node, indent) = (&item.node, (2 * depth).saturating_sub(slide) + 1);
            canvas.mark(0, row, shared.assessment.severity_of(shared.layout(), node));
            if item.is_branch() {
                canvas.put(indent, row, if *state == State::Closed { '▸' } else { '▾' }, DIM);
            }
            let style = if *depth == 0 { BOLD } else { theme::of_kind(node.kind) };
            let at = canvas.text(indent + 2, row, &node.name, style);
            let style = if node.value.is_some() { theme::PLAIN } else { DIM };
            canvas.text(at + 2, row, &words::summary_of(node), style);
        }
        canvas.from(1, 0).highlight(self.cursor - self.top);
    }
}
