//! The operators of ADIOS2. Since library 2.8 a stored block begins by naming its operator.

use super::pipeline::Tools;
use super::stage::{Fault, Input, Output, fill};
use super::zfp::{self, Limits};
use super::{Filter, blosc, blosc2, bzip2};

/// Any operator, behind its header. The one parameter is the most axes that zfp was given.
pub const OPERATOR: u32 = 1 << 16;
/// Blosc before library 2.8, without that header.
pub const BARE_BLOSC: u32 = OPERATOR + 1;
/// bzip2 before library 2.8.
pub const BARE_BZIP2: u32 = OPERATOR + 2;
/// Any other operator before library 2.8.
pub const BARE_OTHER: u32 = OPERATOR + 3;
/// Fills a text up with zeros, since those of one array differ in length.
pub const PADDING: u32 = OPERATOR + 4;

const BLOSC: u8 = 0;
const BZIP2: u8 = 1;
const ZFP: u8 = 7;
const NONE: u8 = 127;

const MALFORMED: Fault = Fault::Corrupt("its header is malformed");
const OTHER_SIZE: Fault = Fault::Corrupt("its header gives another size than the block has");

impl Filter {
    pub(crate) fn of_adios2(id: u32, name: &str, parameters: &[u32]) -> Self {
        Filter { id, name: name.into(), parameters: parameters.into() }
    }
}

/// The name of the operator with this number, which is the first byte of a stored block.
pub fn operator_name(number: u8) -> &'static str {
    match number {
        BLOSC => "blosc",
        BZIP2 => "bzip2",
        2 => "LibPressio",
        3 | 8 | 10 => "MGARD",
        4 => "PNG",
        5 => "Sirius",
        6 => "SZ",
        ZFP => "zfp",
        9 => "BigWhoop",
        11 => "SZ3",
        53 => "from a plug-in",
        NONE => "none",
        _ => "of an unknown kind",
    }
}

/// Whether the operator with this number gives back the very values that it was given.
pub fn is_lossless(number: u8) -> bool {
    matches!(number, BLOSC | BZIP2 | NONE)
}

pub(super) fn undo(
    parameters: &[u32],
    stored: &[u8],
    output: Output,
    tools: &mut Tools,
) -> Result<usize, Fault> {
    let mut input = Input(stored);
    let [operator, version @ 1..=u8::MAX, 0, 0] = input.array()? else { return Err(MALFORMED) };
    match operator {
        BLOSC | BZIP2 | ZFP | NONE if version > 1 => Err(Fault::Variant("in a later version")),
        ZFP => {
            let most_axes = parameters.first().map_or(3, |&axes| axes.clamp(3, 4) as usize);
            let header = read_zfp_header(&mut input, most_axes, output.limit)?;
            zfp::decode(&header, input.0, output)
        }
        BLOSC | BZIP2 | NONE if input.u64_le()? != output.limit as u64 => Err(OTHER_SIZE),
        BLOSC => {
            let _blosc_version = input.array::<3>()?;
            undo_blosc(input.0, output, tools)
        }
        BZIP2 => undo_bzip2(stored, input, output),
        NONE => copy(input.0, output),
        _ => Err(Fault::Variant(operator_name(operator))),
    }
}

fn copy(input: &[u8], output: Output) -> Result<usize, Fault> {
    output.exactly(input.len() as u64)?.copy_from_slice(input);
    Ok(input.len())
}

pub(super) fn pad(input: &[u8], output: Output) -> Result<usize, Fault> {
    let room = output.buffer.room(output.limit)?;
    let (text, rest) = room.split_at_mut_checked(input.len()).ok_or(Fault::Overlong)?;
    text.copy_from_slice(input);
    rest.fill(0);
    Ok(output.limit)
}

/// A count of chunks and the chunks, or the raw bytes if there are none.
pub(super) fn undo_blosc(stored: &[u8], output: Output, tools: &mut Tools) -> Result<usize, Fault> {
    let mut input = Input(stored);
    if input.u32_le()? != 0 {
        // Early writers stored one chunk by itself.
        return blosc::undo(stored, output, tools);
    }
    let count = input.u32_le()?;
    if count == 0 {
        return copy(input.0, output);
    }
    let mut chunks = Vec::new();
    for _ in 0..count {
        let mut header = Input(input.0);
        let [version, ..] = header.array::<4>()?;
        let decoded_size = header.u32_le()?;
        let _block_size = header.u32_le()?;
        let stored_size = Some(header.u32_le()?).filter(|&size| size >= 16).ok_or(MALFORMED)?;
        chunks.push((version, decoded_size, input.bytes(stored_size)?));
    }
    let size: usize = chunks.iter().map(|&(_, decoded_size, _)| decoded_size).sum();
    if size != output.limit || !input.0.is_empty() {
        return Err(OTHER_SIZE);
    }
    let mut room = output.exactly(size as u64)?;
    for (version, decoded_size, chunk) in chunks {
        let part = room.split_off_mut(..decoded_size).ok_or(OTHER_SIZE)?;
        match version {
            ..=2 => blosc::decode(chunk, part, tools)?,
            _ => blosc2::chunk::decode(chunk, part, tools)?,
        }
    }
    Ok(size)
}

/// A table of batches, each of which is a whole stream.
fn undo_bzip2(stored: &[u8], mut table: Input, output: Output) -> Result<usize, Fault> {
    let size = output.limit as u64;
    let room = output.for_claim(size, stored, bzip2::EXPANSION)?;
    let (mut written, mut read) = (0, 0);
    for _ in 0..table.u64_le()? {
        let to = table.u32_le()?;
        let decoded_size = table.u32_le()?;
        let from = table.u32_le()?;
        let stored_size = table.u32_le()?;
        let stream = stored.get(from..from + stored_size).filter(|_| from >= read);
        let part = room.get_mut(to..to + decoded_size).filter(|_| to == written);
        let (stream, part) = stream.zip(part).ok_or(MALFORMED)?;
        fill(part, |part| bzip2::decompress(stream, part))?;
        written += decoded_size;
        read = from + stored_size;
    }
    Ok(written)
}

/// The streams of the batches, end to end.
pub(super) fn undo_bare_bzip2(mut stored: &[u8], output: Output) -> Result<usize, Fault> {
    let room = output.for_stream(stored, bzip2::EXPANSION)?;
    let mut written = 0;
    while !stored.is_empty() {
        let (read, more) = bzip2::decompress_first(stored, &mut room[written..])?;
        stored = &stored[read..];
        written += more;
    }
    Ok(written)
}

fn read_zfp_header(input: &mut Input, most_axes: usize, size: usize) -> Result<zfp::Header, Fault> {
    let mut counts = Vec::new();
    for _ in 0..input.u64_le()? {
        counts.extend(Some(input.u64_le()?).filter(|&count| count != 1));
    }
    let (is_float, width, parts) = match input.u32_le()? {
        3 => (false, 4, 1),
        4 => (false, 8, 1),
        9 => (true, 4, 1),
        10 => (true, 8, 1),
        12 => (true, 4, 2),
        13 => (true, 8, 2),
        _ => return Err(MALFORMED),
    };
    if size == 0 || crate::volume(&counts).saturating_mul(width * parts) != size as u64 {
        return Err(OTHER_SIZE);
    }
    // The library joins the slowest axes, and then hands zfp the slowest as its fastest.
    let (joined, others) = counts.split_at(counts.len().saturating_sub(most_axes - 1));
    let mut counts = Vec::from_iter((!joined.is_empty()).then(|| crate::volume(joined)));
    counts.extend(others);
    *counts.last_mut().ok_or(MALFORMED)? *= parts;
    let shape = std::array::from_fn(|axis| counts.get(axis).map_or(1, |&count| count as usize));
    let _zfp_version = input.array::<3>()?;
    let (width, axes) = (width as usize, counts.len());
    let mut header = zfp::Header { is_float, width, axes, shape, limits: Limits::NONE };
    for _ in 0..input.byte()? {
        let mut text = || input.byte().and_then(|len| input.bytes(len));
        let (key, value) = (text()?, text()?);
        if matches!(key, b"accuracy" | b"rate" | b"precision") {
            let value = str::from_utf8(value).ok().and_then(|value| value.trim().parse().ok());
            let value = value.ok_or(Fault::Variant("zfp with this parameter"))?;
            header.limits = zfp_limits(&header, key, value);
        }
    }
    Ok(header)
}

/// What zfp makes of the one parameter that sets its mode.
fn zfp_limits(header: &zfp::Header, key: &[u8], value: f64) -> Limits {
    let free = Limits::NONE;
    match key {
        b"accuracy" if value.is_normal() && value > 0.0 => {
            Limits { min_exponent: (value.to_bits() >> 52) as i32 - 1023, ..free }
        }
        b"precision" if value >= 1.0 => Limits { planes: free.planes.min(value as u32), ..free },
        b"rate" => {
            // A cell of floats needs room for their exponent.
            let least = match (header.is_float, header.width) {
                (false, _) => 1,
                (true, 4) => 9,
                (true, _) => 12,
            };
            let bits = ((f64::from(1 << (2 * header.axes)) * value + 0.5) as u32).max(least);
            Limits { min_bits: bits, max_bits: bits, ..free }
        }
        _ => free,
    }
}
