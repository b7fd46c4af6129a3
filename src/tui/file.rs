//! One open file: its panes, and the commands that belong to none of them.

use std::sync::Arc;

use dumpview_engine::{Measures, Verdict};
use ratatui::layout::{Position, Rect, Size};

use crate::areas::{self, PaneId, View};
use crate::canvas::{Canvas, rect};
use crate::command::{Command, Move, Outcome, Spot, Way};
use crate::document::{Assessment, Document};
use crate::iterations::{self, Stop};
use crate::jobs::Jobs;
use crate::overlay::Overlay;
use crate::panes::{self, Panes, Room, Strip};
use crate::selection::Selection;
use crate::shared::{Message, Settings, Shared};
use crate::theme::{self, ACCENT, DIM, Theme};
use crate::worker::{Slot, Workers};

pub struct File {
    pub shared: Shared,
    pub jobs: Jobs,
    panes: Panes,
    strip: Strip,
    /// The visible panes, each with its title row.
    visible: Vec<(PaneId, Rect)>,
    /// The way of the last step, which decides where the next file is entered.
    left_by: Option<Way>,
}

impl File {
    /// Opens on the worst finding if there is one to worry about, and else on the structure.
    pub fn new(document: Document, workers: Workers, theme: Theme) -> Self {
        let worrying = document.report.verdict() != Verdict::Ok;
        let mut shared = Shared {
            assessment: Arc::new(Assessment::new(
                document.report.clone(),
                Measures::default(),
                document.layout(),
            )),
            revision: 0,
            selection: Selection::new(document.layout()),
            settings: Settings::starting_in(if worrying {
                View::Findings
            } else {
                View::Structure
            }),
            finding: None,
            node: (document.layout().root().clone(), 0),
            node_follows: None,
            plan: Slot::default(),
            sighting: None,
            cell_of_velocities: None,
            message: None,
            document: Arc::new(document),
            workers,
            theme,
        };
        if worrying {
            shared.select_finding(0, 0);
        }
        let (jobs, panes, strip) = (Jobs::default(), Panes::new(), Strip::default());
        File { shared, jobs, panes, strip, visible: Vec::new(), left_by: None }
    }

    /// Takes over the view and the selection of the file that was open before.
    pub fn resume(&mut self, before: &File) {
        let way = before.left_by.filter(|_| before.path() != self.path());
        let (shared, before) = (&mut self.shared, &before.shared);
        shared.settings = before.settings.clone();
        if shared.settings.view != View::Findings || shared.finding.is_none() {
            let from = Stop::holding(before.layout(), before.selection.array);
            let layout = shared.layout();
            let to = match way {
                Some(way) => Stop::entering(layout, way),
                None => {
                    let mut all = layout.iterations().list.iter();
                    Stop { layout, position: all.position(|one| one.prefix == from.prefix()) }
                }
            };
            shared.selection = before.selection.carried(from, to);
        }
    }

    /// Steps to the neighbouring iteration, and tells whether this file has one.
    pub fn step_iteration(&mut self, way: Way) -> bool {
        self.left_by = Some(way);
        iterations::step(&mut self.shared, way)
    }

    /// Takes in what workers have finished, and asks for what the visible panes now need.
    pub fn refresh(&mut self, screen: Size) {
        self.jobs.poll(&mut self.shared);
        self.refresh_plan();
        let Settings { view, focus, .. } = self.shared.settings;
        self.visible =
            view.arrange(screen, &self.shared.settings, panes::findings_rows(&self.shared, screen));
        if view == View::Structure && self.visible.len() == 1 && focus != PaneId::Tree {
            // Out of sight on a tiny screen, the tree still decides what the other panes show.
            self.panes.get_mut(PaneId::Tree).refresh(&mut self.shared, Room::default());
        }
        for &(id, area) in &self.visible {
            self.panes.get_mut(id).refresh(&mut self.shared, room_in(area));
        }

        self.strip.refresh(&self.shared, screen.width.into());
    }

    fn refresh_plan(&mut self) {
        let shared = &mut self.shared;
        let Some(question) = shared.selection.array.zip(shared.settings.plan) else { return };
        let document = shared.document.clone();
        shared.plan.want(&shared.workers, question, move |(id, request), _| {
            Some(Overlay::new(document.layout(), id, request).map(Arc::new))
        });
        if let Some(Err(error)) = shared.plan.fresh() {
            (shared.message, shared.settings.plan) = (Message::error(error), None);
        }
    }

    pub fn command(&mut self, command: Command) -> Outcome {
        let shared = &mut self.shared;
        let Settings { view, focus, .. } = shared.settings;
        match command {
            Command::Show(view) => {
                if view == View::Findings && shared.finding.is_none() {
                    shared.select_finding(0, 0);
                }
                shared.show(view, view.panes()[0])
            }
            Command::Focus(way) => {
                let is_there = |pane: &&PaneId| **pane != PaneId::Card || shared.settings.card;
                let panes = Vec::from_iter(view.panes().iter().filter(is_there));
                let at = panes.iter().position(|&&pane| pane == focus).unwrap_or(0);
                shared.settings.focus = *panes[way.around(at, panes.len())];
            }
            Command::Card => {
                let view = Some(view).filter(|view| view.shows_an_array());
                shared.settings.card = !shared.settings.card || view.is_none();
                let view = view.unwrap_or(View::Values);
                shared.show(view, view.panes()[0]);
            }
            Command::Jump(jump) => self.jobs.jump(jump, shared),
            Command::Finding(way) => step_finding(shared, way),
            Command::Array(way) => {
                if let Some(id) = shared.selection.array {
                    shared.select(|s, layout| {
                        s.select_array(layout, way.around(id, layout.arrays.len()))
                    });
                }
            }
            Command::Escape => {
                if let Some((view, focus)) = shared.settings.came_from.take() {
                    (shared.settings.view, shared.settings.focus) = (view, focus);
                    shared.settings.card |= focus == PaneId::Card;
                }
            }
            _ => return self.command_to(focus, command),
        }
        Outcome::Done
    }

    fn command_to(&mut self, id: PaneId, command: Command) -> Outcome {
        let area = self.visible.iter().find(|(pane, _)| *pane == id).map(|(_, area)| *area);
        self.panes.get_mut(id).command(command, &mut self.shared, room_in(area.unwrap_or_default()))
    }

    /// A press or a drag of the mouse button.
    pub fn point(&mut self, at: Position, dragging: bool, screen: Size) -> Outcome {
        if at.y == areas::body(screen).bottom() {
            let offset = self.strip.offset_at(at.x.into());
            offset
                .into_iter()
                .for_each(|to| self.shared.select(|s, layout| s.point_at(layout, to)));
        }
        if let Some(view) =
            panes::view_at(&self.shared, screen.width.into(), at).filter(|_| !dragging)
        {
            return self.command(Command::Show(view));
        }
        let Some((id, area)) = self.pane_at(at) else { return Outcome::Done };
        let spot = Spot { column: (at.x - area.x).into(), row: (at.y - area.y).into() };
        if dragging {
            let own = id == self.shared.settings.focus;
            return if own { self.command_to(id, Command::Drag(spot)) } else { Outcome::Done };
        }
        let outcome = self.command_to(id, Command::Click(spot));
        if self.shared.settings.view.panes().contains(&id) {
            self.shared.settings.focus = id;
        }
        outcome
    }

    /// A turn of the wheel moves in the pane under the pointer.
    pub fn scroll(&mut self, at: Position, way: Move) -> Outcome {
        self.pane_at(at).map_or(Outcome::Done, |(id, _)| self.command_to(id, Command::Move(way)))
    }

    fn pane_at(&self, at: Position) -> Option<(PaneId, Rect)> {
        let mut contents = self.visible.iter().map(|&(id, area)| (id, areas::content(area)));
        contents.find(|(_, area)| area.contains(at))
    }

    pub fn path(&self) -> &std::path::Path {
        self.shared.document.file.path()
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        panes::draw_header(&self.shared, self.jobs.deep_check(), canvas);
        for &(id, area) in &self.visible {
            let (pane, focused) = (self.panes.get(id), id == self.shared.settings.focus);
            let style = if focused { ACCENT.patch(theme::REVERSED) } else { DIM };
            canvas.part(area).rule(0, &pane.title(&self.shared), style);
            if area.x > 0 {
                let mut edge = canvas.part(Rect { x: area.x - 1, width: 1, ..area });
                let joins =
                    self.visible.iter().any(|(_, other)| other.y == area.y && other.x < area.x);
                (0..edge.height()).for_each(|row| edge.put(0, row, '│', DIM));
                edge.put(0, 0, if joins { '┬' } else { '├' }, DIM);
            }
            let mut content = canvas.part(areas::content(area));
            content.focused = focused;
            pane.draw(&self.shared, &mut content);
        }
        if let Some(row) = canvas.height().checked_sub(2).filter(|&row| row >= 2) {
            self.strip.draw(&self.shared, &mut canvas.part(rect(0, row, canvas.width(), 1)));
        }
    }
}

fn room_in(pane: Rect) -> Room {
    let content = areas::content(pane);
    Room { width: content.width.into(), height: content.height.into() }
}

fn step_finding(shared: &mut Shared, way: Way) {
    let count = shared.findings().len();
    if count == 0 {
        shared.message = Message::plain("there are no findings");
        return;
    }
    let number = shared.finding.map_or(0, |(number, _)| way.around(number, count));
    shared.select_finding(number, 0);
    if shared.settings.view != View::Findings {
        let finding = &shared.findings()[number];
        let (severity, message) = (finding.severity.name(), &finding.message);
        shared.message = Message::plain(format!("{}/{count} {severity}: {message}", number + 1));
    }
}
