//! Mangling checkpoints and putting them through everything, for the fuzzer and the seeded tests.

mod exercise;
pub mod folder;
mod mutate;
mod search;

pub use exercise::exercise;
pub use mutate::{Dice, mutate};
pub use search::exercise_search;
