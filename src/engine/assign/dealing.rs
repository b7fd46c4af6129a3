//! The methods that go by position and ignore size.

use itertools::Itertools;

use super::{AssignError, Team};

/// Who gets item `position` of `count`, among `readers`.
type Rule = fn(position: u64, count: u64, readers: usize) -> usize;

pub fn in_turn(position: u64, _count: u64, readers: usize) -> usize {
    (position % readers as u64) as usize
}

/// Consecutive items go together: 10 over 4 readers are 3, 2, 3, 2.
pub fn in_blocks(position: u64, count: u64, readers: usize) -> usize {
    (u128::from(position) * readers as u128 / u128::from(count)) as usize
}

/// The first of `count` items that goes to this reader or a later one, when consecutive items go
/// together.
pub fn block_start(reader: usize, count: u64, readers: usize) -> u64 {
    (u128::from(count) * reader as u128).div_ceil(readers as u128) as u64
}

pub fn by_chunk(chunks: &[usize], team: &mut Team, rule: Rule) -> Result<(), AssignError> {
    (0..).zip(chunks).try_for_each(|(position, &chunk)| {
        team.give_whole(rule(position, chunks.len() as u64, team.size()), chunk)
    })
}

/// Deals out the distinct writers; each chunk follows its own.
pub fn by_source(chunks: &[usize], team: &mut Team, rule: Rule) -> Result<(), AssignError> {
    let table = team.table;
    let source_of = |chunk: &usize| table.chunks[*chunk].source;
    let sorted = chunks.iter().copied().sorted_by_key(source_of).collect_vec();
    let sources = || sorted.chunk_by(|a, b| source_of(a) == source_of(b));
    let count = sources().count() as u64;
    for (position, own) in (0..).zip(sources()) {
        let reader = rule(position, count, team.size());
        own.iter().try_for_each(|&chunk| team.give_whole(reader, chunk))?;
    }
    Ok(())
}

/// Deals out the array's indices along an axis in blocks, and cuts the chunks to match.
pub fn by_slice(chunks: &[usize], team: &mut Team, axis: usize) -> Result<(), AssignError> {
    let table = team.table;
    for &chunk in chunks {
        let shape = &table.shapes[table.chunks[chunk].array];
        let region = table.chunks[chunk].region.clone().within(shape);
        if region.volume() == 0 {
            continue;
        }
        let (count, mut left) = (shape.get(axis).copied().unwrap_or(1), region.along(axis));
        while !left.is_empty() {
            let reader = in_blocks(left.start, count, team.size());
            let end = block_start(reader + 1, count, team.size()).min(left.end);
            team.give(reader, chunk, region.with(axis, left.start..end))?;
            left.start = end;
        }
    }
    Ok(())
}
