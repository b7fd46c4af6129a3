//! Putting a rescued dump together. Text that need not change stays byte for byte.

use std::collections::HashSet;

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
    user: Json,
    metadata: Json,
    new_list: Option<Edit>,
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
        user: Json,
        metadata: Json,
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
            Some(Entry { id, offset: std::mem::replace(offset, *offset + bytecount), bytecount })
        });
        let table = spelling::table(&entries.collect::<Vec<_>>());
        let emptied = ids.iter().zip(&contents).filter(|(_, it)| matches!(it, Content::Emptied));
        let emptied = emptied.map(|(&id, _)| id).collect();
        let table_start = metadata.range().end + LENGTH_SIZE;
        Assembly {
            new_list: dump.list.as_ref().and_then(|list| new_list(&metadata, list, &emptied)),
            is_legacy: dump.table.legacy_gap.is_some()
                || found_start == Some(2 * table_start + table.len() as u64),
            fields: dump.fields.0.len() as u64,
            user,
            metadata,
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
        let edits = self.new_list.clone().into_iter().chain(mark.map(|text| self.marking(text)));
        let headers = spelling::framed([
            self.user.bytes(),
            &self.metadata.edited(edits.collect()),
            &self.table,
        ]);
        // The Shamrock that wrote a gap expects one.
        let gap = if self.is_legacy { headers.len() - self.table.len() } else { 0 };
        splice.add(headers);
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

    /// The mark is a key of the patch metadata, where the loader asks only for those that it knows.
    fn marking(&self, text: &str) -> Edit {
        let value = serde_json::Value::from(text).to_string();
        if let Some(old) = self.metadata.get(&[MARK]) {
            return (old.range(), value.into_bytes());
        }
        let brace = self.metadata.bytes().iter().position(|&byte| byte == b'{').unwrap_or(0);
        let after_brace = ByteRange::at(self.metadata.range().start + brace as u64 + 1, 0);
        (after_brace, format!("\n    \"{MARK}\": {value},").into_bytes())
    }
}

/// The list without dead patches or the merge that made them, and with no load on emptied ones.
fn new_list(metadata: &Json, list: &PatchList, emptied: &HashSet<u64>) -> Option<Edit> {
    let has_dead = list.live().count() < list.patches.len();
    let global =
        metadata.get(&["patchlist", "global"]).filter(|_| has_dead || !emptied.is_empty())?;
    let live =
        global.items().into_iter().zip(&list.patches).filter(|(_, patch)| patch.owner().is_some());
    let items = live.map(|(item, patch)| {
        let set = |key: &str, value: u64| {
            Some((item.get(&[key])?.range(), value.to_string().into_bytes()))
        };
        let load = emptied.contains(&patch.id).then(|| set("load_value", 0));
        let merge = has_dead.then(|| set("pack_node_index", NONE));
        item.edited([load, merge].into_iter().flatten().flatten().collect())
    });
    Some((global.range(), spelling::enclosed(*b"[]", items, 2)))
}
