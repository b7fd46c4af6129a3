//! Work on the layout of any format: scanning, checking, explaining.
//!
//! This crate is internal to dumpview: its interface may change in any release.

pub mod assign;
mod boxes;
mod check;
mod checkpoint;
pub mod codes;
pub mod diff;
mod explain;
pub mod extract;
pub mod picture;
mod report;
mod report_encoding;
pub mod rescue;
pub mod scan;
pub mod seal;
mod select;
pub mod series;
pub mod shell;
mod stats;
mod whole_file;
mod zeros;

pub use check::{CheckOptions, Depth, Measures, check, check_after, measure, quick_check};
pub use checkpoint::{Checkpoint, OpenError};
pub use explain::{Element, Explanation, explain};
pub use report::{Report, Verdict};
pub use select::{SelectError, select_array, select_arrays};
pub use stats::{ArrayStats, stats};
pub use whole_file::{WholeFile, WriteError};
