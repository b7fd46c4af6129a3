//! Statistics of whole arrays and of their blocks.

mod mapped;

use dumpview_formats::values::{NoRules, Places, Profile, Scratch, Stats, Values};
use dumpview_formats::{Array, ArrayId, Findings, Layout, ravel};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::OpenFile;
use crate::scan::{Axes, Detail, Goal, Kept, Runner, Scan, Totals};
use crate::work::{Packed, WorkError};

/// While it runs, a scan holds about 500 bytes for each array.
const ARRAYS_PER_SCAN: usize = 50_000;

/// The statistics of one array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayStats {
    /// The array.
    pub array: ArrayId,
    /// Over all that could be read, with unwritten elements as the fill value. Boxes have none,
    /// and count as they are stored.
    pub stats: Stats,
    /// Where its extremes are, and its first NaN and infinity.
    pub places: Places,
    /// How many elements could not be read.
    pub missing: u128,
    /// The statistics of each block, if they were asked for.
    pub blocks: Vec<Stats>,
    /// The same for each index along an axis, if one was given.
    pub slices: Vec<Profile>,
}

impl ArrayStats {
    fn new(layout: &Layout, array: ArrayId, Kept { whole, blocks, slices }: Kept) -> Self {
        let Profile { stats, places } = whole;
        let missing = counted_elements(&layout.arrays[array]).saturating_sub(stats.count);
        ArrayStats { array, stats, places, missing, blocks, slices }
    }
}

fn counted_elements(array: &Array) -> u128 {
    let stored = || array.blocks().map(|block| u128::from(block.region.volume())).sum();
    match array.boxes() {
        Some(boxes) if boxes.is_incomplete() => array.elements().max(stored()),
        Some(_) => stored(),
        None => array.elements(),
    }
}

/// Scans those of the arrays that hold numbers. The findings say why a block could not be read,
/// where the quick check does not.
pub fn stats(
    file: &OpenFile,
    arrays: &[ArrayId],
    detail: Detail,
    runner: &dyn Runner,
) -> Result<(Packed<ArrayStats>, Findings), WorkError> {
    stats_along(file, arrays, &Axes::new(), detail, runner)
}

/// The same, and for some arrays also for each index along an axis, whose length the caller bounds.
pub fn stats_along(
    file: &OpenFile,
    arrays: &[ArrayId],
    axes: &Axes,
    detail: Detail,
    runner: &dyn Runner,
) -> Result<(Packed<ArrayStats>, Findings), WorkError> {
    let layout = &file.layout;
    let numeric = |id: &ArrayId| layout.arrays[*id].element.number().is_some();
    let ids = arrays.iter().copied().filter(numeric).collect_vec();
    let mut findings = Findings::default();
    let mut places = vec![0; layout.arrays.len()];
    ids.iter().zip(0..).for_each(|(&id, place)| places[id] = place);
    let mut all = Packed::new();
    let mut keep =
        |more: Vec<ArrayStats>| more.iter().for_each(|found| all.push(places[found.array], found));
    for batch in in_batches(&ids, layout) {
        let goal =
            Goal { arrays: batch, stats: Some(detail), axes: axes.clone(), ..Goal::default() };
        let scan =
            Scan::new(layout.arrays.clone(), layout.source.extents(), goal, Box::new(NoRules));
        let mut totals = runner.run(&scan, file)?;
        keep(take_stats(&scan, &mut totals, layout));
        scan.conclude(totals, layout, &mut findings);
    }
    let mapped =
        ids.iter().copied().filter(|&id| layout.arrays[id].mapped().is_some()).collect_vec();
    if !mapped.is_empty() {
        keep(mapped::of(file, &mapped, axes, runner, &mut findings)?);
    }
    all.sort();
    Ok((all, findings))
}

/// The arrays of each scan. They are neighbours in the file, so that little is read twice.
fn in_batches(ids: &[ArrayId], layout: &Layout) -> Vec<Vec<ArrayId>> {
    if ids.len() <= ARRAYS_PER_SCAN {
        return vec![ids.into()];
    }
    let start = |&id: &ArrayId| {
        let array = &layout.arrays[id];
        (array.block_count() > 0).then(|| array.block_bytes(0).start)
    };
    let in_file_order = ids.iter().copied().sorted_by_cached_key(start).collect_vec();
    in_file_order.chunks(ARRAYS_PER_SCAN).map(Vec::from).collect()
}

/// The statistics of the arrays of numbers that the file itself stores, if the scan was to keep any.
pub(crate) fn take_stats(scan: &Scan, totals: &mut Totals, layout: &Layout) -> Vec<ArrayStats> {
    let Some(detail) = scan.goal().stats else { return Vec::new() };
    let is_counted = |&&id: &&ArrayId| {
        layout.arrays[id].element.number().is_some() && layout.arrays[id].mapped().is_none()
    };
    let of_array = |&id: &ArrayId| {
        let array = &layout.arrays[id];
        let mut kept = totals.take_stats(id);
        if detail == Detail::Blocks {
            kept.blocks.resize(array.block_count(), Stats::default());
        }
        add_unwritten(array, scan.goal().axes.get(&id).copied(), &mut kept);
        ArrayStats::new(layout, id, kept)
    };
    scan.goal().arrays.iter().filter(is_counted).map(of_array).collect()
}

fn add_unwritten(array: &Array, axis: Option<usize>, kept: &mut Kept) {
    let unwritten = |count, along| {
        let first = array.first_unwritten(along).map(|index| ravel(&index, &array.shape));
        Profile::uniform(fill_stats(array, count), first.filter(|&first| first < u64::MAX))
    };
    let count = if array.boxes().is_some() { 0 } else { array.unwritten_elements() };
    if count > 0 {
        kept.whole.merge(&unwritten(count, None));
    }
    let Some(axis) = axis else { return };
    // Beside values that are lost, nothing says how many of an index are merely unwritten.
    let is_known = count > 0 && kept.whole.stats.count == array.elements();
    for index in 0..array.shape[axis] {
        let slice = kept.slice(index);
        if is_known {
            let unseen = (array.elements() / u128::from(array.shape[axis]))
                .saturating_sub(slice.stats.count);
            slice.merge(&unwritten(unseen, Some((axis, index))));
        }
    }
}

fn fill_stats(array: &Array, count: u128) -> Stats {
    let Some(number) = array.element.number() else { return Stats::default() };
    Stats::of_array(array, Values::of(number, &array.filled(1), &mut Scratch::default()))
        .repeated(count)
}
