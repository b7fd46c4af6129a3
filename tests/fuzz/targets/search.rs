//! Any bytes as an HDF5 file that then loses a structure, so that it is searched.
#![no_main]

dumpview_fuzz::fuzz_format!("hdf5", dumpview_fuzz::exercise_search);
