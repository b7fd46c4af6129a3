//! Fetching what elements point to: strings and sequences from the heap, and the objects referred to.

use std::ffi::CString;

use itertools::Itertools;

use super::{Item, Object, Values, types};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::disk::cursor::{Bytes, Cursor, Pointer};
use crate::hdf5::disk::message::datatype::{Class, Datatype, Reference};
use crate::hdf5::disk::selection::Selection;
use crate::hdf5::heap_refs::{self, Referent};
use crate::hdf5::probe::Probe;
use crate::{ByteRange, RangeSet};

pub struct Fetcher<'a> {
    probe: &'a Probe<'a>,
    catalog: &'a Catalog,
    holes: &'a RangeSet,
    objects: &'a [Option<Object>],
    /// The bytes taken from the heap so far.
    pub fetched: u64,
    misses: u64,
}

impl<'a> Fetcher<'a> {
    pub fn new(
        probe: &'a Probe<'a>,
        catalog: &'a Catalog,
        holes: &'a RangeSet,
        objects: &'a [Option<Object>],
    ) -> Self {
        Fetcher { probe, catalog, holes, objects, fetched: 0, misses: 0 }
    }

    /// Elements in a row, and how many of them have lost something.
    pub fn counting(&mut self, datatype: &Datatype, bytes: &[u8]) -> (Values, u64) {
        if types::is_plain(datatype) {
            return (Values::Plain(bytes.into()), 0);
        }
        let elements = bytes.chunks_exact(datatype.size as usize);
        let (items, whole): (_, Vec<_>) = elements.map(|it| self.element(datatype, it)).unzip();
        (Values::Each(items), whole.iter().filter(|is_whole| !**is_whole).count() as u64)
    }

    /// An element that is not plain, and whether all of it was found.
    pub fn element(&mut self, datatype: &Datatype, bytes: &[u8]) -> (Item, bool) {
        let misses = self.misses;
        let item = self.item(datatype, bytes);
        self.misses += u64::from(item.is_none());
        (item.unwrap_or(Item::Null), self.misses == misses)
    }

    fn item(&mut self, datatype: &Datatype, bytes: &[u8]) -> Option<Item> {
        let element = heap_refs::elements(self.probe, bytes, 0);
        let element = &mut element.cursor();
        Some(match &datatype.class {
            Class::Text => match heap_refs::sequence(element, 1).ok()? {
                // libhdf5 stores no zero byte in a string, so one with any is damaged.
                Some(range) => Item::Text(CString::new(self.fetch(range)?.data).ok()?),
                None => Item::Null,
            },
            Class::Sequence(base) => match heap_refs::sequence(element, base.size).ok()? {
                Some(range) => {
                    let content = self.fetch(range)?;
                    Item::Row(self.counting(base, &content.data).0)
                }
                None => Item::Null,
            },
            Class::Array { base, .. } => Item::Row(self.counting(base, bytes).0),
            Class::Compound(members) => {
                let members = members.iter().sorted_by_key(|member| member.offset).map(|member| {
                    let part = &bytes[ByteRange::at(member.offset, member.datatype.size).indices()];
                    self.counting(&member.datatype, part).0
                });
                Item::Members(members.collect())
            }
            Class::Reference(kind) => self.reference(*kind, element)?,
            _ => return None,
        })
    }

    fn reference(&mut self, kind: Reference, element: &mut Cursor) -> Option<Item> {
        match heap_refs::reference(kind, element).ok()? {
            Referent::Null => Some(Item::Null),
            Referent::Object(at) => self.kept(at).map(Item::Object),
            Referent::Region(range) => {
                let region = self.fetch(range)?;
                let mut cursor = region.cursor();
                let id = self.kept(cursor.pointer("address").ok()?)?;
                let array = &self.catalog.arrays[self.catalog.array_of(id as u32)?];
                let Selection { cells, .. } = Selection::read(&mut cursor).ok()?;
                let fits = cells.rank().is_none_or(|rank| rank == array.shape.len())
                    && cells.growth().is_none();
                (fits && cells.is_well_formed()).then(|| Item::Region(id, cells.into()))
            }
            Referent::Encoded { .. } => None,
        }
    }

    fn kept(&self, at: Pointer) -> Option<usize> {
        let id = *self.catalog.by_address.get(&at.to)? as usize;
        self.objects[id].is_some().then_some(id)
    }

    fn fetch(&mut self, range: ByteRange) -> Option<Bytes<'a>> {
        if self.holes.overlaps(range) || self.ends_in_lost_zeros(range) {
            return None;
        }
        self.probe.spend(range.len(), range).ok()?;
        self.fetched += range.len();
        heap_refs::fetch(self.probe, range).ok()
    }

    /// Whether the zeros that broke off a collection begin within this object of it.
    fn ends_in_lost_zeros(&self, object: ByteRange) -> bool {
        /// Its last byte, its padding, and the next object's index.
        const ASKED: u64 = 10;
        let is_zero = |bytes: [u8; ASKED as usize]| bytes.iter().all(|&byte| byte == 0);
        !object.is_empty()
            && self.probe.collections.is_damaged_at(object.start)
            && self.probe.source.array(object.end - 1).is_ok_and(is_zero)
    }
}
