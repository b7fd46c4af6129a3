//! What identifies the rows of arrays, whichever ranks wrote them and in whatever order.

use crate::ArrayId;

/// How the content of a file was laid out by the run that wrote it.
#[derive(Clone, Debug, Default)]
pub struct Arrangement {
    /// The arrays whose rows are in no fixed order. An array is in at most one set.
    pub row_sets: Vec<RowSet>,
    /// The arrays that only record how the work was divided among ranks.
    pub bookkeeping: Vec<ArrayId>,
    /// The paths of groups of which that is true, with all their arrays and metadata.
    pub bookkeeping_groups: Vec<String>,
    /// The paths that arrays have where another format holds the same content, if those differ.
    pub portable_paths: Vec<(ArrayId, String)>,
}

/// Arrays with a row for each of the same things, in the same order.
#[derive(Clone, Debug)]
pub struct RowSet {
    /// What finds the same set in another file; unique within this one.
    pub name: String,
    /// What a row is called: `particle`, `cell`.
    pub row_noun: String,
    /// The arrays, which all have the same number of rows.
    pub arrays: Vec<ArrayId>,
    /// The ways to recognise a row, best first, each with its name: `part_id`, `CellID`.
    pub keys: Vec<(String, RowKey)>,
}

/// A way to recognise a row in another file.
#[derive(Clone, Debug)]
pub enum RowKey {
    /// By its integers in this array.
    Id(ArrayId),
    /// By its values in this array, such as a position. As they may change, they serve only
    /// between files that have exactly the same ones.
    Unchanged(ArrayId),
    /// By its owner, and its id among that owner's rows.
    Owned {
        /// The id of each owner.
        owners: ArrayId,
        /// How many consecutive rows each owner has.
        counts: ArrayId,
        /// The id of each row.
        ids: ArrayId,
    },
    /// By its cell in a grid.
    Cell(BoxedGrid),
    /// For want of better, by its block and its place there. Each block has a digest of what
    /// identifies it, and its number of rows.
    PlaceInBlock(Vec<(u64, u64)>),
}

/// A grid that is stored box after box, with x fastest and z slowest within each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoxedGrid {
    /// The cells along x, y and z.
    pub cells: [u64; 3],
    /// The first cell and the extent of each box. They cover the grid once.
    pub boxes: Vec<([u64; 3], [u64; 3])>,
}

/// A grid with cells of several sizes, seen at its finest level.
pub struct RefinedGrid {
    /// The finest cells along x, y and z.
    pub cells: [u64; 3],
    /// The row of the cell that covers one of those.
    pub row_at: Box<dyn Fn([u64; 3]) -> Option<u64>>,
}

impl Arrangement {
    /// The grid whose cells are the rows of an array, if there is one.
    pub fn grid_of(&self, array: ArrayId) -> Option<&BoxedGrid> {
        let set = self.row_sets.iter().find(|set| set.arrays.contains(&array))?;
        set.keys.iter().find_map(|(_, key)| match key {
            RowKey::Cell(grid) => Some(grid),
            _ => None,
        })
    }
}
