//! Telling a file on a network what will be read of it, so that the reads wait side by side.
//!
//! All of this only fills the cache, so it cannot change a result.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::pages::{LONGEST_KEPT, PageCache, Use};
use super::splice::SpliceStretch;
use super::{Backing, Source};
use crate::{ByteRange, PAGE, ReadError, batches};

/// So many probes fit into the cache, whatever lies between them.
const PROBES_AT_A_TIME: usize = 512;
/// So much stays in the cache until it is read.
const EXPECTED_BYTES: u64 = 8 << 20;
/// What a rehearsal's allowance is charged for a read, however short.
const LEAST_CHARGE: u64 = 256;

impl Source {
    /// Whether each read waits for a server, so that many should be in flight.
    pub fn is_remote(&self) -> bool {
        match &self.backing {
            Backing::File { is_remote, .. } => *is_remote,
            Backing::Spliced { original, .. } => original.is_remote(),
            Backing::Folder(folder) => folder.is_remote,
            Backing::Memory(_) | Backing::Rehearsal(_) => false,
        }
    }

    fn remote_pages(&self) -> Option<&PageCache> {
        match &self.backing {
            Backing::File { is_remote: true, pages, .. } => Some(pages),
            _ => None,
        }
    }

    /// Says that these short ranges, a few thousand at most, are about to be read. It is false once
    /// the storage fails.
    pub(crate) fn read_ahead(&self, ranges: impl Iterator<Item = ByteRange>, purpose: Use) -> bool {
        match &self.backing {
            Backing::Spliced { original, splice } if original.is_remote() => {
                let kept = |range: ByteRange| {
                    splice.within(range).iter().filter_map(move |(place, stretch)| {
                        let SpliceStretch::Kept(kept) = stretch else { return None };
                        let wanted = place.intersection(range)?;
                        Some(ByteRange::at(kept.start + (wanted.start - place.start), wanted.len()))
                    })
                };
                original.remote_pages().is_none_or(|it| it.fetch(ranges.flat_map(kept), purpose))
            }
            Backing::Folder(folder) if folder.is_remote => {
                let files = self.by_member(ranges).collect::<Vec<_>>();
                let fetch = |(file, ranges): &(Arc<Source>, Vec<ByteRange>)| {
                    file.remote_pages().is_none_or(|it| it.fetch(ranges.iter().copied(), purpose))
                };
                !super::in_flight::map(&files, fetch).contains(&false)
            }
            _ => self.remote_pages().is_none_or(|pages| pages.fetch(ranges, purpose)),
        }
    }

    /// Says that these ranges are about to be read once, in any order and in any pieces.
    pub fn expect_reads(&self, ranges: impl Iterator<Item = ByteRange>) {
        let pieces = ranges.flat_map(|range| batches(range.start..range.end, LONGEST_KEPT));
        let mut room = EXPECTED_BYTES;
        let fitting = pieces.map_while(|piece| {
            room = room.checked_sub(piece.end - piece.start + PAGE)?;
            Some(ByteRange::new(piece.start, piece.end))
        });
        self.read_ahead(fitting, Use::Passing);
    }

    /// The items, each of which is to be probed at a short range.
    pub(crate) fn probing<T>(
        &self,
        items: impl Iterator<Item = T> + Clone,
        range_of: impl Fn(T) -> ByteRange,
    ) -> impl Iterator<Item = T> {
        let mut coming = items.clone().map(range_of);
        items.enumerate().map(move |(nth, item)| {
            if nth % PROBES_AT_A_TIME == 0 {
                self.read_ahead(coming.by_ref().take(PROBES_AT_A_TIME), Use::Passing);
            }
            item
        })
    }
}

/// Lets a parser show what it would read. Its stand-in for the file gives what is in the cache, and
/// notes and refuses all else.
pub(crate) struct Rehearsal {
    original: Arc<Source>,
    notes: Mutex<Notes>,
}

/// What came of a rehearsal.
#[derive(Default)]
pub(crate) struct Notes {
    /// What the parser asked for in vain.
    pub missing: Vec<ByteRange>,
    /// The bytes that it may still ask for.
    pub allowance: u64,
}

impl Rehearsal {
    /// A rehearsal and its stand-in, if the file is on a network.
    pub(crate) fn of(original: &Arc<Source>) -> Option<(Arc<Self>, Source)> {
        original.remote_pages()?;
        let rehearsal = Arc::new(Rehearsal { original: original.clone(), notes: Mutex::default() });
        let backing = Backing::Rehearsal(rehearsal.clone());
        Some((rehearsal, Source::new(PathBuf::new(), original.size(), backing)))
    }

    /// Runs a parser of the stand-in. Past the allowance all reads fail, and are not noted.
    pub(crate) fn run<T>(&self, allowance: u64, parse: impl FnOnce() -> T) -> (T, Notes) {
        let notes = || self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes().allowance = allowance;
        let parsed = parse();
        (parsed, std::mem::take(&mut notes()))
    }

    pub(super) fn read(&self, range: ByteRange, buffer: &mut [u8]) -> Result<(), ReadError> {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes.allowance = match range.len() {
            len @ ..=LONGEST_KEPT => notes.allowance.saturating_sub(len.max(LEAST_CHARGE)),
            _ => 0,
        };
        if notes.allowance > 0 {
            if self.original.remote_pages().is_some_and(|pages| pages.recall(range.start, buffer)) {
                return Ok(());
            }
            notes.missing.push(range);
        }
        Err(ReadError::Failed(String::new()))
    }
}
