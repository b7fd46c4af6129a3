//! The statistics and the histogram of an array, and the colour bar of a picture.

use dumpview_engine::picture::{self, Distribution, Field};
use dumpview_formats::text;
use ratatui::style::Style;

use super::words::{brief, ends};
use crate::canvas::Canvas;
use crate::shared::Shared;
use crate::theme::{self, BAD, BOLD, DIM, PLAIN, Theme};

const COLOUR_BAR: usize = 16;
const TALLEST: usize = 12;

/// A cell that shows a fraction between 0 and 1.
pub fn swatch(theme: Theme, fraction: f64) -> (char, Style) {
    if theme.has_colour() {
        (' ', theme.on(theme.ramp(fraction)))
    } else {
        (theme.shade(fraction), PLAIN)
    }
}

/// Draws the bar between the labels of its ends, and returns the column after it.
pub fn draw_colour_bar([low, high]: [String; 2], canvas: &mut Canvas) -> usize {
    let start = canvas.text(0, 0, &low, PLAIN) + 1;
    for step in 0..COLOUR_BAR {
        let (symbol, style) = swatch(canvas.theme, step as f64 / (COLOUR_BAR - 1) as f64);
        canvas.put(start + step, 0, symbol, style);
    }
    canvas.text(start + COLOUR_BAR + 1, 0, &high, PLAIN)
}

pub fn draw(shared: &Shared, field: &Field, distribution: &Distribution, canvas: &mut Canvas) {
    let is_of_cell = matches!(field.style, picture::Style::Velocities(_));
    let exact = shared
        .selection
        .array
        .filter(|_| !is_of_cell)
        .and_then(|id| shared.assessment.stats.get(&id));
    let (stats, missing) = exact
        .map_or((&distribution.stats, distribution.missing.into()), |all| {
            (&all.stats, all.missing)
        });
    let (min, max) = stats.extremes().map(|(min, max)| (brief(&min), brief(&max))).unzip();
    let worrying = |count: u128| (count > 0).then(|| text::count(count));
    let facts = [
        ("count", Some(text::count(stats.count)), PLAIN),
        ("missing", worrying(missing), BAD),
        ("min", min, PLAIN),
        ("max", max, PLAIN),
        ("mean", stats.mean().map(text::short_float), PLAIN),
        ("NaN", Some(text::count(stats.nan)), if stats.nan > 0 { BAD } else { PLAIN }),
        ("infinite", worrying(stats.inf), BAD),
        ("zeros", Some(text::count(stats.zeros)), PLAIN),
    ];
    let sampled = distribution.sampled && exact.is_none();
    // The picture of a mesh shows one component, and may draw on other arrays.
    let of_mesh = shared.selection.array.and_then(|id| shared.layout().parsed.mesh()?.array(id));
    let title = match (is_of_cell, sampled) {
        (true, true) => "a sample of this cell",
        (true, false) => "values of this cell",
        (false, true) => "a sample; c reads all",
        (false, false) if of_mesh.is_some() => "all values of this array",
        (false, false) => "all values",
    };
    canvas.text(0, 0, title, BOLD);
    let mut row = 1;
    for (label, value, style) in facts {
        let Some(value) = value else { continue };
        canvas.text(0, row, label, DIM);
        canvas.text_before(canvas.width(), row, &value, style);
        row += 1;
    }
    if stats.mean().is_some() {
        draw_bars(
            distribution,
            super::plot::is_logarithmic(shared, field),
            &mut canvas.from(0, row + 1),
        );
    }
}

fn draw_bars(distribution: &Distribution, logarithmic: bool, canvas: &mut Canvas) {
    let title = format!("histogram{}", if distribution.sampled { " of a sample" } else { "" });
    canvas.text(0, 0, &title, BOLD);
    let (scale, bars) = distribution.histogram(canvas.width(), logarithmic);
    let rows = canvas.height().saturating_sub(2).min(TALLEST);
    let most = bars.iter().copied().max().unwrap_or(0).max(1);
    for (column, &count) in bars.iter().enumerate() {
        // Rounded up, so that a single outlier shows.
        let height = (count as f64 / most as f64 * (8 * rows) as f64).ceil() as usize;
        let style = PLAIN.fg(canvas.theme.category(0));
        for level in (0..rows).filter(|level| height > 8 * level) {
            let filled = ((height - 8 * level).min(8) - 1) as f64 / 8.0;
            canvas.put(
                column,
                rows - level,
                theme::pick(&['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'], filled),
                style,
            );
        }
    }
    let [low, high] = ends(scale.low, scale.high);
    canvas.text(0, rows + 1, &low, DIM);
    canvas.text_before(canvas.width(), rows + 1, &high, DIM);
}
