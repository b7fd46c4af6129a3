//! What a search leaves with the file: links that stand in for those of damaged groups.

use foldhash::{HashMap, HashSet};

use crate::hdf5::disk::cursor::Pointer;
use crate::hdf5::disk::message::link::Link;
use crate::{ArrayId, Provenance, RangeSet, text};

/// Addresses from here on are those of groups that have no header.
const MADE_UP: u64 = u64::MAX - u32::MAX as u64;

#[derive(Default)]
pub struct Recovery {
    /// By the address of the group's header.
    pub groups: HashMap<u64, RecoveredGroup>,
    /// Of the objects that no sound link leads to, by the same.
    pub provenances: HashMap<u64, Provenance>,
    /// The objects whose names follow from the order of creation, and from no link.
    pub named_by_order: HashSet<u64>,
    /// Those whose names are from bytes that only look like their group's heap.
    pub named_by_copy: HashSet<u64>,
    /// The bytes of linked objects that newer ones claim too.
    pub reused: RangeSet,
    /// The name of the group that holds the strays.
    pub lost_and_found: String,
    /// How many datasets were found, and how many chunks of others.
    pub datasets: usize,
    pub chunks: usize,
    /// The arrays of those chunks.
    pub with_found_chunks: HashSet<ArrayId>,
    /// How many unclaimed bytes were left out.
    pub unsearched: u64,
    /// Whether a copy has added or dropped bytes, which rules out a search.
    pub is_shifted: bool,
}

pub struct RecoveredGroup {
    /// Sorted by name.
    pub links: Vec<Link>,
    /// Whether these are all that it had.
    pub is_complete: bool,
    /// Whether none of them is nameless.
    pub has_all_names: bool,
    /// Whether the walk can tell without them that it is a group.
    pub is_readable: bool,
}

impl Recovery {
    pub fn provenance(&self, header: Pointer) -> Provenance {
        self.provenances.get(&header.to).copied().unwrap_or_default()
    }

    pub fn has_finds(&self) -> bool {
        !self.provenances.is_empty() || self.chunks > 0
    }

    /// Takes what was found out of the words for a loss.
    pub fn except(&self, lost: impl Into<String>) -> String {
        let found = (self.datasets > 0)
            .then(|| format!("{} that the search found", text::counted(self.datasets, "dataset")));
        let unsearched = (self.unsearched > 0).then(|| "whatever `--search all` finds".to_owned());
        match itertools::join(found.into_iter().chain(unsearched), " and ") {
            saved if saved.is_empty() => lost.into(),
            saved => format!("{}, but for {saved}", lost.into()),
        }
    }
}

/// The address of a group that has no header.
pub fn made_up(number: usize) -> Pointer {
    let to = MADE_UP + number as u64;
    Pointer { to, from: to }
}

pub fn is_made_up(header: Pointer) -> bool {
    header.to >= MADE_UP && header.from == header.to
}
