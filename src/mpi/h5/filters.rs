//! Declaring filters for chunks that have been through them already.

use std::collections::BTreeSet;
use std::ffi::{c_uint, c_void};

use dumpview_formats::codec::Filter;
use hdf5::{PropertyList, Result};
use hdf5_sys::h5p::H5Pset_filter;
use hdf5_sys::h5z::*;

use super::c_name;

/// The filters that have been given a stand-in.
#[derive(Default)]
pub struct StandIns(BTreeSet<u32>);

impl StandIns {
    /// Appends a filter to a dataset's pipeline, whether or not libhdf5 has it.
    pub fn declare(&mut self, properties: &PropertyList, filter: &Filter) -> Result<()> {
        let (id, values) = (filter.id as H5Z_filter_t, &filter.parameters);
        // Even where the plug-in is installed: it would work its parameters out anew.
        if id >= H5Z_FILTER_RESERVED && self.0.insert(filter.id) {
            let class = H5Z_class2_t {
                version: H5Z_CLASS_T_VERS as _,
                id,
                encoder_present: 1,
                decoder_present: 1,
                // libhdf5 keeps the pointer until the process ends.
                name: c_name(filter.name.as_bytes())?.into_raw(),
                can_apply: None,
                set_local: None,
                filter: Some(refuse),
            };
            // SAFETY: libhdf5 copies the class, whose version says which struct it is. Its name is
            // never freed.
            unsafe { checked!(H5Zregister((&raw const class).cast())) }?;
        }
        let flags =
            if id == H5Z_FILTER_FLETCHER32 { H5Z_FLAG_MANDATORY } else { H5Z_FLAG_OPTIONAL };
        // SAFETY: the values go with their own number.
        unsafe {
            checked!(H5Pset_filter(properties.id(), id, flags, values.len(), values.as_ptr()))
        }
        .map(drop)
    }
}

extern "C" fn refuse(
    _: c_uint,
    _: usize,
    _: *const c_uint,
    _: usize,
    _: *mut usize,
    _: *mut *mut c_void,
) -> usize {
    0
}
