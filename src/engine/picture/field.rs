//! The values of an array on a plane: a slice of a grid or of cells, a projection of particles,
//! or a profile along one axis.

use std::collections::BTreeMap;
use std::ops::Range;

use dumpview_formats::values::Reader;
use dumpview_formats::{
    Array, ArrayId, Axis, Bounds, Dims, IndexBox, Layout, Point, Space, Spread, batches, ravel,
    unravel, volume,
};
use itertools::Itertools;

use super::{Heat, MeshView, Pixel, Viewpoint, Window};
use crate::work::Control;

/// How many elements are read at a time; few, so that a sample is spread finely.
const BATCH: u64 = 1 << 13;
/// Axes this short are components, unless the whole array is tiny.
pub(super) const MOST_COMPONENTS: u64 = 4;

/// How an array is pictured.
#[derive(Clone, Debug, PartialEq)]
pub enum Style {
    /// The number of particles along each line of sight.
    Density,
    /// The mean over the particles along each line of sight.
    Projection,
    /// A slice through cells in space.
    Cells,
    /// A slice through the velocity distribution of this owner, or its integral along each line of
    /// sight.
    Velocities(String),
    /// A slice through the boxes of a mesh, or the mean along each line of sight through them.
    Boxes,
    /// A slice through the indices along these axes of the array.
    Grid([Option<usize>; 3]),
    /// The values along this axis of the array, in one line of pixels.
    Profile(usize),
}

/// An array of numbers, ready to be pictured.
pub struct Field {
    /// The array.
    pub array: ArrayId,
    /// How it is pictured.
    pub style: Style,
    /// The box around all of it.
    pub bounds: Bounds,
    /// Its place in the simulated domain.
    pub space: Option<Space>,
    /// The variable of a mesh that it holds values of, which is pictured from all its arrays.
    pub mesh: Option<MeshView>,
    /// The rows that are pictured: all, or those of one velocity distribution.
    pub rows: Range<u64>,
    /// The unit of its values, or nothing.
    pub unit: String,
    /// What the axes of the array stand for, as far as the file says.
    pub axes: Vec<Axis>,
    shape: Dims,
}

impl Field {
    /// Chooses how to picture an array around a row; there is no way unless it has several numbers.
    pub fn new(layout: &Layout, id: ArrayId, row: u64) -> Option<Self> {
        let array = &layout.arrays[id];
        array.element.number().filter(|_| array.elements() > 1)?;
        let field = |style, bounds| Field {
            array: id,
            style,
            bounds,
            space: None,
            mesh: None,
            rows: 0..array.rows(),
            unit: layout.parsed.unit(id).unwrap_or_default(),
            axes: Vec::new(),
            shape: array.shape.clone(),
        };
        if let Some(mesh) = MeshView::new(layout, id).filter(|mesh| !mesh.components().is_empty()) {
            let field = field(Style::Boxes, mesh.bounds);
            return Some(Field { mesh: Some(mesh), ..field });
        }
        let space = layout.parsed.space(&layout.reader(), id).filter(|space| fits(space, array));
        let spaces = space.is_none().then(|| layout.parsed.velocity_spaces(id, row));
        if let Some(own) = spaces
            .into_iter()
            .flatten()
            .find(|own| own.array == id && own.rows.contains(&row) && fits(&own.space, array))
        {
            let field = field(Style::Velocities(own.owner), own.space.bounds);
            return Some(Field { space: Some(own.space), rows: own.rows, ..field });
        }
        let style = match space.as_ref().map(|space| &space.spread) {
            Some(Spread::Points { positions, .. }) if positions.contains(&id) => Style::Density,
            Some(Spread::Points { .. }) => Style::Projection,
            Some(Spread::Cells { .. }) => Style::Cells,
            None => style_by_shape(array),
        };
        let size = style.axes().map(|axis| axis.map_or(1.0, |axis| array.shape[axis] as f64));
        let bounds = space.as_ref().map_or(Bounds::sized([0.0; 3], size), |space| space.bounds);
        let axes =
            if space.is_none() { layout.parsed.axes(&layout.reader(), id) } else { Vec::new() };
        Some(Field { space, axes, ..field(style, bounds) })
    }

    /// Whether its picture is one line of pixels.
    pub fn is_profile(&self) -> bool {
        matches!(self.style, Style::Profile(_))
            || self.mesh.as_ref().is_some_and(|mesh| mesh.dimensions() == 1)
    }

    /// How many components there are to choose from, and which one an index is in.
    pub fn component(&self, index: &[u64]) -> (u64, u64) {
        if self.style == Style::Density {
            return (1, 0);
        }
        if let Some(mesh) = &self.mesh {
            let values = mesh.values_holding(self.array, ravel(index, &self.shape));
            return (mesh.components().len() as u64, values.map_or(0, |values| values.component));
        }
        if let Some(space) = &self.space {
            let count = volume(&self.shape[1..]) / cells_per_row(&space.spread);
            return (count, ravel(&index[1..], &self.shape[1..]) % count);
        }
        let pick = |dims: &[u64]| self.other_axes().map(|axis| dims[axis]).collect::<Dims>();
        (volume(&pick(&self.shape)), ravel(&pick(index), &pick(&self.shape)))
    }

    /// The index at the same place in the next component.
    pub fn next_component(&self, index: &[u64]) -> Dims {
        if let Some(mesh) = &self.mesh {
            let element = ravel(index, &self.shape);
            let next = mesh.in_next_component(self.array, element);
            return unravel(next.unwrap_or(element), &self.shape);
        }
        let (count, now) = self.component(index);
        let next = now.saturating_add(1) % count;
        if self.space.is_some() {
            return unravel((ravel(index, &self.shape) - now).saturating_add(next), &self.shape);
        }
        let others: Dims = self.other_axes().map(|axis| self.shape[axis]).collect();
        let mut index = Dims::from_slice(index);
        self.other_axes().zip(unravel(next, &others)).for_each(|(axis, at)| index[axis] = at);
        index
    }

    /// Where an element lies.
    pub fn point_of(&self, reader: &Reader, index: &[u64]) -> Point {
        if let Some(mesh) = &self.mesh {
            let point = mesh.point_of(self.array, ravel(index, &self.shape));
            return point.unwrap_or(self.bounds.centre());
        }
        let Some(space) = &self.space else {
            return self.style.axes().map(|axis| axis.map_or(0.0, |axis| index[axis] as f64) + 0.5);
        };
        let within = ravel(&index[1..], &self.shape[1..]) / self.component(index).0;
        let cell = (space.place)(reader, index[0]..index[0] + 1).first().copied().flatten();
        cell.map_or(self.bounds, |cell| part_of(&cell.bounds, &space.spread, within)).centre()
    }

    /// Pictures the component that an index is in, on a plane through a point.
    pub fn picture(
        &self,
        reader: &Reader,
        view: &Viewpoint,
        point: Point,
        index: &[u64],
        control: &Control,
    ) -> Option<Heat> {
        let window = match self.is_profile() {
            true => {
                let line =
                    Viewpoint { turns: 0, room: (view.room.0, 1), pixel_height: None, ..*view };
                Window::new(&self.bounds, &line, point, false)
            }
            false => {
                let has_coordinates = self.space.is_some()
                    || self.mesh.is_some()
                    || self.axes.iter().any(|axis| axis.coordinates.is_some());
                Window::new(&self.bounds, view, point, has_coordinates)
            }
        };
        let (pixels, layer) =
            (vec![Pixel::default(); window.width * window.height], window.whole_depth());
        let mut heat = Heat { window, pixels, layer, share: 1.0, unplaced: 0 };
        match (&self.mesh, &self.space) {
            (Some(mesh), _) => {
                mesh.paint(reader, self.component(index).1, view, &mut heat, control)?
            }
            (None, Some(space)) => {
                self.paint_rows(reader, space, self.component(index), view, &mut heat, control)?
            }
            (None, None) => self.paint_grid(reader, index, view, &mut heat, control)?,
        }
        Some(heat)
    }

    fn other_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|&axis| !self.style.axes().contains(&Some(axis)))
    }

    fn paint_rows(
        &self,
        reader: &Reader,
        space: &Space,
        (components, component): (u64, u64),
        view: &Viewpoint,
        heat: &mut Heat,
        control: &Control,
    ) -> Option<()> {
        let has_cells = matches!(space.spread, Spread::Cells { .. });
        let integrated = view.projected && matches!(self.style, Style::Velocities(_));
        let (row_len, sliced) = (volume(&self.shape[1..]), has_cells && !integrated);
        // Every cell is needed, but a cell takes a byte at least, whatever the file claims.
        let rows = self.rows.end - self.rows.start;
        let rows = if has_cells { rows.min(reader.source.size()) } else { rows };
        let stride = if has_cells { 1 } else { rows.div_ceil(view.most_values()) };
        let mut columns = Columns::default();
        heat.share = 1.0 / stride as f64;
        control.expect(rows);
        let at_a_time = BATCH / row_len;
        for band in
            batches(self.rows.start..self.rows.start + rows, at_a_time.saturating_mul(stride))
        {
            control.proceed().ok()?;
            control.advance(band.end - band.start);
            let rows = band.start..band.end.min(band.start.saturating_add(at_a_time));
            let values = std::cell::LazyCell::new(|| {
                let slab = reader.rows(self.array, rows.clone());
                (slab.floats(), slab)
            });
            for (row, cell) in (0..).zip((space.place)(reader, rows.clone())) {
                heat.unplaced += u64::from(cell.is_none());
                let Some(cell) = cell else { continue };
                for part in 0..cells_per_row(&space.spread) {
                    let bounds = part_of(&cell.bounds, &space.spread, part);
                    if sliced {
                        heat.window.narrow(&mut heat.layer, &bounds);
                        if !heat.window.cuts(&bounds) {
                            continue;
                        }
                    }
                    let at = row * row_len + part * components + component;
                    let value = match self.style {
                        Style::Density => Some(1.0),
                        _ => values
                            .0
                            .get(at as usize)
                            .copied()
                            .filter(|_| !values.1.is_missing(at as usize)),
                    };
                    let element =
                        (self.array, rows.start.saturating_mul(row_len).saturating_add(at));
                    match integrated {
                        true => columns.add(&heat.window, bounds, element, value),
                        false => heat.paint(&bounds, element, value),
                    }
                }
            }
        }
        columns.paint(heat);
        Some(())
    }

    fn paint_grid(
        &self,
        reader: &Reader,
        index: &[u64],
        view: &Viewpoint,
        heat: &mut Heat,
        control: &Control,
    ) -> Option<()> {
        let (axes, window) = (self.style.axes(), heat.window.clone());
        heat.layer = window.depth().floor()..window.depth().floor() + 1.0;
        let box_of = |seen: Bounds| {
            let mut region = IndexBox::at(Dims::from_slice(index));
            for (side, axis) in (0..3).filter_map(|side| Some((side, axes[side]?))) {
                let flat = side == window.plane.depth();
                let low = if flat { window.depth() } else { seen.low[side] };
                let start = (low as u64).min(self.shape[axis] - 1);
                let end =
                    if flat { 0 } else { (seen.high[side].ceil() as u64).min(self.shape[axis]) };
                region.set(axis, start..end.max(start + 1));
            }
            region
        };
        let mut boxes = vec![box_of(window.bounds)];
        let all = boxes[0].volume();
        if all > view.most_values() {
            let pixels = (0..window.height as isize).cartesian_product(0..window.width as isize);
            boxes = pixels
                .map(|(row, column)| box_of(Bounds::at(window.point_at(column, row))))
                .collect();
            heat.share = boxes.len() as f64 / all as f64;
        }
        control.expect(boxes.iter().map(IndexBox::volume).sum());
        for region in boxes {
            for (first, slab) in reader.batches(self.array, region.clone()) {
                control.proceed().ok()?;
                let values = slab.floats();
                control.advance(values.len() as u64);
                for (at, value) in values.into_iter().enumerate() {
                    let index = region.index_at(first + at as u64);
                    let low = axes.map(|axis| axis.map_or(0.0, |axis| index[axis] as f64));
                    let value = Some(value).filter(|_| !slab.is_missing(at));
                    heat.paint(
                        &Bounds::sized(low, [1.0; 3]),
                        (self.array, ravel(&index, &self.shape)),
                        value,
                    );
                }
            }
        }
        Some(())
    }
}

/// Cells of one size, gathered by their line of sight.
#[derive(Default)]
struct Columns(BTreeMap<[u64; 2], (Bounds, Pixel)>);

impl Columns {
    fn add(&mut self, window: &Window, cell: Bounds, element: (ArrayId, u64), value: Option<f64>) {
        let key = [0, 1].map(|side| cell.low[window.plane.0[side]].to_bits());
        self.0.entry(key).or_insert((cell, Pixel::default())).1.add(element, value, 1.0);
    }

    /// Paints the integral along each.
    fn paint(self, heat: &mut Heat) {
        for (cell, column) in self.0.into_values() {
            let integral = column.mean * column.count as f64 * cell.size(heat.window.plane.depth());
            let value = column.not_finite.or((!column.missing).then_some(integral));
            column.element.into_iter().for_each(|element| heat.paint(&cell, element, value));
        }
    }
}

impl Style {
    /// The axes of the array that the picture's three coordinates are indices along.
    pub fn axes(&self) -> [Option<usize>; 3] {
        match *self {
            Style::Grid(axes) => axes,
            Style::Profile(axis) => [Some(axis), None, None],
            _ => [None; 3],
        }
    }
}

fn style_by_shape(array: &Array) -> Style {
    let shortest = if array.elements() <= 256 { 1 } else { MOST_COMPONENTS };
    let mut long = (0..array.shape.len()).rev().filter(|&axis| array.shape[axis] > shortest);
    match [(); 3].map(|()| long.next()) {
        axes @ [Some(_), Some(_), _] => Style::Grid(axes),
        _ => Style::Profile(array.shape.iter().position_max().unwrap_or(0)),
    }
}

/// Whether the rows of an array can be drawn in a space.
pub(super) fn fits(space: &Space, array: &Array) -> bool {
    space.bounds.is_sound()
        && array.row_len() <= BATCH
        && array.row_len().is_multiple_of(cells_per_row(&space.spread))
}

pub(super) fn cells_per_row(spread: &Spread) -> u64 {
    match spread {
        Spread::Points { .. } => 1,
        Spread::Cells { per_axis } => per_axis.pow(3),
    }
}

/// The box of one of the cells of a row.
pub(super) fn part_of(row: &Bounds, spread: &Spread, part: u64) -> Bounds {
    let &Spread::Cells { per_axis: edge @ 2.. } = spread else { return *row };
    let steps = [part % edge, part / edge % edge, part / edge / edge];
    let size = std::array::from_fn(|axis| row.size(axis) / edge as f64);
    Bounds::sized(std::array::from_fn(|axis| row.low[axis] + steps[axis] as f64 * size[axis]), size)
}
