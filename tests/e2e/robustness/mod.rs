//! Hostile files, odd paths and failing outputs.

mod bugs;
mod file_systems;
mod hostile;
mod mishaps;
mod mutations;
mod odd_inputs;
mod slow_storage;
