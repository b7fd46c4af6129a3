//! The filter pipeline message.

use crate::codec::Filter;
use crate::hdf5::disk::cursor::{Cursor, lossy};
use crate::hdf5::fault::Read;

const MAX_FILTERS: u64 = 32;

pub fn read(body: &mut Cursor) -> Read<Vec<Filter>> {
    let is_old = body.version(1..=2)? == 1;
    let count = body.uint("number of filters", 1)?;
    body.ensure(count <= MAX_FILTERS, || {
        format!("has {count} filters; the most is {MAX_FILTERS}")
    })?;
    if is_old {
        body.reserved(6)?;
    }
    (0..count).map(|_| read_filter(body, is_old)).collect()
}

fn read_filter(body: &mut Cursor, is_old: bool) -> Read<Filter> {
    let start = body.position();
    let id = body.uint("filter identification", 2)? as u16;
    body.ensure(id != 0, || "names filter 0, which is reserved")?;
    let name_len = if is_old || id >= 256 { body.uint("name length", 2)? } else { 0 };
    body.ensure(!is_old || name_len % 8 == 0, || {
        format!("has a name of {name_len} bytes, which is no multiple of 8")
    })?;
    body.uint("flags", 2)?;
    let count = body.uint("number of client data values", 2)?;
    let name = lossy(body.text("name", name_len)?);
    let parameters = (0..count).map(|_| Ok(body.uint("client data", 4)? as u32));
    let filter = Filter { id: id.into(), name, parameters: parameters.collect::<Read<_>>()? };
    if is_old {
        body.pad(4 * count)?;
    }
    body.label(start, || filter.label());
    Ok(filter)
}
