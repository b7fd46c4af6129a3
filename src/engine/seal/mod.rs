//! Seals: digests of a checkpoint by byte range, in a file beside it.

mod stored;
mod verify;

use std::io::Write;
use std::path::{Path, PathBuf};

use dumpview_formats::Identity;

use crate::scan::{Runner, ScanError};
use crate::{CheckOptions, Checkpoint, Depth, Report, WholeFile, WriteError};
pub use stored::SealError;
pub(crate) use verify::Verifier;

/// The BLAKE3 hash of one span of a file.
pub type Digest = [u8; 32];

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
    /// Its size in bytes.
    pub size: u64,
    /// Its simulated time.
    pub time: Option<f64>,
    /// Its time step.
    pub step: Option<u64>,
    /// The bytes that each digest covers; the last one covers the rest.
    pub span: u64,
    /// One per span, in file order.
    pub digests: Vec<Digest>,
}

/// Where the seal of a checkpoint is kept.
pub fn path_for(checkpoint: &Path) -> PathBuf {
    checkpoint.with_added_extension("seal")
}

impl Seal {
    /// Checks a file deeply and takes its digests, in one pass. Any seal that it has is ignored.
    pub fn make(
        checkpoint: &Checkpoint,
        options: &CheckOptions,
        runner: &dyn Runner,
    ) -> Result<(Seal, Report), ScanError> {
        let size = checkpoint.layout.source.size();
        let span =
            (size / SPANS_OF_A_SMALL_FILE).next_power_of_two().clamp(SHORTEST_SPAN, LONGEST_SPAN);
        let mut findings = checkpoint.layout.findings.clone();
        let digests =
            crate::check::scan_deeply(checkpoint, None, Some(span), runner, &mut findings, None)?;
        let options = CheckOptions { depth: Depth::Deep, ..options.clone() };
        let Identity { time, step, .. } = checkpoint.layout.summary.identity;
        let seal = Seal { format: checkpoint.format.id().into(), size, time, step, span, digests };
        Ok((seal, Report::new(checkpoint, &options, &findings)))
    }

    /// Whether every span of the file has its digest: a failed read leaves one out.
    pub fn is_complete(&self) -> bool {
        self.digests.len() as u64 == self.size.div_ceil(self.span)
    }

    /// Writes it into an output, and commits that.
    pub fn write(&self, output: WholeFile) -> Result<(), WriteError> {
        output.file().write_all(&self.encode())?;
        output.commit()
    }
}
