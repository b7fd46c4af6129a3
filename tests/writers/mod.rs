//! Writers of made-up checkpoints, for the tests and the benchmark.

pub mod shamrock;
pub mod vlsv;
