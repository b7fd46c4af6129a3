//! Copying payloads of any size, a piece at a time.

use dumpview_cli::Failure;
use dumpview_formats::ByteRange;
use dumpview_formats::shamrock::StoredPatch;

use crate::file::SharedFile;
use crate::reader::Consumer;

/// Writes one rank's payloads back to back.
pub struct Copier<'a> {
    waiting: std::slice::Iter<'a, StoredPatch>,
    /// What is left to read of the current payload.
    left: ByteRange,
    piece_size: u64,
    output: &'a SharedFile,
    offset: u64,
}

impl<'a> Copier<'a> {
    pub fn new(
        patches: &'a [StoredPatch],
        piece_size: u64,
        output: &'a SharedFile,
        offset: u64,
    ) -> Self {
        Copier { waiting: patches.iter(), left: ByteRange::default(), piece_size, output, offset }
    }
}

impl Consumer for Copier<'_> {
    type Item = ();

    fn next(&mut self) -> Option<((), ByteRange)> {
        while self.left.is_empty() {
            self.left = self.waiting.next()?.bytes;
        }
        let piece = ByteRange::at(self.left.start, self.left.len().min(self.piece_size));
        self.left.start = piece.end;
        Some(((), piece))
    }

    fn consume(&mut self, (): (), bytes: &[u8]) -> Result<u64, Failure> {
        self.output.write_at(self.offset, bytes)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len() as u64)
    }
}
