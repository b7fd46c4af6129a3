//! The plan of a fresh file. The account and the MPI core both go by it, so they cannot disagree.

use std::convert::Infallible;

use super::datasets::{self, DatasetSurvey, Intact};
use super::items::Fetcher;
use super::objects;
use super::values::{Stop, Stream};
use super::{Body, Fill, Object, Target, UNDECODABLE, ValueBatch, account, attributes, types};
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::message::datatype::Class;
use crate::hdf5::probe::Probe;
use crate::rescue::{Account, Evidence};
use crate::{Array, ByteRange, IndexBox, RangeSet, Source, text};

/// All that can be saved of a file.
pub struct Blueprint<'a> {
    /// What becomes of its content.
    pub account: Account,
    /// The root first, and each other after a group that links to it. None stands for a lost one,
    /// to which nothing leads.
    pub objects: Vec<Option<Object>>,
    catalog: &'a Catalog,
    holes: RangeSet,
    /// For each dataset among the objects.
    surveys: Vec<Option<DatasetSurvey>>,
}

impl<'a> Blueprint<'a> {
    pub(super) fn draw(catalog: &'a Catalog, evidence: Evidence, holes: RangeSet) -> Self {
        let account = Account { doubts: super::doubts(catalog, evidence), ..Account::default() };
        let (objects, surveys) = Default::default();
        let mut blueprint = Blueprint { account, objects, catalog, holes, surveys };
        let probe = catalog.file.probe();
        let found = blueprint.read_objects(&probe, evidence);
        for (id, attributes) in found.into_iter().enumerate() {
            blueprint.add_fill(&probe, id);
            blueprint.count_values(id);
            blueprint.add_attributes(&probe, id, attributes);
        }
        account::sum_up(&mut blueprint.account, catalog, &blueprint.objects, &blueprint.surveys);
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

    /// The path of an object in the damaged file.
    pub fn path(&self, id: usize) -> String {
        self.catalog.path(id as ObjectId)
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
        let (source, array) = (&self.catalog.file.source, &self.catalog.arrays[survey.array]);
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
        let (intact, account) = (Intact { holes: &self.holes, undecodable }, &mut self.account);
        let (mut found, mut complex) = (Vec::new(), Vec::new());
        let mut is_linked: Vec<_> = (0..catalog.objects.len()).map(|id| id == 0).collect();
        for (id, entry) in catalog.objects.iter().enumerate() {
            let path = || catalog.path(id as ObjectId);
            let read = objects::read(probe, catalog, entry, &intact);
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
                account::note_faults(account, &draft, &damage, &path);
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
        let stored = &self.catalog.arrays[*array].fill;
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
        let array = &self.catalog.arrays[survey.array];
        self.account.lost.extend(account::lost_values(array, survey, spoilt.unwrap_or_default()));
    }

    fn add_attributes(&mut self, probe: &Probe, id: usize, found: Vec<attributes::Found>) {
        let (catalog, lost) = (self.catalog, &mut self.account.lost);
        let mut fetcher = Fetcher::new(probe, catalog, &self.holes, &self.objects);
        let path = || catalog.path(id as ObjectId);
        let mut lose = |what| lost.push(account::loss(what));
        let kept = attributes::salvage(found, &self.holes, &mut fetcher, &path, &mut lose);
        if let Some(object) = &mut self.objects[id] {
            object.attributes = kept;
        }
    }
}
