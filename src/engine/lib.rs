//! Work on the layout of any format: scanning, checking, explaining.
//!
//! Each of these modules uses only those before it: `work`, `seal`, `open` with `sources`, `repeats`,
//! `evidence`, `scan`, `stats`, `check`, and then `series` and `rescue`.
//!
//! This crate is internal to dumpview: its interface may change in any release.

pub mod assign;
mod boxes;
mod check;
pub mod diff;
mod evidence;
mod explain;
pub mod extract;
mod open;
pub mod picture;
pub mod repeats;
pub mod rescue;
pub mod scan;
pub mod seal;
mod select;
pub mod series;
pub mod shell;
mod sources;
mod stats;
mod whole_file;
pub mod work;

pub use check::{
    CheckOptions, Checked, Depth, Iteration, Measures, Mishap, Purpose, Report, Request, Verdict,
    check,
};
pub use explain::{Element, Explanation, explain};
pub use open::{OpenError, OpenFile, OpenOptions};
pub use select::{SelectError, is_pattern, select_array, select_arrays, select_paths};
pub use stats::{ArrayStats, stats};
pub use whole_file::{WholeFile, WriteError};
