//! MPI-IO, which the `mpi` crate does not wrap.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use dumpview_cli::Failure;
use dumpview_formats::{ByteRange, text};
use mpi::datatype::UserDatatype;
use mpi::point_to_point::Status;
use mpi::traits::{AsRaw, Equivalence};
use mpi::{Address, Count, ffi};

use crate::requests::{self, Request};
use crate::world::World;

/// Open MPI builds other names from a file's, in buffers of 256 bytes.
const LONGEST_PLAIN_NAME: usize = 200;

/// A file that all ranks have open. Dropping it closes it, which is collective.
pub struct SharedFile {
    world: World,
    path: PathBuf,
    handle: ffi::MPI_File,
    plain: File,
    request_limit: u64,
    has_view: bool,
}

impl SharedFile {
    /// Opens a file to read; collective.
    pub fn open(world: World, path: &Path) -> Result<Self, Failure> {
        Self::new(world, path, path, false)
    }

    /// Opens the existing `temporary` to write what messages call `target`; collective.
    pub fn for_writing(world: World, temporary: &Path, target: &Path) -> Result<Self, Failure> {
        Self::new(world, temporary, target, true)
    }

    fn new(world: World, path: &Path, shown: &Path, writable: bool) -> Result<Self, Failure> {
        let cannot_open = |cause: String| world.failure(shown, format!("cannot open it: {cause}"));
        // If only some ranks fail in MPI_File_open, the others may never return from it.
        let opened = File::options().read(true).write(writable).open(path);
        let file = world.agree(opened.map_err(|error| cannot_open(error.to_string())))?;
        // Libraries keep few descriptors, so on all ranks the same one is free some way above.
        let number = world.max(file.as_raw_fd() as u64) as c_int + 64;
        let copy = rustix::io::fcntl_dupfd_cloexec(&file, number);
        let descriptor = world.agree(copy.map_err(|error| cannot_open(error.to_string())))?;

        let name = name_for_mpi(path, &descriptor);
        let mode = if writable { ffi::MPI_MODE_RDWR } else { ffi::MPI_MODE_RDONLY } as c_int;
        // SAFETY: the constants are set before `main`, and the name outlives the call.
        let (code, handle) = unsafe {
            let (all, mut handle) = (world.communicator().as_raw(), ffi::RSMPI_FILE_NULL);
            (
                ffi::MPI_File_open(all, name.as_ptr(), mode, ffi::RSMPI_INFO_NULL, &mut handle),
                handle,
            )
        };
        world.agree(checked(code).map_err(cannot_open))?;
        Ok(SharedFile {
            world,
            path: shown.into(),
            handle,
            plain: descriptor.into(),
            request_limit: world.broadcast(requests::limit),
            has_view: false,
        })
    }

    /// Fills the buffer with these ascending, disjoint ranges, laid end to end, and returns how many
    /// calls that took. It is collective: a rank with nothing to read passes no ranges.
    pub fn read_all(&mut self, ranges: &[ByteRange], buffer: &mut [u8]) -> Result<u64, Failure> {
        let requests = requests::split(ranges, self.request_limit);
        let (mut rest, nothing) = (buffer, Request::default());
        for round in 0..self.world.max(requests.len() as u64) {
            let request = requests.get(round as usize).unwrap_or(&nothing);
            let part = rest.split_off_mut(..request.len() as usize).expect("the buffer is as long");
            let offset = self.aim_at(request)?;
            // SAFETY: `part` has room for the count of bytes, which `split` keeps within a `Count`.
            let read = transferred(part.len(), |count, bytes, status| unsafe {
                let into = part.as_mut_ptr().cast();
                ffi::MPI_File_read_at_all(self.handle, offset, into, count, bytes, status)
            });
            let read = read.and_then(|()| self.confirm_end(request, part));
            let failure = |cause: String| self.unreadable(request.hull(), &cause);
            self.world.agree_or_abort(read.map_err(failure))?;
        }
        Ok(requests.len() as u64)
    }

    /// A library that reads through aggregators reports the full count even past the end of the
    /// file, so the last bytes are read again without it.
    fn confirm_end(&self, request: &Request, read: &[u8]) -> Result<(), String> {
        let Some(last) = request.ranges.last() else { return Ok(()) };
        let again = &mut [0; 64][..last.len().min(64) as usize];
        let offset = last.end - again.len() as u64;
        self.plain.read_exact_at(again, offset).map_err(|error| error.to_string())?;
        read.ends_with(again)
            .then_some(())
            .ok_or("MPI-IO gave other bytes than the file has".into())
    }

    /// Makes the request's ranges consecutive in the file's view, and returns where they begin.
    /// Setting a view is collective and slow, so it is done only if some rank has several ranges.
    fn aim_at(&mut self, request: &Request) -> Result<ffi::MPI_Offset, Failure> {
        let start = request.hull().start as ffi::MPI_Offset;
        let wants_view = self.world.max(request.ranges.len() as u64) > 1;
        if !wants_view && !self.has_view {
            return Ok(start);
        }
        self.has_view = wants_view;
        let byte = u8::equivalent_datatype();
        let pieces = (request.ranges.len() > 1).then(|| {
            let piece = |range: &ByteRange| {
                (range.len() as Count, (range.start - request.hull().start) as Address)
            };
            let (lengths, places): (Vec<_>, Vec<_>) = request.ranges.iter().map(piece).unzip();
            UserDatatype::heterogeneous_indexed(&lengths, &places, &byte)
        });
        let (origin, layout) =
            pieces.as_ref().map_or((0, byte.as_raw()), |of| (start, of.as_raw()));
        // SAFETY: the file is open, and MPI keeps its own reference to the committed datatype.
        let code = unsafe {
            let (native, info) = (c"native".as_ptr(), ffi::RSMPI_INFO_NULL);
            ffi::MPI_File_set_view(self.handle, origin, byte.as_raw(), layout, native, info)
        };
        let set = checked(code).map_err(|cause| self.unreadable(request.hull(), &cause));
        self.world.agree(set).map(|()| start - origin)
    }

    /// Writes bytes of any length at an offset; not collective.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let whole = ByteRange::at(offset, bytes.len() as u64);
        requests::split(&[whole], self.request_limit).iter().try_for_each(|request| {
            let range = request.hull();
            let (part, at) = (&bytes[range.indices_from(offset)], range.start as ffi::MPI_Offset);
            // SAFETY: `part` holds the count of bytes, which `split` keeps within a `Count`.
            let written = transferred(part.len(), |count, bytes, status| unsafe {
                ffi::MPI_File_write_at(self.handle, at, part.as_ptr().cast(), count, bytes, status)
            });
            written.map_err(|cause| self.unwritable(range, &cause))
        })
    }

    /// Writes bytes of any length at an offset; collective, so the library may gather the writes.
    pub fn write_all(&self, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let whole = ByteRange::at(offset, bytes.len() as u64);
        let requests = requests::split(&[whole], self.request_limit);
        (0..self.world.max(requests.len() as u64)).try_for_each(|round| {
            let nothing = ByteRange::at(offset, 0);
            let range = requests.get(round as usize).map_or(nothing, Request::hull);
            let (part, at) = (&bytes[range.indices_from(offset)], range.start as ffi::MPI_Offset);
            // SAFETY: `part` holds the count of bytes, which `split` keeps within a `Count`.
            let written = transferred(part.len(), |count, bytes, status| unsafe {
                let from = part.as_ptr().cast();
                ffi::MPI_File_write_at_all(self.handle, at, from, count, bytes, status)
            });
            self.world.agree(written.map_err(|cause| self.unwritable(range, &cause)))
        })
    }

    /// Has every rank's writes reach the storage; collective.
    pub fn sync(&self) -> Result<(), Failure> {
        // SAFETY: the file is open.
        let synced = checked(unsafe { ffi::MPI_File_sync(self.handle) });
        let failure = |cause| self.world.failure(&self.path, format!("cannot write it: {cause}"));
        self.world.agree(synced.map_err(failure))
    }

    fn unreadable(&self, range: ByteRange, cause: &str) -> Failure {
        self.world.failure(&self.path, format!("cannot read {range}: {cause}"))
    }

    fn unwritable(&self, range: ByteRange, cause: &str) -> Failure {
        // MPI-IO does not pass on the system's reason.
        let guess = "is the disk full, or a quota reached?";
        self.world.failure(&self.path, format!("cannot write {range}: {cause}; {guess}"))
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        // SAFETY: the file is open, and the handle is not used again.
        unsafe { ffi::MPI_File_close(&mut self.handle) };
    }
}

/// ROMIO takes what precedes a colon for the type of the file system, so such a file goes by its
/// descriptor. Others keep their names, from which libraries choose their drivers.
fn name_for_mpi(path: &Path, descriptor: &OwnedFd) -> CString {
    let name = match path.as_os_str().as_bytes() {
        plain if plain.len() <= LONGEST_PLAIN_NAME && !plain.contains(&b':') => plain.to_vec(),
        _ => format!("/dev/fd/{}", descriptor.as_raw_fd()).into(),
    };
    CString::new(name).expect("a path that opens has no NUL")
}

/// Makes a call that moves `len` bytes, and verifies that it moved them all.
fn transferred(
    len: usize,
    call: impl FnOnce(Count, ffi::MPI_Datatype, *mut ffi::MPI_Status) -> c_int,
) -> Result<(), String> {
    // SAFETY: a status is a C structure of integers.
    let mut status = unsafe { std::mem::zeroed() };
    checked(call(len as Count, u8::equivalent_datatype().as_raw(), &mut status))?;
    match Status::from_raw(status).count(u8::equivalent_datatype()) {
        moved if len == 0 || moved == len as Count => Ok(()),
        moved => Err(format!(
            "MPI-IO moved only {} of {}",
            text::count(moved.max(0)),
            text::counted(len, "byte")
        )),
    }
}

/// The library's own words for an error code.
fn checked(code: c_int) -> Result<(), String> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut words, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the buffer has the length that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, words.as_mut_ptr().cast(), &mut len) };
    Err(String::from_utf8_lossy(&words[..len as usize]).replace('\n', " "))
}
