//! Gathering broken rules so that one cause makes one finding.
//!
//! A zeroed stretch breaks the rules of every table that it crosses. Those breaches become one
//! finding whose range is the stretch.

use std::collections::HashSet;

use itertools::Itertools;

use super::codes::ZEROED;
use super::numbers::Numbers;
use crate::source::ZeroFinder;
use crate::{Array, ByteRange, Code, Finding, Findings, Severity, Source, text};

/// Fewer zeros than this are a wrong value, not a lost stretch.
pub const SHORTEST_HOLE: u64 = 256;
/// A value at the edge of a hole is only partly zero.
const EDGE: u64 = 16;
/// More holes than this have one cause, such as a lost storage target.
const SEPARATE_HOLES: usize = 4;

/// Zero bytes where there must have been data.
pub struct Hole {
    pub range: ByteRange,
    pub severity: Severity,
    /// How it is known that they are not data.
    pub evidence: String,
    pub lost: Option<String>,
}

/// The breaches found in one phase of a check.
pub struct BreachLog<'a> {
    pub source: &'a Source,
    pub arrays: &'a [Array],
    pub zeros: ZeroFinder<'a>,
    breaches: Vec<Finding>,
    holes: Vec<Hole>,
    unchecked: Vec<String>,
}

impl<'a> BreachLog<'a> {
    /// An empty report that may read `budget` bytes to measure holes.
    pub fn new(source: &'a Source, arrays: &'a [Array], budget: u64) -> Self {
        let zeros = ZeroFinder::new(source, budget);
        BreachLog { source, arrays, zeros, breaches: vec![], holes: vec![], unchecked: vec![] }
    }

    pub fn path(&self, table: Numbers) -> &'a str {
        &self.arrays[table.id].path
    }

    /// A finding about some bytes of a table; `fault` follows the table's path.
    pub fn about(
        &self,
        code: &'static Code,
        table: Numbers,
        at: ByteRange,
        fault: &str,
    ) -> Finding {
        let path = self.path(table);
        Finding::new(code, at, format!("{path} {fault}")).hitting([path])
    }

    /// Reports a table as a whole; `fault` follows its path.
    pub fn flag(&mut self, code: &'static Code, table: Numbers, fault: &str) {
        self.push(self.about(code, table, table.range(), fault));
    }

    /// Reports a finding whose places, if they hold only zeros, show a hole.
    pub fn push(&mut self, finding: Finding) {
        self.push_if_hole(&finding);
        self.breaches.push(finding);
    }

    /// Reports the holes that a finding's places lie in, and nothing if they lie in none.
    pub fn push_if_hole(&mut self, finding: &Finding) {
        for place in finding.places() {
            if self.holes.iter().any(|hole| hole.range.covers(*place)) {
                continue;
            }
            let slack = EDGE.min(place.len() / 2);
            let range = self.zeros.widen(ByteRange::at(place.start + slack, 0));
            let reaches = range.end + slack >= place.end || self.zeros.is_spent();
            if reaches && range.len() >= SHORTEST_HOLE && !place.is_empty() {
                let (severity, evidence) = (finding.severity, finding.message.clone());
                self.holes.push(Hole { range, severity, evidence, lost: None });
            }
        }
    }

    /// The holes found so far.
    pub fn holes(&self) -> Vec<ByteRange> {
        self.holes.iter().map(|hole| hole.range).collect()
    }

    /// Reports a finding that a hole may explain, but that is no evidence of one.
    pub fn push_plain(&mut self, finding: Finding) {
        self.breaches.push(finding);
    }

    pub fn push_hole(&mut self, hole: Hole) {
        self.holes.push(hole);
    }

    pub fn leave_unchecked(&mut self, what: String) {
        self.unchecked.push(what);
    }

    /// The paths of the arrays for which more than a note has been reported.
    pub fn blamed(&self) -> HashSet<String> {
        let faults = self.breaches.iter().filter(|breach| breach.severity > Severity::Note);
        faults.flat_map(|breach| &breach.arrays).cloned().collect()
    }

    /// Adds all that is not yet among the findings.
    pub fn finish(mut self, findings: &mut Findings) {
        let known = findings.list().iter().filter(|finding| finding.code == &ZEROED);
        let known = known.flat_map(|f| f.places().iter().map(|&at| (at, f.severity))).collect_vec();
        let is_known = |range: ByteRange, severity: Severity| {
            known.iter().any(|&(hole, told)| hole.overlaps(range) && told >= severity)
        };
        let errors = findings.list().iter().filter(|finding| finding.severity == Severity::Error);
        let earlier =
            errors.filter_map(|finding| Some((finding.code, finding.range?))).collect_vec();
        let mut holes = joined(std::mem::take(&mut self.holes));
        for breach in std::mem::take(&mut self.breaches) {
            let mut explained = true;
            for &place in breach.places() {
                let next = holes.partition_point(|hole| hole.range.end <= place.start);
                match holes.get_mut(next).filter(|hole| hole.range.overlaps(place)) {
                    Some(hole) => hole.severity = hole.severity.max(breach.severity),
                    None => explained &= is_known(place, breach.severity),
                }
            }
            // The quick check's probes may have met what the deep check finds again.
            if !explained
                && !earlier.iter().any(|&(code, at)| code == breach.code && breach.overlaps(at))
            {
                findings.push(breach);
            }
        }
        holes.retain(|hole| !is_known(hole.range, hole.severity));
        let together = if holes.len() > SEPARATE_HOLES { holes.len() } else { 1 };
        findings.extend(holes.chunks(together).map(|holes| self.finding_of(holes)));
        self.unchecked.into_iter().for_each(|what| findings.leave_unchecked(what));
    }

    fn finding_of(&self, holes: &[Hole]) -> Finding {
        let (first, bytes) = (&holes[0], holes.iter().map(|hole| hole.range.len()).sum());
        let size = text::size(bytes);
        let size = if self.zeros.is_spent() { format!("at least {size}") } else { size };
        let place = match holes.len() {
            1 => format!("at {}", first.range),
            count => format!("in {} stretches, the first at {}", text::count(count), first.range),
        };
        let message = format!("{size} of zeros {place} replace data: {}", first.evidence);
        let is_hit = |extent: ByteRange| {
            let next = holes.partition_point(|hole| hole.range.end <= extent.start);
            holes.get(next).is_some_and(|hole| hole.range.overlaps(extent))
        };
        let hit = self.arrays.iter().filter(|array| array.single_extent().is_some_and(is_hit));
        let hit = hit.sorted_by_key(|array| array.single_extent()).map(|array| &array.path);
        let hit = hit.collect_vec();
        let lost = holes.iter().find_map(|hole| hole.lost.clone());
        let lost = lost.unwrap_or_else(|| format!("values of {}", text::some_of(&hit, 4)));
        let severity = holes.iter().map(|hole| hole.severity).fold(first.severity, Ord::max);
        Finding::new(&ZEROED, first.range, message)
            .severity(severity)
            .at_spots(holes.iter().map(|hole| hole.range))
            .hitting(hit)
            .losing(lost)
    }
}

/// The holes in file order, those that touch made one.
fn joined(mut holes: Vec<Hole>) -> Vec<Hole> {
    holes.sort_by_key(|hole| hole.range.start);
    holes.dedup_by(|next, first| {
        let touches = next.range.start <= first.range.end;
        if touches {
            first.range = first.range.hull(next.range);
            first.severity = first.severity.max(next.severity);
            first.lost = first.lost.take().or(next.lost.take());
        }
        touches
    });
    holes
}
