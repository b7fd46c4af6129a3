//! Findings about payloads: what is wrong with which, and what that costs.

use itertools::Itertools;

use super::codes;
use super::dump::Dump;
use super::json::{Json, finding_at};
use super::payload::{Payload, State};
use crate::{ByteRange, Code, Finding, Findings, RangeSet, text};

/// The quick check stays quick however many patches are lost.
const HOLES_MEASURED: usize = 16;

pub fn report(dump: &Dump, table: &Json, findings: &mut Findings) {
    findings.extend(wrapped_offsets(dump, table));
    findings.extend(truncation(dump));
    findings.extend(unreadable(dump, &codes::UNWRITTEN_PATCH, State::Unwritten, "zeros"));
    findings.extend(unreadable(dump, &codes::PAYLOAD_PREFIX, State::Garbled, "other bytes"));
    findings.extend(dump.payloads.iter().filter_map(|payload| bad_prefix(dump, payload)));
    findings.extend(bad_entries(dump, table, State::WrongOffset, "offsets"));
    findings.extend(bad_entries(dump, table, State::WrongBytecount, "bytecounts"));
    findings.extend(overlaps(dump, table));
    findings.extend(stray_after_counts(dump));
    // Bytes that no entry claims are explained by an entry that is missing or wrong.
    if !findings.has(&codes::PATCH_LIST) && !findings.has(&codes::OFFSET_TABLE) {
        findings.extend(unclaimed(dump, table));
    }
}

/// `patches 4-7 of rank 1`.
pub fn name_all<'a>(payloads: impl IntoIterator<Item = &'a Payload> + Clone) -> String {
    let patches = text::numbered("patch", payloads.clone().into_iter().map(|payload| payload.id));
    let ranks =
        payloads.into_iter().filter_map(|payload| payload.owner).map(u64::from).collect_vec();
    if ranks.is_empty() {
        patches
    } else {
        format!("{patches} of {}", text::numbered("rank", ranks))
    }
}

/// `patches 4-7 of rank 1 (260 of 512 particles)`.
fn cost(dump: &Dump, payloads: &[&Payload]) -> String {
    let objects = text::count(payloads.iter().map(|payload| payload.objects).sum::<u64>());
    format!(
        "{} ({objects} of {})",
        name_all(payloads.iter().copied()),
        dump.counted(dump.objects())
    )
}

fn paths(dump: &Dump, first_field: usize) -> impl Iterator<Item = &String> {
    dump.arrays.iter().skip(first_field).map(|array| &array.path)
}

fn wrapped_offsets(dump: &Dump, table: &Json) -> Option<Finding> {
    let entries = &dump.table.entries;
    let (first, stored) = entries.iter().find_map(|entry| Some((entry, entry.wrapped?)))?;
    let (limit, stored) = match stored as i64 {
        negative @ ..0 => ("2 GiB", format!("-{}", text::count(negative.unsigned_abs()))),
        _ if entries.iter().any(|it| it.wrapped.is_none() && it.offset >> 31 == 1) => {
            ("4 GiB", text::count(stored))
        }
        _ => ("2 GiB", text::count(stored)),
    };
    let message = format!(
        "the offset table wrapped at {limit}, as its writer summed the sizes in 32 bits: patch {} \
         has the offset {stored} instead of {}",
        first.id,
        text::count(first.offset)
    );
    let spots = table.ranges_in("offsets", entries.iter().positions(|it| it.wrapped.is_some()));
    let finding = finding_at(&codes::OFFSET_TABLE, spots, table, message).hitting(paths(dump, 0));
    let those = |is_meant: &dyn Fn(&Payload) -> bool| {
        dump.payloads.iter().filter(|payload| is_meant(payload)).collect_vec()
    };
    let lost = those(&|it| matches!(it.state, State::Misplaced | State::Overwritten));
    Some(if lost.is_empty() {
        let unreachable = those(&|it| entries[it.entry].wrapped.is_some());
        finding.losing(format!("for Shamrock, {}", cost(dump, &unreachable)))
    } else {
        finding.losing(cost(dump, &lost)).remedy(codes::UPDATE)
    })
}

fn truncation(dump: &Dump) -> Option<Finding> {
    // A file is not cut for lack of payloads that were never written to their place.
    let placed = || dump.payloads.iter().filter(|payload| payload.state != State::Misplaced);
    let end = placed().map(|payload| payload.bytes.end).max()?;
    let missing = ByteRange::new(dump.source.size(), end);
    let (mut whole, mut losses, mut first_field) = (Vec::new(), Vec::new(), usize::MAX);
    for payload in placed().filter(|payload| !dump.source.holds(payload.bytes)) {
        let starts = dump.fields.array_starts(payload.bytes.start, payload.objects);
        let field = starts.take_while(|&start| start <= missing.start).count().saturating_sub(1);
        first_field = first_field.min(field);
        if field == 0 {
            whole.push(payload);
        } else if losses.is_empty() {
            let (name, objects) = (&dump.fields.0[field].name, dump.counted(payload.objects));
            losses.push(format!("{} ({objects}) from field `{name}` on", name_all([payload])));
        }
    }
    if !whole.is_empty() {
        losses.insert(0, cost(dump, &whole));
    }
    let message = format!(
        "the file ends {} early, at byte {} of {}",
        text::size(missing.len()),
        text::count(missing.start),
        text::count(missing.end)
    );
    let finding =
        Finding::new(&codes::TRUNCATED, missing, message).hitting(paths(dump, first_field));
    (!missing.is_empty()).then(|| finding.losing(losses.join(", and ")))
}

fn unreadable(dump: &Dump, code: &'static Code, state: State, found: &str) -> Option<Finding> {
    let payloads = dump.payloads.iter().filter(|payload| payload.state == state).collect_vec();
    let first = payloads.first()?;
    let spot = |(nth, payload): (usize, &&Payload)| match nth {
        ..HOLES_MEASURED => with_zeros_before(dump, payload.bytes),
        _ => payload.bytes,
    };
    let message = format!(
        "there are {found} where {} should begin, at byte {}{}",
        name_all(payloads.iter().copied()),
        text::count(first.bytes.start),
        if payloads.len() > 1 { " and on" } else { "" },
    );
    let finding =
        Finding::new(code, first.bytes, message).at_spots(payloads.iter().enumerate().map(spot));
    Some(finding.losing(cost(dump, &payloads)).hitting(paths(dump, 0)))
}

/// A hole over a payload's start may begin in the payload before it. Zeros that reach back just to
/// the start of a field or a prefix are that payload's own, unless that is a page boundary too.
pub fn with_zeros_before(dump: &Dump, bytes: ByteRange) -> ByteRange {
    let position = dump.payloads.partition_point(|payload| payload.bytes.start < bytes.start);
    let before = position.checked_sub(1).map(|before| &dump.payloads[before]);
    let Some(before) = before.filter(|before| !before.is_lost()) else { return bytes };
    let zeros = dump.source.zeros_before(bytes.start);
    let mut fields = dump.fields.array_starts(before.bytes.start, before.objects);
    let is_at_page = zeros.start.next_multiple_of(4096) - zeros.start < 8;
    let is_own =
        before.objects == 0 || !is_at_page && fields.any(|start| start.abs_diff(zeros.start) < 8);
    if zeros.len() < 8 || is_own { bytes } else { zeros.hull(bytes) }
}

fn bad_prefix(dump: &Dump, payload: &Payload) -> Option<Finding> {
    match &payload.state {
        State::WrongFirstWord(word) => {
            let (patch, expected) = (name_all([payload]), dump.fields.count_area());
            let message =
                format!("{patch} begins with {word} instead of {expected}; its counts are right");
            let finding = Finding::new(
                &codes::PAYLOAD_PREFIX,
                with_zeros_before(dump, ByteRange::at(payload.bytes.start, 8)),
                message,
            );
            Some(
                finding
                    .losing(format!("for Shamrock, {}", cost(dump, &[payload])))
                    .hitting(paths(dump, 0)),
            )
        }
        State::WrongCounts(wrong) => {
            let &(field, count) = wrong.first()?;
            let fields = match wrong.len() {
                1 => format!("field `{}`", dump.fields.0[field].name),
                several => {
                    format!("field `{}` and {} more", dump.fields.0[field].name, several - 1)
                }
            };
            let (patch, counted) = (name_all([payload]), dump.counted(count.into()));
            let message = format!(
                "{patch} counts {counted} in {fields}, but its size says {}",
                text::count(payload.objects)
            );
            let lost = format!(
                "for Shamrock, {} from field `{}` on",
                cost(dump, &[payload]),
                dump.fields.0[field].name
            );
            let finding = Finding::new(&codes::OBJECT_COUNTS, payload.count_bytes(field), message);
            let spots = wrong.iter().map(|&(field, _)| payload.count_bytes(field));
            Some(finding.at_spots(spots).losing(lost).hitting(paths(dump, field)))
        }
        _ => None,
    }
}

fn bad_entries(dump: &Dump, table: &Json, state: State, column: &str) -> Option<Finding> {
    let is_bad =
        |it: &&Payload| it.state == state && dump.table.entries[it.entry].wrapped.is_none();
    let payloads = dump.payloads.iter().filter(is_bad).collect_vec();
    let first = payloads.first()?;
    let entry = dump.table.entries[first.entry];
    let (stored, actual) = match state {
        State::WrongOffset => (entry.offset, first.bytes.start - dump.table.data_start),
        _ => (entry.bytecount, first.bytes.len()),
    };
    let message = format!(
        "`{column}` is wrong for {}: patch {} has {}, but its payload shows {}",
        name_all(payloads.iter().copied()),
        first.id,
        text::count(stored),
        text::count(actual)
    );
    let spots = table.ranges_in(column, payloads.iter().map(|payload| payload.entry));
    let finding = finding_at(&codes::OFFSET_TABLE, spots, table, message).hitting(paths(dump, 0));
    Some(finding.losing(format!("for Shamrock, {}", cost(dump, &payloads))))
}

fn overlaps(dump: &Dump, table: &Json) -> Option<Finding> {
    let pairs = dump
        .payloads
        .iter()
        .tuple_windows()
        .filter(|(a, b): &(&Payload, &Payload)| a.bytes.overlaps(b.bytes));
    let payloads = pairs.flat_map(|(a, b)| [a, b]).collect_vec();
    let shared = payloads.first()?.bytes.intersection(payloads[1].bytes)?;
    let message = format!(
        "the payloads of {} overlap, first in {shared}",
        name_all(payloads.iter().copied())
    );
    let spots = table.ranges_in("offsets", payloads.iter().map(|payload| payload.entry));
    Some(finding_at(&codes::OFFSET_TABLE, spots, table, message).hitting(paths(dump, 0)))
}

fn stray_after_counts(dump: &Dump) -> Option<Finding> {
    let payloads =
        dump.payloads.iter().filter(|payload| !payload.stray_after_counts.is_empty()).collect_vec();
    let spots = payloads.iter().flat_map(|payload| {
        let counts = payload.stray_after_counts.iter().map(|&field| payload.count_bytes(field));
        counts.map(|count| ByteRange::at(count.start + 4, 4))
    });
    let message =
        format!("the bytes after a count are not zero in {}", name_all(payloads.iter().copied()));
    Some(Finding::new(&codes::STRAY_BYTES, spots.clone().next()?, message).at_spots(spots))
}

fn unclaimed(dump: &Dump, table: &Json) -> Vec<Finding> {
    let size = dump.source.size();
    let data = ByteRange::new(dump.table.data_start, dump.expected_size()).clipped_to(size);
    let gaps = RangeSet::from_iter(dump.payloads.iter().map(|payload| payload.bytes)).gaps_in(data);
    let mut findings = Vec::new();
    if let Some(&first) = gaps.first() {
        let message = format!(
            "{} between payloads belong to no patch",
            text::size(gaps.iter().map(|gap| gap.len()).sum())
        );
        findings.push(Finding::new(&codes::STRAY_BYTES, first, message).at_spots(gaps));
    } else if !dump.payloads.is_sorted_by_key(|payload| payload.entry) {
        let message = "the offsets are not the running sum of the bytecounts";
        findings.push(Finding::new(&codes::STRAY_BYTES, table.range_of(&["offsets"]), message));
    }
    let tail = ByteRange::new(dump.expected_size(), size);
    if !tail.is_empty() {
        let message = format!(
            "the file goes on for {} after its last payload",
            text::counted(tail.len(), "byte")
        );
        findings.push(Finding::new(&codes::STRAY_BYTES, tail, message));
    }
    findings
}
