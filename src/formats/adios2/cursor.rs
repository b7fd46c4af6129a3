//! Reading little-endian fields, each of which can fail with its name and place.

use crate::{ByteRange, text};

/// Why some metadata could not be read.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The bytes concerned, counted within their file.
    pub range: ByteRange,
    /// What is wrong, as a clause.
    pub what: String,
    /// Whether the cause is a limit of dumpview, and so no damage.
    pub is_limit: bool,
}

impl Fault {
    pub fn new(range: ByteRange, what: impl Into<String>) -> Self {
        Fault { range, what: what.into(), is_limit: false }
    }

    pub fn limit(range: ByteRange, what: impl Into<String>) -> Self {
        Fault { is_limit: true, ..Fault::new(range, what) }
    }
}

pub type Read<T> = Result<T, Fault>;

/// Fails with these words unless something holds.
pub fn demand(holds: bool, range: ByteRange, what: impl FnOnce() -> String) -> Read<()> {
    if holds { Ok(()) } else { Err(Fault::new(range, what())) }
}

/// The unread rest of a structure, and where in its file that lies.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], at: u64) -> Self {
        Cursor { bytes, at }
    }

    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes that are left.
    pub fn range(&self) -> ByteRange {
        ByteRange::at(self.at, self.len())
    }

    /// The bytes from an earlier position up to here.
    pub fn since(&self, start: u64) -> ByteRange {
        ByteRange::new(start, self.at)
    }

    /// What it has of a range of the file.
    pub fn within(&self, range: ByteRange) -> Self {
        match self.range().intersection(range) {
            Some(shared) => Cursor::new(&self.bytes[shared.indices_from(self.at)], shared.start),
            None => Cursor::new(&[], range.start),
        }
    }

    /// Splits off the next `len` bytes, which hold `what`.
    #[inline]
    pub fn take(&mut self, len: u64, what: &str) -> Read<Self> {
        let Some(bytes) = self.bytes.split_off(..len as usize) else {
            return Err(self.lacks(len, what));
        };
        self.at += len;
        Ok(Cursor::new(bytes, self.at - len))
    }

    #[cold]
    fn lacks(&self, len: u64, what: &str) -> Fault {
        let (needed, left) = (text::counted(len, "byte"), text::count(self.len()));
        let range = ByteRange::at(self.at, self.len().max(1));
        Fault::new(range, format!("{what} needs {needed}, but there is room for {left}"))
    }

    #[inline]
    pub fn array<const N: usize>(&mut self, what: &str) -> Read<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N as u64, what)?.bytes);
        Ok(array)
    }

    pub fn u8(&mut self, what: &str) -> Read<u8> {
        self.array(what).map(u8::from_le_bytes)
    }

    pub fn u16(&mut self, what: &str) -> Read<u16> {
        self.array(what).map(u16::from_le_bytes)
    }

    pub fn u32(&mut self, what: &str) -> Read<u32> {
        self.array(what).map(u32::from_le_bytes)
    }

    pub fn u64(&mut self, what: &str) -> Read<u64> {
        self.array(what).map(u64::from_le_bytes)
    }

    /// The bytes that follow their length of 16 bits, as BP4 stores names and strings.
    pub fn name(&mut self, what: &str) -> Read<Self> {
        let len = self.u16(what)?;
        self.take(len.into(), what)
    }

    /// All that is left, as words of 64 bits.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        self.bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
    }

    /// All that is left, as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes).into()
    }

    /// Fails if anything is left of `what`.
    pub fn finish(&self, what: &str) -> Read<()> {
        demand(self.is_empty(), self.range(), || {
            format!("{what} ends {} before its stated length", text::counted(self.len(), "byte"))
        })
    }
}
