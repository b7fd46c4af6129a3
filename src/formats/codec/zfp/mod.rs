//! The zfp filter: one stream of bits with a cell of 4 values along each axis after the other. Its
//! header, with the type, the shape and the mode, is in the filter's parameters.

mod cell;
mod order;
mod stream;

use itertools::iproduct;

use super::stage::{Fault, ODD_PARAMETERS, Output};
use cell::CellDecoder;
pub use cell::Limits;
use stream::Stream;

const MAGIC: [u8; 4] = *b"zfp\x05";
/// One bit stands for a cell of 256 doubles that are all zero.
const EXPANSION: usize = 8 * 256 * 8;
/// The most that zfp's own bound on a fixed-rate stream adds: room for a header, in whole words.
const LONGEST_PADDING: u64 = 32;

/// What has to be known to decode a stream.
pub struct Header {
    pub is_float: bool,
    /// The bytes in one value.
    pub width: usize,
    pub axes: usize,
    /// The fastest axis first; unused ones are 1.
    pub shape: [usize; 4],
    pub limits: Limits,
}

pub fn undo(parameters: &[u32], input: &[u8], output: Output) -> Result<usize, Fault> {
    decode(&Header::read(parameters)?, input, output)
}

pub fn decode(header: &Header, input: &[u8], output: Output) -> Result<usize, Fault> {
    let size = header.shape.iter().product::<usize>() * header.width;
    let output = output.for_claim(size as u64, input, EXPANSION)?;
    let mut stream = Stream::new(input);
    match header.width {
        4 => header.decode::<4>(&mut stream, output.as_chunks_mut().0)?,
        _ => header.decode::<8>(&mut stream, output.as_chunks_mut().0)?,
    }
    // There is no checksum, but changed bits seldom leave a stream of the same length.
    if stream.bits_left()? / 8 > LONGEST_PADDING {
        return Err(Fault::Corrupt("the stream goes on after its last value"));
    }
    Ok(size)
}

impl Header {
    fn read(parameters: &[u32]) -> Result<Self, Fault> {
        // The first parameter holds the versions of the libraries.
        let bytes: Vec<u8> =
            parameters.iter().skip(1).flat_map(|word| word.to_le_bytes()).collect();
        let mut stream = Stream::new(match bytes.split_first_chunk() {
            Some((&MAGIC, rest)) => rest,
            Some(([b'z', b'f', b'p', _], _)) => return Err(Fault::Variant("in this version")),
            Some(([_, b'p', b'f', b'z'], _)) => {
                return Err(Fault::Variant("from a big-endian machine"));
            }
            _ => return Err(ODD_PARAMETERS),
        });
        let width = 4 << stream.take(1);
        let is_float = stream.take(1) == 1;
        let axes = stream.take(2) as usize + 1;
        let mut shape = [1; 4];
        for extent in &mut shape[..axes] {
            *extent += stream.take(48 / axes as u32) as usize;
        }
        let limits = read_mode(&mut stream);
        if stream.bits_left().is_err() || limits.min_bits > limits.max_bits || limits.planes > 64 {
            return Err(ODD_PARAMETERS);
        }
        Ok(Header { is_float, width, axes, shape, limits })
    }

    fn decode<const WIDTH: usize>(
        &self,
        stream: &mut Stream,
        values: &mut [[u8; WIDTH]],
    ) -> Result<(), Fault> {
        let mut decoder = CellDecoder::<WIDTH>::new(self.axes, self.is_float, self.limits);
        let [nx, ny, nz, nw] = self.shape;
        let cells = |extent: usize| {
            (0..extent).step_by(4).map(move |first| (first, (extent - first).min(4)))
        };
        for ((w, depth), (z, layers), (y, rows)) in iproduct!(cells(nw), cells(nz), cells(ny)) {
            for (x, columns) in cells(nx) {
                let cell = decoder.decode(stream);
                stream.bits_left()?;
                for (l, k, j) in iproduct!(0..depth, 0..layers, 0..rows) {
                    let row =
                        &mut values[(((w + l) * nz + z + k) * ny + y + j) * nx + x..][..columns];
                    for (value, word) in row.iter_mut().zip(&cell[64 * l + 16 * k + 4 * j..]) {
                        value.copy_from_slice(&word.0.to_le_bytes()[..WIDTH]);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The usual modes are ranges of one 12-bit number. Its last value announces all four limits.
fn read_mode(stream: &mut Stream) -> Limits {
    let free = Limits::NONE;
    match stream.take(12) as u32 {
        rate @ 0..2048 => Limits { min_bits: rate + 1, max_bits: rate + 1, ..free },
        precision @ 2048..2176 => Limits { planes: precision - 2047, ..free },
        // The first of these is the reversible mode.
        accuracy @ 2176..4095 => {
            Limits { min_exponent: free.min_exponent + accuracy as i32 - 2177, ..free }
        }
        _ => Limits {
            min_bits: stream.take(15) as u32 + 1,
            max_bits: stream.take(15) as u32 + 1,
            planes: stream.take(7) as u32 + 1,
            min_exponent: stream.take(15) as i32 - 16495,
        },
    }
}
