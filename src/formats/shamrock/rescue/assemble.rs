//! Putting a rescued dump together. Text that need not change stays byte for byte.

use std::collections::HashSet;

use itertools::Itertools;

use crate::rescue::MARK;
use crate::shamrock::dump::Dump;
use crate::shamrock::frame::LENGTH_SIZE;
use crate::shamrock::json::Json;
use crate::shamrock::offset_table::Entry;
use crate::shamrock::patch_list::{NONE, PatchList};
use crate::shamrock::spelling;
use crate::source::edit::Edit;
use crate::{ByteRange, Splice};

/// What a patch gets for a payload.
#[derive(Clone, Copy)]
pub enum Content {
    /// Its own.
    Whole(ByteRange),
    /// A new prefix for so many objects, and its own arrays.
    Data(u64, ByteRange),
    /// One without objects, in place of the lost.
    Emptied,
}

/// The parts of the new dump.
pub struct Assembly {
    user: ByteRange,
    metadata: ByteRange,
    list_edits: Vec<Edit>,
    /// The value of the mark that it has, or else the empty place for one.
    mark: ByteRange,
    table: Vec<u8>,
    contents: Vec<Content>,
    fields: u64,
    is_legacy: bool,
}

impl Assembly {
    /// `contents` are by patch id, in the new file's order. Without a table, `found_start` is where
    /// the payloads were found to begin.
    pub fn new(
        dump: &Dump,
        metadata: &Json,
        contents: impl Iterator<Item = (u64, Content)>,
        found_start: Option<u64>,
    ) -> Self {
        let (ids, contents): (Vec<u64>, Vec<Content>) = contents.unzip();
        let entries = ids.iter().zip(&contents).scan(0, |offset, (&id, content)| {
            let bytecount = match content {
                Content::Whole(bytes) => bytes.len(),
                Content::Data(_, data) => dump.fields.prefix_size() + data.len(),
                Content::Emptied => dump.fields.prefix_size(),
            };
            Some(Entry {
                wrapped: None,
                id,
                offset: std::mem::replace(offset, *offset + bytecount),
                bytecount,
            })
        });
        let table = spelling::table(&entries.collect::<Vec<_>>());
        let emptied = ids.iter().zip(&contents).filter(|(_, it)| matches!(it, Content::Emptied));
        let emptied = emptied.map(|(&id, _)| id).collect();
        let table_start = metadata.range().end + LENGTH_SIZE;
        let edits = dump.list.as_ref().and_then(|list| list_edits(metadata, list, &emptied));
        Assembly {
            list_edits: edits.unwrap_or_default(),
            mark: place_of_mark(metadata),
            is_legacy: dump.table.legacy_gap.is_some()
                || found_start == Some(2 * table_start + table.len() as u64),
            fields: dump.fields.0.len() as u64,
            user: dump.headers[0].text,
            metadata: metadata.range(),
            table,
            contents,
        }
    }

    /// The new dump; the `whole` of the old one if that is sound and gets no mark.
    pub fn splice(&self, whole: Option<ByteRange>, mark: Option<&str>) -> Splice {
        let mut splice = Splice::default();
        if let (Some(whole), None) = (whole, mark) {
            splice.keep(whole);
            return splice;
        }
        let edits = self.list_edits.iter().cloned().chain(mark.map(|text| self.marking(text)));
        add_header(&mut splice, self.user, &[]);
        add_header(&mut splice, self.metadata, &edits.sorted_unstable().collect_vec());
        splice.add((self.table.len() as u64).to_le_bytes());
        // The Shamrock that wrote a gap expects one.
        let gap = if self.is_legacy { splice.size() as usize } else { 0 };
        splice.add(&self.table[..]);
        splice.add(vec![0; gap]);
        let prefix = |objects: u64| {
            let counts = std::iter::repeat_n(objects, self.fields as usize);
            [8 * self.fields]
                .into_iter()
                .chain(counts)
                .flat_map(u64::to_le_bytes)
                .collect::<Vec<_>>()
        };
        for &content in &self.contents {
            match content {
                Content::Whole(bytes) => splice.keep(bytes),
                Content::Data(objects, data) => {
                    splice.add(prefix(objects));
                    splice.keep(data);
                }
                Content::Emptied => splice.add(prefix(0)),
            }
        }
        splice
    }

    fn marking(&self, text: &str) -> Edit {
        let mut value = serde_json::Value::from(text).to_string();
        if self.mark.is_empty() {
            value = format!("\n    \"{MARK}\": {value},");
        }
        (self.mark, value.into_bytes())
    }
}

/// Appends a header of the old dump with its length, after edits that are in order.
fn add_header(splice: &mut Splice, old: ByteRange, edits: &[Edit]) {
    let len =
        edits.iter().fold(old.len(), |len, (range, new)| len + new.len() as u64 - range.len());
    splice.add(len.to_le_bytes());
    let mut copied = old.start;
    for (range, new) in edits {
        splice.keep(ByteRange::new(copied, range.start));
        splice.add(&new[..]);
        copied = range.end;
    }
    splice.keep(ByteRange::new(copied, old.end));
}

/// The mark is a key of the patch metadata, where the loader asks only for those that it knows.
fn place_of_mark(metadata: &Json) -> ByteRange {
    let brace = metadata.bytes().iter().position(|&byte| byte == b'{').unwrap_or(0);
    metadata.get(&[MARK]).map_or(ByteRange::at(metadata.offset(brace) + 1, 0), |old| old.range())
}

/// Rids the list of dead patches and the merge that made them, and of the load on emptied ones.
fn list_edits(metadata: &Json, list: &PatchList, emptied: &HashSet<u64>) -> Option<Vec<Edit>> {
    let has_dead = list.live().count() < list.patches.len();
    let global =
        (has_dead || !emptied.is_empty()).then(|| metadata.get(&["patchlist", "global"]))??;
    let items = global.items();
    let first_live = list.patches.iter().position(|patch| patch.owner().is_some());
    let mut edits = Vec::new();
    for (at, (item, patch)) in items.iter().zip(&list.patches).enumerate() {
        if patch.owner().is_none() {
            // It takes a comma with it: the one before it, once there is a live patch.
            let own = item.range();
            let gone = match first_live.is_some_and(|first| first < at) {
                true => ByteRange::new(items[at - 1].range().end, own.end),
                false => {
                    items.get(at + 1).map_or(own, |next| ByteRange::new(own.start, next.offset(0)))
                }
            };
            edits.push((gone, Vec::new()));
            continue;
        }
        let mut set = |key: &str, value: u64| {
            edits.extend(item.get(&[key]).map(|old| (old.range(), value.to_string().into_bytes())));
        };
        if emptied.contains(&patch.id) {
            set("load_value", 0);
        }
        if has_dead && patch.pack_node_index != NONE {
            set("pack_node_index", NONE);
        }
    }
    Some(edits)
}
