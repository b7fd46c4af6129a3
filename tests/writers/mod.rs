//! Writers of made-up checkpoints, for the tests and the benchmark.
#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

pub mod shamrock;
pub mod vlsv;
