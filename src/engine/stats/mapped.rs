//! Statistics of arrays whose values lie in other arrays or files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use dumpview_formats::values::{Profile, Run, Scratch, Stats};
use dumpview_formats::{Array, ArrayId, FileId, Findings, IndexBox, Layout, ravel};
use itertools::Itertools;

use super::{ArrayStats, fill_stats, stats};
use crate::OpenFile;
use crate::boxes::{grain_of, grown};
use crate::scan::{Axes, Detail, Kept, Runner};
use crate::sources::split;
use crate::work::{Threads, WorkError, side_by_side};

const PORTION_BYTES: u64 = 4 << 20;

/// Sources that are taken whole are scanned file by file, like any array. The other arrays, and those
/// that have an axis, are read through their mappings, in this process.
pub(super) fn of(
    file: &OpenFile,
    ids: &[ArrayId],
    axes: &Axes,
    runner: &dyn Runner,
    findings: &mut Findings,
) -> Result<Vec<ArrayStats>, WorkError> {
    let Some(sources) = &file.sources else { return Ok(Vec::new()) };
    let mut totals = ids.iter().map(|_| Kept::default()).collect_vec();
    let mut by_file: BTreeMap<FileId, Vec<(usize, Arc<Array>)>> = BTreeMap::new();
    for (position, &id) in ids.iter().enumerate() {
        let array = &file.layout.arrays[id];
        if let Some(reason) = array.obstacle() {
            findings.leave_unchecked(format!("{}: its values {reason}", array.path));
        }
        let axis = axes.get(&id).copied().filter(|_| array.obstacle().is_none());
        let Some(split) = split(array).filter(|_| axis.is_none()) else {
            totals[position] = read(&file.layout, id, axis, &runner.threads())?;
            continue;
        };
        for (array, count) in split.fills {
            totals[position].whole.merge(&Profile::uniform(fill_stats(array, count), None));
        }
        for (file, stored) in split.stored {
            by_file.entry(file).or_default().push((position, stored));
        }
    }
    let boxes = ids.iter().map(|&id| boxes_of(&file.layout.arrays[id])).collect_vec();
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
            let ArrayStats { stats, places, .. } = scanned[&Arc::as_ptr(array)];
            let (to, shape) = (
                boxes[*position].get(&Arc::as_ptr(array)),
                &file.layout.arrays[ids[*position]].shape,
            );
            let places = places.map(|at| Some(ravel(&to?.index_at(at), shape)));
            totals[*position].whole.merge(&Profile { stats, places });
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
    Ok(ids.iter().zip(totals).map(|(&id, kept)| ArrayStats::new(&file.layout, id, kept)).collect())
}

/// The box that each source fills, of those that fill one.
fn boxes_of(array: &Array) -> BTreeMap<*const Array, &IndexBox> {
    let shares = array.mapped().into_iter().flat_map(|mapped| mapped.shares.iter().rev());
    let boxes = shares.filter(|share| share.to.is_box());
    boxes
        .filter_map(|share| Some((Arc::as_ptr(&share.from.as_ref()?.0.array), &share.to.bounds)))
        .collect()
}

/// The portions and the order of adding are fixed, so any number of threads gives the same bits.
fn read(
    layout: &Layout,
    id: ArrayId,
    axis: Option<usize>,
    threads: &Threads,
) -> Result<Kept, WorkError> {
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
            let (slab, mut scratch) = (reader.read_box(id, &region), Scratch::default());
            let (values, mut whole, mut slices) =
                (slab.values(&mut scratch), Profile::default(), BTreeMap::new());
            for present in slab.present() {
                let (first, values) = (present.start as u64, values.part(present));
                let run = Run { array, region: &region, first, values, stats: &Stats::of(values) };
                whole.merge(&run.profile(axis, |index, more| {
                    Profile::merge(slices.entry(index).or_default(), &more)
                }));
            }
            done.lock().unwrap_or_else(PoisonError::into_inner).insert(number, (whole, slices));
            control.advance(region.volume() * size);
        }
    });
    control.proceed()?;
    let mut total = Kept::default();
    total.slices.resize(axis.map_or(0, |axis| array.shape[axis] as usize), Profile::default());
    for (whole, slices) in done.into_inner().unwrap_or_else(PoisonError::into_inner).values() {
        total.whole.merge(whole);
        slices.iter().for_each(|(&index, more)| total.slice(index).merge(more));
    }
    Ok(total)
}
