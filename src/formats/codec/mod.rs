//! The filters that stand between a block's stored bytes and its elements.

use serde::{Deserialize, Serialize};

/// The largest decoded block.
pub const MAX_DECODED_SIZE: u64 = 4 << 30;

/// One step of a filter pipeline, numbered as in the registry of HDF5 filters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Its registered number.
    pub id: u16,
    /// The name that the file gives it, if any.
    pub name: String,
    /// Its parameters ("client data").
    pub parameters: Vec<u32>,
}

impl Filter {
    /// A short name for people.
    pub fn label(&self) -> String {
        format!("filter {}", self.id)
    }

    /// Whether it stores a checksum that a block of zeros satisfies.
    pub fn is_blind_to_zeros(&self) -> bool {
        false
    }
}

/// Why a block did not decode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum DecodeError {
    /// dumpview cannot undo this filter, or this use of it. The block is unchecked, not damaged.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The block is past the limit or the memory at hand. It is unchecked, not damaged.
    #[error("a block of {} is too large to decode", crate::text::size(*.0))]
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

/// Undoes filter pipelines, keeping its buffers and library contexts from block to block.
#[derive(Default)]
pub struct Decoder {}

impl Decoder {
    /// Decodes `stored` to exactly `size` bytes. Bit `j` of `skipped` is set if the writer left
    /// out `filters[j]`.
    pub fn decode<'a>(
        &'a mut self,
        filters: &[Filter],
        skipped: u32,
        stored: &'a [u8],
        size: u64,
    ) -> Result<&'a [u8], DecodeError> {
        let mut applied = (0..).zip(filters).filter(|(j, _)| skipped.unbounded_shr(*j) & 1 == 0);
        match applied.next() {
            Some((_, filter)) => Err(DecodeError::Unsupported(filter.label())),
            None if stored.len() as u64 == size => Ok(stored),
            None => Err(DecodeError::WrongSize { expected: size, found: stored.len() as u64 }),
        }
    }
}
