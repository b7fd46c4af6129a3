//! The fixed array: the chunk index of a dataset that cannot grow without bound.

use super::Collector;
use super::slots::{Slots, USUAL_PAGE_LEN, is_set};
use crate::hdf5::disk::cursor::Pointer;
use crate::hdf5::fault::Read;
use crate::hdf5::probe::Structure;
use crate::volume;

static HEADER: Structure = Structure::index("fixed array header", "FAHD");
static DATA_BLOCK: Structure = Structure::index("fixed array data block", "FADB");

pub(super) fn read(found: &mut Collector, at: Pointer) -> Read<()> {
    let (probe, geometry) = (found.probe, found.probe.geometry);
    let header = probe.checked(&HEADER, at, 12 + geometry.length_size + geometry.offset_size)?;
    let mut cursor = header.cursor();
    let slots = Slots::read(found, &mut cursor)?;
    let page_len = 1 << cursor.uint("page bits", 1)?.min(63);
    let count = cursor.length("maximum number of entries")?;
    let Some(at) = cursor.address("data block address")? else { return Ok(()) };
    read_data(found, slots, at, count, page_len)
}

/// Reads what is left of an array whose header is lost.
pub(super) fn read_blocks(found: &mut Collector, slots: Slots, blocks: &[Pointer]) {
    // A second one would be that of a deleted dataset, or this one.
    if let &[at] = blocks {
        let read = read_data(found, slots, at, volume(&found.max_grid), USUAL_PAGE_LEN);
        found.or_lose(read);
    }
}

fn read_data(
    found: &mut Collector,
    slots: Slots,
    at: Pointer,
    count: u64,
    page_len: u64,
) -> Read<()> {
    let probe = found.probe;
    let is_paged = count > page_len;
    let bitmap_size = count.div_ceil(page_len).div_ceil(8);
    let content = if is_paged { bitmap_size } else { count.saturating_mul(slots.size) };
    let block = probe.checked(&DATA_BLOCK, at, content.saturating_add(Slots::overhead(found)))?;
    let mut cursor = block.cursor();
    slots.read_prefix(&mut cursor)?;
    if !is_paged {
        return slots.read_run(found, &mut cursor, 0, count);
    }
    let bitmap = cursor.bytes("page bitmap", bitmap_size)?;
    let pages = at.plus(block.range().len());
    slots.read_pages(found, pages, (0, count), page_len, |page| is_set(bitmap, page));
    Ok(())
}
