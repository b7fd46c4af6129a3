//! Creating datasets of any type, and storing bytes in them as they are.

use dumpview_formats::{Dims, volume};
use hdf5::globals::H5P_DATASET_CREATE;
use hdf5::{Dataset, Dataspace, Datatype, File, Location, PropertyList, Result};
use hdf5_sys::h5d::{H5Dcreate2, H5Dget_space, H5Dopen2, H5Dwrite, H5Dwrite_chunk};
use hdf5_sys::h5p::*;
use hdf5_sys::h5s::*;
use serde::{Deserialize, Serialize};

use super::{Content, TypeCode, c_name, spaces};

/// How a new dataset is stored.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storing {
    /// In one run of bytes.
    Contiguous,
    /// In chunks, with the first axis unlimited.
    Chunked {
        /// The shape of a chunk.
        shape: Dims,
        /// The level of deflate; 0 for no filter.
        level: u32,
    },
}

/// An open dataset whose elements are handled as bytes.
pub struct RawDataset {
    pub(super) dataset: Dataset,
    pub(super) datatype: Datatype,
    pub(super) content: Content,
}

impl RawDataset {
    /// Creates a dataset. No `shape` means the null dataspace, and an empty `fill` zeros.
    pub fn create(
        file: &File,
        path: &[u8],
        code: &TypeCode,
        shape: Option<&[u64]>,
        storing: &Storing,
        fill: &[u8],
    ) -> Result<Self> {
        let (name, datatype) = (c_name(path)?, code.datatype()?);
        let properties = adopt!(PropertyList, H5Pcreate(*H5P_DATASET_CREATE))?;
        let (list, mut limits) = (properties.id(), Dims::from_slice(shape.unwrap_or_default()));
        call!(H5Pset_obj_track_times(list, 0))?;
        if let (Storing::Chunked { shape, level }, Some(rows)) = (storing, limits.first_mut()) {
            *rows = H5S_UNLIMITED;
            set_chunk_shape(&properties, shape)?;
            if *level > 0 {
                call!(H5Pset_deflate(list, *level))?;
            }
        }
        if !fill.is_empty() {
            ensure_plain(&Content::of(&datatype)?, datatype.size() as u64, fill)?;
            // SAFETY: `fill` is one element of this type, with no pointers, as was just checked.
            unsafe { checked!(H5Pset_fill_value(list, datatype.id(), fill.as_ptr().cast())) }?;
        }
        let space = match shape {
            None => adopt!(Dataspace, H5Screate(H5S_class_t::H5S_NULL))?,
            Some(shape) => spaces::simple(shape, &limits)?,
        };
        let plain = H5P_DEFAULT;
        Self::of(adopt!(
            Dataset,
            H5Dcreate2(file.id(), &name, datatype.id(), space.id(), plain, list, plain)
        )?)
    }

    /// Opens the dataset at a path.
    pub fn open(file: &File, path: &[u8]) -> Result<Self> {
        let name = c_name(path)?;
        Self::of(adopt!(Dataset, H5Dopen2(file.id(), &name, H5P_DEFAULT))?)
    }

    fn of(dataset: Dataset) -> Result<Self> {
        let datatype = dataset.dtype()?;
        let content = Content::of(&datatype)?;
        Ok(RawDataset { dataset, datatype, content })
    }

    /// Stores the chunk whose first index is `start`. The bytes have been through all its filters.
    pub fn write_chunk(&self, start: &[u64], stored: &[u8]) -> Result<()> {
        write_chunk(&self.dataset, start, 0, stored)
    }

    /// Stores a box from its elements in row-major order, which are of the dataset's own type.
    pub fn write_box(&self, start: &[u64], extent: &[u64], bytes: &[u8]) -> Result<()> {
        let size = volume(extent).saturating_mul(self.datatype.size() as u64);
        ensure_plain(&self.content, size, bytes)?;
        let [memory, stored] = self.select(start, extent)?;
        let (id, datatype, bytes) = (self.dataset.id(), self.datatype.id(), bytes.as_ptr().cast());
        // SAFETY: `memory` has the box's extent, and there are bytes for just that many elements,
        // with no pointers, as was checked above.
        unsafe { checked!(H5Dwrite(id, datatype, memory.id(), stored.id(), H5P_DEFAULT, bytes)) }
            .map(drop)
    }

    /// The dataspaces of a box: by itself, and within the dataset.
    pub(super) fn select(&self, start: &[u64], extent: &[u64]) -> Result<[Dataspace; 2]> {
        let stored = self.dataset.space()?;
        spaces::select_box(&stored, start, extent)?;
        Ok([spaces::simple(extent, extent)?, stored])
    }
}

/// Makes a new dataset one of chunks with this shape.
pub(super) fn set_chunk_shape(properties: &PropertyList, shape: &[u64]) -> Result<()> {
    let rank = spaces::c_rank(shape)?;
    // SAFETY: `shape` has `rank` numbers.
    unsafe { checked!(H5Pset_chunk(properties.id(), rank, shape.as_ptr())) }.map(drop)
}

/// Stores the chunk whose first index is `start`, as it is. Each bit of `skipped_filters` marks a
/// filter that it has not been through.
pub(super) fn write_chunk(
    dataset: &Location,
    start: &[u64],
    skipped_filters: u32,
    stored: &[u8],
) -> Result<()> {
    let id = dataset.id();
    spaces::ensure_rank(&adopt!(Dataspace, H5Dget_space(id))?, start.len())?;
    let bytes = stored.as_ptr().cast();
    // SAFETY: `start` has a number for each axis of the dataset, and the bytes go with their length.
    unsafe {
        checked!(H5Dwrite_chunk(
            id,
            H5P_DEFAULT,
            skipped_filters,
            start.as_ptr(),
            stored.len(),
            bytes
        ))
    }
    .map(drop)
}

/// libhdf5 will read `size` bytes, and would follow any pointers that the type has among them.
fn ensure_plain(content: &Content, size: u64, bytes: &[u8]) -> Result<()> {
    match content.is_plain() && bytes.len() as u64 == size {
        true => Ok(()),
        false => Err("the bytes do not fit the dataset's type".into()),
    }
}
