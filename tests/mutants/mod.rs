//! Mangling checkpoints and putting them through everything, for the fuzzer and the seeded tests.

mod exercise;
mod mutate;

pub use exercise::exercise;
pub use mutate::{Dice, mutate};
