//! Writing headers as Shamrock spells them.

use itertools::Itertools;

use super::offset_table::Entry;

const INDENT: &[u8] = b"    ";

/// The headers, each behind its length.
pub fn framed(texts: [&[u8]; 3]) -> Vec<u8> {
    texts.map(|text| [&(text.len() as u64).to_le_bytes(), text].concat()).concat()
}

/// The text of an offset table.
pub fn table(entries: &[Entry]) -> Vec<u8> {
    let column = |key: &str, of: fn(&Entry) -> u64| {
        let numbers = entries.iter().map(|entry| of(entry).to_string().into_bytes());
        [format!("\"{key}\": ").into_bytes(), enclosed(*b"[]", numbers, 1)].concat()
    };
    let columns = [
        column("bytecounts", |entry| entry.bytecount),
        column("offsets", |entry| entry.offset),
        column("pids", |entry| entry.id),
    ];
    enclosed(*b"{}", columns, 0)
}

/// Items one to a line, between brackets that are nested so deep.
pub fn enclosed(
    [opening, closing]: [u8; 2],
    items: impl IntoIterator<Item = Vec<u8>>,
    depth: usize,
) -> Vec<u8> {
    let new_line = |depth| [b"\n", &INDENT.repeat(depth)[..]].concat();
    let lines = items.into_iter().map(|item| [new_line(depth + 1), item].concat()).collect_vec();
    [vec![opening], lines.join(&b','), new_line(depth), vec![closing]].concat()
}
