//! The real binary, end to end. One test binary keeps the edit-test loop quick.

#[path = "../writers/mod.rs"]
mod writers;

mod support;

mod assign;
mod findings_page;
mod plan;
