//! Where particles lie and what they are known by, for any code that has arrays of them.

use std::ops::Range;

use itertools::Itertools;

use super::OnDemand;
use crate::values::Reader;
use crate::{
    Arrangement, Array, ArrayId, Bounds, Cell, Content, Partition, Point, RowBlock, RowKey, RowSet,
    Space, Spread, Subdomain, Value,
};

/// The most cells that are read.
pub const MAX_CELLS: u64 = 1 << 21;

pub struct Particles(pub Vec<ParticleSet>);

/// Arrays with a row for each of the same particles, which the code has sorted by place.
pub struct ParticleSet {
    pub arrays: Vec<ArrayId>,
    /// The arrays whose columns, taken in turn, are the coordinates.
    pub positions: Vec<ArrayId>,
    /// A column of integers.
    pub ids: Option<ArrayId>,
    pub cells: Option<Cells>,
}

/// Boxes of one size that each hold consecutive particles.
pub struct Cells {
    /// The rows of each that has any.
    pub rows: Partition,
    /// The array with the middle of each cell.
    pub centres: ArrayId,
    pub size: Point,
}

impl Particles {
    fn set_of(&self, array: ArrayId) -> Option<&ParticleSet> {
        self.0.iter().find(|set| set.arrays.contains(&array))
    }
}

impl ParticleSet {
    fn by_id(&self, arrays: &[Array]) -> Option<RowSet> {
        let ids = self.ids?;
        let rows = arrays[ids].shape.first()?;
        // An array that several sets link to follows the order of the group that it is listed in.
        let (group, name) = arrays[ids].path.rsplit_once('/')?;
        let is_own = |&id: &ArrayId| {
            arrays[id].shape.first() == Some(rows)
                && arrays[id].path.strip_prefix(group).is_some_and(|rest| rest.starts_with('/'))
        };
        Some(RowSet {
            name: group.into(),
            row_noun: "particle".into(),
            arrays: self.arrays.iter().copied().filter(is_own).unique().collect(),
            keys: vec![(name.into(), RowKey::Id(ids))],
        })
    }
}

impl OnDemand for Particles {
    fn space(&self, reader: &Reader, array: ArrayId) -> Option<Space> {
        let set = self.set_of(array)?;
        let rows = *reader.arrays[array].shape.first()?;
        let positions = set.positions.clone();
        let fits = |&id: &ArrayId| reader.arrays[id].rows() == rows && has_coordinates(reader, id);
        if positions.is_empty() || !positions.iter().all(fits) {
            return None;
        }
        let subdomains = set.cells.as_ref().and_then(|cells| cells.subdomains(reader));
        let subdomains = subdomains.unwrap_or_default();
        let around_cells = subdomains.iter().map(|region| region.cell.bounds).reduce(Bounds::hull);
        Some(Space {
            bounds: around_cells
                .or_else(|| Bounds::around_rows(rows, |rows| place(&positions, reader, rows)))?,
            axes: Space::XYZ,
            unit: String::new(),
            subdomains,
            markers: Vec::new(),
            spread: Spread::Points { positions: positions.clone(), is_ordered: true },
            place: Box::new(move |reader, rows| place(&positions, reader, rows)),
        })
    }

    fn arrangement(&self, arrays: &[Array]) -> Arrangement {
        let row_sets = self.0.iter().filter_map(|set| set.by_id(arrays));
        let row_sets = row_sets.unique_by(|set| set.name.clone());
        Arrangement { row_sets: row_sets.collect(), ..Arrangement::default() }
    }

    fn cells(&self, array: ArrayId) -> Option<&Partition> {
        Some(&self.set_of(array)?.cells.as_ref()?.rows)
    }

    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        let Some(set) = self.set_of(array) else { return Vec::new() };
        let id = set.ids.filter(|&ids| ids != array).and_then(|ids| {
            let slab = reader.rows(ids, row..row.saturating_add(1)).complete()?;
            Some(("id".into(), slab.element.number()?.value(slab.elements().next()?)))
        });
        let cell = set.cells.as_ref().and_then(|cells| {
            let position = cells.rows.blocks_holding(row..row.saturating_add(1)).next()?;
            Some(("in cell".into(), cells.rows.blocks[position].id.into()))
        });
        id.into_iter().chain(cell).collect()
    }
}

impl Cells {
    fn subdomains(&self, reader: &Reader) -> Option<Vec<Subdomain>> {
        let count = reader.arrays[self.centres].rows();
        if count > MAX_CELLS || !has_coordinates(reader, self.centres) {
            return None;
        }
        let centres = place(&[self.centres], reader, 0..count);
        let subdomain = |&RowBlock { id, first_row, rows, .. }: &RowBlock| {
            let centre = (*centres.get(id as usize)?)?.bounds.low;
            let low = std::array::from_fn(|axis| centre[axis] - self.size[axis] / 2.0);
            let bounds = Some(Bounds::sized(low, self.size)).filter(Bounds::is_sound)?;
            Some(Subdomain {
                cell: Cell::unrefined(bounds),
                content: Content::Cell(id, first_row..first_row + rows),
            })
        };
        self.rows.blocks.iter().map(subdomain).collect()
    }
}

fn has_coordinates(reader: &Reader, id: ArrayId) -> bool {
    reader.arrays[id].element.number().is_some() && (1..=3).contains(&reader.arrays[id].row_len())
}

fn place(positions: &[ArrayId], reader: &Reader, rows: Range<u64>) -> Vec<Option<Cell>> {
    let mut points: Vec<Point> = rows.clone().map(|_| [0.0; 3]).collect();
    let mut first_axis = 0;
    for &id in positions {
        let width = reader.arrays[id].row_len() as usize;
        let slab = reader.rows(id, rows.clone());
        let values = slab.floats();
        for (row, point) in points.iter_mut().enumerate() {
            for (at, coordinate) in
                (row * width..).zip(point.iter_mut().skip(first_axis).take(width))
            {
                *coordinate = *values.get(at).filter(|_| !slab.is_missing(at)).unwrap_or(&f64::NAN);
            }
        }
        first_axis += width;
    }
    let cell = |at| Some(Bounds::at(at)).filter(Bounds::is_sound).map(Cell::unrefined);
    points.into_iter().map(cell).collect()
}
