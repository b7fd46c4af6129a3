//! Dense storage: the links or attributes of one object in a fractal heap, indexed by name.

use super::btree2;
use super::cursor::{Bytes, Cursor, Pointer};
use super::fractal_heap::FractalHeap;
use super::message::attribute::Attribute;
use super::message::link::Link;
use super::message::{self, shared};
use crate::checksum::lookup3;
use crate::hdf5::fault::{Loss, Read};
use crate::hdf5::probe::Probe;

/// The records of an index of names.
struct Records {
    record_type: u64,
    /// Where the heap ID lies in each.
    id_at: usize,
}

const LINKS: Records = Records { record_type: btree2::LINK_NAMES, id_at: 4 };
const ATTRIBUTES: Records = Records { record_type: btree2::ATTRIBUTE_NAMES, id_at: 0 };
/// No record that libhdf5 writes into these is longer.
const LONGEST_RECORD: usize = 17;

/// Adds the links that a link info message points to.
pub fn read_links(info: &mut Cursor, links: &mut Vec<Link>) -> Read<()> {
    let Some((heap, names)) = read_info(info, 8, btree2::LINK_ORDER)? else { return Ok(()) };
    let probe = info.probe;
    let heap = FractalHeap::read(probe, heap, Loss::Members)?;
    visit_records(probe, &heap, names, LINKS, &mut |record| {
        let link = record.and_then(|mut record| {
            let hash = record.uint("hash of name", 4)?;
            let mut id = record.section("heap ID", record.left())?;
            let object = heap.object(&mut id, message::name(message::LINK))?;
            probe.spend(object.range().len(), record.range())?;
            let mut body = object.cursor().section(object.what, object.range().len())?;
            let link = Link::read(&mut body)?;
            ensure_hash(&body, &link.name, hash).map(|()| link)
        });
        links.extend(probe.or_lose(Loss::Members, link));
    });
    Ok(())
}

/// The heap that a link info message points to.
pub fn heap_of_links(info: &mut Cursor) -> Option<Pointer> {
    read_info(info, 8, btree2::LINK_ORDER).ok()?.map(|(heap, _)| heap)
}

/// Visits the attributes that an attribute info message points to.
pub fn read_attributes(info: &mut Cursor, visit: &mut dyn FnMut(Attribute)) -> Read<()> {
    let Some((heap, names)) = read_info(info, 2, btree2::ATTRIBUTE_ORDER)? else { return Ok(()) };
    let probe = info.probe;
    let heap = FractalHeap::read(probe, heap, Loss::Attributes)?;
    visit_records(probe, &heap, names, ATTRIBUTES, &mut |record| {
        let read = record.and_then(|mut record| {
            let mut id = record.section("heap ID", 8)?;
            let is_shared = record.uint("message flags", 1)? as u8 & message::SHARED != 0;
            let order = record.uint("creation order", 4)?;
            let hash = record.uint("hash of name", 4)?;
            let mut parse = |object: &mut Cursor| {
                let mut body = object.section(message::name(message::ATTRIBUTE), object.left())?;
                let attribute = Attribute::read(&mut body, order)?;
                ensure_hash(&body, attribute.name, hash).map(|()| visit(attribute))
            };
            if is_shared {
                return shared::from_heap(&mut id, message::ATTRIBUTE, parse);
            }
            let object = heap.object(&mut id, message::name(message::ATTRIBUTE))?;
            probe.spend(object.range().len(), record.range())?;
            parse(&mut object.cursor())
        });
        probe.or_lose(Loss::Attributes, read);
    });
    Ok(())
}

/// Visits the records in the order of their objects in the heap. The index has them by hash, which
/// would read a large heap at random.
fn visit_records(
    probe: &Probe,
    heap: &FractalHeap,
    names: Pointer,
    Records { record_type, id_at }: Records,
    visit: &mut dyn FnMut(Read<Cursor>),
) {
    let mut waiting = Vec::new();
    btree2::sweep(probe, names, record_type, &mut |record| {
        let Ok(record) = record else { return visit(record) };
        let (bytes, mut copy) = (record.rest(), [0; LONGEST_RECORD]);
        let offset = bytes.get(id_at..).and_then(|id| heap.offset_of(id));
        let Some((offset, room)) = offset.zip(copy.get_mut(..bytes.len())) else {
            return visit(Ok(record));
        };
        room.copy_from_slice(bytes);
        waiting.push((offset, record.position(), copy, bytes.len() as u8));
    });
    waiting.sort_unstable_by_key(|(offset, ..)| *offset);
    for &(_, origin, ref copy, len) in &waiting {
        let data = copy[..len.into()].into();
        visit(Ok(Bytes { probe, what: "record", data, origin, filtered: false }.cursor()));
    }
}

/// The heap and the index of names, if storage is dense. The index by creation order is verified.
fn read_info(
    info: &mut Cursor,
    order_width: u64,
    order_type: u64,
) -> Read<Option<(Pointer, Pointer)>> {
    info.version(0..=0)?;
    let flags = info.flags(3)?;
    if flags & 1 != 0 {
        info.uint("maximum creation index", order_width)?;
    }
    let heap = info.address("fractal heap address")?;
    let names = info.address("name index address")?;
    info.ensure(heap.is_none() || names.is_some(), || "has a heap but no index of names")?;
    info.doubt(heap.is_some() || names.is_none(), || "has an index of names but no heap");
    if flags & 2 != 0
        && let Some(at) = info.address("creation order index address")?
    {
        btree2::verify(info.probe, at, order_type);
    }
    Ok(heap.zip(names))
}

fn ensure_hash(body: &Cursor, name: &[u8], hash: u64) -> Read<()> {
    body.ensure(u64::from(lookup3(name)) == hash, || "has another name than its index says")
}
