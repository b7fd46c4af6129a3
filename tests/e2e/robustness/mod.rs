//! Hostile files, odd paths and failing outputs.

mod bugs;
mod hostile;
mod mishaps;
mod mutations;
mod odd_inputs;
