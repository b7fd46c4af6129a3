//! Whether the arrays fill the data exactly: no overlap, nothing outside, no gap.

use itertools::Itertools;

use super::Entry;
use crate::vlsv::codes::MISPLACED;
use crate::{ByteRange, Finding, RangeSet, Remedy, text};

/// Each attempt to find an array's true place takes a pass over all arrays.
const MOST_ATTEMPTS: usize = 64;

/// Reports the arrays that lie outside `data` or on each other. Each is then either moved to the
/// one gap that it fills or marked as lost, so that no other rule trips over it.
pub fn settle(entries: &mut [Entry], data: ByteRange, may_move: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    if may_move {
        let strays = outside(entries, data).into_iter().map(|id| vec![id]);
        for suspects in strays.chain(clashes(entries)).take(MOST_ATTEMPTS).collect_vec() {
            findings.extend(move_home(entries, &suspects, data));
        }
    }
    for id in outside(entries, data) {
        let entry = &mut entries[id];
        entry.lost = true;
        let fault = format!("is said to lie at {}, outside the data at {data}", entry.range());
        findings.push(entry.finding(&MISPLACED, entry.element.range, &fault).losing("this array"));
    }
    for clash in clashes(entries) {
        findings.push(give_up(entries, &clash));
    }
    findings
}

fn outside(entries: &[Entry], data: ByteRange) -> Vec<usize> {
    let is_outside = |e: &Entry| !e.lost && !e.range().is_empty() && !data.covers(e.range());
    entries.iter().positions(is_outside).collect()
}

/// The groups of arrays that share bytes, each in file order.
fn clashes(entries: &[Entry]) -> Vec<Vec<usize>> {
    let ids = entries.iter().positions(|entry| !entry.lost && !entry.range().is_empty());
    let (mut groups, mut reached) = (Vec::<Vec<usize>>::new(), 0);
    for id in ids.sorted_by_key(|&id| entries[id].offset) {
        match groups.last_mut() {
            Some(group) if entries[id].offset < reached => group.push(id),
            _ => groups.push(vec![id]),
        }
        reached = reached.max(entries[id].range().end);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Whether the other arrays of a group, which is in file order, keep clear of each other.
fn is_sole_cause(entries: &[Entry], group: &[usize], suspect: usize) -> bool {
    let others = group.iter().filter(|&&id| id != suspect).map(|&id| entries[id].range());
    others.tuple_windows().all(|(first, next)| first.end <= next.start)
}

/// Moves the one suspect that exactly fills one gap left by all other arrays.
fn move_home(entries: &mut [Entry], suspects: &[usize], data: ByteRange) -> Option<Finding> {
    // A stray array is among the first of those that it lies on.
    let culprits = suspects.iter().take(4).filter(|&&id| is_sole_cause(entries, suspects, id));
    let homes = culprits.flat_map(|&id| {
        let others = entries.iter().enumerate().filter(|&(other, _)| other != id);
        let mut homes = RangeSet::from_iter(others.map(|(_, entry)| entry.range())).gaps_in(data);
        let claimed = entries[id].range();
        homes.retain(|gap| gap.len() == claimed.len() && *gap != claimed);
        homes.into_iter().map(move |gap| (id, gap))
    });
    let (id, home) = homes.exactly_one().ok()?;
    let entry = &mut entries[id];
    let stated = text::count(entry.offset);
    entry.offset = home.start;
    let fault = format!("is said to begin at byte {stated}, but only {home} are free for it");
    let finding = entry.finding(&MISPLACED, entry.element.range, &fault);
    Some(finding.remedy(
        Remedy::Rescue("dumpview reads it from the free bytes; `dumpview rescue {file} -o OUT` corrects the offset for other readers"),
    ))
}

fn give_up(entries: &mut [Entry], clash: &[usize]) -> Finding {
    let first = entries[clash[0]].clone();
    let end = first.range().end;
    let others = || clash[1..].iter().map(|&id| &entries[id]);
    // An array that ends in the midst of another is itself too long; otherwise any may be wrong.
    let is_too_long = others().next().is_some_and(|next| next.offset > first.offset)
        && others().all(|other| other.range().end != end)
        && is_sole_cause(entries, clash, clash[0]);
    let shared = others().filter_map(|other| other.range().intersection(first.range()));
    let shared = shared.reduce(ByteRange::hull).unwrap_or(first.range());
    let paths = others().map(|other| other.path.clone()).collect_vec();
    let fault = format!("shares {shared} with {}", text::some_of(&paths, 3));
    let doubted = if is_too_long { &clash[..1] } else { clash };
    doubted.iter().for_each(|&id| entries[id].lost = true);
    let lost = text::some_of(doubted.iter().map(|&id| &entries[id].path), 3);
    let elements = doubted.iter().map(|&id| entries[id].element.range).sorted();
    first
        .finding(&MISPLACED, shared, &fault)
        .at_spots([shared].into_iter().chain(elements))
        .hitting(paths)
        .losing(lost)
}
