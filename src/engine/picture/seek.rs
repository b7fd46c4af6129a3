//! Finding the next NaN or run of zeros, block after block and array after array.

use dumpview_formats::values::Reader;
use dumpview_formats::{ArrayId, Block, ByteRange, Dims, Layout, unravel, volume};

use crate::work::Control;

/// What to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sought {
    /// A NaN or an infinity. Those that follow each other count as one.
    NotFinite,
    /// At least [`Sought::SHORTEST_RUN`] zeros in a row.
    Zeros,
}

impl Sought {
    /// Fewer zeros than this are no run.
    pub const SHORTEST_RUN: u64 = 16;

    fn matches(self, value: f64) -> bool {
        if self == Sought::Zeros { value == 0.0 } else { !value.is_finite() }
    }
}

/// A run of elements within one block.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The array.
    pub array: ArrayId,
    /// The index of the first.
    pub index: Dims,
    /// How many there are.
    pub count: u64,
    /// The value of the first.
    pub value: f64,
}

/// The next run that begins after an element, or at it if `inclusive`. The search goes on
/// through the other arrays and round to where it began, and reads only stored blocks.
pub fn seek(
    layout: &Layout,
    sought: Sought,
    (from, index): (ArrayId, &[u64]),
    inclusive: bool,
    control: &Control,
) -> Option<Found> {
    let (arrays, reader) = (&layout.arrays, layout.reader());
    let own = arrays[from].block_holding(index);
    let blocks_of = |id: ArrayId| (0..arrays[id].block_count()).map(move |position| (id, position));
    let others = (from + 1..arrays.len()).chain(0..from).flat_map(blocks_of);
    let first = own.unwrap_or(0);
    let order = blocks_of(from).skip(first).chain(others).chain(blocks_of(from).take(first + 1));
    control.expect(layout.source.size());
    for (visit, (id, position)) in order.enumerate() {
        control.proceed().ok()?;
        let (array, block) = (&arrays[id], arrays[id].block(position));
        let possible =
            array.element.number().is_some_and(|n| n.is_float() || sought == Sought::Zeros);
        if !possible || block.lost || !layout.source.holds(ByteRange::at(block.bytes.start, 1)) {
            continue;
        }
        let earliest = match own {
            Some(_) if visit == 0 => {
                block.region.position_of(index).saturating_add((!inclusive).into())
            }
            _ => 0,
        };
        if let Some((first, count, value)) = run_in(&reader, id, &block, sought, earliest, control)
        {
            return Some(Found { array: id, index: block.region.index_at(first), count, value });
        }
    }
    None
}

/// The first run of a block that begins at element `earliest` or later.
fn run_in(
    reader: &Reader,
    id: ArrayId,
    block: &Block,
    sought: Sought,
    earliest: u64,
    control: &Control,
) -> Option<(u64, u64, f64)> {
    // From the row of the element before, to see whether a run is already under way.
    let mut rest = block.region.clone();
    let mut skipped = 0;
    if let Some(&rows) = unravel(earliest.saturating_sub(1), &rest.extent).first() {
        rest.set(0, rest.start[0] + rows..rest.along(0).end);
        skipped = rows.saturating_mul(volume(&rest.extent[1..]));
    }
    let shortest = if sought == Sought::Zeros { Sought::SHORTEST_RUN } else { 1 };
    let counts = |&(first, count, _): &(u64, u64, f64)| first >= earliest && count >= shortest;
    let mut run = None;
    for (first, slab) in reader.batches(id, rest) {
        control.proceed().ok()?;
        control.advance(slab.bytes.len() as u64);
        if slab.is_all_missing() {
            break;
        }
        for (at, value) in slab.floats().into_iter().enumerate() {
            if sought.matches(value) && !slab.is_missing(at) {
                run.get_or_insert((skipped + first + at as u64, 0, value)).1 += 1;
            } else if let Some(ended) = run.take().filter(counts) {
                return Some(ended);
            }
        }
    }
    run.filter(counts)
}
