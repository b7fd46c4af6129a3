//! The names of an old-style group: those in its heap that can be trusted, or in an older copy.

use std::collections::BTreeMap;

use super::{Ground, pointer};
use crate::hdf5::disk::cursor::before_nul;
use crate::hdf5::disk::local_heap::LocalHeap;
use crate::{ByteRange, RangeSet};

/// The first name follows the empty one of the group itself.
pub const FIRST: u64 = 8;

/// By their offsets in the heap.
pub type Names = BTreeMap<u64, Box<[u8]>>;

#[derive(Default)]
pub struct Heap {
    pub names: Names,
    /// Where they lie, if the heap's header can be read.
    pub data_at: Option<u64>,
    /// Whether `names` are all that it has.
    pub is_whole: bool,
}

impl Heap {
    /// libhdf5 moves a heap as it grows, and gives its room to others. So a header that is older
    /// than the rest of the file leads to bytes of which only those that nothing claims are names.
    pub fn read(ground: &Ground, at: u64) -> Self {
        if !ground.is_loose(at) {
            return Heap::default();
        }
        ground.read(|probe| {
            let Ok(heap) = LocalHeap::read(probe, pointer(at)) else { return Heap::default() };
            let (data, free) = (heap.range(), heap.free_blocks());
            let is_whole = probe.fault_count() == 0
                && probe.source.holds(data)
                && !ground.taken.overlaps(data);
            let is_own = |(offset, name): &(u64, &[u8])| {
                !ground.taken.overlaps(ByteRange::at(data.start + offset, name.len() as u64 + 1))
            };
            let all = heap.names_outside(&free.unwrap_or_default()).into_iter().filter(is_own);
            let names = all.map(|(offset, name)| (offset, name.into())).collect();
            Heap { names, data_at: Some(data.start), is_whole }
        })
    }
}

/// Whether a program would give an object this name.
pub fn is_plausible(name: &[u8]) -> bool {
    let is_text = |text: &str| !text.contains(|it: char| it.is_control() || it == '/');
    !name.is_empty() && str::from_utf8(name).is_ok_and(is_text)
}

/// The runs of names in unclaimed bytes that begin as the data of a heap does, by position.
pub fn copies(ground: &Ground) -> BTreeMap<u64, Names> {
    /// Metadata comes in small pieces, so a copy lies near the start of a gap.
    const OF_EACH_GAP: u64 = 1 << 20;
    const IN_ALL: u64 = 32 << 20;
    let (source, mut left, mut copies) = (ground.source(), IN_ALL, BTreeMap::new());
    for gap in RangeSet::gaps_in(&ground.taken, source.range()) {
        let read = ByteRange::at(gap.start, gap.len().min(OF_EACH_GAP).min(left));
        left -= read.len();
        let bytes = source.read_vec(read).unwrap_or_default();
        let (mut zeros, mut at) = (0, 0);
        while at < bytes.len() {
            if bytes[at] != 0 && zeros >= FIRST {
                let (names, len) = run_of_names(&bytes[at..]);
                copies.extend((len > 0).then(|| (gap.start + at as u64 - FIRST, names)));
                at += len.saturating_sub(1);
            }
            zeros = if bytes[at] == 0 { zeros + 1 } else { 0 };
            at += 1;
        }
    }
    copies
}

/// The names that follow each other, each padded with zeros, and the bytes that they take.
fn run_of_names(bytes: &[u8]) -> (Names, usize) {
    let (mut names, mut at) = (Names::new(), 0);
    loop {
        let name = before_nul(&bytes[at..]);
        let end = at + (name.len() + 1).next_multiple_of(8);
        let padding = bytes.get(at + name.len()..end);
        if !is_plausible(name) || padding.is_none_or(|it| it.iter().any(|&byte| byte != 0)) {
            return (names, at);
        }
        names.insert(FIRST + at as u64, name.into());
        at = end;
    }
}
