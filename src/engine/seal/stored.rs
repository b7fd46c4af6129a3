//! The bytes of a seal. `docs/seals.md` specifies them; version 1 must stay readable for ever.

use std::io;
use std::path::Path;

use dumpview_formats::{ByteRange, OpenError, Source};

use super::{Digest, LONGEST_SPAN, SHORTEST_SPAN, Seal, path_for};

const MAGIC: &[u8; 8] = b"DUMPSEAL";
const VERSION: u32 = 1;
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

impl Seal {
    /// The seal beside a checkpoint, if there is one.
    pub fn beside(file: &Path) -> Option<Result<Seal, SealError>> {
        match Source::open(&path_for(file)) {
            Ok(source) => Some(Seal::read(&source)),
            Err(OpenError::Io(error))
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
                ) =>
            {
                None
            }
            Err(error) => Some(Err(SealError::Unreadable(error.to_string()))),
        }
    }

    /// Reads a seal and verifies its own checksum.
    pub fn read(source: &Source) -> Result<Seal, SealError> {
        if source.array(0) != Ok(*MAGIC) {
            return Err(SealError::NotASeal);
        }
        let word =
            |offset| source.array(offset).map(u64::from_le_bytes).map_err(|_| SealError::Damaged);
        let (version, flags) = (word(8)? as u32, (word(8)? >> 32) as u32);
        if version > VERSION {
            return Err(SealError::Newer(version));
        }
        let (size, span) = (word(16)?, word(24)?);
        let span_is_valid =
            span.is_power_of_two() && (SHORTEST_SPAN..=LONGEST_SPAN).contains(&span);
        if !span_is_valid || source.size() != HEADER_SIZE + DIGEST_SIZE * (size.div_ceil(span) + 1)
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
        let (header, digests) = sealed.split_at(HEADER_SIZE as usize);
        Ok(Seal {
            format: String::from_utf8_lossy(&header[48..]).trim_end_matches('\0').into(),
            size,
            time: (flags & HAS_TIME != 0).then_some(f64::from_bits(word(32)?)),
            step: (flags & HAS_STEP != 0).then_some(word(40)?),
            span,
            digests: digests.as_chunks().0.into(),
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let flags = self.time.map_or(0, |_| HAS_TIME) | self.step.map_or(0, |_| HAS_STEP);
        let mut bytes = MAGIC.to_vec();
        bytes.extend([VERSION, flags].into_iter().flat_map(u32::to_le_bytes));
        let words =
            [self.size, self.span, self.time.map_or(0, f64::to_bits), self.step.unwrap_or(0)];
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        bytes.extend(self.format.bytes());
        bytes.resize(HEADER_SIZE as usize, 0);
        bytes.extend(self.digests.as_flattened());
        bytes.extend(blake3::hash(&bytes).as_bytes());
        bytes
    }
}
