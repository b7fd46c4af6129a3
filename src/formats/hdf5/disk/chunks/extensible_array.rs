//! The extensible array: the chunk index of a dataset with one unlimited dimension.
//!
//! After the few elements in the index block come levels of ever more and ever larger data
//! blocks. The index block points to those of the first levels, and to a secondary block for each
//! later level.

use itertools::Itertools;

use super::Collector;
use super::slots::{Slots, USUAL_PAGE_LEN, is_set, skip_unwritten};
use crate::hdf5::disk::cursor::{Cursor, Pointer, log2};
use crate::hdf5::fault::Read;
use crate::hdf5::probe::Structure;
use crate::volume;

static HEADER: Structure = Structure::index("extensible array header", "EAHD");
static INDEX_BLOCK: Structure = Structure::index("extensible array index block", "EAIB");
static SECONDARY_BLOCK: Structure = Structure::index("extensible array secondary block", "EASB");
static DATA_BLOCK: Structure = Structure::index("extensible array data block", "EADB");

const STATISTICS: [&str; 6] = [
    "number of secondary blocks",
    "size of secondary blocks",
    "number of data blocks",
    "size of data blocks",
    "maximum index set",
    "number of elements",
];

#[derive(Clone, Copy)]
struct Array {
    slots: Slots,
    /// The bits of an element's index.
    bits: u64,
    /// The elements in the index block, and in the smallest data block.
    inline: u64,
    min_len: u64,
    /// The data blocks below the smallest secondary block.
    min_pointers: u64,
    page_len: u64,
}

#[derive(Clone, Copy)]
struct Level {
    /// The index of its first element.
    first: u64,
    blocks: u64,
    block_len: u64,
}

impl Level {
    fn start_of(self, block: u64) -> u64 {
        self.first.saturating_add(block.saturating_mul(self.block_len))
    }
}

pub(super) fn read(found: &mut Collector, at: Pointer) -> Read<()> {
    let (probe, geometry) = (found.probe, found.probe.geometry);
    let header =
        probe.checked(&HEADER, at, 16 + 6 * geometry.length_size + geometry.offset_size)?;
    let mut cursor = header.cursor();
    let slots = Slots::read(found, &mut cursor)?;
    let bits = cursor.uint("maximum bits", 1)?;
    let inline = cursor.uint("index block elements", 1)?;
    let min_len = cursor.uint("minimum data block elements", 1)?;
    let min_pointers = cursor.uint("minimum secondary block pointers", 1)?;
    let page_len = 1 << cursor.uint("page bits", 1)?.min(63);
    let (levels, direct_levels) =
        ((1 + bits).saturating_sub(log2(min_len)), 2 * log2(min_pointers));
    let are_powers = min_len.is_power_of_two() && min_pointers.is_power_of_two();
    cursor.ensure(
        are_powers && bits <= 64 && direct_levels <= levels,
        || "has impossible parameters",
    )?;
    STATISTICS.into_iter().try_for_each(|name| cursor.length(name).map(drop))?;
    let Some(at) = cursor.address("index block address")? else { return Ok(()) };

    let array = Array { slots, bits, inline, min_len, min_pointers, page_len };
    array.read_index(found, at)
}

/// Reads what is left of an array whose header or upper blocks are lost.
pub(super) fn read_blocks(found: &mut Collector, slots: Slots, blocks: &[Pointer]) {
    let array = Array {
        slots,
        bits: 32,
        inline: 4,
        min_len: 16,
        min_pointers: 4,
        page_len: USUAL_PAGE_LEN,
    };
    let probe = found.probe;
    let of_kind = |kind: &'static Structure| {
        blocks.iter().filter_map(move |&at| {
            let prefix = probe.aside().peek(kind, at, 1).is_ok();
            let stored = probe.fetch(kind.name, at.plus(6 + probe.geometry.offset_size), 4).ok();
            Some((at, stored.filter(|_| prefix)?.cursor().uint("", 4).ok()?))
        })
    };
    // No block is read twice, so those that an upper one leads to are taken first.
    for (at, _) in of_kind(&INDEX_BLOCK) {
        let read = array.read_index(found, at);
        found.or_lose(read);
    }
    let levels: Vec<_> = array.levels().collect();
    let (direct, indirect) = levels.split_at(array.direct_levels() as usize);
    let mut unknown: Vec<_> = indirect.to_vec();
    for (at, offset) in of_kind(&SECONDARY_BLOCK) {
        let Some(level) = indirect.iter().find(|it| it.first - array.inline == offset) else {
            continue;
        };
        unknown.retain(|it| it.first != level.first);
        let read = array.read_secondary(found, at, *level);
        found.or_lose(read);
    }
    // A data block of the first levels stores the offset that it would have if all blocks before it
    // were of its own level.
    let (end, mut places, mut before) = (
        volume(&found.max_grid[1..]).saturating_mul(found.grid[found.slowest_axis]),
        Vec::new(),
        0,
    );
    for level in direct {
        let place = |block| {
            (level.start_of(before + block) - array.inline, level.start_of(block), level.block_len)
        };
        places.extend((0..level.blocks).map(place));
        before += level.blocks;
    }
    for (at, offset) in of_kind(&DATA_BLOCK) {
        let start = offset + array.inline;
        let below_lost = unknown
            .iter()
            .filter(|it| start < end && (it.first..it.start_of(it.blocks)).contains(&start));
        let below_lost = below_lost
            .filter(|it| (start - it.first).is_multiple_of(it.block_len))
            .map(|it| (start, it.block_len));
        let possible =
            places.iter().filter(|it| it.0 == offset).map(|it| (it.1, it.2)).chain(below_lost);
        if let Ok(run) = possible.exactly_one() {
            // Without a bitmap, only its checksum tells whether a page was written.
            let read = array.read_data(found, at, run, |_| true);
            found.or_lose(read);
        }
    }
}

impl Array {
    fn index_width(self) -> u64 {
        self.bits.div_ceil(8)
    }

    /// How many of the first levels have no secondary block.
    fn direct_levels(self) -> u64 {
        2 * log2(self.min_pointers)
    }

    fn levels(self) -> impl Iterator<Item = Level> {
        (0..(1 + self.bits).saturating_sub(log2(self.min_len))).scan(
            self.inline,
            move |next, number| {
                let block_len = self.min_len << number.div_ceil(2);
                let level = Level { first: *next, blocks: 1 << (number / 2), block_len };
                *next = level.start_of(level.blocks);
                Some(level)
            },
        )
    }

    fn read_index(self, found: &mut Collector, at: Pointer) -> Read<()> {
        let (probe, slots) = (found.probe, self.slots);
        let addresses =
            2 * (self.min_pointers - 1) + self.levels().count() as u64 - self.direct_levels();
        let len = Slots::overhead(found)
            + self.inline * slots.size
            + addresses * probe.geometry.offset_size;
        let index_block = probe.checked(&INDEX_BLOCK, at, len)?;
        let mut cursor = index_block.cursor();
        slots.read_prefix(&mut cursor)?;
        slots.read_run(found, &mut cursor, 0, self.inline)?;
        for (level, number) in self.levels().zip(0..) {
            if number < self.direct_levels() {
                self.read_level(found, &mut cursor, level, None)?;
            } else if let Some(at) = cursor.address("secondary block address")? {
                let read = self.read_secondary(found, at, level);
                found.or_lose(read);
            } else {
                skip_unwritten(found, level.first, level.start_of(level.blocks) - level.first);
            }
        }
        Ok(())
    }

    fn pages_per_block(self, level: Level) -> u64 {
        if level.block_len > self.page_len { level.block_len / self.page_len } else { 0 }
    }

    fn read_secondary(self, found: &mut Collector, at: Pointer, level: Level) -> Read<()> {
        let bitmap_size = level.blocks.saturating_mul(self.pages_per_block(level).div_ceil(8));
        let addresses = level.blocks * found.probe.geometry.offset_size;
        let len =
            bitmap_size.saturating_add(Slots::overhead(found) + self.index_width() + addresses);
        let block = found.probe.checked(&SECONDARY_BLOCK, at, len)?;
        let mut cursor = block.cursor();
        self.slots.read_prefix(&mut cursor)?;
        cursor.uint("block offset", self.index_width())?;
        let bitmap = cursor.bytes("page bitmap", bitmap_size)?;
        self.read_level(found, &mut cursor, level, Some(bitmap))
    }

    /// Reads the data blocks of a level, whose addresses come next.
    fn read_level(
        self,
        found: &mut Collector,
        cursor: &mut Cursor,
        level: Level,
        bitmap: Option<&[u8]>,
    ) -> Read<()> {
        let pages = self.pages_per_block(level);
        for block in 0..level.blocks {
            let Some(at) = cursor.address("data block address")? else {
                skip_unwritten(found, level.start_of(block), level.block_len);
                continue;
            };
            let is_written =
                |page| bitmap.is_some_and(|bitmap| is_set(bitmap, block * pages + page));
            let read =
                self.read_data(found, at, (level.start_of(block), level.block_len), is_written);
            found.or_lose(read);
        }
        Ok(())
    }

    fn read_data(
        self,
        found: &mut Collector,
        at: Pointer,
        (first, count): (u64, u64),
        is_written: impl Fn(u64) -> bool,
    ) -> Read<()> {
        let is_paged = count > self.page_len;
        let content = if is_paged { 0 } else { count * self.slots.size };
        let block = found.probe.checked(
            &DATA_BLOCK,
            at,
            Slots::overhead(found) + self.index_width() + content,
        )?;
        let mut cursor = block.cursor();
        self.slots.read_prefix(&mut cursor)?;
        // In the blocks of the first levels libhdf5 stores a wrong offset, so it is not checked.
        cursor.uint("block offset", self.index_width())?;
        if !is_paged {
            return self.slots.read_run(found, &mut cursor, first, count);
        }
        self.slots.read_pages(
            found,
            at.plus(block.range().len()),
            (first, count),
            self.page_len,
            is_written,
        );
        Ok(())
    }
}
