//! Filling a blueprint's gaps from a sibling. No value of a dataset is ever the sibling's.

use std::borrow::Cow;
use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::datasets::{self, Intact};
use super::items::Fetcher;
use super::sibling::{self, Fit};
use super::{Blueprint, Body, Object, Target, account, attributes, doubts, holes, objects, types};
use crate::hdf5::catalog::ObjectId;
use crate::hdf5::disk::header::Header;
use crate::hdf5::disk::message::datatype::Datatype;
use crate::hdf5::disk::message::link::{self, Link};
use crate::hdf5::disk::symbol_table;
use crate::{Array, ByteRange, Provenance, RangeSet, Storage, text};

const SHOWN_PATHS: usize = 3;

pub struct Graft<'a, 'f> {
    fit: &'f Fit<'a>,
    /// The objects that take the attributes which they lack, and the sibling's that have them.
    takers: Vec<(usize, ObjectId)>,
    /// What the sibling's objects have become, so that further links to them stay links.
    made: HashMap<ObjectId, usize>,
    /// The objects that have left `/lost+found`, or have a name again.
    moved: HashSet<usize>,
    /// The paths of the datasets that are new and have values, and of all other new objects.
    filled: Vec<String>,
    empty: Vec<String>,
}

impl<'a, 'f> Graft<'a, 'f> {
    /// Adds the objects that the blueprint lacks.
    pub fn objects(blueprint: &mut Blueprint<'a>, fit: &'f Fit<'a>) -> Self {
        let takers = fit.pairs.iter().map(|&(id, theirs)| (id as usize, theirs)).collect();
        let made = fit.pairs.iter().map(|&(id, theirs)| (theirs, id as usize)).collect();
        let (moved, filled, empty) = Default::default();
        let mut graft = Graft { fit, takers, made, moved, filled, empty };
        if !blueprint.catalog.has_objects() {
            blueprint.start_with_root();
        }
        let lacking =
            fit.lacking.iter().map(|(id, name, link)| (*id as usize, name.clone(), link.clone()));
        let (mut waiting, mut links): (VecDeque<_>, Vec<_>) = (lacking.collect(), Vec::new());
        while let Some((group, name, link)) = waiting.pop_front() {
            let path = format!(
                "{}/{}",
                blueprint.path(group).trim_end_matches('/'),
                String::from_utf8_lossy(&name)
            );
            let target = graft.target(blueprint, &link, path, &mut waiting);
            links.extend(target.map(|target| (group, name, target)));
        }
        for object in blueprint.objects.iter_mut().flatten() {
            if let Body::Group { links, .. } = &mut object.body {
                links.retain(|(_, to)| !matches!(to, Target::Hard(id) if graft.moved.contains(id)));
            }
        }
        let mut names = HashSet::default();
        for (group, name, target) in links {
            if let Some(Object { body: Body::Group { links, .. }, .. }) =
                &mut blueprint.objects[group]
                && names.insert((group, name.clone()))
            {
                links.push((name, target));
            }
        }
        graft
    }

    fn target(
        &mut self,
        blueprint: &mut Blueprint<'a>,
        link: &Link,
        path: String,
        waiting: &mut VecDeque<(usize, Vec<u8>, Link)>,
    ) -> Option<Target> {
        let (fit, sibling) = (self.fit, self.fit.sibling);
        if let (link::Target::Soft(_), [to]) = (&link.target, &link.paths[..]) {
            return Some(Target::Soft(fit.renumbered(to)));
        }
        let theirs = sibling::object_of(sibling, link)?;
        if let Some(&id) = self.made.get(&theirs) {
            return blueprint.objects[id].is_some().then_some(Target::Hard(id));
        }
        let id = self
            .reclaim(blueprint, theirs, &path)
            .or_else(|| self.make(blueprint, theirs, &path))?;
        blueprint.paths.insert(id, path);
        self.made.insert(theirs, id);
        self.takers.push((id, theirs));
        if let Some(Object { body: Body::Group { links, .. }, .. }) = &mut blueprint.objects[id] {
            // Its members come back in their turn, by their addresses.
            links.clear();
            let members = sibling.file.links(sibling.object(theirs).header).into_iter();
            waiting.extend(members.map(|link| (id, fit.renumbered(&link.name), link)));
        }
        Some(Target::Hard(id))
    }

    /// The object without a name that lies where the sibling has this one.
    fn reclaim(
        &mut self,
        blueprint: &mut Blueprint<'a>,
        theirs: ObjectId,
        path: &str,
    ) -> Option<usize> {
        let (own, sibling) = (blueprint.catalog, self.fit.sibling);
        let id = *own.by_address.get(&sibling.object(theirs).header.to)?;
        let is_unplaced = own.ancestry(id).any(|up| {
            own.provenance(up) == Provenance::Stray
                || symbol_table::is_nameless(own.name(up).as_bytes())
        });
        let fits =
            self.fit.has_same_addresses && sibling::compare(own, id, sibling, theirs).is_ok();
        let id = id as usize;
        blueprint.objects[id].as_ref().filter(|_| is_unplaced && fits)?;
        if let Some(survey) = &mut blueprint.surveys[id] {
            let array = survey.array.to_mut();
            (array.path, array.provenance) = (path.into(), Provenance::Found);
        }
        self.moved.insert(id);
        Some(id)
    }

    /// An object like the sibling's. A dataset has the values that the damaged file has in its place.
    fn make(
        &mut self,
        blueprint: &mut Blueprint<'a>,
        theirs: ObjectId,
        path: &str,
    ) -> Option<usize> {
        let (sibling, source) = (self.fit.sibling, &*blueprint.catalog.file.source);
        let mut draft =
            objects::read(&sibling.file.probe(), sibling, theirs, &|id, found, datatype| {
                if !found.sources.is_empty() {
                    return Err("its values are those of other files");
                }
                let array = Array {
                    path: path.into(),
                    ..self.located(&sibling.arrays[id], &found.datatype, id)
                };
                let holes = &self.unwritten(blueprint, &array);
                let intact = Intact { source, holes, undecodable: Default::default() };
                datasets::plan(
                    Cow::Owned(array),
                    None,
                    false,
                    found,
                    types::foreign(datatype),
                    &intact,
                )
            })
            .ok()?;
        if let Body::Datatype(datatype) = draft.object.body {
            draft.object.body = Body::Datatype(types::foreign(datatype));
        }
        match draft.survey.as_ref().is_some_and(|survey| !survey.kept.is_empty()) {
            true => self.filled.push(path.into()),
            false => self.empty.push(path.into()),
        }
        Some(blueprint.add(draft.object, draft.survey))
    }

    /// An array of the sibling, with its storage if the damaged file's values can lie there too.
    fn located(&self, array: &Array, datatype: &Datatype, id: usize) -> Array {
        let is_located = self.fit.has_same_addresses
            && types::is_plain(datatype)
            && array.filters().is_empty()
            && array.block_count() > 0
            && !self.fit.sibling.is_compact(id)
            && !array.stored_ranges().any(|bytes| self.fit.claimed.overlaps(bytes));
        let storage = if is_located { array.storage.clone() } else { Storage::Lost };
        let fill = if types::is_plain(datatype) { array.fill.clone() } else { Vec::new() };
        Array { storage, fill, ..array.clone() }
    }

    /// The runs of zeros among an array's bytes, where the sibling has others.
    fn unwritten(&self, blueprint: &Blueprint, array: &Array) -> RangeSet {
        const SECTOR: u64 = 512;
        let (source, theirs) = (blueprint.source(), &self.fit.sibling.file.source);
        let runs = array.stored_ranges().flat_map(|bytes| {
            let runs = holes::zero_runs(source, bytes.clipped_to(source.size())).into_iter();
            let inside = runs.filter_map(move |run| ByteRange::from(run).intersection(bytes));
            inside.filter(move |run| run.len() >= SECTOR.min(bytes.len()))
        });
        let unlike = runs.filter(|run| !theirs.zeros_from(run.start).covers(*run));
        unlike.chain(blueprint.holes.iter().copied()).collect()
    }

    /// Adds the attributes that the blueprint lacks, and tells of all that was supplied.
    pub fn finish(self, blueprint: &mut Blueprint<'a>) {
        let sibling = self.fit.sibling;
        let (probe, no_holes) = (sibling.file.probe(), RangeSet::default());
        // References lead to the sibling's objects, so none is kept.
        let nothing: Vec<_> = sibling.objects.iter().map(|_| None).collect();
        let is_unclosed = blueprint.catalog.file.superblock.geometry.is_unclosed;
        let (mut count, mut paths) = (0, Vec::new());
        for &(id, theirs) in &self.takers {
            let may_lack = is_unclosed || blueprint.lacks_attributes.contains(&id);
            let header =
                Header::read(&probe, sibling.object(theirs).header).ok().filter(|_| may_lack);
            let path = blueprint.path(id);
            let Some((header, object)) = header.zip(blueprint.objects[id].as_mut()) else {
                continue;
            };
            let own: HashSet<_> = object.attributes.iter().map(|it| &it.name).collect();
            let lacking =
                attributes::read(&header).into_iter().filter(|it| !own.contains(&it.name));
            let lacking = lacking.filter_map(attributes::Found::timeless).collect();
            let mut fetcher = Fetcher::new(&probe, sibling, &no_holes, &nothing);
            let taken =
                attributes::salvage(lacking, &no_holes, &mut fetcher, &String::new, &mut drop);
            count += taken.len();
            paths.extend((!taken.is_empty()).then_some(path));
            object.attributes.extend(taken);
        }

        let (name, account) = (sibling.file.source.path().display(), &mut blueprint.account);
        let supplied: HashSet<_> = self.filled.iter().chain(&self.empty).collect();
        for loss in account.lost.iter_mut().filter(|it| it.boxes.is_empty()) {
            if let [path] = &loss.arrays[..]
                && supplied.contains(path)
            {
                *loss = account::loss(format!("the metadata of {path} and of anything below it"));
            }
        }
        let mut infer = |what: &str, paths: &[String], more: &str| {
            let shown = text::some_of(paths, SHOWN_PATHS);
            account
                .inferred
                .extend((!paths.is_empty()).then(|| format!("{what} {shown}, after {name}{more}")));
        };
        infer(
            "the names, types, shapes and places of",
            &self.filled,
            ", whose addresses fit the file",
        );
        infer("the names and kinds of", &self.empty, "");
        let mut moved: Vec<_> =
            self.moved.iter().filter_map(|id| blueprint.paths.get(id).cloned()).collect();
        moved.sort();
        infer("the names of", &moved, ", which has their headers at the same addresses");
        infer(
            &format!("{} of", text::counted(count, "attribute")),
            &paths,
            "; a time is NaN, and a step left out",
        );
        if count > 0 {
            account.doubts.push("the attributes taken from the sibling have its values".into());
        }
        let filled: Vec<_> = self.filled.iter().map(String::as_str).collect();
        doubts::doubt(account, &filled, "nothing but the sibling says what these bytes are");
        if !self.empty.is_empty() {
            account
                .doubts
                .push("the damaged file may have had other objects than the sibling".into());
        }
    }
}
