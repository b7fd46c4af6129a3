//! What the fuzz targets of the three formats share.

#[path = "../mutants/mod.rs"]
mod mutants;

pub use mutants::exercise;
use mutants::{Dice, mutate};

/// Declares the fuzz target of the format with this id.
#[macro_export]
macro_rules! fuzz_format {
    ($format:literal) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $crate::exercise($format, bytes);
        });
        libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], len: usize, longest: usize, seed: u32| {
            $crate::next_input($format, room, len, longest, seed)
        });
    };
}

/// Changes the first `len` bytes of `room`, and returns their new length.
pub fn next_input(format: &str, room: &mut [u8], len: usize, longest: usize, seed: u32) -> usize {
    let mut dice = Dice(seed.into());
    // Left alone, libFuzzer mostly shifts the rest of the file, which breaks it in one dull way.
    if dice.below(8) == 0 {
        return libfuzzer_sys::fuzzer_mutate(room, len, longest);
    }
    let mut bytes = room[..len].to_vec();
    mutate(format, &mut bytes, &mut dice, |part| {
        let len = part.len();
        part.resize(len + 64, 0);
        let len = libfuzzer_sys::fuzzer_mutate(part, len, len + 64);
        part.truncate(len);
    });
    bytes.truncate(longest);
    room[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
}
