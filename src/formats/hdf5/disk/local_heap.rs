//! Local heaps, which hold the names in an old-style group.

use super::cursor::{Bytes, Cursor, Pointer};
use crate::hdf5::fault::{Cause, Fault, Read};
use crate::hdf5::probe::{Probe, Structure};
use crate::{ByteRange, text};

static HEADER: Structure = Structure::index("local heap", "HEAP");
static DATA: Structure = Structure::index("local heap data", "");

pub struct LocalHeap<'a> {
    /// As much of the data as the file has.
    data: Bytes<'a>,
    size: u64,
    at: Pointer,
}

impl<'a> LocalHeap<'a> {
    pub fn read(probe: &'a Probe<'a>, at: Pointer) -> Read<Self> {
        const NO_FREE_BLOCK: u64 = 1;
        let geometry = probe.geometry;
        let header =
            probe.enter(&HEADER, at, 8 + 2 * geometry.length_size + geometry.offset_size)?;
        probe.claim(&HEADER, header.range(), header.range().len());
        let mut cursor = header.cursor();
        cursor.preamble(0)?;
        cursor.reserved(3)?;
        let size = cursor.length("data segment size")?;
        let free = cursor.optional("offset to head of free list", geometry.length_size, "none")?;
        cursor.ensure(
            free.is_none_or(|free| free == NO_FREE_BLOCK || free < size),
            || "has a free list that begins outside its data",
        )?;
        let at = cursor.pointer("address of data segment")?;
        // The names before a cut are still of use.
        let present = size.min(probe.source.size().saturating_sub(at.to));
        let data = probe.enter(&DATA, at, if present == 0 { size } else { present })?;
        probe.claim(&DATA, ByteRange::at(at.to, size), size);
        Ok(LocalHeap { data, size, at })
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
