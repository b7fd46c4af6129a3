//! The deflate filter: one zlib stream.

use libdeflater::{DecompressionError, Decompressor};

use super::stage::Fault;

/// A match of 258 bytes takes at least two bits.
pub const EXPANSION: usize = 1032;

#[derive(Default)]
pub struct Inflater(Option<Decompressor>);

impl Inflater {
    pub fn inflate(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
        let inflated = self.0.get_or_insert_default().zlib_decompress(input, output);
        inflated.map_err(|error| match error {
            DecompressionError::InsufficientSpace => Fault::Overlong,
            DecompressionError::BadData => {
                Fault::Corrupt("the zlib stream is malformed or fails its checksum")
            }
        })
    }
}
