//! The command line of dumpview: flags, text and JSON output, exit codes.
//!
//! This library is internal to dumpview: its interface may change in any release.

mod args;
pub mod commands;
mod context;
pub mod handover;
pub mod output;
mod partial;
pub mod signals;
mod status;
mod typos;

pub use args::{Cli, Common};
pub use context::Context;
pub use status::{Failure, Outcome, Status};
