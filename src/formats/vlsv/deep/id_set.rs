//! A set of ids whose memory follows their number, not the greatest that a file allows.

use std::collections::HashSet;

/// Ids below a limit.
pub enum IdSet {
    Bits(Vec<u64>),
    Hashed(HashSet<u64>),
}

impl IdSet {
    /// An empty set for about `count` ids below `limit`: a bit for each possible id, unless that
    /// takes more than 16 MiB and more than 16 bytes for each id that is there.
    pub fn new(limit: u64, count: u64) -> Self {
        match limit.div_ceil(64) {
            words if words <= count.saturating_mul(2).max(1 << 21) => {
                Self::Bits(vec![0; words as usize])
            }
            _ => Self::Hashed(HashSet::new()),
        }
    }

    /// Adds an id below the limit, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: u64) -> bool {
        match self {
            Self::Bits(words) => {
                let (word, bit) = (&mut words[(id / 64) as usize], 1 << (id % 64));
                std::mem::replace(word, *word | bit) & bit == 0
            }
            Self::Hashed(ids) => ids.insert(id),
        }
    }

    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        match self {
            Self::Bits(words) => words[(id / 64) as usize] >> (id % 64) & 1 == 1,
            Self::Hashed(ids) => ids.contains(&id),
        }
    }

    /// Empties a set that holds no ids but these.
    pub fn clear(&mut self, ids: impl Iterator<Item = u64>) {
        match self {
            Self::Bits(words) => ids.for_each(|id| words[(id / 64) as usize] = 0),
            Self::Hashed(ids) => *ids = HashSet::new(),
        }
    }
}
