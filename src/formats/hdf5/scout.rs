//! Running ahead of the walk on a network file system, where one read after another is too slow.
//!
//! The parser carries on past whatever it cannot read. So when it is run on the cache alone, it
//! names all that an object needs next. The scout does that for many objects, has those bytes
//! fetched together, and repeats it until the object that the walk has come to lacks nothing.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::disk::cursor::Pointer;
use super::disk::message::link::{Link, Target};
use super::file::File;
use super::object::Object;
use super::probe::Probe;
use crate::source::{Rehearsal, Use};
use crate::{ByteRange, Source};

/// A round ends once bytes are missing in so many regions of the file.
const REGIONS_PER_ROUND: usize = 512;
const REGION: u64 = 16 << 10;
/// The parser looks at the start of a structure first. Most of them end within so many bytes.
const USUAL_SIZE: u64 = 1 << 10;
/// An object that takes more bytes or rounds is left to the walk, whose B-trees read ahead themselves.
const BYTES_PER_OBJECT: u64 = 512 << 10;
const ROUNDS_PER_OBJECT: u8 = 16;

pub struct Scout<'a> {
    file: &'a File,
    rehearsal: Arc<Rehearsal>,
    stand_in: Source,
    /// The objects that the walk will come to, the next one last.
    coming: Vec<Pointer>,
    /// For each object that was tried, how many more rounds it may take; none once it lacks nothing.
    rounds_left: HashMap<u64, u8>,
    /// Like the walk's, it keeps objects that share their structures from multiplying the work.
    allowance: u64,
}

impl<'a> Scout<'a> {
    /// There is none for a local file.
    pub fn of(file: &'a File) -> Option<Self> {
        let (rehearsal, stand_in) = Rehearsal::of(&file.source)?;
        let allowance = file.source.size().saturating_mul(64).saturating_add(64 << 20);
        let (coming, rounds_left) = Default::default();
        Some(Scout { file, rehearsal, stand_in, coming, rounds_left, allowance })
    }

    /// Hears that the walk enters a group.
    pub fn expect(&mut self, links: &[Link]) {
        self.coming.extend(headers(links).rev());
    }

    /// Brings an object into the cache, and with it some that follow.
    pub fn prepare(&mut self, header: Pointer) {
        while self.allowance > 0 && self.rounds_left.get(&header.to) != Some(&0) {
            self.coming.push(header);
            let missing = self.round();
            if !self.file.source.read_ahead(missing.into_iter(), Use::Metadata) {
                self.allowance = 0;
            }
        }
    }

    /// What the next objects lack.
    fn round(&mut self) -> Vec<ByteRange> {
        let probe =
            Probe::new(&self.stand_in, self.file.superblock.geometry, &self.file.shared_heaps);
        let (mut missing, mut unfinished) = (Vec::new(), Vec::new());
        let (mut regions, mut tried) = (HashSet::default(), HashSet::default());
        while regions.len() < REGIONS_PER_ROUND
            && self.allowance > 0
            && let Some(header) = self.coming.pop()
        {
            let rounds_left = self.rounds_left.entry(header.to).or_insert(ROUNDS_PER_OBJECT);
            if *rounds_left == 0 || !tried.insert(header.to) {
                continue;
            }
            probe.allow(BYTES_PER_OBJECT);
            let (object, notes) =
                self.rehearsal.run(BYTES_PER_OBJECT, || Object::read(&probe, header));
            probe.take_log();
            let left = probe.allow(0).min(notes.allowance);
            self.allowance = self.allowance.saturating_sub(BYTES_PER_OBJECT - left);

            *rounds_left = if notes.missing.is_empty() || left == 0 { 0 } else { *rounds_left - 1 };
            match object {
                _ if *rounds_left > 0 => unfinished.push(header),
                Some(Object::Group(links)) => self.coming.extend(headers(&links).rev()),
                _ => {}
            }
            for range in notes.missing {
                regions.insert(range.start / REGION);
                missing.push(ByteRange::at(range.start, range.len().max(USUAL_SIZE)));
            }
        }
        self.coming.extend(unfinished.into_iter().rev());
        missing
    }
}

fn headers(links: &[Link]) -> impl DoubleEndedIterator<Item = Pointer> {
    links.iter().filter_map(|link| match link.target {
        Target::Hard(header) => Some(header),
        _ => None,
    })
}
