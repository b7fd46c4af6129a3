//! Seals: digests of a checkpoint by byte range, in a file beside it.

mod stored;
mod verify;

use std::io::Write;
use std::path::{Path, PathBuf};

use dumpview_formats::{Extents, Format, Identity, Layout};

use crate::whole_file::{WholeFile, WriteError};
pub use stored::SealError;
pub(crate) use stored::{is_one, open_if_present};
pub(crate) use verify::{Verifier, verified};

/// The BLAKE3 hash of one span of a file.
pub type Digest = [u8; 32];
/// The number of a span in its file, and its digest.
pub(crate) type SpanDigest = (u64, Digest);

/// The longest span, and so the precision with which a change is located.
pub(crate) const LONGEST_SPAN: u64 = 1 << 20;
const SHORTEST_SPAN: u64 = 256;
/// A small file is cut into about this many spans, so that a rewritten one differs in several.
const SPANS_OF_A_SMALL_FILE: u64 = 64;

/// What a checkpoint was when it was sealed.
#[derive(Clone, Debug, PartialEq)]
pub struct Seal {
    /// The id of the format that it was read as.
    pub format: String,
    /// Its bytes, or those of each file of its folder.
    pub extents: Extents,
    /// Its simulated time.
    pub time: Option<f64>,
    /// Its time step.
    pub step: Option<u64>,
    /// The bytes that each digest covers; the last one of a file covers the rest.
    pub span: u64,
    /// One per span, in file order.
    pub digests: Vec<Digest>,
}

/// Where the seal of a checkpoint is kept.
pub fn path_for(checkpoint: &Path) -> PathBuf {
    checkpoint.with_added_extension("seal")
}

/// The file that a path is named as the seal of.
pub(crate) fn file_of(seal: &Path) -> Option<PathBuf> {
    (seal.extension()? == "seal").then(|| seal.with_extension(""))
}

fn spans_in(extents: &Extents, span: u64) -> u64 {
    extents.files().map(|file| file.range.len().div_ceil(span)).sum()
}

impl Seal {
    /// The span of a new seal for a file of this size.
    pub(crate) fn span_for(size: u64) -> u64 {
        (size / SPANS_OF_A_SMALL_FILE).next_power_of_two().clamp(SHORTEST_SPAN, LONGEST_SPAN)
    }

    /// The seal of a file, from the digests that a scan took with [`Self::span_for`] its size.
    pub(crate) fn new(format: &dyn Format, layout: &Layout, digests: &[SpanDigest]) -> Self {
        let (extents, span) =
            (layout.source.extents().clone(), Seal::span_for(layout.source.size()));
        let Identity { time, step, .. } = layout.summary.identity;
        let digests = digests.iter().map(|&(_, digest)| digest).collect();
        Seal { format: format.id().into(), extents, time, step, span, digests }
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.extents.size()
    }

    /// Whether every span of the file has its digest: a failed read leaves one out.
    pub fn is_complete(&self) -> bool {
        self.digests.len() as u64 == spans_in(&self.extents, self.span)
    }

    /// Writes it into an output, and commits that.
    pub fn write(&self, output: WholeFile) -> Result<(), WriteError> {
        output.file().write_all(&self.encode())?;
        output.commit()
    }
}
