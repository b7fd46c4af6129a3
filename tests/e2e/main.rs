//! The real binary, end to end. One test binary keeps the edit-test loop quick.

#[path = "../mutants/mod.rs"]
mod mutants;
#[path = "../slow_storage/mod.rs"]
mod storage;
#[path = "../terminal.rs"]
mod terminal;
#[path = "../writers/mod.rs"]
mod writers;

mod support;

mod commands;
mod formats;
mod inspector;
mod mpi;
mod robustness;
