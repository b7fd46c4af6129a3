//! What an HDF5 file answers on demand.

use super::catalog::{ObjectId, ObjectKind};
use super::disk::message::link::Target;
use super::fault::Owner;
use super::object::Object;
use super::rules::ValueRules;
use super::schemas::Labelled;
use super::tree::Tree;
use super::value::Decoding;
use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, Reader};
use crate::{ArrayId, ByteRange, Findings, FormatFile, Kind, Layout, Node, Value};

pub struct Walked {
    pub tree: Tree,
    /// The rules that the schema has stated.
    pub rules: ValueRules,
}

impl FormatFile for Walked {
    fn root(&self) -> Node {
        let (node, superblock) = (Node::group("HDF5 file"), &self.tree.catalog.file.superblock);
        if superblock.range.is_empty() { node.note(super::NO_SUPERBLOCK) } else { node }
            .with(self.tree.top())
    }

    fn path_towards(&self, offset: u64) -> Vec<usize> {
        self.tree.path_towards(offset).unwrap_or_default()
    }

    fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind)) {
        let owned = self.tree.catalog.extents.iter().filter(|extent| extent.owner != Owner::Heap);
        owned
            .chain(self.tree.heap().iter())
            .for_each(|extent| visit(extent.range, extent.structure.kind));
    }

    fn visit_metadata(&self, visit: &mut dyn FnMut(&str, Value)) {
        let catalog = &self.tree.catalog;
        let linked = catalog
            .objects
            .iter()
            .enumerate()
            .take_while(|(id, entry)| *id == 0 || entry.parent.is_some());
        // Objects come depth first, so each path goes on from the start of the one before.
        let (mut below_root, mut lengths) = (String::new(), Vec::new());
        for (id, entry) in linked.map(|(id, entry)| (id as ObjectId, entry)) {
            if let Some((parent, _)) = entry.parent {
                below_root.truncate(lengths[parent as usize]);
                below_root.extend(["/", catalog.name(id)]);
            }
            lengths.push(below_root.len());
            let path = if id == 0 { "/" } else { &below_root };
            match entry.kind {
                ObjectKind::Group => self.visit_group(id, path, visit),
                ObjectKind::Datatype => {
                    if let Some(Object::Datatype(datatype)) =
                        Object::read(&catalog.file.probe(), entry.header)
                    {
                        visit(path, format!("datatype {}", datatype.name()).into());
                    }
                }
                ObjectKind::Dataset(_) | ObjectKind::Lost => {}
            }
            for attribute in catalog.attributes(id) {
                visit(&format!("{path}@{}", attribute.name), attribute.value);
            }
        }
    }

    fn attributes(&self, array: ArrayId) -> Vec<(String, Value)> {
        if self.tree.catalog.is_linked(array) {
            let lender = self.tree.catalog.arrays[array].mapped().and_then(crate::Mapped::decoder);
            return lender.map(|(other, id)| other.parsed.attributes(id)).unwrap_or_default();
        }
        self.attributes_of(self.tree.catalog.origins[array].object)
    }

    fn unit(&self, array: ArrayId) -> Option<String> {
        Labelled::new(&self.tree.catalog, array)?.unit()
    }

    fn axes(&self, reader: &Reader, array: ArrayId) -> Vec<crate::Axis> {
        Labelled::new(&self.tree.catalog, array).map(|it| it.axes(reader)).unwrap_or_default()
    }

    fn constants(&self, array: ArrayId) -> Vec<crate::Constant> {
        self.tree.on_demand.as_ref().map(|known| known.constants(array)).unwrap_or_default()
    }

    fn groups(&self) -> Vec<(usize, String)> {
        let catalog = &self.tree.catalog;
        let ids =
            (0..catalog.objects.len()).filter(|&id| catalog.objects[id].kind == ObjectKind::Group);
        ids.map(|id| (id, catalog.path(id as ObjectId))).collect()
    }

    fn group_attributes(&self, group: usize) -> Vec<(String, Value)> {
        self.attributes_of(group as ObjectId)
    }

    fn references(&self) -> Option<&crate::References> {
        Some(&self.tree.catalog.references)
    }

    fn names(&self) -> std::collections::HashMap<String, crate::Named> {
        self.tree.catalog.names()
    }

    fn decode(&self, array: ArrayId, bytes: &[u8]) -> Value {
        let catalog = &self.tree.catalog;
        let Some(datatype) = &catalog.origins[array].datatype else {
            return Value::Bytes(bytes.into());
        };
        let namer = |address| catalog.path_at(address);
        Decoding::new(&catalog.file.probe()).naming(&namer).element(datatype, bytes)
    }

    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        let known = self.tree.on_demand.as_ref();
        known.map(|known| known.row_identity(reader, array, row)).unwrap_or_default()
    }

    fn cells(&self, array: ArrayId) -> Option<&crate::Partition> {
        let cells = self.tree.on_demand.as_ref()?.cells(array)?;
        (self.tree.catalog.arrays[array].shape.first() == Some(&cells.rows())).then_some(cells)
    }

    fn arrangement(&self) -> crate::Arrangement {
        let known = self.tree.on_demand.as_ref();
        known.map(|known| known.arrangement(&self.tree.catalog.arrays)).unwrap_or_default()
    }

    fn iterations(&self) -> crate::Iterations {
        super::schemas::iterations(&self.tree.catalog)
    }

    fn space(&self, reader: &Reader, array: ArrayId) -> Option<crate::Space> {
        let mut space = self.tree.on_demand.as_ref()?.space(reader, array)?;
        if let (crate::Spread::Points { positions, .. }, "") = (&space.spread, &*space.unit) {
            space.unit = positions.first().and_then(|&id| self.unit(id)).unwrap_or_default();
        }
        Some(space)
    }

    fn mesh(&self) -> Option<&std::sync::Arc<crate::Mesh>> {
        self.tree.on_demand.as_ref()?.mesh()
    }

    fn prepare_rules(&self, layout: &Layout, findings: &mut Findings) -> Box<dyn AnyRules> {
        let mut rules = self.rules.clone();
        rules.add_general(&self.tree.catalog, findings);
        if let Some(known) = &self.tree.on_demand {
            known.add_rules(&layout.reader(), &mut rules, findings);
        }
        Box::new(rules)
    }

    fn rescue<'a>(&'a self, _: &Layout, evidence: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        super::rescue::plan(&self.tree.catalog, evidence)
    }

    fn needs_rebuild(&self, evidence: Evidence) -> bool {
        matches!(super::rescue::plan(&self.tree.catalog, evidence), Ok(Rescue::Rebuild(_)))
    }
}

impl Walked {
    fn attributes_of(&self, id: ObjectId) -> Vec<(String, Value)> {
        let all = self.tree.catalog.attributes(id);
        all.into_iter().map(|attribute| (attribute.name, attribute.value)).collect()
    }

    /// Reports a group, and those of its links that are not an object's first name.
    fn visit_group(&self, id: ObjectId, path: &str, visit: &mut dyn FnMut(&str, Value)) {
        let catalog = &self.tree.catalog;
        visit(path, "group".into());
        for (position, link) in catalog.file.links(catalog.object(id).header).iter().enumerate() {
            let words = match link.target {
                Target::Hard(at) => catalog
                    .by_address
                    .get(&at.to)
                    .filter(|&&target| catalog.object(target).parent != Some((id, position as u32)))
                    .map(|&target| format!("hard link to {}", catalog.path(target))),
                _ => link.target.describe(),
            };
            if let Some(words) = words {
                visit(
                    &format!("{}/{}", path.trim_end_matches('/'), link.component()),
                    words.into(),
                );
            }
        }
    }
}
