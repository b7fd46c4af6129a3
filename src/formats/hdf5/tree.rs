//! The structure tree: groups and datasets as users know them, each with its own structures.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::catalog::{Catalog, ObjectId, ObjectKind};
use super::disk::global_heap;
use super::disk::message::link::{Link, Target};
use super::fault::Owner;
use super::fields;
use super::object::Object;
use super::probe::Extent;
use super::schemas::OnDemand;
use super::sources::SourceFile;
use crate::attributes::Attribute;
use crate::{ByteRange, Kind, Node, NodeList, RangeSet, Storage, Table, text};

/// The position of an object's structures among its children.
const STRUCTURES: usize = 0;

#[derive(Clone)]
pub struct Tree {
    pub catalog: Arc<Catalog>,
    pub on_demand: Option<Arc<dyn OnDemand>>,
    heap: Arc<OnceLock<Arc<[Extent]>>>,
}

impl Tree {
    pub fn new(catalog: Arc<Catalog>, on_demand: Option<Arc<dyn OnDemand>>) -> Self {
        Tree { catalog, on_demand, heap: Arc::default() }
    }

    /// The file's own structures, the root group and any unlinked objects, then the global heap.
    pub fn top(&self) -> NodeList {
        let own = fields::structures(&self.catalog, self.catalog.extents_of(Owner::File).into());
        let mut nodes = self.top_objects().map(|id| self.object(id)).collect_vec();
        if !self.catalog.extents_of(Owner::Heap).is_empty()
            || self.catalog.heap_users().next().is_some()
        {
            let tree = self.clone();
            let heap = Node::group("global heap").note("variable-length values");
            nodes.push(
                heap.with_deferred(move || fields::structures(&tree.catalog, tree.heap().clone())),
            );
        }
        nodes.extend(self.on_demand.clone().and_then(|known| known.node(&self.catalog)));
        nodes.extend(self.tail().map(|tail| Node::new("after the stored end", Kind::Gap, tail)));
        own.chain(nodes.into())
    }

    fn top_objects(&self) -> impl Iterator<Item = ObjectId> {
        self.catalog
            .objects
            .iter()
            .positions(|entry| entry.parent.is_none())
            .map(|id| id as ObjectId)
    }

    fn tail(&self) -> Option<ByteRange> {
        let file = &self.catalog.file;
        Some(ByteRange::new(file.superblock.expected_size?, file.source.size()))
            .filter(|tail| !tail.is_empty())
    }

    /// The collections of the global heap, including those that only elements point to.
    pub fn heap(&self) -> &Arc<[Extent]> {
        self.heap.get_or_init(|| {
            let catalog = &self.catalog;
            let mut collections = catalog.extents_of(Owner::Heap).to_vec();
            if catalog.heap_users().next().is_some() {
                let blocks = catalog.arrays.iter().flat_map(|array| array.stored_ranges());
                let claimed = catalog.extents.iter().map(|extent| extent.range).chain(blocks);
                let probe = catalog.file.probe();
                for gap in RangeSet::from_iter(claimed).gaps_in(catalog.file.source.range()) {
                    collections.extend(global_heap::discover(&probe, gap));
                }
                collections.sort_by_key(|extent| extent.range);
            }
            collections.into()
        })
    }

    pub fn object(&self, id: ObjectId) -> Node {
        let entry = self.catalog.object(id);
        let name = if id == 0 { "/" } else { self.catalog.name(id) };
        let node = match entry.kind {
            ObjectKind::Dataset(array) => {
                Node::of_array(name, &self.catalog.arrays, array as usize)
            }
            ObjectKind::Group => Node::group(name),
            ObjectKind::Datatype => Node::group(name).note("named datatype"),
            ObjectKind::Lost => Node::group(name).note("unreadable"),
        };
        let node = match (self.catalog.provenance(id).remark(), self.catalog.array_of(id)) {
            (Some(remark), Some(array)) => {
                node.note(format!("{}, {remark}", self.catalog.arrays[array].signature()))
            }
            (Some(remark), None) => node.note(remark),
            (None, _) => node,
        };
        let tree = self.clone();
        node.with_deferred(move || NodeList::from(tree.head(id)).chain(tree.content(id)))
    }

    /// The children that precede an object's members or blocks.
    fn head(&self, id: ObjectId) -> Vec<Node> {
        let (catalog, extents) = (&self.catalog, self.catalog.extents_of(Owner::Object(id)));
        let structures =
            Node::group("(structures)").note(text::counted(extents.len(), "structure"));
        let mut nodes = vec![structures.with(fields::structures(catalog, extents.into()))];
        nodes.extend(attributes(catalog.attributes(id)));
        nodes
    }

    fn content(&self, id: ObjectId) -> NodeList {
        let (catalog, header) = (&self.catalog, self.catalog.object(id).header);
        let array = catalog.array_of(id).map(|array| (array, &catalog.arrays[array].storage));
        if let Some((array, Storage::Contiguous { partition: Some(_), .. } | Storage::Chunked(_))) =
            array
        {
            return NodeList::of_blocks(&catalog.arrays, array);
        }
        let object = match catalog.object(id).kind {
            ObjectKind::Group => Some(Object::Group(catalog.file.links(header))),
            _ => Object::read(&catalog.file.probe(), header),
        };
        match object {
            Some(Object::Group(links)) => {
                let tree = self.clone();
                // Links have no bytes here, which saves making each to find that out.
                NodeList::generated(links.len(), move |position| {
                    tree.link(id, position, &links[position])
                })
                .found_by(|_| None)
            }
            Some(Object::Dataset(dataset)) => {
                dataset.sources.iter().map(source).collect_vec().into()
            }
            Some(Object::Datatype(datatype)) => {
                vec![Node::group("type").value(datatype.name())].into()
            }
            None => Vec::new().into(),
        }
    }

    fn link(&self, group: ObjectId, position: usize, link: &Link) -> Node {
        let target = match link.target {
            Target::Hard(at) => self.catalog.by_address.get(&at.to).copied(),
            _ => None,
        };
        let note = match target {
            Some(id) if self.catalog.object(id).parent == Some((group, position as u32)) => {
                return self.object(id);
            }
            Some(id) => format!("hard link to {}", self.catalog.path(id)),
            None => link.target.describe().unwrap_or_else(|| "not read".into()),
        };
        let path =
            format!("{}/{}", self.catalog.path(group).trim_end_matches('/'), link.component());
        let (arrays, linked) = (self.catalog.arrays.clone(), self.catalog.linked.get(&path));
        let Some(ids) = linked.filter(|ids| !ids.is_empty()).cloned() else {
            return Node::group(link.component()).note(note);
        };
        if arrays[ids.start].path == path {
            let note = format!("{}, {note}", arrays[ids.start].signature());
            return Node::of_array(link.component(), &arrays, ids.start).note(note);
        }
        let members = NodeList::generated(ids.len(), move |position| {
            let id = ids.start + position;
            Node::of_array(&arrays[id].path[path.len() + 1..], &arrays, id)
        });
        Node::group(link.component()).note(note).with(members.found_by(|_| None))
    }

    /// Child positions from the top to the structure or block that holds a byte.
    pub fn path_towards(&self, offset: u64) -> Option<Vec<usize>> {
        let catalog = &self.catalog;
        let block = catalog.arrays.iter().enumerate().find_map(|(id, array)| {
            Some((catalog.origins[id].object, array, array.block_at(offset)?))
        });
        if let Some((object, array, position)) = block {
            let is_listed = array.chunks().is_some() || array.partition().is_some();
            let step = is_listed.then(|| self.head(object).len() + position);
            return Some(self.path_to(object).into_iter().chain(step).collect());
        }
        let own = catalog.extents_of(Owner::File).len();
        let owner = fields::holding(&catalog.extents, offset)
            .map_or(Owner::Heap, |at| catalog.extents[at].owner);
        let position = fields::holding(
            if owner == Owner::Heap { self.heap() } else { catalog.extents_of(owner) },
            offset,
        )?;
        Some(match owner {
            Owner::File => vec![position],
            Owner::Object(id) => [self.path_to(id), vec![STRUCTURES, position]].concat(),
            Owner::Heap => vec![own + self.top_objects().count(), position],
        })
    }

    fn path_to(&self, id: ObjectId) -> Vec<usize> {
        let step = |id: ObjectId| match self.catalog.object(id).parent {
            Some((group, position)) => self.head(group).len() + position as usize,
            None => {
                self.catalog.extents_of(Owner::File).len()
                    + self.top_objects().take_while(|&top| top < id).count()
            }
        };
        let mut path = self.catalog.ancestry(id).map(step).collect_vec();
        path.reverse();
        path
    }
}

fn attributes(all: Vec<Attribute>) -> Option<Node> {
    let all: Arc<[Attribute]> = Some(all).filter(|all| !all.is_empty())?.into();
    let nodes = all.iter().map(|attribute| {
        Node::new(&attribute.name, Kind::Header, attribute.range)
            .value(attribute.value.clone())
            .note(attribute.signature())
    });
    let node = Node::group("(attributes)")
        .note(text::counted(all.len(), "attribute"))
        .with(nodes.collect_vec());
    Some(node.table(Table::new(&["name", "type", "value"], all.len(), move |position| {
        let attribute = &all[position];
        (
            vec![
                attribute.name.as_str().into(),
                attribute.signature().into(),
                attribute.value.clone(),
            ],
            Some(attribute.range),
        )
    })))
}

fn source(source: &SourceFile) -> Node {
    let name = itertools::join([&source.name].into_iter().chain(&source.dataset), ":");
    Node::group("source").value(name).note(&source.part)
}
