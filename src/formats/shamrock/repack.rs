//! The headers of a dump whose patches get new owners. All other text stays byte for byte.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dump::Dump;
use super::json::Json;
use super::offset_table::Entry;
use super::spelling;
use crate::{ByteRange, Findings, Severity, Source};

/// The patch grid has this many bits on each axis.
const GRID_BITS: u32 = 21;

/// A patch, and where its payload lies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StoredPatch {
    /// Its `id_patch`.
    pub id: u64,
    /// The rank that owns it.
    pub owner: u32,
    /// How many objects its payload holds.
    pub objects: u64,
    /// Its payload, in the file.
    pub bytes: ByteRange,
}

/// A sound dump, taken apart.
pub struct Repacking {
    /// In the order of a Hilbert curve, so that any run of them is compact in space.
    pub patches: Vec<StoredPatch>,
    /// Whether a gap precedes the payloads, as in Shamrock v2024.10.
    pub is_legacy: bool,
    /// What an object is called: `particle`, `block`.
    pub object_noun: &'static str,
    headers: [Json; 3],
}

impl Repacking {
    /// `None` if the metadata has an error, or cannot be read.
    pub fn read(source: &Arc<Source>) -> Option<Self> {
        let mut findings = Findings::default();
        let dump = Dump::read(source, &mut findings);
        let list = dump.list.as_ref().filter(|_| findings.worst() < Some(Severity::Error))?;
        let placed = dump.payloads.iter().map(|payload| {
            let (id, objects, bytes) = (payload.id, payload.objects, payload.bytes);
            let place = hilbert_index(list.get(id)?.extent().min);
            Some((place, StoredPatch { id, owner: payload.owner?, objects, bytes }))
        });
        let mut placed: Vec<_> = placed.collect::<Option<_>>()?;
        placed.sort_unstable_by_key(|(place, patch)| (*place, patch.id));
        let texts = dump.headers.iter().filter_map(|header| Json::read(source, header.text));
        Some(Repacking {
            patches: placed.into_iter().map(|(_, patch)| patch).collect(),
            is_legacy: dump.table.legacy_gap.is_some(),
            object_noun: dump.object_noun(),
            headers: texts.collect_array()?,
        })
    }

    /// The three headers for these patches, given in the order of the new file and with their
    /// `bytes` counted from the first payload.
    pub fn headers(&self, patches: &[StoredPatch]) -> Option<Vec<u8>> {
        let [user, metadata, table] = &self.headers;
        let owners: HashMap<u64, u32> =
            patches.iter().map(|patch| (patch.id, patch.owner)).collect();
        let new_owner = |entry: Json| {
            let members = entry.members().ok()?;
            let owner = owners.get(&members.get("id_patch")?.to()?)?;
            Some((members.get("node_owner_id")?.range(), owner.to_string().into_bytes()))
        };
        let entries = metadata.get(&["patchlist", "global"])?.items();
        let owners = entries.into_iter().map(new_owner).collect::<Option<_>>()?;

        let entry = |patch: &StoredPatch| Entry {
            wrapped: None,
            id: patch.id,
            offset: patch.bytes.start,
            bytecount: patch.bytes.len(),
        };
        let columns = spelling::columns(&patches.iter().map(entry).collect_vec());
        let columns = columns.map(|(key, list)| Some((table.get(&[key])?.range(), list)));
        let table = table.edited(columns.into_iter().collect::<Option<_>>()?);
        Some(spelling::framed([&user.as_stored(), &metadata.edited(owners), &table]))
    }
}

/// How far along a Hilbert curve through the patch grid a point lies (J. Skilling, 2004). The curve
/// leaves each octant only once, so any point of a patch gives the same order of patches.
fn hilbert_index(mut point: [u64; 3]) -> u64 {
    let bits = || (0..GRID_BITS).rev().map(|position| 1_u64 << position);
    for (bit, axis) in bits().cartesian_product(0..3) {
        let lower = bit - 1;
        if point[axis] & bit != 0 {
            point[0] ^= lower;
        } else {
            let differing = (point[0] ^ point[axis]) & lower;
            point[0] ^= differing;
            point[axis] ^= differing;
        }
    }
    // The interleaved bits are now the Gray code of the index.
    let gray = bits().cartesian_product(point).map(|(bit, axis)| u64::from(axis & bit != 0));
    gray.fold(0, |index, bit| index << 1 | (bit ^ index & 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_passes_from_each_cell_to_a_neighbour() {
        let cells = itertools::iproduct!(0..16_u64, 0..16_u64, 0..16_u64).map(<[u64; 3]>::from);
        let path = cells.sorted_by_key(|cell| hilbert_index(cell.map(|at| at << (GRID_BITS - 4))));
        for (from, to) in path.tuple_windows() {
            assert_eq!((0..3).map(|axis| from[axis].abs_diff(to[axis])).sum::<u64>(), 1);
        }
    }
}
