//! openPMD as a schema.

use std::sync::Arc;

use crate::attributes::Attributes;
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::cursor::Pointer;
use crate::hdf5::disk::message::link::Target;
use crate::hdf5::fault::Owner;
use crate::hdf5::file::File;
use crate::hdf5::iterations::{self, IterationGroup};
use crate::hdf5::rules::ValueRules;
use crate::hdf5::schemas::{Handle, OnDemand, Reading, Schema, usual_names};
use crate::openpmd::{self, Dialect, Hierarchy, Iterations, ParticleRule, Series};
use crate::values::Reader;
use crate::{Arrangement, Array, ArrayId, ByteRange, Findings, Identity, Node, Space};

pub struct OpenPmd;

impl Schema for OpenPmd {
    /// The time and step of the last iteration.
    fn identify(&self, root: &Handle) -> Option<Identity> {
        Dialect::of(root.attributes())?;
        let Some((step, group)) = find_iterations(root.file, root.attributes()).groups.pop() else {
            return Some(usual_names::identify(root, None));
        };
        let time = attributes_at(root.file, group).number("time");
        Some(Identity { time, step, ..Identity::default() })
    }

    fn iterations(&self, root: &Handle, catalog: &Catalog) -> crate::Iterations {
        let timed = |(step, header)| {
            let time = attributes_at(root.file, header).number("time");
            IterationGroup { step, time, header }
        };
        let groups = find_iterations(root.file, root.attributes()).groups;
        iterations::divide(catalog, &groups.into_iter().map(timed).collect::<Vec<_>>())
    }

    fn read(&self, _: &Handle, file: &mut Reading) {
        let trees = Vec::from_iter(file.catalog.objects.first().map(|_| file.catalog as _));
        if let Some(series) = openpmd::read(&trees, file.is_whole, file.findings) {
            series.add_to(&mut file.summary);
            for (arrays, patches) in series.divisions(&file.reader()) {
                file.divide(arrays, patches);
            }
            file.on_demand = Some(Arc::new(series));
        }
    }
}

impl OnDemand for Series {
    fn node(self: Arc<Self>, catalog: &Arc<Catalog>) -> Option<Node> {
        Some(self.branch(&catalog.file.source, &catalog.arrays))
    }

    fn arrangement(&self, arrays: &[Array]) -> Arrangement {
        self.arrangement_of(arrays, |id| arrays[id].path.clone())
    }

    fn space(&self, reader: &Reader, array: ArrayId) -> Option<Space> {
        self.space_of(reader, array)
    }

    fn constants(&self, array: ArrayId) -> Vec<crate::Constant> {
        self.constants_beside(array)
    }

    fn add_rules(&self, reader: &Reader, rules: &mut ValueRules, _: &mut Findings) {
        rules.openpmd = ParticleRule::new(self, reader);
    }
}

fn attributes_at(file: &File, header: Pointer) -> Attributes {
    Attributes(file.attributes(header, &|_| None))
}

fn find_iterations(file: &File, root: &Attributes) -> Iterations<Pointer> {
    let members = |group| {
        let links = file.links(group).into_iter().map(|link| match link.target {
            Target::Hard(at) => (link.component().into(), Some(at)),
            _ => (link.component().into(), None),
        });
        links.collect()
    };
    let resolve = |base: &str| file.resolve(file.superblock.root, base);
    Iterations::find(root, resolve, |group| attributes_at(file, group), members)
}

impl Catalog {
    fn readable_at(&self, header: Pointer) -> Option<ObjectId> {
        let id = *self.by_address.get(&header.to)?;
        matches!(self.object(id).kind, ObjectKind::Group | ObjectKind::Dataset(_)).then_some(id)
    }
}

impl Hierarchy for Catalog {
    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.file.source, &self.arrays)
    }

    fn iterations(&self, root: &Attributes) -> Iterations<Option<ObjectId>> {
        find_iterations(&self.file, root).map(|header| self.readable_at(header))
    }

    fn members(
        &self,
        group: ObjectId,
        afford: &mut dyn FnMut(u64) -> bool,
    ) -> Vec<(String, ObjectId)> {
        let header = self.object(group).header;
        let members = self.file.links(header).into_iter().filter_map(|link| {
            let at = match &link.target {
                Target::Hard(at) => *at,
                Target::Soft(path) if afford(1024) => self.file.resolve(header, path)?,
                _ => return None,
            };
            Some((link.component().into(), self.readable_at(at)?))
        });
        members.collect()
    }

    fn resolve(&self, group: ObjectId, path: &str) -> Option<Option<ObjectId>> {
        self.file.resolve(self.object(group).header, path).map(|at| self.readable_at(at))
    }

    fn attributes(&self, id: ObjectId) -> Attributes {
        Attributes(Catalog::attributes(self, id))
    }

    fn array_of(&self, id: ObjectId) -> Option<ArrayId> {
        Catalog::array_of(self, id)
    }

    fn path(&self, id: ObjectId) -> String {
        Catalog::path(self, id)
    }

    fn header(&self, id: ObjectId) -> ByteRange {
        self.extents_of(Owner::Object(id)).first().map(|header| header.range).unwrap_or_default()
    }

    fn weight(&self, id: ObjectId) -> u64 {
        let used = self.extents_of(Owner::Object(id)).iter().map(|extent| extent.used);
        used.fold(0, u64::saturating_add) / 8
    }
}
