//! The groups whose links the search may add to.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Ground;
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::cursor::{Cursor, Pointer};
use crate::hdf5::disk::header::{self, Header};
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::disk::{dense, message};
use crate::hdf5::fault::{Cause, Damage, Loss, Owner};

/// What keeps the links that are not in a group's header.
#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Table { tree: u64, heap: u64 },
    FractalHeap(u64),
    Unknown,
}

pub struct Group {
    pub links: Vec<Link>,
    /// Links that it had at some time, and may still have had at the end.
    pub unsure: Vec<Link>,
    pub store: Store,
    pub is_damaged: bool,
    /// Whether it is damaged, but `links` are known to be all.
    pub is_complete: bool,
    /// Whether its header, or the link to it, shows it to be a group.
    pub is_readable: bool,
    /// The byte that it is named after if no link to it is left.
    pub seen_at: u64,
}

impl Group {
    pub fn new(ground: &Ground, at: Pointer, links: Vec<Link>, is_damaged: bool) -> Self {
        let store = ground.read(|probe| {
            let table = |mut body: Cursor| {
                Some(Store::Table {
                    tree: body.pointer("").ok()?.to,
                    heap: body.pointer("").ok()?.to,
                })
            };
            let Ok(header) = Header::read(probe, at) else {
                return table(header::scratch_pad(probe, at)?.cursor());
            };
            match header.find(message::SYMBOL_TABLE) {
                Some(message) => table(header.body(message)),
                None => dense::heap_of_links(&mut header.body(header.find(message::LINK_INFO)?))
                    .map(|heap| Store::FractalHeap(heap.to)),
            }
        });
        let store = store.unwrap_or(Store::Unknown);
        Group { links, is_damaged, is_readable: true, ..Self::headless(at.to, store) }
    }

    pub fn headless(seen_at: u64, store: Store) -> Self {
        let (links, unsure) = Default::default();
        let (is_damaged, is_complete, is_readable) = (true, false, false);
        Group { links, unsure, store, is_damaged, is_complete, is_readable, seen_at }
    }

    /// Adds links that it lacks. One whose name is taken cannot be current.
    pub fn add(&mut self, links: impl IntoIterator<Item = Link>, are_current: bool) {
        let mut known: HashSet<_> = self.links.iter().chain(&self.unsure).map(identity).collect();
        let mut names: HashSet<_> = self.links.iter().map(|link| link.name.clone()).collect();
        for link in links.into_iter().filter(|link| known.insert(identity(link))) {
            match are_current && names.insert(link.name.clone()) {
                true => self.links.push(link),
                false => self.unsure.push(link),
            }
        }
    }
}

pub fn identity(link: &Link) -> (Box<[u8]>, Option<u64>) {
    (link.name.clone(), target(link).map(|at| at.to))
}

pub fn target(link: &Link) -> Option<Pointer> {
    match link.target {
        Target::Hard(at) => Some(at),
        _ => None,
    }
}

/// Whether a group with this fault may lack members, or have them under wrong names.
pub fn costs_links(damage: &Damage) -> bool {
    match (&damage.loss, damage.fault.cause) {
        (_, Cause::Unsupported | Cause::Unreadable) => false,
        (Loss::Object | Loss::Members | Loss::Names, _) => true,
        (Loss::Nothing, cause) => matches!(cause, Cause::Order | Cause::Inconsistent),
        _ => false,
    }
}

/// The linked groups that are damaged, and the lost objects, which may have been groups.
pub fn damaged(catalog: &Catalog, damage: &[Damage]) -> HashSet<ObjectId> {
    let owners = damage.iter().filter(|it| costs_links(it)).filter_map(|it| match it.owner {
        Owner::Object(id) => Some(id),
        Owner::File | Owner::Heap => None,
    });
    let may_be_group = |id: &ObjectId| {
        let kind = catalog.objects.get(*id as usize).map(|entry| entry.kind);
        matches!(kind, Some(ObjectKind::Group | ObjectKind::Lost))
    };
    owners.filter(may_be_group).collect()
}

/// Those of them of which anything can be told, by the addresses of their headers.
pub fn linked(ground: &Ground, damaged: &HashSet<ObjectId>) -> BTreeMap<u64, Group> {
    let catalog = ground.catalog;
    let read = |&id: &ObjectId| {
        let (at, is_readable) =
            (catalog.object(id).header, catalog.object(id).kind == ObjectKind::Group);
        let links = if is_readable { catalog.file.links(at) } else { Vec::new() };
        let group = Group { is_readable, ..Group::new(ground, at, links, true) };
        (is_readable || group.store != Store::Unknown).then_some((at.to, group))
    };
    damaged.iter().filter_map(read).collect()
}
