//! `md.idx` of BP4: a row for each step, or for each flush within one.

use crate::ByteRange;
use crate::adios2::cursor::{Cursor, Fault};
use crate::adios2::header;

pub const ROW_SIZE: u64 = 64;

/// Ranges are counted within their file.
#[derive(Default)]
pub struct Index {
    /// The sound rows.
    pub rows: Vec<Row>,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub range: ByteRange,
    /// Counted from 1.
    pub step: u64,
    /// The three indexes of the step in `md.0`, which follow one another.
    pub groups: ByteRange,
    pub variables: ByteRange,
    pub attributes: ByteRange,
    /// When it was written, in Unix seconds.
    pub written_at: u64,
}

impl Row {
    /// All its bytes in `md.0`.
    pub fn metadata(&self) -> ByteRange {
        self.groups.hull(self.attributes)
    }
}

impl Index {
    /// Reads the whole file, whose header has been checked.
    pub fn read(file: &[u8]) -> Self {
        let mut index = Index::default();
        let mut rest = Cursor::new(file, 0).within(ByteRange::new(header::SIZE, u64::MAX));
        while !rest.is_empty() {
            match rest.take(ROW_SIZE, "a row") {
                Ok(row) => index.add(row),
                Err(fault) => {
                    index.faults.push(fault);
                    break;
                }
            }
        }
        index
    }

    fn add(&mut self, bytes: Cursor) {
        let mut words = bytes.words();
        let [step, _, groups, variables, attributes, end, written_at] =
            std::array::from_fn(|_| words.next().unwrap_or(0));
        let range = bytes.range();
        if ![header::SIZE - 1, groups, variables, attributes, end].is_sorted_by(|a, b| a < b) {
            return self.faults.push(Fault::new(range, "the offsets in a row do not increase"));
        }
        let (groups, variables) =
            (ByteRange::new(groups, variables), ByteRange::new(variables, attributes));
        let attributes = ByteRange::new(attributes, end);
        self.rows.push(Row { range, step, groups, variables, attributes, written_at });
    }
}
