//! The global heap: collections of variable-length values, region references and mappings.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::cursor::{Bytes, Pointer};
use crate::hdf5::fault::{Cause, Fault, Owner, Read};
use crate::hdf5::probe::{Extent, Probe, Structure};
use crate::{ByteRange, text};

static COLLECTION: Structure = Structure::index("global heap collection", "GCOL");
/// How many objects are remembered before all collections are forgotten.
const REMEMBERED_OBJECTS: usize = 1 << 18;

pub struct Collection {
    range: ByteRange,
    /// By increasing index.
    objects: Vec<(u64, ByteRange)>,
    /// What is wrong with it. The objects before that can still be read.
    fault: Option<Box<Fault>>,
}

/// The collections that a probe has read.
#[derive(Default)]
pub struct Collections {
    recent: RefCell<HashMap<u64, Rc<Collection>>>,
    recent_objects: Cell<usize>,
    all: RefCell<BTreeMap<u64, Extent>>,
    flaws: RefCell<BTreeMap<u64, Fault>>,
}

impl Collections {
    pub fn extents(&self) -> Vec<Extent> {
        self.all.borrow().values().copied().collect()
    }

    /// What makes libhdf5 refuse whole collections, even if all objects that were asked for are there.
    pub fn flaws(&self) -> Vec<Fault> {
        self.flaws.borrow().values().cloned().collect()
    }

    /// Whether the collection that was read around this position breaks off early.
    pub fn is_damaged_at(&self, position: u64) -> bool {
        self.all.borrow().range(..=position).next_back().is_some_and(|(_, it)| it.used == 0)
    }

    fn get(&self, probe: &Probe, at: Pointer) -> Read<Rc<Collection>> {
        if let Some(known) = self.recent.borrow().get(&at.to) {
            return Ok(known.clone());
        }
        let collection = Rc::new(Collection::read(probe, at)?);
        self.all.borrow_mut().insert(at.to, collection.extent());
        let flaw = collection.fault.clone().filter(|fault| fault.cause == Cause::Invalid);
        self.flaws.borrow_mut().extend(flaw.map(|flaw| (at.to, *flaw)));
        let mut recent = self.recent.borrow_mut();
        if self.recent_objects.get() > REMEMBERED_OBJECTS {
            recent.clear();
            self.recent_objects.set(0);
        }
        self.recent_objects.update(|count| count + 8 + collection.objects.len());
        recent.insert(at.to, collection.clone());
        Ok(collection)
    }
}

/// Where an object of the collection at an address lies.
pub fn locate(probe: &Probe, at: Pointer, index: u64) -> Read<ByteRange> {
    let collection = probe.collections.get(probe, at)?;
    match collection.objects.binary_search_by_key(&index, |(index, _)| *index) {
        Ok(position) => Ok(collection.objects[position].1),
        Err(_) => Err(collection.fault.clone().unwrap_or_else(|| {
            let (to, from) = (text::count(at.to), text::count(at.from));
            let message = format!(
                "the global heap collection at byte {to} lacks object {index}, which byte {from} \
                 refers to"
            );
            Fault::new(Cause::Invalid, collection.range, message)
        })),
    }
}

/// The bytes of an object of the collection at an address.
pub fn fetch<'a>(probe: &'a Probe, what: &'static str, at: Pointer, index: u64) -> Read<Bytes<'a>> {
    let range = locate(probe, at, index)?;
    probe.fetch(what, Pointer { to: range.start, ..at }, range.len())
}

impl Collection {
    pub fn read(probe: &Probe, at: Pointer) -> Read<Self> {
        let prefix_size = prefix_size(probe);
        let prefix = probe.fetch(COLLECTION.name, at, prefix_size)?;
        if !prefix.data.starts_with(COLLECTION.signature.as_bytes()) {
            // Aside, because many elements can lead here and none of them owns the place.
            probe.aside().peek(&COLLECTION, at, prefix_size)?;
        }
        let mut cursor = prefix.cursor();
        cursor.preamble(1)?;
        cursor.reserved(3)?;
        let size = cursor.length("collection size")?;
        cursor.ensure(size >= prefix_size, || format!("has a size of {size} bytes"))?;
        let range = ByteRange::at(at.to, size);
        let mut collection = Collection { range, objects: Vec::new(), fault: None };
        let read = collection.read_objects(probe, at);
        let fits = cursor.ensure(range.end <= probe.geometry.end, || {
            format!("has a size of {} bytes, more than the file has left", text::count(size))
        });
        collection.fault = fits.and(read).err();
        collection.objects.sort_by_key(|(index, _)| *index);
        Ok(collection)
    }

    fn read_objects(&mut self, probe: &Probe, at: Pointer) -> Read<()> {
        let prefix_size = prefix_size(probe);
        let mut next = at.plus(prefix_size);
        while self.range.end.saturating_sub(next.to) >= prefix_size {
            let prefix = probe.fetch("global heap object", next, prefix_size)?;
            let mut cursor = prefix.cursor();
            let index = cursor.uint("heap object index", 2)?;
            cursor.uint("reference count", 2)?;
            cursor.reserved(4)?;
            let size = cursor.length("object size")?;
            // Index 0 is the free space, whose size includes its prefix and reaches to the end.
            let data = match index {
                0 => ByteRange::at(next.to, size),
                _ => ByteRange::at(next.to + prefix_size, size),
            };
            let fits = self.range.covers(data) && (index > 0 || data.end == self.range.end);
            cursor.ensure(fits && self.objects.len() < 1 << 16, || {
                format!("has a size of {}, which does not fit its collection", text::count(size))
            })?;
            if index == 0 {
                break;
            }
            if !probe.source.holds(data) {
                return Err(probe.past_end(prefix.what, next, prefix_size + size));
            }
            if probe.is_watching(data) {
                show_object(probe, next, index, size);
            }
            self.objects.push((index, data));
            next = next.plus(prefix_size + size.next_multiple_of(8));
        }
        Ok(())
    }

    pub fn extent(&self) -> Extent {
        let used = if self.fault.is_none() { self.range.len() } else { 0 };
        Extent { structure: &COLLECTION, range: self.range, used, owner: Owner::Heap }
    }
}

/// The size of the fields before the first object, and before the data of each.
fn prefix_size(probe: &Probe) -> u64 {
    (8 + probe.geometry.length_size).next_multiple_of(8)
}

fn show_object(probe: &Probe, at: Pointer, index: u64, size: u64) -> Option<()> {
    let object = probe.fetch(COLLECTION.name, at, prefix_size(probe) + size).ok()?;
    let mut cursor = object.cursor().from(prefix_size(probe));
    let is_text = str::from_utf8(cursor.rest()).is_ok_and(|text| !text.contains('\0'));
    if is_text { cursor.text("object data", size) } else { cursor.bytes("object data", size) }
        .ok()?;
    cursor.label(at.to, || format!("object {index}"));
    Some(())
}

/// Finds the collections in space that nothing else claims. Only the elements of datasets point
/// to most of them, and reading all those would cost the data.
pub fn discover(probe: &Probe, gap: ByteRange) -> Vec<Extent> {
    const SEARCHED: u64 = 64 << 10;
    let (mut found, mut start) = (Vec::new(), gap.start);
    while let Ok(bytes) = probe.source.bytes(ByteRange::at(start, SEARCHED).clipped_to(gap.end))
        && let Some(hit) = memchr::memmem::find(&bytes, b"GCOL\x01\0\0\0")
    {
        let to = start + hit as u64;
        let size = probe.fetch(COLLECTION.name, Pointer { to: to + 8, from: to }, 8);
        let size = size.and_then(|size| size.cursor().uint("", probe.geometry.length_size.min(8)));
        let range = ByteRange::at(to, size.unwrap_or(0).max(8)).clipped_to(gap.end);
        found.push(Extent { structure: &COLLECTION, range, used: range.len(), owner: Owner::Heap });
        start = range.end;
    }
    found
}
