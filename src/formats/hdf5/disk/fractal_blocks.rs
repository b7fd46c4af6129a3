//! The doubling table of a fractal heap: its direct and indirect blocks.

use super::cursor::{Bytes, Cursor, Pointer, log2};
use crate::checksum::lookup3;
use crate::codec::{Decoder, Filter};
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::hdf5::probe::{MAX_STRUCTURE_SIZE, Probe, Structure, too_large};
use crate::{ByteRange, text};

static INDIRECT: Structure = Structure::index("fractal heap indirect block", "FHIB");
static DIRECT: Structure = Structure::header("fractal heap direct block", "FHDB");
static FILTERED_DIRECT: Structure = Structure::header("filtered fractal heap direct block", "");

/// The shape of a doubling table. Its sizes are powers of two.
#[derive(Clone, Copy)]
pub struct Table {
    width: u64,
    smallest: u64,
    pub largest_direct: u64,
    /// The width of an offset within the heap.
    pub offset_width: u64,
}

impl Table {
    pub fn read(cursor: &mut Cursor) -> Read<Self> {
        let width = cursor.uint("table width", 2)?;
        let smallest = cursor.length("starting block size")?;
        let largest_direct = cursor.length("maximum direct block size")?;
        let bits = cursor.uint("maximum heap size in bits", 2)?;
        let are_powers =
            [width, smallest, largest_direct].iter().all(|size| size.is_power_of_two());
        cursor.ensure(are_powers && smallest <= largest_direct && bits <= 64, || {
            format!("has {width} blocks in a row, of {smallest} to {largest_direct} bytes")
        })?;
        cursor.uint("starting number of rows in root indirect block", 2)?;
        Ok(Table { width, smallest, largest_direct, offset_width: bits.div_ceil(8) })
    }

    fn block_size(self, row: u64) -> u64 {
        self.smallest.saturating_mul(2u64.saturating_pow(row.saturating_sub(1) as u32))
    }

    fn direct_rows(self) -> u64 {
        log2(self.largest_direct) - log2(self.smallest) + 2
    }

    /// The rows of an indirect block that spans this many bytes.
    fn rows_spanning(self, size: u64) -> u64 {
        (log2(size) + 1).saturating_sub(log2(self.smallest) + log2(self.width))
    }
}

/// How a direct block is stored in a heap that has filters.
#[derive(Clone, Copy)]
pub struct Filtered {
    size: u64,
    mask: u32,
}

impl Filtered {
    pub fn read(cursor: &mut Cursor) -> Read<Self> {
        let size = cursor.length("size of filtered direct block")?;
        Ok(Filtered { size, mask: cursor.uint("filter mask", 4)? as u32 })
    }
}

/// A direct block, or a damaged block of either kind.
pub struct Block {
    /// The heap offsets that it holds.
    pub span: ByteRange,
    pub at: Pointer,
    /// Its bytes, if they are not in the file as they are.
    pub unfiltered: Read<Option<Vec<u8>>>,
}

/// A walk over the blocks of one heap.
pub struct Blocks<'a> {
    pub probe: &'a Probe<'a>,
    pub header: u64,
    pub table: Table,
    pub checksummed: bool,
    pub filters: &'a [Filter],
    pub loss: Loss,
}

impl Blocks<'_> {
    /// All blocks below a root of so many rows; none means that the root is a direct block.
    pub fn read_all(&self, root: Pointer, rows: u64, filtered: Option<Filtered>) -> Vec<Block> {
        let mut blocks = Vec::new();
        match rows {
            0 => blocks.push(self.direct(root, ByteRange::at(0, self.table.smallest), filtered)),
            _ => self.indirect(root, ByteRange::new(0, u64::MAX), rows.min(64), &mut blocks),
        }
        blocks
    }

    fn indirect(&self, at: Pointer, span: ByteRange, rows: u64, blocks: &mut Vec<Block>) {
        if let Err(fault) = self.read_indirect(at, span, rows, blocks) {
            self.probe.report(fault.clone(), self.loss.clone());
            blocks.push(Block { span, at, unfiltered: Err(fault) });
        }
    }

    fn read_indirect(
        &self,
        at: Pointer,
        span: ByteRange,
        rows: u64,
        blocks: &mut Vec<Block>,
    ) -> Read<()> {
        let (table, geometry) = (self.table, self.probe.geometry);
        let is_filtered = !self.filters.is_empty();
        let filter_fields = if is_filtered { geometry.length_size + 4 } else { 0 };
        let column = rows * geometry.offset_size + rows.min(table.direct_rows()) * filter_fields;
        let bytes =
            self.probe.checked(&INDIRECT, at, self.prefix_size() + table.width * column + 4)?;
        let mut cursor = bytes.cursor();
        self.read_prefix(&mut cursor, span)?;
        let mut next = span.start;
        for row in (0..rows).flat_map(|row| std::iter::repeat_n(row, table.width as usize)) {
            let span = ByteRange::at(next, table.block_size(row));
            next = span.end;
            let child = cursor.address("child block address")?;
            if row < table.direct_rows() {
                let filtered = is_filtered.then(|| Filtered::read(&mut cursor)).transpose()?;
                blocks.extend(child.map(|at| self.direct(at, span, filtered)));
            } else if let Some(at) = child {
                self.indirect(at, span, table.rows_spanning(span.len()).min(rows - 1), blocks);
            }
        }
        Ok(())
    }

    fn direct(&self, at: Pointer, span: ByteRange, filtered: Option<Filtered>) -> Block {
        let unfiltered = self.read_direct(at, span, filtered);
        self.probe.or_lose(self.loss.clone(), unfiltered.as_ref().map_err(Clone::clone));
        Block { span, at, unfiltered }
    }

    fn read_direct(
        &self,
        at: Pointer,
        span: ByteRange,
        filtered: Option<Filtered>,
    ) -> Read<Option<Vec<u8>>> {
        let structure = if filtered.is_some() { &FILTERED_DIRECT } else { &DIRECT };
        let mut bytes = self.probe.enter(structure, at, filtered.map_or(span.len(), |f| f.size))?;
        self.probe.claim(structure, bytes.range(), bytes.range().len());
        if let Some(Filtered { mask, .. }) = filtered {
            bytes.data = unfilter(&bytes, self.filters, mask, span.len())?.into();
            bytes.filtered = true;
        }
        if self.checksummed {
            // The checksum lies amid the bytes that it covers, and counts as zeros.
            let mut covered = bytes.data.to_vec();
            covered.iter_mut().skip(self.prefix_size() as usize).take(4).for_each(|byte| *byte = 0);
            bytes.cursor().from(self.prefix_size()).checksum(lookup3(&covered))?;
        }
        self.read_prefix(&mut bytes.cursor(), span)?;
        Ok(bytes.filtered.then(|| bytes.data.into_owned()))
    }

    fn prefix_size(&self) -> u64 {
        5 + self.probe.geometry.offset_size + self.table.offset_width
    }

    fn read_prefix(&self, cursor: &mut Cursor, span: ByteRange) -> Read<()> {
        cursor.preamble(0)?;
        cursor.owned_by(self.header)?;
        let offset = cursor.uint("block offset", self.table.offset_width)?;
        cursor.ensure(offset == span.start, || {
            format!(
                "has heap offset {} instead of {}",
                text::count(offset),
                text::count(span.start)
            )
        })
    }
}

/// Undoes the filters of a heap, which have to give `size` bytes.
pub fn unfilter(stored: &Bytes, filters: &[Filter], mask: u32, size: u64) -> Read<Vec<u8>> {
    if size > MAX_STRUCTURE_SIZE {
        return Err(too_large(stored.what, stored.range()));
    }
    stored.probe.spend(size, stored.range())?;
    Decoder::default().decode(filters, mask, &stored.data, size).map(Vec::from).map_err(|error| {
        let cause = if error.is_damage() { Cause::Invalid } else { Cause::Unsupported };
        let at = text::count(stored.origin);
        Fault::new(cause, stored.range(), format!("the {} at byte {at}: {error}", stored.what))
    })
}
