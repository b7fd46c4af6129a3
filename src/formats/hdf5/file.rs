//! An opened file: its superblock, and the settings in the superblock's extension.

use std::sync::Arc;

use super::disk::cursor::{Cursor, lossy};
use super::disk::free_space;
use super::disk::header::Header;
use super::disk::message;
use super::disk::message::shared::{self, SharedHeap};
use super::disk::superblock::{Superblock, half_capacity};
use super::fault::{Loss, Read};
use super::probe::{Geometry, Log, Probe};
use super::search::{self, Recovery};
use crate::{ByteRange, Source};

/// All that is needed to read any object of a file.
pub struct File {
    pub source: Arc<Source>,
    pub superblock: Superblock,
    pub shared_heaps: Vec<SharedHeap>,
    /// What a search has found. Every reader of links goes by it.
    pub recovery: Recovery,
    has_cache_image: bool,
}

/// Old libraries left a few stray bytes after the end.
const LONGEST_LITTER: u64 = 63;
/// The longest tail of zeros that is taken for padding.
const LONGEST_PADDING: u64 = 1 << 20;

pub fn is_padding(source: &Source, tail: ByteRange) -> bool {
    tail.len() <= LONGEST_PADDING
        && source.read_vec(tail).is_ok_and(|bytes| bytes.iter().all(|&byte| byte == 0))
}

/// Whether the bytes past the stored end are no sign of a writer that went on.
pub fn is_harmless(source: &Source, tail: ByteRange) -> bool {
    tail.len() <= LONGEST_LITTER || is_padding(source, tail)
}

impl File {
    /// Opens the file as far as it can be, recording the fields within `watched`.
    pub fn open(source: &Arc<Source>, watched: Option<ByteRange>) -> (Option<File>, Log) {
        let base = Superblock::find(source);
        let probe = Probe::new(source, Geometry::usual(base.unwrap_or(0)), &[]).watching(watched);
        let read = base.and_then(|_| probe.or_lose(Loss::Object, Superblock::read(&probe)));
        let Some(superblock) = read.or_else(|| Superblock::guess(source)) else {
            return (None, probe.take_log());
        };
        let mut file = File::new(source, superblock);
        let Superblock { geometry, extension, .. } = file.superblock;
        if let Some(at) = extension {
            let within = Probe::new(source, geometry, &[]).watching(watched);
            if let Some(header) = within.or_lose(Loss::Nothing, Header::read(&within, at)) {
                header.report_faults(Loss::Nothing);
                // A library that did not know a message has not kept it up to date.
                for message in
                    header.messages.iter().filter(|m| m.flags & message::WAS_UNKNOWN == 0)
                {
                    let read = file.apply(message.kind, &mut header.body(message));
                    header.or_lose(Loss::Nothing, read);
                }
            }
            probe.adopt(within.take_log());
        }
        (Some(file), probe.take_log())
    }

    /// A file that cannot be opened, as if it were of the usual kind and had lost its root.
    pub fn assumed(source: &Arc<Source>) -> File {
        let base = Superblock::find(source).unwrap_or(0);
        File::new(source, Superblock::assumed(base, search::made_up(0)))
    }

    fn new(source: &Arc<Source>, mut superblock: Superblock) -> File {
        let (size, expected) = (source.size(), superblock.expected_size);
        superblock.geometry.end = expected.unwrap_or(0).max(size);
        superblock.geometry.is_unclosed = superblock.is_flagged()
            || expected.is_none_or(|end| !is_harmless(source, ByteRange::new(end.min(size), size)));
        let (shared_heaps, recovery) = Default::default();
        File { source: source.clone(), superblock, shared_heaps, recovery, has_cache_image: false }
    }

    /// Whether anything may have been written after the last flush. A writer in SWMR mode adds no objects.
    pub fn has_unflushed_bytes(&self) -> bool {
        let superblock = &self.superblock;
        superblock.geometry.is_unclosed
            && !superblock.is_swmr()
            && superblock.expected_size.is_none_or(|end| end < self.source.size())
    }

    fn apply(&mut self, kind: u16, body: &mut Cursor) -> Read<()> {
        match kind {
            message::SHARED_TABLE => self.shared_heaps = shared::read_table(body)?,
            message::BTREE_K => {
                let geometry = &mut self.superblock.geometry;
                body.version(0..=0)?;
                geometry.chunk_k = half_capacity(body, "indexed storage internal node K")?;
                geometry.group_internal_k = half_capacity(body, "group internal node K")?;
                geometry.group_leaf_k = half_capacity(body, "group leaf node K")?;
            }
            message::DRIVER_INFO => {
                body.version(0..=0)?;
                self.superblock.driver = Some(lossy(body.text("driver identification", 8)?));
            }
            message::FILE_SPACE => free_space::read_file_space(body)?,
            message::CACHE_IMAGE => self.has_cache_image = true,
            _ => {}
        }
        Ok(())
    }

    pub fn probe(&self) -> Probe<'_> {
        Probe::new(&self.source, self.superblock.geometry, &self.shared_heaps)
    }

    /// Why the objects cannot be walked although nothing is wrong with them.
    pub fn obstacle(&self) -> Option<String> {
        let continues = self.superblock.expected_size.is_some_and(|end| end > self.source.size());
        match self.superblock.driver.as_deref() {
            Some(driver) if continues || driver == "NCSAmult" => Some(format!(
                "all objects: the driver `{driver}` has spread this file over several, which \
                 `h5repack` can join"
            )),
            _ if self.has_cache_image => Some(
                "all objects: their metadata lies in a cache image, which `h5clear -m` on a copy \
                 of the file dissolves"
                    .into(),
            ),
            _ => None,
        }
    }
}
