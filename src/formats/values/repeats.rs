//! Finding repeated ids in bounded memory.

use super::{Reader, Stats};
use crate::{ArrayId, Code, Finding, Layout, Value, unravel};

/// The memory that one pass may use: a bit per possible id, or 16 bytes per id if they are sparse.
const PASS_BYTES: u64 = 32 << 20;
/// With many ids a pass may use this much for each, which keeps the passes to 8 up to the cap.
const PASS_BYTES_PER_ID: u64 = 2;
const MAX_PASS_BYTES: u64 = 512 << 20;

/// Ids that occur more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Repeats {
    /// How many elements repeat an earlier one.
    count: u64,
    /// The position of the first that does, counted through all columns.
    position: u64,
    /// Its id.
    id: u64,
}

/// Looks for repeats among the readable elements of columns of integers, reading them once for
/// each share of the bookkeeping. `seen` is what a scan found there, and `lead` words their number.
pub fn repeated_ids(
    code: &'static Code,
    layout: &Layout,
    columns: &[ArrayId],
    seen: &Stats,
    lead: impl FnOnce(u64) -> String,
) -> Option<Finding> {
    let (Value::Int(min), Value::Int(max)) = seen.extremes()? else { return None };
    let wanted = seen.count.saturating_mul(PASS_BYTES_PER_ID.into());
    let pass_bytes = wanted.clamp(PASS_BYTES.into(), MAX_PASS_BYTES.into()) as u64;
    let repeats = find_within(&layout.reader(), columns, (min, max), pass_bytes)?;
    let mut position = repeats.position;
    let id = *columns.iter().find(|&&id| {
        let beyond = position.checked_sub(layout.arrays[id].elements() as u64);
        position = beyond.unwrap_or(position);
        beyond.is_none()
    })?;
    let array = &layout.arrays[id];
    let block = array.block(array.block_holding(&unravel(position, &array.shape))?);
    let element = position - block.region.start.first()?;
    let value = if min < 0 { Value::from(repeats.id as i64) } else { repeats.id.into() };
    let place = layout.describe_element(id, &block, element);
    let within = if columns.len() > 1 { array.path.as_str() } else { "" };
    let message = format!("{}; the first is {value} at {within}{place}", lead(repeats.count));
    Some(
        Finding::new(code, block.bytes_of(element, array.element.size()), message)
            .hitting([&array.path]),
    )
}

fn find_within(
    reader: &Reader,
    columns: &[ArrayId],
    (min, max): (i128, i128),
    pass_bytes: u64,
) -> Option<Repeats> {
    let each_run = |visit: &mut dyn FnMut(u64, &[u64])| {
        let mut first = 0;
        for (_, slab) in columns.iter().flat_map(|&column| reader.all_batches(column)) {
            let ids = slab.integers();
            for run in slab.present() {
                visit(first + run.start as u64, &ids[run]);
            }
            first += slab.elements().len() as u64;
        }
    };
    let mut found: Option<Repeats> = None;
    let mut note = |position: u64, id: u64| {
        let repeats = found.get_or_insert(Repeats { count: 0, position, id });
        repeats.count += 1;
        if position < repeats.position {
            (repeats.position, repeats.id) = (position, id);
        }
    };

    let span = max.abs_diff(min) + 1;
    let ids: u128 = columns.iter().map(|&column| reader.arrays[column].elements()).sum();
    if span <= ids.saturating_mul(128) {
        let pass_bits = (span.min(8 * u128::from(pass_bytes)) as u64).next_multiple_of(64);
        for pass in 0..span.div_ceil(pass_bits.into()) as u64 {
            let lowest = (min as u64).wrapping_add(pass * pass_bits);
            let mut seen = vec![0u64; (pass_bits / 64) as usize];
            each_run(&mut |first, mut ids| {
                let end = first + ids.len() as u64;
                while let Some(at) = mark_until_repeat(&mut seen, lowest, ids) {
                    note(end - (ids.len() - at) as u64, ids[at]);
                    ids = &ids[at + 1..];
                }
            });
        }
    } else {
        let passes = (16 * ids).div_ceil(pass_bytes.into()).max(1) as u64;
        for pass in 0..passes {
            let mut share = Vec::new();
            let mut drop_repeats = |share: &mut Vec<(u64, u64)>| {
                share.sort_unstable();
                share.dedup_by(|later, earlier| {
                    let repeated = later.0 == earlier.0;
                    if repeated {
                        note(later.1, later.0);
                    }
                    repeated
                });
            };
            let is_in_pass = |id: u64| {
                let scattered = id.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                (u128::from(scattered) * u128::from(passes)) >> 64 == pass.into()
            };
            each_run(&mut |first, ids| {
                for (position, &id) in (first..).zip(ids).filter(|(_, id)| is_in_pass(**id)) {
                    // A hole makes many equal ids, which would all land in one pass.
                    if share.len() == share.capacity() && share.len() as u64 >= pass_bytes / 16 {
                        drop_repeats(&mut share);
                        share.reserve_exact(share.len() / 4);
                    }
                    share.push((id, position));
                }
            });
            drop_repeats(&mut share);
        }
    }
    found
}

/// Sets the bit of each id that `seen` covers, from `lowest` on, and stops at one that was set.
/// The loop is kept this bare so that many cache misses are in flight at once.
fn mark_until_repeat(seen: &mut [u64], lowest: u64, ids: &[u64]) -> Option<usize> {
    for (at, id) in ids.iter().enumerate() {
        let bit = id.wrapping_sub(lowest);
        let Some(word) = seen.get_mut((bit / 64) as usize) else { continue };
        let mask = 1 << (bit % 64);
        if *word & mask != 0 {
            return Some(at);
        }
        *word |= mask;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, Number, Source, Storage};

    fn repeats_of(ids: &[u64], pass_bytes: u64) -> Option<Repeats> {
        let source = Source::in_memory("ids", ids.iter().flat_map(|id| id.to_le_bytes()).collect());
        let storage = Storage::Contiguous { offset: 0, partition: None };
        let shape = [ids.len() as u64][..].into();
        let arrays = [Array::new("/id".into(), Number::unsigned(8).into(), shape, storage)];
        let bounds = (i128::from(*ids.iter().min()?), i128::from(*ids.iter().max()?));
        find_within(&Reader::new(&source, &arrays), &[0], bounds, pass_bytes)
    }

    #[test]
    fn dense_and_sparse_ids_give_the_same_answer_in_one_pass_or_many() {
        for (stride, pass_bytes) in
            [(1, PASS_BYTES), (1, 16), (1 << 50, PASS_BYTES), (1 << 50, 256)]
        {
            let mut ids: Vec<u64> = (0..500).map(|i| 3 + i * stride).collect();
            assert_eq!(repeats_of(&ids, pass_bytes), None);
            (ids[300], ids[400], ids[499]) = (ids[299], ids[0], ids[0]);
            let expected = Repeats { count: 3, position: 300, id: ids[299] };
            assert_eq!(repeats_of(&ids, pass_bytes), Some(expected));
        }
    }
}
