//! Finding rows in the previous checkpoint by their ids, after the ranks have been rebalanced.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use dumpview_formats::{Arrangement, ArrayId, Layout, RowKey};

use super::Predecessor;

/// So many rows stand for all those asked about.
const SAMPLES: u64 = 64;
/// Each search reads all ids of the predecessor, so one check makes no more than this.
const MOST_SEARCHES: usize = 16;

/// An array of ids, and rows of it.
type Question = (ArrayId, Range<u64>);

/// Remembers its searches, as the arrays of one set share their rows.
#[derive(Default)]
pub struct MovedRows {
    arrangement: OnceCell<Arrangement>,
    found: RefCell<HashMap<Question, Option<Vec<u64>>>>,
}

impl MovedRows {
    /// Where a sample of these rows of an array was; none if it has no ids, or most of them are new.
    pub fn find(
        &self,
        current: &Layout,
        previous: &Predecessor,
        id: ArrayId,
        rows: Range<u64>,
    ) -> Option<Vec<u64>> {
        let arrangement = self.arrangement.get_or_init(|| current.parsed.arrangement());
        let set = arrangement.row_sets.iter().find(|set| set.arrays.contains(&id))?;
        let ids = set.keys.iter().find_map(|(_, key)| match key {
            RowKey::Id(ids) if *ids != id && current.arrays[*ids].row_len() == 1 => Some(*ids),
            _ => None,
        })?;
        let mut found = self.found.borrow_mut();
        let may_search = found.len() < MOST_SEARCHES;
        if may_search && !found.contains_key(&(ids, rows.clone())) {
            found.insert((ids, rows.clone()), search(current, previous, ids, rows.clone()));
        }
        found.get(&(ids, rows))?.clone()
    }
}

fn search(
    current: &Layout,
    previous: &Predecessor,
    ids: ArrayId,
    rows: Range<u64>,
) -> Option<Vec<u64>> {
    let previous_ids = *previous.counterparts.get(&ids)?;
    let reader = current.reader();
    let stride = (rows.end - rows.start).div_ceil(SAMPLES).max(1);
    let sample =
        rows.step_by(stride as usize).filter_map(|row| reader.rows(ids, row..row + 1).complete());
    let mut wanted: Vec<u64> = sample.flat_map(|slab| slab.integers()).collect();
    wanted.sort_unstable();
    // Nearly all ids are told apart by their low bits, which is far quicker than a search.
    let mut may_be_wanted = vec![false; 1 << u16::BITS];
    wanted.iter().for_each(|&id| may_be_wanted[usize::from(id as u16)] = true);

    let stored = &previous.layout.arrays[previous_ids];
    if stored.row_len() != 1
        || !stored.is_complete_in(&previous.layout.source)
        || stored.unwritten_elements() > 0
    {
        return None;
    }
    let mut found = Vec::new();
    for (first, slab) in previous.layout.reader().all_batches(previous_ids) {
        let is_wanted =
            |id: u64| may_be_wanted[usize::from(id as u16)] && wanted.binary_search(&id).is_ok();
        found.extend(
            (first..).zip(slab.integers()).filter(|&(_, id)| is_wanted(id)).map(|(row, _)| row),
        );
        // Ids that repeat identify nothing.
        if found.len() > wanted.len() {
            return None;
        }
    }
    (2 * found.len() > wanted.len()).then_some(found)
}
