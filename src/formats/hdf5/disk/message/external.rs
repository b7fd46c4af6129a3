//! The external data files message: elements that lie in plain files of their own.

use crate::hdf5::disk::cursor::{Cursor, lossy};
use crate::hdf5::disk::local_heap::LocalHeap;
use crate::hdf5::fault::Read;
use crate::hdf5::sources::SourceFile;
use crate::text;

pub fn read(body: &mut Cursor) -> Read<Vec<SourceFile>> {
    body.version(1..=1)?;
    body.reserved(3)?;
    body.uint("allocated slots", 2)?;
    let used = body.uint("used slots", 2)?;
    let heap = LocalHeap::read(body.probe, body.pointer("heap address")?)?;
    let width = body.probe.geometry.length_size;
    let read_slot = |_| {
        let name_offset = body.length("name offset")?;
        let name = heap.text(name_offset, body)?;
        body.probe.spend(name.len() as u64, body.range())?;
        let start = body.length("offset in file")?;
        let (offset, size) = (text::count(start), body.optional("data size", width, "unlimited")?);
        let span = Some((start, size.unwrap_or(u64::MAX)));
        let part = match size {
            Some(size) => format!("{} from byte {offset}", text::counted(size, "byte")),
            None => format!("all from byte {offset}"),
        };
        Ok(SourceFile { name: lossy(name), dataset: None, part, selections: None, span })
    };
    (0..used).map(read_slot).collect()
}
