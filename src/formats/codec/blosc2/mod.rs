//! The Blosc2 filter: a frame, which is a header in MessagePack, chunks, one more chunk with their
//! offsets, and a trailer. Nearly every frame in an HDF5 file has a single chunk.

pub(super) mod chunk;
mod tiling;

use super::pipeline::Tools;
use super::stage::{ENDS_EARLY, Fault, Input, Output};
use tiling::Tiling;

const MAGIC: &[u8] = b"\xa8b2frame\0";
const MALFORMED: Fault = Fault::Corrupt("the header of its frame is malformed");
/// MessagePack's marks for the types of the fields.
const INT32: u8 = 0xd2;
const INT64: u8 = 0xd3;
const UINT32: u8 = 0xce;
const UINT64: u8 = 0xcf;
const MAP16: u8 = 0xde;
const BYTES32: u8 = 0xc6;
/// Where the header lists its named layers of metadata.
const LAYERS_AT: usize = 91;
/// The trailer ends with its own length and a fingerprint that is not in use.
const TRAILER_END: usize = 23;
/// The bytes of that fingerprint and of its type, which are all zero.
pub const FINGERPRINT_SIZE: u64 = 17;

struct Frame<'a> {
    header: &'a [u8],
    decoded_size: u64,
    width: usize,
    chunks: &'a [u8],
    /// The chunk of offsets, and whatever follows it.
    index: &'a [u8],
}

pub fn undo(
    parameters: &[u32],
    input: &[u8],
    output: Output,
    tools: &mut Tools,
) -> Result<usize, Fault> {
    let frame = Frame::read(input)?;
    let tiling = frame.array_layer()?.map(|layer| Tiling::read(layer, frame.width)).transpose()?;
    let Some(tiling) = tiling else {
        let output = output.exactly(frame.decoded_size)?;
        frame.decode(output, tools)?;
        return Ok(output.len());
    };
    // Blosc2 can write such a frame with a width of 1, and then fails to read it.
    if frame.width == 1 && parameters.get(2).is_some_and(|&width| width > 255) {
        return Err(Fault::Variant("with an array of elements over 255 bytes"));
    }
    let output = output.exactly(tiling.size())?;
    if tiling.padded_size()? != frame.decoded_size {
        return Err(Fault::Corrupt("the shape in its frame does not match its size"));
    }
    let mut padded = std::mem::take(&mut tools.padded);
    let outcome = padded
        .room(frame.decoded_size as usize)
        .and_then(|tiles| frame.decode(tiles, tools).map(|()| tiling.gather(tiles, output)));
    tools.padded = padded;
    outcome.map(|()| output.len())
}

impl<'a> Frame<'a> {
    fn read(stored: &'a [u8]) -> Result<Self, Fault> {
        let mut input = Input(stored);
        if input.bytes(1 + MAGIC.len())?[1..] != *MAGIC {
            return Err(Fault::Corrupt("it is not a Blosc2 frame"));
        }
        let header_size = number::<4>(&mut input, INT32)?;
        let frame_size = number::<8>(&mut input, UINT64)?;
        let [_, flags, kind, _, _] = input.array()?;
        let decoded_size = number::<8>(&mut input, INT64)? as u64;
        let chunks_size = number::<8>(&mut input, INT64)?;
        let width = number::<4>(&mut input, INT32)?;

        let frame = stored.get(..frame_size).ok_or(ENDS_EARLY)?;
        // The lower half of the flags is the version, and the 1 above it stands for 64-bit offsets.
        if !matches!(flags, 0x11 | 0x12) || kind != 0 {
            return Err(Fault::Variant("in this kind of frame"));
        }
        let trailer_size = frame
            .last_chunk::<TRAILER_END>()
            .and_then(|end| number::<4>(&mut Input(end), UINT32).ok());
        let trailer_size = trailer_size.filter(|size| (TRAILER_END..frame_size).contains(size));
        let trailer_size =
            trailer_size.ok_or(Fault::Corrupt("the trailer of its frame is malformed"))?;
        let mut input = Input(&frame[..frame_size - trailer_size]);
        let header = input.bytes(header_size)?;
        let chunks = input.bytes(chunks_size)?;
        Ok(Frame { header, decoded_size, width, chunks, index: input.0 })
    }

    /// The layer of metadata that makes the frame an array of several dimensions.
    fn array_layer(&self) -> Result<Option<&'a [u8]>, Fault> {
        let from = |offset| self.header.get(offset..).map(Input).ok_or(MALFORMED);
        let mut input = from(LAYERS_AT)?;
        for _ in 0..number::<2>(&mut input, MAP16)? {
            let name_len = input.byte()? & 31;
            let name = input.bytes(name_len)?;
            let offset = number::<4>(&mut input, INT32)?;
            if matches!(name, b"b2nd" | b"caterva") {
                let mut layer = from(offset)?;
                let len = number::<4>(&mut layer, BYTES32)?;
                return layer.bytes(len).map(Some);
            }
        }
        Ok(None)
    }

    fn decode(&self, output: &mut [u8], tools: &mut Tools) -> Result<(), Fault> {
        let offsets = &mut [0; 8];
        match chunk::decoded_size(self.index)? {
            8 => chunk::decode(self.index, offsets, tools)?,
            size if size > 8 && size % 8 == 0 => {
                return Err(Fault::Variant("with several chunks in a frame"));
            }
            _ => return Err(Fault::Corrupt("the index of its frame is malformed")),
        };
        match *offsets {
            // A chunk of one special value is not stored.
            [.., special @ 0x80..=0xff] => {
                chunk::fill_with_special(special & 0x7f, self.width, output)
            }
            offset => {
                let stored = self.chunks.get(u64::from_le_bytes(offset) as usize..);
                chunk::decode(stored.ok_or(ENDS_EARLY)?, output, tools)
            }
        }
    }
}

/// A big-endian number of `N` bytes, which follows the mark of its type.
fn number<const N: usize>(input: &mut Input, mark: u8) -> Result<usize, Fault> {
    if input.array()? != [mark] {
        return Err(MALFORMED);
    }
    Ok(input.array::<N>()?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}
