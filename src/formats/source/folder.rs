//! A folder whose files together are one checkpoint. They are opened on demand, and few stay open.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::SystemTime;

use itertools::Itertools;

use super::extents::LARGEST_FILE;
use super::stamp::Stamp;
use super::{Backing, Disturbance, Extents, MAX_FILES, OpenError, ReadError, Source};
use super::{in_flight, is_remote};
use crate::ByteRange;

/// So many files stay open after a read, where the limit on descriptors is the usual 1024 or more.
const KEPT_OPEN: u64 = 16;
/// A folder takes at most one in so many of the descriptors, as several may be open.
const DESCRIPTOR_SHARE: u64 = 64;

/// How a format's folders are known, and their files numbered.
pub struct FolderRules {
    /// Whether a folder is one checkpoint, if only a begun one. It is asked of every folder of a run.
    pub claims: fn(&Path) -> bool,
    /// The number of the file with this name; none if it is no part of the checkpoint.
    pub number_of: fn(&str) -> Option<u32>,
    /// The name of the file with this number, present or not.
    pub name_of: fn(u32) -> String,
}

impl FolderRules {
    /// The name of the file that a range begins in, and the offsets there.
    pub fn place(&self, range: ByteRange) -> (String, ByteRange) {
        let (number, local) = range.out_of_file();
        ((self.name_of)(number), local)
    }
}

enum Member {
    /// On disk, as it was when the folder was listed.
    Listed(Stamp),
    Given(Arc<Source>),
}

pub(super) struct Folder {
    pub rules: &'static FolderRules,
    pub is_remote: bool,
    /// One for each of the source's files.
    members: Vec<Member>,
    /// The folder that its given files are spliced from.
    original: Option<Arc<Source>>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// The files that were read last, the next to be closed first.
    recent: VecDeque<(u32, Arc<Source>)>,
    /// Those that a parser was given, whose failures count as the folder's.
    lent: Vec<Weak<Source>>,
}

/// The files of a checkpoint as they are now, by increasing number.
fn list(path: &Path, rules: &FolderRules, is_remote: bool) -> io::Result<Vec<(u32, Stamp)>> {
    let mut numbers = Vec::new();
    for entry in path.read_dir()? {
        let number = entry?.file_name().to_str().and_then(rules.number_of);
        numbers.extend(number.filter(|&number| number < MAX_FILES));
    }
    numbers.sort_unstable();
    numbers.dedup();
    let stamp = |&number: &u32| match path.join((rules.name_of)(number)).metadata() {
        Ok(metadata) => metadata.is_file().then(|| Ok((number, Stamp::from(&metadata)))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => Some(Err(error)),
    };
    let stamps = match is_remote {
        true => in_flight::map(&numbers, stamp),
        false => numbers.iter().map(stamp).collect(),
    };
    stamps.into_iter().flatten().collect()
}

impl Stamp {
    /// That of a file, or of all files of a folder that is one checkpoint.
    pub fn at(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        let format = metadata.is_dir().then(|| crate::format_of_folder(path)).flatten();
        let Some(rules) = format.and_then(crate::Format::folder_rules) else {
            return Ok(Stamp::from(&metadata));
        };
        let files = list(path, rules, is_remote(path))?;
        Ok(Stamp {
            size: files.iter().map(|(_, file)| file.size).fold(0, u64::saturating_add),
            modified: files.iter().filter_map(|(_, file)| file.modified).max(),
            ..Stamp::from(&metadata)
        })
    }
}

impl Source {
    pub(super) fn open_folder(path: &Path, rules: &'static FolderRules) -> Result<Self, OpenError> {
        let is_remote = is_remote(path);
        let files = list(path, rules, is_remote)?;
        if files.iter().any(|(_, stamp)| stamp.size > LARGEST_FILE) {
            return Err(OpenError::TooLarge);
        }
        if let Some((_, newest)) = files.iter().max_by_key(|(_, stamp)| stamp.modified) {
            newest.let_pass();
        }
        let extents = Extents::of_folder(files.iter().map(|(number, stamp)| (*number, stamp.size)));
        let members = files.into_iter().map(|(_, stamp)| Member::Listed(stamp)).collect();
        let folder = Folder { rules, is_remote, members, original: None, pool: Mutex::default() };
        // A shell completes the name of a folder with a slash, which is no part of that name.
        let path = path.components().collect();
        Ok(Self::with_extents(path, extents, Backing::Folder(folder)))
    }

    /// A folder that does not exist, of these files by their numbers.
    pub fn folder_of(
        path: impl Into<PathBuf>,
        rules: &'static FolderRules,
        files: Vec<(u32, Source)>,
    ) -> Self {
        Self::given(path.into(), rules, files, None)
    }

    pub(super) fn given(
        path: PathBuf,
        rules: &'static FolderRules,
        mut files: Vec<(u32, Source)>,
        original: Option<Arc<Source>>,
    ) -> Self {
        files.sort_by_key(|(number, _)| *number);
        files.dedup_by_key(|(number, _)| *number);
        let extents = Extents::of_folder(files.iter().map(|(number, file)| (*number, file.size())));
        let members = files.into_iter().map(|(_, file)| Member::Given(file.into())).collect();
        let is_remote = original.as_ref().is_some_and(|original| original.is_remote());
        let folder = Folder { rules, is_remote, members, original, pool: Mutex::default() };
        Self::with_extents(path, extents, Backing::Folder(folder))
    }

    fn folder(&self) -> Option<&Folder> {
        match &self.backing {
            Backing::Folder(folder) => Some(folder),
            _ => None,
        }
    }

    /// Whether it is a folder of files.
    pub fn is_folder(&self) -> bool {
        self.extents.is_folder()
    }

    /// The rules of the format whose folder it is.
    pub fn folder_rules(&self) -> Option<&'static FolderRules> {
        Some(self.folder()?.rules)
    }

    /// The size of a folder's file, unless that is absent.
    pub fn file_size(&self, number: u32) -> Option<u64> {
        self.extents.position(number)?;
        Some(self.file_at(ByteRange::default().in_file(number).start).len())
    }

    /// A folder's file as a source of its own, with its own offsets. There is none if it is absent,
    /// or cannot be opened, which [`Self::disturbance`] remembers.
    pub fn file(&self, number: u32) -> Option<Arc<Source>> {
        let file = self.member(number).ok()?;
        let mut pool = self.folder()?.pool();
        pool.lent.retain(|lent| lent.strong_count() > 0 && lent.as_ptr() != Arc::as_ptr(&file));
        pool.lent.push(Arc::downgrade(&file));
        Some(file)
    }

    /// The name within the folder of the file that an address belongs to.
    pub fn name_at(&self, address: u64) -> Option<String> {
        Some((self.folder()?.rules.name_of)(self.extents.file_at(address).number))
    }

    /// A range for people: `bytes 16-23`, or in a folder `bytes 16-23 of data.1`.
    pub fn describe(&self, range: ByteRange) -> String {
        match self.folder_rules().map(|rules| rules.place(range)) {
            Some((name, local)) => format!("{local} of {name}"),
            None => range.to_string(),
        }
    }

    /// An address for people: `byte 16`, or in a folder `byte 16 of data.1`.
    pub fn describe_byte(&self, address: u64) -> String {
        self.describe(ByteRange::at(address, 0))
    }

    /// The paths of its files: its own, unless it is a folder.
    pub fn file_paths(&self) -> impl Iterator<Item = PathBuf> {
        let name = |start| self.name_at(start).map(|name| self.path.join(name));
        self.files().map(move |file| name(file.range.start).unwrap_or_else(|| self.path.clone()))
    }

    /// Reads from the file in which a range lies, given the offsets there.
    pub(super) fn in_member<T: Default>(
        &self,
        range: ByteRange,
        read: impl FnOnce(&Source, ByteRange) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        if range.is_empty() {
            return Ok(T::default());
        }
        let number = self.extents.file_at(range.start).number;
        let file = self.member(number)?;
        read(&file, self.extents.local(range)).map_err(|error| self.failed_in(number, &error))
    }

    /// The files that some ranges lie in, each with its share of them as offsets there.
    pub(super) fn by_member(
        &self,
        ranges: impl Iterator<Item = ByteRange>,
    ) -> impl Iterator<Item = (Arc<Source>, Vec<ByteRange>)> {
        let numbered = ranges
            .map(|range| (self.extents.file_at(range.start).number, self.extents.local(range)));
        let files = numbered.into_group_map().into_iter().sorted_by_key(|(number, _)| *number);
        // The cache of a file goes when it is closed.
        let kept = files.take(kept_open());
        kept.filter_map(|(number, ranges)| Some((self.member(number).ok()?, ranges)))
    }

    fn member(&self, number: u32) -> Result<Arc<Source>, ReadError> {
        let absent = || ReadError::PastEnd { range: ByteRange::default(), size: 0 };
        let (folder, position) =
            self.folder().zip(self.extents.position(number)).ok_or_else(absent)?;
        let listed = match &folder.members[position] {
            Member::Given(file) => return Ok(file.clone()),
            Member::Listed(stamp) => stamp,
        };
        if let Some(file) = folder.pool().recall(number) {
            return Ok(file);
        }
        // Others go on reading meanwhile, as opening may wait for a server.
        let path = self.path.join((folder.rules.name_of)(number));
        let file = Source::open_listed(&path, listed, folder.is_remote);
        let file = Arc::new(file.map_err(|error| self.failed_in(number, &error))?);
        let mut pool = folder.pool();
        if let Some(file) = pool.recall(number) {
            return Ok(file);
        }
        pool.recent.push_back((number, file.clone()));
        let closed = if pool.recent.len() > kept_open() { pool.recent.pop_front() } else { None };
        drop(pool);
        if let Some((number, failure)) = closed.and_then(|(at, file)| Some((at, file.fault()?))) {
            self.failed_in(number, &failure);
        }
        Ok(file)
    }

    fn failed_in(&self, number: u32, error: &dyn std::fmt::Display) -> ReadError {
        let name = self.folder().map(|folder| (folder.rules.name_of)(number)).unwrap_or_default();
        let message = format!("{name}: {error}");
        self.first_failure.get_or_init(|| message.clone());
        ReadError::Failed(message)
    }
}

fn kept_open() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.map_or(KEPT_OPEN, |limit| (limit / DESCRIPTOR_SHARE).clamp(2, KEPT_OPEN)) as usize
}

impl Pool {
    fn recall(&mut self, number: u32) -> Option<Arc<Source>> {
        let position = self.recent.iter().rposition(|(open, _)| *open == number)?;
        let (_, file) = self.recent.remove(position)?;
        self.recent.push_back((number, file.clone()));
        Some(file)
    }
}

impl Folder {
    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.members.iter().filter_map(|member| match member {
            Member::Listed(stamp) => Some(stamp),
            Member::Given(_) => None,
        })
    }

    /// When any of its files was last written.
    pub(super) fn modified(&self) -> Option<SystemTime> {
        self.stamps().filter_map(|stamp| stamp.modified).max()
    }

    pub(super) fn open_files(&self) -> Vec<Arc<Source>> {
        let pool = self.pool();
        let recent = pool.recent.iter().map(|(_, file)| file.clone());
        recent.chain(pool.lent.iter().filter_map(Weak::upgrade)).collect()
    }

    /// What has happened to the files of the folder at `path`, which had these extents.
    pub(super) fn disturbance(&self, path: &Path, extents: &Extents) -> Option<Disturbance> {
        if self.members.iter().any(|member| matches!(member, Member::Given(_))) {
            return self.original.as_ref()?.disturbance();
        }
        let then = extents.files().map(|file| file.number).zip(self.stamps().copied());
        let is_same =
            list(path, self.rules, self.is_remote).is_ok_and(|now| now.into_iter().eq(then));
        if !is_same {
            return Some(Disturbance::Changed);
        }
        self.open_files().iter().find_map(|file| {
            let name = file.path.file_name()?.display();
            Some(Disturbance::Failed(format!("{name}: {}", file.fault()?)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static NUMBERED: FolderRules = FolderRules {
        claims: |_| true,
        number_of: |name| name.strip_prefix("data.")?.parse().ok(),
        name_of: |number| format!("data.{number}"),
    };

    fn folder_of(files: u32) -> (tempfile::TempDir, Source) {
        let folder = tempfile::tempdir().unwrap();
        for number in (0..files).filter(|&number| number != 1) {
            let bytes = [0, 0, number as u8, 0];
            std::fs::write(folder.path().join(format!("data.{number}")), bytes).unwrap();
        }
        let source = Source::open_folder(folder.path(), &NUMBERED).unwrap();
        (folder, source)
    }

    #[test]
    fn each_address_is_read_from_its_own_file_and_few_stay_open() {
        let (_folder, source) = folder_of(100);
        for number in 2..100 {
            let range = ByteRange::at(2, 1).in_file(number);
            assert_eq!(source.read_vec(range), Ok(vec![number as u8]));
            assert_eq!(source.zeros_before(range.start), ByteRange::at(0, 2).in_file(number));
            assert_eq!(source.zeros_from(range.end), ByteRange::at(3, 1).in_file(number));
        }
        assert!(source.folder().unwrap().open_files().len() <= KEPT_OPEN as usize);
        assert_eq!((source.size(), source.file_size(1), source.file_size(2)), (396, None, Some(4)));
        let cut = ByteRange::at(2, 3);
        let past_end = Err(ReadError::PastEnd { range: cut, size: 4 });
        assert_eq!(source.read_vec(cut.in_file(7)), past_end);
        assert_eq!(source.describe(cut.in_file(1)), "bytes 2-4 of data.1");
        assert_eq!(source.disturbance(), None);
    }

    #[test]
    fn a_file_that_grows_or_appears_disturbs_the_folder() {
        for name in ["data.1", "data.2"] {
            let (folder, source) = folder_of(3);
            std::fs::write(folder.path().join("profiling.json"), "{}").unwrap();
            assert_eq!(source.disturbance(), None);
            std::fs::write(folder.path().join(name), "longer").unwrap();
            assert_eq!(source.disturbance(), Some(Disturbance::Changed));
        }
    }
}
