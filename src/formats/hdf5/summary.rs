//! What `info` shows of an HDF5 file.

use itertools::Itertools;

use super::catalog::{Catalog, ObjectKind};
use crate::{Summary, Value, text};

/// Adds the facts that any HDF5 file has.
pub fn add_structure(catalog: &Catalog, summary: &mut Summary) {
    let superblock = &catalog.file.superblock;
    if !superblock.range.is_empty() {
        let version = superblock.version;
        summary.add_worded("superblock_version", version, [version.to_string()]);
    }
    if superblock.range.start > 0 {
        summary.add_worded(
            "user_block",
            superblock.range.start,
            [text::size(superblock.range.start)],
        );
    }
    let count = |kind| catalog.objects.iter().filter(|entry| entry.kind == kind).count() as u64;
    summary.add("groups", count(ObjectKind::Group));
    summary.add("datasets", catalog.arrays.len());
    let rare = [
        ("named_datatypes", count(ObjectKind::Datatype)),
        ("soft_links", catalog.counts.soft_links),
        ("external_links", catalog.counts.foreign_links),
        ("unreadable_objects", count(ObjectKind::Lost)),
        ("found_datasets", catalog.file.recovery.datasets as u64),
    ];
    rare.into_iter()
        .filter(|(_, count)| *count > 0)
        .for_each(|(key, count)| summary.add(key, count));
    add_storage(catalog, summary);
}

fn add_storage(catalog: &Catalog, summary: &mut Summary) {
    let chunked = catalog.arrays.iter().filter(|array| array.chunks().is_some()).collect_vec();
    if !chunked.is_empty() {
        let chunks: usize = chunked.iter().map(|array| array.block_count()).sum();
        let words =
            format!("{} in {}", text::count(chunks), text::counted(chunked.len(), "dataset"));
        summary.add_worded("chunks", chunks, [words]);
    }
    let filters = chunked.iter().flat_map(|array| array.filters()).unique_by(|filter| filter.id);
    let filters = filters.map(|filter| filter.label()).collect_vec();
    if !filters.is_empty() {
        summary.add_worded("filters", Value::list(filters.clone()), [text::some_of(filters, 8)]);
    }
    let metadata =
        catalog.extents.iter().map(|extent| extent.range.len()).fold(0, u64::saturating_add);
    summary.add_worded("metadata_size", metadata, [text::size(metadata)]);
}
