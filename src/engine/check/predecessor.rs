//! The previous checkpoint, and which of its arrays correspond to this one's.

use std::collections::HashMap;

use dumpview_formats::{ArrayId, Block, BlockKind, IndexBox, Layout};
use itertools::Itertools;

pub struct Predecessor<'a> {
    pub layout: &'a Layout,
    /// From an array of this checkpoint to the predecessor's.
    pub counterparts: HashMap<ArrayId, ArrayId>,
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
        Predecessor { layout, counterparts }
    }

    /// Where the predecessor keeps what a box of this block holds. If rows have come and gone,
    /// that is anywhere in the same part, or in the array.
    pub fn same_place(
        &self,
        current: &Layout,
        id: ArrayId,
        block: &Block,
        mut region: IndexBox,
    ) -> Option<(ArrayId, IndexBox)> {
        let previous_id = *self.counterparts.get(&id)?;
        let (array, previous) = (&current.arrays[id], &self.layout.arrays[previous_id]);
        if array.shape.is_empty() || array.shape.get(1..) != previous.shape.get(1..) {
            return None;
        }
        let IndexBox { start, extent } = &mut region;
        let identity =
            |layout: &Layout, id, row| layout.parsed.row_identity(&layout.reader(), id, row);
        let same_row =
            |row: u64| identity(current, id, row) == identity(self.layout, previous_id, row);
        if array.shape != previous.shape
            || ![start[0], start[0] + extent[0] - 1].into_iter().all(same_row)
            || array.partition().is_some() && identity(current, id, start[0]).is_empty()
        {
            (start[0], extent[0]) =
                match previous.partition().filter(|_| array.partition().is_some()) {
                    // Rows move between ranks at will, but a patch stays where it is.
                    Some(partition) if partition.kind == BlockKind::Patch => partition
                        .blocks
                        .iter()
                        .find(|part| part.id == block.id)
                        .map(|part| (part.first_row, part.rows))?,
                    Some(_) => return None,
                    None => (0, previous.rows()),
                };
        }
        Some((previous_id, region))
    }
}
