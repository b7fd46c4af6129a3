//! Local heaps, which hold the names in an old-style group.

use super::cursor::{Bytes, Cursor, Pointer, before_nul};
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::hdf5::probe::{Extent, Geometry, Probe, Structure};
use crate::{ByteRange, RangeSet, text};

static HEADER: Structure = Structure::index("local heap", "HEAP");
static DATA: Structure = Structure::index("local heap data", "");

const NO_FREE_BLOCK: u64 = 1;

pub struct LocalHeap<'a> {
    /// As much of the data as the file has.
    data: Bytes<'a>,
    size: u64,
    at: Pointer,
    /// The offset of the first free block.
    free: u64,
}

pub fn header_size(geometry: &Geometry) -> u64 {
    8 + 2 * geometry.length_size + geometry.offset_size
}

pub fn is_data(extent: &Extent) -> bool {
    std::ptr::eq(extent.structure, &DATA)
}

impl<'a> LocalHeap<'a> {
    pub fn read(probe: &'a Probe<'a>, at: Pointer) -> Read<Self> {
        let geometry = probe.geometry;
        let header = probe.enter(&HEADER, at, header_size(&geometry))?;
        probe.claim(&HEADER, header.range(), header.range().len());
        let mut cursor = header.cursor();
        cursor.preamble(0)?;
        cursor.reserved(3)?;
        let size = cursor.length("data segment size")?;
        let free = cursor.length("offset to head of free list")?;
        let is_inside = free == NO_FREE_BLOCK || free < size;
        cursor.expect(is_inside, || "has a free list that begins outside its data");
        let at = cursor.pointer("address of data segment")?;
        // The names before a cut are still of use.
        let present = size.min(probe.source.size().saturating_sub(at.to));
        let data = probe.enter(&DATA, at, if present == 0 { size } else { present })?;
        probe.claim(&DATA, ByteRange::at(at.to, size), size);
        let heap = LocalHeap { data, size, at, free };
        if at.to.saturating_add(size) > geometry.end {
            let mut fault = probe.past_end(DATA.name, at, size);
            fault.range = header.range();
            probe.report(fault, Loss::Nothing);
        } else if is_inside && present == size {
            probe.or_lose(Loss::Nothing, heap.visit_free_blocks(|_| ()));
        }
        Ok(heap)
    }

    /// Follows the free list, as libhdf5 does before it reads any name.
    fn visit_free_blocks(&self, mut visit: impl FnMut(ByteRange)) -> Read<()> {
        let fields = 2 * self.data.probe.geometry.length_size;
        let (mut offset, mut total) = (self.free, 0u64);
        while offset != NO_FREE_BLOCK {
            let mut block =
                self.data.cursor().from(offset).section("free block of a local heap", fields)?;
            let next = block.length("offset of next free block")?;
            let is_inside = next > 0 && next.saturating_add(fields) <= self.size;
            block.ensure(next == NO_FREE_BLOCK || is_inside, || {
                format!("leads on to offset {} of {}", text::count(next), text::count(self.size))
            })?;
            let free = ByteRange::at(offset, block.length("size of free block")?);
            block.ensure(free.end <= self.size, || {
                format!("has a size of {}, which does not fit its heap", text::count(free.len()))
            })?;
            total = total.saturating_add(free.len().max(1));
            block.ensure(total <= self.size, || "is part of a free list that loops")?;
            visit(free);
            offset = next;
        }
        Ok(())
    }

    /// The bytes of its data.
    pub fn range(&self) -> ByteRange {
        ByteRange::at(self.at.to, self.size)
    }

    /// The offsets that are free, unless their list is damaged.
    pub fn free_blocks(&self) -> Option<RangeSet> {
        let mut free = Vec::new();
        self.visit_free_blocks(|block| free.push(block)).ok()?;
        Some(free.into_iter().collect())
    }

    /// The names that have not been freed, with their offsets.
    pub fn live_names(&self) -> Vec<(u64, &[u8])> {
        self.free_blocks().map(|free| self.names_outside(&free)).unwrap_or_default()
    }

    /// The names at all other offsets than these.
    pub fn names_outside(&self, free: &RangeSet) -> Vec<(u64, &[u8])> {
        let mut names = Vec::new();
        for used in free.gaps_in(ByteRange::at(0, self.data.range().len())) {
            let mut offset = used.start;
            while offset < used.end {
                let name = before_nul(&self.data.data[ByteRange::new(offset, used.end).indices()]);
                names.extend((!name.is_empty()).then_some((offset, name)));
                offset += (name.len() as u64 + 1).next_multiple_of(8);
            }
        }
        names
    }

    /// The text at an offset that `referrer` has just read.
    pub fn text(&self, offset: u64, referrer: &Cursor) -> Read<&[u8]> {
        self.admit(offset, referrer).and_then(|()| self.text_at(offset))
    }

    /// Fails unless an offset that `referrer` has just read lies within the heap.
    pub fn admit(&self, offset: u64, referrer: &Cursor) -> Read<()> {
        referrer.ensure(offset < self.size, || {
            let (offset, size) = (text::count(offset), text::count(self.size));
            format!("has a name at offset {offset} of a local heap of {size} bytes")
        })
    }

    /// The text at an offset, which must not be empty.
    pub fn name(&self, offset: u64) -> Read<&[u8]> {
        Some(self.text_at(offset)?).filter(|name| !name.is_empty()).ok_or_else(|| {
            let range = ByteRange::at(self.at.to.saturating_add(offset), 1);
            Fault::new(
                Cause::Invalid,
                range,
                format!("the name at {range} in a local heap is empty"),
            )
        })
    }

    fn text_at(&self, offset: u64) -> Read<&[u8]> {
        let mut cursor = self.data.cursor().from(offset);
        let searched = cursor.left();
        cursor.terminated("name").map_err(|fault| {
            let (probe, is_cut) = (self.data.probe, self.data.range().len() < self.size);
            let fault = if is_cut { probe.past_end(DATA.name, self.at, self.size) } else { fault };
            probe.spend(searched, fault.range).err().unwrap_or(fault)
        })
    }
}
