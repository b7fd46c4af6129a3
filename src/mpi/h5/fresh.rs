//! Creating the objects and links of a blueprint in a new file.

use std::collections::HashMap;
use std::ffi::CStr;
use std::path::Path;
use std::ptr::null;

use dumpview_formats::hdf5::rescue::{
    Body, Dataset, Fill, Item, Object, Placing, Shape, Target, Type,
};
use hdf5::globals::{H5P_DATASET_CREATE, H5P_DATATYPE_CREATE, H5P_FILE_CREATE};
use hdf5::globals::{H5P_GROUP_CREATE, H5P_LINK_CREATE};
use hdf5::{Datatype, File, Location, PropertyList, Result};
use hdf5_sys::h5d::{H5D_layout_t, H5Dcreate2, H5Dset_extent};
use hdf5_sys::h5g::H5Gcreate2;
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5l::{H5Lcreate_external, H5Lcreate_soft};
use hdf5_sys::h5o::{H5Olink, H5Oopen_by_addr};
use hdf5_sys::h5p::*;
use hdf5_sys::h5r::{H5R_type_t, H5Rcreate};
use hdf5_sys::h5t::{H5T_cset_t, H5Tcommit_anon};

use super::datasets::set_chunk_shape;
use super::entries::address_of;
use super::filling::Open;
use super::filters::StandIns;
use super::packing::{self, Form};
use super::{c_name, spaces};

/// A file that is being built. Its objects go by their position in the blueprint.
pub struct Fresh<'a> {
    objects: &'a [Option<Object>],
    /// Of those that exist so far.
    addresses: Vec<Option<u64>>,
    /// By [`Type::identity`].
    named_types: HashMap<u64, Datatype>,
    stand_ins: StandIns,
    file: File,
}

impl<'a> Fresh<'a> {
    /// Creates the file with its root group and its named types, after room for a user block.
    pub fn create(path: &Path, objects: &'a [Option<Object>], user_block: u64) -> Result<Self> {
        let root = objects.first().and_then(Option::as_ref).ok_or("there is no root group")?;
        let properties = creation_properties(*H5P_FILE_CREATE, root)?;
        call!(H5Pset_userblock(properties.id(), user_block))?;
        let file = super::create_with(path, properties.id())?;
        let (mut addresses, mut named_types) = (vec![None; objects.len()], HashMap::new());
        addresses[0] = Some(address_of(file.id(), c".")?);
        for (id, object) in objects.iter().enumerate() {
            let Some(object @ Object { body: Body::Datatype(described), .. }) = object else {
                continue;
            };
            let datatype = packing::decode(described)?;
            let properties = creation_properties(*H5P_DATATYPE_CREATE, object)?;
            call!(H5Tcommit_anon(file.id(), datatype.id(), properties.id(), H5P_DEFAULT))?;
            addresses[id] = Some(address_of(datatype.id(), c".")?);
            named_types.insert(described.identity, datatype);
        }
        Ok(Fresh { objects, addresses, named_types, stand_ins: StandIns::default(), file })
    }

    /// The file itself.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// If an object is a group, makes its links, and the objects that they are the first to lead to.
    pub fn add_members(&mut self, id: usize) -> Result<()> {
        let Body::Group { links, .. } = &self.object(id)?.body else { return Ok(()) };
        let location = self.location(id)?;
        for (name, target) in links {
            let (naming, name) = (name_properties(*H5P_LINK_CREATE, name)?, c_name(name)?);
            let (group, list, plain) = (location.id(), naming.id(), H5P_DEFAULT);
            match target {
                &Target::Hard(member) if self.addresses[member].is_none() => {
                    let created = self.create_member(group, &name, list, self.object(member)?)?;
                    self.addresses[member] = Some(address_of(created.id(), c".")?);
                }
                &Target::Hard(member) => {
                    let member = self.location(member)?;
                    call!(H5Olink(member.id(), group, &name, list, plain))?;
                }
                Target::Soft(path) => {
                    let path = c_name(path)?;
                    call!(H5Lcreate_soft(&path, group, &name, list, plain))?;
                }
                Target::External(file, path) => {
                    let file = c_name(file)?;
                    let path = c_name(path)?;
                    call!(H5Lcreate_external(&file, &path, group, &name, list, plain))?;
                }
            }
        }
        Ok(())
    }

    fn create_member(
        &mut self,
        group: hid_t,
        name: &CStr,
        naming: hid_t,
        object: &Object,
    ) -> Result<Location> {
        let plain = H5P_DEFAULT;
        let Body::Dataset(dataset) = &object.body else {
            let properties = creation_properties(*H5P_GROUP_CREATE, object)?;
            return adopt!(Location, H5Gcreate2(group, name, naming, properties.id(), plain));
        };
        let properties = creation_properties(*H5P_DATASET_CREATE, object)?;
        self.describe_storage(&properties, dataset)?;
        let (datatype, Shape { dims, limits }) =
            (self.stored_type(&dataset.datatype)?, &dataset.shape);
        // Only an empty dataset can be given chunks that are larger than it may become.
        let must_grow = matches!(&dataset.placing, Placing::Chunked(chunk, _)
            if chunk.iter().zip(limits).any(|(one, most)| one > most));
        let space = match must_grow {
            true => spaces::simple(&vec![0; limits.len()], limits)?,
            false => spaces::of(&dataset.shape)?,
        };
        let (kind, list) = (datatype.id(), properties.id());
        let new = adopt!(Location, H5Dcreate2(group, name, kind, space.id(), naming, list, plain))?;
        if let Some(dims) = dims.as_ref().filter(|dims| must_grow && dims.len() == limits.len()) {
            // SAFETY: the dataset was made with an axis for each limit, and `dims` has as many.
            unsafe { checked!(H5Dset_extent(new.id(), dims.as_ptr())) }?;
        }
        Ok(new)
    }

    fn describe_storage(&mut self, properties: &PropertyList, dataset: &Dataset) -> Result<()> {
        let (list, datatype) = (properties.id(), packing::decode(&dataset.datatype)?);
        match &dataset.placing {
            Placing::Contiguous => {}
            Placing::Compact => call!(H5Pset_layout(list, H5D_layout_t::H5D_COMPACT)).map(drop)?,
            Placing::Chunked(shape, filters) => {
                set_chunk_shape(properties, shape)?;
                filters.iter().try_for_each(|filter| self.stand_ins.declare(properties, filter))?;
            }
            Placing::External(files) => {
                for (name, offset, size) in files {
                    let name = c_name(name.as_bytes())?;
                    call!(H5Pset_external(list, &name, *offset as i64, *size))?;
                }
            }
            Placing::Virtual(mappings) => {
                mappings.iter().try_for_each(|it| spaces::map(properties, &dataset.shape, it))?;
            }
        }
        match &dataset.fill {
            Fill::Zeros => Ok(()),
            Fill::Undefined => {
                // SAFETY: a null pointer means that there is no value, and is not read.
                unsafe { checked!(H5Pset_fill_value(list, datatype.id(), null())) }.map(drop)
            }
            Fill::Value(value) => {
                let packed = Form::of(&datatype)?.pack(value, 1, &|item| self.reference(item))?;
                // SAFETY: `pack` gave one element of this type.
                unsafe { checked!(H5Pset_fill_value(list, datatype.id(), packed.as_ptr())) }
                    .map(drop)
            }
        }
    }

    /// Opens an object, to give it its content.
    pub fn open(&self, id: usize) -> Result<Open<'_>> {
        Ok(Open { fresh: self, location: self.location(id)? })
    }

    /// The type to create something with: the named one, if it had that.
    pub(super) fn stored_type(&self, datatype: &Type) -> Result<Datatype> {
        let named = self.named_types.get(&datatype.identity).cloned();
        named.map_or_else(|| packing::decode(datatype), Ok)
    }

    /// What a reference holds in this file.
    pub(super) fn reference(&self, item: &Item) -> Result<Vec<u8>> {
        let (id, cells) = match item {
            Item::Object(id) => return Ok(self.address(*id)?.to_ne_bytes().into()),
            Item::Region(id, cells) => (*id, cells),
            _ => return Err("it is no reference".into()),
        };
        let Body::Dataset(dataset) = &self.object(id)?.body else {
            return Err("a region is not in a dataset".into());
        };
        let (location, space) = (self.location(id)?, spaces::selected(&dataset.shape, cells)?);
        let mut region = vec![0u8; size_of::<hdf5_sys::h5r::hdset_reg_ref_t>()];
        let (target, kind) = (region.as_mut_ptr().cast(), H5R_type_t::H5R_DATASET_REGION);
        // SAFETY: a reference of this kind is an `hdset_reg_ref_t`, whose size `region` has.
        unsafe { checked!(H5Rcreate(target, location.id(), c".".as_ptr(), kind, space.id())) }?;
        Ok(region)
    }

    fn object(&self, id: usize) -> Result<&'a Object> {
        self.objects[id].as_ref().ok_or_else(|| "an object is lost".into())
    }

    fn address(&self, id: usize) -> Result<u64> {
        self.addresses[id].ok_or_else(|| "no link leads to an object".into())
    }

    /// By address, since a path might lead through a link to another file.
    fn location(&self, id: usize) -> Result<Location> {
        let address = self.address(id)?;
        adopt!(Location, H5Oopen_by_addr(self.file.id(), address))
    }

    /// Writes all that is still in memory.
    pub fn close(self) -> Result<()> {
        let flushed = self.file.flush();
        drop(self.named_types);
        flushed.and_then(|()| self.file.close())
    }
}

fn creation_properties(class: hid_t, object: &Object) -> Result<PropertyList> {
    const ORDERED: u32 = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    let properties = adopt!(PropertyList, H5Pcreate(class))?;
    call!(H5Pset_obj_track_times(properties.id(), 0))?;
    if object.orders_attributes {
        call!(H5Pset_attr_creation_order(properties.id(), ORDERED))?;
    }
    if let Body::Group { orders_links: true, .. } = object.body {
        call!(H5Pset_link_creation_order(properties.id(), ORDERED))?;
    }
    Ok(properties)
}

/// The properties that say how the name of a link or an attribute is encoded.
pub(super) fn name_properties(class: hid_t, name: &[u8]) -> Result<PropertyList> {
    let properties = adopt!(PropertyList, H5Pcreate(class))?;
    if !name.is_ascii() && str::from_utf8(name).is_ok() {
        call!(H5Pset_char_encoding(properties.id(), H5T_cset_t::H5T_CSET_UTF8))?;
    }
    Ok(properties)
}
