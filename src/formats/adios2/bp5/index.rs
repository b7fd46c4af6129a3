//! `md.idx` of BP5: which rank writes to which subfile, and where each step lies.

use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::{files, header};
use crate::{ByteRange, text};

/// The records up to the first fault. Ranges are counted within their file.
#[derive(Default)]
pub struct Index {
    pub maps: Vec<WriterMap>,
    pub steps: Vec<StepRecord>,
    pub fault: Option<Fault>,
}

/// A `w` record, which holds for the steps up to the next.
pub struct WriterMap {
    pub range: ByteRange,
    /// For each rank, the [number](files) of its subfile.
    pub files: Vec<u32>,
}

/// An `s` record.
pub struct StepRecord {
    pub range: ByteRange,
    /// The position of its writer map.
    pub map: usize,
    /// Its bytes in `md.0`.
    pub metadata: ByteRange,
    pub flushes: usize,
    /// For each rank, a position and a size for each flush, and then the last position.
    positions: Vec<u64>,
}

impl StepRecord {
    /// What a rank flushed within the step, and where the rest of its stream begins.
    pub fn places_of(&self, rank: usize) -> (impl Iterator<Item = ByteRange>, u64) {
        let own = &self.positions[rank * (2 * self.flushes + 1)..][..2 * self.flushes + 1];
        let flushed = own.as_chunks().0.iter().map(|&[start, len]| ByteRange::at(start, len));
        (flushed, own[2 * self.flushes])
    }
}

impl Index {
    /// Reads the whole file, whose header has been checked.
    pub fn read(file: &[u8]) -> Self {
        let mut index = Index::default();
        let mut rest = Cursor::new(file, 0).within(ByteRange::new(header::SIZE, u64::MAX));
        while !rest.is_empty() && index.fault.is_none() {
            let unread = rest.range();
            let outcome = index.add_record(&mut rest);
            index.fault = outcome.err().map(|fault| Fault { range: unread, ..fault });
        }
        index
    }

    fn add_record(&mut self, rest: &mut Cursor) -> Read<()> {
        let start = rest.at;
        let kind = rest.u8("a record")?;
        demand(matches!(kind, b'w' | b's'), rest.since(start), || {
            format!("a record begins with the byte {kind}, not with `w` or `s`")
        })?;
        let len = rest.u64("the length of a record")?;
        let body = rest.take(len, "a record")?;
        match kind {
            b'w' => self.maps.push(read_map(body, rest.since(start))?),
            _ => self.steps.push(self.read_step(body, rest.since(start))?),
        }
        Ok(())
    }

    fn read_step(&self, mut body: Cursor, range: ByteRange) -> Read<StepRecord> {
        let map = self.maps.len().checked_sub(1);
        let map = map.ok_or_else(|| Fault::new(range, "a step comes before any writer map"))?;
        let metadata = ByteRange::at(body.u64("a step's offset")?, body.u64("a step's length")?);
        let flushes = body.u64("a step's number of flushes")?;
        let writers = self.maps[map].files.len() as u64;
        let needed = flushes.saturating_mul(16).saturating_add(8).saturating_mul(writers);
        demand(needed == body.len(), range, || {
            let (writers, flushes) = (text::counted(writers, "writer"), text::count(flushes));
            format!("the length of a step's record does not fit {writers} and {flushes} flushes")
        })?;
        let positions = body.words().collect();
        Ok(StepRecord { range, map, metadata, flushes: flushes as usize, positions })
    }
}

fn read_map(mut body: Cursor, range: ByteRange) -> Read<WriterMap> {
    let writers = body.u64("the number of writers")?;
    body.u64("the number of aggregators")?;
    let subfile_count = body.u64("the number of subfiles")?;
    demand(writers > 0 && writers.saturating_mul(8) == body.len(), range, || {
        format!("the length of a writer map does not fit {}", text::counted(writers, "writer"))
    })?;
    let file_of = |(rank, subfile)| {
        demand(subfile < subfile_count, range, || {
            let all = text::counted(subfile_count, "subfile");
            format!("a writer map gives rank {rank} data.{subfile}, but has only {all}")
        })?;
        files::subfile(subfile, range)
    };
    let files = body.words().enumerate().map(file_of).collect::<Read<_>>()?;
    Ok(WriterMap { range, files })
}
