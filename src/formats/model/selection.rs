//! Which elements of an array a mapping picks, and in what order.

use std::ops::Range;

use itertools::Itertools;

use crate::{Dims, IndexBox, volume};

/// The elements that a selection picks, as a file states them.
#[derive(Clone, Default)]
pub enum Cells {
    /// None.
    #[default]
    Nothing,
    /// Every one.
    All,
    /// Points of this rank, with their coordinates in a row.
    Points(usize, Vec<u64>),
    /// Boxes of this rank, each as its first and its last index, in a row.
    Blocks(usize, Vec<u64>),
    /// The start, stride, count and block of each axis. `u64::MAX` is no limit.
    Regular(Vec<[u64; 4]>),
}

impl Cells {
    /// Whether no block ends before it starts, or runs into the next of its pattern.
    pub(crate) fn is_well_formed(&self) -> bool {
        match self {
            Cells::Blocks(rank, corners) => corners
                .chunks(2 * rank)
                .all(|block| block.iter().zip(&block[*rank..]).all(|(first, last)| first <= last)),
            Cells::Regular(axes) => axes
                .iter()
                .all(|&[_, stride, count, block]| stride > 0 && (count < 2 || block <= stride)),
            _ => true,
        }
    }

    /// How many axes it has, unless it is all or nothing.
    pub fn rank(&self) -> Option<usize> {
        match self {
            Cells::Nothing | Cells::All => None,
            Cells::Points(rank, _) | Cells::Blocks(rank, _) => Some(*rank),
            Cells::Regular(axes) => Some(axes.len()),
        }
    }

    /// The axis along which it has no end, and its pattern there.
    pub fn growth(&self) -> Option<(usize, Stripes)> {
        let Cells::Regular(axes) = self else { return None };
        let axis = axes.iter().position(is_endless)?;
        let [start, stride, _, block] = axes[axis];
        Some((axis, Stripes::new(start, stride, block)))
    }

    /// One of the blocks that follow each other without end.
    pub fn nth_block(&self, number: u64) -> Cells {
        let Cells::Regular(axes) = self else { return self.clone() };
        let narrowed = |&axis: &[u64; 4]| match axis {
            [start, stride, u64::MAX, block] => {
                [start.saturating_add(stride.saturating_mul(number)), stride, 1, block]
            }
            limited => limited,
        };
        Cells::Regular(axes.iter().map(narrowed).collect())
    }
}

fn is_endless(&[_, _, count, block]: &[u64; 4]) -> bool {
    count == u64::MAX || block == u64::MAX
}

/// Blocks of indices that follow each other at even steps.
#[derive(Clone, Copy, Debug)]
pub struct Stripes {
    start: u64,
    stride: u64,
    block: u64,
}

impl Stripes {
    /// Blocks that touch count as one endless block.
    pub fn new(start: u64, stride: u64, block: u64) -> Self {
        match stride <= block {
            true => Stripes::from(start),
            false => Stripes { start, stride, block: block.max(1) },
        }
    }

    fn from(start: u64) -> Self {
        Stripes { start, stride: u64::MAX, block: u64::MAX }
    }

    /// How many of the indices below `extent` are selected.
    pub fn slices_before(self, extent: u64) -> u64 {
        let span = extent.saturating_sub(self.start);
        (span / self.stride * self.block).saturating_add((span % self.stride).min(self.block))
    }

    /// The smallest extent that has so many selected indices.
    pub fn end_of(self, slices: u64) -> u64 {
        slices.checked_sub(1).map_or(0, |last| self.index_of(last).saturating_add(1))
    }

    fn index_of(self, slice: u64) -> u64 {
        let skipped = (slice / self.block).saturating_mul(self.stride);
        self.start.saturating_add(skipped).saturating_add(slice % self.block)
    }

    /// How many selected indices are consecutive from this one on.
    fn run_from(self, slice: u64) -> u64 {
        self.block - slice % self.block
    }
}

/// Elements of an array, counted in row-major order.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The smallest box that holds them.
    pub bounds: IndexBox,
    top: Level,
}

/// What is selected along one axis and those after it. Past the last axis that is one element.
#[derive(Clone, Debug)]
struct Level {
    spans: Vec<Span>,
    count: u64,
}

/// Indices along one axis, under each of which the same is selected.
#[derive(Clone, Debug)]
struct Span {
    stripes: Stripes,
    slices: u64,
    /// How many elements the earlier spans of its level have.
    before: u64,
    below: Level,
}

impl Selection {
    /// The cells within an array of this shape, with `endless` indices along an axis without end.
    /// None if they are in a form that no writer of mappings makes, or are too many to count.
    pub fn new(cells: &Cells, shape: &[u64], endless: u64) -> Option<Self> {
        let slices = |axis: &[u64; 4]| match is_endless(axis) {
            true => endless,
            false => axis[2].saturating_mul(axis[3]),
        };
        match cells {
            _ if !cells.is_well_formed() => None,
            Cells::Points(..) => None,
            Cells::Nothing => Some(Self::nothing(shape.len())),
            Cells::All => Self::product(shape.iter().map(|&all| (Stripes::from(0), all)).collect()),
            Cells::Regular(axes) => {
                let stripes = |axis: &[u64; 4]| Stripes::new(axis[0], axis[1], axis[3]);
                Self::product(axes.iter().map(|axis| (stripes(axis), slices(axis))).collect())
            }
            Cells::Blocks(rank, corners) if corners.is_empty() => Some(Self::nothing(*rank)),
            Cells::Blocks(rank, corners) => {
                let mut blocks =
                    corners.chunks_exact(2 * rank).map(|it| it.split_at(*rank)).collect_vec();
                blocks.sort_unstable();
                let along = |axis: usize| {
                    let first = blocks.iter().map(|(first, _)| first[axis]).min()?;
                    Some(first..blocks.iter().map(|(_, last)| last[axis]).max()?.checked_add(1)?)
                };
                let bounds = (0..*rank).map(along).collect::<Option<_>>()?;
                Some(Selection { bounds, top: Level::of_blocks(&blocks, 0)? })
            }
        }
    }

    fn nothing(rank: usize) -> Self {
        let top = Level { spans: Vec::new(), count: 0 };
        Selection { bounds: IndexBox::whole(&Dims::from_elem(0, rank)), top }
    }

    fn product(axes: Vec<(Stripes, u64)>) -> Option<Self> {
        if axes.iter().any(|&(_, slices)| slices == 0) {
            return Some(Self::nothing(axes.len()));
        }
        let mut top = Level::ELEMENT;
        for &(stripes, slices) in axes.iter().rev() {
            let count = slices.checked_mul(top.count)?;
            top = Level { spans: vec![Span { stripes, slices, before: 0, below: top }], count };
        }
        let along = |&(stripes, slices): &(Stripes, u64)| {
            Some(stripes.start..stripes.index_of(slices - 1).checked_add(1)?)
        };
        Some(Selection { bounds: axes.iter().map(along).collect::<Option<_>>()?, top })
    }

    /// How many elements it has.
    pub fn count(&self) -> u64 {
        self.top.count
    }

    /// Whether it is all of its bounds.
    pub fn is_box(&self) -> bool {
        self.count() == self.bounds.volume() && self.count() < u64::MAX
    }

    /// Whether an array of this shape has all its elements.
    pub fn fits(&self, shape: &[u64]) -> bool {
        self.count() == 0
            || shape.len() == self.bounds.start.len()
                && shape.iter().enumerate().all(|(axis, &all)| self.bounds.along(axis).end <= all)
    }

    /// Whether it may have elements in a box of its rank.
    pub fn may_touch(&self, wanted: &IndexBox) -> bool {
        let overlap = |a: Range<u64>, b: Range<u64>| a.start.max(b.start) < a.end.min(b.end);
        self.count() > 0
            && (0..wanted.start.len())
                .all(|axis| overlap(self.bounds.along(axis), wanted.along(axis)))
    }

    /// Visits the runs along the last axis that it has in a box of its rank: the number of each
    /// run's first element in the selection, and the run's positions in the box.
    pub(crate) fn for_each_run(&self, wanted: &IndexBox, visit: &mut impl FnMut(u64, Range<u64>)) {
        match wanted.start.is_empty() {
            true => visit(0, 0..self.count()),
            false => self.top.for_each_run(wanted, 0, (0, 0), visit),
        }
    }

    /// The index of the element with a number below [`Self::count`], and how many follow each other
    /// from there along the last axis.
    pub(crate) fn locate(&self, mut number: u64) -> (Dims, u64) {
        let (mut index, mut run, mut level) = (Dims::new(), 1, &self.top);
        while let Some(span) =
            level.spans[..level.spans.partition_point(|span| span.before <= number)].last()
        {
            let slice = (number - span.before) / span.below.count;
            number = (number - span.before) % span.below.count;
            index.push(span.stripes.index_of(slice));
            run = span.stripes.run_from(slice).min(span.slices - slice);
            level = &span.below;
        }
        (index, run)
    }
}

impl Level {
    const ELEMENT: Level = Level { spans: Vec::new(), count: 1 };

    /// From sorted blocks, any two of which have the same indices along the axis or share none.
    fn of_blocks(blocks: &[(&[u64], &[u64])], axis: usize) -> Option<Self> {
        if axis == blocks.first()?.0.len() {
            return Some(Level::ELEMENT);
        }
        let mut level = Level { spans: Vec::new(), count: 0 };
        let mut end = 0;
        for alike in blocks.chunk_by(|a, b| (a.0[axis], a.1[axis]) == (b.0[axis], b.1[axis])) {
            let start = Some(alike[0].0[axis]).filter(|&start| start >= end)?;
            end = alike[0].1[axis].checked_add(1)?;
            let (before, below) = (level.count, Level::of_blocks(alike, axis + 1)?);
            level.count = before.checked_add((end - start).checked_mul(below.count)?)?;
            let stripes = Stripes::from(start);
            level.spans.push(Span { stripes, slices: end - start, before, below });
        }
        Some(level)
    }

    fn for_each_run(
        &self,
        wanted: &IndexBox,
        axis: usize,
        (number, position): (u64, u64),
        visit: &mut impl FnMut(u64, Range<u64>),
    ) {
        let (indices, step) = (wanted.along(axis), volume(&wanted.extent[axis + 1..]));
        let is_before = |span: &Span| span.stripes.end_of(span.slices) <= indices.start;
        let spans = self.spans[self.spans.partition_point(is_before)..].iter();
        for span in spans.take_while(|span| span.stripes.start < indices.end) {
            let mut slice = span.stripes.slices_before(indices.start);
            let end = span.stripes.slices_before(indices.end).min(span.slices);
            while slice < end {
                let number = number + span.before + slice * span.below.count;
                let position = position + (span.stripes.index_of(slice) - indices.start) * step;
                if span.below.spans.is_empty() {
                    let run = span.stripes.run_from(slice).min(end - slice);
                    visit(number, position..position + run);
                    slice += run;
                } else {
                    span.below.for_each_run(wanted, axis + 1, (number, position), visit);
                    slice += 1;
                }
            }
        }
    }
}
