//! All that is kept of the walk: a few words for each object and each structure.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;

use super::disk::cursor::Pointer;
use super::disk::message::datatype::Datatype;
use super::fault::Owner;
use super::file::File;
use super::probe::Extent;
use crate::attributes::Attribute;
use crate::{Array, ArrayId, ByteRange, References};

/// The position of an object in [`Catalog::objects`]. The root is 0.
pub type ObjectId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Group,
    /// With its position among the arrays.
    Dataset(u32),
    Datatype,
    /// Its header could not be read.
    Lost,
}

pub struct Entry {
    pub header: Pointer,
    pub kind: ObjectKind,
    /// Where the name of the first link that led to it ends in [`Catalog::names`].
    pub name_end: u32,
    /// The group of that link, and its position among the group's links.
    pub parent: Option<(ObjectId, u32)>,
}

/// The objects by the addresses of their headers. A hash map would take three times the room.
pub struct ByAddress {
    /// One for each object.
    addresses: Vec<u64>,
    /// Sorted on first use.
    ids: OnceLock<Vec<ObjectId>>,
}

impl ByAddress {
    pub fn of(objects: &[Entry]) -> Self {
        let addresses = objects.iter().map(|entry| entry.header.to).collect();
        ByAddress { addresses, ids: OnceLock::new() }
    }

    pub fn get(&self, address: &u64) -> Option<&ObjectId> {
        let address_of = |id: &ObjectId| self.addresses[*id as usize];
        let all = 0..self.addresses.len() as ObjectId;
        let ids = self.ids.get_or_init(|| all.sorted_by_key(address_of).collect());
        ids.get(ids.binary_search_by_key(address, address_of).ok()?)
    }
}

/// What belongs to an array beyond the shared model.
#[derive(Clone, Default)]
pub struct Origin {
    pub object: ObjectId,
    pub layout_start: u64,
    pub layout_len: u32,
    /// Its datatype, unless that is a plain number.
    pub datatype: Option<Arc<Datatype>>,
}

impl Origin {
    /// The bytes of its data layout message.
    pub fn layout_at(&self) -> ByteRange {
        ByteRange::at(self.layout_start, self.layout_len.into())
    }
}

#[derive(Default)]
pub struct Counts {
    pub soft_links: u64,
    pub foreign_links: u64,
}

pub struct Catalog {
    pub file: File,
    /// Depth first, with names sorted bytewise; then the datatypes that no group links to.
    pub objects: Vec<Entry>,
    /// The names of the objects, end to end.
    pub names: String,
    pub by_address: ByAddress,
    pub arrays: Arc<[Array]>,
    /// One for each array.
    pub origins: Vec<Origin>,
    /// Sorted by owner.
    pub extents: Vec<Extent>,
    /// Where the walk met damage, and whose it is.
    pub faults: Vec<(Owner, ByteRange)>,
    /// Whether the check found metadata of different ages, as a writer leaves it between flushes.
    pub is_torn: bool,
    pub counts: Counts,
    pub references: References,
    /// By the path of an external link, the arrays behind it.
    pub linked: HashMap<String, Range<ArrayId>>,
}

impl Catalog {
    /// Whether the root group could be read, without which libhdf5 reaches nothing.
    pub fn has_root(&self) -> bool {
        let recovered = self.file.recovery.groups.get(&self.file.superblock.root.to);
        self.has_objects() && recovered.is_none_or(|root| root.is_readable)
    }

    /// Whether there is a root group, if only one that a search has made.
    pub fn has_objects(&self) -> bool {
        self.objects.first().is_some_and(|root| root.kind == ObjectKind::Group)
    }

    pub fn object(&self, id: ObjectId) -> &Entry {
        &self.objects[id as usize]
    }

    pub fn name(&self, id: ObjectId) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.object(before).name_end);
        &self.names[start as usize..self.object(id).name_end as usize]
    }

    /// The object itself, its group, that group's group, and so on.
    pub fn ancestry(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        std::iter::successors(Some(id), |&id| Some(self.object(id).parent?.0))
    }

    pub fn path(&self, id: ObjectId) -> String {
        let names: Vec<_> =
            self.ancestry(id).filter(|&id| id != 0).map(|id| self.name(id)).collect();
        format!("/{}", itertools::join(names.into_iter().rev(), "/"))
    }

    pub fn path_at(&self, address: u64) -> Option<String> {
        self.by_address.get(&address).map(|&id| self.path(id))
    }

    pub fn array_of(&self, id: ObjectId) -> Option<ArrayId> {
        match self.object(id).kind {
            ObjectKind::Dataset(array) => Some(array as ArrayId),
            _ => None,
        }
    }

    /// Whether an array belongs to another file, behind an external link.
    pub fn is_linked(&self, array: ArrayId) -> bool {
        self.array_of(self.origins[array].object) != Some(array)
    }

    pub fn attributes(&self, id: ObjectId) -> Vec<Attribute> {
        self.file.attributes(self.object(id).header, &|address| self.path_at(address))
    }

    pub fn extents_of(&self, owner: Owner) -> &[Extent] {
        let first = self.extents.partition_point(|extent| extent.owner < owner);
        &self.extents[first..self.extents.partition_point(|extent| extent.owner <= owner)]
    }

    /// Whether the elements of an array lie within its header.
    pub fn is_compact(&self, id: ArrayId) -> bool {
        let layout = self.origins[id].layout_at();
        self.arrays[id].single_extent().is_some_and(|data| layout.covers(data))
    }

    /// The arrays whose elements point into the global heap.
    pub fn heap_users(&self) -> impl Iterator<Item = (ArrayId, &Arc<Datatype>)> {
        let typed = self
            .origins
            .iter()
            .enumerate()
            .filter_map(|(id, origin)| Some((id, origin.datatype.as_ref()?)));
        typed.filter(|(id, datatype)| datatype.uses_heap() && self.arrays[*id].block_count() > 0)
    }
}
