//! Carrying attributes, and values that point into their file, from one file to another.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use dumpview_formats::volume;
use hdf5::globals::H5P_DATASET_XFER;
use hdf5::{Attribute, Datatype, File, Location, PropertyList, Result};
use hdf5_sys::h5::{H5_INDEX_NAME, H5_ITER_NATIVE, herr_t};
use hdf5_sys::h5a::*;
use hdf5_sys::h5d::{H5Dread, H5Dwrite};
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::{H5P_DEFAULT, H5Pcreate, H5Pset_vlen_mem_manager};
use hdf5_sys::h5s::H5Sget_simple_extent_npoints;
use hdf5_sys::h5t::{H5Tcopy, hvl_t};

use super::entries::{address_of, open_object};
use super::{Content, PathEntry, RawDataset, c_name};

/// Copies from one file to another that has the same objects, redirecting references to them.
pub struct Transfer<'a> {
    from: &'a File,
    to: &'a File,
    entries: &'a [PathEntry],
    /// From addresses in one file to those in the other; worked out at the first reference.
    addresses: Option<HashMap<u64, u64>>,
}

impl<'a> Transfer<'a> {
    /// Both files have all the `entries`.
    pub fn new(from: &'a File, to: &'a File, entries: &'a [PathEntry]) -> Self {
        Transfer { from, to, entries, addresses: None }
    }

    /// Copies those attributes of an object that its twin lacks, and returns the names of any that
    /// are not [portable](Content::is_portable).
    pub fn attributes(&mut self, path: &[u8]) -> Result<Vec<CString>> {
        let path = c_name(path)?;
        let (from, mut left_out) = (open_object(self.from, &path)?, Vec::new());
        for name in attribute_names(&from)? {
            let to = open_object(self.to, &path)?;
            if call!(H5Aexists(to.id(), &name))? == 0 && !self.attribute(&from, &to, &name)? {
                left_out.push(name);
            }
        }
        Ok(left_out)
    }

    fn attribute(&mut self, from: &Location, to: &Location, name: &CStr) -> Result<bool> {
        let plain = H5P_DEFAULT;
        let old = adopt!(Attribute, H5Aopen(from.id(), name, plain))?;
        let (named_type, space) = (old.dtype()?, old.space()?);
        let datatype = adopt!(Datatype, H5Tcopy(named_type.id()))?;
        let (content, kind) = (Content::of(&datatype)?, datatype.id());
        if !content.is_portable() {
            return Ok(false);
        }
        let new = adopt!(Attribute, H5Acreate2(to.id(), name, kind, space.id(), plain, plain))?;
        let count = call!(H5Sget_simple_extent_npoints(space.id()))? as usize;
        let size = datatype.size();
        let mut buffer = elements(count as u64, size)?;
        if count > 0 {
            let bytes = buffer.as_mut_ptr();
            // SAFETY: the buffer has room for all `count` elements of the attribute, of this type.
            unsafe { checked!(H5Aread(old.id(), kind, bytes.cast())) }?;
            // SAFETY: libhdf5 has just put `count` elements of this content there.
            unsafe { self.redirect(&content, bytes.cast(), count, size) }?;
            // SAFETY: the new attribute has the type and the space of the one that was read.
            unsafe { checked!(H5Awrite(new.id(), kind, bytes.cast())) }?;
            #[allow(deprecated, reason = "its successor needs libhdf5 1.12")]
            // SAFETY: the buffer holds the elements of this space, which are not used again.
            unsafe {
                checked!(hdf5_sys::h5d::H5Dvlen_reclaim(kind, space.id(), plain, bytes.cast()))
            }?;
        }
        Ok(true)
    }

    /// Copies a box to its place in a dataset of the same type. If what its elements point to takes
    /// more than `room` bytes, nothing is copied and the answer is false.
    pub fn values(
        &mut self,
        (from, from_start): (&RawDataset, &[u64]),
        (to, to_start): (&RawDataset, &[u64]),
        extent: &[u64],
        room: u64,
    ) -> Result<bool> {
        let ([memory, old], [_, new]) =
            (from.select(from_start, extent)?, to.select(to_start, extent)?);
        let (kind, size, count) = (from.datatype.id(), from.datatype.size(), volume(extent));
        let (mut buffer, mut arena) =
            (elements(count, size)?, Arena { blocks: Vec::new(), room: Some(room) });
        let (bytes, list) =
            (buffer.as_mut_ptr(), adopt!(PropertyList, H5Pcreate(*H5P_DATASET_XFER))?);
        let owner = (&raw mut arena).cast();
        // SAFETY: `owner` is the arena that `allot` expects, which outlives the list.
        unsafe {
            checked!(H5Pset_vlen_mem_manager(list.id(), Some(allot), owner, Some(keep), owner))
        }?;
        // SAFETY: `memory` has the box's extent, and the buffer has room for that many elements of
        // this type.
        let read = unsafe {
            checked!(H5Dread(
                from.dataset.id(),
                kind,
                memory.id(),
                old.id(),
                list.id(),
                bytes.cast()
            ))
        };
        if arena.room.is_none() {
            return Ok(false);
        }
        read?;
        // SAFETY: libhdf5 has just put `count` elements of this content there.
        unsafe { self.redirect(&from.content, bytes.cast(), count as usize, size) }?;
        let target = to.dataset.id();
        // SAFETY: the type and `memory` are those of the read, and the arena still holds what the
        // elements point to.
        unsafe {
            checked!(H5Dwrite(target, kind, memory.id(), new.id(), H5P_DEFAULT, bytes.cast()))
        }?;
        Ok(true)
    }

    /// # Safety
    /// `first` points to `count` writable elements with this content, `size` bytes apart.
    unsafe fn redirect(
        &mut self,
        content: &Content,
        first: *mut u8,
        count: usize,
        size: usize,
    ) -> Result<()> {
        if matches!(content, Content::Plain | Content::Text) {
            return Ok(());
        }
        // SAFETY: offsets and sizes come from the type that libhdf5 laid the elements out by.
        (0..count).try_for_each(|position| unsafe {
            let element = first.add(position * size);
            match content {
                Content::Plain | Content::Text => Ok(()),
                Content::Foreign => Err("a reference to a region cannot be carried over".into()),
                Content::Object => {
                    let reference = element.cast::<u64>();
                    self.twin_of(reference.read_unaligned())
                        .map(|new| reference.write_unaligned(new))
                }
                Content::Sequence(size, item) => {
                    let sequence = element.cast::<hvl_t>().read_unaligned();
                    self.redirect(item, sequence.p.cast(), sequence.len, *size)
                }
                Content::Items(count, size, item) => self.redirect(item, element, *count, *size),
                Content::Members(members) => members.iter().try_for_each(|(offset, member)| {
                    self.redirect(member, element.add(*offset), 1, 0)
                }),
            }
        })
    }

    /// The address of an object's twin; the null reference for one that leads nowhere.
    fn twin_of(&mut self, old: u64) -> Result<u64> {
        if self.addresses.is_none() {
            let pairs = self.entries.iter().filter(|entry| entry.is_object()).map(|entry| {
                let path = c_name(&entry.path)?;
                Ok((address_of(self.from.id(), &path)?, address_of(self.to.id(), &path)?))
            });
            self.addresses = Some(pairs.collect::<Result<_>>()?);
        }
        Ok(self.addresses.as_ref().and_then(|all| all.get(&old).copied()).unwrap_or(0))
    }
}

/// Zeroed memory that is aligned for any type.
fn elements(count: u64, size: usize) -> Result<Vec<u128>> {
    let bytes = usize::try_from(count).ok().and_then(|count| count.checked_mul(size));
    Ok(vec![0; bytes.ok_or("the values do not fit in memory")?.div_ceil(size_of::<u128>()).max(1)])
}

/// The memory that libhdf5 reads values of variable length into, up to a limit.
struct Arena {
    blocks: Vec<Vec<u128>>,
    /// The bytes that are left; none once a request has been refused.
    room: Option<u64>,
}

unsafe extern "C" fn allot(size: usize, arena: *mut c_void) -> *mut c_void {
    /// A block's entry in the list, and the allocator's own record of it.
    const OVERHEAD: u64 = 64;
    // SAFETY: it is the arena of `Transfer::values`, which nothing else touches during the read.
    let arena = unsafe { &mut *arena.cast::<Arena>() };
    arena.room = arena.room.and_then(|room| room.checked_sub(size as u64)?.checked_sub(OVERHEAD));
    let Some(block) = arena.room.and_then(|_| elements(1, size).ok()) else { return null_mut() };
    arena.blocks.push_mut(block).as_mut_ptr().cast()
}

unsafe extern "C" fn keep(_: *mut c_void, _: *mut c_void) {}

fn attribute_names(object: &Location) -> Result<Vec<CString>> {
    unsafe extern "C" fn note(
        _: hid_t,
        name: *const c_char,
        _: *const H5A_info_t,
        names: *mut c_void,
    ) -> herr_t {
        // SAFETY: libhdf5 passes a string, and the vector from below.
        unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr(name).into()) };
        0
    }
    let mut names = Vec::<CString>::new();
    let target = (&raw mut names).cast();
    let id = object.id();
    // SAFETY: `target` is the vector that `note` expects, and only `note` uses it.
    unsafe {
        checked!(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, null_mut(), Some(note), target))
    }?;
    Ok(names)
}
