//! Any bytes as the files of an ADIOS2 output.
#![no_main]

dumpview_fuzz::fuzz_format!("adios2");
