//! Messages that are stored once and pointed to: in another object's header, or in a shared heap.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::ByteRange;
use crate::hdf5::disk::btree2;
use crate::hdf5::disk::cursor::{Cursor, Pointer};
use crate::hdf5::disk::fractal_heap::FractalHeap;
use crate::hdf5::disk::header::Header;
use crate::hdf5::fault::{Cause, Loss, Read};
use crate::hdf5::probe::{Probe, Structure};

static TABLE: Structure = Structure::index("shared message table", "SMTB");
static LIST: Structure = Structure::index("shared message record list", "SMLI");
const HEAP_ID_SIZE: u64 = 8;

/// The heap that holds the shared messages of some kinds.
pub struct SharedHeap {
    /// Bit `n` stands for message type `n`.
    kinds: u64,
    heap: Read<FractalHeap>,
}

/// The headers that messages were borrowed from, and where in them each message lies.
#[derive(Default)]
pub struct Lenders(RefCell<BTreeMap<(u64, u16), Loan>>);

type Loan = (Pointer, Read<ByteRange>);

impl Lenders {
    /// They need not be linked into any group.
    pub fn headers(&self) -> Vec<Pointer> {
        self.0.borrow().values().map(|(at, _)| *at).collect()
    }
}

/// Parses the message in `body`, or if it is shared the one that `body` points to.
#[inline]
pub fn resolve<T>(
    body: &mut Cursor,
    kind: u16,
    is_shared: bool,
    parse: impl FnOnce(&mut Cursor) -> Read<T>,
) -> Read<T> {
    const IN_HEAP: u64 = 1;
    if !is_shared {
        return parse(body);
    }
    let version = body.version(1..=3)?;
    let location = body.uint("type", 1)?;
    if version == 1 {
        body.reserved(6 + body.probe.geometry.length_size)?;
    } else if location == IN_HEAP && version == 3 {
        return from_heap(&mut body.section("heap ID", HEAP_ID_SIZE)?, kind, parse);
    }
    let (probe, at) = (body.probe, body.pointer("object header address")?);
    let mut lenders = probe.lenders.0.borrow_mut();
    let lent =
        lenders.entry((at.to, kind)).or_insert_with(|| (at, locate(probe, at, kind))).1.clone();
    drop(lenders);
    let lent = lent?;
    parse(
        &mut probe.fetch(super::name(kind), Pointer { to: lent.start, ..at }, lent.len())?.cursor(),
    )
}

fn locate(probe: &Probe, at: Pointer, kind: u16) -> Read<ByteRange> {
    let aside = probe.aside();
    let header = Header::read(&aside, at)?;
    let size = aside
        .take_log()
        .extents
        .iter()
        .map(|extent| extent.range.len())
        .fold(0, u64::saturating_add);
    probe.spend(size, ByteRange::at(at.to, 1))?;
    match header.find(kind).filter(|message| message.flags & super::SHARED == 0) {
        Some(message) => Ok(header.body(message).range()),
        None => Err(header.lacks(super::name(kind))),
    }
}

/// Parses the message of this kind that a heap ID names.
pub fn from_heap<T>(
    id: &mut Cursor,
    kind: u16,
    parse: impl FnOnce(&mut Cursor) -> Read<T>,
) -> Read<T> {
    let bit = 1u64.unbounded_shl(if kind == super::OLD_FILL { super::FILL } else { kind }.into());
    let Some(shared) = id.probe.shared_heaps.iter().find(|shared| shared.kinds & bit != 0) else {
        return Err(
            id.fault(Cause::Invalid, "points into a heap of shared messages, but none holds such")
        );
    };
    let heap = shared.heap.as_ref().map_err(Clone::clone)?;
    parse(&mut heap.object(id, super::name(kind))?.cursor())
}

/// Reads the table that a shared message table message points to.
pub fn read_table(body: &mut Cursor) -> Read<Vec<SharedHeap>> {
    body.version(0..=0)?;
    let (probe, at) = (body.probe, body.pointer("table address")?);
    let count = body.uint("number of indices", 1)?;
    let entry_size = 14 + 2 * probe.geometry.offset_size;
    let table = match probe.checked(&TABLE, at, 8 + count * entry_size) {
        Ok(table) => table,
        Err(fault) => {
            probe.report(fault.clone(), Loss::Nothing);
            return Ok(vec![SharedHeap { kinds: u64::MAX, heap: Err(fault) }]);
        }
    };
    let mut cursor = table.cursor();
    cursor.text("signature", 4)?;
    let heaps = (0..count).map(|_| read_index(&mut cursor.section("index", entry_size)?));
    heaps.filter_map(Result::transpose).collect()
}

fn read_index(entry: &mut Cursor) -> Read<Option<SharedHeap>> {
    entry.version(0..=0)?;
    let is_list = entry.choice("index type", &["list", "B-tree"])? == 0;
    let kinds = entry.uint("message type flags", 2)?;
    entry.uint("minimum message size", 4)?;
    let capacity = entry.uint("list cutoff", 2)?;
    entry.uint("B-tree cutoff", 2)?;
    let count = entry.uint("number of messages", 2)?;
    let probe = entry.probe;
    match entry.address("index address")? {
        Some(at) if is_list => {
            probe.or_lose(Loss::Nothing, read_list(probe, at, count, capacity));
        }
        Some(at) => btree2::verify(probe, at, btree2::SHARED_MESSAGES),
        None => {}
    }
    let Some(at) = entry.address("fractal heap address")? else { return Ok(None) };
    let heap = FractalHeap::read(probe, at, Loss::Nothing);
    probe.or_lose(Loss::Nothing, heap.as_ref().map_err(Clone::clone));
    Ok(Some(SharedHeap { kinds, heap }))
}

fn read_list(probe: &Probe, at: Pointer, count: u64, capacity: u64) -> Read<()> {
    let record_size = 9 + HEAP_ID_SIZE.max(probe.geometry.offset_size);
    let list =
        probe.checked_within(&LIST, at, 8 + count * record_size, 8 + capacity * record_size)?;
    let mut cursor = list.cursor();
    cursor.text("signature", 4)?;
    (0..count).try_for_each(|_| cursor.bytes("record", record_size).map(drop))
}
