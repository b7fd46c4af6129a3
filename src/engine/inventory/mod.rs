//! Sealed folders. An inventory lists every file of one, of whatever format, so that a file that is
//! gone or has lost its own seal is noticed too.

mod audit;
mod sealing;
mod stored;
mod walk;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dumpview_formats::{Extents, Source, text};

use crate::seal::{Digest, Seal};
use crate::work::{Threads, WorkError};
pub use audit::{Audit, Audited, FolderSeals, OtherReport};
pub use sealing::{Fate, Handled, Plan, Policy, Sealer};
pub(crate) use walk::Walk;

const NAME: &str = "dumpview.seals";
/// A multiple of every span.
const READ_AT_ONCE: u64 = 4 << 20;

/// Where the inventory of a folder is kept.
pub fn path_for(folder: &Path) -> PathBuf {
    folder.join(NAME)
}

/// The files of a folder, by their paths below it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory(BTreeMap<PathBuf, Entry>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    kind: Kind,
    content: Content,
    /// Seconds and nanoseconds. It only spares reading the file again, and proves nothing.
    modified: (i64, u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Of no format that dumpview reads.
    Other = 0,
    /// It was given a seal of its own.
    Checkpoint = 1,
    /// A checkpoint that was refused one.
    Damaged = 2,
}

/// What the bytes of a file come to.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Content {
    size: u64,
    digest: Digest,
}

impl Content {
    fn new(size: u64, spans: &[Digest]) -> Self {
        Content { size, digest: blake3::hash(spans.as_flattened()).into() }
    }

    fn of_seal(seal: &Seal) -> Self {
        Self::new(seal.size(), &seal.digests)
    }

    /// That of a folder, or of the first bytes of a file, unless they cannot be read or change meanwhile.
    fn read(source: &Source, size: u64, threads: &Threads) -> Result<Option<Self>, WorkError> {
        let (control, span) = (&threads.control, Seal::span_for(size) as usize);
        control.expect(size);
        let extents =
            if source.is_folder() { source.extents().clone() } else { Extents::of_file(size) };
        let spans = threads.map(extents.pieces(READ_AT_ONCE), |batch| {
            control.proceed().ok()?;
            let bytes = source.read_vec(batch).ok()?;
            control.advance(bytes.len() as u64);
            Some(Vec::from_iter(bytes.chunks(span).map(|span| Digest::from(blake3::hash(span)))))
        });
        control.proceed()?;
        let spans: Option<Vec<_>> = spans.into_iter().collect();
        let spans = spans.filter(|_| source.disturbance().is_none());
        Ok(spans.map(|spans| Self::new(size, &spans.concat())))
    }

    /// How a file that is not as it was sealed differs.
    fn difference(self, size: u64) -> String {
        match size == self.size {
            true => "its bytes changed since it was sealed".into(),
            false => format!(
                "it has {}, but had {} when it was sealed",
                text::counted(size, "byte"),
                text::count(self.size)
            ),
        }
    }
}

const UNSTEADY: &str = "it changed while it was being read, or a read failed";
