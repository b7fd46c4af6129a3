//! The fill value messages: what unwritten elements read as.

use crate::hdf5::disk::cursor::Cursor;
use crate::hdf5::fault::Read;

/// The bytes of one element; none stands for zeros.
pub fn read(body: &mut Cursor, element_size: u64) -> Read<Vec<u8>> {
    const HAS_VALUE: u64 = 0x20;
    let has_value = match body.version(1..=3)? {
        3 => body.flags(0x3f)? & HAS_VALUE != 0,
        _ => {
            body.uint("space allocation time", 1)?;
            body.uint("fill value write time", 1)?;
            body.uint("fill value defined", 1)? != 0
        }
    };
    if has_value { read_old(body, element_size) } else { Ok(Vec::new()) }
}

/// The message that has nothing but the value.
pub fn read_old(body: &mut Cursor, element_size: u64) -> Read<Vec<u8>> {
    // The size is signed, and -1 stands for an undefined value.
    let size = body.uint("size", 4)? as i32;
    body.doubt(size >= -1, || format!("has a size of {size}"));
    let size = size.max(0) as u64;
    body.ensure(size == 0 || size == element_size, || {
        format!("holds {size} bytes for elements of {element_size}")
    })?;
    Ok(body.bytes("fill value", size)?.into())
}
