//! Reading a box of an array whose elements lie in other arrays, or in plain files.

use std::ops::Range;

use itertools::Itertools;

use super::reader::{Reader, Slab, for_each_run};
use crate::{Array, Conversion, Dims, IndexBox, Lender, Mapped, MappedShare, Selection};

/// How many runs are looked up before they are read.
const RUNS_AT_A_TIME: usize = 1 << 14;
/// Runs share a read if it fetches at most so many times their bytes, or this little in all.
const WASTE: u64 = 16;
const SMALL_READ: u64 = 16 << 10;

/// Elements that follow each other both in the source and in the wanted box.
struct Run {
    index: Dims,
    positions: Range<usize>,
}

struct Gathering<'a> {
    reader: &'a Reader<'a>,
    mapped: &'a Mapped,
    wanted: &'a IndexBox,
    slab: &'a mut Slab,
    /// Empty until an element is lost. A later share may yet give it.
    is_lost: Vec<bool>,
}

/// Puts the mapped elements into a slab of fill values.
pub(super) fn gather(
    reader: &Reader,
    (array, mapped): (&Array, &Mapped),
    wanted: &IndexBox,
    slab: &mut Slab,
) {
    let mut gathering = Gathering { reader, mapped, wanted, slab, is_lost: Vec::new() };
    if !mapped.stretches.is_empty() {
        gathering.copy_stretches(&array.shape);
    }
    for share in mapped.shares.iter().filter(|share| share.to.may_touch(wanted)) {
        gathering.copy_share(share);
    }
    let mut position = 0;
    for alike in gathering.is_lost.chunk_by(|a, b| a == b) {
        if alike[0] {
            gathering.slab.lose(position..position + alike.len());
        }
        position += alike.len();
    }
}

impl Gathering<'_> {
    fn lose(&mut self, positions: Range<usize>) {
        self.is_lost.resize(self.wanted.volume() as usize, false);
        self.is_lost[positions].fill(true);
    }

    fn copy_stretches(&mut self, shape: &[u64]) {
        let (size, stretches) = (self.slab.element.size(), &self.mapped.stretches);
        for_each_run(self.wanted, &IndexBox::whole(shape), shape, |first, positions| {
            let start = first.saturating_mul(size);
            let end = start.saturating_add(positions.len() as u64 * size);
            let target = |byte: u64| positions.start * size as usize + (byte - start) as usize;
            let later = &stretches[stretches.partition_point(|it| it.bytes.end <= start)..];
            for stretch in later.iter().take_while(|stretch| stretch.bytes.start < end) {
                let from = stretch.bytes.start.max(start);
                let bytes = target(from)..target(stretch.bytes.end.min(end));
                let offset = stretch.offset.saturating_add(from - stretch.bytes.start);
                let source = stretch.file.and_then(|file| self.mapped.files.as_ref()?.source(file));
                let buffer = &mut self.slab.bytes[bytes.clone()];
                if source.is_none_or(|source| source.read_into(offset, buffer).is_err()) {
                    self.lose(bytes.start / size as usize..bytes.end.div_ceil(size as usize));
                }
            }
        });
    }

    fn copy_share(&mut self, MappedShare { to, from }: &MappedShare) {
        let as_indices = |run: Range<u64>| run.start as usize..run.end as usize;
        let Some((lender, from)) = from else {
            return to.for_each_run(self.wanted, &mut |_, run| self.lose(as_indices(run)));
        };
        if let Some((shared, in_source)) = matching_boxes(to, from, self.wanted) {
            let read = self.read(lender, &in_source);
            return for_each_run(self.wanted, &shared, &shared.extent, |first, positions| {
                self.copy(&read, first as usize, positions);
            });
        }
        let mut runs = Vec::new();
        to.for_each_run(self.wanted, &mut |mut number, mut left| {
            while !left.is_empty() {
                let (index, len) = from.locate(number);
                let len = len.min(left.end - left.start);
                runs.push(Run { index, positions: as_indices(left.start..left.start + len) });
                (number, left.start) = (number + len, left.start + len);
                if runs.len() == RUNS_AT_A_TIME {
                    self.copy_runs(lender, &std::mem::take(&mut runs));
                }
            }
        });
        self.copy_runs(lender, &runs);
    }

    /// Reads the box around the runs, or halves them if that would be mostly in vain.
    fn copy_runs(&mut self, lender: &Lender, runs: &[Run]) {
        let Some(rank) = runs.first().map(|run| run.index.len()) else { return };
        let along = |axis: usize| {
            let len = |run: &Run| if axis + 1 == rank { run.positions.len() as u64 } else { 1 };
            let ends = runs.iter().flat_map(|run| [run.index[axis], run.index[axis] + len(run)]);
            let (start, end) = ends.minmax().into_option().unwrap_or_default();
            start..end
        };
        let around: IndexBox = (0..rank).map(along).collect();
        let needed: u64 = runs.iter().map(|run| run.positions.len() as u64).sum();
        if around.volume() > (needed * WASTE).max(SMALL_READ / lender.array.element.size()) {
            let (first, second) = runs.split_at(runs.len() / 2);
            self.copy_runs(lender, first);
            return self.copy_runs(lender, second);
        }
        let read = self.read(lender, &around);
        for run in runs {
            self.copy(&read, around.position_of(&run.index) as usize, run.positions.clone());
        }
    }

    /// A box of the source, in the type of the wanted elements.
    fn read(&self, lender: &Lender, region: &IndexBox) -> Slab {
        let read = self.reader.read_lent(self.mapped, lender, region);
        let element = &self.slab.element;
        if read.element == *element {
            return read;
        }
        let conversion = Conversion::between(&read.element, element);
        let bytes = conversion.expect("without one the array has an obstacle").apply(&read.bytes);
        Slab { element: element.clone(), bytes, missing: read.missing }
    }

    fn copy(&mut self, read: &Slab, first: usize, positions: Range<usize>) {
        let (size, end) = (self.slab.element.size() as usize, first + positions.len());
        self.slab.bytes[positions.start * size..positions.end * size]
            .copy_from_slice(&read.bytes[first * size..end * size]);
        if let Some(flags) = self.is_lost.get_mut(positions.clone()) {
            flags.fill(false);
        }
        let later = &read.missing[read.missing.partition_point(|lost| lost.end <= first)..];
        for lost in later.iter().take_while(|lost| lost.start < end) {
            let target = |position: usize| position.clamp(first, end) - first + positions.start;
            self.lose(target(lost.start)..target(lost.end));
        }
    }
}

/// For two boxes of one shape, but for axes of one index: what is wanted of the first, and the same
/// part of the second.
fn matching_boxes(
    to: &Selection,
    from: &Selection,
    wanted: &IndexBox,
) -> Option<(IndexBox, IndexBox)> {
    let long_axes =
        |bounds: &IndexBox| bounds.extent.iter().positions(|&len| len > 1).collect_vec();
    let shared = to.bounds.intersection(wanted).filter(|_| to.is_box() && from.is_box())?;
    let mut in_source = from.bounds.clone();
    for (axis, other) in long_axes(&to.bounds).into_iter().zip(long_axes(&from.bounds)) {
        if to.bounds.extent[axis] != from.bounds.extent[other] {
            return None;
        }
        in_source.start[other] += shared.start[axis] - to.bounds.start[axis];
        in_source.extent[other] = shared.extent[axis];
    }
    Some((shared, in_source))
}
