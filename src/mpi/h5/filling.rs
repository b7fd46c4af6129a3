//! Giving the objects of a fresh file their attributes and values.

use dumpview_formats::hdf5::rescue::{self, Dataset, Piece};
use dumpview_formats::rescue::MARK;
use dumpview_formats::{IndexBox, volume};
use hdf5::globals::H5P_ATTRIBUTE_CREATE;
use hdf5::types::VarLenUnicode;
use hdf5::{Attribute, File, Location, Result, h5call};
use hdf5_sys::h5a::{H5Acreate2, H5Aexists, H5Awrite};
use hdf5_sys::h5d::{H5Dwrite, H5Dwrite_chunk};
use hdf5_sys::h5o::H5Oclose;
use hdf5_sys::h5p::H5P_DEFAULT;

use super::fresh::{Fresh, name_properties};
use super::packing::{self, Form};
use super::{c_name, spaces};

/// An open object of a [`Fresh`] file.
pub struct Open<'a> {
    pub(super) fresh: &'a Fresh<'a>,
    pub(super) location: Location,
}

impl Open<'_> {
    /// Creates an attribute with its values.
    pub fn add_attribute(&self, attribute: &rescue::Attribute) -> Result<()> {
        let rescue::Attribute { name, datatype, shape, values } = attribute;
        let (naming, name) = (name_properties(*H5P_ATTRIBUTE_CREATE, name)?, c_name(name)?);
        let (stored, space) = (self.fresh.stored_type(datatype)?, spaces::of(shape)?);
        let (id, name, list) = (self.location.id(), name.as_ptr(), naming.id());
        let new =
            adopt!(Attribute, H5Acreate2(id, name, stored.id(), space.id(), list, H5P_DEFAULT))?;
        let (count, datatype) =
            (shape.dims.as_deref().map_or(0, volume), packing::decode(datatype)?);
        let packed =
            Form::of(&datatype)?.pack(values, count, &|item| self.fresh.reference(item))?;
        if count > 0 {
            h5call!(H5Awrite(new.id(), datatype.id(), packed.as_ptr()))?;
        }
        Ok(())
    }

    /// Sets the comment, unless it is empty.
    pub fn set_comment(&self, comment: &[u8]) -> Result<()> {
        if !comment.is_empty() {
            let comment = c_name(comment)?;
            #[allow(deprecated, reason = "old files have comments")]
            h5call!(hdf5_sys::h5o::H5Oset_comment(self.location.id(), comment.as_ptr()))?;
        }
        Ok(())
    }

    /// Stores values of the dataset that this object was made from.
    pub fn store(&self, dataset: &Dataset, piece: &Piece) -> Result<()> {
        let (id, plain) = (self.location.id(), H5P_DEFAULT);
        match piece {
            Piece::Chunk { start, .. } if start.len() != dataset.shape.limits.len() => {
                Err("an index has the wrong rank".into())
            }
            Piece::Chunk { start, skipped_filters, stored } => {
                let (start, bytes) = (start.as_ptr(), stored.as_ptr().cast());
                h5call!(H5Dwrite_chunk(id, plain, *skipped_filters, start, stored.len(), bytes))
                    .map(drop)
            }
            Piece::Box { region: IndexBox { start, extent }, values } => {
                let datatype = packing::decode(&dataset.datatype)?;
                let refer = |item: &_| self.fresh.reference(item);
                let packed = Form::of(&datatype)?.pack(values, volume(extent), &refer)?;
                let memory = spaces::simple(extent, extent)?;
                let stored = spaces::with_box(&dataset.shape, start, extent)?;
                let (kind, bytes) = (datatype.id(), packed.as_ptr());
                h5call!(H5Dwrite(id, kind, memory.id(), stored.id(), plain, bytes)).map(drop)
            }
        }
    }

    /// Closes it. Dropping it would hide a failure to write the values that libhdf5 has cached.
    pub fn close(self) -> Result<()> {
        let location = std::mem::ManuallyDrop::new(self.location);
        h5call!(H5Oclose(location.id())).map(drop)
    }
}

/// Marks a file as one that lacks data, unless it has such an attribute already.
pub fn mark(file: &File, text: &str) -> Result<()> {
    let name = c_name(MARK.as_bytes())?;
    if h5call!(H5Aexists(file.id(), name.as_ptr()))? > 0 {
        return Ok(());
    }
    let text: VarLenUnicode = text.parse().map_err(|_| "the mark contains a zero byte")?;
    file.new_attr::<VarLenUnicode>().create(MARK)?.write_scalar(&text)
}
