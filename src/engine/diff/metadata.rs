//! The metadata in which two files are not exactly alike. The rest is only ever held as digests.

use std::collections::{BTreeMap, HashSet};

use dumpview_formats::{OtherFiles, Value};
use itertools::Itertools;
use twox_hash::XxHash3_128;

use super::pool::Pool;
use crate::OpenFile;
use crate::work::WorkError;

/// The paths of what a path or a key of metadata lies in or belongs to, itself included.
pub(super) fn owners(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices(['/', '@']).map(|(at, _)| &key[..at]).chain([key])
}

/// The values in each file of the wanted keys, unless both have the same and can read it.
pub(super) fn unlike(
    pool: &Pool,
    files: [&OpenFile; 2],
    is_wanted: impl Fn(&str) -> bool + Sync,
) -> Result<BTreeMap<String, [Option<Value>; 2]>, WorkError> {
    let digests = pool.for_both(|_, side| {
        let mut digests = Vec::new();
        visit_digests(files[side], |_, _, digest| digests.push(digest));
        digests.sort_unstable();
        Ok(digests)
    })?;
    let mut unlike: BTreeMap<String, [Option<Value>; 2]> = BTreeMap::new();
    if digests[0] == digests[1] && digests[0].first() != Some(&UNREADABLE) {
        return Ok(unlike);
    }
    for (side, file) in files.into_iter().enumerate() {
        visit_digests(file, |key, value, digest| {
            let is_alike = digest != UNREADABLE && digests[1 - side].binary_search(&digest).is_ok();
            if !is_alike && is_wanted(key) {
                unlike.entry(key.into()).or_default()[side] = Some(value);
            }
        });
    }
    Ok(unlike)
}

/// Stands for the digest of a value that cannot be read, and sorts first.
const UNREADABLE: u128 = 0;

fn visit_digests(file: &OpenFile, mut visit: impl FnMut(&str, Value, u128)) {
    let mut encoded = Vec::new();
    visit_metadata(file, &mut |key, value| {
        encoded.clear();
        encoded.extend(XxHash3_128::oneshot(key.as_bytes()).to_le_bytes());
        encode(&value, &mut encoded);
        let digest =
            if value.has_unreadable() { UNREADABLE } else { XxHash3_128::oneshot(&encoded) };
        visit(key, value, digest);
    });
}

/// Appends bytes that no other value gives, nor begins with.
fn encode(value: &Value, out: &mut Vec<u8>) {
    fn tagged(tag: u8, len: usize, bytes: &[u8], out: &mut Vec<u8>) {
        out.push(tag);
        out.extend(len.to_le_bytes());
        out.extend(bytes);
    }
    match value {
        Value::Null => tagged(0, 0, &[], out),
        Value::Unreadable => tagged(1, 0, &[], out),
        Value::Bool(flag) => tagged(2, usize::from(*flag), &[], out),
        Value::Int(number) => tagged(3, 0, &number.to_le_bytes(), out),
        Value::Float(number) => tagged(4, 0, &number.to_le_bytes(), out),
        Value::Text(text) => tagged(5, text.len(), text.as_bytes(), out),
        Value::Bytes(bytes) => tagged(6, bytes.len(), bytes, out),
        Value::List(items) => {
            tagged(7, items.len(), &[], out);
            items.iter().for_each(|item| encode(item, out));
        }
        Value::Record(members) => {
            tagged(8, members.len(), &[], out);
            for (name, member) in members {
                tagged(5, name.len(), name.as_bytes(), out);
                encode(member, out);
            }
        }
    }
}

/// Reports a file's metadata, with that of the object behind each external link in the link's place.
fn visit_metadata(file: &OpenFile, visit: &mut dyn FnMut(&str, Value)) {
    let Some(sources) = &file.sources else { return file.layout.parsed.visit_metadata(visit) };
    let links: HashSet<&str> = sources.grafts.iter().map(|graft| graft.path.as_str()).collect();
    let mut visit = |key: &str, value, is_object: bool| {
        if is_object || !links.contains(key) {
            visit(key, value);
        }
    };
    file.layout.parsed.visit_metadata(&mut |key, value| visit(key, value, false));
    for (other, grafts) in sources.grafts.iter().into_group_map_by(|graft| graft.file) {
        let Some(layout) = sources.files.layout(other) else { continue };
        let grafts = grafts.into_iter().into_group_map_by(|graft| graft.target.as_str());
        layout.parsed.visit_metadata(&mut |key, value| {
            // The root's path is empty when it leads to others.
            let key = if key == "/" || key.starts_with("/@") { &key[1..] } else { key };
            for graft in owners(key).filter_map(|owner| grafts.get(owner)).flatten() {
                let rest = &key[graft.target.len()..];
                visit(&format!("{}{rest}", graft.path), value.clone(), rest.is_empty());
            }
        });
    }
}
