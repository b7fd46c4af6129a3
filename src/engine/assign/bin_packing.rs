//! Bin packing: chunks are cut to at most the ideal share of elements, and the readers, visited
//! twice, each time take the largest pieces that add up to no more than that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{AssignError, Share, Team};

/// Pieces by falling volume, and then in the order that they were cut.
type Pieces = BTreeMap<(Reverse<u64>, usize), Share>;

pub fn divide(chunks: &[usize], team: &mut Team, axis: usize) -> Result<(), AssignError> {
    let volumes = chunks.iter().map(|&chunk| u128::from(team.table.chunks[chunk].region.volume()));
    let ideal = u64::try_from(volumes.sum::<u128>() / team.size() as u128).unwrap_or(u64::MAX);
    let mut pieces = cut(chunks, team, axis, ideal)?;
    for visit in 0.. {
        let Some(&(Reverse(largest), _)) = pieces.keys().next() else { break };
        // Two rounds place every element, unless volumes are too large to be counted.
        if visit >= 2 * team.size() && largest == 0 {
            break;
        }
        let mut budget = ideal.max(largest);
        while let Some((volume, piece)) = take_largest(&mut pieces, budget) {
            team.give(visit % team.size(), piece.chunk, piece.region)?;
            if volume >= ideal {
                break;
            }
            budget -= volume;
        }
    }
    Ok(())
}

fn take_largest(pieces: &mut Pieces, at_most: u64) -> Option<(u64, Share)> {
    let ((Reverse(volume), _), piece) =
        pieces.extract_if((Reverse(at_most), 0).., |_, _| true).next()?;
    Some((volume, piece))
}

fn cut(chunks: &[usize], team: &Team, axis: usize, ideal: u64) -> Result<Pieces, AssignError> {
    let mut pieces = Vec::new();
    for &chunk in chunks {
        let whole = &team.table.chunks[chunk].region;
        let Some(thickness) = ideal.checked_div(whole.with(axis, 0..1).volume()) else { continue };
        let (thickness, indices) = (thickness.max(1), whole.along(axis));
        let count = (indices.end - indices.start).div_ceil(thickness).max(1);
        if count > (*team.allowance - pieces.len()) as u64 {
            return Err(AssignError::TooManyCuts);
        }
        for start in (0..count).map(|piece| indices.start + piece * thickness) {
            let region = whole.with(axis, start..start.saturating_add(thickness).min(indices.end));
            pieces.push(((Reverse(region.volume()), pieces.len()), Share { chunk, region }));
        }
    }
    Ok(pieces.into_iter().collect())
}
