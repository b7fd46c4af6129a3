//! The state that all panes of an open file share.

use std::sync::Arc;

use dumpview_formats::{Array, ArrayId, ByteRange, Dims, Finding, Layout, Node, Severity};

use crate::areas::{PaneId, View};
use crate::command::Way;
use crate::document::{Assessment, Document};
use crate::overlay::{Overlay, PlanRequest};
use crate::selection::Selection;
use crate::theme::Theme;
use crate::worker::{Slot, Workers};

/// A column of the table of blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Id,
    Place,
    Rank,
    Reader,
    State,
    Count,
    Nan,
    Min,
    Max,
    Zeros,
    Bytes,
    Offset,
}

/// The user's choices, which outlast a reload and a step to another checkpoint.
#[derive(Clone)]
pub struct Settings {
    pub view: View,
    pub focus: PaneId,
    /// Where Esc leads back to.
    pub came_from: Option<(View, PaneId)>,
    /// How often each of these was switched; every pane takes it modulo its own choices.
    pub map_colouring: usize,
    pub space_colouring: usize,
    pub turns: usize,
    pub map_zoom: u8,
    pub zoom: u8,
    pub logarithmic: bool,
    /// Whether a pixel shows the largest magnitude among its values instead of their mean.
    pub by_magnitude: bool,
    /// Whether all fields of the selected particle or cell stand beside the view.
    pub card: bool,
    /// The column that blocks are sorted by, and whether downwards.
    pub sort: Option<(Column, bool)>,
    pub plan: Option<PlanRequest>,
}

impl Settings {
    pub fn starting_in(view: View) -> Self {
        Settings {
            view,
            focus: view.panes()[0],
            came_from: None,
            map_colouring: 0,
            space_colouring: 0,
            turns: 0,
            map_zoom: 0,
            zoom: 0,
            logarithmic: false,
            by_magnitude: false,
            card: false,
            sort: None,
            plan: None,
        }
    }
}

/// A line for the user, shown until the next key.
#[derive(Clone, Debug)]
pub struct Message {
    pub text: String,
    pub is_error: bool,
}

impl Message {
    pub fn plain(text: impl Into<String>) -> Option<Self> {
        Some(Message { text: text.into(), is_error: false })
    }

    pub fn error(text: impl ToString) -> Option<Self> {
        Some(Message { text: text.to_string(), is_error: true })
    }
}

pub struct Shared {
    pub document: Arc<Document>,
    pub assessment: Arc<Assessment>,
    /// Goes up whenever the assessment is replaced.
    pub revision: u64,
    pub selection: Selection,
    pub settings: Settings,
    /// The chosen finding, and the chosen one among its places.
    pub finding: Option<(usize, usize)>,
    /// The node under the tree's cursor, and a number that changes with it.
    pub node: (Node, u64),
    /// The selection's count of moves when that node last caught up with it.
    pub node_follows: Option<u64>,
    pub plan: Slot<(ArrayId, PlanRequest), Result<Arc<Overlay>, String>>,
    /// The gravest NaN or infinity that has been on the screen, which a quick check knows nothing of.
    pub sighting: Option<(Severity, &'static str)>,
    /// The element from which a velocity distribution was last called up.
    pub cell_of_velocities: Option<(ArrayId, Dims)>,
    pub message: Option<Message>,
    pub workers: Workers,
    pub theme: Theme,
}

impl Shared {
    /// The bytes of the file that the cursor is in, with its missing tail if it has one.
    pub fn file(&self) -> ByteRange {
        self.layout().file_at(self.selection.cursor)
    }

    /// The name of that file, if the checkpoint is a folder.
    pub fn file_name(&self) -> Option<String> {
        self.layout().source.name_at(self.selection.cursor)
    }

    /// Moves the cursor to the start of the previous or the next file of a folder.
    pub fn step_to_file(&mut self, way: Way) {
        let (files, own) = (&self.layout().files, self.file().start);
        let next = match way {
            Way::On => files.iter().find(|file| file.start > own),
            Way::Back => files.iter().rfind(|file| file.start < own),
        };
        if let Some(&ByteRange { start, .. }) = next {
            self.select(|selection, layout| selection.point_at(layout, start));
        }
    }

    pub fn layout(&self) -> &Layout {
        self.document.layout()
    }

    /// The selected array.
    pub fn array(&self) -> Option<(ArrayId, &Array)> {
        self.selection.array.map(|id| (id, &self.layout().arrays[id]))
    }

    pub fn findings(&self) -> &[Finding] {
        &self.assessment.report.findings
    }

    pub fn node_is_behind(&self) -> bool {
        self.node_follows != Some(self.selection.moves)
    }

    /// Takes note of any NaN or infinity among values of an array that are being shown.
    pub fn saw(&mut self, id: ArrayId, values: impl IntoIterator<Item = f64>) {
        let weights = self.layout().arrays[id].non_finite;
        let sighting = |value: f64| match value.is_nan() {
            true => (weights.nan, "a NaN"),
            false => (weights.infinity, "an infinity"),
        };
        let seen = values.into_iter().filter(|value| !value.is_finite()).map(sighting);
        self.sighting = seen.chain(self.sighting).max_by_key(|(severity, _)| *severity);
    }

    /// Changes the selection.
    pub fn select(&mut self, change: impl FnOnce(&mut Selection, &Layout)) {
        change(&mut self.selection, self.document.layout());
    }

    /// Chooses a finding and selects the bytes of one of its places.
    pub fn select_finding(&mut self, number: usize, place: usize) {
        let Some(finding) = self.findings().get(number) else { return };
        let bytes = finding.places().get(place).copied();
        let hit = finding.arrays.first().cloned();
        self.finding = Some((number, place));
        self.select(|selection, layout| {
            if let Some(id) = hit.and_then(|hit| layout.arrays.iter().position(|a| a.path == hit)) {
                selection.select_array(layout, id);
            }
            if let Some(bytes) = bytes {
                selection.select_bytes(layout, bytes);
            }
        });
    }

    /// Gives the keys to a pane of a view.
    pub fn show(&mut self, view: View, focus: PaneId) {
        let settings = &mut self.settings;
        if settings.view != view {
            settings.came_from = Some((settings.view, settings.focus));
        }
        (settings.view, settings.focus) = (view, focus);
    }

    /// The reading plan for the selected array, if one is wanted and ready.
    pub fn overlay(&self) -> Option<&Arc<Overlay>> {
        let ((array, request), overlay) = self.plan.answered()?;
        let wanted = Some(*array) == self.selection.array && Some(*request) == self.settings.plan;
        overlay.as_ref().ok().filter(|_| wanted)
    }
}
