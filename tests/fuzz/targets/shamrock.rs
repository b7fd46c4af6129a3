//! Any bytes as a Shamrock dump.
#![no_main]

dumpview_fuzz::fuzz_format!("shamrock");
