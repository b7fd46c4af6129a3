//! Local heaps, which hold the names in an old-style group.

use super::cursor::{Bytes, Cursor, Pointer};
use super::fault::{Cause, Fault, Read};
use super::probe::{Probe, Structure};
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
        referrer.ensure(offset < self.size, || {
            let (offset, size) = (text::count(offset), text::count(self.size));
            format!("has a name at offset {offset} of a local heap of {size} bytes")
        })?;
        self.data.cursor().from(offset).terminated("name").map_err(|fault| {
            let is_cut = self.data.range().len() < self.size;
            if is_cut { self.data.probe.past_end(DATA.name, self.at, self.size) } else { fault }
        })
    }

    /// The fault of an empty string where a name should be.
    pub fn blank(&self, offset: u64) -> Box<Fault> {
        let range = ByteRange::at(self.at.to.saturating_add(offset), 1);
        let message = format!("the name of a member, at {range} in a local heap, is empty");
        Fault::new(Cause::Invalid, range, message)
    }
}
