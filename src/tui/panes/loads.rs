//! The load of each rank as bars, and its imbalance.

use dumpview_engine::picture::{Health, Load};

use crate::canvas::{Canvas, width_of};
use crate::theme::{BOLD, DIM, PLAIN};

/// With more ranks than rows, a bar stands for several and shows the greatest of them.
pub fn draw(
    title: &str,
    loads: &[Load],
    imbalance: f64,
    amount: fn(u64) -> String,
    canvas: &mut Canvas,
) {
    canvas.text(0, 0, title, BOLD);
    canvas.text(0, 1, &format!("imbalance {imbalance:.2} (max/mean)"), DIM);
    let per_bar = loads.len().div_ceil(canvas.height().saturating_sub(2).max(1)).max(1);
    let bar = |group: &[Load]| {
        let name = match group {
            [first, .., last] => format!("{}-{}", first.rank, last.rank),
            _ => group[0].rank.to_string(),
        };
        let health = group.iter().map(|load| load.health).max().unwrap_or(Health::Sound);
        (name, group.iter().map(|load| load.amount).max().unwrap_or(0), health, group[0].rank)
    };
    let bars: Vec<_> = loads.chunks(per_bar).map(bar).collect();
    let most = bars.iter().map(|bar| bar.1).max().unwrap_or(0).max(1);
    let start = bars.iter().map(|bar| bar.0.len()).max().unwrap_or(0) + 3;
    let room = canvas.width().saturating_sub(start + width_of(&amount(most)) + 1);
    for (row, (name, load, health, rank)) in (2..).zip(bars) {
        canvas.mark(0, row, health.severity());
        canvas.text_before(start - 1, row, &name, PLAIN);
        let length = (load as f64 / most as f64 * room as f64).ceil() as usize;
        canvas.text(
            start,
            row,
            &"▇".repeat(length),
            PLAIN.fg(canvas.theme.category(rank as usize)),
        );
        canvas.text_before(canvas.width(), row, &amount(load), PLAIN);
    }
}
