//! The places of all findings, arranged to answer "how bad is it here?" quickly.

use std::ops::Range;

use dumpview_formats::{Array, ByteRange, Extents, Finding, RangeSet, Severity, Storage, unravel};

/// The state of a block, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Health {
    /// No error or warning lies in it.
    Sound,
    /// It was never stored, and reads as the fill value.
    Unwritten,
    /// A warning lies in it.
    Suspect,
    /// An error lies in it, or the file ends within it.
    Damaged,
    /// Nothing of it can be read.
    Missing,
}

impl Health {
    /// One word.
    pub fn name(self) -> &'static str {
        ["sound", "unwritten", "suspect", "damaged", "missing"][self as usize]
    }

    /// The severity of what is wrong, if anything is.
    pub fn severity(self) -> Option<Severity> {
        match self {
            Health::Sound | Health::Unwritten => None,
            Health::Suspect => Some(Severity::Warning),
            Health::Damaged | Health::Missing => Some(Severity::Error),
        }
    }
}

/// Where the findings of one file lie.
pub struct Damage {
    extents: Extents,
    /// For each severity, the bytes that its findings lie in.
    ranges: [RangeSet; 3],
}

const SEVERITIES: [Severity; 3] = [Severity::Note, Severity::Warning, Severity::Error];

impl Damage {
    /// The bytes to mark for a finding. A place of no length counts as one byte.
    pub fn places_of(finding: &Finding) -> impl Iterator<Item = ByteRange> {
        finding.places().iter().map(|place| ByteRange::at(place.start, place.len().max(1)))
    }

    /// Sorts the places of these findings.
    pub fn new(findings: &[Finding], extents: &Extents) -> Self {
        let ranges = SEVERITIES.map(|severity| {
            let chosen = findings.iter().filter(|finding| finding.severity == severity);
            chosen.flat_map(Self::places_of).collect()
        });
        Damage { extents: extents.clone(), ranges }
    }

    /// The highest severity among the findings that touch a range.
    pub fn worst(&self, range: ByteRange) -> Option<Severity> {
        SEVERITIES.into_iter().rfind(|&severity| self.ranges[severity as usize].overlaps(range))
    }

    /// The state of some stored bytes.
    pub fn of_bytes(&self, bytes: ByteRange) -> Health {
        match self.worst(bytes) {
            _ if bytes.is_empty() => Health::Sound,
            _ if self.extents.clip(bytes).is_empty() => Health::Missing,
            _ if !self.extents.holds(bytes) => Health::Damaged,
            Some(Severity::Error) => Health::Damaged,
            Some(Severity::Warning) => Health::Suspect,
            _ => Health::Sound,
        }
    }

    /// The state of the elements at these row-major positions. Where they are stored in chunks,
    /// it is that of all chunks from the first element's to the last one's.
    pub fn of_elements(&self, array: &Array, elements: Range<u64>) -> Health {
        if elements.is_empty() {
            return Health::Sound;
        }
        if let Storage::Contiguous { offset, .. } = array.storage {
            let [start, end] = [elements.start, elements.end]
                .map(|at| offset.saturating_add(at.saturating_mul(array.element.size())));
            return self.of_bytes(ByteRange::new(start, end));
        }
        let ends = [elements.start, elements.end - 1];
        match ends.map(|at| array.block_holding(&unravel(at, &array.shape))) {
            [Some(first), Some(last)] => {
                (first..=last).map(|at| self.of_block(array, at)).max().unwrap_or(Health::Sound)
            }
            _ if array.unwritten_elements() > 0 => Health::Unwritten,
            _ => Health::Missing,
        }
    }

    /// The state of the block at a position.
    pub fn of_block(&self, array: &Array, position: usize) -> Health {
        let is_lost = array.partition().is_some_and(|partition| partition.blocks[position].lost)
            || array.boxes().is_some_and(|boxes| boxes.stored()[position].lost);
        match is_lost {
            true => Health::Missing,
            false => self.of_bytes(array.block_bytes(position)),
        }
    }
}
