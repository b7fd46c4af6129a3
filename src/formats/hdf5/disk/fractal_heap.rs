//! Fractal heaps, which hold dense links, dense attributes and shared messages.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::btree2;
use super::cursor::{Bytes, Cursor, Pointer, little_endian, log2, width_for};
use super::fractal_blocks::{Block, Blocks, Filtered, Table, unfilter};
use super::free_space;
use super::message::filters;
use crate::codec::Filter;
use crate::hdf5::fault::{Cause, Loss, Read};
use crate::hdf5::probe::{Probe, Structure};
use crate::{ByteRange, text};

static HEADER: Structure = Structure::index("fractal heap header", "FRHP");
static HUGE_OBJECT: Structure = Structure::header("huge heap object", "");

pub struct FractalHeap {
    /// How many objects its header counts in its blocks.
    pub counted: u64,
    id_size: u64,
    /// The widths of the two numbers in the ID of a managed object.
    offset_width: u64,
    length_width: u64,
    filters: Vec<Filter>,
    /// By increasing heap offset.
    blocks: Vec<Block>,
    /// The objects that are stored outside the blocks, by key.
    huge: BTreeMap<u64, Huge>,
    /// Why some of those are unknown.
    huge_index: Read<()>,
}

#[derive(Clone, Copy)]
struct Huge {
    at: Pointer,
    stored_size: u64,
    /// The filter mask and the size before filtering.
    filtered: Option<(u32, u64)>,
}

impl FractalHeap {
    /// Reads the header and verifies all blocks; one that is damaged costs `loss`.
    pub fn read(probe: &Probe, at: Pointer, loss: Loss) -> Read<Self> {
        let geometry = probe.geometry;
        let filters_size = probe.peek(&HEADER, at, 9)?.cursor().from(7).uint("filter length", 2)?;
        let filter_fields =
            if filters_size > 0 { geometry.length_size + 4 + filters_size } else { 0 };
        let len = 26 + 12 * geometry.length_size + 3 * geometry.offset_size + filter_fields;
        let header = probe.checked(&HEADER, at, len)?;
        let mut cursor = header.cursor();
        cursor.preamble(0)?;
        let id_size = cursor.uint("heap ID length", 2)?;
        cursor.uint("filter length", 2)?;
        let checksummed = cursor.uint("flags", 1)? & 2 != 0;
        let largest_managed = cursor.uint("maximum size of managed objects", 4)?;
        cursor.length("next huge object ID")?;
        let huge_index = cursor.address("B-tree address of huge objects")?;
        cursor.length("free space in managed blocks")?;
        free_space::verify(probe, cursor.address("free-space manager address")?);
        let counted = read_statistics(&mut cursor)?;
        let table = Table::read(&mut cursor)?;
        let root = cursor.address("address of root block")?;
        let rows = cursor.uint("current number of rows in root indirect block", 2)?;
        let (mut root_filtered, mut pipeline) = (None, Vec::new());
        if filters_size > 0 {
            root_filtered = Some(Filtered::read(&mut cursor)?);
            pipeline = filters::read(&mut cursor.section("filter pipeline", filters_size)?)?;
        }

        let walk = Blocks { probe, header: at.to, table, checksummed, filters: &pipeline, loss };
        let blocks = root.map_or_else(Vec::new, |root| walk.read_all(root, rows, root_filtered));
        let mut heap = FractalHeap {
            counted,
            id_size,
            offset_width: table.offset_width,
            length_width: log2(table.largest_direct).div_ceil(8).min(width_for(largest_managed)),
            filters: pipeline,
            blocks,
            huge: BTreeMap::new(),
            huge_index: Ok(()),
        };
        if let Some(at) = huge_index {
            heap.read_huge_index(probe, at);
        }
        Ok(heap)
    }

    /// Whether an ID has room to say where a huge object is, rather than only its key.
    fn has_direct_ids(&self, probe: &Probe) -> bool {
        let (offset, length) = (probe.geometry.offset_size, probe.geometry.length_size);
        self.id_size > offset + length + if self.filters.is_empty() { 0 } else { 4 + length }
    }

    fn read_huge_index(&mut self, probe: &Probe, at: Pointer) {
        let is_direct = self.has_direct_ids(probe);
        let variant = u64::from(!self.filters.is_empty()) + 2 * u64::from(is_direct);
        btree2::walk(probe, at, btree2::HUGE_OBJECTS + variant, &mut |record| {
            let read = record.and_then(|mut record| {
                let huge = self.read_huge(&mut record)?;
                probe.claim(
                    &HUGE_OBJECT,
                    ByteRange::at(huge.at.to, huge.stored_size),
                    huge.stored_size,
                );
                if !is_direct {
                    self.huge.insert(record.length("huge object ID")?, huge);
                }
                Ok(())
            });
            if read.is_err() {
                self.huge_index = read.clone();
                probe.or_lose(Loss::Nothing, read);
            }
        });
    }

    fn read_huge(&self, cursor: &mut Cursor) -> Read<Huge> {
        let (at, stored_size) = (cursor.pointer("address")?, cursor.length("length")?);
        let filtered = match self.filters.is_empty() {
            true => None,
            false => Some((cursor.uint("filter mask", 4)? as u32, cursor.length("memory size")?)),
        };
        Ok(Huge { at, stored_size, filtered })
    }

    /// The offset within the heap that an ID names, if its object lies in a block.
    pub fn offset_of(&self, id: &[u8]) -> Option<u64> {
        let (first, rest) = id.split_first()?;
        rest.get(..self.offset_width as usize).filter(|_| first >> 4 == 0).map(little_endian)
    }

    /// The object that a heap ID names.
    pub fn object<'a>(&'a self, id: &mut Cursor<'a>, what: &'static str) -> Read<Bytes<'a>> {
        let first = id.uint("version and type", 1)?;
        match first >> 4 {
            0 => self.managed_object(id, what),
            1 => self.huge_object(id, what),
            2 => {
                let len = match self.id_size {
                    ..=18 => first & 15,
                    _ => (first & 15) << 8 | id.uint("extended length", 1)?,
                };
                let (probe, origin) = (id.probe, id.position());
                let data = id.part(what, len + 1)?.rest().into();
                Ok(Bytes { probe, what, data, origin, filtered: false })
            }
            kind => Err(id.fault(Cause::Invalid, format!("has the unknown type {kind}"))),
        }
    }

    fn managed_object<'a>(&'a self, id: &mut Cursor<'a>, what: &'static str) -> Read<Bytes<'a>> {
        let offset = id.uint("offset", self.offset_width)?;
        let wanted = ByteRange::at(offset, id.uint("length", self.length_width)?);
        let after = self.blocks.partition_point(|block| block.span.start <= offset);
        let Some(block) = self.blocks[..after].last().filter(|block| block.span.covers(wanted))
        else {
            let complaint =
                format!("names offset {}, where its heap has no block", text::count(offset));
            return Err(id.fault(Cause::Invalid, complaint));
        };
        let (probe, at) = (id.probe, block.at);
        match block.unfiltered.as_ref().map_err(Clone::clone)? {
            None => probe.fetch(what, at.plus(offset - block.span.start), wanted.len()),
            Some(bytes) => {
                let data = Cow::from(&bytes[wanted.indices_from(block.span.start)]);
                Ok(Bytes { probe, what, data, origin: at.to, filtered: true })
            }
        }
    }

    fn huge_object<'a>(&self, id: &mut Cursor<'a>, what: &'static str) -> Read<Bytes<'a>> {
        let huge = if self.has_direct_ids(id.probe) {
            self.read_huge(id)?
        } else {
            let key = id.uint("huge object ID", id.left().min(8))?;
            *self.huge.get(&key).ok_or_else(|| {
                let unknown =
                    || id.fault(Cause::Invalid, format!("names the unknown huge object {key}"));
                self.huge_index.clone().err().unwrap_or_else(unknown)
            })?
        };
        let stored = id.probe.fetch(what, huge.at, huge.stored_size)?;
        let Some((mask, size)) = huge.filtered else { return Ok(stored) };
        Ok(Bytes {
            data: unfilter(&stored, &self.filters, mask, size)?.into(),
            filtered: true,
            ..stored
        })
    }
}

/// Returns the number of managed objects.
fn read_statistics(cursor: &mut Cursor) -> Read<u64> {
    cursor.length("managed space")?;
    cursor.length("allocated managed space")?;
    cursor.length("offset of direct block allocation iterator")?;
    let count = cursor.length("number of managed objects")?;
    let names = [
        "size of huge objects",
        "number of huge objects",
        "size of tiny objects",
        "number of tiny objects",
    ];
    names.into_iter().try_for_each(|name| cursor.length(name).map(drop))?;
    Ok(count)
}
