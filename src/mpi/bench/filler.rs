//! The values that are written, and expected back.

use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use fastrand::Rng;

/// As in openPMD-api's example, so that integers compress alike.
const LARGEST_INTEGER: u32 = 200_000_000;
/// The smallest block that file systems deduplicate, lose or misplace.
const STAMP_EVERY: usize = 4096;

/// A type that the benchmark writes.
pub trait Element: hdf5::H5Type + bytemuck::Pod + Display {
    /// What VLSV calls its kind.
    const VLSV_TYPE: &str;
    fn draw(random: &mut Rng) -> Self;
}

macro_rules! element {
    ($type:ty, $vlsv:literal, $draw:expr) => {
        impl Element for $type {
            const VLSV_TYPE: &str = $vlsv;
            fn draw(random: &mut Rng) -> Self {
                $draw(random)
            }
        }
    };
}
element!(f32, "float", Rng::f32);
element!(f64, "float", Rng::f64);
element!(u32, "uint", |random: &mut Rng| random.u32(..=LARGEST_INTEGER));
element!(u64, "uint", |random| u32::draw(random).into());

/// One buffer of random values, stamped anew for each batch. Drawing all of them again would leave
/// pauses in which the system writes behind the clock's back.
pub struct Filler<T>(Vec<T>);

impl<T: Element> Filler<T> {
    pub fn new(longest_batch: usize) -> Self {
        let mut random = Rng::with_seed(1);
        Filler((0..longest_batch).map(|_| T::draw(&mut random)).collect())
    }

    /// The values of a batch. They depend on `key` at least once in every 4 KiB.
    pub fn batch(&mut self, key: impl Hash, len: usize) -> &[T] {
        let mut random = Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(key));
        let stamps = self.0[..len].iter_mut().step_by(STAMP_EVERY / size_of::<T>());
        stamps.for_each(|value| *value = T::draw(&mut random));
        &self.0[..len]
    }
}

/// The first position at which two runs of one length differ in their bits.
pub fn first_difference<T: Element>(expected: &[T], found: &[T]) -> Option<usize> {
    let [expected, found] = [expected, found].map(bytemuck::cast_slice::<T, u8>);
    if expected == found {
        return None;
    }
    expected.iter().zip(found).position(|(a, b)| a != b).map(|byte| byte / size_of::<T>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_page_of_a_batch_passes_for_another() {
        let mut filler = Filler::<u64>::new(2000);
        let [first, second, again] = [0, 1, 0].map(|key| filler.batch(key, 2000).to_vec());
        assert_eq!(first_difference(&first, &again), None);
        for (one, other) in first.chunks(512).zip(second.chunks(512)) {
            assert_eq!(first_difference(one, other), Some(0));
        }
        assert_eq!(first_difference(&[1.0, 0.0], &[1.0, -0.0]), Some(1));
    }
}
