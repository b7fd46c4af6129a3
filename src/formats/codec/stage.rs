//! What every filter needs: bounded room for its output, checked input, and ways to fail.

/// Why one filter could not be undone.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The bytes are not what the filter writes, for this reason.
    Corrupt(&'static str),
    /// They decode to more than there is room for.
    Overlong,
    /// A stored checksum does not match.
    Checksum,
    /// A use of the filter that is not implemented; the text follows the filter's name.
    Variant(&'static str),
    /// The allocator refused.
    NoMemory,
}

pub const ENDS_EARLY: Fault = Fault::Corrupt("the stream ends early");
pub const ODD_PARAMETERS: Fault = Fault::Variant("with these parameters");

/// Where a filter left its result, and its length.
pub enum Undone {
    /// At the start of its input.
    InPlace(usize),
    /// At the start of its output buffer.
    Written(usize),
}

/// Memory that is kept from block to block and never cleared.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// Room for `len` bytes, holding anything.
    pub fn room(&mut self, len: usize) -> Result<&mut [u8], Fault> {
        if self.0.len() < len {
            self.0 = Vec::new();
            // Zeroed memory comes straight from the kernel: pages cost nothing until written.
            self.0 = bytemuck::try_zeroed_vec(len).map_err(|()| Fault::NoMemory)?;
        }
        Ok(&mut self.0[..len])
    }

    /// Gives up the memory, cut to the first `len` bytes of the room last given out.
    pub fn take(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.0);
        bytes.truncate(len);
        bytes.shrink_to_fit();
        bytes
    }

    /// The first `len` bytes of the room last given out.
    pub fn filled(&self, len: usize) -> &[u8] {
        &self.0[..len]
    }
}

/// The place for one filter's result.
pub struct Output<'a> {
    pub buffer: &'a mut Buffer,
    /// The longest result that the rest of the pipeline could turn into a whole block.
    pub limit: usize,
}

impl<'a> Output<'a> {
    /// Room for whatever `input` decodes to, if each of its bytes yields at most `expansion`.
    pub fn for_stream(self, input: &[u8], expansion: usize) -> Result<&'a mut [u8], Fault> {
        self.buffer.room(self.limit.min(input.len().saturating_mul(expansion)))
    }

    /// Room for the length that a header claims, if `input` could decode to that much.
    pub fn for_claim(
        self,
        claimed: u64,
        input: &[u8],
        expansion: usize,
    ) -> Result<&'a mut [u8], Fault> {
        if claimed > input.len().saturating_mul(expansion) as u64 {
            return Err(Fault::Corrupt("its header claims more than the stream can hold"));
        }
        self.exactly(claimed)
    }

    /// Room for a result whose length is certain.
    pub fn exactly(self, len: u64) -> Result<&'a mut [u8], Fault> {
        if len > self.limit as u64 {
            return Err(Fault::Overlong);
        }
        self.buffer.room(len as usize)
    }
}

/// The part of a stream that has not been read yet.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..len).ok_or(ENDS_EARLY)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (first, rest) = self.0.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.0 = rest;
        Ok(*first)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<usize, Fault> {
        self.array().map(|[byte]| byte.into())
    }

    pub fn u32_le(&mut self) -> Result<usize, Fault> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    pub fn u64_le(&mut self) -> Result<u64, Fault> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn u32_be(&mut self) -> Result<usize, Fault> {
        Ok(u32::from_be_bytes(self.array()?) as usize)
    }
}

/// Runs a decompressor on one part of a container, which has to fill `part` exactly.
pub fn fill(
    part: &mut [u8],
    decompress: impl FnOnce(&mut [u8]) -> Result<usize, Fault>,
) -> Result<(), Fault> {
    match decompress(part) {
        Ok(len) if len == part.len() => Ok(()),
        Ok(_) | Err(Fault::Overlong) => Err(Fault::Corrupt("a part decodes to the wrong size")),
        Err(fault) => Err(fault),
    }
}
