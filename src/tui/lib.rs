//! The terminal inspector.
//!
//! Keys become commands, commands change state, and drawing borrows that state. Whatever reads
//! the file runs on a worker thread, so a slow disk never holds up a key.
//!
//! This crate is internal to dumpview: its interface may change in any release.

mod app;
mod areas;
mod canvas;
mod command;
mod copy;
mod dialog;
mod document;
mod extract;
mod file;
mod folder;
mod frame_writer;
mod inspector;
mod iterations;
mod jobs;
mod jumps;
mod keys;
mod options;
mod outline;
mod overlay;
mod panes;
mod prompt;
mod rescue;
mod search;
mod selection;
mod shared;
mod terminal;
mod theme;
mod worker;

pub use crossterm::event;
pub use inspector::Inspector;
pub use options::{OnRanks, Options, RescueOnCore};
pub use rescue::RescueOrder;
pub use terminal::{Error, run};
pub use theme::{Colours, Theme};
