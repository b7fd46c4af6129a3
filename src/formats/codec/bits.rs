//! Reading a stream of bits, the most significant of each byte first.

use super::stage::{ENDS_EARLY, Fault};

/// How many bits one load yields, wherever in a byte it starts.
const WINDOW: u32 = 56;

/// Reads zeros past the end; [`Self::check`] tells whether that has happened.
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, position: 0 }
    }

    /// Fails unless everything read so far was there, and `more` bits are too.
    #[inline]
    pub fn check(&self, more: u64) -> Result<(), Fault> {
        let fits = self.position.saturating_add(more) <= 8 * self.bytes.len() as u64;
        if fits { Ok(()) } else { Err(ENDS_EARLY) }
    }

    /// The next `count` bits, at most 64, as a number.
    #[inline]
    pub fn take(&mut self, count: u32) -> u64 {
        if count > WINDOW {
            return self.take_few(count - 32) << 32 | self.take_few(32);
        }
        self.take_few(count)
    }

    /// Counts the zeros before the next one, and passes both.
    #[inline]
    pub fn unary(&mut self) -> Result<u64, Fault> {
        let start = self.position;
        loop {
            let zeros = self.window().leading_zeros();
            if zeros < WINDOW {
                self.position += u64::from(zeros) + 1;
                return Ok(self.position - start - 1);
            }
            self.position += u64::from(WINDOW);
            self.check(1)?;
        }
    }

    #[inline]
    fn take_few(&mut self, count: u32) -> u64 {
        let value = self.window().unbounded_shr(64 - count);
        self.position += u64::from(count);
        value
    }

    #[inline]
    fn window(&self) -> u64 {
        let rest = self.bytes.get((self.position / 8) as usize..).unwrap_or_default();
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        u64::from_be_bytes(bytes) << (self.position % 8)
    }
}

#[cold]
pub fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|position| rest.get(position).copied().unwrap_or(0))
}
