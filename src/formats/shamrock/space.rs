//! Where patches, sinks, particles and AMR blocks lie.

use std::ops::Range;

use super::dump::Dump;
use super::solver::Model;
use crate::values::Reader;
use crate::{ArrayId, Bounds, Cell, Content, Marker, Point, Space, Spread, Subdomain};

/// The main field: a particle's position, or an AMR block's lower corner.
const POSITIONS: ArrayId = 0;

pub fn of(dump: &Dump, array: ArrayId) -> Option<Space> {
    let sim_box = dump.sim_box.as_ref()?;
    let is_vector = |&id: &ArrayId| dump.arrays.get(id).is_some_and(|array| array.row_len() == 3);
    let upper = dump.fields.position("cell_max").filter(is_vector);
    let upper = upper.filter(|_| dump.solver.model == Some(Model::Godunov));
    let in_box = |[low, high]: [Point; 2]| Bounds { low, high };

    let patches = (0..dump.payloads.len()).filter_map(|at| Some((at, dump.patch_at(at)?.extent())));
    let root = (0..3).map(|axis| sim_box.grid.steps(axis)).min()?;
    let subdomains = patches.map(|(position, extent)| {
        let level = root.checked_div(extent.steps(0)).and_then(u128::checked_ilog2).unwrap_or(0);
        let cell = Cell { bounds: in_box(sim_box.bounds_of(&extent)), level: level as u8 };
        Subdomain { cell, content: Content::Block(position) }
    });
    let has_cells = dump.fields.0[array].nvar.is_multiple_of(8);
    let placeable = is_vector(&POSITIONS);
    Some(Space {
        bounds: in_box(sim_box.bounds),
        axes: Space::XYZ,
        unit: super::units::of(dump, "xyz").unwrap_or_default(),
        subdomains: subdomains.collect(),
        markers: dump.sinks.iter().map(|sink| Marker { noun: "sink", at: sink.pos }).collect(),
        spread: match upper {
            Some(_) => Spread::Cells { per_axis: if has_cells { 2 } else { 1 } },
            None => Spread::Points { positions: vec![POSITIONS], is_ordered: false },
        },
        place: Box::new(move |reader, rows| {
            if !placeable {
                return rows.map(|_| None).collect();
            }
            let lows = points(reader, POSITIONS, rows.clone());
            let highs = upper.map_or_else(|| lows.clone(), |upper| points(reader, upper, rows));
            let boxes = lows.into_iter().zip(highs).map(|(low, high)| Some(in_box([low?, high?])));
            boxes.map(|bounds| bounds.filter(Bounds::is_sound).map(Cell::unrefined)).collect()
        }),
    })
}

fn points(reader: &Reader, id: ArrayId, rows: Range<u64>) -> Vec<Option<Point>> {
    let slab = reader.rows(id, rows);
    let numbers = slab.floats();
    let points = numbers.as_chunks().0.iter().enumerate();
    points.map(|(row, &point)| (!slab.is_missing(3 * row + 2)).then_some(point)).collect()
}
