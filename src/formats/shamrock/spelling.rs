//! Writing headers as Shamrock spells them.

use super::offset_table::Entry;

const INDENT: &[u8] = b"    ";

/// The headers, each behind its length.
pub fn framed(texts: [&[u8]; 3]) -> Vec<u8> {
    texts.map(|text| [&(text.len() as u64).to_le_bytes(), text].concat()).concat()
}

/// The keys of an offset table, and the text of their values.
pub fn columns(entries: &[Entry]) -> [(&'static str, Vec<u8>); 3] {
    let column = |of: fn(&Entry) -> u64| {
        enclosed(*b"[]", entries.iter().map(|entry| of(entry).to_string().into_bytes()), 1)
    };
    [
        ("bytecounts", column(|entry| entry.bytecount)),
        ("offsets", column(|entry| entry.offset)),
        ("pids", column(|entry| entry.id)),
    ]
}

/// The text of an offset table.
pub fn table(entries: &[Entry]) -> Vec<u8> {
    let member = |(key, list)| [format!("\"{key}\": ").into_bytes(), list].concat();
    enclosed(*b"{}", columns(entries).map(member), 0)
}

/// Items one to a line, between brackets that are nested so deep.
fn enclosed(
    [opening, closing]: [u8; 2],
    items: impl IntoIterator<Item = Vec<u8>>,
    depth: usize,
) -> Vec<u8> {
    let new_line = |depth| [b"\n", &INDENT.repeat(depth)[..]].concat();
    let before_item = new_line(depth + 1);
    let mut text = vec![opening];
    for (position, item) in items.into_iter().enumerate() {
        text.extend((position > 0).then_some(b','));
        text.extend(&before_item);
        text.extend(item);
    }
    text.extend(new_line(depth));
    text.push(closing);
    text
}
