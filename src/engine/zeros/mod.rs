//! Runs of zeros: finding them during the scan, and weighing the evidence against each.
//!
//! No format here checksums its data, so lost storage reads as zeros without an error. Healthy
//! files hold long runs too, so a run is only reported when something speaks against it.

mod alignment;
mod census;
mod density;
mod evidence;
mod find;

pub(crate) use census::Census;
pub(crate) use evidence::report;
pub(crate) use find::Runs;

/// Storage is lost in whole pages, so shorter runs are of no interest.
const PAGE: u64 = 4096;
