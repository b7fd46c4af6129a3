//! Gathering the faults of the walk into findings. Those in one stretch of the file have one cause.

use std::collections::HashSet;

use itertools::Itertools;

use super::losses::Losses;
use super::zeros::Zeros;
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::fault::{Cause, Damage, Owner};
use crate::{ByteRange, Code, Finding, Findings, Severity, text};

/// Faults with no more than this between them are taken for one overwritten stretch.
const NEAR: u64 = 4096;

pub fn report(catalog: &Catalog, damage: Vec<Damage>, findings: &mut Findings) {
    let (mut local, mut unsupported) = (Vec::new(), Vec::new());
    let mut doubted = HashSet::new();
    for damage in damage {
        match damage.fault.cause {
            Cause::Unreadable => {}
            Cause::Unsupported => unsupported.push(format!(
                "{}: {}",
                owner_name(catalog, damage.owner),
                damage.fault.message
            )),
            Cause::Curious => {
                findings.push(finding(catalog, &[damage], None, false).severity(Severity::Note))
            }
            // Each user of a shared message meets its fault.
            Cause::Doubtful if !doubted.insert(damage.fault.evidence) => {}
            Cause::Inconsistent | Cause::Doubtful => {
                findings.push(finding(catalog, &[damage], None, false))
            }
            _ => local.push(damage),
        }
    }
    let more = unsupported.len().saturating_sub(Findings::MAX_PER_CODE);
    unsupported.truncate(Findings::MAX_PER_CODE);
    unsupported.extend((more > 0).then(|| format!("{} more like these", text::count(more))));
    unsupported.into_iter().for_each(|what| findings.leave_unchecked(what));

    for (number, stretch) in stretches(catalog, local).iter().enumerate() {
        // Finding the data under the zeros takes a pass over all chunks.
        let is_listed = number < Findings::MAX_PER_CODE;
        findings.push(finding(catalog, &stretch.damage, stretch.zeros, is_listed));
    }
}

struct DamagedStretch {
    range: ByteRange,
    zeros: Option<ByteRange>,
    damage: Vec<Damage>,
}

fn stretches(catalog: &Catalog, mut damage: Vec<Damage>) -> Vec<DamagedStretch> {
    damage.sort_by_key(|damage| damage.fault.range.start);
    let mut runs = Zeros::new(&catalog.file.source);
    let single = |damage: Damage| {
        let zeros =
            runs.around(damage.fault.evidence).filter(|_| damage.fault.cause != Cause::PastEnd);
        DamagedStretch {
            range: zeros.map_or(damage.fault.range, |run| run.hull(damage.fault.range)),
            zeros,
            damage: vec![damage],
        }
    };
    let mut all: Vec<DamagedStretch> = Vec::new();
    for next in damage.into_iter().map(single) {
        match all.last_mut() {
            Some(last) if next.range.start <= last.range.end.saturating_add(NEAR) => {
                last.range = last.range.hull(next.range);
                last.zeros = last.zeros.into_iter().chain(next.zeros).max_by_key(|run| run.len());
                last.damage.extend(next.damage);
            }
            _ => all.push(next),
        }
    }
    all
}

fn finding(
    catalog: &Catalog,
    damage: &[Damage],
    zeros: Option<ByteRange>,
    with_data: bool,
) -> Finding {
    let mut losses = Losses::new(catalog);
    damage.iter().for_each(|damage| losses.add(damage));
    let lead = damage
        .iter()
        .find(|d| zeros.is_some_and(|run| run.covers(d.fault.evidence)))
        .unwrap_or(&damage[0]);
    let mut message = match lead.owner {
        Owner::Object(id) => format!("{}: {}", catalog.path(id), lead.fault.message),
        Owner::File | Owner::Heap => lead.fault.message.clone(),
    };
    let mut places = damage.iter().map(|damage| damage.fault.range).dedup().collect_vec();
    if places.len() > 1 {
        message += &format!("; {} nearby", text::counted(places.len() - 1, "more fault"));
    }
    let mut code = code_for(lead.fault.cause);
    if let Some(run) = zeros {
        (code, message) = (
            &codes::ZEROED,
            format!("{run} are all zeros, over metadata of {}", message.trim_start_matches("the ")),
        );
        places.retain(|place| !place.overlaps(run));
        places.insert(places.partition_point(|place| place.start < run.start), run);
        if with_data {
            losses.add_stored_in(without_chance_zeros(catalog, run));
        }
    }
    let finding = Finding::new(code, places[0], message);
    losses.attach_to(if places.len() > 1 { finding.at_spots(places) } else { finding })
}

/// A run that passes the edge of a damaged structure by less than a number has met the zero bytes of
/// a sound value, unless it reaches the edge of a sector there, where storage loses data.
fn without_chance_zeros(catalog: &Catalog, run: ByteRange) -> ByteRange {
    const SECTOR: u64 = 512;
    let is_chance = |from: u64, to: u64| (1..8).contains(&to.saturating_sub(from));
    let mut tight = run;
    for ByteRange { start, end } in
        catalog.extents.iter().filter(|it| it.used == 0).map(|it| it.range)
    {
        if is_chance(run.start, start) && run.start.next_multiple_of(SECTOR) >= start {
            tight.start = start;
        }
        if is_chance(end, run.end) && end / SECTOR == run.end / SECTOR {
            tight.end = end;
        }
    }
    tight
}

fn code_for(cause: Cause) -> &'static Code {
    match cause {
        Cause::Signature => &codes::SIGNATURE,
        Cause::Checksum => &codes::CHECKSUM,
        Cause::Order => &codes::KEY_ORDER,
        Cause::Cycle => &codes::CYCLE,
        Cause::PastEnd => &codes::PAST_END,
        Cause::Doubtful => &codes::DOUBTFUL,
        Cause::Inconsistent | Cause::Curious => &codes::INCONSISTENT,
        Cause::Invalid | Cause::Unknown | Cause::Unsupported | Cause::Unreadable => &codes::INVALID,
    }
}

pub fn owner_name(catalog: &Catalog, owner: Owner) -> String {
    match owner {
        Owner::Object(id) => catalog.path(id),
        Owner::File | Owner::Heap => "the file".into(),
    }
}
