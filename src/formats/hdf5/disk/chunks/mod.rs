//! The six kinds of chunk index, and gathering what they yield.

mod btrees;
mod extensible_array;
mod fixed_array;
mod slots;

use std::ops::Range;

use super::cursor::Pointer;
use super::message::dataspace::{Dataspace, UNLIMITED};
use super::message::layout::{Chunking, Index};
use crate::codec::Filter;
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::hdf5::probe::{Probe, Structure};
use crate::{ByteRange, Chunk, Chunks, Dims, IndexBox, text, unravel, volume};

static UNUSED: Structure = Structure::padding("chunks outside the shape");
/// The most chunks of a dataset whose index stores nothing for each.
const MAX_IMPLICIT_CHUNKS: u64 = 1 << 24;

/// Reads the index of a dataset whose chunking has been checked against its dataspace.
pub fn read(probe: &Probe, layout: &Chunking, space: &Dataspace, filters: Vec<Filter>) -> Chunks {
    let shape: Dims = layout.dims[..space.shape.len()].into();
    let chunks = Chunks { shape, filters, stored: Vec::new(), lost: Vec::new() };
    let Some(at) = layout.at else { return chunks };
    let mut found = Collector::new(probe, layout, space, chunks);
    let read = match layout.index {
        _ if volume(&found.grid) == u64::MAX => Err(beyond_limit(at, u64::MAX)),
        Index::BTree1 => btrees::read_version1(&mut found, at),
        Index::Single(filtered) => {
            let (size, mask) = filtered.unwrap_or((found.raw_size, 0));
            found.add_at(0, Some(Entry { at, size, mask }));
            Ok(())
        }
        Index::Implicit => read_implicit(&mut found, at),
        Index::FixedArray => fixed_array::read(&mut found, at),
        Index::ExtensibleArray => extensible_array::read(&mut found, at),
        Index::BTree2 => btrees::read_version2(&mut found, at),
    };
    found.or_lose(read);
    found.finish()
}

/// The address of the header that a block of a fixed or extensible array names as its own.
pub fn owner_of_block(probe: &Probe, at: Pointer) -> Option<u64> {
    let prefix = probe.fetch("", at, 6 + probe.geometry.offset_size).ok()?;
    Some(prefix.cursor().from(6).pointer("").ok()?.to)
}

/// The chunks in blocks of an index of the new format, read without its header. libhdf5 gives all
/// of a kind the same parameters, and the checksums show whether the size of an element is right.
pub fn read_blocks(
    probe: &Probe,
    layout: &Chunking,
    space: &Dataspace,
    filters: &[Filter],
    blocks: &[Pointer],
) -> Vec<Chunk> {
    let (address, is_filtered) = (probe.geometry.offset_size, !filters.is_empty());
    let sizes = if is_filtered { address + 5..=address + 12 } else { address..=address };
    let read = |size| {
        let aside = probe.aside();
        aside.allow(probe.allow(0));
        let shape: Dims = layout.dims[..space.shape.len()].into();
        let chunks =
            Chunks { shape, filters: filters.into(), stored: Vec::new(), lost: Vec::new() };
        let mut found = Collector::new(&aside, layout, space, chunks);
        let slots = slots::Slots { header: layout.at?.to, is_filtered, size };
        match layout.index {
            Index::FixedArray => fixed_array::read_blocks(&mut found, slots, blocks),
            Index::ExtensibleArray => extensible_array::read_blocks(&mut found, slots, blocks),
            Index::BTree2 => btrees::read_loose(&mut found, size, blocks),
            _ => {}
        }
        probe.allow(aside.allow(0));
        Some(found.chunks.stored).filter(|stored| !stored.is_empty())
    };
    sizes.filter(|_| !blocks.is_empty()).find_map(read).unwrap_or_default()
}

fn beyond_limit(at: Pointer, limit: u64) -> Box<Fault> {
    let message = format!("it has more chunks than the limit of {}", text::count(limit));
    Fault::new(Cause::Unsupported, ByteRange::at(at.from, 1), message)
}

fn read_implicit(found: &mut Collector, at: Pointer) -> Read<()> {
    let whole = ByteRange::at(at.to, volume(&found.max_grid).saturating_mul(found.raw_size));
    if whole.end > found.probe.geometry.end {
        return Err(found.probe.past_end("chunks", at, whole.len()));
    }
    if volume(&found.max_grid) > MAX_IMPLICIT_CHUNKS {
        return Err(beyond_limit(at, MAX_IMPLICIT_CHUNKS));
    }
    for index in 0..volume(&found.max_grid) {
        let (at, size) = (at.plus(index * found.raw_size), found.raw_size);
        if at.to >= found.probe.source.size() {
            return Err(found.probe.past_end("chunk", at, size));
        }
        found.probe.spend(size, whole)?;
        found.add_at(index, Some(Entry { at, size, mask: 0 }));
    }
    Ok(())
}

/// What an index says about one chunk.
#[derive(Clone, Copy)]
struct Entry {
    at: Pointer,
    size: u64,
    mask: u32,
}

/// Takes chunks in the order of their index. What a fault costs is all between its neighbours.
struct Collector<'a> {
    probe: &'a Probe<'a>,
    layout: &'a Chunking,
    space: &'a Dataspace,
    chunks: Chunks,
    /// The bytes of a chunk before filtering.
    raw_size: u64,
    grid: Dims,
    /// The grid that array indexes count through: over the maximum shape, `slowest_axis` first.
    max_grid: Dims,
    slowest_axis: usize,
    /// The first chunk number of which nothing has been heard.
    next: u64,
    faults: Vec<Fault>,
    /// How many chunks lie outside the shape.
    strays: u64,
}

impl<'a> Collector<'a> {
    fn new(probe: &'a Probe, layout: &'a Chunking, space: &'a Dataspace, chunks: Chunks) -> Self {
        let unlimited = space.max_shape.iter().position(|&extent| extent == UNLIMITED);
        let slowest_axis = unlimited.filter(|_| matches!(layout.index, Index::ExtensibleArray));
        let (slowest_axis, mut max_grid) =
            (slowest_axis.unwrap_or(0), chunks.grid(&space.max_shape));
        max_grid[..=slowest_axis].rotate_right(1);
        Collector {
            probe,
            layout,
            space,
            raw_size: volume(&layout.dims),
            grid: chunks.grid(&space.shape),
            chunks,
            max_grid,
            slowest_axis,
            next: 0,
            faults: Vec::new(),
            strays: 0,
        }
    }

    fn or_lose<T>(&mut self, read: Read<T>) -> Option<T> {
        read.map_err(|fault| self.faults.push(*fault)).ok()
    }

    /// Takes the element at an index of a fixed or extensible array.
    fn add_at(&mut self, index: u64, entry: Option<Entry>) {
        let mut cell = unravel(index, &self.max_grid);
        cell[..=self.slowest_axis].rotate_left(1);
        self.add(&cell, entry);
    }

    /// Takes the chunk at a place in the grid, or the news that it is unwritten.
    fn add(&mut self, cell: &[u64], entry: Option<Entry>) {
        let is_inside = cell.iter().zip(&self.grid).all(|(at, count)| at < count);
        let number = self.cells_before(cell);
        if let Some(Entry { at, size, .. }) = entry
            && at.to.saturating_add(size) > self.probe.geometry.end
        {
            return self.faults.push(*self.probe.past_end("chunk", at, size));
        }
        if self.slowest_axis == 0 {
            self.settle(self.next..number);
            self.next = self.next.max(number + u64::from(is_inside));
        }
        let Some(entry) = entry else { return };
        let bytes = ByteRange::at(entry.at.to, entry.size);
        if !is_inside {
            return self.add_stray(cell, entry);
        }
        let is_plain = self.layout.plain_edges && self.crosses_edge(cell);
        let skipped_filters = if is_plain { u32::MAX } else { entry.mask };
        self.chunks.stored.push(Chunk { number, bytes, skipped_filters });
    }

    /// How many cells of the grid come before this one, which may lie outside it.
    fn cells_before(&self, cell: &[u64]) -> u64 {
        let (mut number, mut is_inside) = (0u64, true);
        for (&at, &count) in cell.iter().zip(&self.grid) {
            number = number.saturating_mul(count).saturating_add(if is_inside {
                at.min(count)
            } else {
                0
            });
            is_inside &= at < count;
        }
        number
    }

    fn crosses_edge(&self, cell: &[u64]) -> bool {
        let mut axes = cell.iter().zip(&self.chunks.shape).zip(&self.space.shape);
        axes.any(|((at, one), all)| (at + 1).saturating_mul(*one) > *all)
    }

    fn add_stray(&mut self, cell: &[u64], entry: Entry) {
        let bytes = ByteRange::at(entry.at.to, entry.size);
        let cause = match self.layout.index {
            // These hold room for chunks whether or not the shape reaches them.
            Index::Implicit | Index::Single(_) => {
                return self.probe.claim(&UNUSED, bytes, bytes.len());
            }
            Index::BTree1 => Cause::Inconsistent,
            _ => Cause::Curious,
        };
        let number = volume(&self.grid).saturating_add(self.strays);
        self.chunks.stored.push(Chunk { number, bytes, skipped_filters: entry.mask });
        self.strays += 1;
        if self.strays > 1 {
            return;
        }
        let chunk = IndexBox::at(Dims::from_slice(cell)).scaled(&self.chunks.shape);
        let shape = text::shape(&self.space.shape);
        let message = format!("chunk {chunk} is stored, although the shape is only {shape}");
        let address = ByteRange::at(entry.at.from, self.probe.geometry.offset_size);
        self.probe.report(Fault::new(cause, address, message), Loss::Nothing);
    }

    /// Reports the faults since the last good chunk as the loss of these chunks.
    fn settle(&mut self, numbers: Range<u64>) {
        if !self.faults.is_empty() {
            self.faults
                .drain(..)
                .for_each(|fault| self.probe.report(fault.into(), Loss::Chunks(numbers.clone())));
            self.chunks.lost.extend(Some(numbers).filter(|numbers| !numbers.is_empty()));
        }
    }

    fn finish(mut self) -> Chunks {
        let all = volume(&self.grid);
        self.settle(self.next..all);
        let Chunks { stored, lost, .. } = &mut self.chunks;
        stored.sort_by_key(|chunk| chunk.number);
        stored.dedup_by_key(|chunk| chunk.number);
        stored.shrink_to_fit();
        if self.slowest_axis != 0 && !lost.is_empty() {
            // The index runs across the grid, so any chunk that it did not yield may be lost.
            let inside =
                || stored.iter().map(|chunk| chunk.number).take_while(|&number| number < all);
            let starts = std::iter::once(0).chain(inside().map(|number| number + 1));
            let ends = inside().chain([all]);
            *lost = starts
                .zip(ends)
                .map(|(start, end)| start..end)
                .filter(|gap| !gap.is_empty())
                .collect();
        }
        self.chunks
    }
}
