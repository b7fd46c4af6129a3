//! Filling, outlining and labelling the blocks of a slice.

use std::collections::HashMap;

use dumpview_engine::picture::{BlockMap, Health, PlacedBlock, Placement, Raster, Scale};
use dumpview_formats::{BlockKind, Bounds, text};
use itertools::Itertools;
use ratatui::style::Style;

use super::Overview;
use crate::areas::View;
use crate::canvas::Canvas;
use crate::panes::histogram;
use crate::shared::Shared;
use crate::theme::{self, BAD, BOLD, DIM, PLAIN, REVERSED, Theme, UNDERLINED};

#[derive(Clone, Copy, PartialEq)]
pub enum Colouring {
    Reader,
    Owner,
    Health,
    Objects,
    Size,
    Level,
}

impl Colouring {
    /// The user's choice among those that make sense here; beside the findings, health.
    pub fn chosen(shared: &Shared, map: &BlockMap) -> Self {
        let level_of = |block: Option<&PlacedBlock>| Some(block?.cell?.level);
        let has_levels =
            map.mesh.is_some() && level_of(map.blocks.first()) != level_of(map.blocks.last());
        let offered = [
            (Colouring::Reader, shared.overlay().is_some() && map.mesh.is_none()),
            (Colouring::Level, has_levels),
            (Colouring::Owner, map.blocks.iter().take(64).any(|block| block.owner.is_some())),
            (Colouring::Health, true),
            (Colouring::Objects, true),
            (Colouring::Size, true),
            (Colouring::Level, map.placement == Placement::Physical && !has_levels),
        ];
        let offered = offered.into_iter().filter(|(_, useful)| *useful).collect_vec();
        match shared.settings.view {
            View::Space => offered[shared.settings.space_colouring % offered.len()].0,
            _ => Colouring::Health,
        }
    }

    pub fn name(self) -> &'static str {
        ["reader", "owner", "health", "object count", "stored size", "refinement level"]
            [self as usize]
    }
}

pub struct Painter<'a> {
    shared: &'a Shared,
    map: &'a BlockMap,
    raster: &'a Raster,
    colouring: Colouring,
    scale: Scale,
    theme: Theme,
}

impl<'a> Painter<'a> {
    pub(super) fn new(shared: &'a Shared, overview: &'a Overview, raster: &'a Raster) -> Self {
        let colouring = Colouring::chosen(shared, &overview.map);
        let (low, high) = overview.spans[usize::from(colouring == Colouring::Size)];
        let scale = Scale { low: low as f64, high: high as f64, logarithmic: false };
        Painter { shared, map: &overview.map, raster, colouring, scale, theme: shared.theme }
    }

    /// The rank, reader or level that a pixel takes its colour from.
    fn category(&self, block: &PlacedBlock, level: u8) -> Option<u32> {
        match self.colouring {
            Colouring::Reader => self.shared.overlay()?.reader_of(block.stored?),
            Colouring::Owner => block.owner,
            Colouring::Level => Some(level.into()),
            _ => None,
        }
    }

    fn look_of(&self, health: Health) -> Option<(char, Style)> {
        match (health, health.severity()) {
            (Health::Missing, _) => Some(('╱', BAD)),
            (Health::Unwritten, _) => Some(('·', DIM)),
            (_, severity) => severity.map(|severity| {
                (theme::mark(severity), self.theme.on(self.theme.health(Some(severity))))
            }),
        }
    }

    /// Whatever the colours show, a block that is not sound is hatched.
    fn look(&self, block: &PlacedBlock, level: u8) -> (char, Style) {
        let theme = self.theme;
        let by_amount = |amount: u64| histogram::swatch(theme, self.scale.fraction(amount as f64));
        self.look_of(block.health).unwrap_or_else(|| {
            match (self.colouring, self.category(block, level)) {
                (Colouring::Objects, _) => by_amount(block.objects),
                (Colouring::Size, _) => by_amount(block.bytes),
                (Colouring::Health, _) => (' ', theme.on(theme.health(None))),
                (Colouring::Level, _) if !theme.has_colour() => {
                    (char::from(b'0' + level % 10), DIM)
                }
                (_, Some(number)) => (' ', theme.on(theme.category(number as usize))),
                (_, None) => (' ', theme.on(theme.neutral())),
            }
        })
    }

    fn block_at(&self, column: usize, row: usize) -> Option<usize> {
        let window = &self.raster.window;
        (column < window.width)
            .then(|| self.raster.pixels.get(row * window.width + column))?
            .copied()?
            .map(|(block, _)| block)
    }

    pub fn draw(&self, selected: Option<usize>, cursor: usize, canvas: &mut Canvas) {
        let (window, pixels) = (&self.raster.window, &self.raster.pixels);
        let labels = self.label_places();
        // Outlines would drown blocks of a cell or two.
        let outlined = labels.len() * 5 <= pixels.len();
        for (row, column) in (0..window.height).cartesian_product(0..window.width) {
            let Some((at, level)) = pixels[row * window.width + column] else {
                if self.raster.unplaced > 0 {
                    canvas.put(column, row, '╱', BAD);
                }
                continue;
            };
            let (mut symbol, mut style) = self.look(&self.map.blocks[at], level);
            if outlined && self.block_at(column, row + 1) != Some(at) {
                style = style.patch(UNDERLINED);
            }
            let wide = column > 0 && self.block_at(column - 1, row) == Some(at);
            if outlined && self.block_at(column + 1, row) != Some(at) && (wide || symbol == ' ') {
                symbol = '▕';
            }
            canvas.put(column, row, symbol, style);
        }
        let mut labelled = false;
        for (&at, &place) in &labels {
            labelled |=
                self.draw_label(at, place, Some(at) == selected, canvas) && Some(at) == selected;
        }
        self.draw_markers(canvas);
        if !labelled && selected.is_some() {
            let (column, row) = (cursor % window.width, cursor / window.width);
            canvas.put(column, row, '◆', BOLD);
        }
    }

    /// For each block in view: the row, first column and length of its best run for a label.
    fn label_places(&self) -> HashMap<usize, (usize, usize, usize)> {
        let mut runs: HashMap<usize, Vec<_>> = HashMap::new();
        for (row, line) in self.raster.pixels.chunks(self.raster.window.width).enumerate() {
            let mut column = 0;
            for run in line.chunk_by(|a, b| a.map(|(block, _)| block) == b.map(|(block, _)| block))
            {
                if let Some((block, _)) = run[0] {
                    runs.entry(block).or_default().push((row, column, run.len()));
                }
                column += run.len();
            }
        }
        let middle_of_longest = |runs: Vec<(usize, usize, usize)>| {
            let longest = runs.into_iter().max_set_by_key(|run| run.2);
            longest[(longest.len() - 1) / 2]
        };
        runs.into_iter().map(|(block, runs)| (block, middle_of_longest(runs))).collect()
    }

    fn draw_label(
        &self,
        at: usize,
        (row, column, length): (usize, usize, usize),
        selected: bool,
        canvas: &mut Canvas,
    ) -> bool {
        let block = &self.map.blocks[at];
        let level = self.raster.pixels[row * self.raster.window.width + column]
            .map_or(0, |(_, level)| level);
        let whose = match (self.colouring, self.category(block, level)) {
            (Colouring::Reader, Some(reader)) => Some(format!("→{reader}")),
            (Colouring::Level, _) => None,
            _ => block
                .owner
                .filter(|_| self.map.kind != BlockKind::Rank)
                .map(|rank| format!("r{rank}")),
        };
        let id = if selected { format!("[{}]", block.id) } else { block.id.to_string() };
        let long = whose.map(|whose| format!("{id} {whose}"));
        let choices = long.into_iter().chain([id]).flat_map(|label| [format!(" {label} "), label]);
        let Some(label) = { choices }.find(|label| label.chars().count() < length) else {
            return false;
        };
        let start = column + (length - 1 - label.chars().count()).div_ceil(2);
        let mut style = self.look(block, level).1;
        if self.block_at(start, row + 1) != Some(at) {
            style = style.patch(UNDERLINED);
        }
        canvas.text(
            start,
            row,
            &label,
            if selected { style.patch(BOLD).patch(REVERSED) } else { style },
        );
        true
    }

    /// Markers are few, so those of other depths show too, as smaller signs.
    fn draw_markers(&self, canvas: &mut Canvas) {
        let (window, layer) = (&self.raster.window, &self.raster.layer);
        for marker in self.map.space.iter().flat_map(|space| &space.markers) {
            let Some(pixel) = window.pixels_of(&Bounds::at(marker.at)).next() else { continue };
            let symbol = if (layer.start..=layer.end).contains(&marker.at[window.plane.depth()]) {
                '★'
            } else {
                '+'
            };
            let style = self.raster.pixels[pixel]
                .map_or(PLAIN, |(at, level)| self.look(&self.map.blocks[at], level).1);
            canvas.put(pixel % window.width, pixel / window.width, symbol, style.patch(BOLD));
        }
    }

    pub fn draw_legend(&self, canvas: &mut Canvas) {
        let seen = || {
            self.raster
                .pixels
                .iter()
                .flatten()
                .dedup()
                .map(|&(at, level)| (&self.map.blocks[at], level))
        };
        let mut entries = Vec::new();
        let healths = seen()
            .map(|(block, _)| block.health)
            .chain((self.raster.unplaced > 0).then_some(Health::Missing));
        for health in healths.sorted().rev().dedup() {
            entries.extend(self.look_of(health).map(|look| (look, health.name().to_owned())));
        }
        if let Some(marker) = self.map.space.iter().flat_map(|space| &space.markers).next() {
            entries.push((('★', BOLD), format!("{} (+ at another depth)", marker.noun)));
        }
        let noun = match self.colouring {
            Colouring::Owner => "rank",
            Colouring::Level => "level",
            other => other.name(),
        };
        let numbers =
            seen().filter_map(|(block, level)| self.category(block, level)).sorted().dedup();
        for number in numbers.filter(|_| self.theme.has_colour()) {
            entries.push((
                (' ', self.theme.on(self.theme.category(number as usize))),
                format!("{noun} {number}"),
            ));
        }
        let at = entries.iter().fold(0, |at, (look, name)| canvas.legend(at, *look, name));
        let ends = [self.scale.low, self.scale.high].map(|amount| amount as u64);
        match self.colouring {
            Colouring::Objects => {
                histogram::draw_colour_bar(ends.map(text::count), &mut canvas.from(at, 0))
            }
            Colouring::Size => {
                histogram::draw_colour_bar(ends.map(text::size), &mut canvas.from(at, 0))
            }
            _ => 0,
        };
    }
}
