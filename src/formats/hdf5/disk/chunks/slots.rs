//! What fixed and extensible arrays share: their elements, pages and block prefixes.

use super::{Collector, Entry};
use crate::hdf5::disk::cursor::{Cursor, Pointer};
use crate::hdf5::fault::Read;
use crate::hdf5::probe::Structure;

static PAGE: Structure = Structure::index("data block page", "");

/// The elements in a page of any array that libhdf5 makes.
pub(super) const USUAL_PAGE_LEN: u64 = 1 << 10;

/// The form of one array's elements.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    /// Where the array's header is.
    pub header: u64,
    pub is_filtered: bool,
    /// Bytes per element.
    pub size: u64,
}

impl Slots {
    /// Reads the fields that the headers of both kinds of array begin with.
    pub fn read(found: &Collector, header: &mut Cursor) -> Read<Self> {
        header.preamble(0)?;
        let is_filtered = header.choice("client ID", &["chunks", "filtered chunks"])? == 1;
        let size = header.uint("element size", 1)?;
        let address = found.probe.geometry.offset_size;
        header.ensure(if is_filtered { size > address + 4 } else { size == address }, || {
            format!("has elements of {size} bytes")
        })?;
        Ok(Slots { header: header.range().start, is_filtered, size })
    }

    /// The bytes of a block that has nothing but its prefix and checksum.
    pub fn overhead(found: &Collector) -> u64 {
        10 + found.probe.geometry.offset_size
    }

    pub fn read_prefix(self, block: &mut Cursor) -> Read<()> {
        block.preamble(0)?;
        block.uint("client ID", 1)?;
        block.owned_by(self.header)
    }

    /// Reads `count` elements, of which the first has index `first`.
    pub fn read_run(
        self,
        found: &mut Collector,
        block: &mut Cursor,
        first: u64,
        count: u64,
    ) -> Read<()> {
        for index in (0..count).map(|step| first.saturating_add(step)) {
            let start = block.position();
            let entry = read_entry(
                &mut block.part("element", self.size)?,
                self.is_filtered,
                found.raw_size,
            )?;
            block.label(start, || format!("element {index}"));
            found.add_at(index, entry);
        }
        Ok(())
    }

    /// Reads `count` elements from the pages that follow each other at an address.
    pub fn read_pages(
        self,
        found: &mut Collector,
        mut at: Pointer,
        (first, count): (u64, u64),
        page_len: u64,
        is_written: impl Fn(u64) -> bool,
    ) {
        for page in 0..count.div_ceil(page_len) {
            let (first, len) =
                (first.saturating_add(page * page_len), page_len.min(count - page * page_len));
            let size = len.saturating_mul(self.size).saturating_add(4);
            if is_written(page) {
                let bytes = found.probe.checked(&PAGE, at, size);
                let read =
                    bytes.and_then(|bytes| self.read_run(found, &mut bytes.cursor(), first, len));
                let is_last_chance = read.is_err() && at.to >= found.probe.source.size();
                if found.or_lose(read).is_none() && is_last_chance {
                    return;
                }
            } else {
                skip_unwritten(found, first, len);
            }
            at = at.plus(size);
        }
    }
}

/// Notes that a run of elements has no block, so that no fault beside it counts them as lost.
pub(super) fn skip_unwritten(found: &mut Collector, first: u64, count: u64) {
    found.add_at(first, None);
    found.add_at(first.saturating_add(count.saturating_sub(1)), None);
}

/// Bit `number` of a page bitmap, in which the most significant bit comes first.
pub(super) fn is_set(bitmap: &[u8], number: u64) -> bool {
    bitmap.get(number as usize / 8).is_some_and(|byte| byte & 0x80 >> (number % 8) != 0)
}

/// Reads a slot that holds an address and, for filtered chunks, a size and a filter mask.
pub(super) fn read_entry(
    slot: &mut Cursor,
    is_filtered: bool,
    raw_size: u64,
) -> Read<Option<Entry>> {
    let at = slot.address("address")?;
    let (size, mask) = match is_filtered {
        true => {
            (slot.uint("chunk size", slot.left().saturating_sub(4))?, slot.uint("filter mask", 4)?)
        }
        false => (raw_size, 0),
    };
    Ok(at.map(|at| Entry { at, size, mask: mask as u32 }))
}
