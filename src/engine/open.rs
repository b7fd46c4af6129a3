//! Opening a file as a checkpoint of some format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::{
    ByteRange, FORMATS, Findings, Format, Layout, Likeness, ReadError, Severity, Source,
    format_by_extension, format_named, recognise,
};
use itertools::Itertools;

use crate::seal::Seal;
use crate::work::contain;

/// Why a path could not be opened as a checkpoint.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// It is not a file that can be read.
    #[error("cannot open it: {0}")]
    Open(#[from] dumpview_formats::OpenError),
    /// Its first bytes cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// It is a known kind of file that stands in for, or wraps, a checkpoint.
    #[error("it is {0}")]
    Foreign(&'static str),
    /// Neither its content nor its name points to a format.
    #[error(
        "it is not a checkpoint of a known format ({}); --format reads it as one regardless",
        FORMATS.iter().map(|format| format.title()).join(", ")
    )]
    Unrecognised,
}

/// What files that are mistaken for checkpoints begin with.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"\x1f\x8b\x08", "compressed with gzip; unpack it with `gunzip -k` first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it with `unzstd` first"),
    (b"\xfd7zXZ\0", "compressed with xz; unpack it with `unxz -k` first"),
    (b"version https://git-lfs", "a Git LFS pointer, not the data; fetch that with `git lfs pull`"),
    (b"CDF\x01", "a classic netCDF file, which is not HDF5"),
    (b"CDF\x02", "a classic netCDF file, which is not HDF5"),
    (b"CDF\x05", "a classic netCDF file, which is not HDF5"),
    (b"\x0e\x03\x13\x01", "an HDF4 file, which is not HDF5"),
];

/// How to open files.
#[derive(Clone, Default)]
pub struct OpenOptions {
    /// The format to read a file as, whatever it looks like.
    pub format: Option<&'static dyn Format>,
    /// The folders, beside a file's own, at or below which the files that it names are followed.
    pub follow: Vec<PathBuf>,
}

/// A file whose metadata has been read.
pub struct OpenFile {
    /// Its format.
    pub format: &'static dyn Format,
    /// What was understood of it.
    pub layout: Layout,
}

impl OpenFile {
    /// Opens and parses a file, as `format` if one is given. Damage is no error here.
    pub fn open(path: &Path, format: Option<&'static dyn Format>) -> Result<Self, OpenError> {
        Self::open_with(path, &OpenOptions { format, follow: Vec::new() })
    }

    /// Opens and parses a file as the options say.
    pub fn open_with(path: &Path, options: &OpenOptions) -> Result<Self, OpenError> {
        Self::of_source(Source::open(path)?, options.format)
    }

    /// The existing files that it refers to and may follow, however indirectly.
    pub fn source_paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Parses an open file, as `format` if one is given.
    pub fn of_source(
        source: Source,
        format: Option<&'static dyn Format>,
    ) -> Result<Self, OpenError> {
        let format = format.map_or_else(|| format_of(&source), Ok)?;
        Ok(Self::parse(&Arc::new(source), format))
    }

    pub(crate) fn parse(source: &Arc<Source>, format: &'static dyn Format) -> Self {
        let layout = contain(|| format.parse(source)).unwrap_or_else(|panic| {
            let mut findings = Findings::default();
            findings.give_up(&panic);
            Layout::blank(source, format.title(), "no metadata that could be parsed", findings)
        });
        OpenFile { format, layout }
    }

    /// Whether the file may have had more arrays than can be listed.
    pub fn may_have_lost_arrays(&self) -> bool {
        let layout = &self.layout;
        let mut errors =
            layout.findings.list().iter().filter(|finding| finding.severity == Severity::Error);
        errors.any(|error| error.lost.is_some() || layout.arrays.is_empty())
            || !layout.findings.unchecked().is_empty()
    }

    /// The path as the user gave it.
    pub fn path(&self) -> &Path {
        self.layout.source.path()
    }
}

pub(crate) fn format_of(source: &Source) -> Result<&'static dyn Format, OpenError> {
    let start = source.read_vec(ByteRange::at(0, 32).clipped_to(source.size()))?;
    let foreign = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic));
    // A bug that this file triggers must not end the listing of its folder.
    let recognised =
        contain(|| recognise(source)).unwrap_or_else(|_| format_by_extension(source.path()));
    match (recognised, foreign) {
        (Some(format), None) => Ok(format),
        (Some(format), Some(_)) if format.likeness(source) > Likeness::None => Ok(format),
        (_, Some((_, what))) => Err(OpenError::Foreign(what)),
        // Its seal knows what a file was before its signature was damaged.
        (None, None) => {
            let seal = Seal::beside(source.path()).and_then(Result::ok);
            let unknown = if start.is_empty() {
                OpenError::Foreign("empty")
            } else {
                OpenError::Unrecognised
            };
            seal.and_then(|seal| format_named(&seal.format)).ok_or(unknown)
        }
    }
}
