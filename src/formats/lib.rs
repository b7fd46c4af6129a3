//! Turns the bytes of a checkpoint into one model that is the same for every format.
//!
//! This crate is internal to dumpview: its interface may change in any release.

pub mod codec;
pub mod codes;
pub mod hdf5;
mod model;
mod registry;
pub mod rescue;
pub mod shamrock;
mod source;
pub mod text;
pub mod values;
mod vlsv;

pub use model::*;
pub use registry::{FORMATS, Format, Likeness, format_by_extension, format_named, recognise};
pub use source::{
    Disturbance, OpenError, PAGE, PAGE_SLACK, ReadError, Source, Splice, is_remote, most_in_flight,
};
