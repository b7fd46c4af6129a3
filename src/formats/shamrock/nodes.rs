//! The structure tree of a dump.

use std::sync::Arc;

use super::dump::Dump;
use super::frame::{Header, MAX_HEADER};
use super::json::Json;
use super::payload::Payload;
use crate::{ByteRange, Kind, Node, NodeList, Table, Value, text};

pub const HEADER_KINDS: [Kind; 3] = [Kind::Header, Kind::Header, Kind::Index];

pub fn root(dump: &Arc<Dump>) -> Node {
    let headers = dump.headers.iter().zip(HEADER_KINDS);
    let mut children: Vec<Node> =
        headers.map(|(&header, kind)| header_node(dump, header, kind)).collect();
    if let Some(table) = children.get_mut(2) {
        table.table = Some(offset_table(dump.clone()));
    }
    let gap = dump.table.legacy_gap;
    children.extend(gap.map(|gap| {
        Node::new("legacy gap", Kind::Padding, gap).note("unused; left by old versions")
    }));
    if let Some(first) = dump.payloads.first() {
        let range = ByteRange::new(first.bytes.start, dump.expected_size());
        let note = format!(
            "{}, {}",
            text::counted(dump.payloads.len(), "patch"),
            dump.counted(dump.objects())
        );
        children.push(
            Node::new("payloads", Kind::Data, range)
                .note(note)
                .table(offset_table(dump.clone()))
                .with(payloads(dump)),
        );
        let fields = dump.fields.0.iter().enumerate();
        let arrays: Vec<_> =
            fields.map(|(id, field)| Node::of_array(&field.name, &dump.arrays, id)).collect();
        children
            .push(Node::group("fields").note(text::counted(arrays.len(), "array")).with(arrays));
    }
    let tail = ByteRange::new(dump.expected_size(), dump.source.size());
    children.extend((!tail.is_empty()).then(|| Node::new("trailing bytes", Kind::Gap, tail)));
    Node::group("dump").with(children)
}

fn header_node(dump: &Arc<Dump>, header: Header, kind: Kind) -> Node {
    let dump = dump.clone();
    Node::new(header.name, kind, header.whole()).note(text::size(header.text.len())).with_deferred(
        move || {
            let stored =
                dump.source.array(header.length_bytes().start).ok().map(u64::from_le_bytes);
            let mut children =
                vec![Node::new("length", Kind::Index, header.length_bytes()).value(stored)];
            let present = ByteRange::at(header.text.start, header.text.len().min(MAX_HEADER))
                .clipped_to(dump.source.size());
            let Some(json) = Json::read(&dump.source, present).filter(|_| !present.is_empty())
            else {
                return children;
            };
            let members = json.children(kind);
            if members.is_empty() {
                children.push(Node::new("text", kind, present).value(json.value()));
            }
            children.extend(members.iter().map(|node| match node.name.as_str() {
                "patchlist" if dump.list.is_some() => node.table(patch_list(dump.clone())),
                "patchdata_layout" => node.table(field_table(dump.clone())),
                _ => node,
            }));
            children
        },
    )
}

fn payloads(dump: &Arc<Dump>) -> NodeList {
    let (made, searched) = (dump.clone(), dump.clone());
    NodeList::generated(dump.payloads.len(), move |position| payload_node(&made, position))
        .found_by(move |offset| {
            let position = searched
                .payloads
                .partition_point(|payload| payload.bytes.start <= offset)
                .checked_sub(1)?;
            searched.payloads[position].bytes.contains(offset).then_some(position)
        })
}

fn payload_node(dump: &Arc<Dump>, position: usize) -> Node {
    let payload = &dump.payloads[position];
    let mut note = dump.counted(payload.objects);
    note.extend(payload.owner.map(|rank| format!(", rank {rank}")));
    note.extend(
        Some(payload.condition(&dump.source))
            .filter(|&state| state != "sound")
            .map(|state| format!(", {state}")),
    );
    let node = Node::new(format!("patch {}", payload.id), Kind::Data, payload.bytes).note(note);
    let dump = dump.clone();
    node.with_deferred(move || {
        let mut children = vec![prefix_node(&dump, &dump.payloads[position])];
        for (id, field) in dump.fields.0.iter().enumerate() {
            children.push(Node::of_block(&field.name, &dump.arrays[id], id, position));
            children.extend(
                padding_after(&dump, id, position)
                    .map(|range| Node::new("padding", Kind::Padding, range)),
            );
        }
        children
    })
}

pub fn padding_after(dump: &Dump, field: usize, position: usize) -> Option<ByteRange> {
    let bytes = dump.arrays[field].block_bytes(position);
    (!bytes.len().is_multiple_of(8)).then(|| ByteRange::at(bytes.end, 4))
}

fn prefix_node(dump: &Dump, payload: &Payload) -> Node {
    let start = payload.bytes.start;
    let size = Node::new("count area size", Kind::Index, ByteRange::at(start, 8));
    let mut children = vec![size.value(dump.source.array(start).ok().map(u64::from_le_bytes))];
    children.extend(dump.fields.0.iter().enumerate().map(|(position, field)| {
        let bytes = payload.count_bytes(position);
        let count = dump.source.array(bytes.start).ok().map(u32::from_le_bytes);
        Node::new(format!("{} count", field.name), Kind::Index, bytes).value(count)
    }));
    Node::new("prefix", Kind::Index, ByteRange::at(start, dump.fields.prefix_size())).with(children)
}

fn offset_table(dump: Arc<Dump>) -> Table {
    let columns = ["patch", "rank", "objects", "offset", "bytecount", "state"];
    Table::new(&columns, dump.payloads.len(), move |position| {
        let payload = &dump.payloads[position];
        let entry = dump.table.entries[payload.entry];
        let numbers = [
            Some(payload.id),
            payload.owner.map(u64::from),
            Some(payload.objects),
            Some(entry.offset),
            Some(entry.bytecount),
        ];
        let row =
            numbers.map(Value::from).into_iter().chain([payload.condition(&dump.source).into()]);
        (row.collect(), Some(payload.bytes))
    })
}

fn patch_list(dump: Arc<Dump>) -> Table {
    let patches = dump.list.as_ref().map(|list| list.patches.clone()).unwrap_or_default();
    Table::new(
        &["patch", "rank", "load", "coord_min", "coord_max"],
        patches.len(),
        move |position| {
            let patch = &patches[position];
            let rank = patch.owner().map_or("dead".into(), Value::from);
            let [min, max] = [patch.extent().min, patch.extent().max].map(Value::list);
            let payload = dump.payloads.iter().find(|payload| payload.id == patch.id);
            (
                vec![patch.id.into(), rank, patch.load_value.into(), min, max],
                payload.map(|payload| payload.bytes),
            )
        },
    )
}

fn field_table(dump: Arc<Dump>) -> Table {
    Table::new(&["field", "type", "nvar", "bytes each"], dump.fields.0.len(), move |position| {
        let field = &dump.fields.0[position];
        let names = [field.name.as_str(), field.type_name.as_str()].map(Value::from);
        (names.into_iter().chain([field.nvar.into(), field.bytes_for(1).into()]).collect(), None)
    })
}
