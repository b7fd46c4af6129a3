//! Turning the pixels of a plot into characters.

use dumpview_engine::picture::{Field, Heat, Pixel, Scale, Style};
use dumpview_formats::{Severity, text};
use itertools::Itertools;
use ratatui::style::Color;

use super::{axes, has_means, is_logarithmic, pixels_per_row};
use crate::canvas::Canvas;
use crate::panes::viewport::{self, GUTTER};
use crate::panes::{histogram, words};
use crate::shared::Shared;
use crate::theme::{BAD, BOLD, DIM, PLAIN};

pub struct Painter<'a> {
    shared: &'a Shared,
    field: &'a Field,
    heat: &'a Heat,
    cursor: usize,
    scale: Scale,
    /// The unit of what a pixel shows, or nothing.
    unit: String,
}

fn value_of(shared: &Shared, field: &Field, pixel: &Pixel) -> Option<f64> {
    (pixel.count > 0).then_some(match field.style {
        Style::Density => pixel.count as f64,
        _ if shared.settings.by_magnitude => pixel.magnitude(),
        _ => pixel.mean,
    })
}

impl<'a> Painter<'a> {
    pub fn new(
        shared: &'a Shared,
        field: &'a Field,
        heat: &'a Heat,
        cursor: usize,
        is_projected: bool,
    ) -> Self {
        let ends = heat.pixels.iter().filter_map(|pixel| match field.is_profile() {
            true => (pixel.count > 0).then_some(pixel.extremes.into()),
            false => value_of(shared, field, pixel).map(|value| [value; 2]),
        });
        let scale = Scale::spanning(ends.flatten(), is_logarithmic(shared, field));
        let unit = match (&field.style, &field.space) {
            (Style::Density, _) => String::new(),
            (Style::Velocities(_), Some(space)) if is_projected => {
                format!("{} x {}", field.unit, space.unit)
            }
            _ => field.unit.clone(),
        };
        Painter { shared, field, heat, cursor, scale, unit }
    }

    /// Draws the picture in at most so many rows, and below those the legend and the readout.
    pub fn draw(&self, rows: usize, canvas: &mut Canvas) {
        let window = &self.heat.window;
        if self.field.is_profile() {
            self.draw_profile(rows, canvas);
            axes(self.field).draw_across(window, &mut canvas.from(GUTTER, rows));
        } else {
            self.draw_image(&mut canvas.from(GUTTER, 0));
            axes(self.field).draw(
                window,
                window.height.div_ceil(pixels_per_row(self.shared)),
                canvas,
            );
        }
        self.draw_legend(&mut canvas.from(1, rows + 1));
        canvas.text(1, rows + 2, &self.readout(), BOLD);
    }

    /// What must stand out in a pixel, whatever else is there.
    fn alarm(&self, pixel: &Pixel) -> Option<(char, ratatui::style::Style)> {
        let badge = self.shared.theme.badge(Some(Severity::Error));
        match pixel.not_finite {
            Some(value) => Some((if value.is_nan() { 'N' } else { 'I' }, badge)),
            None => pixel.missing.then_some(('╱', BAD)),
        }
    }

    fn draw_image(&self, canvas: &mut Canvas) {
        let (window, per_row, theme) =
            (&self.heat.window, pixels_per_row(self.shared), canvas.theme);
        for (row, column) in (0..window.height.div_ceil(per_row)).cartesian_product(0..window.width)
        {
            let numbers =
                [0, per_row - 1].map(|half| (row * per_row + half) * window.width + column);
            let pixels =
                numbers.map(|number| self.heat.pixels.get(number).copied().unwrap_or_default());
            let fractions = pixels.map(|pixel| {
                value_of(self.shared, self.field, &pixel).map(|v| self.scale.fraction(v))
            });
            let alarm = pixels
                .iter()
                .max_by_key(|p| (p.not_finite.is_some(), p.missing))
                .and_then(|p| self.alarm(p));
            let (symbol, style) = alarm.unwrap_or(match fractions {
                [None, None] => (' ', PLAIN),
                [Some(only), _] if per_row == 1 => histogram::swatch(theme, only),
                [Some(upper), lower] => (
                    '▀',
                    PLAIN.fg(theme.ramp(upper)).bg(lower.map_or(Color::Reset, |f| theme.ramp(f))),
                ),
                [None, Some(lower)] => ('▄', PLAIN.fg(theme.ramp(lower))),
            });
            match (numbers.contains(&self.cursor), alarm) {
                (true, None | Some(('╱', _))) => {
                    let under = fractions
                        .into_iter()
                        .flatten()
                        .next()
                        .map_or(PLAIN, |f| theme.on(theme.ramp(f)));
                    canvas.put(column, row, '◆', under.patch(BOLD));
                }
                _ => canvas.put(column, row, symbol, style),
            }
        }
        for marker in self.field.space.iter().flat_map(|space| &space.markers) {
            if let Some(pixel) =
                window.pixel_at(marker.at).filter(|&at| self.alarm(&self.heat.pixels[at]).is_none())
            {
                canvas.put(pixel % window.width, pixel / window.width / per_row, '★', BOLD);
            }
        }
    }

    /// Each column reaches from the least to the greatest of the values that fall on it.
    fn draw_profile(&self, rows: usize, canvas: &mut Canvas) {
        canvas.text_before(GUTTER - 1, 0, &words::rough(self.scale.high), DIM);
        canvas.text_before(GUTTER - 1, rows.saturating_sub(1), &words::rough(self.scale.low), DIM);
        if !self.unit.is_empty() {
            viewport::draw_in_gutter(&format!("[{}]", self.unit), rows, canvas);
        }
        let halves = 2 * rows.max(1);
        let half_of = |value: f64| {
            (((1.0 - self.scale.fraction(value)) * halves as f64) as usize).min(halves - 1)
        };
        for (column, pixel) in self.heat.pixels.iter().enumerate() {
            let ends = [half_of(pixel.extremes.0), half_of(pixel.extremes.1)];
            let reach = ends[0].min(ends[1])..=ends[0].max(ends[1]);
            let style =
                if column == self.cursor { BOLD } else { PLAIN.fg(canvas.theme.category(0)) };
            for row in 0..rows {
                let (symbol, style) = match [2 * row, 2 * row + 1]
                    .map(|half| pixel.count > 0 && reach.contains(&half))
                {
                    [true, true] => ('█', style),
                    [true, false] => ('▀', style),
                    [false, true] => ('▄', style),
                    _ => self
                        .alarm(pixel)
                        .unwrap_or((if column == self.cursor { '│' } else { ' ' }, DIM)),
                };
                canvas.put(GUTTER + column, row, symbol, style);
            }
            self.alarm(pixel)
                .into_iter()
                .for_each(|(symbol, style)| canvas.put(GUTTER + column, 0, symbol, style));
        }
    }

    fn draw_legend(&self, canvas: &mut Canvas) {
        let mut at = 0;
        if !self.field.is_profile() {
            let [low, high] = words::ends(self.scale.low, self.scale.high);
            at = histogram::draw_colour_bar([low, words::with_unit(&high, &self.unit)], canvas) + 2;
        }
        if self.shared.settings.by_magnitude && has_means(self.field) {
            at = canvas.text(at, 0, "largest magnitude,", BOLD) + 1;
        }
        at = canvas.text(
            at,
            0,
            if self.scale.logarithmic { "log of magnitude" } else { "linear" },
            DIM,
        ) + 2;
        for look in self.heat.pixels.iter().filter_map(|pixel| self.alarm(pixel)).unique() {
            let name = match look.0 {
                'N' => "NaN",
                'I' => "infinite",
                _ => "missing",
            };
            at = canvas.legend(at, look, name);
        }
        if super::can_be_projected(self.field) {
            at = canvas.text(at, 0, "i: slice or projection", DIM) + 2;
        }
        if self.heat.unplaced > 0 {
            canvas.text(
                at,
                0,
                &format!("{} without a place", text::counted(self.heat.unplaced, "row")),
                BAD,
            );
        }
    }

    fn readout(&self) -> String {
        let (pixel, window) = (&self.heat.pixels[self.cursor], &self.heat.window);
        let quantity = |number: f64| words::with_unit(&text::short_float(number), &self.unit);
        let value = match (pixel.not_finite, pixel.count) {
            (Some(value), _) => text::float(value),
            (None, 0) => if pixel.missing { "missing" } else { "nothing" }.into(),
            (None, count) if self.field.style == Style::Density => text::counted(count, "particle"),
            (None, 1) => quantity(pixel.mean),
            (None, count) if self.shared.settings.by_magnitude => {
                format!(
                    "{}, the largest magnitude of {}",
                    quantity(pixel.magnitude()),
                    text::count(count)
                )
            }
            (None, count) => {
                format!("{}, the mean of {}", quantity(pixel.mean), text::count(count))
            }
        };
        let value =
            if pixel.missing && pixel.count > 0 { value + "; others are missing" } else { value };
        let (point, axes) = (viewport::point_of(window, self.cursor), axes(self.field));
        let place = window.plane.0[..2].iter().filter_map(|&axis| axes.place(axis, point[axis]));
        format!("◆ {}: {value}", place.format(", "))
    }
}
