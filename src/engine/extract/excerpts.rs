//! Reading what a slice takes, a bounded excerpt at a time.

use std::ops::Range;

use dumpview_formats::values::Slab;
use dumpview_formats::{Dims, IndexBox, ravel, volume};
use itertools::Itertools;

use super::ExtractError;
use super::slice::Stride;
use super::view::View;
use crate::boxes::{grown, indices};

const EXCERPT_BYTES: u64 = 4 << 20;
/// The most that is read at once so that no chunk is decoded twice.
const BAND_BYTES: u64 = 256 << 20;
/// Skipping less than this costs more than reading it.
const SKIPPED_BYTES: u64 = 4 << 10;

/// The order in which excerpts may come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// Each follows the one before in the result.
    RowMajor,
    /// Whatever reads each chunk once.
    Any,
}

/// A box of the result.
pub(super) struct Excerpt {
    /// Its place in the result, counting the axes that a bare index drops.
    pub region: IndexBox,
    /// Where it comes from in the array.
    pub strides: Vec<Stride>,
    pub slab: Slab,
}

pub(super) fn counts(strides: &[Stride]) -> Dims {
    strides.iter().map(|axis| axis.count).collect()
}

/// Visits excerpts that together make up what the strides take.
pub(super) fn for_each_excerpt(
    view: &View,
    strides: &[Stride],
    order: Order,
    mut visit: impl FnMut(Excerpt) -> Result<(), ExtractError>,
) -> Result<(), ExtractError> {
    if counts(strides).contains(&0) {
        return Ok(());
    }
    let (size, ones) = (view.element().size(), Dims::from_elem(1, strides.len()));
    let outer = match order {
        Order::Any => spans(view, strides, &view.grain(), EXCERPT_BYTES / size),
        Order::RowMajor => spans(view, strides, &band(view, strides), EXCERPT_BYTES / size),
    };
    for (origin, tile) in cut(strides, &outer) {
        let inner = match box_around(view, &tile).volume().saturating_mul(size) {
            ..=BAND_BYTES => outer.clone(),
            _ if order == Order::Any => spans(view, &tile, &ones, EXCERPT_BYTES / size),
            _ => spans(view, &tile, &ones, BAND_BYTES / size),
        };
        for (mut corner, strides) in cut(&tile, &inner) {
            corner.iter_mut().zip(&origin).for_each(|(at, origin)| *at += origin);
            let region = IndexBox { start: corner, extent: counts(&strides) };
            visit(Excerpt { region, slab: read(view, &strides), strides })?;
        }
    }
    Ok(())
}

/// The smallest box of whole chunks whose part of the result is one run.
fn band(view: &View, strides: &[Stride]) -> Dims {
    let mut band = view.grain();
    let is_shared = |axis: usize| strides[axis].count > 1 && strides[axis].gap() < band[axis];
    let inner = (0..band.len()).find(|&axis| is_shared(axis)).map_or(band.len(), |axis| axis + 1);
    band[inner..].copy_from_slice(&view.shape[inner..]);
    band
}

/// How often each axis is cut: at multiples of the grain, into boxes of about `budget` elements.
fn spans(view: &View, strides: &[Stride], grain: &[u64], budget: u64) -> Dims {
    let (mut reach, mut inner_bytes) = (Dims::from_slice(grain), view.element().size());
    let mut grain = Dims::from_slice(grain);
    for (axis, stride) in strides.iter().enumerate().rev() {
        let is_whole = stride.hull().1 > 1 || view.is_cheap_to_read_whole(axis, SKIPPED_BYTES);
        let skipped = (stride.gap() - 1).saturating_mul(inner_bytes);
        let is_sparse = skipped > SKIPPED_BYTES && stride.gap() > grain[axis];
        if is_sparse || !is_whole {
            (grain[axis], reach[axis]) = (1, 1);
        } else {
            reach[axis] = view.shape[axis];
        }
        inner_bytes = inner_bytes.saturating_mul(reach[axis]);
        // Once an axis is cut, a box that spans two indices of an earlier one is no longer a run.
        if is_sparse {
            reach[..axis].copy_from_slice(&grain[..axis]);
            break;
        }
    }
    grown(&grain, &reach, budget)
}

/// The parts of the strides in each cell of a grid, row-major, each with its first index among them.
fn cut<'a>(
    strides: &'a [Stride],
    spans: &'a [u64],
) -> impl Iterator<Item = (Dims, Vec<Stride>)> + 'a {
    let mut next = Some(Dims::from_elem(0, strides.len()));
    std::iter::from_fn(move || {
        let corner = next.take()?;
        let axes = 0..strides.len();
        let part = |axis: usize| strides[axis].within_cell(corner[axis], spans[axis]);
        let parts = axes.clone().map(part).collect_vec();
        let has_more = |&axis: &usize| corner[axis] + parts[axis].count < strides[axis].count;
        next = axes.rev().find(has_more).map(|axis| {
            let mut after = corner.clone();
            after[axis] += parts[axis].count;
            after[axis + 1..].fill(0);
            after
        });
        Some((corner, parts))
    })
}

/// The box that is read for the strides.
fn box_around(view: &View, strides: &[Stride]) -> IndexBox {
    let around =
        |(axis, stride): (usize, &Stride)| match view.is_cheap_to_read_whole(axis, SKIPPED_BYTES) {
            true => (0, view.shape[axis]),
            false => stride.hull(),
        };
    let (start, extent) = strides.iter().enumerate().map(around).unzip();
    IndexBox { start, extent }
}

/// Reads the box around the strides, and picks what they take.
fn read(view: &View, strides: &[Stride]) -> Slab {
    let around = box_around(view, strides);
    let all = view.read_box(&around);
    let IndexBox { start, extent } = around;
    let is_whole = |axis: usize| strides[axis].step == 1 && strides[axis].count == extent[axis];
    let Some(axis) = (0..strides.len()).rfind(|&axis| !is_whole(axis)) else { return all };

    let mut picked = Slab { element: all.element.clone(), bytes: Vec::new(), missing: Vec::new() };
    let (run, stride) = (volume(&extent[axis + 1..]), strides[axis]);
    for mut index in indices(&counts(&strides[..axis])) {
        for (earlier, at) in index.iter_mut().enumerate() {
            *at = strides[earlier].at(*at) - start[earlier];
        }
        let line = ravel(&index, &extent) * extent[axis];
        for nth in 0..stride.count {
            let from = ((line + stride.at(nth) - start[axis]) * run) as usize;
            append(&mut picked, &all, from..from + run as usize);
        }
    }
    picked
}

pub(super) fn append(slab: &mut Slab, from: &Slab, positions: Range<usize>) {
    let size = from.element.size() as usize;
    if !from.missing.is_empty() {
        let targets = (slab.bytes.len() / size..).zip(positions.clone());
        targets.filter(|&(_, at)| from.is_missing(at)).for_each(|(to, _)| lose(slab, to));
    }
    slab.bytes.extend_from_slice(&from.bytes[positions.start * size..positions.end * size]);
}

/// Marks a position that is past all those marked so far.
pub(super) fn lose(slab: &mut Slab, position: usize) {
    match slab.missing.last_mut() {
        Some(last) if last.end == position => last.end += 1,
        _ => slab.missing.push(position..position + 1),
    }
}
