//! Boxes of cells on levels of refinement, and where each box's values lie in which array.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::values::Reader;
use crate::{ArrayId, Bounds, IndexBox, Point, text, volume};

/// A number of cells, or a cell's indices, along x, y and z. In storage x runs fastest.
pub type Triple = [u64; 3];

/// The coordinates of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Geometry {
    /// x, y and z.
    Cartesian,
    /// Radius, azimuth and height.
    Polar,
    /// Radius, height and azimuth.
    Cylindrical,
    /// Radius, polar angle and azimuth.
    Spherical,
    /// Any other, whose volumes are unknown.
    Other,
}

/// One of the code's own boxes, blocks, grids or components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeshBox {
    /// The number that the code knows it by; some codes count anew on each level.
    pub id: u64,
    /// Its refinement level, as the code counts it.
    pub level: u8,
    /// The rank that wrote it, if known.
    pub writer: Option<u32>,
    /// Where its own cells are, without ghost cells.
    pub bounds: Bounds,
    /// How many cells it has of its own; at least 1 along each axis.
    pub cells: Triple,
    /// The indices of its first own cell among all cells of its level, if the file gives them.
    pub corner: Option<[i64; 3]>,
    /// For cells of unequal width: their edges along each axis, as positions in [`Mesh::edges`].
    pub edges: Option<[usize; 3]>,
    /// Whether the file says that finer boxes cover all of it.
    pub is_refined: bool,
}

/// What the ghost cells of a variable are known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GhostCells {
    /// Anything.
    Unknown,
    /// The values of the neighbouring boxes, unless the code had no need to bring them up to date.
    UsuallyCopies,
    /// The values of the neighbouring boxes.
    Copies,
}

/// A quantity over the whole mesh, whose values may lie in many arrays.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Its name, which is the same in every part of a checkpoint.
    pub name: String,
    /// The name of each value that a cell has. There are none if its values are not those of cells.
    pub components: Vec<String>,
    /// What its ghost cells hold.
    pub ghost_cells: GhostCells,
}

/// How the values of several boxes follow each other in an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Packing {
    /// Box after box, each with so many values, and within a box component after component.
    ByBox(u64),
    /// Component after component, and within each box after box, with so many values.
    ByComponent(u64),
    /// Box after box from these positions, which never decrease and end with the array's length.
    Offsets(Vec<u64>),
}

/// An array that holds the values of one variable for consecutive boxes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeshArray {
    /// The array.
    pub array: ArrayId,
    /// The position of its variable in the mesh.
    pub variable: usize,
    /// The positions of its boxes in the mesh.
    pub boxes: Range<usize>,
    /// Where each box's values are.
    pub packing: Packing,
    /// The layers that are stored before and after a box's own cells: ghost cells, or a last face.
    pub margins: [Triple; 2],
}

/// The values of one component of a variable in one box.
#[derive(Clone, Copy, Debug)]
pub struct BoxValues {
    /// The array that holds them.
    pub array: ArrayId,
    /// The position of the box in the mesh.
    pub position: usize,
    /// The component.
    pub component: u64,
    /// The row-major position in the array of the first.
    pub first: u64,
    /// How many there are along each axis, with the margins.
    pub stored: Triple,
    /// The layers before the box's own cells.
    pub before: Triple,
    /// The box's own cells.
    pub cells: Triple,
}

/// The boxes of a file and the variables on them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mesh {
    /// What the code calls a box.
    pub noun: String,
    /// Its coordinates.
    pub geometry: Geometry,
    /// Their names.
    pub axes: [String; 3],
    /// The boxes.
    pub boxes: Vec<MeshBox>,
    /// The lists of cell edges that boxes refer to, each one longer than their cells.
    pub edges: Vec<Vec<f64>>,
    /// The variables.
    pub variables: Vec<Variable>,
    /// The arrays that hold their values, by increasing id once the mesh is [sorted](Self::sorted).
    pub arrays: Vec<MeshArray>,
}

impl MeshBox {
    /// A box of equal cells, of which nothing else is known.
    pub fn new(id: u64, level: u8, bounds: Bounds, cells: Triple) -> Self {
        MeshBox {
            id,
            level,
            writer: None,
            bounds,
            cells: cells.map(|count| count.max(1)),
            corner: None,
            edges: None,
            is_refined: false,
        }
    }
}

impl BoxValues {
    /// Their row-major positions in the array.
    pub fn positions(&self) -> Range<u64> {
        self.first..self.first.saturating_add(volume(&self.stored))
    }

    /// The position in the array of the value with these stored indices.
    pub fn position_of(&self, [x, y, z]: Triple) -> u64 {
        let line = z.saturating_mul(self.stored[1]).saturating_add(y);
        self.first.saturating_add(line.saturating_mul(self.stored[0])).saturating_add(x)
    }

    /// The position in the array of one of the box's own cells.
    pub fn position_of_cell(&self, cell: Triple) -> u64 {
        self.position_of(std::array::from_fn(|axis| cell[axis].saturating_add(self.before[axis])))
    }

    /// The stored indices of the value at a position in the array.
    pub fn indices_at(&self, position: u64) -> Triple {
        let within = position.saturating_sub(self.first);
        let line = within / self.stored[0];
        [within % self.stored[0], line % self.stored[1], line / self.stored[1]]
    }

    /// The box's own cell with these stored indices; none in the margins.
    pub fn own_cell(&self, indices: Triple) -> Option<Triple> {
        let cell: Triple =
            std::array::from_fn(|axis| indices[axis].wrapping_sub(self.before[axis]));
        (0..3).all(|axis| cell[axis] < self.cells[axis]).then_some(cell)
    }

    /// Reads consecutive values, of which the caller bounds the number. Lost ones are none.
    pub fn read(&self, reader: &Reader, positions: Range<u64>) -> Vec<Option<f64>> {
        let whole = IndexBox::whole(&reader.arrays[self.array].shape);
        let present = positions.start.min(whole.volume())..positions.end.min(whole.volume());
        let mut values = Vec::new();
        for region in whole.boxes_of(present) {
            let slab = reader.read_box(self.array, &region);
            let start = values.len();
            values.extend(slab.floats().into_iter().map(Some));
            for lost in slab.missing {
                values.get_mut(start + lost.start..start + lost.end).unwrap_or_default().fill(None);
            }
        }
        values.resize((positions.end - positions.start) as usize, None);
        values
    }
}

impl Mesh {
    /// A mesh without boxes.
    pub fn new(noun: &str, geometry: Geometry) -> Self {
        let axes = match geometry {
            Geometry::Cartesian => ["x", "y", "z"],
            Geometry::Polar => ["r", "phi", "z"],
            Geometry::Cylindrical => ["r", "z", "phi"],
            Geometry::Spherical => ["r", "theta", "phi"],
            Geometry::Other => ["x1", "x2", "x3"],
        };
        Mesh {
            noun: noun.into(),
            geometry,
            axes: axes.map(String::from),
            boxes: Vec::new(),
            edges: Vec::new(),
            variables: Vec::new(),
            arrays: Vec::new(),
        }
    }

    /// Adds a variable, and returns its position.
    pub fn add_variable(&mut self, name: &str, components: Vec<String>) -> usize {
        let ghost_cells = GhostCells::Unknown;
        self.variables.push(Variable { name: name.into(), components, ghost_cells });
        self.variables.len() - 1
    }

    /// The mesh, ready for its arrays to be looked up.
    pub fn sorted(mut self) -> Self {
        self.arrays.retain(|held| !held.boxes.is_empty());
        self.arrays.sort_by_key(|held| held.array);
        self
    }

    /// What an array holds, if it is one of the mesh.
    pub fn array(&self, id: ArrayId) -> Option<&MeshArray> {
        Some(&self.arrays[self.arrays.binary_search_by_key(&id, |held| held.array).ok()?])
    }

    /// The arrays of a variable.
    pub fn arrays_of(&self, variable: usize) -> impl Iterator<Item = &MeshArray> {
        self.arrays.iter().filter(move |held| held.variable == variable)
    }

    /// How many values a cell has in an array; 0 if they are not those of cells.
    pub fn components(&self, held: &MeshArray) -> u64 {
        self.variables[held.variable].components.len() as u64
    }

    /// The stretches of an array that hold all the values of one of its boxes.
    pub fn shares(&self, held: &MeshArray, position: usize) -> Vec<Range<u64>> {
        let number = position - held.boxes.start;
        let nth = |nth: u64, size: u64| nth.saturating_mul(size)..(nth + 1).saturating_mul(size);
        match &held.packing {
            Packing::ByComponent(size) => (0..self.components(held))
                .map(|component| nth(component * held.boxes.len() as u64 + number as u64, *size))
                .collect(),
            Packing::ByBox(size) => std::iter::once(nth(number as u64, *size)).collect(),
            Packing::Offsets(at) => std::iter::once(at[number]..at[number + 1]).collect(),
        }
    }

    /// One component of one of the boxes of an array of cells.
    pub fn values(&self, held: &MeshArray, position: usize, component: u64) -> BoxValues {
        let cells = self.boxes[position].cells;
        let [before, after] = held.margins;
        let stored: Triple = std::array::from_fn(|axis| {
            cells[axis].saturating_add(before[axis]).saturating_add(after[axis])
        });
        let number = (position - held.boxes.start) as u64;
        let (start, stride) = match &held.packing {
            Packing::ByBox(size) => (number.saturating_mul(*size), volume(&stored)),
            Packing::Offsets(at) => (at[number as usize], volume(&stored)),
            Packing::ByComponent(size) => {
                (number.saturating_mul(*size), size.saturating_mul(held.boxes.len() as u64))
            }
        };
        let first = start.saturating_add(component.saturating_mul(stride));
        BoxValues { array: held.array, position, component, first, stored, before, cells }
    }

    /// The position of the box that holds the element at a row-major position of an array.
    pub fn box_holding(&self, held: &MeshArray, element: u64) -> Option<usize> {
        let count = held.boxes.len() as u64;
        let number = match &held.packing {
            Packing::ByBox(size) => element.checked_div(*size)?,
            Packing::ByComponent(size) => element.checked_div(*size)?.checked_rem(count)?,
            Packing::Offsets(at) => at.partition_point(|&at| at <= element).checked_sub(1)? as u64,
        };
        (number < count).then(|| held.boxes.start + number as usize)
    }

    /// The values among which the element at a row-major position of an array of cells is.
    pub fn values_holding(&self, held: &MeshArray, element: u64) -> Option<BoxValues> {
        let position = self.box_holding(held, element)?;
        let first = self.values(held, position, 0).first;
        let stride = self.values(held, position, 1).first - first;
        let component = element.checked_sub(first)?.checked_div(stride)?;
        let values = self.values(held, position, component);
        (component < self.components(held) && values.positions().contains(&element))
            .then_some(values)
    }

    /// The positions of the boxes that hold any of these elements of an array.
    pub fn boxes_holding(&self, held: &MeshArray, elements: Range<u64>) -> Vec<usize> {
        let last_element = elements.end.saturating_sub(1);
        let ends = self.box_holding(held, elements.start).zip(self.box_holding(held, last_element));
        let Some((first, last)) = ends else { return Vec::new() };
        match held.packing {
            Packing::ByComponent(size)
                if last_element / size - elements.start / size >= held.boxes.len() as u64 =>
            {
                held.boxes.clone().collect()
            }
            _ if last < first => (held.boxes.start..=last).chain(first..held.boxes.end).collect(),
            _ => (first..=last).collect(),
        }
    }

    /// The coordinate at which a cell of a box begins; one past the last gives the box's end.
    pub fn edge(&self, of: &MeshBox, axis: usize, cell: u64) -> f64 {
        let stated = of.edges.and_then(|lists| self.edges[lists[axis]].get(cell as usize));
        stated.copied().unwrap_or_else(|| {
            of.bounds.low[axis] + of.bounds.size(axis) * (cell as f64 / of.cells[axis] as f64)
        })
    }

    /// The middle of a cell of a box.
    pub fn centre(&self, of: &MeshBox, cell: Triple) -> Point {
        std::array::from_fn(|axis| {
            (self.edge(of, axis, cell[axis]) + self.edge(of, axis, cell[axis] + 1)) / 2.0
        })
    }

    /// Whether any box has more than one cell along each axis.
    pub fn extended_axes(&self) -> [bool; 3] {
        std::array::from_fn(|axis| self.boxes.iter().any(|each| each.cells[axis] > 1))
    }

    /// The box around all boxes.
    pub fn bounds(&self) -> Option<Bounds> {
        self.boxes.iter().map(|each| each.bounds).filter(Bounds::is_sound).reduce(Bounds::hull)
    }

    /// Boxes as people name them: `blocks 17-20 of level 3 (rank 2)`.
    pub fn name(&self, positions: impl IntoIterator<Item = usize>) -> String {
        let boxes = positions.into_iter().map(|position| &self.boxes[position]).collect_vec();
        let levels = boxes.iter().into_group_map_by(|each| each.level).into_iter();
        let levels = levels.sorted_by_key(|(level, _)| *level).map(|(level, boxes)| {
            let ids = boxes.iter().map(|each| each.id).sorted().dedup();
            format!("{} of level {level}", text::numbered(&self.noun, ids))
        });
        let levels = text::some_of(levels, 3);
        let writers = boxes.iter().filter_map(|each| each.writer.map(u64::from));
        match writers.sorted().dedup().collect_vec() {
            none if none.is_empty() => levels,
            writers => format!("{levels} ({})", text::numbered("rank", writers)),
        }
    }

    /// An element of an array in the code's terms: `rho in block 7 of level 2 (rank 1)`.
    pub fn describe(&self, array: ArrayId, element: u64) -> Option<String> {
        let held = self.array(array)?;
        let name = self.name([self.box_holding(held, element)?]);
        let Some(values) = self.values_holding(held, element) else {
            return Some(format!("in {name}"));
        };
        let component = match &self.variables[held.variable].components[..] {
            [_] => String::new(),
            several => format!("{} ", several[values.component as usize]),
        };
        let Some(cell) = values.own_cell(values.indices_at(element)) else {
            return Some(format!("{component}at the rim of {name}"));
        };
        let centre = self.centre(&self.boxes[values.position], cell);
        let place = (0..3)
            .filter(|&axis| axis == 0 || values.cells[axis] > 1)
            .map(|axis| format!("{} = {}", self.axes[axis], text::short_float(centre[axis])));
        Some(format!("{component}at {} in {name}", place.format(", ")))
    }
}

/// Boxes, arranged to find those that meet another.
pub struct BoxFinder<T> {
    /// By increasing lower end along `axis`.
    boxes: Vec<(Bounds, T)>,
    /// The axis along which the boxes are narrowest for their spread.
    axis: usize,
    widest: f64,
}

impl<T> BoxFinder<T> {
    /// Arranges boxes, each with what it stands for.
    pub fn new(boxes: impl IntoIterator<Item = (Bounds, T)>) -> Self {
        let mut boxes = boxes.into_iter().filter(|(bounds, _)| bounds.is_sound()).collect_vec();
        let all = boxes.iter().map(|(bounds, _)| *bounds).reduce(Bounds::hull).unwrap_or_default();
        let widest: Point = std::array::from_fn(|axis| {
            boxes.iter().map(|(bounds, _)| bounds.size(axis)).fold(0.0, f64::max)
        });
        let spread = |axis: usize| all.size(axis) / widest[axis].max(f64::MIN_POSITIVE);
        let axis = (0..3).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or(0);
        boxes.sort_by(|(a, _), (b, _)| a.low[axis].total_cmp(&b.low[axis]));
        BoxFinder { boxes, axis, widest: widest[axis] }
    }

    /// The boxes that overlap or touch this one.
    pub fn meeting(&self, wanted: Bounds) -> impl Iterator<Item = &(Bounds, T)> {
        let along = self.axis;
        let least = wanted.low[along] - self.widest;
        let first = self.boxes.partition_point(|(bounds, _)| bounds.low[along] < least);
        let near = self.boxes[first..].iter();
        near.take_while(move |(bounds, _)| bounds.low[along] <= wanted.high[along]).filter(
            move |(bounds, _)| {
                (0..3).all(|axis| {
                    bounds.low[axis] <= wanted.high[axis] && wanted.low[axis] <= bounds.high[axis]
                })
            },
        )
    }
}
