//! The whole file in one line, and the symbols that it shares with the file map.

use dumpview_engine::picture::{FileMap, MapStretch};
use dumpview_formats::{ByteRange, Layout, Severity, text};
use ratatui::style::Style;

use crate::canvas::Canvas;
use crate::shared::Shared;
use crate::theme::{self, BAD, BOLD, DIM, PLAIN, Theme};
use crate::worker::Slot;

const OFFSET_WIDTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colouring {
    Array,
    Rank,
    Health,
}

/// The most remarkable thing in a stretch, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Padding,
    Data,
    SomeMetadata,
    Metadata,
    Gap,
    Zeros,
    Warning,
    Error,
    Overlap,
    Missing,
}

impl Feature {
    pub fn of(stretch: &MapStretch) -> Self {
        match stretch.severity {
            _ if stretch.overlap.is_some() => Feature::Overlap,
            _ if stretch.missing => Feature::Missing,
            Some(Severity::Error) => Feature::Error,
            Some(Severity::Warning) => Feature::Warning,
            // Metadata is full of zeros by nature.
            _ if stretch.zeros && stretch.data > 0 => Feature::Zeros,
            _ if stretch.gap.is_some() => Feature::Gap,
            _ if stretch.metadata > stretch.data => Feature::Metadata,
            _ if stretch.metadata > 0 => Feature::SomeMetadata,
            _ if stretch.data > 0 => Feature::Data,
            _ => Feature::Padding,
        }
    }

    pub fn name(self) -> &'static str {
        let names = [
            "padding",
            "data",
            "some metadata",
            "metadata",
            "unclaimed",
            "zeros",
            "warning",
            "error",
            "overlap",
            "missing",
        ];
        names[self as usize]
    }

    /// How it looks in data of a category, if that is what the colours are to show.
    pub fn look(self, theme: Theme, category: Option<usize>) -> (char, Style) {
        let fill = category.map_or(theme.health(None), |number| theme.category(number));
        let grey = theme.on(theme.neutral());
        match self {
            Feature::Padding => ('_', DIM),
            Feature::Data => match category {
                _ if theme.has_colour() && theme.ascii => (' ', theme.on(fill)),
                Some(number) if !theme.has_colour() => (['█', '▓'][number % 2], PLAIN),
                _ => ('█', PLAIN.fg(fill)),
            },
            Feature::SomeMetadata => ('·', theme.on(fill)),
            Feature::Metadata => ('≡', grey),
            Feature::Gap => ('?', BOLD),
            Feature::Zeros => ('0', PLAIN),
            Feature::Warning => {
                (theme::mark(Severity::Warning), theme.badge(Some(Severity::Warning)))
            }
            Feature::Error => (theme::mark(Severity::Error), theme.badge(Some(Severity::Error))),
            Feature::Overlap => ('&', theme.badge(Some(Severity::Error))),
            Feature::Missing => ('╱', BAD),
        }
    }
}

impl Colouring {
    /// The array or the rank that a stretch takes its colour from.
    pub fn category(self, layout: &Layout, stretch: &MapStretch) -> Option<usize> {
        let (id, position) = stretch.block?;
        match self {
            Colouring::Array => Some(id),
            Colouring::Rank => Some(layout.arrays[id].block(position).writer? as usize),
            Colouring::Health => None,
        }
    }
}

#[derive(Default)]
pub struct Strip {
    label: String,
    map: Slot<(usize, u64, ByteRange), FileMap>,
}

impl Strip {
    pub fn refresh(&mut self, shared: &Shared, width: usize) {
        let (document, assessment) = (shared.document.clone(), shared.assessment.clone());
        self.label = format!(" {} ", shared.file_name().unwrap_or("file".into()));
        let cells = width.saturating_sub(self.label.len() + OFFSET_WIDTH + 3).max(1);
        self.map.want(
            &shared.workers,
            (cells, shared.revision, shared.file()),
            move |(cells, _, whole), _| {
                let size = whole.len().div_ceil(cells as u64).max(1);
                Some(FileMap::new(document.layout(), &assessment.damage, whole, size))
            },
        );
    }

    pub fn offset_at(&self, column: usize) -> Option<u64> {
        Some(self.map.latest()?.stretches.get(column.checked_sub(self.label.len())?)?.range.start)
    }

    pub fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        canvas.text(0, 0, &self.label, DIM);
        let Some(map) = self.map.latest() else { return };
        let cursor = map.position_of(shared.selection.cursor);
        for (at, stretch) in map.stretches.iter().enumerate() {
            // At this scale nearly every stretch has a little metadata or a small gap.
            let feature = match Feature::of(stretch) {
                Feature::SomeMetadata | Feature::Gap if stretch.data > stretch.range.len() / 2 => {
                    Feature::Data
                }
                Feature::Gap if stretch.metadata > stretch.range.len() / 2 => Feature::Metadata,
                feature => feature,
            };
            let (symbol, style) = match feature {
                Feature::Data => ('━', PLAIN.fg(canvas.theme.health(None))),
                Feature::Metadata | Feature::SomeMetadata => ('≡', DIM),
                _ => feature.look(canvas.theme, None),
            };
            match (at == cursor, feature) {
                (true, Feature::Warning | Feature::Error | Feature::Overlap) => {
                    canvas.put(self.label.len() + at, 0, symbol, style.patch(theme::UNDERLINED));
                }
                (true, _) => canvas.put(self.label.len() + at, 0, '◆', BOLD),
                _ => canvas.put(self.label.len() + at, 0, symbol, style),
            }
        }
        canvas.text(
            self.label.len() + map.stretches.len() + 1,
            0,
            &text::size(map.range.len()),
            DIM,
        );
    }
}
