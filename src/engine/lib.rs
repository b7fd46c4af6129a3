//! Work on the layout of any format: scanning, checking, explaining.
//!
//! Each of these modules uses only those before it: `work`, `seal`, `open` with `sources`, `repeats`,
//! `evidence`, `scan`, `stats`, `check`, and then `series` with `trend`, and `rescue`.
//!
//! This crate is internal to dumpview: its interface may change in any release.

pub mod assign;
mod boxes;
mod check;
mod condition;
pub mod diff;
mod evidence;
mod explain;
pub mod extract;
mod folders;
pub mod inventory;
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
pub mod trend;
mod whole_file;
pub mod work;

pub use check::{
    CheckOptions, Checked, Depth, Iteration, Measures, Misfit, Mishap, Purpose, Report, Request,
    Verdict, check,
};
pub use condition::{Condition, ConditionError};
pub use explain::{Element, Explanation, explain};
pub use folders::is_plain_folder;
pub use open::{OpenError, OpenFile, OpenOptions};
pub use select::{SelectError, is_pattern, select_array, select_arrays, select_paths};
pub use stats::{ArrayStats, stats, stats_along};
pub use whole_file::{WholeFile, WholeFolder, WholeOutput, WriteError};
