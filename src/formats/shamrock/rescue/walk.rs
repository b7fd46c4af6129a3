//! Finding the payloads without an offset table, and the patch that each belongs to.

use itertools::Itertools;

use crate::shamrock::dump::Dump;
use crate::shamrock::patch_list::Patch;
use crate::shamrock::payload::{self, Payload, State};
use crate::shamrock::sim_box::SimBox;
use crate::{ByteRange, Number};

const SEARCHED_AT_ONCE: u64 = 1 << 20;

/// What a walk found.
pub struct Walk {
    /// One for each live patch, in Shamrock's order. A patch whose payload was not found has an
    /// unwritten one, with its load for a count.
    pub payloads: Vec<Payload>,
    /// Payloads with objects that lie in no patch.
    pub strays: Vec<ByteRange>,
    /// Bytes that are known to be damaged.
    pub spoilt: Vec<ByteRange>,
    /// Where the first payload that was found begins.
    pub start: Option<u64>,
}

/// A prefix that agrees with itself.
#[derive(Clone, Copy)]
struct Found {
    bytes: ByteRange,
    objects: u64,
}

/// Walks from the end of the patch metadata on. `patches` are the live ones, in Shamrock's order.
pub fn walk(dump: &Dump, patches: &[&Patch], sim_box: &SimBox) -> Walk {
    let first = next_payload(dump, dump.headers[1].text.end);
    let found = std::iter::successors(first, |last| next_after(dump, last.bytes));
    // A few more than there are patches show as well as millions that the list does not fit.
    let found = found.take(2 * patches.len()).collect_vec();
    let is_unbroken = found.iter().tuple_windows().all(|(a, b)| a.bytes.end == b.bytes.start);
    let spoilt =
        found.iter().tuple_windows().filter(|(a, b)| ends_badly(dump, a.bytes, b.bytes.start));
    let mut spoilt: Vec<ByteRange> =
        spoilt.map(|(a, b)| a.bytes.clipped_to(b.bytes.start)).collect();
    spoilt.extend(
        found.last().map(|it| it.bytes).filter(|&last| {
            found.len() < patches.len() && ends_badly(dump, last, dump.source.size())
        }),
    );
    let is_complete = is_unbroken && found.len() == patches.len();

    // The order alone would give every payload after a lost one to the wrong patch.
    let mut owned: Vec<Option<Found>> = vec![None; patches.len()];
    let (mut strays, mut expected) = (Vec::new(), 0);
    for (nth, &payload) in found.iter().enumerate().filter(|(_, found)| found.objects > 0) {
        let samples = positions(dump, payload);
        let holds_it = |at: &usize| {
            let [low, high] = sim_box.bounds_of(&patches[*at].extent());
            let inside = |point: &&[f64; 3]| (0..3).all(|i| (low[i]..high[i]).contains(&point[i]));
            owned[*at].is_none() && 2 * samples.iter().filter(inside).count() > samples.len()
        };
        match (expected..patches.len()).chain(0..expected).find(holds_it) {
            Some(at) => (owned[at], expected) = (Some(payload), at + 1),
            None => strays.push((nth, payload)),
        }
    }
    if is_complete {
        strays.retain(|&(nth, payload)| {
            let is_taken = owned[nth].is_some();
            owned[nth].get_or_insert(payload);
            is_taken
        });
    }
    let mut empty =
        found.iter().filter(|found| found.objects == 0 && is_complete && strays.is_empty());
    let payloads = patches.iter().zip(owned).enumerate().map(|(entry, (patch, own))| {
        let (bytes, objects, state) = match own.or_else(|| empty.next().copied()) {
            Some(Found { bytes, objects }) => (bytes, objects, State::Sound),
            None => (ByteRange::default(), patch.load_value, State::Unwritten),
        };
        let (id, owner) = (patch.id, patch.owner());
        Payload { id, owner, entry, bytes, objects, state, stray_after_counts: Vec::new() }
    });
    Walk {
        payloads: payloads.collect(),
        strays: strays.iter().map(|(_, payload)| payload.bytes).collect(),
        spoilt,
        start: first.map(|first| first.bytes.start),
    }
}

/// Whether bytes were dropped or added, so that the payloads are not where the table has them.
pub fn is_shifted(dump: &Dump) -> bool {
    let Some(garbled) = dump.payloads.iter().position(|it| it.state == State::Garbled) else {
        return false;
    };
    let next = match garbled.checked_sub(1) {
        Some(before) => next_after(dump, dump.payloads[before].bytes),
        None => next_payload(dump, dump.headers[1].text.end),
    };
    next.is_some_and(|next| {
        dump.payloads.binary_search_by_key(&next.bytes.start, |it| it.bytes.start).is_err()
    })
}

/// The payload that follows this one. If bytes were dropped, it begins before this one's end.
fn next_after(dump: &Dump, last: ByteRange) -> Option<Found> {
    found_at(dump, last.end).or_else(|| {
        let from = if last.end == dump.source.size() { last.end } else { last.start + 8 };
        let all = std::iter::successors(next_payload(dump, from), |it| {
            next_payload(dump, it.bytes.start + 8)
        });
        // Among integers, a first word and some zeros can look like an empty payload.
        all.into_iter().find(|next| next.objects > 0 || next.bytes.start >= last.end)
    })
}

/// Whether the break after a payload reaches into it. Zeros that begin after it do not.
fn ends_badly(dump: &Dump, bytes: ByteRange, next_start: u64) -> bool {
    let is_zero =
        |word| dump.source.read_vec(word).is_ok_and(|it| it.iter().all(|&byte| byte == 0));
    next_start != bytes.end
        && (next_start < bytes.end
            || !is_zero(ByteRange::at(bytes.end, 8).clipped_to(next_start))
            || is_zero(ByteRange::at(bytes.end - 8, 8)))
}

fn found_at(dump: &Dump, start: u64) -> Option<Found> {
    let size = payload::size_at(&dump.source, &dump.fields, start)?;
    Some(Found { bytes: ByteRange::at(start, size), objects: dump.fields.objects_in(size)? })
}

/// The first payload at or after an offset.
fn next_payload(dump: &Dump, from: u64) -> Option<Found> {
    let (source, fields) = (&dump.source, &dump.fields);
    let found_at = |start| found_at(dump, start);
    let first_word = fields.count_area().to_le_bytes();
    found_at(from).or_else(|| {
        (from..source.size()).step_by(SEARCHED_AT_ONCE as usize).find_map(|start| {
            let window = ByteRange::at(start, SEARCHED_AT_ONCE + 7).clipped_to(source.size());
            let bytes = source.read_vec(window).ok()?;
            memchr::memmem::find_iter(&bytes, &first_word)
                .find_map(|at| found_at(start + at as u64))
        })
    })
}

/// Where its first, middle and last objects lie, as far as the file has them.
fn positions(dump: &Dump, payload: Found) -> Vec<[f64; 3]> {
    let main = &dump.fields.0[0];
    let (start, number): (u64, Number) =
        (payload.bytes.start + dump.fields.prefix_size(), main.number);
    let position = |object: u64| {
        let range =
            ByteRange::at(start.saturating_add(main.bytes_for(object)), 3 * u64::from(number.size));
        let bytes = dump.source.read_vec(range).ok()?;
        bytes
            .chunks(number.size.into())
            .filter_map(|bytes| number.value(bytes).as_f64())
            .collect_array()
    };
    [0, payload.objects / 2, payload.objects - 1].into_iter().filter_map(position).collect()
}
