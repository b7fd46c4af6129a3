//! One pass over some structures: fetches their bytes, and keeps account of what it met.
//!
//! The walk over the whole file keeps only where each structure lies. To show the fields of one,
//! its owner is read again by a probe that watches its range, so there is one parser for both.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::disk::cursor::{Bytes, Field, Pointer, little_endian};
use super::disk::global_heap::Collections;
use super::disk::message::shared::{Lenders, SharedHeap};
use super::fault::{Cause, Damage, Fault, Loss, Owner, Read};
use crate::source::Use;
use crate::{ByteRange, Kind, PAGE, ReadError, Source, Value, text};

/// The largest structure that is read in one piece.
pub const MAX_STRUCTURE_SIZE: u64 = 256 << 20;

/// What the superblock says about all other structures.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Geometry {
    /// The position in the file that addresses count from.
    pub base: u64,
    /// Where the file ends, or should end if that is further on.
    pub end: u64,
    /// Whether the writer may have stopped without closing the file.
    pub is_unclosed: bool,
    pub offset_size: u64,
    pub length_size: u64,
    /// Half the capacity of a symbol table node.
    pub group_leaf_k: u64,
    /// Half the capacity of a node in a group's B-tree.
    pub group_internal_k: u64,
    /// Half the capacity of a node in a version 1 B-tree of chunks.
    pub chunk_k: u64,
}

impl Geometry {
    /// What libhdf5 writes unless told otherwise.
    pub fn usual(base: u64) -> Self {
        Geometry {
            base,
            end: u64::MAX,
            is_unclosed: false,
            offset_size: 8,
            length_size: 8,
            group_leaf_k: 4,
            group_internal_k: 16,
            chunk_k: 32,
        }
    }
}

/// A kind of structure.
#[derive(Debug)]
pub struct Structure {
    pub name: &'static str,
    /// The bytes that it begins with, if it has any such.
    pub signature: &'static str,
    pub kind: Kind,
}

impl Structure {
    pub const fn index(name: &'static str, signature: &'static str) -> Self {
        Structure { name, signature, kind: Kind::Index }
    }

    pub const fn header(name: &'static str, signature: &'static str) -> Self {
        Structure { name, signature, kind: Kind::Header }
    }

    pub const fn padding(name: &'static str) -> Self {
        Structure { name, signature: "", kind: Kind::Padding }
    }
}

/// Where a structure lies.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub structure: &'static Structure,
    /// The bytes set aside for it.
    pub range: ByteRange,
    /// How many of them are in use; none if it is damaged, since its size may then be wrong.
    pub used: u64,
    pub owner: Owner,
}

/// What a probe has met.
#[derive(Clone, Default)]
pub struct Log {
    pub extents: Vec<Extent>,
    pub damage: Vec<Damage>,
    pub fields: Vec<Field>,
}

/// A set in which neighbours in the file share a bucket, and so mostly a line of the cache.
#[derive(Default)]
pub struct Addresses(HashSet<Address>);

#[derive(PartialEq, Eq)]
struct Address(u64);

impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0 >> 11);
    }
}

impl Addresses {
    /// Whether the address is new.
    #[inline]
    pub fn insert(&mut self, address: u64) -> bool {
        self.0.insert(Address(address))
    }
}

pub struct Probe<'a> {
    pub source: &'a Source,
    pub geometry: Geometry,
    pub shared_heaps: &'a [SharedHeap],
    pub owner: Cell<Owner>,
    /// Whether a checksum covers the messages being read, so that odd values in them are meant.
    pub is_vouched_for: Cell<bool>,
    pub collections: Collections,
    pub lenders: Lenders,
    watched: Option<ByteRange>,
    log: RefCell<Log>,
    entered: RefCell<Addresses>,
    allowance: Cell<u64>,
}

impl<'a> Probe<'a> {
    pub fn new(source: &'a Source, geometry: Geometry, shared_heaps: &'a [SharedHeap]) -> Self {
        Probe {
            source,
            geometry,
            shared_heaps,
            owner: Cell::default(),
            is_vouched_for: Cell::default(),
            collections: Collections::default(),
            lenders: Lenders::default(),
            watched: None,
            log: RefCell::default(),
            entered: RefCell::default(),
            allowance: source.size().saturating_mul(16).saturating_add(64 << 20).into(),
        }
    }

    /// Makes it record the fields within a range.
    pub fn watching(self, watched: Option<ByteRange>) -> Self {
        Probe { watched, ..self }
    }

    /// A probe of the same file whose account is its own.
    pub fn aside(&self) -> Self {
        Probe::new(self.source, self.geometry, self.shared_heaps)
    }

    #[inline]
    pub fn is_watching(&self, range: ByteRange) -> bool {
        self.watched.is_some_and(|watched| watched.overlaps(range))
    }

    pub fn record(&self, field: Field) {
        if self.watched.is_some_and(|watched| watched.covers(field.range))
            && !field.range.is_empty()
        {
            self.log.borrow_mut().fields.push(field);
        }
    }

    /// Takes all that has been met so far.
    pub fn take_log(&self) -> Log {
        self.log.take()
    }

    /// Takes over what another probe has met.
    pub fn adopt(&self, other: Log) {
        let mut log = self.log.borrow_mut();
        log.extents.extend(other.extents);
        log.damage.extend(other.damage);
        log.fields.extend(other.fields);
    }

    /// How many faults have been reported so far.
    pub fn fault_count(&self) -> usize {
        self.log.borrow().damage.len()
    }

    /// Reads something, and tells its structure if it has just one and no fault.
    pub fn with_sole_extent<T>(&self, read: impl FnOnce() -> T) -> (T, Option<Extent>) {
        let (faults, extents) = (self.fault_count(), self.log.borrow().extents.len());
        let read = read();
        match self.log.borrow().extents[extents..] {
            [sole] if self.fault_count() == faults => (read, Some(sole)),
            _ => (read, None),
        }
    }

    pub fn report(&self, fault: Box<Fault>, loss: Loss) {
        self.log.borrow_mut().damage.push(Damage { fault, loss, owner: self.owner.get() });
    }

    /// What was read, or nothing once the fault has been reported.
    #[inline]
    pub fn or_lose<T>(&self, loss: Loss, read: Read<T>) -> Option<T> {
        read.map_err(|fault| self.report(fault, loss)).ok()
    }

    /// Counts work against an allowance that grows with the file, so that structures which share
    /// their bytes cannot multiply it.
    #[inline]
    pub fn spend(&self, bytes: u64, at: ByteRange) -> Read<()> {
        let left = self.allowance.get().checked_sub(bytes);
        self.allowance.set(left.unwrap_or(0));
        let message = "the metadata unfolds to more than 16 times the size of the file";
        left.map(drop).ok_or_else(|| Fault::new(Cause::Unsupported, at, message.into()))
    }

    /// Sets what is left of that allowance, and returns what was.
    pub fn allow(&self, bytes: u64) -> u64 {
        self.allowance.replace(bytes)
    }

    /// The addresses that stand at the start of some bytes and after each `stride` of them.
    pub fn addresses_in(&self, bytes: &[u8], stride: u64) -> impl Iterator<Item = u64> {
        let Geometry { base, offset_size, .. } = self.geometry;
        let fields =
            bytes.chunks(stride as usize).filter_map(move |it| it.get(..offset_size as usize));
        fields.map(move |field| little_endian(field).saturating_add(base))
    }

    /// Says that structures of up to `len` bytes are about to be read at these addresses.
    pub fn expect(&self, addresses: impl Iterator<Item = u64>, len: u64) {
        /// Sound nodes have far fewer children, and far smaller ones.
        const MOST_BYTES: u64 = 4 << 20;
        let addresses = addresses.take((MOST_BYTES / len.max(PAGE)) as usize);
        self.source.read_ahead(addresses.map(|at| ByteRange::at(at, len)), Use::Metadata);
    }

    /// Bytes at an address, with nothing noted.
    #[inline]
    pub fn fetch(&'a self, what: &'static str, at: Pointer, len: u64) -> Read<Bytes<'a>> {
        let range = ByteRange::at(at.to, len);
        if len > MAX_STRUCTURE_SIZE && self.source.holds(range) {
            return Err(too_large(what, range));
        }
        match self.source.bytes(range) {
            Ok(data) => Ok(Bytes { probe: self, what, data, origin: at.to, filtered: false }),
            Err(ReadError::PastEnd { .. }) => Err(self.past_end(what, at, len)),
            Err(error) => Err(Fault::new(Cause::Unreadable, range, error.to_string())),
        }
    }

    /// Whether the file ends within these bytes because it was cut, and not because their size is wrong.
    pub fn is_cut_within(&self, range: ByteRange) -> bool {
        let Geometry { end, is_unclosed, .. } = self.geometry;
        let size = self.source.size();
        range.start < size && size < range.end && (range.end <= end || is_unclosed)
    }

    /// The fault of an address that leads out of the file.
    #[cold]
    pub fn past_end(&self, what: &str, at: Pointer, len: u64) -> Box<Fault> {
        let wanted = ByteRange::at(at.to, len);
        let (from, size) = (text::count(at.from), text::count(self.source.size()));
        let message = format!(
            "the address at byte {from} puts the {what} at {wanted}, but the file has {size} bytes"
        );
        // A structure that begins within the file more likely has a wrong size than a wrong address.
        let suspect = match at.to < self.source.size() {
            true => wanted.clipped_to(self.source.size()),
            false => ByteRange::at(at.from, self.geometry.offset_size),
        };
        Fault::new(Cause::PastEnd, suspect, message).shown_by(wanted)
    }

    /// The first `len` bytes of a structure, once its signature has been found.
    pub fn peek(&'a self, structure: &'static Structure, at: Pointer, len: u64) -> Read<Bytes<'a>> {
        let signature = structure.signature.as_bytes();
        let bytes = self.fetch(structure.name, at, len.max(signature.len() as u64))?;
        if bytes.data.starts_with(signature) {
            return Ok(bytes);
        }
        self.claim(structure, bytes.range(), 0);
        let found = Value::Bytes(bytes.data[..signature.len()].into());
        let (name, to, from) = (structure.name, text::count(at.to), text::count(at.from));
        let message = format!(
            "the {name} at byte {to} begins with {found} instead of `{}` (its address is stored at \
             byte {from})",
            structure.signature
        );
        Err(Fault::new(Cause::Signature, ByteRange::at(at.to, signature.len() as u64), message))
    }

    /// Like [`Self::peek`], for a structure that only one address may lead to.
    pub fn enter(
        &'a self,
        structure: &'static Structure,
        at: Pointer,
        len: u64,
    ) -> Read<Bytes<'a>> {
        let bytes = self.peek(structure, at, len)?;
        let address = ByteRange::at(at.from, self.geometry.offset_size);
        if !self.entered.borrow_mut().insert(at.to) {
            let (name, to, from) = (structure.name, text::count(at.to), text::count(at.from));
            let message = format!(
                "the address at byte {from} leads to the {name} at byte {to} a second time"
            );
            return Err(Fault::new(Cause::Cycle, address, message));
        }
        self.spend(len, address)?;
        Ok(bytes)
    }

    /// Enters and claims a structure whose `len` bytes end with a checksum.
    pub fn checked(&'a self, of: &'static Structure, at: Pointer, len: u64) -> Read<Bytes<'a>> {
        self.checked_within(of, at, len, len)
    }

    /// Like [`Self::checked`], for a structure that has `room` bytes to grow into.
    pub fn checked_within(
        &'a self,
        structure: &'static Structure,
        at: Pointer,
        len: u64,
        room: u64,
    ) -> Read<Bytes<'a>> {
        let bytes = self.enter(structure, at, len)?;
        let verdict = bytes.verify();
        let used = if verdict.is_ok() { len } else { 0 };
        self.claim(structure, ByteRange::at(at.to, room.max(len)), used);
        verdict.map(|()| bytes)
    }

    /// Claims a node with its spare room, all of which libhdf5 reads. `is_usual` tells whether the
    /// room is that of the default K; if not, the superblock is the more likely culprit.
    pub fn claim_node(&self, of: &'static Structure, room: ByteRange, used: u64, is_usual: bool) {
        const THROUGH_THE_KS: u64 = 26;
        self.claim(of, room, used);
        if room.end > self.geometry.end {
            let message = format!(
                "the {} at byte {} takes {} bytes by the superblock's K, more than the file has left",
                of.name,
                text::count(room.start),
                text::count(room.len())
            );
            let suspect = match is_usual {
                true => ByteRange::at(room.start, used),
                false => ByteRange::at(self.geometry.base, THROUGH_THE_KS),
            };
            self.report(Fault::new(Cause::PastEnd, suspect, message).shown_by(room), Loss::Nothing);
        }
    }

    /// Notes where a structure lies.
    #[inline]
    pub fn claim(&self, structure: &'static Structure, range: ByteRange, used: u64) {
        let extent = Extent { structure, range, used, owner: self.owner.get() };
        self.log.borrow_mut().extents.push(extent);
    }
}

pub fn too_large(what: &str, range: ByteRange) -> Box<Fault> {
    let (at, limit) = (text::count(range.start), text::size(MAX_STRUCTURE_SIZE));
    let message = format!("the {what} at byte {at} is larger than the limit of {limit}");
    Fault::new(Cause::Unsupported, range, message)
}
