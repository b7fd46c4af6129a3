//! The bytes of a seal. `docs/seals.md` specifies them; versions 1 and 2 must stay readable for ever.

use std::io;
use std::path::Path;

use dumpview_formats::{ByteRange, Extents, MAX_FILES, OpenError, Source, format_named};

use super::{Digest, LONGEST_SPAN, SHORTEST_SPAN, Seal, path_for, spans_in};

const MAGIC: &[u8; 8] = b"DUMPSEAL";
/// The versions for a file, and for a checkpoint that is a folder.
const OF_FILE: u32 = 1;
const OF_FOLDER: u32 = 2;
/// The name of a folder's file, and its size.
const ENTRY_SIZE: u64 = 32;
const NAME_SIZE: usize = 24;
const HAS_TIME: u32 = 1;
const HAS_STEP: u32 = 2;
const HEADER_SIZE: u64 = 64;
const DIGEST_SIZE: u64 = size_of::<Digest>() as u64;

/// Why a seal cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    /// It cannot be opened or read.
    #[error("cannot be read: {0}")]
    Unreadable(String),
    /// It is some other kind of file.
    #[error("is not a seal")]
    NotASeal,
    /// A later dumpview wrote it.
    #[error("has format version {0}, which needs a newer dumpview")]
    Newer(u32),
    /// It was cut or changed.
    #[error("is itself damaged")]
    Damaged,
}

pub(crate) fn open_if_present(path: &Path) -> Option<Result<Source, SealError>> {
    let is_absent = |kind| matches!(kind, io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename);
    match Source::open(path) {
        Err(OpenError::Io(error)) if is_absent(error.kind()) => None,
        opened => Some(opened.map_err(|error| SealError::Unreadable(error.to_string()))),
    }
}

/// Whether a file begins as a seal does.
pub(crate) fn is_one(path: &Path) -> bool {
    Source::open(path).is_ok_and(|source| source.array(0) == Ok(*MAGIC))
}

/// The table of so many files that follows the header of a folder's seal.
fn read_files(seal: &Source, format: &str, count: u64) -> Option<Extents> {
    let rules = format_named(format)?.folder_rules().filter(|_| count <= MAX_FILES.into())?;
    let table = seal.read_vec(ByteRange::at(HEADER_SIZE, count * ENTRY_SIZE)).ok()?;
    let files = table.chunks(ENTRY_SIZE as usize).map(|entry| {
        let name = str::from_utf8(&entry[..NAME_SIZE]).ok()?.trim_end_matches('\0');
        Some(((rules.number_of)(name)?, u64::from_le_bytes(*entry.last_chunk()?)))
    });
    let files: Vec<_> = files.collect::<Option<_>>()?;
    files.is_sorted_by(|a, b| a.0 < b.0).then(|| Extents::of_folder(files.into_iter()))
}

impl Seal {
    /// The seal beside a checkpoint, if there is one.
    pub fn beside(file: &Path) -> Option<Result<Seal, SealError>> {
        Some(open_if_present(&path_for(file))?.and_then(|source| Seal::read(&source)))
    }

    /// Reads a seal and verifies its own checksum.
    pub fn read(source: &Source) -> Result<Seal, SealError> {
        if source.array(0) != Ok(*MAGIC) {
            return Err(SealError::NotASeal);
        }
        let word =
            |offset| source.array(offset).map(u64::from_le_bytes).map_err(|_| SealError::Damaged);
        let (version, flags) = (word(8)? as u32, (word(8)? >> 32) as u32);
        if version > OF_FOLDER {
            return Err(SealError::Newer(version));
        }
        let (size, span) = (word(16)?, word(24)?);
        let span_is_valid =
            span.is_power_of_two() && (SHORTEST_SPAN..=LONGEST_SPAN).contains(&span);
        let format = source.array::<16>(48).map_err(|_| SealError::Damaged)?;
        let format: String = String::from_utf8_lossy(&format).trim_end_matches('\0').into();
        let extents = match version {
            OF_FOLDER => read_files(source, &format, size).ok_or(SealError::Damaged)?,
            _ => Extents::of_file(size),
        };
        let before_digests = HEADER_SIZE + if extents.is_folder() { size * ENTRY_SIZE } else { 0 };
        if !span_is_valid
            || source.size() != before_digests + DIGEST_SIZE * (spans_in(&extents, span) + 1)
        {
            return Err(SealError::Damaged);
        }
        let bytes = source
            .read_vec(ByteRange::new(0, source.size()))
            .map_err(|error| SealError::Unreadable(error.to_string()))?;
        let (sealed, checksum) = bytes.split_at(bytes.len() - DIGEST_SIZE as usize);
        if blake3::hash(sealed).as_bytes() != checksum {
            return Err(SealError::Damaged);
        }
        let digests = &sealed[before_digests as usize..];
        Ok(Seal {
            format,
            extents,
            time: (flags & HAS_TIME != 0).then_some(f64::from_bits(word(32)?)),
            step: (flags & HAS_STEP != 0).then_some(word(40)?),
            span,
            digests: digests.as_chunks().0.into(),
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let flags = self.time.map_or(0, |_| HAS_TIME) | self.step.map_or(0, |_| HAS_STEP);
        let mut bytes = MAGIC.to_vec();
        let rules = format_named(&self.format).and_then(|format| format.folder_rules());
        let rules = rules.filter(|_| self.extents.is_folder());
        let (version, size) = match rules {
            Some(_) => (OF_FOLDER, self.extents.files().count() as u64),
            None => (OF_FILE, self.size()),
        };
        bytes.extend([version, flags].into_iter().flat_map(u32::to_le_bytes));
        let words = [size, self.span, self.time.map_or(0, f64::to_bits), self.step.unwrap_or(0)];
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        bytes.extend(self.format.bytes());
        bytes.resize(HEADER_SIZE as usize, 0);
        for (rules, file) in rules.into_iter().cycle().zip(self.extents.files()) {
            let end = bytes.len() + NAME_SIZE;
            bytes.extend((rules.name_of)(file.number).bytes());
            bytes.resize(end, 0);
            bytes.extend(file.range.len().to_le_bytes());
        }
        bytes.extend(self.digests.as_flattened());
        bytes.extend(blake3::hash(&bytes).as_bytes());
        bytes
    }
}
