//! Which objects and bytes belong to which iteration, in a file that has a group or a row for each.

use super::catalog::{Catalog, ObjectId, ObjectKind};
use super::codes;
use super::disk::cursor::Pointer;
use super::disk::message::link::Target;
use super::fault::Owner;
use crate::{ArrayId, Basis, Iterations, Storage, StoredIteration, joined};

/// The group of one iteration.
pub struct IterationGroup {
    pub step: Option<u64>,
    pub time: Option<f64>,
    pub header: Pointer,
}

/// Divides a file among these groups, which come oldest first.
pub fn divide(catalog: &Catalog, groups: &[IterationGroup]) -> Iterations {
    let mut list = Vec::new();
    let mut homes: Vec<Option<usize>> = vec![None; catalog.objects.len()];
    for (position, group) in groups.iter().enumerate() {
        let id = catalog.by_address.get(&group.header.to).copied();
        list.push(StoredIteration {
            step: group.step,
            time: group.time.filter(|time| time.is_finite()),
            prefix: id
                .map_or("/".into(), |id| catalog.path(id).trim_end_matches('/').to_owned() + "/"),
            borrows: id.is_none_or(|id| *homes[id as usize].get_or_insert(position) != position),
            is_lost: id.is_some_and(|id| catalog.object(id).kind == ObjectKind::Lost),
            ..StoredIteration::default()
        });
    }
    // A group comes before its members.
    for (id, entry) in catalog.objects.iter().enumerate() {
        homes[id] = homes[id].or_else(|| homes[entry.parent?.0 as usize]);
    }
    for (id, origin) in catalog.origins.iter().enumerate() {
        if let Some(home) = homes[origin.object as usize] {
            list[home].arrays.push(id);
        }
    }
    let mut iterations = of_file(catalog, list);
    if groups.len() > 1 {
        add_bytes(catalog, &homes, &mut iterations);
        mark_borrowers(catalog, &homes, &mut iterations.list);
    }
    iterations
}

/// Divides a file among iterations that each have one row of these arrays.
pub fn divide_rows(
    catalog: &Catalog,
    mut list: Vec<StoredIteration>,
    shared_arrays: Vec<ArrayId>,
) -> Iterations {
    /// Keeps the ranges within 32 MiB, however many rows the file claims for its chunks.
    const MOST_RANGES: usize = 1 << 21;
    let mut room = MOST_RANGES;
    for (row, iteration) in (0..).zip(&mut list) {
        let arrays = shared_arrays.iter().map(|&id| &catalog.arrays[id]);
        let ranges = arrays.flat_map(|array| array.bytes_of_rows(row..row + 1));
        iteration.bytes.extend(ranges.take(room));
        room = room.saturating_sub(iteration.bytes.len().max(shared_arrays.len()));
        if room == 0 {
            return Iterations::default();
        }
    }
    let structures = catalog.extents.iter().map(|extent| extent.range);
    let shared = joined(structures.chain(catalog.faults.iter().map(|(_, range)| *range)));
    Iterations { shared, shared_arrays, ..of_file(catalog, list) }
}

fn of_file(catalog: &Catalog, list: Vec<StoredIteration>) -> Iterations {
    Iterations {
        list,
        unfinished: match catalog.is_torn {
            true => Vec::new(),
            false => vec![&codes::NOT_CLOSED, &codes::TRAILING_BYTES],
        },
        // libhdf5 refuses a cut or flagged file. openPMD-api reads the metadata of every iteration
        // on opening one, and gives up on some of the damage that it meets there.
        fatal: codes::ALL.iter().copied().filter(|code| code.basis == Basis::Format).collect(),
        ..Iterations::default()
    }
}

fn add_bytes(catalog: &Catalog, homes: &[Option<usize>], iterations: &mut Iterations) {
    let structures = catalog.extents.iter().map(|extent| (extent.owner, extent.range));
    let values = catalog.arrays.iter().zip(&catalog.origins).flat_map(|(array, origin)| {
        array.stored_ranges().map(|bytes| (Owner::Object(origin.object), bytes))
    });
    for (owner, range) in structures.chain(catalog.faults.iter().copied()).chain(values) {
        let home = match owner {
            Owner::Object(id) => homes.get(id as usize).copied().flatten(),
            Owner::File | Owner::Heap => None,
        };
        let bytes = home.map_or(&mut iterations.shared, |home| &mut iterations.list[home].bytes);
        match bytes.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => bytes.push(range),
        }
    }
    for iteration in &mut iterations.list {
        iteration.bytes = joined(std::mem::take(&mut iteration.bytes));
    }
}

/// Marks the iterations with a link that leads out of them, or with values that lie elsewhere.
fn mark_borrowers(catalog: &Catalog, homes: &[Option<usize>], list: &mut [StoredIteration]) {
    let home_at = |at: Pointer| homes[*catalog.by_address.get(&at.to)? as usize];
    for (id, entry) in catalog.objects.iter().enumerate() {
        let Some(home) = homes[id].filter(|&home| !list[home].borrows) else { continue };
        list[home].borrows = match entry.kind {
            ObjectKind::Group => {
                catalog.file.links(entry.header).iter().any(|link| match link.target {
                    Target::Hard(at) => home_at(at) != Some(home),
                    _ => true,
                })
            }
            _ => catalog.array_of(id as ObjectId).is_some_and(|array| {
                let datatype = catalog.origins[array].datatype.as_ref();
                matches!(catalog.arrays[array].storage, Storage::Elsewhere(_) | Storage::Mapped(_))
                    || datatype.is_some_and(|datatype| datatype.uses_heap())
            }),
        };
    }
}
