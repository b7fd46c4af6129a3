//! Giving the objects of a fresh file their attributes and values.

use dumpview_formats::hdf5::rescue::{self, Dataset, ValueBatch};
use dumpview_formats::rescue::MARK;
use dumpview_formats::{IndexBox, volume};
use hdf5::globals::H5P_ATTRIBUTE_CREATE;
use hdf5::types::VarLenUnicode;
use hdf5::{Attribute, File, Location, Result};
use hdf5_sys::h5a::{H5Acreate2, H5Aexists, H5Awrite};
use hdf5_sys::h5d::H5Dwrite;
use hdf5_sys::h5o::H5Oclose;
use hdf5_sys::h5p::H5P_DEFAULT;

use super::datasets::write_chunk;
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
        let id = self.location.id();
        let new = adopt!(
            Attribute,
            H5Acreate2(id, &name, stored.id(), space.id(), naming.id(), H5P_DEFAULT)
        )?;
        let count = shape.dims.as_deref().map_or(0, volume);
        let datatype = packing::decode(datatype)?;
        let packed =
            Form::of(&datatype)?.pack(values, count, &|item| self.fresh.reference(item))?;
        if count > 0 {
            // SAFETY: the attribute was made from `shape`, and `pack` gave as many elements of
            // this type as that has.
            unsafe { checked!(H5Awrite(new.id(), datatype.id(), packed.as_ptr())) }?;
        }
        Ok(())
    }

    /// Sets the comment, unless it is empty.
    #[allow(deprecated, reason = "old files have comments")]
    pub fn set_comment(&self, comment: &[u8]) -> Result<()> {
        use hdf5_sys::h5o::H5Oset_comment;
        if !comment.is_empty() {
            let comment = c_name(comment)?;
            call!(H5Oset_comment(self.location.id(), &comment))?;
        }
        Ok(())
    }

    /// Stores values of the dataset that this object was made from.
    pub fn store(&self, dataset: &Dataset, piece: &ValueBatch) -> Result<()> {
        match piece {
            ValueBatch::Chunk { start, skipped_filters, stored } => {
                write_chunk(&self.location, start, *skipped_filters, stored)
            }
            ValueBatch::Box { region: IndexBox { start, extent }, values } => {
                let datatype = packing::decode(&dataset.datatype)?;
                let refer = |item: &_| self.fresh.reference(item);
                let packed = Form::of(&datatype)?.pack(values, volume(extent), &refer)?;
                let memory = spaces::simple(extent, extent)?;
                let stored = spaces::of(&dataset.shape)?;
                spaces::select_box(&stored, start, extent)?;
                let id = self.location.id();
                let kind = datatype.id();
                // SAFETY: `memory` has the box's extent, and `pack` gave that many elements of
                // this type.
                unsafe {
                    checked!(H5Dwrite(
                        id,
                        kind,
                        memory.id(),
                        stored.id(),
                        H5P_DEFAULT,
                        packed.as_ptr()
                    ))
                }
                .map(drop)
            }
        }
    }

    /// Closes it. Dropping it would hide a failure to write the values that libhdf5 has cached.
    pub fn close(self) -> Result<()> {
        let location = std::mem::ManuallyDrop::new(self.location);
        call!(H5Oclose(location.id())).map(drop)
    }
}

/// Marks a file as one that lacks data, unless it has such an attribute already.
pub fn mark(file: &File, text: &str) -> Result<()> {
    let name = c_name(MARK.as_bytes())?;
    if call!(H5Aexists(file.id(), &name))? > 0 {
        return Ok(());
    }
    let text: VarLenUnicode = text.parse().map_err(|_| "the mark contains a zero byte")?;
    file.new_attr::<VarLenUnicode>().create(MARK)?.write_scalar(&text)
}
