//! The node of one structure, whose fields are found by reading its owner again.

use std::cmp::Reverse;
use std::iter::Peekable;
use std::sync::Arc;

use super::catalog::Catalog;
use super::disk::cursor::{Field, Pointer};
use super::disk::global_heap::Collection;
use super::fault::Owner;
use super::file::File;
use super::object::Object;
use super::probe::Extent;
use crate::{Kind, Node, NodeList};

/// The nodes of some structures.
pub fn structures(catalog: &Arc<Catalog>, extents: Arc<[Extent]>) -> NodeList {
    let (catalog, searched) = (catalog.clone(), extents.clone());
    NodeList::generated(extents.len(), move |position| structure(&catalog, extents[position]))
        .found_by(move |offset| holding(&searched, offset))
}

/// The position of the structure that has the best claim to a byte.
pub fn holding(extents: &[Extent], offset: u64) -> Option<usize> {
    let holders = extents.iter().enumerate().filter(|(_, extent)| extent.range.contains(offset));
    holders
        .min_by_key(|(_, extent)| (offset - extent.range.start >= extent.used, extent.range.len()))
        .map(|(at, _)| at)
}

fn structure(catalog: &Arc<Catalog>, extent: Extent) -> Node {
    let (catalog, kind) = (catalog.clone(), extent.structure.kind);
    let node = Node::new(extent.structure.name, kind, extent.range);
    match kind {
        Kind::Padding => node,
        _ => {
            let node = if extent.used == 0 { node.note("damaged") } else { node };
            node.with_deferred(move || nest(fields(&catalog, extent), kind))
        }
    }
}

fn fields(catalog: &Catalog, extent: Extent) -> Vec<Field> {
    let probe = catalog.file.probe().watching(Some(extent.range));
    match extent.owner {
        Owner::File => return File::open(&catalog.file.source, Some(extent.range)).1.fields,
        Owner::Object(id) => drop(Object::read(&probe, catalog.object(id).header)),
        Owner::Heap => drop(Collection::read(&probe, Pointer { to: extent.range.start, from: 0 })),
    }
    probe.take_log().fields
}

/// Puts each field below the run of fields that covers it.
fn nest(mut fields: Vec<Field>, kind: Kind) -> Vec<Node> {
    // Of two runs with one range the outer is recorded last.
    fields.reverse();
    fields
        .sort_by_key(|field| (field.range.start, Reverse(field.range.end), field.value.is_some()));
    fields.dedup_by(|a, b| a.range == b.range && (a.name == b.name || b.value.is_some()));
    nodes_before(u64::MAX, &mut fields.into_iter().peekable(), kind, 0)
}

fn nodes_before(
    end: u64,
    fields: &mut Peekable<std::vec::IntoIter<Field>>,
    kind: Kind,
    depth: u32,
) -> Vec<Node> {
    const DEEPEST: u32 = 100;
    let mut nodes = Vec::new();
    while let Some(field) = fields.next_if(|field| field.range.end <= end) {
        let node = Node::new(field.name, kind, field.range);
        nodes.push(match field.value {
            Some(value) => node.value(value),
            None if depth < DEEPEST => {
                node.with(nodes_before(field.range.end, fields, kind, depth + 1))
            }
            None => node,
        });
    }
    nodes
}
