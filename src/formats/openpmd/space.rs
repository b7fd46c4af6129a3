//! Where the particles and the particle patches of an openPMD species lie, in metres.

use std::ops::Range;

use super::{Component, Data, Patch, Series, Species};
use crate::values::Reader;
use crate::{ArrayId, Bounds, Cell, Content, Point, Space, Spread, Subdomain};

const AXES: [&str; 3] = ["x", "y", "z"];

/// For each axis, the components whose sum is the position.
type Terms = [Vec<Component>; 3];

impl Series {
    pub(crate) fn space_of(&self, reader: &Reader, array: ArrayId) -> Option<Space> {
        let species = self.species_of(array)?;
        let terms: Terms = AXES.map(|axis| {
            let records =
                ["position", "positionOffset"].into_iter().filter_map(|n| species.record(n));
            records.filter_map(|record| record.component(axis)).cloned().collect()
        });
        let positions: Vec<_> = terms.iter().flatten().filter_map(Component::array).collect();
        if positions.is_empty()
            || positions.iter().chain([&array]).any(|&id| reader.arrays[id].shape.len() != 1)
        {
            return None;
        }
        let subdomains = subdomains(species, reader).unwrap_or_default();
        let around_patches =
            subdomains.iter().map(|region| region.cell.bounds).reduce(Bounds::hull);
        let bounds = around_patches.or_else(|| {
            Bounds::around_rows(reader.arrays[array].rows(), |rows| place(&terms, reader, rows))
        })?;
        let place = Box::new(move |reader: &Reader, rows| place(&terms, reader, rows));
        Some(Space {
            bounds,
            axes: AXES,
            unit: "m".into(),
            subdomains,
            markers: Vec::new(),
            spread: Spread::Points { positions, is_ordered: false },
            place,
        })
    }
}

fn subdomains(species: &Species, reader: &Reader) -> Option<Vec<Subdomain>> {
    let table = species.patches.as_ref()?;
    let region = |Patch { rows, bounds }: Patch| {
        let along = AXES.map(|name| bounds.get(table.axes.iter().position(|axis| axis == name)?));
        let corner = |end: fn(&Range<f64>) -> f64| along.map(|span| span.map_or(0.0, end));
        let placed = Bounds { low: corner(|span| span.start), high: corner(|span| span.end) };
        let has_size = placed.is_sound() && placed.low != placed.high;
        has_size
            .then_some(Subdomain { cell: Cell::unrefined(placed), content: Content::Rows(rows) })
    };
    table.read(reader)?.into_iter().map(region).collect()
}

fn place(terms: &Terms, reader: &Reader, rows: Range<u64>) -> Vec<Option<Cell>> {
    let mut points: Vec<Point> = rows.clone().map(|_| [0.0; 3]).collect();
    for (axis, term) in (0..3).flat_map(|axis| terms[axis].iter().map(move |term| (axis, term))) {
        let values = match &term.data {
            Data::Constant(value) => vec![value.as_f64().unwrap_or(f64::NAN); points.len()],
            Data::Array(id) => {
                let slab = reader.rows(*id, rows.clone());
                let read = |(at, value)| if slab.is_missing(at) { f64::NAN } else { value };
                slab.floats().into_iter().enumerate().map(read).collect()
            }
        };
        for (at, point) in points.iter_mut().enumerate() {
            point[axis] += values.get(at).unwrap_or(&f64::NAN) * term.unit_si;
        }
    }
    points
        .into_iter()
        .map(|at| Some(Bounds::at(at)).filter(Bounds::is_sound).map(Cell::unrefined))
        .collect()
}
