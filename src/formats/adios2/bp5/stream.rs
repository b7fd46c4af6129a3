//! What one rank wrote in one step: a stream of bytes, stored as a segment for each flush and a last one.

use super::index::StepRecord;
use crate::ByteRange;
use crate::adios2::step::Segment;

pub struct Stream {
    pub rank: u32,
    file: u32,
    /// Where each segment ends in the stream, and its bytes within the subfile.
    segments: Vec<(u64, ByteRange)>,
}

impl Stream {
    /// The stream of `size` bytes, unless the rank has flushed more than that.
    pub fn new(record: &StepRecord, rank: usize, file: u32, size: u64) -> Option<Self> {
        let (flushed, last) = record.places_of(rank);
        let mut end = 0u64;
        let mut segments = Vec::with_capacity(record.flushes + 1);
        for bytes in flushed {
            end = end.checked_add(bytes.len())?;
            segments.push((end, bytes));
        }
        segments.push((size, ByteRange::at(last, size.checked_sub(end)?)));
        Some(Stream { rank: rank as u32, file, segments })
    }

    pub fn segments(&self) -> impl Iterator<Item = Segment> {
        let filled = self.segments.iter().filter(|(_, bytes)| !bytes.is_empty());
        let (rank, file) = (Some(self.rank), self.file);
        filled.map(move |(_, bytes)| Segment { rank, file, bytes: bytes.in_file(file) })
    }

    /// The address of `len` bytes at a location in the stream, if they lie within one segment.
    pub fn place(&self, location: u64, len: u64) -> Option<ByteRange> {
        let position = self.segments.partition_point(|&(end, _)| end <= location);
        if len == 0 {
            return Some(ByteRange::default().in_file(self.file));
        }
        let &(end, bytes) = self.segments.get(position)?;
        let start = bytes.end.saturating_sub(end - location).max(bytes.start);
        (len <= end - location).then(|| ByteRange::at(start, len).in_file(self.file))
    }
}
