//! The MPI core under a real `mpirun`, and the commands that only it has.

mod bench;
mod bench_safety;
mod concat;
mod concat_failures;
mod failures;
mod handover;
mod portions;
mod repack;
mod scan;
