//! The snapshots of Gadget, and of the codes that took over its header: AREPO, GIZMO, SWIFT.

mod cells;
mod counts;
mod header;
mod summary;
mod units;

pub(super) use units::unit;

use std::sync::Arc;

use super::names::numbers_in;
use super::particles::{ParticleSet, Particles};
use super::{Handle, Reading, Schema};
use crate::{ArrayId, Convention, Identity, PartOf, Role, Severity};
use header::{Header, Writer};

const POSITIONS: [&str; 2] = ["Coordinates", "IntCoordinates"];
const VELOCITIES: &str = "Velocities";
const IDS: &str = "ParticleIDs";
/// SWIFT's black holes have the second.
const MASSES: [&str; 2] = ["Masses", "DynamicalMasses"];
/// What is positive in gas. SWIFT changed to plurals in version 0.8.
const GAS_POSITIVE: [&str; 6] = [
    "Density",
    "Densities",
    "InternalEnergy",
    "InternalEnergies",
    "SmoothingLength",
    "SmoothingLengths",
];
/// GIZMO has this where it splits particles, whose children keep their parent's id.
const CHILD_NUMBERS: &str = "ParticleChildIDsNumber";
/// The names of halo catalogues, and of snapshots of chosen particles, have one of these.
const OUTPUT_NAMES: [&str; 3] = ["fof_tab_", "fof_subhalo_tab_", "-prevmostboundonly"];

pub struct Gadget;

/// The particles of one type.
struct Species<'a> {
    number: usize,
    group: Handle<'a>,
    arrays: Vec<ArrayId>,
    /// Those of the arrays that the code itself is known to write with a row for each particle.
    standard: Vec<ArrayId>,
    /// How many there are, going by the arrays.
    count: u64,
    positions: Option<ArrayId>,
    masses: Option<ArrayId>,
    ids: Option<ArrayId>,
}

impl Schema for Gadget {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let group = root.get("Header")?;
        let attributes = group.attributes();
        let time = attributes.number("Time");
        let part = |key| {
            let count = attributes.count(key).filter(|&count| count > 0)?;
            Some(PartOf { index: attributes.count("ThisFile").filter(|_| count > 1), count })
        };
        let (role, part) = match Header::read(root, attributes) {
            Some(header) => (role(root, &header), part("NumFilesPerSnapshot")),
            None => attributes.get("Ngroups_ThisFile").map(|_| (Role::Output, part("NumFiles")))?,
        };
        Some(Identity { time, step: None, role, part })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        let Some(group) = root.get("Header") else { return };
        let Some(header) = Header::read(root, group.attributes()) else {
            return reading.describe("Gadget-style halo catalogue");
        };
        let all: Vec<_> = (0..header.here.len())
            .filter_map(|number| Species::read(root, number, &header, reading))
            .collect();
        summary::describe(root, &header, &all, reading);
        counts::check(root, &header, &all, reading);
        state_rules(&header, &all, reading);
        let sets = all.iter().map(|species| ParticleSet {
            arrays: species.arrays.clone(),
            positions: species.positions.into_iter().collect(),
            ids: species.ids,
            cells: cells::read(root, &header, species, reading),
        });
        let sets = sets.collect();
        reading.on_demand = Some(Arc::new(Particles(sets)));
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let is_output = is_named_as_output(file_name) && file_name.ends_with(".hdf5");
        let role = if is_output { Role::Output } else { Role::Unknown };
        let part = part_in(file_name);
        (is_output || part.is_some()).then(|| Convention { role, part, ..Convention::default() })
    }
}

/// In `snap_003.0.hdf5` the snapshot's number is padded, and the part's is not.
fn part_in(file_name: &str) -> Option<std::ops::Range<usize>> {
    let patterns = ["*#.#.hdf5", "*#.#.h5"];
    let numbers = patterns.iter().find_map(|pattern| numbers_in(file_name, pattern))?;
    let [snapshot, part] = &numbers[..] else { return None };
    let is_unpadded = part.len() == 1 || !file_name[part.clone()].starts_with('0');
    (snapshot.len() >= 3 && is_unpadded).then(|| part.clone())
}

fn is_named_as_output(file_name: &str) -> bool {
    OUTPUT_NAMES.iter().any(|mark| file_name.contains(mark))
}

fn role(root: &Handle, header: &Header) -> Role {
    let name = root.file.source.path().file_name().unwrap_or_default().to_string_lossy();
    let is_cut_down = || {
        let first = (0..header.here.len()).find_map(|number| root.get(&group_name(number)));
        first.is_some_and(|group| group.has("Masses") && !group.has(VELOCITIES) && !group.has(IDS))
    };
    match header.writer {
        Writer::Swift => Role::Output,
        Writer::Unknown => Role::Restart,
        _ if is_named_as_output(&name) || is_cut_down() => Role::Output,
        _ => Role::Restart,
    }
}

fn group_name(number: usize) -> String {
    format!("PartType{number}")
}

impl<'a> Species<'a> {
    fn read(root: &Handle<'a>, number: usize, header: &Header, reading: &Reading) -> Option<Self> {
        let group = root.get(&group_name(number))?;
        let first_of = |names: &[&str]| {
            let id = names.iter().find_map(|name| reading.array_at(&group, name))?;
            reading.array(id).element.number().map(|_| id)
        };
        let is_column = |&id: &ArrayId| reading.array(id).row_len() == 1;
        let is_integer =
            |&id: &ArrayId| reading.array(id).element.number().is_some_and(|n| !n.is_float());
        let names = POSITIONS.iter().chain(&MASSES).chain(&[VELOCITIES, IDS]).chain(&GAS_POSITIVE);
        let standard: Vec<_> = names.filter_map(|name| reading.array_at(&group, name)).collect();
        let arrays = reading.arrays_in(&group);
        let telling = if standard.is_empty() { &arrays } else { &standard };
        let count = reading.rows_of(telling, header.here[number]);
        Some(Species {
            number,
            count,
            positions: first_of(&POSITIONS).filter(|&id| reading.array(id).shape.len() == 2),
            masses: first_of(&MASSES).filter(is_column),
            ids: first_of(&[IDS]).filter(is_column).filter(is_integer),
            group,
            arrays,
            standard,
        })
    }
}

fn state_rules(header: &Header, all: &[Species], reading: &mut Reading) {
    let is_restart = reading.summary.identity.role == Role::Restart;
    for species in all {
        reading.expect_stored(&species.standard);
        if is_restart {
            reading.restart_state(species.standard.iter().copied());
        }
        reading.rules.pile_ups.add(species.positions);
        reading.rules.positive.add(species.masses, Severity::Warning);
    }
    if let Some(gas) = all.iter().find(|species| species.number == 0) {
        let ids: Vec<_> =
            GAS_POSITIVE.iter().filter_map(|name| reading.array_at(&gas.group, name)).collect();
        match header.writer {
            // Initial conditions leave these for the code to work out.
            Writer::Unknown => reading.rules.positive.add_unless_all_zero(ids),
            _ => reading.rules.positive.add(ids, Severity::Warning),
        }
    }
    if !all.iter().any(|species| species.group.has(CHILD_NUMBERS)) {
        reading.rules.unique_ids.add(all.iter().filter_map(|species| species.ids));
    }
    summary::add_totals(header, all, reading);
}
