//! A variable on the boxes of a mesh: its slices, in which the finest box shows, and its projections.

use std::ops::Range;
use std::sync::Arc;

use dumpview_formats::values::Reader;
use dumpview_formats::{
    ArrayId, Bounds, BoxFinder, BoxValues, Geometry, Layout, Mesh, MeshArray, MeshBox, Point,
    Triple, batches, volume,
};
use itertools::Itertools;

use super::{Heat, Pixel, Viewpoint};
use crate::work::Control;

/// How many values are read at a time.
const BATCH: u64 = 1 << 16;

/// A variable of a mesh, as pictures place it.
#[derive(Clone)]
pub struct MeshView {
    /// The mesh.
    pub mesh: Arc<Mesh>,
    /// The position of the variable in it.
    pub variable: usize,
    /// The box around the variable's boxes.
    pub bounds: Bounds,
    /// The axes along which there is more than one cell. Along the others, everything is at 0.
    extended: [bool; 3],
}

/// The cells of one box that a picture shows.
struct Visible {
    values: BoxValues,
    cells: [Range<u64>; 3],
}

/// The array that stands for all those which share a picture with this one.
pub fn pictured_array(layout: &Layout, id: ArrayId) -> ArrayId {
    let first = |mesh: &Arc<Mesh>| Some(mesh.arrays_of(mesh.array(id)?.variable).next()?.array);
    layout.parsed.mesh().and_then(first).unwrap_or(id)
}

impl MeshView {
    /// The variable that an array holds values of, if it is one of a mesh.
    pub fn new(layout: &Layout, id: ArrayId) -> Option<Self> {
        let mesh = layout.parsed.mesh()?.clone();
        let variable = mesh.array(id)?.variable;
        let mut extended = mesh.extended_axes();
        extended[0] |= extended == [false; 3];
        let mut view = MeshView { mesh, variable, bounds: Bounds::default(), extended };
        let all = view.boxes().map(|(_, position)| view.place(&view.mesh.boxes[position]));
        view.bounds = all.filter(Bounds::is_sound).reduce(Bounds::hull)?;
        Some(view)
    }

    /// The positions of the variable's boxes, each with its array.
    pub fn boxes(&self) -> impl Iterator<Item = (&MeshArray, usize)> {
        let arrays = self.mesh.arrays_of(self.variable);
        arrays.flat_map(|held| held.boxes.clone().map(move |position| (held, position)))
    }

    /// The names of the variable's components; none if its values are not those of cells.
    pub fn components(&self) -> &[String] {
        &self.mesh.variables[self.variable].components
    }

    /// The names of the axes; empty for one along which nothing varies.
    pub fn axis_names(&self) -> [String; 3] {
        std::array::from_fn(|axis| match self.extended[axis] {
            true => self.mesh.axes[axis].clone(),
            false => String::new(),
        })
    }

    /// Along how many axes there is more than one cell.
    pub fn dimensions(&self) -> usize {
        self.extended.iter().filter(|&&extended| extended).count()
    }

    /// Whether all coordinates are lengths, so that a picture should keep their proportions.
    pub fn has_proportions(&self) -> bool {
        let is_flat_cylinder = self.mesh.geometry == Geometry::Cylindrical && !self.extended[2];
        self.mesh.geometry == Geometry::Cartesian || is_flat_cylinder
    }

    /// Where a box is drawn.
    pub fn place(&self, of: &MeshBox) -> Bounds {
        Bounds { low: self.flattened(of.bounds.low), high: self.flattened(of.bounds.high) }
    }

    fn flattened(&self, point: Point) -> Point {
        std::array::from_fn(|axis| if self.extended[axis] { point[axis] } else { 0.0 })
    }

    /// The values among which an element of an array is.
    pub fn values_holding(&self, array: ArrayId, element: u64) -> Option<BoxValues> {
        self.mesh.values_holding(self.mesh.array(array)?, element)
    }

    /// Where an element lies; for a ghost cell, the nearest cell of its box.
    pub fn point_of(&self, array: ArrayId, element: u64) -> Option<Point> {
        let values = self.values_holding(array, element)?;
        let stored = values.indices_at(element);
        let cell: Triple = std::array::from_fn(|axis| {
            stored[axis].saturating_sub(values.before[axis]).min(values.cells[axis] - 1)
        });
        Some(self.flattened(self.mesh.centre(&self.mesh.boxes[values.position], cell)))
    }

    /// The element of the same cell in the next component.
    pub fn in_next_component(&self, array: ArrayId, element: u64) -> Option<u64> {
        let values = self.values_holding(array, element)?;
        let next = (values.component + 1) % self.components().len() as u64;
        let next = self.mesh.values(self.mesh.array(array)?, values.position, next);
        Some(next.position_of(values.indices_at(element)))
    }

    /// Paints a slice of one component, or its mean along the line of sight.
    pub(super) fn paint(
        &self,
        reader: &Reader,
        component: u64,
        view: &Viewpoint,
        heat: &mut Heat,
        control: &Control,
    ) -> Option<()> {
        let projected = view.projected;
        let mut visible = Vec::new();
        for (held, position) in self.boxes() {
            let values = self.mesh.values(held, position, component);
            visible.extend(self.visible(values, projected, heat));
        }
        let box_of = |seen: &Visible| &self.mesh.boxes[seen.values.position];
        visible.sort_by_key(|seen| box_of(seen).level);

        let count = |seen: &Visible| volume(&seen.cells.clone().map(|run| run.end - run.start));
        let all = visible.iter().map(count).fold(0, u64::saturating_add);
        let thinned = (1..3).filter(|&axis| {
            self.extended[axis] && (projected || axis != heat.window.plane.depth())
        });
        let excess = (all as f64 / view.most_values() as f64).max(1.0);
        let step = excess.powf(1.0 / thinned.count().max(1) as f64).ceil() as u64;
        control.expect(visible.len() as u64);

        let finder = BoxFinder::new(
            visible
                .iter()
                .filter(|_| projected)
                .map(|seen| (self.place(box_of(seen)), box_of(seen))),
        );
        let mut painter = Painter {
            view: self,
            reader,
            levels: vec![0; heat.pixels.len()],
            heat,
            projected,
            step,
            painted: 0,
            control,
        };
        for seen in &visible {
            let own = box_of(seen);
            let finer =
                finder.meeting(self.place(own)).filter(|(_, other)| other.level > own.level);
            painter.paint_box(seen, &finer.map(|(bounds, _)| *bounds).collect_vec())?;
            control.advance(1);
        }
        if step > 1 {
            painter.heat.share = painter.painted as f64 / all as f64;
        }
        Some(())
    }

    /// The cells of a box that are in the window. It narrows the layer of a slice to them.
    fn visible(&self, values: BoxValues, projected: bool, heat: &mut Heat) -> Option<Visible> {
        let own = &self.mesh.boxes[values.position];
        let window = &heat.window;
        let depth = window.plane.depth();
        let place = self.place(own);
        if !place.is_sound() || own.is_refined {
            return None;
        }
        if !projected {
            window.narrow(&mut heat.layer, &place);
            if !window.cuts(&place) {
                return None;
            }
        }
        let mut cells = own.cells.map(|count| 0..count);
        for axis in (0..3).filter(|&axis| self.extended[axis]) {
            let (low, high) = match axis == depth && !projected {
                true => (window.depth(), window.depth()),
                false => (window.bounds.low[axis], window.bounds.high[axis]),
            };
            if high < place.low[axis] || low >= place.high[axis] {
                return None;
            }
            let first = self.cell_at(own, axis, low);
            cells[axis] = first..self.cell_at(own, axis, high).max(first) + 1;
        }
        if !projected && self.extended[depth] {
            heat.layer.start = heat.layer.start.max(self.mesh.edge(own, depth, cells[depth].start));
            heat.layer.end = heat.layer.end.min(self.mesh.edge(own, depth, cells[depth].end));
        }
        Some(Visible { values, cells })
    }

    /// The cell of a box that is nearest to a coordinate.
    fn cell_at(&self, of: &MeshBox, axis: usize, coordinate: f64) -> u64 {
        let mut among = 0..of.cells[axis];
        while among.end - among.start > 1 {
            let middle = among.start.midpoint(among.end);
            match self.mesh.edge(of, axis, middle) <= coordinate {
                true => among.start = middle,
                false => among.end = middle,
            }
        }
        among.start
    }
}

struct Painter<'a> {
    view: &'a MeshView,
    reader: &'a Reader<'a>,
    heat: &'a mut Heat,
    /// The level that each pixel of a slice shows.
    levels: Vec<u8>,
    projected: bool,
    /// One line of cells stands for so many along y, and along z.
    step: u64,
    painted: u64,
    control: &'a Control,
}

impl Painter<'_> {
    /// Paints the cells of a box, but for those whose middle lies in a finer box.
    fn paint_box(&mut self, seen: &Visible, finer: &[Bounds]) -> Option<()> {
        let Visible { values, cells: [xs, ys, zs] } = seen;
        // Neighbouring lines are read together, since a box's lines are often a few bytes each.
        let lines_at_a_time = (BATCH / values.stored[0]).max(1);
        for z in zs.clone().step_by(self.step as usize) {
            for ys in batches(ys.clone(), lines_at_a_time.next_multiple_of(self.step)) {
                let last_line = ys.end - 1 - (ys.end - 1 - ys.start) % self.step;
                for xs in batches(xs.clone(), BATCH) {
                    self.control.proceed().ok()?;
                    let first = values.position_of_cell([xs.start, ys.start, z]);
                    let last = values.position_of_cell([xs.end - 1, last_line, z]);
                    let read = values.read(self.reader, first..last.saturating_add(1));
                    let lines = ys.clone().step_by(self.step as usize);
                    for (y, x) in lines.cartesian_product(xs) {
                        let element = values.position_of_cell([x, y, z]);
                        let value = read.get((element - first) as usize).copied().flatten();
                        self.paint_cell(seen, [x, y, z], finer, element, value);
                    }
                }
            }
        }
        Some(())
    }

    fn paint_cell(
        &mut self,
        seen: &Visible,
        cell: Triple,
        finer: &[Bounds],
        element: u64,
        value: Option<f64>,
    ) {
        self.painted += 1;
        let mesh = &self.view.mesh;
        let own = &mesh.boxes[seen.values.position];
        let end = |axis: usize| match axis {
            0 => cell[0] + 1,
            _ => cell[axis].saturating_add(self.step).min(seen.cells[axis].end),
        };
        let bounds = Bounds {
            low: self.view.flattened(std::array::from_fn(|axis| mesh.edge(own, axis, cell[axis]))),
            high: self.view.flattened(std::array::from_fn(|axis| mesh.edge(own, axis, end(axis)))),
        };
        let middle = bounds.centre();
        let covers = |other: &Bounds| {
            (0..3).all(|axis| (other.low[axis]..=other.high[axis]).contains(&middle[axis]))
        };
        if finer.iter().any(covers) {
            return;
        }
        let window = &self.heat.window;
        let [across, up, depth] = window.plane.0;
        let within_pixel = |axis: usize, pixels: usize| {
            (bounds.size(axis) * pixels as f64 / window.bounds.size(axis)).min(1.0)
        };
        let weight = match self.projected {
            true => {
                let area = within_pixel(across, window.width) * within_pixel(up, window.height);
                (area * bounds.size(depth)).max(f64::MIN_POSITIVE)
            }
            false => 1.0,
        };
        for at in window.pixels_of(&bounds) {
            let pixel = &mut self.heat.pixels[at];
            // What is wrong in a coarse cell stays in view.
            let is_sound = pixel.not_finite.is_none() && !pixel.missing;
            if !self.projected && self.levels[at] < own.level && is_sound {
                *pixel = Pixel::default();
            }
            self.levels[at] = own.level;
            pixel.add((seen.values.array, element), value, weight);
        }
    }
}
