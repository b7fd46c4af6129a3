//! The plan of a fresh file. The account and the MPI core both go by it, so they cannot disagree.

use std::borrow::Cow;
use std::convert::Infallible;

use foldhash::{HashMap, HashSet};

use super::datasets::{self, DatasetSurvey, Intact};
use super::graft::Graft;
use super::items::Fetcher;
use super::sibling::Fit;
use super::values::{Stop, Stream};
use super::{Body, Fill, Object, Target, UNDECODABLE, ValueBatch, account, attributes, types};
use super::{doubts, objects, openpmd};
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::message::datatype::Class;
use crate::hdf5::fault::Loss;
use crate::hdf5::probe::Probe;
use crate::rescue::{Account, Evidence};
use crate::{Array, ByteRange, IndexBox, Provenance, RangeSet, Source, text};

/// All that can be saved of a file.
pub struct Blueprint<'a> {
    /// What becomes of its content.
    pub account: Account,
    /// The root first. None stands for a lost one, to which nothing leads.
    pub objects: Vec<Option<Object>>,
    pub(super) catalog: &'a Catalog,
    pub(super) holes: RangeSet,
    /// For each dataset among the objects.
    pub(super) surveys: Vec<Option<DatasetSurvey<'a>>>,
    /// Of the objects that a sibling has supplied or named.
    pub(super) paths: HashMap<usize, String>,
    /// The objects that may have had more attributes.
    pub(super) lacks_attributes: HashSet<usize>,
}

impl<'a> Blueprint<'a> {
    /// Goes on from an account of the doubts about the file as a whole.
    pub(super) fn draw(
        catalog: &'a Catalog,
        evidence: Evidence,
        account: Account,
        holes: RangeSet,
        fit: Option<&Fit<'a>>,
    ) -> Self {
        let (objects, surveys, paths, lacks_attributes) = Default::default();
        let mut blueprint =
            Blueprint { account, objects, catalog, holes, surveys, paths, lacks_attributes };
        let probe = catalog.file.probe();
        let mut found = blueprint.read_objects(&probe, evidence).into_iter();
        let graft = fit.map(|fit| Graft::objects(&mut blueprint, fit));
        if graft.is_some() {
            blueprint.prune();
        }
        for id in 0..blueprint.objects.len() {
            blueprint.add_fill(&probe, id);
            blueprint.count_values(id);
            blueprint.add_attributes(&probe, id, found.next().unwrap_or_default());
        }
        let Blueprint { account, objects, surveys, .. } = &mut blueprint;
        account::sum_up(account, &objects[..catalog.objects.len()], surveys);
        let own = surveys.iter().flatten().filter_map(|survey| Some((survey.id?, &*survey.array)));
        doubts::single_out(account, catalog, &own.collect::<Vec<_>>());
        if let Some(graft) = graft {
            graft.finish(&mut blueprint);
        }
        // First, as it says what to do, and a long list is cut short.
        let lack = openpmd::lack(&blueprint, fit.is_some()).map(account::loss);
        blueprint.account.lost.splice(..0, lack);
        blueprint
    }

    /// The damaged file.
    pub fn source(&self) -> &Source {
        &self.catalog.file.source
    }

    /// About how many bytes of values there are to copy.
    pub fn stored_bytes(&self) -> u64 {
        let stored = self.catalog.arrays.iter().map(Array::stored_bytes);
        stored.fold(0, u64::saturating_add).min(self.source().size())
    }

    /// The bytes before the superblock.
    pub fn user_block(&self) -> ByteRange {
        ByteRange::at(0, self.catalog.file.superblock.range.start)
    }

    /// The path of an object.
    pub fn path(&self, id: usize) -> String {
        self.paths.get(&id).cloned().unwrap_or_else(|| self.catalog.path(id as ObjectId))
    }

    /// The objects that links lead to: the root first, and each other after a group that has it.
    pub fn in_order(&self) -> Vec<usize> {
        let mut is_listed = vec![false; self.objects.len()];
        let (mut order, mut next) = (vec![0], 0);
        is_listed[0] = true;
        while let Some(&id) = order.get(next) {
            next += 1;
            let Some(Object { body: Body::Group { links, .. }, .. }) = &self.objects[id] else {
                continue;
            };
            for (_, target) in links {
                if let Target::Hard(member) = *target
                    && !std::mem::replace(&mut is_listed[member], true)
                {
                    order.push(member);
                }
            }
        }
        order
    }

    /// Adds an object that the damaged file has no trace of.
    pub(super) fn add(&mut self, object: Object, survey: Option<DatasetSurvey<'a>>) -> usize {
        self.lacks_attributes.insert(self.objects.len());
        self.objects.push(Some(object));
        self.surveys.push(survey);
        self.objects.len() - 1
    }

    /// Gives a file that has lost its root an empty one.
    pub(super) fn start_with_root(&mut self) {
        self.objects.resize_with(self.objects.len().max(1), || None);
        self.surveys.resize_with(self.objects.len(), || None);
        self.objects[0] =
            Some(Object::bare(Body::Group { links: Vec::new(), orders_links: false }));
        self.paths.insert(0, "/".into());
        self.lacks_attributes.insert(0);
        self.account.lost = vec![account::loss("all metadata".into())];
    }

    /// Drops the groups in `/lost+found` that a sibling has emptied, and what no link leads to any more.
    fn prune(&mut self) {
        let order = self.in_order();
        let mut is_kept = vec![false; self.objects.len()];
        order.iter().for_each(|&id| is_kept[id] = true);
        for &id in order.iter().rev() {
            let is_stray = self.catalog.provenance(id as ObjectId) == Provenance::Stray
                && !self.paths.contains_key(&id);
            if let Some(Object { body: Body::Group { links, .. }, .. }) = &mut self.objects[id] {
                links.retain(|(_, target)| !matches!(target, Target::Hard(id) if !is_kept[*id]));
                is_kept[id] = !(is_stray && links.is_empty());
            }
        }
        for id in 0..is_kept.len() {
            if !is_kept[id] {
                (self.objects[id], self.surveys[id]) = (None, None);
            } else if let Some(Object { body: Body::Group { links, .. }, .. }) =
                &mut self.objects[id]
            {
                links.retain(|(_, target)| !matches!(target, Target::Hard(id) if !is_kept[*id]));
            }
        }
    }

    /// Hands out the intact values of a dataset. The answer is false if the file could not be read.
    pub fn visit_values<E>(
        &self,
        id: usize,
        receive: &mut dyn FnMut(ValueBatch) -> Result<(), E>,
    ) -> Result<bool, E> {
        match self.stream(id, receive) {
            Ok(_) => Ok(true),
            Err(Stop::Unreadable) => Ok(false),
            Err(Stop::Refused(error)) => Err(error),
        }
    }

    /// Returns the boxes of the elements that have lost what they point to.
    fn stream<E>(
        &self,
        id: usize,
        receive: &mut dyn FnMut(ValueBatch) -> Result<(), E>,
    ) -> Result<Vec<IndexBox>, Stop<E>> {
        let Some(survey) = &self.surveys[id] else { return Ok(Vec::new()) };
        let (source, array) = (&self.catalog.file.source, &*survey.array);
        let probe = self.catalog.file.probe();
        let fetcher = Fetcher::new(&probe, self.catalog, &self.holes, &self.objects);
        let mut stream = Stream { source, array, survey, fetcher, receive, spoilt: Vec::new() };
        stream.run().map(|()| stream.spoilt)
    }

    /// Fills in the objects, and returns the attributes of each.
    fn read_objects(&mut self, probe: &Probe, evidence: Evidence) -> Vec<Vec<attributes::Found>> {
        let catalog = self.catalog;
        let failing = evidence.faults().filter(|finding| *finding.code == UNDECODABLE);
        let undecodable = failing.flat_map(|finding| &finding.arrays).map(String::as_str).collect();
        let (intact, account) = (
            Intact { source: &catalog.file.source, holes: &self.holes, undecodable },
            &mut self.account,
        );
        let plan = |id, found, datatype| {
            let array = Cow::Borrowed(&catalog.arrays[id]);
            datasets::plan(array, Some(id), catalog.is_compact(id), found, datatype, &intact)
        };
        let (mut found, mut complex) = (Vec::new(), Vec::new());
        let mut is_linked: Vec<_> = (0..catalog.objects.len()).map(|id| id == 0).collect();
        for (id, entry) in catalog.objects.iter().enumerate() {
            let path = || catalog.path(id as ObjectId);
            let read = objects::read(probe, catalog, id as ObjectId, &plan);
            let damage = probe.take_log().damage;
            let draft = match read {
                Ok(draft) if is_linked[id] => Some(draft),
                // Those that use a type without a name get a copy of it.
                Ok(draft) if entry.kind == ObjectKind::Datatype && draft.attributes.is_empty() => {
                    None
                }
                other => {
                    let why = other.err().unwrap_or_else(|| "no link to it is left".into());
                    account.lost.push(account::lost_object(entry.kind, path(), &why));
                    None
                }
            };
            let (object, attributes, survey) = draft.map_or_else(Default::default, |draft| {
                let recovered = catalog.file.recovery.groups.get(&entry.header.to);
                let is_complete = recovered.is_some_and(|group| group.is_complete);
                account::note_faults(account, &draft, &damage, is_complete, &path);
                if damage.iter().any(|it| matches!(it.loss, Loss::Attributes | Loss::Attribute(_)))
                {
                    self.lacks_attributes.insert(id);
                }
                complex.extend(draft.has_complex.then(path));
                (Some(draft.object), draft.attributes, draft.survey)
            });
            if let Some(Object { body: Body::Group { links, .. }, .. }) = &object {
                for (_, target) in links {
                    if let Target::Hard(member) = target {
                        is_linked[*member] = true;
                    }
                }
            }
            self.objects.push(object);
            self.surveys.push(survey);
            found.push(attributes);
        }
        if !complex.is_empty() {
            let paths = text::some_of(complex, 3);
            account
                .inferred
                .push(format!("compounds of `r` and `i` for the complex types of {paths}"));
        }
        let is_kept: Vec<_> = self.objects.iter().map(Option::is_some).collect();
        for object in self.objects.iter_mut().flatten() {
            if let Body::Group { links, .. } = &mut object.body {
                links.retain(|(_, target)| !matches!(target, Target::Hard(id) if !is_kept[*id]));
            }
        }
        found
    }

    /// Fetches a fill value that points into the heap.
    fn add_fill(&mut self, probe: &Probe, id: usize) {
        let Some(DatasetSurvey { array, datatype, .. }) = &self.surveys[id] else { return };
        let stored = &array.fill;
        if types::is_plain(datatype) || datasets::is_zero(stored) {
            return;
        }
        let mut fetcher = Fetcher::new(probe, self.catalog, &self.holes, &self.objects);
        let (value, spoilt) = fetcher.counting(datatype, stored);
        // What a reference leads to may not exist yet when the dataset is made.
        if spoilt > 0 || datatype.any(&|class| matches!(class, Class::Reference(_))) {
            let what = format!("the fill value of {}, which is now empty", self.path(id));
            self.account.lost.push(account::loss(what));
        } else if let Some(Object { body: Body::Dataset(dataset), .. }) = &mut self.objects[id] {
            dataset.fill = Fill::Value(value);
        }
    }

    /// Puts the lost values of a dataset into the account.
    fn count_values(&mut self, id: usize) {
        let Some(survey) = &self.surveys[id] else { return };
        // The source remembers a failed read, and the rescue ends with it.
        let spoilt = (!types::is_plain(&survey.datatype))
            .then(|| self.stream::<Infallible>(id, &mut |_| Ok(())).unwrap_or_default());
        self.account.lost.extend(account::lost_values(survey, spoilt.unwrap_or_default()));
    }

    fn add_attributes(&mut self, probe: &Probe, id: usize, found: Vec<attributes::Found>) {
        let (mut lost, count) = (Vec::new(), found.len());
        let mut fetcher = Fetcher::new(probe, self.catalog, &self.holes, &self.objects);
        let mut lose = |what| lost.push(account::loss(what));
        let kept =
            attributes::salvage(found, &self.holes, &mut fetcher, &|| self.path(id), &mut lose);
        self.account.lost.extend(lost);
        self.lacks_attributes.extend((kept.len() < count).then_some(id));
        if let Some(object) = &mut self.objects[id] {
            object.attributes = kept;
        }
    }
}
