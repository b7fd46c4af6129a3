//! Free-space managers. Only a writer needs them, so they are verified but not interpreted.

use super::cursor::{Cursor, Pointer};
use crate::hdf5::fault::{Loss, Read};
use crate::hdf5::probe::{Probe, Structure};

static HEADER: Structure = Structure::index("free-space manager header", "FSHD");
static SECTIONS: Structure = Structure::index("free-space section list", "FSSE");

/// The file space info message, and the managers that it names.
pub fn read_file_space(body: &mut Cursor) -> Read<()> {
    const OLD_PERSISTENT_STRATEGY: u64 = 1;
    let version = body.version(0..=1)?;
    let strategy = body.uint("strategy", 1)?;
    let persists = match version {
        0 => strategy == OLD_PERSISTENT_STRATEGY,
        _ => body.uint("persisting free space", 1)? != 0,
    };
    body.length("free-space section threshold")?;
    if version == 1 {
        body.length("file space page size")?;
        body.uint("page-end metadata threshold", 2)?;
        body.address("end of allocation")?;
    }
    for _ in 0..if persists { 6 * (version + 1) } else { 0 } {
        verify(body.probe, body.address("free-space manager address")?);
    }
    Ok(())
}

pub fn verify(probe: &Probe, manager: Option<Pointer>) {
    if let Some(at) = manager.filter(|at| at.to != probe.geometry.base) {
        probe.or_lose(Loss::Nothing, read_manager(probe, at));
    }
}

fn read_manager(probe: &Probe, at: Pointer) -> Read<()> {
    let len = 18 + 7 * probe.geometry.length_size + probe.geometry.offset_size;
    let bytes = probe.checked(&HEADER, at, len)?;
    let mut cursor = bytes.cursor();
    cursor.preamble(0)?;
    cursor.uint("client ID", 1)?;
    cursor.length("total space tracked")?;
    cursor.length("total number of sections")?;
    let serialized = cursor.length("number of serialized sections")?;
    cursor.length("number of unserialized sections")?;
    for name in ["number of section classes", "shrink percent", "expand percent", "address bits"] {
        cursor.uint(name, 2)?;
    }
    cursor.length("maximum section size")?;
    let list = cursor.address("section list address")?;
    let used = cursor.length("section list size used")?;
    let room = cursor.length("section list size allocated")?;
    let Some(list) = list.filter(|_| serialized > 0) else { return Ok(()) };

    let bytes = probe.checked_within(&SECTIONS, list, used, room)?;
    let mut cursor = bytes.cursor();
    cursor.preamble(0)?;
    cursor.owned_by(at.to)?;
    cursor.bytes("sections", cursor.left().saturating_sub(4)).map(drop)
}
