//! Shamrock dumps, written as Shamrock does: the headers by the root, and each patch by its owner
//! alone. Each batch is a patch, a unit cube in a row of roots along x. Each layer is an object,
//! with a position and one field that holds the layer's values.

use std::ops::Range;

use dumpview_cli::Failure;
use dumpview_cli::commands::bench::name_of;
use itertools::{Itertools, iproduct};
use serde_json::{Value as Json, json};

use super::case::Case;
use super::division::Division;
use super::filler::Element;
use super::trial::Trial;
use crate::file::SharedFile;
use crate::world::World;

/// The root holds the description of all patches in memory.
pub const MAX_PATCHES: u64 = 1 << 17;
const NONE: u64 = u64::MAX;
/// The steps of the patch grid along an axis.
const GRID: u64 = 1 << 21;
const FIELDS: u64 = 2;
const COUNTS_SIZE: u64 = 8 * FIELDS;
const POSITION_SIZE: u64 = 24;

pub fn write<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let dump = Dump::new(trial.case, trial.world);
    for (iteration, path) in (0..).zip(trial.paths) {
        let file = trial.create(path)?;
        trial.clock.lap(|| file.write_at(0, &dump.headers))?;
        trial.write_block(iteration, |batch, values| match dump.patch_of(&batch) {
            Some(patch) => patch.write(&file, dump.start, bytemuck::cast_slice(values)),
            None => Ok(()),
        })?;
        trial.close(file)?;
    }
    Ok(())
}

pub fn read<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let dump = Dump::new(trial.case, trial.world);
    trial.read_files(|batch| dump.start + dump.patch_of(batch).map_or(0, Patch::values_offset))
}

struct Patch {
    id: u64,
    owner: usize,
    layers: Range<u64>,
    /// Its payload, counted from the first.
    bytes: Range<u64>,
}

impl Patch {
    fn all(division: &Division) -> Vec<Patch> {
        let mut patches = Vec::<Patch>::new();
        for (owner, round) in iproduct!(0..division.ranks, 0..division.rounds()) {
            let (layers, id) = (division.batch(owner, round), patches.len() as u64);
            if !layers.is_empty() {
                let start = patches.last().map_or(0, |patch| patch.bytes.end);
                let size = division.bytes_of(layers.clone()).next_multiple_of(8);
                let mut patch = Patch { id, owner, layers, bytes: start..start };
                patch.bytes.end = patch.values_offset() + size;
                patches.push(patch);
            }
        }
        patches
    }

    fn objects(&self) -> u64 {
        self.layers.end - self.layers.start
    }

    fn values_offset(&self) -> u64 {
        self.bytes.start + 8 + COUNTS_SIZE + self.objects() * POSITION_SIZE
    }

    fn write(&self, file: &SharedFile, first_payload: u64, values: &[u8]) -> Result<(), Failure> {
        let objects = self.objects();
        let along_x = |object: u64| self.id as f64 + (object as f64 + 0.5) / objects as f64;
        let positions = (0..objects).flat_map(|object| [along_x(object), 0.5, 0.5]);
        let counts = [COUNTS_SIZE].into_iter().chain([objects; FIELDS as usize]);
        let front = counts.chain(positions.map(f64::to_bits)).collect_vec();
        file.write_at(first_payload + self.bytes.start, bytemuck::cast_slice(&front))?;
        let (start, padding) = (first_payload + self.values_offset(), values.len() % 8);
        file.write_at(start, values)?;
        file.write_at(start + values.len() as u64, &[0; 4][..padding])
    }
}

struct Dump {
    patches: Vec<Patch>,
    /// Empty except on the root.
    headers: Vec<u8>,
    /// Where the payloads begin.
    start: u64,
}

impl Dump {
    /// Collective.
    fn new(case: &Case, world: World) -> Self {
        let patches = Patch::all(&case.division);
        let headers = if world.is_root() { headers(case, &patches) } else { Vec::new() };
        Dump { start: world.max(headers.len() as u64), patches, headers }
    }

    fn patch_of(&self, batch: &Range<u64>) -> Option<&Patch> {
        let position = self.patches.partition_point(|patch| patch.layers.start < batch.start);
        self.patches.get(position).filter(|_| !batch.is_empty())
    }
}

fn headers(case: &Case, patches: &[Patch]) -> Vec<u8> {
    let column = |of: fn(&Patch) -> u64| patches.iter().map(of).collect_vec();
    let table = json!({
        "bytecounts": column(|patch| patch.bytes.end - patch.bytes.start),
        "offsets": column(|patch| patch.bytes.start),
        "pids": column(|patch| patch.id),
    });
    let texts = [json!({"written_by": "dumpview bench"}), patch_metadata(case, patches), table];
    let framed = |text: String| [&(text.len() as u64).to_ne_bytes(), text.as_bytes()].concat();
    texts.map(|json| framed(json.to_string())).concat()
}

fn patch_metadata(case: &Case, patches: &[Patch]) -> Json {
    let count = patches.len() as u64;
    let (side, ids) = (GRID / count.next_power_of_two(), (0..count).collect_vec());
    let (low, high) = (|id| [id * side, 0, 0], |id| [(id + 1) * side - 1, side - 1, side - 1]);
    let entry = |patch: &Patch| {
        json!({
            "coord_max": high(patch.id),
            "coord_min": low(patch.id),
            "id_patch": patch.id,
            "load_value": patch.objects(),
            "node_owner_id": patch.owner,
            "pack_node_index": NONE,
        })
    };
    json!({
        "crit_patch_merge": 1,
        "crit_patch_split": u32::MAX,
        "patchdata_layout": [
            {"field_name": "xyz", "nvar": 1, "type": "f64_3"},
            {"field_name": "values", "nvar": case.division.layer_len, "type": name_of(case.dtype)},
        ],
        "patchlist": {
            "_next_patch_id": count,
            "global": patches.iter().map(entry).collect_vec(),
            "is_load_values_up_to_date": true,
        },
        "patchtree": {
            "leaf_key": ids,
            "next_id": count,
            "parent_of_only_leaf_key": [],
            "roots_id": ids,
            "tree": patches.iter().map(|of| root(of, low(of.id), high(of.id))).collect_vec(),
        },
        "sim_box": {
            "box_max": [count as f64, 1.0, 1.0],
            "box_min": [0.0, 0.0, 0.0],
            "coordtype": "f64_3",
            "patchcoormax": high(count - 1),
            "patchcoormin": low(0),
        },
    })
}

/// A tree that is a single leaf.
fn root(patch: &Patch, low: [u64; 3], high: [u64; 3]) -> Json {
    json!([patch.id, {
        "linked_patchid": patch.id,
        "load_value": patch.objects(),
        "patch_coord": {"max": high, "min": low},
        "tree_node": {
            "child_are_all_leafs": false,
            "childs_nid": [NONE, 0, 0, 0, 0, 0, 0, 0],
            "is_leaf": true,
            "level": 0,
            "parent_nid": NONE,
        },
    }])
}
