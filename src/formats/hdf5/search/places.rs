//! Hanging what was found into the tree: in its place where that is sure, else in `/lost+found`.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::finds::{Find, Kind};
use super::groups::{Group, Store, target};
use super::old_groups::Table;
use super::recovery::{RecoveredGroup, Recovery, is_made_up, made_up};
use super::{Ground, order, pointer};
use crate::Provenance;
use crate::hdf5::catalog::ObjectKind;
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::disk::symbol_table::is_nameless;

pub struct Placing<'a> {
    pub ground: &'a Ground<'a>,
    pub finds: &'a BTreeMap<u64, Find>,
    pub groups: BTreeMap<u64, Group>,
    pub recovery: Recovery,
    /// The groups below `/lost+found` that repeat a path, by their parent and their name.
    pub mirrors: HashMap<(u64, String), u64>,
}

impl Placing<'_> {
    pub fn finish(mut self, tables: &[Table], has_lost_links: bool) -> Recovery {
        let linked = self.groups.keys().copied().filter(|&at| self.is_linked(at)).collect_vec();
        linked.iter().for_each(|&at| self.reach_members(at, Provenance::Found));
        self.name_by_order(tables);

        let top = self.new_group();
        let placed = |at: &u64| self.is_linked(*at) || self.recovery.provenances.contains_key(at);
        for at in self.groups.keys().copied().filter(placed).collect_vec() {
            self.add_unsure(top, at);
        }
        // Where no link is lost, an older object that none leads to was deleted.
        let ground = self.ground;
        let is_new = |find: &Find| find.claims().any(|it| ground.is_new(it.end.saturating_sub(1)));
        let finds = self.finds;
        let is_wanted = |at: &u64| has_lost_links || finds.get(at).is_none_or(is_new);
        let orphans = self.orphans().into_iter().filter(|&at| at != top);
        // Members of a cycle are no orphans, and those of a deleted group may be newer than it.
        for at in orphans.chain(finds.keys().copied()).filter(is_wanted).collect_vec() {
            self.add_orphan(top, at);
        }
        self.attach(top);
        self.into_mending()
    }

    fn is_linked(&self, at: u64) -> bool {
        self.ground.catalog.by_address.get(&at).is_some()
    }

    fn is_unreached(&self, at: u64) -> bool {
        !self.is_linked(at) && !self.recovery.provenances.contains_key(&at)
    }

    fn new_group(&mut self) -> u64 {
        let at = made_up(self.ground.next_number()).to;
        self.groups.insert(at, Group::headless(0, Store::Unknown));
        at
    }

    /// Gives a provenance to all that the links of a group lead to, and has none.
    fn reach_members(&mut self, top: u64, provenance: Provenance) {
        let mut waiting = vec![top];
        while let Some(at) = waiting.pop() {
            let Some(mut group) = self.groups.remove(&at) else { continue };
            if provenance == Provenance::Stray {
                let unsure = std::mem::take(&mut group.unsure);
                group.add(unsure, true);
                // A link of a deleted group must not lead to what has taken its member's room.
                let is_stray = |to: u64| {
                    self.recovery.provenance(pointer(to)) == Provenance::Stray
                        || self.is_unreached(to) && self.is_known(to)
                };
                group.links.retain(|link| target(link).is_none_or(|it| is_stray(it.to)));
            }
            for member in group.links.iter().filter_map(target) {
                if self.is_unreached(member.to) {
                    self.recovery.provenances.insert(member.to, provenance);
                    waiting.push(member.to);
                }
            }
            self.groups.insert(at, group);
        }
    }

    fn is_known(&self, at: u64) -> bool {
        self.finds.contains_key(&at) || self.groups.contains_key(&at)
    }

    /// What has no provenance yet, and is no member of any group.
    fn orphans(&self) -> Vec<u64> {
        let links = self.groups.values().flat_map(|group| group.links.iter().chain(&group.unsure));
        let members: HashSet<_> = links.filter_map(target).map(|at| at.to).collect();
        let all = self.finds.keys().merge(self.groups.keys()).dedup().copied();
        all.filter(|at| self.is_unreached(*at) && !members.contains(at)).collect()
    }

    fn name_by_order(&mut self, tables: &[Table]) {
        let catalog = self.ground.catalog;
        let incomplete = self.groups.iter().filter(|(_, it)| it.is_damaged && !it.is_complete);
        let Ok(at) = incomplete.map(|(at, _)| *at).exactly_one() else { return };
        let has_lost_objects = catalog.objects.iter().any(|entry| entry.kind == ObjectKind::Lost);
        let table = tables.iter().find(|table| table.group == at);
        let Some(table) = table.filter(|_| !has_lost_objects && !self.is_unreached(at)) else {
            return;
        };
        let orphans = self.orphans();
        let Some(group) = self.groups.get_mut(&at) else { return };
        if order::name(self.ground, table, group, &orphans, self.finds) {
            self.recovery.named_by_order = orphans.into_iter().collect();
            self.reach_members(at, Provenance::Found);
        }
    }

    /// Puts the links that a group may no longer have had at its path below `/lost+found`.
    fn add_unsure(&mut self, top: u64, at: u64) {
        let Some(group) = self.groups.get_mut(&at) else { return };
        let (seen_at, mut links) = (group.seen_at, std::mem::take(&mut group.unsure));
        links.retain(|it| {
            target(it).is_some_and(|it| self.is_unreached(it.to) && self.is_known(it.to))
        });
        if links.is_empty() {
            return;
        }
        let path = self.ground.catalog.path_at(at).unwrap_or_else(|| format!("group_{seen_at}"));
        let mut home = top;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let key = (home, name.to_owned());
            home = self.mirrors.get(&key).copied().unwrap_or_else(|| {
                let mirror = self.new_group();
                self.recovery.provenances.insert(mirror, Provenance::Stray);
                self.link(home, name, mirror);
                self.mirrors.insert(key, mirror);
                mirror
            });
        }
        self.groups.entry(home).and_modify(|home| home.links.extend(links));
        self.reach_members(home, Provenance::Stray);
    }

    fn add_orphan(&mut self, top: u64, at: u64) {
        let find = self.finds.get(&at);
        if !self.is_unreached(at) || find.is_some_and(|find| find.is_hollow) {
            return;
        }
        self.recovery.provenances.insert(at, Provenance::Stray);
        self.reach_members(at, Provenance::Stray);
        let group = self.groups.get(&at);
        let has_members = group.is_some_and(|it| it.links.iter().any(|it| target(it).is_some()));
        let name = match (find.map(|find| find.kind), group) {
            (Some(Kind::Dataset), _) => format!("dataset_{at}"),
            (Some(Kind::Datatype), _) => format!("datatype_{at}"),
            (_, Some(group)) if has_members || find.is_some() => format!("group_{}", group.seen_at),
            _ => {
                self.recovery.provenances.remove(&at);
                return;
            }
        };
        self.link(top, &name, at);
    }

    fn link(&mut self, group: u64, name: &str, to: u64) {
        let (name, target) = (name.as_bytes().into(), Target::Hard(pointer(to)));
        let link = Link { name, target, paths: Vec::new(), order: None };
        self.groups.entry(group).and_modify(|group| group.links.push(link));
    }

    /// Links `/lost+found` to the root, if it holds a dataset.
    fn attach(&mut self, top: u64) {
        let (file, provenances) = (&self.ground.catalog.file, &mut self.recovery.provenances);
        let is_dataset = |at: &u64| self.finds.get(at).is_some_and(|it| it.kind == Kind::Dataset);
        if !provenances.iter().any(|(at, it)| *it == Provenance::Stray && is_dataset(at)) {
            return provenances.retain(|_, provenance| *provenance != Provenance::Stray);
        }
        provenances.insert(top, Provenance::Stray);
        let root = file.superblock.root;
        let group =
            self.groups.entry(root.to).or_insert_with(|| match self.ground.catalog.has_root() {
                true => Group::new(self.ground, root, file.links(root), false),
                false => Group::headless(root.to, Store::Unknown),
            });
        let mut name = Provenance::LOST_AND_FOUND.to_owned();
        while group.links.iter().any(|link| *link.name == *name.as_bytes()) {
            name.push('_');
        }
        self.link(root.to, &name, top);
        self.recovery.lost_and_found = format!("/{name}");
    }

    fn into_mending(mut self) -> Recovery {
        let root = self.ground.catalog.file.superblock.root.to;
        for (at, group) in std::mem::take(&mut self.groups) {
            let Group { mut links, is_damaged, is_complete, is_readable, .. } = group;
            if self.is_unreached(at) && at != root || !is_readable && links.is_empty() {
                continue;
            }
            make_unique(&mut links);
            let is_complete = is_complete || !is_damaged || at != root && is_made_up(pointer(at));
            let has_all_names = !links.iter().any(|link| is_nameless(&link.name));
            self.recovery
                .groups
                .insert(at, RecoveredGroup { links, is_complete, has_all_names, is_readable });
        }
        let found = self.recovery.provenances.keys().filter_map(|at| self.finds.get(at));
        self.recovery.datasets =
            found.filter(|it| it.kind == Kind::Dataset && !it.is_hollow).count();
        self.recovery
    }
}

/// Sorts links by name. Older versions of one object have the same.
fn make_unique(links: &mut [Link]) {
    let mut names: HashSet<_> = HashSet::default();
    for (position, link) in links.iter_mut().enumerate() {
        while !names.insert(link.name.clone()) {
            link.name = [&link.name[..], format!("_{position}").as_bytes()].concat().into();
        }
    }
    links.sort_by(|a, b| a.name.cmp(&b.name));
}
