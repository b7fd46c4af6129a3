//! Statistics of whole arrays and of their blocks.

mod mapped;

use std::collections::HashMap;

use dumpview_formats::values::{NoRules, Scratch, Stats, Values};
use dumpview_formats::{Array, ArrayId, Findings, Layout};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::OpenFile;
use crate::scan::{Detail, Goal, Runner, Scan, Totals};
use crate::work::WorkError;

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
) -> Result<(Vec<ArrayStats>, Findings), WorkError> {
    let layout = &file.layout;
    let numeric = |id: &ArrayId| layout.arrays[*id].element.number().is_some();
    let goal = Goal {
        arrays: arrays.iter().copied().filter(numeric).collect(),
        stats: Some(detail),
        ..Goal::default()
    };
    let scan = Scan::new(layout.arrays.clone(), layout.source.size(), goal, Box::new(NoRules));
    let mut totals = runner.run(&scan, file)?;
    let (mut all, mut findings) = (take_stats(&scan, &mut totals, layout), Findings::default());
    scan.conclude(totals, layout, &mut findings);
    let ids = &scan.goal().arrays;
    let mapped =
        ids.iter().copied().filter(|&id| layout.arrays[id].mapped().is_some()).collect_vec();
    if !mapped.is_empty() {
        all.extend(mapped::of(file, &mapped, runner, &mut findings)?);
        let places: HashMap<_, _> = ids.iter().zip(0..).collect();
        all.sort_by_key(|found| places[&found.array]);
    }
    Ok((all, findings))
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
