//! Turns the bytes of a checkpoint into one model that is the same for every format.
//!
//! This crate is internal to dumpview: its interface may change in any release.

mod adios2;
mod attributes;
mod checksum;
pub mod codec;
pub mod codes;
pub mod hdf5;
mod model;
pub mod openpmd;
mod registry;
pub mod rescue;
pub mod shamrock;
mod source;
pub mod text;
pub mod values;
mod vlsv;

pub use checksum::lookup3;
pub use model::*;
pub use registry::{
    Effort, FORMATS, Format, Likeness, format_by_extension, format_named, format_of_folder,
    recognise,
};
pub use source::{
    Disturbance, Extents, FolderRules, MAX_FILES, OpenError, PAGE, PAGE_SLACK, ReadError, Source,
    SourceFile, Splice, Stamp, Turns, is_remote, most_in_flight,
};
