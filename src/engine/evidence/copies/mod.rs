//! Pages that equal others: those of the previous checkpoint, or of another place in the file.
//!
//! Healthy files are full of copies: static fields, ghost cells, symmetric problems. But those
//! begin and end with their arrays and planes, and storage goes astray in whole pages.

mod repeated;
mod stale;

use std::collections::HashMap;

use dumpview_formats::{ArrayId, ByteRange, PAGE, Source};
use itertools::Itertools;

use super::Case;
use super::alignment::{Alignment, End, slacks};
pub use repeated::Repeated;
pub use stale::Stale;

/// A page is known by this many of its bytes.
const LINE: usize = 64;
/// A page with fewer distinct words can equal another by nature.
const FEWEST_WORDS: usize = 64;
/// So many leads of an array are followed. With more, it is full of copies or of damage.
const FOLLOWED: usize = 64;
/// So much of a stretch is compared byte by byte; in the rest, the probes must do.
const COMPARED_BYTES: u64 = 256 << 10;
/// At round positions, a copy of more than one part in so many of an array is a feature of it.
const SMALL_PART: u64 = 16;

/// A digest of a line, unless its words repeat, as those of a uniform region do.
#[inline(always)]
fn fingerprint(line: &[u8; LINE]) -> Option<u64> {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let words: [u64; 8] = std::array::from_fn(|at| u64::from_le_bytes(line.as_chunks().0[at]));
    let changes = words.iter().zip(&words[1..]).filter(|(word, next)| word != next).count();
    let turned = (0..).step_by(7).zip(words).map(|(by, word)| word.rotate_left(by));
    let product = u128::from(turned.fold(ODD, u64::wrapping_add)) * u128::from(ODD);
    (changes >= 4).then(|| ((product >> 64) as u64 ^ product as u64).wrapping_mul(ODD))
}

/// Bytes of the file, and where they seem to be again.
#[derive(Clone, Copy)]
struct Match {
    own: ByteRange,
    twin_start: u64,
}

impl Match {
    fn twin(self) -> ByteRange {
        ByteRange::at(self.twin_start, self.own.len())
    }

    /// Only its whole pages.
    fn trimmed(self) -> Self {
        let own = ByteRange::new(self.own.start.next_multiple_of(PAGE), self.own.end / PAGE * PAGE);
        Match { own, twin_start: self.twin_start + (own.start - self.own.start) }
    }
}

/// Weighs copies between the file and another, or within it.
struct Judge<'a> {
    case: &'a Case<'a>,
    /// Where the twins lie, if not in the same file.
    other: Option<&'a Source>,
    /// How far beyond its first and last probe a copy can go on.
    reach: u64,
    /// For each array, how many copies it is known to have beside the leads.
    further: HashMap<ArrayId, u64>,
}

impl Judge<'_> {
    /// The whole pages of those leads that the data does not explain, in file order.
    fn suspects(&self, leads: &[Match]) -> Vec<Match> {
        let owner = |lead: &Match| Some(self.case.owner(lead.own.start)?.0);
        let by_array = leads.iter().filter_map(|lead| Some((owner(lead)?, *lead))).into_group_map();
        let followed = by_array.values().flat_map(|leads| leads.iter().take(FOLLOWED));
        let around = |place: ByteRange| {
            let ends = [place.start.saturating_sub(PAGE), place.end];
            ends.map(|start| ByteRange::at(start, PAGE))
        };
        let source = &*self.case.layout.source;
        let twins = followed.clone().flat_map(|lead| around(lead.twin()));
        source.expect_reads(followed.flat_map(|lead| around(lead.own)));
        self.other.unwrap_or(source).expect_reads(twins);
        let suspects = by_array.into_iter().flat_map(|(id, leads)| {
            let followed = leads.iter().take(FOLLOWED).map(|&lead| self.widen(lead));
            let is_aligned =
                |copy: &Match| !slacks(copy.own).contains(&None) && copy.own.len() >= PAGE;
            let (aligned, others): (Vec<_>, Vec<_>) = followed.partition(is_aligned);
            let aligned = aligned.into_iter().unique_by(|copy| copy.own).collect_vec();
            // Those that were not followed are taken to be like those that were.
            let unaligned = if others.is_empty() { 0 } else { leads.len() - aligned.len() };
            let peers =
                [unaligned as u64 + self.further.get(&id).unwrap_or(&0), aligned.len() as u64];
            let places = aligned.iter().map(|copy| copy.own).collect_vec();
            aligned.into_iter().filter(move |&copy| {
                !self.case.goes_on_sideways(copy.own, &places) && self.is_suspect(id, copy, peers)
            })
        });
        suspects.map(Match::trimmed).sorted_by_key(|copy| copy.own).collect()
    }

    fn is_suspect(
        &self,
        id: ArrayId,
        copy: Match,
        [unaligned_peers, aligned_peers]: [u64; 2],
    ) -> bool {
        let alignment = |place: ByteRange| {
            let ends = [0, 1].map(|side| End::of(place, side, self.case));
            Alignment { ends, unaligned_peers, aligned_peers }
        };
        let is_small = copy.own.len() * SMALL_PART <= self.case.layout.arrays[id].stored_bytes();
        let places = [Some(copy.own), self.other.is_none().then(|| copy.twin())];
        let is_odd = |it: Alignment| {
            it.is_beyond_chance() || it.stands_out() && it.cuts_through() && is_small
        };
        places.into_iter().flatten().map(alignment).all(is_odd) && self.is_confirmed(copy.trimmed())
    }

    /// The same bytes of both sides; none beyond the end of either file.
    fn both(&self, own: ByteRange, twin_start: u64) -> Option<[Vec<u8>; 2]> {
        let source = &*self.case.layout.source;
        let (other, twin) = (self.other.unwrap_or(source), ByteRange::at(twin_start, own.len()));
        (source.holds(own) && other.holds(twin))
            .then(|| Some([source.read_vec(own).ok()?, other.read_vec(twin).ok()?]))?
    }

    /// Follows a lead to where the bytes differ. A copy that goes on beyond reach, or to the edge of
    /// a file, is returned as it came: off the page boundaries.
    fn widen(&self, lead: Match) -> Match {
        let before = self.equal_bytes(|so_far| {
            let [own, twin] = [lead.own, lead.twin()].map(|it| it.start.checked_sub(so_far + PAGE));
            let mut pages = self.both(ByteRange::at(own?, PAGE), twin?)?;
            pages.iter_mut().for_each(|page| page.reverse());
            Some(pages)
        });
        let after = self.equal_bytes(|so_far| {
            self.both(ByteRange::at(lead.own.end + so_far, PAGE), lead.twin().end + so_far)
        });
        before.zip(after).map_or(lead, |(before, after)| Match {
            own: ByteRange::new(lead.own.start - before, lead.own.end + after),
            twin_start: lead.twin_start - before,
        })
    }

    /// How far two sequences of pages agree, if that is within reach.
    fn equal_bytes(&self, pages_after: impl Fn(u64) -> Option<[Vec<u8>; 2]>) -> Option<u64> {
        let pairs = (0..self.reach).step_by(PAGE as usize);
        let mut pairs = pairs.map_while(|so_far| Some((so_far, pages_after(so_far)?)));
        let (so_far, [own, twin]) = pairs.find(|(_, [own, twin])| own != twin)?;
        Some(so_far + own.iter().zip(&twin).take_while(|(a, b)| a == b).count() as u64)
    }

    /// Whether both sides really agree, in varied data, and no lost page beside them ends the copy.
    fn is_confirmed(&self, copy: Match) -> bool {
        let compared = copy.own.clipped_to(copy.own.start + COMPARED_BYTES);
        let is_varied = |page: &[u8]| page.chunks(8).unique().count() >= FEWEST_WORDS;
        let is_hole =
            |sides: [Vec<u8>; 2]| sides.iter().any(|page| page.iter().all(|&byte| byte == 0));
        let before = self.both(
            ByteRange::at(copy.own.start.saturating_sub(PAGE), PAGE),
            copy.twin_start.saturating_sub(PAGE),
        );
        let after = self.both(ByteRange::at(copy.own.end, PAGE), copy.twin().end);
        self.both(compared, copy.twin_start)
            .is_some_and(|[own, twin]| own == twin && own.chunks(PAGE as usize).any(is_varied))
            && !(before.is_some_and(is_hole) && after.is_some_and(is_hole))
    }
}
