//! Finding the element that the user wants to go to: by its id, or as the peak of some rows.

use std::ops::Range;

use dumpview_formats::{ArrayId, Dims, IndexBox, Layout, RowKey, RowSet};
use itertools::Itertools;

use crate::work::Control;

/// What came of looking for an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Identified {
    /// It is in a row.
    At {
        /// What the file calls its ids: `CellID`.
        key: String,
        /// The array that the search began in if it has that row, and else one that has.
        array: ArrayId,
        /// The row.
        row: u64,
    },
    /// No row that can be read has it.
    Absent {
        /// What the file calls its ids.
        key: String,
        /// How many of them could not be read.
        missing: u64,
    },
    /// The file has no ids.
    Unknown,
}

/// Looks among the rows of an array, and then among the other particles and cells of its iteration.
pub fn row_with_id(
    layout: &Layout,
    from: ArrayId,
    id: u64,
    control: &Control,
) -> Option<Identified> {
    let iterations = layout.iterations();
    let prefix = iterations.holding(from).map_or("", |at| &iterations.list[at].prefix);
    let keyed = |set: &RowSet| {
        set.keys.iter().find_map(|(key, kind)| match *kind {
            RowKey::Id(ids)
                if layout.arrays[ids].row_len() == 1
                    && layout.arrays[ids].path.starts_with(prefix) =>
            {
                Some((key.clone(), ids))
            }
            _ => None,
        })
    };
    let sets = layout.parsed.arrangement().row_sets;
    let sets = sets.iter().sorted_by_key(|set| !set.arrays.contains(&from));
    let sets = sets.filter_map(|set| Some((set, keyed(set)?))).collect_vec();
    sets.iter().for_each(|(_, (_, ids))| control.expect(layout.arrays[*ids].rows()));
    let (reader, mut missing) = (layout.reader(), 0u64);
    for (set, (key, ids)) in &sets {
        for (first, slab) in reader.all_batches(*ids) {
            control.proceed().ok()?;
            let values = slab.integers();
            control.advance(values.len() as u64);
            missing += slab.missing.iter().map(|run| run.len() as u64).sum::<u64>();
            if let Some(at) =
                values.iter().positions(|&other| other == id).find(|&at| !slab.is_missing(at))
            {
                let is_float = |&array: &ArrayId| {
                    layout.arrays[array].element.number().is_some_and(|n| n.is_float())
                };
                let mut arrays = set.arrays.iter().copied();
                let array = if set.arrays.contains(&from) {
                    from
                } else {
                    arrays.find(is_float).unwrap_or(*ids)
                };
                return Some(Identified::At { key: key.clone(), array, row: first + at as u64 });
            }
        }
    }
    Some(sets.first().map_or(Identified::Unknown, |(_, (key, _))| Identified::Absent {
        key: key.clone(),
        missing,
    }))
}

/// The index of the greatest value in some rows, or of their first element if they have none.
pub fn peak_of(layout: &Layout, id: ArrayId, rows: Range<u64>, control: &Control) -> Option<Dims> {
    let region = IndexBox::whole(&layout.arrays[id].shape).with(0, rows);
    let mut peak = (0, f64::NEG_INFINITY);
    for (first, slab) in layout.reader().batches(id, region.clone()) {
        control.proceed().ok()?;
        let values = (first..).zip(slab.floats());
        peak = values.fold(peak, |peak, other| if other.1 > peak.1 { other } else { peak });
    }
    Some(region.index_at(peak.0))
}
