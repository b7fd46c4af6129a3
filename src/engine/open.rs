//! Opening a file as a checkpoint of some format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::{
    Array, ByteRange, Effort, FORMATS, FileId, Findings, Followed, Format, Layout, Likeness,
    ReadError, Severity, Source, codes, format_by_extension, format_named, recognise,
};
use itertools::Itertools;

use crate::seal::Seal;
use crate::sources::{LinkEnd, Sources};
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
    /// It has no bytes, and its name points to no format.
    #[error("it is empty")]
    Empty,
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
    /// How far to search a damaged file.
    pub search: Effort,
}

/// A file whose metadata has been read.
pub struct OpenFile {
    /// Its format.
    pub format: &'static dyn Format,
    /// What was understood of it.
    pub layout: Layout,
    /// The files that it leads to, if it names any and they were followed.
    pub(crate) sources: Option<Box<Sources>>,
    search: Effort,
}

impl OpenFile {
    /// Opens and parses a file, as `format` if one is given. Damage is no error here.
    pub fn open(path: &Path, format: Option<&'static dyn Format>) -> Result<Self, OpenError> {
        Self::open_with(path, &OpenOptions { format, ..OpenOptions::default() })
    }

    /// Opens and parses a file as the options say, and looks up what it names in other files.
    pub fn open_with(path: &Path, options: &OpenOptions) -> Result<Self, OpenError> {
        Ok(Self::recognised(Source::open(path)?, options.format, options.search)?
            .followed(&options.follow))
    }

    /// Opens and parses a file, and no other that it names.
    pub fn open_alone(path: &Path, format: Option<&'static dyn Format>) -> Result<Self, OpenError> {
        Self::recognised(Source::open(path)?, format, Effort::Brief)
    }

    /// Parses an open file, as `format` if one is given.
    pub fn of_source(
        source: Source,
        format: Option<&'static dyn Format>,
    ) -> Result<Self, OpenError> {
        Ok(Self::recognised(source, format, Effort::Brief)?.followed(&[]))
    }

    fn recognised(
        source: Source,
        format: Option<&'static dyn Format>,
        search: Effort,
    ) -> Result<Self, OpenError> {
        let format = format.map_or_else(|| format_of(&source), Ok)?;
        Ok(Self::parse_with(&Arc::new(source), format, &Followed::default(), search))
    }

    /// Parses one file by itself.
    pub(crate) fn parse(source: &Arc<Source>, format: &'static dyn Format) -> Self {
        Self::parse_with(source, format, &Followed::default(), Effort::Brief)
    }

    fn parse_with(
        source: &Arc<Source>,
        format: &'static dyn Format,
        followed: &Followed,
        search: Effort,
    ) -> Self {
        let layout =
            contain(|| format.parse_with(source, followed, search)).unwrap_or_else(|panic| {
                let mut findings = Findings::default();
                findings.give_up(&panic);
                Layout::blank(source, format.title(), "no metadata that could be parsed", findings)
            });
        OpenFile { format, layout, sources: None, search }
    }

    fn followed(mut self, further: &[PathBuf]) -> Self {
        if self.layout.parsed.references().is_none_or(|references| references.is_empty()) {
            return self;
        }
        let sources = match contain(|| Sources::follow(&self.layout, self.format, further)) {
            Ok(sources) => sources,
            Err(panic) => {
                self.layout.findings.give_up(&panic);
                return self;
            }
        };
        let followed = &sources.main().followed;
        // The format's rules are to see the arrays as a reader of the file would.
        if !followed.arrays.is_empty() || followed.linked.iter().any(|linked| !linked.is_empty()) {
            self = Self::parse_with(&self.layout.source, self.format, followed, self.search);
        }
        sources.files.close();
        self.layout.others = Some(sources.files.clone());
        OpenFile { sources: Some(sources.into()), ..self }
    }

    /// The same file without what it takes from others.
    pub fn alone(self) -> Self {
        match self.sources {
            Some(_) => Self::parse_with(
                &self.layout.source,
                self.format,
                &Followed::default(),
                self.search,
            ),
            None => self,
        }
    }

    /// The file alone once more, if opening it has left part of it unsearched.
    pub(crate) fn searched_in_full(&self) -> Option<Self> {
        let (source, alone) = (&self.layout.source, &Followed::default());
        let mut findings = self.layout.findings.list().iter();
        let is_partial = findings.any(|finding| *finding.code == codes::UNSEARCHED);
        is_partial.then(|| Self::parse_with(source, self.format, alone, Effort::Full))
    }

    /// One of the sources that describe themselves, unless it cannot be opened or has changed.
    pub(crate) fn among(sources: &Sources, file: FileId) -> Option<Self> {
        let followed = &sources.trails.get(&file)?.followed;
        Some(Self::parse_with(
            &sources.files.open(file)?,
            sources.files.format,
            followed,
            Effort::Brief,
        ))
    }

    /// Any source on the same terms, as a file of just these arrays.
    pub(crate) fn bare(sources: &Sources, file: FileId, arrays: Arc<[Array]>) -> Option<Self> {
        let (source, format) = (sources.files.open(file)?, sources.files.format);
        let mut layout = Layout::blank(&source, format.title(), "no metadata", Findings::default());
        layout.arrays = arrays;
        Some(OpenFile { format, layout, sources: None, search: Effort::None })
    }

    /// The existing files that it refers to and may follow, however indirectly.
    pub fn source_paths(&self) -> Vec<PathBuf> {
        let found = self.sources.iter().flat_map(|sources| sources.files.others());
        found.map(|found| found.path).collect()
    }

    /// Whether the target of one of its external links is absent.
    pub(crate) fn has_dead_link(&self) -> bool {
        self.sources.as_ref().is_some_and(|sources| {
            sources.main().links.values().any(|&end| end == LinkEnd::Nowhere)
        })
    }

    /// The folders beside its own that it was followed into.
    pub fn followed_folders(&self) -> &[PathBuf] {
        self.sources.as_ref().map_or(&[], |sources| &sources.further)
    }

    /// The size of its sources together.
    pub fn source_bytes(&self) -> u64 {
        let found = self.sources.iter().flat_map(|sources| sources.files.others());
        found.map(|found| found.size).fold(0, u64::saturating_add)
    }

    /// Whether the file may have had more arrays than can be listed.
    pub fn may_have_lost_arrays(&self) -> bool {
        may_have_lost_arrays(&self.layout)
            || self.sources.as_ref().is_some_and(|sources| sources.hides_arrays)
    }

    /// The path as the user gave it.
    pub fn path(&self) -> &Path {
        self.layout.source.path()
    }
}

pub(crate) fn may_have_lost_arrays(layout: &Layout) -> bool {
    let mut errors =
        layout.findings.list().iter().filter(|finding| finding.severity == Severity::Error);
    errors.any(|error| error.lost.is_some() || layout.arrays.is_empty())
        || !layout.findings.unchecked().is_empty()
}

pub(crate) fn format_of(source: &Source) -> Result<&'static dyn Format, OpenError> {
    if source.is_folder() {
        return recognise(source).ok_or(OpenError::Unrecognised);
    }
    let start = source.read_vec(source.clip(ByteRange::at(0, 32)))?;
    let foreign = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, what)| *what);
    // A bug that this file triggers must not end the listing of its folder.
    let recognised =
        contain(|| recognise(source)).unwrap_or_else(|_| format_by_extension(source.path()));
    let refusal = || FORMATS.iter().find_map(|format| format.refusal(source));
    let is_unread = recognised.is_none_or(|format| format.folder_rules().is_some());
    match (recognised, foreign.or_else(|| is_unread.then(refusal)?)) {
        (Some(format), None) => Ok(format),
        (Some(format), Some(_)) if format.likeness(source) > Likeness::None => Ok(format),
        (_, Some(what)) => Err(OpenError::Foreign(what)),
        // Its seal knows what a file was before its signature was damaged.
        (None, None) => {
            let seal = Seal::beside(source.path()).and_then(Result::ok);
            let unknown = if start.is_empty() { OpenError::Empty } else { OpenError::Unrecognised };
            seal.and_then(|seal| format_named(&seal.format)).ok_or(unknown)
        }
    }
}
