//! Bytes that are claimed twice: often all that betrays a damaged address in an old-style header.

use itertools::Itertools;

use super::damage::owner_name;
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::fault::Owner;
use crate::{ArrayId, ByteRange, Finding, Findings, Provenance, text};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Claimant {
    /// The extent at this position.
    Structure(u32),
    /// The elements of this array.
    Data(u32),
}

type Claim = (ByteRange, Claimant);

pub fn check(catalog: &Catalog, findings: &mut Findings) {
    if are_apart(catalog) {
        return;
    }
    let mut claims = structures(catalog).chain(data(catalog)).collect_vec();
    claims.sort_unstable_by_key(|(range, _)| *range);
    let (mut first, mut reach) = (0, 0);
    for (position, (range, _)) in claims.iter().enumerate() {
        if range.start >= reach {
            findings.extend(finding(catalog, &claims[first..position]));
            first = position;
        }
        reach = reach.max(range.end);
    }
    findings.extend(finding(catalog, &claims[first..]));
}

/// Most claims adjoin the one before, so this sorts far fewer than it takes to name the claimants.
fn are_apart(catalog: &Catalog) -> bool {
    let claims = structures(catalog).chain(data(catalog));
    let mut runs = adjoined(claims.map(|(range, _)| range)).collect_vec();
    runs.sort_unstable_by_key(|run| run.start);
    runs.is_sorted_by(|a, b| a.end <= b.start)
}

fn structures(catalog: &Catalog) -> impl Iterator<Item = Claim> {
    let used = catalog.extents.iter().map(|extent| {
        ByteRange::at(
            extent.range.start,
            if catalog.is_stray(extent.owner) { 0 } else { extent.used },
        )
    });
    used.zip((0..).map(Claimant::Structure)).filter(|(range, _)| !range.is_empty())
}

fn data(catalog: &Catalog) -> impl Iterator<Item = Claim> {
    let arrays = catalog.arrays.iter().zip(&catalog.origins).zip((0..).map(Claimant::Data));
    let arrays = arrays.filter(|((array, _), _)| array.provenance != Provenance::Stray);
    arrays.flat_map(|((array, origin), claimant)| {
        let blocks = array.stored_ranges();
        let is_compact = move |run| array.chunks().is_none() && origin.layout_at().covers(run);
        let runs = adjoined(blocks).filter(move |run| !run.is_empty() && !is_compact(*run));
        runs.map(move |run| (run, claimant))
    })
}

fn adjoined(ranges: impl Iterator<Item = ByteRange>) -> impl Iterator<Item = ByteRange> {
    ranges.coalesce(|a, b| if a.end == b.start { Ok(a.hull(b)) } else { Err((a, b)) })
}

/// The finding for claims that are chained together by overlaps, if there are several.
fn finding(catalog: &Catalog, claims: &[Claim]) -> Option<Finding> {
    let [(first, a), (second, b), ..] = *claims else { return None };
    let mut reach = first.end;
    let mut spots = Vec::new();
    for (range, _) in &claims[1..] {
        spots.push(ByteRange::new(range.start, range.end.min(reach)));
        reach = reach.max(range.end);
    }
    let shared = first.intersection(second)?;
    let mut message = match a == b {
        true => format!(
            "two chunks of {} share {shared}",
            describe(catalog, a).trim_start_matches("the data of ")
        ),
        false => format!("{} and {} share {shared}", describe(catalog, a), describe(catalog, b)),
    };
    if claims.len() > 2 {
        message += &format!("; {} there", text::counted(claims.len() - 2, "more overlap"));
    }
    let arrays = claims
        .iter()
        .filter_map(|(_, claimant)| array_of(catalog, *claimant))
        .unique()
        .collect_vec();
    // The wrong address is in one of these, unless it is in a chunk index.
    let contiguous = claims.iter().filter_map(|(_, claimant)| match claimant {
        Claimant::Data(id) if catalog.arrays[*id as usize].chunks().is_none() => Some(*id as usize),
        _ => None,
    });
    spots.extend(contiguous.map(|id| catalog.origins[id].layout_at()));
    spots.sort_unstable();
    let finding = Finding::new(&codes::OVERLAP, shared, message).at_spots(spots);
    Some(finding.hitting(arrays.into_iter().map(|id| &catalog.arrays[id].path)))
}

fn array_of(catalog: &Catalog, claimant: Claimant) -> Option<ArrayId> {
    match claimant {
        Claimant::Data(id) => Some(id as ArrayId),
        Claimant::Structure(position) => match catalog.extents[position as usize].owner {
            Owner::Object(id) => catalog.array_of(id),
            Owner::File | Owner::Heap => None,
        },
    }
}

fn describe(catalog: &Catalog, claimant: Claimant) -> String {
    match claimant {
        Claimant::Data(id) => format!("the data of {}", catalog.arrays[id as usize].path),
        Claimant::Structure(position) => {
            let extent = &catalog.extents[position as usize];
            format!("the {} of {}", extent.structure.name, owner_name(catalog, extent.owner))
        }
    }
}
