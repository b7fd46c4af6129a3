//! The only way to read a file: checked ranges, read-only, no locks.

mod ahead;
pub(crate) mod edit;
mod extents;
mod folder;
pub(crate) mod in_flight;
mod mapping;
mod network;
mod pages;
mod splice;
mod stamp;
mod turns;
mod zeros;

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use crate::{ByteRange, text};
pub(crate) use ahead::Rehearsal;
pub use extents::{Extents, MAX_FILES, SourceFile};
use folder::Folder;
pub use folder::FolderRules;
pub use in_flight::most_in_flight;
use mapping::Mapping;
pub use network::is_remote;
use pages::PageCache;
pub(crate) use pages::Use;
pub use splice::Splice;
use splice::SpliceStretch;
pub use stamp::Stamp;
pub use turns::Turns;
pub(crate) use zeros::ZeroFinder;
pub use zeros::{PAGE, PAGE_SLACK};

const ZEROS_FOLLOWED: u64 = 16 << 20;
/// A buffer of this size is taken for one of a scan, which joins and overlaps its reads itself.
const SHORTEST_BULK: u64 = 16 << 10;

/// Why a file could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The path names something that cannot be read at an offset.
    #[error("it is {0}, not a regular file")]
    NotAFile(&'static str),
    /// The path is a symbolic link to nothing.
    #[error("it is a link to {}, which does not exist", .0.display())]
    Dangling(PathBuf),
    /// A folder has a file that is past the limit.
    #[error("it has a file of 64 TiB or more, which is too large for a file of a folder")]
    TooLarge,
}

impl OpenError {
    /// The system's refusal of a path. "No such file" would puzzle whoever sees the link listed.
    pub fn at(path: &Path, error: io::Error) -> Self {
        match path.read_link() {
            Ok(target) if error.kind() == io::ErrorKind::NotFound => OpenError::Dangling(target),
            _ => error.into(),
        }
    }
}

/// Why a range could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The range does not lie within the file.
    #[error("{range} lie past the end of the file, at byte {}", text::count(*size))]
    PastEnd {
        /// What was asked for.
        range: ByteRange,
        /// The size of the file.
        size: u64,
    },
    /// The read failed. [`Source::disturbance`] remembers it, so no verdict rests on it.
    #[error("{0}")]
    Failed(String),
}

/// Why what was read from a file cannot be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// The file was written to, cut or replaced after it was opened.
    Changed,
    /// A read failed, for the reason given.
    Failed(String),
}

enum Backing {
    File {
        file: Arc<File>,
        opened_as: Stamp,
        is_remote: bool,
        mapping: Option<Mapping>,
        pages: PageCache,
    },
    Memory(Vec<u8>),
    Spliced {
        original: Arc<Source>,
        splice: Splice,
    },
    Rehearsal(Arc<Rehearsal>),
    Folder(Folder),
}

/// An open file, with the size that it had when it was opened; or a folder of files that are one
/// checkpoint, each at [addresses](Extents) of its own.
pub struct Source {
    path: PathBuf,
    extents: Extents,
    backing: Backing,
    first_failure: OnceLock<String>,
    bytes_requested: AtomicU64,
}

impl Source {
    /// Opens a regular file, and maps it unless it is on a network file system. If it has only just
    /// been written, this waits until a further write would show in its time. A folder is opened
    /// if a format claims it.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let file = open_to_read(path).map_err(|error| OpenError::at(path, error))?;
        let metadata = file.metadata()?;
        match metadata.file_type() {
            kind if kind.is_file() => {}
            kind if kind.is_dir() => {
                let rules = crate::format_of_folder(path).and_then(crate::Format::folder_rules);
                return Self::open_folder(path, rules.ok_or(OpenError::NotAFile("a folder"))?);
            }
            kind if kind.is_fifo() => return Err(OpenError::NotAFile("a pipe")),
            _ => return Err(OpenError::NotAFile("a device")),
        }
        let is_remote = network::holds(&file, &metadata);
        let opened_as = Stamp::from(&metadata);
        opened_as.let_pass();
        Ok(Self::of_file(path, file, opened_as, is_remote))
    }

    /// Opens a file of a folder as it was when that was listed.
    fn open_listed(path: &Path, listed_as: &Stamp, is_remote: bool) -> io::Result<Self> {
        Ok(Self::of_file(path, open_to_read(path)?, *listed_as, is_remote))
    }

    fn of_file(path: &Path, file: File, opened_as: Stamp, is_remote: bool) -> Self {
        let size = opened_as.size;
        // There a mapping would take distributed locks, and fault page by page.
        let mapping = if is_remote { None } else { Mapping::new(&file, size) };
        let file = Arc::new(file);
        let pages = PageCache::new(&file, size, is_remote);
        let backing = Backing::File { file, opened_as, is_remote, mapping, pages };
        Self::new(path.to_owned(), size, backing)
    }

    /// A file held in memory, for tests and fuzzing.
    pub fn in_memory(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Self {
        Self::new(path.into(), bytes.len() as u64, Backing::Memory(bytes))
    }

    /// The file that a splice of the original would be, so that it can be checked before it is written.
    pub fn spliced(path: impl Into<PathBuf>, original: &Arc<Source>, splice: Splice) -> Self {
        let path = path.into();
        let of_file = |path, splice: Splice| {
            Self::new(path, splice.size(), Backing::Spliced { original: original.clone(), splice })
        };
        let Some(rules) = original.folder_rules() else { return of_file(path, splice) };
        let file = |(number, splice)| (number, of_file(path.join((rules.name_of)(number)), splice));
        let files = splice.files.into_iter().map(file).collect();
        Self::given(path, rules, files, Some(original.clone()))
    }

    fn new(path: PathBuf, size: u64, backing: Backing) -> Self {
        Self::with_extents(path, Extents::of_file(size), backing)
    }

    fn with_extents(path: PathBuf, extents: Extents, backing: Backing) -> Self {
        Source { path, extents, backing, first_failure: OnceLock::new(), bytes_requested: 0.into() }
    }

    /// The path as the user gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size in bytes. That of a folder is the sum over its files, and no address.
    pub fn size(&self) -> u64 {
        self.extents.size()
    }

    /// The bytes that it has.
    pub fn extents(&self) -> &Extents {
        &self.extents
    }

    /// Its files that are present: itself, unless it is a folder.
    pub fn files(&self) -> impl Iterator<Item = SourceFile> + '_ {
        self.extents.files()
    }

    /// The bytes of the file that an address belongs to.
    pub fn file_at(&self, address: u64) -> ByteRange {
        self.extents.file_at(address).range
    }

    /// The part of a range that its file has.
    pub fn clip(&self, range: ByteRange) -> ByteRange {
        self.extents.clip(range)
    }

    /// When it was last written before it was opened.
    pub fn modified(&self) -> Option<SystemTime> {
        match &self.backing {
            Backing::File { opened_as, .. } => opened_as.modified,
            Backing::Folder(folder) => folder.modified(),
            _ => None,
        }
    }

    /// The whole file as a range; of a folder, its first.
    pub fn range(&self) -> ByteRange {
        self.file_at(0)
    }

    /// Whether the range lies within the file.
    pub fn holds(&self, range: ByteRange) -> bool {
        self.extents.holds(range)
    }

    /// How many bytes have been asked for so far.
    pub fn bytes_requested(&self) -> u64 {
        self.bytes_requested.load(Ordering::Relaxed)
    }

    /// Metadata bytes, borrowed from the mapping where there is one.
    pub fn bytes(&self, range: ByteRange) -> Result<Cow<'_, [u8]>, ReadError> {
        self.admit(range)?;
        match &self.backing {
            Backing::Memory(bytes) => Ok(bytes[range.indices()].into()),
            Backing::Spliced { .. } | Backing::Rehearsal(_) => self.read_vec(range).map(Cow::Owned),
            Backing::Folder(_) => {
                self.in_member(range, |file, range| Ok(file.bytes(range)?.to_vec())).map(Cow::Owned)
            }
            Backing::File { mapping: Some(mapping), .. } => Ok(mapping.bytes(range).into()),
            Backing::File { pages, .. } => {
                self.through(pages, range, Use::Metadata).map(Cow::Owned)
            }
        }
    }

    fn through(
        &self,
        pages: &PageCache,
        range: ByteRange,
        purpose: Use,
    ) -> Result<Vec<u8>, ReadError> {
        let mut bytes = self.buffer_for(range)?;
        pages.read(range.start, &mut bytes, purpose).map_err(|error| self.failed(range, &error))?;
        Ok(bytes)
    }

    /// Says that the metadata will not be read for a while, so that its pages need not stay mapped.
    pub fn put_metadata_away(&self) {
        match &self.backing {
            Backing::File { mapping: Some(mapping), .. } => mapping.release_pages(),
            Backing::Folder(folder) => {
                folder.open_files().iter().for_each(|file| file.put_metadata_away());
            }
            _ => {}
        }
    }

    /// The `N` metadata bytes at an offset.
    pub fn array<const N: usize>(&self, offset: u64) -> Result<[u8; N], ReadError> {
        let mut array = [0; N];
        array.copy_from_slice(&self.bytes(ByteRange::at(offset, N as u64))?);
        Ok(array)
    }

    /// Fills the buffer by a positioned read: for bulk data and scattered probes, which would
    /// otherwise stay resident. On a network, short reads share those of the cache.
    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        let range = ByteRange::at(offset, buffer.len() as u64);
        self.admit(range)?;
        match &self.backing {
            Backing::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[range.indices()]);
                Ok(())
            }
            Backing::File { is_remote: true, pages, .. } if range.len() < SHORTEST_BULK => {
                pages.read(offset, buffer, Use::Passing).map_err(|error| self.failed(range, &error))
            }
            Backing::Rehearsal(rehearsal) => rehearsal.read(range, buffer),
            Backing::Folder(_) => {
                self.in_member(range, |file, range| file.read_into(range.start, buffer))
            }
            Backing::File { file, .. } => {
                turns::standing_aside(|| file.read_exact_at(buffer, offset))
                    .map_err(|error| self.failed(range, &error))
            }
            Backing::Spliced { original, splice } => {
                for (place, stretch) in splice.within(range) {
                    let Some(wanted) = place.intersection(range) else { continue };
                    let part = &mut buffer[wanted.indices_from(offset)];
                    match stretch {
                        SpliceStretch::Kept(kept) => {
                            original.read_into(kept.start + (wanted.start - place.start), part)?;
                        }
                        SpliceStretch::Borrowed(other, taken) => {
                            other.read_into(taken.start + (wanted.start - place.start), part)?;
                        }
                        SpliceStretch::New(bytes) => {
                            part.copy_from_slice(&bytes[wanted.indices_from(place.start)]);
                        }
                    }
                }
                Ok(())
            }
        }
    }

    /// The `N` bytes at each of some ascending offsets that lie near each other. Where the file is
    /// not mapped, every read may have to wait for a server, so they share one.
    pub fn read_each<const N: usize>(&self, offsets: &[u64]) -> Result<Vec<[u8; N]>, ReadError> {
        let mut all = vec![[0; N]; offsets.len()];
        let places = offsets.iter().map(|&offset| ByteRange::at(offset, N as u64));
        match (&self.backing, places.clone().reduce(ByteRange::hull)) {
            (
                Backing::File { mapping: None, .. }
                | Backing::Folder(Folder { is_remote: true, .. }),
                Some(hull),
            ) => {
                let bytes = self.read_vec(hull)?;
                for (one, place) in all.iter_mut().zip(places) {
                    one.copy_from_slice(&bytes[place.indices_from(hull.start)]);
                }
            }
            _ => all.iter_mut().zip(offsets).try_for_each(|(one, &at)| self.read_into(at, one))?,
        }
        Ok(all)
    }

    /// A copy of the range, by a positioned read. Nothing is allocated for a range past the end.
    pub fn read_vec(&self, range: ByteRange) -> Result<Vec<u8>, ReadError> {
        if !self.holds(range) {
            return Err(self.past_end(range));
        }
        if let Backing::File { is_remote: true, pages, .. } = &self.backing {
            self.admit(range)?;
            return self.through(pages, range, Use::Passing);
        }
        if self.is_folder() {
            self.admit(range)?;
            return self.in_member(range, Source::read_vec);
        }
        let mut bytes = self.buffer_for(range)?;
        self.read_into(range.start, &mut bytes)?;
        Ok(bytes)
    }

    /// Room to read the range into. Running out of memory counts as a failed read.
    pub fn buffer_for(&self, range: ByteRange) -> Result<Vec<u8>, ReadError> {
        zeroed(range).map_err(|error| self.failed(range, &error))
    }

    /// The part of the range that the file has, as a stream of positioned reads.
    pub fn stream(&self, range: ByteRange) -> impl Read + '_ {
        Stream { source: self, left: self.clip(range) }
    }

    /// The zeros from `offset` on, followed for about 16 MiB at most.
    pub fn zeros_from(&self, offset: u64) -> ByteRange {
        ZeroFinder::new(self, ZEROS_FOLLOWED).after(offset)
    }

    /// The zeros that end at `offset`, followed back for about 16 MiB at most.
    pub fn zeros_before(&self, offset: u64) -> ByteRange {
        ZeroFinder::new(self, ZEROS_FOLLOWED).before(offset)
    }

    /// The run of zeros that the byte at `offset` is part of.
    pub fn zeros_around(&self, offset: u64) -> ByteRange {
        self.zeros_before(offset).hull(self.zeros_from(offset))
    }

    /// The first hole that the file system reports at or after `offset`, in the same file.
    pub fn next_hole(&self, offset: u64) -> Option<ByteRange> {
        use rustix::fs::{SeekFrom, seek};
        if self.is_folder() {
            let next = |file: &Source, byte: ByteRange| Ok(file.next_hole(byte.start));
            let hole = self.in_member(self.clip(ByteRange::at(offset, 1)), next).ok()??;
            return Some(hole.in_file(self.extents.file_at(offset).number));
        }
        let Backing::File { file, .. } = &self.backing else { return None };
        let start = seek(file, SeekFrom::Hole(offset)).ok().filter(|&start| start < self.size())?;
        let end = seek(file, SeekFrom::Data(start)).unwrap_or(self.size());
        Some(self.clip(ByteRange::new(start, end)))
    }

    /// What has happened to the file since it was opened, if anything.
    pub fn disturbance(&self) -> Option<Disturbance> {
        let (file, opened_as) = match &self.backing {
            Backing::File { file, opened_as, .. } => (file, opened_as),
            Backing::Folder(folder) => {
                let of_files = folder.disturbance(&self.path, &self.extents);
                return of_files.or_else(|| self.failure().map(Disturbance::Failed));
            }
            Backing::Spliced { original, splice } => {
                return [original]
                    .into_iter()
                    .chain(splice.lenders())
                    .find_map(|it| it.disturbance());
            }
            Backing::Memory(_) | Backing::Rehearsal(_) => return None,
        };
        let differs =
            |now: io::Result<Metadata>| now.map_or(true, |m| Stamp::from(&m) != *opened_as);
        if differs(file.metadata()) || differs(self.path.metadata()) {
            return Some(Disturbance::Changed);
        }
        self.fault().map(Disturbance::Failed)
    }

    /// Why a read failed, be it through the mapping.
    fn fault(&self) -> Option<String> {
        match &self.backing {
            Backing::File { mapping: Some(mapping), .. } if mapping.has_faulted() => {
                Some("the storage failed under the mapped file".into())
            }
            _ => self.failure(),
        }
    }

    /// Why the first read that failed did so.
    pub fn failure(&self) -> Option<String> {
        self.first_failure.get().cloned()
    }

    fn admit(&self, range: ByteRange) -> Result<(), ReadError> {
        if !self.holds(range) {
            return Err(self.past_end(range));
        }
        self.bytes_requested.fetch_add(range.len(), Ordering::Relaxed);
        Ok(())
    }

    fn past_end(&self, range: ByteRange) -> ReadError {
        let size = self.file_at(range.start).len();
        ReadError::PastEnd { range: self.extents.local(range), size }
    }

    fn failed(&self, range: ByteRange, error: &io::Error) -> ReadError {
        let message = format!("cannot read {}: {error}", self.describe(range));
        self.first_failure.get_or_init(|| message.clone());
        ReadError::Failed(message)
    }
}

struct Stream<'a> {
    source: &'a Source,
    left: ByteRange,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.left.len().min(buffer.len() as u64) as usize;
        self.source.read_into(self.left.start, &mut buffer[..len]).map_err(io::Error::other)?;
        self.left.start += len as u64;
        Ok(len)
    }
}

/// Opens without waiting for the writer of a pipe, but a regular file is waited for as usual: its
/// lease may have to be given up, or its data recalled from tape.
fn open_to_read(path: &Path) -> io::Result<File> {
    match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Ok(file) => {
            rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::empty())?;
            Ok(file)
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock && path.is_file() => {
            File::open(path)
        }
        Err(error) => Err(error),
    }
}

/// The limit that `ulimit -v` sets, in bytes.
fn address_space_cap() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

fn read_directly(file: &File, range: ByteRange) -> io::Result<Vec<u8>> {
    let mut bytes = zeroed(range)?;
    turns::standing_aside(|| file.read_exact_at(&mut bytes, range.start))?;
    Ok(bytes)
}

/// A buffer for the range; running out of memory is an error here, not an abort.
fn zeroed(range: ByteRange) -> io::Result<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(range.len() as usize)
        .map_err(|()| io::ErrorKind::OutOfMemory.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_of(bytes: &[u8]) -> (tempfile::NamedTempFile, Source) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        let source = Source::open(file.path()).unwrap();
        (file, source)
    }

    #[test]
    fn ranges_past_the_end_are_refused_without_allocating() {
        let (_file, source) = file_of(b"abcdef");
        assert_eq!(source.array::<2>(4), Ok(*b"ef"));
        assert!(matches!(source.array::<2>(u64::MAX), Err(ReadError::PastEnd { .. })));
        let huge = ByteRange::at(1, 1 << 62);
        assert_eq!(source.read_vec(huge), Err(ReadError::PastEnd { range: huge, size: 6 }));
        assert_eq!(source.disturbance(), None);
    }

    #[test]
    fn reads_of_a_regular_file_may_block() {
        let (_file, source) = file_of(b"abcdef");
        let Backing::File { file, .. } = &source.backing else { unreachable!() };
        assert!(!rustix::fs::fcntl_getfl(file).unwrap().contains(rustix::fs::OFlags::NONBLOCK));
    }

    #[test]
    fn a_write_shows_where_times_are_kept_in_whole_seconds() {
        use std::time::{Duration, UNIX_EPOCH};
        let file = tempfile::NamedTempFile::new().unwrap();
        let write = |bytes: &[u8]| {
            file.as_file().write_all_at(bytes, 0).unwrap();
            let seconds = UNIX_EPOCH.elapsed().unwrap().as_secs();
            file.as_file().set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        };
        write(b"old");
        let source = Source::open(file.path()).unwrap();
        assert_eq!(source.disturbance(), None);
        write(b"new");
        assert_eq!(source.disturbance(), Some(Disturbance::Changed));
    }

    #[test]
    fn a_file_cut_under_the_mapping_is_a_disturbance_not_a_crash() {
        let (file, source) = file_of(&vec![7; 1 << 20]);
        file.as_file().set_len(10).unwrap();
        assert_ne!(source.array::<4>(900_000), Ok([7; 4]));
        assert_eq!(source.disturbance(), Some(Disturbance::Changed));
    }
}
