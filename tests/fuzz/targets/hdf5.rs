//! Any bytes as an HDF5 file. Under `cfg(fuzzing)` the reader accepts wrong metadata checksums.
#![no_main]

dumpview_fuzz::fuzz_format!("hdf5");
