//! The structure tree: the header, the data by mesh and population, and the footer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::File;
use super::container::Entry;
use super::container::footer::{Element, Footer};
use super::container::header::{HEADER, Header, OFFSET_BYTES, ORDER_BYTE, UNUSED_BYTES};
use super::vlasiator::domains::Domains;
use super::vlasiator::population::TAGS;
use super::vlasiator::start::Start;
use super::vlasiator::{fsgrid, spatial};
use crate::{ArrayId, ByteRange, Kind, Node, NodeList, Table, Value, text};

pub fn root(file: &Arc<File>) -> Node {
    let (container, size) = (&file.container, file.source.size());
    let footer = container.footer.as_ref();
    let mut nodes = Vec::new();
    match &container.header {
        None => {
            nodes.push(Node::new("header", Kind::Header, HEADER.clipped_to(size)).note("cut short"))
        }
        Some(_) if footer.is_some_and(|footer| footer.range.start == 0) => {}
        Some(header) => nodes.push(header_node(header)),
    }
    let mut groups = groups(file);
    let footer_node = footer.map(|footer| footer_node(file, footer));
    let mut gaps = container.gaps();
    gaps.extend(
        footer.map(|footer| ByteRange::new(footer.range.end.max(container.data.end), size)),
    );
    gaps.retain(|gap| !gap.is_empty());
    if !gaps.is_empty() {
        groups.push((gap_group(file, &gaps), gaps));
    }
    let first_group = nodes.len();
    let (group_nodes, ranges): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    nodes.extend(group_nodes.into_iter().chain(footer_node));
    let plain = NodeList::from(nodes);
    let children = plain.clone().found_by(move |offset| {
        let holds = |ranges: &Vec<ByteRange>| ranges.iter().any(|range| range.contains(offset));
        plain.holding(offset).or_else(|| Some(first_group + ranges.iter().position(holds)?))
    });
    Node::new("VLSV", Kind::Group, file.source.range()).with(children)
}

fn header_node(header: &Header) -> Node {
    let unused = Value::Bytes(header.bytes[UNUSED_BYTES.indices()].into());
    Node::new("header", Kind::Header, HEADER).with(vec![
        Node::new("byte order", Kind::Header, ORDER_BYTE)
            .value(header.bytes[0])
            .note(header.order_name()),
        Node::new("unused", Kind::Padding, UNUSED_BYTES).value(unused),
        Node::new("footer offset", Kind::Index, OFFSET_BYTES).value(header.footer_offset()),
    ])
}

/// The groups in the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Parameters,
    Texts,
    Mesh(&'a str),
    Population(&'a str),
    Other,
}

/// The group of an array, and its name there.
fn place_of<'a>(file: &File, entry: &'a Entry) -> (Group<'a>, &'a str) {
    let is_population = |name: &str| file.run.populations.iter().any(|known| known.name == name);
    let (tag, mesh, name) = (entry.tag(), entry.mesh(), entry.name());
    let after = |parts: usize| entry.path.splitn(parts + 2, '/').last().unwrap_or(tag);
    match tag {
        _ if entry.is_parameter() => (Group::Parameters, after(1)),
        _ if entry.is_text() => (Group::Texts, tag),
        _ if TAGS.contains(&tag) && is_population(name) => (Group::Population(name), tag),
        _ if is_population(mesh) => (Group::Population(mesh), tag),
        "MESH" | "COORDS" if !name.is_empty() => (Group::Mesh(name), tag),
        _ if mesh.is_empty() => (Group::Other, after(0)),
        "VARIABLE" => (Group::Mesh(mesh), after(2)),
        _ => (Group::Mesh(mesh), tag),
    }
}

/// Each group's node, with the bytes of its arrays.
fn groups(file: &Arc<File>) -> Vec<(Node, Vec<ByteRange>)> {
    let entries = &file.container.entries;
    let mut groups: BTreeMap<Group, Vec<ArrayId>> = BTreeMap::new();
    for (id, entry) in entries.iter().enumerate() {
        groups.entry(place_of(file, entry).0).or_default().push(id);
    }
    let node_of = |(group, mut ids): (Group, Vec<ArrayId>)| {
        ids.sort_by_key(|&id| (entries[id].tag() != "VARIABLE", entries[id].offset));
        let count = text::counted(ids.len(), "array");
        let mut node = match group {
            Group::Parameters => Node::group("parameters"),
            Group::Texts => Node::group("texts"),
            Group::Mesh(name) => Node::group(name).note(format!("mesh, {count}")),
            Group::Population(name) => Node::group(name).note(format!("population, {count}")),
            Group::Other => Node::group("other arrays").note(count),
        };
        node.table = match group {
            Group::Mesh(spatial::NAME) => file.run.spatial.domains.clone().map(rank_table),
            Group::Mesh(fsgrid::NAME) => {
                file.run.fsgrid.as_ref().and_then(|grid| grid.domains.clone()).map(rank_table)
            }
            _ => None,
        };
        let ranges: Vec<_> =
            ids.iter().map(|&id| file.arrays[id].single_extent().unwrap_or_default()).collect();
        let (file, searched) = (file.clone(), ranges.clone());
        let arrays =
            NodeList::generated(ids.len(), move |position| array_node(&file, ids[position]))
                .found_by(move |offset| searched.iter().position(|range| range.contains(offset)));
        (node.with(arrays), ranges)
    };
    groups.into_iter().map(node_of).collect()
}

fn array_node(file: &File, id: ArrayId) -> Node {
    let entry = &file.container.entries[id];
    let mut node = Node::of_array(place_of(file, entry).1, &file.arrays, id);
    node.value = file.value_of(id);
    match entry.element.attribute("unit").filter(|unit| !unit.value.is_empty()) {
        Some(unit) => node.note(format!("{}, in {}", file.arrays[id].signature(), unit.expanded())),
        None => node,
    }
}

fn rank_table(domains: Domains) -> Table {
    Table::new(&["rank", "first row", "cells", "ghosts"], domains.ranks.len(), move |rank| {
        let (domain, position) = (&domains.ranks[rank], 2 * rank as u64);
        let ghosts = domain.ghosts.end - domain.ghosts.start;
        let row = [rank as u64, domain.cells.start, domain.cell_count(), ghosts];
        (row.map(Value::from).into(), Some(domains.table.bytes_of(position..position + 2)))
    })
}

fn gap_group(file: &File, gaps: &[ByteRange]) -> Node {
    let nodes = gaps.iter().map(|&gap| {
        let node = Node::new("gap", Kind::Gap, gap).note(text::size(gap.len()));
        let start = file.start.filter(|_| gap.covers(Start::BBOX));
        let bbox = start.map(|start| {
            let node =
                Node::new("MESH_BBOX", Kind::Gap, Start::BBOX).value(Value::list(start.cells));
            node.note("recognised by its values")
        });
        node.with(Vec::from_iter(bbox))
    });
    Node::group("unlisted bytes")
        .note("no element of the footer claims them")
        .with(nodes.collect::<Vec<_>>())
}

fn footer_node(file: &Arc<File>, footer: &Footer) -> Node {
    let unreadable =
        footer.unreadable.iter().map(|&range| Node::new("unreadable", Kind::Index, range));
    let ranges: Vec<_> = footer.elements.iter().map(|element| element.range).collect();
    let shared = file.clone();
    let elements = NodeList::generated(ranges.len(), move |position| {
        let elements = shared.container.footer.as_ref().map_or(&[][..], |footer| &footer.elements);
        element_node(&elements[position])
    });
    let elements =
        elements.found_by(move |offset| ranges.iter().position(|range| range.contains(offset)));
    Node::new("footer", Kind::Index, footer.range)
        .note(text::counted(footer.elements.len(), "element"))
        .table(entry_table(file.clone()))
        .with(elements.chain(unreadable.collect::<Vec<_>>().into()))
}

fn element_node(element: &Element) -> Node {
    let attributes = element.attributes.iter().map(|attribute| {
        Node::new(&attribute.key, Kind::Index, attribute.range).value(&*attribute.expanded())
    });
    let offset = Node::new("offset", Kind::Index, element.offset_range).value(element.offset);
    Node::new(&super::container::path_of(element)[1..], Kind::Index, element.range)
        .with(attributes.chain([offset]).collect::<Vec<_>>())
}

fn entry_table(file: Arc<File>) -> Table {
    Table::new(&["array", "type", "offset", "bytes"], file.arrays.len(), move |id| {
        let (entry, signature) = (&file.container.entries[id], file.arrays[id].signature());
        let row = vec![
            entry.path.as_str().into(),
            signature.into(),
            entry.element.offset.into(),
            entry.range().len().into(),
        ];
        (row, Some(entry.element.range))
    })
}
