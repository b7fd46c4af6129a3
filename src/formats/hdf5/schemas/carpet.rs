//! The Einstein Toolkit's Carpet: a dataset for each variable, time level and component.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::boxes::{self, Claims, by_box, cells_of};
use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{
    Bounds, Convention, Geometry, GhostCells, Identity, Mesh, MeshBox, PartOf, Role, Triple, volume,
};

const METADATA: &str = "Parameters and Global Attributes";

pub struct Carpet;

/// What a file's name says.
struct FileName {
    is_index: bool,
    is_checkpoint: bool,
    part: Option<std::ops::Range<usize>>,
}

impl FileName {
    fn parse(name: &str) -> Option<FileName> {
        let stem = name.strip_suffix(".h5")?;
        let is_index = stem.ends_with(".idx");
        let stem = stem.strip_suffix(".idx").unwrap_or(stem);
        let part = numbers_in(stem, "*.file_#").and_then(|mut numbers| numbers.pop());
        let stem =
            &stem[..part.as_ref().map_or(stem.len(), |digits| digits.start - ".file_".len())];
        Some(FileName { is_index, is_checkpoint: numbers_in(stem, "*.it_#").is_some(), part })
    }
}

/// What a dataset's name says: `THORN::var it=64 tl=0 m=0 rl=1 c=2`.
struct DatasetName<'a> {
    variable: &'a str,
    step: u64,
    time_level: u64,
    map: Option<u64>,
    /// Only a function on the grid has one.
    level: Option<u64>,
    component: u64,
}

impl<'a> DatasetName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (variable, _) = name.split_once(" it=")?;
        let number = |key: &str| {
            name[variable.len()..].split(' ').find_map(|word| word.strip_prefix(key)?.parse().ok())
        };
        Some(DatasetName {
            variable,
            step: number("it=")?,
            time_level: number("tl=").unwrap_or(0),
            map: number("m="),
            level: number("rl="),
            component: number("c=").unwrap_or(0),
        })
    }
}

impl Schema for Carpet {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let metadata = root.get(METADATA)?;
        let attributes = metadata.attributes();
        let count = attributes.count("nioprocs")?.max(1);
        let file_name = boxes::file_name(root);
        let named = FileName::parse(&file_name);
        // Carpet finds its checkpoints by their names. Only they have past time levels as a rule.
        let role = match &named {
            Some(FileName { is_index: true, .. }) => Role::Output,
            Some(FileName { is_checkpoint: true, .. }) => Role::Restart,
            _ if root.members(|name| name.contains(" tl=1")).next().is_some() => Role::Restart,
            _ => Role::Output,
        };
        let digits = named.and_then(|named| named.part);
        let index = digits.and_then(|digits| file_name[digits].parse().ok());
        // A file whose name has no number may have been joined from several after the run.
        let part = match index {
            Some(_) => Some(PartOf { index, count }),
            None => (count == 1).then_some(PartOf { index: Some(0), count }),
        };
        Some(Identity {
            time: attributes.number("carpet_global_time"),
            step: attributes.count("GH$iteration"),
            role,
            part,
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        if FileName::parse(&boxes::file_name(root)).is_some_and(|name| name.is_index) {
            return reading.describe("Einstein Toolkit (Carpet) index");
        }
        let kind = if reading.is_restart() { "checkpoint" } else { "output" };
        reading.describe(format!("Einstein Toolkit (Carpet) {kind}"));
        read_components(root, reading);
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let FileName { is_index, is_checkpoint, part } = FileName::parse(file_name)?;
        let role = match (is_index, is_checkpoint) {
            (true, _) => Role::Output,
            (false, true) => Role::Restart,
            // Other codes may name their parts in this way, too.
            (false, false) => Role::Unknown,
        };
        (is_checkpoint || part.is_some()).then(|| Convention {
            role,
            part,
            ..Convention::default()
        })
    }
}

fn read_components(root: &Handle, reading: &mut Reading) {
    let mut mesh = Mesh::new("component", Geometry::Cartesian);
    name_axes_of_slice(&boxes::file_name(root), &mut mesh);
    // A checkpoint has a file for each rank, unless one rank writes them all.
    let part = reading.summary.identity.part.filter(|part| part.count > 1 && reading.is_restart());
    let writer = part.and_then(|part| u32::try_from(part.index?).ok());
    let mut placed = HashMap::new();
    let mut positions = HashMap::new();
    let mut variables = HashMap::new();
    let mut evolved = HashSet::new();
    let mut steps = HashSet::new();
    for dataset in root.members(|_| true) {
        let Some((name, id)) = DatasetName::parse(&dataset.name).zip(reading.array_id(&dataset))
        else {
            continue;
        };
        steps.insert(name.step);
        let array = reading.array(id);
        let Some((level, stored)) = name.level.zip(cells_of(&array.shape)) else { continue };
        // All variables share their components, so the attributes of one are enough.
        let key = (name.step, name.map, level, name.component, stored);
        let place = *placed.entry(key).or_insert_with(|| {
            let (own, margins) = component(&dataset, name.component, level as u8, stored)?;
            let same = (name.map, own.level, own.id, own.corner, own.cells);
            let position = *positions.entry(same).or_insert_with(|| {
                mesh.boxes.push(MeshBox { writer, ..own });
                mesh.boxes.len() - 1
            });
            Some((position, margins))
        });
        let Some((position, margins)) = place.filter(|_| array.element.number().is_some()) else {
            continue;
        };
        let map = name.map.map(|map| format!(" m={map}")).unwrap_or_default();
        let full_name = format!("{} it={} tl={}{map}", name.variable, name.step, name.time_level);
        let (variable, _) = *variables.entry(full_name).or_insert_with_key(|full_name| {
            (mesh.add_variable(full_name, vec![name.variable.into()]), name.time_level)
        });
        if name.time_level > 0 {
            evolved.insert(name.variable.to_owned());
        }
        mesh.arrays.push(by_box(id, variable, position..position + 1, volume(&stored), margins));
    }

    // Variables without past time levels are mostly worked out again after a restart, and may hold
    // the NaN with which Carpet marks what was never set. At first, so may the past time levels.
    let is_restart = reading.is_restart();
    let has_stepped = reading.summary.identity.step > Some(0);
    let is_state = |variable: &crate::Variable| {
        let is_set = has_stepped || variables[&variable.name].1 == 0;
        is_restart && is_set && evolved.contains(&variable.components[0])
    };
    for variable in &mut mesh.variables {
        variable.ghost_cells =
            if is_state(variable) { GhostCells::Copies } else { GhostCells::UsuallyCopies };
    }
    reading.state_mesh(mesh, None, |variable| Claims {
        is_restart_state: is_state(variable),
        ..Claims::default()
    });
    if let Some((first, last)) = steps.iter().minmax().into_option().filter(|_| steps.len() > 1) {
        let words = format!("{}, from {first} to {last}", crate::text::count(steps.len()));
        reading.summary.add_worded("iterations", steps.len(), [words]);
    }
}

/// Only the name of a file of slices says which axes they have: `rho.xz.h5`.
fn name_axes_of_slice(file_name: &str, mesh: &mut Mesh) {
    let is_axes = |word: &&str| ["y", "z", "xz", "yz"].contains(word);
    let axes = file_name.split('.').skip(1).find(is_axes).unwrap_or_default();
    for (name, letter) in mesh.axes.iter_mut().zip(axes.chars()) {
        *name = letter.into();
    }
}

/// The box of a dataset, with a cell around each of its points, and its ghost zones.
fn component(
    dataset: &Handle,
    id: u64,
    level: u8,
    stored: Triple,
) -> Option<(MeshBox, [Triple; 2])> {
    let attributes = dataset.attributes();
    let dimensions = dataset.shape()?.len();
    let vector = |name| attributes.numbers(name).filter(|vector| vector.len() == dimensions);
    let origin = vector("origin")?;
    let delta = vector("delta").filter(|delta| delta.iter().all(|&width| width > 0.0))?;
    let first_index = vector("iorigin")?;
    let ghosts = attributes.counts("cctk_nghostzones").unwrap_or_default();
    let is_outer = attributes.counts("cctk_bbox").unwrap_or_default();
    let mut margins = [[0; 3]; 2];
    let mut cells = stored;
    let mut corner = [0; 3];
    let mut bounds = Bounds::default();
    for axis in 0..dimensions {
        let layers = |side: usize| match is_outer.get(2 * axis + side) {
            Some(0) => ghosts.get(axis).copied().unwrap_or(0),
            _ => 0,
        };
        if layers(0).saturating_add(layers(1)) < stored[axis] {
            (margins[0][axis], margins[1][axis]) = (layers(0), layers(1));
        }
        let before = margins[0][axis];
        cells[axis] -= before + margins[1][axis];
        corner[axis] = i64::from(first_index[axis] as i32).checked_add_unsigned(before)?;
        bounds.low[axis] = origin[axis] + (before as f64 - 0.5) * delta[axis];
        bounds.high[axis] = bounds.low[axis] + cells[axis] as f64 * delta[axis];
    }
    Some((MeshBox { corner: Some(corner), ..MeshBox::new(id, level, bounds, cells) }, margins))
}
