//! The filters that stand between a block's stored bytes and its elements.

pub(crate) mod adios2;
mod bits;
mod bitshuffle;
mod blosc;
mod blosc2;
mod bzip2;
mod deflate;
mod fletcher32;
mod lz4;
mod lzf;
mod nbit;
mod pipeline;
mod scaleoffset;
mod shuffle;
mod stage;
mod szip;
#[cfg(test)]
mod tests;
mod zfp;
mod zstd;

use serde::{Deserialize, Serialize};

pub use pipeline::Decoder;

use crate::text;

/// The largest decoded block.
pub const MAX_DECODED_SIZE: u64 = 4 << 30;

/// The number of zlib's filter.
pub const DEFLATE: u32 = 1;
const SHUFFLE: u32 = 2;
pub(crate) const FLETCHER32: u32 = 3;
const SZIP: u32 = 4;
const NBIT: u32 = 5;
pub(crate) const SCALEOFFSET: u32 = 6;
const BZIP2: u32 = 307;
const LZF: u32 = 32000;
const BLOSC: u32 = 32001;
const LZ4: u32 = 32004;
const BITSHUFFLE: u32 = 32008;
const ZFP: u32 = 32013;
const ZSTD: u32 = 32015;
const BLOSC2: u32 = 32026;

/// The filters that can be undone.
const SUPPORTED: [(u32, &str); 18] = [
    (DEFLATE, "deflate"),
    (SHUFFLE, "shuffle"),
    (FLETCHER32, "fletcher32"),
    (SZIP, "szip"),
    (NBIT, "nbit"),
    (SCALEOFFSET, "scaleoffset"),
    (BZIP2, "bzip2"),
    (LZF, "lzf"),
    (BLOSC, "blosc"),
    (LZ4, "lz4"),
    (BITSHUFFLE, "bitshuffle"),
    (ZFP, "zfp"),
    (ZSTD, "zstd"),
    (BLOSC2, "blosc2"),
    (adios2::OPERATOR, "compressed"),
    (adios2::BARE_BLOSC, "blosc"),
    (adios2::BARE_BZIP2, "bzip2"),
    (adios2::PADDING, "padding"),
];

/// One step of a filter pipeline, numbered as in the registry of HDF5 filters. Numbers beyond its
/// 16 bits are for other formats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Its registered number.
    pub id: u32,
    /// The name that the file gives it, if any.
    pub name: String,
    /// Its parameters ("client data").
    pub parameters: Vec<u32>,
}

impl Filter {
    /// A short name for people: `deflate`, or `filter 32017 (sz)` if it cannot be undone.
    pub fn label(&self) -> String {
        // Plug-ins follow their name with a description or an address.
        let given = self.name.split([';', ':', ',']).next().unwrap_or_default().trim();
        match self.supported_name() {
            Some(_) if self.id == adios2::OPERATOR && !given.is_empty() => {
                format!("{:.40}", text::printable(given))
            }
            Some(name) => name.into(),
            None if self.id == adios2::BARE_OTHER => {
                format!("{:.40} as ADIOS2 2.7 stores it", text::printable(given))
            }
            None if given.is_empty() => format!("filter {}", self.id),
            None => format!("filter {} ({:.40})", self.id, text::printable(given)),
        }
    }

    /// Whether dumpview knows how to undo it.
    pub fn is_supported(&self) -> bool {
        self.supported_name().is_some()
    }

    /// Whether libhdf5 fails on these parameters, even though undoing the filter may not need them.
    pub fn has_refused_parameters(&self) -> bool {
        match self.id {
            DEFLATE => !matches!(self.parameters[..], [0..=9]),
            SHUFFLE => !matches!(self.parameters[..], [1..=u32::MAX]),
            SCALEOFFSET => scaleoffset::is_refused(&self.parameters),
            _ => false,
        }
    }

    /// Whether it stores a checksum that a block of zeros satisfies.
    pub fn is_blind_to_zeros(&self) -> bool {
        self.id == FLETCHER32
    }

    /// How many zeros end whatever it writes. A run of zeros that follows a chunk takes them in.
    pub fn trailing_zeros(&self) -> u64 {
        if self.id == BLOSC2 { blosc2::FINGERPRINT_SIZE } else { 0 }
    }

    fn supported_name(&self) -> Option<&'static str> {
        SUPPORTED.iter().find(|(id, _)| *id == self.id).map(|(_, name)| *name)
    }
}

/// Why a block did not decode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum DecodeError {
    /// dumpview cannot undo this filter, or this use of it. The block is unchecked, not damaged.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The block is past the limit or the memory at hand. It is unchecked, not damaged.
    #[error("a block of {} is too large to decode", text::size(*.0))]
    TooLarge(u64),
    /// A stored checksum does not match.
    #[error("its {0} checksum does not match")]
    Checksum(String),
    /// The stored bytes are not what the filter writes.
    #[error("{filter} cannot decode it: {reason}")]
    Corrupt {
        /// The filter's label.
        filter: String,
        /// What is wrong.
        reason: String,
    },
    /// The block decodes, but not to the size of a chunk.
    #[error("it decodes to {found} bytes instead of {expected}")]
    WrongSize {
        /// The size of a chunk.
        expected: u64,
        /// The size that came out.
        found: u64,
    },
}

impl DecodeError {
    /// Whether the fault is in the file, rather than a limit of dumpview.
    pub fn is_damage(&self) -> bool {
        !matches!(self, Self::Unsupported(_) | Self::TooLarge(_))
    }
}
