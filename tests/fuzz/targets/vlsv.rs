//! Any bytes as a VLSV file.
#![no_main]

dumpview_fuzz::fuzz_format!("vlsv");
