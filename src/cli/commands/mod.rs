//! One module per command: its flags as `Args`, and `run`.

pub mod bench;
pub mod check;
pub mod concat;
pub mod diff;
pub mod explain;
pub mod extract;
pub mod generate;
pub mod info;
pub mod inspect;
pub mod latest;
pub mod ls;
pub mod plan;
pub mod repack;
pub mod rescue;
pub mod seal;
pub mod stats;
pub mod trend;
