//! Looking at single groups and small datasets, without a walk over the file.

use std::cell::OnceCell;
use std::ops::Range;

use crate::attributes::{Attributes, unwrapped};
use crate::hdf5::dataset::Dataset;
use crate::hdf5::disk::cursor::Pointer;
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::file::File;
use crate::hdf5::object::Object;
use crate::hdf5::value::Decoding;
use crate::values::Reader;
use crate::{Array, Value, volume};

/// The most that is read of a dataset here, and the largest chunk that is decoded for it.
const SMALL_BYTES: u64 = 4 << 20;

/// A group or a dataset. What is asked of it is read once; whatever is absent, damaged or of
/// another kind gives nothing.
pub struct Handle<'a> {
    pub file: &'a File,
    pub at: Pointer,
    /// The name of the link that led to it.
    pub name: String,
    attributes: OnceCell<Attributes>,
    links: OnceCell<Vec<Link>>,
    dataset: OnceCell<Option<Dataset>>,
}

impl<'a> Handle<'a> {
    pub fn root(file: &'a File) -> Self {
        Handle::new(file, file.superblock.root, "/")
    }

    fn new(file: &'a File, at: Pointer, name: &str) -> Self {
        let (attributes, links, dataset) = Default::default();
        Handle { file, at, name: name.into(), attributes, links, dataset }
    }

    pub fn attributes(&self) -> &Attributes {
        self.attributes.get_or_init(|| Attributes(self.file.attributes(self.at, &|_| None)))
    }

    fn links(&self) -> &[Link] {
        self.links.get_or_init(|| self.file.links(self.at))
    }

    fn follow(&self, link: &Link) -> Option<Handle<'a>> {
        let at = match &link.target {
            Target::Hard(at) => *at,
            Target::Soft(path) => self.file.resolve(self.at, path)?,
            _ => return None,
        };
        Some(Handle::new(self.file, at, &link.component()))
    }

    fn link(&self, name: &str) -> Option<&Link> {
        let links = self.links();
        links.get(links.binary_search_by(|link| (*link.name).cmp(name.as_bytes())).ok()?)
    }

    /// Whether the group has a member of this name, even one that lies in another file.
    pub fn has(&self, name: &str) -> bool {
        self.link(name).is_some()
    }

    pub fn member_count(&self) -> usize {
        self.links().len()
    }

    /// The object at a path below this group: `Header`, `scales/sim_time`.
    pub fn get(&self, path: &str) -> Option<Handle<'a>> {
        match path.split_once('/') {
            Some((name, rest)) => self.get(name)?.get(rest),
            None => self.follow(self.link(path)?),
        }
    }

    /// The first member of this name, in any case.
    pub fn get_in_any_case(&self, name: &str) -> Option<Handle<'a>> {
        self.follow(
            self.links().iter().find(|link| link.name.eq_ignore_ascii_case(name.as_bytes()))?,
        )
    }

    /// The members whose names are wanted, sorted by name.
    pub fn members(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Handle<'a>> {
        let wanted = self.links().iter().filter(move |link| is_wanted(&link.component()));
        wanted.filter_map(|link| self.follow(link))
    }

    fn dataset(&self) -> Option<&Dataset> {
        let read = || match Object::read(&self.file.probe(), self.at)? {
            Object::Dataset(dataset) => Some(dataset),
            _ => None,
        };
        self.dataset.get_or_init(read).as_ref()
    }

    /// The shape of a dataset.
    pub fn shape(&self) -> Option<&[u64]> {
        Some(&self.dataset()?.dataspace.shape)
    }

    /// The bytes of one element of a dataset.
    pub fn element_size(&self) -> Option<u64> {
        Some(self.dataset()?.datatype.size)
    }

    /// The elements in some rows of a dataset, if they are few, and all were written and can be read.
    fn rows(&self, rows: Range<u64>) -> Option<Vec<Value>> {
        let Dataset { datatype, dataspace, storage, .. } = self.dataset()?;
        let shape = dataspace.shape.clone();
        let arrays = [Array::new(String::new(), datatype.element_type(), shape, storage.clone())];
        let [array] = &arrays;
        let wanted = volume(&[rows.end - rows.start, array.row_len()]);
        let largest = array.chunks().map_or(0, |chunks| volume(&chunks.shape)).max(wanted);
        if largest.saturating_mul(datatype.size) > SMALL_BYTES || array.unwritten_elements() > 0 {
            return None;
        }
        let slab = Reader::new(&self.file.source, &arrays).rows(0, rows).complete()?;
        let probe = self.file.probe();
        let decoding = Decoding::new(&probe);
        Some(slab.elements().map(|bytes| decoding.element(datatype, bytes)).collect())
    }

    /// All elements of a small dataset, in row-major order.
    pub fn values(&self) -> Option<Vec<Value>> {
        self.rows(0..self.shape()?.first().copied().unwrap_or(1))
    }

    /// The element of a dataset that has just one.
    pub fn scalar(&self) -> Option<Value> {
        self.last().filter(|_| self.shape().is_some_and(|shape| volume(shape) == 1))
    }

    /// The last element of a dataset with short rows, however many it has.
    pub fn last(&self) -> Option<Value> {
        let rows = self.shape()?.first().copied().unwrap_or(1);
        self.rows(rows.checked_sub(1)?..rows)?.pop().map(unwrapped)
    }

    /// The elements of a small dataset of integers, none of them negative.
    pub fn counts(&self) -> Option<Vec<u64>> {
        self.values()?.iter().map(Value::as_u64).collect()
    }

    /// The rows of a small table with the members `name` and `value`, without blanks after names.
    pub fn table(&self) -> Option<Vec<(String, Value)>> {
        let entry = |row: Value| {
            let Value::Record(members) = row else { return None };
            let member = |name| Some(&members.iter().find(|(key, _)| key == name)?.1);
            Some((member("name")?.as_text()?.trim_end().into(), member("value")?.clone()))
        };
        self.values()?.into_iter().map(entry).collect()
    }
}
