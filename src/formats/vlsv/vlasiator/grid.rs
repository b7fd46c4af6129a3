//! Where a CellID lies.

use serde::{Deserialize, Serialize};

/// The refinable grid `SpatialGrid`. Ids start at 1 and run through each level in turn, x fastest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The cells along each axis at level 0.
    pub cells: [u64; 3],
    pub max_level: u32,
    /// The corners of the box, in metres.
    pub lower: [f64; 3],
    pub upper: [f64; 3],
}

/// A cell by its refinement level and its index among the cells of that level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub level: u32,
    pub index: [u64; 3],
}

impl Grid {
    /// The grid, if it has cells and their ids fit 64 bits.
    pub fn new(cells: [u64; 3], max_level: u64, lower: [f64; 3], upper: [f64; 3]) -> Option<Self> {
        let max_level = u32::try_from(max_level).ok()?;
        let beyond = 8u64.checked_pow(max_level.checked_add(1)?)?;
        let ids = cells.iter().try_fold(beyond, |ids, &cells| ids.checked_mul(cells))?;
        (ids > 0).then_some(Grid { cells, max_level, lower, upper })
    }

    /// The cells along each axis at a level up to the finest.
    pub fn cells_at(&self, level: u32) -> [u64; 3] {
        self.cells.map(|cells| cells << level)
    }

    /// The first id of a level, up to the one after the finest.
    pub fn first_id(&self, level: u32) -> u64 {
        1 + self.cells.iter().product::<u64>() * (8u64.pow(level) / 7)
    }

    /// One past the greatest valid id.
    pub fn id_limit(&self) -> u64 {
        self.first_id(self.max_level + 1)
    }

    pub fn cell(&self, id: u64) -> Option<Cell> {
        let level = (0..=self.max_level).find(|&level| id < self.first_id(level + 1))?;
        let position = id.checked_sub(self.first_id(level))?;
        Some(Cell { level, index: index_of(position, self.cells_at(level)) })
    }

    pub fn id(&self, cell: Cell) -> u64 {
        self.first_id(cell.level) + position_of(cell.index, self.cells_at(cell.level))
    }

    /// The size of the cells of a level, in metres.
    pub fn widths(&self, level: u32) -> [f64; 3] {
        let cells = self.cells_at(level);
        std::array::from_fn(|axis| (self.upper[axis] - self.lower[axis]) / cells[axis] as f64)
    }

    pub fn centre(&self, cell: Cell) -> [f64; 3] {
        let widths = self.widths(cell.level);
        std::array::from_fn(|axis| {
            self.lower[axis] + (cell.index[axis] as f64 + 0.5) * widths[axis]
        })
    }
}

impl Cell {
    /// The cell one level coarser that holds this one.
    pub fn parent(self) -> Option<Cell> {
        Some(Cell { level: self.level.checked_sub(1)?, index: self.index.map(|at| at / 2) })
    }
}

/// The index at a position in a box that has cells, x fastest.
pub fn index_of(position: u64, [nx, ny, _]: [u64; 3]) -> [u64; 3] {
    [position % nx, position / nx % ny, position / nx / ny]
}

/// The position of an index in a box, x fastest.
pub fn position_of([x, y, z]: [u64; 3], [nx, ny, _]: [u64; 3]) -> u64 {
    x + nx * (y + ny * z)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_run_through_the_levels_with_x_fastest() {
        let grid = Grid::new([8, 4, 4], 2, [-8.0, 0.0, 0.0], [8.0, 4.0, 4.0]).unwrap();
        assert_eq!([0, 1, 2, 3].map(|level| grid.first_id(level)), [1, 129, 1153, 9345]);
        let cell = grid.cell(129 + 3 + 16 * (2 + 8 * 5)).unwrap();
        assert_eq!(cell, Cell { level: 1, index: [3, 2, 5] });
        assert_eq!(grid.centre(cell), [-4.5, 1.25, 2.75]);
        assert_eq!(grid.id(cell.parent().unwrap()), 1 + 1 + 8 * (1 + 4 * 2));
        assert_eq!((grid.cell(0), grid.cell(9345)), (None, None));
        assert_eq!(Grid::new([1 << 30, 1 << 30, 1], 1, [0.0; 3], [1.0; 3]), None);
    }
}
