//! Reading the small tables that give the other arrays their meaning.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::values::Slab;
use crate::{ArrayId, ByteRange, Number, Source, Value};

/// Values per read: few enough to stay in the processor's cache.
const BATCH: u64 = 1 << 14;

/// An array of numbers that lies wholly within the file, where the footer can be trusted on it.
/// Positions count its values row-major. A read gives nothing if the storage fails, which the
/// source remembers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Numbers {
    pub id: ArrayId,
    pub offset: u64,
    pub rows: u64,
    pub width: u64,
    pub number: Number,
}

impl Numbers {
    /// How many values it has.
    pub fn count(self) -> u64 {
        self.rows * self.width
    }

    pub fn range(self) -> ByteRange {
        self.bytes_of(0..self.count())
    }

    /// The bytes of the values at these positions, as far as it has them.
    pub fn bytes_of(self, positions: Range<u64>) -> ByteRange {
        let at =
            |position: u64| self.offset + position.min(self.count()) * u64::from(self.number.size);
        ByteRange::new(at(positions.start), at(positions.end))
    }

    pub fn bytes_at(self, position: u64) -> ByteRange {
        self.bytes_of(position..position.saturating_add(1))
    }

    /// The values at these positions; a negative one wraps around. The caller bounds how many.
    pub fn integers(self, source: &Source, positions: Range<u64>) -> Option<Vec<u64>> {
        Some(self.slab(source, positions)?.integers())
    }

    /// The values at these positions. The caller bounds how many.
    pub fn floats(self, source: &Source, positions: Range<u64>) -> Option<Vec<f64>> {
        Some(self.slab(source, positions)?.floats())
    }

    pub fn value(self, source: &Source, position: u64) -> Option<Value> {
        let bytes = source.bytes(self.bytes_at(position)).ok()?;
        (position < self.count()).then(|| self.number.value(&bytes))
    }

    /// All values, if there are exactly `N` and none is negative or a float.
    pub fn exactly<const N: usize>(self, source: &Source) -> Option<[u64; N]> {
        let values = (0..N as u64).map(|position| self.value(source, position)?.as_u64());
        let values: Vec<u64> = values.collect::<Option<_>>()?;
        values.try_into().ok().filter(|_| self.count() == N as u64)
    }

    /// Visits the position and value of each integer, in order.
    pub fn each_integer(self, source: &Source, mut visit: impl FnMut(u64, u64)) -> Option<()> {
        for batch in batches(0..self.count()) {
            let values = self.integers(source, batch.clone())?;
            batch.zip(values).for_each(|(position, value)| visit(position, value));
        }
        Some(())
    }

    fn slab(self, source: &Source, positions: Range<u64>) -> Option<Slab> {
        if positions.end > self.count() {
            return None;
        }
        let bytes = source.read_vec(self.bytes_of(positions)).ok()?;
        Some(Slab { element: self.number.into(), bytes, missing: Vec::new() })
    }
}

/// The range in pieces that are each worth one read.
pub fn batches(positions: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    crate::batches(positions, BATCH)
}

/// Reads a table at positions that mostly increase, a batch at a time.
pub struct Cursor<'a> {
    table: Numbers,
    source: &'a Source,
    first: u64,
    held: Vec<f64>,
}

impl<'a> Cursor<'a> {
    pub fn new(table: Numbers, source: &'a Source) -> Self {
        Cursor { table, source, first: 0, held: Vec::new() }
    }

    /// The first value of a row; NaN if it cannot be read.
    pub fn row(&mut self, row: u64) -> f64 {
        // Short, because the rows that are asked for may lie far apart.
        const AHEAD: u64 = 2048;
        let position = row.saturating_mul(self.table.width);
        if position.wrapping_sub(self.first) >= self.held.len() as u64 {
            let end = position.saturating_add(AHEAD).min(self.table.count());
            self.first = position;
            self.held = self.table.floats(self.source, position..end).unwrap_or_default();
        }
        self.held.get((position - self.first) as usize).copied().unwrap_or(f64::NAN)
    }
}
