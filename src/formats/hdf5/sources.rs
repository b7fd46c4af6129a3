//! The other files in which the values of an external or virtual dataset lie.

use itertools::Itertools;

use super::disk::cursor::{Cursor, Pointer, lossy};
use super::disk::global_heap;
use super::disk::selection::Selection;
use super::fault::Read;
use super::probe::Probe;

/// The name by which a virtual dataset means its own file.
pub const SAME_FILE: &str = ".";

pub struct SourceFile {
    pub name: String,
    /// The dataset in it, if it is an HDF5 file.
    pub dataset: Option<String>,
    /// Which part of it is used, and for what.
    pub part: String,
    /// The same as selections in the source and in the virtual dataset.
    pub selections: Option<(Selection, Selection)>,
    /// The same as the offset and the size in a plain file; `u64::MAX` is no limit.
    pub span: Option<(u64, u64)>,
}

/// Names the files in a few words: `a.h5, b.h5 and 3 more`.
pub fn names<'a>(sources: impl IntoIterator<Item = &'a SourceFile>) -> String {
    let name =
        |source: &'a SourceFile| if source.name == SAME_FILE { "this file" } else { &source.name };
    crate::text::some_of(sources.into_iter().map(name).unique(), 3)
}

/// Reads the mappings of a virtual dataset from the global heap.
pub fn read_mappings(probe: &Probe, collection: Pointer, index: u64) -> Read<Vec<SourceFile>> {
    let blob = global_heap::fetch(probe, "list of virtual mappings", collection, index)?;
    blob.verify()?;
    let mut cursor = blob.cursor();
    let version = cursor.version(0..=1)?;
    let mut sources = Vec::new();
    for _ in 0..cursor.length("number of entries")? {
        let start = cursor.position();
        let source = read_mapping(&mut cursor, version, &sources)?;
        let names = source.name.len() + source.dataset.as_ref().map_or(0, String::len);
        probe.spend(names as u64 + cursor.position() - start, blob.range())?;
        cursor.label(start, || "mapping");
        sources.push(source);
    }
    Ok(sources)
}

fn read_mapping(cursor: &mut Cursor, version: u64, earlier: &[SourceFile]) -> Read<SourceFile> {
    const SHARES_FILE: u64 = 1;
    const SHARES_DATASET: u64 = 2;
    const IN_SAME_FILE: u64 = 4;
    let flags = if version == 0 { 0 } else { cursor.flags(7)? };
    let shared = |cursor: &mut Cursor| {
        let number = cursor.length("number of the entry with the same name")? as usize;
        cursor
            .ensure(number < earlier.len(), || "refers to a later entry")
            .map(|()| &earlier[number])
    };
    let name = match flags {
        _ if flags & IN_SAME_FILE != 0 => SAME_FILE.into(),
        _ if flags & SHARES_FILE != 0 => shared(cursor)?.name.clone(),
        _ => lossy(cursor.terminated("source file name")?),
    };
    let dataset = match flags & SHARES_DATASET {
        0 => Some(lossy(cursor.terminated("source dataset name")?)),
        _ => shared(cursor)?.dataset.clone(),
    };
    let (from, to) = (Selection::read(cursor)?, Selection::read(cursor)?);
    Ok(SourceFile {
        name,
        dataset,
        part: format!("{} into {}", from.words, to.words),
        selections: Some((from, to)),
        span: None,
    })
}
