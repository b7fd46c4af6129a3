//! A step in `md.0`: its length, the lengths of its records, and the records.

use crate::adios2::cursor::{Cursor, Read, demand};
use crate::{ByteRange, text};

/// Where the records of a step lie in `md.0`. A record that is left out has no bytes.
pub struct Frame {
    /// The lengths that the step begins with.
    pub table: ByteRange,
    /// One for each rank.
    pub variables: Vec<ByteRange>,
    /// As many again, which say nothing about ranks.
    pub attributes: Vec<ByteRange>,
}

impl Frame {
    /// Reads the table that `bytes` begin with, for a step of `len` bytes. The records need not be there.
    pub fn read(mut bytes: Cursor, len: u64, writers: usize) -> Read<Self> {
        let start = bytes.at;
        let stated = bytes.u64("the length of the step")?.saturating_add(8);
        demand(stated == len, bytes.since(start), || {
            let (stated, len) = (text::counted(stated, "byte"), text::count(len));
            format!("it says that it has {stated}, but md.idx says {len}")
        })?;
        let lengths = bytes.take(16 * writers as u64, "the table of its records")?;
        let table = bytes.since(start);
        let mut end = table.end;
        let placed = lengths.words().map(|len| {
            let record = ByteRange::at(end, len);
            end = record.end;
            record
        });
        let mut variables: Vec<_> = placed.collect();
        let are_aligned = variables.iter().all(|record| record.len().is_multiple_of(8));
        demand(are_aligned && end - start == len, table, || {
            format!(
                "the lengths of its records do not add up to its {}",
                text::counted(len, "byte")
            )
        })?;
        let attributes = variables.split_off(writers);
        Ok(Frame { table, variables, attributes })
    }
}
