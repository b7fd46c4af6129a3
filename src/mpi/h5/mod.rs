//! What the `hdf5` crate lacks, behind safe wrappers: names that are not UTF-8, types that are
//! known only at run time, and chunks that are already compressed.
//!
//! Files are opened by one process, never through libhdf5's MPI driver. Under that driver each
//! rank allocates a directly written chunk by itself: every call succeeds, and the file is corrupt.
#![allow(unsafe_code, reason = "these modules are the boundary with libhdf5")]

#[macro_use]
mod calls;

mod datasets;
mod entries;
mod filling;
mod filters;
mod fresh;
mod packing;
mod spaces;
mod transfer;
mod types;

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hdf5::plist::FileAccess;
use hdf5::{File, Result};
use hdf5_sys::h5f::{H5F_ACC_RDONLY, H5F_ACC_TRUNC, H5Fcreate, H5Fopen};
use hdf5_sys::h5p::H5P_DEFAULT;

pub use datasets::{RawDataset, Storing};
pub use entries::{Kind, PathEntry, create_entry, entries};
pub use filling::{Open, mark};
pub use fresh::Fresh;
pub use transfer::Transfer;
pub use types::{Content, TypeCode};

/// Starts libhdf5, which has to come before MPI. Started after it, libhdf5 closes all its files
/// when MPI ends, and crashes on one that it failed to close before, as on a full disk.
pub fn start() {
    hdf5::silence_errors(true);
}

/// Opens a file for reading, without locking it.
pub fn open(path: &Path) -> Result<File> {
    let name = c_name(path.as_os_str().as_bytes())?;
    let access = FileAccess::build().file_locking(false).finish()?;
    adopt!(File, H5Fopen(&name, H5F_ACC_RDONLY, access.id()))
}

/// Creates or empties a file. Its format is that of HDF5 1.8, the first with checksums on its
/// metadata and with attributes above 64 KiB.
pub fn create(path: &Path) -> Result<File> {
    create_with(path, H5P_DEFAULT)
}

fn create_with(path: &Path, properties: hdf5_sys::h5i::hid_t) -> Result<File> {
    let name = c_name(path.as_os_str().as_bytes())?;
    let access = FileAccess::build().file_locking(false).libver_v18().finish()?;
    adopt!(File, H5Fcreate(&name, H5F_ACC_TRUNC, properties, access.id()))
}

/// The cause of an error in a few words: the system's if there is one, else libhdf5's innermost.
pub fn cause(error: &hdf5::Error) -> String {
    let Some(stack) = error.stack() else { return error.to_string() };
    let of_system = stack.iter().find_map(|frame| {
        frame.desc().split_once("error message = '")?.1.split('\'').next().map(str::to_owned)
    });
    of_system.or_else(|| Some(stack.last()?.desc().into())).unwrap_or_else(|| error.to_string())
}

fn c_name(name: &[u8]) -> Result<CString> {
    CString::new(name).map_err(|_| "a name contains a zero byte".into())
}
