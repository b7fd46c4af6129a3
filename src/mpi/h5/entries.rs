//! Listing and creating the groups, named types and links of a file.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use hdf5::{Dataset, Datatype, File, Group, Location, Result};
use hdf5_sys::h5::{H5_INDEX_NAME, H5_ITER_NATIVE, herr_t};
use hdf5_sys::h5i::{H5I_type_t, H5Iget_type, hid_t};
use hdf5_sys::h5l::*;
use hdf5_sys::h5p::H5P_DEFAULT;
use hdf5_sys::h5r::{H5R_type_t, H5Rcreate, hobj_ref_t};
use hdf5_sys::{h5d::H5Dopen2, h5g::H5Gcreate2, h5o::H5Oopen, h5t::H5Tcommit2, h5t::H5Topen2};
use serde::{Deserialize, Serialize};

use super::{TypeCode, c_name};

/// A path in a file, and what it leads to.
#[derive(Clone, Serialize, Deserialize)]
pub struct PathEntry {
    /// Its whole path.
    pub path: Vec<u8>,
    /// What it leads to.
    pub kind: Kind,
}

/// What a name leads to.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A group.
    Group,
    /// A dataset of this type.
    Dataset(TypeCode),
    /// A named datatype.
    Datatype(TypeCode),
    /// An object that was met before, under this path.
    HardLink(Vec<u8>),
    /// A path within the file.
    SoftLink(Vec<u8>),
    /// A file, and a path within it.
    ExternalLink(Vec<u8>, Vec<u8>),
}

impl PathEntry {
    /// Whether it is the first name of an object.
    pub fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Group | Kind::Dataset(_) | Kind::Datatype(_))
    }
}

/// The root and all below it, depth first with names sorted bytewise, which is the order of
/// dumpview's own arrays. Only hard links are followed.
pub fn entries(file: &File) -> Result<Vec<PathEntry>> {
    let (mut entries, mut first_paths) = (Vec::new(), HashMap::<u64, Vec<u8>>::new());
    let mut waiting = vec![(b"/".to_vec(), H5L_TYPE_HARD as i32, 0)];
    while let Some((path, link_type, value_size)) = waiting.pop() {
        let name = c_name(&path)?;
        if link_type != H5L_TYPE_HARD as i32 {
            entries.push(PathEntry { kind: link(file, &name, link_type, value_size)?, path });
            continue;
        }
        let first =
            first_paths.entry(address_of(file.id(), &name)?).or_insert_with(|| path.clone());
        if *first != path {
            entries.push(PathEntry { path, kind: Kind::HardLink(first.clone()) });
            continue;
        }
        let object = open_object(file, &name)?;
        let kind = kind_of(&object, file, &name)?;
        if kind == Kind::Group {
            let prefix = path.strip_suffix(b"/").unwrap_or(&path);
            let links = links_of(&object)?.into_iter().rev();
            waiting.extend(links.map(|link| ([prefix, b"/", &link.0].concat(), link.1, link.2)));
        }
        entries.push(PathEntry { path, kind });
    }
    Ok(entries)
}

/// Creates anything but a dataset, whose group must exist.
pub fn create_entry(file: &File, entry: &PathEntry) -> Result<()> {
    let (name, id, plain) = (c_name(&entry.path)?, file.id(), H5P_DEFAULT);
    let name = name.as_c_str();
    match &entry.kind {
        Kind::Group if entry.path == b"/" => Ok(()),
        Kind::Group => adopt!(Group, H5Gcreate2(id, name, plain, plain, plain)).map(drop),
        Kind::Dataset(_) => Err("a dataset needs a shape".into()),
        Kind::Datatype(code) => {
            let datatype = code.datatype()?;
            call!(H5Tcommit2(id, name, datatype.id(), plain, plain, plain)).map(drop)
        }
        Kind::HardLink(target) => {
            let target = c_name(target)?;
            call!(H5Lcreate_hard(id, &target, id, name, plain, plain)).map(drop)
        }
        Kind::SoftLink(target) => {
            let target = c_name(target)?;
            call!(H5Lcreate_soft(&target, id, name, plain, plain)).map(drop)
        }
        Kind::ExternalLink(other, target) => {
            let (other, target) = (c_name(other)?, c_name(target)?);
            call!(H5Lcreate_external(&other, &target, id, name, plain, plain)).map(drop)
        }
    }
}

pub(super) fn open_object(file: &File, path: &CStr) -> Result<Location> {
    adopt!(Location, H5Oopen(file.id(), path, H5P_DEFAULT))
}

/// What a reference holds to the object at this path from a location.
pub(super) fn address_of(location: hid_t, path: &CStr) -> Result<u64> {
    let mut address: hobj_ref_t = 0;
    let target = (&raw mut address).cast();
    // SAFETY: a reference to an object is an `hobj_ref_t`, the type of `address`.
    unsafe { checked!(H5Rcreate(target, location, path.as_ptr(), H5R_type_t::H5R_OBJECT, -1)) }?;
    Ok(address)
}

fn kind_of(object: &Location, file: &File, path: &CStr) -> Result<Kind> {
    let id = file.id();
    Ok(match ask!(H5Iget_type(object.id())) {
        H5I_type_t::H5I_GROUP => Kind::Group,
        H5I_type_t::H5I_DATASET => Kind::Dataset(TypeCode::of(
            &adopt!(Dataset, H5Dopen2(id, path, H5P_DEFAULT))?.dtype()?,
        )?),
        _ => Kind::Datatype(TypeCode::of(&adopt!(Datatype, H5Topen2(id, path, H5P_DEFAULT))?)?),
    })
}

/// A link's name, its type, and the size of its value.
type Link = (Vec<u8>, i32, usize);

fn links_of(group: &Location) -> Result<Vec<Link>> {
    unsafe extern "C" fn note(
        _: hid_t,
        name: *const c_char,
        info: *const H5L_info_t,
        links: *mut c_void,
    ) -> herr_t {
        // SAFETY: libhdf5 passes a string, its record of the link, and the vector from below. The
        // type is read as a number, since the enum lacks those that applications define.
        unsafe {
            let (link_type, mut value) = ((&raw const (*info).type_).cast::<i32>(), (*info).u);
            let link = (CStr::from_ptr(name).to_bytes().into(), *link_type, *value.val_size());
            (*links.cast::<Vec<Link>>()).push(link);
        }
        0
    }
    let mut links = Vec::<Link>::new();
    let target = (&raw mut links).cast();
    // SAFETY: `target` is the vector that `note` expects, and only `note` uses it.
    unsafe {
        checked!(H5Literate(
            group.id(),
            H5_INDEX_NAME,
            H5_ITER_NATIVE,
            null_mut(),
            Some(note),
            target
        ))
    }?;
    // As part of a path, such a name would lead through other links, perhaps to another file.
    if links.iter().any(|(name, ..)| name.is_empty() || name == b"." || name.contains(&b'/')) {
        return Err("a link's name is empty, is `.` or contains `/`".into());
    }
    links.sort();
    Ok(links)
}

fn link(file: &File, path: &CString, link_type: i32, size: usize) -> Result<Kind> {
    // The spare zeros end the strings, whatever the file holds.
    let mut value = vec![0u8; size + 2];
    let target = value.as_mut_ptr().cast();
    // SAFETY: libhdf5 writes at most `size` bytes, and `value` has more.
    unsafe { checked!(H5Lget_val(file.id(), path.as_ptr(), target, size, H5P_DEFAULT)) }?;
    if link_type == H5L_TYPE_SOFT as i32 {
        return Ok(Kind::SoftLink(value.into_iter().take_while(|&byte| byte != 0).collect()));
    }
    if link_type != H5L_TYPE_EXTERNAL as i32 {
        return Err(format!("{} is a link of unknown type", path.to_string_lossy()).into());
    }
    let (mut other, mut target) = (null(), null());
    let packed = value.as_ptr().cast();
    // SAFETY: libhdf5 reads at most `size` bytes of `value`, and points at two strings among them,
    // which the spare zeros end.
    let [other, target] = unsafe {
        checked!(H5Lunpack_elink_val(packed, size, null_mut(), &mut other, &mut target))?;
        [CStr::from_ptr(other), CStr::from_ptr(target)]
    };
    Ok(Kind::ExternalLink(other.to_bytes().into(), target.to_bytes().into()))
}
