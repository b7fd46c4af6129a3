//! Filling, outlining and labelling the units of a slice.

use std::collections::HashMap;

use dumpview_engine::picture::{Arrangement, Atlas, Health, Raster, Scale, Unit};
use dumpview_formats::{BlockKind, Bounds, text};
use itertools::Itertools;
use ratatui::style::Style;

use super::Survey;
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
    pub fn chosen(shared: &Shared, atlas: &Atlas) -> Self {
        let offered = [
            (Colouring::Reader, shared.overlay().is_some()),
            (Colouring::Owner, atlas.units.iter().take(64).any(|unit| unit.owner.is_some())),
            (Colouring::Health, true),
            (Colouring::Objects, true),
            (Colouring::Size, true),
            (Colouring::Level, atlas.arrangement == Arrangement::Physical),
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
    atlas: &'a Atlas,
    raster: &'a Raster,
    colouring: Colouring,
    scale: Scale,
    theme: Theme,
}

impl<'a> Painter<'a> {
    pub(super) fn new(shared: &'a Shared, survey: &'a Survey, raster: &'a Raster) -> Self {
        let colouring = Colouring::chosen(shared, &survey.atlas);
        let (low, high) = survey.spans[usize::from(colouring == Colouring::Size)];
        let scale = Scale { low: low as f64, high: high as f64, logarithmic: false };
        Painter { shared, atlas: &survey.atlas, raster, colouring, scale, theme: shared.theme }
    }

    /// The rank, reader or level that a pixel takes its colour from.
    fn category(&self, unit: &Unit, level: u8) -> Option<u32> {
        match self.colouring {
            Colouring::Reader => self.shared.overlay()?.reader_of(unit.block?),
            Colouring::Owner => unit.owner,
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

    /// Whatever the colours show, a unit that is not sound is hatched.
    fn look(&self, unit: &Unit, level: u8) -> (char, Style) {
        let theme = self.theme;
        let by_amount = |amount: u64| histogram::swatch(theme, self.scale.fraction(amount as f64));
        self.look_of(unit.health).unwrap_or_else(|| {
            match (self.colouring, self.category(unit, level)) {
                (Colouring::Objects, _) => by_amount(unit.objects),
                (Colouring::Size, _) => by_amount(unit.bytes),
                (Colouring::Health, _) => (' ', theme.on(theme.health(None))),
                (Colouring::Level, _) if !theme.has_colour() => {
                    (char::from(b'0' + level % 10), DIM)
                }
                (_, Some(number)) => (' ', theme.on(theme.category(number as usize))),
                (_, None) => (' ', theme.on(theme.neutral())),
            }
        })
    }

    fn unit_at(&self, column: usize, row: usize) -> Option<usize> {
        let window = &self.raster.window;
        (column < window.width)
            .then(|| self.raster.pixels.get(row * window.width + column))?
            .copied()?
            .map(|(unit, _)| unit)
    }

    pub fn draw(&self, selected: Option<usize>, cursor: usize, canvas: &mut Canvas) {
        let (window, pixels) = (&self.raster.window, &self.raster.pixels);
        let labels = self.label_places();
        // Outlines would drown units of a cell or two.
        let outlined = labels.len() * 5 <= pixels.len();
        for (row, column) in (0..window.height).cartesian_product(0..window.width) {
            let Some((at, level)) = pixels[row * window.width + column] else {
                if self.raster.unplaced > 0 {
                    canvas.put(column, row, '╱', BAD);
                }
                continue;
            };
            let (mut symbol, mut style) = self.look(&self.atlas.units[at], level);
            if outlined && self.unit_at(column, row + 1) != Some(at) {
                style = style.patch(UNDERLINED);
            }
            let wide = column > 0 && self.unit_at(column - 1, row) == Some(at);
            if outlined && self.unit_at(column + 1, row) != Some(at) && (wide || symbol == ' ') {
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

    /// For each unit in view: the row, first column and length of its best run for a label.
    fn label_places(&self) -> HashMap<usize, (usize, usize, usize)> {
        let mut runs: HashMap<usize, Vec<_>> = HashMap::new();
        for (row, line) in self.raster.pixels.chunks(self.raster.window.width).enumerate() {
            let mut column = 0;
            for run in line.chunk_by(|a, b| a.map(|(unit, _)| unit) == b.map(|(unit, _)| unit)) {
                run[0].into_iter().for_each(|(unit, _)| {
                    runs.entry(unit).or_default().push((row, column, run.len()))
                });
                column += run.len();
            }
        }
        let middle_of_longest = |runs: Vec<(usize, usize, usize)>| {
            let longest = runs.into_iter().max_set_by_key(|run| run.2);
            longest[(longest.len() - 1) / 2]
        };
        runs.into_iter().map(|(unit, runs)| (unit, middle_of_longest(runs))).collect()
    }

    fn draw_label(
        &self,
        at: usize,
        (row, column, length): (usize, usize, usize),
        selected: bool,
        canvas: &mut Canvas,
    ) -> bool {
        let unit = &self.atlas.units[at];
        let level = self.raster.pixels[row * self.raster.window.width + column]
            .map_or(0, |(_, level)| level);
        let whose = match (self.colouring, self.category(unit, level)) {
            (Colouring::Reader, Some(reader)) => Some(format!("→{reader}")),
            (Colouring::Level, _) => None,
            _ => unit
                .owner
                .filter(|_| self.atlas.kind != BlockKind::Rank)
                .map(|rank| format!("r{rank}")),
        };
        let id = if selected { format!("[{}]", unit.id) } else { unit.id.to_string() };
        let long = whose.map(|whose| format!("{id} {whose}"));
        let choices = long.into_iter().chain([id]).flat_map(|label| [format!(" {label} "), label]);
        let Some(label) = { choices }.find(|label| label.chars().count() < length) else {
            return false;
        };
        let start = column + (length - 1 - label.chars().count()).div_ceil(2);
        let mut style = self.look(unit, level).1;
        if self.unit_at(start, row + 1) != Some(at) {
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
        for marker in self.atlas.space.iter().flat_map(|space| &space.markers) {
            let Some(pixel) = window.pixels_of(&Bounds::at(marker.at)).next() else { continue };
            let symbol = if (layer.start..=layer.end).contains(&marker.at[window.plane.depth()]) {
                '★'
            } else {
                '+'
            };
            let style = self.raster.pixels[pixel]
                .map_or(PLAIN, |(at, level)| self.look(&self.atlas.units[at], level).1);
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
                .map(|&(at, level)| (&self.atlas.units[at], level))
        };
        let mut entries = Vec::new();
        let healths = seen()
            .map(|(unit, _)| unit.health)
            .chain((self.raster.unplaced > 0).then_some(Health::Missing));
        for health in healths.sorted().rev().dedup() {
            entries.extend(self.look_of(health).map(|look| (look, health.name().to_owned())));
        }
        if let Some(marker) = self.atlas.space.iter().flat_map(|space| &space.markers).next() {
            entries.push((('★', BOLD), format!("{} (+ at another depth)", marker.noun)));
        }
        let noun = match self.colouring {
            Colouring::Owner => "rank",
            Colouring::Level => "level",
            other => other.name(),
        };
        let numbers =
            seen().filter_map(|(unit, level)| self.category(unit, level)).sorted().dedup();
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
