//! Statistics of whole arrays and of their blocks.

mod mapped;

use dumpview_formats::values::{NoRules, Scratch, Stats, Values};
use dumpview_formats::{Array, ArrayId, Findings, Layout};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::OpenFile;
use crate::scan::{Detail, Goal, Runner, Scan, Totals};
use crate::work::{Packed, WorkError};

/// While it runs, a scan holds about 500 bytes for each array.
const ARRAYS_PER_SCAN: usize = 50_000;

/// The statistics of one array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayStats {
    /// The array.
    pub array: ArrayId,
    /// Over all that could be read, with unwritten elements as the fill value.
    pub stats: Stats,
    /// How many elements could not be read.
    pub missing: u128,
    /// The statistics of each block, if they were asked for.
    pub blocks: Vec<Stats>,
}

/// Scans those of the arrays that hold numbers. The findings say why a block could not be read,
/// where the quick check does not.
pub fn stats(
    file: &OpenFile,
    arrays: &[ArrayId],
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
        let goal = Goal { arrays: batch, stats: Some(detail), ..Goal::default() };
        let scan = Scan::new(layout.arrays.clone(), layout.source.size(), goal, Box::new(NoRules));
        let mut totals = runner.run(&scan, file)?;
        keep(take_stats(&scan, &mut totals, layout));
        scan.conclude(totals, layout, &mut findings);
    }
    let mapped =
        ids.iter().copied().filter(|&id| layout.arrays[id].mapped().is_some()).collect_vec();
    if !mapped.is_empty() {
        keep(mapped::of(file, &mapped, runner, &mut findings)?);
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
        let (mut stats, mut blocks) = totals.take_stats(id);
        stats.merge(&fill_stats(array, array.unwritten_elements()));
        if detail == Detail::Blocks {
            blocks.resize(array.block_count(), Stats::default());
        }
        ArrayStats {
            array: id,
            stats,
            missing: array.elements().saturating_sub(stats.count),
            blocks,
        }
    };
    scan.goal().arrays.iter().filter(is_counted).map(of_array).collect()
}

fn fill_stats(array: &Array, count: u128) -> Stats {
    let Some(number) = array.element.number() else { return Stats::default() };
    Stats::of_array(array, Values::of(number, &array.filled(1), &mut Scratch::default()))
        .repeated(count)
}
