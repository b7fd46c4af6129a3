//! Statistics of arrays whose values lie in other arrays or files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use dumpview_formats::values::Stats;
use dumpview_formats::{Array, ArrayId, FileId, Findings, IndexBox, Layout};
use itertools::Itertools;

use super::{ArrayStats, fill_stats, stats};
use crate::OpenFile;
use crate::boxes::{grain_of, grown};
use crate::scan::{Detail, Runner};
use crate::sources::split;
use crate::work::{Threads, WorkError, side_by_side};

const PORTION_BYTES: u64 = 4 << 20;

/// Sources that are taken whole are scanned file by file, like any array. The other arrays are read
/// through their mappings, in this process.
pub(super) fn of(
    file: &OpenFile,
    ids: &[ArrayId],
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<Vec<ArrayStats>, WorkError> {
    let Some(sources) = &file.sources else { return Ok(Vec::new()) };
    let mut totals = vec![Stats::default(); ids.len()];
    let mut by_file: BTreeMap<FileId, Vec<(usize, Arc<Array>)>> = BTreeMap::new();
    for (position, &id) in ids.iter().enumerate() {
        let array = &file.layout.arrays[id];
        if let Some(reason) = array.obstacle() {
            findings.leave_unchecked(format!("{}: its values {reason}", array.path));
        }
        let Some(split) = split(array) else {
            totals[position] = read(&file.layout, id, &runner.threads())?;
            continue;
        };
        for (array, count) in split.fills {
            totals[position].merge(&fill_stats(array, count));
        }
        for (file, stored) in split.stored {
            by_file.entry(file).or_default().push((position, stored));
        }
    }
    for (id, stored) in by_file {
        // A source that is mapped several times is scanned once.
        let distinct = stored.iter().map(|(_, array)| array).unique_by(|array| Arc::as_ptr(array));
        let distinct = distinct.collect_vec();
        let arrays = distinct.iter().map(|array| Array::clone(array)).collect();
        let Some(source) = OpenFile::bare(sources, id, arrays) else { continue };
        let all = (0..distinct.len()).collect_vec();
        let (scanned, found) = stats(&source, &all, Detail::Arrays, runner)?;
        sources.files.retire(&source.layout.source);
        let scanned: BTreeMap<_, _> =
            distinct.into_iter().map(Arc::as_ptr).zip(scanned.iter()).collect();
        for (position, array) in &stored {
            totals[*position].merge(&scanned[&Arc::as_ptr(array)].stats);
        }
        let name = source.path().display();
        found
            .unchecked()
            .iter()
            .for_each(|what| findings.leave_unchecked(format!("{name}: {what}")));
        findings.extend(found.list().iter().cloned().map(|mut finding| {
            finding.message.insert_str(0, &format!("{name}: "));
            finding.in_file(source.path())
        }));
    }
    let of_array = |(&array, stats): (&ArrayId, Stats)| {
        let missing = file.layout.arrays[array].elements().saturating_sub(stats.count);
        ArrayStats { array, stats, missing, blocks: Vec::new() }
    };
    Ok(ids.iter().zip(totals).map(of_array).collect())
}

/// The portions and the order of adding are fixed, so any number of threads gives the same bits.
fn read(layout: &Layout, id: ArrayId, threads: &Threads) -> Result<Stats, WorkError> {
    let (array, control) = (&layout.arrays[id], &threads.control);
    let (all, size) = (IndexBox::whole(&array.shape), array.element.size());
    let portion = grown(&grain_of(array), &array.shape, PORTION_BYTES / size);
    control.expect(all.volume().saturating_mul(size));
    let portions = Mutex::new(all.cut(&all.start, &portion).enumerate());
    let take = || portions.lock().unwrap_or_else(PoisonError::into_inner).next();
    let done = Mutex::new(BTreeMap::new());
    side_by_side(threads.count, || {
        let reader = layout.reader();
        while let Some((number, region)) = take().filter(|_| control.proceed().is_ok()) {
            let stats = reader.read_box(id, &region).stats();
            done.lock().unwrap_or_else(PoisonError::into_inner).insert(number, stats);
            control.advance(region.volume() * size);
        }
    });
    control.proceed()?;
    let mut total = Stats::default();
    done.into_inner()
        .unwrap_or_else(PoisonError::into_inner)
        .values()
        .for_each(|it| total.merge(it));
    Ok(total)
}
