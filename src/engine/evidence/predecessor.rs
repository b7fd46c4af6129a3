//! The previous checkpoint, and which of its arrays correspond to this one's.

use std::cell::LazyCell;
use std::collections::HashMap;

use dumpview_formats::values::Slab;
use dumpview_formats::{ArrayId, BlockKind, IndexBox, Layout};
use itertools::Itertools;

use super::moved_rows::MovedRows;
use super::sampling::{is_dense, run_of};

pub struct Predecessor<'a> {
    pub layout: &'a Layout,
    /// From an array of this checkpoint to the predecessor's.
    pub counterparts: HashMap<ArrayId, ArrayId>,
    moved: MovedRows,
}

/// Gives the previous checkpoint, which may have to be opened for that.
pub trait Previous {
    fn open(&self) -> Option<&Predecessor<'_>>;
}

impl<'a, F: FnOnce() -> Option<Predecessor<'a>>> Previous for LazyCell<Option<Predecessor<'a>>, F> {
    fn open(&self) -> Option<&Predecessor<'_>> {
        (**self).as_ref()
    }
}

/// A path without its numbers: `/data/100/E` and `/data/200/E` are one array at two steps.
pub(crate) fn without_numbers(path: &str) -> String {
    path.replace(|character: char| character.is_ascii_digit(), "")
}

impl<'a> Predecessor<'a> {
    /// Pairs arrays by their paths, and those left over by their paths without numbers.
    pub fn new(layout: &'a Layout, current: &Layout) -> Self {
        let mut unpaired: HashMap<&str, ArrayId> =
            layout.arrays.iter().enumerate().map(|(id, array)| (array.path.as_str(), id)).collect();
        let (mut counterparts, mut renamed) = (HashMap::new(), Vec::new());
        for (id, array) in current.arrays.iter().enumerate() {
            match unpaired.remove(array.path.as_str()) {
                Some(previous) => counterparts.extend([(id, previous)]),
                None => renamed.push(id),
            }
        }
        let unpaired = unpaired.into_values().sorted_unstable().rev();
        let mut by_stem =
            unpaired.into_group_map_by(|&id| without_numbers(&layout.arrays[id].path));
        for id in renamed {
            let previous =
                by_stem.get_mut(&without_numbers(&current.arrays[id].path)).and_then(Vec::pop);
            counterparts.extend(previous.map(|previous| (id, previous)));
        }
        Predecessor { layout, counterparts, moved: MovedRows::default() }
    }

    /// The counterpart of an array, if its rows are of the same shape.
    fn alike(&self, current: &Layout, id: ArrayId) -> Option<ArrayId> {
        let previous_id = *self.counterparts.get(&id)?;
        let (shape, before) = (&current.arrays[id].shape, &self.layout.arrays[previous_id].shape);
        (!shape.is_empty() && shape.get(1..) == before.get(1..)).then_some(previous_id)
    }

    /// Up to so many values of an array from an index on, whatever became of its rows.
    pub(super) fn values_at(&self, id: ArrayId, index: &[u64], most: u64) -> Option<Vec<Slab>> {
        let previous_id = *self.counterparts.get(&id)?;
        let whole = IndexBox::whole(&self.layout.arrays[previous_id].shape);
        let is_there = whole.start.len() == index.len() && whole.contains(index);
        let first = is_there.then(|| whole.position_of(index))?;
        run_of(&self.layout.reader(), previous_id, first, most).map(Slab::complete).collect()
    }

    /// Whether what a box now holds was data throughout. If rows have come and gone, they are found
    /// by their ids; without ids, all of the same patch or array has to be data.
    pub(super) fn had_data(
        &self,
        current: &Layout,
        id: ArrayId,
        region: &IndexBox,
    ) -> Option<bool> {
        let previous_id = self.alike(current, id)?;
        let (array, previous) = (&current.arrays[id], &self.layout.arrays[previous_id]);
        let reader = self.layout.reader();
        let rows = region.along(0);
        let identity =
            |layout: &Layout, id, row| layout.parsed.row_identity(&layout.reader(), id, row);
        let same_row =
            |row: u64| identity(current, id, row) == identity(self.layout, previous_id, row);
        if array.shape == previous.shape
            && [rows.start, rows.end - 1].into_iter().all(same_row)
            && (array.partition().is_none() || !identity(current, id, rows.start).is_empty())
        {
            return Some(is_dense(&reader, previous_id, region));
        }
        if let Some(before) = self.moved.find(current, self, id, rows) {
            let has_data =
                |&row: &u64| is_dense(&reader, previous_id, &region.with(0, row..row + 1));
            return Some(before.iter().all(has_data));
        }
        let rows = match previous.partition().filter(|_| array.partition().is_some()) {
            // Rows move between ranks at will, but a patch stays where it is.
            Some(partition) if partition.kind == BlockKind::Patch => {
                let patch = array.block(array.block_holding(&region.start)?).id;
                let part = partition.blocks.iter().find(|part| part.id == patch)?;
                part.first_row..part.first_row + part.rows
            }
            Some(partition) if partition.kind == BlockKind::Rank => return None,
            _ => 0..previous.rows(),
        };
        (!rows.is_empty()).then(|| is_dense(&reader, previous_id, &region.with(0, rows)))
    }
}
