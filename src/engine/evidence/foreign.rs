//! Text and random bytes amid numbers, as a write to the wrong file or a failing disk leaves them.

use std::collections::BTreeMap;

use dumpview_formats::{
    Array, ArrayId, ByteOrder, ByteRange, ElementType, Findings, Number, PAGE, codes, joined,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::grain::Grain;
use super::{Case, Evidence, Stored, is_explained};

/// The scan looks at this many bytes, which are 16 doubles, in every so many.
const PROBE: usize = 128;
const PROBE_STEP: u64 = PAGE / 2;
/// Bounds the memory for an array.
const KEPT: usize = 64;
/// With more stretches than this, an array holds such bytes by nature. Only those on page
/// boundaries count then.
const MOST_STRETCHES: u64 = 8;
/// A stretch is confirmed by this many values at least, and this many bytes at most.
const FEWEST_VALUES: usize = 128;
const CONFIRMED_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Kind {
    Text,
    Noise,
}

/// Where the most significant bytes of a block's numbers lie.
#[derive(Clone, Copy)]
struct Lane {
    size: usize,
    /// The position in the file of one of them.
    origin: u64,
    is_float: bool,
}

impl Lane {
    /// None for narrow numbers, which take any bytes, and for elements that may hold anything.
    fn of(array: &Array, block_start: u64) -> Option<Self> {
        let number: Number = match &array.element {
            ElementType::Number(number) => *number,
            ElementType::Composite(composite) => {
                let number =
                    composite.floats.iter().map(|run| run.number).all_equal_value().ok()?;
                let count: u64 = composite.floats.iter().map(|run| run.count).sum();
                (count.saturating_mul(number.size.into()) == composite.size).then_some(number)?
            }
        };
        let top = if number.order == ByteOrder::Big { 0 } else { number.size.saturating_sub(1) };
        let origin = block_start.saturating_add(top.into());
        let lane = Lane { size: number.size.into(), origin, is_float: number.is_float() };
        ([4, 8].contains(&number.size) && number.order != ByteOrder::Vax).then_some(lane)
    }

    /// Those among bytes that begin at a position in the file.
    fn tops(self, at: u64, bytes: &[u8]) -> impl Iterator<Item = u8> {
        let first = self.origin.wrapping_sub(at) as usize & (self.size - 1);
        bytes.iter().copied().skip(first).step_by(self.size)
    }

    /// A quicker test of half a probe, which nearly all numbers pass and hardly any foreign bytes.
    #[inline(always)]
    fn are_plainly_numbers(self, at: u64, probe: &[u8; PROBE]) -> bool {
        let first = self.origin.wrapping_sub(at) as usize & (self.size - 1);
        let ranges =
            (0..8).fold(0u8, |seen, nth| seen | 1 << range_of(probe[(first & 7) + 8 * nth]));
        let but_lowest = ranges & ranges.wrapping_sub(1);
        but_lowest & but_lowest.wrapping_sub(1) == 0
            && probe[..64].iter().fold(false, |any, &byte| any | is_control(byte))
    }

    /// What a few bytes may be, if they do not look like numbers.
    fn suspect(self, at: u64, bytes: &[u8]) -> Option<Kind> {
        // Real numbers side by side fall into three of the eight ranges at most: zero and two more.
        let ranges = self.tops(at, bytes).take(16).fold(0u8, |seen, top| seen | 1 << range_of(top));
        if is_text(bytes) {
            Some(Kind::Text)
        } else {
            (ranges.count_ones() > 3).then_some(Kind::Noise)
        }
    }
}

/// The top three bits below the sign, which part all magnitudes into eight ranges.
fn range_of(top: u8) -> usize {
    usize::from(top >> 4 & 7)
}

#[inline(always)]
fn is_control(byte: u8) -> bool {
    const ESCAPE: u8 = 0x1b;
    // Without branches, so that loops over it are vectorised.
    (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') & (byte != ESCAPE)
}

fn is_text(bytes: &[u8]) -> bool {
    if bytes.iter().fold(false, |any, &byte| any | is_control(byte)) {
        return false;
    }
    // The first and the last character may be cut.
    let is_continuation = |byte: &&u8| (0x80..0xc0).contains(*byte);
    let cut = bytes.iter().take(3).take_while(is_continuation).count();
    std::str::from_utf8(&bytes[cut..]).err().is_none_or(|error| error.error_len().is_none())
}

/// Consecutive probes of one array that look alike.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Leads {
    probes: u64,
    stretches: u64,
    /// The first stretches, and always the last.
    kept: Vec<ByteRange>,
}

impl Leads {
    fn add(&mut self, next: ByteRange) {
        let is_full = self.kept.len() == KEPT;
        match self.kept.last_mut() {
            Some(last) if next.start.saturating_sub(last.end) < PROBE_STEP => {
                return *last = last.hull(next);
            }
            Some(last) if is_full => *last = next,
            _ => self.kept.push(next),
        }
        self.stretches += 1;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Foreign(BTreeMap<(Kind, ArrayId), Leads>);

impl Evidence for Foreign {
    fn see_stored(&mut self, stored: &Stored) {
        let lane = Lane::of(stored.array, stored.block.bytes.start);
        let Some(lane) = lane.filter(|_| !stored.block.filtered) else { return };
        for (at, bytes) in stored.probes::<PROBE>(PROBE_STEP) {
            if !lane.are_plainly_numbers(at, bytes)
                && let Some(kind) = lane.suspect(at, bytes)
            {
                let leads = self.0.entry((kind, stored.array_id)).or_default();
                leads.probes += 1;
                leads.add(ByteRange::at(at, PROBE as u64));
            }
        }
    }

    fn append(&mut self, next: Self) {
        for (key, Leads { probes, stretches, kept }) in next.0 {
            let leads = self.0.entry(key).or_default();
            leads.probes += probes;
            leads.stretches += stretches - kept.len() as u64;
            kept.into_iter().for_each(|stretch| leads.add(stretch));
        }
    }

    fn report(self, case: &Case, findings: &mut Findings) {
        for (kind, arrays) in &self.0.into_iter().chunk_by(|((kind, _), _)| *kind) {
            let judge = Judge { case, kind };
            let places = joined(arrays.flat_map(|((_, id), leads)| judge.places(id, &leads)));
            let places = places.into_iter().filter(|&it| !is_explained(it, findings)).collect_vec();
            let Some(&first) = places.first() else { continue };
            findings.push(match kind {
                Kind::Text => {
                    let fault =
                        format!("hold text instead of numbers: \"{}\"", judge.excerpt(first));
                    case.finding(&codes::TEXT, &places, &fault)
                }
                Kind::Noise => {
                    let fault = "hold random bytes: their values are of all magnitudes alike, \
                        unlike the rest";
                    case.finding(&codes::RANDOM_BYTES, &places, fault)
                }
            });
        }
    }
}

struct Judge<'a> {
    case: &'a Case<'a>,
    kind: Kind,
}

impl Judge<'_> {
    /// The stretches of an array that nothing excuses.
    fn places(&self, id: ArrayId, leads: &Leads) -> Vec<ByteRange> {
        let array = &self.case.layout.arrays[id];
        // Hashes, keys and the state of a random generator are noise throughout.
        if self.kind == Kind::Noise && 2 * leads.probes * PROBE_STEP >= array.stored_bytes() {
            return Vec::new();
        }
        let stretches = leads.kept.iter().map(|&lead| self.widen(lead));
        let is_float = Lane::of(array, 0).is_some_and(|lane| lane.is_float);
        let suspects = stretches.filter(|&stretch| {
            let are_pages = [stretch.start, stretch.end].iter().all(|end| end.is_multiple_of(PAGE));
            let edges = [0, 1].into_iter().filter(|&side| self.is_near_edge(stretch, side)).count();
            // A code may pack bits behind its values, or give some particles random ids.
            let may_be_meant = self.kind == Kind::Noise
                && (!are_pages && (!is_float || edges > 0) || self.ends_its_array(stretch, id));
            edges < 2
                && (are_pages || leads.stretches <= MOST_STRETCHES)
                && !may_be_meant
                && self.is_confirmed(stretch)
                && !self.was_there_before(stretch, array)
        });
        suspects.map(|stretch| self.with_margins(stretch)).collect()
    }

    fn ends_its_array(&self, stretch: ByteRange, id: ArrayId) -> bool {
        let array = &self.case.layout.arrays[id];
        let last = array.block_bytes(array.block_count() - 1);
        last.end.abs_diff(stretch.end) <= PROBE as u64
    }

    /// Those of the probe's bytes at a position that lie in one block, with its lane and their
    /// position.
    fn read(&self, at: u64) -> Option<(Lane, u64, Vec<u8>)> {
        let probe = ByteRange::at(at, PROBE as u64);
        let (id, _, block) = self.case.blocks_in(ByteRange::at(at + PROBE as u64 / 2, 1)).next()?;
        let lane = Lane::of(&self.case.layout.arrays[id], block.bytes.start);
        let within = probe.intersection(block.bytes).filter(|_| !block.filtered)?;
        Some((lane?, within.start, self.case.layout.source.read_vec(within).ok()?))
    }

    /// Follows a lead to both sides, in steps that end on page boundaries.
    fn widen(&self, lead: ByteRange) -> ByteRange {
        let step = PROBE as u64;
        let is_alike = |at: &u64| {
            self.read(*at)
                .is_some_and(|(lane, at, bytes)| lane.suspect(at, &bytes) == Some(self.kind))
        };
        let steps = || (0..2 * PROBE_STEP).step_by(PROBE);
        let before = steps().map_while(|by| lead.start.checked_sub(by + step)).take_while(is_alike);
        let after = steps().map(|by| lead.end + by).take_while(is_alike);
        ByteRange::new(
            before.last().unwrap_or(lead.start),
            after.last().map_or(lead.end, |at| at + step),
        )
    }

    /// Off the page boundaries, a stretch may reach into the next step.
    fn with_margins(&self, stretch: ByteRange) -> ByteRange {
        let margin = |end: u64| if end.is_multiple_of(PAGE) { 0 } else { PROBE as u64 };
        let (start, end) =
            (stretch.start - margin(stretch.start), stretch.end + margin(stretch.end));
        self.case.layout.source.clip(ByteRange::new(start, end))
    }

    fn is_near_edge(&self, stretch: ByteRange, side: usize) -> bool {
        let half = PROBE as u64 / 2;
        let (end, inside) =
            [(stretch.start, stretch.start + half), (stretch.end, stretch.end - half)][side];
        let reach = if end.is_multiple_of(PAGE) { 0 } else { PROBE as u64 };
        self.case.blocks_in(ByteRange::at(inside, 1)).all(|(id, _, block)| {
            let array = &self.case.layout.arrays[id];
            let near = ByteRange::new(end.saturating_sub(reach), end + reach);
            Grain::of(array).has_edge(array, &block, near)
        })
    }

    /// A few values can mislead, so this asks many.
    fn is_confirmed(&self, stretch: ByteRange) -> bool {
        let sample = stretch.clipped_to(stretch.start + CONFIRMED_BYTES);
        let steps = (sample.start..sample.end).step_by(PROBE).filter_map(|at| self.read(at));
        let (mut tops, mut all) = (Vec::new(), Vec::new());
        for (lane, at, bytes) in steps {
            tops.extend(lane.tops(at, &bytes));
            all.extend(bytes);
        }
        let distinct = |bytes: &[u8]| bytes.iter().unique().count();
        tops.len() >= FEWEST_VALUES
            && match self.kind {
                // Numbers can be printable too, as 0.7 is in single precision, but not so varied.
                Kind::Text => distinct(&all) >= 8 && (distinct(&tops) >= 3 || all.contains(&b'\n')),
                // Each range expects 32 of 256 values; fewer than 12 come by chance once in 20,000.
                Kind::Noise => {
                    let counts = tops.iter().map(|&top| range_of(top)).counts();
                    counts.len() == 8 && counts.values().all(|count| 256 * count >= 12 * tops.len())
                }
            }
    }

    fn was_there_before(&self, stretch: ByteRange, array: &Array) -> bool {
        let before = self.case.values_before(stretch.start.midpoint(stretch.end), PROBE as u64);
        let kind = before.and_then(|bytes| Lane::of(array, 0)?.suspect(0, &bytes));
        kind == Some(self.kind)
    }

    /// A line of the text, which often tells whose it is.
    fn excerpt(&self, place: ByteRange) -> String {
        const LONGEST: usize = 60;
        let within = ByteRange::at(place.start + PROBE as u64, 4 * PROBE as u64);
        let bytes = self.case.layout.source.read_vec(within).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().skip(1).map(str::trim).find(|line| !line.is_empty());
        line.unwrap_or(&text).chars().take(LONGEST).collect()
    }
}
