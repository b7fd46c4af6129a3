//! The bzip2 filter: one plain stream.

use bzip2::{Decompress, Status};

use super::stage::{ENDS_EARLY, Fault};

/// A block of runs holds 46 MB and takes more than 20 bytes.
pub const EXPANSION: usize = 2_300_000;

pub fn decompress(input: &[u8], output: &mut [u8]) -> Result<usize, Fault> {
    decompress_first(input, output).map(|(_, written)| written)
}

/// Decodes the stream that `input` begins with, and returns the bytes read and written.
pub fn decompress_first(input: &[u8], output: &mut [u8]) -> Result<(usize, usize), Fault> {
    let mut stream = Decompress::new(false);
    let progress = |stream: &Decompress| (stream.total_in() as usize, stream.total_out() as usize);
    loop {
        let (read, written) = progress(&stream);
        match stream.decompress(&input[read..], &mut output[written..]) {
            Ok(Status::StreamEnd) => return Ok(progress(&stream)),
            Ok(Status::MemNeeded) => return Err(Fault::NoMemory),
            Ok(_) if progress(&stream) != (read, written) => {}
            Ok(_) if read == input.len() => return Err(ENDS_EARLY),
            Ok(_) => return Err(Fault::Overlong),
            Err(_) => return Err(Fault::Corrupt("the stream is malformed or fails its checksum")),
        }
    }
}
