//! Reading a stream of bits, the least significant of each byte first.

use crate::codec::stage::{ENDS_EARLY, Fault};

/// How many bits one load yields, wherever in a byte it starts.
pub const WINDOW: u32 = 56;

/// Reads zeros past the end; [`Self::bits_left`] tells whether that has happened.
pub struct Stream<'a> {
    bytes: &'a [u8],
    pub position: u64,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Stream { bytes, position: 0 }
    }

    pub fn bits_left(&self) -> Result<u64, Fault> {
        (8 * self.bytes.len() as u64).checked_sub(self.position).ok_or(ENDS_EARLY)
    }

    /// The next `count` bits, at most [`WINDOW`], as a number.
    #[inline]
    pub fn take(&mut self, count: u32) -> u64 {
        let value = self.window() & ((1 << count) - 1);
        self.position += u64::from(count);
        value
    }

    /// Counts the zeros before the next one and passes both, but reads no more than `most` bits.
    #[inline]
    pub fn unary(&mut self, most: u64) -> u64 {
        let mut zeros = 0;
        loop {
            let run = u64::from(self.window().trailing_zeros().min(WINDOW)).min(most - zeros);
            zeros += run;
            self.position += run;
            if zeros == most {
                return zeros;
            }
            if run < WINDOW.into() {
                self.position += 1;
                return zeros;
            }
        }
    }

    #[inline]
    fn window(&self) -> u64 {
        let rest = self.bytes.get((self.position / 8) as usize..).unwrap_or_default();
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| crate::codec::bits::padded(rest));
        u64::from_le_bytes(bytes) >> (self.position % 8)
    }
}
