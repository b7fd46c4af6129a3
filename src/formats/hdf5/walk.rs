//! The walk over every object of a file.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::catalog::{ByAddress, Catalog, Counts, Entry, ObjectId, ObjectKind, Origin};
use super::dataset::Dataset;
use super::disk::cursor::Pointer;
use super::disk::message::datatype::{Class, Datatype};
use super::disk::message::link::{Link, Target};
use super::fault::{Cause, Damage, Fault, Loss, Owner};
use super::file::File;
use super::object::Object;
use super::probe::{Addresses, Extent, Log, Probe};
use super::references;
use super::scout::Scout;
use super::search::{Recovery, is_made_up};
use super::twins::{Models, Twin};
use crate::{Array, ArrayId, ByteRange, ElementType, References, text};

/// Reads every object, after `opening` has read the superblock.
pub fn walk(file: File, opening: Log) -> (Catalog, Vec<Damage>) {
    let probe = file.probe();
    probe.adopt(opening);
    let mut walk = Walk {
        probe: &probe,
        recovery: &file.recovery,
        scout: Scout::of(&file),
        found: Found::default(),
        recent_types: VecDeque::new(),
        models: Models::default(),
    };
    let root = file.superblock.root;
    if file.obstacle().is_none() && (!is_made_up(root) || file.recovery.has_finds()) {
        walk.visit_tree(root, "");
        for at in probe.lenders.headers() {
            walk.visit_tree(at, &format!("(datatype at byte {})", at.to));
        }
    }
    let Found { objects, names, visited, arrays, twins, origins, counts, references } = walk.found;
    drop(visited);
    let Log { mut extents, mut damage, .. } = probe.take_log();
    let met: HashSet<ByteRange> = damage.iter().map(|damage| damage.fault.range).collect();
    for flaw in probe.collections.flaws().into_iter().filter(|flaw| !met.contains(&flaw.range)) {
        damage.push(Damage { fault: flaw.into(), loss: Loss::Nothing, owner: Owner::Heap });
    }
    extents.extend(probe.collections.extents());
    let faults = damage.iter().map(|damage| (damage.owner, damage.fault.range)).collect();
    (
        Catalog {
            file,
            by_address: ByAddress::of(&objects),
            objects,
            names,
            arrays: shared(arrays, twins),
            origins,
            extents,
            faults,
            is_torn: false,
            counts,
            references,
            linked: HashMap::default(),
        },
        damage,
    )
}

/// All arrays in their order. They move a few at a time, so that they never take their room twice.
fn shared(mut arrays: Vec<Array>, mut twins: Vec<(ArrayId, Twin)>) -> Arc<[Array]> {
    const AT_A_TIME: usize = 1 << 15;
    arrays.reverse();
    twins.reverse();
    let moved = (0..arrays.len() + twins.len()).map(|id| {
        if id % AT_A_TIME == 0 {
            arrays.shrink_to_fit();
            twins.shrink_to_fit();
        }
        match twins.pop_if(|(next, _)| *next == id) {
            Some((_, twin)) => twin.into(),
            None => arrays.swap_remove(arrays.len() - 1),
        }
    });
    moved.collect()
}

#[derive(Default)]
struct Found {
    objects: Vec<Entry>,
    names: String,
    /// The addresses of their headers.
    visited: Addresses,
    /// Those that are no twins.
    arrays: Vec<Array>,
    twins: Vec<(ArrayId, Twin)>,
    origins: Vec<Origin>,
    counts: Counts,
    references: References,
}

struct Walk<'a> {
    probe: &'a Probe<'a>,
    recovery: &'a Recovery,
    scout: Option<Scout<'a>>,
    found: Found,
    /// Datasets mostly repeat a few composite types, which they then share.
    recent_types: VecDeque<(Arc<Datatype>, ElementType)>,
    models: Models,
}

/// A group whose links are being followed.
struct Open {
    id: ObjectId,
    path_len: usize,
    links: std::iter::Enumerate<std::vec::IntoIter<Link>>,
}

impl Walk<'_> {
    fn visit_tree(&mut self, top: Pointer, name: &str) {
        let mut path = if name.is_empty() { String::new() } else { format!("/{name}") };
        let mut stack = Vec::from_iter(self.visit(top, name, None, &path));
        while let Some(group) = stack.last_mut() {
            let Some((position, link)) = group.links.next() else {
                stack.pop();
                continue;
            };
            match link.target {
                Target::Hard(at) => {
                    let (name, parent) = (link.component(), (group.id, position as u32));
                    path.truncate(group.path_len);
                    path.extend(["/", &name]);
                    if let Err(fault) =
                        self.probe.spend(path.len() as u64, ByteRange::at(at.from, 1))
                    {
                        return self.probe.report(fault, Loss::Nothing);
                    }
                    stack.extend(self.visit(at, &name, Some(parent), &path));
                }
                Target::Soft(_) => self.found.counts.soft_links += 1,
                Target::Foreign(_) => {
                    self.found.counts.foreign_links += 1;
                    let at = self.found.objects[group.id as usize].header.to;
                    if let Err(fault) =
                        self.probe.spend(group.path_len as u64, ByteRange::at(at, 1))
                    {
                        return self.probe.report(fault, Loss::Nothing);
                    }
                    let link = references::external_link(&path[..group.path_len], &link);
                    self.found.references.links.extend(link);
                }
            }
        }
    }

    /// Reads an object unless it has been read, and opens it if it is a group.
    fn visit(
        &mut self,
        header: Pointer,
        name: &str,
        parent: Option<(ObjectId, u32)>,
        path: &str,
    ) -> Option<Open> {
        let id = self.found.objects.len() as ObjectId;
        if !self.found.visited.insert(header.to) {
            return None;
        }
        let Ok(name_end) = u32::try_from(self.found.names.len() + name.len()) else {
            let message = "the names of its objects take more than the limit of 4 GiB".into();
            let fault = Fault::new(Cause::Unsupported, ByteRange::at(header.from, 1), message);
            self.probe.report(fault, Loss::Nothing);
            return None;
        };
        self.probe.owner.set(Owner::Object(id));
        if let Some(scout) = self.scout.as_mut().filter(|_| !is_made_up(header)) {
            scout.prepare(header);
        }
        let (kind, links) = self.read(id, header, path);
        if let (Some(scout), Some(links)) = (&mut self.scout, &links) {
            scout.expect(links);
        }
        self.found.names.push_str(name);
        self.found.objects.push(Entry { header, kind, name_end, parent });
        links.map(|links| Open { id, path_len: path.len(), links: links.into_iter().enumerate() })
    }

    /// What an object is, and its links if it is a group.
    fn read(
        &mut self,
        id: ObjectId,
        header: Pointer,
        path: &str,
    ) -> (ObjectKind, Option<Vec<Link>>) {
        if let Some(recovered) = self.recovery.groups.get(&header.to) {
            // For its structures and its faults.
            if !is_made_up(header) {
                Object::read(self.probe, header);
            }
            return (ObjectKind::Group, Some(recovered.links.clone()));
        }
        if let Some((twin, origin)) = self.models.twin(self.probe, header, id, path) {
            self.found.twins.push((self.found.origins.len(), twin));
            return (self.add_origin(origin), None);
        }
        let (object, sole) = self.probe.with_sole_extent(|| Object::read(self.probe, header));
        match object {
            Some(Object::Group(links)) => (ObjectKind::Group, Some(links)),
            Some(_) if id == 0 => {
                let message =
                    format!("the root, at byte {}, is not a group", text::count(header.to));
                self.probe.report(
                    Fault::new(Cause::Invalid, ByteRange::at(header.from, 1), message),
                    Loss::Object,
                );
                (ObjectKind::Lost, None)
            }
            Some(Object::Dataset(dataset)) => (self.add_array(id, dataset, path, sole), None),
            Some(Object::Datatype(_)) => (ObjectKind::Datatype, None),
            None => (ObjectKind::Lost, None),
        }
    }

    fn add_array(
        &mut self,
        object: ObjectId,
        dataset: Dataset,
        path: &str,
        sole: Option<Extent>,
    ) -> ObjectKind {
        self.found
            .references
            .arrays
            .extend(references::borrower(self.found.origins.len(), &dataset));
        let Dataset { datatype, dataspace, fill, storage, layout_at, address_at, .. } = dataset;
        let (datatype, element) = match datatype.class {
            Class::Number(number) => (None, number.into()),
            _ => self.share(datatype),
        };
        let array = Array::new(path.into(), element, dataspace.shape, storage);
        let array = Array { shapeless: dataspace.is_null, fill, ..array };
        let (layout_start, layout_len) = (layout_at.start, layout_at.len() as u32);
        let origin = Origin { object, layout_start, layout_len, datatype };
        if let Some((header, address_at)) = sole.zip(address_at) {
            self.models.add(self.probe, header, address_at, &array, &origin);
        }
        self.found.arrays.push(array);
        self.add_origin(origin)
    }

    fn add_origin(&mut self, origin: Origin) -> ObjectKind {
        self.found.origins.push(origin);
        ObjectKind::Dataset(self.found.origins.len() as u32 - 1)
    }

    fn share(&mut self, datatype: Datatype) -> (Option<Arc<Datatype>>, ElementType) {
        const REMEMBERED: usize = 32;
        let known = self.recent_types.iter().find(|(known, _)| **known == datatype).cloned();
        let (datatype, element) = known.unwrap_or_else(|| {
            let element = datatype.element_type();
            self.recent_types.truncate(REMEMBERED);
            self.recent_types.push_front((datatype.into(), element));
            self.recent_types[0].clone()
        });
        (Some(datatype), element)
    }
}
