//! Following the elements that point into the global heap.

use super::disk::cursor::{Bytes, Cursor, Pointer};
use super::disk::global_heap;
use super::disk::message::attribute::Attribute;
use super::disk::message::datatype::{Class, Datatype, Reference};
use super::fault::Read;
use super::probe::Probe;
use crate::{ByteRange, text};

/// Checks that the heap holds all that an attribute refers to.
pub fn verify_attribute(probe: &Probe, attribute: &Attribute) -> Read<()> {
    if !attribute.datatype.uses_heap() {
        return Ok(());
    }
    let data = elements(probe, attribute.data, attribute.data_at);
    verify_all(&attribute.datatype, data.cursor(), &mut |_, _| ())
}

/// Elements that are already in memory, and lie at `origin` or came from there.
pub fn elements<'a>(probe: &'a Probe, data: &'a [u8], origin: u64) -> Bytes<'a> {
    Bytes { probe, what: "element", data: data.into(), origin, filtered: true }
}

/// Receives the type and the place of each variable-length sequence.
pub type OnSequence<'v> = &'v mut dyn FnMut(&Datatype, ByteRange);

fn verify_all(datatype: &Datatype, mut elements: Cursor, on_sequence: OnSequence) -> Read<()> {
    while elements.left() > 0 {
        verify(datatype, elements.part("element", datatype.size)?, on_sequence)?;
    }
    Ok(())
}

/// Checks that the heap holds all that one element refers to.
pub fn verify(datatype: &Datatype, mut element: Cursor, on_sequence: OnSequence) -> Read<()> {
    let probe = element.probe;
    match &datatype.class {
        Class::Text => sequence(&mut element, 1).map(drop),
        Class::Sequence(base) => {
            let Some(range) = sequence(&mut element, base.size)? else { return Ok(()) };
            on_sequence(base, range);
            if !base.uses_heap() {
                return Ok(());
            }
            probe.spend(range.len(), range)?;
            verify_all(base, fetch(probe, range)?.cursor(), on_sequence)
        }
        Class::Reference(kind) => reference(*kind, &mut element).map(drop),
        Class::Array { base, .. } if base.uses_heap() => verify_all(base, element, on_sequence),
        Class::Compound(members) => members.iter().try_for_each(|member| {
            let part = element.clone().from(member.offset).part("element", member.datatype.size)?;
            verify(&member.datatype, part, on_sequence)
        }),
        _ => Ok(()),
    }
}

pub fn fetch<'a>(probe: &'a Probe, range: ByteRange) -> Read<Bytes<'a>> {
    probe.fetch("global heap object", Pointer { to: range.start, from: range.start }, range.len())
}

/// The heap object that the next fields name; none if they are null.
fn heap_object(element: &mut Cursor) -> Read<Option<ByteRange>> {
    let probe = element.probe;
    let collection =
        element.address("collection address")?.filter(|at| at.to != probe.geometry.base);
    let index = element.uint("object index", 4)?;
    collection.map(|at| global_heap::locate(probe, at, index)).transpose()
}

/// Where the items of a variable-length element are; nowhere if it has none.
pub fn sequence(element: &mut Cursor, item_size: u64) -> Read<Option<ByteRange>> {
    let size = element.uint("length", 4)?.saturating_mul(item_size);
    let Some(range) = heap_object(element)? else { return Ok(None) };
    element.ensure(range.len() == size, || {
        let (size, found) = (text::counted(size, "byte"), text::count(range.len()));
        format!(
            "needs {size}, but its heap object at byte {} has {found}",
            text::count(range.start)
        )
    })?;
    Ok(Some(range))
}

/// What a reference holds.
pub enum Referent {
    Null,
    Object(Pointer),
    /// A heap object with an address and a selection.
    Region(ByteRange),
    /// A heap object in the encoding of HDF5 1.12, with the type and flags that precede it.
    Encoded {
        kind: u64,
        is_external: bool,
        range: ByteRange,
    },
}

pub const TAGGED_OBJECT: u64 = 2;

pub fn reference(kind: Reference, element: &mut Cursor) -> Read<Referent> {
    let base = element.probe.geometry.base;
    let object = |element: &mut Cursor| {
        Ok(element
            .address("address")?
            .filter(|at| at.to != base)
            .map_or(Referent::Null, Referent::Object))
    };
    match kind {
        Reference::Object => object(element),
        Reference::Region => Ok(heap_object(element)?.map_or(Referent::Null, Referent::Region)),
        Reference::Tagged => match (element.uint("type", 1)?, element.uint("flags", 1)? & 1 != 0) {
            (0, _) => Ok(Referent::Null),
            (TAGGED_OBJECT, false) => element.uint("token size", 1).and_then(|_| object(element)),
            (kind, is_external) => {
                element.uint("size", 4)?;
                let encoded = |range| Referent::Encoded { kind, is_external, range };
                Ok(heap_object(element)?.map_or(Referent::Null, encoded))
            }
        },
    }
}
