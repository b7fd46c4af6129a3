//! All that a file holds of one particle or cell.

use dumpview_formats::values::Reader;
use dumpview_formats::{
    ArrayId, Axis, Dims, IndexBox, Layout, Mesh, MeshArray, Space, Value, ravel, unravel,
};
use itertools::Itertools;

use super::field::{MOST_COMPONENTS, cells_per_row, fits, part_of};

/// A card has at most so many fields, those listed nearest to its own array.
const MOST_FIELDS: usize = 200;
/// A field shows at most so many values, none larger than so many bytes.
const MOST_VALUES: u64 = 12;
const LARGEST_ELEMENT: u64 = 4096;

/// A line of a card.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// What it is.
    pub name: String,
    /// Its values; none where they cannot be read.
    pub values: Vec<Option<Value>>,
    /// Whether it has more than these.
    pub is_cut: bool,
    /// Their unit, or nothing.
    pub unit: String,
    /// The first of them, if they are in an array.
    pub element: Option<(ArrayId, Dims)>,
}

impl Entry {
    fn fact(name: &str, values: impl IntoIterator<Item = Value>, unit: &str) -> Self {
        let values = values.into_iter().map(Some).collect();
        Entry { name: name.into(), values, unit: unit.into(), ..Entry::default() }
    }
}

/// One particle or cell.
pub struct Card {
    /// What it is called: `particle 12 of patch 3 (rank 1)`.
    pub title: String,
    /// What it is known by and where it is, and then its fields.
    pub entries: Vec<Entry>,
    /// How many fields were left out.
    pub left_out: usize,
    /// Whether the file has a velocity distribution of it.
    pub has_velocities: bool,
}

/// What the cards of the elements of one array have in common.
pub struct Cards {
    array: ArrayId,
    noun: String,
    /// How many leading axes tell one particle or cell from another.
    leading: usize,
    /// The arrays with values of the same particles or cells, each with its name and its unit.
    fields: Vec<(ArrayId, String, String)>,
    left_out: usize,
    space: Option<Space>,
    axes: Vec<Axis>,
}

impl Cards {
    /// Finds the fields that go with an array: those that the format says do, or else those of its
    /// shape.
    pub fn new(layout: &Layout, id: ArrayId) -> Self {
        let (array, reader) = (&layout.arrays[id], layout.reader());
        let space = layout.parsed.space(&reader, id).filter(|space| fits(space, array));
        let set =
            layout.parsed.arrangement().row_sets.into_iter().find(|set| set.arrays.contains(&id));
        let leading = match space.as_ref().map(|space| cells_per_row(&space.spread)) {
            Some(cells @ 2..) if array.shape.get(1) == Some(&cells) => 2,
            None if set.is_none() => array
                .shape
                .iter()
                .rposition(|&extent| extent > MOST_COMPONENTS)
                .map_or(1, |last| last + 1),
            _ => 1,
        }
        .min(array.shape.len());
        let (noun, kin) = match set {
            _ if layout.parsed.mesh().is_some_and(|mesh| mesh.array(id).is_some()) => {
                ("cell".into(), vec![id])
            }
            Some(set) if leading == 2 => ("cell".into(), set.arrays),
            Some(set) => (set.row_noun, set.arrays),
            None => (
                (if space.is_some() { "particle" } else { "element" }).into(),
                alike(layout, id, leading),
            ),
        };
        let left_out = kin.len().saturating_sub(MOST_FIELDS);
        let kin = kin
            .into_iter()
            .k_smallest_by_key(MOST_FIELDS, |other| other.abs_diff(id))
            .sorted()
            .collect_vec();
        let groups = array.path.match_indices('/').map(|(at, _)| &array.path[..=at]);
        let is_common =
            |group: &&str| kin.iter().all(|&other| layout.arrays[other].path.starts_with(group));
        let common = groups.take_while(is_common).last().map_or(0, str::len);
        let field = |other: ArrayId| {
            (
                other,
                layout.arrays[other].path[common..].into(),
                layout.parsed.unit(other).unwrap_or_default(),
            )
        };
        let fields = kin.iter().copied().map(field).collect();
        Cards {
            array: id,
            noun,
            leading,
            fields,
            left_out,
            space,
            axes: layout.parsed.axes(&reader, id),
        }
    }

    /// The card of the particle or cell that an element belongs to.
    pub fn at(&self, layout: &Layout, index: &[u64]) -> Card {
        let (array, reader) = (&layout.arrays[self.array], layout.reader());
        if let Some(card) =
            layout.parsed.mesh().and_then(|mesh| of_mesh_cell(layout, mesh, self.array, index))
        {
            return card;
        }
        let place = &index[..self.leading];
        let block = array.block_holding(index).filter(|_| array.partition().is_some());
        let title = format!(
            "{} [{}]{}",
            self.noun,
            place.iter().format(", "),
            block.map_or(String::new(), |at| format!(" in {}", array.block_name(&array.block(at))))
        );
        let position = self.position(&reader, place);
        let identity =
            place.first().map(|&row| layout.parsed.row_identity(&reader, self.array, row));
        let is_new = |name: &str| !position.iter().any(|entry| entry.name == name);
        let identity = identity.into_iter().flatten().filter(|(name, _)| is_new(name));
        let mut entries =
            identity.map(|(name, value)| Entry::fact(&name, [value], "")).collect_vec();
        entries.retain(|entry| self.fields.iter().all(|(_, name, _)| *name != entry.name));
        entries.extend(position);
        for (id, name, unit) in &self.fields {
            let shared = layout.arrays[*id].shape.iter().zip(&array.shape[..self.leading]);
            let shared = shared.take_while(|(other, own)| other == own).count();
            let entry = read(layout, &reader, *id, &place[..shared]);
            entries.push(Entry { name: name.clone(), unit: unit.clone(), ..entry });
        }
        let constants = layout.parsed.constants(self.array).into_iter();
        entries.extend(constants.map(|it| Entry::fact(&it.name, [it.value], &it.unit)));
        let has_velocities = place
            .first()
            .is_some_and(|&row| !layout.parsed.velocity_spaces(self.array, row).is_empty());
        Card { title, entries, left_out: self.left_out, has_velocities }
    }

    fn position(&self, reader: &Reader, place: &[u64]) -> Vec<Entry> {
        if let Some((space, &row)) = self.space.as_ref().zip(place.first()) {
            let cell = (space.place)(reader, row..row + 1).pop().flatten();
            let point = cell.map(|cell| match place.get(1) {
                Some(&part) => part_of(&cell.bounds, &space.spread, part).centre(),
                None => cell.bounds.centre(),
            });
            let values = point.map_or(vec![None], |point| point.map(|at| Some(at.into())).into());
            return vec![Entry { values, ..Entry::fact("position", [], &space.unit) }];
        }
        let along = |(axis, &at): (&Axis, &u64)| {
            Some(Entry::fact(&axis.name, [axis.coordinate(at)?.into()], &axis.unit))
        };
        self.axes.iter().zip(place).filter_map(along).collect()
    }
}

/// The arrays that have the same leading axes, within the iteration; for mere rows, within the group.
fn alike(layout: &Layout, id: ArrayId, leading: usize) -> Vec<ArrayId> {
    let (own, iterations) = (&layout.arrays[id], layout.iterations());
    let prefix = match iterations.holding(id).filter(|_| leading > 1) {
        Some(at) => &iterations.list[at].prefix,
        None if leading > 1 => "",
        None => own.path.rfind('/').map_or("", |at| &own.path[..=at]),
    };
    let is_alike = |other: &dumpview_formats::Array| {
        let rest = other.shape.strip_prefix(&own.shape[..leading]);
        rest.is_some_and(|rest| {
            dumpview_formats::volume(rest) <= MOST_VALUES && (leading > 0 || rest.is_empty())
        }) && other.elements() > 0
            && other.path.starts_with(prefix)
    };
    layout
        .arrays
        .iter()
        .enumerate()
        .positions(|(other, array)| other == id || is_alike(array))
        .collect()
}

/// The first values of an array that have these leading indices.
fn read(layout: &Layout, reader: &Reader, id: ArrayId, leading: &[u64]) -> Entry {
    let array = &layout.arrays[id];
    let mut region = IndexBox::whole(&array.shape);
    leading.iter().enumerate().for_each(|(axis, &at)| region.set(axis, at..at + 1));
    let count =
        if array.element.size() > LARGEST_ELEMENT { 0 } else { region.volume().min(MOST_VALUES) };
    let mut values = Vec::new();
    for part in region.boxes_of(0..count) {
        let slab = reader.read_box(id, &part);
        let decoded = |(at, bytes)| (!slab.is_missing(at)).then(|| layout.decode(id, bytes));
        values.extend(slab.elements().enumerate().map(decoded));
    }
    Entry {
        values,
        is_cut: count < region.volume(),
        element: Some((id, region.start)),
        ..Entry::default()
    }
}

/// Every variable of a mesh in one of its cells. A ghost cell has no such card.
fn of_mesh_cell(layout: &Layout, mesh: &Mesh, id: ArrayId, index: &[u64]) -> Option<Card> {
    let element = ravel(index, &layout.arrays[id].shape);
    let values = mesh.values_holding(mesh.array(id)?, element)?;
    let (cell, own) = (values.own_cell(values.indices_at(element))?, &mesh.boxes[values.position]);
    let axes = (0..3).filter(|&axis| axis == 0 || own.cells[axis] > 1).collect_vec();
    let centre = mesh.centre(own, cell);
    let names = axes.iter().map(|&axis| &mesh.axes[axis]).join(", ");
    let mut entries = vec![Entry::fact(&names, axes.iter().map(|&axis| centre[axis].into()), "")];

    // Some codes describe the same box anew for each variable.
    let same_box = |held: &MeshArray| {
        let is_same = |&other: &usize| {
            let other = &mesh.boxes[other];
            (other.level, other.cells, other.bounds) == (own.level, own.cells, own.bounds)
        };
        held.boxes
            .contains(&values.position)
            .then_some(values.position)
            .or_else(|| held.boxes.clone().find(is_same))
    };
    let holders = mesh.arrays.iter().filter_map(|held| Some((held, same_box(held)?)));
    let holders =
        holders.sorted_by_key(|(held, position)| (held.variable, *position != values.position));
    let mut fields = holders.unique_by(|(held, _)| held.variable).flat_map(|(held, position)| {
        (0..mesh.components(held)).map(move |component| (held, position, component))
    });
    let reader = layout.reader();
    for (held, position, component) in fields.by_ref().take(MOST_FIELDS) {
        let (array, variable) = (&layout.arrays[held.array], &mesh.variables[held.variable]);
        let element = mesh.values(held, position, component).position_of_cell(cell);
        let name = match &variable.components[..] {
            [_] => &variable.name,
            several => &several[component as usize],
        };
        let entry = match u128::from(element) < array.elements() {
            true => read(layout, &reader, held.array, &unravel(element, &array.shape)),
            false => Entry { values: vec![None], ..Entry::default() },
        };
        entries.push(Entry {
            name: name.clone(),
            unit: layout.parsed.unit(held.array).unwrap_or_default(),
            ..entry
        });
    }
    let indices = axes.iter().map(|&axis| cell[axis]).format(", ");
    Some(Card {
        title: format!("cell ({indices}) in {}", mesh.name([values.position])),
        entries,
        left_out: fields.count(),
        has_velocities: false,
    })
}
