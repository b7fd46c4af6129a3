//! Reading a closed file with both libhdf5 and our walker.

use std::collections::BTreeMap;
use std::path::Path;

use dumpview_engine::work::Threads;
use dumpview_engine::{CheckOptions, Depth, OpenFile, Verdict};
use dumpview_formats::{Array, ArrayId, IndexBox, Layout};
use fastrand::Rng;
use hdf5::{Dataset, File};
use itertools::Itertools;

use crate::datasets::{self, MOST_WHOLE, Part, any_part};
use crate::files::Written;

/// Panics at the first difference.
pub fn with_libhdf5(path: &Path, written: &Written, random: &mut Rng) -> Layout {
    let (file, checkpoint) = (File::open(path).unwrap(), OpenFile::open(path, None).unwrap());
    let layout = &checkpoint.layout;
    let ours = layout.arrays.iter().map(|array| &array.path).sorted().collect_vec();
    assert_eq!(ours, written.datasets.iter().map(|dataset| &dataset.path).sorted().collect_vec());
    for dataset in &written.datasets {
        let id = layout.arrays.iter().position(|array| array.path == dataset.path).unwrap();
        let theirs = file.dataset(&dataset.path).unwrap();
        same_storage(&layout.arrays[id], &theirs, file.userblock());
        same_values(layout, id, &theirs, dataset, random);
    }
    same_metadata(layout, &file, written);

    let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let report = dumpview_engine::check(
        dumpview_engine::Request::new(&checkpoint, &options),
        &Threads::new(Some(1)),
    )
    .unwrap()
    .report;
    let findings = report.findings.iter().map(|finding| &finding.message).collect_vec();
    assert_eq!(report.verdict(), Verdict::Ok, "{findings:?} {:?}", report.unchecked);
    checkpoint.layout
}

fn same_storage(ours: &Array, theirs: &Dataset, userblock: u64) {
    /// libhdf5 walks the whole index for each chunk that it is asked about.
    const MOST_LISTED: usize = 100;
    let path = &ours.path;
    assert_eq!(ours.shape.iter().map(|&len| len as usize).collect_vec(), theirs.shape(), "{path}");
    assert_eq!(ours.stored_bytes(), theirs.storage_size(), "the stored bytes of {path}");
    let filters = theirs.filters().iter().map(|filter| filter.id() as u32).collect_vec();
    assert_eq!(ours.filters().iter().map(|filter| filter.id).collect_vec(), filters, "{path}");
    let Some(count) = theirs.num_chunks() else {
        // With a user block, libhdf5 gives an address even to storage that it has not allocated.
        if let Some(offset) = theirs.offset().filter(|_| theirs.storage_size() > 0) {
            assert_eq!(ours.single_extent().map(|bytes| bytes.start), Some(offset), "{path}");
        }
        return;
    };
    assert_eq!(ours.block_count(), count, "the chunks of {path}");
    // Its versions disagree on whether a chunk's address counts the user block.
    if count <= MOST_LISTED && userblock == 0 {
        let chunks = (0..count).map(|position| theirs.chunk_info(position).unwrap());
        let expected = chunks.map(|chunk| (chunk.addr, chunk.size)).sorted().collect_vec();
        let found = ours.blocks().map(|block| (block.bytes.start, block.bytes.len()));
        assert_eq!(found.sorted().collect_vec(), expected, "the chunks of {path}");
    }
}

/// Compares the whole if it is small, each written part with its surroundings, and random parts.
fn same_values(
    layout: &Layout,
    id: ArrayId,
    theirs: &Dataset,
    written: &datasets::Written,
    random: &mut Rng,
) {
    let shape = theirs.shape();
    let widened = |part: &Part| -> Part {
        let axes = part.iter().zip(&shape);
        axes.map(|(range, &len)| range.start.saturating_sub(2)..len.min(range.end + 2)).collect()
    };
    let mut parts = match theirs.size() {
        0 => return,
        1..=MOST_WHOLE => vec![shape.iter().map(|&len| 0..len).collect()],
        _ => written.parts.iter().map(widened).collect_vec(),
    };
    parts.push(any_part(&shape, random));
    let reader = layout.reader();
    for part in parts.iter().filter(|part| !part.iter().any(|range| range.is_empty())) {
        let (start, extent): (Vec<u64>, Vec<u64>) =
            part.iter().map(|range| (range.start as u64, range.len() as u64)).unzip();
        let place = format!("{}{part:?} of {}", written.path, layout.arrays[id].signature());
        let slab = reader.read_box(id, &IndexBox::new(&start, &extent)).complete();
        let slab = slab.unwrap_or_else(|| panic!("{place} cannot be read"));
        let pairs = slab.elements().zip_eq((written.read)(theirs, part));
        for (position, (bytes, expected)) in pairs.enumerate() {
            assert_eq!(layout.decode(id, bytes), expected, "element {position} of {place}");
        }
    }
}

fn same_metadata(layout: &Layout, file: &File, written: &Written) {
    let mut ours = BTreeMap::new();
    layout.parsed.visit_metadata(&mut |key, value| drop(ours.insert(key.to_owned(), value)));
    for attribute in &written.attributes {
        let (path, name) = (&attribute.object, &attribute.name);
        let theirs = match written.others.contains(path) {
            true => file.group(path).unwrap().attr(name),
            false => file.dataset(path).unwrap().attr(name),
        };
        let key = format!("{path}@{name}");
        assert_eq!(ours.remove(&key), Some((attribute.read)(&theirs.unwrap())), "{key}");
    }
    assert_eq!(ours.keys().collect_vec(), written.others.iter().sorted().collect_vec());
}
