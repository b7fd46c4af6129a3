//! Shamrock SPH dumps of any size, and taking real dumps apart to damage them.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::{Value as Json, json};

const NONE: u64 = u64::MAX;
const GRID: u64 = 1 << 21;
const FIELDS: [(&str, usize); 9] = [
    ("xyz", 3),
    ("vxyz", 3),
    ("axyz", 3),
    ("axyz_ext", 3),
    ("hpart", 1),
    ("uint", 1),
    ("duint", 1),
    ("divv", 1),
    ("curlv", 3),
];
pub const BYTES_PER_PARTICLE: u64 = 19 * 8;
const PREFIX: u64 = 8 + 8 * FIELDS.len() as u64;

/// The lower corner and the side, on the patch grid.
type Cube = ([u64; 3], u64);

/// A dump of `8^depth` equal patches in the unit cube, of which the first few may be split in eight.
#[derive(Clone, Copy)]
pub struct SphDump {
    pub depth: u32,
    pub splits: u64,
    pub particles_per_patch: u64,
    pub ranks: u64,
    pub time: f64,
    /// Writes only the headers and the prefixes, leaving holes for the data.
    pub sparse: bool,
}

impl SphDump {
    /// Eight patches of four ranks, of about this many bytes in all.
    pub fn of_size(bytes: u64) -> Self {
        SphDump {
            depth: 1,
            splits: 0,
            particles_per_patch: bytes / 8 / BYTES_PER_PARTICLE,
            ranks: 4,
            time: 1.0,
            sparse: false,
        }
    }

    pub fn write(&self, path: &Path) {
        let inner = (8u64.pow(self.depth) - 1) / 7 + self.splits;
        let (nodes, cubes) = tree(inner, self.particles_per_patch);
        let bytecount = PREFIX + self.particles_per_patch * BYTES_PER_PARTICLE;
        let ids = 0..cubes.len() as u64;
        let table = json!({
            "bytecounts": vec![bytecount; cubes.len()],
            "offsets": ids.clone().map(|id| id * bytecount).collect::<Vec<_>>(),
            "pids": ids.clone().collect::<Vec<_>>(),
        });
        let user = json!({"solver_config": {
            "boundary_config": {"bc_type": "free"},
            "eos_config": {"eos_type": "adiabatic", "gamma": 1.4},
            "gpart_mass": 1e-6,
            "kernel_id": "M4<f64>",
        }});
        let headers =
            frame(&[user, self.patch_metadata(nodes, &cubes), table].map(|json| pretty(&json)));
        let file = File::create(path).unwrap();
        file.write_all_at(&headers, 0).unwrap();
        file.set_len(headers.len() as u64 + ids.end * bytecount).unwrap();
        for (id, cube) in ids.zip(cubes) {
            self.write_payload(&file, headers.len() as u64 + id * bytecount, cube);
        }
    }

    fn patch_metadata(&self, nodes: Vec<Json>, cubes: &[Cube]) -> Json {
        let patch = |(id, (corner, side)): (usize, &Cube)| {
            json!({
                "coord_max": corner.map(|low| low + side - 1),
                "coord_min": corner,
                "id_patch": id,
                "load_value": self.particles_per_patch,
                "node_owner_id": id as u64 * self.ranks / cubes.len() as u64,
                "pack_node_index": NONE,
            })
        };
        let flagged = |flag: &str| -> Vec<_> {
            nodes
                .iter()
                .filter(|node| node[1]["tree_node"][flag] == true)
                .map(|node| node[0].clone())
                .collect()
        };
        let edge = |name: &str, data: f64| json!({"data": data, "label": name, "tex_symbol": name, "type": "IDataEdgeSerializable<f64>"});
        json!({
            "crit_patch_merge": 1,
            "crit_patch_split": 1_000_000,
            "patchdata_layout": FIELDS.map(|(name, components)| {
                json!({"field_name": name, "nvar": 1, "type": if components == 3 { "f64_3" } else { "f64" }})
            }),
            "patchlist": {
                "_next_patch_id": cubes.len(),
                "global": cubes.iter().enumerate().map(patch).collect::<Vec<_>>(),
                "is_load_values_up_to_date": true,
            },
            "patchtree": {
                "leaf_key": flagged("is_leaf"),
                "next_id": nodes.len(),
                "parent_of_only_leaf_key": flagged("child_are_all_leafs"),
                "roots_id": [0],
                "tree": nodes,
            },
            "sim_box": {
                "box_max": [1.0, 1.0, 1.0],
                "box_min": [0.0, 0.0, 0.0],
                "coordtype": "f64_3",
                "patchcoormax": [GRID - 1, GRID - 1, GRID - 1],
                "patchcoormin": [0, 0, 0],
            },
            "synchronized_data": {"edges": {"dt": edge("dt", 0.001), "time": edge("time", self.time)}},
        })
    }

    fn write_payload(&self, file: &File, start: u64, (corner, side): Cube) {
        const BATCH: usize = 3 << 16;
        let words = [PREFIX - 8].into_iter().chain([self.particles_per_patch; FIELDS.len()]);
        file.write_all_at(&words.flat_map(u64::to_le_bytes).collect::<Vec<u8>>(), start).unwrap();
        let (mut offset, mut random) = (start + PREFIX, Random(start));
        let side = side as f64 / GRID as f64;
        for (name, components) in FIELDS.into_iter().filter(|_| !self.sparse) {
            let count = self.particles_per_patch as usize * components;
            for first in (0..count).step_by(BATCH) {
                let value = |position: usize| match (name, random.fraction()) {
                    ("xyz", fraction) => {
                        corner[position % 3] as f64 / GRID as f64 + side * fraction
                    }
                    ("axyz_ext", _) => 0.0,
                    ("hpart" | "uint", fraction) => 0.01 + fraction,
                    (_, fraction) => fraction - 0.5,
                };
                let bytes: Vec<[u8; 8]> =
                    (first..count.min(first + BATCH)).map(value).map(f64::to_le_bytes).collect();
                file.write_all_at(bytes.as_flattened(), offset).unwrap();
                offset += 8 * bytes.len() as u64;
            }
        }
    }
}

/// A quick, repeatable stream of numbers.
pub struct Random(pub u64);

impl Random {
    /// The next number in [0, 1).
    pub fn fraction(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// An octree numbered level by level, whose first so many nodes have children, and its leaves.
fn tree(inner: u64, load: u64) -> (Vec<Json>, Vec<Cube>) {
    let mut cubes = vec![([0; 3], GRID)];
    for parent in 0..inner as usize {
        let (corner, side) = cubes[parent];
        let child =
            |k: u64| std::array::from_fn(|axis| corner[axis] + (k >> (2 - axis) & 1) * side / 2);
        cubes.extend((0..8).map(|k| (child(k), side / 2)));
    }
    let node = |(id, &(corner, side)): (u64, &Cube)| {
        let is_leaf = id >= inner;
        let children: [u64; 8] = if is_leaf {
            [NONE, 0, 0, 0, 0, 0, 0, 0]
        } else {
            std::array::from_fn(|k| 8 * id + 1 + k as u64)
        };
        json!([id, {
            "linked_patchid": id.checked_sub(inner).unwrap_or(NONE),
            "load_value": load,
            "patch_coord": {"max": corner.map(|low| low + side - 1), "min": corner},
            "tree_node": {
                "child_are_all_leafs": !is_leaf && children[0] >= inner,
                "childs_nid": children,
                "is_leaf": is_leaf,
                "level": (GRID / side).ilog2(),
                "parent_nid": id.checked_sub(1).map_or(NONE, |id| id / 8),
            },
        }])
    };
    ((0..).zip(&cubes).map(node).collect(), cubes.split_off(inner as usize))
}

/// JSON as Shamrock spells it.
fn pretty(json: &Json) -> Vec<u8> {
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    serde::Serialize::serialize(
        json,
        &mut serde_json::Serializer::with_formatter(&mut text, formatter),
    )
    .unwrap();
    text
}

fn frame(headers: &[Vec<u8>; 3]) -> Vec<u8> {
    headers
        .iter()
        .flat_map(|text| [&(text.len() as u64).to_le_bytes()[..], text].concat())
        .collect()
}

/// A model's dump with current offsets, taken apart without any of dumpview's code.
#[derive(Clone)]
pub struct Parts {
    pub user: Json,
    pub patches: Json,
    pub table: Json,
    pub payloads: Vec<u8>,
    original: [(Json, Vec<u8>); 3],
}

impl Parts {
    pub fn of(mut bytes: &[u8]) -> Self {
        let original = [(); 3].map(|()| {
            let (length, rest) = bytes.split_first_chunk().unwrap();
            let (text, rest) = rest.split_at(u64::from_le_bytes(*length) as usize);
            bytes = rest;
            (serde_json::from_slice::<Json>(text).unwrap(), text.to_vec())
        });
        let [user, patches, table] = original.clone().map(|(json, _)| json);
        Parts { user, patches, table, payloads: bytes.into(), original }
    }

    /// A header that was not edited keeps its spelling, and so its length.
    pub fn headers(&self) -> Vec<u8> {
        let edited = [&self.user, &self.patches, &self.table];
        frame(&std::array::from_fn(|at| match &self.original[at] {
            (json, text) if json == edited[at] => text.clone(),
            _ => pretty(edited[at]),
        }))
    }

    pub fn bytes(&self) -> Vec<u8> {
        [self.headers(), self.payloads.clone()].concat()
    }

    /// The bytes in the file of the payload with this position in the table.
    pub fn payload(&self, entry: usize) -> Range<usize> {
        let [offset, size] = ["offsets", "bytecounts"]
            .map(|column| self.table[column][entry].as_u64().unwrap() as usize);
        let start = self.headers().len() + offset;
        start..start + size
    }

    /// The bytes in the file of one field of a payload, all of whose scalars have 8 bytes.
    pub fn field(&self, entry: usize, name: &str) -> Range<usize> {
        let layout = self.patches["patchdata_layout"].as_array().unwrap();
        let offset = self.table["offsets"][entry].as_u64().unwrap() as usize;
        let objects =
            u32::from_le_bytes(*self.payloads[offset + 8..].first_chunk().unwrap()) as usize;
        let mut start = self.payload(entry).start + 8 + 8 * layout.len();
        for field in layout {
            let components = if field["type"].as_str().unwrap().ends_with("_3") { 3 } else { 1 };
            let size = 8 * objects * components * field["nvar"].as_u64().unwrap() as usize;
            if field["field_name"] == name {
                return start..start + size;
            }
            start += size;
        }
        panic!("there is no field {name}");
    }
}
