//! Creating datasets of any type, and storing bytes in them as they are.

use std::ptr::null;

use dumpview_formats::{Dims, volume};
use hdf5::globals::H5P_DATASET_CREATE;
use hdf5::{Dataset, Dataspace, Datatype, File, PropertyList, Result, h5call};
use hdf5_sys::h5d::{H5Dcreate2, H5Dopen2, H5Dwrite, H5Dwrite_chunk};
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
    rank: usize,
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
        h5call!(H5Pset_obj_track_times(list, 0))?;
        if let (Storing::Chunked { shape, level }, Some(rows)) = (storing, limits.first_mut()) {
            *rows = H5S_UNLIMITED;
            h5call!(H5Pset_chunk(list, shape.len() as i32, shape.as_ptr()))?;
            if *level > 0 {
                h5call!(H5Pset_deflate(list, *level))?;
            }
        }
        if !fill.is_empty() {
            ensure_plain(&Content::of(&datatype)?, datatype.size() as u64, fill)?;
            h5call!(H5Pset_fill_value(list, datatype.id(), fill.as_ptr().cast()))?;
        }
        let space = match shape {
            None => adopt!(Dataspace, H5Screate(H5S_class_t::H5S_NULL))?,
            Some(shape) => spaces::simple(shape, &limits)?,
        };
        let (id, name, plain) = (file.id(), name.as_ptr(), H5P_DEFAULT);
        Self::of(adopt!(
            Dataset,
            H5Dcreate2(id, name, datatype.id(), space.id(), plain, list, plain)
        )?)
    }

    /// Opens the dataset at a path.
    pub fn open(file: &File, path: &[u8]) -> Result<Self> {
        let name = c_name(path)?;
        Self::of(adopt!(Dataset, H5Dopen2(file.id(), name.as_ptr(), H5P_DEFAULT))?)
    }

    fn of(dataset: Dataset) -> Result<Self> {
        let datatype = dataset.dtype()?;
        let (content, rank) = (Content::of(&datatype)?, dataset.ndim());
        Ok(RawDataset { dataset, datatype, content, rank })
    }

    /// Stores the chunk whose first index is `start`. The bytes have been through all its filters.
    pub fn write_chunk(&self, start: &[u64], stored: &[u8]) -> Result<()> {
        self.ensure_rank(start)?;
        let (id, bytes) = (self.dataset.id(), stored.as_ptr().cast());
        h5call!(H5Dwrite_chunk(id, H5P_DEFAULT, 0, start.as_ptr(), stored.len(), bytes)).map(drop)
    }

    /// Stores a box from its elements in row-major order, which are of the dataset's own type.
    pub fn write_box(&self, start: &[u64], extent: &[u64], bytes: &[u8]) -> Result<()> {
        let size = volume(extent).saturating_mul(self.datatype.size() as u64);
        ensure_plain(&self.content, size, bytes)?;
        let [memory, stored] = self.select(start, extent)?;
        let (id, datatype, bytes) = (self.dataset.id(), self.datatype.id(), bytes.as_ptr().cast());
        h5call!(H5Dwrite(id, datatype, memory.id(), stored.id(), H5P_DEFAULT, bytes)).map(drop)
    }

    /// The dataspaces of a box: by itself, and within the dataset.
    pub(super) fn select(&self, start: &[u64], extent: &[u64]) -> Result<[Dataspace; 2]> {
        self.ensure_rank(start).and(self.ensure_rank(extent))?;
        let stored = self.dataset.space()?;
        if self.rank > 0 {
            let (set, start, count) =
                (H5S_seloper_t::H5S_SELECT_SET, start.as_ptr(), extent.as_ptr());
            h5call!(H5Sselect_hyperslab(stored.id(), set, start, null(), count, null()))?;
        }
        Ok([spaces::simple(extent, extent)?, stored])
    }

    fn ensure_rank(&self, index: &[u64]) -> Result<()> {
        if index.len() == self.rank { Ok(()) } else { Err("an index has the wrong rank".into()) }
    }
}

/// libhdf5 will read `size` bytes, and would follow any pointers that the type has among them.
fn ensure_plain(content: &Content, size: u64, bytes: &[u8]) -> Result<()> {
    match content.is_plain() && bytes.len() as u64 == size {
        true => Ok(()),
        false => Err("the bytes do not fit the dataset's type".into()),
    }
}
