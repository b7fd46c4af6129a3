//! What the fuzz targets of the formats share.

#[path = "../mutants/mod.rs"]
mod mutants;

use mutants::{Dice, mutate};
pub use mutants::{exercise, exercise_search};

/// Declares the fuzz target of the format with this id, or one that does something else with it.
#[macro_export]
macro_rules! fuzz_format {
    ($format:literal) => {
        $crate::fuzz_format!($format, |bytes| $crate::exercise($format, bytes));
    };
    ($format:literal, $exercise:expr) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            $exercise(bytes);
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
